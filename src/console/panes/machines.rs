//! The machines: kinds of node that could be bought.

use crate::console::form::Form;
use crate::console::panes::catalog::{Catalog, Kind};
use crate::engine::command::EditVerb;
use crate::engine::{Cluster, Command, Name};
use crate::report::listings::machines;
use crate::report::page::Table;

const FIRST: &[&str] = &["cores", "memory", "price", "gpus", "storage"];

pub struct Machine;
pub type Machines = Catalog<Machine>;

impl Kind for Machine {
    const TITLE: &'static str = "Machines";
    const PURPOSE: &'static str = "kinds of node to buy";
    const ADD: &'static str = "add machine";

    fn table(cluster: &Cluster) -> Table {
        machines::rows(cluster).table()
    }

    fn add(cluster: &Cluster) -> Option<Form> {
        Some(Form::new(cluster, "Add machine".into(), "machine add", None, FIRST))
    }

    fn edit(cluster: &Cluster, name: &Name) -> Option<Form> {
        Some(Form::new(cluster, format!("Edit {name}"), "machine set", Some(name.clone()), FIRST))
    }

    fn remove(name: Name) -> Option<Command> {
        Some(Command::Machine { verb: EditVerb::Remove, name, options: Default::default() })
    }
}
