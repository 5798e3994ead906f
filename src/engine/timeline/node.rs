//! The free resources of one node, or of one pool of nodes, as a step function of time.
//!
//! Resources are given as lists of figures. Every list that meets one timeline must have the same
//! resources in the same order.

use crate::engine::model::slurm::tenants::Tenants;
use crate::engine::model::units::Time;

/// The time at which a task with no estimate is taken to end. Later times exist, so that jobs which
/// wait for such a task can still be planned.
pub const NEVER: Time = 1 << 48;

/// The free resources from one time until the next step begins.
#[derive(Clone, Debug)]
struct Step {
    from: Time,
    /// A figure is negative where more is held than the node has.
    free: Vec<i64>,
}

/// The resources that are free at each time from now on.
#[derive(Clone, Debug)]
pub struct NodeTimeline {
    /// The steps are in order of time, and there is always at least one.
    steps: Vec<Step>,
    /// The users of the node's jobs. They are recorded only under Slurm.
    pub tenants: Tenants,
}

/// A period in which `tasks` more tasks could start. It includes both `from` and `to`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Opening {
    pub from: Time,
    pub to: Time,
    pub tasks: u64,
}

/// How many tasks fit into `free` if each takes `need`.
pub fn copies(free: &[i64], need: &[u64]) -> u64 {
    let by_resource =
        free.iter().zip(need).filter_map(|(&free, &need)| (free.max(0) as u64).checked_div(need));
    by_resource.min().unwrap_or(u64::MAX)
}

impl NodeTimeline {
    /// A timeline on which the same resources are free for ever.
    pub fn new(now: Time, free: Vec<i64>) -> Self {
        Self { steps: vec![Step { from: now, free }], tenants: Tenants::default() }
    }

    /// A timeline on which more resources come free at each of `releases`, which must be in order
    /// of time.
    pub fn with_releases(
        now: Time,
        free: &[u64],
        releases: impl Iterator<Item = (Time, Vec<u64>)>,
    ) -> Self {
        let free = free.iter().map(|&figure| 0i64.saturating_add_unsigned(figure)).collect();
        let mut timeline = Self::new(now, free);
        for (time, released) in releases {
            let position = timeline.split_at(time);
            for (free, released) in timeline.steps[position].free.iter_mut().zip(released) {
                *free = free.saturating_add_unsigned(released);
            }
        }
        timeline
    }

    /// Takes `amounts` out of the free resources from `from` until just before `to`.
    pub fn hold(&mut self, from: Time, to: Time, amounts: &[u64]) {
        let first = self.split_at(from);
        let end = self.split_at(to.max(from));
        for step in &mut self.steps[first..end] {
            for (free, &held) in step.free.iter_mut().zip(amounts) {
                *free = free.saturating_sub_unsigned(held);
            }
        }
    }

    /// Undoes [`Self::hold`].
    pub fn release(&mut self, from: Time, to: Time, amounts: &[u64]) {
        let first = self.split_at(from);
        let end = self.split_at(to.max(from));
        for step in &mut self.steps[first..end] {
            for (free, &released) in step.free.iter_mut().zip(amounts) {
                *free = free.saturating_add_unsigned(released);
            }
        }
    }

    /// Makes a step begin at `time`, unless that is before the first step, and returns the position
    /// of the step.
    fn split_at(&mut self, time: Time) -> usize {
        let position = self.steps.partition_point(|step| step.from < time);
        if position > 0 && self.steps.get(position).is_none_or(|step| step.from > time) {
            let free = self.steps[position - 1].free.clone();
            self.steps.insert(position, Step { from: time, free });
        }
        position
    }

    /// The free resources of each step that overlaps the period.
    fn free_during(&self, from: Time, to: Time) -> impl Iterator<Item = &[i64]> {
        let first = self.steps.partition_point(|step| step.from <= from).saturating_sub(1);
        self.steps[first..].iter().take_while(move |step| step.from < to).map(|step| &step.free[..])
    }

    /// The resources that stay free for the whole period.
    pub fn free_throughout(&self, from: Time, to: Time) -> Vec<i64> {
        let mut least = vec![i64::MAX; self.steps[0].free.len()];
        for free in self.free_during(from, to) {
            for (least, &free) in least.iter_mut().zip(free) {
                *least = free.min(*least);
            }
        }
        least
    }

    /// How many tasks fit for the whole period. `tasks_in` says how many fit into some free
    /// resources.
    pub fn room(&self, from: Time, to: Time, tasks_in: impl Fn(&[i64]) -> u64) -> u64 {
        let mut room = u64::MAX;
        for free in self.free_during(from, to) {
            room = room.min(tasks_in(free));
            if room == 0 {
                break;
            }
        }
        room
    }

    /// The first time at which one task could start that takes `need` for `length` seconds.
    pub fn first_opening(&self, length: u64, need: &[u64]) -> Option<Time> {
        let mut start = None;
        for step in &self.steps {
            if start.is_some_and(|start| step.from - start >= length) {
                break;
            }
            start = if copies(&step.free, need) > 0 { start.or(Some(step.from)) } else { None };
        }
        start
    }

    /// When each period begins and ends in which `need` stays free. `need` may leave out the last
    /// resources of the list.
    pub fn periods_with(&self, need: &[u64]) -> impl Iterator<Item = (Time, Time)> {
        let has_need = move |step: &Step| {
            step.free.iter().zip(need).all(|(&free, &need)| free.max(0) as u64 >= need)
        };
        let mut steps = self.steps.iter();
        std::iter::from_fn(move || {
            let from = steps.find(|step| has_need(step))?.from;
            Some((from, steps.find(|step| !has_need(step)).map_or(Time::MAX, |step| step.from)))
        })
    }

    /// Every opening for tasks that run for `length` seconds. The openings that include a time add
    /// up to the number of tasks that could start at that time.
    pub fn openings(&self, length: u64, tasks_in: impl Fn(&[i64]) -> u64) -> Vec<Opening> {
        // This finds the largest rectangles under a histogram of room over time. The stack holds
        // rising heights, each with the time at which it began.
        let mut stack: Vec<(Time, u64)> = Vec::new();
        let mut openings = Vec::new();
        let heights = self.steps.iter().map(|step| (step.from, tasks_in(&step.free)));
        for (time, height) in heights.chain([(Time::MAX, 0)]) {
            let mut start = time;
            while let Some((from, top)) = stack.pop_if(|&mut (_, top)| top > height) {
                let floor = stack.last().map_or(0, |&(_, below)| below).max(height);
                if time - from >= length && top > floor {
                    openings.push(Opening { from, to: time - length, tasks: top - floor });
                }
                start = from;
            }
            stack.push((start, height));
        }
        openings
    }
}
