//! Checks the `nodes` key of a domain or job, which says where its replicas or tasks already are.

use std::collections::BTreeSet;

use crate::engine::model::domain::{DomainSpec, DomainState};
use crate::engine::model::job::entry::JobEntry;
use crate::engine::model::node::NodeState;
use crate::engine::model::refusal::PinFault;
use crate::engine::model::table::NodeId;
use crate::engine::{Cluster, Name};

impl Cluster {
    /// Looks up the nodes that a `nodes` key names, and checks that work of `group` can be on them.
    pub(in crate::engine) fn pinned_nodes<'a>(
        &self,
        names: impl Iterator<Item = &'a Name>,
        group: &str,
    ) -> Result<Vec<NodeId>, PinFault> {
        let mut ids = Vec::new();
        let mut seen = BTreeSet::new();
        for name in names {
            let id = self.nodes.id(name).ok_or_else(|| PinFault::Unknown(name.clone()))?;
            let spec = &self.nodes[id].spec;
            if !seen.insert(id) {
                return Err(PinFault::Twice(name.clone()));
            }
            if spec.state == NodeState::Down {
                return Err(PinFault::Down(name.clone()));
            }
            if &*spec.group != group {
                return Err(PinFault::OtherGroup(name.clone()));
            }
            ids.push(id);
        }
        Ok(ids)
    }

    /// The nodes that a domain's replicas are pinned to.
    pub(in crate::engine) fn pinned_replicas(
        &self,
        spec: &DomainSpec,
    ) -> Result<Vec<NodeId>, PinFault> {
        let nodes = self.pinned_nodes(spec.nodes.iter(), &spec.group)?;
        let pinned = nodes.len() as u64;
        if pinned > spec.replicas {
            return Err(PinFault::TooMany { pinned, wanted: spec.replicas });
        }
        if pinned > 0 && spec.state != DomainState::Active {
            return Err(PinFault::NotRunning);
        }
        Ok(nodes)
    }

    /// The nodes that a job's tasks are pinned to, each with its number of tasks.
    pub(in crate::engine) fn pinned_tasks(
        &self,
        entry: &JobEntry,
    ) -> Result<Vec<(NodeId, u64)>, PinFault> {
        let spec = &entry.spec;
        let nodes = self.pinned_nodes(entry.nodes.iter().map(|(name, _)| name), &spec.group)?;
        let task_counts = entry.nodes.iter().map(|&(_, tasks)| tasks);
        let pinned = task_counts.clone().fold(0, u64::saturating_add);
        if pinned > spec.count {
            return Err(PinFault::TooMany { pinned, wanted: spec.count });
        }
        if pinned > 0 && spec.hold {
            return Err(PinFault::NotRunning);
        }
        if pinned > 0 && spec.gang && nodes.len() as u64 != spec.count {
            return Err(PinFault::PartOfGang);
        }
        Ok(nodes.into_iter().zip(task_counts).collect())
    }
}
