//! The host port rule: only one replica or task on a node can have each port.

use std::collections::BTreeMap;
use std::hash::Hash;

use crate::engine::model::ask::Ask;
use crate::engine::model::node::Node;
use crate::engine::model::work::{Cause, HOST_PORT, Port};
use crate::engine::place::room::Room;
use crate::engine::place::rules::{Concern, Filter};
use crate::engine::{Cluster, Name};

pub struct Ports<'a> {
    cluster: &'a Cluster,
    wanted: &'a [Port],
    /// For each node's name and port, how many holders the placer has added in supposition. The
    /// figure is negative for holders that it has taken away.
    supposed: BTreeMap<(Name, &'a Port), i64>,
}

fn uses_port(work: Ask<'_>, port: &Port) -> bool {
    work.work.ports.iter().any(|held| held.clashes_with(port))
}

impl<'a> Ports<'a> {
    fn is_taken(&self, node: &Node, port: &'a Port) -> bool {
        let residents = self
            .cluster
            .nodes
            .id(&node.name)
            .into_iter()
            .flat_map(|id| self.cluster.residents_on(id));
        let holders =
            residents.filter(|&resident| uses_port(self.cluster.ask_of(resident), port)).count();
        holders as i64 + self.supposed.get(&(node.name.clone(), port)).unwrap_or(&0) > 0
    }
}

impl<'a> Filter<'a> for Ports<'a> {
    const CONCERN: Concern = Concern::Neighbours;

    fn inputs(ask: Ask<'a>) -> impl Hash + PartialEq {
        &ask.work.ports
    }

    fn prepare(cluster: &'a Cluster, ask: Ask<'a>) -> Option<Self> {
        (!ask.work.ports.is_empty()).then(|| Self {
            cluster,
            wanted: &ask.work.ports,
            supposed: BTreeMap::new(),
        })
    }

    fn room(&self, node: &Node, report: &mut impl FnMut(Cause)) -> Room<'a> {
        let taken = self.wanted.iter().find(|port| self.is_taken(node, port));
        if let Some(port) = taken {
            report(Cause::PortTaken(port.clone()));
        }
        // The first replica or task takes the ports, so there is never room for a second.
        Room { count: taken.is_none().into(), limiting_resource: Some(HOST_PORT) }
    }

    fn suppose(&mut self, work: Ask<'_>, node: &Node, by: i64) {
        for port in self.wanted.iter().filter(|port| uses_port(work, port)) {
            *self.supposed.entry((node.name.clone(), port)).or_default() += by;
        }
    }
}
