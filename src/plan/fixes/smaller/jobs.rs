//! Writes a request about a job or a manifest again with smaller values.

use crate::engine::model::command::JobEdit;
use crate::engine::model::job::spec::{JobOptions, JobSpec};
use crate::engine::model::kubernetes::manifest::Manifest;
use crate::engine::model::spec::Spec;
use crate::engine::{Command, Name};
use crate::plan::fixes::Reduced;
use crate::plan::fixes::search::{Candidate, FixSearch, shortage_of};
use crate::plan::fixes::smaller::{Reducible, Rewritten, Units};

fn with_reduced(mut options: JobOptions, values: &[Reduced]) -> JobOptions {
    for &value in values {
        match value {
            Reduced::Tasks(count) => options.count = Some(count),
            Reduced::Cores(cores) => options.cores = Some(cores),
            Reduced::Memory(bytes) => options.memory = Some(bytes),
            Reduced::Gpus(count) => options.gpus = Some(count),
            Reduced::Storage(bytes) => options.storage = Some(bytes),
            Reduced::Slots(count) => options.slots = Some(Some(count)),
            Reduced::Domains(_)
            | Reduced::Replicas(_)
            | Reduced::Index(_)
            | Reduced::Cache(_)
            | Reduced::Threads(_) => {}
        }
    }
    options
}

/// The keys that can be reduced in a job that should get the spec `wanted`. In an `existing` job
/// only the keys that grow can be, and not as far as they were.
fn reducible_keys(wanted: &JobSpec, existing: Option<&JobSpec>) -> Vec<Reducible> {
    let reducible =
        |key: fn(u64) -> Reduced, units, min: u64, value: fn(&JobSpec) -> u64| Reducible {
            key,
            min: existing.map_or(min, |now| value(now) + 1),
            asked: value(wanted),
            units,
        };
    vec![
        reducible(Reduced::Tasks, Units::Count, 1, |spec| spec.count),
        reducible(Reduced::Cores, Units::Cores, 10, |spec| spec.cores),
        reducible(Reduced::Memory, Units::Bytes, 1, |spec| spec.memory),
        reducible(Reduced::Gpus, Units::Count, 1, |spec| spec.gpus),
        reducible(Reduced::Storage, Units::Bytes, 1, |spec| spec.storage),
        reducible(Reduced::Slots, Units::Count, 1, |spec| spec.slots.unwrap_or(0)),
    ]
}

impl FixSearch<'_> {
    pub(super) fn smaller_submission(
        &self,
        name: &Name,
        options: &JobOptions,
        queue: Option<bool>,
    ) -> Option<Vec<Candidate>> {
        let keys = reducible_keys(&self.cluster.job_spec(options).ok()?, None);
        Some(self.reduce(keys, &|values| {
            let options = with_reduced(options.clone(), values);
            Some(Rewritten::request(Command::Submit { name: name.clone(), options, queue }))
        }))
    }

    /// For a `clone`, `rescale`, `resize` or `configure` of a job.
    pub(super) fn smaller_job_edit(
        &self,
        name: &Name,
        edit: &JobEdit,
        queue: Option<bool>,
    ) -> Option<Vec<Candidate>> {
        let id = self.cluster.jobs.id(name)?;
        let existing = &JobSpec {
            count: self.cluster.wanted_pod_count(id),
            ..self.cluster.jobs[id].spec.clone()
        };
        let wanted = match edit {
            // A smaller clone is written as a `submit`, which cannot state the keys of a workload.
            JobEdit::Clone { .. } if existing.is_workload() => return None,
            JobEdit::Clone { new } => {
                let options = existing.for_clone().differences_from(&JobSpec::default());
                return self.smaller_submission(new, &options, queue);
            }
            JobEdit::Rescale(count) => JobSpec { count: *count, ..existing.clone() },
            JobEdit::Resize { options, scale } => {
                self.cluster.edited_job_spec(existing, options, *scale).ok()?
            }
            JobEdit::Configure(options) => {
                self.cluster.edited_job_spec(existing, options, None).ok()?
            }
            JobEdit::ResizeContainers(_) | JobEdit::Move { .. } | JobEdit::Delete => return None,
        };
        Some(self.reduce(reducible_keys(&wanted, Some(existing)), &|values| {
            let options = with_reduced(wanted.differences_from(existing), values);
            let edit = match edit {
                JobEdit::Rescale(_) => JobEdit::Rescale(options.count?),
                JobEdit::Resize { .. } => JobEdit::Resize { options, scale: None },
                _ => JobEdit::Configure(options),
            };
            Some(Rewritten::request(self.cluster.job_command(name, edit, queue)))
        }))
    }

    /// Applies the manifest with fewer pods of the workload that found no node.
    pub(super) fn smaller_manifest(&self, manifest: &Manifest) -> Option<Vec<Candidate>> {
        let shortage = shortage_of(self.refusal)?;
        let (name, options) =
            manifest.workloads().find(|(name, _)| *name == shortage.need.name())?;
        let pods =
            Reducible { key: Reduced::Tasks, min: 1, asked: options.count?, units: Units::Count };
        Some(self.reduce(vec![pods], &|values| {
            let &[Reduced::Tasks(count)] = values else { return None };
            let mut manifest = manifest.clone();
            manifest.replicas.retain(|(other, _)| other != name);
            manifest.replicas.push((name.clone(), count));
            Some(Rewritten::request(Command::Apply(manifest)))
        }))
    }
}
