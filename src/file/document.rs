//! The contents of a cluster file after its keys have been read, but before its entries have been
//! checked against each other.

use crate::engine::Name;
use crate::engine::model::catalog::CatalogEntry;
use crate::engine::model::domain::DomainOptions;
use crate::engine::model::job::spec::JobOptions;
use crate::engine::model::node::NodeOptions;
use crate::engine::model::quota::QuotaOptions;
use crate::engine::model::settings::SettingsOptions;
use crate::engine::model::shares::{ConsumerOptions, GroupOptions};
use crate::file::diagnostics::Span;
use crate::file::scenarios::ScenarioOptions;
use crate::file::state::State;

#[derive(Default)]
pub struct Document {
    pub settings: SettingsOptions,
    pub nodes: Vec<Entry<NodeOptions>>,
    pub profiles: Vec<Entry<DomainOptions>>,
    pub domains: Vec<Entry<DomainOptions>>,
    pub shapes: Vec<Entry<JobOptions>>,
    pub jobs: Vec<Entry<JobOptions>>,
    pub groups: Vec<Entry<GroupOptions>>,
    pub consumers: Vec<Entry<ConsumerOptions>>,
    pub quotas: Vec<Entry<QuotaOptions>>,
    /// The entries of the catalog, such as budgets and partitions.
    pub catalog: Vec<Entry<CatalogEntry>>,
    pub scenarios: Vec<Entry<ScenarioOptions>>,
    pub state: State,
}

/// One entry, such as a `[[node]]`, with the keys that it states.
pub struct Entry<O> {
    pub name: Name,
    pub options: O,
    pub spans: Spans,
}

/// The position in the file of each of an entry's values, for error messages.
#[derive(Default)]
pub struct Spans(Vec<(&'static str, Span)>);

impl Spans {
    pub fn with_capacity(keys: usize) -> Self {
        Self(Vec::with_capacity(keys))
    }

    pub fn add(&mut self, key: &'static str, span: Span) {
        self.0.push((key, span));
    }

    fn get(&self, key: &str) -> Option<&Span> {
        self.0.iter().find(|(other, _)| *other == key).map(|(_, span)| span)
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// The span of a key's value, or of the entry's name if the entry does not state the key.
    pub fn of(&self, key: &str) -> Span {
        self.get(key).or(self.get("name")).cloned().unwrap_or_default()
    }
}
