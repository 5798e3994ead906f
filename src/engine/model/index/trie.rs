//! A persistent binary trie of nodes, and the branch-and-bound search for the best nodes in it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use crate::engine::model::index::bounds::NodeBounds;
use crate::engine::model::node::Node;
use crate::engine::model::table::{Id, NodeId};
use crate::engine::model::units::{CORE, Decimal};

pub(super) fn key(id: NodeId, node: &Node) -> u64 {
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
    reach: NodeBounds,
    /// The highest bit in which the two sides differ, and the sides.
    fork: Option<(u32, [Arc<Branch>; 2])>,
}

fn side(key: u64, bit: u32) -> usize {
    (key >> bit & 1) as usize
}

impl Branch {
    fn insert(this: &mut Arc<Self>, key: u64, reach: NodeBounds) {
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
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// The bounds of all its nodes together.
    pub fn bounds(&self) -> Option<&NodeBounds> {
        self.0.as_ref().map(|root| &root.reach)
    }

    pub(super) fn insert(&mut self, key: u64, reach: NodeBounds) {
        match &mut self.0 {
            Some(root) => Branch::insert(root, key, reach),
            None => self.0 = Some(Arc::new(Branch { key, reach, fork: None })),
        }
    }

    pub(super) fn remove(&mut self, key: u64) {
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
    bound: impl Fn(&NodeBounds) -> Option<S>,
    exact: impl Fn(&NodeBounds) -> Option<S>,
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
