//! Two lines of work that began at one cluster, brought together entry by entry and key by key.
//!
//! Commands are replayed where there are any. This is for what no command stands for, such as an
//! undo past a save.

use std::fmt::Write;

use indexmap::{IndexMap, IndexSet};

use crate::engine::settings::{DEFAULT, Spec};
use crate::engine::{CancelToken, Cluster, Name};
use crate::file::describe::{Item, Order, Sink};
use crate::file::{FORMAT, InvalidFile, describe, state, write};
use crate::language::codec::Raw;
use crate::language::keys;
use crate::language::keys::Keys;
use crate::language::text::shown;

/// Where work is now. The engine changes this by itself, so a difference in it alone is nobody's
/// edit.
const PLACEMENT: [&str; 6] = ["nodes", "pods", "unready", "starting", "held", "pending"];

#[derive(Clone, PartialEq, Eq, Hash)]
struct Id {
    section: &'static str,
    /// None for the settings.
    name: Option<Name>,
    /// Each group has its own consumers.
    group: Option<String>,
}

/// The keys that are not at their defaults.
type Values = IndexMap<&'static str, Raw>;

#[derive(Default)]
struct Entries {
    values: IndexMap<Id, Values>,
    defaults: IndexMap<&'static str, Values>,
}

impl Id {
    fn words(&self) -> String {
        let name = self.name.as_ref().map(|name| format!(" {}", shown(name))).unwrap_or_default();
        format!("{}{name}", self.section)
    }

    fn changed(&self, key: &str, newer: &Values, instead: &Values) -> String {
        let value = |values: &Values| {
            values.get(key).map_or("its default".into(), |value| shown(&value.typed()))
        };
        format!("{}: {key} goes from {} to {}", self.words(), value(newer), value(instead))
    }

    fn removed_or_back(&self, is_back: bool) -> String {
        format!("{}: it {}", self.words(), if is_back { "comes back" } else { "is removed" })
    }
}

impl Entries {
    fn of(cluster: &Cluster) -> Self {
        let mut entries = Self::default();
        for (section, keys) in [("cluster", keys::CLUSTER), ("limits", keys::LIMITS)] {
            let values = keys::stated(keys, &describe::stated_settings(&cluster.settings))
                .into_iter()
                .collect();
            entries.values.insert(Id { section, name: None, group: None }, values);
        }
        describe::sections(cluster, &mut entries);
        entries
    }

    /// Every key is stated, so that no entry takes a value from a profile or shape that the other
    /// side changed.
    fn text(&self) -> String {
        let mut text = format!("format = {FORMAT}\n");
        for (id, values) in &self.values {
            let _ = match &id.name {
                Some(name) => writeln!(text, "[[{}]]\nname = {}", id.section, write::string(name)),
                None => writeln!(text, "[{}]", id.section),
            };
            let unstated = self
                .defaults
                .get(id.section)
                .into_iter()
                .flatten()
                .filter(|(key, _)| !values.contains_key(*key));
            for (key, value) in values.iter().chain(unstated) {
                let _ = writeln!(text, "{key} = {}", write::value(value));
            }
        }
        text
    }
}

impl Sink for Entries {
    fn section<S: Spec + PartialEq>(
        &mut self,
        section: &'static str,
        order: Order,
        keys: Keys<S::Options>,
        items: impl Iterator<Item = Item<S>>,
    ) {
        let plain = S::default();
        self.defaults.insert(section, keys::stated(keys, &plain.options()).into_iter().collect());
        for item in items.filter(|item| !item.implied) {
            let values: Values =
                keys::stated(keys, &item.spec.beyond(&plain)).into_iter().collect();
            let group = (order == Order::Paths)
                .then(|| values.get("group").map_or(DEFAULT.into(), Raw::typed));
            self.values.insert(Id { section, name: Some(item.name), group }, values);
        }
    }
}

fn differing(a: &Values, b: &Values) -> IndexSet<&'static str> {
    a.keys().chain(b.keys()).copied().filter(|key| a.get(key) != b.get(key)).collect()
}

fn edited(before: &Values, after: &Values) -> IndexSet<&'static str> {
    differing(before, after).into_iter().filter(|key| !PLACEMENT.contains(key)).collect()
}

/// What has been added, removed or changed since some earlier cluster: entries, and their keys.
pub struct Edits(IndexMap<Id, IndexSet<&'static str>>);

impl Edits {
    pub fn between(before: &Cluster, after: &Cluster) -> Self {
        let (before, after, none) =
            (Entries::of(before).values, Entries::of(after).values, Values::new());
        let edit = |id: &Id| {
            let (old, new) = (before.get(id), after.get(id));
            let keys = edited(old.unwrap_or(&none), new.unwrap_or(&none));
            (old.is_some() != new.is_some() || !keys.is_empty()).then(|| (id.clone(), keys))
        };
        Self(before.keys().chain(after.keys()).filter_map(edit).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Those of these edits that the way from `before` to `after` overwrites, in words.
    pub fn overwritten(&self, before: &Cluster, after: &Cluster) -> Vec<String> {
        let (before, after, mut found) =
            (Entries::of(before).values, Entries::of(after).values, Vec::new());
        for (id, keys) in &self.0 {
            match (before.get(id), after.get(id)) {
                (Some(old), Some(new)) => found.extend(
                    differing(old, new).intersection(keys).map(|key| id.changed(key, old, new)),
                ),
                (None, None) => {}
                (_, new) => found.push(id.removed_or_back(new.is_some())),
            }
        }
        found
    }
}

pub struct Reconciled {
    pub cluster: Cluster,
    /// What both sides changed, and in different ways. There it is as `ours` has it.
    pub conflicts: Vec<String>,
}

fn join_entries(
    base: &Entries,
    ours: &Entries,
    theirs: &Entries,
    conflicts: &mut Vec<String>,
) -> Entries {
    let (mut joined, none) =
        (Entries { values: IndexMap::new(), defaults: ours.defaults.clone() }, Values::new());
    for id in theirs.values.keys().chain(ours.values.keys()).collect::<IndexSet<_>>() {
        let values = match (base.values.get(id), ours.values.get(id), theirs.values.get(id)) {
            (old, Some(mine), Some(other)) => {
                let (old, mut values) = (old.unwrap_or(&none), other.clone());
                for key in
                    differing(old, mine).into_iter().filter(|key| mine.get(key) != other.get(key))
                {
                    conflicts.extend(
                        (old.get(key) != other.get(key)).then(|| id.changed(key, other, mine)),
                    );
                    values.shift_remove(key);
                    values.extend(mine.get(key).map(|value| (key, value.clone())));
                }
                Some(values)
            }
            (Some(old), mine, other) => {
                let is_wanted = mine.or(other).is_some_and(|kept| !edited(old, kept).is_empty());
                conflicts.extend(is_wanted.then(|| id.removed_or_back(mine.is_some())));
                mine.filter(|_| is_wanted).cloned()
            }
            (None, mine, other) => mine.or(other).cloned(),
        };
        joined.values.extend(values.map(|values| (id.clone(), values)));
    }
    joined
}

/// `theirs`, with what `ours` has changed since `base`. An error says why the two make no cluster
/// together.
pub fn reconcile(
    base: &Cluster,
    ours: &Cluster,
    theirs: &Cluster,
    cancel: &CancelToken,
) -> Result<Reconciled, InvalidFile> {
    let ([old, mine, other], mut conflicts) = ([base, ours, theirs].map(Entries::of), Vec::new());
    let [old_state, my_state, other_state] = [base, ours, theirs].map(state::text);
    if old.values.iter().eq(&other.values) && old_state == other_state {
        return Ok(Reconciled { cluster: ours.clone(), conflicts });
    }
    let mut joined = join_entries(&old, &mine, &other, &mut conflicts);
    // Timers and ages count back from a clock, so they go with the side whose clock it is.
    let is_my_state = ours.now() != base.now() || old_state == other_state;
    conflicts.extend(
        (is_my_state && base.booked_bills().ne(theirs.booked_bills())).then(|| "the bills".into()),
    );
    let state = if is_my_state { my_state } else { other_state };
    let load = |entries: &Entries| crate::file::load(&(entries.text() + &state), "", "", cancel);
    let as_placed = load(&joined).ok().filter(|cluster| {
        cluster.totals.overcommitted <= theirs.totals.overcommitted.max(ours.totals.overcommitted)
    });
    if let Some(cluster) = as_placed {
        return Ok(Reconciled { cluster, conflicts });
    }
    // Where we had put our work, the room has been taken or the node is gone. The engine places it
    // again.
    for (id, values) in &mut joined.values {
        if values.get("nodes") != other.values.get(id).and_then(|values| values.get("nodes")) {
            values.retain(|key, _| !["nodes", "pods"].contains(key));
        }
    }
    load(&joined).map(|cluster| Reconciled { cluster, conflicts })
}
