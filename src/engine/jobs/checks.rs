//! The checks that a job must pass before it is edited, or before its next task starts.

use crate::engine::model::job::Job;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::{Controller, NAMESPACE, Stage};
use crate::engine::model::refusal::{Invalid, Kind};
use crate::engine::model::shortage::Progress;
use crate::engine::{Cluster, Refusal};

impl Cluster {
    /// Checks that the tasks which the job starts next stay within its user's limit and its
    /// consumer's share.
    pub(in crate::engine) fn check_limits(&self, job: &Job) -> Result<(), Refusal> {
        let spec = &job.spec;
        let wanted = spec.task_slots() * job.next_start_size();
        if let Some(user) = &spec.user
            && let Some(cap) = self.user_cap(spec)
            && !cap.allows(wanted)
        {
            return Err(Refusal::UserLimit {
                user: user.clone(),
                kind: spec.job_type,
                running: cap.used(),
                wanted,
                limit: cap.most,
                progress: Progress::none_of(job.next_start_size()),
            });
        }
        let Some(consumer) = job.consumer else { return Ok(()) };
        // A job that no node could take has no share, but the nodes are the real obstacle. Under
        // Slurm, a share only orders the queue.
        if self.is_unplaceable(job) || self.scheduler(&spec.group).is_some() {
            return Ok(());
        }
        self.check_share(consumer, wanted)
    }
}

impl JobSpec {
    /// Refuses the keys that a Kubernetes workload cannot have. Pods are scheduled one by one, and
    /// a daemon's pods never end.
    pub(in crate::engine) fn check_for_pods(&self) -> Result<(), Invalid> {
        if self.is_workload() && self.gang {
            return Err(Invalid::NotForPods { key: "gang" });
        }
        if self.follows_nodes() && self.duration.is_some() {
            return Err(Invalid::NotForPods { key: "duration" });
        }
        Ok(())
    }
}

impl Job {
    pub(super) fn wrong_state(&self, state: &'static str) -> Result<(), Refusal> {
        Err(Refusal::WrongState { kind: Kind::Job, name: self.name.clone(), state })
    }

    /// Checks that a command may change the job's keys. `count` is the count that the command sets,
    /// if it sets one.
    pub fn check_editable(&self, count: Option<u64>) -> Result<(), Refusal> {
        let spec = &self.spec;
        if spec.stage() != Stage::Current {
            return self.wrong_state("a part of another workload; change that");
        }
        let Some(count) = count else { return Ok(()) };
        if spec.follows_nodes() {
            return self.wrong_state("on each node that it selects, so it has no count to set");
        }
        if spec.controller() == Some(Controller::None) {
            return self.wrong_state("one pod with no controller, so it has no count to set");
        }
        if count == 0 && !spec.outlives_pods() {
            return Err(Invalid::NoTasks.into());
        }
        Ok(())
    }

    /// Checks that a clone named `new` stays in the job's namespace, because the job's labels,
    /// claims and quotas belong to that namespace.
    pub(in crate::engine) fn check_clonable(&self, new: &str) -> Result<(), Refusal> {
        if let Some(namespace) = self.spec.work.labels.get(NAMESPACE)
            && let Some((new_namespace, _)) = new.split_once('/')
            && &**namespace != new_namespace
        {
            return self.wrong_state("in another namespace; apply its manifest there instead");
        }
        Ok(())
    }

    /// Checks that a task which is taken off its node would start again on another.
    pub(in crate::engine) fn check_movable(&self) -> Result<(), Refusal> {
        if self.spec.is_movable() {
            Ok(())
        } else {
            self.wrong_state("not started again on another node")
        }
    }
}
