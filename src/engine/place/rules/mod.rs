//! The tests that a node must pass. Each is written once, and serves to count, to explain and to
//! prune.

mod admitted;
mod apart;
mod claims;
mod daemon;
mod even;
mod fits;
mod hardware;
mod mode;
mod named;
mod near;
mod one_per;
mod open;
mod partition;
mod ports;
mod quota;
mod selected;
mod tags;
mod tolerated;

use std::hash::{Hash, Hasher};

use crate::engine::model::ask::Ask;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::index::bounds::NodeBounds;
use crate::engine::model::index::directory::NodeAttribute;
use crate::engine::model::node::Node;
use crate::engine::model::units::Name;
use crate::engine::model::work::{Cause, WorkSpec};
use crate::engine::place::room::Room;

/// What a rule looks at. Some questions leave a part of the rules out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Concern {
    /// Whether the node takes anything new.
    State,
    /// What the node is, and what is free on it.
    Machine,
    /// Where the work's own replicas or tasks are.
    Siblings,
    /// Where other work is, and how much there is of it.
    Neighbours,
}

impl Concern {
    pub const ALL: &[Self] = &[Self::State, Self::Machine, Self::Siblings, Self::Neighbours];
}

/// A rule, prepared for one ask against one cluster.
trait Filter<'a>: Sized {
    const CONCERN: Concern;

    /// Whether the rule compares the size of the ask with the free room on a node. Slurm's search
    /// leaves these rules out, because it works out a size for each node, and for later times too.
    const MEASURES_SIZE: bool = false;

    /// The keys of the ask that the rule is about. Asks with equal inputs are judged as one, and a
    /// change to the inputs makes running work pass the rule again.
    fn inputs(ask: Ask<'a>) -> impl Hash + PartialEq;

    /// `None` if the rule has nothing to say to this ask.
    fn prepare(cluster: &'a Cluster, ask: Ask<'a>) -> Option<Self>;

    /// How many copies the node takes. If none, `failed` hears each reason.
    fn room(&self, node: &Node, failed: &mut impl FnMut(Cause)) -> Room<'a>;

    /// No node within the reach has more room than this. It only saves time.
    fn max_room(&self, _: &NodeBounds) -> u64 {
        u64::MAX
    }

    /// False if no node of the zone passes. It only saves time.
    fn admits_zone(&self, _: &Name) -> bool {
        true
    }

    /// Marks of which every node that passes has one. It only saves time.
    fn marks(&self) -> Option<Vec<NodeAttribute>> {
        None
    }

    /// Supposes that the node has `by` more of `work` than it has.
    fn suppose(&mut self, _work: Ask<'_>, _: &Node, _by: i64) {}

    /// True if placing one changes what the rule says of other nodes, so that they must be chosen
    /// one at a time.
    fn is_coupled(&self) -> bool {
        false
    }
}

/// For a rule that a node either passes or fails.
fn pass_or_fail(cause: Option<Cause>, failed: &mut impl FnMut(Cause)) -> Room<'static> {
    cause.map(failed).map_or(Room::UNLIMITED, |()| Room::NONE)
}

macro_rules! rules {
    ($($name:ident($test:ty),)*) => {
        pub enum Rule<'a> { $($name($test),)* }

        impl<'a> Rule<'a> {
            pub fn prepare_all(cluster: &'a Cluster, ask: Ask<'a>, heeds: impl Fn(Concern) -> bool) -> Vec<Self> {
                let mut rules = Vec::with_capacity(4);
                $(if heeds(<$test>::CONCERN) {
                    rules.extend(<$test>::prepare(cluster, ask).map(Self::$name));
                })*
                rules
            }

            pub fn hash_inputs(ask: Ask<'a>, concerns: &[Concern], with_size: bool, hasher: &mut impl Hasher) {
                $(if concerns.contains(&<$test>::CONCERN) && (with_size || !<$test>::MEASURES_SIZE) {
                    <$test>::inputs(ask).hash(hasher);
                })*
            }

            pub fn has_same_inputs(&self, a: Ask<'a>, b: Ask<'a>) -> bool {
                match self { $(Self::$name(_) => <$test>::inputs(a) == <$test>::inputs(b),)* }
            }

            pub fn measures_size(&self) -> bool {
                match self { $(Self::$name(_) => <$test>::MEASURES_SIZE,)* }
            }

            pub fn room(&self, node: &Node, failed: &mut impl FnMut(Cause)) -> Room<'a> {
                match self { $(Self::$name(test) => test.room(node, failed),)* }
            }

            pub fn max_room(&self, reach: &NodeBounds) -> u64 {
                match self { $(Self::$name(test) => test.max_room(reach),)* }
            }

            pub fn admits_zone(&self, zone: &Name) -> bool {
                match self { $(Self::$name(test) => test.admits_zone(zone),)* }
            }

            pub fn marks(&self) -> Option<Vec<NodeAttribute>> {
                match self { $(Self::$name(test) => test.marks(),)* }
            }

            pub fn is_coupled(&self) -> bool {
                match self { $(Self::$name(test) => test.is_coupled(),)* }
            }

            pub fn suppose(&mut self, work: Ask<'_>, node: &Node, by: i64) {
                match self { $(Self::$name(test) => test.suppose(work, node, by),)* }
            }
        }
    };
}

// A node's causes are listed in this order.
rules! {
    Admitted(admitted::Admitted),
    Open(open::Open),
    Tags(tags::Tags<'a>),
    Selected(selected::Selected<'a>),
    Tolerated(tolerated::Tolerated<'a>),
    Mode(mode::ModeSuits),
    Hardware(hardware::Hardware),
    OnePer(one_per::OnePer),
    Daemon(daemon::Daemon<'a>),
    Claims(claims::Claims<'a>),
    Ports(ports::Ports<'a>),
    Apart(apart::Apart<'a>),
    Near(near::Near<'a>),
    Even(even::EvenSpread<'a>),
    Fits(fits::Fits<'a>),
    Partition(partition::InPartition<'a>),
    Named(named::Named<'a>),
    Quota(quota::WithinQuota<'a>),
}

// This stops compiling when `WorkSpec` gains a key. Name the key here once a rule above reads it.
const _: fn(WorkSpec) = |keys| {
    let WorkSpec {
        labels: _,
        resources: _,
        charges: _,
        selector: _,
        where_any: _,
        tolerates: _,
        ports: _,
        apart: _,
        near: _,
        even: _,
        min_available: _,
        max_unavailable: _,
        preempt: _,
        unmodelled: _,
    } = keys;
};
