//! A report as Markdown.

use crate::engine::ledger::Resource;
use crate::engine::units::Fraction;
use crate::report::chart::Chart;
use crate::report::document::{Bars, Document, Part, bar_label};
use crate::report::page::{Block, Table, Tone};

/// Nothing in the text can become markup, a link or a table cell.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        match c {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' | '@' => {
                escaped.extend(['\\', c])
            }
            _ => escaped.push(c),
        }
    }
    escaped.replace("://", "\\://").replace("www.", "www\\.")
}

fn table(table: &Table) -> String {
    let columns = table.columns();
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let head = line(columns.iter().map(|(_, title, _)| (*title).to_owned()).collect());
    let rule = line(
        columns
            .iter()
            .map(|&(.., is_figure)| if is_figure { "--:" } else { "---" }.into())
            .collect(),
    );
    let rows = table.rows.iter().map(|(_, cells)| {
        line(
            columns
                .iter()
                .map(|&(at, ..)| escape(cells.get(at).map_or("", String::as_str)))
                .collect(),
        )
    });
    [head, rule].into_iter().chain(rows).collect()
}

fn bars(nodes: &[Bars]) -> Table {
    const CELLS: u64 = 10;
    let bar = |resource, figures: Option<(u64, u64)>| {
        let full = figures.map_or(0, |(used, capacity)| {
            Fraction::new(used, capacity).of(2 * CELLS).div_ceil(2).min(CELLS)
        }) as usize;
        format!(
            "{}{} {}",
            "█".repeat(full),
            "░".repeat(CELLS as usize - full),
            bar_label(resource, figures)
        )
    };
    let mut table =
        Table::new(&["node", "memory before", "memory after", "threads before", "threads after"]);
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

/// On its side: a line for each tick or wave.
fn chart(chart: &Chart) -> Vec<String> {
    const CELLS: u64 = 40;
    let rows: Vec<(&str, String)> = match chart {
        Chart::Steps(steps) => {
            let cells = |y: u64| Fraction::new(y.min(steps.top), steps.top).of(CELLS);
            let row = |x: u64| {
                let column = steps.at(x);
                let (full, line) =
                    (column.map_or(0, |column| cells(column.y)), cells(steps.line.0));
                let bar = (0..=CELLS).map(|at| {
                    if at == line {
                        '│'
                    } else if at < full {
                        '█'
                    } else {
                        ' '
                    }
                });
                let words = steps
                    .legend
                    .iter()
                    .find(|(tone, _)| column.is_some_and(|column| column.tone == *tone));
                format!("{} {}", bar.collect::<String>(), words.map_or("", |(_, words)| words))
            };
            let key = format!("0 to {}; │ {}", steps.scale[0], steps.line.1);
            steps.ticks.iter().map(|(x, words)| (&**words, row(*x))).chain([("", key)]).collect()
        }
        Chart::Timeline(timeline) => {
            let x = |wave: usize| wave * CELLS as usize / timeline.waves.len().max(1);
            let bar = |at| " ".repeat(x(at)) + &"█".repeat((x(at + 1) - x(at)).max(1));
            timeline.waves.iter().enumerate().map(|(at, (start, _))| (&**start, bar(at))).collect()
        }
    };
    let width = rows.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
    let rows =
        rows.into_iter().map(|(label, bar)| format!("{label:>width$} {bar}").trim_end().to_owned());
    [chart.title().to_owned()].into_iter().chain(rows).collect()
}

fn paragraphs(part: &Part) -> Vec<String> {
    // An indented block has no fence that a name could close.
    let verbatim =
        |lines: &[String]| vec![lines.iter().map(|line| format!("    {line}\n")).collect()];
    let block = |block: &Block| match block {
        Block::Line(line) => escape(line.text.trim()) + "\n",
        Block::Table(rows) => table(rows),
    };
    match part {
        Part::Several(parts) => parts.iter().flat_map(paragraphs).collect(),
        Part::Text(page) => page.0.iter().map(block).collect(),
        Part::Bars(nodes) => Vec::from_iter((!nodes.is_empty()).then(|| table(&bars(nodes)))),
        Part::Chart(it) => verbatim(&chart(it)),
        Part::Commands(lines) => verbatim(lines),
    }
}

pub fn render(document: &Document) -> String {
    let mut parts = vec![format!("# {}\n", escape(&document.title))];
    for (title, part) in &document.sections {
        parts.push(format!("## {title}\n"));
        parts.extend(paragraphs(part));
    }
    parts.join("\n")
}
