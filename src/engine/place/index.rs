//! Finds the best nodes of a group without visiting them all.
//!
//! Up nodes sit in a persistent binary trie. Its key puts nodes together that have the same
//! leaders, size class and free threads, and orders those by file order. Every branch knows the
//! best that any node below it could offer, so a search skips a branch that cannot beat what it
//! already has. The key only affects speed, never the answer.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use imbl::OrdMap;

use crate::engine::Cluster;
use crate::engine::jobs::Tariff;
use crate::engine::labels::Selector;
use crate::engine::ledger::PerResource;
use crate::engine::node::{Free, Mode, Node};
use crate::engine::place::WorkId;
use crate::engine::place::rank::Space;
use crate::engine::table::{Id, NodeId};
use crate::engine::units::{Bytes, CORE, Decimal, Name};

const UNRESTRICTED: u64 = 1 << 63;

/// For each figure, the most favourable value among some nodes.
#[derive(Clone, Copy, Debug)]
pub struct Reach {
    pub free: Free,
    pub fewest_free_slots: i64,
    pub memory_ratio: Decimal,
    pub usable_ram: Bytes,
    pub leaders: u32,
    pub first: NodeId,
    /// If they all have the same.
    pub tariff: Option<Tariff>,
    /// Of any one named resource.
    pub most_named: u64,
    /// A bit for each of the selectors that the index knows.
    pub selected: u64,
    /// All of them have a taint.
    pub is_tainted: bool,
    pub space: Space,
    tags: u64,
    modes: u8,
}

/// A bit for each tag. Two tags may share one, which costs a wasted visit and no more.
pub fn tag_bits(tags: &[Name]) -> u64 {
    let bit = |tag: &Name| {
        tag.bytes().fold(0u64, |hash, byte| hash.wrapping_mul(131).wrapping_add(byte.into())) % 63
    };
    tags.iter().fold(0, |bits, tag| bits | 1 << bit(tag))
}

impl Reach {
    pub fn of(id: NodeId, node: &Node, selected: u64) -> Self {
        let free = node.free();
        Self {
            free,
            fewest_free_slots: if free.all.slots > 0 { free.all.slots } else { i64::MAX },
            memory_ratio: node.memory_ratio,
            usable_ram: node.usable_ram,
            leaders: node.ledger.leaders,
            first: id,
            tariff: Some(Tariff::of(node)),
            most_named: node
                .spec
                .resources
                .keys()
                .map(|name| node.free_of(name))
                .max()
                .unwrap_or(0),
            selected,
            is_tainted: !node.spec.taints.is_empty(),
            space: Space::of(node, &free),
            tags: tag_bits(&node.spec.tags) | if node.spec.restricted { 0 } else { UNRESTRICTED },
            modes: 1 << node.spec.mode as u8,
        }
    }

    fn join(&self, other: &Self) -> Self {
        Self {
            free: Free {
                all: PerResource::from_fn(|r| self.free.all[r].max(other.free.all[r])),
                ram: self.free.ram.max(other.free.ram),
                unheld_threads: self.free.unheld_threads.max(other.free.unheld_threads),
            },
            fewest_free_slots: self.fewest_free_slots.min(other.fewest_free_slots),
            memory_ratio: self.memory_ratio.min(other.memory_ratio),
            usable_ram: self.usable_ram.min(other.usable_ram),
            leaders: self.leaders.min(other.leaders),
            first: self.first.min(other.first),
            tariff: self.tariff.filter(|_| self.tariff == other.tariff),
            most_named: self.most_named.max(other.most_named),
            selected: self.selected | other.selected,
            is_tainted: self.is_tainted && other.is_tainted,
            space: self.space.join(other.space),
            tags: self.tags | other.tags,
            modes: self.modes | other.modes,
        }
    }

    /// `on` is the `tag_bits` of the work.
    pub fn may_admit(&self, on: u64) -> bool {
        self.tags & if on == 0 { UNRESTRICTED } else { on } != 0
    }

    pub fn has_mode(&self, mode: Mode) -> bool {
        self.modes & 1 << mode as u8 != 0
    }
}

fn key(id: NodeId, node: &Node) -> u64 {
    let leaders = u64::from(node.ledger.leaders).min(0xfff);
    let class = u64::from(node.usable_ram.max(1).ilog2()) << 2
        | (node.memory_ratio.0 / (Decimal::SCALE / 2)) & 3;
    let threads = (node.free().all.threads.max(0) as u64 / CORE).min(0xfff);
    leaders << 52 | class << 44 | threads << 32 | id.position() as u64
}

#[derive(Clone, Debug)]
struct Branch {
    /// The key of a leaf; for a fork, of any leaf that was ever below it.
    key: u64,
    reach: Reach,
    /// The highest bit in which the two sides differ, and the sides.
    fork: Option<(u32, [Arc<Branch>; 2])>,
}

fn side(key: u64, bit: u32) -> usize {
    (key >> bit & 1) as usize
}

impl Branch {
    fn insert(this: &mut Arc<Self>, key: u64, reach: Reach) {
        let differs = (this.key ^ key).checked_ilog2().unwrap_or(0);
        if this.fork.as_ref().is_some_and(|(bit, _)| differs <= *bit) {
            let branch = Arc::make_mut(this);
            branch.reach = branch.reach.join(&reach);
            if let Some((bit, sides)) = &mut branch.fork {
                Self::insert(&mut sides[side(key, *bit)], key, reach);
            }
        } else {
            let mut sides = [Arc::new(Self { key, reach, fork: None }), this.clone()];
            sides.rotate_left(side(key, differs));
            *this = Arc::new(Self {
                key,
                reach: this.reach.join(&reach),
                fork: Some((differs, sides)),
            });
        }
    }

    /// Removes a leaf from below a fork.
    fn remove(this: &mut Arc<Self>, key: u64) {
        let Some((bit, sides)) = &this.fork else { return };
        let at = side(key, *bit);
        if sides[at].fork.is_none() {
            *this = sides[1 - at].clone();
            return;
        }
        let branch = Arc::make_mut(this);
        if let Some((_, sides)) = &mut branch.fork {
            Self::remove(&mut sides[at], key);
            branch.reach = sides[0].reach.join(&sides[1].reach);
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Trie(Option<Arc<Branch>>);

impl Trie {
    fn insert(&mut self, key: u64, reach: Reach) {
        match &mut self.0 {
            Some(root) => Branch::insert(root, key, reach),
            None => self.0 = Some(Arc::new(Branch { key, reach, fork: None })),
        }
    }

    fn remove(&mut self, key: u64) {
        match &mut self.0 {
            Some(root) if root.fork.is_some() => Branch::remove(root, key),
            _ => self.0 = None,
        }
    }
}

/// The `count` passing nodes of some tries with the highest scores, best first and in file order
/// among equals.
///
/// `bound` gives a score that no node within the reach can beat, or `None` if none can pass.
/// `exact` is asked about the reach of one node, and has the last word.
pub fn best<'t, S: Ord + Copy>(
    tries: impl IntoIterator<Item = &'t Trie>,
    count: usize,
    bound: impl Fn(&Reach) -> Option<S>,
    exact: impl Fn(&Reach) -> Option<S>,
) -> Vec<NodeId> {
    let rate = |branch: &Branch| Some((bound(&branch.reach)?, Reverse(branch.reach.first)));
    let (mut found, mut open) = (BinaryHeap::new(), Vec::with_capacity(64));
    let roots = tries.into_iter().filter_map(|trie| trie.0.as_deref()).filter(|_| count > 0);
    open.extend(roots.filter_map(|root| Some((rate(root)?, root))));
    open.sort_by_key(|&(score, _)| score);
    while let Some((score, branch)) = open.pop() {
        if found.len() == count && found.peek().is_some_and(|Reverse(worst)| score <= *worst) {
            continue;
        }
        if let Some((_, [left, right])) = &branch.fork {
            let mut sides = [(rate(left), &**left), (rate(right), &**right)];
            sides.sort_by_key(|&(score, _)| score);
            open.extend(sides.into_iter().filter_map(|(score, side)| Some((score?, side))));
        } else if let Some(score) = exact(&branch.reach) {
            found.push(Reverse((score, Reverse(branch.reach.first))));
            if found.len() > count {
                found.pop();
            }
        }
    }
    found.into_sorted_vec().into_iter().map(|Reverse((_, Reverse(id)))| id).collect()
}

/// The up nodes of a group. One that has a zone is in two tries, so that a search can keep to some
/// zones.
#[derive(Clone, Debug, Default)]
pub struct Index {
    pub unzoned: Trie,
    pub zoned: Trie,
    pub by_zone: OrdMap<Name, Trie>,
    /// The first `where` selectors that work came with, but for those that few nodes pass. Each
    /// has a bit.
    selectors: Arc<[Selector]>,
}

impl Index {
    pub fn insert(&mut self, id: NodeId, node: &Node) {
        let passed =
            self.selectors.iter().enumerate().filter(|(_, selector)| node.is_selected(selector));
        let (key, reach) =
            (key(id, node), Reach::of(id, node, passed.fold(0, |bits, (at, _)| bits | 1 << at)));
        let Some(zone) = &node.spec.zone else { return self.unzoned.insert(key, reach) };
        self.zoned.insert(key, reach);
        self.by_zone.entry(zone.clone()).or_default().insert(key, reach);
    }

    /// `node` must be as it was when it was inserted.
    pub fn remove(&mut self, id: NodeId, node: &Node) {
        let key = key(id, node);
        let Some(zone) = &node.spec.zone else { return self.unzoned.remove(key) };
        self.zoned.remove(key);
        if let Some(trie) = self.by_zone.get_mut(zone) {
            trie.remove(key);
            if trie.0.is_none() {
                self.by_zone.remove(zone);
            }
        }
    }

    pub fn bit_of(&self, selector: &Selector) -> Option<u64> {
        self.selectors.iter().position(|known| known == selector).map(|at| 1 << at)
    }

    fn emptied(&self) -> Self {
        Self { selectors: self.selectors.clone(), ..Self::default() }
    }

    pub fn has_free_slot(&self) -> bool {
        [&self.unzoned, &self.zoned]
            .iter()
            .flat_map(|trie| &trie.0)
            .any(|root| root.reach.free.all.slots > 0)
    }
}

impl Cluster {
    fn fill_index(&mut self, group: &Name) {
        let mut index = self.groups[group].index.emptied();
        self.nodes_of(group)
            .filter(|(_, node)| node.is_up())
            .for_each(|(id, node)| index.insert(id, node));
        self.group_mut(group).index = index;
    }

    /// Lets searches skip the nodes that this work's `where` rules out. While `loading`, the index
    /// is still empty.
    pub(in crate::engine) fn index_selector(&mut self, id: WorkId, loading: bool) {
        let ask = self.ask(id);
        let (selector, Some(group)) = (&ask.work.selector, self.groups.get(ask.group)) else {
            return;
        };
        let known = &group.index.selectors;
        let is_rare =
            || group.directory.rarest(selector).is_some_and(|marks| group.has_few(&marks));
        if selector.is_empty()
            || known.len() >= u64::BITS as usize
            || known.contains(selector)
            || is_rare()
        {
            return;
        }
        let (name, selectors) =
            (ask.group.clone(), known.iter().chain([selector]).cloned().collect());
        self.group_mut(&name).index.selectors = selectors;
        if !loading {
            self.fill_index(&name);
        }
    }
}

/// A cluster put by without its index, which is the larger part of what a change copies and can be
/// built again.
#[derive(Clone)]
pub struct Shelved(Cluster);

impl Shelved {
    pub fn new(mut cluster: Cluster) -> Self {
        for name in cluster.groups.keys().cloned().collect::<Vec<_>>() {
            let index = &mut cluster.group_mut(&name).index;
            *index = index.emptied();
        }
        Self(cluster)
    }

    pub fn restore(self) -> Cluster {
        let Self(mut cluster) = self;
        for (id, node) in cluster.nodes.clone().iter().filter(|(_, node)| node.is_up()) {
            cluster.group_mut(&node.spec.group).index.insert(id, node);
        }
        cluster
    }
}
