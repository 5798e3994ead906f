//! Works out the size of a work's items. A replica's memory may depend on its node's memory ratio
//! and RAM, and a DRF task takes a fraction of its node.

use std::sync::Arc;

use crate::engine::model::ask::{Ask, Sizing, WorkId};
use crate::engine::model::shortage::OwnedAsk;
use crate::engine::model::units::Decimal;
use crate::plan::search::load::Load;
use crate::plan::search::packing::{BinPacking, ItemSize, Work};

/// A summary of the node properties that a replica's size depends on, over all the bins.
pub(super) struct Hardware {
    min_ratio: Decimal,
    min_ram: u64,
    has_one_ratio: bool,
    has_one_ram: bool,
}

impl Hardware {
    pub fn of(packing: &BinPacking<'_>) -> Self {
        let nodes = || packing.bins.iter().map(|bin| &packing.cluster.nodes[bin.node]);
        let min_ratio = nodes().map(|node| node.memory_ratio).min().unwrap_or_default();
        let min_ram = nodes().map(|node| node.usable_ram).min().unwrap_or_default();
        Self {
            min_ratio,
            min_ram,
            has_one_ratio: nodes().all(|node| node.memory_ratio == min_ratio),
            has_one_ram: nodes().all(|node| node.usable_ram == min_ram),
        }
    }

    /// Describes a domain or job for the packing. Its conflicts are added later.
    pub fn work(&self, packing: &BinPacking<'_>, id: Option<WorkId>, ask: Ask<'_>) -> Work {
        let (min_amounts, depends_on_node) = match ask.size {
            Sizing::Replica(spec) => {
                let min_memory = spec.footprint(self.min_ratio, self.min_ram);
                // A replica that states no cache takes a fraction of its node's RAM for one.
                let formula_is_constant =
                    self.has_one_ratio && (self.has_one_ram || spec.cache > 0);
                (
                    spec.holds_with(min_memory, &packing.cluster.settings),
                    spec.memory.is_none() && !formula_is_constant,
                )
            }
            Sizing::Task(spec) => (spec.request(), spec.drf),
        };
        let (is_exclusive, shares_threads) = match ask.size {
            Sizing::Replica(spec) => (true, spec.oversubscribe),
            Sizing::Task(spec) => (spec.gang, false),
        };
        let size = if depends_on_node || packing.bins.is_empty() {
            ItemSize::ByNode(Arc::new(OwnedAsk::like(ask)))
        } else {
            ItemSize::Same(packing.size_on(ask, 0))
        };
        let min_size = packing.axes.load(min_amounts, &ask.work.resources);
        Work { id, size, min_size, shares_threads, is_exclusive, conflicts: Default::default() }
    }
}

impl BinPacking<'_> {
    /// Updates [`Self::per_typical_item`] after the items have changed.
    pub(super) fn measure_typical_item(&mut self) {
        let users =
            |axis: usize| self.items.iter().filter(|item| item.size[axis] > 0.0).count() as f64;
        let total: Load = self.items.iter().map(|item| item.size).sum();
        self.per_typical_item = Load(std::array::from_fn(users)) * total.inverse();
    }

    /// Gives the items of each work the size that `resized` returns for it, if any. The items stay
    /// in their bins, which may become overloaded.
    pub fn resize(&mut self, resized: &dyn Fn(WorkId) -> Option<OwnedAsk>) {
        let hardware = Hardware::of(self);
        for work in 0..self.works.len() {
            let id = self.works[work].id;
            if let Some(need) = id.and_then(resized) {
                let Work { size, min_size, .. } = hardware.work(self, id, need.ask());
                self.works[work].size = size;
                self.works[work].min_size = min_size;
            }
        }
        for bin in 0..self.bins.len() {
            for &id in &self.bins[bin].items {
                self.items[id].size = self.size(&self.items[id], bin);
            }
            self.bins[bin].load = self.bins[bin].items.iter().map(|&id| self.items[id].size).sum();
            self.update_overloaded(bin);
        }
        self.measure_typical_item();
    }
}
