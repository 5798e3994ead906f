//! Merges a new import with an earlier one that the user has edited.
//!
//! `ours` is the user's file, and `theirs` is the new import. The base is known only by the
//! checksums in the file's [`Record`], which say for each value whether a side has changed it.
//! `keys` merges one entry, and `places` keeps the user's own work where it still fits.

mod conflict;
mod heading;
mod keys;
mod places;

use std::collections::{HashMap, HashSet};

pub use conflict::{Conflict, Resolution, Side};
pub use heading::with_new_heading;

use crate::engine::model::settings::DEFAULT;
use crate::engine::{CancelToken, Cluster};
use crate::file::InvalidFile;
use crate::file::reconcile::entries::{Entries, EntryId, EntryValues};
use crate::file::record::{Checksums, PLACE, Record, Recorder, split};
use crate::language::codec::Raw;

/// A cluster file that began as an import.
pub struct Version<'a> {
    pub cluster: &'a Cluster,
    /// The file's text, without its record.
    pub text: &'a str,
    /// Earlier releases wrote no record.
    pub record: Option<&'a Record>,
}

pub struct Merged {
    pub cluster: Cluster,
    pub conflicts: Vec<Conflict>,
}

/// Makes the record that an unedited import without one would have today.
pub fn record_of(cluster: &Cluster, text: &str) -> Option<Record> {
    let mut recorder = Recorder::default();
    for (id, values) in &Entries::of(cluster).by_id {
        let (name, group) = id.name_and_group();
        recorder.add(id.section, name, group, &checksums(id, values));
    }
    let mut text = text.to_owned();
    recorder.append_to(&mut text);
    Record::parse(&split(&text).1)
}

fn checksums(id: &EntryId, values: &EntryValues) -> Checksums {
    Checksums::of(id.section, &mut values.iter().map(|(key, value)| (*key, value)))
}

fn text_of<'a>(values: &'a EntryValues, key: &str) -> Option<&'a str> {
    values.get(key)?.scalar().ok()
}

impl<'a> Version<'a> {
    fn recorded(&self, id: &EntryId) -> Option<&'a Checksums> {
        let (name, group) = id.name_and_group();
        self.record?.entry(id.section, name, group)
    }

    /// Whether `new` is plainly an import of another cluster: it has another context, or else none
    /// of this one's nodes and less than half of its work.
    pub fn is_other_cluster(&self, new: &Self) -> bool {
        let (ours, theirs) = (self.cluster, new.cluster);
        let context = |version: &Self| {
            version.record?.entry("cluster", "", "")?.get("context").map(str::to_owned)
        };
        if context(self).is_some() && context(self) == context(new) {
            return false;
        }
        if let (Some(own), Some(other)) = (&ours.settings.context, &theirs.settings.context) {
            return own != other;
        }
        let was_imported = |section, name: &str| {
            self.record.is_some_and(|record| record.entry(section, name, "").is_some())
        };
        let shares_node = (theirs.nodes.values())
            .any(|node| ours.nodes.id(&node.name).is_some() || was_imported("node", &node.name));
        let domains = theirs.domains.values().filter(|work| ours.domains.id(&work.name).is_some());
        let jobs = theirs.jobs.values().filter(|work| ours.jobs.id(&work.name).is_some());
        let shared_work = domains.count() + jobs.count();
        !shares_node && 2 * shared_work <= theirs.domains.len() + theirs.jobs.len()
    }
}

/// Brings the facts of `theirs` into `ours`. An error says why the result is not a valid cluster.
pub fn merge(
    ours: &Version<'_>,
    theirs: &Version<'_>,
    cancel: &CancelToken,
) -> Result<Merged, InvalidFile> {
    let our_entries = Entries::of(ours.cluster);
    let their_entries = Entries::of(theirs.cluster);
    let mut merger = Merger::new(ours, theirs, &our_entries, &their_entries);
    let mut merged = Entries { by_id: Default::default(), defaults: our_entries.defaults.clone() };
    for id in in_order(&our_entries, &their_entries) {
        if let Some(values) =
            merger.entry(id, our_entries.by_id.get(id), their_entries.by_id.get(id))
        {
            merged.by_id.insert(id.clone(), values);
        }
    }
    let Merger { mut conflicts, placed_by_user, .. } = merger;
    let has_advanced = ours.cluster.history_from < ours.cluster.now();
    if has_advanced && ours.cluster.booked_bills().next().is_some() {
        conflicts.push(Conflict::new(&EntryId::settings(), Resolution::BillsDropped));
    }
    drop((our_entries, their_entries));
    let clusters = [ours.cluster, theirs.cluster];
    let cluster = places::load(merged, &placed_by_user, clusters, &mut conflicts, cancel)?;
    Ok(Merged { cluster, conflicts })
}

/// The entries of both sides. Ours keep their order, so that their comments stay with them. A new
/// entry follows the one that it follows in the import.
fn in_order<'a>(ours: &'a Entries, theirs: &'a Entries) -> Vec<&'a EntryId> {
    let mut followers = HashMap::<_, Vec<_>>::new();
    let mut last_shared = None;
    for id in theirs.by_id.keys() {
        if ours.by_id.contains_key(id) {
            last_shared = Some(id);
        } else {
            followers.entry(last_shared).or_default().push(id);
        }
    }
    let mut ids = followers.remove(&None).unwrap_or_default();
    for id in ours.by_id.keys() {
        ids.push(id);
        ids.extend(followers.remove(&Some(id)).unwrap_or_default());
    }
    ids
}

struct Merger<'a> {
    ours: &'a Version<'a>,
    theirs: &'a Version<'a>,
    our_entries: &'a Entries,
    /// Each section and key that the new import states for any entry.
    imported_keys: HashSet<(&'static str, &'static str)>,
    /// The consumers that the user's own jobs draw on.
    needed_consumers: HashSet<&'a str>,
    /// Whether the heading of a file without a record shows that none of its nodes has gone.
    has_all_imported_nodes: bool,

    /// The work whose nodes the user chose, and not the source.
    placed_by_user: Vec<EntryId>,
    conflicts: Vec<Conflict>,
}

impl<'a> Merger<'a> {
    fn new(
        ours: &'a Version<'a>,
        theirs: &'a Version<'a>,
        our_entries: &'a Entries,
        their_entries: &Entries,
    ) -> Self {
        let mut imported_keys = HashSet::new();
        for (id, values) in &their_entries.by_id {
            imported_keys.extend(values.keys().map(|key| (id.section, *key)));
        }
        let own_jobs = our_entries.by_id.iter().filter(|(id, _)| {
            id.section == "job"
                && ours.recorded(id).is_none()
                && !their_entries.by_id.contains_key(*id)
        });
        let needed_consumers =
            own_jobs.filter_map(|(_, values)| text_of(values, "consumer")).collect();
        let our_nodes = ours.cluster.nodes.values();
        let still_listed = our_nodes.filter(|node| theirs.cluster.nodes.id(&node.name).is_some());
        Self {
            ours,
            theirs,
            our_entries,
            imported_keys,
            needed_consumers,
            has_all_imported_nodes: heading::node_count(ours.text) == Some(still_listed.count()),
            placed_by_user: Vec::new(),
            conflicts: Vec::new(),
        }
    }

    fn report(&mut self, id: &EntryId, resolution: Resolution) {
        self.conflicts.push(Conflict::new(id, resolution));
    }

    /// The merged values of an entry, or `None` if it is left out.
    fn entry(
        &mut self,
        id: &EntryId,
        ours: Option<&EntryValues>,
        theirs: Option<&EntryValues>,
    ) -> Option<EntryValues> {
        let base = self.ours.recorded(id);
        // These exist without an entry, so a side that has none has their defaults.
        if id.section == "group" || (id.section, id.name_and_group().0) == ("profile", DEFAULT) {
            let (no_values, no_sums) = (EntryValues::new(), Checksums::default());
            let base = self.ours.record.map(|_| base.unwrap_or(&no_sums));
            let (ours, theirs) = (ours.unwrap_or(&no_values), theirs.unwrap_or(&no_values));
            return Some(self.values(id, base, ours, theirs)).filter(|values| !values.is_empty());
        }
        match (base, ours, theirs) {
            (_, Some(ours), Some(theirs)) => {
                if base.is_none() && self.ours.record.is_some() && id.name.is_some() {
                    self.report(id, Resolution::NowReal);
                }
                Some(self.values(id, base, ours, theirs))
            }
            (Some(base), Some(ours), None) => self.gone(id, base, ours),
            (Some(base), None, Some(theirs)) => self.removed_by_user(id, base, theirs),
            (None, Some(ours), None) => self.only_in_file(id, ours),
            (None, None, theirs) => theirs.cloned(),
            (Some(_), None, None) => None,
        }
    }

    /// An entry that was imported, and that the source no longer lists.
    fn gone(&mut self, id: &EntryId, base: &Checksums, ours: &EntryValues) -> Option<EntryValues> {
        if id.section == "consumer" && self.needed_consumers.contains(id.name_and_group().0) {
            self.report(id, Resolution::StillNeeded);
            return Some(ours.clone());
        }
        let our_sums = checksums(id, ours);
        let mut edited = our_sums.differing_keys(base);
        edited.retain(|key| *key != PLACE && !keys::is_derived(ours, key));
        if !edited.is_empty() {
            self.report(id, Resolution::Gone { edited_keys: edited.join(", ") });
        }
        None
    }

    /// An entry that the user has removed, and that the source still lists. Work that runs, and all
    /// that it may rest on, comes back. Otherwise the cluster would seem to have more room.
    fn removed_by_user(
        &mut self,
        id: &EntryId,
        base: &Checksums,
        theirs: &EntryValues,
    ) -> Option<EntryValues> {
        let mut values = theirs.clone();
        if self.is_node_in_use(id) {
            values.insert("state", Raw::text("cordoned"));
            self.report(id, Resolution::StillInUse);
            return Some(values);
        }
        let may_stay_removed = match id.section {
            "node" | "quota" | "budget" => true,
            "domain" => !theirs.contains_key(PLACE),
            _ => false,
        };
        let is_unchanged =
            self.theirs.recorded(id).is_some_and(|now| now.differing_keys(base).is_empty());
        if may_stay_removed && is_unchanged {
            self.report(id, Resolution::StaysRemoved);
            return None;
        }
        self.report(id, Resolution::CameBack);
        Some(values)
    }

    /// An entry that is in no import that is known. With a record, the user must have added it.
    fn only_in_file(&mut self, id: &EntryId, ours: &EntryValues) -> Option<EntryValues> {
        let mut values = ours.clone();
        if self.ours.record.is_none() {
            match id.section {
                "node" if self.has_all_imported_nodes => {}
                // The node may be gone, so no answer may count on its room.
                "node" => {
                    values.entry("state").or_insert(Raw::text("cordoned"));
                    self.report(id, Resolution::UnlistedNode);
                }
                "job" if is_imported_job(id, ours) => return None,
                "job" if ours.contains_key("controller") => self.report(id, Resolution::Unlisted),
                // No importer that wrote no record made any of these.
                "domain" | "job" | "machine" | "profile" | "shape" => {}
                _ => self.report(id, Resolution::Unlisted),
            }
        }
        if matches!(id.section, "domain" | "job") {
            self.placed_by_user.push(id.clone());
        }
        Some(values)
    }

    /// Whether the entry is a node on which the new import has work.
    fn is_node_in_use(&self, id: &EntryId) -> bool {
        let node = self.theirs.cluster.nodes.named(id.name_and_group().0);
        id.section == "node"
            && node.is_some_and(|node| node.ledger.replicas > 0 || node.ledger.tasks > 0)
    }
}

/// Whether a job has something that only an importer gives it: the start times or names of its
/// pods, or a number from Slurm as its name. A StatefulSet's pods always have names.
fn is_imported_job(id: &EntryId, values: &EntryValues) -> bool {
    let has_named_pods =
        values.contains_key("pods") && text_of(values, "controller") != Some("stateful_set");
    let has_slurm_id = id.name_and_group().0.starts_with(|c: char| c.is_ascii_digit())
        && values.contains_key("user");
    values.contains_key("start_times") || has_named_pods || has_slurm_id
}
