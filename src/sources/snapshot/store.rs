//! Writes a snapshot as the text of a cluster file.

use std::sync::Arc;

use crate::engine::model::hostlist::compress;
use crate::engine::model::job::entry::JobEntry;
use crate::engine::model::quota::QuotaSpec;
use crate::engine::model::settings::Settings;
use crate::engine::model::shares::{ConsumerSpec, GroupSpec};
use crate::engine::model::spec::Spec;
use crate::file;
use crate::file::write::Writer;
use crate::language::codec::Raw;
use crate::language::{catalog, keys};
use crate::sources::snapshot::{Object, Snapshot, SnapshotError};

/// Room for the line with a checksum that `allot import` adds to the text.
const CHECKSUM_BYTES: u64 = 64;

impl Object {
    /// The section of a cluster file that the object belongs in, and the keys that its entry
    /// states.
    fn entry(&self) -> (&'static str, Vec<(&'static str, Raw)>) {
        match self {
            Self::Node(options) => ("node", keys::stated(keys::NODE, options)),
            Self::Profile(options) => ("profile", keys::stated(keys::PROFILE, options)),
            Self::Domain(options) => ("domain", keys::stated(keys::DOMAIN, options)),
            Self::Job(job) => {
                ("job", keys::stated(keys::JOB_ENTRY, &job.differences_from(&JobEntry::default())))
            }
            Self::Group(spec) => {
                ("group", keys::stated(keys::GROUP, &spec.differences_from(&GroupSpec::default())))
            }
            Self::Consumer(spec) => (
                "consumer",
                keys::stated(keys::CONSUMER, &spec.differences_from(&ConsumerSpec::default())),
            ),
            Self::Quota(spec) => {
                ("quota", keys::stated(keys::QUOTA, &spec.differences_from(&QuotaSpec::default())))
            }
            Self::CatalogEntry(catalog_entry) => catalog::stated(catalog_entry),
        }
    }

    /// Whether both are nodes that the source described together. Such nodes share one entry, whose
    /// name is a host list.
    fn shares_entry_with(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Node(own), Self::Node(other)) if Arc::ptr_eq(own, other))
    }
}

impl Snapshot {
    /// The comment at the top of the file: the summary, and the list of things that are not
    /// modelled.
    fn heading(&self) -> Vec<String> {
        let mut lines: Vec<_> = self.summary.lines().map(str::to_owned).collect();
        let caveats = self.caveats.lines();
        if !caveats.is_empty() {
            lines.extend([String::new(), "Not modelled:".into()]);
            lines.extend(caveats.iter().map(|caveat| format!("  {caveat}")));
        }
        lines
    }

    pub fn to_toml(&self) -> Result<String, SnapshotError> {
        let mut writer = Writer::new(&self.heading(), &Settings::default().with(&self.settings));
        let mut objects = self.objects().peekable();
        while let Some((name, object)) = objects.next() {
            let mut names = vec![&**name];
            while let Some((name, _)) = objects.next_if(|(_, next)| object.shares_entry_with(next))
            {
                names.push(name);
            }
            let (section, keys) = object.entry();
            for name in compress(names) {
                writer.entry(section, &name, &keys);
            }
        }
        let text = writer.finish();
        let bytes = text.len() as u64;
        if bytes + CHECKSUM_BYTES > file::MAX_BYTES {
            return Err(SnapshotError::TooLargeToStore { bytes });
        }
        Ok(text)
    }
}
