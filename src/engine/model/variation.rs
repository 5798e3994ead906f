//! Other orders of scheduling. kube-scheduler's order cannot be predicted, so a command is tried in
//! several seeded orders to learn whether its answer depends on the order.

use crate::engine::model::job::Job;
use crate::engine::model::table::{Id, JobId};

/// The seed of one order of scheduling. The same seed always gives the same order.
#[derive(Clone, Copy, Debug)]
pub struct Variation(pub u64);

/// A job's place in an order of scheduling. The lesser goes first, comparing field by field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Turn {
    priority: i64,
    order: i128,
}

impl Variation {
    /// A pseudo-random number that depends only on the seed and on `salt`.
    pub fn draw(self, salt: u64) -> u64 {
        let Self(seed) = self;
        fastrand::Rng::with_seed(salt.wrapping_mul(1_000_003).wrapping_add(seed << 32)).u64(..)
    }

    /// Whether the jobs take turns at random, task by task. Otherwise each starts all its tasks.
    fn interleaves(self) -> bool {
        let Self(seed) = self;
        seed > 1 && !seed.is_multiple_of(2)
    }

    /// The job's first turn in a pass that begins with the `step`th task.
    pub fn turn(self, id: JobId, job: &Job, step: u64) -> Turn {
        let Self(seed) = self;
        let size = i128::from(job.spec.cores) << 64 | i128::from(job.spec.memory);
        let position = id.position() as u64;
        let order = if seed == 0 {
            // The smallest pods go first.
            size
        } else if seed == 1 {
            // The largest pods go first.
            -size
        } else if self.interleaves() {
            self.draw(position ^ step << 24).into()
        } else {
            // The jobs are shuffled, in the same way for each pass.
            self.draw(position).into()
        };
        // Priority orders only the pods that wait at the same moment, so some seeds ignore it.
        let priority = if seed % 5 == 4 { 0 } else { job.spec.priority.saturating_neg() };
        Turn { priority, order }
    }

    /// The next turn of a job that has just started the `step`th task.
    pub fn next_turn(self, last: Turn, step: u64) -> Turn {
        let delay = if self.interleaves() { self.draw(step << 24) } else { 0 };
        Turn { order: last.order + i128::from(delay), ..last }
    }

    /// How many points of a node's score are random. Each of kube-scheduler's scores has 100
    /// points.
    pub fn noise(self) -> u64 {
        const LEVELS: [u64; 4] = [2, 2, 8, 25];
        let Self(seed) = self;
        LEVELS[(seed / 2 % 4) as usize]
    }
}
