//! A seeded order of scheduling. A change is tried in several, to learn whether its answer depends
//! on the order.

use crate::engine::model::job::Job;
use crate::engine::model::table::{Id, JobId};

/// One other way to schedule. The same number always gives the same way.
#[derive(Clone, Copy, Debug)]
pub struct Variation(pub u64);

impl Variation {
    /// A number that looks like chance.
    pub fn draw(self, about: u64) -> u64 {
        fastrand::Rng::with_seed(about.wrapping_mul(1_000_003).wrapping_add(self.0 << 32)).u64(..)
    }

    /// Where a job stands for the next start, which is the `step`th. Less is sooner.
    pub fn turn(self, id: JobId, job: &Job, step: u64) -> (i64, i128) {
        let (size, position) =
            (i128::from(job.spec.cores) << 64 | i128::from(job.spec.memory), id.position() as u64);
        let place = match self.0 {
            0 => size,
            1 => -size,
            _ if self.0.is_multiple_of(2) => self.draw(position).into(),
            _ => self.draw(position ^ step << 24).into(),
        };
        // Priority orders only the pods that wait at the same moment.
        (if self.0 % 5 == 4 { 0 } else { job.spec.priority.saturating_neg() }, place)
    }

    /// How many points of a node's score are left to chance. Each of kube-scheduler's scores has
    /// 100.
    pub fn noise(self) -> u64 {
        [2, 2, 8, 25][(self.0 / 2 % 4) as usize]
    }
}
