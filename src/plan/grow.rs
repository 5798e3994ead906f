//! The fewest nodes of each kind to buy for what is coming.

use super::search::{least, new_nodes};
use super::survive::Drill;
use crate::engine::caveats::Unsure;
use crate::engine::command::JobEdit;
use crate::engine::units::Decimal;
use crate::engine::{Cluster, Command, Name, Refusal, Watch, limits};

#[derive(Clone, Debug)]
pub struct Purchase {
    pub like: Name,
    /// `None` if no number of this kind is enough.
    pub count: Option<u64>,
    /// Per hour, for all of them.
    pub price: Option<Decimal>,
    pub command: Option<Command>,
    /// Where no number is enough: the command that is still refused, with its reason's code. `None` there means that
    /// all is accepted but does not survive.
    pub obstacle: Option<(Command, &'static str)>,
    pub unsure: Unsure,
}

fn add(cluster: &Cluster, like: &Name, count: u64) -> Option<Command> {
    (count > 0).then(|| Command::AddNode {
        name: new_nodes(cluster, 0, count),
        like: Some(like.clone()),
        options: Default::default(),
        zones: Vec::new(),
    })
}

/// More nodes than this cannot help: one for every replica and task that there is or that is asked for, and as many
/// again as a plan or a failure could want.
fn enough(cluster: &Cluster, script: &[Command]) -> u64 {
    let asked = |command: &Command| match command {
        Command::Create { options, .. } => {
            cluster.domain_spec(options).ok().map(|spec| spec.replicas).or(options.replicas).unwrap_or(0)
        }
        Command::Configure { options, .. } | Command::Profile { options, .. } => options.replicas.unwrap_or(0),
        Command::Rescale { replicas, .. } => *replicas,
        Command::Submit { options, .. } | Command::Job { edit: JobEdit::Configure(options), .. } => {
            options.count.unwrap_or(1)
        }
        Command::Job { edit: JobEdit::Rescale(count), .. } => *count,
        Command::Demand { slots, .. } => *slots,
        Command::Consumer { options, .. } => {
            [options.own.flatten(), options.hybrid_own.flatten(), options.demand].into_iter().flatten().sum()
        }
        _ => 0,
    };
    let replicas: u64 = cluster.domains.values().map(|domain| domain.spec.replicas).sum();
    let demand: u64 = cluster.shares().filter(|row| row.is_leaf).map(|row| row.declared_demand).sum();
    let wanted =
        script.iter().map(|command| asked(command) + 4).sum::<u64>() + replicas + cluster.totals.tasks + demand;
    (2 * wanted + 1).min(limits::NODES - cluster.nodes.len() as u64)
}

pub fn grow(
    cluster: &Cluster,
    script: &[Command],
    kinds: &[Name],
    survive: bool,
    watch: &Watch,
) -> Result<Vec<Purchase>, Refusal> {
    let mut purchases = Vec::new();
    for pattern in kinds {
        for id in cluster.select_nodes(pattern, |_| Ok(()))? {
            let (node, mut obstacle) = (&cluster.nodes[id], None);
            let count = least(0, enough(cluster, script), watch, |count| {
                watch.report(count, 0);
                let mut trial = cluster.clone();
                for command in add(cluster, &node.name, count).iter().chain(script) {
                    match trial.apply(command, watch) {
                        Ok(outcome) => trial = outcome.cluster,
                        Err(refusal) => {
                            obstacle = Some((command.clone(), refusal.code()));
                            return false;
                        }
                    }
                }
                obstacle = None;
                !survive || Drill::default().passes(&trial, watch)
            });
            let command = count.and_then(|count| add(cluster, &node.name, count));
            let mut unsure = Unsure::default();
            if let Some(outcome) = count.and_then(|_| cluster.apply_all(command.iter().chain(script), watch).ok()) {
                unsure = outcome.unsure;
                if survive {
                    unsure.extend(&Drill::default().unsure(&outcome.cluster, watch));
                }
            }
            purchases.push(Purchase {
                like: node.name.clone(),
                count,
                price: count.zip(node.spec.price).map(|(count, price)| Decimal(price.0.saturating_mul(count))),
                command,
                unsure,
                obstacle: obstacle.filter(|_| count.is_none()),
            });
        }
    }
    if watch.cancelled() { Err(Refusal::Cancelled) } else { Ok(purchases) }
}
