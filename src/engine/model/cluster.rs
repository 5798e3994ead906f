//! The whole model, and the ways to read it.

use std::sync::Arc;

use imbl::{OrdMap, OrdSet};

use crate::engine::model::ask::Ask;
use crate::engine::model::catalog::Catalog;
use crate::engine::model::caveats::Unsure;
use crate::engine::model::census::Census;
use crate::engine::model::domain::{Domain, DomainSpec};
use crate::engine::model::group::Group;
use crate::engine::model::job::bills::{Account, Charge};
use crate::engine::model::job::class::{ClassMembers, JobClass};
use crate::engine::model::job::spec::{JobSpec, JobType};
use crate::engine::model::job::{Job, Task, TaskId};
use crate::engine::model::kubernetes::Workloads;
use crate::engine::model::ledger::{Delta, Sum};
use crate::engine::model::node::{Node, NodeState};
use crate::engine::model::queue::Queue;
use crate::engine::model::quota::Quota;
use crate::engine::model::settings::Settings;
use crate::engine::model::shares::Consumer;
use crate::engine::model::table::{
    ConsumerId, DomainId, Id, JobId, NodeId, ProfileId, QuotaId, ShapeId, Table,
};
use crate::engine::model::taints::tolerates_cordon;
use crate::engine::model::units::{Decimal, Name, Seconds, Time};
use crate::engine::model::variation::Variation;
use crate::engine::model::work::Quantity;

/// A profile or a shape: starting values for the keys of a domain or job.
#[derive(Clone, Debug)]
pub struct Template<S> {
    pub name: Name,
    pub spec: S,
}

/// Sums over the whole cluster that are kept up to date. Capacity and use count up nodes only.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Totals {
    pub capacity: Sum,
    pub used: Sum,
    pub cordoned: u64,
    pub down: u64,
    pub overcommitted: u64,
    /// The tasks of all jobs: running, waiting or held.
    pub tasks: u64,
    pub held_tasks: u64,
}

impl Totals {
    pub(in crate::engine) fn count_node(&mut self, delta: Delta, node: &Node, exact_fit: bool) {
        match node.spec.state {
            NodeState::Up => {
                self.capacity.update(delta, node.capacity);
                self.used.update(delta, node.used());
            }
            NodeState::Cordoned => delta.apply(&mut self.cordoned, 1),
            NodeState::Down => delta.apply(&mut self.down, 1),
        }
        delta.apply(&mut self.overcommitted, node.is_overcommitted(exact_fit).into());
    }
}

#[derive(Clone, Debug, Default)]
pub struct Cluster {
    pub settings: Arc<Settings>,
    pub nodes: Table<NodeId, Node>,
    pub domains: Table<DomainId, Domain>,
    pub jobs: Table<JobId, Job>,
    /// Keyed by [`crate::engine::model::shares::consumer_key`], since each group has its own
    /// names.
    pub consumers: Table<ConsumerId, Consumer>,
    pub profiles: Table<ProfileId, Template<DomainSpec>>,
    pub shapes: Table<ShapeId, Template<JobSpec>>,
    pub groups: OrdMap<Name, Arc<Group>>,
    pub quotas: Table<QuotaId, Quota>,
    pub catalog: Arc<Catalog>,
    pub totals: Totals,
    pub tasks: OrdMap<TaskId, Task>,
    /// Active domains that lack a replica.
    pub incomplete: OrdSet<DomainId>,
    /// Running slots for each user and type.
    pub user_slots: OrdMap<(Name, JobType), u64>,
    /// The first sample instant for which the history of every consumer is complete.
    pub history_from: Time,
    /// What it rests on that work which the file gave no nodes found some when it was opened.
    pub placed_unsurely: Arc<Unsure>,
    /// If its file states no `clock`: how far the real time was ahead when it was opened.
    /// Forecasts add this.
    pub clock_lag: Seconds,
    /// While it is, no work goes to a cordoned node, or it could return to the one that it has
    /// just left.
    pub(in crate::engine) is_draining: bool,
    /// Only while a change is tried in another order.
    pub(in crate::engine) variation: Option<Variation>,
    /// What tasks that have stopped used and cost.
    pub(in crate::engine) booked: OrdMap<Account, Charge>,
    pub(in crate::engine) next_task: TaskId,
    pub(in crate::engine) replicas_by_node: OrdSet<(NodeId, DomainId)>,
    pub(in crate::engine) tasks_by_node: OrdSet<(NodeId, TaskId)>,
    pub(in crate::engine) tasks_by_job: OrdSet<(JobId, TaskId)>,
    pub(in crate::engine) tasks_by_consumer: OrdSet<(ConsumerId, TaskId)>,
    pub(in crate::engine) task_ends: OrdSet<(Time, TaskId)>,
    pub(in crate::engine) timers: OrdSet<(Time, DomainId)>,
    pub(in crate::engine) queue: Queue,
    pub(in crate::engine) workloads: Workloads,
    /// No work has had a lower priority, though this may have gone.
    pub(in crate::engine) lowest_priority: Option<i64>,
    pub(in crate::engine) census: Arc<Census>,
    /// The jobs that draw on a consumer, by what they ask of a node; and those that no empty node
    /// could take.
    pub(in crate::engine) classes: OrdMap<JobClass, ClassMembers>,
    pub(in crate::engine) unplaceable: OrdSet<JobId>,
}

fn tasks_of<K: Id>(index: &OrdSet<(K, TaskId)>, key: K) -> impl DoubleEndedIterator<Item = TaskId> {
    index.range((key, 0)..=(key, TaskId::MAX)).map(|&(_, task)| task)
}

impl Cluster {
    pub fn now(&self) -> Time {
        self.settings.clock.now
    }

    pub fn nodes_of<'a>(&'a self, group: &'a str) -> impl Iterator<Item = (NodeId, &'a Node)> {
        self.nodes.iter().filter(move |(_, node)| &*node.spec.group == group)
    }

    /// The domains with a replica on a node, in file order.
    pub fn domains_on(&self, node: NodeId) -> impl Iterator<Item = DomainId> {
        let all = (node, DomainId::from_position(0))..=(node, DomainId::from_position(usize::MAX));
        self.replicas_by_node.range(all).map(|&(_, domain)| domain)
    }

    /// Oldest first, as is the next.
    pub fn tasks_on(&self, node: NodeId) -> impl DoubleEndedIterator<Item = TaskId> {
        tasks_of(&self.tasks_by_node, node)
    }

    pub fn tasks_of_job(&self, job: JobId) -> impl DoubleEndedIterator<Item = TaskId> {
        tasks_of(&self.tasks_by_job, job)
    }

    /// Tasks that would start if they could; held ones are not among them.
    pub fn waiting_tasks(&self) -> u64 {
        self.totals.tasks - self.totals.held_tasks - self.tasks.len() as u64
    }

    /// Whether any replica or task would take room that came free.
    pub fn has_backlog(&self) -> bool {
        self.waiting_tasks() > 0 || !self.incomplete.is_empty()
    }

    /// The price an hour of the nodes that have one. `None` if none has.
    pub fn price(&self) -> Option<Decimal> {
        self.nodes
            .values()
            .filter_map(|node| node.spec.price)
            .reduce(|sum, it| Decimal(sum.0.saturating_add(it.0)))
    }

    /// Whether some replica or task is waiting that placing other work could let in.
    pub fn has_followers_waiting(&self) -> bool {
        self.queue.has_followers()
            || self.incomplete.iter().any(|&id| self.domains[id].spec.work.follows_others())
    }

    pub(in crate::engine) fn passes_cordon(&self, work: Ask<'_>) -> bool {
        !self.is_draining && tolerates_cordon(&work.work.tolerates)
    }

    pub fn overcommitted(&self, node: &Node) -> bool {
        node.is_overcommitted(self.settings.exact_fit)
    }

    /// What some node has of a named resource, if nodes state it as a size and `need` is a count,
    /// or the reverse.
    pub fn in_other_unit(&self, resource: &str, need: Quantity) -> Option<Quantity> {
        let stated = || {
            self.nodes
                .values()
                .filter_map(|node| node.spec.resources.get(resource))
                .filter(|has| has.value > 0)
        };
        stated().next().copied().filter(|_| stated().all(|has| has.is_size != need.is_size))
    }

    pub fn has_plan(&self, group: &Name) -> bool {
        self.groups.get(group).is_some_and(|group| group.has_plan())
    }

    /// The groups that have a plan, in the file order of their first consumers.
    pub fn plans(&self) -> Vec<(&Name, &Group)> {
        let mut plans: Vec<_> = self
            .groups
            .iter()
            .map(|(name, group)| (name, &**group))
            .filter(|(_, group)| group.has_plan())
            .collect();
        plans.sort_by_key(|(_, group)| group.roots.front());
        plans
    }

    pub(in crate::engine) fn group_mut(&mut self, name: &Name) -> &mut Group {
        Arc::make_mut(self.groups.entry(name.clone()).or_default())
    }
}
