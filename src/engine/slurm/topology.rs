//! Keeps the nodes of a job within one island of the network. Under `topology/tree` an island is
//! all the nodes below a switch that has no parent, and under `topology/block` it is a base block.

use std::collections::BTreeMap;

use crate::engine::model::table::NodeId;
use crate::engine::slurm::sizing::SizedRequest;
use crate::engine::{Cluster, Name};
use crate::sort::StableSort;

/// Nodes in order of preference, each with a number of tasks.
type Rooms = Vec<(NodeId, u64)>;

/// Whether all the nodes state one and the same island.
pub fn share_an_island(cluster: &Cluster, nodes: &[NodeId]) -> bool {
    let islands_of = |id: NodeId| &cluster.nodes[id].spec.islands;
    let Some(&first) = nodes.first() else { return true };
    islands_of(first).iter().any(|island| nodes.iter().all(|&id| islands_of(id).contains(island)))
}

/// The rooms in each island. The island of the most preferred node comes first, and a node that
/// states no island is in all of them.
fn rooms_by_island(cluster: &Cluster, rooms: &[(NodeId, u64)]) -> Vec<Rooms> {
    let mut positions = BTreeMap::<&Name, Vec<usize>>::new();
    let mut in_any_island = Vec::new();
    for (position, &(id, _)) in rooms.iter().enumerate() {
        let islands = &cluster.nodes[id].spec.islands;
        if islands.is_empty() {
            in_any_island.push(position);
        }
        for island in islands {
            positions.entry(island).or_default().push(position);
        }
    }
    let mut islands: Vec<_> = positions.into_values().collect();
    islands.stable_sort_by_key(|positions| positions.first().copied());
    if islands.is_empty() {
        islands.push(Vec::new());
    }
    let rooms_at = |mut positions: Vec<usize>| {
        positions.extend(&in_any_island);
        positions.sort_unstable();
        positions.into_iter().map(|position| rooms[position]).collect()
    };
    islands.into_iter().map(rooms_at).collect()
}

impl SizedRequest<'_> {
    /// Whether the topology limits which nodes the job may have together.
    pub(super) fn keeps_to_islands(&self, cluster: &Cluster) -> bool {
        self.nodes.max > 1
            && !self.partition_spec.spans_islands
            && cluster.scheduler(&self.spec.group).is_some_and(|slurm| slurm.keeps_to_islands)
    }

    /// Chooses the job's nodes as [`Self::distribute_tasks`] does, but within one island.
    pub fn choose_nodes(&self, cluster: &Cluster, rooms: Rooms) -> Option<Rooms> {
        if !self.keeps_to_islands(cluster) {
            return self.distribute_tasks(cluster, rooms);
        }
        let mut islands = rooms_by_island(cluster, &rooms).into_iter();
        if let Some(chosen) = islands.find_map(|island| self.distribute_tasks(cluster, island)) {
            return Some(chosen);
        }
        let block_size = cluster.scheduler(&self.spec.group)?.block_size?;
        self.distribute_tasks(cluster, rooms).filter(|chosen| chosen.len() as u64 > block_size)
    }
}
