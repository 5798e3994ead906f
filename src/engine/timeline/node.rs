//! What one node, or one pool, has free, from now on.

use crate::engine::model::units::Time;

/// When a task with no estimate ends. Later times exist, so that what waits for it can be planned
/// after it.
pub const NEVER: Time = 1 << 48;

/// Each step holds from its time up to the next one's. A figure is negative where more is held than
/// there is.
#[derive(Clone, Debug)]
pub struct NodeTimeline(Vec<(Time, Vec<i64>)>);

/// So many more tasks could start at any time from `from` to `to`, both included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Opening {
    pub from: Time,
    pub to: Time,
    pub tasks: u64,
}

/// How many tasks that each need so much fit in what is free.
pub fn copies(free: &[i64], need: &[u64]) -> u64 {
    let each =
        free.iter().zip(need).filter_map(|(&free, &need)| (free.max(0) as u64).checked_div(need));
    each.min().unwrap_or(u64::MAX)
}

impl NodeTimeline {
    pub fn new(now: Time, free: Vec<i64>) -> Self {
        Self(vec![(now, free)])
    }

    /// With what comes free at each time, in order.
    pub fn rising(now: Time, free: &[u64], rises: impl Iterator<Item = (Time, Vec<u64>)>) -> Self {
        let mut lane = Self::new(
            now,
            free.iter().map(|&figure| 0i64.saturating_add_unsigned(figure)).collect(),
        );
        for (time, more) in rises {
            let at = lane.split(time);
            lane.0[at]
                .1
                .iter_mut()
                .zip(more)
                .for_each(|(free, more)| *free = free.saturating_add_unsigned(more));
        }
        lane
    }

    /// When one task could first start.
    pub fn first_opening(&self, length: u64, need: &[u64]) -> Option<Time> {
        let mut start = None;
        for (time, free) in &self.0 {
            if start.is_some_and(|start| time - start >= length) {
                break;
            }
            start = start.or(Some(*time)).filter(|_| copies(free, need) > 0);
        }
        start
    }

    /// The position of the step that begins then.
    fn split(&mut self, at: Time) -> usize {
        let position = self.0.partition_point(|step| step.0 < at);
        if position > 0 && self.0.get(position).is_none_or(|step| step.0 > at) {
            self.0.insert(position, (at, self.0[position - 1].1.clone()));
        }
        position
    }

    pub fn hold(&mut self, from: Time, to: Time, amounts: &[u64]) {
        let (first, end) = (self.split(from), self.split(to.max(from)));
        for (_, free) in &mut self.0[first..end] {
            free.iter_mut()
                .zip(amounts)
                .for_each(|(free, &held)| *free = free.saturating_sub_unsigned(held));
        }
    }

    fn steps(&self, from: Time, to: Time) -> impl Iterator<Item = &[i64]> {
        let first = self.0.partition_point(|step| step.0 <= from).saturating_sub(1);
        self.0[first..].iter().take_while(move |step| step.0 < to).map(|step| &step.1[..])
    }

    /// What is free throughout.
    pub fn least(&self, from: Time, to: Time) -> Vec<i64> {
        let lesser = |least: Vec<i64>, free: &[i64]| {
            least.iter().zip(free).map(|(a, b)| *a.min(b)).collect()
        };
        self.steps(from, to).fold(vec![i64::MAX; self.0[0].1.len()], lesser)
    }

    /// How many tasks fit throughout. `tasks` says how many fit in what is free.
    pub fn room(&self, from: Time, to: Time, tasks: impl Fn(&[i64]) -> u64) -> u64 {
        self.steps(from, to)
            .map(tasks)
            .try_fold(u64::MAX, |least, room| (room > 0).then_some(least.min(room)))
            .unwrap_or(0)
    }

    /// For tasks that run so long. The openings that hold a time add up to the room at that time.
    pub fn openings(&self, length: u64, tasks: impl Fn(&[i64]) -> u64) -> Vec<Opening> {
        // The largest rectangles under a histogram: `rising` has where each height began.
        let (mut all, mut rising) = (Vec::new(), Vec::<(Time, u64)>::new());
        for (time, height) in
            self.0.iter().map(|(time, free)| (*time, tasks(free))).chain([(Time::MAX, 0)])
        {
            let mut start = time;
            while let Some((from, top)) = rising.pop_if(|&mut (_, top)| top > height) {
                let floor = rising.last().map_or(0, |below| below.1).max(height);
                all.extend((time - from >= length && top > floor).then(|| Opening {
                    from,
                    to: time - length,
                    tasks: top - floor,
                }));
                start = from;
            }
            rising.push((start, height));
        }
        all
    }
}
