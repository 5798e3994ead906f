//! The bin-packing model of a cluster: nodes are bins, and replicas and tasks are items.
//!
//! Bins, items and works refer to each other by their index in the [`BinPacking`]. Every move, and
//! every opening or closing of a bin, is logged so that a failed attempt can be undone.

use std::sync::Arc;

use crate::engine::model::ask::{Ask, WorkId};
use crate::engine::model::shortage::OwnedAsk;
use crate::engine::model::table::NodeId;
use crate::engine::{CancelToken, Cluster};
use crate::plan::search::conflicts::{ConflictRole, Conflicts};
use crate::plan::search::load::{Axes, Load};

/// A node, as the search sees it.
#[derive(Clone)]
pub struct Bin {
    pub node: NodeId,
    pub capacity: Load,
    /// The load that the search cannot change: reservations, and residents that are not items.
    pub fixed: Load,
    /// The load of items that is sure to fit. Searches stay within this.
    pub room: Load,
    /// The load of items that no placement can exceed. Bounds use this. It is more than `room`
    /// where replicas may share threads or use swap.
    pub max_room: Load,
    /// The bin is overloaded while `load` is above this. It is `room` unless a planner lowers it.
    pub(super) limit: Load,
    /// The sum of the items that are in the bin now.
    pub load: Load,
    pub items: Vec<usize>,
    /// How many items have this bin as their home, wherever they are now.
    pub home_items: usize,
    /// Work that cannot be moved off the node and does not end with it, so that the node must
    /// stay.
    pub pinned_work: Option<WorkId>,
    /// A closed bin holds no items.
    pub is_open: bool,
    /// Whether items may come here from other bins.
    pub accepts_items: bool,
    /// Makes the search prefer other bins. The unit is the cost of one move.
    pub extra_cost: f64,
    /// How much an overload of each resource counts. A repair raises these when it is stuck.
    pub(super) weights: Load,
    /// One over `room`, which turns a load into a fraction of the bin.
    pub(super) per_room: Load,
    /// The bin's index in [`BinPacking::overloaded`], while it is overloaded.
    pub(super) overloaded_index: Option<usize>,
}

/// The size of one item of a work.
#[derive(Clone)]
pub(super) enum ItemSize {
    Same(Load),
    /// The size depends on the node's hardware, and is worked out for each bin.
    ByNode(Arc<OwnedAsk>),
}

/// A domain or a job: all that its items have in common.
#[derive(Clone)]
pub struct Work {
    /// `None` for work that the cluster does not have yet.
    pub id: Option<WorkId>,
    pub(super) size: ItemSize,
    /// The smallest size that an item has on any node.
    pub(super) min_size: Load,
    pub(super) shares_threads: bool,
    /// Whether each item needs a node of its own.
    pub(super) is_exclusive: bool,
    /// The rules that keep its items away from other items.
    pub(super) conflicts: smallvec::SmallVec<[ConflictRole; 1]>,
}

/// One replica or task.
#[derive(Clone)]
pub struct Item {
    pub work: usize,
    /// The bin of the node that it is on in the real cluster. An item that is yet to be placed has
    /// no home, and goes anywhere without counting as a move.
    pub home: Option<usize>,
    /// The bin that it is in now.
    pub bin: usize,
    /// Its size in that bin.
    pub(super) size: Load,
    /// The index in [`BinPacking::bin_lists`] of the bins that it may use.
    pub(super) bin_list: usize,
}

/// An entry of the undo log.
#[derive(Clone, Copy)]
pub(super) enum Undo {
    Moved {
        item: usize,
        from: usize,
    },
    /// The bin was opened or closed.
    Toggled(usize),
}

/// An assignment of items to bins, which may overload some of them.
#[derive(Clone)]
pub struct BinPacking<'a> {
    pub cluster: &'a Cluster,
    pub(super) cancel: &'a CancelToken,
    pub axes: Axes,
    /// Sorted by node id.
    pub bins: Vec<Bin>,
    pub works: Vec<Work>,
    pub items: Vec<Item>,
    /// Sorted lists of the bins whose labels, tags and taints suit an item. Items with the same
    /// rules share a list.
    pub(super) bin_lists: Vec<Arc<[usize]>>,
    pub(super) conflicts: Conflicts,
    /// One over the mean size of an item. A load times this is counted in typical items, which
    /// makes bytes and threads comparable.
    pub(super) per_typical_item: Load,
    pub(super) overloaded: Vec<usize>,
    /// How many items are away from home. Each will cost a move.
    pub displaced: usize,
    pub max_displaced: usize,
    /// Whether a repair has failed while `displaced` was at its limit.
    pub hit_move_limit: bool,
    pub(super) undo_log: Vec<Undo>,
    /// The effort that was spent so far. One step is about one look at a bin.
    pub steps: u64,
    pub(super) rng: fastrand::Rng,
}

impl Item {
    /// Whether the item would be away from home in this bin.
    pub(super) fn is_away_at(&self, bin: usize) -> bool {
        self.home.is_some_and(|home| home != bin)
    }
}

impl Bin {
    /// The node's fullness, as the engine defines it, if its items added up to `load`.
    pub fn fullness_with(&self, load: Load) -> f64 {
        let fraction = |axis: usize| match self.fixed[axis] + load[axis] {
            0.0 => 0.0,
            used => used / self.capacity[axis].max(1.0),
        };
        fraction(Load::MEMORY).max(fraction(Load::THREADS))
    }

    pub fn fullness(&self) -> f64 {
        self.fullness_with(self.load)
    }
}

impl BinPacking<'_> {
    /// The steps that one question may spend: about a second's worth, less for a handful of items,
    /// and more for very many.
    pub fn effort(&self) -> u64 {
        let (items, bins) = (self.items.len() as u64, self.bins.len() as u64);
        (30 * items.min(1000).pow(3)).min(30_000_000) + 100 * (items + bins)
    }

    /// Whether the engine replays a plan so quickly that a planner can try several.
    pub fn is_small(&self) -> bool {
        self.items.len() + self.bins.len() <= 10_000
    }

    /// Whether no bin is overloaded.
    pub fn is_feasible(&self) -> bool {
        self.overloaded.is_empty()
    }

    /// Whether a search that may go on until step `deadline` must stop now.
    pub fn must_stop(&self, deadline: u64) -> bool {
        self.steps >= deadline || self.cancel.is_cancelled()
    }

    pub fn bin_of(&self, node: NodeId) -> Option<usize> {
        self.bins.binary_search_by_key(&node, |bin| bin.node).ok()
    }

    pub fn open_bins(&self) -> impl Iterator<Item = &Bin> {
        self.bins.iter().filter(|bin| bin.is_open)
    }

    /// The size of one replica or task in a bin. Without the setting `exact_fit`, the engine wants
    /// a byte to spare beside a replica, so that byte is added.
    pub(super) fn size_on(&self, ask: Ask<'_>, bin: usize) -> Load {
        let settings = &self.cluster.settings;
        let mut holds = ask.holds(&self.cluster.nodes[self.bins[bin].node], settings);
        let is_replica = ask.mode().is_none();
        if is_replica && !settings.exact_fit {
            holds.memory = holds.memory.saturating_add(1);
        }
        self.axes.load(holds, &ask.work.resources)
    }

    #[inline]
    pub(super) fn size(&self, item: &Item, bin: usize) -> Load {
        match &self.works[item.work].size {
            ItemSize::Same(load) => *load,
            ItemSize::ByNode(need) => self.size_on(need.ask(), bin),
        }
    }

    /// Whether the item may be in the bin, if size and other items are left aside.
    pub(super) fn suits(&self, item: &Item, bin: usize) -> bool {
        if !self.bins[bin].is_open {
            return false;
        }
        let list = &self.bin_lists[item.bin_list];
        let is_listed = || list.len() == self.bins.len() || list.binary_search(&bin).is_ok();
        item.home == Some(bin) || (self.bins[bin].accepts_items && is_listed())
    }

    /// Whether every rule but size lets the item move to the bin.
    pub(super) fn allows(&self, item: &Item, bin: usize) -> bool {
        self.suits(item, bin)
            && !self.conflicts.forbid(&self.works[item.work].conflicts, Some(item.bin), bin)
    }

    /// Whether the bin would stay within its limit with the item added.
    pub(super) fn has_room_for(&self, item: &Item, bin: usize) -> bool {
        (self.bins[bin].load + self.size(item, bin)).fits(self.bins[bin].limit)
    }

    /// Brings the list of overloaded bins up to date after a bin's load or limit has changed.
    pub(super) fn update_overloaded(&mut self, index: usize) {
        let bin = &mut self.bins[index];
        match (bin.load.fits(bin.limit), bin.overloaded_index) {
            (false, None) => {
                bin.overloaded_index = Some(self.overloaded.len());
                self.overloaded.push(index);
            }
            (true, Some(position)) => {
                bin.overloaded_index = None;
                self.overloaded.swap_remove(position);
                if let Some(&swapped) = self.overloaded.get(position) {
                    self.bins[swapped].overloaded_index = Some(position);
                }
            }
            (true, None) | (false, Some(_)) => {}
        }
    }

    pub fn set_limit(&mut self, bin: usize, limit: Load) {
        self.bins[bin].limit = limit.map(|amount| amount.max(0.0).floor());
        self.update_overloaded(bin);
    }

    /// Adds an item that is in no bin to a bin. This is not logged.
    pub(super) fn insert(&mut self, id: usize, to: usize) {
        let size = self.size(&self.items[id], to);
        let (item, bin) = (&mut self.items[id], &mut self.bins[to]);
        item.bin = to;
        item.size = size;
        bin.load = bin.load + size;
        bin.items.push(id);
        self.displaced += usize::from(item.is_away_at(to));
        self.conflicts.count(&self.works[item.work].conflicts, to, 1);
        self.update_overloaded(to);
    }

    /// Takes an item out of its bin. This is not logged.
    fn remove(&mut self, id: usize) {
        let item = &self.items[id];
        let bin = &mut self.bins[item.bin];
        if let Some(position) = bin.items.iter().rposition(|&other| other == id) {
            bin.items.swap_remove(position);
        }
        // Sums of huge sizes are rounded, and an empty bin must not keep the rounding error.
        bin.load = if bin.items.is_empty() { Load::default() } else { bin.load - item.size };
        self.displaced -= usize::from(item.is_away_at(item.bin));
        self.conflicts.count(&self.works[item.work].conflicts, item.bin, -1);
        self.update_overloaded(item.bin);
    }

    pub(super) fn move_item(&mut self, item: usize, to: usize) {
        self.undo_log.push(Undo::Moved { item, from: self.items[item].bin });
        self.remove(item);
        self.insert(item, to);
        self.steps += 10;
    }

    /// Opens a closed bin, or closes an open one. The caller must move a closed bin's items out.
    pub(super) fn toggle(&mut self, bin: usize) {
        self.undo_log.push(Undo::Toggled(bin));
        self.bins[bin].is_open = !self.bins[bin].is_open;
    }

    pub fn open(&mut self, bin: usize) {
        if !self.bins[bin].is_open {
            self.toggle(bin);
        }
    }

    /// The present position in the undo log, to [roll back](Self::roll_back) to later.
    pub fn checkpoint(&self) -> usize {
        self.undo_log.len()
    }

    /// Undoes the moves, openings and closings since the checkpoint. Limits stay as they are.
    pub fn roll_back(&mut self, checkpoint: usize) {
        for undo in self.undo_log.split_off(checkpoint).into_iter().rev() {
            match undo {
                Undo::Moved { item, from } => {
                    self.remove(item);
                    self.insert(item, from);
                }
                Undo::Toggled(bin) => self.bins[bin].is_open = !self.bins[bin].is_open,
            }
        }
    }

    /// Runs `change`, and rolls it back if it returns false.
    pub fn attempt(&mut self, change: impl FnOnce(&mut Self) -> bool) -> bool {
        let checkpoint = self.checkpoint();
        let succeeded = change(self);
        if !succeeded {
            self.roll_back(checkpoint);
        }
        succeeded
    }
}
