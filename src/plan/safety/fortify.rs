//! Moves that make a small cluster keep its target. The board cannot find them, since it does not
//! know where the placer would put a lost node's work. So moves are drawn by chance, and each is
//! judged by real drills.

use crate::engine::Cluster;
use crate::engine::table::NodeId;
use crate::plan::safety::{Loss, Safety};
use crate::plan::search::{Move, Role, moves_between};

const MOST_NODES: usize = 32;
/// The search ends after about so many drills without a gain. A move that it tries takes one for
/// about every other node.
const DRILLS: usize = 1600;

impl Safety<'_> {
    fn after_move(&self, cluster: &Cluster, step: Move) -> Option<Cluster> {
        let may_move = Role::usual(cluster, step.work, step.from) == Role::Movable
            && !cluster.nodes[step.to].spec.protected;
        let command = may_move.then(|| cluster.move_command(step.work, step.from, step.to))?;
        cluster
            .apply(&command, self.cancel)
            .ok()
            .filter(|outcome| outcome.victims.is_empty())
            .map(|it| it.cluster)
    }

    /// The cluster with its work in places that keep the target, as near as may be to where it is
    /// in `home`.
    pub fn fortified(&self, mut cluster: Cluster, home: &Cluster) -> Option<Cluster> {
        let nodes: Vec<NodeId> = cluster.nodes.ids().collect();
        if nodes.len() > MOST_NODES || cluster.system().chooses_nodes() {
            return None;
        }
        let (mut rng, mut harm) = (fastrand::Rng::with_seed(1), self.harm(&cluster, usize::MAX)?);
        // A move that does not fit is quick to find out, and counts as one drill.
        let mut patience = DRILLS;
        while harm > 0 {
            patience = patience.checked_sub(1)?;
            let (from, to) = (*rng.choice(&nodes)?, *rng.choice(&nodes)?);
            let Some(resident) = rng.choice(cluster.residents_on(from).collect::<Vec<_>>()) else {
                continue;
            };
            let step = Move { work: cluster.locate(resident).0, from, to };
            let Some(next) = self.after_move(&cluster, step) else { continue };
            patience = patience.saturating_sub(nodes.len() / 2);
            // A move that changes nothing may open the way for one that helps.
            if let Some(no_more) = self.harm(&next, harm) {
                patience = if no_more < harm { DRILLS } else { patience };
                (cluster, harm) = (next, no_more);
            }
        }
        loop {
            let mut back = moves_between(&cluster, home)
                .into_iter()
                .filter_map(|step| self.after_move(&cluster, step));
            match back.find(|nearer| self.holds(nearer)) {
                Some(nearer) => cluster = nearer,
                None => return Some(cluster),
            }
        }
    }

    /// How much work the losses would hurt without an excuse, summed over them all. `None` if that
    /// is above `most`.
    fn harm(&self, cluster: &Cluster, most: usize) -> Option<usize> {
        let add = |sum: usize, loss: Result<Loss, _>| {
            Some(sum + loss.ok()?.hurt.len()).filter(|&sum| sum <= most)
        };
        self.unexcused_losses(cluster).try_fold(0, add)
    }
}
