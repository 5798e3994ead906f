//! The groups: nodes set apart for their own work.

use crate::console::form::Form;
use crate::console::panes::catalog::{Catalog, Kind};
use crate::engine::{Cluster, Command, Name};
use crate::report::listings::groups;
use crate::report::page::Table;

pub struct Group;
pub type Groups = Catalog<Group>;

impl Kind for Group {
    const TITLE: &'static str = "Groups";
    const PURPOSE: &'static str = "nodes set apart for their own work";
    const ADD: &'static str = "add group";

    fn table(cluster: &Cluster) -> Table {
        groups::rows(cluster).table()
    }

    fn add(cluster: &Cluster) -> Option<Form> {
        Some(Form::new(cluster, "Add group".into(), "group add", None, &["nodes"]))
    }

    fn edit(cluster: &Cluster, name: &Name) -> Option<Form> {
        Some(Form::new(cluster, format!("Edit {name}"), "group set", Some(name.clone()), &[]))
    }

    /// A group ends when its last node leaves it.
    fn remove(_: Name) -> Option<Command> {
        None
    }
}
