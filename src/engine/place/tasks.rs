//! Finds nodes for the tasks of a job that must start at the same time.

use std::cmp::Reverse;

use crate::engine::model::cluster::Cluster;
use crate::engine::model::job::Job;
use crate::engine::model::table::NodeId;
use crate::engine::place::placer::Placement;

impl Cluster {
    /// As many of those as there is room for.
    pub(in crate::engine) fn free_nodes(&self, job: &Job) -> Placement {
        match job.at_once() > job.spec.batch() {
            true => Placement {
                nodes: self.gather(job, job.at_once(), |_| u64::MAX),
                victims: Vec::new(),
            },
            false => self.task_placer(&job.name, &job.spec).place(job.spec.batch()),
        }
    }

    /// Up to `wanted` tasks, on few nodes, and no more than `most` on each.
    pub(in crate::engine) fn gather(
        &self,
        job: &Job,
        wanted: u64,
        mut most: impl FnMut(NodeId) -> u64,
    ) -> Vec<NodeId> {
        let (mut placer, mut nodes, each) = (
            self.task_placer(&job.name, &job.spec),
            Vec::new(),
            if job.spec.gang { 1 } else { wanted },
        );
        let room = |(id, node)| {
            Some(placer.room(node).count)
                .filter(|&room| room > 0)
                .map(|room| (room.min(most(id)).min(each), id))
        };
        let mut rooms: Vec<_> = self.nodes_of(&job.spec.group).filter_map(room).collect();
        rooms.sort_by_key(|&(room, _)| Reverse(room));
        for id in rooms.into_iter().flat_map(|(room, id)| (0..room).map(move |_| id)) {
            if nodes.len() as u64 == wanted {
                break;
            }
            if !placer.is_coupled() || placer.room(&self.nodes[id]).count > 0 {
                placer.occupy(id);
                nodes.push(id);
            }
        }
        nodes
    }
}
