//! The reservations: nodes that are kept for a time.

use crate::console::form::Form;
use crate::console::panes::catalog::{Catalog, Kind};
use crate::engine::command::EditVerb;
use crate::engine::{Cluster, Command, Name};
use crate::report::listings::reservations;
use crate::report::page::Table;

pub struct Reservation;
pub type Reservations = Catalog<Reservation>;

impl Kind for Reservation {
    const TITLE: &'static str = "Reservations";
    const PURPOSE: &'static str = "nodes kept for a time";
    const ADD: &'static str = "reserve";

    fn table(cluster: &Cluster) -> Table {
        reservations::rows(cluster).table()
    }

    fn add(cluster: &Cluster) -> Option<Form> {
        Some(Form::new(cluster, "Add reservation".into(), "reservation add", None, &[]))
    }

    fn edit(cluster: &Cluster, name: &Name) -> Option<Form> {
        Some(Form::new(cluster, format!("Edit {name}"), "reservation set", Some(name.clone()), &[]))
    }

    fn remove(name: Name) -> Option<Command> {
        Some(Command::Reservation { verb: EditVerb::Remove, name, options: Default::default() })
    }
}
