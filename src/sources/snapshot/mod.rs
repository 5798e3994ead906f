//! The result of reading any source: the settings and objects of a cluster at one moment.
//!
//! A snapshot becomes a [`Cluster`](crate::engine::Cluster) in `assemble.rs`, and is stored as a
//! cluster file in `store.rs`.

mod assemble;
mod store;

use std::mem::{Discriminant, discriminant};
use std::sync::Arc;

use indexmap::IndexMap;

use crate::engine::model::catalog::CatalogEntry;
use crate::engine::model::domain::DomainOptions;
use crate::engine::model::job::entry::JobEntry;
use crate::engine::model::node::{NodeOptions, NodeSpec};
use crate::engine::model::quota::QuotaSpec;
use crate::engine::model::settings::{Settings, SettingsOptions};
use crate::engine::model::shares::{ConsumerSpec, GroupSpec};
use crate::engine::model::spec::Spec;
use crate::engine::model::units::Time;
use crate::engine::{Name, Refusal, System};
use crate::file::wall_clock;
use crate::language::text::{shown, thousands};
use crate::sources::caveats::CaveatCounts;
use crate::sources::input::OverLimit;
use crate::sources::names::{to_name, to_prose};
use crate::usage::Measurements;

#[derive(Debug, thiserror::Error)]
pub enum SnapshotError {
    #[error(
        "the cluster file would have {} bytes, past the limit of 64 MiB; import a part of the cluster",
        thousands(*.bytes)
    )]
    TooLargeToStore { bytes: u64 },
    #[error(transparent)]
    OverLimit(#[from] OverLimit),
    /// The engine does not accept the object that has this name.
    #[error("{} cannot be modelled: {}", shown(.name), .refusal.code())]
    Refused { name: Name, refusal: Box<Refusal> },
}

/// One object of a cluster, without its name.
#[derive(Clone, Debug, PartialEq)]
pub enum Object {
    /// Nodes that the source described together, as one row of a spreadsheet does, share their
    /// keys.
    Node(Arc<NodeOptions>),
    /// A node with all its keys. A followed source shares them with every cluster that it makes.
    WholeNode(Arc<NodeSpec>),
    Profile(Box<DomainOptions>),
    /// A domain's `nodes` key says where its replicas are.
    Domain(Box<DomainOptions>),
    Job(Box<JobEntry>),
    Group(GroupSpec),
    Consumer(Box<ConsumerSpec>),
    Quota(Box<QuotaSpec>),
    /// An entry of the catalog, such as a disruption budget or a partition.
    CatalogEntry(Box<CatalogEntry>),
}

/// The identity of an object: its kind and its name. A source gives a real object the same identity
/// in every snapshot, by the rules in [`crate::sources::names`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct ObjectId {
    kind: Discriminant<Object>,
    /// Each kind of catalog entry has names of its own.
    catalog_kind: Option<Discriminant<CatalogEntry>>,
    name: Name,
}

#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// Says what was read, such as "Imported 3 nodes and 9 jobs from Slurm."
    pub summary: String,
    /// Whether only the nodes have come so far. A watched source then announces the rest.
    pub is_partial: bool,
    /// The present use of the nodes and the work, if the source has it. It is not stored.
    pub measured: Arc<Measurements>,
    pub(super) settings: SettingsOptions,
    /// The objects in the order of the source, which a stored file keeps.
    objects: IndexMap<ObjectId, Object>,
    /// The things in the source that the model leaves out.
    pub(super) caveats: CaveatCounts,
    /// Non-fatal errors that occurred while the source was read. The user is told, but they are
    /// not stored.
    pub(super) warnings: Vec<String>,
}

impl Snapshot {
    /// The caveats and warnings, as lines to show to the user.
    pub fn remarks(&self) -> Vec<String> {
        [self.caveats.lines(), self.warnings.clone()].concat()
    }

    /// When the source was read, or the time that its saved output states.
    pub(super) fn time_taken(&self) -> Time {
        self.settings.taken.flatten().unwrap_or_else(wall_clock::now).now
    }

    pub(super) fn objects(&self) -> impl Iterator<Item = (&Name, &Object)> {
        self.objects.iter().map(|(id, object)| (&id.name, object))
    }

    pub(super) fn new(settings: &Settings) -> Self {
        Self { settings: settings.options(), ..Self::default() }
    }

    /// Adds an object at the end, or replaces the one that has the same kind and name.
    pub(super) fn insert(&mut self, name: Name, object: Object) {
        let catalog_kind = if let Object::CatalogEntry(catalog_entry) = &object {
            Some(discriminant(&**catalog_entry))
        } else {
            None
        };
        self.objects.insert(ObjectId { kind: discriminant(&object), catalog_kind, name }, object);
    }

    pub(super) fn insert_node(&mut self, name: Name, spec: Arc<NodeSpec>) {
        self.insert(name, Object::WholeNode(spec));
    }

    pub(super) fn insert_catalog_entry(&mut self, name: Name, catalog_entry: CatalogEntry) {
        self.insert(name, Object::CatalogEntry(catalog_entry.into()));
    }
}

/// The settings of a snapshot of `system` that is taken now, for a cluster called `name`.
pub fn base_settings(system: System, name: &str) -> Settings {
    let now = wall_clock::now();
    Settings {
        name: to_name(name),
        source: system.source().map(Name::from),
        clock: now,
        taken: Some(now),
        ..Settings::default()
    }
}

/// The settings for a system that has a scheduler of its own, under which requests add up exactly
/// as they do there. `context` is that system's name for the cluster.
pub fn scheduler_settings(system: System, context: Option<&str>) -> Settings {
    let name = context.or(system.source()).unwrap_or_default();
    Settings {
        min_threads: 0,
        exact_fit: true,
        context: context.map(to_prose),
        ..base_settings(system, name)
    }
}

#[cfg(any(test, fuzzing))]
impl Snapshot {
    /// Panics unless the stored file opens as the same cluster that the snapshot itself builds.
    #[allow(clippy::unwrap_used, reason = "only tests and the fuzzer call this")]
    pub fn assert_survives_storing(&self) {
        let cancel = crate::engine::CancelToken::default();
        let stored = crate::file::load(&self.to_toml().unwrap(), "stored", "", &cancel).unwrap();
        let direct = self.cluster(&cancel).unwrap();
        assert_eq!(crate::file::render(&direct, None), crate::file::render(&stored, None));
    }
}
