//! Nodes as bins and residents as items, with every change on a trail so that it can be taken back.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::engine::diagnosis::Need;
use crate::engine::place::{Ask, WorkId};
use crate::engine::table::NodeId;
use crate::engine::{CancelToken, Cluster};
use crate::plan::search::clashes::{Clashes, Side};
use crate::plan::search::load::{Axes, Load};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    pub work: WorkId,
    pub from: NodeId,
    pub to: NodeId,
}

#[derive(Clone)]
pub struct Bin {
    pub node: NodeId,
    pub capacity: Load,
    /// What is reserved, or held by residents that are no items.
    pub fixed: Load,
    /// What items can surely take together, and what the rules would never let them pass.
    pub room: Load,
    pub most: Load,
    /// What a repair brings `load` within.
    pub(super) limit: Load,
    pub load: Load,
    pub items: Vec<usize>,
    /// How many items are at home here, wherever they are now.
    pub natives: usize,
    /// A resident that is no item, and would not simply end with the node.
    pub anchor: Option<WorkId>,
    /// A closed bin holds nothing.
    pub is_open: bool,
    /// It takes other items than its own.
    pub takes: bool,
    /// Among bins that would do, one with a lower toll is chosen. A move costs 1.
    pub toll: f64,
    /// How much an overload here counts. It grows while a repair finds no way out.
    pub(super) weights: Load,
    pub(super) per_room: Load,
    /// Its position among the overloaded.
    pub(super) listed_at: Option<usize>,
}

#[derive(Clone)]
pub(super) enum Size {
    Same(Load),
    ByNode(Arc<Need>),
}

/// What the items of one domain or job have alike.
#[derive(Clone)]
pub struct Work {
    /// `None` if the cluster does not have it.
    pub id: Option<WorkId>,
    pub(super) size: Size,
    /// No node would hold less of it.
    pub(super) least: Load,
    pub(super) shares_threads: bool,
    /// Each of its items needs a node of its own.
    pub(super) is_exclusive: bool,
    pub(super) sides: smallvec::SmallVec<[Side; 1]>,
}

#[derive(Clone)]
pub struct Item {
    pub work: usize,
    /// Where it is in the cluster. One with no home goes anywhere for nothing.
    pub home: Option<usize>,
    pub at: usize,
    pub(super) size: Load,
    /// Which of the board's lists of bins it may use.
    pub(super) choices: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Undo {
    Moved { item: usize, from: usize },
    Toggled(usize),
}

#[derive(Clone)]
pub struct Board<'a> {
    pub cluster: &'a Cluster,
    pub(super) cancel: &'a CancelToken,
    pub axes: Axes,
    /// In file order.
    pub bins: Vec<Bin>,
    pub works: Vec<Work>,
    pub items: Vec<Item>,
    /// Sorted lists of the bins whose labels, tags and taints suit some items.
    pub(super) choices: Vec<Arc<[usize]>>,
    pub(super) clashes: Clashes,
    /// One over the mean size of an item, which makes resources comparable.
    pub(super) unit: Load,
    pub(super) overloaded: Vec<usize>,
    /// How many items are away from home, and how many may be.
    pub displaced: usize,
    pub most_displaced: usize,
    /// That limit has stood in the way of a repair.
    pub was_held_back: bool,
    pub(super) trail: Vec<Undo>,
    /// Steps so far.
    pub spent: u64,
    pub(super) rng: fastrand::Rng,
}

impl Item {
    pub(super) fn is_away_at(&self, bin: usize) -> bool {
        self.home.is_some_and(|home| home != bin)
    }
}

impl Bin {
    /// As [`crate::engine::node::Node::fullness`], with `load` on it.
    pub fn fullness_with(&self, load: Load) -> f64 {
        let part = |axis: usize| match self.fixed.0[axis] + load.0[axis] {
            0.0 => 0.0,
            used => used / self.capacity.0[axis].max(1.0),
        };
        part(Load::MEMORY).max(part(Load::THREADS))
    }

    pub fn fullness(&self) -> f64 {
        self.fullness_with(self.load)
    }
}

impl Board<'_> {
    /// The steps that one question is worth: about a second, less for a handful of items, and more
    /// for very many.
    pub fn effort(&self) -> u64 {
        let (items, bins) = (self.items.len() as u64, self.bins.len() as u64);
        (30 * items.min(1000).pow(3)).min(30_000_000) + 100 * (items + bins)
    }

    /// Whether the engine replays a plan on it so quickly that several can be tried.
    pub fn is_small(&self) -> bool {
        self.items.len() + self.bins.len() <= 10_000
    }

    /// Nothing is overloaded.
    pub fn is_sound(&self) -> bool {
        self.overloaded.is_empty()
    }

    pub fn is_past(&self, end: u64) -> bool {
        self.spent >= end || self.cancel.is_cancelled()
    }

    pub fn bin_of(&self, node: NodeId) -> Option<usize> {
        self.bins.binary_search_by_key(&node, |bin| bin.node).ok()
    }

    /// Unless a fit may be exact, a replica needs a byte to spare.
    pub(super) fn size_on(&self, ask: Ask<'_>, bin: usize) -> Load {
        let settings = &self.cluster.settings;
        let mut holds = ask.holds(&self.cluster.nodes[self.bins[bin].node], settings);
        holds.memory =
            holds.memory.saturating_add((!settings.exact_fit && ask.mode().is_none()).into());
        self.axes.load(holds, &ask.work.resources)
    }

    #[inline]
    pub(super) fn size(&self, item: &Item, bin: usize) -> Load {
        match &self.works[item.work].size {
            Size::Same(load) => *load,
            Size::ByNode(need) => self.size_on(need.ask(), bin),
        }
    }

    /// Whether the bin is one that the item could be in, whatever else is there.
    pub(super) fn suits(&self, item: &Item, bin: usize) -> bool {
        let choices = &self.choices[item.choices];
        let is_choice = || choices.len() == self.bins.len() || choices.binary_search(&bin).is_ok();
        self.bins[bin].is_open && (item.home == Some(bin) || (self.bins[bin].takes && is_choice()))
    }

    pub(super) fn allows(&self, item: &Item, bin: usize) -> bool {
        self.suits(item, bin)
            && !self.clashes.forbid(&self.works[item.work].sides, Some(item.at), bin)
    }

    pub(super) fn review(&mut self, at: usize) {
        let bin = &mut self.bins[at];
        match (bin.load.fits(bin.limit), bin.listed_at) {
            (false, None) => {
                bin.listed_at = Some(self.overloaded.len());
                self.overloaded.push(at);
            }
            (true, Some(position)) => {
                bin.listed_at = None;
                self.overloaded.swap_remove(position);
                if let Some(&other) = self.overloaded.get(position) {
                    self.bins[other].listed_at = Some(position);
                }
            }
            (true, None) | (false, Some(_)) => {}
        }
    }

    pub fn set_limit(&mut self, bin: usize, limit: Load) {
        self.bins[bin].limit = limit.map(|figure| figure.max(0.0).floor());
        self.review(bin);
    }

    pub(super) fn enter(&mut self, id: usize, at: usize) {
        let size = self.size(&self.items[id], at);
        let (item, bin) = (&mut self.items[id], &mut self.bins[at]);
        (item.at, item.size, bin.load) = (at, size, bin.load + size);
        bin.items.push(id);
        self.displaced += usize::from(item.is_away_at(at));
        self.clashes.post(&self.works[item.work].sides, at, 1);
        self.review(at);
    }

    pub(super) fn leave(&mut self, id: usize) {
        let item = &self.items[id];
        let bin = &mut self.bins[item.at];
        if let Some(position) = bin.items.iter().rposition(|&other| other == id) {
            bin.items.swap_remove(position);
        }
        // Sizes too large to add exactly must leave no remainder.
        bin.load = if bin.items.is_empty() { Load::default() } else { bin.load - item.size };
        self.displaced -= usize::from(item.is_away_at(item.at));
        self.clashes.post(&self.works[item.work].sides, item.at, -1);
        self.review(item.at);
    }

    pub(super) fn put(&mut self, item: usize, bin: usize) {
        self.trail.push(Undo::Moved { item, from: self.items[item].at });
        self.leave(item);
        self.enter(item, bin);
        self.spent += 10;
    }

    pub(super) fn toggle(&mut self, bin: usize) {
        self.trail.push(Undo::Toggled(bin));
        self.bins[bin].is_open ^= true;
    }

    /// A point to [`Self::rewind`] to. Limits are not rewound.
    pub fn mark(&self) -> usize {
        self.trail.len()
    }

    pub fn rewind(&mut self, mark: usize) {
        for undo in self.trail.split_off(mark).into_iter().rev() {
            match undo {
                Undo::Moved { item, from } => {
                    self.leave(item);
                    self.enter(item, from);
                }
                Undo::Toggled(bin) => self.bins[bin].is_open ^= true,
            }
        }
    }

    /// Keeps what `change` does only if it succeeds.
    pub fn attempt(&mut self, change: impl FnOnce(&mut Self) -> bool) -> bool {
        let (mark, is_done) = (self.mark(), change(self));
        if !is_done {
            self.rewind(mark);
        }
        is_done
    }

    /// From each item's home to where it is, in no order yet. Items of one work that only trade
    /// places make no move.
    pub fn moves(&self) -> Vec<Move> {
        let mut ends = BTreeMap::<WorkId, (Vec<usize>, Vec<usize>)>::new();
        for item in self.items.iter().filter(|item| item.is_away_at(item.at)) {
            let Some((work, home)) = self.works[item.work].id.zip(item.home) else { continue };
            let (sources, targets) = ends.entry(work).or_default();
            sources.push(home);
            targets.push(item.at);
        }
        let (mut moves, node) = (Vec::new(), |bin: usize| self.bins[bin].node);
        let zone = |bin: usize| &self.cluster.nodes[node(bin)].spec.zone;
        for (work, (mut sources, mut targets)) in ends {
            let mut pair = |is_match: &dyn Fn(usize, usize) -> bool| {
                sources.retain(|&from| {
                    let to = targets
                        .iter()
                        .position(|&to| is_match(from, to))
                        .map(|at| targets.remove(at));
                    moves.extend(to.filter(|&to| to != from).map(|to| Move {
                        work,
                        from: node(from),
                        to: node(to),
                    }));
                    to.is_none()
                })
            };
            pair(&|from, to| from == to);
            pair(&|from, to| zone(from) == zone(to));
            pair(&|_, _| true);
        }
        moves
    }
}
