//! The curves of memory and thread use that a forecast's chart shows.

use crate::engine::Name;
use crate::engine::model::units::Decimal;
use crate::plan::forecast::growth::Growth;
use crate::plan::search::{Bin, BinPacking, Load};

/// The use of one resource, in the groups where work grows.
#[derive(Clone, Debug)]
pub struct Trend {
    pub resource: Name,
    pub capacity: f64,
    used_now: f64,
    /// The part of today's use that grows.
    growing: f64,
}

/// The fraction that this many steps add to a size.
fn increase(factor: Decimal, steps: u64) -> f64 {
    (0..steps).fold(1.0, |product, _| product * factor.to_f64()) - 1.0
}

impl Trend {
    pub fn used_after(&self, factor: Decimal, steps: u64) -> f64 {
        self.used_now + self.growing * increase(factor, steps)
    }
}

impl Growth<'_> {
    /// The trends of memory and threads. One that grows comes first, and then the one that is
    /// fuller after `steps`.
    pub(super) fn trends(&self, packing: &mut BinPacking<'_>, steps: u64) -> Vec<Trend> {
        let is_in_growing_group =
            |bin: &&Bin| self.groups.contains(&self.cluster.nodes[bin.node].spec.group);
        let mut used_after = |steps| -> Load {
            self.resize(packing, steps);
            packing.bins.iter().filter(is_in_growing_group).map(|bin| bin.fixed + bin.load).sum()
        };
        // The growing part is measured over several steps, so that small sizes are not rounded
        // away.
        let sample_steps = steps.clamp(1, 12);
        let later = used_after(sample_steps);
        let now = used_after(0);
        let capacity: Load =
            packing.bins.iter().filter(is_in_growing_group).map(|bin| bin.capacity).sum();

        let trend = |axis: usize| Trend {
            resource: packing.axes.name(axis),
            capacity: capacity[axis],
            used_now: now[axis],
            growing: (later[axis] - now[axis]) / increase(self.factor, sample_steps),
        };
        let urgency = |trend: &Trend| {
            (trend.growing > 0.0, trend.used_after(self.factor, steps) / trend.capacity.max(1.0))
        };
        let (memory, threads) = (trend(Load::MEMORY), trend(Load::THREADS));
        if urgency(&threads) > urgency(&memory) {
            vec![threads, memory]
        } else {
            vec![memory, threads]
        }
    }
}
