//! Finds the edits that somebody has made to a cluster, and whether a later change overwrites them.

use indexmap::{IndexMap, IndexSet};

use crate::engine::Cluster;
use crate::file::reconcile::entries::{Entries, EntryId, EntryValues, differing_keys, edited_keys};

/// The entries that were added, removed or changed, each with its edited keys.
#[derive(Clone)]
pub struct Edits(IndexMap<EntryId, IndexSet<&'static str>>);

impl Edits {
    pub fn between(before: &Cluster, after: &Cluster) -> Self {
        let before = Entries::of(before).by_id;
        let after = Entries::of(after).by_id;
        let no_values = EntryValues::new();
        let mut edits = IndexMap::new();
        for id in before.keys().chain(after.keys()) {
            let (old, new) = (before.get(id), after.get(id));
            let keys = edited_keys(old.unwrap_or(&no_values), new.unwrap_or(&no_values));
            let is_added_or_removed = old.is_some() != new.is_some();
            if is_added_or_removed || !keys.is_empty() {
                edits.insert(id.clone(), keys);
            }
        }
        Self(edits)
    }

    /// Those of these edits that are to the same entries and keys as the `others`.
    pub fn among(&self, others: &Self) -> Self {
        let shared = self.0.iter().filter_map(|(id, keys)| {
            Some((id.clone(), keys.intersection(others.0.get(id)?).copied().collect()))
        });
        Self(shared.collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Describes each of these edits that is overwritten by the change from `before` to `after`.
    pub fn overwritten(&self, before: &Cluster, after: &Cluster) -> Vec<String> {
        let before = Entries::of(before).by_id;
        let after = Entries::of(after).by_id;
        let mut descriptions = Vec::new();
        for (id, edited) in &self.0 {
            match (before.get(id), after.get(id)) {
                (Some(old), Some(new)) => {
                    for key in differing_keys(old, new).intersection(edited) {
                        descriptions.push(id.describe_change(key, old, new));
                    }
                }
                (Some(_), None) => descriptions.push(id.describe_removal()),
                (None, Some(_)) => descriptions.push(id.describe_return()),
                (None, None) => {}
            }
        }
        descriptions
    }
}
