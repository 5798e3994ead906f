//! Writes a report as one HTML file, which loads nothing and runs no script.

use crate::report::document::figures::{Bar, NodeBars};
use crate::report::document::{Document, Part, Section, svg};
use crate::report::page::{Block, Heading, Table, Tone};
use crate::report::presentation::Terms;

pub(super) fn render(document: &Document) -> String {
    let title = escape(&document.title);
    let style = include_str!("report.css");
    let body: String = document.sections.iter().map(|each| section(document.terms, each)).collect();
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
{style}</style>
<h1>{title}</h1>
{body}</html>
"#
    )
}

pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace('\'', "&#39;")
}

/// The class in `report.css` that gives a tone its colour.
pub fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Good => "good",
        Tone::Warning | Tone::ClusterNote => "warning",
        Tone::Unsure => "unsure",
        Tone::Bad => "bad",
        Tone::Muted => "muted",
        Tone::Heading => "heading",
        Tone::Plain => "plain",
    }
}

fn section(terms: &Terms, section: &Section) -> String {
    let body: String = section.parts.iter().map(|each| part(terms, each)).collect();
    format!("<section>\n<h2>{}</h2>\n{body}</section>\n", terms.translate(section.title))
}

fn part(terms: &Terms, part: &Part) -> String {
    match part {
        Part::Text(page) => page.blocks.iter().map(block).collect(),
        Part::Bars(nodes) => bars(terms, nodes),
        Part::Chart(chart) => svg::figure(chart),
        Part::Commands(lines) => format!("<pre>{}</pre>\n", escape(&lines.join("\n"))),
    }
}

fn block(block: &Block) -> String {
    match block {
        Block::Line(line) => {
            format!("<p class=\"{}\">{}</p>\n", class(line.tone), escape(&line.text))
        }
        Block::Table(rows) => table(&rows.without_empty_columns()),
    }
}

fn table(table: &Table) -> String {
    let cell = |tag: &str, heading: &Heading, text: &str| {
        let class = if heading.is_figure { " class=\"figure\"" } else { "" };
        format!("<{tag}{class}>{}</{tag}>", escape(text))
    };
    let head: String =
        table.headings.iter().map(|heading| cell("th", heading, heading.text)).collect();
    let mut html = format!("<table>\n<tr>{head}</tr>\n");
    for row in &table.rows {
        let cells = table.headings.iter().zip(&row.cells);
        let cells: String = cells.map(|(heading, text)| cell("td", heading, text)).collect();
        html += &format!("<tr class=\"{}\">{cells}</tr>\n", class(row.tone));
    }
    html + "</table>\n"
}

fn bars(terms: &Terms, nodes: &[NodeBars]) -> String {
    let pair = |[before, after]: [Bar; 2]| bar("before", before) + &bar("after", after);
    let mut html = format!(
        "<table>\n<tr><th>{}</th><th>memory</th><th>{}</th></tr>\n",
        terms.node, terms.threads
    );
    for node in nodes {
        let name = escape(&node.name);
        let memory = pair(node.memory);
        let threads = pair(node.threads);
        html += &format!("<tr><td>{name}</td><td>{memory}</td><td>{threads}</td></tr>\n");
    }
    html + "</table>\n"
}

/// `when` is `before` or `after`.
fn bar(when: &str, bar: Bar) -> String {
    let width = bar.filled(100);
    let over = if bar.is_overcommitted() { " over" } else { "" };
    let label = escape(&bar.label());
    format!(
        "<div class=\"bar {when}{over}\"><small>{when}</small>\
         <span><i style=\"width:{width}%\"></i></span><small>{label}</small></div>"
    )
}
