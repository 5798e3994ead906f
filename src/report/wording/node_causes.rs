//! The table that shows why each node refused some work. Nodes with the same causes share their
//! rows, so that thousands of nodes take a few lines.

use indexmap::IndexMap;

use crate::engine::model::ledger::Resource;
use crate::engine::model::shortage::{OwnedAsk, Shortage};
use crate::engine::model::table::NodeId;
use crate::engine::model::work::Cause;
use crate::report::figures::hosts;
use crate::report::page::{Table, Tone};
use crate::report::wording::host_names::HostNames;
use crate::report::wording::rules;
use crate::report::wording::rules::RefusingNode;

/// With more groups than this, nodes are grouped by the kinds of their causes, whatever the
/// figures.
const MAX_GROUPS: usize = 10;

/// A node, and why it refuses the work. A node with no causes would take the work.
struct Verdict {
    id: NodeId,
    causes: Vec<Cause>,
}

impl Verdict {
    /// By how much the node falls short, for each cause.
    fn shortfalls(&self) -> Vec<u64> {
        let shortfall = |cause: &Cause| {
            cause.need_and_free().map_or(0, |(need, free)| need.saturating_sub(free))
        };
        self.causes.iter().map(shortfall).collect()
    }
}

/// How much detail the explanation of a refusal has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Only the nodes that refuse, without the calculations behind their figures.
    Brief,
    Full,
}

/// Every node that was considered: first the nodes that would take the work, and then the others
/// with their causes. A brief table has only the others, and no calculations.
pub fn table(shortage: &Shortage, detail: Detail) -> Table {
    let is_brief = detail == Detail::Brief;
    let verdicts: Vec<_> = shortage
        .diagnose()
        .filter(|&(id, ..)| shortage.in_scope(id))
        .map(|(id, _, causes)| Verdict { id, causes: relevant_causes(shortage, causes) })
        .collect();
    let (passing, refusing): (Vec<_>, Vec<_>) =
        group_alike(&verdicts).into_iter().partition(|group| group[0].causes.is_empty());
    let mut table = Table::without_headings(3);
    if !is_brief {
        for group in passing {
            let verb = if group.len() == 1 { "fits" } else { "fit" };
            table
                .row(Tone::Good, vec![node_names(shortage, &group, &HostNames::FULL), verb.into()]);
        }
    }
    for group in refusing {
        add_causes(&mut table, shortage, &group, is_brief);
    }
    table
}

/// Groups the nodes that have the same causes. No group is empty.
fn group_alike(verdicts: &[Verdict]) -> Vec<Vec<&Verdict>> {
    let mut by_causes = IndexMap::<_, Vec<_>>::new();
    for verdict in verdicts {
        by_causes.entry(&verdict.causes).or_default().push(verdict);
    }
    if by_causes.len() <= MAX_GROUPS {
        return by_causes.into_values().collect();
    }
    let mut by_codes = IndexMap::<Vec<_>, Vec<_>>::new();
    for verdict in verdicts {
        by_codes.entry(verdict.causes.iter().map(Cause::code).collect()).or_default().push(verdict);
    }
    by_codes.into_values().collect()
}

fn node_names(shortage: &Shortage, group: &[&Verdict], host_names: &HostNames<'_>) -> String {
    let names: Vec<_> = group
        .iter()
        .map(|verdict| host_names.shown(&shortage.cluster.nodes[verdict.id].name))
        .collect();
    hosts(&names.iter().map(String::as_str).collect::<Vec<_>>())
}

/// Adds a row for each cause of a group. The figures are those of the node that comes closest.
fn add_causes(table: &mut Table, shortage: &Shortage, group: &[&Verdict], is_brief: bool) {
    let Some(closest) = group.iter().min_by_key(|verdict| verdict.shortfalls()) else { return };
    let figures_differ = group.iter().any(|verdict| verdict.causes != closest.causes);
    let node = RefusingNode { shortage, id: closest.id, is_alone: group.len() == 1, is_brief };
    let host_names = if is_brief { HostNames::short(&shortage.cluster) } else { HostNames::FULL };
    for (index, cause) in closest.causes.iter().enumerate() {
        let names =
            if index == 0 { node_names(shortage, group, &host_names) } else { String::new() };
        let cause_name = match cause {
            Cause::Short { resource, .. } => {
                shortage.cluster.words().resource(*resource).to_owned()
            }
            other => rules::cause_name(shortage.cluster.terms(), other),
        };
        let mut detail = node.explain(cause);
        let has_figures = cause.need_and_free().is_some() || matches!(cause, Cause::Uneven { .. });
        if has_figures && figures_differ {
            let name = host_names.shown(&shortage.cluster.nodes[closest.id].name);
            detail = format!("closest is {name}: {detail}");
        }
        table.row(Tone::Plain, vec![names, cause_name, detail]);
    }
}

/// Shortens the causes of a pod or a batch job, as their own schedulers do. If a cause would remain
/// on an empty node, only the first such cause is reported. A missing kind of GPU is reported in
/// place of the total number of GPUs.
fn relevant_causes(shortage: &Shortage, mut causes: Vec<Cause>) -> Vec<Cause> {
    let is_pod = shortage.need.ask().workload().is_some();
    let is_batch_job = shortage.cluster.presentation().explanations.has_batch_requests
        && matches!(shortage.need, OwnedAsk::Task(..));
    if !is_pod && !is_batch_job {
        return causes;
    }
    if let Some(lasting) = causes.iter().find(|cause| !cause.yields_to_eviction()) {
        return vec![lasting.clone()];
    }
    if let Some(absent) = causes.iter().find(|cause| matches!(cause, Cause::Lacks { free: 0, .. }))
    {
        return vec![absent.clone()];
    }
    // The slots of a batch job are its CPUs, so one shortage would be reported twice.
    if is_batch_job && causes.iter().any(|cause| is_short_of(cause, Resource::Threads)) {
        causes.retain(|cause| !is_short_of(cause, Resource::Slots));
    }
    if causes.iter().any(|cause| matches!(cause, Cause::Lacks { .. })) {
        causes.retain(|cause| !is_short_of(cause, Resource::Gpus));
    }
    causes
}

fn is_short_of(cause: &Cause, wanted: Resource) -> bool {
    matches!(cause, Cause::Short { resource, .. } if *resource == wanted)
}
