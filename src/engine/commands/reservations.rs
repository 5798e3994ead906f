//! Adds, changes and removes reservations.

use std::sync::Arc;

use crate::engine::change::Change;
use crate::engine::model::command::EditVerb;
use crate::engine::model::event::EventKind;
use crate::engine::model::refusal::{Invalid, Kind, Refusal};
use crate::engine::model::reservation::{ReservationOptions, ReservationSpec};
use crate::engine::model::spec::Spec;
use crate::engine::model::units::Name;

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
        self.record_event(event, name, None);
        Ok(())
    }
}
