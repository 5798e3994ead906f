//! What the heat map shows of a node.

use super::{Row, part};
use crate::engine::Cluster;
use crate::engine::ledger::Resource;
use crate::engine::node::NodeState;

/// The order is that of what most needs to be seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Heat {
    /// In eighths.
    Full(u8),
    Cordoned,
    Overcommitted,
    Down,
}

impl Heat {
    pub fn of(cluster: &Cluster, row: &Row) -> Self {
        let Row::Node(id) = row else { return Self::Full(0) };
        match &cluster.nodes[*id] {
            node if node.spec.state == NodeState::Down => Self::Down,
            node if cluster.overcommitted(node) => Self::Overcommitted,
            node if !node.is_up() => Self::Cordoned,
            node => Self::Full(node.fullness().max(part(node, Resource::Slots)).of(8).min(8) as u8),
        }
    }
}
