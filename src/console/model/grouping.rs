//! The ways to divide a list of nodes into sections.

use crate::engine::model::node::Node;
use crate::engine::{Cluster, Name};

#[derive(Clone, Debug, PartialEq)]
pub enum Grouping {
    Zone,
    Group,
    /// The node pool that a cloud provider or installer has put in a label.
    Pool,
    /// The value of the label with this key.
    Label(Name),
}

/// The labels by which providers and installers name a node's pool, the likeliest first.
const POOL_LABELS: [&str; 9] = [
    "karpenter.sh/nodepool",
    "eks.amazonaws.com/nodegroup",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
    "kops.k8s.io/instancegroup",
    "doks.digitalocean.com/node-pool",
    "pool",
    "nodepool",
    "node.kubernetes.io/instance-type",
];

fn pool_of(node: &Node) -> Option<&Name> {
    POOL_LABELS.iter().find_map(|&key| node.spec.labels.get(key))
}

impl Grouping {
    /// The grouping that a cluster opens with: by pool, if its system has pools and it has several.
    pub fn initial(cluster: &Cluster) -> Option<Self> {
        if !cluster.presentation().tabs.groups_nodes_by_pool {
            return None;
        }
        let first_pool = pool_of(cluster.nodes.values().next()?);
        let has_several = cluster.nodes.values().any(|node| pool_of(node) != first_pool);
        has_several.then_some(Self::Pool)
    }

    pub fn name(&self, cluster: &Cluster) -> &str {
        match self {
            Self::Zone => "zone",
            Self::Group => cluster.terms().group,
            Self::Pool => "pool",
            Self::Label(key) => key,
        }
    }

    /// The name of the section that `node` belongs in, if it has one.
    pub fn section_of<'a>(&self, node: &'a Node) -> Option<&'a Name> {
        match self {
            Self::Zone => node.spec.zone.as_ref(),
            Self::Group => Some(&node.spec.group),
            Self::Pool => pool_of(node),
            Self::Label(key) => node.spec.labels.get(key),
        }
    }
}
