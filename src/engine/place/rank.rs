//! Which of the nodes that pass is best.

use std::cmp::Reverse;

use crate::engine::model::cluster::Cluster;
use crate::engine::model::index::bounds::NodeBounds;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::settings::Packing;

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

/// Exact where all the nodes charge alike. One with no price comes after all that have one.
fn least_cost(cluster: &Cluster, spec: &JobSpec, reach: &NodeBounds) -> u64 {
    let cost = |_| {
        spec.cost(&cluster.nodes[reach.first], &cluster.settings).map_or(u64::MAX, |cost| cost.0)
    };
    reach.tariff.map_or(0, cost)
}

impl Rank<'_> {
    /// A score that no node within the reach can beat, if none has more than `room`. For one node,
    /// it is that node's.
    pub fn score(self, cluster: &Cluster, reach: &NodeBounds, room: u64) -> Score {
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
