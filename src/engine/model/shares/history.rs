//! Each consumer's allocation over time: stored when it changes, read out at even steps.

use std::sync::Arc;

use crate::engine::model::cluster::Cluster;
use crate::engine::model::shares::Consumer;
use crate::engine::model::shares::allocation::Allotment;
use crate::engine::model::shares::plan::PlannedFigures;
use crate::engine::model::table::ConsumerId;
use crate::engine::model::units::{Name, Time};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sample {
    pub used: u64,
    pub allotment: Allotment,
    /// Rank and grace are left at their defaults: the history has no column for them.
    pub figures: PlannedFigures,
    pub borrow_from: Vec<(Name, u64)>,
    pub lend_to: Vec<(Name, u64)>,
}

/// Changes, oldest first.
pub type History = imbl::Vector<(Time, Arc<Sample>)>;

impl Consumer {
    /// The allocation as it stood after all that happened at `time`.
    pub fn sample_at(&self, time: Time) -> Option<&Sample> {
        let after = self
            .history
            .binary_search_by_key(&time, |(at, _)| *at)
            .map_or_else(|next| next, |at| at + 1);
        Some(&self.history.get(after.checked_sub(1)?)?.1)
    }
}

impl Cluster {
    pub fn named_loans(&self, loans: &[(ConsumerId, u64)]) -> Vec<(Name, u64)> {
        loans.iter().map(|&(id, slots)| (self.consumers[id].name.clone(), slots)).collect()
    }

    /// The newest `most` sample instants.
    pub fn sample_times(&self, most: u64) -> Vec<Time> {
        let every = self.settings.sample_every;
        let count = self.now().checked_sub(self.history_from).map_or(0, |span| span / every + 1);
        (count.saturating_sub(most)..count).map(|step| self.history_from + step * every).collect()
    }
}
