//! `sbatch`: predicts whether Slurm would run a submission now, let it wait, or reject it.
//!
//! `queue.rs` makes the prediction, `caveats.rs` says what it depends on that is not modelled, and
//! `alternatives.rs` finds changes with which the job would start now.

mod alternatives;
mod caveats;
mod options;
mod queue;
mod unseen;

pub use alternatives::Alternative;
pub use caveats::start_caveats;

use crate::engine::model::caveats::{Caveat, Unsure};
use crate::engine::model::job::Job;
use crate::engine::model::job::kind::JobKindOptions;
use crate::engine::model::job::spec::{JobOptions, JobSpec};
use crate::engine::model::queue::Wait;
use crate::engine::model::slurm::SlurmOptions;
use crate::engine::model::slurm::preemption::{PreemptBy, PreemptMode, Preemption, Victim};
use crate::engine::model::slurm::reason::SlurmReason;
use crate::engine::model::slurm::request::SbatchRequest;
use crate::engine::model::units::Time;
use crate::engine::slurm::priority::Priorities;
use crate::engine::timeline::start::Decision;
use crate::engine::{CancelToken, Cluster, Command, Name, Refusal, keywords};
use crate::plan::sbatch::caveats::{
    drop_caveats_of_rejection, is_same_for_every_user, outcome_caveats, request_caveats,
};
use crate::plan::sbatch::options::option_caveats;
use crate::plan::sbatch::queue::TrialQueue;
use crate::plan::simulation::is_too_large_to_simulate;
use crate::plan::trial::{check_cancelled, trial_name};
use crate::plan::when;
use crate::plan::when::When;

keywords!(
    /// The three things that Slurm can do with a submission.
    Outcome { Runs = "runs", Waits = "waits", Rejected = "rejected", }
);

/// The question: a job as it would be given to `sbatch`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Submission {
    pub user: Option<Name>,
    /// Whether the user is the one who runs allot, since the command names none.
    pub is_by_caller: bool,
    pub request: SbatchRequest,
    /// The environment variables that gave the request an option.
    pub variables: Vec<&'static str>,
    /// Whether an argument of the job script looks like an option, and so may be misplaced.
    pub has_options_after_script: bool,
    /// Why `sbatch` cannot read the options or the script, if it cannot.
    pub fault: Option<Name>,
    /// The caveats of the batch script that the request was read from.
    pub unsure: Unsure,
}

/// The answer of `sbatch`.
#[derive(Clone, Debug)]
pub struct Prediction {
    pub submission: Submission,
    pub outcome: Outcome,
    /// Why the job waits or is rejected.
    pub obstacle: Option<Wait>,
    /// When the job starts and on which nodes, if that is known.
    pub start: Option<Time>,
    pub nodes: Vec<Name>,
    /// The job is too far back in the queue for Slurm to plan its start.
    pub is_estimate: bool,
    /// The jobs that are preempted for that start.
    pub preemption: Preemption,
    /// `None` if the submission is rejected.
    pub job: Option<AdmittedJob>,
    pub unsure: Unsure,
    pub alternatives: Vec<Alternative>,
}

/// The job that Slurm makes of an accepted submission, and its place in the queue.
#[derive(Clone, Debug)]
pub struct AdmittedJob {
    pub spec: JobSpec,
    pub priority: i64,
    pub jobs_ahead: u64,
    /// The job's own fate if another preempts it. `None` if no job may.
    pub preempt_mode: Option<PreemptMode>,
}

impl Submission {
    /// A submission that `sbatch` rejects before it asks the controller.
    pub fn unreadable(cause: &str) -> Self {
        Self { fault: Some(cause.into()), ..Self::default() }
    }

    /// The `submit` that adds this job to the cluster under a name.
    pub fn command(&self, cluster: &Cluster, name: Name) -> Command {
        let slurm_group = cluster.catalog.schedulers.keys().next();
        let group = slurm_group.filter(|group| **group != JobSpec::default().group).cloned();
        let slurm = SlurmOptions { sbatch: Some(Some(self.request.clone())), ..Default::default() };
        let kind = Some(Box::new(JobKindOptions { slurm, ..Default::default() }));
        let options =
            JobOptions { user: self.user.clone().map(Some), group, kind, ..Default::default() };
        Command::Submit { name, options, queue: None }
    }
}

/// Slurm plans no start for a job that a limit holds back. So the job is submitted to a copy of the
/// cluster, and the clock is run until it starts.
fn start_by_clock(
    cluster: &Cluster,
    submission: &Submission,
    decision: &Decision,
    cancel: &CancelToken,
) -> Option<When> {
    if !when::may_yet_start(decision) || is_too_large_to_simulate(cluster) {
        return None;
    }
    let name = trial_name(0);
    let with_job = cluster.apply(&submission.command(cluster, name.clone()), cancel).ok()?.cluster;
    when::by_clock(&with_job, with_job.jobs.id(&name)?, cancel).ok()
}

/// The job's fate if it is preempted in the partition that it starts in.
fn own_preempt_mode(cluster: &Cluster, job: &Job, decision: &Decision) -> Option<PreemptMode> {
    let chosen = decision.start().and_then(|start| start.partition.as_ref());
    let on = chosen.map_or(&job.spec.on[..], std::slice::from_ref);
    let (_, partition) = cluster.partitions_for(&job.spec.group, on)[0];
    cluster.preempt_mode(&job.spec, partition)
}

impl Prediction {
    /// The outcome is that of an array's first job, but the others may preempt at once too.
    fn add_victims_of_array(&mut self, cluster: &Cluster, cancel: &CancelToken) {
        let is_array = self.submission.request.array.as_ref().is_some_and(|array| array.size > 1);
        let preempts =
            cluster.catalog.schedulers.values().any(|it| it.preempt_by != PreemptBy::None);
        if !(is_array && preempts) {
            return;
        }
        let submit = self.submission.command(cluster, trial_name(0));
        let Ok(outcome) = cluster.apply(&submit, cancel) else { return };
        for id in outcome.victims.iter().filter_map(|name| cluster.jobs.id(name)) {
            let job = &cluster.jobs[id];
            let (_, partition) = cluster.partitions_for(&job.spec.group, job.on())[0];
            if let Some(mode) = cluster.preempt_mode(&job.spec, partition)
                && self.preemption.victims.iter().all(|victim| victim.job != id)
            {
                self.preemption.victims.push(Victim { job: id, mode });
                self.preemption.has_other_choices = true;
            }
        }
    }

    /// Fills in what becomes of a submission that Slurm has accepted as this job.
    fn describe_admitted(&mut self, queue: &mut TrialQueue<'_>, job: &Job) {
        let cluster = queue.cluster;
        let ahead = cluster.jobs_queued_ahead_of(job);
        let decision = queue.decision(job, &ahead);
        self.outcome = if decision.wait().is_some() { Outcome::Waits } else { Outcome::Runs };
        self.unsure.extend(&outcome_caveats(queue, job, &ahead, &decision));
        // A magnetic reservation only gives a job more room.
        if self.outcome == Outcome::Runs && job.spec.reservation.is_none() {
            self.unsure.remove(Caveat::Flags);
        }

        let cancel = queue.cancel;
        let decision = queue.pass(&ahead).with_estimate(cluster, job, &ahead, decision, cancel);
        self.obstacle = decision.wait().cloned();
        let mut spec = job.spec.clone();
        if let Some(start) = decision.start() {
            self.is_estimate = start.is_estimate;
            self.start = Some(start.at);
            self.nodes = when::node_names(cluster, start.nodes.iter().copied().collect());
            self.preemption = start.preemption.clone();
            if self.outcome == Outcome::Runs {
                self.add_victims_of_array(cluster, queue.cancel);
            }
            spec.set_size_from_allocations(&start.allocations);
        } else if let Some(when) =
            start_by_clock(cluster, &self.submission, &decision, queue.cancel)
        {
            self.start = when.time;
            self.nodes = when.nodes;
        }
        self.job = Some(AdmittedJob {
            spec,
            priority: Priorities::new(cluster).priority(job),
            jobs_ahead: ahead.len() as u64,
            preempt_mode: own_preempt_mode(cluster, job, &decision),
        });
    }
}

pub fn sbatch(
    cluster: &Cluster,
    submission: &Submission,
    cancel: &CancelToken,
) -> Result<Prediction, Refusal> {
    let request = &submission.request;
    let mut queue = TrialQueue::new(cluster, submission.user.clone(), cancel)?;
    let mut prediction = Prediction {
        submission: submission.clone(),
        outcome: Outcome::Rejected,
        obstacle: None,
        start: None,
        nodes: Vec::new(),
        is_estimate: false,
        preemption: Preemption::default(),
        job: None,
        unsure: submission.unsure.clone(),
        alternatives: Vec::new(),
    };
    if let Some(fault) = &submission.fault {
        prediction.obstacle = Some(SlurmReason::Unreadable(fault.clone()).into());
        return Ok(prediction);
    }
    prediction.unsure.extend(&request_caveats(&queue, request));
    match queue.admit(request) {
        Ok(job) => prediction.describe_admitted(&mut queue, &job),
        Err(objection) => {
            drop_caveats_of_rejection(&mut prediction.unsure, request, &objection);
            prediction.unsure.extend(&unseen::of_rejection(cluster, request, &objection));
            prediction.obstacle = Some(objection.into());
        }
    }
    if prediction.unsure.has(Caveat::NoUser) && is_same_for_every_user(&mut queue, &prediction) {
        prediction.unsure.remove(Caveat::NoUser);
    }
    let obstacle = prediction.obstacle.as_ref();
    prediction.unsure.extend(&option_caveats(&mut queue, request, prediction.outcome, obstacle));
    if prediction.outcome != Outcome::Runs {
        prediction.alternatives = alternatives::find(&mut queue, &prediction);
    }
    check_cancelled(cancel)?;
    Ok(prediction)
}
