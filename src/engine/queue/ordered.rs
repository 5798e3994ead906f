//! Starts waiting jobs in the groups whose queue keeps its order, and records why the other jobs
//! wait.

use crate::engine::change::Change;
use crate::engine::model::job::Job;
use crate::engine::model::queue::Queueing;
use crate::engine::model::table::JobId;
use crate::engine::place::placer::Placement;
use crate::engine::queue::pass::QueuePass;
use crate::engine::slurm::priority::Priorities;
use crate::engine::timeline::start::{Decision, Start};
use crate::engine::{Cluster, Name, Refusal};
use crate::sort::StableSort;

impl Cluster {
    /// The group's waiting jobs in the order of the queue. `with_pending` includes the jobs that
    /// were pending in a snapshot of Slurm, which are held but keep their place.
    pub fn queued_jobs_in_order(&self, group: &Name, with_pending: bool) -> Vec<JobId> {
        let mut ids: Vec<_> = self.queue.waiting.iter().map(|&(_, (_, id))| id).collect();
        if with_pending {
            ids.extend(&self.queue.pending);
        }
        ids.retain(|&id| self.jobs[id].spec.group == *group);
        if ids.len() > 1 {
            let priorities = Priorities::new(self);
            ids.stable_sort_by_key(|&id| (priorities.queue_order(&self.jobs[id]), id));
        }
        ids
    }

    /// The front of the group's queue, up to the last job that could start or that may have one of
    /// Slurm's reasons to record. Planning the jobs behind that one would change nothing.
    fn jobs_worth_a_pass(&self, group: &Name) -> Vec<JobId> {
        let has_slurm_rules = self.has_slurm_rules(group);
        let has_room =
            |job: &Job| self.place_next_tasks(job).nodes.len() as u64 == job.next_start_size();
        let mut queue = self.queued_jobs_in_order(group, self.queueing(group) != Queueing::Greedy);
        let last = queue.iter().rposition(|&id| {
            let job = &self.jobs[id];
            job.line.is_some() && (has_slurm_rules || has_room(job))
        });
        queue.truncate(last.map_or(0, |last| last + 1));
        queue
    }
}

impl Change<'_> {
    pub(super) fn dispatch_ordered_groups(&mut self) {
        self.cluster.queue.waits.clear();
        if self.cluster.queue.heads.is_empty() {
            return;
        }
        let groups: Vec<_> = self
            .cluster
            .groups
            .keys()
            .filter(|group| self.cluster.is_ordered(group))
            .cloned()
            .collect();
        for group in groups {
            if self.drill_cache.is_some() && self.cluster.scheduler(&group).is_some() {
                self.restart_in_drill(&group);
            } else {
                self.ordered_pass(&group);
            }
        }
    }

    /// Starts every job that fits, by priority. A failure drill asks only whether there is room, so
    /// it ignores Slurm's queue and limits.
    fn restart_in_drill(&mut self, group: &Name) {
        let waiting = self.cluster.queue.waiting.iter().map(|&(_, turn)| turn);
        let mut turns: Vec<_> =
            waiting.filter(|&(_, id)| self.cluster.jobs[id].spec.group == *group).collect();
        turns.sort_unstable();
        for (_, id) in turns {
            while let Some(job) = self.cluster.jobs.get(id)
                && job.line.is_some()
                && let Some(placement) = self.cluster.next_placement(job)
            {
                self.start_placed(id, placement);
            }
        }
    }

    /// Gives each job of the group its turn.
    fn ordered_pass(&mut self, group: &Name) {
        let queue = self.cluster.jobs_worth_a_pass(group);
        let Some(&last) = queue.last() else { return };
        let mut pass = QueuePass::new(&self.cluster, group, self.cluster.queueing(group));
        for id in queue {
            let has_tasks_left = self.start_while_possible(&mut pass, id);
            // The tasks that still wait may have room kept for them, which only later jobs notice.
            if has_tasks_left && id != last {
                pass.simulate_jobs_ahead(&self.cluster, [id], self.cancel);
            }
        }
    }

    /// Starts as many of the job's tasks as the pass allows. Returns true if the job is held, or
    /// the pass makes some of its tasks wait.
    fn start_while_possible(&mut self, pass: &mut QueuePass, id: JobId) -> bool {
        while let Some(job) = self.cluster.jobs.get(id)
            && job.waiting() > 0
            && !self.cancel.is_cancelled()
        {
            self.steps += 1;
            let is_held = job.line.is_none();
            if is_held {
                return true;
            }
            match pass.decide_next_start(&self.cluster, job).without_grace() {
                Decision::Starts(start) => {
                    pass.record_start(&self.cluster, job, &start);
                    // A start fails only if the cluster can hold no more jobs.
                    if self.carry_out_start(id, start).is_err() {
                        return false;
                    }
                }
                Decision::Waits(wait, _) => {
                    self.cluster.queue.waits.insert(id, wait);
                    return true;
                }
            }
        }
        false
    }

    fn carry_out_start(&mut self, id: JobId, start: Start) -> Result<(), Refusal> {
        if !start.allocations.is_empty() {
            return self.start_request(id, &start);
        }
        self.start_placed(id, Placement { nodes: start.nodes, victims: start.victims });
        Ok(())
    }
}
