//! The steps that act on a finding about measured use.

use std::cmp::Reverse;

use crate::engine::model::ask::WorkId;
use crate::engine::model::command::DomainVerb;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::Fraction;
use crate::engine::{Cluster, Command};
use crate::plan::findings::is_nearly_full;
use crate::plan::fixes::for_finding::direct::{add_move, add_step, emptiest_node};
use crate::plan::fixes::idle::may_idle;
use crate::plan::rightsize::raise_requests;
use crate::plan::search::{DraftPlan, Mobility, Move};
use crate::plan::use_findings::{UseCheck, UseFinding};
use crate::sort::StableSort;
use crate::usage::{Meter, Metered, Metric};

/// Whether `cluster` no longer has the finding, whose ids must be valid in it.
pub(super) fn is_resolved(cluster: &Cluster, meter: &Meter, finding: &UseFinding) -> bool {
    let mut check = UseCheck::new(cluster, meter);
    match finding.thing() {
        Metered::Node(id) => check.near_memory(id).is_none(),
        Metered::Work(work) => {
            cluster.has_work(work)
                && check.of_work(work).iter().all(|left| left.kind() != finding.kind())
        }
    }
}

/// The peak of a thing's memory, or its request if it was never measured.
fn most_memory(cluster: &Cluster, meter: &Meter, thing: Metered) -> u64 {
    match (meter.figures(cluster, thing, Metric::Memory), thing) {
        (Some(figures), _) => figures.peak,
        (None, Metered::Node(id)) => {
            let of_work = cluster.holders(id).into_iter().map(|holder| {
                most_memory(cluster, meter, Metered::Work(holder.work)).saturating_mul(holder.count)
            });
            of_work.fold(cluster.nodes[id].spec.reserved_memory, u64::saturating_add)
        }
        (None, Metered::Work(_)) => thing.request(cluster, Metric::Memory),
    }
}

/// Moves the work that uses most memory off a node, until that is no longer near its memory. No
/// other node may come near its own, even if all the peaks on it came together.
fn relieve_node(draft: &mut DraftPlan<'_>, meter: &Meter, from: NodeId) -> Option<()> {
    while UseCheck::new(draft.cluster(), meter).near_memory(from).is_some() {
        let cluster = draft.cluster();
        let memory_of = |work: WorkId| most_memory(cluster, meter, Metered::Work(work));
        let has_room = |cluster: &Cluster, to: NodeId, more: u64| {
            let used = most_memory(cluster, meter, Metered::Node(to)).saturating_add(more);
            to != from && !is_nearly_full(Fraction::new(used, cluster.nodes[to].usable_ram))
        };
        let mut movable: Vec<_> = cluster
            .work_on(from)
            .filter(|&work| Mobility::of(cluster, work, from) == Mobility::Movable)
            .collect();
        movable.stable_sort_by_key(|&work| Reverse(memory_of(work)));
        let step = movable.into_iter().find_map(|work| {
            let more = memory_of(work);
            let to = emptiest_node(cluster, work, &|to, _| has_room(cluster, to, more))?;
            Some(Move { work, from, to })
        })?;
        add_move(draft, step, &|after, to| has_room(after, to, 0))?;
    }
    Some(())
}

pub(super) fn add_steps(
    draft: &mut DraftPlan<'_>,
    meter: &Meter,
    finding: &UseFinding,
) -> Option<()> {
    match *finding {
        UseFinding::NearMemory { node, .. } => relieve_node(draft, meter, node),
        UseFinding::OverRequest(work, _) | UseFinding::NoRequest(work, _) => {
            raise_requests(draft, &meter.usage, work);
            Some(())
        }
        UseFinding::Unused { domain, .. } => {
            let domain = &draft.cluster().domains[domain];
            let idle =
                may_idle(&domain.spec).then(|| Command::domain(DomainVerb::Idle, &domain.name));
            add_step(draft, idle?)
        }
    }
}
