//! Updates that leave pods on their old template: those of a paused Deployment, of a workload that
//! updates `OnDelete`, and of a StatefulSet with a partition.

use std::ops::Range;

use crate::engine::Refusal;
use crate::engine::change::Change;
use crate::engine::model::event::EventKind;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::Stage;
use crate::engine::model::table::JobId;

/// Whether a controller that held an update back under the keys of `old` takes it further under
/// those of `new`.
pub fn resumes_update(old: &JobSpec, new: &JobSpec) -> bool {
    let holds_all = |spec: &JobSpec| spec.is_paused() || spec.updates_on_delete();
    !holds_all(new) && (holds_all(old) || new.not_updated() < old.not_updated())
}

impl Change<'_> {
    /// Gives a workload the keys of `new` that are about its controller, and not about its pods.
    /// Returns whether any has changed.
    pub fn set_controller_keys(&mut self, id: JobId, new: &JobSpec) -> bool {
        let Some(new) = new.workload() else { return false };
        let mut spec = self.cluster.jobs[id].spec.clone();
        spec.edit_workload(|workload| {
            workload.first_ordinal = new.first_ordinal;
            workload.surge = new.surge;
            workload.unavailable = new.unavailable;
            workload.paused = new.paused;
            workload.on_delete = new.on_delete;
            workload.not_updated = new.not_updated;
            workload.schedule.clone_from(&new.schedule);
            workload.one_run = new.one_run;
        });
        let is_changed = spec != self.cluster.jobs[id].spec;
        // No placement rule reads these keys, so no sum or index has to change with them.
        self.cluster.jobs.edit(id).spec = spec;
        is_changed
    }

    /// Gives a workload a new template, from which only its further and its replacement pods are
    /// made.
    pub fn update_on_delete(
        &mut self,
        id: JobId,
        spec: JobSpec,
        wanted: u64,
    ) -> Result<(), Refusal> {
        // A Pending pod exists, and so keeps its template. Settling finds a daemon's gaps afresh.
        let job = &self.cluster.jobs[id];
        let is_daemon = job.spec.follows_nodes();
        let existing = if is_daemon { 0 } else { job.state.pending };
        self.drop_tasks(id, job.waiting().saturating_sub(existing));
        self.change_template(id, spec, Stage::Altered)?;
        if is_daemon {
            self.recount_daemons();
        } else {
            self.scale_to(id, wanted);
        }
        self.record_held_back(id, self.pods_in_parts(id));
        Ok(())
    }

    /// How many of the job's running pods have an ordinal in this range.
    pub fn pods_numbered(&self, id: JobId, range: Range<u64>) -> u64 {
        let ordinals = self.cluster.tasks_of_job(id).filter_map(|pod| self.cluster.ordinal(pod));
        ordinals.filter(|ordinal| range.contains(ordinal)).count() as u64
    }

    /// How many pods the parts of a workload have, running or waiting.
    pub(super) fn pods_in_parts(&self, id: JobId) -> u64 {
        self.cluster.wanted_pod_count(id) - self.cluster.jobs[id].spec.count
    }

    pub(super) fn record_held_back(&mut self, id: JobId, pods: u64) {
        if pods > 0 {
            self.record_pods(EventKind::UpdateHeldBack, &self.cluster.jobs[id].name.clone(), pods);
        }
    }
}
