//! A copy of the cluster while one command works on it.
//!
//! The methods in this folder are the only ones that put work on nodes or take it off. They keep
//! every sum and index true, and note what must be settled afterwards.

pub mod bills;
pub mod classes;
pub mod jobs;
pub mod nodes;
pub mod pods;
pub mod queue;
pub mod refit;
pub mod replicas;
pub mod residents;
pub mod tasks;

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::model::ask::WorkId;
use crate::engine::model::cancel::CancelToken;
use crate::engine::model::caveats::Unsure;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::event::{EventKind, Events};
use crate::engine::model::ledger::Amounts;
use crate::engine::model::outcome::Surge;
use crate::engine::model::shares::cache::ReallocationCache;
use crate::engine::model::table::{ConsumerId, DomainId, JobId, NodeId};
use crate::engine::model::units::Name;

/// What settling must look at. Waiting work is retried only when something happened that could let
/// it in.
#[derive(Debug, Default)]
pub(in crate::engine) struct Unsettled {
    /// Some node has more to offer than it had.
    pub room: bool,
    /// Something has changed that `apart`, `near`, `even` or a quota reads.
    pub neighbours: bool,
    /// Work that has just been preempted.
    pub preempted: BTreeSet<WorkId>,
    /// Domains that have just come to lack a replica.
    pub domains: BTreeSet<DomainId>,
    /// Nodes that were added or removed, or whose keys or state changed.
    pub nodes: BTreeSet<NodeId>,
    /// Daemons that are new or changed, and nodes on which a daemon may have a pod to start or to
    /// end.
    pub daemons: BTreeSet<JobId>,
    pub daemon_nodes: BTreeSet<NodeId>,
    /// Some waiting task may now pass a test that it failed.
    pub queue: bool,
    /// Groups whose pool, plan or demand changed.
    pub divisions: BTreeSet<Name>,
    /// Groups in which to reclaim, each with the consumers whose use, queue or allocation changed.
    pub uses: BTreeMap<Name, BTreeSet<ConsumerId>>,
    /// How many tasks of each group and size have just ended.
    pub vacated: BTreeMap<(Name, Amounts), u64>,
}

pub struct Change<'w> {
    pub(in crate::engine) cluster: Cluster,
    pub(in crate::engine) events: Events,
    pub(in crate::engine) disturbed_domains: BTreeSet<DomainId>,
    pub(in crate::engine) disturbed_jobs: BTreeSet<JobId>,
    pub(in crate::engine) victims: BTreeSet<Name>,
    pub(in crate::engine) unsure: Unsure,
    pub(in crate::engine) surges: Vec<Surge>,
    /// Where work goes to the least allocated node: the jobs that have looked for one, and how
    /// many tasks found one.
    pub(in crate::engine) contending_jobs: BTreeSet<JobId>,
    pub(in crate::engine) starts: u64,
    /// An update has ended some old pods and not others.
    pub(in crate::engine) chose_old_pods: bool,
    pub(in crate::engine) unsettled: Unsettled,
    pub(in crate::engine) cancel: &'w CancelToken,
    /// A count of steps, which bounds a search the same way on every machine.
    pub(in crate::engine) work: u64,
    /// Events, and shares worked out again because of the time of day. These can go on for ever,
    /// so they bound `advance`.
    pub(in crate::engine) advance_cost: u64,
    /// In a failure drill, whose history nobody reads: what other failures did to the shares.
    pub(in crate::engine) drill: Option<&'w ReallocationCache>,
    /// While a file loads, nodes stay out of the index and the totals until all pinned work is on
    /// them.
    pub(in crate::engine) loading: bool,
    /// Some node has had more to offer since the command began.
    pub(in crate::engine) has_gained_room: bool,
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
            work: 0,
            advance_cost: 0,
            drill: None,
            loading: false,
            contending_jobs: BTreeSet::new(),
            starts: 0,
            chose_old_pods: false,
            has_gained_room: false,
        }
    }

    pub(in crate::engine) fn outcome(&self) -> Outcome {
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

    pub(in crate::engine) fn into_outcome(self) -> Outcome {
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

    pub(in crate::engine) fn record_event(
        &mut self,
        kind: EventKind,
        subject: &Name,
        node: Option<NodeId>,
    ) {
        self.work += 1;
        self.advance_cost += 1;
        let node = node.map(|id| &self.cluster.nodes[id].name);
        self.events.push(self.cluster.now(), kind, subject, node, 1);
    }

    pub(in crate::engine) fn mark_consumer_changed(&mut self, id: Option<ConsumerId>) {
        if let Some(id) = id {
            self.unsettled
                .uses
                .entry(self.cluster.consumers[id].spec.group.clone())
                .or_default()
                .insert(id);
        }
    }
}

// Earlier paths, which go once the other folders import from the floors.
#[allow(unused_imports)]
pub(crate) use crate::engine::model::outcome::Outcome;
