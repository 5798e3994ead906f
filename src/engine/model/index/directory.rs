//! Lists the nodes of a group by tag, label and named resource. If only a few nodes have what some
//! work needs, the placer tests those nodes directly and does not search the index.

use std::sync::Arc;

use crate::engine::Name;
use crate::engine::model::labels::{HOSTNAME, NODE, Selector, TOPOLOGY_ZONE, ZONE};
use crate::engine::model::ledger::Delta;
use crate::engine::model::node::NodeSpec;
use crate::engine::model::table::NodeId;

/// Something that a node has, and that work can require.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum NodeAttribute {
    Tag(Name),
    /// The key and the value of a label.
    Label(Name, Name),
    /// A named resource.
    Resource(Name),
}

/// The attributes that a node is listed under.
fn attributes_of(spec: &NodeSpec) -> impl Iterator<Item = NodeAttribute> {
    let zone = spec.zone.iter().flat_map(|zone| {
        [ZONE, TOPOLOGY_ZONE].map(|key| NodeAttribute::Label(key.into(), zone.clone()))
    });
    let labels =
        spec.labels.iter().map(|(key, value)| NodeAttribute::Label(key.clone(), value.clone()));
    let resources = spec.resources.keys().cloned().map(NodeAttribute::Resource);
    spec.tags.iter().cloned().map(NodeAttribute::Tag).chain(zone).chain(labels).chain(resources)
}

impl NodeAttribute {
    /// The name of a node that may have this label just by being so named. The directory leaves out
    /// such labels, because each would need a list for one node.
    pub fn node_name(&self) -> Option<&Name> {
        match self {
            Self::Label(key, value) if matches!(&**key, NODE | HOSTNAME | ZONE) => Some(value),
            Self::Label(..) | Self::Tag(_) | Self::Resource(_) => None,
        }
    }
}

/// For each attribute, the nodes that have it, in any state and in file order.
#[derive(Clone, Debug, Default)]
pub struct Directory {
    nodes: imbl::HashMap<NodeAttribute, Arc<Vec<NodeId>>>,
}

impl Directory {
    /// Adds a node under each of its attributes, or removes it.
    pub fn update(&mut self, delta: Delta, id: NodeId, spec: &NodeSpec) {
        for attribute in attributes_of(spec) {
            let nodes = Arc::make_mut(self.nodes.entry(attribute.clone()).or_default());
            match (delta, nodes.binary_search(&id)) {
                (Delta::Add, Err(position)) => nodes.insert(position, id),
                (Delta::Remove, Ok(position)) => {
                    nodes.remove(position);
                }
                // A tag may be stated twice.
                (Delta::Add, Ok(_)) | (Delta::Remove, Err(_)) => {}
            }
            if nodes.is_empty() {
                self.nodes.remove(&attribute);
            }
        }
    }

    fn lists(&self, attributes: &[NodeAttribute]) -> impl Iterator<Item = &Arc<Vec<NodeId>>> {
        attributes.iter().filter_map(|attribute| self.nodes.get(attribute))
    }

    /// An upper bound on the number of nodes that have any of the attributes.
    pub fn max_nodes_with(&self, attributes: &[NodeAttribute]) -> usize {
        self.lists(attributes).map(|nodes| nodes.len()).sum::<usize>()
            + attributes.iter().filter_map(NodeAttribute::node_name).count()
    }

    /// The nodes that are listed under any of the attributes. A node may come twice.
    pub fn nodes_listed_under(&self, attributes: &[NodeAttribute]) -> impl Iterator<Item = NodeId> {
        self.lists(attributes).flat_map(|nodes| nodes.iter().copied())
    }

    /// The labels of the selector's most selective `in` requirement. Every node that the selector
    /// matches has one of them. Returns `None` if there is no such requirement.
    pub fn rarest_attributes(&self, selector: &Selector) -> Option<Vec<NodeAttribute>> {
        let labels_of = |(key, values): (&Name, &[Name])| -> Vec<_> {
            values.iter().map(|value| NodeAttribute::Label(key.clone(), value.clone())).collect()
        };
        selector
            .required_label_values()
            .map(labels_of)
            .min_by_key(|labels| self.max_nodes_with(labels))
    }
}
