//! A copy of the cluster while one command works on it, with what is left to settle.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::engine::caveats::Unsure;
use crate::engine::event::{EventKind, Events};
use crate::engine::ledger::{Amounts, Entry};
use crate::engine::node::{Node, NodeState};
use crate::engine::place::{Ask, WorkId};
use crate::engine::shares::{Pool, Redivisions};
use crate::engine::table::{ConsumerId, DomainId, JobId, NodeId};
use crate::engine::workloads::rollout::Surge;
use crate::engine::{CancelToken, Cluster, Name};

/// An accepted change.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub cluster: Cluster,
    pub events: Events,
    /// Domains that had a replica taken off a node, and jobs that had a task put back.
    pub disturbed_domains: BTreeSet<DomainId>,
    pub disturbed_jobs: BTreeSet<JobId>,
    /// The domains and jobs that were preempted.
    pub victims: BTreeSet<Name>,
    pub unsure: Unsure,
    pub surges: Vec<Surge>,
}

impl Outcome {
    pub fn unchanged(cluster: &Cluster) -> Self {
        Self {
            cluster: cluster.clone(),
            events: Events::default(),
            disturbed_domains: BTreeSet::new(),
            disturbed_jobs: BTreeSet::new(),
            victims: BTreeSet::new(),
            unsure: Unsure::default(),
            surges: Vec::new(),
        }
    }

    pub fn disturbed(&self) -> impl Iterator<Item = WorkId> {
        let domains = self.disturbed_domains.iter().copied().map(WorkId::Domain);
        domains.chain(self.disturbed_jobs.iter().copied().map(WorkId::Job))
    }

    /// Adds the change that followed this one.
    pub fn then(&mut self, next: Self) {
        self.cluster = next.cluster;
        self.events.append(next.events);
        self.disturbed_domains.extend(next.disturbed_domains);
        self.disturbed_jobs.extend(next.disturbed_jobs);
        self.victims.extend(next.victims);
        self.unsure.extend(&next.unsure);
        self.surges.extend(next.surges);
    }
}

/// What settling must look at. Waiting work is retried only when something happened that could let
/// it in.
#[derive(Debug, Default)]
pub(super) struct Unsettled {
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
    pub(super) cluster: Cluster,
    pub(super) events: Events,
    pub(super) disturbed_domains: BTreeSet<DomainId>,
    pub(super) disturbed_jobs: BTreeSet<JobId>,
    pub(super) victims: BTreeSet<Name>,
    pub(super) unsure: Unsure,
    pub(super) surges: Vec<Surge>,
    /// Where work goes to the least allocated node: the jobs that have looked for one, and how
    /// many tasks found one.
    pub(super) contenders: BTreeSet<JobId>,
    pub(super) starts: u64,
    /// An update has ended some old pods and not others.
    pub(super) chose_old_pods: bool,
    pub(super) unsettled: Unsettled,
    pub(super) cancel: &'w CancelToken,
    /// A count of steps, which bounds a search the same way on every machine.
    pub(super) work: u64,
    /// Events, and shares worked out again because of the time of day. These can go on for ever,
    /// so they bound `advance`.
    pub(super) happenings: u64,
    /// In a failure drill, whose history nobody reads: what other failures did to the shares.
    pub(super) drill: Option<&'w Redivisions>,
    /// While a file loads, nodes stay out of the index and the totals until all pinned work is on
    /// them.
    pub(super) loading: bool,
    /// Some node has had more to offer since the command began.
    pub(super) has_opened: bool,
}

impl<'w> Change<'w> {
    pub(super) fn new(cluster: Cluster, cancel: &'w CancelToken) -> Self {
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
            happenings: 0,
            drill: None,
            loading: false,
            contenders: BTreeSet::new(),
            starts: 0,
            chose_old_pods: false,
            has_opened: false,
        }
    }

    pub(super) fn outcome(&self) -> Outcome {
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

    pub(super) fn into_outcome(self) -> Outcome {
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

    pub(super) fn tell(&mut self, kind: EventKind, subject: &Name, node: Option<NodeId>) {
        self.work += 1;
        self.happenings += 1;
        let node = node.map(|id| &self.cluster.nodes[id].name);
        self.events.push(self.cluster.now(), kind, subject, node, 1);
    }

    /// The only way to alter a node: it keeps the index, the pool and the totals true.
    pub(super) fn edit_node(&mut self, id: NodeId, edit: impl FnOnce(&mut Node)) {
        self.around_node(id, |cluster| edit(cluster.nodes.edit(id)));
    }

    fn around_node(&mut self, id: NodeId, edit: impl FnOnce(&mut Cluster)) {
        let before = self.post_node(id, Entry::Remove);
        edit(&mut self.cluster);
        if before != self.post_node(id, Entry::Add) {
            self.unsettled.divisions.insert(self.cluster.nodes[id].spec.group.clone());
        }
    }

    /// Counts one replica or task in or out of its node's ledger, and of all that other work reads
    /// of it.
    pub(super) fn post_resident(&mut self, id: WorkId, node: NodeId, entry: Entry, leads: bool) {
        self.around_node(node, |Cluster { nodes, domains, jobs, settings, .. }| {
            let node = nodes.edit(node);
            node.post(entry, Ask::among(domains, jobs, id), settings);
            entry.post(&mut node.ledger.leaders, leads.into());
        });
        self.post_neighbour(id, node, entry);
    }

    /// Counts a node in or out of everything, with its residents: before and after a change to its
    /// keys.
    pub(super) fn post_whole_node(&mut self, id: NodeId, entry: Entry) {
        self.post_node(id, entry);
        if self.cluster.post_place(entry, id) {
            (self.unsettled.neighbours, self.unsettled.queue) = (true, true);
        }
        for resident in self.cluster.residents_on(id).collect::<Vec<_>>() {
            self.post_neighbour(self.cluster.locate(resident).0, id, entry);
        }
    }

    /// Counts a node in or out of the sums, and returns its part of the pool.
    pub(super) fn post_node(&mut self, id: NodeId, entry: Entry) -> u64 {
        if self.loading {
            return 0;
        }
        let Cluster { nodes, groups, totals, settings, .. } = &mut self.cluster;
        let node = &nodes[id];
        totals.post_node(entry, node, settings.exact_fit);
        let Some(group) = groups.get_mut(&node.spec.group).map(Arc::make_mut) else { return 0 };
        let part = Pool::of(node);
        group.pools.post(entry, part);
        match entry {
            Entry::Add if node.is_up() => group.index.insert(id, node),
            Entry::Remove if node.is_up() => group.index.remove(id, node),
            _ => {}
        }
        part.size(group.spec.pool)
    }

    pub(super) fn review_consumer(&mut self, id: Option<ConsumerId>) {
        if let Some(id) = id {
            self.unsettled
                .uses
                .entry(self.cluster.consumers[id].spec.group.clone())
                .or_default()
                .insert(id);
        }
    }

    /// Notes that a node has gained room, or may take work that it would not before.
    pub(super) fn opened(&mut self, id: NodeId) {
        if self.cluster.nodes[id].spec.state != NodeState::Down {
            (self.unsettled.room, self.unsettled.queue, self.has_opened) = (true, true, true);
            self.unsettled.daemon_nodes.extend(self.cluster.has_gaps_on(id).then_some(id));
        }
    }
}
