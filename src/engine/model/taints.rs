//! Taints, which keep work off a node unless the work tolerates them, as in Kubernetes.

use crate::engine::Name;
use crate::engine::model::node::{Node, NodeState};
use crate::engine::model::spec::keywords;

keywords!(
    /// The effect of a taint on work that does not tolerate it.
    Effect {
        /// No new work is placed on the node.
        NoSchedule = "NoSchedule",
        /// Work that already runs on the node is also evicted.
        NoExecute = "NoExecute",
    }
);

/// The key of the taint that a cordoned node is treated as having.
pub const UNSCHEDULABLE: &str = "node.kubernetes.io/unschedulable";

/// The key of the taint on a node whose kubelet is not ready.
pub const NOT_READY: &str = "node.kubernetes.io/not-ready";

/// The key of the taint that a node which is down is treated as having.
pub const UNREACHABLE: &str = "node.kubernetes.io/unreachable";

/// Prefixes of the keys that Kubernetes and its add-ons put on a node only while it has a problem.
const TEMPORARY_PREFIXES: [&str; 10] = [
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "node.cilium.io/agent-not-ready",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
    "karpenter.sh/disrupt",
    "karpenter.sh/unregistered",
    "cloud.google.com/impending-node-termination",
    "aws-node-termination-handler/",
    "node.cluster.x-k8s.io/",
];

/// A mark on a node that keeps work off.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Taint {
    pub key: Name,
    pub value: Name,
    pub effect: Effect,
}

/// Lets work onto nodes with a matching taint. A field that is `None` matches anything.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Toleration {
    pub key: Option<Name>,
    pub value: Option<Name>,
    pub effect: Option<Effect>,
}

impl Taint {
    /// A taint with no value.
    pub fn new(key: &str, effect: Effect) -> Self {
        Self { key: key.into(), value: Name::default(), effect }
    }

    /// Whether the taint shows a current problem of this node. A new node of the same kind would
    /// not have it.
    pub fn is_temporary(&self) -> bool {
        TEMPORARY_PREFIXES.iter().any(|prefix| self.key.starts_with(prefix))
    }

    /// Whether any of the tolerations matches the taint.
    pub fn is_tolerated(&self, tolerations: &[Toleration]) -> bool {
        tolerations.iter().any(|toleration| {
            toleration.key.as_ref().is_none_or(|key| *key == self.key)
                && toleration.value.as_ref().is_none_or(|value| *value == self.value)
                && toleration.effect.is_none_or(|effect| effect == self.effect)
        })
    }
}

/// Whether work with these tolerations may start on a cordoned node.
pub fn tolerates_cordon(tolerations: &[Toleration]) -> bool {
    !tolerations.is_empty()
        && Taint::new(UNSCHEDULABLE, Effect::NoSchedule).is_tolerated(tolerations)
}

impl Node {
    /// The node's taints that none of the tolerations matches.
    pub fn untolerated(&self, tolerations: &[Toleration]) -> impl Iterator<Item = &Taint> {
        self.spec.taints.iter().filter(|taint| !taint.is_tolerated(tolerations))
    }

    /// Whether the tolerations cover all of the node's taints, and the taints that its state stands
    /// for.
    pub fn is_tolerated(&self, tolerations: &[Toleration]) -> bool {
        let tolerates_state = match self.spec.state {
            NodeState::Up => true,
            NodeState::Cordoned => tolerates_cordon(tolerations),
            NodeState::Down => [Effect::NoSchedule, Effect::NoExecute]
                .into_iter()
                .all(|effect| Taint::new(UNREACHABLE, effect).is_tolerated(tolerations)),
        };
        tolerates_state && self.untolerated(tolerations).next().is_none()
    }

    /// Whether the node is not ready or not reachable. Nothing would run there, whatever it
    /// tolerates.
    pub fn is_unready(&self) -> bool {
        self.spec.taints.iter().any(|taint| [NOT_READY, UNREACHABLE].contains(&&*taint.key))
    }
}
