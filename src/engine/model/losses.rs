//! Measures how a command hurt the work that was running. Both `drain` and `survive` judge by it.

use crate::engine::model::ask::WorkId;
use crate::engine::{Cluster, Outcome};

/// The work that a command took off its nodes, sorted by how it fared. In each list, domains come
/// before jobs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Losses {
    /// Domains and services that have nothing left running, and Jobs that have failed.
    pub down: Vec<WorkId>,
    /// Domains and services that still run, but with fewer replicas or tasks.
    pub degraded: Vec<WorkId>,
    /// Other jobs that have fewer tasks running.
    pub waiting: Vec<WorkId>,
    /// Work whose lost replicas or tasks all started again elsewhere.
    pub restarted: Vec<WorkId>,
}

impl Losses {
    /// Compares the cluster before a command with the command's outcome.
    pub fn between(before: &Cluster, outcome: &Outcome) -> Self {
        let after = &outcome.cluster;
        let mut losses = Self::default();
        for id in outcome.disturbed().filter(|&id| before.has_work(id) && after.has_work(id)) {
            let running = after.serving_count(id);
            if running >= before.serving_count(id) {
                losses.restarted.push(id);
            } else if after.has_failed(id) {
                losses.down.push(id);
            } else if !after.ask(id).is_service() {
                losses.waiting.push(id);
            } else if running == 0 {
                losses.down.push(id);
            } else {
                losses.degraded.push(id);
            }
        }
        losses
    }

    /// All the work that has less running than before, the worst hit first.
    pub fn hurt(&self) -> impl Iterator<Item = WorkId> {
        self.down.iter().chain(&self.degraded).chain(&self.waiting).copied()
    }

    /// Whether all the work has as much running as before.
    pub fn is_harmless(&self) -> bool {
        self.hurt().next().is_none()
    }
}
