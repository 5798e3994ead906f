//! The disruption budgets, and how many pods each lets go.

use crate::console::form::Form;
use crate::console::panes::catalog::{Catalog, Kind};
use crate::engine::command::EditVerb;
use crate::engine::{Cluster, Command, Name};
use crate::report::listings::budgets;
use crate::report::page::Table;

pub struct Budget;
pub type Budgets = Catalog<Budget>;

impl Kind for Budget {
    const TITLE: &'static str = "Budgets";
    const PURPOSE: &'static str = "what a drain must leave ready";
    const ADD: &'static str = "add budget";

    fn table(cluster: &Cluster) -> Table {
        budgets::rows(cluster).table()
    }

    fn add(cluster: &Cluster) -> Option<Form> {
        Some(Form::new(cluster, "Add budget".into(), "budget add", None, &[]))
    }

    fn edit(cluster: &Cluster, name: &Name) -> Option<Form> {
        Some(Form::new(cluster, format!("Edit {name}"), "budget set", Some(name.clone()), &[]))
    }

    fn remove(name: Name) -> Option<Command> {
        Some(Command::Budget { verb: EditVerb::Remove, name, options: Default::default() })
    }
}
