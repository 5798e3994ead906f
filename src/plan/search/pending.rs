//! Replicas and the tasks of services that have no node for lack of room. Every plan counts them as
//! load.

use std::collections::BTreeSet;

use crate::engine::place::WorkId;
use crate::engine::{Cluster, Refusal};
use crate::plan::search::eligible::{Takers, new_node};
use crate::plan::search::{Board, Course, Role};

/// Moves are sought for no more domains and services than this, since each search takes a while.
const MOST_SEARCHES: usize = 32;

/// How many replicas or tasks it lacks.
pub fn missing(cluster: &Cluster, id: WorkId) -> u64 {
    match id {
        WorkId::Domain(id) => cluster.domains.get(id).map_or(0, |domain| domain.missing()),
        WorkId::Job(id) => cluster.jobs.get(id).map_or(0, |job| job.waiting()),
    }
}

/// Whether one of the cluster's nodes would take it if it were empty, or a new one like a node or
/// machine.
fn lacks_only_room(cluster: &Cluster, id: WorkId) -> bool {
    let takers = Takers::of(cluster, id);
    let mut kinds =
        cluster.nodes.values().map(|node| &*node.spec).chain(cluster.catalog.machines.values());
    takers.present().next().is_some()
        || kinds.any(|spec| takers.include(&new_node(cluster, spec.template())))
}

/// Domains, and then services.
pub fn pending(cluster: &Cluster) -> Vec<WorkId> {
    let mut all: Vec<_> = cluster.incomplete.iter().map(|&id| WorkId::Domain(id)).collect();
    for (id, job) in cluster
        .jobs
        .iter()
        .filter(|(_, job)| job.spec.service && !job.spec.hold && job.waiting() > 0)
    {
        // A daemon's pod belongs to one node, so room on another is of no use to it.
        let needs_any_node = !cluster.ask(WorkId::Job(id)).ends_with_node();
        if needs_any_node && matches!(cluster.obstacle(job), Some(Refusal::NoCapacity(_))) {
            all.push(WorkId::Job(id));
        }
    }
    all.retain(|&id| lacks_only_room(cluster, id));
    all
}

/// The moves after which more of this work runs. The engine places it as soon as there is room.
fn room_for<'w>(course: &Course<'w>, id: WorkId, most_moves: usize) -> Option<Course<'w>> {
    let (cluster, cancel) = (course.cluster(), course.cancel);
    let (ask, count) = (cluster.ask(id), missing(cluster, id));
    let role = |_, work, node| Role::usual(cluster, work, node);
    let mut board = Board::new(cluster, Some(ask.group), Some(ask), &role, cancel);
    board.tolerate(|_| true);
    board.most_displaced = most_moves;
    let effort = board.effort() / 16;
    let is_few = count <= (board.items.len() + board.bins.len()) as u64;
    if !(is_few
        && board.add_coming(Some(id), count, |_| true)
        && board.may_fit()
        && board.repair(effort))
    {
        return None;
    }
    board.spare_moves(0, effort);
    let moves =
        Board::of(cluster, Some(ask.group), &BTreeSet::new(), cancel).order(&board.moves())?;
    let helps = |branch: &Course<'_>| branch.is_harmless() && missing(branch.cluster(), id) < count;
    // Where the scheduler chooses, its own choice is tried before the board's.
    let attempt = |any_will_do: bool| {
        let mut branch = course.branch();
        branch.make(&moves, &|_, _| any_will_do);
        Some(branch).filter(helps)
    };
    [true, false].into_iter().filter(|_| moves.len() <= most_moves).find_map(attempt)
}

/// Moves work until as much of what is pending runs as a search can manage.
pub fn make_room(course: &mut Course<'_>, most_moves: usize) {
    let before = course.moves();
    for id in pending(course.cluster()).into_iter().take(MOST_SEARCHES) {
        let left = most_moves.saturating_sub(course.moves() - before);
        if missing(course.cluster(), id) > 0
            && let Some(branch) = room_for(course, id, left)
        {
            course.join(branch);
        }
    }
}
