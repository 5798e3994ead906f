//! Builds a cluster from a description, such as a file or an import.
//!
//! Work that names its nodes is put there as written, without any test, because the description
//! says what is already true. Settling then places the rest.

use std::sync::Arc;

use crate::engine::change::Change;
use crate::engine::model::catalog::CatalogEntry;
use crate::engine::model::cluster::Template;
use crate::engine::model::domain::{DomainOptions, DomainSpec};
use crate::engine::model::job::bills::{Account, Charge};
use crate::engine::model::job::entry::JobEntry;
use crate::engine::model::job::spec::{JobOptions, built_in_shapes};
use crate::engine::model::kubernetes::pods::Pod;
use crate::engine::model::ledger::Delta;
use crate::engine::model::node::NodeSpec;
use crate::engine::model::quota::QuotaOptions;
use crate::engine::model::refusal::Kind;
use crate::engine::model::settings::{DEFAULT, Settings};
use crate::engine::model::shares::history::History;
use crate::engine::model::shares::plan::PlanFault;
use crate::engine::model::shares::{ConsumerOptions, GroupSpec};
use crate::engine::model::spec::Spec;
use crate::engine::model::table::{JobId, NodeId};
use crate::engine::model::timers::Timers;
use crate::engine::model::units::Time;
use crate::engine::{CancelToken, Cluster, Name, Refusal};
use crate::sort::StableSort;

/// When a pinned task started.
#[derive(Clone, Copy, Debug)]
pub struct TaskStart {
    /// The task's place in the order in which all tasks started.
    pub order: u64,
    pub at: Time,
}

/// A task whose node the description states.
struct PinnedTask {
    start: TaskStart,
    job: JobId,
    node: NodeId,
    pod: Option<Pod>,
}

/// Collects the parts of a cluster. They must be added in this order: profiles, shapes, groups and
/// quotas; then nodes; then consumers; then domains and jobs.
pub struct ClusterBuilder<'w> {
    change: Change<'w>,
    /// The tasks are started at the end, so that those of different jobs keep their order.
    tasks: Vec<PinnedTask>,
    /// The bills are restored once the tasks are running.
    bills: Vec<(Account, Charge)>,
}

impl<'w> ClusterBuilder<'w> {
    /// Begins a cluster that has only the default profile and the built-in shapes.
    pub fn new(settings: Settings, cancel: &'w CancelToken) -> Self {
        let settings = settings.localised();
        let mut cluster = Cluster {
            history_from: settings.clock.now,
            settings: Arc::new(settings),
            ..Cluster::default()
        };
        cluster
            .profiles
            .push(DEFAULT.into(), Template { name: DEFAULT.into(), spec: DomainSpec::default() });
        for shape in built_in_shapes() {
            cluster.shapes.push(shape.name.clone(), shape);
        }
        let mut change = Change::new(cluster, cancel);
        change.loading = true;
        Self { change, tasks: Vec::new(), bills: Vec::new() }
    }

    /// The cluster so far. It has no running tasks until [`Self::finish`].
    pub fn cluster(&self) -> &Cluster {
        &self.change.cluster
    }

    /// Defines a profile, or redefines the default one.
    pub fn profile(&mut self, name: &Name, options: &DomainOptions) {
        let profiles = &mut self.change.cluster.profiles;
        let profile = Template {
            name: name.clone(),
            spec: DomainSpec { profile: name.clone(), ..DomainSpec::default().with(options) },
        };
        match profiles.id(name) {
            Some(id) => *profiles.edit(id) = profile,
            None => {
                profiles.push(name.clone(), profile);
            }
        }
    }

    /// Defines a shape, or redefines a built-in one.
    pub fn shape(&mut self, name: &Name, options: &JobOptions) {
        let shapes = &mut self.change.cluster.shapes;
        let shape = Template::shape(name, options);
        match shapes.id(name) {
            Some(id) => *shapes.edit(id) = shape,
            None => {
                shapes.push(name.clone(), shape);
            }
        }
    }

    pub fn group(&mut self, name: &Name, spec: GroupSpec) {
        self.change.cluster.group_mut(name).spec = spec;
    }

    pub fn quota(&mut self, name: &Name, options: &QuotaOptions) -> Result<(), Refusal> {
        self.change.insert_quota(name, options)
    }

    /// Adds one node, or each node of a host list.
    pub fn nodes(&mut self, pattern: &str, spec: Arc<NodeSpec>) -> Result<(), Refusal> {
        self.change.insert_nodes(pattern, spec, &[])
    }

    pub fn consumer(&mut self, name: &Name, options: &ConsumerOptions) -> Result<(), Refusal> {
        self.change.insert_consumer(name, options).map(drop)
    }

    /// Each group whose plan is impossible, with its fault. Call this once all consumers have been
    /// added.
    pub fn plan_faults(&self) -> Vec<(Name, PlanFault)> {
        let cluster = self.cluster();
        cluster
            .groups_with_share_tree()
            .into_iter()
            .filter_map(|(name, _)| Some((name.clone(), cluster.check_plan(name).err()?)))
            .collect()
    }

    /// Restores the saved state of a consumer. An unknown consumer is ignored.
    pub fn restore_consumer(
        &mut self,
        group: &str,
        name: &str,
        over_since: Option<Time>,
        history: History,
    ) {
        if let Some(id) = self.cluster().consumer_id(group, name) {
            let consumer = self.change.cluster.consumers.edit(id);
            consumer.over_since = over_since;
            consumer.history = history;
        }
    }

    /// Restores the saved charge of an account.
    pub fn restore_bill(&mut self, account: Account, charge: Charge) {
        self.bills.push((account, charge));
    }

    /// Restores the time from which the share history is complete.
    pub fn restore_history_from(&mut self, from: Time) {
        self.change.cluster.history_from = from;
    }

    /// Adds a domain, with a replica on each node that its `nodes` key names.
    pub fn domain(&mut self, name: &Name, spec: DomainSpec, timers: Timers) -> Result<(), Refusal> {
        let nodes = self.cluster().pinned_replicas(&spec)?;
        let id = self.change.insert_domain(name, spec, timers)?;
        self.change.place_replicas(id, &nodes);
        Ok(())
    }

    /// Adds a job. `start` says when each pinned task started, given the position of its node in
    /// the entry's `nodes` and the task's position on that node.
    pub fn job(
        &mut self,
        name: &Name,
        mut entry: JobEntry,
        start: impl Fn(usize, usize) -> TaskStart,
    ) -> Result<(), Refusal> {
        if self.cluster().jobs.id(name).is_some() {
            return Err(Refusal::Exists { kind: Kind::Job, name: name.clone() });
        }
        let mut pods = entry.pods.by_node();
        if entry.nodes.is_empty() {
            entry.nodes =
                pods.iter().map(|(node, pods)| (node.clone(), pods.len() as u64)).collect();
        }
        let pins = self.cluster().pinned_tasks(&entry)?;
        let waiting = entry.spec.count - pins.iter().map(|&(_, tasks)| tasks).sum::<u64>();
        entry.state.held = entry.state.held.min(waiting);
        entry.state.pending = entry.state.pending.min(waiting);
        let id = self.change.insert_job(name, entry)?;
        for (position, (node, tasks)) in pins.into_iter().enumerate() {
            let mut pods =
                pods.remove(&self.cluster().nodes[node].name).unwrap_or_default().into_iter();
            for task in 0..tasks as usize {
                self.tasks.push(PinnedTask {
                    start: start(position, task),
                    job: id,
                    node,
                    pod: pods.next(),
                });
            }
        }
        Ok(())
    }

    /// Adds an entry to the catalog. Returns false if it replaces one of the same kind and name.
    pub fn add_catalog_entry(&mut self, name: &Name, entry: CatalogEntry) -> bool {
        let entry = match entry {
            CatalogEntry::Reservation(spec) => {
                CatalogEntry::Reservation(spec.resolved(&self.cluster().settings))
            }
            other => other,
        };
        Arc::make_mut(&mut self.change.cluster.catalog).insert(name.clone(), entry)
    }

    /// Starts the pinned tasks, builds the indexes, and settles the cluster.
    pub fn finish(self) -> Cluster {
        let Self { mut change, mut tasks, bills } = self;
        tasks.stable_sort_by_key(|task| task.start.order);
        for PinnedTask { start, job, node, pod } in tasks {
            let task = change.start_task(job, node, start.at);
            if let Some(pod) = pod {
                change.name_pod(task, pod);
            }
        }
        change.recount_daemons();
        for (account, charge) in bills {
            change.restore_bill(account, charge);
        }

        change.loading = false;
        // Every node was added before the first job, so no class of jobs need be tested again.
        change.unsettled.nodes.clear();
        for id in change.cluster.nodes.ids().collect::<Vec<_>>() {
            change.count_node(id, Delta::Add);
        }

        change.unsettled.groups_to_divide.extend(change.cluster.groups.keys().cloned());
        change.unsettled.room = true;
        change.unsettled.queue = true;
        change.run_due();
        change.settle();
        change.queue_unplaceable_pods();
        Cluster { load_time_caveats: change.unsure.into(), ..change.cluster }
    }
}
