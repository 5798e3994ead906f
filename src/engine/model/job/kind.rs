//! The three kinds of job: plain, a Kubernetes workload, or a Slurm job. Each has keys of its own.

use std::sync::Arc;

use crate::engine::Name;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::{Controller, Stage, WorkloadOptions, WorkloadSpec};
use crate::engine::model::slurm::request::SbatchRequest;
use crate::engine::model::slurm::{SlurmOptions, SlurmSpec};
use crate::engine::model::spec::Spec;

/// The system that a job belongs to, with the keys that only that system has.
#[derive(Clone, Debug, Default, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "all plain jobs share one copy")]
pub enum JobKind {
    /// A job in allot's own terms.
    #[default]
    Plain,
    /// The job's tasks are pods, and this controller keeps them running.
    Workload(Controller, WorkloadSpec),
    Slurm(SlurmSpec),
}

/// A file or a command does not name the kind of a job. The keys that it states decide the kind.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct JobKindOptions {
    pub controller: Option<Option<Controller>>,
    pub workload: WorkloadOptions,
    pub slurm: SlurmOptions,
}

impl JobKind {
    /// The keys of every kind. The keys of the other kinds are at their defaults.
    fn all_keys(&self) -> (Option<Controller>, WorkloadSpec, SlurmSpec) {
        match self {
            Self::Plain => Default::default(),
            Self::Workload(controller, workload) => {
                (Some(*controller), workload.clone(), SlurmSpec::default())
            }
            Self::Slurm(slurm) => (None, WorkloadSpec::default(), slurm.clone()),
        }
    }
}

impl Spec for JobKind {
    type Options = JobKindOptions;

    /// A workload's keys without a controller make a Kubernetes Job, which is the controller most
    /// like a plain job. Slurm's keys have no effect on a workload.
    fn with(&self, options: &JobKindOptions) -> Self {
        let (controller, workload, slurm) = self.all_keys();
        let controller = options.controller.unwrap_or(controller);
        let workload = workload.with(&options.workload);
        let slurm = slurm.with(&options.slurm);
        if controller.is_some() || workload != WorkloadSpec::default() {
            Self::Workload(controller.unwrap_or(Controller::Job), workload)
        } else if slurm != SlurmSpec::default() {
            Self::Slurm(slurm)
        } else {
            Self::Plain
        }
    }

    fn options(&self) -> JobKindOptions {
        let (controller, workload, slurm) = self.all_keys();
        JobKindOptions {
            controller: Some(controller),
            workload: workload.options(),
            slurm: slurm.options(),
        }
    }

    fn differences_from(&self, base: &Self) -> JobKindOptions {
        let (controller, workload, slurm) = self.all_keys();
        let (base_controller, base_workload, base_slurm) = base.all_keys();
        JobKindOptions {
            controller: (controller != base_controller).then_some(controller),
            workload: workload.differences_from(&base_workload),
            slurm: slurm.differences_from(&base_slurm),
        }
    }
}

impl JobSpec {
    /// `None` unless the job is a Kubernetes workload.
    pub fn controller(&self) -> Option<Controller> {
        match &*self.kind {
            JobKind::Workload(controller, _) => Some(*controller),
            JobKind::Plain | JobKind::Slurm(_) => None,
        }
    }

    pub fn workload(&self) -> Option<&WorkloadSpec> {
        match &*self.kind {
            JobKind::Workload(_, workload) => Some(workload),
            JobKind::Plain | JobKind::Slurm(_) => None,
        }
    }

    pub fn is_workload(&self) -> bool {
        self.workload().is_some()
    }

    /// Changes the keys of a workload. Any other kind of job stays as it is.
    pub fn edit_workload(&mut self, edit: impl FnOnce(&mut WorkloadSpec)) {
        if self.is_workload()
            && let JobKind::Workload(_, workload) = Arc::make_mut(&mut self.kind)
        {
            edit(workload);
        }
    }

    pub fn slurm(&self) -> Option<&SlurmSpec> {
        match &*self.kind {
            JobKind::Slurm(slurm) => Some(slurm),
            JobKind::Plain | JobKind::Workload(..) => None,
        }
    }

    /// Makes this a Slurm job with these keys, or a plain job if the keys are all defaults.
    pub fn set_slurm(&mut self, slurm: SlurmSpec) {
        let is_plain = slurm == SlurmSpec::default();
        self.kind = Arc::new(if is_plain { JobKind::Plain } else { JobKind::Slurm(slurm) });
    }

    /// Changes the keys of a Slurm job. Any other kind of job stays as it is.
    pub fn edit_slurm(&mut self, edit: impl FnOnce(&mut SlurmSpec)) {
        if let Some(mut slurm) = self.slurm().cloned() {
            edit(&mut slurm);
            self.set_slurm(slurm);
        }
    }

    /// The options that the job was submitted to Slurm with.
    pub fn sbatch(&self) -> Option<&SbatchRequest> {
        self.slurm()?.sbatch.as_ref()
    }

    /// The name that the user gave a Slurm job. The job itself is known by its ID.
    pub fn job_name(&self) -> Option<&Name> {
        self.slurm()?.job_name.as_ref()
    }

    /// The name of the Slurm job array that the job belongs to.
    pub fn array(&self) -> Option<&Name> {
        self.slurm()?.array.as_ref()
    }

    /// The workload that this job is a part of.
    pub fn part_of(&self) -> Option<&Name> {
        self.workload()?.part_of.as_ref()
    }

    /// How this part differs from its workload. A job that is not a part is `Current`.
    pub fn stage(&self) -> Stage {
        self.workload().map_or(Stage::Current, |workload| workload.stage)
    }

    /// The names of the volume claims that each pod mounts.
    pub fn claims(&self) -> &[Name] {
        self.workload().map_or(&[], |workload| &workload.claims)
    }

    /// Whether each pod is created only once the pods with lower numbers are ready.
    pub fn starts_in_order(&self) -> bool {
        self.workload().is_some_and(|workload| workload.ordered)
    }

    /// The number of a StatefulSet's first pod.
    pub fn first_ordinal(&self) -> u64 {
        self.workload().map_or(0, |workload| workload.first_ordinal)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stated_keys_decide_the_kind_and_give_it_back() {
        let deployment = JobKind::Workload(Controller::Deployment, WorkloadSpec::default());
        let array = JobKind::Slurm(SlurmSpec { array: Some("7".into()), ..SlurmSpec::default() });
        let kinds = [JobKind::Plain, deployment, array];
        for from in &kinds {
            for to in &kinds {
                assert_eq!(from.with(&to.differences_from(from)), *to);
                assert_eq!(from.with(&to.options()), *to);
            }
        }
    }
}
