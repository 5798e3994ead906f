//! Who starts next in a group whose queue keeps its order.

use std::collections::BTreeMap;

use crate::engine::change::Change;
use crate::engine::model::cancel::CancelToken;
use crate::engine::model::caveats::Caveat;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::job::Job;
use crate::engine::model::queue::{Queueing, Wait};
use crate::engine::model::table::{JobId, NodeId};
use crate::engine::model::units::Name;
use crate::engine::place::placer::Placement;
use crate::engine::queue::pass::QueuePass;
use crate::engine::slurm::priority::Priorities;
use crate::engine::timeline::start::{Decision, Start};

impl Cluster {
    /// The group's waiting jobs in their order, and among them the pending ones if `with_pending`.
    pub fn in_queue(&self, group: &Name, with_pending: bool) -> Vec<JobId> {
        let waiting = self.queue.waiting.iter().map(|&(_, (_, id))| id);
        let pending = self.queue.pending.iter().copied().filter(|_| with_pending);
        let mut ids: Vec<_> =
            waiting.chain(pending).filter(|&id| self.jobs[id].spec.group == *group).collect();
        if ids.len() > 1 {
            let ranks = Priorities::new(self);
            ids.sort_by_cached_key(|&id| (ranks.turn(&self.jobs[id]), id));
        }
        ids
    }

    /// For a question about Slurm's own queue. If its configuration was not read, it is taken to
    /// backfill, as by default.
    pub fn slurm_pass(&self, group: &Name) -> QueuePass {
        let is_guessed = self.queueing(group) == Queueing::Greedy
            && self.settings.unmodelled.contains(&Caveat::Policy);
        QueuePass::new(
            self,
            group,
            if is_guessed { Queueing::Conservative } else { self.queueing(group) },
        )
    }

    /// What becomes of the starts of each job that waits in a group that Slurm schedules.
    pub fn fates(&self, cancel: &CancelToken) -> BTreeMap<JobId, Vec<Decision>> {
        let of_group = |group| {
            let mut pass = self.slurm_pass(group);
            self.in_queue(group, true)
                .into_iter()
                .take_while(|_| !cancel.is_cancelled())
                .map(move |id| (id, pass.stand(self, &self.jobs[id])))
        };
        self.catalog.schedulers.keys().flat_map(of_group).collect()
    }

    /// The same of one job's next start. `None` unless it stands in Slurm's queue.
    pub fn fate(&self, id: JobId, cancel: &CancelToken) -> Option<Decision> {
        let job = Some(&self.jobs[id]).filter(|job| {
            self.scheduler(&job.spec.group).is_some() && (job.is_pending() || job.line.is_some())
        })?;
        let mut pass = self.slurm_pass(&job.spec.group);
        pass.pass_by(
            self,
            self.in_queue(&job.spec.group, true).into_iter().take_while(|&other| other != id),
            cancel,
        );
        Some(pass.judge(self, job))
    }

    /// The jobs that a new one would have ahead of it.
    pub fn ahead_of(&self, job: &Job) -> Vec<JobId> {
        let (ranks, mut line) = (Priorities::new(self), self.in_queue(&job.spec.group, true));
        let turn = ranks.turn(job);
        line.truncate(line.partition_point(|&id| ranks.turn(&self.jobs[id]) <= turn));
        line
    }

    /// As [`QueuePass::room`], for a job that would join the queue now.
    pub fn room_in_queue(&self, job: &Job, cancel: &CancelToken) -> (u64, Option<&'static str>) {
        let queueing = self.queueing(&job.spec.group);
        let mut pass = QueuePass::new(self, &job.spec.group, queueing);
        if queueing != Queueing::Greedy {
            pass.pass_by(self, self.ahead_of(job), cancel);
        }
        pass.room(self, job)
    }

    /// What the last pass said of a job that waits.
    pub(in crate::engine) fn last_wait(&self, job: &Job) -> Option<&Wait> {
        self.queue.waits.get(&self.jobs.id(&job.name)?).filter(|_| job.line.is_some())
    }

    /// Why a job does not start on `nodes`, which have room for it, or on any others.
    pub(in crate::engine) fn wait_of(&self, job: &Job, nodes: Vec<NodeId>) -> Option<Wait> {
        let is_reserved = !self.catalog.reservations.is_empty() && self.next_nodes(job).is_none();
        is_reserved
            .then(|| self.reserved_against(job, nodes))
            .flatten()
            .or_else(|| self.last_wait(job).cloned())
    }
}

impl Change<'_> {
    pub(super) fn dispatch_in_order(&mut self) {
        self.cluster.queue.waits.clear();
        if self.cluster.queue.heads.is_empty() {
            return;
        }
        for group in self
            .cluster
            .groups
            .keys()
            .filter(|group| self.cluster.is_ordered(group))
            .cloned()
            .collect::<Vec<_>>()
        {
            match self.drill.is_some() && self.cluster.scheduler(&group).is_some() {
                true => self.restart_in_drill(&group),
                false => self.pass_in_order(&group),
            }
        }
    }

    /// A drill asks whether there is room, so it passes over Slurm's queue and limits.
    fn restart_in_drill(&mut self, group: &Name) {
        let waiting = self.cluster.queue.waiting.iter().map(|&(_, turn)| turn);
        let mut turns: Vec<_> =
            waiting.filter(|turn| self.cluster.jobs[turn.1].spec.group == *group).collect();
        turns.sort_unstable();
        for (_, id) in turns {
            while let Some(placement) = self
                .cluster
                .jobs
                .get(id)
                .filter(|job| job.line.is_some())
                .and_then(|job| self.cluster.next_nodes(job))
            {
                self.start_placed(id, placement);
            }
        }
    }

    /// False if the cluster can hold no more jobs.
    fn begin(&mut self, id: JobId, start: Start) -> bool {
        if !start.holdings.is_empty() {
            return self.start_request(id, &start).is_ok();
        }
        self.start_placed(id, Placement { nodes: start.nodes, victims: start.victims });
        true
    }

    fn pass_in_order(&mut self, group: &Name) {
        let (cluster, queueing) = (&self.cluster, self.cluster.queueing(group));
        let (mut line, has_rules) =
            (cluster.in_queue(group, queueing != Queueing::Greedy), cluster.has_slurm_rules(group));
        // Nothing need be planned behind the last job that could start, or that has a limit to be
        // told of.
        let matters = |job: &Job| {
            job.line.is_some()
                && (has_rules || cluster.free_nodes(job).nodes.len() as u64 == job.at_once())
        };
        line.truncate(
            line.iter().rposition(|&id| matters(&cluster.jobs[id])).map_or(0, |last| last + 1),
        );
        let Some(&last) = line.last() else { return };
        let mut pass = QueuePass::new(cluster, group, queueing);
        for id in line {
            while let Some(job) = self
                .cluster
                .jobs
                .get(id)
                .filter(|job| job.waiting() > 0 && !self.cancel.is_cancelled())
            {
                self.work += 1;
                match (job.line.is_some()).then(|| pass.judge(&self.cluster, job)) {
                    Some(Decision::Starts(start)) => {
                        pass.commit(&self.cluster, job, &Decision::Starts(start.clone()));
                        if self.begin(id, start) {
                            continue;
                        }
                    }
                    waits => {
                        if id != last {
                            pass.pass_by(&self.cluster, [id], self.cancel);
                        }
                        self.cluster
                            .queue
                            .waits
                            .extend(waits.and_then(|fate| Some((id, fate.wait()?.clone()))));
                    }
                }
                break;
            }
        }
    }
}
