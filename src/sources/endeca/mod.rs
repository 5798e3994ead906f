//! Reads Endeca's `EndecaServer.properties` and `*.profile` files.
//!
//! They list no nodes, so their snapshot has only settings and profiles. `overlay.rs` lays those
//! over a cluster file that has the rest.

mod overlay;
mod properties;

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use crate::engine::model::caveats::Caveat;
use crate::engine::model::domain::DomainOptions;
use crate::engine::model::limits;
use crate::engine::model::settings::SettingsOptions;
use crate::engine::model::units::MIB;
use crate::engine::{Name, Refusal};
use crate::file::disk::shown_path;
use crate::file::{FileError, InvalidFile, RenderError, TextFile};
use crate::language::ValueError;
use crate::language::codec::{Cores, Count, Factor, Flag, Positive, Size};
use crate::language::text::{counted, hint, printable};
use crate::sources::caveats::CaveatCounts;
use crate::sources::endeca::properties::Properties;
use crate::sources::input::MAX_BYTES;
use crate::sources::names::{to_name, to_prose};
use crate::sources::snapshot::{Object, Snapshot};

const MEMORY_RATIO: &str = "endeca-memory-to-index-size-ratio";
const THREADS_PER_CORE: &str = "endeca-threads-allowed-per-core";
const FOLLOWERS: &str = "numFollowers";
const THREADS: &str = "numComputeThreads";
const CACHE_MB: &str = "computeCacheSizeMB";
const OVERSUBSCRIBE: &str = "allowOversubscribe";
const READ_ONLY: &str = "readOnly";
const AUTO_IDLE: &str = "autoIdle";
const IDLE_MINUTES: &str = "idleTimeoutMinutes";
const KNOWN_KEYS: [&str; 9] = [
    MEMORY_RATIO,
    THREADS_PER_CORE,
    FOLLOWERS,
    THREADS,
    CACHE_MB,
    OVERSUBSCRIBE,
    READ_ONLY,
    AUTO_IDLE,
    IDLE_MINUTES,
];

/// The cluster's note about cgroups begins with these words. A later import finds the note by them.
const CGROUP_NOTE: &str = "Endeca's cgroup settings are not modelled";

// The arguments of `allot import endeca`. Their comments are the program's help.
#[derive(clap::Args)]
pub struct ImportArgs {
    /// The files
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The cluster file or sample that has the nodes; it is only read
    #[arg(long, value_name = "CLUSTER")]
    pub into: PathBuf,
}

/// `origin` names the file or files of Endeca's that the error is about.
#[derive(Debug, thiserror::Error)]
pub enum EndecaError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{origin}:{line}: {cause}")]
    InvalidValue { origin: String, line: usize, cause: ValueError },
    #[error("{origin}: a read-only profile has no leader, so it needs numFollowers of 1 or more")]
    NoReplicas { origin: String },
    #[error(
        "{origin} has none of Endeca's settings; give EndecaServer.properties or a .profile file, with key=value lines"
    )]
    NoSettings { origin: String },

    // Laying the settings over a cluster file.
    #[error(transparent)]
    InvalidBase(InvalidFile),
    #[error("{origin}: {}", .refusal.code())]
    Refused { origin: String, refusal: Box<Refusal> },
    #[error(transparent)]
    Render(#[from] RenderError),
    #[error("with these settings the cluster file would be invalid:\n{0}")]
    InvalidResult(InvalidFile),
}

/// Takes the keys of a profile out of a file's properties. They are all unstated if it has none.
fn take_profile(properties: &mut Properties) -> Result<DomainOptions, EndecaError> {
    let followers = properties.take::<Count<{ limits::NODES - 1 }>>(FOLLOWERS)?;
    let read_only = properties.take::<Flag>(READ_ONLY)?;
    let leaders = if read_only == Some(true) { 0 } else { 1 };
    let replicas = followers.map(|followers| followers + leaders);
    if replicas == Some(0) {
        return Err(EndecaError::NoReplicas { origin: properties.origin.clone() });
    }
    if let Some(cache) = properties.entries.get_mut(&CACHE_MB.to_lowercase())
        && cache.value.ends_with(|c: char| c.is_ascii_digit())
    {
        cache.value.push('M');
    }
    let mut profile = DomainOptions {
        replicas,
        read_only,
        threads: properties.take::<Cores>(THREADS)?,
        cache: properties.take::<Size>(CACHE_MB)?.map(|bytes| bytes.next_multiple_of(MIB)),
        oversubscribe: properties.take::<Flag>(OVERSUBSCRIBE)?,
        auto_idle: properties.take::<Flag>(AUTO_IDLE)?,
        idle_timeout: properties.take::<Positive<Count>>(IDLE_MINUTES)?.map(|minutes| minutes * 60),
        ..DomainOptions::default()
    };
    // Endeca's profiles oversubscribe by default, and allot's do not.
    if profile != DomainOptions::default() {
        profile.oversubscribe.get_or_insert(true);
    }
    Ok(profile)
}

/// The keys that two files state for one profile. Where both state a key, the later one wins.
fn merge_profiles(earlier: &DomainOptions, later: &DomainOptions) -> DomainOptions {
    DomainOptions {
        replicas: later.replicas.or(earlier.replicas),
        read_only: later.read_only.or(earlier.read_only),
        threads: later.threads.or(earlier.threads),
        cache: later.cache.or(earlier.cache),
        oversubscribe: later.oversubscribe.or(earlier.oversubscribe),
        auto_idle: later.auto_idle.or(earlier.auto_idle),
        idle_timeout: later.idle_timeout.or(earlier.idle_timeout),
        ..DomainOptions::default()
    }
}

/// Everything that the files so far have stated.
#[derive(Default)]
struct Collected {
    settings: SettingsOptions,
    profiles: IndexMap<Name, DomainOptions>,
    caveats: CaveatCounts,
}

impl Collected {
    /// Takes the settings for control groups out of a file's properties. They are not modelled, so
    /// they become the cluster's note and a caveat. Returns whether there were any.
    fn take_cgroups(&mut self, properties: &mut Properties) -> bool {
        let taken = properties.entries.extract_if(.., |key, _| key.contains("cgroup"));
        let pairs: Vec<_> =
            taken.map(|(_, property)| format!("{}={}", property.key, property.value)).collect();
        if pairs.is_empty() {
            return false;
        }
        self.caveats.add(
            pairs.len() as u64,
            "setting",
            "for cgroups, which limit the memory that domains may use",
        );
        let note = format!(
            "{CGROUP_NOTE} ({}), so less may fit; state each node's cgroup_limit",
            pairs.join(", ")
        );
        self.settings.note = Some(Some(to_prose(&note)));
        self.settings.unmodelled = Some(vec![Caveat::Cgroups]);
        true
    }

    fn count_unknown(&mut self, properties: &Properties) {
        for property in properties.entries.values() {
            let hint = hint(&property.key, KNOWN_KEYS);
            let remark = if hint.is_empty() {
                "other than memory ratio, threads per core, followers, threads, cache, oversubscribing, read-only and idling".into()
            } else {
                format!("{} is not known{hint}", printable(&property.key))
            };
            self.caveats.add(1, "setting", &remark);
        }
    }

    fn add_file(&mut self, path: &Path) -> Result<(), EndecaError> {
        let mut properties =
            Properties::parse(shown_path(path), &TextFile::read(path, MAX_BYTES)?.text);
        let has_cgroups = self.take_cgroups(&mut properties);
        let memory_ratio = properties.take::<Factor>(MEMORY_RATIO)?;
        let threads_per_core = properties.take::<Factor>(THREADS_PER_CORE)?;
        self.settings.memory_ratio = memory_ratio.or(self.settings.memory_ratio);
        self.settings.threads_per_core = threads_per_core.or(self.settings.threads_per_core);
        let is_server_file = has_cgroups
            || memory_ratio.or(threads_per_core).is_some()
            || properties.entries.keys().any(|key| key.starts_with("endeca-"));

        let profile = take_profile(&mut properties)?;
        let name = match properties.take_text("name") {
            Some(property) => to_name(&property.value),
            None => to_name(&path.file_stem().unwrap_or_default().to_string_lossy()),
        };
        if profile != DomainOptions::default() {
            let known = self.profiles.entry(name).or_default();
            *known = merge_profiles(known, &profile);
        } else if !is_server_file {
            return Err(EndecaError::NoSettings { origin: properties.origin });
        }
        self.count_unknown(&properties);
        Ok(())
    }
}

impl ImportArgs {
    pub(super) fn snapshot(&self) -> Result<Snapshot, EndecaError> {
        let mut collected = Collected::default();
        for path in &self.files {
            collected.add_file(path)?;
        }
        let mut snapshot = Snapshot::default();
        snapshot.summary =
            format!("Imported {} from Endeca.", counted(self.files.len() as u64, "file"));
        snapshot.settings = collected.settings;
        snapshot.caveats = collected.caveats;
        for (name, profile) in collected.profiles {
            snapshot.insert(name, Object::Profile(profile.into()));
        }
        Ok(snapshot)
    }
}
