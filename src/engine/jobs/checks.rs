//! The checks that a job must pass before it is edited, or before its next task starts.

use crate::engine::model::cluster::Cluster;
use crate::engine::model::job::Job;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::{Controller, Stage};
use crate::engine::model::refusal::{Invalid, Kind, Refusal};
use crate::engine::model::shortage::Progress;

impl Cluster {
    pub(in crate::engine) fn check_limits(&self, job: &Job) -> Result<(), Refusal> {
        let (spec, wanted) = (&job.spec, job.spec.task_slots() * job.at_once());
        if let (Some(user), Some(cap)) = (&spec.user, self.user_cap(spec))
            && !cap.allows(wanted)
        {
            return Err(Refusal::UserLimit {
                user: user.clone(),
                kind: spec.job_type,
                running: cap.used(),
                wanted,
                limit: cap.most,
                progress: Progress::none_of(job.at_once()),
            });
        }
        // What no node could take has no share, but it is the nodes that are at fault.
        // Under Slurm a share only orders the queue.
        job.consumer
            .filter(|_| !self.is_unplaceable(job) && self.scheduler(&spec.group).is_none())
            .map_or(Ok(()), |consumer| self.check_share(consumer, wanted))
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
        match self
            .spec
            .work
            .labels
            .get(crate::engine::model::kubernetes::NAMESPACE)
            .zip(new.split_once('/'))
        {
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
