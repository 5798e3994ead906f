//! Builds a cluster from a description. Pinned work loads first and as written; settling places the
//! rest.

use std::sync::Arc;

use crate::engine::change::Change;
use crate::engine::model::cancel::CancelToken;
use crate::engine::model::catalog::CatalogEntry;
use crate::engine::model::cluster::{Cluster, Template};
use crate::engine::model::domain::{DomainOptions, DomainSpec};
use crate::engine::model::job::bills::{Account, Charge};
use crate::engine::model::job::entry::JobEntry;
use crate::engine::model::job::spec::{JobOptions, built_in_shapes};
use crate::engine::model::kubernetes::pods::Pod;
use crate::engine::model::ledger::Delta;
use crate::engine::model::node::NodeSpec;
use crate::engine::model::quota::QuotaOptions;
use crate::engine::model::refusal::{Kind, Refusal};
use crate::engine::model::settings::{DEFAULT, Settings};
use crate::engine::model::shares::history::History;
use crate::engine::model::shares::plan::PlanFault;
use crate::engine::model::shares::{ConsumerOptions, GroupSpec};
use crate::engine::model::spec::Spec;
use crate::engine::model::table::{JobId, NodeId};
use crate::engine::model::timers::Timers;
use crate::engine::model::units::{Name, Time};

/// When a pinned task started, and its place in the order of starts.
#[derive(Clone, Copy, Debug)]
pub struct TaskStart {
    pub order: u64,
    pub at: Time,
}

/// Takes things in this order: profiles, shapes, groups and quotas; nodes; consumers; domains and
/// jobs.
pub struct ClusterBuilder<'w> {
    change: Change<'w>,
    tasks: Vec<(TaskStart, JobId, NodeId, Option<Pod>)>,
    bills: Vec<(Account, Charge)>,
}

impl<'w> ClusterBuilder<'w> {
    pub fn new(settings: Settings, cancel: &'w CancelToken) -> Self {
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
            None => drop(profiles.push(name.clone(), profile)),
        }
    }

    /// Defines a shape, or redefines a built-in one.
    pub fn shape(&mut self, name: &Name, options: &JobOptions) {
        let shapes = &mut self.change.cluster.shapes;
        let shape = Template::shape(name, options);
        match shapes.id(name) {
            Some(id) => *shapes.edit(id) = shape,
            None => drop(shapes.push(name.clone(), shape)),
        }
    }

    pub fn group(&mut self, name: &Name, spec: GroupSpec) {
        self.change.cluster.group_mut(name).spec = spec;
    }

    pub fn quota(&mut self, name: &Name, options: &QuotaOptions) -> Result<(), Refusal> {
        self.change.insert_quota(name, options)
    }

    pub fn nodes(&mut self, pattern: &str, spec: NodeSpec) -> Result<(), Refusal> {
        self.change.insert_nodes(pattern, spec, &[])
    }

    pub fn consumer(&mut self, name: &Name, options: &ConsumerOptions) -> Result<(), Refusal> {
        self.change.insert_consumer(name, options).map(drop)
    }

    /// What is wrong with each group's plan, once all consumers are in.
    pub fn plan_faults(&self) -> Vec<(Name, PlanFault)> {
        let cluster = self.cluster();
        cluster
            .plans()
            .into_iter()
            .filter_map(|(name, _)| Some((name.clone(), cluster.check_plan(name).err()?)))
            .collect()
    }

    pub fn restore_consumer(
        &mut self,
        group: &str,
        name: &str,
        over_since: Option<Time>,
        history: History,
    ) {
        if let Some(id) = self.cluster().consumer_id(group, name) {
            let consumer = self.change.cluster.consumers.edit(id);
            (consumer.over_since, consumer.history) = (over_since, history);
        }
    }

    pub fn restore_bill(&mut self, account: Account, charge: Charge) {
        self.bills.push((account, charge));
    }

    pub fn restore_history_from(&mut self, from: Time) {
        self.change.cluster.history_from = from;
    }

    pub fn domain(&mut self, name: &Name, spec: DomainSpec, timers: Timers) -> Result<(), Refusal> {
        let nodes = self.cluster().pinned_replicas(&spec)?;
        let id = self.change.insert_domain(name, spec, timers)?;
        self.change.place_replicas(id, &nodes);
        Ok(())
    }

    /// `start` is asked about each pinned task: the position of its node in `nodes`, and its own on
    /// that node.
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
            self.tasks.extend(
                (0..tasks as usize).map(|task| (start(position, task), id, node, pods.next())),
            );
        }
        Ok(())
    }

    /// False if there is one of its kind and name already.
    pub fn fact(&mut self, name: &Name, fact: CatalogEntry) -> bool {
        Arc::make_mut(&mut self.change.cluster.catalog).insert(name.clone(), fact)
    }

    pub fn finish(self) -> Cluster {
        let Self { mut change, mut tasks, bills } = self;
        tasks.sort_by_key(|(start, ..)| start.order);
        for (start, job, node, pod) in tasks {
            let task = change.start_task(job, node, start.at);
            pod.into_iter().for_each(|pod| change.name_pod(task, pod));
        }
        change.recount_daemons();
        for (account, charge) in bills {
            change.restore_bill(account, charge);
        }
        change.loading = false;
        // Every node was there before the first job was judged.
        change.unsettled.nodes.clear();
        for id in change.cluster.nodes.ids().collect::<Vec<_>>() {
            change.count_node(id, Delta::Add);
        }
        change.unsettled.divisions.extend(change.cluster.groups.keys().cloned());
        (change.unsettled.room, change.unsettled.queue) = (true, true);
        change.run_due();
        change.settle();
        change.queue_unplaceable_pods();
        Cluster { placed_unsurely: change.unsure.into(), ..change.cluster }
    }
}
