//! Limits on the size of a cluster, below which the console runs analyses automatically.

use crate::engine::Cluster;

/// Whether answers that visit every node or every name are quick enough to wait for.
pub fn is_small(cluster: &Cluster) -> bool {
    cluster.nodes.len() <= 300 && cluster.domains.len() + cluster.jobs.len() <= 3000
}

/// Whether answers that also visit every task and consumer are quick enough to redo at each change.
pub fn is_small_in_detail(cluster: &Cluster) -> bool {
    is_small(cluster) && cluster.tasks.len() <= 10_000 && cluster.consumers.len() <= 100
}
