//! Read-only views of a cluster's nodes, domains, jobs, consumers and quotas. Lists are in the
//! order of the cluster file.

use crate::api::Cluster;
use crate::engine;
use crate::engine::model::ask::WorkId;
use crate::engine::model::domain::Domain;
use crate::engine::model::labels::Labels;
use crate::engine::model::ledger::Resource;
use crate::engine::model::node::Node;
use crate::engine::model::quota::Quota;
use crate::engine::model::shares::allocation::ShareRow;
use crate::engine::model::spec::Keyword;
use crate::engine::model::table::JobId;

/// How much of one resource a node has, and how much is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The amount that is held. It may be more than `capacity`.
    pub used: u64,
    /// The amount that the node has, or that the quota allows.
    pub capacity: u64,
}

/// A node.
#[derive(Clone, Copy, Debug)]
pub struct NodeView<'a>(&'a Node);

/// A domain.
#[derive(Clone, Copy, Debug)]
pub struct DomainView<'a> {
    cluster: &'a engine::Cluster,
    domain: &'a Domain,
}

/// A job.
#[derive(Clone, Copy, Debug)]
pub struct JobView<'a> {
    cluster: &'a engine::Cluster,
    id: JobId,
}

/// A consumer, with its allocation in slots.
#[derive(Clone, Copy, Debug)]
pub struct ConsumerView<'a> {
    cluster: &'a engine::Cluster,
    row: &'a ShareRow,
}

/// A quota.
#[derive(Clone, Copy, Debug)]
pub struct QuotaView<'a>(&'a Quota);

fn pairs(labels: &Labels) -> impl Iterator<Item = (&str, &str)> {
    labels.iter().map(|(key, value)| (&**key, &**value))
}

impl Cluster {
    /// The cluster's name.
    pub fn name(&self) -> &str {
        &self.model.settings.name
    }

    /// Every node.
    pub fn nodes(&self) -> impl Iterator<Item = NodeView<'_>> {
        self.model.nodes.values().map(NodeView)
    }

    /// The node of this name.
    pub fn node(&self, name: &str) -> Option<NodeView<'_>> {
        self.model.nodes.named(name).map(NodeView)
    }

    /// Every domain.
    pub fn domains(&self) -> impl Iterator<Item = DomainView<'_>> {
        self.model.domains.values().map(|domain| DomainView { cluster: &self.model, domain })
    }

    /// The domain of this name.
    pub fn domain(&self, name: &str) -> Option<DomainView<'_>> {
        self.model.domains.named(name).map(|domain| DomainView { cluster: &self.model, domain })
    }

    /// Every job.
    pub fn jobs(&self) -> impl Iterator<Item = JobView<'_>> {
        self.model.jobs.ids().map(|id| JobView { cluster: &self.model, id })
    }

    /// The job of this name.
    pub fn job(&self, name: &str) -> Option<JobView<'_>> {
        self.model.jobs.id(name).map(|id| JobView { cluster: &self.model, id })
    }

    /// Every quota.
    pub fn quotas(&self) -> impl Iterator<Item = QuotaView<'_>> {
        self.model.quotas.values().map(QuotaView)
    }

    /// Every consumer, group by group and depth first.
    pub fn consumers(&self) -> impl Iterator<Item = ConsumerView<'_>> {
        self.model.shares().map(|row| ConsumerView { cluster: &self.model, row })
    }
}

impl<'a> NodeView<'a> {
    fn usage(self, resource: Resource) -> Usage {
        Usage { used: self.0.used()[resource], capacity: self.0.capacity[resource] }
    }

    /// Its name.
    pub fn name(self) -> &'a str {
        &self.0.name
    }

    /// Its state: `up`, `cordoned` or `down`.
    pub fn state(self) -> &'a str {
        self.0.spec.state.word()
    }

    /// Its memory, in bytes.
    pub fn memory(self) -> Usage {
        self.usage(Resource::Memory)
    }

    /// Its threads, in thousandths.
    pub fn threads(self) -> Usage {
        self.usage(Resource::Threads)
    }

    /// Its task slots.
    pub fn slots(self) -> Usage {
        self.usage(Resource::Slots)
    }

    /// Its GPUs.
    pub fn gpus(self) -> Usage {
        self.usage(Resource::Gpus)
    }

    /// Its local storage, in bytes.
    pub fn storage(self) -> Usage {
        self.usage(Resource::Storage)
    }

    /// One of its named resources, in bytes or as a count.
    pub fn resource(self, name: &str) -> Usage {
        let (used, capacity) = self.0.usage_of(name);
        Usage { used, capacity }
    }

    /// Its zone, if it states one.
    pub fn zone(self) -> Option<&'a str> {
        self.0.spec.zone.as_deref()
    }

    /// The labels that it states, by key.
    pub fn labels(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        pairs(&self.0.spec.labels)
    }
}

impl<'a> DomainView<'a> {
    /// Its name.
    pub fn name(self) -> &'a str {
        &self.domain.name
    }

    /// Its state: `active`, `idle` or `disabled`.
    pub fn state(self) -> &'a str {
        self.domain.spec.state.word()
    }

    /// How many replicas it should have. If an active domain has fewer [`nodes`](Self::nodes) than
    /// this, some replicas are missing.
    pub fn replicas(self) -> u64 {
        self.domain.spec.replicas
    }

    /// Its labels, by key.
    pub fn labels(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        pairs(&self.domain.spec.work.labels)
    }

    /// The node of its leader.
    pub fn leader(self) -> Option<&'a str> {
        self.domain.leader.map(|id| &*self.cluster.nodes[id].name)
    }

    /// The nodes of its replicas, the leader's first.
    pub fn nodes(self) -> impl Iterator<Item = &'a str> {
        self.domain.hosts_from_leader().map(|id| &*self.cluster.nodes[id].name)
    }
}

impl<'a> JobView<'a> {
    /// Its name.
    pub fn name(self) -> &'a str {
        &self.cluster.jobs[self.id].name
    }

    /// Its labels, by key.
    pub fn labels(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        pairs(&self.cluster.jobs[self.id].spec.work.labels)
    }

    /// The node of each running task, oldest first.
    pub fn nodes(self) -> impl Iterator<Item = &'a str> {
        self.cluster.hosts(WorkId::Job(self.id)).into_iter().map(|id| &*self.cluster.nodes[id].name)
    }

    /// How many of its tasks are running.
    pub fn running(self) -> u64 {
        self.cluster.jobs[self.id].running
    }

    /// How many of its tasks are not running yet, held or not.
    pub fn waiting(self) -> u64 {
        self.cluster.jobs[self.id].waiting()
    }

    /// Why its tasks wait: `held`, or the reason of a refusal.
    pub fn reason(self) -> Option<&'a str> {
        self.cluster.wait_reason(&self.cluster.jobs[self.id])
    }
}

impl<'a> ConsumerView<'a> {
    /// Its whole path in the share tree.
    pub fn name(self) -> &'a str {
        &self.cluster.consumers[self.row.id].name
    }

    /// The group whose plan it is in.
    pub fn group(self) -> &'a str {
        &self.cluster.consumers[self.row.id].spec.group
    }

    /// The slots that it wants.
    pub fn demand(self) -> u64 {
        self.row.allotment.demand
    }

    /// The slots that it is allocated: its own, shared and borrowed ones together.
    pub fn allocated(self) -> u64 {
        self.row.allotment.allocated()
    }

    /// Its weight among its siblings.
    pub fn ratio(self) -> f64 {
        self.row.figures.ratio.to_f64()
    }

    /// The slots that it is allocated out of those that it owns.
    pub fn allocated_own(self) -> u64 {
        self.row.allotment.own
    }

    /// The slots that it is allocated out of the shared pool.
    pub fn allocated_share(self) -> u64 {
        self.row.allotment.share
    }

    /// The slots that it borrows.
    pub fn allocated_borrow(self) -> u64 {
        self.row.allotment.borrow
    }

    /// The slots that it lends.
    pub fn allocated_lend(self) -> u64 {
        self.row.allotment.lend
    }

    /// Its quota of the shared pool, used or not.
    pub fn share_quota(self) -> u64 {
        self.row.allotment.share_quota
    }

    /// The slots that it would have if every consumer wanted all that it could get.
    pub fn planned_quota(self) -> u64 {
        self.row.allotment.planned_quota
    }

    /// For a leaf: each consumer that it borrows from, and the number of slots.
    pub fn borrow_from(self) -> impl Iterator<Item = (&'a str, u64)> {
        self.row.borrow_from.iter().map(|&(id, slots)| (&*self.cluster.consumers[id].name, slots))
    }

    /// For a leaf: each consumer that it lends to, and the number of slots.
    pub fn lend_to(self) -> impl Iterator<Item = (&'a str, u64)> {
        self.row.lend_to.iter().map(|&(id, slots)| (&*self.cluster.consumers[id].name, slots))
    }

    /// The slots that its running tasks hold.
    pub fn used(self) -> u64 {
        self.cluster.consumers[self.row.id].used
    }
}

impl<'a> QuotaView<'a> {
    /// Its name.
    pub fn name(self) -> &'a str {
        &self.0.name
    }

    /// Each cap by its key, in bytes, thousandths of a core, or as a count.
    pub fn caps(self) -> impl Iterator<Item = (&'a str, Usage)> {
        self.0
            .caps
            .iter()
            .map(|cap| (cap.measure.word(), Usage { used: cap.used(), capacity: cap.most }))
    }
}
