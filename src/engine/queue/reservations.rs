//! Nodes, or some of their cores, that are kept for a time for the jobs that name them.

use std::sync::Arc;

use crate::engine::caveats::Caveat;
use crate::engine::change::Change;
use crate::engine::command::EditVerb;
use crate::engine::event::EventKind;
use crate::engine::jobs::Job;
use crate::engine::node::Node;
use crate::engine::queue::{Agenda, Wait};
use crate::engine::refusal::{Invalid, Kind};
use crate::engine::settings::Spec;
use crate::engine::spec::spec;
use crate::engine::table::NodeId;
use crate::engine::units::{CORE, Clock, Milli, Time};
use crate::engine::{Cluster, Name, Refusal, limits};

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

    /// What keeps a task of the job off one of these nodes, which have room for it.
    pub(in crate::engine) fn reserved_against(
        &self,
        job: &Job,
        nodes: impl IntoIterator<Item = NodeId>,
    ) -> Option<Wait> {
        if self.catalog.reservations.is_empty() {
            return None;
        }
        let (mut agenda, nodes) =
            (Agenda::new(self, &job.spec.group), nodes.into_iter().collect::<Vec<_>>());
        let mut runs = nodes.chunk_by(|a, b| a == b);
        let node = runs.find(|run| agenda.room_now(self, job, run[0]) < run.len() as u64)?[0];
        let first = || self.reservations_on(&self.nodes[node]).min_by_key(|(_, it)| it.from.now);
        job.spec
            .reservation
            .clone()
            .map(Wait::Outside)
            .or_else(|| first().map(|(name, _)| Wait::Reserved(name.clone())))
    }
}

impl Change<'_> {
    pub(in crate::engine) fn edit_reservation(
        &mut self,
        verb: EditVerb,
        name: &Name,
        options: &ReservationOptions,
    ) -> Result<(), Refusal> {
        let (cluster, kind) = (&self.cluster, Kind::Reservation);
        let user = || cluster.jobs.values().find(|job| job.spec.reservation.as_ref() == Some(name));
        let (spec, event) = match (verb, cluster.catalog.reservations.get(name)) {
            (EditVerb::Add, Some(_)) => return Err(Refusal::Exists { kind, name: name.clone() }),
            (EditVerb::Set | EditVerb::Remove, None) => return Err(Refusal::not_found(kind, name)),
            (EditVerb::Remove, _) if let Some(job) = user() => {
                return Err(
                    Invalid::InUse { kind, name: name.clone(), by: job.name.clone() }.into()
                );
            }
            (EditVerb::Add, None) => (
                Some(
                    ReservationSpec { from: cluster.settings.clock, ..Default::default() }
                        .with(options),
                ),
                EventKind::ObjectAdded,
            ),
            (EditVerb::Set, Some(old)) => (Some(old.with(options)), EventKind::ObjectChanged),
            (EditVerb::Remove, _) => (None, EventKind::ObjectRemoved),
        };
        options.nodes.iter().flatten().try_for_each(|node| cluster.node_id(node).map(drop))?;
        if spec.as_ref().is_some_and(|it| it.nodes.is_empty() || it.to.now <= it.from.now) {
            return Err(Invalid::EmptyReservation.into());
        }
        let reservations = &mut Arc::make_mut(&mut self.cluster.catalog).reservations;
        reservations.remove(name);
        reservations.extend(spec.map(|spec| (name.clone(), spec)));
        self.requeue_all();
        self.unsettled.queue = true;
        self.tell(event, name, None);
        Ok(())
    }
}
