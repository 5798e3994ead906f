//! Adds, changes and removes reservations.

use std::sync::Arc;

use crate::engine::change::Change;
use crate::engine::model::command::EditVerb;
use crate::engine::model::event::EventKind;
use crate::engine::model::job::Job;
use crate::engine::model::refusal::{Invalid, Kind};
use crate::engine::model::reservation::{ReservationOptions, ReservationSpec};
use crate::engine::model::spec::Spec;
use crate::engine::{Name, Refusal};

impl Change<'_> {
    /// A new reservation begins now, unless it states `from`. A reservation that a job names cannot
    /// be removed.
    pub fn edit_reservation(
        &mut self,
        verb: EditVerb,
        name: &Name,
        options: &ReservationOptions,
    ) -> Result<(), Refusal> {
        let cluster = &self.cluster;
        let kind = Kind::Reservation;
        let (spec, event) = match (verb, cluster.catalog.reservations.get(name)) {
            (EditVerb::Add, Some(_)) => return Err(Refusal::Exists { kind, name: name.clone() }),
            (EditVerb::Set | EditVerb::Remove, None) => return Err(Refusal::not_found(kind, name)),
            (EditVerb::Add, None) => {
                let defaults =
                    ReservationSpec { from: cluster.settings.clock, ..Default::default() };
                (Some(defaults.with(options)), EventKind::ObjectAdded)
            }
            (EditVerb::Set, Some(old)) => (Some(old.with(options)), EventKind::ObjectChanged),
            (EditVerb::Remove, Some(_)) => {
                let is_in_it = |job: &&Job| job.spec.reservation.as_ref() == Some(name);
                if let Some(job) = cluster.jobs.values().find(is_in_it) {
                    return Err(
                        Invalid::InUse { kind, name: name.clone(), by: job.name.clone() }.into()
                    );
                }
                (None, EventKind::ObjectRemoved)
            }
        };
        let spec = spec.map(|spec| spec.resolved(&cluster.settings));
        for node in options.nodes.iter().flatten() {
            cluster.node_id(node)?;
        }
        if spec.as_ref().is_some_and(|spec| spec.nodes.is_empty() || spec.to.now <= spec.from.now) {
            return Err(Invalid::EmptyReservation.into());
        }

        let reservations = &mut Arc::make_mut(&mut self.cluster.catalog).reservations;
        match spec {
            Some(spec) => reservations.insert(name.clone(), spec),
            None => reservations.remove(name),
        };
        // The line that a job waits in depends on whether there are reservations.
        self.requeue_all();
        self.unsettled.queue = true;
        self.record_event(event, name, None);
        Ok(())
    }
}
