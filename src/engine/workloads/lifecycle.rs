//! What a controller does when a pod starts or is lost, and when its workload is scaled or deleted.

use crate::engine::caveats::Caveat;
use crate::engine::change::Change;
use crate::engine::jobs::{Job, JobSpec, JobState, Stop, Task, TaskId};
use crate::engine::ledger::Entry;
use crate::engine::place::WorkId;
use crate::engine::quota::Cap;
use crate::engine::refusal::{Invalid, Kind};
use crate::engine::table::JobId;
use crate::engine::workloads::{Controller, Stage};
use crate::engine::{Cluster, Refusal};

impl Cluster {
    fn is_over_quota(&self, id: JobId) -> bool {
        let quotas = self.quotas_of(self.ask(WorkId::Job(id)));
        quotas.into_iter().any(|quota| self.quotas[quota].caps.iter().any(Cap::is_passed))
    }
}

impl JobSpec {
    /// Pods are scheduled one by one, and a daemon's never end.
    pub(in crate::engine) fn check_for_pods(&self) -> Result<(), Invalid> {
        match self.controller() {
            Some(_) if self.gang => Err(Invalid::NotForPods { key: "gang" }),
            Some(_) if self.follows_nodes() && self.duration.is_some() => {
                Err(Invalid::NotForPods { key: "duration" })
            }
            Some(_) | None => Ok(()),
        }
    }
}

impl Job {
    fn refuse(&self, state: &'static str) -> Result<(), Refusal> {
        Err(Refusal::WrongState { kind: Kind::Job, name: self.name.clone(), state })
    }

    /// Whether a command may change its keys; `count` is the one that it asks for.
    pub fn check_editable(&self, count: Option<u64>) -> Result<(), Refusal> {
        let spec = &self.spec;
        match count {
            _ if spec.stage() != Stage::Current => {
                self.refuse("a part of another workload; change that")
            }
            Some(_) if spec.follows_nodes() => {
                self.refuse("on each node that it selects, so it has no count to set")
            }
            Some(_) if spec.controller() == Some(Controller::None) => {
                self.refuse("one pod with no controller, so it has no count to set")
            }
            Some(0) if !spec.outlives_pods() => Err(Invalid::NoTasks.into()),
            Some(_) | None => Ok(()),
        }
    }

    /// Its labels, claims and quotas are those of its namespace.
    pub(in crate::engine) fn check_clonable(&self, new: &str) -> Result<(), Refusal> {
        match self.spec.work.labels.get(super::NAMESPACE).zip(new.split_once('/')) {
            Some((own, (other, _))) if &**own != other => {
                self.refuse("in another namespace; apply its manifest there instead")
            }
            Some(_) | None => Ok(()),
        }
    }

    pub(in crate::engine) fn check_movable(&self) -> Result<(), Refusal> {
        if self.spec.is_movable() {
            Ok(())
        } else {
            self.refuse("not started again on another node")
        }
    }
}

impl Change<'_> {
    /// Counts a job in or out of what is kept about workloads.
    pub(in crate::engine) fn post_workload(&mut self, id: JobId, entry: Entry) {
        let Cluster { jobs, workloads, .. } = &mut self.cluster;
        if let Some(whole) = jobs[id].spec.part_of() {
            entry.post_member(&mut workloads.parts, (whole.clone(), id));
        }
        if jobs[id].spec.is_daemon() {
            self.post_daemon(id, entry);
        }
    }

    /// Changes how many of a job's waiting pods are held, and how many exist.
    pub(in crate::engine) fn edit_waiting(&mut self, id: JobId, edit: impl FnOnce(&mut JobState)) {
        self.post_job(id, Entry::Remove);
        let job = self.cluster.jobs.edit(id);
        edit(job.state_mut());
        job.limit_waiting();
        self.post_job(id, Entry::Add);
        self.requeue(id);
    }

    /// The task has just been counted.
    pub(in crate::engine) fn started_pod(
        &mut self,
        task: TaskId,
        Task { job, node, .. }: Task,
        ordinal: Option<u64>,
    ) {
        ordinal.into_iter().for_each(|ordinal| self.number_pod(task, job, ordinal));
        self.cluster.workloads.gaps.remove(&(node, job));
        if self.cluster.jobs[job].state.pending + self.cluster.jobs[job].state.held > 0 {
            self.edit_waiting(job, |_| {});
            // If a quota has no room for a new pod, the one that started was one of those that
            // existed.
            if self.cluster.is_over_quota(job) {
                self.edit_waiting(job, |state| state.pending = state.pending.saturating_sub(1));
            }
        }
    }

    /// A replacement exists from the moment that it is wanted, if the quotas let it be created.
    fn want_replacement(&mut self, id: JobId) {
        self.edit_waiting(id, |state| state.pending += 1);
        if self.cluster.is_over_quota(id) {
            self.edit_waiting(id, |state| state.pending -= 1);
        }
    }

    /// The task is no longer counted.
    pub(in crate::engine) fn stopped_pod(
        &mut self,
        task: TaskId,
        Task { job: id, node, .. }: Task,
        why: Stop,
    ) {
        self.cluster.workloads.pods.remove(&task);
        let (whole, spec) = (self.cluster.workload_of(id), &self.cluster.jobs[id].spec);
        let (count, stage, controller) = (spec.count, spec.stage(), spec.controller());
        if spec.follows_nodes() {
            self.unsettled.daemon_nodes.insert(node);
            self.disturbed_jobs.extend((why == Stop::Preempted).then_some(whole));
            return self.drop_tasks(id, 1);
        }
        match stage {
            _ if why == Stop::Ended => self.drop_tasks(id, 1),
            Stage::Terminating => self.drop_tasks(id, 1),
            Stage::Nominated if whole == id => self.drop_tasks(id, 1),
            Stage::Altered | Stage::Nominated if whole != id => {
                self.drop_tasks(id, 1);
                let JobSpec { count, hold, .. } = self.cluster.jobs[whole].spec;
                self.edit_job(whole, count + 1, hold);
                self.want_replacement(whole);
                if stage == Stage::Nominated {
                    self.edit_waiting(whole, |state| state.held += 1);
                } else {
                    self.disturbed_jobs.insert(whole);
                }
            }
            Stage::Current | Stage::Older | Stage::Altered | Stage::Nominated => {
                self.disturbed_jobs.insert(id);
                if controller != Some(Controller::None) {
                    self.want_replacement(id);
                } else if self.cluster.jobs[id].running == 0 {
                    self.edit_job(id, count, true);
                } else {
                    self.drop_tasks(id, 1);
                }
            }
        }
    }

    /// Ends the pods that a workload of `scale` in all would not have, of those that a plain job
    /// would not choose. Gives the count that is left for the job itself.
    pub(in crate::engine) fn make_scale(&mut self, id: JobId, scale: u64) -> u64 {
        let (cluster, spec) = (&self.cluster, &self.cluster.jobs[id].spec);
        if spec.is_numbered() {
            let is_surplus =
                |&task: &TaskId| cluster.ordinal(task) >= Some(spec.first_ordinal() + scale);
            let tasks = cluster.family(id).flat_map(|member| cluster.tasks_of_job(member));
            for task in tasks.filter(is_surplus).collect::<Vec<_>>() {
                self.stop_task(task, Stop::Ended);
            }
        }
        // A job that would go with its last pod keeps one.
        let kept = scale.min(u64::from(!self.cluster.jobs[id].spec.outlives_pods()));
        let mut left = scale - kept;
        for part in self.cluster.family(id).skip(1).collect::<Vec<_>>() {
            let count = self.cluster.jobs[part].spec.count;
            self.end_tasks(part, count.saturating_sub(left));
            left = left.saturating_sub(count);
        }
        left + kept
    }

    /// Gives a workload so many pods in all. The newest go first, and none stays held.
    pub(super) fn scale_to(&mut self, id: JobId, scale: u64) {
        let count = self.make_scale(id, scale);
        for task in self.cluster.tasks_of_job(id).skip(count as usize).collect::<Vec<_>>() {
            self.stop_task(task, Stop::Ended);
        }
        self.edit_job(id, count, false);
        self.edit_waiting(id, |state| state.held = 0);
    }

    /// Its limits are not changed with its requests, and neither is checked against a limit range.
    pub(in crate::engine) fn doubt_resizing(&mut self, id: JobId) {
        let (cluster, job) = (&self.cluster, &self.cluster.jobs[id]);
        let is_capped = !job.spec.work.charges.is_empty()
            && !cluster.quotas_of(cluster.ask(WorkId::Job(id))).is_empty();
        let namespace = job.spec.work.labels.get(super::NAMESPACE);
        if is_capped
            || namespace.is_some_and(|name| cluster.catalog.limit_ranges_of(name).next().is_some())
        {
            self.unsure.note(&job.name, Caveat::Limits);
        }
    }

    /// Ends a workload with all its parts.
    pub(in crate::engine) fn delete_workload(&mut self, id: JobId) {
        for part in
            self.cluster.parts_of(&self.cluster.jobs[id].name).chain([id]).collect::<Vec<_>>()
        {
            self.end_tasks(part, u64::MAX);
        }
        if self.cluster.jobs.get(id).is_some() {
            self.remove_job(id);
        }
    }

    /// Pods that waited in the snapshot stay held if they could start, since their cluster may know
    /// better. The others stand in the queue, and take the first room that comes.
    pub(in crate::engine) fn queue_the_stuck(&mut self) {
        for id in self
            .cluster
            .jobs
            .iter()
            .filter(|(_, job)| job.is_parked)
            .map(|(id, _)| id)
            .collect::<Vec<_>>()
        {
            if self.cluster.next_nodes(&self.cluster.jobs[id]).is_none() {
                self.cluster.jobs.edit(id).is_parked = false;
                self.requeue(id);
            }
        }
    }
}
