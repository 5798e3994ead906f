//! Taints, which keep work off a node unless it tolerates them.

use crate::engine::model::node::{Node, NodeState};
use crate::engine::model::spec::keywords;
use crate::engine::model::units::Name;

keywords!(Effect { NoSchedule = "NoSchedule", NoExecute = "NoExecute", });

/// What a cordoned node counts as having.
pub const UNSCHEDULABLE: &str = "node.kubernetes.io/unschedulable";

pub const NOT_READY: &str = "node.kubernetes.io/not-ready";

/// What a node that is down counts as having.
pub const UNREACHABLE: &str = "node.kubernetes.io/unreachable";

/// Beginnings of the keys that Kubernetes and its add-ons put on a node for as long as something is
/// the matter with it.
const PASSING: [&str; 10] = [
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

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Taint {
    pub key: Name,
    pub value: Name,
    pub effect: Effect,
}

/// Each part that is `None` matches anything.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Toleration {
    pub key: Option<Name>,
    pub value: Option<Name>,
    pub effect: Option<Effect>,
}

impl Taint {
    pub fn new(key: &str, effect: Effect) -> Self {
        Self { key: key.into(), value: Name::default(), effect }
    }

    /// It tells of this node's present trouble, and a new node of the same kind would not have it.
    pub fn is_passing(&self) -> bool {
        PASSING.iter().any(|start| self.key.starts_with(start))
    }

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
    pub fn untolerated(&self, tolerations: &[Toleration]) -> impl Iterator<Item = &Taint> {
        self.spec.taints.iter().filter(|taint| !taint.is_tolerated(tolerations))
    }

    /// Its own taints, and those that its state stands for.
    pub fn is_tolerated(&self, tolerations: &[Toleration]) -> bool {
        let by_state = match self.spec.state {
            NodeState::Up => true,
            NodeState::Cordoned => tolerates_cordon(tolerations),
            NodeState::Down => [Effect::NoSchedule, Effect::NoExecute]
                .into_iter()
                .all(|effect| Taint::new(UNREACHABLE, effect).is_tolerated(tolerations)),
        };
        by_state && self.untolerated(tolerations).next().is_none()
    }

    /// Nothing would run there, whatever it tolerates.
    pub fn is_unready(&self) -> bool {
        self.spec.taints.iter().any(|taint| [NOT_READY, UNREACHABLE].contains(&&*taint.key))
    }
}
