//! Finds the pending work, and the moves that make room for it.
//!
//! Work is *pending* if a replica, or a task of a service, has no node only for lack of room. Every
//! plan counts pending work as load.

use std::collections::BTreeSet;

use crate::engine::model::ask::WorkId;
use crate::engine::{Cluster, Refusal};
use crate::plan::search::draft::DraftPlan;
use crate::plan::search::mobility::Mobility;
use crate::plan::search::packing::BinPacking;
use crate::plan::search::possible_hosts::PossibleHosts;

/// Moves are sought for no more domains and services than this, since each search takes a while.
const MAX_SEARCHES: usize = 32;

/// How many replicas or tasks of this work have no node. 0 if the cluster does not have the work.
pub fn missing(cluster: &Cluster, id: WorkId) -> u64 {
    match id {
        WorkId::Domain(id) => cluster.domains.get(id).map_or(0, |domain| domain.missing()),
        WorkId::Job(id) => cluster.jobs.get(id).map_or(0, |job| job.waiting()),
    }
}

/// Whether an emptied node would take the work, or a new node like one of the cluster's nodes or
/// machines.
fn lacks_only_room(cluster: &Cluster, id: WorkId) -> bool {
    let possible_hosts = PossibleHosts::of(cluster, id);
    let mut specs =
        cluster.nodes.values().map(|node| &*node.spec).chain(cluster.catalog.machines.values());
    possible_hosts.any_exists() || specs.any(|spec| possible_hosts.contains_new(spec))
}

/// The pending domains, and then the pending services.
pub fn pending_work(cluster: &Cluster) -> Vec<WorkId> {
    let mut all: Vec<_> = cluster.incomplete_domains.iter().map(|&id| WorkId::Domain(id)).collect();
    let waiting_services = cluster
        .jobs
        .iter()
        .filter(|(_, job)| job.spec.service && !job.spec.hold && job.waiting() > 0);
    for (id, job) in waiting_services {
        // A daemon's pod belongs to one node, so room on another is of no use to it.
        let is_daemon = cluster.ask(WorkId::Job(id)).ends_with_node();
        if !is_daemon && matches!(cluster.obstacle(job), Some(Refusal::NoCapacity(_))) {
            all.push(WorkId::Job(id));
        }
    }
    all.retain(|&id| lacks_only_room(cluster, id));
    all
}

/// A branch of the draft with moves after which more of this work runs. The engine places the work
/// by itself as soon as there is room.
fn make_room_for<'a>(draft: &DraftPlan<'a>, id: WorkId, max_moves: usize) -> Option<DraftPlan<'a>> {
    let (cluster, cancel) = (draft.cluster(), draft.cancel);
    let ask = cluster.ask(id);
    let count = missing(cluster, id);
    let usual = Mobility::in_cluster(cluster);
    let mobility = |_, work, node| usual(work, node);
    let mut packing = BinPacking::new(cluster, Some(ask.group), Some(ask), &mobility, cancel);
    packing.accept_overloads();
    packing.max_displaced = max_moves;
    let effort = packing.effort() / 16;
    if count > (packing.items.len() + packing.bins.len()) as u64 {
        return None;
    }
    let fits = packing.add_new_items(Some(id), count, &|_| true)
        && packing.may_fit()
        && packing.repair(effort);
    if !fits {
        return None;
    }
    packing.reduce_moves(0, effort);
    let moves = BinPacking::of(cluster, Some(ask.group), &BTreeSet::new(), cancel)
        .order(&packing.moves())?;
    if moves.len() > max_moves {
        return None;
    }
    // Where a scheduler chooses the nodes, its own choices are tried before it is steered.
    for accepts_any_node in [true, false] {
        let mut branch = draft.branch();
        branch.make_moves(&moves, &|_, _| accepts_any_node);
        if branch.is_harmless() && missing(branch.cluster(), id) < count {
            return Some(branch);
        }
    }
    None
}

/// Adds up to `max_moves` moves to the draft, so that as much of the pending work runs as the
/// search can manage.
pub fn make_room_for_pending(draft: &mut DraftPlan<'_>, max_moves: usize) {
    let moves_before = draft.move_count();
    for id in pending_work(draft.cluster()).into_iter().take(MAX_SEARCHES) {
        let moves_left = max_moves.saturating_sub(draft.move_count() - moves_before);
        if missing(draft.cluster(), id) > 0
            && let Some(branch) = make_room_for(draft, id, moves_left)
        {
            draft.append(branch);
        }
    }
}
