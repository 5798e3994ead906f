//! The moves that lead from one placement of the work to another.
//!
//! The replicas or tasks of one work are interchangeable, so only the nodes that lose one and the
//! nodes that gain one matter. Nodes in the same zone are paired first, so that each move leaves
//! the work spread over the zones as it was.

use std::collections::BTreeMap;

use crate::engine::Cluster;
use crate::engine::model::ask::WorkId;
use crate::engine::model::table::NodeId;
use crate::plan::search::packing::BinPacking;

/// One replica or task of `work` goes to another node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Move {
    pub work: WorkId,
    pub from: NodeId,
    pub to: NodeId,
}

fn are_in_one_zone(cluster: &Cluster, a: NodeId, b: NodeId) -> bool {
    cluster.nodes[a].spec.zone == cluster.nodes[b].spec.zone
}

/// The moves of one work from `sources` to `targets`. `take` removes a target from the list once it
/// is paired, and so decides the order in which the rest are tried.
fn pair_up(
    cluster: &Cluster,
    work: WorkId,
    mut sources: Vec<NodeId>,
    mut targets: Vec<NodeId>,
    take: fn(&mut Vec<NodeId>, usize) -> NodeId,
) -> Vec<Move> {
    let best_pairs_first: [fn(&Cluster, NodeId, NodeId) -> bool; 3] =
        [|_, from, to| from == to, are_in_one_zone, |_, _, _| true];
    let mut moves = Vec::new();
    for is_pair in best_pairs_first {
        let mut unpaired = Vec::new();
        for from in sources {
            match targets.iter().position(|&to| is_pair(cluster, from, to)) {
                Some(index) => moves.push(Move { work, from, to: take(&mut targets, index) }),
                None => unpaired.push(from),
            }
        }
        sources = unpaired;
    }
    moves.retain(|step| step.from != step.to);
    moves
}

/// The moves that take the work from its nodes in `now` to its nodes in `goal`. They are not yet in
/// an order that works.
pub fn moves_between(now: &Cluster, goal: &Cluster) -> Vec<Move> {
    let mut moves = Vec::new();
    for work in now.work_ids().filter(|&id| goal.has_work(id) && now.may_move(id)) {
        moves.extend(pair_up(now, work, now.hosts(work), goal.hosts(work), Vec::swap_remove));
    }
    moves
}

impl BinPacking<'_> {
    /// The moves that take each item from its home to its present bin. They are not yet in an order
    /// that works.
    pub fn moves(&self) -> Vec<Move> {
        let mut by_work = BTreeMap::<WorkId, (Vec<NodeId>, Vec<NodeId>)>::new();
        for item in self.items.iter().filter(|item| item.is_away_at(item.bin)) {
            let Some((work, home)) = self.works[item.work].id.zip(item.home) else { continue };
            let (sources, targets) = by_work.entry(work).or_default();
            sources.push(self.bins[home].node);
            targets.push(self.bins[item.bin].node);
        }
        let mut moves = Vec::new();
        for (work, (sources, targets)) in by_work {
            moves.extend(pair_up(self.cluster, work, sources, targets, Vec::remove));
        }
        moves
    }
}
