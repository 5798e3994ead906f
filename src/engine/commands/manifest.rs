//! `apply`: creates or updates the objects of a Kubernetes manifest, and rolls out its workloads.
//! It is refused unless every pod finds a node.

use std::sync::Arc;

use crate::engine::change::Change;
use crate::engine::kubernetes::rollout::{Rollout, scales_before_update};
use crate::engine::model::catalog::CatalogEntry;
use crate::engine::model::caveats::Caveat;
use crate::engine::model::command::EditVerb;
use crate::engine::model::event::EventKind;
use crate::engine::model::job::spec::{JobOptions, JobSpec};
use crate::engine::model::kubernetes::Stage;
use crate::engine::model::kubernetes::manifest::{Contents, Manifest, Object};
use crate::engine::model::limits;
use crate::engine::model::limits::Limit;
use crate::engine::model::quota::Uncounted;
use crate::engine::model::refusal::{Invalid, Kind};
use crate::engine::model::shortage::Progress;
use crate::engine::model::spec::Spec;
use crate::engine::model::table::JobId;
use crate::engine::{Cluster, Name, Refusal};

/// A workload that the manifest creates or changes.
struct WorkloadUpdate {
    id: JobId,
    /// How many of its pods keep running unchanged.
    kept: u64,
    /// `None` unless the pods get a new template.
    rollout: Option<Rollout>,
    /// The old template is not known, so the update may in truth change nothing.
    may_be_unchanged: bool,
}

impl WorkloadUpdate {
    /// An update that only starts or ends pods.
    fn without_rollout(id: JobId, kept: u64) -> Self {
        Self { id, kept, rollout: None, may_be_unchanged: false }
    }

    /// How many pods must run in the end.
    fn wanted(&self, cluster: &Cluster) -> u64 {
        self.rollout
            .as_ref()
            .and_then(|rollout| rollout.wanted)
            .unwrap_or(cluster.jobs[self.id].spec.count)
    }

    /// Why the workload has fewer pods running than it wants, if it does.
    fn obstacle(&self, cluster: &Cluster) -> Option<Refusal> {
        let mut job = cluster.jobs[self.id].clone();
        job.spec.count = self.wanted(cluster);
        if job.running >= job.spec.count {
            return None;
        }
        Some(cluster.next_obstacle(&job).unwrap_or_else(|| Invalid::Stalled(job.name).into()))
    }
}

/// The hash of the workload's pod template, if it is known.
fn revision(spec: &JobSpec) -> Option<&Name> {
    spec.workload()?.revision.as_ref()
}

impl Change<'_> {
    pub fn apply_manifest(&mut self, manifest: &Manifest) -> Result<(), Refusal> {
        let Contents::Objects(objects) = &manifest.contents else {
            return Err(Invalid::Unread { file: manifest.file.clone(), cause: None }.into());
        };
        for (name, _) in &manifest.replicas {
            if !manifest.workloads().any(|(workload, _)| workload == name) {
                return Err(Refusal::not_found(Kind::Job, name));
            }
        }

        // The other objects go first, because the workloads may depend on them.
        for (name, object) in objects.iter() {
            self.apply_object(name, object)?;
        }
        self.settle();

        let mut updates = Vec::new();
        for (name, options) in manifest.workloads() {
            updates.extend(self.apply_workload(name, &options)?);
        }
        updates.retain(|update| self.cluster.jobs.get(update.id).is_some());
        self.run_rollouts(&mut updates);
        self.check_updates(&updates)
    }

    /// Creates or updates an object, unless it is a workload.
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
            Object::CatalogEntry(entry) => self.apply_catalog_entry(name, entry),
            Object::CustomResource => self.unsure.note(name, Caveat::CustomResource),
        }
        Ok(())
    }

    fn apply_catalog_entry(&mut self, name: &Name, entry: &CatalogEntry) {
        // Applying a claim or a volume again does not undo its binding.
        if self.cluster.catalog.has(name, entry) || self.cluster.catalog.has_bound(name, entry) {
            return;
        }
        let is_new = Arc::make_mut(&mut self.cluster.catalog).insert(name.clone(), entry.clone());
        // A new volume or storage class can let Pending pods start.
        self.unsettled.queue = true;
        self.has_gained_room = true;
        let event = if is_new { EventKind::ObjectAdded } else { EventKind::ObjectChanged };
        self.record_event(event, name, None);
    }

    /// Creates, scales or begins to update a workload. `None` if there is nothing to do.
    fn apply_workload(
        &mut self,
        name: &Name,
        options: &JobOptions,
    ) -> Result<Option<WorkloadUpdate>, Refusal> {
        let mut spec = JobSpec::default().with(options);
        let Some(id) = self.cluster.jobs.id(name) else { return self.create_workload(name, spec) };
        let old = self.cluster.jobs[id].spec.clone();
        if old.controller() != spec.controller() || old.stage() != Stage::Current {
            return Err(Refusal::Exists { kind: Kind::Job, name: name.clone() });
        }
        let scale = self.cluster.wanted_pod_count(id);
        let wanted = if old.follows_nodes() { scale } else { options.count.unwrap_or(scale) };
        if self.cluster.totals.tasks + wanted > limits::TASKS {
            return Err(Limit::Tasks.into());
        }

        let has_same_template = revision(&old).is_some() && revision(&old) == revision(&spec);
        if has_same_template && wanted == scale {
            return Ok(None);
        }
        // A Job or a bare pod has no rolling update, so it is deleted and created again.
        if !old.outlives_pods() && (!has_same_template || wanted == 0) {
            self.delete_workload(id);
            return self.create_workload(name, spec);
        }
        self.record_event(EventKind::JobChanged, name, None);
        if has_same_template {
            self.scale_to(id, wanted);
            return Ok(Some(WorkloadUpdate::without_rollout(id, self.cluster.jobs[id].running)));
        }

        // A webhook that added to the old pods will add to the new ones, which the manifest does
        // not show.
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
            may_be_unchanged: revision(&old).is_none(),
        }))
    }

    /// `None` for a Job with no pods, which is over as soon as it is created.
    fn create_workload(
        &mut self,
        name: &Name,
        spec: JobSpec,
    ) -> Result<Option<WorkloadUpdate>, Refusal> {
        if spec.count == 0 && !spec.outlives_pods() {
            return Ok(None);
        }
        let id = self.insert_job(name, spec.into())?;
        self.unsure.add_for_new_object(&self.cluster, id, Uncounted::Workloads);
        Ok(Some(WorkloadUpdate::without_rollout(id, 0)))
    }

    /// Takes all the rolling updates forward together, until none of them can end another old pod.
    fn run_rollouts(&mut self, updates: &mut [WorkloadUpdate]) {
        let mut has_progressed = true;
        while has_progressed && !self.cancel.is_cancelled() {
            for rollout in updates.iter().flat_map(|update| &update.rollout) {
                self.add_new_pods(rollout);
            }
            self.settle();
            has_progressed = false;
            for rollout in updates.iter_mut().flat_map(|update| &mut update.rollout) {
                has_progressed |= self.end_old_pods(rollout);
            }
        }
    }

    /// Refuses if any workload has fewer pods running than it wants. A shortage then reports the
    /// progress of the whole manifest.
    fn check_updates(&mut self, updates: &[WorkloadUpdate]) -> Result<(), Refusal> {
        let cluster = &self.cluster;
        if !updates.is_empty() {
            self.unsure.add_for_growth(cluster);
        }
        let Some(mut refusal) = updates.iter().find_map(|update| update.obstacle(cluster)) else {
            return Ok(());
        };
        if let Refusal::NoCapacity(shortage) = &mut refusal {
            shortage.surges = self.surges.clone();
            shortage.progress = Progress::none_of(0);
            for update in updates {
                let job = &cluster.jobs[update.id];
                shortage.progress.wanted +=
                    update.wanted(cluster).saturating_sub(update.kept.min(job.running));
                shortage.progress.fit += job.running.saturating_sub(update.kept);
                if update.may_be_unchanged {
                    shortage.caveats.note(&job.name, Caveat::Template);
                }
            }
        }
        Err(refusal)
    }
}
