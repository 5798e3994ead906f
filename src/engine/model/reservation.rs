//! Nodes, or some of their cores, that are kept for a time for the jobs that name them.

use crate::engine::model::caveats::Caveat;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::limits;
use crate::engine::model::node::Node;
use crate::engine::model::spec::spec;
use crate::engine::model::units::{CORE, Clock, Milli, Name, Time};

spec!(ReservationSpec, ReservationOptions {
    nodes: Vec<Name> = Vec::new(),
    from: Clock = Clock { now: 0, offset_minutes: 0 },
    to: Clock = Clock { now: limits::LAST_TIME, offset_minutes: 0 },
    cores: Option<Milli> = None,
    cores_of: Vec<(Name, u64)> = Vec::new(),
    users: Vec<Name> = Vec::new(),
    accounts: Vec<Name> = Vec::new(),
    unmodelled: Vec<Caveat> = Vec::new(),
});

impl ReservationSpec {
    /// `None` if it keeps the whole node.
    pub fn cores_on(&self, node: &Node) -> Option<Milli> {
        self.cores_of
            .iter()
            .find(|(name, _)| *name == node.name)
            .map(|(_, cores)| cores * CORE)
            .or(self.cores)
    }

    /// With no end stated, it outlasts even a task that never ends.
    pub fn end(&self) -> Time {
        if self.to.now < limits::LAST_TIME { self.to.now } else { Time::MAX }
    }
}

impl Cluster {
    /// Those that are not over.
    pub fn reservations_on<'a>(
        &'a self,
        node: &'a Node,
    ) -> impl Iterator<Item = (&'a Name, &'a ReservationSpec)> {
        self.catalog
            .reservations
            .iter()
            .filter(|(_, it)| it.to.now > self.now() && it.nodes.contains(&node.name))
    }

    /// When one next begins or ends, if anything waits that this could let in.
    pub(in crate::engine) fn next_reservation(&self) -> Option<Time> {
        let edges = self.catalog.reservations.values().flat_map(|it| [it.from.now, it.to.now]);
        edges
            .filter(|&at| at > self.now() && at < limits::LAST_TIME && self.waiting_tasks() > 0)
            .min()
    }
}
