//! Rolling updates: replaces a workload's pods with pods of a new template, within its `maxSurge`
//! and `maxUnavailable`.
//!
//! After [`Change::change_template`] and [`Change::begin_rollout`], the caller repeats three steps
//! until no old pod ends: it adds new pods, settles the cluster, and ends old pods.

use std::cmp::Reverse;
use std::ops::Range;

use crate::engine::change::Change;
use crate::engine::change::tasks::StopReason;
use crate::engine::model::job::entry::JobEntry;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::job::state::JobState;
use crate::engine::model::job::{Job, TaskId};
use crate::engine::model::kubernetes::pods::PodHealth;
use crate::engine::model::kubernetes::{Controller, Stage};
use crate::engine::model::outcome::Surge;
use crate::engine::model::table::JobId;
use crate::engine::model::work::CountOrPercent;
use crate::engine::{Name, Refusal};
use crate::sort::StableSort;

/// A rolling update that is under way. The workload's own job has the new pods, and its parts have
/// the old ones.
pub struct Rollout {
    id: JobId,
    /// How many new pods the workload has in the end. `None` for a daemon, whose nodes decide
    /// that.
    pub wanted: Option<u64>,
    /// How many old pods stay, because their ordinals are below a StatefulSet's partition.
    kept: u64,
    kept_ordinals: Range<u64>,
    /// How many pods there may be beyond `wanted`.
    max_surge: u64,
    /// How many of the `wanted` pods may be missing.
    max_unavailable: u64,
    /// The first step has been taken, so the surge has been recorded.
    has_begun: bool,
}

/// How many of a workload's `wanted` pods may be missing during an update.
fn max_unavailable(spec: &JobSpec, wanted: u64) -> u64 {
    let is_deployment = spec.controller() == Some(Controller::Deployment);
    match spec.workload().map(|workload| workload.unavailable) {
        // Only a Deployment rounds a percentage down.
        Some(CountOrPercent::Percent(percent)) if is_deployment => wanted * percent / 100,
        Some(other) => other.of(wanted),
        None => wanted,
    }
}

/// Whether a workload that gets a new template and a new count is first scaled with its old
/// template. A Deployment is, unless it replaces all its pods at once.
pub(in crate::engine) fn scales_before_update(spec: &JobSpec, wanted: u64) -> bool {
    spec.controller() == Some(Controller::Deployment) && max_unavailable(spec, wanted) < wanted
}

impl Change<'_> {
    /// Moves the workload's pods into a part with this stage, and gives the workload itself the new
    /// spec and no pods.
    pub fn change_template(
        &mut self,
        id: JobId,
        spec: JobSpec,
        stage: Stage,
    ) -> Result<(), Refusal> {
        if self.cluster.jobs[id].spec.count > 0 {
            self.move_pods_to_part(id, stage)?;
        }
        self.swap_job_keys(id, JobSpec { count: 0, ..spec }, JobState::default())
    }

    /// Begins to replace the pods of the workload's parts, so that it has `wanted` pods in all.
    pub fn begin_rollout(&mut self, id: JobId, wanted: u64) -> Rollout {
        for part in self.live_parts(id) {
            if self.cluster.jobs[part].spec.stage() == Stage::Nominated {
                self.end_tasks(part, u64::MAX);
            } else {
                self.cluster
                    .jobs
                    .edit(part)
                    .spec
                    .edit_workload(|workload| workload.stage = Stage::Older);
            }
        }
        // The pods of an older part no longer stand in for a daemon's own.
        self.unsettled.daemons.insert(id);

        let spec = &self.cluster.jobs[id].spec;
        let not_updated = spec.not_updated().min(wanted);
        let kept_ordinals = spec.first_ordinal()..spec.first_ordinal() + not_updated;
        let already_new = self.pods_numbered(id, kept_ordinals.clone());
        let kept = not_updated.saturating_sub(already_new).min(self.pods_in_parts(id));
        let mut rollout = Rollout {
            id,
            wanted: (!spec.follows_nodes()).then_some(wanted - kept),
            kept,
            kept_ordinals,
            max_surge: spec.workload().map_or(0, |workload| workload.surge.of(wanted)),
            max_unavailable: max_unavailable(spec, wanted),
            has_begun: false,
        };
        self.record_held_back(id, kept);

        // With no surge, at least one old pod must end before a new one can start.
        if rollout.max_surge == 0 {
            rollout.max_unavailable = rollout.max_unavailable.max(1);
            self.end_old_pods(&mut rollout);
        }
        rollout
    }

    /// Copies the workload to a new part named `NAME~oldN`, which takes over its pods.
    fn move_pods_to_part(&mut self, id: JobId, stage: Stage) -> Result<(), Refusal> {
        let Job { name, mut spec, state, pending_pods, .. } = self.cluster.jobs[id].clone();
        let mut part_names = (1..).map(|number| Name::from(format!("{name}~old{number}")));
        let part_name =
            part_names.find(|name| self.cluster.jobs.id(name).is_none()).unwrap_or_default();
        spec.edit_workload(|workload| {
            workload.part_of = Some(name);
            workload.stage = stage;
        });
        // The waiting pods go to the part too, where none of them is held.
        let state = JobState { held: 0, ..(*state).clone() };
        let part = self.insert_job(&part_name, JobEntry { state, ..spec.into() })?;
        self.cluster.jobs.edit(part).pending_pods = pending_pods;
        self.hand_over_tasks(id, part);
        Ok(())
    }

    /// How many old pods are still to be replaced, running or waiting.
    fn old_pod_count(&self, rollout: &Rollout) -> u64 {
        self.pods_in_parts(rollout.id).saturating_sub(rollout.kept)
    }

    /// Raises the count of new pods as far as the surge allows.
    pub fn add_new_pods(&mut self, rollout: &Rollout) {
        let Some(wanted) = rollout.wanted else { return };
        let allowed = (wanted + rollout.max_surge).saturating_sub(self.old_pod_count(rollout));
        let present = self.cluster.jobs[rollout.id].spec.count;
        self.set_count_and_hold(rollout.id, allowed.min(wanted).max(present), false);
    }

    /// Ends as many old pods as the update allows now, the waiting ones first. Returns whether any
    /// ended, so that there may be a next step.
    pub fn end_old_pods(&mut self, rollout: &mut Rollout) -> bool {
        let cluster = &self.cluster;
        let job = &cluster.jobs[rollout.id];
        let old_count = self.old_pod_count(rollout);
        let parts = self.live_parts(rollout.id);
        let mut old_pods: Vec<_> =
            parts.iter().flat_map(|&part| cluster.tasks_of_job(part)).collect();

        if !rollout.has_begun && rollout.max_surge > 0 && !old_pods.is_empty() {
            self.surges.push(Surge {
                workload: job.name.clone(),
                pods: job.spec.count.min(rollout.max_surge),
                fits: job.waiting() == 0,
            });
        }
        rollout.has_begun = true;

        let mut may_end = self.old_pods_that_may_end(rollout, &old_pods);
        if job.spec.is_numbered() {
            old_pods.retain(|&pod| {
                cluster.ordinal(pod).is_none_or(|number| !rollout.kept_ordinals.contains(&number))
            });
            old_pods.stable_sort_by_key(|&pod| Reverse(cluster.ordinal(pod)));
        } else {
            // Pods that are not ready end first, and then the newest. A variation shuffles them,
            // because the real controller may choose others.
            self.chose_old_pods |= (1..old_count).contains(&may_end);
            old_pods.stable_sort_by_key(|&pod| {
                let newness = cluster.variation.map_or(pod, |variation| variation.draw(pod));
                (cluster.health(pod) == PodHealth::Ready, Reverse(newness))
            });
        }

        let mut old_waiting = old_count.saturating_sub(old_pods.len() as u64);
        for part in parts {
            let waiting = self.cluster.jobs[part].waiting().min(may_end).min(old_waiting);
            self.drop_tasks(part, waiting);
            old_waiting -= waiting;
            may_end -= waiting;
        }
        for &pod in old_pods.iter().take(may_end.min(old_count) as usize) {
            self.stop_task(pod, StopReason::Ended);
        }
        self.old_pod_count(rollout) < old_count
    }

    /// How many old pods may end now. `old_pods` has the ones that are running.
    fn old_pods_that_may_end(&self, rollout: &Rollout, old_pods: &[TaskId]) -> u64 {
        let job = &self.cluster.jobs[rollout.id];
        // An ordered StatefulSet makes no progress while one of its pods is not ready.
        let is_unready = |&pod: &TaskId| self.cluster.health(pod) == PodHealth::Unready;
        if job.spec.starts_in_order() && old_pods.iter().any(is_unready) {
            return 0;
        }
        match rollout.wanted {
            Some(wanted) => {
                let must_keep = wanted.saturating_sub(rollout.max_unavailable);
                (self.old_pod_count(rollout) + job.running).saturating_sub(must_keep)
            }
            // A daemon's old pods wait for the new ones only if it has a surge.
            None if rollout.max_surge > 0 && job.waiting() > 0 => 0,
            None => u64::MAX,
        }
    }
}
