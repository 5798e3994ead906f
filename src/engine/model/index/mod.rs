//! Finds the best nodes of a group without visiting them all.
//!
//! Up nodes sit in a persistent binary trie. Its key puts nodes together that have the same
//! leaders, size class and free threads, and orders those by file order. Every branch knows the
//! best that any node below it could offer, so a search skips a branch that cannot beat what it
//! already has. The key only affects speed, never the answer.

pub mod bounds;
pub mod directory;
pub mod trie;

use std::sync::Arc;

use imbl::OrdMap;

use crate::engine::model::ask::WorkId;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::index::bounds::NodeBounds;
use crate::engine::model::index::trie::{Trie, key};
use crate::engine::model::labels::Selector;
use crate::engine::model::node::Node;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::Name;

/// The up nodes of a group. One that has a zone is in two tries, so that a search can keep to some
/// zones.
#[derive(Clone, Debug, Default)]
pub struct NodeIndex {
    pub unzoned: Trie,
    pub zoned: Trie,
    pub by_zone: OrdMap<Name, Trie>,
    /// The first `where` selectors that work came with, but for those that few nodes pass. Each
    /// has a bit.
    selectors: Arc<[Selector]>,
}

impl NodeIndex {
    pub fn insert(&mut self, id: NodeId, node: &Node) {
        let passed =
            self.selectors.iter().enumerate().filter(|(_, selector)| node.is_selected(selector));
        let (key, reach) = (
            key(id, node),
            NodeBounds::of(id, node, passed.fold(0, |bits, (at, _)| bits | 1 << at)),
        );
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
            if trie.is_empty() {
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
            .filter_map(|trie| trie.bounds())
            .any(|bounds| bounds.free.all.slots > 0)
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
pub struct CompactCluster(Cluster);

impl CompactCluster {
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
