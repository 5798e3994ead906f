//! A random walk that moves work until a small cluster meets its safety target.
//!
//! A packing cannot find such moves, because it does not know where the engine would put a lost
//! node's work. So each move is drawn at random and judged by real drills. A move is kept unless it
//! makes the losses hurt more work: one that changes nothing may open the way for one that helps.

use std::collections::BTreeMap;

use crate::engine::model::ask::WorkId;
use crate::engine::model::ledger::Ledger;
use crate::engine::model::node::Node;
use crate::engine::model::table::NodeId;
use crate::engine::place::placer::Placer;
use crate::engine::place::rules::Concern;
use crate::engine::{Cluster, Name};
use crate::plan::safety::{Loss, Safety};
use crate::plan::search::{Mobility, Move, moves_between};

/// A larger cluster takes too many drills for each move.
const MAX_NODES: usize = 32;
/// The walk gives up after about this many drills without a gain.
const PATIENCE: usize = 1600;

/// Why a move was not kept.
#[derive(Clone, Copy)]
enum Rejection {
    Refused,
    MoreHarm,
}

/// Whether a domain has no node to go to, besides its own and the lost ones, even if moves emptied
/// every node.
fn has_nowhere_to_go(cluster: &Cluster, work: WorkId, loss: &Loss) -> bool {
    let WorkId::Domain(domain) = work else { return false };
    let ask = cluster.ask(work);
    let placer = Placer::with_concerns(cluster, ask, &[Concern::State, Concern::Machine]);
    let mut others = cluster
        .nodes_of(ask.group)
        .filter(|&(id, _)| !loss.nodes.contains(&id) && !cluster.domains[domain].is_on(id));
    others.all(|(_, node)| {
        placer.room(&Node { ledger: Ledger::default(), ..node.clone() }).count == 0
    })
}

impl Safety<'_> {
    /// Whether no moves can make this loss harmless or excused, so that a walk would be in vain.
    fn is_beyond_moves(&self, cluster: &Cluster, loss: &Loss) -> bool {
        // Existing work never has an excuse for a loss that is harmless today.
        let is_doomed = |&(work, _): &(WorkId, Name)| {
            self.today.has_work(work) && has_nowhere_to_go(cluster, work, loss)
        };
        !self.harm_today.contains_key(&loss.key()) && loss.hurt.iter().any(is_doomed)
    }

    /// The cluster after a move, if a plan may make the move and it preempts nothing.
    fn after_move(&self, cluster: &Cluster, step: Move) -> Option<Cluster> {
        if Mobility::of(cluster, step.work, step.from) != Mobility::Movable
            || cluster.nodes[step.to].spec.protected
        {
            return None;
        }
        let outcome = cluster
            .apply(&cluster.move_command(step.work, step.from, step.to), self.cancel)
            .ok()?;
        outcome.victims.is_empty().then_some(outcome.cluster)
    }

    /// The number of domains and jobs that are hurt without an excuse, summed over all losses.
    /// `None` as soon as that is above `max`.
    fn total_harm(&self, cluster: &Cluster, max: usize) -> Option<usize> {
        let mut total = 0;
        for loss in self.unexcused_losses(cluster) {
            total += loss.ok()?.hurt.len();
            if total > max {
                return None;
            }
        }
        Some(total)
    }

    /// The cluster after a move and its total harm, if that is no more than `harm`.
    fn try_move(
        &self,
        cluster: &Cluster,
        step: Move,
        harm: usize,
    ) -> Result<(Cluster, usize), Rejection> {
        let moved = self.after_move(cluster, step).ok_or(Rejection::Refused)?;
        let harm = self.total_harm(&moved, harm).ok_or(Rejection::MoreHarm)?;
        Ok((moved, harm))
    }

    /// Makes random moves until no loss hurts without an excuse.
    fn walk_to_safety(&self, mut cluster: Cluster) -> Option<Cluster> {
        let nodes: Vec<NodeId> = cluster.nodes.ids().collect();
        // A move that the engine accepts is judged by a drill of about every other node.
        let drills_for_a_move = nodes.len() / 2;
        let mut rng = fastrand::Rng::with_seed(1);
        let losses: Vec<_> = self.unexcused_losses(&cluster).collect::<Result<_, _>>().ok()?;
        if losses.iter().any(|loss| self.is_beyond_moves(&cluster, loss)) {
            return None;
        }
        let mut harm = losses.iter().map(|loss| loss.hurt.len()).sum();
        let mut patience = PATIENCE;
        // A small cluster has few moves, so the same ones are drawn again and again until one is
        // kept.
        let mut rejected = BTreeMap::new();
        while harm > 0 {
            patience = patience.checked_sub(1)?;
            let (from, to) = (*rng.choice(&nodes)?, *rng.choice(&nodes)?);
            let Some(resident) = rng.choice(cluster.residents_on(from).collect::<Vec<_>>()) else {
                continue;
            };
            let (work, _) = cluster.locate(resident);
            let step = Move { work, from, to };
            let result = match rejected.get(&step) {
                Some(&rejection) => Err(rejection),
                None => self.try_move(&cluster, step, harm),
            };
            if !matches!(result, Err(Rejection::Refused)) {
                patience = patience.saturating_sub(drills_for_a_move);
            }
            match result {
                Ok((moved, new_harm)) => {
                    if new_harm < harm {
                        patience = PATIENCE;
                    }
                    cluster = moved;
                    harm = new_harm;
                    rejected.clear();
                }
                Err(rejection) => {
                    rejected.insert(step, rejection);
                }
            }
        }
        Some(cluster)
    }

    /// The cluster with its work on nodes where the target holds, and as close as was found to
    /// where the work is in `home`. `None` if no such placement was found.
    pub fn find_safe_placement(&self, cluster: Cluster, home: &Cluster) -> Option<Cluster> {
        if cluster.nodes.len() > MAX_NODES || cluster.system().chooses_nodes() {
            return None;
        }
        let mut safe = self.walk_to_safety(cluster)?;
        // The walk makes many needless moves. Undo each that the target can do without.
        loop {
            let mut nearer_home = moves_between(&safe, home)
                .into_iter()
                .filter_map(|step| self.after_move(&safe, step));
            match nearer_home.find(|nearer| self.holds(nearer)) {
                Some(nearer) => safe = nearer,
                None => return Some(safe),
            }
        }
    }
}
