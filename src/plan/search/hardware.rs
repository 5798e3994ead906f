//! The size of a work's items, which may depend on the node.

use std::sync::Arc;

use crate::engine::diagnosis::Need;
use crate::engine::ledger::Amounts;
use crate::engine::place::{Ask, Sizing, WorkId};
use crate::engine::units::Decimal;
use crate::plan::search::board::{Board, Size, Work};

/// What a replica's size depends on, over all the bins.
pub(super) struct Hardware {
    least_ratio: Decimal,
    least_ram: u64,
    has_one_ratio: bool,
    has_one_ram: bool,
}

impl Hardware {
    pub fn of(board: &Board<'_>) -> Self {
        let nodes = || board.bins.iter().map(|bin| &board.cluster.nodes[bin.node]);
        let least_ratio = nodes().map(|node| node.memory_ratio).min().unwrap_or_default();
        let least_ram = nodes().map(|node| node.usable_ram).min().unwrap_or_default();
        let has_one_ratio = nodes().all(|node| node.memory_ratio == least_ratio);
        Self {
            least_ratio,
            least_ram,
            has_one_ratio,
            has_one_ram: nodes().all(|node| node.usable_ram == least_ram),
        }
    }

    pub fn work(&self, board: &Board<'_>, id: Option<WorkId>, ask: Ask<'_>) -> Work {
        let settings = &board.cluster.settings;
        let (least, varies, is_exclusive, shares_threads): (Amounts, _, _, _) = match ask.size {
            Sizing::Replica(spec) => {
                let least =
                    spec.holds_with(spec.footprint(self.least_ratio, self.least_ram), settings);
                let is_alike = self.has_one_ratio && (self.has_one_ram || spec.cache > 0);
                (least, spec.memory.is_none() && !is_alike, true, spec.oversubscribe)
            }
            Sizing::Task(spec) => (spec.request(), spec.drf, spec.gang, false),
        };
        let size = match varies || board.bins.is_empty() {
            true => Size::ByNode(Arc::new(Need::like(ask))),
            false => Size::Same(board.size_on(ask, 0)),
        };
        let least = board.axes.load(least, &ask.work.resources);
        Work { id, size, least, shares_threads, is_exclusive, sides: Default::default() }
    }
}
