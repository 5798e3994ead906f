//! The curves of memory and thread use that a forecast's chart shows.

use std::collections::BTreeMap;

use crate::engine::Name;
use crate::plan::forecast::growth::Growth;
use crate::plan::search::{Bin, BinPacking, Load};
use crate::usage::Metric;

/// The use of one resource, in the groups where work grows.
#[derive(Clone, Debug)]
pub struct Trend {
    pub metric: Metric,
    pub resource: Name,
    pub capacity: f64,
    used_now: f64,
    parts: Vec<GrowingPart>,
}

/// The part of one group's use today that grows, and the factor of each step.
#[derive(Clone, Debug)]
struct GrowingPart {
    size: f64,
    factor: f64,
}

/// The fraction that this many steps add to a size.
fn increase(factor: f64, steps: u64) -> f64 {
    (0..steps).fold(1.0, |product, _| product * factor) - 1.0
}

impl Trend {
    pub fn used_after(&self, steps: u64) -> f64 {
        let added = self.parts.iter().map(|part| part.size * increase(part.factor, steps));
        self.used_now + added.sum::<f64>()
    }
}

impl Growth<'_> {
    /// The trends of memory and threads. One that grows comes first, and then the one that is
    /// fuller at the step after `steps`, which is the first that does not fit.
    pub(super) fn trends(&self, packing: &mut BinPacking<'_>, steps: u64) -> Vec<Trend> {
        let group_of = |bin: &Bin| &self.cluster.nodes[bin.node].spec.group;
        let is_in_growing_group = |bin: &&Bin| self.groups.contains(group_of(bin));
        let mut used_after = |steps| {
            self.resize(packing, steps);
            let mut by_group = BTreeMap::<&Name, Load>::new();
            for bin in packing.bins.iter().filter(is_in_growing_group) {
                let used = by_group.entry(group_of(bin)).or_insert(Load::all(0.0));
                *used = *used + bin.fixed + bin.load;
            }
            by_group
        };
        // The growing part is measured over several steps, so that small sizes are not rounded
        // away. A measured rate may be tiny, and needs more of them.
        let sample_steps =
            steps.clamp(1, if self.rate.measured(None).is_some() { 100 } else { 12 });
        let later = used_after(sample_steps);
        let now = used_after(0);
        let capacity: Load =
            packing.bins.iter().filter(is_in_growing_group).map(|bin| bin.capacity).sum();

        let trend = |metric: Metric, axis: usize| {
            let mut parts = Vec::new();
            for ((&group, now), later) in now.iter().zip(later.values()) {
                let factor = self.rate.step_factor(Some(group), metric, self.every);
                let size = (later[axis] - now[axis]) / increase(factor, sample_steps);
                if factor > 1.0 && size > 0.0 {
                    parts.push(GrowingPart { size, factor });
                }
            }
            Trend {
                metric,
                resource: packing.axes.name(axis),
                capacity: capacity[axis],
                used_now: now.values().map(|used| used[axis]).sum(),
                parts,
            }
        };
        let urgency = |trend: &Trend| {
            (!trend.parts.is_empty(), trend.used_after(steps + 1) / trend.capacity.max(1.0))
        };
        let (memory, threads) =
            (trend(Metric::Memory, Load::MEMORY), trend(Metric::Cpu, Load::THREADS));
        if urgency(&threads) > urgency(&memory) {
            vec![threads, memory]
        } else {
            vec![memory, threads]
        }
    }
}
