//! The history of each consumer's allocation. A sample is stored only when something changes, and
//! `show history` reads the samples out at regular times.

use std::sync::Arc;

use crate::engine::model::shares::Consumer;
use crate::engine::model::shares::allocation::Allotment;
use crate::engine::model::shares::plan::PlannedFigures;
use crate::engine::model::table::ConsumerId;
use crate::engine::model::units::Time;
use crate::engine::{Cluster, Name};

/// The use and the allocation of one consumer at one time.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sample {
    pub used: u64,
    pub allotment: Allotment,
    /// The consumer's planned figures. Rank and grace stay at their defaults, because the history
    /// has no column for them.
    pub figures: PlannedFigures,
    pub borrow_from: Vec<(Name, u64)>,
    pub lend_to: Vec<(Name, u64)>,
}

/// The time of each change and the sample after it, oldest first.
pub type History = imbl::Vector<(Time, Arc<Sample>)>;

impl Consumer {
    /// The consumer's figures after everything that happened at `time`. It is `None` before the
    /// history begins.
    pub fn sample_at(&self, time: Time) -> Option<&Sample> {
        let position = match self.history.binary_search_by_key(&time, |(changed, _)| *changed) {
            Ok(exact) => exact,
            Err(next) => next.checked_sub(1)?,
        };
        let (_, sample) = self.history.get(position)?;
        Some(sample)
    }
}

impl Cluster {
    /// The same loans, with the name of each consumer in place of its id.
    pub fn named_loans(&self, loans: &[(ConsumerId, u64)]) -> Vec<(Name, u64)> {
        loans.iter().map(|&(id, slots)| (self.consumers[id].name.clone(), slots)).collect()
    }

    /// The times at which the history is read out, oldest first. Only the newest `max_samples` are
    /// given.
    pub fn sample_times(&self, max_samples: u64) -> Vec<Time> {
        let every = self.settings.sample_every;
        let count = self.now().checked_sub(self.history_from).map_or(0, |span| span / every + 1);
        (count.saturating_sub(max_samples)..count)
            .map(|step| self.history_from + step * every)
            .collect()
    }
}
