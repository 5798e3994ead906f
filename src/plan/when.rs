//! What will happen if nothing more is submitted: the clock is run on a copy.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::caveats::{Bearing, Unsure};
use crate::engine::jobs::TaskId;
use crate::engine::place::WorkId;
use crate::engine::refusal::Kind;
use crate::engine::table::{JobId, NodeId};
use crate::engine::units::{DAY, Seconds, Time};
use crate::engine::{Cluster, Command, Name, Refusal, Watch};

/// Timers and windows can go on for ever, so it looks no further than these.
const HORIZON: Seconds = 400 * DAY;
const MOST_INSTANTS: u64 = 20_000;

/// The cluster at one instant after another.
struct Future<'w> {
    cluster: Cluster,
    unsure: Unsure,
    end: Time,
    instants: u64,
    watch: &'w Watch,
}

impl<'w> Future<'w> {
    fn new(cluster: &Cluster, span: Seconds, watch: &'w Watch) -> Self {
        Self {
            cluster: cluster.as_expected(watch),
            unsure: Unsure::default(),
            end: cluster.now() + span,
            instants: 0,
            watch,
        }
    }

    /// False if nothing more happens, or it has looked far enough.
    fn step(&mut self) -> Result<bool, Refusal> {
        let Some(at) = self.cluster.next_event().filter(|&at| at <= self.end && self.instants < MOST_INSTANTS) else {
            return Ok(false);
        };
        let outcome = self.cluster.apply(&Command::Advance(at - self.cluster.now()), self.watch)?;
        (self.cluster, self.instants) = (outcome.cluster, self.instants + 1);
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
pub enum Hindrance {
    Held,
    /// What keeps a job waiting.
    Refused(Box<Refusal>),
    /// Work that does not end.
    Stays(Vec<Name>),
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
    pub hindrance: Option<Hindrance>,
    /// It stopped looking while things still happened.
    pub was_cut_short: bool,
    pub unsure: Unsure,
}

fn names(cluster: &Cluster, tasks: impl Iterator<Item = TaskId>) -> Vec<Name> {
    let nodes: BTreeSet<_> = tasks.map(|task| cluster.tasks[&task].node).collect();
    nodes.into_iter().map(|id| cluster.nodes[id].name.clone()).collect()
}

pub fn job(cluster: &Cluster, id: JobId, watch: &Watch) -> Result<When, Refusal> {
    let (job, mut future) = (&cluster.jobs[id], Future::new(cluster, HORIZON, watch));
    let mut when = When {
        kind: Kind::Job,
        name: job.name.clone(),
        time: None,
        nodes: Vec::new(),
        hindrance: None,
        was_cut_short: false,
        unsure: Unsure::default(),
    };
    if job.waiting() == 0 {
        let time = cluster.tasks_of_job(id).next().map(|task| cluster.tasks[&task].started);
        return Ok(When { time, nodes: names(cluster, cluster.tasks_of_job(id)), ..when });
    }
    when.time = future.until(|then| then.jobs.get(id).is_none_or(|its| its.waiting() < job.waiting()))?;
    let (then, last) = (&future.cluster, if when.time.is_some() { cluster } else { &future.cluster });
    when.nodes = names(then, then.tasks_of_job(id).filter(|task| !cluster.tasks.contains_key(task)));
    when.hindrance = match &last.jobs[id] {
        job if job.is_held() => Some(Hindrance::Held),
        job => last.obstacle(job).map(|refusal| Hindrance::Refused(refusal.into())),
    };
    Ok(When { was_cut_short: when.time.is_none() && then.next_event().is_some(), unsure: future.unsure, ..when })
}

/// If it takes nothing new from now on.
pub fn node(cluster: &Cluster, id: NodeId, watch: &Watch) -> Result<When, Refusal> {
    let (mut last, mut stays) = (cluster.now(), Vec::new());
    stays.extend(cluster.domains_on(id).map(|domain| cluster.domains[domain].name.clone()));
    for task in cluster.tasks_on(id).map(|task| cluster.tasks[&task]) {
        let job = &cluster.jobs[task.job];
        match job.spec.duration.or(job.spec.estimate) {
            Some(length) => last = last.max(task.started + length),
            None if cluster.ask(WorkId::Job(task.job)).ends_with_node() || stays.contains(&job.name) => {}
            None => stays.push(job.name.clone()),
        }
    }
    let (node, mut unsure) = (&cluster.nodes[id], Unsure::default());
    unsure.leaving(cluster, node, Bearing::Emptying);
    let (time, hindrance) = if stays.is_empty() { (Some(last), None) } else { (None, Some(Hindrance::Stays(stays))) };
    let when = When {
        kind: Kind::Node,
        name: node.name.clone(),
        time,
        nodes: Vec::new(),
        hindrance,
        was_cut_short: false,
        unsure,
    };
    if watch.cancelled() { Err(Refusal::Cancelled) } else { Ok(when) }
}

/// One task on its node, from now on.
#[derive(Clone, Debug)]
pub struct Stay {
    pub job: Name,
    pub from: Time,
    pub to: Time,
    pub slots: u64,
    /// It is not running yet.
    pub is_planned: bool,
}

/// What each node holds in the coming time, and when the last of that starts or ends.
pub fn schedule(
    cluster: &Cluster,
    span: Seconds,
    watch: &Watch,
) -> Result<(BTreeMap<NodeId, Vec<Stay>>, Time), Refusal> {
    let (mut future, mut stays, mut open) =
        (Future::new(cluster, span, watch), BTreeMap::<_, Vec<Stay>>::new(), Vec::<(TaskId, NodeId, usize)>::new());
    let (mut seen, mut last) = (0, cluster.now());
    loop {
        let then = &future.cluster;
        for (_, node, at) in open.extract_if(.., |(task, ..)| !then.tasks.contains_key(task)) {
            stays.entry(node).and_modify(|all| all[at].to = then.now());
            last = then.now();
        }
        for (&id, task) in then.tasks.range(seen..) {
            let (job, all) = (&then.jobs[task.job], stays.entry(task.node).or_default());
            let slots = job.spec.holds(&then.nodes[task.node], &then.settings).slots;
            open.push((id, task.node, all.len()));
            all.push(Stay {
                job: job.name.clone(),
                from: then.now(),
                to: Time::MAX,
                slots,
                is_planned: !cluster.tasks.contains_key(&id),
            });
            (seen, last) = (id + 1, then.now());
        }
        if !future.step()? {
            return Ok((stays, last));
        }
    }
}
