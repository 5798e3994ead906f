//! The steps that act on a finding itself, where the cluster has room for them.

use std::cmp::Reverse;

use crate::engine::command::NodeVerb;
use crate::engine::domains::{DomainOptions, Spread};
use crate::engine::ledger::Amounts;
use crate::engine::node::Node;
use crate::engine::place::{Placer, WorkId};
use crate::engine::table::{DomainId, NodeId};
use crate::engine::units::Fraction;
use crate::engine::{CancelToken, Cluster, Command};
use crate::plan::findings::{Finding, is_nearly_full};
use crate::plan::fixes::MOST_STEPS;
use crate::plan::fixes::limits::raise_cap;
use crate::plan::rebalance::leaders::handovers;
use crate::plan::search::{Move, commands_for};
use crate::plan::survive::Failure;

/// The least full node, of those that `may_take` lets through, that has room for one more of this
/// work.
fn best_node(
    cluster: &Cluster,
    id: WorkId,
    may_take: impl Fn(NodeId, Fraction) -> bool,
) -> Option<NodeId> {
    let placer = Placer::new(cluster, cluster.ask(id));
    let fullness = |node: &Node| node.fullness_after(placer.holds(node), Amounts::default());
    let nodes = cluster.nodes_of(cluster.ask(id).group).filter(|(_, node)| !node.spec.protected);
    let open =
        nodes.filter(|&(at, node)| placer.room(node).count > 0 && may_take(at, fullness(node)));
    open.min_by_key(|(_, node)| fullness(node)).map(|(at, _)| at)
}

/// Steps that are applied as they are chosen.
struct Course<'a> {
    cluster: Cluster,
    steps: Vec<Command>,
    cancel: &'a CancelToken,
}

impl Course<'_> {
    fn take(&mut self, step: Command) -> Option<()> {
        self.cluster = self
            .cluster
            .apply(&step, self.cancel)
            .ok()
            .filter(|_| crate::plan::fixes::moves::count_moves(&self.steps) < MOST_STEPS)?
            .cluster;
        self.steps.push(step);
        Some(())
    }

    /// Where the scheduler chooses, any node that `will_do`.
    fn relocate(&mut self, step: Move, will_do: impl Fn(&Cluster, NodeId) -> bool) -> Option<()> {
        let commands = commands_for(
            &self.cluster,
            &[step],
            &|after, step| will_do(after, step.to),
            self.cancel,
        )?;
        commands.into_iter().try_for_each(|command| self.take(command))
    }

    /// Gives all that the failure stops a replica or task somewhere else.
    fn replicate(&mut self, failure: &Failure, by_rule: bool) -> Option<()> {
        for &id in &failure.losses.down {
            let (name, wanted) = (self.cluster.work_name(id).clone(), self.cluster.strength(id).1);
            (!self.cluster.ask(id).is_protected()).then_some(())?;
            if by_rule && matches!(id, WorkId::Domain(_)) {
                let options = DomainOptions {
                    replicas: (wanted == 1).then_some(2),
                    spread: Some(Spread::Zone),
                    ..Default::default()
                };
                self.take(Command::Configure { name, options })?;
            } else if wanted == 1 {
                self.take(self.cluster.rescale_command(id, 2))?;
            }
            let hosts = self.cluster.hosts(id);
            if hosts.iter().all(|host| failure.nodes.contains(host)) {
                let to = best_node(&self.cluster, id, |node, _| !failure.nodes.contains(&node))?;
                self.cluster.may_move(id).then_some(())?;
                self.relocate(Move { work: id, from: *hosts.last()?, to }, |_, to| {
                    !failure.nodes.contains(&to)
                })?;
            }
        }
        Some(())
    }

    /// Moves followers to zones that have no replica yet, and then asks for that as a rule if each
    /// has its own.
    fn scatter(&mut self, domain: DomainId) -> Option<()> {
        let (id, leader) = (WorkId::Domain(domain), self.cluster.domains[domain].leader);
        let mut hosts = self.cluster.hosts(id);
        hosts.sort_by_key(|&host| Some(host) != leader);
        for &from in hosts.iter().skip(1) {
            let cluster = Some(&self.cluster).filter(|cluster| {
                cluster.may_move(id) && !cluster.nodes[from].spec.keeps_its_work()
            })?;
            let taken: Vec<_> =
                cluster.hosts(id).into_iter().map(|host| cluster.nodes[host].zone()).collect();
            let Some(to) =
                best_node(cluster, id, |node, _| !taken.contains(&cluster.nodes[node].zone()))
            else {
                return Some(());
            };
            self.relocate(Move { work: id, from, to }, |after, to| {
                !taken.contains(&after.nodes[to].zone())
            })?;
        }
        let options = DomainOptions { spread: Some(Spread::Zone), ..Default::default() };
        self.take(Command::Configure { name: self.cluster.work_name(id).clone(), options })
    }

    /// Moves what relieves the node most, until `is_enough`. No other node becomes nearly full
    /// unless it `may_fill`.
    fn unload(
        &mut self,
        from: NodeId,
        may_fill: bool,
        is_enough: impl Fn(&Cluster, &Node) -> bool,
    ) -> Option<()> {
        while !is_enough(&self.cluster, &self.cluster.nodes[from]) {
            let (cluster, node) = (&self.cluster, &self.cluster.nodes[from]);
            let mut movable: Vec<_> =
                cluster.residents_on(from).map(|resident| cluster.locate(resident).0).collect();
            movable.retain(|&id| cluster.may_move(id) && !node.spec.keeps_its_work());
            movable.sort_by_cached_key(|&id| {
                let holds = cluster.ask(id).holds(node, &cluster.settings);
                (node.fullness_after(Amounts::default(), holds), Reverse(holds.gpus))
            });
            let may_take = |to, fullness| to != from && (may_fill || !is_nearly_full(fullness));
            let (id, to) =
                movable.into_iter().find_map(|id| Some((id, best_node(cluster, id, may_take)?)))?;
            self.relocate(Move { work: id, from, to }, |after, to| {
                may_take(to, after.nodes[to].fullness())
            })?;
        }
        Some(())
    }
}

/// `None` if there are none, or no room for them. The ids of `finding` must hold in `cluster`.
pub(super) fn steps(
    cluster: &Cluster,
    finding: &Finding,
    cancel: &CancelToken,
) -> Option<Vec<Command>> {
    let start = || Course { cluster: cluster.clone(), steps: Vec::new(), cancel };
    let mut course = start();
    let reopen = |verb, id: NodeId| {
        Some(&cluster.nodes[id])
            .filter(|node| !node.spec.protected)
            .map(|node| Command::node(verb, &node.name))
    };
    match finding {
        Finding::NodeOutage(failure) => course.replicate(failure, false)?,
        // A rule lasts through later changes, but allows only one replica in each zone.
        Finding::ZoneOutage(failure) => course.replicate(failure, true).or_else(|| {
            course = start();
            course.replicate(failure, false)
        })?,
        Finding::OneZone(id) => course.scatter(*id)?,
        Finding::Overcommitted(id) => {
            course.unload(*id, true, |cluster, node| !cluster.overcommitted(node))?
        }
        Finding::NearlyFull(id) => {
            course.unload(*id, false, |_, node| !is_nearly_full(node.fullness()))?
        }
        Finding::NodeDown(id) => course.take(reopen(NodeVerb::Recover, *id)?)?,
        Finding::Cordoned(id) => course.take(reopen(NodeVerb::Uncordon, *id)?)?,
        Finding::DeadSlots(group) => course.take(Command::usable_pool(group))?,
        Finding::QuotaExceeded(name) => {
            for cap in cluster.quotas.named(name)?.caps.iter().filter(|cap| cap.is_passed()) {
                course.take(raise_cap(
                    course.cluster.quotas.named(name)?,
                    &cap.measure,
                    cap.used(),
                ))?;
            }
        }
        Finding::UnevenLeaders(_) => {
            let promote = |(domain, node)| Command::Promote {
                name: cluster.work_name(WorkId::Domain(domain)).clone(),
                node: cluster.nodes[node].name.clone(),
            };
            course.steps = handovers(cluster, cancel).into_iter().map(promote).collect();
        }
        // Only more room helps these.
        Finding::NotServing(_)
        | Finding::ShortOfReplicas(_)
        | Finding::Waiting(_)
        | Finding::CannotWake(_)
        | Finding::NoSpare(_) => return None,
    }
    Some(course.steps)
}
