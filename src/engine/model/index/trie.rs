//! A persistent binary trie of nodes, and the branch-and-bound search for the best nodes in it.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::mem::replace;
use std::sync::Arc;

use crate::engine::model::index::bounds::NodeBounds;
use crate::engine::model::node::Node;
use crate::engine::model::table::{Id, NodeId};
use crate::engine::model::units::{CORE, Decimal};

/// The largest value of a 12-bit field of a key.
const FIELD_MAX: u64 = 0xfff;

/// The node's position in a trie. From the highest bits down, the key holds the node's leaders, its
/// size class, its free threads and its id. Nodes that rank alike thus share branches, which keeps
/// the bounds of a branch tight.
pub(super) fn key(id: NodeId, node: &Node) -> u64 {
    let leaders = u64::from(node.ledger.leaders).min(FIELD_MAX);
    let ram_class = u64::from(node.usable_ram.max(1).ilog2());
    let ratio_class = (node.memory_ratio.0 / (Decimal::SCALE / 2)) & 3;
    let size_class = ram_class << 2 | ratio_class;
    let free_threads = (node.free().all.threads.max(0) as u64 / CORE).min(FIELD_MAX);
    leaders << 52 | size_class << 44 | free_threads << 32 | id.position() as u64
}

/// A leaf, which is one node of the cluster, or a fork with two branches below it.
#[derive(Clone, Debug)]
struct Branch {
    /// The key of the leaf. A fork has the key of some leaf that is or was below it.
    key: u64,
    bounds: NodeBounds,
    /// `None` for a leaf.
    fork: Option<Fork>,
}

#[derive(Clone, Debug)]
struct Fork {
    /// The highest bit in which the keys of the two sides differ.
    bit: u32,
    /// The keys in which that bit is 0, and the keys in which it is 1.
    sides: [Arc<Branch>; 2],
}

/// The side of a fork at `bit` on which `key` belongs.
fn side(key: u64, bit: u32) -> usize {
    (key >> bit & 1) as usize
}

impl Branch {
    fn leaf(key: u64, bounds: NodeBounds) -> Arc<Self> {
        Arc::new(Self { key, bounds, fork: None })
    }

    /// Adds a leaf below this branch, or else replaces the branch with a fork between the two.
    fn insert(this: &mut Arc<Self>, key: u64, bounds: NodeBounds) {
        let differing_bit = (this.key ^ key).checked_ilog2().unwrap_or(0);
        if this.fork.as_ref().is_some_and(|fork| differing_bit <= fork.bit) {
            let branch = Arc::make_mut(this);
            branch.bounds = branch.bounds.join(&bounds);
            if let Some(fork) = &mut branch.fork {
                Self::insert(&mut fork.sides[side(key, fork.bit)], key, bounds);
            }
        } else {
            let mut sides = [Self::leaf(key, bounds), this.clone()];
            if side(key, differing_bit) == 1 {
                sides.reverse();
            }
            let fork = Some(Fork { bit: differing_bit, sides });
            *this = Arc::new(Self { key, bounds: this.bounds.join(&bounds), fork });
        }
    }

    /// Removes a leaf from below this fork. The leaf's sibling takes the place of their parent.
    fn remove(this: &mut Arc<Self>, key: u64) {
        let Some(fork) = &this.fork else { return };
        let key_side = side(key, fork.bit);
        if fork.sides[key_side].fork.is_none() {
            *this = fork.sides[1 - key_side].clone();
            return;
        }
        let branch = Arc::make_mut(this);
        if let Some(Fork { sides, .. }) = &mut branch.fork {
            Self::remove(&mut sides[key_side], key);
            branch.bounds = sides[0].bounds.join(&sides[1].bounds);
        }
    }
}

/// A set of nodes. A change copies only the path to one leaf, and shares the rest with earlier
/// copies of the set.
#[derive(Clone, Debug, Default)]
pub struct Trie {
    root: Option<Arc<Branch>>,
}

impl Trie {
    pub fn is_empty(&self) -> bool {
        self.root.is_none()
    }

    /// The bounds of all its nodes together.
    pub fn bounds(&self) -> Option<&NodeBounds> {
        self.root.as_ref().map(|root| &root.bounds)
    }

    pub(super) fn insert(&mut self, key: u64, bounds: NodeBounds) {
        match &mut self.root {
            Some(root) => Branch::insert(root, key, bounds),
            None => self.root = Some(Branch::leaf(key, bounds)),
        }
    }

    /// Removes the node with this key, which must be in the trie.
    pub(super) fn remove(&mut self, key: u64) {
        match &mut self.root {
            Some(root) if root.fork.is_some() => Branch::remove(root, key),
            _ => self.root = None,
        }
    }
}

/// A place where a search may find its next node. Leads compare by their rank alone.
#[derive(Clone, Copy)]
struct Lead<'t, S> {
    /// The best score that a node here may have, and the first of the nodes.
    rank: (S, Reverse<NodeId>),
    /// `None` for a single node that has passed, and whose score is exact.
    branch: Option<&'t Branch>,
}

impl<S: Ord> Ord for Lead<'_, S> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.rank.cmp(&other.rank)
    }
}

impl<S: Ord> PartialOrd for Lead<'_, S> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<S: Ord> PartialEq for Lead<'_, S> {
    fn eq(&self, other: &Self) -> bool {
        self.rank == other.rank
    }
}

impl<S: Ord> Eq for Lead<'_, S> {}

/// Finds the `count` nodes with the highest scores in some tries. They come best first, and in file
/// order among equals.
///
/// `upper_bound` gives a score that no node within some bounds can beat, or `None` if none of those
/// nodes can pass. `exact` gives the true score of one node, or `None` if the node fails.
pub fn best<'t, S: Ord + Copy>(
    tries: impl IntoIterator<Item = &'t Trie>,
    count: usize,
    upper_bound: impl Fn(&NodeBounds) -> Option<S>,
    exact: impl Fn(&NodeBounds) -> Option<S>,
) -> Vec<NodeId> {
    let lead = |branch: &'t Branch| {
        let rank = (upper_bound(&branch.bounds)?, Reverse(branch.bounds.first));
        Some(Lead { rank, branch: Some(branch) })
    };
    let mut leads = BinaryHeap::with_capacity(64);
    leads.extend(tries.into_iter().filter_map(|trie| trie.root.as_deref()).filter_map(lead));
    let mut found = Vec::new();
    // The most promising lead is always followed next, so the nodes come out in order.
    let mut next = leads.pop();
    while let Some(Lead { rank: (_, Reverse(first)), branch }) = next
        && found.len() < count
    {
        let better = match branch {
            None => {
                found.push(first);
                None
            }
            Some(Branch { fork: None, bounds, .. }) => {
                exact(bounds).map(|score| Lead { rank: (score, Reverse(first)), branch: None })
            }
            Some(Branch { fork: Some(Fork { sides: [left, right], .. }), .. }) => {
                let (left, right) = (lead(left), lead(right));
                leads.extend(left.min(right));
                left.max(right)
            }
        };
        next = match (better, leads.peek_mut()) {
            (Some(better), Some(mut top)) if *top > better => Some(replace(&mut *top, better)),
            (Some(better), _) => Some(better),
            (None, top) => top.map(PeekMut::pop),
        };
    }
    found
}
