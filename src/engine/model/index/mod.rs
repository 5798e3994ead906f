//! The node index, which finds the best nodes of a group without visiting them all.
//!
//! The nodes that are up sit in a persistent binary trie, with similar nodes close together. Each
//! branch stores the best that any node below it could offer, so a search skips a branch that
//! cannot beat the nodes already found. The layout affects only the speed, and never the answer.

pub mod bounds;
pub mod directory;
pub mod trie;

use std::sync::Arc;

use imbl::OrdMap;

use crate::engine::model::ask::WorkId;
use crate::engine::model::index::bounds::NodeBounds;
use crate::engine::model::index::trie::{Trie, key};
use crate::engine::model::labels::Selector;
use crate::engine::model::node::Node;
use crate::engine::model::table::NodeId;
use crate::engine::{Cluster, Name};

/// The nodes of a group that are up. A node with a zone is in two tries, so that a search can cover
/// either all zones or only some.
#[derive(Clone, Debug, Default)]
pub struct NodeIndex {
    /// The nodes that have no zone.
    pub unzoned: Trie,
    /// All the nodes that have a zone.
    pub zoned: Trie,
    /// The same nodes, with a trie for each zone.
    pub by_zone: OrdMap<Name, Trie>,
    /// Up to 64 `where` selectors of the group's work. Each has a bit in [`NodeBounds::selected`].
    /// Selectors that match few nodes are left to the directory.
    selectors: Arc<[Selector]>,
}

impl NodeIndex {
    /// Adds a node that is up.
    pub fn insert(&mut self, id: NodeId, node: &Node) {
        let mut selected = 0;
        for (position, selector) in self.selectors.iter().enumerate() {
            if node.is_selected(selector) {
                selected |= 1 << position;
            }
        }
        let key = key(id, node);
        let bounds = NodeBounds::of(id, node, selected);
        match &node.spec.zone {
            Some(zone) => {
                self.zoned.insert(key, bounds);
                self.by_zone.entry(zone.clone()).or_default().insert(key, bounds);
            }
            None => self.unzoned.insert(key, bounds),
        }
    }

    /// Removes a node. `node` must be as it was when it was inserted, or its key would differ.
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

    /// The selector's bit in [`NodeBounds::selected`], if the index knows the selector.
    pub fn bit_of(&self, selector: &Selector) -> Option<u64> {
        self.selectors.iter().position(|known| known == selector).map(|position| 1 << position)
    }

    /// An index with the same selectors and no nodes.
    fn emptied(&self) -> Self {
        Self { selectors: self.selectors.clone(), ..Self::default() }
    }

    /// Whether any node that is up has a free slot.
    pub fn has_free_slot(&self) -> bool {
        [&self.unzoned, &self.zoned]
            .iter()
            .filter_map(|trie| trie.bounds())
            .any(|bounds| bounds.free.all.slots > 0)
    }
}

impl Cluster {
    /// Builds the group's index again from its nodes.
    fn rebuild_index(&mut self, group: &Name) {
        let mut index = self.groups[group].index.emptied();
        for (id, node) in self.nodes_of(group).filter(|(_, node)| node.is_up()) {
            index.insert(id, node);
        }
        self.group_mut(group).index = index;
    }

    /// Gives the work's `where` a bit in the index, so that searches skip the nodes that it rules
    /// out. While a file is `loading`, the index is still empty and need not be rebuilt.
    pub(in crate::engine) fn index_selector(&mut self, id: WorkId, loading: bool) {
        let ask = self.ask(id);
        let selector = &ask.work.selector;
        let Some(group) = self.groups.get(ask.group) else { return };
        let known = &group.index.selectors;
        let has_spare_bit = known.len() < u64::BITS as usize;
        if selector.is_empty() || !has_spare_bit || known.contains(selector) {
            return;
        }
        if group
            .directory
            .rarest_attributes(selector)
            .is_some_and(|labels| group.has_few_nodes_with(&labels))
        {
            return;
        }
        let group_name = ask.group.clone();
        let selectors = known.iter().chain([selector]).cloned().collect();
        self.group_mut(&group_name).index.selectors = selectors;
        if !loading {
            self.rebuild_index(&group_name);
        }
    }
}

/// A cluster that is stored without its node indexes, to save memory. The indexes are most of what
/// a command copies, and they can be built again.
#[derive(Clone)]
pub struct CompactCluster(Cluster);

impl CompactCluster {
    /// Drops the cluster's node indexes.
    pub fn new(mut cluster: Cluster) -> Self {
        for name in cluster.groups.keys().cloned().collect::<Vec<_>>() {
            let index = &mut cluster.group_mut(&name).index;
            *index = index.emptied();
        }
        Self(cluster)
    }

    /// Builds the indexes again.
    pub fn restore(self) -> Cluster {
        let Self(mut cluster) = self;
        for (id, node) in cluster.nodes.clone().iter().filter(|(_, node)| node.is_up()) {
            cluster.group_mut(&node.spec.group).index.insert(id, node);
        }
        cluster
    }
}
