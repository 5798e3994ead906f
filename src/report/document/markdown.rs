//! A report as Markdown.

use super::{Bars, Document, Part, bar_label};
use crate::engine::ledger::Resource;
use crate::engine::units::Fraction;
use crate::report::page::{Block, Table, Tone};

/// Nothing in the text can become markup, a link or a table cell.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        match c {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' | '@' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped.replace("://", "\\://").replace("www.", "www\\.")
}

fn table(table: &Table) -> String {
    let columns = table.columns();
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let head = line(columns.iter().map(|(_, title, _)| (*title).to_owned()).collect());
    let rule = line(columns.iter().map(|&(.., is_figure)| if is_figure { "--:" } else { "---" }.into()).collect());
    let rows = table.rows.iter().map(|(_, cells)| {
        line(columns.iter().map(|&(at, ..)| escape(cells.get(at).map_or("", String::as_str))).collect())
    });
    [head, rule].into_iter().chain(rows).collect()
}

fn bars(nodes: &[Bars]) -> Table {
    const CELLS: u64 = 10;
    let bar = |resource, figures: Option<(u64, u64)>| {
        let full = figures
            .map_or(0, |(used, capacity)| Fraction::new(used, capacity).of(2 * CELLS).div_ceil(2).min(CELLS))
            as usize;
        format!("{}{} {}", "█".repeat(full), "░".repeat(CELLS as usize - full), bar_label(resource, figures))
    };
    let mut table = Table::new(&["node", "memory before", "memory after", "threads before", "threads after"]);
    for node in nodes {
        let cells = node
            .memory
            .map(|side| bar(Resource::Memory, side))
            .into_iter()
            .chain(node.threads.map(|side| bar(Resource::Threads, side)));
        table.row(Tone::Plain, [node.name.clone()].into_iter().chain(cells));
    }
    table
}

pub fn render(document: &Document) -> String {
    let mut parts = vec![format!("# {}\n", escape(&document.title))];
    for (title, part) in &document.sections {
        parts.push(format!("## {title}\n"));
        match part {
            Part::Text(page) => parts.extend(page.0.iter().map(|block| match block {
                Block::Line(line) => escape(line.text.trim()) + "\n",
                Block::Table(rows) => table(rows),
            })),
            Part::Bars(nodes) => parts.extend((!nodes.is_empty()).then(|| table(&bars(nodes)))),
            // An indented block has no fence that a name could close.
            Part::Commands(lines) => parts.push(lines.iter().map(|line| format!("    {line}\n")).collect()),
        }
    }
    parts.join("\n")
}
