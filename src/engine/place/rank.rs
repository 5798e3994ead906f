//! Scores the nodes that pass, so that the placer can take the best.

use std::cmp::Reverse;

use crate::engine::Cluster;
use crate::engine::model::index::bounds::NodeBounds;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::settings::Packing;
use crate::engine::model::units::Decimal;

/// The kind of thing that a node is being chosen for. Each kind prefers other nodes.
#[derive(Clone, Copy)]
pub enum Rank<'a> {
    /// A leader prefers the node with the fewest leaders, and then the most room.
    Leader,
    /// A follower prefers the node with the most room.
    Follower,
    /// A task prefers a node that is set aside for its type, and then follows the `packing`
    /// setting.
    Task(&'a JobSpec),
}

/// The higher score is the better node, comparing field by field.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Score {
    /// The node is set aside for this type of task.
    is_own_mode: bool,
    /// The number of leaders on the node, or the task's cost there.
    penalty: Reverse<u64>,
    /// The room on the node. It is negated where tasks are packed onto the fullest nodes.
    space: i128,
}

/// A lower bound on the task's cost on these nodes, which is exact if they all charge alike. A node
/// with no price counts as the most expensive.
fn least_cost(cluster: &Cluster, spec: &JobSpec, bounds: &NodeBounds) -> u64 {
    if bounds.shared_price_class.is_none() {
        return 0;
    }
    spec.cost(&cluster.nodes[bounds.first], &cluster.settings)
        .map_or(u64::MAX, |Decimal(cost)| cost)
}

impl Rank<'_> {
    /// A score that no node within `bounds` can beat, given that none has more than `room`. For the
    /// bounds of a single node, this is the node's exact score.
    pub fn score(self, cluster: &Cluster, bounds: &NodeBounds, room: u64) -> Score {
        match self {
            Self::Leader => Score {
                penalty: Reverse(bounds.leaders.into()),
                space: room.into(),
                ..Score::default()
            },
            Self::Follower => Score { space: room.into(), ..Score::default() },
            Self::Task(spec) => {
                let packing = cluster.settings.packing;
                let cost = if packing == Packing::Cheapest {
                    least_cost(cluster, spec, bounds)
                } else {
                    0
                };
                let space = match packing {
                    Packing::Spread | Packing::Cheapest => bounds.free.all.slots,
                    Packing::Pack => -bounds.fewest_free_slots.max(spec.task_slots() as i64),
                    Packing::LeastAllocated => bounds.space.left_after_task(spec),
                };
                Score {
                    is_own_mode: bounds.has_mode(spec.job_type.mode()),
                    penalty: Reverse(cost),
                    space: space.into(),
                }
            }
        }
    }
}
