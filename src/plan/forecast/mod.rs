//! How long the cluster lasts if its work keeps growing, and what to buy then.

mod growth;
mod purchase;

pub use purchase::Purchase;

use crate::engine::diagnosis::Scope;
use crate::engine::limits::{LAST_TIME, RESIZES};
use crate::engine::units::{Clock, DAY, Decimal, Seconds};
use crate::engine::{CancelToken, Cluster, Name, Refusal};
use crate::plan::forecast::growth::Growth;
use crate::plan::rebalance::Rebalance;
use crate::plan::safety::{Assurance, Breach, Margin, Safety};
use crate::plan::search::pending::{make_room, pending};
use crate::plan::search::{Board, Course, Load, Plan, largest, largest_from};

#[derive(Clone, Debug, PartialEq)]
pub struct Forecast {
    /// The factor of one step.
    pub growth: Decimal,
    pub every: Seconds,
    /// What grows. By default, all domains and services.
    pub of: Option<Name>,
    pub margin: Margin,
    /// How long a purchase or a choice must last. Without it, a purchase is for one step more.
    pub lasts: Option<Seconds>,
}

impl Default for Forecast {
    fn default() -> Self {
        Self {
            growth: Decimal(Decimal::SCALE / 100 * 105),
            every: 30 * DAY,
            of: None,
            margin: Margin::default(),
            lasts: None,
        }
    }
}

/// What stops the next step.
#[derive(Clone, Debug)]
pub enum Limit {
    /// The work cannot grow on this node, for want of this resource.
    Node {
        work: Name,
        node: Name,
        resource: Name,
    },
    Unsafe(Breach),
    Other(Box<Refusal>),
}

/// The use of one resource, in the groups where work grows.
#[derive(Clone, Debug)]
pub struct Trend {
    pub resource: Name,
    pub capacity: f64,
    now: f64,
    /// The part of that which grows.
    growing: f64,
}

#[derive(Clone, Debug)]
pub struct Outlook {
    /// How many steps are accepted as things stand, and after moves; and the most that any moves
    /// could give. [`RESIZES`] stands for that many or more.
    pub steps: u64,
    pub steps_with_moves: u64,
    pub bound: u64,
    pub limit: Option<Limit>,
    /// The cluster misses the target even now.
    pub fails_already: bool,
    /// Work is pending for lack of room, so not even today's load fits.
    pub has_run_out: bool,
    /// Moves do not make room for the pending work either.
    pub has_run_out_with_moves: bool,
    /// Of the plan, which has the moves and the steps.
    pub assurance: Assurance,
    /// The resource that runs out first comes first.
    pub trends: Vec<Trend>,
    pub purchase: Option<Purchase>,
}

impl Outlook {
    /// When it runs out as things stand, and after moves. `None` if that is further than a forecast
    /// looks.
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

    /// Whether it reaches the forecast's horizon, with moves.
    pub fn lasts(&self, forecast: &Forecast) -> bool {
        !self.has_run_out_with_moves && forecast.covers(self.steps_with_moves)
    }
}

impl Trend {
    pub fn used_after(&self, growth: Decimal, steps: u64) -> f64 {
        self.now + self.growing * ((0..steps).fold(1.0, |factor, _| factor * growth.to_f64()) - 1.0)
    }
}

/// The most steps that work, given that fewer always do, by doubling from the `known` that do.
fn most(known: u64, bound: u64, mut works: impl FnMut(u64) -> bool) -> u64 {
    let (mut low, mut stride) = (known, 1);
    while low < bound && works((low + stride).min(bound)) {
        (low, stride) = ((low + stride).min(bound), 2 * stride);
    }
    largest_from(low, (low + stride - 1).min(bound.saturating_sub(1)), works)
}

impl Growth<'_> {
    /// The engine's word on it, starting from the board's guess; and what stops the next.
    fn as_things_stand(&self, guess: u64) -> Result<(u64, Course<'_>, Option<Limit>), Refusal> {
        let start = Course::new(self.cluster, self.cancel);
        let (mut best, mut limit) = ((0, start.clone()), None);
        let mut works = |steps| match self.grow(&start, steps) {
            Ok(course) => {
                best = (steps, course);
                true
            }
            Err(hindrance) => {
                limit = Some(hindrance);
                false
            }
        };
        if guess == 0 || works(guess) {
            most(guess, RESIZES, &mut works);
        } else {
            most(0, guess - 1, &mut works);
        }
        if self.cancel.is_cancelled() {
            Err(Refusal::Cancelled)
        } else {
            Ok((best.0, best.1, limit))
        }
    }

    /// The most steps, above `steps`, that moves were found for.
    fn with_moves<'w>(
        &'w self,
        start: &mut Board<'w>,
        steps: u64,
        bound: u64,
    ) -> Option<(u64, Course<'w>)> {
        let (mut board, effort) =
            (start.clone(), start.effort() / if start.is_small() { 10 } else { 5 });
        let mut packs = |count| {
            self.cancel.report_progress(count - steps, bound - steps);
            self.resize(&mut board, count);
            board.attempt(|board| board.repair(effort))
        };
        let top = if bound > steps && packs(bound) {
            bound
        } else {
            largest(steps + 1, bound.saturating_sub(1), packs).unwrap_or(steps)
        };
        if top > steps {
            self.resize(&mut board, top);
            board.spare_moves(0, effort);
            if let Some(course) = self.carry_out(start, &board, top) {
                return Some((top, course));
            }
        }
        // The scheduler or the target allows less than the board does. An even load leaves most
        // room for a failure.
        let even = Some(self.cluster)
            .filter(|_| self.safety.target.is_on() && start.is_small())
            .and_then(|cluster| {
                let mut course = Course::new(cluster, self.cancel);
                course
                    .take(Rebalance::default().most_even(cluster, self.cancel).ok()?.0.commands)
                    .ok()
                    .map(|()| course)
            });
        let mut best = None;
        most(
            steps,
            if start.is_small() { top.max(if even.is_some() { bound } else { 0 }) } else { steps },
            |count| {
                let course =
                    self.reach(start, count).or_else(|| self.grow(even.as_ref()?, count).ok());
                course.map(|course| best = Some((count, course))).is_some()
            },
        );
        best
    }

    /// Counts the steps from a cluster in which nothing is pending; or, without `may_grow`, only
    /// looks at their bound.
    fn count_steps(&self, may_grow: bool) -> Result<(Course<'_>, Outlook), Refusal> {
        let mut start = self.board(self.cluster);
        let mut probe = start.clone();
        let mut most_where = |known, holds: &dyn Fn(&Board<'_>) -> bool| {
            most(known, RESIZES, |steps| {
                self.resize(&mut probe, steps);
                holds(&probe)
            })
        };
        let in_place = most_where(0, &|board| board.is_sound());
        let needs_spare = self.safety.needs_spare_node();
        let has_spare = |board: &Board<'_>| {
            let slack = board.slack();
            board.bins.iter().all(|bin| bin.most.fits(slack))
        };
        let known = if needs_spare { 0 } else { in_place };
        let in_sum =
            most_where(known, &|board| board.may_fit() && (!needs_spare || has_spare(board)));
        let (steps, standing, limit) = match may_grow {
            true => self.as_things_stand(in_place)?,
            false => (0, Course::new(self.cluster, self.cancel), None),
        };
        let bound = in_sum.max(steps);
        let may_help = limit.as_ref().is_some_and(Limit::is_of_room);
        let moved = may_help.then(|| self.with_moves(&mut start, steps, bound)).flatten();
        let (steps_with_moves, course) = moved.unwrap_or((steps, standing));
        let outlook = Outlook {
            steps,
            steps_with_moves,
            bound,
            limit,
            fails_already: may_grow && steps == 0 && !self.safety.holds(self.cluster),
            has_run_out: false,
            has_run_out_with_moves: false,
            assurance: self.safety.assurance(course.cluster())?,
            trends: self.trends(&mut probe, steps_with_moves),
            purchase: None,
        };
        Ok((course, outlook))
    }

    fn outlook(&self) -> Result<(Plan, Outlook), Refusal> {
        let Some(&first) = pending(self.cluster).first() else {
            let (course, outlook) = self.count_steps(true)?;
            return Ok((course.finish()?, outlook));
        };
        let mut course = Course::new(self.cluster, self.cancel);
        make_room(&mut course, usize::MAX);
        let moves_help =
            pending(course.cluster()).is_empty() && self.safety.holds(course.cluster());
        if !moves_help {
            course = Course::new(self.cluster, self.cancel);
        }
        let settled = course.cluster().clone();
        let from_there = Growth { cluster: &settled, ..self.clone() };
        let (rest, outlook) = from_there.count_steps(moves_help)?;
        course.join(rest);
        let limit = Some(Limit::Unsafe(Breach::Pending(self.cluster.work_name(first).clone())));
        Ok((
            course.finish()?,
            Outlook {
                steps: 0,
                limit,
                has_run_out: true,
                has_run_out_with_moves: !moves_help,
                ..outlook
            },
        ))
    }

    fn trends(&self, board: &mut Board<'_>, steps: u64) -> Vec<Trend> {
        let grows = |bin: &&crate::plan::search::Bin| {
            self.groups.contains(&self.cluster.nodes[bin.node].spec.group)
        };
        let used = |board: &Board<'_>| {
            board.bins.iter().filter(grows).map(|bin| bin.fixed + bin.load).sum::<Load>()
        };
        let capacity: Load = board.bins.iter().filter(grows).map(|bin| bin.capacity).sum();
        // Over several steps, so that small sizes are not rounded away.
        let [later, now] = [steps.clamp(1, 12), 0].map(|steps| {
            self.resize(board, steps);
            used(board)
        });
        let unit = Trend { resource: Name::default(), capacity: 0.0, now: 0.0, growing: 1.0 };
        let trend = |axis: usize| Trend {
            resource: board.axes.name(axis),
            capacity: capacity.0[axis],
            now: now.0[axis],
            growing: (later - now).0[axis] / unit.used_after(self.factor, steps.clamp(1, 12)),
        };
        let mut trends = vec![trend(Load::MEMORY), trend(Load::THREADS)];
        let part = |trend: &Trend| {
            (trend.growing > 0.0, trend.used_after(self.factor, steps) / trend.capacity.max(1.0))
        };
        trends.sort_by(|a, b| part(b).partial_cmp(&part(a)).unwrap_or(std::cmp::Ordering::Equal));
        trends
    }
}

impl Limit {
    /// Whether moves or more nodes could lift it.
    fn is_of_room(&self) -> bool {
        matches!(self, Self::Node { .. } | Self::Unsafe(_))
    }

    fn of(refusal: Refusal) -> Self {
        if let Refusal::NoCapacity(shortage) = &refusal
            && let (Scope::InPlace { failing, .. }, None) = (&shortage.scope, &shortage.excess)
            && let Some((node, cause)) =
                failing.iter().find_map(|(&node, causes)| Some((node, causes.first()?)))
        {
            let (work, node) = (shortage.need.name().clone(), shortage.at.nodes[node].name.clone());
            return Self::Node { work, node, resource: cause.code().into() };
        }
        Self::Other(Box::new(refusal))
    }
}

impl Forecast {
    /// How long a choice should last.
    pub fn horizon(&self) -> Seconds {
        self.lasts.unwrap_or(365 * DAY)
    }

    /// Whether so many steps reach the horizon.
    pub fn covers(&self, steps: u64) -> bool {
        steps >= self.horizon() / self.every
    }

    /// The time that the steps are counted from.
    pub fn start(cluster: &Cluster) -> Clock {
        cluster.settings.clock.at(cluster.now().saturating_add(cluster.clock_lag).min(LAST_TIME))
    }

    /// When the step after so many is due. `None` if that is further than a forecast looks.
    pub fn end_of(&self, cluster: &Cluster, steps: u64) -> Option<Clock> {
        let at = Self::start(cluster).now.saturating_add(self.every.saturating_mul(steps + 1));
        (steps < RESIZES && at <= LAST_TIME).then(|| cluster.settings.clock.at(at))
    }

    /// For one scenario among others, and without the purchase. A scenario that is safer than
    /// `main` is not held to a stricter target, or it would seem to run out sooner.
    pub fn outlook(
        &self,
        cluster: &Cluster,
        main: &Safety<'_>,
        cancel: &CancelToken,
    ) -> Result<(Plan, Outlook), Refusal> {
        let growth = Growth::new(self, cluster, cancel)?;
        Growth { safety: growth.safety.clone().with_excuses_of(main), ..growth }.outlook()
    }

    /// The plan has the moves, and then all the steps.
    pub fn run(&self, cluster: &Cluster, cancel: &CancelToken) -> Result<(Plan, Outlook), Refusal> {
        let growth = Growth::new(self, cluster, cancel)?;
        let (plan, outlook) = growth.outlook()?;
        let may_help = outlook.limit.as_ref().is_some_and(Limit::is_of_room)
            && outlook.steps_with_moves < RESIZES;
        let wanted = self
            .lasts
            .map_or(0, |lasts| lasts / self.every)
            .clamp(outlook.steps_with_moves + 1, RESIZES + 1);
        let is_needed = self.lasts.is_none() || !outlook.lasts(self);
        let purchase = (may_help && is_needed).then(|| growth.purchase(wanted)).flatten();
        if cancel.is_cancelled() {
            Err(Refusal::Cancelled)
        } else {
            Ok((plan, Outlook { purchase, ..outlook }))
        }
    }
}
