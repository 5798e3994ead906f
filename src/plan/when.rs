//! What will happen if nothing more is submitted: the clock is run on a copy.

use std::collections::BTreeSet;

use crate::engine::caveats::{Bearing, Unsure};
use crate::engine::place::WorkId;
use crate::engine::queue::{Fate, Wait};
use crate::engine::refusal::Kind;
use crate::engine::table::{JobId, NodeId};
use crate::engine::units::{DAY, Seconds, Time};
use crate::engine::{CancelToken, Cluster, Command, Name, Refusal};
use crate::plan::sbatch;

/// Timers and windows can go on for ever, so it looks no further than these.
const HORIZON: Seconds = 400 * DAY;
const MOST_INSTANTS: u64 = 20_000;
/// Under Slurm each instant plans the whole queue, so instants × pending jobs × nodes is bounded
/// too.
const MOST_PLANNING: u64 = 20_000_000;
/// With fewer instants than this to spend, the clock is not run for a job that Slurm has no plan
/// for.
const LEAST_INSTANTS: u64 = 20;

fn most_instants(cluster: &Cluster) -> u64 {
    (MOST_PLANNING / (cluster.pending_jobs() * cluster.nodes.len() as u64).max(1))
        .clamp(1, MOST_INSTANTS)
}

/// The cluster at one instant after another.
pub(super) struct Future<'w> {
    pub cluster: Cluster,
    unsure: Unsure,
    end: Time,
    /// How many more it may look at.
    instants: u64,
    cancel: &'w CancelToken,
}

impl<'w> Future<'w> {
    pub fn new(cluster: &Cluster, span: Seconds, cancel: &'w CancelToken) -> Self {
        Self {
            cluster: cluster.as_expected(cancel),
            unsure: Unsure::default(),
            end: cluster.now() + span,
            instants: most_instants(cluster),
            cancel,
        }
    }

    /// False if nothing more happens, or it has looked far enough.
    pub fn step(&mut self) -> Result<bool, Refusal> {
        let Some(at) = self.cluster.next_event().filter(|&at| at <= self.end && self.instants > 0)
        else {
            return Ok(false);
        };
        let outcome =
            self.cluster.apply(&Command::Advance(at - self.cluster.now()), self.cancel)?;
        (self.cluster, self.instants) = (outcome.cluster, self.instants - 1);
        self.unsure.extend(&outcome.unsure);
        Ok(true)
    }

    fn until(&mut self, is_so: impl Fn(&Cluster) -> bool) -> Result<Option<Time>, Refusal> {
        while !is_so(&self.cluster) {
            if !self.step()? {
                return Ok(None);
            }
        }
        Ok(Some(self.cluster.now()))
    }
}

#[derive(Clone, Debug)]
pub enum WaitReason {
    Held,
    /// Nothing, but that it was imported as pending.
    Pending,
    Waits(Wait),
    /// What keeps a job waiting.
    Refused(Box<Refusal>),
    /// Work that does not end.
    EndlessWork(Vec<Name>),
}

#[derive(Clone, Debug)]
pub struct When {
    pub kind: Kind,
    pub name: Name,
    /// When a job's next task starts, or else when its first did; or when a node is empty.
    pub time: Option<Time>,
    /// Where that task starts.
    pub nodes: Vec<Name>,
    /// What stands in the way now; or, if it never happens, in the end.
    pub wait_reason: Option<WaitReason>,
    /// It stopped looking while things still happened.
    pub was_cut_short: bool,
    /// The time is what Slurm would plan, and the clock was not run.
    pub is_plan: bool,
    pub unsure: Unsure,
}

pub(super) fn node_names(cluster: &Cluster, nodes: impl Iterator<Item = NodeId>) -> Vec<Name> {
    nodes.collect::<BTreeSet<_>>().into_iter().map(|id| cluster.nodes[id].name.clone()).collect()
}

impl When {
    fn of(kind: Kind, name: &Name) -> Self {
        Self {
            kind,
            name: name.clone(),
            time: None,
            nodes: Vec::new(),
            wait_reason: None,
            was_cut_short: false,
            is_plan: false,
            unsure: Unsure::default(),
        }
    }
}

/// Of a job for which Slurm has no plan: whether running the clock could find it a start.
pub(super) fn may_yet_start(fate: &Fate) -> bool {
    if let Some(Wait::Slurm(objection)) = fate.wait() { objection.may_pass() } else { true }
}

pub(super) fn is_too_large(cluster: &Cluster) -> bool {
    most_instants(cluster) < LEAST_INSTANTS
}

pub(super) fn by_clock(
    cluster: &Cluster,
    id: JobId,
    cancel: &CancelToken,
) -> Result<When, Refusal> {
    let (job, mut future) = (&cluster.jobs[id], Future::new(cluster, HORIZON, cancel));
    let time = future.until(|then| {
        then.jobs
            .get(id)
            .is_none_or(|its| its.running > job.running || its.waiting() < job.waiting())
    })?;
    let (then, last) = (&future.cluster, if time.is_some() { cluster } else { &future.cluster });
    let started = then.tasks_of_job(id).filter(|task| !cluster.tasks.contains_key(task));
    let wait_reason = match &last.jobs[id] {
        job if job.is_held() => Some(WaitReason::Held),
        job => last.obstacle(job).map(|refusal| WaitReason::Refused(refusal.into())),
    };
    Ok(When {
        time,
        wait_reason,
        nodes: node_names(then, started.map(|task| then.tasks[&task].node)),
        was_cut_short: time.is_none() && then.next_event().is_some(),
        unsure: future.unsure,
        ..When::of(Kind::Job, &job.name)
    })
}

pub fn job(cluster: &Cluster, id: JobId, cancel: &CancelToken) -> Result<When, Refusal> {
    let (job, blank) = (&cluster.jobs[id], When::of(Kind::Job, &cluster.jobs[id].name));
    if job.waiting() == 0 {
        // An imported job has only the rest of its time as its duration.
        let before = job
            .spec
            .sbatch()
            .and_then(|request| request.time)
            .zip(job.spec.duration)
            .map_or(0, |(all, left)| all.saturating_sub(left));
        let tasks = || cluster.tasks_of_job(id).map(|task| cluster.tasks[&task]);
        let time = tasks().next().map(|task| task.started.saturating_sub(before));
        return Ok(When {
            time,
            nodes: node_names(cluster, tasks().map(|task| task.node)),
            ..blank
        });
    }
    let Some(fate) = cluster.fate(id, cancel) else { return by_clock(cluster, id, cancel) };
    let when = match fate.start() {
        Some(start) => When {
            time: Some(start.at),
            nodes: node_names(cluster, start.nodes.iter().copied()),
            is_plan: start.at > cluster.now(),
            ..blank
        },
        None if may_yet_start(&fate) && is_too_large(cluster) => {
            When { was_cut_short: true, ..blank }
        }
        None if may_yet_start(&fate) => by_clock(cluster, id, cancel)?,
        None => blank,
    };
    let wait_reason = fate.wait().cloned().map_or(WaitReason::Pending, WaitReason::Waits);
    Ok(When {
        wait_reason: Some(wait_reason),
        unsure: sbatch::start_caveats(cluster, job, &fate),
        ..when
    })
}

/// If it takes nothing new from now on.
pub fn node(cluster: &Cluster, id: NodeId, cancel: &CancelToken) -> Result<When, Refusal> {
    let (mut last, mut stays) = (cluster.now(), Vec::new());
    stays.extend(cluster.domains_on(id).map(|domain| cluster.domains[domain].name.clone()));
    for task in cluster.tasks_on(id).map(|task| cluster.tasks[&task]) {
        let job = &cluster.jobs[task.job];
        match job.spec.duration.or(job.spec.estimate) {
            Some(length) => last = last.max(task.started + length),
            None if cluster.ask(WorkId::Job(task.job)).ends_with_node()
                || stays.contains(&job.name) => {}
            None => stays.push(job.name.clone()),
        }
    }
    let (node, mut unsure) = (&cluster.nodes[id], Unsure::default());
    unsure.leaving(cluster, node, Bearing::Emptying);
    let (time, wait_reason) = if stays.is_empty() {
        (Some(last), None)
    } else {
        (None, Some(WaitReason::EndlessWork(stays)))
    };
    let when = When { time, wait_reason, unsure, ..When::of(Kind::Node, &node.name) };
    if cancel.is_cancelled() { Err(Refusal::Cancelled) } else { Ok(when) }
}
