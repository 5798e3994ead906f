//! Amounts of several resources, as a short vector that is quick to add and compare.

use std::collections::BTreeSet;
use std::ops::{Add, Index, IndexMut, Mul, Sub};

use crate::engine::model::ask::{Ask, Sizing};
use crate::engine::model::ledger::{Amounts, Resource};
use crate::engine::model::node::Node;
use crate::engine::model::spec::Keyword;
use crate::engine::model::work::Resources;
use crate::engine::{Cluster, Name};

/// How many resources the search keeps track of.
pub const AXES: usize = 6;

/// An amount of each resource. [`Axes`] says which resource each one is. Amounts are whole numbers,
/// which a float holds exactly up to 8 PiB.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Load(pub [f64; AXES]);

impl Load {
    pub const MEMORY: usize = 0;
    pub const THREADS: usize = 1;

    /// The same amount of every resource.
    pub fn all(amount: f64) -> Self {
        Self([amount; AXES])
    }

    pub fn map(self, change: impl Fn(f64) -> f64) -> Self {
        self.zip(self, |amount, _| change(amount))
    }

    /// Combines two loads, resource by resource.
    pub fn zip(self, other: Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        // The search spends most of its time here. Written out, this is several times faster than
        // an iterator in the unoptimised builds that tests use.
        let (Self(a), Self(b)) = (self, other);
        Self([
            combine(a[0], b[0]),
            combine(a[1], b[1]),
            combine(a[2], b[2]),
            combine(a[3], b[3]),
            combine(a[4], b[4]),
            combine(a[5], b[5]),
        ])
    }

    pub fn dot(self, other: Self) -> f64 {
        // Two independent sums can share vector instructions.
        let Self([a, b, c, d, e, f]) = self * other;
        (a + c + e) + (b + d + f)
    }

    /// By how much each amount is above its limit, or 0 where it is not.
    pub fn excess_over(self, limit: Self) -> Self {
        self.zip(limit, |load, limit| if load > limit { load - limit } else { 0.0 })
    }

    /// Whether no amount is above its limit.
    pub fn fits(self, limit: Self) -> bool {
        let (Self(a), Self(b)) = (self, limit);
        a[0] <= b[0] && a[1] <= b[1] && a[2] <= b[2] && a[3] <= b[3] && a[4] <= b[4] && a[5] <= b[5]
    }

    /// One over each amount, and 0 for 0.
    pub fn inverse(self) -> Self {
        self.map(|amount| if amount > 0.0 { 1.0 / amount } else { 0.0 })
    }

    /// How many times `room` it takes to hold this load, in the resource where that is most.
    /// Resources that `room` lacks are left out.
    pub fn in_units_of(self, room: Self) -> f64 {
        (self * room.inverse()).0.into_iter().fold(0.0, f64::max)
    }

    /// A key that can be hashed and sorted.
    pub fn to_bits(self) -> [u64; AXES] {
        self.0.map(f64::to_bits)
    }
}

impl Index<usize> for Load {
    type Output = f64;

    fn index(&self, axis: usize) -> &f64 {
        &self.0[axis]
    }
}

impl IndexMut<usize> for Load {
    fn index_mut(&mut self, axis: usize) -> &mut f64 {
        &mut self.0[axis]
    }
}

impl Add for Load {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.zip(other, |a, b| a + b)
    }
}

impl Sub for Load {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.zip(other, |a, b| a - b)
    }
}

impl Mul for Load {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        self.zip(other, |a, b| a * b)
    }
}

impl std::iter::Sum for Load {
    fn sum<I: Iterator<Item = Self>>(loads: I) -> Self {
        loads.fold(Self::default(), Add::add)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Axis {
    Common(Resource),
    Named(Name),
}

/// Says which resource each amount of a [`Load`] is: memory, threads, and the first four others
/// that any work asks for.
#[derive(Clone, Debug)]
pub struct Axes(Vec<Axis>);

impl Axes {
    pub fn new(cluster: &Cluster, asks: &[Ask<'_>]) -> Self {
        let mut axes = BTreeSet::from([Resource::Memory, Resource::Threads].map(Axis::Common));
        for ask in asks {
            // A DRF task is granted a fraction of every resource, whatever it asks for.
            let (request, uses_all) = match ask.size {
                Sizing::Replica(spec) => (spec.holds_with(0, &cluster.settings), false),
                Sizing::Task(spec) => (spec.request(), spec.drf),
            };
            for resource in [Resource::Slots, Resource::Gpus, Resource::Storage] {
                if uses_all || request[resource] > 0 {
                    axes.insert(Axis::Common(resource));
                }
            }
            axes.extend(ask.work.resources.keys().cloned().map(Axis::Named));
        }
        Self(axes.into_iter().take(AXES).collect())
    }

    pub fn name(&self, axis: usize) -> Name {
        match &self.0[axis] {
            Axis::Common(resource) => Keyword::word(*resource).into(),
            Axis::Named(name) => name.clone(),
        }
    }

    /// Turns the engine's amounts into a load. Resources that have no axis are dropped.
    pub fn load(&self, common: Amounts, named: &Resources) -> Load {
        Load(std::array::from_fn(|axis| match self.0.get(axis) {
            Some(Axis::Common(resource)) => common[*resource] as f64,
            Some(Axis::Named(name)) => {
                named.get(name).map_or(0.0, |quantity| quantity.value as f64)
            }
            None => 0.0,
        }))
    }

    pub fn capacity(&self, node: &Node) -> Load {
        self.load(node.capacity, &node.spec.resources)
    }
}
