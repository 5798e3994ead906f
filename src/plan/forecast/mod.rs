//! `forecast`: how long the cluster lasts if its work keeps growing, and what to buy then.
//!
//! Growth comes in *steps*. Each step resizes the growing work by the same factor, and there is one
//! step in each period. `steps.rs` counts the steps that fit, `with_moves.rs` looks for moves that
//! let more fit, and `purchase.rs` finds the nodes for the first step that does not.

mod growth;
mod purchase;
mod steps;
mod trend;
mod with_moves;

pub use purchase::Purchase;
pub use trend::Trend;

use crate::engine::model::limits::{LAST_TIME, RESIZES};
use crate::engine::model::shortage::Candidates;
use crate::engine::model::units::{Clock, DAY, Decimal, Seconds};
use crate::engine::{CancelToken, Cluster, Name, Refusal};
use crate::plan::forecast::growth::Growth;
use crate::plan::safety::{Assurance, Breach, Margin, Safety};
use crate::plan::search::Plan;
use crate::plan::trial::check_cancelled;
use crate::sort::StableSort;

/// The question, as the user asked it.
#[derive(Clone, Debug, PartialEq)]
pub struct Forecast {
    /// The factor by which one step multiplies the size of the work.
    pub growth: Decimal,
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
            growth: Decimal(Decimal::SCALE / 100 * 105),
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
        !self.has_run_out_with_moves && forecast.covers(self.steps_with_moves)
    }
}

impl Forecast {
    /// How long the cluster should last: a year, unless the user said otherwise.
    pub fn horizon(&self) -> Seconds {
        self.lasts.unwrap_or(365 * DAY)
    }

    /// Whether this many steps reach the horizon.
    pub fn covers(&self, steps: u64) -> bool {
        steps >= self.horizon() / self.every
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
        main: &Safety<'_>,
        cancel: &CancelToken,
    ) -> Result<(Plan, Outlook), Refusal> {
        let mut growth = Growth::new(self, cluster, cancel)?;
        growth.safety.excuse_losses_of(main);
        growth.outlook()
    }

    /// The plan makes the moves, and then all the steps that fit.
    pub fn run(&self, cluster: &Cluster, cancel: &CancelToken) -> Result<(Plan, Outlook), Refusal> {
        let growth = Growth::new(self, cluster, cancel)?;
        let (plan, mut outlook) = growth.outlook()?;
        if cluster.system().runs_vms() && growth.groups.len() > 1 {
            for name in &growth.groups {
                let alone = Self { group: Some(name.clone()), ..self.clone() };
                outlook.groups.push(Growth::new(&alone, cluster, cancel)?.group_outlook(name)?);
            }
            outlook.groups.stable_sort_by_key(|group| group.steps);
        }
        let nodes_may_help = outlook.limit.as_ref().is_some_and(Limit::is_about_room)
            && outlook.steps_with_moves < RESIZES;
        let lasts_as_asked = self.lasts.is_some() && outlook.lasts(self);
        if nodes_may_help && !lasts_as_asked {
            let steps_asked_for = self.lasts.map_or(0, |lasts| lasts / self.every);
            let steps = steps_asked_for.clamp(outlook.steps_with_moves + 1, RESIZES + 1);
            outlook.purchase = growth.purchase(steps, &outlook.groups);
        }
        check_cancelled(cancel)?;
        Ok((plan, outlook))
    }
}
