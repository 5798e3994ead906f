//! `compare`: asks the same questions of each scenario, and says which scenario to choose.

use std::cmp::Reverse;
use std::sync::Arc;

use crate::engine::model::caveats::Unsure;
use crate::engine::model::units::Decimal;
use crate::engine::{CancelToken, Cluster, Name, Refusal};
use crate::plan::fit::typical::standard_units;
use crate::plan::fit::{Fit, FitQuery, Unit};
use crate::plan::forecast::{Forecast, Outlook};
use crate::plan::replay::{Log, Replay, replay, replay_unchecked};
use crate::plan::safety::{Level, Safety, Target};
use crate::plan::survive::{Drill, Failure, is_short_by_design, named_zones, unsure_of};
use crate::plan::trial::check_cancelled;
use crate::usage::Usage;

/// The question, as the user asked it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Compare {
    /// The growth that each scenario is tested with.
    pub forecast: Forecast,
}

/// One of the clusters to compare.
#[derive(Clone, Debug)]
pub struct Scenario {
    pub name: Name,
    pub cluster: Cluster,
    pub is_current: bool,
    /// The stored commands of the scenario that were refused when it was opened.
    pub refused_commands: Vec<String>,
}

/// How many of the failures that were drilled would hurt.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FailureCount {
    pub harmful: u64,
    pub total: u64,
}

/// The answers for one scenario.
#[derive(Clone, Debug)]
pub struct ScenarioSummary {
    pub scenario: Scenario,
    /// The price of the nodes for an hour, and how many nodes have no price.
    pub price: Option<Decimal>,
    pub unpriced: u64,
    /// How many more of the comparison's unit fit.
    pub room: Option<Fit>,
    pub node_losses: FailureCount,
    pub zone_losses: FailureCount,
    /// The zones whose loss does more harm than the safety target allows.
    pub unsafe_zones: Vec<Name>,
    /// `None` if the scenario has no work that could grow.
    pub outlook: Option<Outlook>,
    /// If a log has been replayed: the mean wait of its jobs in seconds, and how many are too
    /// large to run.
    pub mean_wait: Option<f64>,
    pub too_wide: u64,
    pub unsure: Unsure,
}

/// The answer of `compare`.
#[derive(Clone, Debug)]
pub struct Comparison {
    pub asked: Compare,
    pub target: Target,
    /// The unit that each scenario's room is counted in, and its label.
    pub unit: Option<(Name, Unit)>,
    pub summaries: Vec<ScenarioSummary>,
    /// If a log has been replayed: its replay on the main scenario.
    pub replay: Option<Replay>,
}

impl FailureCount {
    fn of(failures: &[Failure]) -> Self {
        let harmful = failures.iter().filter(|failure| !failure.survives).count();
        Self { harmful: harmful as u64, total: failures.len() as u64 }
    }
}

/// The zones whose loss does harm of a kind that this level counts.
fn unsafe_zones(cluster: &Cluster, failures: &[Failure], level: Level) -> Vec<Name> {
    let is_unsafe = |Failure { losses, .. }: &&Failure| match level {
        Level::Off => false,
        Level::AsToday => !losses.down.is_empty(),
        Level::Any => losses.hurt().any(|id| !is_short_by_design(cluster, losses, id)),
    };
    failures.iter().filter(is_unsafe).map(|failure| failure.name.clone()).collect()
}

impl ScenarioSummary {
    /// The steps of growth that fit: first without moves, and then with them.
    pub fn steps(&self) -> Option<[u64; 2]> {
        self.outlook.as_ref().map(|outlook| [outlook.steps, outlook.steps_with_moves])
    }

    /// The number of incomplete domains, waiting tasks and overcommitted nodes.
    pub fn shortfall(&self) -> u64 {
        let cluster = &self.scenario.cluster;
        cluster.incomplete_domains.len() as u64
            + cluster.waiting_tasks()
            + cluster.totals.overcommitted
    }

    /// Counts of the problems that matter more than the price, the most important first.
    pub fn problems(&self) -> [u64; 4] {
        [self.shortfall(), self.too_wide, self.node_losses.harmful, self.unsafe_zones.len() as u64]
    }
}

impl Compare {
    /// `main` has the safety target, and the losses that hurt in the main scenario.
    fn summarise(
        &self,
        scenario: Scenario,
        usage: &Usage,
        main: &Safety<'_>,
        unit: Option<&Unit>,
        log: Option<&Arc<Log>>,
        cancel: &CancelToken,
    ) -> Result<ScenarioSummary, Refusal> {
        let cluster = &scenario.cluster;
        let node_failures = Drill::default().run(cluster, cancel)?;
        let zone_failures = named_zones(cluster, cancel)?;
        let query =
            unit.map(|unit| FitQuery { unit: unit.clone(), survive: false, at_least: None });
        let room = query.and_then(|query| query.run(cluster, cancel).ok());
        let forecast = self.forecast.outlook(cluster, usage, main, cancel).ok();
        let replayed = log.and_then(|log| replay_unchecked(cluster, log, None, cancel).ok());

        let mut unsure = unsure_of(&node_failures);
        unsure.extend(&unsure_of(&zone_failures));
        if let Some(fit) = &room {
            unsure.extend(&fit.unsure);
        }
        if let Some((plan, _)) = &forecast {
            unsure.extend(&plan.outcome.unsure);
        }
        Ok(ScenarioSummary {
            price: cluster.price(),
            unpriced: cluster.nodes.values().filter(|node| node.spec.price.is_none()).count()
                as u64,
            room,
            node_losses: FailureCount::of(&node_failures),
            zone_losses: FailureCount::of(&zone_failures),
            unsafe_zones: unsafe_zones(cluster, &zone_failures, main.target.zones),
            outlook: forecast.map(|(_, outlook)| outlook),
            mean_wait: replayed.as_ref().map(|replayed| replayed.all.mean()),
            too_wide: replayed.map_or(0, |replayed| replayed.too_wide),
            unsure,
            scenario,
        })
    }

    /// The first scenario is `main`, which stands for today's cluster.
    pub fn run(
        &self,
        scenarios: Vec<Scenario>,
        usage: &Usage,
        log: Option<&Arc<Log>>,
        cancel: &CancelToken,
    ) -> Result<Comparison, Refusal> {
        let unit = scenarios
            .iter()
            .find_map(|scenario| standard_units(&scenario.cluster).into_iter().next());
        let today = scenarios.first().map(|main| main.cluster.clone()).unwrap_or_default();
        let main = Safety::new(self.forecast.margin.target(&today.settings), &today, cancel)?;
        let mut summaries = Vec::new();
        for scenario in scenarios {
            summaries.push(self.summarise(
                scenario,
                usage,
                &main,
                unit.as_ref().map(|(_, unit)| unit),
                log,
                cancel,
            )?);
        }
        if main.target.zones == Level::AsToday {
            let unsafe_today =
                summaries.first().map(|main| main.unsafe_zones.clone()).unwrap_or_default();
            for summary in &mut summaries {
                summary.unsafe_zones.retain(|zone| !unsafe_today.contains(zone));
            }
        }
        let replay = log.and_then(|log| replay(&today, log, None, cancel).ok());
        if let Some(replay) = &replay {
            for summary in &mut summaries {
                summary.unsure.extend(&replay.unsure());
            }
        }
        check_cancelled(cancel)?;
        Ok(Comparison { asked: self.clone(), target: main.target, unit, summaries, replay })
    }
}

impl Comparison {
    /// Whether the scenario, with moves, lasts until the forecast's horizon.
    pub fn lasts(&self, summary: &ScenarioSummary) -> bool {
        summary.outlook.as_ref().is_none_or(|outlook| outlook.lasts(&self.asked.forecast))
    }

    /// The scenario to choose, if there are several. Among those with fewest problems, it is the
    /// cheapest that lasts, or else the one that lasts longest. If some node has no price, the
    /// fewest nodes count as cheapest.
    pub fn best(&self) -> Option<&ScenarioSummary> {
        if self.summaries.len() < 2 {
            return None;
        }
        let by_price = self.summaries.iter().all(|summary| summary.unpriced == 0);
        self.summaries.iter().min_by_key(|summary| {
            // `None` sorts first, so a scenario that lasts beats any that runs out.
            let runs_out_after = match summary.steps() {
                Some([_, with_moves]) if !self.lasts(summary) => Some(Reverse(with_moves)),
                _ => None,
            };
            let cost = if by_price {
                summary.price.unwrap_or_default().0
            } else {
                summary.scenario.cluster.nodes.len() as u64
            };
            (
                summary.problems(),
                runs_out_after,
                cost,
                summary.zone_losses.harmful,
                Reverse(summary.steps()),
            )
        })
    }
}
