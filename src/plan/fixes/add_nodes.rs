//! Adding the fewest nodes: like one that exists where that can work, and otherwise like one but larger.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::make_room::move_grower;
use super::{Attempt, MOST_STEPS, Remedy, Trial, shortage_of, zones};
use crate::engine::diagnosis::{Cause, Need, Scope, Shortage};
use crate::engine::hostlist::HostList;
use crate::engine::ledger::Resource;
use crate::engine::node::{HOST_TAG, Mode, Node, NodeOptions, NodeSpec};
use crate::engine::settings::Spec;
use crate::engine::shares::{PlanFault, Pool};
use crate::engine::units::{CORE, GIB};
use crate::engine::{Cluster, Command, Name, Refusal, limits};
use crate::plan::search::{least, new_nodes};

/// How many kinds of node are tried.
const KINDS_TRIED: usize = 4;

/// A node to add: a copy of `like` with `options` over it.
#[derive(Clone)]
struct Kind {
    like: Option<Name>,
    options: NodeOptions,
    spec: NodeSpec,
}

impl Kind {
    fn add(&self, cluster: &Cluster, count: u64) -> Command {
        Command::AddNode { name: new_nodes(cluster, 0, count), like: self.like.clone(), options: self.options.clone() }
    }

    /// For judging the machine alone, so in no zone.
    fn empty(&self, cluster: &Cluster) -> Node {
        Node::new("\n".into(), Arc::new(NodeSpec { zone: None, ..self.spec.with(&self.options) }), &cluster.settings)
    }

    /// One with no price comes last.
    fn price(&self) -> u64 {
        self.spec.price.map_or(u64::MAX, |price| price.0)
    }

    fn in_zone(mut self, zone: &Name) -> Self {
        self.options.zone = (self.spec.zone.as_ref() != Some(zone)).then(|| Some(zone.clone()));
        self
    }

    /// This kind with whatever it takes for an empty one to pass.
    fn enlarged(mut self, cluster: &Cluster, need: &Need) -> Option<Self> {
        let placer = need.placer(cluster);
        for _ in 0..128 {
            let (node, options) = (self.empty(cluster), &mut self.options);
            let Some(&cause) = placer.causes(&node).first() else { return Some(self) };
            let doubled =
                |now: u64, unit: u64, most: u64| Some(now.saturating_mul(2).next_multiple_of(unit).clamp(unit, most));
            match cause {
                Cause::NotAllowed => {
                    let on = need.on();
                    if on.is_empty() {
                        options.restricted = Some(false)
                    } else {
                        options.tags = Some(vec![on.iter().find(|tag| !tag.starts_with(HOST_TAG))?.clone()])
                    }
                }
                Cause::Mode => options.mode = Some(Mode::Mixed),
                Cause::Short { resource: Resource::Memory, .. } if node.spec.cgroup_limit.is_some() => {
                    options.cgroup_limit = Some(None)
                }
                Cause::Short { resource: Resource::Memory, .. } => {
                    options.memory = doubled(node.spec.memory, GIB, limits::SIZE)
                }
                Cause::Short { resource: Resource::Threads, .. } => {
                    options.cores = doubled(node.spec.cores, CORE, limits::COUNT * CORE)
                }
                Cause::Short { resource: Resource::Slots, .. } => {
                    options.slots = Some(doubled(node.capacity.slots, 1, limits::COUNT))
                }
                Cause::Short { resource: Resource::Gpus, .. } => {
                    options.gpus = doubled(node.spec.gpus, 1, limits::COUNT)
                }
                Cause::Short { resource: Resource::Storage, .. } => {
                    options.storage = doubled(node.spec.storage, GIB, limits::SIZE)
                }
                Cause::Down | Cause::Cordoned | Cause::HasReplica | Cause::ZoneTaken => return None,
            }
        }
        None
    }
}

/// The kinds of node in a group, those with most room for `need` first. None is lacking where `need` is given.
fn kinds(cluster: &Cluster, group: &Name, need: Option<&Need>) -> Vec<Kind> {
    let by_zone = need.is_some_and(zones::is_spread);
    let (placer, mut kinds, mut last) = (need.map(|need| need.placer(cluster)), Vec::new(), None);
    for (_, node) in cluster.nodes_of(group) {
        // Neighbours from one host list share their spec.
        if last.replace(Arc::as_ptr(&node.spec)) == Some(Arc::as_ptr(&node.spec)) {
            continue;
        }
        let kind = Kind { like: Some(node.name.clone()), options: NodeOptions::default(), spec: node.spec.template() };
        let room = placer.as_ref().map_or(node.capacity.slots, |placer| placer.room(&kind.empty(cluster)).count);
        let is_special = node.spec.protected || node.spec.restricted;
        kinds.push(((Reverse(room), is_special, kind.price(), Reverse(node.capacity.memory)), kind));
    }
    kinds.sort_by_key(|&(merit, _)| merit);
    let mut distinct: Vec<Kind> = Vec::new();
    for (.., kind) in kinds.iter().take_while(|(merit, _)| merit.0 != Reverse(0)) {
        let hardware = |spec: &NodeSpec| {
            (spec.cores, spec.memory, spec.gpus, spec.slots, spec.mode, spec.zone.clone().filter(|_| by_zone))
        };
        if distinct.len() < KINDS_TRIED && distinct.iter().all(|other| hardware(&other.spec) != hardware(&kind.spec)) {
            distinct.push(kind.clone());
        }
    }
    if let (Some(need), true) = (need, distinct.is_empty()) {
        let group = Some(group.clone()).filter(|group| *group != NodeSpec::default().group);
        let options = NodeOptions { cores: Some(CORE), memory: Some(GIB), group, ..Default::default() };
        let base =
            kinds.into_iter().next().map_or(Kind { like: None, options, spec: NodeSpec::default() }, |(.., kind)| kind);
        distinct.extend(base.enlarged(cluster, need));
    }
    // Where there are zones, even the copy of a node that has none goes into one.
    let Some(zone) = zones::of_group(cluster, group).pop() else { return distinct };
    distinct.into_iter().map(|kind| if kind.spec.zone.is_none() { kind.in_zone(&zone) } else { kind }).collect()
}

/// Describes an [`Remedy::AddNodes`] by the steps that were kept. If those add no node, they are only moves.
pub(super) fn recount(cluster: &Cluster, remedy: Remedy, steps: &[Command]) -> Remedy {
    let Remedy::AddNodes { .. } = remedy else { return remedy };
    let (mut count, mut likes, mut further) = (0, Vec::new(), BTreeSet::new());
    for step in steps {
        if let Command::AddNode { name, like, options } = step {
            count += HostList::of_name(name).map_or(0, |list| list.count());
            likes.push(
                like.clone().filter(|_| *options == NodeOptions { zone: options.zone.clone(), ..Default::default() }),
            );
            further
                .extend(options.zone.iter().filter(|&zone| cluster.nodes.values().all(|node| node.spec.zone != *zone)));
        }
    }
    likes.dedup();
    let like = if likes.len() == 1 { likes.remove(0) } else { None };
    if count == 0 { Remedy::Move } else { Remedy::AddNodes { count, like, further_zones: further.len() as u64 } }
}

/// `count` nodes in each zone, like one that is there already if that would do.
fn one_lot_a_zone(cluster: &Cluster, kinds: &[Kind], zones: &[Name], count: u64) -> Option<Vec<Command>> {
    let mut steps = Vec::new();
    for (nth, zone) in (0..).zip(zones) {
        let cheapest = kinds.iter().min_by_key(|kind| kind.price());
        let kind = kinds.iter().find(|kind| kind.spec.zone.as_ref() == Some(zone)).or(cheapest)?;
        let Kind { like, options, .. } = kind.clone().in_zone(zone);
        steps.push(Command::AddNode { name: new_nodes(cluster, nth * count, count), like, options });
    }
    Some(steps)
}

impl Trial<'_> {
    /// The fewest of one kind with which the request is accepted.
    fn fewest(&self, kind: &Kind, most: u64) -> Option<Vec<Command>> {
        let most = most.min(limits::NODES - self.cluster.nodes.len() as u64).max(1);
        let count = least(1, most, self.watch, |count| self.accepts(&[kind.add(self.cluster, count)], self.request))?;
        Some(vec![kind.add(self.cluster, count)])
    }

    /// Nodes for one shortage after another, which may need different kinds or zones.
    fn kind_by_kind(&self) -> Option<Vec<Command>> {
        self.step_by_step(|cluster, shortage: &Shortage| {
            if matches!(shortage.scope, Scope::Named(_)) {
                return None;
            }
            if let Some(steps) = move_grower(cluster, shortage) {
                return Some(steps);
            }
            let kinds = kinds(cluster, shortage.need.group(), Some(&shortage.need));
            if let Some(zones) = zones::lacking(cluster, shortage) {
                let count = (1 + backlog(cluster)).min(limits::NODES / (zones.len() as u64 + 1));
                return one_lot_a_zone(cluster, &kinds, &zones, count).filter(|steps| steps.len() <= MOST_STEPS);
            }
            let kind = kinds.first()?;

            let room = shortage.need.placer(cluster).room(&kind.empty(cluster)).count.max(1);
            let each = if matches!(&shortage.need, Need::Task(_, spec) if !spec.gang) { room } else { 1 };
            // Work that was waiting already comes first for the new room.
            let count = (shortage.wanted - shortage.fit).div_ceil(each) + backlog(cluster);
            Some(vec![kind.add(cluster, count.clamp(1, limits::NODES))])
        })
        .map(|steps| self.trim(steps))
    }

    /// Lowers the count of each `node add` as far as the request is still accepted.
    fn trim(&self, mut steps: Vec<Command>) -> Vec<Command> {
        for at in 0..steps.len() {
            let Command::AddNode { name, like, options } = steps[at].clone() else { continue };
            let hosts = HostList::of_name(&name).map(|list| list.expand()).unwrap_or_default();
            let with = |count: u64| {
                let name = crate::engine::hostlist::compress(hosts[..count as usize].iter().map(|host| &**host))
                    .join(",")
                    .into();
                [
                    &steps[..at],
                    &[Command::AddNode { name, like: like.clone(), options: options.clone() }],
                    &steps[at + 1..],
                ]
                .concat()
            };
            if let Some(count) =
                least(1, hosts.len() as u64, self.watch, |count| self.accepts(&with(count), self.request))
            {
                steps = with(count);
            }
        }
        steps
    }

    pub(super) fn add_nodes(&self) -> Vec<Attempt> {
        let (cluster, shortage) = (self.cluster, shortage_of(self.refusal));
        let job = match self.request {
            Command::Submit { name, options, .. } => {
                cluster.job_spec(options).ok().map(|spec| (spec.count, Need::Task(name.clone(), spec)))
            }
            _ => None,
        };
        let (kinds, most) = match (self.refusal, &shortage, &job) {
            (_, Some(shortage), _) if shortage.scope == Scope::Group => {
                let displaced = if let Refusal::CannotDrain { after, .. } = self.refusal { backlog(after) } else { 0 };
                (
                    kinds(cluster, shortage.need.group(), Some(&shortage.need)),
                    shortage.wanted + displaced + backlog(cluster),
                )
            }
            (Refusal::OverShare { group, ceiling: None, .. }, _, Some((count, need))) => {
                let declared: u64 =
                    cluster.groups[group].division.rows.iter().map(|row| row.declared_demand + row.figures.own).sum();
                let mut kinds = kinds(cluster, group, Some(need));
                kinds.truncate(1);
                let slots = kinds
                    .first()
                    .map_or(1, |kind| Pool::of(&kind.empty(cluster)).size(cluster.groups[group].spec.pool).max(1));
                (kinds, count + backlog(cluster) + declared.div_ceil(slots))
            }
            (Refusal::Plan(PlanFault::OverPlanned { group, planned, .. }), ..) => {
                (kinds(cluster, group, None), *planned)
            }
            _ => (Vec::new(), 0),
        };
        let mut ways: Vec<_> = kinds.iter().filter_map(|kind| Some((self.fewest(kind, most)?, kind.price()))).collect();
        let remedy =
            |steps: &[Command]| recount(cluster, Remedy::AddNodes { count: 0, like: None, further_zones: 0 }, steps);
        ways.sort_by_key(|(steps, price)| {
            (if let Remedy::AddNodes { count, .. } = remedy(steps) { count } else { 0 }, *price)
        });
        ways.into_iter()
            .next()
            .map(|(steps, _)| steps)
            .or_else(|| self.kind_by_kind())
            .map(|steps| (remedy(&steps), steps, self.request.clone()))
            .into_iter()
            .collect()
    }
}

/// Replicas and tasks that are waiting for room.
fn backlog(cluster: &Cluster) -> u64 {
    cluster.incomplete.iter().map(|&id| cluster.domains[id].missing()).sum::<u64>() + cluster.waiting_tasks()
}
