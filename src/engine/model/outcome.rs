//! The result of an accepted command: the new cluster, its events, and the work that it disturbed.

use std::collections::BTreeSet;

use crate::engine::model::ask::WorkId;
use crate::engine::model::caveats::Unsure;
use crate::engine::model::event::{EventKind, Events};
use crate::engine::model::table::{DomainId, JobId};
use crate::engine::{Cluster, Name};

/// The result of an accepted command.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The cluster after the command.
    pub cluster: Cluster,
    pub events: Events,
    /// The domains that had a replica taken off a node.
    pub disturbed_domains: BTreeSet<DomainId>,
    /// The jobs that had a running task sent back to wait.
    pub disturbed_jobs: BTreeSet<JobId>,
    /// The names of the domains and jobs that were preempted.
    pub victims: BTreeSet<Name>,
    /// The caveats that could make this outcome wrong.
    pub unsure: Unsure,
    /// The surge of each rolling update that the command made.
    pub surges: Vec<Surge>,
}

impl Outcome {
    /// The outcome of a command that does nothing.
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

    /// The disturbed domains, and then the disturbed jobs.
    pub fn disturbed(&self) -> impl Iterator<Item = WorkId> {
        let domains = self.disturbed_domains.iter().copied().map(WorkId::Domain);
        domains.chain(self.disturbed_jobs.iter().copied().map(WorkId::Job))
    }

    /// Whether the command has scaled a workload out of its autoscaler's range.
    pub fn is_undone_by_autoscaler(&self) -> bool {
        self.events.list.iter().any(|event| event.kind == EventKind::OutOfRange)
    }

    /// Extends this outcome with the outcome of the next command.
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

/// The new pods that a rolling update starts before it ends any old pod.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Surge {
    pub workload: Name,
    pub pods: u64,
    /// Whether all of those pods found a node beside the old ones.
    pub fits: bool,
}
