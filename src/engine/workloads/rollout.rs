//! Replacing a workload's pods with those of a new template, as far at each step as its surge and its unavailable allow.

use std::cmp::Reverse;

use super::pods::Health;
use super::{Controller, Stage};
use crate::engine::change::Change;
use crate::engine::jobs::{JobSpec, Stop, TaskId};
use crate::engine::table::JobId;
use crate::engine::work::Portion;
use crate::engine::{Name, Refusal};

pub(super) struct Rollout {
    id: JobId,
    /// `None` for a daemon, whose nodes decide.
    pub wanted: Option<u64>,
    surge: u64,
    unavailable: u64,
    has_begun: bool,
}

/// The new pods that an update starts beside all the old ones, and whether they found nodes there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Surge {
    pub workload: Name,
    pub pods: u64,
    pub fits: bool,
}

impl Change<'_> {
    /// Makes all that runs of the workload older parts of it, and gives it its new keys and no pods.
    pub(super) fn begin_rollout(&mut self, id: JobId, spec: JobSpec, wanted: u64) -> Result<Rollout, Refusal> {
        let (job, workload) = (self.cluster.jobs[id].clone(), spec.workload.clone());
        let surge = workload.surge.of(wanted);
        let unavailable = match workload.unavailable {
            Portion::Percent(percent) if workload.controller == Some(Controller::Deployment) => wanted * percent / 100,
            other => other.of(wanted),
        };
        for part in self.cluster.family(id).skip(1).collect::<Vec<_>>() {
            self.drop_tasks(part, self.cluster.jobs[part].waiting());
            match self.cluster.jobs.get(part).map(|job| job.spec.workload.stage) {
                Some(Stage::Nominated) => self.end_tasks(part, u64::MAX),
                Some(_) => self.cluster.jobs.edit(part).spec.workload_mut().stage = Stage::Older,
                None => {}
            }
        }
        if job.running > 0 {
            let mut names = (1..).map(|number| Name::from(format!("{}~old{number}", job.name)));
            let name = names.find(|name| self.cluster.jobs.id(name).is_none()).unwrap_or_default();
            let mut old = JobSpec { count: job.running, ..job.spec };
            old.workload_mut().limit_waiting(0);
            (old.workload_mut().part_of, old.workload_mut().stage) = (Some(job.name), Stage::Older);
            let old = self.insert_job(&name, old)?;
            self.hand_over_tasks(id, old);
        }
        self.swap_job_keys(id, JobSpec { count: 0, ..spec })?;
        let unavailable = if surge == 0 { unavailable.max(1) } else { unavailable };
        let mut rollout =
            Rollout { id, wanted: (!workload.follows_nodes()).then_some(wanted), surge, unavailable, has_begun: false };
        if surge == 0 {
            self.end_old_pods(&mut rollout);
        }
        Ok(rollout)
    }

    fn old_pods(&self, rollout: &Rollout) -> Vec<TaskId> {
        self.cluster.family(rollout.id).skip(1).flat_map(|part| self.cluster.tasks_of_job(part)).collect()
    }

    pub(super) fn add_new_pods(&mut self, rollout: &Rollout) {
        let Some(wanted) = rollout.wanted else { return };
        let room = (wanted + rollout.surge).saturating_sub(self.old_pods(rollout).len() as u64);
        self.edit_job(rollout.id, room.min(wanted).max(self.cluster.jobs[rollout.id].spec.count), false);
    }

    /// Whether any has gone, so that there may be a next step.
    pub(super) fn end_old_pods(&mut self, rollout: &mut Rollout) -> bool {
        let (cluster, mut old) = (&self.cluster, self.old_pods(rollout));
        let job = &cluster.jobs[rollout.id];
        if !std::mem::replace(&mut rollout.has_begun, true) && rollout.surge > 0 && !old.is_empty() {
            self.surges.push(Surge {
                workload: job.name.clone(),
                pods: job.spec.count.min(rollout.surge),
                fits: job.waiting() == 0,
            });
        }
        let is_ready = |&task: &TaskId| cluster.health(task) == Health::Ready;
        let may_go = match rollout.wanted {
            // Each node's old pod waits for the new one only if there is a surge.
            None if rollout.surge > 0 && job.waiting() > 0 => 0,
            None => u64::MAX,
            Some(wanted) => (old.len() as u64 + job.running).saturating_sub(wanted.saturating_sub(rollout.unavailable)),
        };
        if job.spec.workload.is_numbered() {
            old.sort_by_key(|&task| Reverse(cluster.ordinal(task)));
        } else {
            old.sort_by_key(|task| (is_ready(task), Reverse(cluster.variation.map_or(*task, |it| it.draw(*task)))));
        }
        old.truncate(may_go.min(old.len() as u64) as usize);
        let had_waiting: Vec<_> =
            cluster.family(rollout.id).skip(1).filter(|&part| cluster.jobs[part].waiting() > 0).collect();
        had_waiting.iter().for_each(|&part| self.drop_tasks(part, self.cluster.jobs[part].waiting()));
        old.iter().for_each(|&task| self.stop_task(task, Stop::Ended));
        !old.is_empty() || !had_waiting.is_empty()
    }
}
