//! The coming work that a purchase must make room for, and the test of whether a purchase does.

use crate::engine::model::command::JobEdit;
use crate::engine::{CancelToken, Cluster, Command};
use crate::plan::purchase::{
    MachineOffer, Obstacle, Order, PurchaseSearch, ZoneLayouts, max_new_nodes,
};
use crate::plan::safety::Safety;
use crate::plan::search::CountRange;

/// A script of commands that must all be accepted once nodes are added, with the safety target
/// kept.
#[derive(Clone, Copy)]
pub struct Demand<'a> {
    pub cluster: &'a Cluster,
    pub script: &'a [Command],
    pub safety: &'a Safety<'a>,
    pub cancel: &'a CancelToken,
}

/// The number of replicas, tasks or slots that a command asks for.
fn units_asked_for(cluster: &Cluster, command: &Command) -> u64 {
    match command {
        Command::Create { options, count, .. } => match cluster.domain_spec(options) {
            Ok(spec) => count * spec.replicas,
            Err(_) => options.replicas.unwrap_or(0),
        },
        Command::Configure { options, .. } | Command::Profile { options, .. } => {
            options.replicas.unwrap_or(0)
        }
        Command::Rescale { replicas, .. } => *replicas,
        Command::Submit { options, .. }
        | Command::Job { edit: JobEdit::Configure(options), .. } => options.count.unwrap_or(1),
        Command::Job { edit: JobEdit::Rescale(count), .. } => *count,
        Command::Demand { slots, .. } => *slots,
        Command::Consumer { options, .. } => {
            [options.own.flatten(), options.hybrid_own.flatten(), options.demand]
                .into_iter()
                .flatten()
                .sum()
        }
        _ => 0,
    }
}

impl Demand<'_> {
    /// More new nodes than this cannot help. It allows a node for every replica and task that
    /// exists or is asked for, and as many again for shares and failures.
    pub fn max_useful_nodes(&self) -> u64 {
        let cluster = self.cluster;
        let asked_for: u64 =
            self.script.iter().map(|command| units_asked_for(cluster, command) + 4).sum();
        let replicas: u64 = cluster.domains.values().map(|domain| domain.spec.replicas).sum();
        let declared: u64 =
            cluster.shares().filter(|row| row.is_leaf).map(|row| row.declared_demand).sum();
        let units = asked_for + replicas + cluster.totals.tasks + declared;
        (2 * units + 1).min(max_new_nodes(cluster))
    }

    /// The order's command, followed by the script.
    pub fn commands_with(&self, order: &Order) -> Vec<Command> {
        order.command.iter().chain(self.script).cloned().collect()
    }

    /// The first thing that goes wrong when the order is added and the script is run. `None` means
    /// that the order is enough.
    fn obstacle(&self, order: &Order) -> Option<Obstacle> {
        let mut trial = self.cluster.clone();
        for command in order.command.iter().chain(self.script) {
            match trial.apply(command, self.cancel) {
                Ok(outcome) => trial = outcome.cluster,
                Err(refusal) => {
                    return Some(Obstacle::Refused(command.clone().into(), refusal.into()));
                }
            }
        }
        self.safety.breach(&trial).ok()?.map(Obstacle::Unsafe)
    }

    /// The smallest order of up to `max` nodes that is enough. If there is none, returns the
    /// obstacle that the largest order met.
    pub fn smallest_order(&self, offer: &MachineOffer, max: u64) -> Result<Order, Obstacle> {
        let max = max.min(self.max_useful_nodes());
        let search = PurchaseSearch::new(self.cluster, CountRange::between(0, max), self.cancel)
            .with_layouts(ZoneLayouts::BestOfSpreadOrOneZone);
        let mut obstacle_at_max = None;
        let order = search.fewest(offer, &mut |order| {
            self.cancel.report_progress(order.count, 0);
            let Some(obstacle) = self.obstacle(order) else { return true };
            if order.count == max {
                obstacle_at_max.get_or_insert(obstacle);
            }
            false
        });
        order.ok_or(obstacle_at_max.unwrap_or(Obstacle::Unknown))
    }
}
