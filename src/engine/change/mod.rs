//! Puts work on nodes and takes it off, on a copy of the cluster that one command works on.
//!
//! The methods in this folder are the only ones that do so. They keep every sum and index of the
//! cluster true, and note in [`Unsettled`] what must be looked at again afterwards. Later floors
//! add their own methods to [`Change`].
//!
//! Many methods here are named `count_*` and take a `Delta`. To edit something that sums depend on,
//! count it out with `Delta::Remove`, edit it, and count it in again with `Delta::Add`.

pub mod bills;
pub mod claims;
pub mod classes;
pub mod jobs;
pub mod nodes;
pub mod pods;
pub mod queue;
pub mod refit;
pub mod replicas;
pub mod residents;
pub mod retries;
pub mod tasks;

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::model::ask::WorkId;
use crate::engine::model::caveats::Unsure;
use crate::engine::model::event::{EventKind, Events};
use crate::engine::model::ledger::Amounts;
use crate::engine::model::outcome::Surge;
use crate::engine::model::shares::cache::ReallocationCache;
use crate::engine::model::table::{ConsumerId, DomainId, JobId, NodeId};
use crate::engine::model::units::Time;
use crate::engine::{CancelToken, Cluster, Name, Outcome};

/// The things that a command has disturbed, which settling must look at. Waiting work is retried
/// only when something has happened that could let it in.
#[derive(Clone, Debug, Default)]
pub struct Unsettled {
    /// Some node has gained room, so missing replicas must be retried.
    pub room: bool,
    /// A count that `apart`, `near`, `even` or a quota reads has changed, so missing replicas must
    /// be retried.
    pub neighbours: bool,
    /// Some waiting task may now be able to start.
    pub queue: bool,
    /// The domains and jobs that have just been preempted.
    pub preempted: BTreeSet<WorkId>,
    /// The domains that have just come to lack a replica.
    pub domains: BTreeSet<DomainId>,
    /// The nodes that were added or removed, or whose keys or state changed.
    pub nodes: BTreeSet<NodeId>,
    /// The daemons that are new or changed.
    pub daemons: BTreeSet<JobId>,
    /// The nodes on which a daemon may have a pod to start or to end.
    pub daemon_nodes: BTreeSet<NodeId>,
    /// The groups whose pool must be divided again, because the pool, the plan or the demand
    /// changed.
    pub groups_to_divide: BTreeSet<Name>,
    /// The groups in which slots may have to be reclaimed, each with the consumers whose use,
    /// queue or allocation changed.
    pub consumers: BTreeMap<Name, BTreeSet<ConsumerId>>,
    /// How many tasks of each group and size have just ended.
    pub vacated: BTreeMap<(Name, Amounts), u64>,
}

impl Unsettled {
    /// Notes that a count has changed which the placement rules of waiting work may read.
    pub fn note_changed_neighbours(&mut self) {
        self.neighbours = true;
        self.queue = true;
    }
}

/// A copy of the cluster while one command works on it, with a record of what has happened so far.
/// If the command is refused, the copy is thrown away, so a method that fails may leave it half
/// changed.
#[derive(Clone)]
pub struct Change<'w> {
    pub cluster: Cluster,
    pub unsettled: Unsettled,
    pub cancel: &'w CancelToken,

    // These six become the fields of the same names in the `Outcome`.
    pub events: Events,
    pub disturbed_domains: BTreeSet<DomainId>,
    pub disturbed_jobs: BTreeSet<JobId>,
    pub victims: BTreeSet<Name>,
    pub unsure: Unsure,
    pub surges: Vec<Surge>,

    /// The jobs that have looked for a node under `least_allocated` packing. This and the next two
    /// fields show whether another order of scheduling could give another answer.
    pub contending_jobs: BTreeSet<JobId>,
    /// How many tasks the placer has found a node for.
    pub starts: u64,
    /// A rolling update has ended some of its old pods and not others.
    pub chose_old_pods: bool,

    /// The effort spent so far. Searches are bounded by steps and not by time, so that they give
    /// the same answer on every machine.
    pub steps: u64,
    /// The number of events, and of shares that were worked out again because of the time of day.
    /// These can go on for ever, so `advance` has a limit on them.
    pub advance_cost: u64,
    /// This is set during a failure drill, which reuses the allocations of earlier failures and
    /// records no history.
    pub drill_cache: Option<&'w ReallocationCache>,
    /// A file is being loaded. Nodes stay out of the index and the totals until all pinned work is
    /// on them.
    pub loading: bool,
    /// Some node has gained room since the command began. Unlike the flags in `unsettled`,
    /// settling does not clear this.
    pub has_gained_room: bool,
    /// The Slurm jobs whose budgets have been charged, each with the start of that run.
    pub charged_runs: BTreeSet<(JobId, Time)>,
}

impl<'w> Change<'w> {
    pub(in crate::engine) fn new(cluster: Cluster, cancel: &'w CancelToken) -> Self {
        Self {
            cluster,
            events: Events::default(),
            disturbed_domains: BTreeSet::new(),
            disturbed_jobs: BTreeSet::new(),
            victims: BTreeSet::new(),
            unsure: Unsure::default(),
            surges: Vec::new(),
            unsettled: Unsettled::default(),
            cancel,
            steps: 0,
            advance_cost: 0,
            drill_cache: None,
            loading: false,
            contending_jobs: BTreeSet::new(),
            starts: 0,
            chose_old_pods: false,
            has_gained_room: false,
            charged_runs: BTreeSet::new(),
        }
    }

    /// The outcome so far, for a command that must inspect it before it goes on.
    pub fn outcome(&self) -> Outcome {
        Outcome {
            cluster: self.cluster.clone(),
            events: self.events.clone(),
            disturbed_domains: self.disturbed_domains.clone(),
            disturbed_jobs: self.disturbed_jobs.clone(),
            victims: self.victims.clone(),
            unsure: self.unsure.clone(),
            surges: self.surges.clone(),
        }
    }

    pub fn into_outcome(self) -> Outcome {
        let Self {
            cluster,
            events,
            disturbed_domains,
            disturbed_jobs,
            victims,
            unsure,
            surges,
            ..
        } = self;
        Outcome { cluster, events, disturbed_domains, disturbed_jobs, victims, unsure, surges }
    }

    /// Records that something happened to the named node, domain, job or other object, now.
    pub fn record_event(&mut self, kind: EventKind, subject: &Name, node: Option<NodeId>) {
        self.steps += 1;
        self.advance_cost += 1;
        let node = node.map(|id| &self.cluster.nodes[id].name);
        self.events.push(self.cluster.now(), kind, subject, node, 1);
    }

    /// Records an event about a number of pods of the named workload.
    pub fn record_pods(&mut self, kind: EventKind, workload: &Name, pods: u64) {
        self.events.push(self.cluster.now(), kind, workload, None, pods);
    }

    /// Has settling look at the consumer again, if there is one.
    pub fn mark_consumer_changed(&mut self, id: Option<ConsumerId>) {
        if let Some(id) = id {
            self.unsettled
                .consumers
                .entry(self.cluster.consumers[id].spec.group.clone())
                .or_default()
                .insert(id);
        }
    }
}
