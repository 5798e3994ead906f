//! Read-only views of the things in a cluster. Each lists in file order.

use super::Cluster;
use crate::engine::domains::Domain;
use crate::engine::ledger::Resource;
use crate::engine::node::Node;
use crate::engine::settings::Keyword;
use crate::engine::shares::Row;
use crate::engine::table::JobId;
use crate::engine::{self};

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

    /// How many replicas it should have; fewer [`nodes`](Self::nodes) while it is active means that some are missing.
    pub fn replicas(self) -> u64 {
        self.1.spec.replicas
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

    /// What its running tasks hold.
    pub fn used(self) -> u64 {
        self.0.consumers[self.1.id].used
    }
}
