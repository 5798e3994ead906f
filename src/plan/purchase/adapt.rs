//! Changes an offer's size, labels, tags and taints until a new node of it would take some work.

use crate::engine::model::labels::{
    HOSTNAME, LabelTest, NODE, Requirement, TOPOLOGY_ZONE, ZONE, means_zone,
};
use crate::engine::model::ledger::Resource;
use crate::engine::model::limits;
use crate::engine::model::node::{HOST_TAG, Mode, Node};
use crate::engine::model::shortage::OwnedAsk;
use crate::engine::model::units::{CORE, GIB};
use crate::engine::model::work::{Cause, Quantity};
use crate::engine::{Cluster, Name};
use crate::plan::purchase::offer::MachineOffer;
use crate::plan::purchase::zones;

/// The most changes that are made to one offer. Each doubling of a size is one.
const MAX_CHANGES: usize = 128;

/// Twice the amount, as a whole number of `unit`s and no more than `max`.
fn doubled(amount: u64, unit: u64, max: u64) -> u64 {
    amount.saturating_mul(2).next_multiple_of(unit).clamp(unit, max)
}

/// A value of this label that no node has.
fn unused_value(cluster: &Cluster, key: &str) -> Option<Name> {
    if means_zone(key) {
        return zones::unused_names(cluster).next();
    }
    let mut values = (1u64..).map(|number| Name::from(format!("new{number}")));
    values.find(|value| cluster.nodes.values().all(|node| node.label(key) != Some(value)))
}

impl MachineOffer {
    /// Removes one cause after another, until `causes` finds none on a new node. `None` if there is
    /// a cause that no new node can avoid.
    pub(super) fn adapted(
        mut self,
        cluster: &Cluster,
        need: &OwnedAsk,
        causes: &dyn Fn(&Node) -> Vec<Cause>,
    ) -> Option<Self> {
        for _ in 0..MAX_CHANGES {
            let node = self.new_node(cluster);
            let Some(cause) = causes(&node).into_iter().next() else { return Some(self) };
            self.address(cause, &node, cluster, need)?;
        }
        None
    }

    /// Makes one change against a cause for which `node`, a new node of this offer, turns the work
    /// away. `None` if no change helps.
    fn address(
        &mut self,
        cause: Cause,
        node: &Node,
        cluster: &Cluster,
        need: &OwnedAsk,
    ) -> Option<()> {
        let ask = need.ask();
        match cause {
            Cause::NotAllowed if ask.on.is_empty() => self.changes.restricted = Some(false),
            Cause::NotAllowed => {
                let tag = ask.on.iter().find(|tag| !tag.starts_with(HOST_TAG))?;
                self.changes.tags = Some(vec![tag.clone()]);
            }
            Cause::NotSelected => {
                let selectors = [&ask.work.selector].into_iter().chain(ask.work.where_any.first());
                let mut requirements = selectors.flat_map(|selector| &*selector.0);
                let unmet =
                    requirements.find(|wanted| !wanted.check.passes(node.label(&wanted.key)))?;
                self.meet(unmet, cluster, &node.spec.group)?;
            }
            Cause::Tainted(taint) => {
                let mut taints = node.spec.taints.clone();
                taints.retain(|other| *other != taint);
                self.changes.taints = Some(taints);
            }
            Cause::Mode => self.changes.mode = Some(Mode::Mixed),
            Cause::Short { resource, .. } => self.enlarge(resource, node),
            Cause::TooFewCpus { .. } => {
                self.enlarge(Resource::Threads, node);
                if let Some(cpus) = node.spec.logical_cpus {
                    self.changes.logical_cpus =
                        Some(Some(doubled(cpus, CORE, limits::COUNT * CORE)));
                }
            }
            Cause::Lacks { resource, need, .. } => {
                self.add_resource(resource, need, node, cluster)?
            }
            Cause::KeptApart { rule, .. } => {
                self.set_label(&rule.over, unused_value(cluster, &rule.over))?
            }
            Cause::Uneven { over, .. } => self.set_label(&over, unused_value(cluster, &over))?,
            // No key of a new node is known to cure any other cause.
            _ => return None,
        }
        Some(())
    }

    fn enlarge(&mut self, resource: Resource, node: &Node) {
        let (spec, changes) = (&node.spec, &mut self.changes);
        match resource {
            Resource::Memory if spec.cgroup_limit.is_some() => changes.cgroup_limit = Some(None),
            Resource::Memory => changes.memory = Some(doubled(spec.memory, GIB, limits::SIZE)),
            Resource::Threads => {
                changes.cores = Some(doubled(spec.cores, CORE, limits::COUNT * CORE))
            }
            Resource::Slots => {
                changes.slots = Some(Some(doubled(node.capacity.slots, 1, limits::COUNT)))
            }
            Resource::Gpus => changes.gpus = Some(doubled(spec.gpus, 1, limits::COUNT)),
            Resource::Storage => changes.storage = Some(doubled(spec.storage, GIB, limits::SIZE)),
        }
    }

    /// Gives the node as much of a named resource as any node has, or as is needed if that is more.
    /// `None` if the cluster measures the resource in another unit.
    fn add_resource(
        &mut self,
        name: Name,
        need: Quantity,
        node: &Node,
        cluster: &Cluster,
    ) -> Option<()> {
        if cluster.in_other_unit(&name, need).is_some() {
            return None;
        }
        let existing = cluster.nodes.values().filter_map(|node| node.spec.resources.get(&name));
        let values = existing.filter(|has| has.is_size == need.is_size).map(|has| has.value);
        let value = values.fold(need.value, u64::max);
        let mut resources = node.spec.resources.clone();
        resources.insert(name, Quantity { value, ..need });
        self.changes.resources = Some(resources);
        Some(())
    }

    /// Sets or removes a label so that the node meets one requirement of a selector.
    fn meet(
        &mut self,
        Requirement { key, check }: &Requirement,
        cluster: &Cluster,
        group: &Name,
    ) -> Option<()> {
        let value = match check {
            LabelTest::In(values) => Some(values.first()?.clone()),
            LabelTest::Exists => Some("true".into()),
            LabelTest::NotIn(_) if means_zone(key) => {
                let mut existing = zones::of_group(cluster, group).into_iter();
                existing
                    .find(|zone| check.passes(Some(zone)))
                    .or_else(|| unused_value(cluster, key))
            }
            LabelTest::NotIn(_) | LabelTest::Absent => None,
            LabelTest::Above(bound) => Some(bound.checked_add(1)?.to_string().into()),
            LabelTest::Below(bound) => Some(bound.checked_sub(1)?.to_string().into()),
        };
        self.set_label(key, value)
    }

    /// Sets a label, or removes it if there is no value. `None` for a label that holds the node's
    /// name, since a new node cannot take another's.
    fn set_label(&mut self, key: &Name, value: Option<Name>) -> Option<()> {
        match &**key {
            NODE | HOSTNAME => return None,
            ZONE | TOPOLOGY_ZONE => self.changes.zone = Some(value),
            _ => {
                let labels = self.changes.labels.get_or_insert_with(|| self.spec.labels.clone());
                labels.remove(key);
                labels.extend(value.map(|value| (key.clone(), value)));
            }
        }
        Some(())
    }
}
