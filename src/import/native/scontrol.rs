//! A command as scontrol's.

use super::line;
use crate::engine::command::{JobEdit, NodeVerb};
use crate::engine::table::JobId;
use crate::engine::{Cluster, Command, Name};

/// A job is named after its number, and an array's element after that and its index.
fn job_number(cluster: &Cluster, job: JobId) -> Option<&str> {
    let number = cluster.jobs[job].name.split('~').next()?;
    let is_number = number.chars().all(|c| c.is_ascii_digit() || "_+[],-:".contains(c));
    (is_number && number.starts_with(|c: char| c.is_ascii_digit())).then_some(number)
}

fn on_nodes(cluster: &Cluster, verb: NodeVerb, pattern: &Name) -> Option<Vec<String>> {
    let ids = cluster.select_nodes(pattern, |node| verb.check(node)).ok()?;
    let names = ids.iter().map(|&id| &*cluster.nodes[id].name);
    // In a list of Slurm's, these would make one name stand for others.
    names.clone().all(|name| !name.contains(['[', ']', ',', ' ']) && !name.eq_ignore_ascii_case("all")).then_some(())?;
    let list = crate::engine::hostlist::compress(names).join(",");
    let update = |more: &[&str]| {
        line(["scontrol", "update", &format!("NodeName={list}")].into_iter().chain(more.iter().copied()))
    };
    let drain = update(&["State=DRAIN", "Reason=planned with allot"]);
    let squeue = line(["squeue", "--noheader", "--all", &format!("--nodelist={list}"), "--format=%i"]);
    // An assignment, so that a squeue that fails ends the script.
    let wait = format!("while jobs=$({squeue}) || exit 1; [ -n \"$jobs\" ]; do sleep 30; done");
    Some(match verb {
        NodeVerb::Cordon => vec![drain],
        NodeVerb::Uncordon | NodeVerb::Recover => vec![update(&["State=RESUME"])],
        NodeVerb::Drain | NodeVerb::Remove => vec![drain, wait],
        NodeVerb::Fail => return None,
    })
}

/// `cluster` is as it is before the command. `None` if scontrol has no such command.
pub fn lines(cluster: &Cluster, command: &Command) -> Option<Vec<String>> {
    let on_jobs = |words: &[&str], pattern| {
        let each = |job| Some(line(words.iter().copied().chain([job_number(cluster, job)?])));
        cluster.select_jobs(pattern).ok()?.into_iter().map(each).collect()
    };
    match command {
        Command::Node { verb, name, .. } => on_nodes(cluster, *verb, name),
        // A drain has waited already.
        Command::Advance(_) => Some(Vec::new()),
        Command::Evict { name, .. } => on_jobs(&["scontrol", "requeue"], name),
        Command::Release { name } => on_jobs(&["scontrol", "release"], name),
        Command::Job { name, edit: JobEdit::Delete, .. } => on_jobs(&["scancel"], name),
        _ => None,
    }
}
