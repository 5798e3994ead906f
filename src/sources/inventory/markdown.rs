//! Reads the tables in Markdown text, such as a page of a wiki.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::sources::inventory::cells;
use crate::sources::inventory::table::{Row, Table};

/// Whether a line is like the one under the header of every Markdown table: `|:--|--:|`.
fn is_rule(line: &str) -> bool {
    line.contains('|') && line.contains('-') && line.chars().all(|c| "|-:> \t".contains(c))
}

/// The tables of a text, each named after the heading above it. CSV text has none.
pub fn tables(text: &str) -> Vec<Table> {
    if !text.lines().any(is_rule) {
        return Vec::new();
    }
    let line_ends: Vec<_> = text.match_indices('\n').map(|(position, _)| position).collect();
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    let mut tables = Vec::new();
    let mut heading = None;
    let mut rows = Vec::new();
    let mut cells = Vec::new();
    // The text of the heading or cell that is being read.
    let mut content = String::new();
    let mut is_struck_out = false;
    let mut begins_struck_out = false;
    for (event, span) in Parser::new_ext(text, options).into_offset_iter() {
        match event {
            Event::Start(Tag::Heading { .. } | Tag::TableCell) => {
                content.clear();
                begins_struck_out = false;
            }
            // A row that begins with struck-out text is taken out, like a comment in a CSV file.
            Event::Start(Tag::Strikethrough) if cells.is_empty() && content.is_empty() => {
                is_struck_out = true;
                begins_struck_out = true;
            }
            Event::Start(Tag::Strikethrough) => is_struck_out = true,
            Event::End(TagEnd::Strikethrough) => is_struck_out = false,
            Event::Text(text) | Event::Code(text) if !is_struck_out => content += &text,
            Event::InlineHtml(tag) if tag.starts_with("<br") => content.push('\n'),
            Event::End(TagEnd::Heading(_)) => heading = Some(content.trim().to_owned()),
            Event::End(TagEnd::TableCell) => {
                let cell = cells::clean(&content);
                let is_taken_out = begins_struck_out && cell.is_empty();
                cells.push(if is_taken_out { "# struck out".into() } else { cell });
            }
            Event::End(TagEnd::TableHead | TagEnd::TableRow) => {
                let line = line_ends.partition_point(|&end| end < span.start) as u64 + 1;
                let cells = std::mem::take(&mut cells);
                if cells.iter().any(|cell| !cell.is_empty()) {
                    rows.push(Row { line, cells });
                }
            }
            Event::End(TagEnd::Table) => tables.push(Table {
                name: Some(heading.take().unwrap_or(format!("table {}", tables.len() + 1))),
                rows: std::mem::take(&mut rows),
                ..Table::default()
            }),
            _ => {}
        }
    }
    tables
}
