//! What a change cost the work that was running: the one measure behind `drain` and `survive`.

use crate::engine::model::ask::WorkId;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::outcome::Outcome;

/// In each list, domains come before jobs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Losses {
    /// Domains and services that are left with nothing running, and with less.
    pub down: Vec<WorkId>,
    pub degraded: Vec<WorkId>,
    /// Other jobs that are left with more tasks waiting.
    pub waiting: Vec<WorkId>,
    /// Work that has all started again elsewhere.
    pub restarted: Vec<WorkId>,
}

impl Losses {
    pub fn between(before: &Cluster, outcome: &Outcome) -> Self {
        let (after, mut losses) = (&outcome.cluster, Self::default());
        for id in outcome.disturbed().filter(|&id| before.has_work(id) && after.has_work(id)) {
            let (was, is) = (before.serves_with(id), after.serves_with(id));
            let list = match after.ask(id).serves() {
                _ if is >= was => &mut losses.restarted,
                true if is == 0 => &mut losses.down,
                true => &mut losses.degraded,
                false => &mut losses.waiting,
            };
            list.push(id);
        }
        losses
    }

    /// All that has less running than it had, the worst first.
    pub fn hurt(&self) -> impl Iterator<Item = WorkId> {
        self.down.iter().chain(&self.degraded).chain(&self.waiting).copied()
    }

    pub fn is_harmless(&self) -> bool {
        self.hurt().next().is_none()
    }
}
