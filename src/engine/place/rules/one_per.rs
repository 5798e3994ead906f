//! The rule that each replica of a domain, and each task of a gang, needs a node of its own. Under
//! zone spread, each replica needs a zone of its own too.

use std::collections::BTreeMap;
use std::hash::Hash;

use crate::engine::model::ask::{Ask, Sizing, WorkId};
use crate::engine::model::domain::Spread;
use crate::engine::model::node::{Node, Place};
use crate::engine::model::work::Cause;
use crate::engine::place::room::Room;
use crate::engine::place::rules::{Concern, Filter, pass_or_fail};
use crate::engine::{Cluster, Name};

pub struct OnePer {
    id: Option<WorkId>,
    /// How many of the work's replicas or tasks each node has.
    hosts: BTreeMap<Name, i64>,
    /// How many of the work's replicas each zone has. `None` unless the domain is spread over
    /// zones.
    zones: Option<BTreeMap<Place, i64>>,
}

impl<'a> Filter<'a> for OnePer {
    const CONCERN: Concern = Concern::Siblings;

    fn inputs(ask: Ask<'a>) -> impl Hash + PartialEq {
        match ask.size {
            Sizing::Replica(spec) => Some(spec.spread),
            Sizing::Task(spec) => spec.gang.then_some(Spread::Node),
        }
    }

    fn prepare(cluster: &'a Cluster, ask: Ask<'a>) -> Option<Self> {
        let by_zone = match ask.size {
            Sizing::Replica(spec) => spec.spread == Spread::Zone,
            Sizing::Task(spec) if spec.gang => false,
            Sizing::Task(_) => return None,
        };
        let mut rule =
            Self { id: ask.id, hosts: BTreeMap::new(), zones: by_zone.then(BTreeMap::new) };
        for host in ask.id.into_iter().flat_map(|id| cluster.hosts(id)) {
            rule.suppose(ask, &cluster.nodes[host], 1);
        }
        Some(rule)
    }

    fn room(&self, node: &Node, report: &mut impl FnMut(Cause)) -> Room<'a> {
        let on_node = self.hosts.get(&node.name).copied().unwrap_or(0);
        let in_zone =
            self.zones.as_ref().and_then(|zones| zones.get(&node.zone())).copied().unwrap_or(0);
        let own_node = pass_or_fail((on_node > 0).then_some(Cause::HasReplica), report);
        own_node.least(pass_or_fail((in_zone > on_node).then_some(Cause::ZoneTaken), report))
    }

    fn admits_zone(&self, zone: &Name) -> bool {
        self.zones
            .as_ref()
            .and_then(|zones| zones.get(&Place::Named(zone.clone())))
            .is_none_or(|&hosts| hosts <= 0)
    }

    fn suppose(&mut self, work: Ask<'_>, node: &Node, by: i64) {
        if work.id == self.id {
            *self.hosts.entry(node.name.clone()).or_default() += by;
            if let Some(zones) = &mut self.zones {
                *zones.entry(node.zone()).or_default() += by;
            }
        }
    }
}
