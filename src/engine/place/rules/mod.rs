//! The placement rules that a node must pass, one to a file.
//!
//! Each rule is written once, as a [`Filter`]. The same code counts the room on a node, explains
//! why a node fails, and lets a search skip nodes. To add a rule, implement `Filter` in a new file
//! and list it in `rules!` below.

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
mod owned;
mod partition;
mod ports;
mod quota;
mod selected;
mod tags;
mod tolerated;

use std::hash::{Hash, Hasher};

use crate::engine::model::ask::Ask;
use crate::engine::model::index::bounds::NodeBounds;
use crate::engine::model::index::directory::NodeAttribute;
use crate::engine::model::node::Node;
use crate::engine::model::work::{Cause, WorkSpec};
use crate::engine::place::room::Room;
use crate::engine::{Cluster, Name};

/// The kind of fact that a rule reads. Some questions apply only some kinds, such as whether an
/// empty node could ever take a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Concern {
    /// Whether the node is up, cordoned or down.
    State,
    /// The node's hardware, tags, labels and taints, and its free resources.
    Machine,
    /// The nodes of the work's own replicas or tasks.
    Siblings,
    /// Other work and objects in the cluster: their places, ports, volumes and quotas.
    Neighbours,
}

impl Concern {
    pub const ALL: &[Self] = &[Self::State, Self::Machine, Self::Siblings, Self::Neighbours];
}

/// A placement rule that has been prepared for one ask in one cluster.
trait Filter<'a>: Sized {
    const CONCERN: Concern;

    /// Whether the rule compares the size of the ask with the free room on a node. Slurm's search
    /// leaves these rules out, because it works out a size for each node, and for later times too.
    const MEASURES_SIZE: bool = false;

    /// The keys of the ask that the rule is about. Asks with equal inputs are judged as one, and a
    /// change to the inputs makes running work pass the rule again.
    fn inputs(ask: Ask<'a>) -> impl Hash + PartialEq;

    /// Looks up all that the rule needs, once. `None` if the rule does not apply to this ask.
    fn prepare(cluster: &'a Cluster, ask: Ask<'a>) -> Option<Self>;

    /// How many more replicas or tasks the node can take under this rule. If it can take none, each
    /// cause is passed to `report`.
    fn room(&self, node: &Node, report: &mut impl FnMut(Cause)) -> Room<'a>;

    /// An upper bound on the room of any node within the bounds. It lets a search skip nodes, and
    /// never changes the answer.
    fn max_room(&self, _: &NodeBounds) -> u64 {
        u64::MAX
    }

    /// False only if no node of the zone passes. It lets a search skip zones, and never changes the
    /// answer.
    fn admits_zone(&self, _: &Name) -> bool {
        true
    }

    /// Attributes such that every node that passes has at least one. They give a search a short
    /// list, and never change the answer.
    fn required_attributes(&self) -> Option<Vec<NodeAttribute>> {
        None
    }

    /// Makes the rule act as if the node had `by` more replicas or tasks of `work`.
    fn suppose(&mut self, _work: Ask<'_>, _: &Node, _by: i64) {}

    /// Whether placing one replica or task can change which other nodes pass, so that nodes must be
    /// chosen one at a time.
    fn is_coupled(&self) -> bool {
        false
    }

    /// The most nodes that the rule can bar, wherever the running work is moved to. `None` if no
    /// such bound is known.
    fn most_nodes_barred(&self) -> Option<u64> {
        None
    }
}

/// The room under a rule that a node either passes or fails. `cause` is `None` if the node passes.
fn pass_or_fail(cause: Option<Cause>, report: &mut impl FnMut(Cause)) -> Room<'static> {
    let Some(cause) = cause else { return Room::UNLIMITED };
    report(cause);
    Room::NONE
}

/// Defines the enum `Rule`, which passes each call on to the [`Filter`] in its variant. An enum
/// avoids the allocation and the indirect calls that trait objects would cost.
macro_rules! rules {
    ($($name:ident($filter:ty),)*) => {
        /// Any one of the rules, prepared for an ask.
        pub enum Rule<'a> { $($name($filter),)* }

        impl<'a> Rule<'a> {
            /// Prepares each rule that applies to the ask and has a wanted concern.
            pub fn prepare_all(
                cluster: &'a Cluster,
                ask: Ask<'a>,
                is_wanted: impl Fn(Concern) -> bool,
            ) -> Vec<Self> {
                let mut rules = Vec::with_capacity(4);
                $(if is_wanted(<$filter>::CONCERN) {
                    rules.extend(<$filter>::prepare(cluster, ask).map(Self::$name));
                })*
                rules
            }

            /// Feeds the hasher the inputs of each rule that has one of these concerns.
            pub fn hash_inputs(
                ask: Ask<'a>,
                concerns: &[Concern],
                with_size: bool,
                hasher: &mut impl Hasher,
            ) {
                $(if concerns.contains(&<$filter>::CONCERN)
                    && (with_size || !<$filter>::MEASURES_SIZE)
                {
                    <$filter>::inputs(ask).hash(hasher);
                })*
            }

            pub fn has_same_inputs(&self, a: Ask<'a>, b: Ask<'a>) -> bool {
                match self {
                    $(Self::$name(_) => <$filter>::inputs(a) == <$filter>::inputs(b),)*
                }
            }

            pub fn measures_size(&self) -> bool {
                match self { $(Self::$name(_) => <$filter>::MEASURES_SIZE,)* }
            }

            pub fn room(&self, node: &Node, report: &mut impl FnMut(Cause)) -> Room<'a> {
                match self { $(Self::$name(filter) => filter.room(node, report),)* }
            }

            pub fn max_room(&self, bounds: &NodeBounds) -> u64 {
                match self { $(Self::$name(filter) => filter.max_room(bounds),)* }
            }

            pub fn admits_zone(&self, zone: &Name) -> bool {
                match self { $(Self::$name(filter) => filter.admits_zone(zone),)* }
            }

            pub fn required_attributes(&self) -> Option<Vec<NodeAttribute>> {
                match self { $(Self::$name(filter) => filter.required_attributes(),)* }
            }

            pub fn is_coupled(&self) -> bool {
                match self { $(Self::$name(filter) => filter.is_coupled(),)* }
            }

            pub fn most_nodes_barred(&self) -> Option<u64> {
                match self { $(Self::$name(filter) => filter.most_nodes_barred(),)* }
            }

            pub fn suppose(&mut self, work: Ask<'_>, node: &Node, by: i64) {
                match self { $(Self::$name(filter) => filter.suppose(work, node, by),)* }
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
    Owned(owned::Owned<'a>),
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
