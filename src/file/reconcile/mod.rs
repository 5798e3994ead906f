//! A three-way merge of clusters, entry by entry and key by key.
//!
//! As in git, `ours` and `theirs` both began as `base`. The workspace replays commands wherever it
//! can, and merges only a change that has no commands, such as an undo past a save. `import`
//! merges a new import with an edited one, for which only checksums of the base are known.

mod edits;
mod entries;
pub mod import;

pub use edits::Edits;
use indexmap::{IndexMap, IndexSet};

use crate::engine::{CancelToken, Cluster};
use crate::file::reconcile::entries::{
    Entries, EntryId, EntryValues, differing_keys, edited_keys, unpin,
};
use crate::file::{InvalidFile, state};

pub struct Reconciled {
    pub cluster: Cluster,
    /// Describes each value that the two sides changed in different ways. Ours is the one kept.
    pub conflicts: Vec<String>,
}

/// Applies the changes from `base` to `ours` to the cluster `theirs`. An error says why the result
/// is not a valid cluster.
pub fn reconcile(
    base: &Cluster,
    ours: &Cluster,
    theirs: &Cluster,
    cancel: &CancelToken,
) -> Result<Reconciled, InvalidFile> {
    let [base_entries, our_entries, their_entries] = [base, ours, theirs].map(Entries::of);
    let [base_state, our_state, their_state] = [base, ours, theirs].map(state::to_toml);
    let mut conflicts = Vec::new();
    if base_entries.by_id.iter().eq(&their_entries.by_id) && base_state == their_state {
        return Ok(Reconciled { cluster: ours.clone(), conflicts });
    }
    let mut merged = merge_entries(&base_entries, &our_entries, &their_entries, &mut conflicts);

    // `[state]` holds ages, which count back from the clock. So it comes from the same side as the
    // clock.
    let keeps_our_state = ours.now() != base.now() || base_state == their_state;
    if keeps_our_state && base.booked_bills().ne(theirs.booked_bills()) {
        conflicts.push("the bills".into());
    }
    let state = if keeps_our_state { our_state } else { their_state };
    let load = |entries: &Entries| crate::file::load(&(entries.to_toml() + &state), "", "", cancel);

    let overcommitted_before = theirs.totals.overcommitted.max(ours.totals.overcommitted);
    if let Ok(cluster) = load(&merged)
        && cluster.totals.overcommitted <= overcommitted_before
    {
        return Ok(Reconciled { cluster, conflicts });
    }
    // A node on which we had placed work is now full or gone, so the engine places our work again.
    for (id, values) in &mut merged.by_id {
        let their_nodes = their_entries.by_id.get(id).and_then(|values| values.get("nodes"));
        if values.get("nodes") != their_nodes {
            unpin(values);
        }
    }
    Ok(Reconciled { cluster: load(&merged)?, conflicts })
}

fn merge_entries(
    base: &Entries,
    ours: &Entries,
    theirs: &Entries,
    conflicts: &mut Vec<String>,
) -> Entries {
    let no_values = EntryValues::new();
    let ids: IndexSet<_> = theirs.by_id.keys().chain(ours.by_id.keys()).collect();
    let mut by_id = IndexMap::new();
    for id in ids {
        let values = match (base.by_id.get(id), ours.by_id.get(id), theirs.by_id.get(id)) {
            (base, Some(ours), Some(theirs)) => {
                merge_values(id, base.unwrap_or(&no_values), ours, theirs, conflicts)
            }
            (None, Some(added), None) | (None, None, Some(added)) => added.clone(),
            // They removed the entry. It comes back only if we have edited it.
            (Some(base), Some(ours), None) if !edited_keys(base, ours).is_empty() => {
                conflicts.push(id.describe_return());
                ours.clone()
            }
            // We removed the entry. It goes even if they have edited it.
            (Some(base), None, Some(theirs)) if !edited_keys(base, theirs).is_empty() => {
                conflicts.push(id.describe_removal());
                continue;
            }
            _ => continue,
        };
        by_id.insert(id.clone(), values);
    }
    Entries { by_id, defaults: ours.defaults.clone() }
}

fn merge_values(
    id: &EntryId,
    base: &EntryValues,
    ours: &EntryValues,
    theirs: &EntryValues,
    conflicts: &mut Vec<String>,
) -> EntryValues {
    let mut merged = theirs.clone();
    for key in differing_keys(base, ours) {
        if ours.get(key) == theirs.get(key) {
            continue;
        }
        if base.get(key) != theirs.get(key) {
            conflicts.push(id.describe_change(key, theirs, ours));
        }
        match ours.get(key) {
            Some(value) => merged.insert(key, value.clone()),
            None => merged.shift_remove(key),
        };
    }
    merged
}
