//! Series of samples under the names that the cluster has for its nodes and work.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::engine::Name;
use crate::usage::series::Series;

/// The samples of one node, domain or job.
#[derive(Clone, Debug)]
pub struct Record {
    /// The use of the node, or of whole replicas.
    pub whole: Arc<Series>,
    pub containers: BTreeMap<Name, Arc<Series>>,
}

#[derive(Clone, Debug, Default)]
pub struct Records {
    pub nodes: HashMap<Name, Record>,
    pub domains: HashMap<Name, Record>,
    pub jobs: HashMap<Name, Record>,
}

impl Record {
    fn overlay(&mut self, newer: Self) {
        self.whole = self.whole.overlaid_with(&newer.whole).into();
        for (name, newer) in newer.containers {
            let both = self.containers.get(&name).map(|older| older.overlaid_with(&newer));
            self.containers.insert(name, both.map_or(newer, Arc::new));
        }
    }
}

impl Records {
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty() && self.domains.is_empty() && self.jobs.is_empty()
    }

    /// These records, in which each series of `newer` replaces the period that it covers.
    pub fn overlaid_with(&self, newer: Self) -> Self {
        let mut all = self.clone();
        for (records, newer) in [
            (&mut all.nodes, newer.nodes),
            (&mut all.domains, newer.domains),
            (&mut all.jobs, newer.jobs),
        ] {
            for (name, newer) in newer {
                if let Some(record) = records.get_mut(&name) {
                    record.overlay(newer);
                } else {
                    records.insert(name, newer);
                }
            }
        }
        all
    }
}
