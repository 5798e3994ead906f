//! `when`: the time at which a job will start, or a node will be empty, if nothing more is
//! submitted.

use std::collections::BTreeSet;

use crate::engine::model::ask::WorkId;
use crate::engine::model::caveats::{Caveat, CaveatScope, Unsure};
use crate::engine::model::queue::Wait;
use crate::engine::model::refusal::Kind;
use crate::engine::model::slurm::preemption::Preemption;
use crate::engine::model::slurm::reason::SlurmReason;
use crate::engine::model::table::{JobId, NodeId};
use crate::engine::model::units::{DAY, Seconds, Time};
use crate::engine::slurm::arrays::ArrayMember;
use crate::engine::timeline::start::Decision;
use crate::engine::{CancelToken, Cluster, Name, Refusal};
use crate::plan::sbatch::start_caveats;
use crate::plan::simulation::{Simulation, is_too_large_to_simulate};
use crate::plan::trial::check_cancelled;

/// How far ahead the clock is run.
const HORIZON: Seconds = 400 * DAY;

/// The reason why a job has not started, or a node is not empty.
#[derive(Clone, Debug)]
pub enum WaitReason {
    Held,
    /// Nothing is in the way, but the job was imported as pending.
    Pending,
    /// This many jobs of the same array start first.
    InArray(u64),
    /// The reason that the queue gives.
    Waits(Wait),
    /// The refusal that the job's next task would get.
    Refused(Box<Refusal>),
    /// This work on the node never ends.
    EndlessWork(Vec<Name>),
}

/// The answer of `when`.
#[derive(Clone, Debug)]
pub struct When {
    pub kind: Kind,
    pub name: Name,
    /// The job that the name stands for. One job stands for all the pending ones of an array.
    pub job: Option<JobId>,
    /// For a job, when its next task starts, or when its first did if none waits. For a node, when
    /// it is empty. `None` if that never happens.
    pub time: Option<Time>,
    /// The nodes on which the job starts.
    pub nodes: Vec<Name>,
    /// The jobs that Slurm preempts for that start.
    pub preemption: Preemption,
    /// The obstacle now; or, if the time never comes, the obstacle at the end of the simulation.
    pub wait_reason: Option<WaitReason>,
    /// The simulation stopped while there were still events to come.
    pub was_cut_short: bool,
    /// The time is the one that Slurm would plan, and the clock was not run.
    pub is_plan: bool,
    /// The job is too far back in the queue for Slurm to plan its start.
    pub is_estimate: bool,
    pub unsure: Unsure,
}

impl When {
    /// The answer that says nothing yet.
    fn unknown(kind: Kind, name: &Name) -> Self {
        Self {
            kind,
            name: name.clone(),
            job: None,
            time: None,
            nodes: Vec::new(),
            preemption: Preemption::default(),
            wait_reason: None,
            was_cut_short: false,
            is_plan: false,
            is_estimate: false,
            unsure: Unsure::default(),
        }
    }
}

pub(super) fn node_names(cluster: &Cluster, nodes: BTreeSet<NodeId>) -> Vec<Name> {
    nodes.into_iter().map(|id| cluster.nodes[id].name.clone()).collect()
}

/// For a job that Slurm plans no start for: whether its obstacle could pass with time.
pub(super) fn may_yet_start(decision: &Decision) -> bool {
    match decision.wait() {
        Some(Wait::Slurm(objection)) => objection.may_clear_by_itself(),
        _ => true,
    }
}

/// Runs the clock until another task of the job starts.
pub(super) fn by_clock(
    cluster: &Cluster,
    id: JobId,
    cancel: &CancelToken,
) -> Result<When, Refusal> {
    let job = &cluster.jobs[id];
    let has_started = |later: &Cluster| {
        later
            .jobs
            .get(id)
            .is_none_or(|then| then.running > job.running || then.waiting() < job.waiting())
    };
    let mut simulation = Simulation::new(cluster, HORIZON, cancel);
    let time = simulation.run_until(&has_started)?;
    let later = &simulation.cluster;
    let new_tasks = later.tasks_of_job(id).filter(|task| !cluster.tasks.contains_key(task));

    let waiting_in = if time.is_some() { cluster } else { later };
    let waiting_job = &waiting_in.jobs[id];
    let wait_reason = if waiting_job.is_held() {
        Some(WaitReason::Held)
    } else {
        waiting_in.obstacle(waiting_job).map(|refusal| WaitReason::Refused(refusal.into()))
    };
    Ok(When {
        time,
        wait_reason,
        nodes: node_names(later, new_tasks.map(|task| later.tasks[&task].node).collect()),
        was_cut_short: time.is_none() && later.next_event().is_some(),
        unsure: simulation.unsure,
        ..When::unknown(Kind::Job, &job.name)
    })
}

/// For a job that has no task waiting: when and where it started.
fn started(cluster: &Cluster, id: JobId) -> When {
    let job = &cluster.jobs[id];
    // An imported job's duration is only the rest of its time limit, and its tasks count as started
    // at the import.
    let time_limit = job.spec.sbatch().and_then(|request| request.time);
    let ran_before_import =
        time_limit.zip(job.spec.duration).map_or(0, |(limit, rest)| limit.saturating_sub(rest));
    let tasks = || cluster.tasks_of_job(id).map(|task| cluster.tasks[&task]);
    When {
        time: tasks().next().map(|task| task.started.saturating_sub(ran_before_import)),
        nodes: node_names(cluster, tasks().map(|task| task.node).collect()),
        ..When::unknown(Kind::Job, &job.name)
    }
}

/// When the job's next task starts. Under Slurm that is the scheduler's plan, if it has one.
/// Otherwise the clock is run.
pub fn job(cluster: &Cluster, id: JobId, cancel: &CancelToken) -> Result<When, Refusal> {
    let job = &cluster.jobs[id];
    if job.waiting() == 0 {
        return Ok(started(cluster, id));
    }
    let Some(decision) = cluster.predict_next_start(id, cancel) else {
        return by_clock(cluster, id, cancel);
    };
    let mut when = When::unknown(Kind::Job, &job.name);
    if let Some(start) = decision.start() {
        when.time = Some(start.at);
        when.nodes = node_names(cluster, start.nodes.iter().copied().collect());
        when.preemption = start.preemption.clone();
        when.is_plan = start.at > cluster.now() && !start.is_estimate;
        when.is_estimate = start.is_estimate;
    } else if may_yet_start(&decision) {
        if is_too_large_to_simulate(cluster) {
            when.was_cut_short = true;
        } else {
            when = by_clock(cluster, id, cancel)?;
        }
    }
    when.wait_reason =
        Some(decision.wait().cloned().map_or(WaitReason::Pending, WaitReason::Waits));
    when.unsure = start_caveats(cluster, job, &decision);
    // Minutes come free as usage decays and as jobs run, and the clock stops for neither.
    if let Some(Wait::Slurm(reason)) = decision.wait()
        && let SlurmReason::Limit(excess) = &**reason
        && excess.cap.measure.timed_resource().is_some()
        && excess.need <= excess.cap.most
    {
        when.unsure.note(&excess.quota, Caveat::Minutes);
    }
    Ok(when)
}

/// When one of the pending jobs of an array starts. `name` is that job's, such as `410_5`.
pub fn array_member(
    cluster: &Cluster,
    name: &Name,
    ArrayMember { id, earlier }: ArrayMember,
    cancel: &CancelToken,
) -> Result<When, Refusal> {
    let next = When { name: name.clone(), ..job(cluster, id, cancel)? };
    let is_too_large = is_too_large_to_simulate(cluster);
    if next.time.is_none() || (earlier == 0 && (is_too_large || !next.nodes.is_empty())) {
        return Ok(next);
    }
    // Slurm plans only for the next few jobs of an array, and ignores its throttle for those. So
    // the clock is run.
    let mut when = When { unsure: next.unsure, ..When::unknown(Kind::Job, name) };
    when.wait_reason = match next.wait_reason {
        Some(WaitReason::Pending) | None => Some(WaitReason::InArray(earlier)),
        obstacle => obstacle,
    };
    if is_too_large {
        return Ok(When { was_cut_short: true, ..when });
    }
    let left_after = cluster.jobs[id].waiting().saturating_sub(earlier + 1);
    let has_started =
        |later: &Cluster| later.jobs.get(id).is_none_or(|rest| rest.waiting() <= left_after);
    let mut simulation = Simulation::new(cluster, HORIZON, cancel);
    when.time = simulation.run_until(&has_started)?;
    let later = &simulation.cluster;
    when.was_cut_short = when.time.is_none() && later.next_event().is_some();
    if when.time == Some(cluster.now()) {
        when.wait_reason = Some(WaitReason::Pending);
    }
    if let Some(started) = later.jobs.id(name) {
        when.nodes = node_names(later, later.tasks_by_node(started).into_keys().collect());
    }
    when.unsure.extend(&simulation.unsure);
    Ok(when)
}

/// When the node is empty, if it takes no new work from now on.
pub fn node(cluster: &Cluster, id: NodeId, cancel: &CancelToken) -> Result<When, Refusal> {
    let mut last_end = cluster.now();
    let mut endless: Vec<_> =
        cluster.domains_on(id).map(|domain| cluster.domains[domain].name.clone()).collect();
    for task in cluster.tasks_on(id).map(|task| cluster.tasks[&task]) {
        let job = &cluster.jobs[task.job];
        if let Some(length) = job.spec.duration.or(job.spec.estimate) {
            last_end = last_end.max(task.started + length);
        } else if !cluster.ask(WorkId::Job(task.job)).ends_with_node()
            && !endless.contains(&job.name)
        {
            endless.push(job.name.clone());
        }
    }
    let node = &cluster.nodes[id];
    let mut when = When::unknown(Kind::Node, &node.name);
    when.unsure.add_for_leaving_node(cluster, node, CaveatScope::Emptying);
    if endless.is_empty() {
        when.time = Some(last_end);
    } else {
        when.wait_reason = Some(WaitReason::EndlessWork(endless));
    }
    check_cancelled(cancel)?;
    Ok(when)
}
