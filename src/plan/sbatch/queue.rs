//! Tries requests against Slurm's queue without changing the cluster.
//!
//! A request is judged by a scheduling pass that has first gone past the jobs ahead of it. Passes
//! are kept, since many variants of one request are tried.

use std::collections::BTreeMap;

use crate::engine::model::job::Job;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::refusal::Invalid;
use crate::engine::model::slurm::policy::SchedulerSpec;
use crate::engine::model::slurm::reason::SlurmReason;
use crate::engine::model::slurm::request::SbatchRequest;
use crate::engine::model::table::JobId;
use crate::engine::model::units::Seconds;
use crate::engine::queue::pass::QueuePass;
use crate::engine::slurm::NodeChoice;
use crate::engine::slurm::usage::LimitUsage;
use crate::engine::timeline::start::Decision;
use crate::engine::{CancelToken, Cluster, Name, Refusal};
use crate::plan::trial::trial_name;

/// The queue of a Slurm cluster, as one user's new job would find it.
pub(super) struct TrialQueue<'a> {
    pub cluster: &'a Cluster,
    /// The group that Slurm schedules.
    pub group: &'a Name,
    pub scheduler: &'a SchedulerSpec,
    pub user: Option<Name>,
    pub cancel: &'a CancelToken,
    limit_usage: LimitUsage,
    /// By the number of jobs that a pass has gone past, and the way in which it chooses their
    /// nodes.
    passes: BTreeMap<(usize, NodeChoice), QueuePass>,
}

impl<'a> TrialQueue<'a> {
    /// Refuses a cluster that describes no Slurm scheduler.
    pub fn new(
        cluster: &'a Cluster,
        user: Option<Name>,
        cancel: &'a CancelToken,
    ) -> Result<Self, Refusal> {
        let (group, scheduler) =
            cluster.catalog.schedulers.iter().next().ok_or(Invalid::NeedsSlurm)?;
        Ok(Self {
            cluster,
            group,
            scheduler,
            user,
            cancel,
            limit_usage: LimitUsage::new(cluster),
            passes: BTreeMap::new(),
        })
    }

    /// The job that Slurm would make of the request, or the reason why it rejects it.
    pub fn admit(&self, request: &SbatchRequest) -> Result<Job, SlurmReason> {
        let cluster = self.cluster;
        let base = JobSpec {
            user: self.user.clone(),
            group: self.group.clone(),
            arrives: Some(cluster.settings.clock),
            ..JobSpec::default()
        };
        let spec = cluster.admit_request(self.scheduler, &self.limit_usage, &base, request)?;
        let consumer =
            spec.consumer.as_ref().and_then(|name| cluster.consumer_id(self.group, name));
        Ok(Job::new_unstarted(trial_name(0), spec, consumer))
    }

    /// The pass that has gone past these jobs. `Choice::Last` is the opposite extreme from the
    /// usual choice, so it also keeps no nodes for jobs that have caveats.
    fn pass_with(&mut self, ahead: &[JobId], choice: NodeChoice) -> &mut QueuePass {
        let Self { cluster, group, cancel, .. } = *self;
        self.passes.entry((ahead.len(), choice)).or_insert_with(|| {
            let mut pass = cluster.slurm_pass(group);
            if let Some(slurm) = &mut pass.slurm {
                slurm.choice = choice;
            }
            let counts = |id: &JobId| {
                choice != NodeChoice::Last || cluster.jobs[*id].spec.work.unmodelled.is_empty()
            };
            pass.simulate_jobs_ahead(cluster, ahead.iter().copied().filter(counts), cancel);
            pass
        })
    }

    /// The pass that has gone past these jobs, choosing their nodes in the usual way.
    pub fn pass(&mut self, ahead: &[JobId]) -> &mut QueuePass {
        self.pass_with(ahead, NodeChoice::First)
    }

    /// Whether the job starts now or waits, if these jobs are ahead of it.
    pub fn decision(&mut self, job: &Job, ahead: &[JobId]) -> Decision {
        let cluster = self.cluster;
        if job.spec.hold {
            Decision::Waits(SlurmReason::Held.into(), None)
        } else {
            self.pass(ahead).decide_next_start(cluster, job)
        }
    }

    /// Whether the prediction that the job `runs`, or does not, would change if Slurm gave other
    /// nodes to the jobs ahead.
    pub fn depends_on_node_choice(&mut self, job: &Job, ahead: &[JobId], runs: bool) -> bool {
        let cluster = self.cluster;
        let has_recorded_plans =
            ahead.iter().any(|&id| cluster.jobs[id].state.planned_for.is_some());
        let mut differs = |choice| {
            self.pass_with(ahead, choice).decide_next_start(cluster, job).wait().is_none() != runs
        };
        differs(NodeChoice::Last) || (has_recorded_plans && differs(NodeChoice::Recorded))
    }

    fn set_time_margin(&mut self, ahead: &[JobId], margin: Seconds) {
        if let Some(slurm) = &mut self.pass(ahead).slurm {
            slurm.margin = margin;
        }
    }

    /// Whether the job starts now with about a minute to spare. It will really be submitted a
    /// little later than the snapshot was taken.
    pub fn starts_with_time_to_spare(&mut self, job: &Job, ahead: &[JobId]) -> bool {
        self.set_time_margin(ahead, self.scheduler.resolution);
        let starts = self.decision(job, ahead).wait().is_none();
        self.set_time_margin(ahead, 0);
        starts
    }

    /// If the request would start now: its job, and the jobs ahead of that.
    pub fn starting_now(&mut self, request: &SbatchRequest) -> Option<(Job, Vec<JobId>)> {
        let job = self.admit(request).ok()?;
        let ahead = self.cluster.jobs_queued_ahead_of(&job);
        self.starts_with_time_to_spare(&job, &ahead).then_some((job, ahead))
    }
}
