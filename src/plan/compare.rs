//! Scenarios side by side, and which to choose.

use std::cmp::Reverse;
use std::sync::Arc;

use crate::engine::caveats::Unsure;
use crate::engine::units::Decimal;
use crate::engine::{CancelToken, Cluster, Name, Refusal};
use crate::plan::fit::typical::standard_units;
use crate::plan::fit::{Fit, FitQuery, Unit};
use crate::plan::forecast::{Forecast, Outlook};
use crate::plan::replay::{Log, replay};
use crate::plan::safety::{Level, Safety, Target};
use crate::plan::survive::{Drill, Failure, is_in_every_zone, named_zones, unsure_of};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Compare {
    pub forecast: Forecast,
}

#[derive(Clone, Debug)]
pub struct Scenario {
    pub name: Name,
    pub cluster: Cluster,
    pub is_current: bool,
    /// Its stored commands that were refused when it was opened.
    pub refused_commands: Vec<String>,
}

/// How many failures would hurt, of how many.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FailureCount {
    pub harmful: u64,
    pub total: u64,
}

#[derive(Clone, Debug)]
pub struct ScenarioSummary {
    pub scenario: Scenario,
    /// Per hour, of the nodes that have one; and how many have none.
    pub price: Option<Decimal>,
    pub unpriced: u64,
    pub room: Option<Fit>,
    pub node_losses: FailureCount,
    pub zone_losses: FailureCount,
    /// The zones whose loss the target does not allow here.
    pub unsafe_zones: Vec<Name>,
    /// `None` if it has nothing that could grow.
    pub outlook: Option<Outlook>,
    /// In seconds, if a log has been replayed; and how many of its jobs are too wide to run.
    pub mean_wait: Option<f64>,
    pub too_wide: u64,
    pub unsure: Unsure,
}

#[derive(Clone, Debug)]
pub struct Comparison {
    pub asked: Compare,
    pub target: Target,
    /// What the room of each is counted in.
    pub unit: Option<(Name, Unit)>,
    pub summaries: Vec<ScenarioSummary>,
}

fn hurts(failures: &[Failure]) -> FailureCount {
    FailureCount {
        harmful: failures.iter().filter(|failure| !failure.survives).count() as u64,
        total: failures.len() as u64,
    }
}

/// The zones whose loss is worse than the target allows.
fn unsafe_zones(cluster: &Cluster, failures: &[Failure], level: Level) -> Vec<Name> {
    let is_unsafe = |failure: &&Failure| match level {
        Level::Off => false,
        Level::AsToday => !failure.losses.down.is_empty(),
        Level::Any => failure
            .losses
            .hurt()
            .any(|id| !failure.losses.degraded.contains(&id) || !is_in_every_zone(cluster, id)),
    };
    failures.iter().filter(is_unsafe).map(|failure| failure.name.clone()).collect()
}

impl ScenarioSummary {
    /// As things stand, and with moves.
    pub fn steps(&self) -> Option<[u64; 2]> {
        self.outlook.as_ref().map(|outlook| [outlook.steps, outlook.steps_with_moves])
    }

    /// Replicas and tasks that have no node, and nodes that hold too much.
    pub fn shortfall(&self) -> u64 {
        let cluster = &self.scenario.cluster;
        cluster.incomplete.len() as u64 + cluster.waiting_tasks() + cluster.totals.overcommitted
    }

    /// What counts before its price, the weightiest first.
    pub fn problems(&self) -> [u64; 4] {
        [self.shortfall(), self.too_wide, self.node_losses.harmful, self.unsafe_zones.len() as u64]
    }
}

impl Compare {
    fn standing(
        &self,
        scenario: Scenario,
        main: &Safety<'_>,
        unit: Option<&Unit>,
        log: Option<&Arc<Log>>,
        cancel: &CancelToken,
    ) -> Result<ScenarioSummary, Refusal> {
        let cluster = &scenario.cluster;
        let (nodes, zones) =
            (Drill::default().run(cluster, cancel)?, named_zones(cluster, cancel)?);
        let room = unit.and_then(|unit| {
            FitQuery { unit: unit.clone(), survive: false, at_least: None }
                .run(cluster, cancel)
                .ok()
        });
        let forecast = self.forecast.outlook(cluster, main, cancel).ok();
        let mut unsure = unsure_of(&nodes);
        unsure.extend(&unsure_of(&zones));
        room.iter().for_each(|fit| unsure.extend(&fit.unsure));
        forecast.iter().for_each(|(plan, _)| unsure.extend(&plan.outcome.unsure));
        let replayed = log.and_then(|log| replay(cluster, log, None, cancel).ok());
        Ok(ScenarioSummary {
            mean_wait: replayed.as_ref().map(|it| it.all.mean()),
            too_wide: replayed.map_or(0, |it| it.too_wide),
            price: cluster.price(),
            unpriced: cluster.nodes.values().filter(|node| node.spec.price.is_none()).count()
                as u64,
            room,
            node_losses: hurts(&nodes),
            zone_losses: hurts(&zones),
            unsafe_zones: unsafe_zones(cluster, &zones, main.target.zones),
            outlook: forecast.map(|(_, outlook)| outlook),
            unsure,
            scenario,
        })
    }

    pub fn run(
        &self,
        scenarios: Vec<Scenario>,
        log: Option<&Arc<Log>>,
        cancel: &CancelToken,
    ) -> Result<Comparison, Refusal> {
        let unit = scenarios
            .iter()
            .find_map(|scenario| standard_units(&scenario.cluster).into_iter().next());
        // The first is `main`, which stands for today.
        let today = scenarios.first().map(|main| main.cluster.clone()).unwrap_or_default();
        let main = Safety::new(self.forecast.margin.target(&today.settings), &today, cancel)?;
        let target = main.target;
        let standing = |scenario| {
            self.standing(scenario, &main, unit.as_ref().map(|(_, unit)| unit), log, cancel)
        };
        let mut summaries: Vec<_> =
            scenarios.into_iter().map(standing).collect::<Result<_, _>>()?;
        if target.zones == Level::AsToday {
            let today = summaries.first().map(|main| main.unsafe_zones.clone()).unwrap_or_default();
            summaries
                .iter_mut()
                .for_each(|it| it.unsafe_zones.retain(|zone| !today.contains(zone)));
        }
        if cancel.is_cancelled() {
            Err(Refusal::Cancelled)
        } else {
            Ok(Comparison { asked: self.clone(), target, unit, summaries })
        }
    }
}

impl Comparison {
    /// With moves.
    pub fn lasts(&self, standing: &ScenarioSummary) -> bool {
        standing.outlook.as_ref().is_none_or(|outlook| outlook.lasts(&self.asked.forecast))
    }

    /// Of those with least waiting and fewest losses that miss the target: the cheapest that lasts,
    /// or else the one that lasts longest. If some node has no price, the fewest nodes are the
    /// cheapest.
    pub fn best(&self) -> Option<&ScenarioSummary> {
        let by_price = self.summaries.iter().all(|standing| standing.unpriced == 0);
        let cost = |it: &ScenarioSummary| {
            if by_price {
                it.price.unwrap_or_default().0
            } else {
                it.scenario.cluster.nodes.len() as u64
            }
        };
        let best = self.summaries.iter().min_by_key(|it| {
            let too_short = it.steps().filter(|_| !self.lasts(it)).map(|[_, steps]| Reverse(steps));
            (it.problems(), too_short, cost(it), it.zone_losses.harmful, Reverse(it.steps()))
        });
        best.filter(|_| self.summaries.len() > 1)
    }
}
