//! Builds a cluster from a description. Pinned work loads first and as written; settling places the
//! rest.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::engine::change::Change;
use crate::engine::cluster::Template;
use crate::engine::domains::{DomainOptions, DomainSpec, DomainState, Timers};
use crate::engine::jobs::bills::{Account, Charge};
use crate::engine::jobs::{JobEntry, JobOptions, built_in_shapes};
use crate::engine::ledger::Entry;
use crate::engine::node::{NodeSpec, NodeState};
use crate::engine::quota::QuotaOptions;
use crate::engine::refusal::{Kind, PinFault};
use crate::engine::settings::{DEFAULT, Settings, Spec};
use crate::engine::shares::{ConsumerOptions, GroupSpec, History, PlanFault};
use crate::engine::table::{JobId, NodeId};
use crate::engine::units::Time;
use crate::engine::workloads::catalog::Fact;
use crate::engine::workloads::pods::Pod;
use crate::engine::{CancelToken, Cluster, Name, Refusal};

/// When a pinned task started, and its place in the order of starts.
#[derive(Clone, Copy, Debug)]
pub struct Start {
    pub order: u64,
    pub at: Time,
}

/// Takes things in this order: profiles, shapes, groups and quotas; nodes; consumers; domains and
/// jobs.
pub struct Assembly<'w> {
    change: Change<'w>,
    tasks: Vec<(Start, JobId, NodeId, Option<Pod>)>,
    bills: Vec<(Account, Charge)>,
}

impl Cluster {
    /// The nodes that a `nodes` key names, if work of this group can be on them.
    pub(super) fn pinned_nodes<'a>(
        &self,
        names: impl Iterator<Item = &'a Name>,
        group: &str,
    ) -> Result<Vec<NodeId>, PinFault> {
        let mut seen = BTreeSet::new();
        let pin = |name: &Name| {
            let id = self.nodes.id(name).ok_or_else(|| PinFault::Unknown(name.clone()))?;
            match &*self.nodes[id].spec {
                _ if !seen.insert(id) => Err(PinFault::Twice(name.clone())),
                spec if spec.state == NodeState::Down => Err(PinFault::Down(name.clone())),
                spec if &*spec.group != group => Err(PinFault::OtherGroup(name.clone())),
                _ => Ok(id),
            }
        };
        names.map(pin).collect()
    }

    pub(super) fn pinned_replicas(&self, spec: &DomainSpec) -> Result<Vec<NodeId>, PinFault> {
        let nodes = self.pinned_nodes(spec.nodes.iter(), &spec.group)?;
        match nodes.len() as u64 {
            pinned if pinned > spec.replicas => {
                Err(PinFault::TooMany { pinned, wanted: spec.replicas })
            }
            1.. if spec.state != DomainState::Active => Err(PinFault::NotRunning),
            _ => Ok(nodes),
        }
    }

    pub(super) fn pinned_tasks(&self, entry: &JobEntry) -> Result<Vec<(NodeId, u64)>, PinFault> {
        let spec = &entry.spec;
        let nodes = self.pinned_nodes(entry.nodes.iter().map(|(name, _)| name), &spec.group)?;
        match entry.nodes.iter().fold(0u64, |sum, (_, tasks)| sum.saturating_add(*tasks)) {
            pinned if pinned > spec.count => Err(PinFault::TooMany { pinned, wanted: spec.count }),
            1.. if spec.hold => Err(PinFault::NotRunning),
            1.. if spec.gang && nodes.len() as u64 != spec.count => Err(PinFault::PartOfGang),
            _ => Ok(nodes.into_iter().zip(entry.nodes.iter().map(|&(_, tasks)| tasks)).collect()),
        }
    }
}

impl<'w> Assembly<'w> {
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
        start: impl Fn(usize, usize) -> Start,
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
    pub fn fact(&mut self, name: &Name, fact: Fact) -> bool {
        Arc::make_mut(&mut self.change.cluster.catalog).insert(name.clone(), fact)
    }

    pub fn finish(self) -> Cluster {
        let Self { mut change, mut tasks, bills } = self;
        tasks.sort_by_key(|(start, ..)| start.order);
        for (start, job, node, pod) in tasks {
            let task = change.start_task(job, node, start.at);
            pod.into_iter().for_each(|pod| change.name_pod(task, pod));
        }
        change.count_daemons();
        for (account, charge) in bills {
            change.restore_bill(account, charge);
        }
        change.loading = false;
        // Every node was there before the first job was judged.
        change.unsettled.nodes.clear();
        for id in change.cluster.nodes.ids().collect::<Vec<_>>() {
            change.post_node(id, Entry::Add);
        }
        change.unsettled.divisions.extend(change.cluster.groups.keys().cloned());
        (change.unsettled.room, change.unsettled.queue) = (true, true);
        change.run_due();
        change.settle();
        change.queue_the_stuck();
        Cluster { placed_unsurely: change.unsure.into(), ..change.cluster }
    }
}
