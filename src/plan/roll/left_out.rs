//! Selects the nodes that a roll takes out, and gives the reason for each that it leaves out.

use std::collections::BTreeSet;

use crate::engine::model::hostlist::HostList;
use crate::engine::model::node::NodeState;
use crate::engine::model::table::NodeId;
use crate::engine::{Cluster, Name, Refusal};

/// The reason why a node is not rolled. The last four do not apply to a node that the user has
/// named.
#[derive(Clone, Debug, PartialEq)]
pub enum LeftOut {
    Down,
    /// This other node of the control plane is out already, so etcd might lose its quorum.
    Quorum(Name),
    Protected,
    /// The node has opted out of disruption, as with an autoscaler's annotation.
    Exempt,
    /// This protected work is on the node.
    HoldsProtected(Name),
    /// The VMs of this host have nowhere to go in its group.
    NoRoom,
}

/// The nodes that a pattern selects, divided into those to roll and the rest.
pub(super) struct Selection {
    pub nodes: Vec<NodeId>,
    pub left_out: Vec<(Name, LeftOut)>,
}

/// The names of the protected work on a node.
pub(super) fn protected_work(cluster: &Cluster, id: NodeId) -> impl Iterator<Item = &Name> {
    cluster
        .work_on(id)
        .filter(|&work| cluster.ask(work).is_protected())
        .map(|work| cluster.work_name(work))
}

/// The nodes that the pattern spells out. A glob such as `worker-*` does not name the nodes that it
/// matches.
fn named_by(cluster: &Cluster, pattern: &Name) -> BTreeSet<NodeId> {
    let listed = HostList::parse(pattern).map(|list| list.expand()).unwrap_or_default();
    listed.iter().chain([pattern]).filter_map(|name| cluster.nodes.id(name)).collect()
}

impl Selection {
    /// Without a pattern, all nodes are selected.
    pub fn new(cluster: &Cluster, pattern: Option<&Name>) -> Result<Self, Refusal> {
        let (selected, named) = match pattern {
            Some(pattern) => {
                (cluster.select_nodes(pattern, |_| Ok(()))?, named_by(cluster, pattern))
            }
            None => (cluster.nodes.ids().collect(), BTreeSet::new()),
        };
        let is_out = |id: NodeId| {
            cluster.nodes[id].spec.state == NodeState::Down || cluster.nodes[id].is_unready()
        };
        let control_plane_out =
            cluster.nodes.ids().find(|&id| is_out(id) && cluster.is_control_plane(id));
        let reason = |id: NodeId| {
            let spec = &cluster.nodes[id].spec;
            if spec.state == NodeState::Down {
                Some(LeftOut::Down)
            } else if let Some(other) = control_plane_out
                && !is_out(id)
                && cluster.is_control_plane(id)
            {
                Some(LeftOut::Quorum(cluster.nodes[other].name.clone()))
            } else if named.contains(&id) {
                None
            } else if spec.protected {
                Some(LeftOut::Protected)
            } else if spec.keeps_its_work() {
                Some(LeftOut::Exempt)
            } else {
                protected_work(cluster, id).next().cloned().map(LeftOut::HoldsProtected)
            }
        };

        let mut selection = Self { nodes: Vec::new(), left_out: Vec::new() };
        for id in selected {
            match reason(id) {
                Some(reason) => selection.left_out.push((cluster.nodes[id].name.clone(), reason)),
                None => selection.nodes.push(id),
            }
        }
        Ok(selection)
    }
}
