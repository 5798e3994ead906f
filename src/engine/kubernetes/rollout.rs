//! Replacing a workload's pods with those of a new template, as far at each step as its surge and
//! its unavailable allow.

use std::cmp::Reverse;

use crate::engine::change::Change;
use crate::engine::change::tasks::StopReason;
use crate::engine::model::job::entry::JobEntry;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::job::state::JobState;
use crate::engine::model::job::{Job, TaskId};
use crate::engine::model::kubernetes::pods::PodHealth;
use crate::engine::model::kubernetes::{Controller, Stage};
use crate::engine::model::outcome::Surge;
use crate::engine::model::refusal::Refusal;
use crate::engine::model::table::JobId;
use crate::engine::model::units::Name;
use crate::engine::model::work::CountOrPercent;

pub(in crate::engine) struct Rollout {
    id: JobId,
    /// `None` for a daemon, whose nodes decide.
    pub wanted: Option<u64>,
    surge: u64,
    unavailable: u64,
    has_begun: bool,
}

/// How many of a workload's `wanted` pods may be missing during an update.
fn max_unavailable(spec: &JobSpec, wanted: u64) -> u64 {
    match spec.workload().map(|workload| workload.unavailable) {
        // Only a Deployment rounds a percentage down.
        Some(CountOrPercent::Percent(percent))
            if spec.controller() == Some(Controller::Deployment) =>
        {
            wanted * percent / 100
        }
        Some(other) => other.of(wanted),
        None => wanted,
    }
}

/// A Deployment that gets a new template and a new count is first scaled with its old template.
pub(in crate::engine) fn scales_before_update(spec: &JobSpec, wanted: u64) -> bool {
    spec.controller() == Some(Controller::Deployment) && max_unavailable(spec, wanted) < wanted
}

impl Change<'_> {
    /// Moves the workload's running pods into older parts of it, and gives it its new spec and no
    /// pods.
    pub(in crate::engine) fn begin_rollout(
        &mut self,
        id: JobId,
        spec: JobSpec,
        wanted: u64,
    ) -> Result<Rollout, Refusal> {
        let surge = spec.workload().map_or(0, |workload| workload.surge.of(wanted));
        let unavailable = max_unavailable(&spec, wanted);
        let wanted_unless_daemon = (!spec.follows_nodes()).then_some(wanted);
        for part in self.cluster.family(id).skip(1).collect::<Vec<_>>() {
            match self.cluster.jobs[part].spec.stage() {
                Stage::Nominated => self.end_tasks(part, u64::MAX),
                _ => self
                    .cluster
                    .jobs
                    .edit(part)
                    .spec
                    .edit_workload(|workload| workload.stage = Stage::Older),
            }
        }
        let Job { name, spec: mut old, state, pending_pods, .. } = self.cluster.jobs[id].clone();
        if old.count > 0 {
            let mut names = (1..).map(|number| Name::from(format!("{name}~old{number}")));
            let own_name =
                names.find(|name| self.cluster.jobs.id(name).is_none()).unwrap_or_default();
            old.edit_workload(|part| {
                part.part_of = Some(name);
                part.stage = Stage::Older;
            });
            // The waiting pods go to the old part, where none of them is held.
            let state = JobState { held: 0, ..(*state).clone() };
            let old = self.insert_job(&own_name, JobEntry { state, ..old.into() })?;
            self.cluster.jobs.edit(old).pending_pods = pending_pods;
            self.hand_over_tasks(id, old);
        }
        self.swap_job_keys(id, JobSpec { count: 0, ..spec }, JobState::default())?;
        let unavailable = if surge == 0 { unavailable.max(1) } else { unavailable };
        let mut rollout =
            Rollout { id, wanted: wanted_unless_daemon, surge, unavailable, has_begun: false };
        if surge == 0 {
            self.end_old_pods(&mut rollout);
        }
        Ok(rollout)
    }

    fn old_count(&self, rollout: &Rollout) -> u64 {
        self.cluster.scale(rollout.id) - self.cluster.jobs[rollout.id].spec.count
    }

    pub(in crate::engine) fn add_new_pods(&mut self, rollout: &Rollout) {
        let Some(wanted) = rollout.wanted else { return };
        let room = (wanted + rollout.surge).saturating_sub(self.old_count(rollout));
        self.edit_job(
            rollout.id,
            room.min(wanted).max(self.cluster.jobs[rollout.id].spec.count),
            false,
        );
    }

    /// Whether any has gone, so that there may be a next step.
    pub(in crate::engine) fn end_old_pods(&mut self, rollout: &mut Rollout) -> bool {
        let (cluster, before) = (&self.cluster, self.old_count(rollout));
        let parts: Vec<_> = cluster.family(rollout.id).skip(1).collect();
        let mut old: Vec<_> = parts.iter().flat_map(|&part| cluster.tasks_of_job(part)).collect();
        let job = &cluster.jobs[rollout.id];
        if !std::mem::replace(&mut rollout.has_begun, true) && rollout.surge > 0 && !old.is_empty()
        {
            self.surges.push(Surge {
                workload: job.name.clone(),
                pods: job.spec.count.min(rollout.surge),
                fits: job.waiting() == 0,
            });
        }
        let is_ready = |&task: &TaskId| cluster.health(task) == PodHealth::Ready;
        let mut may_go = match rollout.wanted {
            _ if job.spec.starts_in_order()
                && old.iter().any(|&task| cluster.health(task) == PodHealth::Unready) =>
            {
                0
            }
            // Each node's old pod waits for the new one only if there is a surge.
            None if rollout.surge > 0 && job.waiting() > 0 => 0,
            None => u64::MAX,
            Some(wanted) => {
                (before + job.running).saturating_sub(wanted.saturating_sub(rollout.unavailable))
            }
        };
        if job.spec.is_numbered() {
            old.sort_by_key(|&task| Reverse(cluster.ordinal(task)));
        } else {
            self.chose_old_pods |= (1..before).contains(&may_go);
            old.sort_by_key(|task| {
                (is_ready(task), Reverse(cluster.variation.map_or(*task, |it| it.draw(*task))))
            });
        }
        for part in parts {
            let waiting = self.cluster.jobs[part].waiting().min(may_go);
            self.drop_tasks(part, waiting);
            may_go -= waiting;
        }
        old.iter()
            .take(may_go.min(before) as usize)
            .for_each(|&task| self.stop_task(task, StopReason::Ended));
        self.old_count(rollout) < before
    }
}
