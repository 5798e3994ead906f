//! What this machine would take of a cluster's own work. It is counted on a copy to which the
//! machine has been added.

use crate::engine::domains::{DomainOptions, DomainState};
use crate::engine::jobs::JobOptions;
use crate::engine::labels::{Check, NODE, Requirement, Selector};
use crate::engine::node::{Node, NodeOptions, NodeSpec};
use crate::engine::settings::Spec;
use crate::engine::units::{CORE, Milli};
use crate::engine::{CancelToken, Cluster, Command, Name, Refusal};
use crate::file::describe::stated_node;
use crate::plan::fit::typical::at_median_size;
use crate::plan::fit::{Fit, FitQuery, Unit};
use crate::sources::host::{Host, View};

const MOST_DOMAINS: usize = 30;
/// Use is rounded up to this, so that the counts do not flicker.
const STEP: Milli = CORE / 10;

pub struct Count {
    pub name: Name,
    /// `profile`, `domain` or `shape`.
    pub kind: &'static str,
    /// One replica or task, bound to this machine.
    pub unit: Unit,
    pub fit: Fit,
}

pub struct Outlook {
    /// Adds the machine, or brings its use up to date if the cluster has it already.
    pub command: Command,
    /// The cluster after that command, and the machine's name in it.
    pub after: Cluster,
    name: Name,
    pub counts: Vec<Count>,
}

fn command(cluster: &Cluster, host: &Host, busy: Milli) -> (Name, Command) {
    let (spec, busy) = (host.spec(View::Honest), busy.next_multiple_of(STEP).min(host.cores()));
    let is_this_machine =
        |node: &&Node| (node.spec.cores, node.spec.memory) == (spec.cores, spec.memory);
    let mut names = [host.name.clone()].into_iter().chain((2..).map(|n| format!("host{n}").into()));
    let name = names
        .find(|name| cluster.nodes.named(name).is_none_or(|node| is_this_machine(&node)))
        .unwrap_or_default();
    let command = match cluster.nodes.named(&name) {
        Some(node) => {
            let options = NodeOptions {
                reserved_memory: Some(spec.reserved_memory),
                reserved_threads: Some(node.threads_per_core.times(busy)),
                ..NodeOptions::default()
            };
            Command::SetNode { name: name.clone(), options }
        }
        None => {
            let spec = NodeSpec {
                reserved_threads: cluster.settings.threads_per_core.times(busy),
                ..spec
            };
            Command::AddNode {
                name: name.clone(),
                like: None,
                options: stated_node(&spec),
                zones: Vec::new(),
            }
        }
    };
    (name, command)
}

fn units(cluster: &Cluster, node: &Node) -> Vec<(Name, &'static str, Unit)> {
    let group = Some(node.spec.group.clone());
    let here = |selector: &Selector| {
        let here = Requirement { key: NODE.into(), check: Check::In(vec![node.name.clone()]) };
        Some(Selector(selector.0.iter().cloned().chain([here]).collect()))
    };
    let replica = |options: DomainOptions| {
        let mut options = DomainOptions {
            replicas: Some(1),
            state: Some(DomainState::Active),
            group: group.clone(),
            ..options
        };
        // What it could take by preempting is not room.
        let work = options.work.get_or_insert_default();
        (work.selector, work.preempt) =
            (here(&work.selector.take().unwrap_or_default()), Some(false));
        Unit::Domain(options)
    };
    let profiles = cluster.profiles.values().map(|it| {
        (it.name.clone(), "profile", replica(at_median_size(cluster, &it.name, &node.spec.group)))
    });
    let domains = cluster
        .domains
        .values()
        .take(MOST_DOMAINS)
        .map(|it| (it.name.clone(), "domain", replica(it.spec.options())));
    let shapes = cluster.shapes.values().map(|it| {
        let mut options = JobOptions {
            shape: Some(Some(it.name.clone())),
            group: group.clone(),
            ..JobOptions::default()
        };
        options.work.get_or_insert_default().selector = here(&Selector::default());
        (it.name.clone(), "shape", Unit::Job(options))
    });
    profiles.chain(domains).chain(shapes).collect()
}

impl Outlook {
    /// `busy` is how many of the machine's cores are in use.
    pub fn of(
        cluster: &Cluster,
        host: &Host,
        busy: Milli,
        cancel: &CancelToken,
    ) -> Result<Self, Refusal> {
        let (name, command) = command(cluster, host, busy);
        let mut outlook = Self {
            after: cluster.apply(&command, cancel)?.cluster,
            command,
            name,
            counts: Vec::new(),
        };
        for (name, kind, unit) in
            outlook.node().map(|node| units(&outlook.after, node)).unwrap_or_default()
        {
            match (FitQuery { unit: unit.clone(), survive: false, at_least: None })
                .run(&outlook.after, cancel)
            {
                Ok(fit) => outlook.counts.push(Count { name, kind, unit, fit }),
                Err(Refusal::Cancelled) => return Err(Refusal::Cancelled),
                Err(refusal) => {
                    outlook.counts.push(Count { name, kind, unit, fit: Fit::of(0, refusal.code()) })
                }
            }
        }
        Ok(outlook)
    }

    pub fn node(&self) -> Option<&Node> {
        self.after.nodes.named(&self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::units::GIB;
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
            let outlook = Outlook::of(&cluster, &host, busy, &cancel).unwrap();
            let added = cluster.apply(&outlook.command, &cancel).unwrap().cluster;
            for Count { name, unit, fit, .. } in
                outlook.counts.iter().filter(|count| !count.unit.ignores_shares(&added))
            {
                let next = |(cluster, n): &(Cluster, u64)| {
                    Some((cluster.apply(&unit.command(*n), &cancel).ok()?.cluster, n + 1))
                };
                let accepted = std::iter::successors(Some((added.clone(), 0)), next)
                    .take(200)
                    .last()
                    .unwrap()
                    .1;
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
