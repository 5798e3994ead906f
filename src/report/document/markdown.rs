//! Writes a report as Markdown. Bars and charts are drawn with block characters.

use crate::engine::model::units::Fraction;
use crate::report::chart::{Chart, StepChart, Timeline};
use crate::report::document::figures::{Bar, NodeBars};
use crate::report::document::{Document, Part};
use crate::report::page::{Block, Heading, Table, Tone, left};
use crate::report::presentation::Terms;

/// The length of a chart's longest bar, in characters.
const CHART_WIDTH: u64 = 40;
/// The length of a node's bar, in characters.
const BAR_WIDTH: u64 = 10;

pub(super) fn render(document: &Document) -> String {
    let mut all = vec![format!("# {}\n", escape(&document.title))];
    for section in &document.sections {
        all.push(format!("## {}\n", document.terms.translate(section.title)));
        all.extend(section.parts.iter().flat_map(|part| paragraphs(document.terms, part)));
    }
    all.join("\n")
}

fn paragraphs(terms: &Terms, part: &Part) -> Vec<String> {
    match part {
        Part::Text(page) => page.blocks.iter().map(block).collect(),
        Part::Bars(nodes) if nodes.is_empty() => Vec::new(),
        Part::Bars(nodes) => vec![table(&bars(terms, nodes))],
        Part::Chart(chart) => vec![code_block(&chart_lines(chart))],
        Part::Commands(lines) => vec![code_block(lines)],
    }
}

fn block(block: &Block) -> String {
    match block {
        Block::Line(line) => escape(line.text.trim()) + "\n",
        Block::Table(rows) => table(rows),
    }
}

/// The block is indented and not fenced, because a name in the lines could close a fence.
fn code_block(lines: &[String]) -> String {
    lines.iter().map(|line| format!("    {line}\n")).collect()
}

/// Keeps the text from being read as markup, a link or the end of a table's cell.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        match c {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' | '@' => {
                escaped.extend(['\\', c]);
            }
            _ => escaped.push(c),
        }
    }
    escaped.replace("://", "\\://").replace("www.", "www\\.")
}

fn table(table: &Table) -> String {
    let table = table.without_empty_columns();
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let alignment = |heading: &Heading| if heading.is_figure { "--:" } else { "---" }.to_owned();
    let mut text = line(table.headings.iter().map(|heading| heading.text.to_owned()).collect());
    text += &line(table.headings.iter().map(alignment).collect());
    for row in &table.rows {
        text += &line(row.cells.iter().map(|cell| escape(cell)).collect());
    }
    text
}

fn bars(terms: &Terms, nodes: &[NodeBars]) -> Table {
    let headings = ["node", "memory before", "memory after", "threads before", "threads after"];
    let mut table = Table::new(&headings.map(|text| left(terms.reword(text))));
    for node in nodes {
        let mut cells = vec![node.name.clone()];
        cells.extend(node.memory.into_iter().chain(node.threads).map(bar));
        table.row(Tone::Plain, cells);
    }
    table
}

fn bar(bar: Bar) -> String {
    // Counting half characters and halving them upwards rounds to the nearest character.
    let filled = bar.filled(2 * BAR_WIDTH).div_ceil(2);
    let empty = BAR_WIDTH - filled;
    format!("{}{} {}", "█".repeat(filled as usize), "░".repeat(empty as usize), bar.label())
}

/// A chart turned on its side: its title, and then a labelled bar for each tick or wave.
fn chart_lines(chart: &Chart) -> Vec<String> {
    let rows = match chart {
        Chart::Steps(steps) => step_rows(steps),
        Chart::Timeline(timeline) => wave_rows(timeline),
    };
    let width = rows.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
    let mut lines = vec![chart.title().to_owned()];
    for (label, bar) in rows {
        lines.push(format!("{label:>width$} {bar}").trim_end().to_owned());
    }
    lines
}

/// The label and bar of each tick, and a last row that shows the scale.
fn step_rows(chart: &StepChart) -> Vec<(&str, String)> {
    let length = |y: u64| Fraction::new(y.min(chart.top), chart.top).of(CHART_WIDTH) as usize;
    let mut rows = Vec::new();
    for tick in &chart.ticks {
        let step = chart.at(tick.at);
        let mut bar = vec![' '; CHART_WIDTH as usize + 1];
        bar[..step.map_or(0, |step| length(step.y))].fill('█');
        bar[length(chart.line.at)] = '│';
        let legend =
            chart.legend.iter().find(|(tone, _)| step.is_some_and(|step| step.tone == *tone));
        let meaning = legend.map_or("", |(_, meaning)| meaning);
        rows.push((&*tick.label, format!("{} {meaning}", String::from_iter(bar))));
    }
    let [top, _] = &chart.scale;
    rows.push(("", format!("0 to {top}; │ {}", chart.line.label)));
    rows
}

/// The start time and bar of each wave.
fn wave_rows(timeline: &Timeline) -> Vec<(&str, String)> {
    let start_of = |wave: usize| wave * CHART_WIDTH as usize / timeline.waves.len().max(1);
    let mut rows = Vec::new();
    for (index, wave) in timeline.waves.iter().enumerate() {
        let length = (start_of(index + 1) - start_of(index)).max(1);
        rows.push((&*wave.start, " ".repeat(start_of(index)) + &"█".repeat(length)));
    }
    rows
}
