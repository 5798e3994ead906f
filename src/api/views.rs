//! Read-only views of the things in a cluster. Each lists in file order.

use crate::api::Cluster;
use crate::engine;
use crate::engine::domains::Domain;
use crate::engine::labels::Labels;
use crate::engine::ledger::Resource;
use crate::engine::node::Node;
use crate::engine::place::WorkId;
use crate::engine::quota::Quota;
use crate::engine::settings::Keyword;
use crate::engine::shares::Row;
use crate::engine::table::JobId;

/// How much of one resource a node has, and how much is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// May be more than `capacity`.
    pub used: u64,
    /// What the node has.
    pub capacity: u64,
}

/// A node.
#[derive(Clone, Copy, Debug)]
pub struct NodeView<'a>(&'a Node);

/// A domain.
#[derive(Clone, Copy, Debug)]
pub struct DomainView<'a>(&'a engine::Cluster, &'a Domain);

/// A job.
#[derive(Clone, Copy, Debug)]
pub struct JobView<'a>(&'a engine::Cluster, JobId);

/// A consumer, with its allocation in slots.
#[derive(Clone, Copy, Debug)]
pub struct ConsumerView<'a>(&'a engine::Cluster, &'a Row);

/// A quota.
#[derive(Clone, Copy, Debug)]
pub struct QuotaView<'a>(&'a Quota);

fn pairs(labels: &Labels) -> impl Iterator<Item = (&str, &str)> {
    labels.iter().map(|(key, value)| (&**key, &**value))
}

impl Cluster {
    /// What the cluster is called.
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
        self.model.domains.values().map(|domain| DomainView(&self.model, domain))
    }

    /// The domain of this name.
    pub fn domain(&self, name: &str) -> Option<DomainView<'_>> {
        self.model.domains.named(name).map(|domain| DomainView(&self.model, domain))
    }

    /// Every job.
    pub fn jobs(&self) -> impl Iterator<Item = JobView<'_>> {
        self.model.jobs.ids().map(|id| JobView(&self.model, id))
    }

    /// The job of this name.
    pub fn job(&self, name: &str) -> Option<JobView<'_>> {
        self.model.jobs.id(name).map(|id| JobView(&self.model, id))
    }

    /// Every quota.
    pub fn quotas(&self) -> impl Iterator<Item = QuotaView<'_>> {
        self.model.quotas.values().map(QuotaView)
    }

    /// Every consumer, group by group and depth first.
    pub fn consumers(&self) -> impl Iterator<Item = ConsumerView<'_>> {
        self.model.shares().map(|row| ConsumerView(&self.model, row))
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

    /// `up`, `cordoned` or `down`.
    pub fn state(self) -> &'a str {
        self.0.spec.state.word()
    }

    /// In bytes.
    pub fn memory(self) -> Usage {
        self.usage(Resource::Memory)
    }

    /// In thousandths of a thread.
    pub fn threads(self) -> Usage {
        self.usage(Resource::Threads)
    }

    /// In slots.
    pub fn slots(self) -> Usage {
        self.usage(Resource::Slots)
    }

    /// In GPUs.
    pub fn gpus(self) -> Usage {
        self.usage(Resource::Gpus)
    }

    /// In bytes.
    pub fn storage(self) -> Usage {
        self.usage(Resource::Storage)
    }

    /// Of a named resource, in bytes or as a count.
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
        &self.1.name
    }

    /// `active`, `idle` or `disabled`.
    pub fn state(self) -> &'a str {
        self.1.spec.state.word()
    }

    /// How many replicas it should have; fewer [`nodes`](Self::nodes) while it is active means that
    /// some are missing.
    pub fn replicas(self) -> u64 {
        self.1.spec.replicas
    }

    /// Its labels, by key.
    pub fn labels(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        pairs(&self.1.spec.work.labels)
    }

    /// The node of its leader.
    pub fn leader(self) -> Option<&'a str> {
        self.1.leader.map(|id| &*self.0.nodes[id].name)
    }

    /// The nodes of its replicas, the leader's first.
    pub fn nodes(self) -> impl Iterator<Item = &'a str> {
        self.1.hosts_from_leader().map(|id| &*self.0.nodes[id].name)
    }
}

impl<'a> JobView<'a> {
    /// Its name.
    pub fn name(self) -> &'a str {
        &self.0.jobs[self.1].name
    }

    /// Its labels, by key.
    pub fn labels(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        pairs(&self.0.jobs[self.1].spec.work.labels)
    }

    /// The node of each running task, oldest first.
    pub fn nodes(self) -> impl Iterator<Item = &'a str> {
        self.0.hosts(WorkId::Job(self.1)).into_iter().map(|id| &*self.0.nodes[id].name)
    }

    /// Tasks that run.
    pub fn running(self) -> u64 {
        self.0.jobs[self.1].running
    }

    /// Tasks that do not run yet, held or not.
    pub fn waiting(self) -> u64 {
        self.0.jobs[self.1].waiting()
    }

    /// Why they wait: `held`, or the reason of a refusal.
    pub fn reason(self) -> Option<&'a str> {
        self.0.wait_reason(&self.0.jobs[self.1])
    }
}

impl<'a> ConsumerView<'a> {
    /// Its whole path.
    pub fn name(self) -> &'a str {
        &self.0.consumers[self.1.id].name
    }

    /// The group whose plan it is in.
    pub fn group(self) -> &'a str {
        &self.0.consumers[self.1.id].spec.group
    }

    /// What it wants.
    pub fn demand(self) -> u64 {
        self.1.allotment.demand
    }

    /// Own, shared and borrowed slots together.
    pub fn allocated(self) -> u64 {
        self.1.allotment.allocated()
    }

    /// Its weight among its siblings.
    pub fn ratio(self) -> f64 {
        self.1.figures.ratio.to_f64()
    }

    /// What it is allocated of the slots that it owns.
    pub fn allocated_own(self) -> u64 {
        self.1.allotment.own
    }

    /// What it is allocated of the shared pool.
    pub fn allocated_share(self) -> u64 {
        self.1.allotment.share
    }

    /// What it borrows.
    pub fn allocated_borrow(self) -> u64 {
        self.1.allotment.borrow
    }

    /// What it lends.
    pub fn allocated_lend(self) -> u64 {
        self.1.allotment.lend
    }

    /// What the shared pool gives it, used or not.
    pub fn share_quota(self) -> u64 {
        self.1.allotment.share_quota
    }

    /// What it would have if every consumer wanted all that it could get.
    pub fn planned_quota(self) -> u64 {
        self.1.allotment.planned_quota
    }

    /// Whom a leaf borrows from, and how much.
    pub fn borrow_from(self) -> impl Iterator<Item = (&'a str, u64)> {
        self.1.borrow_from.iter().map(|&(id, slots)| (&*self.0.consumers[id].name, slots))
    }

    /// Whom a leaf lends to, and how much.
    pub fn lend_to(self) -> impl Iterator<Item = (&'a str, u64)> {
        self.1.lend_to.iter().map(|&(id, slots)| (&*self.0.consumers[id].name, slots))
    }

    /// What its running tasks hold.
    pub fn used(self) -> u64 {
        self.0.consumers[self.1.id].used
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
