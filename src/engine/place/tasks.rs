//! Finds nodes for the tasks of a job that must start at the same time.

use std::cmp::Reverse;

use crate::engine::Cluster;
use crate::engine::model::job::Job;
use crate::engine::model::table::NodeId;
use crate::engine::place::placer::Placement;
use crate::sort::StableSort;

impl Cluster {
    /// Nodes for the tasks that the job starts next, or for as many of them as there is room for.
    /// Reservations and the queue are not considered.
    pub(in crate::engine) fn place_next_tasks(&self, job: &Job) -> Placement {
        // Tasks that start `together` may share nodes, whereas those of a gang each need their own.
        let may_share_nodes = job.next_start_size() > job.spec.batch();
        if may_share_nodes {
            Placement {
                nodes: self.pack_tasks(job, job.next_start_size(), |_| u64::MAX),
                victims: Vec::new(),
            }
        } else {
            self.task_placer(&job.name, &job.spec).place(job.spec.batch())
        }
    }

    /// A node for each of up to `wanted` tasks, filling the nodes with the most room first.
    /// `limit_on` gives a further limit on the tasks of each node.
    pub(in crate::engine) fn pack_tasks(
        &self,
        job: &Job,
        wanted: u64,
        mut limit_on: impl FnMut(NodeId) -> u64,
    ) -> Vec<NodeId> {
        let mut placer = self.task_placer(&job.name, &job.spec);
        let most_per_node = if job.spec.gang { 1 } else { wanted };
        let mut rooms = Vec::new();
        for (id, node) in self.nodes_of(&job.spec.group) {
            let room = placer.room(node).count;
            if room > 0 {
                rooms.push((room.min(limit_on(id)).min(most_per_node), id));
            }
        }
        rooms.stable_sort_by_key(|&(room, _)| Reverse(room));

        let mut nodes = Vec::new();
        for id in rooms.into_iter().flat_map(|(room, id)| (0..room).map(move |_| id)) {
            if nodes.len() as u64 == wanted {
                break;
            }
            // Under coupled rules, the tasks that were placed before can rule a node out.
            if !placer.is_coupled() || placer.passes(&self.nodes[id]) {
                placer.occupy(id);
                nodes.push(id);
            }
        }
        nodes
    }
}
