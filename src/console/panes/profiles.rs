//! The profiles: starting values for domains.

use crate::console::form::Form;
use crate::console::panes::catalog::{Catalog, Kind};
use crate::engine::command::EditVerb;
use crate::engine::{Cluster, Command, Name};
use crate::report::listings::profiles;
use crate::report::page::Table;

pub struct Profile;
pub type Profiles = Catalog<Profile>;

impl Kind for Profile {
    const TITLE: &'static str = "Profiles";
    const PURPOSE: &'static str = "starting values for domains";
    const ADD: &'static str = "add profile";

    fn table(cluster: &Cluster) -> Table {
        profiles::rows(cluster).table()
    }

    fn add(cluster: &Cluster) -> Option<Form> {
        Some(Form::new(cluster, "Add profile".into(), "profile add", None, &[]))
    }

    fn edit(cluster: &Cluster, name: &Name) -> Option<Form> {
        Some(Form::new(cluster, format!("Edit {name}"), "profile set", Some(name.clone()), &[]))
    }

    fn remove(name: Name) -> Option<Command> {
        Some(Command::Profile { verb: EditVerb::Remove, name, options: Default::default() })
    }
}
