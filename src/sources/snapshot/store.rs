//! Writes a snapshot as the text of a cluster file.

use std::collections::HashMap;
use std::sync::Arc;

use crate::engine::System;
use crate::engine::model::domain::DomainSpec;
use crate::engine::model::hostlist::compress;
use crate::engine::model::job::entry::JobEntry;
use crate::engine::model::node::NodeSpec;
use crate::engine::model::quota::QuotaSpec;
use crate::engine::model::settings::{DEFAULT, Settings};
use crate::engine::model::shares::{ConsumerSpec, GroupSpec};
use crate::engine::model::spec::Spec;
use crate::file;
use crate::file::describe;
use crate::file::record::{Checksums, Recorder};
use crate::file::write::Writer;
use crate::language::codec::Raw;
use crate::language::{catalog, keys};
use crate::sources::snapshot::{Object, Snapshot, SnapshotError};

/// Room for the line with a checksum that `allot import` adds to the text.
const CHECKSUM_BYTES: u64 = 64;

/// A snapshot's profiles, by name.
type Profiles<'a> = HashMap<&'a str, DomainSpec>;

fn checksums(section: &str, keys: &[(&'static str, Raw)]) -> Checksums {
    Checksums::of(section, &mut keys.iter().map(|(key, value)| (*key, value)))
}

impl Object {
    /// The section of a cluster file that the object belongs in, and the keys that its entry
    /// states.
    fn entry(&self) -> (&'static str, Vec<(&'static str, Raw)>) {
        match self {
            Self::Node(options) => ("node", keys::stated(keys::NODE, options)),
            Self::WholeNode(spec) => {
                ("node", keys::stated(keys::NODE, &describe::stated_node(spec)))
            }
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

    /// The object's keys that differ from allot's defaults, if those are not the keys that its
    /// entry states. The record has these, since they are the same however the file is spelled
    /// later.
    fn non_default_keys(&self, profiles: &Profiles<'_>) -> Option<Vec<(&'static str, Raw)>> {
        let (node, domain) = (NodeSpec::default(), DomainSpec::default());
        Some(match self {
            Self::Node(options) => {
                keys::stated(keys::NODE, &node.with(options).differences_from(&node))
            }
            Self::WholeNode(spec) => keys::stated(keys::NODE, &spec.differences_from(&node)),
            Self::Profile(options) => {
                keys::stated(keys::PROFILE, &domain.with(options).differences_from(&domain))
            }
            Self::Domain(options) => {
                let profile = profiles.get(options.profile.as_deref().unwrap_or(DEFAULT));
                let spec = profile.unwrap_or(&domain).with(options);
                keys::stated(keys::DOMAIN, &spec.differences_from(&domain))
            }
            _ => return None,
        })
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

    fn profiles(&self) -> Profiles<'_> {
        let mut profiles = Profiles::new();
        for (name, object) in self.objects() {
            if let Object::Profile(options) = object {
                profiles.insert(&**name, DomainSpec::default().with(options));
            }
        }
        profiles
    }

    /// The text of the cluster file, which ends with the record of what was imported.
    pub fn to_toml(&self) -> Result<String, SnapshotError> {
        let settings = Settings::default().with(&self.settings);
        let mut writer = Writer::new(&self.heading(), &settings);
        let mut recorder = Recorder::default();
        for (table, values) in describe::settings(&settings.clone().localised()) {
            recorder.add(table, "", "", &checksums(table, &values.stated()));
        }
        let profiles = self.profiles();
        let mut objects = self.objects().peekable();
        while let Some((name, object)) = objects.next() {
            let mut names = vec![&**name];
            while let Some((name, _)) = objects.next_if(|(_, next)| object.shares_entry_with(next))
            {
                names.push(name);
            }
            let (section, keys) = object.entry();
            let non_default = object.non_default_keys(&profiles);
            let sums = checksums(section, non_default.as_ref().unwrap_or(&keys));
            let group = if let Object::Consumer(spec) = object { &*spec.group } else { "" };
            for name in &names {
                recorder.add(section, name, group, &sums);
            }
            for name in compress(names) {
                writer.entry(section, &name, &keys);
            }
        }
        let mut text = writer.finish();
        // No importer reads this machine, so its record would have no use.
        if System::from_source(settings.source.as_deref()) != System::Host {
            recorder.append_to(&mut text);
        }
        let bytes = text.len() as u64;
        if bytes + CHECKSUM_BYTES > file::MAX_BYTES {
            return Err(SnapshotError::TooLargeToStore { bytes });
        }
        Ok(text)
    }
}
