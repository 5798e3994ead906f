//! `resize --container`: changes sizes in a workload's template, as `kubectl set resources` does,
//! and rolls the workload out.

use crate::engine::change::Change;
use crate::engine::model::caveats::Caveat;
use crate::engine::model::event::EventKind;
use crate::engine::model::job::Job;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::containers::ContainerResize;
use crate::engine::model::table::JobId;
use crate::engine::{Name, Refusal};

impl Change<'_> {
    /// Each workload finishes its rollout before the next begins.
    pub(super) fn resize_containers(
        &mut self,
        pattern: &Name,
        resizes: &[ContainerResize],
    ) -> Result<(), Refusal> {
        for id in self.cluster.select_for_resizes(pattern, resizes)? {
            if let Some(spec) = self.cluster.resized_template(id, resizes)? {
                self.roll_out_sizes(id, spec)?;
            }
        }
        Ok(())
    }

    fn roll_out_sizes(&mut self, id: JobId, mut spec: JobSpec) -> Result<(), Refusal> {
        let Job { name, spec: old, state, .. } = self.cluster.jobs[id].clone();
        self.note_template_caveats(&name, &old);
        if self.was_forbidden_for_size(&old) {
            // Only the first reason to forbid a pod is kept, so there may be another.
            self.unsure.note(&name, Caveat::Other);
            spec.edit_workload(|workload| workload.forbidden = None);
        }
        if old.is_paused() {
            self.record_event(EventKind::UpdatePaused, &name, None);
            self.warn_of_later_stall(&name, spec);
            return Ok(());
        }
        self.record_event(EventKind::JobChanged, &name, None);
        if old.hold {
            return self.swap_job_keys(id, spec, (*state).clone());
        }
        let wanted = self.cluster.wanted_pod_count(id);
        let mut updates = [self.update_template(id, spec.clone(), wanted)?];
        self.run_rollouts(&mut updates);
        self.check_updates(&[&updates[0]])?;
        self.warn_of_later_stall(&name, spec);
        Ok(())
    }

    fn was_forbidden_for_size(&self, spec: &JobSpec) -> bool {
        let Some((workload, namespace)) = spec.workload().zip(spec.namespace()) else {
            return false;
        };
        workload.forbidden.is_some()
            && self.cluster.catalog.size_denial(namespace, &workload.containers).is_some()
    }

    /// Notes what could make the real workload end up with other sizes, or with another count.
    fn note_template_caveats(&mut self, name: &Name, spec: &JobSpec) {
        let Some(workload) = spec.workload() else { return };
        if workload.revision.is_none() {
            self.unsure.note(name, Caveat::Template);
        }
        if workload.sized_by.is_some() {
            self.unsure.note(name, Caveat::SizedElsewhere);
        }
        if self.cluster.catalog.may_have_unread_autoscaler(spec) {
            self.unsure.note(&self.cluster.settings.name, Caveat::Autoscalers);
        }
    }
}
