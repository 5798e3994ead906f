//! Counts of a cluster's problems, such as `2 nodes down`, for summaries and warnings.

use crate::engine::{Cluster, Name};
use crate::language::text::counted;
use crate::report::page::Tone;
use crate::report::presentation::Backlog;
use crate::report::wording::vms;

/// Each kind of problem that the cluster has, the most serious first.
pub fn attention(cluster: &Cluster) -> Vec<(Tone, String)> {
    let totals = &cluster.totals;
    let words = cluster.words();
    let terms = words.terms;
    let mut points = Vec::new();
    let mut add = |tone, count: u64, noun: &str, state: &str| {
        if count > 0 {
            points.push((tone, format!("{} {state}", counted(count, noun))));
        }
    };
    add(Tone::Bad, totals.down, terms.node, "down");
    add(Tone::Bad, vms::count_incomplete(cluster), terms.domain, terms.reword("missing replicas"));
    add(Tone::Bad, totals.overcommitted, terms.node, "overcommitted");
    add(Tone::Warning, cluster.quotas_over_cap().count() as u64, "quota", "exceeded");
    add(Tone::Warning, totals.cordoned, terms.node, "cordoned");
    match cluster.presentation().explanations.backlog {
        Backlog::WaitingAndHeldTasks => {
            add(Tone::Warning, cluster.waiting_tasks(), words.task, words.waiting);
            add(Tone::Muted, totals.held_tasks, words.task, "held");
        }
        Backlog::AllTasks => {
            let tasks = cluster.waiting_tasks() + totals.held_tasks;
            add(Tone::Warning, tasks, words.task, words.waiting);
        }
        Backlog::Jobs => {
            let jobs = cluster.jobs.values().filter(|job| job.waiting() > 0).count();
            add(Tone::Muted, jobs as u64, words.job, "pending");
        }
    }
    points
}

/// The problems from [`attention`] as one sentence, in the tone of the most serious.
pub fn needs_attention(cluster: &Cluster) -> Option<(Tone, String)> {
    let (tones, points): (Vec<_>, Vec<_>) = attention(cluster).into_iter().unzip();
    Some((*tones.first()?, format!("Needs attention: {}.", points.join(", "))))
}

/// Counts the replicas and tasks that are wanted but are on no node, including held tasks.
pub fn unplaced_work(cluster: &Cluster) -> Option<String> {
    let missing = cluster.incomplete_domains.iter().map(|&id| cluster.domains[id].missing()).sum();
    let mut parts = Vec::new();
    for (count, noun) in [
        (missing, &*cluster.terms().translate("missing replica")),
        (cluster.waiting_tasks(), "waiting task"),
        (cluster.totals.held_tasks, "held task"),
    ] {
        if count > 0 {
            parts.push(counted(count, noun));
        }
    }
    if parts.is_empty() { None } else { Some(parts.join(", ")) }
}

/// Lists the problems that an accepted change has added, so that "accepted" is not read as "all is
/// well".
pub fn worsened(before: &Cluster, after: &Cluster) -> Option<String> {
    let terms = after.terms();
    let mut parts = Vec::new();
    let mut compare = |count: fn(&Cluster) -> u64, noun: &str, state: &str| {
        let rise = count(after).saturating_sub(count(before));
        if rise > 0 {
            parts.push(format!("{} {state}", counted(rise, &format!("more {noun}"))));
        }
    };
    compare(|cluster| cluster.totals.overcommitted, terms.node, "overcommitted");
    compare(vms::count_incomplete, terms.domain, terms.reword("missing replicas"));
    compare(Cluster::waiting_tasks, after.words().task, after.words().waiting);
    compare(|cluster| cluster.quotas_over_cap().count() as u64, "quota", "exceeded");
    if after.nodes.len() > before.nodes.len() {
        compare(nodes_without_zone, terms.node, "in no zone");
    }
    if parts.is_empty() { None } else { Some(format!("leaves {}", parts.join(", "))) }
}

/// Counts the nodes that have no zone although other nodes of their group have one. Each such node
/// fails as a zone of its own.
pub fn nodes_without_zone(cluster: &Cluster) -> u64 {
    let count_in = |group: &Name| {
        let all = cluster.nodes_of(group).count();
        let without = cluster.nodes_of(group).filter(|(_, node)| node.spec.zone.is_none()).count();
        if without < all { without as u64 } else { 0 }
    };
    cluster.groups.keys().map(count_in).sum()
}
