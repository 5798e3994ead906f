//! The nodes of a group by what marks them out. Work that only a few nodes let in looks at those, and not at the index.

use std::sync::Arc;

use crate::engine::ledger::Entry;
use crate::engine::node::NodeSpec;
use crate::engine::table::NodeId;
use crate::engine::units::Name;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Mark {
    Tag(Name),
}

fn marks(spec: &NodeSpec) -> impl Iterator<Item = Mark> {
    spec.tags.iter().cloned().map(Mark::Tag)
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

    /// The nodes that have any of the marks, unless there are more than `most`.
    pub fn few(&self, marks: &[Mark], most: usize) -> Option<Vec<NodeId>> {
        let lists = || marks.iter().filter_map(|mark| self.0.get(mark));
        (lists().map(|nodes| nodes.len()).sum::<usize>() <= most).then(|| {
            let mut nodes: Vec<_> = lists().flat_map(|nodes| nodes.iter().copied()).collect();
            nodes.sort_unstable();
            nodes.dedup();
            nodes
        })
    }
}
