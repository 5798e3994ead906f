//! Counts how much of the open cluster's work would fit on this machine. The counts are made on a
//! copy of the cluster to which the machine has been added.

use crate::engine::model::domain::{DomainOptions, DomainState};
use crate::engine::model::job::spec::JobOptions;
use crate::engine::model::labels::{LabelTest, NODE, Requirement, Selector};
use crate::engine::model::node::{Node, NodeOptions, NodeSpec};
use crate::engine::model::spec::Spec;
use crate::engine::model::units::{CORE, Milli};
use crate::engine::{CancelToken, Cluster, Command, Name, Refusal};
use crate::file::describe::stated_node;
use crate::plan::fit::typical::at_median_size;
use crate::plan::fit::{Fit, FitQuery, Unit};
use crate::sources::host::{Host, View};

/// Only this many of the cluster's domains are counted.
const MAX_DOMAINS: usize = 30;
/// CPU use is rounded up to a multiple of this, so that the counts do not flicker.
const CPU_STEP: Milli = CORE / 10;

/// How many replicas or tasks of one profile, domain or shape would fit.
pub struct UnitCount {
    pub name: Name,
    /// `profile`, `domain` or `shape`.
    pub kind: &'static str,
    /// One replica or task, which may run only on this machine.
    pub unit: Unit,
    pub fit: Fit,
}

pub struct HostFit {
    /// The command that adds the machine, or updates its use if the cluster already has it.
    pub command: Command,
    /// The cluster after that command.
    pub after: Cluster,
    /// The machine's name in that cluster.
    name: Name,
    pub counts: Vec<UnitCount>,
}

/// The machine's own name, unless a different machine in the cluster has it. Then it is the first
/// of `host2`, `host3` and so on that is free or is this machine.
fn name_in(cluster: &Cluster, host: &Host, spec: &NodeSpec) -> Name {
    let is_other_machine =
        |node: &Node| node.spec.cores != spec.cores || node.spec.memory != spec.memory;
    let mut name = host.name.clone();
    let mut number = 1;
    while cluster.nodes.named(&name).is_some_and(is_other_machine) {
        number += 1;
        name = format!("host{number}").into();
    }
    name
}

/// The command that adds this machine to the cluster as a node, or updates that node, with its
/// `busy` cores reserved.
fn add_or_update(cluster: &Cluster, name: Name, spec: NodeSpec, busy: Milli) -> Command {
    if let Some(node) = cluster.nodes.named(&name) {
        let options = NodeOptions {
            reserved_memory: Some(spec.reserved_memory),
            reserved_threads: Some(node.threads_per_core.times(busy)),
            ..NodeOptions::default()
        };
        return Command::SetNode { name, options };
    }
    let spec = NodeSpec { reserved_threads: cluster.settings.threads_per_core.times(busy), ..spec };
    Command::AddNode { name, like: None, options: stated_node(&spec), zones: Vec::new() }
}

/// Narrows a selector to one node.
fn only_on(node: &Node, selector: Selector) -> Selector {
    let is_this_node =
        Requirement { key: NODE.into(), check: LabelTest::In(vec![node.name.clone()]) };
    Selector(selector.0.iter().cloned().chain([is_this_node]).collect())
}

fn replica_on(node: &Node, options: DomainOptions) -> Unit {
    let mut options = DomainOptions {
        replicas: Some(1),
        state: Some(DomainState::Active),
        group: Some(node.spec.group.clone()),
        ..options
    };
    let work = options.work.get_or_insert_default();
    work.selector = Some(only_on(node, work.selector.take().unwrap_or_default()));
    // Room that a replica could get only by preempting other work is not free.
    work.preempt = Some(false);
    Unit::Domain(options)
}

fn task_on(node: &Node, shape: &Name) -> Unit {
    let mut options = JobOptions {
        shape: Some(Some(shape.clone())),
        group: Some(node.spec.group.clone()),
        ..JobOptions::default()
    };
    options.work.get_or_insert_default().selector = Some(only_on(node, Selector::default()));
    Unit::Job(options)
}

/// Counts the room on one node for each of the cluster's profiles, domains and shapes.
fn counts_on(
    node: &Node,
    cluster: &Cluster,
    cancel: &CancelToken,
) -> Result<Vec<UnitCount>, Refusal> {
    let mut counts = Vec::new();
    let mut count = |name: &Name, kind, unit: Unit| {
        let query = FitQuery { unit: unit.clone(), survive: false, at_least: None };
        let fit = match query.run(cluster, cancel) {
            Ok(fit) => fit,
            Err(Refusal::Cancelled) => return Err(Refusal::Cancelled),
            Err(refusal) => Fit::of(0, refusal.code()),
        };
        counts.push(UnitCount { name: name.clone(), kind, unit, fit });
        Ok(())
    };
    for profile in cluster.profiles.values() {
        let options = at_median_size(cluster, &profile.name, &node.spec.group);
        count(&profile.name, "profile", replica_on(node, options))?;
    }
    for domain in cluster.domains.values().take(MAX_DOMAINS) {
        count(&domain.name, "domain", replica_on(node, domain.spec.options()))?;
    }
    for shape in cluster.shapes.values() {
        count(&shape.name, "shape", task_on(node, &shape.name))?;
    }
    Ok(counts)
}

impl HostFit {
    /// `busy` is the amount of the machine's cores that is in use.
    pub fn of(
        cluster: &Cluster,
        host: &Host,
        busy: Milli,
        cancel: &CancelToken,
    ) -> Result<Self, Refusal> {
        let spec = host.spec(View::Actual);
        let name = name_in(cluster, host, &spec);
        let busy = busy.next_multiple_of(CPU_STEP).min(host.cores());
        let command = add_or_update(cluster, name.clone(), spec, busy);
        let after = cluster.apply(&command, cancel)?.cluster;
        let counts = match after.nodes.named(&name) {
            Some(node) => counts_on(node, &after, cancel)?,
            None => Vec::new(),
        };
        Ok(Self { command, after, name, counts })
    }

    /// This machine as a node of the copied cluster.
    pub fn node(&self) -> Option<&Node> {
        self.after.nodes.named(&self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::model::units::GIB;
    use crate::file::samples::SAMPLES;

    #[test]
    fn each_count_is_what_the_model_then_accepts() {
        let (cancel, mut fitting) = (CancelToken::default(), 0);
        let host = Host {
            name: "box".into(),
            cpus: 24,
            affinity: 24,
            memory: 96 * GIB,
            memory_in_use: 20 * GIB,
            ..Host::default()
        };
        for (sample, busy) in
            SAMPLES.iter().flat_map(|sample| [0, 7300, 24_000].map(|busy| (sample, busy)))
        {
            let cluster =
                crate::file::load(sample.text, sample.name, sample.name, &cancel).unwrap();
            let host_fit = HostFit::of(&cluster, &host, busy, &cancel).unwrap();
            let added = cluster.apply(&host_fit.command, &cancel).unwrap().cluster;
            for UnitCount { name, unit, fit, .. } in
                host_fit.counts.iter().filter(|count| !count.unit.ignores_shares(&added))
            {
                let mut filled = added.clone();
                let mut accepted = 0;
                while accepted < 199
                    && let Ok(outcome) = filled.apply(&unit.command(accepted), &cancel)
                {
                    filled = outcome.cluster;
                    accepted += 1;
                }
                assert_eq!(
                    fit.count.unwrap_or(199).min(199),
                    accepted,
                    "{name} in {}",
                    sample.name
                );
                assert!(
                    busy < 24_000 || accepted == 0,
                    "{name} in {} fits a machine that is all in use",
                    sample.name
                );
                fitting += accepted;
            }
        }
        assert!(fitting > 100);
    }
}
