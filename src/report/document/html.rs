//! A report as one HTML file, which loads nothing and runs nothing.

use crate::engine::ledger::Resource;
use crate::engine::units::Fraction;
use crate::report::document::{Bars, Document, Part, bar_label, svg};
use crate::report::page::{Block, Table, Tone};

pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace('\'', "&#39;")
}

pub fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Good => "good",
        Tone::Warning | Tone::Blanket => "warning",
        Tone::Unsure => "unsure",
        Tone::Bad => "bad",
        Tone::Muted => "muted",
        Tone::Heading => "heading",
        Tone::Plain => "plain",
    }
}

fn table(table: &Table) -> String {
    let columns = table.columns();
    let cell = |tag: &str, text: &str, is_figure: bool| {
        format!(
            "<{tag}{}>{}</{tag}>",
            if is_figure { " class=\"figure\"" } else { "" },
            escape(text)
        )
    };
    let head: String =
        columns.iter().map(|&(_, title, is_figure)| cell("th", title, is_figure)).collect();
    let row = |(tone, cells): &(Tone, Vec<String>)| {
        let cells: String = columns
            .iter()
            .map(|&(at, _, is_figure)| {
                cell("td", cells.get(at).map_or("", String::as_str), is_figure)
            })
            .collect();
        format!("<tr class=\"{}\">{cells}</tr>\n", class(*tone))
    };
    format!(
        "<table>\n<tr>{head}</tr>\n{}</table>\n",
        table.rows.iter().map(row).collect::<String>()
    )
}

fn bars(nodes: &[Bars]) -> String {
    let pair = |resource, sides: [Option<(u64, u64)>; 2]| -> String {
        let bar = |(when, figures): (&str, Option<(u64, u64)>)| {
            let width = figures
                .map_or(0, |(used, capacity)| Fraction::new(used, capacity).of(100).min(100));
            let over =
                if figures.is_some_and(|(used, capacity)| used > capacity) { " over" } else { "" };
            let label = escape(&bar_label(resource, figures));
            format!(
                "<div class=\"bar {when}{over}\"><small>{when}</small><span><i style=\"width:{width}%\"></i></span><small>{label}</small></div>"
            )
        };
        ["before", "after"].into_iter().zip(sides).map(bar).collect()
    };
    let row = |node: &Bars| {
        format!(
            "<tr><td>{}</td><td>{}</td><td>{}</td></tr>\n",
            escape(&node.name),
            pair(Resource::Memory, node.memory),
            pair(Resource::Threads, node.threads)
        )
    };
    format!(
        "<table>\n<tr><th>node</th><th>memory</th><th>threads</th></tr>\n{}</table>\n",
        nodes.iter().map(row).collect::<String>()
    )
}

fn part(content: &Part) -> String {
    match content {
        Part::Several(parts) => parts.iter().map(part).collect(),
        Part::Chart(chart) => svg::figure(chart),
        Part::Bars(nodes) => bars(nodes),
        Part::Commands(lines) => format!("<pre>{}</pre>\n", escape(&lines.join("\n"))),
        Part::Text(page) => {
            let block = |block: &Block| match block {
                Block::Line(line) => {
                    format!("<p class=\"{}\">{}</p>\n", class(line.tone), escape(&line.text))
                }
                Block::Table(rows) => table(rows),
            };
            page.0.iter().map(block).collect()
        }
    }
}

pub fn render(document: &Document) -> String {
    let body: String = document
        .sections
        .iter()
        .map(|(title, content)| {
            format!("<section>\n<h2>{title}</h2>\n{}</section>\n", part(content))
        })
        .collect();
    let (title, style) = (escape(&document.title), include_str!("report.css"));
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" content=\"width=device-width\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <title>{title}</title>\n<style>\n{style}</style>\n<h1>{title}</h1>\n{body}</html>\n"
    )
}
