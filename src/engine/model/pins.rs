//! Checks the `nodes` key of a domain or job, which says where its replicas or tasks already are.

use std::collections::BTreeSet;

use crate::engine::model::cluster::Cluster;
use crate::engine::model::domain::{DomainSpec, DomainState};
use crate::engine::model::job::entry::JobEntry;
use crate::engine::model::node::NodeState;
use crate::engine::model::refusal::PinFault;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::Name;

impl Cluster {
    /// The nodes that a `nodes` key names, if work of this group can be on them.
    pub(in crate::engine) fn pinned_nodes<'a>(
        &self,
        names: impl Iterator<Item = &'a Name>,
        group: &str,
    ) -> Result<Vec<NodeId>, PinFault> {
        let mut seen = BTreeSet::new();
        let pin = |name: &Name| {
            let id = self.nodes.id(name).ok_or_else(|| PinFault::Unknown(name.clone()))?;
            match &*self.nodes[id].spec {
                _ if !seen.insert(id) => Err(PinFault::Twice(name.clone())),
                spec if spec.state == NodeState::Down => Err(PinFault::Down(name.clone())),
                spec if &*spec.group != group => Err(PinFault::OtherGroup(name.clone())),
                _ => Ok(id),
            }
        };
        names.map(pin).collect()
    }

    pub(in crate::engine) fn pinned_replicas(
        &self,
        spec: &DomainSpec,
    ) -> Result<Vec<NodeId>, PinFault> {
        let nodes = self.pinned_nodes(spec.nodes.iter(), &spec.group)?;
        match nodes.len() as u64 {
            pinned if pinned > spec.replicas => {
                Err(PinFault::TooMany { pinned, wanted: spec.replicas })
            }
            1.. if spec.state != DomainState::Active => Err(PinFault::NotRunning),
            _ => Ok(nodes),
        }
    }

    pub(in crate::engine) fn pinned_tasks(
        &self,
        entry: &JobEntry,
    ) -> Result<Vec<(NodeId, u64)>, PinFault> {
        let spec = &entry.spec;
        let nodes = self.pinned_nodes(entry.nodes.iter().map(|(name, _)| name), &spec.group)?;
        match entry.nodes.iter().fold(0u64, |sum, (_, tasks)| sum.saturating_add(*tasks)) {
            pinned if pinned > spec.count => Err(PinFault::TooMany { pinned, wanted: spec.count }),
            1.. if spec.hold => Err(PinFault::NotRunning),
            1.. if spec.gang && nodes.len() as u64 != spec.count => Err(PinFault::PartOfGang),
            _ => Ok(nodes.into_iter().zip(entry.nodes.iter().map(|&(_, tasks)| tasks)).collect()),
        }
    }
}
