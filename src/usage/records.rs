//! Series of samples under the names that the cluster has for its nodes and work.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::engine::model::ask::WorkId;
use crate::engine::{Cluster, Name};
use crate::usage::series::Series;

/// The samples of one node, domain or job. For a followed source they are tracks.
#[derive(Debug)]
pub struct Record<T = Series> {
    /// The use of the node, or of whole replicas.
    pub whole: Arc<T>,
    pub containers: BTreeMap<Name, Arc<T>>,
}

#[derive(Debug)]
pub struct Records<T = Series> {
    pub nodes: HashMap<Name, Record<T>>,
    pub domains: HashMap<Name, Record<T>>,
    pub jobs: HashMap<Name, Record<T>>,
}

impl<T> Clone for Record<T> {
    fn clone(&self) -> Self {
        Self { whole: self.whole.clone(), containers: self.containers.clone() }
    }
}

impl<T> Default for Records<T> {
    fn default() -> Self {
        Self { nodes: HashMap::new(), domains: HashMap::new(), jobs: HashMap::new() }
    }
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

impl<T> Records<T> {
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty() && self.domains.is_empty() && self.jobs.is_empty()
    }

    pub fn of_work(&self, cluster: &Cluster, work: WorkId) -> Option<&Record<T>> {
        match work {
            WorkId::Domain(id) => self.domains.get(&cluster.domains[id].name),
            WorkId::Job(id) => self.jobs.get(&cluster.jobs[cluster.workload_of(id)].name),
        }
    }
}

impl Records {
    /// These records, in which each series of `newer` replaces the period that it covers.
    pub fn overlaid_with(&self, newer: Self) -> Self {
        let Self { nodes, domains, jobs } = self;
        let mut all = Self { nodes: nodes.clone(), domains: domains.clone(), jobs: jobs.clone() };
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
