//! The nodes that a roll does not take out.

use std::collections::BTreeSet;

use crate::engine::hostlist::HostList;
use crate::engine::node::NodeState;
use crate::engine::table::NodeId;
use crate::engine::{Cluster, Name};

#[derive(Clone, Debug, PartialEq)]
pub enum LeftOut {
    Down,
    /// This other node of the control plane is out already, so etcd might lose its quorum.
    Quorum(Name),
    // The rest are taken out if they are named.
    Protected,
    Exempt,
    HoldsProtected(Name),
}

/// The protected work that a drain would take off the node, or that would stop with it.
pub(super) fn protected_work(cluster: &Cluster, id: NodeId) -> impl Iterator<Item = &Name> {
    let work = cluster.residents_on(id).map(|resident| cluster.locate(resident).0);
    work.filter(|&work| cluster.ask(work).is_protected()).map(|work| cluster.work_name(work))
}

/// The nodes that the pattern spells out. A glob such as `worker-*` says nothing about any one node
/// that it matches.
fn named_by(cluster: &Cluster, pattern: &Name) -> BTreeSet<NodeId> {
    let listed = HostList::parse(pattern).map(|list| list.expand()).unwrap_or_default();
    listed.iter().chain([pattern]).filter_map(|name| cluster.nodes.id(name)).collect()
}

/// Parts the nodes that `pattern` selected into those to roll, and the rest with their reasons.
pub(super) fn part(
    cluster: &Cluster,
    ids: Vec<NodeId>,
    pattern: Option<&Name>,
) -> (Vec<NodeId>, Vec<(Name, LeftOut)>) {
    let named = pattern.map(|pattern| named_by(cluster, pattern)).unwrap_or_default();
    let is_out = |id: NodeId| {
        cluster.nodes[id].spec.state == NodeState::Down || cluster.nodes[id].is_unready()
    };
    let ailing = cluster.nodes.ids().find(|&id| is_out(id) && cluster.is_control_plane(id));
    let reason = |id: NodeId| {
        let spec = &cluster.nodes[id].spec;
        match ailing.filter(|_| !is_out(id) && cluster.is_control_plane(id)) {
            _ if spec.state == NodeState::Down => Some(LeftOut::Down),
            Some(other) => Some(LeftOut::Quorum(cluster.nodes[other].name.clone())),
            None if named.contains(&id) => None,
            None if spec.protected => Some(LeftOut::Protected),
            None if spec.keeps_its_work() => Some(LeftOut::Exempt),
            None => protected_work(cluster, id).next().cloned().map(LeftOut::HoldsProtected),
        }
    };
    let (mut rolled, mut left_out) = (Vec::new(), Vec::new());
    for id in ids {
        match reason(id) {
            Some(why) => left_out.push((cluster.nodes[id].name.clone(), why)),
            None => rolled.push(id),
        }
    }
    (rolled, left_out)
}
