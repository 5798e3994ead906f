//! Share trees, which divide a group's pool of slots among its *consumers*: teams and users.
//!
//! A consumer with children is a *branch*, and one without is a *leaf*. Only leaves run jobs. A
//! group's share tree is also called its *plan*. `docs/shares.md` gives the rules.

pub mod allocation;
pub mod cache;
pub mod history;
pub mod plan;
pub mod pool;

use crate::engine::model::caveats::Caveat;
use crate::engine::model::queue::Queueing;
use crate::engine::model::settings::DEFAULT;
use crate::engine::model::shares::allocation::ShareRow;
use crate::engine::model::shares::history::History;
use crate::engine::model::shares::pool::PoolRule;
use crate::engine::model::spec::{keywords, spec};
use crate::engine::model::table::ConsumerId;
use crate::engine::model::units::{Decimal, Seconds, Time};
use crate::engine::{Cluster, Name};

keywords!(
    /// How a group divides its pool of slots.
    Policy {
        /// The slots that no consumer owns are shared by `ratio`.
        Share = "share",
        /// As under `Share`, and leaves also lend the owned slots that they do not use.
        Ownership = "ownership",
        /// Slots are shared by `hybrid_own`, and each leaf keeps at least its `hybrid_reserve`.
        Hybrid = "hybrid",
    }
);

spec!(
    /// The keys of a group.
    GroupSpec,
    GroupOptions {
        policy: Policy = Policy::Share,
        /// Whether tasks beyond a consumer's allocation are sent back to wait.
        reclaim: bool = true,
        pool: PoolRule = PoolRule::Auto,
        queueing: Queueing = Queueing::Greedy,
    }
);

spec!(
    /// The keys of a consumer. The keys from `usage` on matter only under Slurm.
    ConsumerSpec,
    ConsumerOptions {
        /// The consumer's weight among its siblings.
        ratio: Decimal = Decimal::ONE,
        /// The slots that the consumer owns. By default, it is the sum of its children's.
        own: Option<u64> = None,
        /// The weight under the hybrid policy. By default, it is the sum of the children's.
        hybrid_own: Option<u64> = None,
        /// The slots that a leaf keeps under the hybrid policy, even if it does not use them.
        hybrid_reserve: u64 = 0,
        /// The most slots that the consumer takes from the shared pool.
        share_limit: Option<u64> = None,
        /// The most slots that a leaf lends.
        lend_limit: Option<u64> = None,
        /// The most slots that a leaf borrows.
        borrow_limit: Option<u64> = None,
        /// Leaves borrow in the order of their ranks. Those without a rank come last.
        rank: Option<u64> = None,
        /// How long a leaf may use more than it is allocated before tasks are reclaimed.
        grace: Seconds = 0,
        /// The slots that a leaf wants besides those of its jobs.
        demand: u64 = 0,
        group: Name = DEFAULT.into(),
        note: Option<Name> = None,
        window: Vec<Window> = Vec::new(),
        /// Slurm's RawUsage. For a branch, it is only the usage beyond its children's.
        usage: u64 = 0,
        /// Whether the consumer's fair share is `parent`, so that it takes its account's.
        as_parent: bool = false,
        /// Whether this leaf is an account, and not a user.
        account: bool = false,
        /// Whether the parent of this user is the user's default account.
        default: bool = false,
        /// The QOS of the jobs that name none.
        qos: Option<Name> = None,
        /// The QOS that the consumer's jobs may name. It is `None` if they are not known.
        allow_qos: Option<Vec<Name>> = None,
        unmodelled: Vec<Caveat> = Vec::new(),
    }
);

/// Keys that replace a consumer's own for part of each day. `from` and `to` are seconds after
/// midnight, and `to` is not included.
#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    pub from: Seconds,
    pub to: Seconds,
    pub options: ConsumerOptions,
}

impl Window {
    /// Whether the window applies at this time of day. A window may span midnight.
    pub fn is_open(&self, time_of_day: Seconds) -> bool {
        if self.from < self.to {
            (self.from..self.to).contains(&time_of_day)
        } else {
            !(self.to..self.from).contains(&time_of_day)
        }
    }
}

/// A team or a user in a share tree.
#[derive(Clone, Debug)]
pub struct Consumer {
    /// The whole path, such as `science/physics`.
    pub name: Name,
    pub spec: ConsumerSpec,
    /// Whether the consumer has an entry of its own. Otherwise only the paths of its children
    /// imply it.
    pub declared: bool,
    pub parent: Option<ConsumerId>,
    pub children: imbl::Vector<ConsumerId>,
    /// The slots of the running tasks at or below this consumer.
    pub used: u64,
    /// The slots of a leaf's running and waiting tasks.
    pub wanted: u64,
    /// The slots of a leaf's held tasks.
    pub held: u64,
    /// Since when the consumer has used more than it is allocated, if it does.
    pub over_since: Option<Time>,
    pub history: History,
}

impl Consumer {
    /// The last part of the path.
    pub fn label(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or(&self.name)
    }
}

/// The key of a consumer in [`Cluster::consumers`]. No name has a line break, so the keys of two
/// groups cannot collide.
pub fn consumer_key(group: &str, name: &str) -> Name {
    format!("{group}\n{name}").into()
}

impl Cluster {
    /// Looks up a consumer by its group and its path.
    pub fn consumer_id(&self, group: &str, name: &str) -> Option<ConsumerId> {
        self.consumers.id(&consumer_key(group, name))
    }

    /// A consumer, then its parent, and so on up to the top of the tree.
    pub fn lineage(&self, id: ConsumerId) -> impl Iterator<Item = (ConsumerId, &Consumer)> {
        std::iter::successors(Some(id), |&id| self.consumers[id].parent)
            .map(|id| (id, &self.consumers[id]))
    }

    /// A consumer's row in the current allocation of its group.
    pub fn share(&self, id: ConsumerId) -> Option<&ShareRow> {
        self.groups.get(&self.consumers.get(id)?.spec.group)?.pool_allocation.row(id)
    }

    /// Every consumer's row, group by group and depth first.
    pub fn shares(&self) -> impl Iterator<Item = &ShareRow> {
        self.groups_with_share_tree().into_iter().flat_map(|(_, group)| &group.pool_allocation.rows)
    }
}
