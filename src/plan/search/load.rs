//! Amounts of several resources at once, in a form that is quick to add and compare.

use std::collections::BTreeSet;
use std::ops::{Add, Mul, Sub};

use crate::engine::ledger::{Amounts, Resource};
use crate::engine::node::Node;
use crate::engine::place::{Ask, Sizing};
use crate::engine::work::Resources;
use crate::engine::{Cluster, Name};

pub const AXES: usize = 6;

/// Whole numbers, which a float holds exactly up to 8 PiB.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Load(pub [f64; AXES]);

impl Load {
    pub const MEMORY: usize = 0;
    pub const THREADS: usize = 1;

    pub fn all(figure: f64) -> Self {
        Self([figure; AXES])
    }

    pub fn map(self, change: impl Fn(f64) -> f64) -> Self {
        Self(self.0.map(change))
    }

    pub fn zip(self, other: Self, join: impl Fn(f64, f64) -> f64) -> Self {
        Self(std::array::from_fn(|axis| join(self.0[axis], other.0[axis])))
    }

    pub fn dot(self, other: Self) -> f64 {
        let [a, b, c, d, e, f] = (self * other).0;
        (a + c + e) + (b + d + f)
    }

    /// How far it passes `limit`.
    pub fn beyond(self, limit: Self) -> Self {
        self.zip(limit, |load, limit| if load > limit { load - limit } else { 0.0 })
    }

    pub fn fits(self, limit: Self) -> bool {
        self.0.iter().zip(limit.0).all(|(&load, limit)| load <= limit)
    }

    /// One over each figure, and 0 for 0.
    pub fn inverse(self) -> Self {
        self.map(|figure| if figure > 0.0 { 1.0 / figure } else { 0.0 })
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

/// Which resource each figure of a [`Load`] is: memory, threads, and the first four others that any
/// work asks for.
#[derive(Clone, Debug)]
pub struct Axes(Vec<Axis>);

impl Axes {
    pub fn new<'a>(cluster: &Cluster, asks: impl Iterator<Item = Ask<'a>>) -> Self {
        let mut axes = BTreeSet::from([Resource::Memory, Resource::Threads].map(Axis::Common));
        for ask in asks {
            let (least, takes_all) = match ask.size {
                Sizing::Replica(spec) => (spec.holds_with(0, &cluster.settings), false),
                Sizing::Task(spec) => (spec.request(), spec.drf),
            };
            let others = [Resource::Slots, Resource::Gpus, Resource::Storage].into_iter();
            axes.extend(
                others.filter(|&resource| takes_all || least[resource] > 0).map(Axis::Common),
            );
            axes.extend(ask.work.resources.keys().cloned().map(Axis::Named));
        }
        Self(axes.into_iter().take(AXES).collect())
    }

    pub fn name(&self, axis: usize) -> Name {
        match &self.0[axis] {
            Axis::Common(resource) => crate::engine::settings::Keyword::word(*resource).into(),
            Axis::Named(name) => name.clone(),
        }
    }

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
