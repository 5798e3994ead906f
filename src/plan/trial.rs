//! Small helpers for trying things out on a copy of a cluster.

use crate::engine::model::node::{Node, NodeSpec};
use crate::engine::{CancelToken, Cluster, Name, Refusal};

/// A name for work that exists only in a trial. It has a line break, which no user's name can have.
pub fn trial_name(number: u64) -> Name {
    format!("\n{number}").into()
}

/// An empty node with this spec. The node is not added to the cluster.
pub fn empty_node(cluster: &Cluster, spec: NodeSpec) -> Node {
    Node::new(trial_name(0), spec.into(), &cluster.settings)
}

/// A cancelled search stops early, so its result may be wrong. Each question calls this before it
/// returns an answer.
pub fn check_cancelled(cancel: &CancelToken) -> Result<(), Refusal> {
    if cancel.is_cancelled() { Err(Refusal::Cancelled) } else { Ok(()) }
}
