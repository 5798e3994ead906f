//! A page to hand on, in Markdown or as one HTML file.

mod advice;
mod findings;
mod html;
mod markdown;
mod svg;

use crate::engine::ledger::Resource;
use crate::engine::node::{Node, NodeState};
use crate::engine::units::{Decimal, Fraction, narrow};
use crate::file;
use crate::file::seal::Output;
use crate::language::text::counted;
use crate::report::chart::Chart;
use crate::report::figures::{date_and_time, part_of, percent};
use crate::report::page::{Page, Table, Tone};
use crate::report::{changes, plans, survival};
use crate::workspace::Dossier;

/// On a larger cluster, only this many of the nodes that changed most get bars.
const MOST_NODES: usize = 40;

/// Use and capacity, before and after; `None` where the node is down or not there.
struct Bars {
    name: String,
    memory: [Option<(u64, u64)>; 2],
    threads: [Option<(u64, u64)>; 2],
}

enum Part {
    Text(Page),
    Bars(Vec<Bars>),
    Chart(Chart),
    Commands(Vec<String>),
    Several(Vec<Part>),
}

struct Document {
    title: String,
    sections: Vec<(&'static str, Part)>,
}

fn bar_label(resource: Resource, figures: Option<(u64, u64)>) -> String {
    figures.map_or("not in service".into(), |(used, capacity)| {
        format!("{}, {}", percent(used.into(), capacity.into()), part_of(resource, used, capacity))
    })
}

fn summary(dossier: &Dossier) -> Page {
    let (mut page, both) = (Page::default(), [&dossier.before, &dossier.after]);

    let changes = if dossier.script.is_empty() {
        "The cluster as it stands".into()
    } else {
        format!("The cluster after {}", counted(dossier.script.len() as u64, "change"))
    };
    page.say(
        Tone::Plain,
        format!(
            "{changes}, at {} on the model's clock. No real machine was changed.",
            date_and_time(dossier.after.settings.clock)
        ),
    );
    let mut table = Table::new(&["", ">before", ">after"]);
    let mut row = |what: &str, cells: [String; 2]| {
        table.row(Tone::Plain, [what.to_owned()].into_iter().chain(cells))
    };
    row(
        "Nodes in service",
        both.map(|cluster| {
            (cluster.nodes.len() as u64 - cluster.totals.down - cluster.totals.cordoned).to_string()
        }),
    );
    for (what, r) in [
        ("Memory in use", Resource::Memory),
        ("Threads in use", Resource::Threads),
        ("Slots in use", Resource::Slots),
    ] {
        row(
            what,
            both.map(|cluster| {
                bar_label(
                    r,
                    Some((narrow(cluster.totals.used[r]), narrow(cluster.totals.capacity[r]))),
                )
            }),
        );
    }
    row("Domains missing replicas", both.map(|cluster| cluster.incomplete.len().to_string()));
    row("Tasks waiting", both.map(|cluster| cluster.waiting_tasks().to_string()));
    for (what, drills) in [
        ("Nodes whose loss would hurt", &dossier.survival),
        ("Zones whose loss would hurt", &dossier.zone_survival),
    ] {
        if drills.iter().any(|failures| !failures.is_empty()) {
            row(
                what,
                drills.each_ref().map(|failures| {
                    failures.iter().filter(|failure| !failure.survives).count().to_string()
                }),
            );
        }
    }

    let prices = both.map(|cluster| cluster.price().unwrap_or_default());
    if prices != [Decimal(0); 2] {
        row("Price an hour, of nodes that have one", prices.map(super::figures::price));
    }
    page.table(table);
    page
}

fn bars(dossier: &Dossier) -> Vec<Bars> {
    let (before, after) = (&dossier.before.nodes, &dossier.after.nodes);
    let names = after
        .values()
        .chain(before.values().filter(|node| after.id(&node.name).is_none()))
        .map(|node| &node.name);
    let mut pairs: Vec<_> = names
        .map(|name| {
            (
                name,
                [before.named(name), after.named(name)]
                    .map(|node| node.filter(|node| node.spec.state != NodeState::Down)),
            )
        })
        .collect();
    if pairs.len() > MOST_NODES {
        let fullness =
            |node: Option<&Node>| node.map_or(Fraction::ZERO, Node::fullness).of(1 << 20);
        pairs.sort_by_cached_key(|&(_, [old, new])| {
            std::cmp::Reverse((fullness(old).abs_diff(fullness(new)), fullness(new)))
        });
        pairs.truncate(MOST_NODES);
    }
    let figures = |nodes: [Option<&Node>; 2], r: Resource| {
        nodes.map(|node| node.map(|node| (node.used()[r], node.capacity[r])))
    };
    pairs
        .into_iter()
        .map(|(name, nodes)| Bars {
            name: name.to_string(),
            memory: figures(nodes, Resource::Memory),
            threads: figures(nodes, Resource::Threads),
        })
        .collect()
}

fn room(dossier: &Dossier) -> Page {
    let (mut page, mut table) = (
        Page::default(),
        Table::new(&["how many more of", "each", ">before", ">after", "what runs out"]),
    );
    for (name, unit, before, after) in &dossier.room {
        table.row(
            Tone::Plain,
            [
                name.to_string(),
                plans::unit_size(&dossier.after, unit),
                before.as_ref().map_or("-".into(), plans::fit_count),
                plans::fit_count(after),
                plans::fit_limit(after),
            ],
        );
    }
    page.say(
        Tone::Muted,
        "Each line stands alone: they draw on the same room. A profile is counted at the median size of its domains.",
    );
    page.table(table);
    page.append(super::unsure::page(
        &dossier.room.iter().map(|(.., after)| &after.unsure).collect(),
    ));
    page
}

/// Words it, and writes it to its file.
pub fn write(dossier: &Dossier) -> Result<(), String> {
    let nodes = if dossier.after.nodes.len() > MOST_NODES {
        "The nodes that changed most, before and after"
    } else {
        "Each node, before and after"
    };
    let (after, zones) = (&dossier.after, &dossier.zone_survival[1]);
    let refusals = findings::refusals(dossier);
    let findings = findings::findings(dossier);
    let recommendation = advice::recommendation(dossier, &findings);
    let opening = [
        (!recommendation.0.is_empty()).then_some(("Recommendation", Part::Text(recommendation))),
        advice::comparison(dossier),
        Some(("Findings", Part::Text(findings))),
    ];
    let plans = dossier.advice.iter().map(|it| Some(advice::section(it)));
    let figures = [
        Some(("In figures", Part::Text(summary(dossier)))),
        (!refusals.0.is_empty()).then_some(("What was refused", Part::Text(refusals))),
        Some((nodes, Part::Bars(bars(dossier)))),
        Some(("Room left", Part::Text(room(dossier)))),
        Some((
            "If a node is lost",
            Part::Text(survival::page(after, &dossier.survival[1]).without_blanket_note()),
        )),
        (!zones.is_empty()).then(|| {
            ("If a zone is lost", Part::Text(survival::page(after, zones).without_blanket_note()))
        }),
        Some(("What changed", Part::Text(changes::page(&dossier.before, after)))),
        (!dossier.script.is_empty())
            .then(|| ("The commands", Part::Commands(dossier.script.clone()))),
    ];
    let sections = opening.into_iter().chain(plans).chain(figures).flatten().collect();

    let document =
        Document { title: format!("Capacity report: {}", dossier.after.settings.name), sections };
    let is_markdown = dossier.path.extension().is_some_and(|end| end.eq_ignore_ascii_case("md"));
    let text = if is_markdown { markdown::render(&document) } else { html::render(&document) };
    file::replace(&dossier.path, Output::Report.seal(text).as_bytes()).map_err(String::from)
}
