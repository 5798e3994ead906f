//! What Slurm would do with a submission: run it, let it wait, or reject it.

mod alternatives;
mod caveats;

use std::collections::BTreeMap;

pub use alternatives::Alternative;
pub use caveats::start_caveats;

use crate::engine::caveats::{Caveat, Unsure};
use crate::engine::jobs::{Job, JobKindOptions, JobOptions, JobSpec};
use crate::engine::queue::{Fate, Pass, Wait};
use crate::engine::refusal::Invalid;
use crate::engine::slurm::{Books, Choice, Objection, Ranks, Request, SchedulerSpec, SlurmOptions};
use crate::engine::spec::keywords;
use crate::engine::table::JobId;
use crate::engine::units::Time;
use crate::engine::{CancelToken, Cluster, Command, Name, Refusal};
use crate::plan::search::trial_name;
use crate::plan::when;

keywords!(Outcome { Runs = "runs", Waits = "waits", Rejected = "rejected", });

#[derive(Clone, Debug, PartialEq)]
pub struct Submission {
    pub user: Option<Name>,
    pub request: Request,
    /// Of the file that it was read from.
    pub unsure: Unsure,
}

#[derive(Clone, Debug)]
pub struct Prediction {
    pub submission: Submission,
    pub outcome: Outcome,
    pub obstacle: Option<Wait>,
    pub start: Option<Time>,
    pub nodes: Vec<Name>,
    /// Unless it is rejected: the job that Slurm makes of it, its priority, and how many jobs are
    /// ahead of it.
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
}

impl Submission {
    /// Puts it into the model.
    pub fn command(&self, cluster: &Cluster, name: Name) -> Command {
        let group = cluster
            .catalog
            .schedulers
            .keys()
            .next()
            .filter(|group| **group != JobSpec::default().group)
            .cloned();
        let slurm = SlurmOptions { sbatch: Some(Some(self.request.clone())), ..Default::default() };
        let kind = Some(Box::new(JobKindOptions { slurm, ..Default::default() }));
        Command::Submit {
            name,
            options: JobOptions {
                user: self.user.clone().map(Some),
                group,
                kind,
                ..Default::default()
            },
            queue: None,
        }
    }
}

/// Judges many requests against one queue.
struct Trials<'a> {
    cluster: &'a Cluster,
    group: &'a Name,
    scheduler: &'a SchedulerSpec,
    user: Option<Name>,
    books: Books,
    /// By how many jobs they have come past, and how they choose nodes.
    passes: BTreeMap<(usize, Choice), Pass>,
    cancel: &'a CancelToken,
}

impl<'a> Trials<'a> {
    fn new(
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
            books: Books::new(cluster),
            passes: BTreeMap::new(),
            cancel,
        })
    }

    fn admit(&self, request: &Request) -> Result<Job, Objection> {
        let (cluster, group) = (self.cluster, self.group.clone());
        let base = JobSpec {
            user: self.user.clone(),
            group,
            arrives: Some(cluster.settings.clock),
            ..JobSpec::default()
        };
        let spec = cluster.admit_request(self.scheduler, &self.books, &base, request)?;
        let consumer =
            spec.consumer.as_ref().and_then(|name| cluster.consumer_id(self.group, name));
        Ok(Job::supposed(trial_name(0), spec, consumer))
    }

    /// One that takes the last nodes also keeps none for the jobs of which we are less sure.
    fn any_pass(&mut self, ahead: &[JobId], choice: Choice) -> &mut Pass {
        let Self { cluster, group, cancel, .. } = *self;
        self.passes.entry((ahead.len(), choice)).or_insert_with(|| {
            let mut pass = cluster.slurm_pass(group);
            let counts = |id: &JobId| {
                choice != Choice::Last || cluster.jobs[*id].spec.work.unmodelled.is_empty()
            };
            pass.slurm.iter_mut().for_each(|slurm| slurm.choice = choice);
            pass.pass_by(cluster, ahead.iter().copied().filter(counts), cancel);
            pass
        })
    }

    fn pass(&mut self, ahead: &[JobId]) -> &mut Pass {
        self.any_pass(ahead, Choice::First)
    }

    /// Whether the job starts now, or does not, whichever nodes Slurm gives to those ahead of it.
    fn choices_agree(&mut self, job: &Job, ahead: &[JobId], runs: bool) -> bool {
        let cluster = self.cluster;
        let has_plans = ahead.iter().any(|&id| cluster.jobs[id].state.planned_for.is_some());
        let mut choices = [Choice::Last].into_iter().chain(has_plans.then_some(Choice::Recorded));
        choices
            .all(|choice| self.any_pass(ahead, choice).judge(cluster, job).wait().is_none() == runs)
    }

    fn fate(&mut self, job: &Job, ahead: &[JobId]) -> Fate {
        let cluster = self.cluster;
        if job.spec.hold {
            Fate::Waits(Objection::Held.into(), None)
        } else {
            self.pass(ahead).judge(cluster, job)
        }
    }

    /// With a minute to spare, since it is submitted later than the snapshot was taken.
    fn starts_in_good_time(&mut self, job: &Job, ahead: &[JobId]) -> bool {
        let margin = self.scheduler.resolution;
        self.pass(ahead).slurm.iter_mut().for_each(|slurm| slurm.margin = margin);
        let starts = self.fate(job, ahead).wait().is_none();
        self.pass(ahead).slurm.iter_mut().for_each(|slurm| slurm.margin = 0);
        starts
    }

    /// If it starts now: its job, and those ahead of that.
    fn starting_now(&mut self, request: &Request) -> Option<(Job, Vec<JobId>)> {
        let job = self.admit(request).ok()?;
        let ahead = self.cluster.ahead_of(&job);
        self.starts_in_good_time(&job, &ahead).then_some((job, ahead))
    }
}

pub fn sbatch(
    cluster: &Cluster,
    submission: &Submission,
    cancel: &CancelToken,
) -> Result<Prediction, Refusal> {
    let (mut trials, request) =
        (Trials::new(cluster, submission.user.clone(), cancel)?, &submission.request);
    let mut ruling = Prediction {
        submission: submission.clone(),
        outcome: Outcome::Rejected,
        obstacle: None,
        start: None,
        nodes: Vec::new(),
        job: None,
        unsure: caveats::of_request(&trials, request),
        alternatives: Vec::new(),
    };
    ruling.unsure.extend(&submission.unsure);
    match trials.admit(request) {
        Err(objection) => {
            if objection == Objection::NoSuchNodes && request.may_spread_gpus() {
                ruling.unsure.note(&"--gpus".into(), Caveat::Option);
            }
            ruling.obstacle = Some(objection.into());
        }
        Ok(job) => {
            let ahead = cluster.ahead_of(&job);
            let fate = trials.fate(&job, &ahead);
            ruling.outcome = if fate.wait().is_some() { Outcome::Waits } else { Outcome::Runs };
            ruling.unsure.extend(&caveats::of_outcome(&mut trials, &job, &ahead, &fate));
            (ruling.start, ruling.nodes) = match fate.start() {
                Some(start) => {
                    (Some(start.at), when::node_names(cluster, start.nodes.iter().copied()))
                }
                None => start_by_clock(cluster, submission, &fate, cancel).unwrap_or_default(),
            };
            let mut spec = job.spec.clone();
            fate.start().into_iter().for_each(|start| spec.take_sizes(&start.holdings));
            ruling.job = Some(AdmittedJob {
                spec,
                priority: Ranks::new(cluster).priority(&job),
                jobs_ahead: ahead.len() as u64,
            });
            ruling.obstacle = fate.wait().cloned();
        }
    }
    if ruling.outcome != Outcome::Runs {
        ruling.alternatives = alternatives::find(&mut trials, submission, &ruling);
    }
    if cancel.is_cancelled() { Err(Refusal::Cancelled) } else { Ok(ruling) }
}

/// Slurm plans nothing for a job that a limit holds back, so the clock is run.
fn start_by_clock(
    cluster: &Cluster,
    submission: &Submission,
    fate: &Fate,
    cancel: &CancelToken,
) -> Option<(Option<Time>, Vec<Name>)> {
    (when::may_yet_start(fate) && !when::is_too_large(cluster)).then_some(())?;
    let with = cluster.apply(&submission.command(cluster, trial_name(0)), cancel).ok()?.cluster;
    let when = when::by_clock(&with, with.jobs.id(&trial_name(0))?, cancel).ok()?;
    Some((when.time, when.nodes))
}
