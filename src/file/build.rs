//! Entries to a cluster, with every fault traced back to its place in the file.

use std::collections::HashSet;

use crate::engine::assemble::Assembly;
use crate::engine::hostlist::HostList;
use crate::engine::limits::Limit;
use crate::engine::node::NodeSpec;
use crate::engine::refusal::{Invalid, Kind};
use crate::engine::settings::{DEFAULT, Keyword, Settings, Spec};
use crate::engine::shares::{GroupSpec, PlanFault};
use crate::engine::workloads::catalog::Fact;
use crate::engine::{CancelToken, Cluster, Refusal, limits};
use crate::file::diagnostics::Problems;
use crate::file::read::{Document, Entry};
use crate::file::scenarios::{MAIN, ScenarioSpec, Stored};
use crate::language::text::{printable, shown};
use crate::language::{facts, faults};

fn report<O>(
    problems: &mut Problems,
    cluster: &Cluster,
    kind: Kind,
    entry: &Entry<O>,
    refusal: &Refusal,
) {
    let key = match refusal {
        Refusal::NotFound { kind: Kind::Node, .. } | Refusal::Invalid(Invalid::Pins(_)) => "nodes",
        Refusal::NotFound { kind, .. } => kind.word(),
        Refusal::TooFewThreads { .. } => "threads",
        Refusal::Invalid(Invalid::NoTasks) => "count",
        Refusal::Invalid(Invalid::NotForPods { key }) => key,
        Refusal::Plan(_) => "consumer",
        _ => "name",
    };
    problems.add_with(entry.at(key), || {
        let cause = match refusal {
            Refusal::Exists { kind, name } => return faults::exists(*kind, name),
            Refusal::NotFound { kind, name } => faults::not_found(cluster, *kind, name),
            Refusal::TooFewThreads { threads, minimum, .. } => {
                faults::too_few_threads(*threads, *minimum)
            }
            Refusal::Plan(fault) => faults::plan(fault),
            Refusal::Invalid(invalid) => faults::invalid(invalid),
            other => other.code().to_owned(),
        };
        format!("{} {}: {cause}", kind.word(), shown(&entry.name))
    });
}

/// The entries whose names are new; the others are reported.
fn distinct<'a, O>(
    entries: &'a [Entry<O>],
    kind: Kind,
    problems: &mut Problems,
) -> Vec<&'a Entry<O>> {
    let mut seen = HashSet::new();
    let (new, repeated): (Vec<_>, Vec<_>) =
        entries.iter().partition(|entry| seen.insert(&entry.name));
    repeated
        .iter()
        .for_each(|entry| problems.add(entry.at("name"), faults::exists(kind, &entry.name)));
    new
}

/// Sums what host lists and counts would expand to, before any of them is.
fn check_totals(document: &Document, problems: &mut Problems) -> Option<()> {
    fn first_past<O>(
        entries: &[Entry<O>],
        most: u64,
        size: impl Fn(&Entry<O>) -> u64,
    ) -> Option<&Entry<O>> {
        let mut sum = 0;
        entries.iter().find(|entry| {
            sum += size(entry);
            sum > most
        })
    }
    let nodes = first_past(&document.nodes, limits::NODES, |entry| {
        HostList::of_name(&entry.name).map_or(0, |list| list.count())
    });
    let tasks = first_past(&document.jobs, limits::TASKS, |entry| entry.options.count.unwrap_or(1));
    let Some((span, limit)) = nodes
        .map(|entry| (entry.at("name"), Limit::Nodes))
        .or(tasks.map(|entry| (entry.at("count"), Limit::Tasks)))
    else {
        return Some(());
    };
    problems.add(span, faults::limit(limit));
    None
}

fn add_plans(document: &Document, assembly: &mut Assembly<'_>, problems: &mut Problems) {
    for entry in &document.consumers {
        if let Err(refusal) = assembly.consumer(&entry.name, &entry.options) {
            report(problems, assembly.cluster(), Kind::Consumer, entry, &refusal);
        }
    }
    for (group, fault) in assembly.plan_faults() {
        let name = fault.consumer().map_or("", |name| name);
        let in_group = || {
            document
                .consumers
                .iter()
                .filter(|entry| entry.options.group.as_deref().unwrap_or(DEFAULT) == &*group)
        };
        let below = |entry: &&Entry<_>| {
            entry.name.strip_prefix(name).is_some_and(|rest| rest.starts_with('/'))
        };
        let entry =
            in_group().find(|entry| &*entry.name == name).or_else(|| in_group().find(below));
        let key = match &fault {
            PlanFault::BelowChildren { key, .. } => key,
            PlanFault::ReserveAboveOwn { .. } => "hybrid_reserve",
            PlanFault::NotALeaf { .. } => "demand",
            _ => "own",
        };
        problems.add(entry.map_or(0..0, |entry| entry.at(key)), faults::plan(&fault));
    }
}

pub fn scenarios(document: &Document, problems: &mut Problems) -> Vec<Stored> {
    let entries = distinct(&document.scenarios, Kind::Scenario, problems);
    for entry in entries.iter().filter(|entry| &*entry.name == MAIN) {
        problems.add(
            entry.at("name"),
            format!("the file's own cluster is the scenario `{MAIN}`; give this one another name"),
        );
    }
    entries
        .into_iter()
        .map(|entry| (entry.name.clone(), ScenarioSpec::default().with(&entry.options)))
        .collect()
}

/// `None` if anything is wrong, here or before.
pub fn cluster(
    mut document: Document,
    name: &str,
    problems: &mut Problems,
    cancel: &CancelToken,
) -> Option<Cluster> {
    check_totals(&document, problems)?;
    crate::file::migrate::move_caveats_out_of_notes(&mut document);
    let name = printable(&name[..name.floor_char_boundary(limits::NAME_BYTES / 3)]).into_owned();
    let named = if name.trim().is_empty() {
        Settings::default()
    } else {
        Settings { name: name.into(), ..Settings::default() }
    };
    let settings = named.with(&document.settings);
    let (now, state) = (settings.clock.now, std::mem::take(&mut document.state));
    let mut assembly = Assembly::new(settings, cancel);
    distinct(&document.profiles, Kind::Profile, problems)
        .iter()
        .for_each(|entry| assembly.profile(&entry.name, &entry.options));
    distinct(&document.shapes, Kind::Shape, problems)
        .iter()
        .for_each(|entry| assembly.shape(&entry.name, &entry.options));
    for entry in distinct(&document.groups, Kind::Group, problems) {
        assembly.group(&entry.name, GroupSpec::default().with(&entry.options));
    }
    for entry in &document.quotas {
        if let Err(refusal) = assembly.quota(&entry.name, &entry.options) {
            report(problems, assembly.cluster(), Kind::Quota, entry, &refusal);
        }
    }
    for entry in std::mem::take(&mut document.facts) {
        if matches!(&entry.options, Fact::Machine(spec) if spec.cores == 0 || spec.memory == 0) {
            problems.add(
                entry.at("name"),
                format!("machine {} needs `cores` and `memory`", shown(&entry.name)),
            );
        }
        if !assembly.fact(&entry.name, entry.options.clone()) {
            let (kind, _) = facts::stated(&entry.options);
            problems
                .add(entry.at("name"), format!("there is already a {kind} {}", shown(&entry.name)));
        }
    }
    for entry in &document.nodes {
        for key in ["cores", "memory"].into_iter().filter(|key| !entry.has(key)) {
            problems.add(entry.at("name"), format!("node {} needs `{key}`", shown(&entry.name)));
        }
        if let Err(refusal) = assembly.nodes(&entry.name, NodeSpec::default().with(&entry.options))
        {
            report(problems, assembly.cluster(), Kind::Node, entry, &refusal);
        }
    }
    add_plans(&document, &mut assembly, problems);
    for entry in document.domains {
        let added = assembly.cluster().domain_spec(&entry.options).and_then(|spec| {
            if !state.excuses(spec.threads) {
                assembly.cluster().check_threads(&entry.name, &spec)?;
            }
            let timers = state.timers(&entry.name, &spec, now);
            assembly.domain(&entry.name, spec, timers)
        });
        if let Err(refusal) = added {
            report(problems, assembly.cluster(), Kind::Domain, &entry, &refusal);
        }
    }
    for entry in document.jobs {
        let added = assembly
            .cluster()
            .job_entry(&entry.options)
            .and_then(|job| assembly.job(&entry.name, job, state.starts(&entry.name, now)));
        if let Err(refusal) = added {
            report(problems, assembly.cluster(), Kind::Job, &entry, &refusal);
        }
    }
    state.restore_past(&mut assembly, now);
    problems.is_empty().then(|| assembly.finish())
}
