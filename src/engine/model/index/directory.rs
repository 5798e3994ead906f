//! The nodes of a group by what marks them out. Work that only a few nodes let in looks at those,
//! and not at the index.

use std::sync::Arc;

use crate::engine::model::labels::{HOSTNAME, NODE, Selector, TOPOLOGY_ZONE, ZONE};
use crate::engine::model::ledger::Delta;
use crate::engine::model::node::NodeSpec;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::Name;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum NodeAttribute {
    Tag(Name),
    Label(Name, Name),
    /// A named resource.
    Resource(Name),
}

fn marks(spec: &NodeSpec) -> impl Iterator<Item = NodeAttribute> {
    let zone = spec.zone.iter().flat_map(|zone| {
        [ZONE, TOPOLOGY_ZONE].map(|key| NodeAttribute::Label(key.into(), zone.clone()))
    });
    let labels =
        spec.labels.iter().map(|(key, value)| NodeAttribute::Label(key.clone(), value.clone()));
    let resources = spec.resources.keys().cloned().map(NodeAttribute::Resource);
    spec.tags.iter().cloned().map(NodeAttribute::Tag).chain(zone).chain(labels).chain(resources)
}

impl NodeAttribute {
    /// A node that may have this mark by its name alone. Those are not listed, since each would
    /// need a list to itself.
    pub fn node_name(&self) -> Option<&Name> {
        match self {
            Self::Label(key, value) => [NODE, HOSTNAME, ZONE].contains(&&**key).then_some(value),
            Self::Tag(_) | Self::Resource(_) => None,
        }
    }
}

/// Nodes in any state, in file order.
#[derive(Clone, Debug, Default)]
pub struct Directory(imbl::HashMap<NodeAttribute, Arc<Vec<NodeId>>>);

impl Directory {
    pub fn update(&mut self, delta: Delta, id: NodeId, spec: &NodeSpec) {
        for mark in marks(spec) {
            let nodes = Arc::make_mut(self.0.entry(mark.clone()).or_default());
            match (delta, nodes.binary_search(&id)) {
                (Delta::Add, Err(at)) => nodes.insert(at, id),
                (Delta::Remove, Ok(at)) => drop(nodes.remove(at)),
                // A tag may be stated twice.
                (Delta::Add, Ok(_)) | (Delta::Remove, Err(_)) => {}
            }
            if nodes.is_empty() {
                self.0.remove(&mark);
            }
        }
    }

    fn lists(&self, marks: &[NodeAttribute]) -> impl Iterator<Item = &Arc<Vec<NodeId>>> {
        marks.iter().filter_map(|mark| self.0.get(mark))
    }

    /// No more nodes than this have any of the marks.
    pub fn most(&self, marks: &[NodeAttribute]) -> usize {
        self.lists(marks).map(|nodes| nodes.len()).sum::<usize>()
            + marks.iter().filter_map(NodeAttribute::node_name).count()
    }

    /// One may come twice.
    pub fn listed(&self, marks: &[NodeAttribute]) -> impl Iterator<Item = NodeId> {
        self.lists(marks).flat_map(|nodes| nodes.iter().copied())
    }

    /// Marks of which every selected node has one, and as few other nodes as can be.
    pub fn rarest(&self, selector: &Selector) -> Option<Vec<NodeAttribute>> {
        let marks = |(key, values): (&Name, &[Name])| -> Vec<_> {
            values.iter().map(|value| NodeAttribute::Label(key.clone(), value.clone())).collect()
        };
        selector.anchors().map(marks).min_by_key(|marks| self.most(marks))
    }
}
