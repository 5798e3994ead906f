//! The fewest nodes of each kind to buy for what is coming.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::caveats::Unsure;
use crate::engine::command::JobEdit;
use crate::engine::units::Decimal;
use crate::engine::{CancelToken, Cluster, Command, Name, Refusal, limits};
use crate::plan::purchase::{Obstacle, Ware};
use crate::plan::safety::{Assurance, Margin, Safety};
use crate::plan::search::least;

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
    /// Where no number is enough.
    pub obstacle: Option<Obstacle>,
    /// Where some number is.
    pub assurance: Option<Assurance>,
    pub unsure: Unsure,
}

#[derive(Clone, Debug)]
pub struct Purchases {
    pub kinds: Vec<Purchase>,
    /// With all that is excused, or left pending, for any kind.
    pub assurance: Assurance,
}

/// More nodes than this cannot help: one for every replica and task that there is or that is asked
/// for, and as many again as a plan or a failure could want.
pub(super) fn enough(cluster: &Cluster, script: &[Command]) -> u64 {
    let asked = |command: &Command| match command {
        Command::Create { options, .. } => cluster
            .domain_spec(options)
            .ok()
            .map(|spec| spec.replicas)
            .or(options.replicas)
            .unwrap_or(0),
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
    };
    let replicas: u64 = cluster.domains.values().map(|domain| domain.spec.replicas).sum();
    let demand: u64 =
        cluster.shares().filter(|row| row.is_leaf).map(|row| row.declared_demand).sum();
    let wanted = script.iter().map(|command| asked(command) + 4).sum::<u64>()
        + replicas
        + cluster.totals.tasks
        + demand;
    (2 * wanted + 1).min(limits::NODES - cluster.nodes.len() as u64)
}

pub(super) struct Need<'a> {
    pub cluster: &'a Cluster,
    pub script: &'a [Command],
    pub safety: &'a Safety<'a>,
    pub cancel: &'a CancelToken,
}

/// So many of one kind, with the command that adds them unless there are none.
pub(super) type Order = (u64, Option<Command>);

impl Need<'_> {
    /// What is wrong after the nodes are added and the script is run.
    fn obstacle(&self, add: Option<&Command>) -> Option<Obstacle> {
        let mut trial = self.cluster.clone();
        for command in add.into_iter().chain(self.script) {
            match trial.apply(command, self.cancel) {
                Ok(outcome) => trial = outcome.cluster,
                Err(refusal) => {
                    return Some(Obstacle::Refused(command.clone().into(), refusal.into()));
                }
            }
        }
        self.safety.breach(&trial).ok()?.map(Obstacle::Unsafe)
    }

    /// The fewest in these zones, if no more than `most` do.
    fn fewest_in(&self, ware: &Ware, zones: &[Name], most: u64) -> Result<Order, Obstacle> {
        let add = |count| (count > 0).then(|| ware.add(self.cluster, 0, count, zones));
        let mut obstacle = None;
        let count = least(0, most, self.cancel, |count| {
            self.cancel.report_progress(count, 0);
            obstacle = self.obstacle(add(count).as_ref());
            obstacle.is_none()
        });
        count.map(|count| (count, add(count))).ok_or(obstacle.unwrap_or(Obstacle::Unknown))
    }

    /// Over all the zones, unless fewer would do in one.
    pub fn fewest(&self, ware: &Ware, most: u64) -> Result<Order, Obstacle> {
        let mut best = self.fewest_in(ware, &ware.zones, most);
        let own =
            ware.zones.iter().filter(|&zone| ware.spec.zone.as_ref().is_none_or(|own| own == zone));
        let alone =
            own.filter(|_| ware.zones.len() > 1).take(MOST_ZONES_ALONE).map(std::slice::from_ref);
        // The copies of a node that is in no zone may be in none.
        let is_zoneless = ware.spec.zone.is_none()
            && !ware.zones.is_empty()
            && self.cluster.nodes.id(&ware.like).is_some();
        for zones in alone.chain(is_zoneless.then_some(&[][..])) {
            if let fewer @ 1.. = best.as_ref().map_or(most, |(count, _)| count.saturating_sub(1)) {
                best = self.fewest_in(ware, zones, fewer).or(best);
            }
        }
        best
    }

    fn purchase(&self, ware: &Ware) -> Result<Purchase, Refusal> {
        let (like, mut unsure) = (ware.like.clone(), Unsure::default());
        let (count, command) = match self.fewest(ware, enough(self.cluster, self.script)) {
            Ok(order) => order,
            Err(obstacle) => {
                let obstacle = Some(obstacle);
                return Ok(Purchase {
                    like,
                    count: None,
                    price: None,
                    command: None,
                    obstacle,
                    assurance: None,
                    unsure,
                });
            }
        };
        let commands: Vec<_> = command.iter().chain(self.script).cloned().collect();
        let outcome = self.cluster.apply_all(&commands, self.cancel)?;
        let assurance = self.safety.assurance(&outcome.cluster)?;
        for doubt in
            [&outcome.unsure, &self.cluster.doubt_order(&commands, self.cancel), &assurance.unsure]
        {
            unsure.extend(doubt);
        }
        let price = ware.price_of(count);
        Ok(Purchase {
            like,
            count: Some(count),
            price,
            command,
            obstacle: None,
            assurance: Some(assurance),
            unsure,
        })
    }
}

pub fn grow(
    cluster: &Cluster,
    script: &[Command],
    likes: &[Name],
    margin: Margin,
    cancel: &CancelToken,
) -> Result<Purchases, Refusal> {
    let wares = Ware::all_like(cluster, likes)?;
    let safety =
        &Safety::new(margin.target(&cluster.settings), cluster, cancel)?.with_purchase(&wares);
    let need = Need { cluster, script, safety, cancel };
    let kinds: Vec<_> = wares.iter().map(|ware| need.purchase(ware)).collect::<Result<_, _>>()?;
    let all = || kinds.iter().flat_map(|purchase| &purchase.assurance);
    let excused: BTreeMap<_, _> =
        all().flat_map(|it| &it.excused).map(|loss| ((loss.is_zone, &loss.name), loss)).collect();
    let left_pending: BTreeSet<_> = all().flat_map(|it| &it.left_pending).collect();
    let assurance = Assurance {
        target: safety.target,
        is_met: all().all(|it| it.is_met),
        excused: excused.into_values().cloned().collect(),
        left_pending: left_pending.into_iter().cloned().collect(),
        unsure: kinds.iter().map(|it| &it.unsure).collect(),
    };
    if cancel.is_cancelled() { Err(Refusal::Cancelled) } else { Ok(Purchases { kinds, assurance }) }
}
