//! The nodes of a group by what marks them out. Work that only a few nodes let in looks at those,
//! and not at the index.

use std::sync::Arc;

use crate::engine::model::labels::{HOSTNAME, NODE, Selector, TOPOLOGY_ZONE, ZONE};
use crate::engine::model::ledger::Entry;
use crate::engine::model::node::NodeSpec;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::Name;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Mark {
    Tag(Name),
    Label(Name, Name),
    /// A named resource.
    Resource(Name),
}

fn marks(spec: &NodeSpec) -> impl Iterator<Item = Mark> {
    let zone = spec
        .zone
        .iter()
        .flat_map(|zone| [ZONE, TOPOLOGY_ZONE].map(|key| Mark::Label(key.into(), zone.clone())));
    let labels = spec.labels.iter().map(|(key, value)| Mark::Label(key.clone(), value.clone()));
    let resources = spec.resources.keys().cloned().map(Mark::Resource);
    spec.tags.iter().cloned().map(Mark::Tag).chain(zone).chain(labels).chain(resources)
}

impl Mark {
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
pub struct Directory(imbl::HashMap<Mark, Arc<Vec<NodeId>>>);

impl Directory {
    pub fn post(&mut self, entry: Entry, id: NodeId, spec: &NodeSpec) {
        for mark in marks(spec) {
            let nodes = Arc::make_mut(self.0.entry(mark.clone()).or_default());
            match (entry, nodes.binary_search(&id)) {
                (Entry::Add, Err(at)) => nodes.insert(at, id),
                (Entry::Remove, Ok(at)) => drop(nodes.remove(at)),
                // A tag may be stated twice.
                (Entry::Add, Ok(_)) | (Entry::Remove, Err(_)) => {}
            }
            if nodes.is_empty() {
                self.0.remove(&mark);
            }
        }
    }

    fn lists(&self, marks: &[Mark]) -> impl Iterator<Item = &Arc<Vec<NodeId>>> {
        marks.iter().filter_map(|mark| self.0.get(mark))
    }

    /// No more nodes than this have any of the marks.
    pub fn most(&self, marks: &[Mark]) -> usize {
        self.lists(marks).map(|nodes| nodes.len()).sum::<usize>()
            + marks.iter().filter_map(Mark::node_name).count()
    }

    /// One may come twice.
    pub fn listed(&self, marks: &[Mark]) -> impl Iterator<Item = NodeId> {
        self.lists(marks).flat_map(|nodes| nodes.iter().copied())
    }

    /// Marks of which every selected node has one, and as few other nodes as can be.
    pub fn rarest(&self, selector: &Selector) -> Option<Vec<Mark>> {
        let marks = |(key, values): (&Name, &[Name])| -> Vec<_> {
            values.iter().map(|value| Mark::Label(key.clone(), value.clone())).collect()
        };
        selector.anchors().map(marks).min_by_key(|marks| self.most(marks))
    }
}
