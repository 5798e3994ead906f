//! A cluster as a map from its entries to their keys and values, in which versions can be compared.

use indexmap::{IndexMap, IndexSet};

use crate::engine::{Cluster, Name};
use crate::file::write::Writer;
use crate::file::{FORMAT, describe};
use crate::language::codec::Raw;
use crate::language::keys;
use crate::language::text::shown;

/// The keys that say where work runs now. The engine changes them by itself, so a difference in
/// them does not count as somebody's edit.
const PLACEMENT_KEYS: [&str; 7] =
    ["nodes", "pods", "unready", "starting", "start_times", "held", "pending"];

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct EntryId {
    pub section: &'static str,
    /// The tables of settings have no name.
    pub name: Option<Name>,
    /// Consumers of different groups may have the same name.
    group: Option<Name>,
}

/// The keys of an entry that are not at their defaults.
pub type EntryValues = IndexMap<&'static str, Raw>;

impl EntryId {
    /// The table `[cluster]`.
    pub fn settings() -> Self {
        Self { section: "cluster", name: None, group: None }
    }

    pub fn node(name: &str) -> Self {
        Self { section: "node", name: Some(name.into()), group: None }
    }

    /// Each is empty if the entry has none.
    pub fn name_and_group(&self) -> (&str, &str) {
        (self.name.as_deref().unwrap_or(""), self.group.as_deref().unwrap_or(""))
    }

    fn describe(&self) -> String {
        match &self.name {
            Some(name) => format!("{} {}", self.section, shown(name)),
            None => self.section.to_owned(),
        }
    }

    pub fn describe_change(&self, key: &str, from: &EntryValues, to: &EntryValues) -> String {
        let value = |values: &EntryValues| {
            values.get(key).map_or("its default".into(), |value| shown(&value.typed()))
        };
        format!("{}: {key} goes from {} to {}", self.describe(), value(from), value(to))
    }

    pub fn describe_removal(&self) -> String {
        format!("{}: it is removed", self.describe())
    }

    pub fn describe_return(&self) -> String {
        format!("{}: it comes back", self.describe())
    }
}

#[derive(Default)]
pub struct Entries {
    pub by_id: IndexMap<EntryId, EntryValues>,
    /// The default of every key, for each section.
    pub defaults: IndexMap<&'static str, EntryValues>,
}

impl Entries {
    pub fn of(cluster: &Cluster) -> Self {
        let mut entries = Self::default();
        for (section, values) in describe::settings(&cluster.settings) {
            let id = EntryId { section, name: None, group: None };
            entries.by_id.insert(id, values.stated().into_iter().collect());
        }
        for section in describe::sections(cluster) {
            entries.defaults.insert(section.name, section.defaults.all().into_iter().collect());
            for item in section.items.filter(|item| !item.is_implied) {
                let id =
                    EntryId { section: section.name, name: Some(item.name), group: item.group };
                entries.by_id.insert(id, item.values.non_default().into_iter().collect());
            }
        }
        entries
    }

    /// Writes the entries as a cluster file.
    pub fn to_toml(&self) -> String {
        let mut required = self.defaults.clone();
        for (section, defaults) in &mut required {
            defaults.retain(|key, _| must_be_stated(section, key));
        }
        let mut writer = Writer::default();
        for (id, stated) in &self.by_id {
            let mut values = stated.clone();
            for (key, default) in required.get(id.section).into_iter().flatten() {
                values.entry(key).or_insert_with(|| default.clone());
            }
            let values: Vec<_> = values.into_iter().collect();
            match &id.name {
                Some(name) => writer.entry(id.section, name, &values),
                None => writer.table(id.section, &values),
            }
        }
        format!("format = {FORMAT}\n{}", writer.finish())
    }
}

/// Whether a key is stated even at its default. A node needs its size, and no work may take a value
/// from a profile or shape that somebody else has changed.
fn must_be_stated(section: &str, key: &str) -> bool {
    match section {
        "node" => matches!(key, "cores" | "memory"),
        "domain" => keys::find(keys::PROFILE, key).is_some(),
        "job" => keys::find(keys::SHAPE, key).is_some(),
        _ => false,
    }
}

/// Takes work off its nodes, so that the engine places it again.
pub fn unpin(values: &mut EntryValues) {
    values.retain(|key, _| !["nodes", "pods", "start_times"].contains(key));
}

pub fn differing_keys(a: &EntryValues, b: &EntryValues) -> IndexSet<&'static str> {
    a.keys().chain(b.keys()).copied().filter(|key| a.get(key) != b.get(key)).collect()
}

/// The differing keys that somebody must have edited, since the engine does not change them.
pub fn edited_keys(before: &EntryValues, after: &EntryValues) -> IndexSet<&'static str> {
    let mut keys = differing_keys(before, after);
    keys.retain(|key| !PLACEMENT_KEYS.contains(key));
    keys
}
