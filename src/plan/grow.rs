//! The fewest nodes of each kind to buy for what is coming.

use super::search::least;
use super::shop::Ware;
use super::survive::Margin;
use crate::engine::caveats::Unsure;
use crate::engine::command::JobEdit;
use crate::engine::units::Decimal;
use crate::engine::{Cluster, Command, Name, Refusal, Watch, limits};

/// Of a machine that has no zone of its own, so many are tried in its place.
const MOST_ZONES_ALONE: usize = 4;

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

/// More nodes than this cannot help: one for every replica and task that there is or that is asked for, and as many
/// again as a plan or a failure could want.
pub(super) fn enough(cluster: &Cluster, script: &[Command]) -> u64 {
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

struct Need<'a> {
    cluster: &'a Cluster,
    script: &'a [Command],
    margin: Margin,
    watch: &'a Watch,
}

impl Need<'_> {
    /// The fewest in these zones, if no more than `most` do.
    fn purchase(&self, ware: &Ware, zones: &[Name], most: u64) -> Purchase {
        let (cluster, mut obstacle) = (self.cluster, None);
        let add = |count| (count > 0).then(|| ware.add(cluster, 0, count, zones));
        let count = least(0, most, self.watch, |count| {
            self.watch.report(count, 0);
            let mut trial = cluster.clone();
            for command in add(count).iter().chain(self.script) {
                match trial.apply(command, self.watch) {
                    Ok(outcome) => trial = outcome.cluster,
                    Err(refusal) => {
                        obstacle = Some((command.clone(), refusal.code()));
                        return false;
                    }
                }
            }
            obstacle = None;
            self.margin.holds(&trial, self.watch)
        });
        let (command, mut unsure) = (count.and_then(add), Unsure::default());
        let commands: Vec<_> = command.iter().chain(self.script).cloned().collect();
        if let Some(outcome) = count.and_then(|_| cluster.apply_all(&commands, self.watch).ok()) {
            unsure = outcome.unsure;
            unsure.extend(&cluster.doubt_order(&commands, self.watch));
            unsure.extend(&self.margin.unsure(&outcome.cluster, self.watch));
        }
        let (price, obstacle) = (count.and_then(|count| ware.price_of(count)), obstacle.filter(|_| count.is_none()));
        Purchase { like: ware.like.clone(), count, price, command, unsure, obstacle }
    }

    /// Over all the zones, unless fewer would do in one.
    fn best_purchase(&self, ware: &Ware) -> Purchase {
        let most = enough(self.cluster, self.script);
        let mut best = self.purchase(ware, &ware.zones, most);
        let own = ware.zones.iter().filter(|&zone| ware.spec.zone.as_ref().is_none_or(|own| own == zone));
        let alone = own.filter(|_| ware.zones.len() > 1).take(MOST_ZONES_ALONE).map(std::slice::from_ref);
        // The copies of a node that is in no zone may be in none.
        let is_zoneless =
            ware.spec.zone.is_none() && !ware.zones.is_empty() && self.cluster.nodes.id(&ware.like).is_some();
        for zones in alone.chain(is_zoneless.then_some(&[][..])) {
            if let fewer @ 1.. = best.count.map_or(most, |count| count.saturating_sub(1)) {
                let alone = self.purchase(ware, zones, fewer);
                best = if alone.count.is_some() { alone } else { best };
            }
        }
        best
    }
}

pub fn grow(
    cluster: &Cluster,
    script: &[Command],
    likes: &[Name],
    margin: Margin,
    watch: &Watch,
) -> Result<Vec<Purchase>, Refusal> {
    let need = Need { cluster, script, margin, watch };
    let purchases = Ware::all_like(cluster, likes)?.iter().map(|ware| need.best_purchase(ware)).collect();
    if watch.cancelled() { Err(Refusal::Cancelled) } else { Ok(purchases) }
}
