//! [`Cluster`], which holds the whole model, and the simplest queries on it.

use std::sync::Arc;

use imbl::{OrdMap, OrdSet};

use crate::engine::Name;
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
use crate::engine::model::units::{Clock, Decimal, Seconds, Time};
use crate::engine::model::variation::Variation;
use crate::engine::model::work::Quantity;
use crate::sort::StableSort;

/// A profile or a shape: starting values for the keys of a domain or job.
#[derive(Clone, Debug)]
pub struct Template<S> {
    pub name: Name,
    pub spec: S,
}

/// Running sums over the whole cluster.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Totals {
    /// The capacity of the nodes that are up.
    pub capacity: Sum,
    /// The amounts in use on the nodes that are up.
    pub used: Sum,
    /// How many nodes are cordoned.
    pub cordoned: u64,
    /// How many nodes are down.
    pub down: u64,
    /// How many nodes hold more than they have room for.
    pub overcommitted: u64,
    /// The tasks of all jobs: running, waiting or held.
    pub tasks: u64,
    /// The tasks that may not start until they are released.
    pub held_tasks: u64,
}

impl Totals {
    /// Adds a node to the sums, or removes it.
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

/// Everything that allot knows about one cluster at one moment.
///
/// The collections are persistent, so a clone is cheap. A command works on a clone, and leaves the
/// original as it was. Many fields are indexes or sums, which the `change` floor keeps true.
#[derive(Clone, Debug, Default)]
pub struct Cluster {
    pub settings: Arc<Settings>,
    pub nodes: Table<NodeId, Node>,
    pub domains: Table<DomainId, Domain>,
    pub jobs: Table<JobId, Job>,
    /// The members of all share trees. Each group has its own names, so the key is
    /// [`crate::engine::model::shares::consumer_key`].
    pub consumers: Table<ConsumerId, Consumer>,
    /// The templates for domains.
    pub profiles: Table<ProfileId, Template<DomainSpec>>,
    /// The templates for jobs.
    pub shapes: Table<ShapeId, Template<JobSpec>>,
    pub groups: OrdMap<Name, Arc<Group>>,
    pub quotas: Table<QuotaId, Quota>,
    pub catalog: Arc<Catalog>,
    pub totals: Totals,
    /// The running tasks. A waiting task is only a number in its job.
    pub tasks: OrdMap<TaskId, Task>,
    /// The active domains that lack a replica.
    pub incomplete_domains: OrdSet<DomainId>,
    /// How many slots each user is running, for each type of job.
    pub user_slots: OrdMap<(Name, JobType), u64>,
    /// The first sample time from which the history of every consumer is complete.
    pub history_from: Time,
    /// The caveats that applied when unpinned work was placed at load time.
    pub load_time_caveats: Arc<Unsure>,
    /// How far the real time was ahead of the cluster's clock when the file was opened, if the
    /// file states no `clock`. Forecasts add this to their dates.
    pub clock_lag: Seconds,
    /// Whether a drain is under way. No work goes to a cordoned node meanwhile, or work that
    /// tolerates a cordon could return to the node that it has just left.
    pub(in crate::engine) is_draining: bool,
    /// The other order of scheduling that a command is being tried in, if any.
    pub(in crate::engine) variation: Option<Variation>,
    /// The time and cost of the tasks that have stopped.
    pub(in crate::engine) booked_charges: OrdMap<Account, Charge>,
    /// The id that the next task to start will get.
    pub(in crate::engine) next_task: TaskId,
    pub(in crate::engine) replicas_by_node: OrdSet<(NodeId, DomainId)>,
    pub(in crate::engine) tasks_by_node: OrdSet<(NodeId, TaskId)>,
    pub(in crate::engine) tasks_by_job: OrdSet<(JobId, TaskId)>,
    pub(in crate::engine) tasks_by_consumer: OrdSet<(ConsumerId, TaskId)>,
    /// When each running task that has a duration ends.
    pub(in crate::engine) task_ends: OrdSet<(Time, TaskId)>,
    /// When each domain next idles or wakes by itself.
    pub(in crate::engine) timers: OrdSet<(Time, DomainId)>,
    pub(in crate::engine) queue: Queue,
    pub(in crate::engine) workloads: Workloads,
    /// The lowest priority that any work has ever had here. Work at or below this priority has
    /// nothing to preempt.
    pub(in crate::engine) lowest_priority: Option<i64>,
    pub(in crate::engine) census: Arc<Census>,
    /// The jobs that draw on a consumer, grouped by their needs.
    pub(in crate::engine) classes: OrdMap<JobClass, ClassMembers>,
    /// The jobs in `classes` that no node could take even if it were empty.
    pub(in crate::engine) unplaceable: OrdSet<JobId>,
}

/// The tasks that an index lists under `key`, oldest first.
fn tasks_of<K: Id>(index: &OrdSet<(K, TaskId)>, key: K) -> impl DoubleEndedIterator<Item = TaskId> {
    index.range((key, 0)..=(key, TaskId::MAX)).map(|&(_, task)| task)
}

impl Cluster {
    /// The simulated time.
    pub fn now(&self) -> Time {
        self.settings.clock.now
    }

    /// An instant with the offset that the cluster has then.
    pub fn clock_at(&self, time: Time) -> Clock {
        self.settings.clock_at(time)
    }

    /// The nodes of a group, in any state and in file order.
    pub fn nodes_of<'a>(&'a self, group: &'a str) -> impl Iterator<Item = (NodeId, &'a Node)> {
        self.nodes.iter().filter(move |(_, node)| &*node.spec.group == group)
    }

    /// The domains with a replica on a node, in file order.
    pub fn domains_on(&self, node: NodeId) -> impl Iterator<Item = DomainId> {
        let all = (node, DomainId::from_position(0))..=(node, DomainId::from_position(usize::MAX));
        self.replicas_by_node.range(all).map(|&(_, domain)| domain)
    }

    /// The tasks that run on a node, oldest first.
    pub fn tasks_on(&self, node: NodeId) -> impl DoubleEndedIterator<Item = TaskId> {
        tasks_of(&self.tasks_by_node, node)
    }

    /// The running tasks of a job, oldest first.
    pub fn tasks_of_job(&self, job: JobId) -> impl DoubleEndedIterator<Item = TaskId> {
        tasks_of(&self.tasks_by_job, job)
    }

    /// How many tasks have started since the cluster was as in `earlier`.
    pub fn tasks_started_since(&self, earlier: &Self) -> u64 {
        self.next_task.saturating_sub(earlier.next_task)
    }

    /// How many tasks would start if there were room. Held tasks do not count.
    pub fn waiting_tasks(&self) -> u64 {
        self.totals.tasks - self.totals.held_tasks - self.tasks.len() as u64
    }

    /// Whether any replica or task would take room that came free.
    pub fn has_backlog(&self) -> bool {
        self.waiting_tasks() > 0 || !self.incomplete_domains.is_empty()
    }

    /// The total hourly price of the nodes that have a price. It is `None` if no node has one.
    pub fn price(&self) -> Option<Decimal> {
        let prices = self.nodes.values().filter_map(|node| node.spec.price);
        prices.reduce(|Decimal(sum), Decimal(price)| Decimal(sum.saturating_add(price)))
    }

    /// Whether any waiting replica or task has a `near` or `even` rule. Placing other work could
    /// let such a one start.
    pub fn has_waiting_near_or_even(&self) -> bool {
        self.queue.has_near_or_even()
            || self
                .incomplete_domains
                .iter()
                .any(|&id| self.domains[id].spec.work.has_near_or_even_rule())
    }

    /// Whether the work may be placed on a cordoned node now.
    pub(in crate::engine) fn passes_cordon(&self, ask: Ask<'_>) -> bool {
        !self.is_draining && tolerates_cordon(&ask.work.tolerates)
    }

    /// Whether the node holds more than it has room for, under this cluster's settings.
    pub fn overcommitted(&self, node: &Node) -> bool {
        node.is_overcommitted(self.settings.exact_fit)
    }

    /// Detects a request in the wrong unit: a count where every node states a size, or the reverse.
    /// Returns one node's quantity of the resource, as an example.
    pub fn in_other_unit(&self, resource: &str, need: Quantity) -> Option<Quantity> {
        let mut stated = self
            .nodes
            .values()
            .filter_map(|node| node.spec.resources.get(resource))
            .filter(|quantity| quantity.value > 0)
            .peekable();
        let example = **stated.peek()?;
        stated.all(|quantity| quantity.is_size != need.is_size).then_some(example)
    }

    /// Whether the group has a share tree.
    pub fn has_share_tree(&self, group: &Name) -> bool {
        self.groups.get(group).is_some_and(|group| group.has_share_tree())
    }

    /// The groups that have a share tree, in the file order of their first consumers.
    pub fn groups_with_share_tree(&self) -> Vec<(&Name, &Group)> {
        let mut plans: Vec<_> = self
            .groups
            .iter()
            .map(|(name, group)| (name, &**group))
            .filter(|(_, group)| group.has_share_tree())
            .collect();
        plans.stable_sort_by_key(|(_, group)| group.roots.front());
        plans
    }

    /// Gives a group to edit, and creates the group if it does not exist.
    pub(in crate::engine) fn group_mut(&mut self, name: &Name) -> &mut Group {
        Arc::make_mut(self.groups.entry(name.clone()).or_default())
    }
}
