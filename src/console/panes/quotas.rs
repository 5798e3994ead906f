//! The quotas: caps on what some work may take.

use crate::console::form::Form;
use crate::console::panes::catalog::{Catalog, Kind};
use crate::engine::command::EditVerb;
use crate::engine::{Cluster, Command, Name};
use crate::report::listings::quotas;
use crate::report::page::Table;

pub struct Quota;
pub type Quotas = Catalog<Quota>;

impl Kind for Quota {
    const TITLE: &'static str = "Quotas";
    const PURPOSE: &'static str = "caps on what some work may take";
    const ADD: &'static str = "add quota";

    fn table(cluster: &Cluster) -> Table {
        quotas::rows(cluster).table()
    }

    fn add(cluster: &Cluster) -> Option<Form> {
        Some(Form::new(cluster, "Add quota".into(), "quota add", None, &[]))
    }

    fn edit(cluster: &Cluster, name: &Name) -> Option<Form> {
        Some(Form::new(cluster, format!("Edit {name}"), "quota set", Some(name.clone()), &[]))
    }

    fn remove(name: Name) -> Option<Command> {
        Some(Command::Quota { verb: EditVerb::Remove, name, options: Default::default() })
    }
}
