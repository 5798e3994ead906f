//! Counts how much more work would fit on this machine. Plain sizes are counted on the machine
//! alone, and the open cluster's work on a copy of that cluster to which the machine was added.

use crate::engine::model::domain::{DomainOptions, DomainState};
use crate::engine::model::job::spec::{JobOptions, built_in_shapes};
use crate::engine::model::labels::Selector;
use crate::engine::model::ledger::Amounts;
use crate::engine::model::node::{Node, NodeOptions, NodeSpec};
use crate::engine::model::settings::DEFAULT;
use crate::engine::model::spec::Spec;
use crate::engine::model::units::{Bytes, CORE, GIB, Milli};
use crate::engine::{CancelToken, Cluster, Command, Name, Refusal};
use crate::file::describe::stated_node;
use crate::plan::fit::typical::at_median_size;
use crate::plan::fit::{Fit, FitQuery, Unit};
use crate::sources::host::model::{SERVICE_PROFILE, is_service, only_on};
use crate::sources::host::{Host, View};

/// Only this many of the cluster's domains are counted.
const MAX_DOMAINS: usize = 30;
/// The sizes that are counted whatever cluster is open.
const PLAIN_SIZES: [(&str, Milli, Bytes); 4] = [
    ("small", CORE / 2, GIB / 2),
    ("medium", CORE, 2 * GIB),
    ("large", 2 * CORE, 8 * GIB),
    ("huge", 8 * CORE, 32 * GIB),
];

/// How many replicas or tasks of one size, profile, domain or shape would fit.
pub struct UnitCount {
    pub name: Name,
    /// `size`, `profile`, `domain` or `shape`.
    pub kind: &'static str,
    /// One replica or task, which may run only on this machine.
    pub unit: Unit,
    pub fit: Fit,
    /// The resources that the unit would hold on this machine.
    pub each: Amounts,
    /// The cluster on which it was counted.
    pub cluster: Cluster,
}

impl UnitCount {
    fn of(
        name: &str,
        kind: &'static str,
        unit: Unit,
        node: &Node,
        cluster: &Cluster,
        cancel: &CancelToken,
    ) -> Result<Self, Refusal> {
        let query = FitQuery { unit: unit.clone(), survive: false, at_least: None };
        let fit = match query.run(cluster, cancel) {
            Ok(fit) => fit,
            Err(Refusal::Cancelled) => return Err(Refusal::Cancelled),
            Err(refusal) => Fit::of(0, refusal.code()),
        };
        let each = unit.need(cluster).map(|need| need.placer(cluster).size_on(node));
        let each = each.unwrap_or_default();
        Ok(Self { name: name.into(), kind, unit, fit, each, cluster: cluster.clone() })
    }

    /// Whether this is the open cluster's work, and not a plain size.
    pub fn is_own_work(&self) -> bool {
        self.kind != "size"
    }
}

pub struct HostFit {
    /// The command that adds the machine, or updates its use if the cluster already has it.
    pub command: Command,
    /// Whether the cluster would then have work on the machine that does not really run there.
    pub has_simulated_work: bool,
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

/// The resources that the machine's real services hold on a node, if the cluster was read from it.
fn held_by_services(cluster: &Cluster, node: &Node) -> Amounts {
    let id = cluster.nodes.id(&node.name);
    let mut held = Amounts::default();
    for domain in cluster.domains.values() {
        if is_service(cluster, domain) && id.is_some_and(|id| domain.is_on(id)) {
            let holds = domain.spec.holds(node, &cluster.settings);
            held = Amounts::from_fn(|resource| held[resource].saturating_add(holds[resource]));
        }
    }
    held
}

/// The command that adds this machine to the cluster as a node, or updates that node's use.
fn add_or_update(cluster: &Cluster, name: Name, spec: NodeSpec) -> Command {
    let busy = spec.reserved_threads;
    if let Some(node) = cluster.nodes.named(&name) {
        let held = held_by_services(cluster, node);
        let options = NodeOptions {
            reserved_memory: Some(spec.reserved_memory.saturating_sub(held.memory)),
            reserved_threads: Some(node.threads_per_core.times(busy).saturating_sub(held.threads)),
            ..NodeOptions::default()
        };
        return Command::SetNode { name, options };
    }
    let spec = NodeSpec { reserved_threads: cluster.settings.threads_per_core.times(busy), ..spec };
    Command::AddNode { name, like: None, options: stated_node(&spec), zones: Vec::new() }
}

fn replica_on(node: &Node, options: DomainOptions) -> Unit {
    let mut options = DomainOptions {
        replicas: Some(1),
        state: Some(DomainState::Active),
        group: Some(node.spec.group.clone()),
        ..options
    };
    let work = options.work.get_or_insert_default();
    work.selector = Some(only_on(&node.name, work.selector.take().unwrap_or_default()));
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
    options.work.get_or_insert_default().selector = Some(only_on(&node.name, Selector::default()));
    Unit::Job(options)
}

/// A domain of one replica of this size.
pub fn plain_unit(threads: Milli, memory: Bytes) -> Unit {
    Unit::Domain(DomainOptions {
        threads: Some(threads),
        memory: Some(Some(memory)),
        ..DomainOptions::default()
    })
}

fn count_plain_sizes(host: &Host, cancel: &CancelToken) -> Result<Vec<UnitCount>, Refusal> {
    let alone = host.alone()?;
    let node = host.node(View::Actual);
    let count = |&(name, threads, memory): &(&str, Milli, Bytes)| {
        UnitCount::of(name, "size", plain_unit(threads, memory), &node, &alone, cancel)
    };
    PLAIN_SIZES.iter().map(count).collect()
}

/// Counts the room on one node for each of the cluster's profiles, domains and shapes. The host's
/// own services are left out, and so are built-in profiles and shapes that no work uses.
fn count_own_work(
    node: &Node,
    cluster: &Cluster,
    cancel: &CancelToken,
) -> Result<Vec<UnitCount>, Refusal> {
    let count = |name: &Name, kind, unit| UnitCount::of(name, kind, unit, node, cluster, cancel);
    let domains = || cluster.domains.values().filter(|domain| !is_service(cluster, domain));
    let mut counts = Vec::new();
    for profile in cluster.profiles.values() {
        let is_built_in = [DEFAULT, SERVICE_PROFILE].contains(&&*profile.name);
        if !is_built_in || domains().any(|domain| domain.spec.profile == profile.name) {
            let options = at_median_size(cluster, &profile.name, &node.spec.group);
            counts.push(count(&profile.name, "profile", replica_on(node, options))?);
        }
    }
    for domain in domains().take(MAX_DOMAINS) {
        counts.push(count(&domain.name, "domain", replica_on(node, domain.spec.options()))?);
    }
    for shape in cluster.shapes.values() {
        let name = &shape.name;
        let is_built_in = built_in_shapes().iter().any(|built_in| built_in.name == *name);
        if !is_built_in || cluster.jobs.values().any(|job| job.spec.shape.as_ref() == Some(name)) {
            counts.push(count(name, "shape", task_on(node, name))?);
        }
    }
    Ok(counts)
}

impl HostFit {
    /// The cluster's work is counted only if the cluster `is_users_own`.
    pub fn of(
        cluster: &Cluster,
        is_users_own: bool,
        host: &Host,
        cancel: &CancelToken,
    ) -> Result<Self, Refusal> {
        let spec = host.spec(View::Actual);
        let name = name_in(cluster, host, &spec);
        let command = add_or_update(cluster, name.clone(), spec);
        let mut counts = count_plain_sizes(host, cancel)?;
        let mut has_simulated_work = false;
        if is_users_own {
            let after = cluster.apply(&command, cancel)?.cluster;
            if let Some(node) = after.nodes.named(&name) {
                counts.extend(count_own_work(node, &after, cancel)?);
                let in_model = node.ledger.by_replicas.threads + node.ledger.by_tasks.threads;
                has_simulated_work = in_model > held_by_services(&after, node).threads.into();
            }
        }
        Ok(Self { command, has_simulated_work, counts })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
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
            let host = Host { cpu_in_use: busy, ..host.clone() };
            let host_fit = HostFit::of(&cluster, true, &host, &cancel).unwrap();
            let added = cluster.apply(&host_fit.command, &cancel).unwrap().cluster;
            for count in host_fit.counts.iter().filter(|count| !count.unit.ignores_shares(&added)) {
                let UnitCount { name, unit, fit, .. } = count;
                let mut filled =
                    if count.is_own_work() { added.clone() } else { host.alone().unwrap() };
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
