//! Merges an entry that both sides have, key by key.
//!
//! A value that only one side has changed is taken from that side. If both have, a choice is the
//! user's and a fact is the source's. Some facts, such as where work runs, are always the source's.

use crate::engine::System;
use crate::file::reconcile::entries::{EntryId, EntryValues, differing_keys};
use crate::file::reconcile::import::{Merger, Resolution, Side, checksums, text_of};
use crate::file::record::{Checksums, PLACE, SETS, is_state_key, item_checksum, items};
use crate::language::codec::Raw;

/// The sections, and the keys of any section, that state choices and not facts.
const CHOSEN_SECTIONS: [&str; 3] = ["cluster", "limits", "profile"];
const CHOSEN_KEYS: [&str; 5] = ["price", "note", "protected", "threads_per_core", "memory_ratio"];

/// The keys about which an import says something even if it leaves them at their defaults.
const ALWAYS_IMPORTED: [&str; 4] = ["replicas", "count", "state", "hold"];

/// The keys of a Slurm job that follow from what Slurm has given it.
const SLURM_ALLOCATION: [&str; 10] = [
    "cores",
    "memory",
    "gpus",
    "storage",
    "slots",
    "resources",
    "count",
    "gang",
    "together",
    "duration",
];

/// Whether the engine sets a key by itself, as it does the count of a daemon's pods.
pub(super) fn is_derived(values: &EntryValues, key: &str) -> bool {
    key == "count" && is_daemon(values)
}

fn is_daemon(values: &EntryValues) -> bool {
    matches!(text_of(values, "controller"), Some("daemon_set" | "other_daemon_set" | "static"))
}

fn count_of(values: &EntryValues, key: &str) -> u64 {
    text_of(values, key).and_then(|count| count.parse().ok()).unwrap_or(1)
}

fn set(values: &mut EntryValues, key: &'static str, value: Option<Raw>) {
    match value {
        Some(value) => values.insert(key, value),
        None => values.shift_remove(key),
    };
}

/// The two versions of an entry.
struct Pair<'a> {
    id: &'a EntryId,
    ours: &'a EntryValues,
    theirs: &'a EntryValues,
    our_sums: Checksums,
    /// The checksums of `theirs`, as the new import has recorded them.
    their_sums: &'a Checksums,
}

impl Pair<'_> {
    fn is_choice(&self, key: &str) -> bool {
        CHOSEN_SECTIONS.contains(&self.id.section) || CHOSEN_KEYS.contains(&key)
    }

    /// Whether the source says where the work runs.
    fn really_runs(&self) -> bool {
        matches!(self.id.section, "domain" | "job") && self.their_sums.get(PLACE).is_some()
    }

    /// Merges a set, such as the labels, item by item. `None` if both sides have given one item a
    /// new value.
    fn merged_set(&self, key: &str, base: &Checksums) -> Option<Raw> {
        let (ours, theirs) = (self.ours.get(key), self.theirs.get(key));
        let mut merged = Vec::new();
        for (name, item) in theirs.map(items).unwrap_or_default() {
            let sum = item_checksum(name, item);
            if self.our_sums.has_item(key, &sum) || !base.has_item(key, &sum) {
                merged.push((name, item));
            }
        }
        for (name, item) in ours.map(items).unwrap_or_default() {
            if !base.has_item(key, &item_checksum(name, item)) && !merged.contains(&(name, item)) {
                if !name.is_empty() && merged.iter().any(|(other, _)| *other == name) {
                    return None;
                }
                merged.push((name, item));
            }
        }
        let merged = merged.into_iter().map(|(name, item)| (name.to_owned(), item.clone()));
        Some(match ours.or(theirs)? {
            Raw::Table(_) => Raw::Table(merged.collect()),
            _ => Raw::List(merged.map(|(_, item)| item).collect()),
        })
    }
}

impl Merger<'_> {
    /// `base` is `None` if the entry is in no record of the earlier import.
    pub(super) fn values(
        &mut self,
        id: &EntryId,
        base: Option<&Checksums>,
        ours: &EntryValues,
        theirs: &EntryValues,
    ) -> EntryValues {
        let no_sums = Checksums::default();
        let their_sums = self.theirs.recorded(id).unwrap_or(&no_sums);
        let pair = Pair { id, ours, theirs, our_sums: checksums(id, ours), their_sums };
        let mut merged = theirs.clone();
        for key in differing_keys(ours, theirs) {
            let is_about_import = id.section == "cluster" && matches!(key, "source" | "taken");
            if is_about_import || is_state_key(id.section, key) || is_derived(theirs, key) {
                continue;
            }
            let value = match base {
                _ if self.is_unknown_size(id, key) => ours.get(key).cloned(),
                Some(base) => self.value(&pair, base, key),
                None => self.value_without_base(&pair, key),
            };
            set(&mut merged, key, value);
        }
        if text_of(&merged, "state") == Some("down") && self.is_node_in_use(id) {
            merged.insert("state", Raw::text("cordoned"));
            self.report(id, Resolution::StillInUse);
        }
        if id.section == "cluster" {
            // Without the key, the file would be read as an import from before it existed.
            merged.entry("unmodelled").or_insert(Raw::List(Vec::new()));
        }
        if let Some(base) = base {
            self.place(&pair, base, &mut merged);
        }
        merged
    }

    /// A source may not know the size of a node that is down, and then gives 0.
    fn is_unknown_size(&self, id: &EntryId, key: &str) -> bool {
        let node = self.theirs.cluster.nodes.named(id.name_and_group().0);
        id.section == "node"
            && matches!(key, "cores" | "memory")
            && node.is_some_and(|node| !node.is_up() && node.spec.memory == 0)
    }

    fn value(&mut self, pair: &Pair<'_>, base: &Checksums, key: &'static str) -> Option<Raw> {
        if pair.our_sums.get(key) == base.get(key) {
            return pair.theirs.get(key).cloned();
        }
        if self.is_binding_fact(pair, key) {
            return self.settle(pair, key, Side::Import);
        }
        if pair.their_sums.get(key) == base.get(key) {
            return pair.ours.get(key).cloned();
        }
        if SETS.contains(&key)
            && let Some(merged) = pair.merged_set(key, base)
        {
            return Some(merged);
        }
        self.settle(pair, key, if pair.is_choice(key) { Side::File } else { Side::Import })
    }

    /// Without a base, nothing says which side has changed a value. The import then decides the
    /// keys that it knows about, and the file keeps the others.
    fn value_without_base(&mut self, pair: &Pair<'_>, key: &'static str) -> Option<Raw> {
        let section = pair.id.section;
        let (ours, theirs) = (pair.ours.get(key), pair.theirs.get(key));
        if (section, key) == ("cluster", "clock") || (ours.is_none() && section != "cluster") {
            return theirs.cloned();
        }
        let is_imported =
            self.imported_keys.contains(&(section, key)) || ALWAYS_IMPORTED.contains(&key);
        let kept = if self.is_binding_fact(pair, key) {
            Side::Import
        } else if (section, key) == ("cluster", "unmodelled") {
            // An inventory's only caveat is for the user to remove, once the load has been added.
            if self.theirs.cluster.system() == System::Inventory {
                return ours.cloned();
            }
            Side::Import
        } else if theirs.is_none() && (pair.is_choice(key) || !is_imported) {
            return ours.cloned();
        } else if ours.is_none() {
            Side::Import
        } else if pair.is_choice(key) || ((section, key) == ("node", "state") && theirs.is_none()) {
            Side::File
        } else {
            Side::Import
        };
        self.settle(pair, key, kept)
    }

    /// Whether the user's value cannot be kept even if the source has not changed its own. Work
    /// that really runs must be counted in full, on the nodes that it runs on.
    fn is_binding_fact(&self, pair: &Pair<'_>, key: &str) -> bool {
        let is_slurm = self.theirs.cluster.system() == System::Slurm;
        match (pair.id.section, key) {
            ("cluster", "clock") | ("job", "hold") => true,
            ("node", "group") => self.is_node_in_use(pair.id),
            ("job", _) if is_slurm && SLURM_ALLOCATION.contains(&key) => true,
            ("domain" | "job", "group" | "state" | "gang") => pair.really_runs(),
            ("domain" | "job", "replicas" | "count") => {
                pair.really_runs() && count_of(pair.ours, key) < count_of(pair.theirs, key)
            }
            _ => false,
        }
    }

    /// Reports a conflict about a key, and returns the value of the side that is kept.
    fn settle(&mut self, pair: &Pair<'_>, key: &'static str, kept: Side) -> Option<Raw> {
        let default = self.our_entries.defaults.get(pair.id.section).and_then(|all| all.get(key));
        let [in_file, imported] =
            [pair.ours, pair.theirs].map(|values| values.get(key).or(default).cloned());
        self.report(pair.id, Resolution::Value { key, in_file, imported, kept });
        let values = if kept == Side::File { pair.ours } else { pair.theirs };
        values.get(key).cloned()
    }

    /// Imported work is where the source says. The user's place holds only for a domain that the
    /// source puts nowhere, such as a VM that is off and that the user has powered on.
    fn place(&mut self, pair: &Pair<'_>, base: &Checksums, merged: &mut EntryValues) {
        let our_place = pair.our_sums.get(PLACE);
        if pair.really_runs() {
            let is_resized_or_stopped = ["replicas", "count", "state"]
                .iter()
                .any(|key| pair.our_sums.get(key) != base.get(key));
            let was_moved = base.get(PLACE).is_some()
                && our_place != base.get(PLACE)
                && our_place != pair.their_sums.get(PLACE)
                && pair.ours.get(PLACE) != pair.theirs.get(PLACE);
            if was_moved && !is_resized_or_stopped && !is_daemon(pair.theirs) {
                self.report(pair.id, Resolution::MovedBack);
            }
        } else if pair.id.section == "domain" {
            let is_active = !merged.contains_key("state");
            let keeps_place = is_active && our_place != base.get(PLACE);
            set(merged, PLACE, if keeps_place { pair.ours.get(PLACE).cloned() } else { None });
            self.placed_by_user.push(pair.id.clone());
        }
    }
}
