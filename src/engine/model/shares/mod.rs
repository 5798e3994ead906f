//! Share trees: how a group's pool of slots is divided among consumers.

pub mod allocation;
pub mod cache;
pub mod history;
pub mod plan;
pub mod pool;

use crate::engine::model::caveats::Caveat;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::queue::Queueing;
use crate::engine::model::settings::DEFAULT;
use crate::engine::model::shares::allocation::ShareRow;
use crate::engine::model::shares::history::History;
use crate::engine::model::shares::pool::PoolRule;
use crate::engine::model::spec::{keywords, spec};
use crate::engine::model::table::ConsumerId;
use crate::engine::model::units::{Decimal, Name, Seconds, Time};

keywords!(Policy { Share = "share", Ownership = "ownership", Hybrid = "hybrid", });

spec!(
    GroupSpec,
    GroupOptions {
        policy: Policy = Policy::Share,
        reclaim: bool = true,
        pool: PoolRule = PoolRule::Auto,
        queueing: Queueing = Queueing::Greedy
    }
);

spec!(ConsumerSpec, ConsumerOptions {
    ratio: Decimal = Decimal::ONE,
    /// Unless stated, these two are the sum of the children's.
    own: Option<u64> = None,
    hybrid_own: Option<u64> = None,
    hybrid_reserve: u64 = 0,
    share_limit: Option<u64> = None,
    lend_limit: Option<u64> = None,
    borrow_limit: Option<u64> = None,
    rank: Option<u64> = None,
    grace: Seconds = 0,
    demand: u64 = 0,
    group: Name = DEFAULT.into(),
    note: Option<Name> = None,
    window: Vec<Window> = Vec::new(),
    /// From here on, Slurm's. A branch's usage is what it has beyond its children's.
    usage: u64 = 0,
    as_parent: bool = false,
    account: bool = false,
    default: bool = false,
    qos: Option<Name> = None,
    /// `None` if they are not known.
    allow_qos: Option<Vec<Name>> = None,
    unmodelled: Vec<Caveat> = Vec::new(),
});

/// Figures that replace a consumer's own each day in `[from, to)`, given in seconds after midnight.
#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    pub from: Seconds,
    pub to: Seconds,
    pub options: ConsumerOptions,
}

impl Window {
    pub fn is_open(&self, time_of_day: Seconds) -> bool {
        if self.from < self.to {
            (self.from..self.to).contains(&time_of_day)
        } else {
            !(self.to..self.from).contains(&time_of_day)
        }
    }
}

#[derive(Clone, Debug)]
pub struct Consumer {
    /// The whole path.
    pub name: Name,
    pub spec: ConsumerSpec,
    /// False for a parent that only its children's paths imply.
    pub declared: bool,
    pub parent: Option<ConsumerId>,
    pub children: imbl::Vector<ConsumerId>,
    /// Slots of running tasks, at or below this consumer.
    pub used: u64,
    /// Slots of a leaf's running and waiting tasks, and of its held ones.
    pub wanted: u64,
    pub held: u64,
    /// Since when it has used more than it is allocated.
    pub over_since: Option<Time>,
    pub history: History,
}

impl Consumer {
    /// The last part of the path.
    pub fn label(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or(&self.name)
    }
}

/// No name holds a line break, so no two groups' consumers can collide.
pub fn consumer_key(group: &str, name: &str) -> Name {
    format!("{group}\n{name}").into()
}

impl Cluster {
    pub fn consumer_id(&self, group: &str, name: &str) -> Option<ConsumerId> {
        self.consumers.id(&consumer_key(group, name))
    }

    /// A consumer, then its parent, and so on up.
    pub fn lineage(&self, id: ConsumerId) -> impl Iterator<Item = (ConsumerId, &Consumer)> {
        std::iter::successors(Some(id), |&id| self.consumers[id].parent)
            .map(|id| (id, &self.consumers[id]))
    }

    /// A consumer's row in its group's division.
    pub fn share(&self, id: ConsumerId) -> Option<&ShareRow> {
        self.groups.get(&self.consumers.get(id)?.spec.group)?.division.row(id)
    }

    /// Every consumer's row, group by group and depth first.
    pub fn shares(&self) -> impl Iterator<Item = &ShareRow> {
        self.plans().into_iter().flat_map(|(_, group)| &group.division.rows)
    }
}
