//! The answers of `size`, `fit`, `survive` and `grow`, in words.

use super::figures::{cores, price, size, some_of, task_size};
use super::listings::blank_zero;
use super::notes::Notes;
use super::page::{Page, Table, Tone};
use crate::engine::Cluster;
use crate::engine::diagnosis::Need;
use crate::engine::domains::{Domain, Spread};
use crate::engine::jobs::JobSpec;
use crate::engine::ledger::Resource;
use crate::engine::losses::Losses;
use crate::engine::settings::Keyword;
use crate::engine::table::{DomainId, JobId};
use crate::language::quantity::write_milli;
use crate::language::text::{counted, thousands};
use crate::plan::fit::{Fit, FitQuery, Unit};
use crate::plan::grow::Purchase;
use crate::plan::survive::Failure;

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
            let replicas = if spec.replicas > 1 { format!("{} × ", spec.replicas) } else { String::new() };
            let spread = if spec.replicas > 1 && spec.spread == Spread::Zone { ", by zone" } else { "" };
            let on = if spec.on.is_empty() { String::new() } else { format!(", on {}", some_of(&spec.on, 1)) };
            format!("{replicas}{memory}, {} threads{spread}{on}", write_milli(spec.threads))
        }
        Ok(Need::Task(_, spec)) => task_size(spec.request()),
        Err(_) => String::new(),
    }
}

pub fn fit_count(fit: &Fit) -> String {
    fit.count.map_or("no limit".into(), thousands)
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
            format!("{}, {}", cores(milli), if bytes == 0 { "no memory".into() } else { size(bytes) })
        })
        .unwrap_or_default()
}

pub fn fit_headline(cluster: &Cluster, query: &FitQuery, fit: &Fit) -> String {
    let Some(count) = fit.count else { return "Any number fit: it takes nothing that runs out.".into() };
    let wanted = query
        .at_least
        .filter(|&wanted| count < wanted)
        .map(|wanted| format!(", not the {} wanted", thousands(wanted)))
        .unwrap_or_default();
    let spare = if query.survive { " with a node to spare" } else { "" };
    let shares = if query.unit.ignores_shares(cluster) { " Shares are not counted without --consumer." } else { "" };
    format!(
        "{} more {}{spare}{wanted}. What stops the next: {}.{shares}",
        thousands(count),
        if count == 1 { "fits" } else { "fit" },
        fit_limit(fit)
    )
}

pub fn fit(cluster: &Cluster, query: &FitQuery, fit: &Fit) -> Page {
    let mut page = Page::default();
    let enough = fit.count.is_none_or(|count| count >= query.at_least.unwrap_or(1));
    page.say(if enough { Tone::Good } else { Tone::Bad }, fit_headline(cluster, query, fit));
    if !stranded(fit).is_empty() {
        page.say(Tone::Plain, format!("Stranded after that: {}.", stranded(fit)));
    }
    page
}

pub fn domain_names<'a>(cluster: &'a Cluster, ids: &[DomainId]) -> Vec<&'a str> {
    ids.iter().map(|&id| &*cluster.domains[id].name).collect()
}

pub fn job_names<'a>(cluster: &'a Cluster, ids: &[JobId]) -> Vec<&'a str> {
    ids.iter().map(|&id| &*cluster.jobs[id].name).collect()
}

/// What would only start again elsewhere.
pub fn restarts<'a>(cluster: &'a Cluster, losses: &Losses) -> Vec<&'a str> {
    [domain_names(cluster, &losses.moved), job_names(cluster, &losses.restarted)].concat()
}

pub fn harm(failure: &Failure) -> (Tone, &'static str) {
    let losses = &failure.losses;
    match () {
        () if losses.is_harmless() => (Tone::Good, "survives"),
        () if failure.survives => (Tone::Muted, "excused"),
        () if !losses.down.is_empty() => (Tone::Bad, "outage"),
        () if !losses.degraded.is_empty() => (Tone::Warning, "degraded"),
        () => (Tone::Warning, "work waits"),
    }
}

/// Whether what fails, or the work that it displaces, has notes, which may be caveats on the result.
pub fn has_notes(cluster: &Cluster, failure: &Failure) -> bool {
    Notes::of_failures(cluster, std::slice::from_ref(failure)).entries().next().is_some()
}

pub fn survival_headline(cluster: &Cluster, failures: &[Failure]) -> (Tone, String) {
    let (hurt, all) =
        (failures.iter().filter(|failure| !failure.survives).count() as u64, counted(failures.len() as u64, "failure"));
    match hurt {
        0 if failures.is_empty() => (Tone::Muted, "No node is up, so there is none to lose.".into()),
        0 if !cluster.incomplete.is_empty() => {
            (Tone::Warning, format!("It survives each of {all}, but is already short of replicas."))
        }
        0 if cluster.totals.overcommitted > 0 => {
            (Tone::Warning, format!("It survives each of {all}, but is already overcommitted."))
        }
        0 => (Tone::Good, format!("It survives each of {all}.")),
        _ => (Tone::Bad, format!("{} of {all} would hurt.", thousands(hurt))),
    }
}

pub fn survival_notes(cluster: &Cluster, failures: &[Failure]) -> Notes {
    let mut notes = Notes::of_failures(cluster, failures);
    notes.add_cluster(cluster);
    notes
}

pub fn survival(cluster: &Cluster, failures: &[Failure]) -> Page {
    /// Beyond this many, only the failures that hurt are listed, and only so many of them.
    const MOST_ROWS: usize = 60;
    let (mut page, mut table) = (Page::default(), Table::new(&["if lost", "result", "what happens"]));
    let listed: Vec<_> = failures.iter().filter(|failure| failures.len() <= MOST_ROWS || !failure.survives).collect();
    for failure in listed.iter().take(MOST_ROWS) {
        let ((tone, result), losses) = (harm(failure), &failure.losses);
        let hurt = [
            ("down", domain_names(cluster, &losses.down)),
            ("degraded", domain_names(cluster, &losses.degraded)),
            ("waiting", job_names(cluster, &losses.waiting)),
        ];
        let parts = hurt
            .into_iter()
            .chain([("only restarts", restarts(cluster, losses))])
            .filter(|(_, names)| !names.is_empty());
        let parts: Vec<_> = parts.map(|(what, names)| format!("{what}: {}", some_of(names, 3))).collect();
        let notes = if has_notes(cluster, failure) { ", see notes" } else { "" };
        table.row(tone, [failure.name.to_string(), format!("{result}{notes}"), parts.join("; ")]);
    }
    let (tone, headline) = survival_headline(cluster, failures);
    page.say(tone, headline);
    page.table(table);
    if listed.len() > MOST_ROWS {
        page.say(
            Tone::Muted,
            format!("and {} more, which --json and --csv list", thousands((listed.len() - MOST_ROWS) as u64)),
        );
    }
    page.append(survival_notes(cluster, failures).page());
    page
}

/// One failure in full.
pub fn failure(cluster: &Cluster, failure: &Failure) -> Page {
    let (mut page, losses) = (Page::default(), &failure.losses);
    let parts = [
        (Tone::Bad, "Outage, with no replica left", domain_names(cluster, &losses.down)),
        (Tone::Warning, "Still serving, with fewer replicas", domain_names(cluster, &losses.degraded)),
        (Tone::Warning, "More tasks left waiting", job_names(cluster, &losses.waiting)),
        (Tone::Good, "Only restarts elsewhere", restarts(cluster, losses)),
    ];
    for (tone, what, names) in parts.into_iter().filter(|(.., names)| !names.is_empty()) {
        page.say(tone, format!("{what}: {}.", some_of(names, 100)));
    }
    if page.0.is_empty() {
        page.say(Tone::Good, "It holds nothing that would have to move.");
    }
    page.append(survival_notes(cluster, std::slice::from_ref(failure)).page());
    page
}

pub fn purchases(purchases: &[Purchase]) -> Table {
    let mut table = Table::new(&["like", ">nodes", ">price an hour", "how"]);
    for purchase in purchases {
        let (tone, how) = match (purchase.count, &purchase.command, &purchase.obstacle) {
            (_, Some(command), _) => (Tone::Plain, command.to_string()),
            (Some(_), ..) => (Tone::Good, "it fits as it is".into()),
            (None, _, Some((command, reason))) => {
                (Tone::Bad, format!("no number is enough: `{command}` is still refused ({})", reason.replace('_', " ")))
            }
            (None, _, None) => (Tone::Bad, "no number is enough to survive the loss of a node".into()),
        };
        table.row(
            tone,
            [
                purchase.like.to_string(),
                purchase.count.map_or("-".into(), thousands),
                purchase.price.map(price).unwrap_or_default(),
                how,
            ],
        );
    }
    table
}
