//! Bounds that no plan can beat: on waves, on fullness and on moves.
//!
//! Each bound drops every rule but one: the items, at their smallest sizes, must fit the bins in
//! total. Bounds on a price are in `cover.rs` and `patterns.rs`.

use crate::engine::model::ask::WorkId;
use crate::plan::search::cover::{TOLERANCE, gcd, supply};
use crate::plan::search::load::{AXES, Load};
use crate::plan::search::packing::{Bin, BinPacking, Work};
use crate::plan::survive::is_in_every_zone;
use crate::sort::StableSort;

/// How to count the threads of replicas that oversubscribe, and so may share threads with each
/// other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SharedThreads {
    /// In full, as the search and a node's fullness do.
    Counted,
    /// As nothing, so that a bound on what can fit stays true.
    Ignored,
}

fn running_sums(amounts: &[f64]) -> impl Iterator<Item = f64> {
    amounts.iter().scan(0.0, |sum, amount| {
        *sum += amount;
        Some(*sum)
    })
}

impl BinPacking<'_> {
    /// The smallest size that each item has on any node.
    pub(super) fn min_sizes(&self, shared: SharedThreads) -> impl Iterator<Item = Load> {
        self.items.iter().map(move |item| {
            let work = &self.works[item.work];
            let mut size = work.min_size;
            if work.shares_threads && shared == SharedThreads::Ignored {
                size[Load::THREADS] = 0.0;
            }
            size
        })
    }

    /// The least that all the items need together.
    pub fn demand(&self, shared: SharedThreads) -> Load {
        self.min_sizes(shared).sum()
    }

    /// The size of the item with most memory, and of the item with most threads.
    fn largest_sizes(&self, shared: SharedThreads) -> impl Iterator<Item = Load> {
        [Load::MEMORY, Load::THREADS].into_iter().filter_map(move |axis| {
            self.min_sizes(shared).max_by(|a, b| a[axis].total_cmp(&b[axis]))
        })
    }

    /// The greatest common divisor of the items' sizes. A bin can only be filled in multiples of
    /// this.
    pub(super) fn granularity(&self, shared: SharedThreads) -> Load {
        let divisors =
            self.min_sizes(shared).fold(Load::default(), |divisors, size| size.zip(divisors, gcd));
        divisors.map(|divisor| divisor.max(1.0))
    }

    /// The fewest bins that the items need, however large the bins are. Each replica of a domain
    /// needs a bin of its own.
    pub fn min_bins(&self) -> usize {
        let mut item_counts = vec![0; self.works.len()];
        for item in &self.items {
            item_counts[item.work] += 1;
        }
        let bins_needed = |(work, items): (&Work, usize)| {
            if work.is_exclusive {
                items
            } else if work.min_size == Load::default() {
                0
            } else {
                items.min(1)
            }
        };
        self.works.iter().zip(item_counts).map(bins_needed).max().unwrap_or(0)
    }

    /// The most room that the open bins can have left once they hold all the items.
    pub fn slack(&self) -> Load {
        let room: Load = self.open_bins().map(|bin| bin.max_room).sum();
        room - self.demand(SharedThreads::Ignored) * Load::all(1.0 - TOLERANCE)
    }

    /// The load in one zone of the domains that have a replica in every zone. If a zone is lost,
    /// those replicas have nowhere to go, and so need no room.
    pub fn zone_bound_demand(&self) -> Load {
        let is_zone_bound =
            |work: &&Work| work.id.is_some_and(|id| is_in_every_zone(self.cluster, id));
        self.works.iter().filter(is_zone_bound).map(|work| work.min_size).sum()
    }

    /// A quick test. If it is false, no packing fits: the items are too much in total, or the
    /// largest fits no bin.
    pub fn may_fit(&self) -> bool {
        let has_bin = |size: Load| self.open_bins().any(|bin| size.fits(bin.max_room));
        Load::default().fits(self.slack())
            && self.largest_sizes(SharedThreads::Ignored).all(has_bin)
    }

    /// Leaves work that need not be placed out of all bounds. Returns whether there is such work.
    pub fn exclude_from_bounds(&mut self, is_optional: &dyn Fn(WorkId) -> bool) -> bool {
        let mut has_excluded = false;
        for work in self.works.iter_mut().filter(|work| work.id.is_some_and(is_optional)) {
            work.min_size = Load::default();
            work.is_exclusive = false;
            has_excluded = true;
        }
        has_excluded
    }

    /// The fewest waves that can take each of these bins out once, while the other bins hold all
    /// the items.
    pub fn min_waves(&self, bins: &[usize]) -> usize {
        let slack = supply(self.slack(), self.bins.len().saturating_sub(self.min_bins()) as f64);
        let waves = |axis: usize| {
            let mut sizes: Vec<_> =
                bins.iter().map(|&bin| supply(self.bins[bin].max_room, 1.0)[axis]).collect();
            sizes.stable_sort_by(f64::total_cmp);
            // A wave must fit into the slack. That limits both its number of bins and its total
            // size.
            let max_at_once =
                running_sums(&sizes).take_while(|&sum| sum <= slack[axis]).count().max(1);
            let by_size = (sizes.iter().sum::<f64>() / slack[axis].max(1.0) * (1.0 - TOLERANCE))
                .ceil() as usize;
            bins.len().div_ceil(max_at_once).max(by_size).min(bins.len())
        };
        (0..=AXES).map(waves).max().unwrap_or(0)
    }

    /// No packing leaves the fullest of these bins less full than this. The bins must be the ones
    /// that hold all the items.
    pub fn min_fullness(&self, bins: &[usize]) -> f64 {
        let granularity = self.granularity(SharedThreads::Counted);
        let demand = self.demand(SharedThreads::Counted);
        let bins = || bins.iter().map(|&bin| &self.bins[bin]);
        let holds_all_at = |fullness: f64| {
            let usable = |bin: &Bin| {
                let room = (bin.capacity * Load::all(fullness)).excess_over(bin.fixed);
                room.zip(granularity, |room, unit| (room * (1.0 + TOLERANCE) / unit).floor() * unit)
            };
            let room: Load = bins().map(usable).sum();
            [Load::MEMORY, Load::THREADS]
                .iter()
                .all(|&axis| room[axis] >= demand[axis] * (1.0 - TOLERANCE))
        };

        // Bisect for the fullness at which the bins have enough room in total.
        let mut low = 0.0;
        let mut high = bins().map(Bin::fullness).fold(0.0, f64::max);
        for _ in 0..24 {
            let middle = f64::midpoint(low, high);
            if holds_all_at(middle) { high = middle } else { low = middle }
        }

        // The largest item must go somewhere, and each bin keeps its fixed load.
        let in_best_bin = |size: Load| bins().map(|bin| bin.fullness_with(size)).reduce(f64::min);
        let by_largest_item = self.largest_sizes(SharedThreads::Counted).filter_map(in_best_bin);
        let by_fixed_load = bins().map(|bin| bin.fullness_with(Load::default()));
        by_largest_item.chain(by_fixed_load).fold(low, f64::max)
    }

    /// The fewest placed items that must leave a bin before one more item of `work` fits. `None` if
    /// it would not fit the emptied bin either.
    fn min_items_to_leave(&self, work: usize, bin: usize) -> Option<usize> {
        let (bin, work) = (&self.bins[bin], &self.works[work]);
        let placed =
            || bin.items.iter().map(|&id| &self.items[id]).filter(|item| item.home.is_some());
        let load: Load = placed().map(|item| self.works[item.work].min_size).sum();
        let excess = (load + work.min_size).excess_over(bin.max_room);
        let shares_threads =
            work.shares_threads || placed().any(|item| self.works[item.work].shares_threads);

        let mut count = 0;
        for axis in (0..AXES).filter(|&axis| axis != Load::THREADS || !shares_threads) {
            let mut sizes: Vec<_> = placed().map(|item| item.size[axis]).collect();
            sizes.stable_sort_by(|a, b| b.total_cmp(a));
            let mut freed = [0.0].into_iter().chain(running_sums(&sizes));
            count = freed.position(|freed| freed >= excess[axis])?.max(count);
        }
        Some(count)
    }

    /// The fewest moves that could make room for the unplaced items, which must be of one work.
    /// `None` if no moves could.
    pub fn min_moves(&self) -> Option<usize> {
        let mut unplaced = self.items.iter().filter(|item| item.home.is_none());
        let Some(first) = unplaced.next() else { return Some(0) };
        let bins_needed =
            if self.works[first.work].is_exclusive { 1 + unplaced.count() } else { 1 };
        let mut moves_by_bin: Vec<_> = (0..self.bins.len())
            .filter_map(|bin| self.min_items_to_leave(first.work, bin))
            .collect();
        moves_by_bin.sort_unstable();
        Some(moves_by_bin.get(..bins_needed)?.iter().sum())
    }
}
