//! The answers of `size` and `fit`, in words.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::engine::Cluster;
use crate::engine::diagnosis::Need;
use crate::engine::domains::{Domain, Spread};
use crate::engine::jobs::JobSpec;
use crate::engine::ledger::Resource;
use crate::engine::settings::Keyword;
use crate::language::quantity::write_milli;
use crate::language::text::{counted, thousands};
use crate::plan::fit::{Fit, FitQuery, Unit};
use crate::report::figures::{cores, hosts, price, size, some_of, task_size};
use crate::report::listings::blank_zero;
use crate::report::page::{Page, Table, Tone};
use crate::report::refusal::cause_words;
use crate::report::unsure;
use crate::report::unsure::probably;
use crate::report::vocabulary::native;

/// A task's threads are its cores.
pub fn task_resource(resource: Resource) -> &'static str {
    if resource == Resource::Threads { "cores" } else { resource.word() }
}

pub fn grants(cluster: &Cluster, spec: &JobSpec) -> Table {
    let mut table = Table::new(&[
        "node",
        "dominant",
        ">factor",
        ">unit",
        ">cores",
        ">memory",
        ">storage",
        ">gpus",
        ">cost an hour",
    ]);

    for node in cluster.nodes.values() {
        let Some(grant) = spec.grant(node, &cluster.settings) else {
            table.row(Tone::Muted, [node.name.to_string(), "too small".into()]);
            continue;
        };
        let (a, cost) = (grant.amounts, grant.cost.map(price).unwrap_or_default());
        let why = [
            node.name.to_string(),
            task_resource(grant.dominant).into(),
            format!("{:.3}", grant.factor.to_f64()),
            size(grant.unit),
        ];
        let what = [
            write_milli(a.threads),
            size(a.memory),
            if a.storage > 0 { size(a.storage) } else { String::new() },
            blank_zero(a.gpus),
            cost,
        ];
        table.row(Tone::Plain, why.into_iter().chain(what));
    }
    table
}

/// What one of them is: `3 × 6 GiB index, 4 threads`.
pub fn unit_size(cluster: &Cluster, unit: &Unit) -> String {
    match unit.need(cluster) {
        Ok(Need::Replica(Domain { spec, .. })) => {
            let memory = match (spec.memory, spec.index) {
                (Some(memory), _) => size(memory),
                (None, 0) => "no index".into(),
                (None, index) => format!("{} index", size(index)),
            };
            let replicas =
                if spec.replicas > 1 { format!("{} × ", spec.replicas) } else { String::new() };
            let spread =
                if spec.replicas > 1 && spec.spread == Spread::Zone { ", by zone" } else { "" };
            let on = if spec.on.is_empty() {
                String::new()
            } else {
                format!(", on {}", some_of(&spec.on, 1))
            };
            let gpus = if spec.gpus > 0 {
                format!(", {}", counted(spec.gpus, "GPU"))
            } else {
                String::new()
            };
            format!("{replicas}{memory}, {} threads{gpus}{spread}{on}", write_milli(spec.threads))
        }
        Ok(Need::Task(_, spec)) => task_size(spec.request()),
        Err(_) => String::new(),
    }
}

/// With a mark if it is unsure.
pub fn fit_count(fit: &Fit) -> String {
    format!(
        "{}{}",
        if fit.unsure.is_empty() { "" } else { "≈ " },
        fit.count.map_or("no limit".into(), thousands)
    )
}

pub fn fit_limit(fit: &Fit) -> String {
    match fit.limited_by.as_deref().unwrap_or("") {
        "survive" => "room to lose a node".into(),
        code => code.replace('_', " "),
    }
}

pub fn stranded(fit: &Fit) -> String {
    fit.stranded
        .filter(|&left| left != (0, 0))
        .map(|(milli, bytes)| {
            format!(
                "{}, {}",
                cores(milli),
                if bytes == 0 { "no memory".into() } else { size(bytes) }
            )
        })
        .unwrap_or_default()
}

pub const FAILS_ALREADY: &str = "Some loss hurts already; `survive` says which.";

pub fn fit_headline(cluster: &Cluster, query: &FitQuery, fit: &Fit) -> String {
    let likely = probably(&fit.unsure);
    let Some(count) = fit.count else {
        return format!("Any number {likely}fit: it takes nothing that runs out.");
    };
    let wanted = query
        .at_least
        .filter(|&wanted| count < wanted)
        .map(|wanted| format!(", not the {} wanted", thousands(wanted)))
        .unwrap_or_default();
    let pods = match &query.unit {
        Unit::Manifest(manifest) if count > 0 => {
            format!(" ({})", counted(count * manifest.pods(), "pod"))
        }
        Unit::Manifest(_) | Unit::Domain(_) | Unit::Job(_) => String::new(),
    };
    let spare = if query.survive { " with a node to spare" } else { "" };
    let shares = match query.unit.ignores_shares(cluster) {
        true if cluster.has_slurm() => " No account's limits are counted without --consumer.",
        true => " Shares are not counted without --consumer.",
        false => "",
    };
    format!(
        "{} more {likely}{}{pods}{spare}{wanted}. What stops the next: {}.{shares}",
        thousands(count),
        if count == 1 { "fits" } else { "fit" },
        native(cluster, &fit_limit(fit))
    )
}

pub fn fit(cluster: &Cluster, query: &FitQuery, fit: &Fit) -> Page {
    let mut page = Page::default();
    let enough = fit.count.is_none_or(|count| count >= query.at_least.unwrap_or(1));
    page.say(
        if enough { unsure::tone(&fit.unsure, Tone::Good) } else { Tone::Bad },
        fit_headline(cluster, query, fit),
    );
    if fit.fails_already {
        page.say(Tone::Warning, FAILS_ALREADY);
    }
    if !stranded(fit).is_empty() {
        page.say(
            Tone::Plain,
            format!("Stranded after that, free but of no use to another: {}.", stranded(fit)),
        );
    }
    page.append(unsure::page(&fit.unsure));
    page
}

/// How many replicas or tasks each node has room for, taken alone. Nodes that are alike share a
/// row.
pub fn room_by_node(cluster: &Cluster, unit: &Unit) -> Table {
    const MOST_ROWS: usize = 50;
    let Ok(need) = unit.need(cluster) else { return Table::default() };
    let (placer, mut alike) = (need.placer(cluster), BTreeMap::<_, Vec<&str>>::new());
    for (_, node) in cluster.nodes_of(need.group()) {
        let room = placer.room(node);
        let cause = placer
            .causes(node)
            .first()
            .map(cause_words)
            .or(room.binds.map(|code| code.replace('_', " ")));
        alike.entry((Reverse(room.count), cause.unwrap_or_default())).or_default().push(&node.name);
    }
    let mut table = Table::new(&[
        "nodes",
        if matches!(need, Need::Task(..)) { ">tasks each" } else { ">replicas each" },
        "then",
    ]);
    for ((Reverse(count), cause), nodes) in alike.into_iter().take(MOST_ROWS) {
        let count_words = if count == u64::MAX { "no limit".into() } else { thousands(count) };
        table.row(
            if count == 0 { Tone::Muted } else { Tone::Plain },
            [hosts(&nodes), count_words, cause],
        );
    }
    table
}
