//! The part of `apply` for pods that only come and go: Helm's hooks, and the runs of CronJobs. Each
//! run is tried on a copy of the cluster, so it must fit but holds no room afterwards.

use std::collections::BTreeMap;

use crate::engine::change::Change;
use crate::engine::commands::manifest::WorkloadUpdate;
use crate::engine::model::event::EventKind;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::autoscalers::object_path;
use crate::engine::model::kubernetes::manifest::Manifest;
use crate::engine::model::kubernetes::{Controller, Hook};
use crate::engine::model::spec::Spec;
use crate::engine::{Name, Refusal};

/// A CronJob names each Job after itself and the minute of the run, counted from 1970.
const MINUTE_DIGITS: usize = 8;

/// Whether the job with this name is a run that the CronJob has started.
fn is_run_of(job: &str, cron_job: &str) -> bool {
    object_path(job).rsplit_once('-').is_some_and(|(owner, minute)| {
        owner == object_path(cron_job)
            && minute.len() == MINUTE_DIGITS
            && minute.bytes().all(|byte| byte.is_ascii_digit())
    })
}

/// The hooks and CronJobs of a manifest that make any pod.
fn brief_workloads(manifest: &Manifest) -> impl Iterator<Item = (&Name, JobSpec)> {
    let specs =
        manifest.workloads().map(|(name, options)| (name, JobSpec::default().with(&options)));
    specs.filter(|(_, spec)| spec.runs_briefly() && spec.count > 0)
}

impl Change<'_> {
    /// Tries, one at a time, the hooks that run at this point. `updates` are those made so far.
    pub(super) fn try_hooks(
        &mut self,
        manifest: &Manifest,
        now: Hook,
        updates: &[WorkloadUpdate],
    ) -> Result<(), Refusal> {
        for (name, spec) in brief_workloads(manifest) {
            if spec.hook().is_some_and(|hook| hook == now || hook == Hook::Both) {
                self.try_run(&[(name, spec)], updates)?;
            }
        }
        Ok(())
    }

    /// Tries one run of each CronJob. Those that have the same schedule start together.
    pub(super) fn try_cron_jobs(
        &mut self,
        manifest: &Manifest,
        updates: &[WorkloadUpdate],
    ) -> Result<(), Refusal> {
        let mut by_schedule = BTreeMap::<_, Vec<_>>::new();
        for (name, spec) in brief_workloads(manifest).filter(|(_, spec)| spec.hook().is_none()) {
            let schedule = spec.workload().and_then(|workload| workload.schedule.clone());
            by_schedule.entry(schedule).or_default().push((name, spec));
        }
        for together in by_schedule.values() {
            self.try_run(together, updates)?;
        }
        Ok(())
    }

    /// Refuses unless the pods of all these workloads find a node at the same time.
    fn try_run(
        &mut self,
        workloads: &[(&Name, JobSpec)],
        earlier: &[WorkloadUpdate],
    ) -> Result<(), Refusal> {
        let mut trial = Change::new(self.cluster.clone(), self.cancel);
        trial.surges.clone_from(&self.surges);
        let mut updates = Vec::new();
        for (name, spec) in workloads {
            trial.end_earlier_runs(name, spec);
            updates.extend(trial.apply_workload(name, &spec.options())?);
        }
        trial.run_rollouts(&mut updates);
        let result = trial.check_updates(&Vec::from_iter(earlier.iter().chain(&updates)));

        self.steps += trial.steps;
        self.starts += trial.starts;
        self.contending_jobs.extend(trial.contending_jobs);
        self.victims.extend(trial.victims);
        self.unsure.extend(&trial.unsure);
        for (name, spec) in workloads {
            self.record_pods(EventKind::RunFits, name, spec.count);
        }
        result
    }

    /// Removes the pods that are gone before the next run starts. Helm deletes the last run of a
    /// hook, and a CronJob that has only one run at a time ends its last or waits for it.
    fn end_earlier_runs(&mut self, name: &Name, spec: &JobSpec) {
        let jobs = &self.cluster.jobs;
        let mut earlier = Vec::new();
        if spec.hook().is_some() {
            earlier.extend(
                jobs.id(name).filter(|&id| jobs[id].spec.controller() == spec.controller()),
            );
        } else if spec.workload().is_some_and(|workload| workload.one_run) {
            for (id, job) in jobs.iter() {
                let is_whole_job =
                    job.spec.controller() == Some(Controller::Job) && job.spec.part_of().is_none();
                if is_whole_job && is_run_of(&job.name, name) {
                    earlier.push(id);
                }
            }
        }
        for id in earlier {
            self.delete_workload(id);
        }
    }
}
