//! `forecast`: how long the cluster lasts if its work keeps growing, and what to buy then.
//!
//! Growth comes in *steps*, one in each period. Each step resizes the growing work by the same
//! factor, which `rate.rs` measures or assumes. `steps.rs` counts the steps that fit,
//! `with_moves.rs` looks for moves that let more fit, and `purchase.rs` finds the nodes for the
//! first step that does not.

mod growth;
mod measured;
mod purchase;
mod rate;
mod steps;
mod trend;
mod with_moves;

pub use purchase::Purchase;
pub use rate::{Basis, Measured, Pace, Rate};
pub use trend::Trend;

use crate::engine::model::limits::{LAST_TIME, RESIZES};
use crate::engine::model::shortage::Candidates;
use crate::engine::model::units::{Clock, DAY, Decimal, Seconds};
use crate::engine::{CancelToken, Cluster, Name, Refusal};
use crate::plan::forecast::growth::Growth;
use crate::plan::safety::{Assurance, Breach, Margin, Safety};
use crate::plan::search::{DraftPlan, Plan};
use crate::plan::trial::check_cancelled;
use crate::sort::StableSort;
use crate::usage::Usage;

/// The question, as the user asked it.
#[derive(Clone, Debug, PartialEq)]
pub struct Forecast {
    /// The factor by which one step multiplies the size of the work, if the user stated one.
    pub growth: Option<Decimal>,
    /// The time from one step to the next.
    pub every: Seconds,
    /// A name or glob for the work that grows. By default, all domains and services grow.
    pub of: Option<Name>,
    /// The only group whose work grows, and whose failures count.
    pub group: Option<Name>,
    pub margin: Margin,
    /// How long the cluster should last. Without it, a purchase is for one more step.
    pub lasts: Option<Seconds>,
}

impl Default for Forecast {
    fn default() -> Self {
        Self {
            growth: None,
            every: 30 * DAY,
            of: None,
            group: None,
            margin: Margin::default(),
            lasts: None,
        }
    }
}

/// The reason why the next step of growth does not fit.
#[derive(Clone, Debug)]
pub enum Limit {
    /// The work cannot grow on this node, which has too little of this resource.
    Node { work: Name, node: Name, resource: Name },
    /// The step is accepted, but the cluster then misses the safety target.
    Unsafe(Breach),
    /// The step is refused for a reason other than room, such as a quota.
    Other(Box<Refusal>),
}

/// The answer of `forecast`. A number of steps that equals [`RESIZES`] means that many or more.
#[derive(Clone, Debug)]
pub struct Outlook {
    pub rate: Rate,
    /// `None` unless the rate is measured.
    pub range: Option<StepRange>,
    /// The peak use of the resource that runs out, as a fraction of its requests.
    pub peak_share: Option<f64>,
    /// The one domain or job that brings most of the measured growth, with its own monthly rate.
    pub main_grower: Option<(Name, f64)>,
    /// In a comparison: the steps fit only because losses that hurt in `main` are excused.
    pub needs_excuses_of_main: bool,
    /// How many steps fit with the work left where it is.
    pub steps: u64,
    pub steps_with_moves: u64,
    /// No moves let more steps fit than this.
    pub bound: u64,
    /// The reason why one more than `steps` does not fit.
    pub limit: Option<Limit>,
    /// The cluster misses the safety target before any growth.
    pub fails_already: bool,
    /// Work is pending for lack of room, so not even today's load fits.
    pub has_run_out: bool,
    /// Moves do not make room for the pending work either.
    pub has_run_out_with_moves: bool,
    /// How safe the cluster is after the moves and all the steps.
    pub assurance: Assurance,
    /// Memory and threads. The one that runs out first comes first.
    pub trends: Vec<Trend>,
    pub purchase: Option<Purchase>,
    /// In an estate of several groups, the outlook of each. The first to run out comes first.
    pub groups: Vec<GroupOutlook>,
}

/// How many steps fit in place at the two ends of a measured rate's range.
#[derive(Clone, Copy, Debug)]
pub struct StepRange {
    pub fewest: u64,
    pub most: u64,
}

/// How long one group lasts by itself, with its work left where it is.
#[derive(Clone, Debug)]
pub struct GroupOutlook {
    pub name: Name,
    pub steps: u64,
    pub limit: Option<Limit>,
}

impl Limit {
    /// Whether moves or more nodes could lift the limit.
    fn is_about_room(&self) -> bool {
        matches!(self, Self::Node { .. } | Self::Unsafe(_))
    }

    fn from_refusal(refusal: Refusal) -> Self {
        if let Refusal::NoCapacity(shortage) = &refusal
            && shortage.excess.is_none()
            && let Candidates::InPlace { failing, .. } = &shortage.scope
            && let Some((node, cause)) =
                failing.iter().find_map(|(&node, causes)| Some((node, causes.first()?)))
        {
            return Self::Node {
                work: shortage.need.name().clone(),
                node: shortage.cluster.nodes[node].name.clone(),
                resource: cause.code().into(),
            };
        }
        Self::Other(Box::new(refusal))
    }
}

impl Outlook {
    /// When the cluster runs out: first without moves, and then with them. `None` if that is
    /// further off than a forecast looks.
    pub fn ends(&self, forecast: &Forecast, cluster: &Cluster) -> [Option<Clock>; 2] {
        let end = |steps, has_run_out| {
            if has_run_out {
                Some(Forecast::start(cluster))
            } else {
                forecast.end_of(cluster, steps)
            }
        };
        [end(self.steps, self.has_run_out), end(self.steps_with_moves, self.has_run_out_with_moves)]
    }

    /// Whether the cluster, with moves, lasts until the forecast's horizon.
    pub fn lasts(&self, forecast: &Forecast) -> bool {
        !self.has_run_out_with_moves && self.reaches_horizon(forecast, self.steps_with_moves)
    }

    /// Whether this many steps reach the forecast's horizon.
    pub fn reaches_horizon(&self, forecast: &Forecast, steps: u64) -> bool {
        steps >= forecast.horizon() / forecast.every
            || (steps == RESIZES && !self.rate.grows(Pace::Likely))
    }

    /// The earliest and the latest time at which the cluster runs out without moves. Real use grows
    /// between two steps too, so the earliest is the time of the last step that surely fits.
    pub fn range_of_ends(&self, forecast: &Forecast, cluster: &Cluster) -> [Option<Clock>; 2] {
        match self.range {
            None => [None; 2],
            Some(_) if self.has_run_out => [Some(Forecast::start(cluster)); 2],
            Some(StepRange { fewest: RESIZES, .. }) => [None; 2],
            Some(StepRange { fewest, most }) => {
                [forecast.time_of_step(cluster, fewest), forecast.end_of(cluster, most)]
            }
        }
    }
}

impl Forecast {
    /// How long the cluster should last: a year, unless the user said otherwise.
    pub fn horizon(&self) -> Seconds {
        self.lasts.unwrap_or(365 * DAY)
    }

    /// The time at which a step of growth happens. Step 0 is the start of the forecast.
    pub fn time_of_step(&self, cluster: &Cluster, step: u64) -> Option<Clock> {
        match step {
            0 => Some(Self::start(cluster)),
            _ => self.end_of(cluster, step - 1),
        }
    }

    /// The time that the steps are counted from.
    pub fn start(cluster: &Cluster) -> Clock {
        cluster.clock_at(cluster.now().saturating_add(cluster.clock_lag).min(LAST_TIME))
    }

    /// When a cluster that has room for this many steps runs out, which is when the next step is
    /// due. `None` if that is further off than a forecast looks.
    pub fn end_of(&self, cluster: &Cluster, steps: u64) -> Option<Clock> {
        let end = Self::start(cluster).now.saturating_add(self.every.saturating_mul(steps + 1));
        (steps < RESIZES && end <= LAST_TIME).then(|| cluster.clock_at(end))
    }

    /// The forecast for one of the scenarios that `compare` shows, without a purchase.
    ///
    /// Losses that hurt in the `main` scenario are excused here too. Otherwise a safer scenario
    /// would be held to a stricter target, and would seem to run out sooner.
    pub fn outlook(
        &self,
        cluster: &Cluster,
        usage: &Usage,
        main: &Safety<'_>,
        cancel: &CancelToken,
    ) -> Result<(Plan, Outlook), Refusal> {
        let own = Growth::new(self, cluster, usage, cancel)?;
        let mut growth = own.clone();
        let has_more_excuses = growth.safety.excuse_losses_of(main);
        let (plan, mut outlook) = growth.outlook()?;
        if has_more_excuses && outlook.steps_with_moves > 0 {
            let fits_in_place = outlook.steps == 0
                || own.grow(&DraftPlan::new(cluster, cancel), outlook.steps).is_ok();
            outlook.needs_excuses_of_main =
                !(fits_in_place && own.safety.holds(&plan.outcome.cluster));
        }
        Ok((plan, outlook))
    }

    /// The plan makes the moves, and then all the steps that fit.
    pub fn run(
        &self,
        cluster: &Cluster,
        usage: &Usage,
        cancel: &CancelToken,
    ) -> Result<(Plan, Outlook), Refusal> {
        let growth = Growth::new(self, cluster, usage, cancel)?;
        let (plan, mut outlook) = growth.outlook()?;
        outlook.range = growth.step_range(&outlook);
        if !usage.is_empty()
            && let Some(trend) = outlook.trends.first()
        {
            outlook.peak_share = growth.peak_share(usage, trend.metric);
            outlook.main_grower = growth.main_grower(usage);
        }
        if cluster.system().runs_vms() && growth.groups.len() > 1 {
            for name in &growth.groups {
                let alone = Self { group: Some(name.clone()), ..self.clone() };
                // The whole forecast has already measured the rate of each group.
                let mut alone = Growth::new(&alone, cluster, &Usage::default(), cancel)?;
                alone.rate = growth.rate.clone();
                outlook.groups.push(alone.group_outlook(name)?);
            }
            outlook.groups.stable_sort_by_key(|group| group.steps);
        }
        let nodes_may_help = outlook.limit.as_ref().is_some_and(Limit::is_about_room)
            && outlook.steps_with_moves < RESIZES;
        // Growth that may be noise is no reason to buy for a distant date.
        let may_be_noise = !growth.rate.grows(Pace::Low);
        let lasts_as_asked = (self.lasts.is_some() || may_be_noise) && outlook.lasts(self);
        if nodes_may_help && !lasts_as_asked {
            let steps_asked_for = self.lasts.map_or(0, |lasts| lasts / self.every);
            let steps = steps_asked_for.clamp(outlook.steps_with_moves + 1, RESIZES + 1);
            outlook.purchase = growth.purchase(steps, &outlook.groups);
        }
        check_cancelled(cancel)?;
        Ok((plan, outlook))
    }
}
