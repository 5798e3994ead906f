//! Whether a job's next task may start: its user's limit, then its consumer's share, then a node.

use std::cmp::Reverse;

use crate::engine::diagnosis::{Need, Progress, Shortage};
use crate::engine::jobs::Job;
use crate::engine::place::Placement;
use crate::engine::queue::{Agenda, Wait};
use crate::engine::table::NodeId;
use crate::engine::{Cluster, Refusal};

impl Cluster {
    /// Nodes for the tasks that start next, whoever else is waiting.
    pub(in crate::engine) fn next_nodes(&self, job: &Job) -> Option<Placement> {
        self.check_limits(job).ok()?;
        match self.catalog.reservations.is_empty() {
            true => Some(self.free_nodes(job))
                .filter(|placement| placement.nodes.len() as u64 == job.at_once()),
            false => Agenda::new(self, &job.spec.group).start_now(self, job),
        }
    }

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

    pub(in crate::engine) fn check_limits(&self, job: &Job) -> Result<(), Refusal> {
        let (spec, wanted) = (&job.spec, job.spec.task_slots() * job.at_once());
        if let (Some(user), Some(limit)) = (&spec.user, self.settings.user_limit(spec.job_type)) {
            let running = self.user_slots.get(&(user.clone(), spec.job_type)).copied().unwrap_or(0);
            if running + wanted > limit {
                return Err(Refusal::UserLimit {
                    user: user.clone(),
                    kind: spec.job_type,
                    running,
                    wanted,
                    limit,
                    progress: Progress::none_of(job.at_once()),
                });
            }
        }
        // What no node could take has no share, but it is the nodes that are at fault.
        // Under Slurm a share only orders the queue.
        job.consumer
            .filter(|_| !self.is_unplaceable(job) && self.scheduler(&spec.group).is_none())
            .map_or(Ok(()), |consumer| self.check_share(consumer, wanted))
    }

    /// Why the job's next task could not start now, whether or not the job is held. Its figures are
    /// of the whole job.
    pub fn obstacle(&self, job: &Job) -> Option<Refusal> {
        Some(self.next_obstacle(job)?.within(job.spec.count, job.running))
    }

    pub(in crate::engine) fn next_obstacle(&self, job: &Job) -> Option<Refusal> {
        if job.waiting() == 0 {
            return None;
        }
        self.check_limits(job).err().or_else(|| {
            let (wanted, need) = (job.at_once(), || Need::Task(job.name.clone(), job.spec.clone()));
            let is_request = job.spec.sbatch().is_some();
            let last = self.last_wait(job).filter(|wait| {
                matches!(wait, Wait::Slurm(_)) || (is_request && **wait != Wait::Busy)
            });
            match self.free_nodes(job).nodes {
                _ if let Some(wait) = last => {
                    Some(Refusal::Waits(wait.clone(), Progress::none_of(wanted)))
                }
                nodes if (nodes.len() as u64) < wanted => {
                    Some(Shortage::after(self, need(), wanted, nodes).into())
                }
                nodes => self
                    .wait_of(job, nodes)
                    .map(|wait| Refusal::Waits(wait, Progress::none_of(wanted))),
            }
        })
    }

    /// The code of why a job waits.
    pub fn wait_reason(&self, job: &Job) -> Option<&'static str> {
        if job.is_held() { Some("held") } else { self.obstacle(job).map(|refusal| refusal.code()) }
    }
}
