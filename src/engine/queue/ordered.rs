//! Who starts next in a group whose queue keeps its order.

use std::cmp::Reverse;

use super::{Agenda, Queueing, Wait};
use crate::engine::change::Change;
use crate::engine::jobs::Job;
use crate::engine::place::{Ask, Concern, Placer};
use crate::engine::table::{JobId, NodeId};
use crate::engine::{Cluster, Name};

/// A pass plans no more starts than this, and lets nothing behind them by.
pub const MOST_PLANNED: u64 = 500;

impl Cluster {
    /// The group's waiting jobs: by priority, then by arrival, then in file order.
    pub fn in_queue(&self, group: &Name) -> Vec<JobId> {
        let waiting = self.queue.waiting.iter().map(|&(_, (_, id))| id);
        let mut ids: Vec<_> = waiting.filter(|&id| self.jobs[id].spec.group == *group).collect();
        ids.sort_by_cached_key(|&id| {
            (Reverse(self.jobs[id].spec.priority), self.jobs[id].spec.arrives.map(|it| it.now), id)
        });
        ids
    }

    /// A job that a limit, a share or a quota keeps back holds no place in the queue.
    fn is_capped(&self, job: &Job) -> bool {
        let others = Placer::heeding(self, Ask::task(self.jobs.id(&job.name), &job.spec), &[Concern::Neighbours]);
        self.check_limits(job).is_err()
            || (others.has_rules() && self.nodes_of(&job.spec.group).all(|(_, node)| others.room(node).count == 0))
    }

    /// Why a job does not start on `nodes`, which have room for it, or on any others.
    pub(in crate::engine) fn wait_of(&self, job: &Job, nodes: Vec<NodeId>) -> Option<Wait> {
        if !self.keeps_time(&job.spec.group) {
            return None;
        }
        if self.next_nodes(job).is_none() {
            return self.reserved_against(job, nodes);
        }
        let line = self.in_queue(&job.spec.group).into_iter().map(|id| &self.jobs[id]);
        let mut ahead = line.take_while(|other| other.name != job.name).filter(|_| job.line.is_some());
        ahead.find(|other| !self.is_capped(other)).map(|other| Wait::Behind(other.name.clone()))
    }
}

impl Change<'_> {
    pub(super) fn dispatch_in_order(&mut self) {
        let ordered = self.cluster.groups.iter().filter(|(_, group)| group.spec.queueing != Queueing::Greedy);
        for (name, queueing) in ordered.map(|(name, group)| (name.clone(), group.spec.queueing)).collect::<Vec<_>>() {
            self.pass_in_order(&name, queueing);
        }
    }

    fn pass_in_order(&mut self, group: &Name, queueing: Queueing) {
        let (mut line, mut agenda, mut planned) = (self.cluster.in_queue(group), Agenda::new(&self.cluster, group), 0);
        // Nothing need be planned behind the last job that has room now.
        let has_room = |&id: &JobId| {
            self.cluster.free_nodes(&self.cluster.jobs[id]).nodes.len() as u64 == self.cluster.jobs[id].at_once()
        };
        line.truncate(line.iter().rposition(has_room).map_or(0, |last| last + 1));
        for id in line {
            let is_due = |cluster: &Cluster| {
                cluster.jobs.get(id).is_some_and(|job| job.line.is_some() && !cluster.is_capped(job))
            };
            while is_due(&self.cluster) && !self.watch.cancelled() {
                self.work += 1;
                let (cluster, job) = (&self.cluster, &self.cluster.jobs[id]);
                if let Some(placement) = agenda.start_now(cluster, job) {
                    agenda.book(cluster, &job.spec, cluster.now(), &placement.nodes);
                    self.start_placed(id, placement);
                    continue;
                }
                let starts = match queueing {
                    Queueing::Conservative => job.waiting() / job.at_once(),
                    _ => u64::from(planned == 0),
                };
                for _ in 0..starts {
                    let Some((start, nodes)) = agenda.earliest(cluster, job) else { break };
                    planned += 1;
                    if queueing == Queueing::Strict || planned > MOST_PLANNED {
                        return;
                    }
                    agenda.book(cluster, &job.spec, start, &nodes);
                }
                break;
            }
        }
    }
}
