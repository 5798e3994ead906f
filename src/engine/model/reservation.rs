//! Reservations, which keep nodes or some of their cores for a time. Only the jobs that name a
//! reservation may run in it.

use crate::engine::model::caveats::Caveat;
use crate::engine::model::limits;
use crate::engine::model::node::Node;
use crate::engine::model::settings::Settings;
use crate::engine::model::spec::spec;
use crate::engine::model::units::{CORE, Clock, Milli, Time};
use crate::engine::{Cluster, Name};

spec!(
    /// The keys of a reservation.
    ReservationSpec,
    ReservationOptions {
        nodes: Vec<Name> = Vec::new(),
        from: Clock = Clock::utc(0),
        to: Clock = Clock::utc(limits::LAST_TIME),
        /// How many cores are kept on each node. If it is `None`, the nodes are kept whole.
        cores: Option<Milli> = None,
        /// Whole cores on single nodes, which replace `cores` there.
        cores_of: Vec<(Name, u64)> = Vec::new(),
        /// The partition of a job in the reservation that names none.
        partition: Option<Name> = None,
        /// The users that `sbatch` lets in. An empty list lets in all, and `-NAME` shuts one out.
        users: Vec<Name> = Vec::new(),
        /// The accounts that `sbatch` lets in, written like `users`.
        accounts: Vec<Name> = Vec::new(),
        unmodelled: Vec<Caveat> = Vec::new(),
    }
);

impl ReservationSpec {
    /// The same reservation, with an offset for each time that was stated without one.
    pub fn resolved(self, settings: &Settings) -> Self {
        Self { from: settings.resolve(self.from), to: settings.resolve(self.to), ..self }
    }

    /// The cores that are kept on one of the reserved nodes. It is `None` if the node is kept
    /// whole.
    pub fn cores_on(&self, node: &Node) -> Option<Milli> {
        self.cores_of
            .iter()
            .find(|(name, _)| *name == node.name)
            .map(|(_, cores)| cores * CORE)
            .or(self.cores)
    }

    /// When the reservation ends. One with no stated end outlasts even a task that never ends.
    pub fn end(&self) -> Time {
        if self.to.now < limits::LAST_TIME { self.to.now } else { Time::MAX }
    }
}

impl Cluster {
    /// The current and future reservations of a node.
    pub fn reservations_on<'a>(
        &'a self,
        node: &'a Node,
    ) -> impl Iterator<Item = (&'a Name, &'a ReservationSpec)> {
        self.catalog.reservations.iter().filter(|(_, reservation)| {
            reservation.to.now > self.now() && reservation.nodes.contains(&node.name)
        })
    }

    /// When a reservation next begins or ends. It is `None` if no task waits, because only a
    /// waiting task could be affected.
    pub(in crate::engine) fn next_reservation(&self) -> Option<Time> {
        let reservations = self.catalog.reservations.values();
        let edges = reservations.flat_map(|reservation| [reservation.from.now, reservation.to.now]);
        let next = edges.filter(|&time| time > self.now() && time < limits::LAST_TIME).min()?;
        (self.waiting_tasks() > 0).then_some(next)
    }
}
