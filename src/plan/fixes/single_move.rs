//! Finds one obvious move against a shortage. Unlike the packing search, this asks the engine's
//! placer, and so knows every rule. But it finds no chains of moves.

use std::cmp::Reverse;

use crate::engine::model::ask::WorkId;
use crate::engine::model::node::Node;
use crate::engine::model::shortage::{Candidates, Shortage};
use crate::engine::model::table::NodeId;
use crate::engine::place::placer::Placer;
use crate::engine::{CancelToken, Cluster, Command};
use crate::plan::fixes::near_misses::{NearMiss, near_misses};
use crate::plan::fixes::search::FixSearch;
use crate::plan::search::{Move, commands_for};

/// A node is given up after this many of its residents have found nowhere to go.
const MAX_IMMOVABLE: usize = 8;

/// For work that cannot grow on its node: the commands that move it to the node with most room for
/// its new size.
pub(super) fn move_growing_work(
    cluster: &Cluster,
    shortage: &Shortage,
    cancel: &CancelToken,
) -> Option<Vec<Command>> {
    let Candidates::InPlace { hosts, failing } = &shortage.scope else { return None };
    let &from = failing.keys().next()?;
    let mut placer = shortage.need.placer(cluster);
    placer.vacate(from);
    let room = |id: NodeId| {
        // The work's other tasks on that node will grow too.
        let own_tasks = hosts.iter().filter(|&&host| host == id).count() as u64;
        placer.room(&cluster.nodes[id]).count.saturating_sub(own_tasks)
    };
    let others = cluster
        .nodes_of(shortage.need.group())
        .filter(|&(id, node)| id != from && !node.spec.protected);
    let to = others
        .map(|(id, _)| id)
        .min_by_key(|&id| (Reverse(room(id)), id))
        .filter(|&id| room(id) > 0)?;
    let step = Move { work: shortage.need.id(cluster)?, from, to };
    commands_for(cluster, &[step], &|_, made| room(made.to) > 0, cancel)
}

/// The node with most room for a replica or task that leaves `from`. A node that has room for just
/// one of the refused work is chosen last, since the request may need it.
fn destination(
    cluster: &Cluster,
    work: WorkId,
    from: NodeId,
    shortage: &Shortage,
) -> Option<NodeId> {
    let mut for_moved = Placer::new(cluster, cluster.ask(work));
    for_moved.vacate(from);
    let for_refused = shortage.need.placer(cluster);
    // A node that the request drains is no longer up in the shortage's cluster.
    let is_open = |&(id, node): &(NodeId, &Node)| {
        id != from
            && !node.spec.protected
            && shortage.cluster.nodes.get(id).is_some_and(Node::is_up)
    };
    let rank = |(id, node): (NodeId, &Node)| {
        let room = for_moved.room(node).count;
        (room > 0).then(|| (for_refused.room(node).count == 1, Reverse(room), id))
    };
    let (.., best) =
        cluster.nodes_of(cluster.ask(work).group).filter(is_open).filter_map(rank).min()?;
    Some(best)
}

impl FixSearch<'_> {
    /// The commands for one move off a node that nearly takes the work.
    fn move_off(
        &self,
        miss: &NearMiss,
        cluster: &Cluster,
        shortage: &Shortage,
    ) -> Option<Vec<Command>> {
        let leaves_room_for_request = |after: &Cluster, made: Move| {
            let room = |cluster: &Cluster| {
                shortage.need.placer(cluster).room(&cluster.nodes[made.to]).count
            };
            room(after) >= room(cluster)
        };
        // Finding a destination takes a scan of the nodes, so it is only done for work that has
        // been chosen to leave.
        let mut immovable = Vec::new();
        while immovable.len() < MAX_IMMOVABLE {
            let may_leave = |id| {
                cluster.may_move(id) && self.is_bystander(id, shortage) && !immovable.contains(&id)
            };
            let &work = miss.work_to_leave(cluster, shortage, &may_leave)?.first()?;
            if let Some(to) = destination(cluster, work, miss.node, shortage)
                && let Some(steps) = commands_for(
                    cluster,
                    &[Move { work, from: miss.node, to }],
                    &leaves_room_for_request,
                    self.cancel,
                )
            {
                return Some(steps);
            }
            immovable.push(work);
        }
        None
    }

    /// The commands for one move that brings the request closer to being accepted.
    pub(super) fn single_move(
        &self,
        cluster: &Cluster,
        shortage: &Shortage,
    ) -> Option<Vec<Command>> {
        move_growing_work(cluster, shortage, self.cancel).or_else(|| {
            near_misses(shortage).iter().find_map(|miss| self.move_off(miss, cluster, shortage))
        })
    }
}
