//! The shapes: named sizes of task.

use crate::console::form::Form;
use crate::console::panes::catalog::{Catalog, Kind};
use crate::engine::command::EditVerb;
use crate::engine::{Cluster, Command, Name};
use crate::report::listings::shapes;
use crate::report::page::Table;

pub struct Shape;
pub type Shapes = Catalog<Shape>;

impl Kind for Shape {
    const TITLE: &'static str = "Shapes";
    const PURPOSE: &'static str = "named sizes of task";
    const ADD: &'static str = "add shape";

    fn table(cluster: &Cluster) -> Table {
        shapes::rows(cluster).table()
    }

    fn add(cluster: &Cluster) -> Option<Form> {
        Some(Form::new(cluster, "Add shape".into(), "shape add", None, &[]))
    }

    fn edit(cluster: &Cluster, name: &Name) -> Option<Form> {
        Some(Form::new(cluster, format!("Edit {name}"), "shape set", Some(name.clone()), &[]))
    }

    fn remove(name: Name) -> Option<Command> {
        Some(Command::Shape { verb: EditVerb::Remove, name, options: Default::default() })
    }
}
