//! Slurm's partitions.

use crate::console::form::Form;
use crate::console::panes::catalog::{Catalog, Kind};
use crate::engine::{Cluster, Command, Name};
use crate::report::listings::partitions;
use crate::report::page::Table;

pub struct Partition;
pub type Partitions = Catalog<Partition>;

impl Kind for Partition {
    const TITLE: &'static str = "Partitions";
    const PURPOSE: &'static str = "sets of nodes, with their limits";
    const ADD: &'static str = "";

    fn table(cluster: &Cluster) -> Table {
        partitions::rows(cluster).table()
    }

    fn add(_: &Cluster) -> Option<Form> {
        None
    }

    fn edit(cluster: &Cluster, name: &Name) -> Option<Form> {
        Some(Form::new(cluster, format!("Edit {name}"), "partition set", Some(name.clone()), &[]))
    }

    fn remove(_: Name) -> Option<Command> {
        None
    }
}
