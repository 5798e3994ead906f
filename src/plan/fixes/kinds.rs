//! The kinds of node that are worth adding: like one that exists where that can work, and otherwise
//! like one but changed.

use std::cmp::Reverse;
use std::sync::Arc;

use crate::engine::diagnosis::{Cause, Need, Scope, Shortage};
use crate::engine::labels::{Check, HOSTNAME, NODE, Requirement, TOPOLOGY_ZONE, ZONE, means_zone};
use crate::engine::ledger::Resource;
use crate::engine::node::{HOST_TAG, Mode, Node, NodeOptions, NodeSpec};
use crate::engine::place::{Concern, Placer};
use crate::engine::settings::Spec;
use crate::engine::units::{CORE, GIB};
use crate::engine::work::Quantity;
use crate::engine::{Cluster, Command, Name, limits};
use crate::plan::fixes::zones;
use crate::plan::search::new_nodes;

/// How many kinds of node are tried.
const KINDS_TRIED: usize = 4;

/// A node to add: a copy of `like` with `options` over it.
#[derive(Clone)]
pub struct Kind {
    pub like: Option<Name>,
    pub options: NodeOptions,
    pub spec: NodeSpec,
}

fn doubled(now: u64, unit: u64, most: u64) -> u64 {
    now.saturating_mul(2).next_multiple_of(unit).clamp(unit, most)
}

/// A value that no node has for this label.
fn new_value(cluster: &Cluster, key: &str) -> Option<Name> {
    if means_zone(key) {
        return zones::further(cluster).next();
    }
    let mut values = (1u64..).map(|number| Name::from(format!("new{number}")));
    values.find(|value| cluster.nodes.values().all(|node| node.label(key) != Some(value)))
}

/// What the node is, whatever is on other nodes.
fn machine_placer<'a>(cluster: &'a Cluster, need: &'a Need) -> Placer<'a> {
    Placer::heeding(cluster, need.ask(), &[Concern::Machine])
}

impl Kind {
    pub fn add(&self, cluster: &Cluster, count: u64) -> Command {
        Command::AddNode {
            name: new_nodes(cluster, 0, count),
            like: self.like.clone(),
            options: self.options.clone(),
            zones: Vec::new(),
        }
    }

    pub fn empty(&self, cluster: &Cluster) -> Node {
        Node::new("\n".into(), Arc::new(self.spec.with(&self.options)), &cluster.settings)
    }

    pub fn room(&self, cluster: &Cluster, need: &Need) -> u64 {
        machine_placer(cluster, need).room(&self.empty(cluster)).count
    }

    /// One with no price comes last.
    pub fn price(&self) -> u64 {
        self.spec.price.map_or(u64::MAX, |price| price.0)
    }

    pub fn in_zone(mut self, zone: &Name) -> Self {
        self.options.zone = (self.spec.zone.as_ref() != Some(zone)).then(|| Some(zone.clone()));
        self
    }

    /// `None` for the label `node`, since a new node cannot take another's name.
    fn set_label(&mut self, key: &Name, value: Option<Name>) -> Option<()> {
        match &**key {
            NODE | HOSTNAME => return None,
            ZONE | TOPOLOGY_ZONE => self.options.zone = Some(value),
            _ => {
                let labels = self.options.labels.get_or_insert_with(|| self.spec.labels.clone());
                labels.remove(key);
                labels.extend(value.map(|value| (key.clone(), value)));
            }
        }
        Some(())
    }

    fn meet(&mut self, cluster: &Cluster, Requirement { key, check }: &Requirement) -> Option<()> {
        let value = match check {
            Check::In(values) => Some(values.first()?.clone()),
            Check::Exists => Some("true".into()),
            Check::NotIn(_) if means_zone(key) => {
                let mut zones =
                    zones::of_group(cluster, &self.spec.with(&self.options).group).into_iter();
                zones.find(|zone| check.passes(Some(zone))).or_else(|| new_value(cluster, key))
            }
            Check::NotIn(_) | Check::Absent => None,
            Check::Above(bound) => Some(bound.checked_add(1)?.to_string().into()),
            Check::Below(bound) => Some(bound.checked_sub(1)?.to_string().into()),
        };
        self.set_label(key, value)
    }

    /// A step towards passing one test; `None` if no new node can.
    fn mend(&mut self, cluster: &Cluster, need: &Need, cause: Cause) -> Option<()> {
        let (node, options, ask) = (self.empty(cluster), &mut self.options, need.ask());
        match cause {
            Cause::NotAllowed if ask.on.is_empty() => options.restricted = Some(false),
            Cause::NotAllowed => {
                options.tags =
                    Some(vec![ask.on.iter().find(|tag| !tag.starts_with(HOST_TAG))?.clone()])
            }
            Cause::NotSelected => {
                let selectors = [&ask.work.selector].into_iter().chain(ask.work.where_any.first());
                let unmet = selectors
                    .flat_map(|it| &*it.0)
                    .find(|part| !part.check.passes(node.label(&part.key)))?;
                self.meet(cluster, unmet)?
            }
            Cause::Tainted(taint) => {
                options.taints.insert(node.spec.taints.clone()).retain(|other| *other != taint)
            }
            Cause::Mode => options.mode = Some(Mode::Mixed),
            Cause::Short { resource, .. } => match resource {
                Resource::Memory if node.spec.cgroup_limit.is_some() => {
                    options.cgroup_limit = Some(None)
                }
                Resource::Memory => {
                    options.memory = Some(doubled(node.spec.memory, GIB, limits::SIZE))
                }
                Resource::Threads => {
                    options.cores = Some(doubled(node.spec.cores, CORE, limits::COUNT * CORE))
                }
                Resource::Slots => {
                    options.slots = Some(Some(doubled(node.capacity.slots, 1, limits::COUNT)))
                }
                Resource::Gpus => options.gpus = Some(doubled(node.spec.gpus, 1, limits::COUNT)),
                Resource::Storage => {
                    options.storage = Some(doubled(node.spec.storage, GIB, limits::SIZE))
                }
            },
            Cause::Lacks { resource, need, .. }
                if cluster.in_other_unit(&resource, need).is_some() =>
            {
                return None;
            }
            Cause::Lacks { resource, need, .. } => {
                let most = cluster
                    .nodes
                    .values()
                    .filter_map(|node| node.spec.resources.get(&resource).copied());
                let usual = most
                    .filter(|has| has.is_size == need.is_size)
                    .map(|has| has.value)
                    .max()
                    .unwrap_or(0);
                let quantity = Quantity { value: need.value.max(usual), ..need };
                options.resources.insert(node.spec.resources.clone()).insert(resource, quantity);
            }
            Cause::KeptApart { rule, .. } => {
                self.set_label(&rule.over, new_value(cluster, &rule.over))?
            }
            Cause::Uneven { over, .. } => self.set_label(&over, new_value(cluster, &over))?,
            // No key of a new node is known to cure any other cause.
            _ => return None,
        }
        Some(())
    }

    /// This kind with whatever it takes for an empty one to pass.
    fn mended(
        mut self,
        cluster: &Cluster,
        need: &Need,
        causes: impl Fn(&Node) -> Vec<Cause>,
    ) -> Option<Self> {
        for _ in 0..128 {
            let Some(cause) = causes(&self.empty(cluster)).into_iter().next() else {
                return Some(self);
            };
            self.mend(cluster, need, cause)?;
        }
        None
    }
}

/// Whether two kinds are as one to this work.
fn are_alike(a: &NodeSpec, b: &NodeSpec, need: Option<&Need>) -> bool {
    let hardware = |spec: &NodeSpec| (spec.cores, spec.memory, spec.gpus, spec.slots, spec.mode);
    let work = need.map(|need| need.ask().work);
    let by_place = need.is_some_and(zones::is_spread)
        || work.is_some_and(|work| work.follows_others() || !work.apart.is_empty());
    hardware(a) == hardware(b) && a.resources == b.resources && (!by_place || a.zone == b.zone)
}

/// The kinds of node in a group, those with most room for what is short first. With a shortage,
/// each passes its tests.
pub fn kinds(cluster: &Cluster, group: &Name, shortage: Option<&Shortage>) -> Vec<Kind> {
    let need = shortage.map(|shortage| &shortage.need);
    let machine = need.map(|need| machine_placer(cluster, need));
    // The neighbours are as the first that found no node met them.
    let among_others = shortage
        .filter(|shortage| !matches!(shortage.scope, Scope::Named(_)))
        .map(Shortage::placer);
    let objections = |node: &Node| {
        let causes = among_others.iter().flat_map(|placer| placer.causes(node));
        causes
            .filter(|cause| {
                matches!(
                    cause,
                    Cause::KeptApart { .. }
                        | Cause::NotNear(_)
                        | Cause::Uneven { .. }
                        | Cause::Claim { .. }
                )
            })
            .collect::<Vec<_>>()
    };
    let (mut kinds, mut last) = (Vec::new(), None);
    for (_, node) in cluster.nodes_of(group) {
        // Neighbours from one host list share their spec.
        if last.replace(Arc::as_ptr(&node.spec)) == Some(Arc::as_ptr(&node.spec)) {
            continue;
        }
        let kind = Kind {
            like: Some(node.name.clone()),
            options: NodeOptions::default(),
            spec: node.spec.template(),
        };
        let empty = kind.empty(cluster);
        let room = machine.as_ref().map_or(node.capacity.slots, |placer| placer.room(&empty).count);
        let (is_misplaced, is_special) = (
            !objections(&empty).is_empty(),
            node.spec.protected || node.spec.restricted || !node.spec.taints.is_empty(),
        );
        kinds.push((
            (is_misplaced, Reverse(room), is_special, kind.price(), Reverse(node.capacity.memory)),
            kind,
        ));
    }
    kinds.sort_by_key(|&(merit, _)| merit);
    let mut distinct: Vec<Kind> = Vec::new();
    for (_, kind) in
        kinds.iter().take_while(|((is_misplaced, Reverse(room), ..), _)| !is_misplaced && *room > 0)
    {
        if distinct.len() < KINDS_TRIED
            && distinct.iter().all(|other| !are_alike(&other.spec, &kind.spec, need))
        {
            distinct.push(kind.clone());
        }
    }
    // Where there are zones, even the copy of a node that has none goes into one.
    let zone = zones::of_group(cluster, group).pop();
    let zoned = |kind: Kind| match zone.as_ref().filter(|_| kind.spec.zone.is_none()) {
        Some(zone) => kind.in_zone(zone),
        None => kind,
    };
    let Some((need, machine)) = need.zip(machine) else {
        return distinct.into_iter().map(zoned).collect();
    };
    if distinct.is_empty() {
        let group = Some(group.clone()).filter(|group| *group != NodeSpec::default().group);
        let options =
            NodeOptions { cores: Some(CORE), memory: Some(GIB), group, ..Default::default() };
        let plain = Kind { like: None, options, spec: NodeSpec::default() };
        distinct.push(kinds.into_iter().next().map_or(plain, |(_, kind)| kind));
    }
    let causes = |node: &Node| [machine.causes(node), objections(node)].concat();
    distinct.into_iter().filter_map(|kind| zoned(kind).mended(cluster, need, causes)).collect()
}
