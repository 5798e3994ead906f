//! Proves that the pods of lost nodes all find another node, in whatever order and wherever
//! kube-scheduler places them. That saves a large cluster most of its drills.
//!
//! A pod is sure to find a node if the nodes that it may use have more slack than all the lost pods
//! together could use up (`room.rs`). For a *plain* pod, which its controller always replaces and
//! which other pods bar from few nodes, that slack is read from a table. Any other pod is stopped
//! on a copy of the cluster, and nodes are then tested one by one against all its rules.

mod rivals;
mod room;

use std::collections::BTreeMap;

use crate::engine::change::Change;
use crate::engine::change::tasks::StopReason;
use crate::engine::kubernetes::loss_proof::rivals::{Reach, lacks_volume, needs_devices, reach};
use crate::engine::kubernetes::loss_proof::room::{Pool, Pools, Scale};
use crate::engine::model::ask::{Ask, WorkId};
use crate::engine::model::caveats::{CaveatScope, Unsure};
use crate::engine::model::event::EventKind;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::job::state::JobState;
use crate::engine::model::job::{Job, TaskId};
use crate::engine::model::kubernetes::{Controller, Stage};
use crate::engine::model::node::NodeState;
use crate::engine::model::table::{JobId, NodeId};
use crate::engine::place::placer::Placer;
use crate::engine::place::rules::Concern;
use crate::engine::{CancelToken, Cluster};

/// A proof gives up after this many tests of a node or a rival for each lost pod, since a drill is
/// then quicker.
const STEPS_PER_POD: u64 = 32;

/// The harm that a proof rules out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RuledOut {
    /// Some work has fewer pods running.
    AnyHarm,
    /// A service has no pod running.
    Outage,
}

/// The facts about a job's pods that are the same for every loss.
#[derive(Clone, Copy)]
struct PodFacts {
    size: f64,
    /// The number of the pool that has the nodes which suit the pods.
    pool: usize,
    is_plain: bool,
    /// For a plain pod with `apart` rules, the most nodes that the running pods can bar it from.
    barred: Option<u64>,
}

/// The pods of one job that look for a node after a loss.
#[derive(Clone, Copy, Default)]
struct Seekers {
    /// The pods that replace lost ones.
    lost: u64,
    /// Those of the lost pods that were stopped on the copy of the cluster.
    stopped: u64,
    /// The pods that wait already, and that the loss might let in.
    waiting: u64,
}

impl Seekers {
    fn count(self) -> u64 {
        self.lost + self.waiting
    }
}

/// The state of the proof for one loss.
struct Loss<'n> {
    nodes: &'n [NodeId],
    seekers: BTreeMap<JobId, Seekers>,
    /// The cluster with the nodes down, and with all but the plain pods stopped.
    after: Option<Cluster>,
    /// How many pods look for a node in all.
    pods: u64,
    /// How many of those the census has not counted, or has counted under other labels.
    uncounted: u64,
    steps_left: u64,
}

/// Proves losses of one cluster harmless.
pub struct LossProof<'a> {
    cluster: &'a Cluster,
    scale: Scale,
    pools: Pools,
    facts: foldhash::HashMap<JobId, PodFacts>,
    waiting: BTreeMap<JobId, Seekers>,
    /// The state of a job whose replacement pod exists, and so has passed its quotas.
    with_pending_pod: JobState,
}

fn may_preempt(cluster: &Cluster, spec: &JobSpec) -> bool {
    spec.work.preempt && cluster.lowest_priority < Some(spec.priority)
}

/// Whether the job's pods start one by one, at their stated size, wherever a node passes.
fn is_ordinary_workload(job: &Job) -> bool {
    let spec = &job.spec;
    let has_batch_keys = spec.gang || spec.together || spec.drf || spec.user.is_some();
    spec.is_workload() && !has_batch_keys && job.state.holds.is_empty()
}

/// Whether the controller replaces each lost pod by an equal one, and nothing else follows.
fn replaces_its_pods(spec: &JobSpec) -> bool {
    use Controller::{Deployment, ReplicaSet, ReplicationController};
    matches!(spec.controller(), Some(Deployment | ReplicaSet | ReplicationController))
        && spec.stage() == Stage::Current
        && spec.claims().is_empty()
        && !spec.hold
}

/// The jobs with waiting pods that a loss might let in. A pod that only lacks room stays out, since
/// a loss frees none on the other nodes.
fn waiting_pods(cluster: &Cluster) -> BTreeMap<JobId, Seekers> {
    let queued = cluster.queue.waiting.iter().map(|&(_, (_, id))| id);
    let daemons = cluster.workloads.daemons.iter().copied();
    let mut waiting = BTreeMap::new();
    for id in queued.chain(daemons.filter(|&id| cluster.jobs[id].waiting() > 0)) {
        let job = &cluster.jobs[id];
        let placer = Placer::with_concerns(cluster, job.ask(Some(id)), &[Concern::Neighbours]);
        if placer.most_nodes_barred().is_none() || !is_ordinary_workload(job) {
            waiting.insert(id, Seekers { waiting: job.waiting(), ..Seekers::default() });
        }
    }
    waiting
}

impl<'a> LossProof<'a> {
    /// `None` if more than the placement rules decides whether a pod starts, or if waiting pods
    /// might preempt.
    pub fn new(cluster: &'a Cluster) -> Option<Self> {
        let is_greedy = |group| !cluster.schedules_ahead(group) && !cluster.has_share_tree(group);
        let applies = cluster.system().chooses_nodes()
            && cluster.domains.is_empty()
            && cluster.groups.keys().all(is_greedy)
            && cluster.nodes.values().all(|node| node.spec.cpus_per_core == 1);
        if !applies {
            return None;
        }
        let waiting = waiting_pods(cluster);
        let mut jobs = waiting.keys().map(|&id| &cluster.jobs[id]);
        jobs.all(|job| is_ordinary_workload(job) && !may_preempt(cluster, &job.spec)).then(|| {
            Self {
                cluster,
                scale: Scale::of(cluster),
                pools: Pools::default(),
                facts: Default::default(),
                waiting,
                with_pending_pod: JobState { pending: 1, ..JobState::default() },
            }
        })
    }

    fn facts(&mut self, id: JobId) -> PodFacts {
        let cluster = self.cluster;
        *self.facts.entry(id).or_insert_with(|| {
            let spec = &cluster.jobs[id].spec;
            let ask = Ask::task_in_state(Some(id), spec, &self.with_pending_pod);
            let placer =
                Placer::with_concerns(cluster, ask, &[Concern::Siblings, Concern::Neighbours]);
            let barred = placer.most_nodes_barred();
            PodFacts {
                size: self.scale.size(spec),
                pool: self.pools.number_of(cluster, &self.scale, ask),
                is_plain: barred.is_some()
                    && replaces_its_pods(spec)
                    && !needs_devices(spec)
                    && !cluster.is_past_admission(id),
                barred: barred.filter(|_| placer.has_rules()),
            }
        })
    }

    /// Finds the pods that look for a node after the loss. `None` if a lost pod is not replaced.
    fn begin<'n>(&mut self, nodes: &'n [NodeId]) -> Option<Loss<'n>> {
        let cluster = self.cluster;
        let mut seekers = self.waiting.clone();
        let mut uncounted = seekers.values().map(|pods| pods.waiting).sum();
        let mut to_stop = Vec::new();
        for task in nodes.iter().flat_map(|&node| cluster.tasks_on(node)) {
            let id = cluster.tasks[&task].job;
            let job = &cluster.jobs[id];
            if !is_ordinary_workload(job) || job.spec.stage() == Stage::Nominated {
                return None;
            }
            if job.ask(Some(id)).ends_with_node() {
                to_stop.push(task);
                continue;
            }
            let template = cluster.replaced_by(id);
            uncounted += u64::from(template.is_some());
            let replacements = seekers.entry(template.unwrap_or(id)).or_default();
            replacements.lost += 1;
            if !self.facts(id).is_plain {
                replacements.stopped += 1;
                to_stop.push(task);
            }
        }

        let has_stopped_pods = seekers.values().any(|pods| pods.stopped > 0);
        let after = has_stopped_pods.then(|| cluster.with_pods_lost(nodes, &to_stop));
        if let Some(after) = &after {
            for (&id, pods) in seekers.iter().filter(|(_, pods)| pods.stopped > 0) {
                let job = after.jobs.get(id).filter(|job| is_ordinary_workload(job))?;
                let created = job.state.pending.checked_sub(cluster.jobs[id].state.pending)?;
                if job.line.is_none() || created != pods.stopped {
                    return None;
                }
            }
        }
        let pods = seekers.values().map(|pods| pods.count()).sum();
        Some(Loss {
            nodes,
            seekers,
            after,
            pods,
            uncounted,
            steps_left: STEPS_PER_POD * (pods + 16),
        })
    }

    /// For each pool of the loss, the total size of the pods that could land in it.
    fn loads(&mut self, loss: &Loss<'_>) -> BTreeMap<usize, f64> {
        let mut own_loads = BTreeMap::<_, f64>::new();
        for (&id, pods) in &loss.seekers {
            let PodFacts { size, pool, .. } = self.facts(id);
            *own_loads.entry(pool).or_default() += size * pods.count() as f64;
        }
        let with_load = |&pool: &usize| {
            let landing = own_loads.iter().filter(|&(&other, _)| self.pools.overlap(pool, other));
            (pool, landing.map(|(_, load)| load).sum())
        };
        own_loads.keys().map(with_load).collect()
    }

    /// Tests the nodes of the job's pool, the roomiest first, until those that pass have slack for
    /// the `load`, or outnumber the other pods.
    fn finds_enough_nodes(&mut self, loss: &mut Loss<'_>, id: JobId, load: f64) -> Option<bool> {
        let PodFacts { size, pool, is_plain, barred } = self.facts(id);
        let cluster = loss.after.as_ref().unwrap_or(self.cluster);
        if lacks_volume(cluster, id) {
            return Some(false);
        }
        let mut rivals = 0;
        if !is_plain || barred.is_some() {
            loss.steps_left = loss.steps_left.checked_sub(loss.seekers.len() as u64)?;
            for (&other, pods) in &loss.seekers {
                let count = pods.count() - u64::from(other == id);
                match reach(cluster, other, id) {
                    Reach::Anywhere if count > 0 => return Some(false),
                    Reach::OwnNode => rivals += count,
                    Reach::Anywhere | Reach::Nowhere => {}
                }
            }
        }

        let ask = Ask::task_in_state(Some(id), &cluster.jobs[id].spec, &self.with_pending_pod);
        let placer = Placer::new(cluster, ask);
        let mut passing = 0;
        let mut slack = 0.0;
        for (&node, &room) in &self.pools.get(pool).rooms {
            loss.steps_left = loss.steps_left.checked_sub(1)?;
            if loss.nodes.binary_search(&node).is_ok() || !placer.passes(&cluster.nodes[node]) {
                continue;
            }
            passing += 1;
            if passing > rivals {
                slack += (room - size).max(0.0);
            }
            if slack > load.max(size) || passing >= loss.pods {
                return Some(true);
            }
        }
        Some(false)
    }

    /// Whether the loss of these nodes, which must be sorted, is sure not to do this harm. If this
    /// is false, only a drill can tell.
    pub fn rules_out(&mut self, harm: RuledOut, nodes: &[NodeId]) -> bool {
        let cluster = self.cluster;
        let Some(mut loss) = self.begin(nodes) else { return false };
        let loads = self.loads(&loss);
        let mut lost_parts = BTreeMap::<_, Pool>::new();

        for (id, pods) in loss.seekers.clone() {
            let spec = &cluster.jobs[id].spec;
            let may_go_down = spec.service && pods.lost >= cluster.serving_count(WorkId::Job(id));
            let must_fit = harm == RuledOut::AnyHarm || may_go_down || may_preempt(cluster, spec);
            if pods.lost == 0 || !must_fit {
                continue;
            }
            let PodFacts { size, pool: number, is_plain, barred } = self.facts(id);
            let pool = self.pools.get(number);
            let lost_part = lost_parts.entry(number).or_insert_with(|| pool.among(nodes));
            let skipped = barred.map_or(0, |barred| barred + loss.uncounted) as usize;
            let slack = pool.slack(size, skipped) - lost_part.slack(size, 0);
            // Rounding may leave a trace of slack where there is none.
            let fits_by_table = is_plain && slack > loads[&number].max(size);
            if !fits_by_table
                && self.finds_enough_nodes(&mut loss, id, loads[&number]) != Some(true)
            {
                return false;
            }
        }
        true
    }

    /// The caveats of a loss that was proved harmless. `None` if only a drill can find them.
    pub fn caveats(&self, nodes: &[NodeId]) -> Option<Unsure> {
        let cluster = self.cluster;
        let mut unsure = Unsure::default();
        for &id in nodes {
            let node = &cluster.nodes[id];
            unsure.add_for_leaving_node(cluster, node, CaveatScope::Emptying);
            for job in cluster.tasks_on(id).map(|task| &cluster.jobs[cluster.tasks[&task].job]) {
                let ask = job.ask(None);
                if ask.ends_with_node() {
                    continue;
                }
                // The lost node stands in for the pod's new node, which has no caveats.
                if !replaces_its_pods(&job.spec) || !node.spec.unmodelled.is_empty() {
                    return None;
                }
                unsure.add_for_placement(cluster, &job.name, ask, node);
            }
        }
        Some(unsure)
    }
}

impl Cluster {
    /// A copy with these nodes down and these pods taken off them, in which nothing has been placed
    /// again.
    fn with_pods_lost(&self, nodes: &[NodeId], pods: &[TaskId]) -> Self {
        let cancel = CancelToken::default();
        let mut change = Change::new(self.clone(), &cancel);
        change.set_node_state(nodes, NodeState::Down, EventKind::NodeFailed);
        for &pod in pods {
            change.put_back(pod, StopReason::PutBack);
        }
        change.cluster
    }
}
