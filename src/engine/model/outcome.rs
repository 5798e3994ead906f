//! The result of an accepted command: the new cluster, its events, and the work that it disturbed.

use std::collections::BTreeSet;

use crate::engine::model::ask::WorkId;
use crate::engine::model::caveats::Unsure;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::event::Events;
use crate::engine::model::table::{DomainId, JobId};
use crate::engine::model::units::Name;

/// An accepted change.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub cluster: Cluster,
    pub events: Events,
    /// Domains that had a replica taken off a node, and jobs that had a task put back.
    pub disturbed_domains: BTreeSet<DomainId>,
    pub disturbed_jobs: BTreeSet<JobId>,
    /// The domains and jobs that were preempted.
    pub victims: BTreeSet<Name>,
    pub unsure: Unsure,
    pub surges: Vec<Surge>,
}

impl Outcome {
    pub fn unchanged(cluster: &Cluster) -> Self {
        Self {
            cluster: cluster.clone(),
            events: Events::default(),
            disturbed_domains: BTreeSet::new(),
            disturbed_jobs: BTreeSet::new(),
            victims: BTreeSet::new(),
            unsure: Unsure::default(),
            surges: Vec::new(),
        }
    }

    pub fn disturbed(&self) -> impl Iterator<Item = WorkId> {
        let domains = self.disturbed_domains.iter().copied().map(WorkId::Domain);
        domains.chain(self.disturbed_jobs.iter().copied().map(WorkId::Job))
    }

    /// Adds the change that followed this one.
    pub fn then(&mut self, next: Self) {
        self.cluster = next.cluster;
        self.events.append(next.events);
        self.disturbed_domains.extend(next.disturbed_domains);
        self.disturbed_jobs.extend(next.disturbed_jobs);
        self.victims.extend(next.victims);
        self.unsure.extend(&next.unsure);
        self.surges.extend(next.surges);
    }
}

/// The new pods that an update starts beside all the old ones, and whether they found nodes there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Surge {
    pub workload: Name,
    pub pods: u64,
    pub fits: bool,
}
