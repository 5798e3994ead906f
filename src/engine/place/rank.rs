//! Which of the nodes that pass is best.

use std::cmp::Reverse;

use crate::engine::Cluster;
use crate::engine::jobs::JobSpec;
use crate::engine::node::{Free, Node};
use crate::engine::place::index::Reach;
use crate::engine::settings::Packing;
use crate::engine::units::MIB;

#[derive(Clone, Copy)]
pub enum Rank<'a> {
    Leader,
    Follower,
    Task(&'a JobSpec),
}

/// Higher is better, field by field.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Score {
    is_own_mode: bool,
    /// The node's leaders, or the task's cost there.
    burden: Reverse<u64>,
    space: i128,
}

/// What ranks nodes under [`Packing::LeastAllocated`]. For several nodes, the most that any has of
/// each figure.
#[derive(Clone, Copy, Debug)]
pub struct Space {
    /// The free parts of its threads and of its memory together, in millionths.
    free: i32,
    threads: u32,
    mebibytes: u32,
}

impl Space {
    pub const WHOLE: i64 = 1_000_000;

    fn part(some: u64, whole: u32) -> i64 {
        (some.min(whole.into()) * Self::WHOLE as u64).checked_div(whole.into()).unwrap_or(0) as i64
    }

    pub fn of(node: &Node, free: &Free) -> Self {
        let [threads, mebibytes] = [node.capacity.threads, node.usable_ram / MIB]
            .map(|has| has.min(u32::MAX.into()) as u32);
        let parts = Self::part(free.all.threads.max(0) as u64, threads)
            + Self::part(free.ram.max(0) as u64 / MIB, mebibytes);
        // Tasks that ask for nothing would otherwise all go to one node.
        Self {
            free: (parts - i64::from(node.ledger.tasks).min(Self::WHOLE)) as i32,
            threads,
            mebibytes,
        }
    }

    pub fn join(self, other: Self) -> Self {
        Self {
            free: self.free.max(other.free),
            threads: self.threads.max(other.threads),
            mebibytes: self.mebibytes.max(other.mebibytes),
        }
    }

    pub fn left_by(self, task: &JobSpec) -> i64 {
        i64::from(self.free)
            - Self::part(task.cores, self.threads)
            - Self::part(task.memory / MIB, self.mebibytes)
    }
}

/// Exact where all the nodes charge alike. One with no price comes after all that have one.
fn least_cost(cluster: &Cluster, spec: &JobSpec, reach: &Reach) -> u64 {
    let cost = |_| {
        spec.cost(&cluster.nodes[reach.first], &cluster.settings).map_or(u64::MAX, |cost| cost.0)
    };
    reach.tariff.map_or(0, cost)
}

impl Rank<'_> {
    /// A score that no node within the reach can beat, if none has more than `room`. For one node,
    /// it is that node's.
    pub fn score(self, cluster: &Cluster, reach: &Reach, room: u64) -> Score {
        match self {
            Self::Leader => Score {
                burden: Reverse(reach.leaders.into()),
                space: room.into(),
                ..Score::default()
            },
            Self::Follower => Score { space: room.into(), ..Score::default() },
            Self::Task(spec) => {
                let (cost, slots) = match cluster.settings.packing {
                    Packing::Spread => (0, reach.free.all.slots),
                    Packing::Pack => (0, -reach.fewest_free_slots.max(spec.task_slots() as i64)),
                    Packing::LeastAllocated => (0, reach.space.left_by(spec)),
                    Packing::Cheapest => (least_cost(cluster, spec, reach), reach.free.all.slots),
                };
                Score {
                    is_own_mode: reach.has_mode(spec.job_type.mode()),
                    burden: Reverse(cost),
                    space: slots.into(),
                }
            }
        }
    }
}
