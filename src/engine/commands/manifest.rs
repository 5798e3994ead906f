//! Applying a manifest: its objects are created or updated, all or none.

use std::sync::Arc;

use crate::engine::change::Change;
use crate::engine::kubernetes::rollout::{Rollout, scales_before_update};
use crate::engine::model::caveats::Caveat;
use crate::engine::model::command::EditVerb;
use crate::engine::model::event::EventKind;
use crate::engine::model::job::spec::{JobOptions, JobSpec};
use crate::engine::model::kubernetes::Stage;
use crate::engine::model::kubernetes::manifest::{Contents, Manifest, Object};
use crate::engine::model::limits;
use crate::engine::model::limits::Limit;
use crate::engine::model::quota::Uncounted;
use crate::engine::model::refusal::{Invalid, Kind, Refusal};
use crate::engine::model::shortage::Progress;
use crate::engine::model::spec::Spec;
use crate::engine::model::table::JobId;
use crate::engine::model::units::Name;

/// A workload that the manifest changes.
struct WorkloadUpdate {
    id: JobId,
    /// How many of its pods stay as they are.
    kept: u64,
    rollout: Option<Rollout>,
    /// It may be as the manifest has it already.
    may_be_same: bool,
}

impl Change<'_> {
    fn apply_object(&mut self, name: &Name, object: &Object) -> Result<(), Refusal> {
        match object {
            Object::Workload(_) => {}
            Object::Node(spec) if self.cluster.nodes.id(name).is_some() => {
                self.set_nodes(name, &spec.options())?
            }
            Object::Node(spec) => self.insert_nodes(name, (**spec).clone(), &[])?,
            Object::Quota(spec) => match self.cluster.quotas.named(name) {
                Some(old) if old.spec == **spec => {}
                Some(_) => self.edit_quotas(EditVerb::Set, name, &spec.options())?,
                None => self.insert_quota(name, &spec.options())?,
            },
            Object::Fact(fact)
                if self.cluster.catalog.has(name, fact)
                    || self.cluster.catalog.has_bound(name, fact) => {}
            Object::Fact(fact) => {
                let is_new =
                    Arc::make_mut(&mut self.cluster.catalog).insert(name.clone(), fact.clone());
                (self.unsettled.queue, self.has_gained_room) = (true, true);
                self.record_event(
                    if is_new { EventKind::ObjectAdded } else { EventKind::ObjectChanged },
                    name,
                    None,
                );
            }
        }
        Ok(())
    }

    fn create_workload(
        &mut self,
        name: &Name,
        spec: JobSpec,
    ) -> Result<Option<WorkloadUpdate>, Refusal> {
        if spec.count == 0 && !spec.outlives_pods() {
            return Ok(None);
        }
        let id = self.insert_job(name, spec.into())?;
        self.unsure.creating(&self.cluster, id, Uncounted::Workloads);
        Ok(Some(WorkloadUpdate { id, kept: 0, rollout: None, may_be_same: false }))
    }

    /// `None` if it stays as it is.
    fn apply_workload(
        &mut self,
        name: &Name,
        options: &JobOptions,
    ) -> Result<Option<WorkloadUpdate>, Refusal> {
        let mut spec = JobSpec::default().with(options);
        let Some(id) = self.cluster.jobs.id(name) else { return self.create_workload(name, spec) };
        let (old, scale) = (self.cluster.jobs[id].spec.clone(), self.cluster.scale(id));
        if (old.controller(), old.stage()) != (spec.controller(), Stage::Current) {
            return Err(Refusal::Exists { kind: Kind::Job, name: name.clone() });
        }
        let wanted = options.count.filter(|_| !old.follows_nodes()).unwrap_or(scale);
        if self.cluster.totals.tasks + wanted > limits::TASKS {
            return Err(Limit::Tasks.into());
        }
        let revision = |spec: &JobSpec| spec.workload()?.revision.clone();
        let is_same = revision(&old).is_some() && revision(&old) == revision(&spec);
        if is_same && wanted == scale {
            return Ok(None);
        }
        if !old.outlives_pods() && (!is_same || wanted == 0) {
            self.delete_workload(id);
            return self.create_workload(name, spec);
        }
        self.record_event(EventKind::JobChanged, name, None);
        if is_same {
            self.scale_to(id, wanted);
            return Ok(Some(WorkloadUpdate {
                id,
                kept: self.cluster.jobs[id].running,
                rollout: None,
                may_be_same: false,
            }));
        }
        if old.workload().is_some_and(|workload| workload.injected) {
            spec.edit_workload(|workload| workload.injected = true);
            Arc::make_mut(&mut spec.work).unmodelled.push(Caveat::Injected);
        }
        if scales_before_update(&spec, wanted) && scale > 0 {
            self.scale_to(id, wanted);
            self.settle();
        } else {
            self.drop_tasks(id, self.cluster.jobs[id].waiting());
        }
        Ok(Some(WorkloadUpdate {
            id,
            kept: 0,
            rollout: Some(self.begin_rollout(id, spec, wanted)?),
            may_be_same: revision(&old).is_none(),
        }))
    }

    pub(in crate::engine) fn apply_manifest(&mut self, manifest: &Manifest) -> Result<(), Refusal> {
        let Contents::Objects(objects) = &manifest.contents else {
            return Err(Invalid::Unread { file: manifest.file.clone(), cause: None }.into());
        };
        if let Some((name, _)) = manifest
            .replicas
            .iter()
            .find(|(name, _)| manifest.workloads().all(|(other, _)| other != name))
        {
            return Err(Refusal::not_found(Kind::Job, name));
        }
        objects.iter().try_for_each(|(name, object)| self.apply_object(name, object))?;
        self.settle();
        let mut aims = Vec::new();
        for (name, options) in manifest.workloads() {
            aims.extend(self.apply_workload(name, &options)?);
        }
        aims.retain(|aim| self.cluster.jobs.get(aim.id).is_some());
        let mut goes_on = true;
        while goes_on && !self.cancel.is_cancelled() {
            aims.iter().flat_map(|aim| &aim.rollout).for_each(|rollout| self.add_new_pods(rollout));
            self.settle();
            goes_on = false;
            for rollout in aims.iter_mut().flat_map(|aim| &mut aim.rollout) {
                goes_on |= self.end_old_pods(rollout);
            }
        }
        self.judge_aims(&aims)
    }

    fn judge_aims(&mut self, aims: &[WorkloadUpdate]) -> Result<(), Refusal> {
        let (cluster, mut progress) = (&self.cluster, Progress::none_of(0));
        for aim in aims {
            let job = &cluster.jobs[aim.id];
            let wanted =
                aim.rollout.as_ref().and_then(|rollout| rollout.wanted).unwrap_or(job.spec.count);
            progress.wanted += wanted.saturating_sub(aim.kept.min(job.running));
            progress.fit += job.running.saturating_sub(aim.kept);
            self.unsure.growing(cluster);
        }
        let obstacle = |aim: &WorkloadUpdate| {
            let mut job = cluster.jobs[aim.id].clone();
            job.spec.count =
                aim.rollout.as_ref().and_then(|rollout| rollout.wanted).unwrap_or(job.spec.count);
            (job.running < job.spec.count).then(|| {
                cluster
                    .next_obstacle(&job)
                    .unwrap_or_else(|| Invalid::Stalled(job.name.clone()).into())
            })
        };
        match aims.iter().find_map(obstacle) {
            Some(Refusal::NoCapacity(mut shortage)) => {
                (shortage.progress, shortage.surges) = (progress, self.surges.clone());
                for aim in aims.iter().filter(|aim| aim.may_be_same) {
                    shortage.doubt.note(&cluster.jobs[aim.id].name, Caveat::Template);
                }
                Err(Refusal::NoCapacity(shortage))
            }
            other => other.map_or(Ok(()), Err),
        }
    }
}
