//! `apply`: creates or updates the objects of a Kubernetes manifest, and rolls out its workloads.
//! It is refused unless every pod finds a node.

use std::sync::Arc;

use crate::engine::change::Change;
use crate::engine::kubernetes::held_updates::resumes_update;
use crate::engine::kubernetes::rollout::{Rollout, scales_before_update};
use crate::engine::model::catalog::CatalogEntry;
use crate::engine::model::caveats::Caveat;
use crate::engine::model::command::EditVerb;
use crate::engine::model::event::EventKind;
use crate::engine::model::job::Job;
use crate::engine::model::job::spec::{JobOptions, JobSpec};
use crate::engine::model::job::state::JobState;
use crate::engine::model::kubernetes::manifest::{Contents, Manifest, Object};
use crate::engine::model::kubernetes::{Hook, Stage};
use crate::engine::model::limits;
use crate::engine::model::limits::Limit;
use crate::engine::model::quota::Uncounted;
use crate::engine::model::refusal::{Invalid, Kind};
use crate::engine::model::shortage::Progress;
use crate::engine::model::spec::Spec;
use crate::engine::model::table::JobId;
use crate::engine::{Cluster, Name, Refusal};

/// A workload that the manifest creates or changes.
pub(super) struct WorkloadUpdate {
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
        let earlier_catalog = self.cluster.catalog.clone();
        for (name, object) in objects.iter() {
            self.apply_object(name, object)?;
        }
        self.admit_objects(manifest, &earlier_catalog)?;
        self.settle();

        self.try_hooks(manifest, Hook::Before, &[])?;

        let mut updates = Vec::new();
        for (name, mut options) in manifest.workloads() {
            let spec = JobSpec::default().with(&options);
            if spec.hook().is_some() {
                continue;
            }
            if spec.runs_briefly() {
                // A CronJob has no pods between its runs.
                options.count = Some(0);
                self.apply_workload(name, &options)?;
                continue;
            }
            updates.extend(self.apply_workload(name, &options)?);
        }
        updates.extend(self.scale_other_targets(manifest)?);
        updates.retain(|update| self.cluster.jobs.get(update.id).is_some());
        self.run_rollouts(&mut updates);
        self.check_updates(&Vec::from_iter(&updates))?;

        for (name, options) in manifest.workloads() {
            self.warn_of_later_stall(name, JobSpec::default().with(&options));
        }
        self.try_hooks(manifest, Hook::After, &updates)?;
        self.try_cron_jobs(manifest, &updates)
    }

    /// Scales the workloads that the manifest has an autoscaler for, and does not itself state.
    fn scale_other_targets(&mut self, manifest: &Manifest) -> Result<Vec<WorkloadUpdate>, Refusal> {
        let mut updates = Vec::new();
        for (own_name, autoscaler) in manifest.autoscalers() {
            let is_target = |job: &&Job| autoscaler.scales(own_name, &job.name, &job.spec);
            let Some(Job { name, spec, .. }) = self.cluster.jobs.values().find(is_target).cloned()
            else {
                self.record_event(EventKind::NoTarget, own_name, None);
                continue;
            };
            let is_stated = manifest
                .objects()
                .iter()
                .any(|(other, object)| *other == name && matches!(object, Object::Workload(_)));
            let Some(id) = self.cluster.jobs.id(&name).filter(|_| !is_stated) else { continue };
            let scale = self.cluster.wanted_pod_count(id);
            let wanted = self.autoscale(&name, &spec, scale);
            if wanted != scale && !spec.hold {
                self.check_pod_limit(wanted)?;
                updates.push(self.scale_workload(id, wanted)?);
            }
        }
        Ok(updates)
    }

    /// If the update of a workload to `spec` is held back, plays it to its end on a copy, and
    /// records if it would stall. The command is still accepted, since nothing stalls yet.
    pub(super) fn warn_of_later_stall(&mut self, name: &Name, mut spec: JobSpec) {
        let Some(id) = self.cluster.jobs.id(name) else { return };
        let keeps_old_pods =
            (spec.updates_on_delete() || spec.not_updated() > 0) && !self.live_parts(id).is_empty();
        if !keeps_old_pods && !spec.is_paused() {
            return;
        }
        spec.count = self.cluster.wanted_pod_count(id);
        spec.edit_workload(|workload| {
            workload.paused = false;
            workload.not_updated = 0;
        });
        let mut trial = Change::new(self.cluster.clone(), self.cancel);
        let update = if keeps_old_pods {
            trial.set_controller_keys(id, &spec);
            let rollout = Some(trial.begin_rollout(id, spec.count));
            Some(WorkloadUpdate { rollout, ..WorkloadUpdate::without_rollout(id, 0) })
        } else {
            trial.apply_workload(name, &spec.options()).ok().flatten()
        };
        let mut updates = Vec::from_iter(update);
        trial.run_rollouts(&mut updates);
        if updates.iter().any(|update| update.obstacle(&trial.cluster).is_some()) {
            self.record_event(EventKind::UpdateWouldStall, name, None);
        }
        self.steps += trial.steps;
    }

    fn check_pod_limit(&self, more: u64) -> Result<(), Refusal> {
        if self.cluster.totals.tasks + more > limits::TASKS {
            return Err(Limit::Tasks.into());
        }
        Ok(())
    }

    fn scale_workload(&mut self, id: JobId, wanted: u64) -> Result<WorkloadUpdate, Refusal> {
        self.scale_held_back_pods(id, wanted)?;
        self.scale_to(id, wanted);
        Ok(WorkloadUpdate::without_rollout(id, self.cluster.jobs[id].running))
    }

    /// Creates or updates an object, unless it is a workload.
    fn apply_object(&mut self, name: &Name, object: &Object) -> Result<(), Refusal> {
        match object {
            Object::Workload(_) | Object::Counted(_) => {}
            Object::Node(spec) if self.cluster.nodes.id(name).is_some() => {
                self.set_nodes(name, &spec.options())?
            }
            Object::Node(spec) => self.insert_nodes(name, (**spec).clone().into(), &[])?,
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
        let catalog = Arc::make_mut(&mut self.cluster.catalog);
        let is_new = catalog.insert(name.clone(), entry.clone());
        if matches!(entry, CatalogEntry::StorageClass(_)) {
            catalog.assign_default_class();
        }
        // A new volume or storage class can let Pending pods start.
        self.unsettled.queue = true;
        self.has_gained_room = true;
        // An autoscaler usually has its workload's name, so its event must say which is meant.
        let event = if matches!(entry, CatalogEntry::Autoscaler(_)) {
            EventKind::AutoscalerApplied
        } else if is_new {
            EventKind::ObjectAdded
        } else {
            EventKind::ObjectChanged
        };
        self.record_event(event, name, None);
    }

    /// Creates, scales or begins to update a workload. `None` if no pod has to start.
    pub(super) fn apply_workload(
        &mut self,
        name: &Name,
        options: &JobOptions,
    ) -> Result<Option<WorkloadUpdate>, Refusal> {
        let mut spec = JobSpec::default().with(options);
        let Some(id) = self.cluster.jobs.id(name) else {
            spec.count = self.autoscale(name, &spec, spec.count);
            return self.create_workload(name, spec);
        };
        let old = &self.cluster.jobs[id].spec.clone();
        if old.controller() != spec.controller() || old.stage() != Stage::Current {
            return Err(Refusal::Exists { kind: Kind::Job, name: name.clone() });
        }
        let scale = self.cluster.wanted_pod_count(id);
        let asked = if old.follows_nodes() { scale } else { options.count.unwrap_or(scale) };
        let wanted = self.autoscale(name, &spec, asked);
        self.check_pod_limit(wanted)?;

        let has_same_template = revision(old).is_some() && revision(old) == revision(&spec);
        // A Job or a bare pod has no rolling update, so it is deleted and created again.
        if !old.outlives_pods() && (!has_same_template || wanted == 0) {
            self.delete_workload(id);
            return self.create_workload(name, spec);
        }
        // A Deployment that has been paused from the start has no pods, and no template to keep.
        if old.is_paused() && old.hold {
            let hold = spec.is_paused();
            self.swap_job_keys(id, JobSpec { count: wanted, hold, ..spec }, JobState::default())?;
            self.record_event(EventKind::JobChanged, name, None);
            return Ok(self.start_unless_paused(id));
        }
        if has_same_template {
            return self.keep_template(id, &spec, wanted);
        }
        if spec.is_paused() {
            let update = self.keep_template(id, &spec, wanted)?;
            self.record_event(EventKind::UpdatePaused, name, None);
            return Ok(update);
        }
        self.record_event(EventKind::JobChanged, name, None);
        // A webhook that added to the old pods will add to the new ones, which the manifest does
        // not show.
        if old.workload().is_some_and(|workload| workload.injected) {
            spec.edit_workload(|workload| workload.injected = true);
            Arc::make_mut(&mut spec.work).unmodelled.push(Caveat::Injected);
        }
        let sized_by = old.workload().and_then(|workload| workload.sized_by.clone());
        spec.edit_workload(|workload| workload.sized_by = sized_by);
        self.update_template(id, spec, wanted).map(Some)
    }

    /// Applies all of `spec` but its template. That may scale the workload, and resume an update
    /// that was held back.
    fn keep_template(
        &mut self,
        id: JobId,
        spec: &JobSpec,
        wanted: u64,
    ) -> Result<Option<WorkloadUpdate>, Refusal> {
        let Job { name, spec: old, .. } = &self.cluster.jobs[id].clone();
        let resumes = resumes_update(old, spec) && !self.live_parts(id).is_empty();
        let is_renumbered = old.first_ordinal() != spec.first_ordinal();
        let is_scaled = wanted != self.cluster.wanted_pod_count(id) || is_renumbered;
        if self.set_controller_keys(id, spec) || is_scaled {
            self.record_event(EventKind::JobChanged, name, None);
        }
        if !is_scaled && !resumes {
            return Ok(None);
        }
        // An ordered StatefulSet ends the pods that are out of its range only once all others run.
        if is_renumbered && spec.starts_in_order() {
            self.scale_held_back_pods(id, wanted)?;
            self.start_first_pods(id, spec.first_ordinal(), wanted)?;
        }
        let mut update = if is_scaled {
            self.scale_workload(id, wanted)?
        } else {
            WorkloadUpdate::without_rollout(id, self.cluster.jobs[id].running)
        };
        update.rollout = resumes.then(|| self.begin_rollout(id, wanted));
        Ok(Some(update))
    }

    /// Gives a workload a new template, and begins to replace as many pods as its controller would.
    pub(super) fn update_template(
        &mut self,
        id: JobId,
        spec: JobSpec,
        wanted: u64,
    ) -> Result<WorkloadUpdate, Refusal> {
        let may_be_unchanged = revision(&self.cluster.jobs[id].spec).is_none();
        if spec.updates_on_delete() {
            self.update_on_delete(id, spec, wanted)?;
            return Ok(WorkloadUpdate::without_rollout(id, 0));
        }

        if scales_before_update(&spec, wanted) && self.cluster.wanted_pod_count(id) > 0 {
            self.scale_to(id, wanted);
            self.settle();
        } else {
            self.drop_tasks(id, self.cluster.jobs[id].waiting());
            self.start_pods_below_partition(self.older_part(id).unwrap_or(id), &spec, wanted)?;
        }
        self.change_template(id, spec, Stage::Older)?;
        let rollout = Some(self.begin_rollout(id, wanted));
        Ok(WorkloadUpdate { id, kept: 0, rollout, may_be_unchanged })
    }

    /// The update that starts the first pods of a workload. A paused Deployment starts none.
    fn start_unless_paused(&mut self, id: JobId) -> Option<WorkloadUpdate> {
        let job = &self.cluster.jobs[id];
        if job.spec.is_paused() {
            self.record_event(EventKind::UpdatePaused, &job.name.clone(), None);
            return None;
        }
        Some(WorkloadUpdate::without_rollout(id, 0))
    }

    /// `None` for a Job with no pods, which is over as soon as it is created.
    fn create_workload(
        &mut self,
        name: &Name,
        mut spec: JobSpec,
    ) -> Result<Option<WorkloadUpdate>, Refusal> {
        if spec.count == 0 && !spec.outlives_pods() {
            return Ok(None);
        }
        spec.hold |= spec.is_paused();
        let id = self.insert_job(name, spec.into())?;
        self.unsure.add_for_new_object(&self.cluster, id, Uncounted::Workloads);
        Ok(self.start_unless_paused(id))
    }

    /// Takes all the rolling updates forward together, until none of them can end another old pod.
    pub(super) fn run_rollouts(&mut self, updates: &mut [WorkloadUpdate]) {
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
    pub(super) fn check_updates(&mut self, updates: &[&WorkloadUpdate]) -> Result<(), Refusal> {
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
