//! The settings of the cluster, and its limits for each user.

use crate::console::form::Form;
use crate::console::panes::catalog::{Catalog, Kind};
use crate::engine::settings::Spec;
use crate::engine::{Cluster, Command, Name};
use crate::language::grammar::setting_names;
use crate::language::keys;
use crate::language::keys::KeyInfo;
use crate::report::page::{Table, Tone, left};

/// With its present value.
fn find(cluster: &Cluster, name: &str) -> Option<(KeyInfo, String)> {
    let key = name
        .strip_prefix("limits.")
        .map_or(keys::find(keys::CLUSTER, name), |limit| keys::find(keys::LIMITS, limit))?;
    Some((
        key.info,
        (key.get)(&cluster.settings.options()).map(|value| value.typed()).unwrap_or_default(),
    ))
}

pub struct Setting;
pub type Settings = Catalog<Setting>;

impl Kind for Setting {
    const TITLE: &'static str = "Settings";
    const PURPOSE: &'static str = "of the whole cluster";
    const ADD: &'static str = "";

    fn table(cluster: &Cluster) -> Table {
        let mut table = Table::new(&[left("setting"), left("value"), left("meaning")]);
        for (name, (key, value)) in setting_names()
            .into_iter()
            .filter_map(|name| Some((name.clone(), find(cluster, &name)?)))
        {
            table.row(Tone::Plain, vec![name, value.chars().take(24).collect(), key.help.into()]);
        }
        table
    }

    fn add(_: &Cluster) -> Option<Form> {
        None
    }

    fn edit(cluster: &Cluster, name: &Name) -> Option<Form> {
        find(cluster, name).map(|(key, value)| Form::setting(cluster, name, key, value))
    }

    fn remove(_: Name) -> Option<Command> {
        None
    }
}
