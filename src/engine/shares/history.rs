//! Each consumer's allocation over time: stored when it changes, read out at even steps.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::engine::change::Change;
use crate::engine::shares::{Allotment, Consumer, Figures};
use crate::engine::table::ConsumerId;
use crate::engine::units::Time;
use crate::engine::{Cluster, Name};

/// The changes kept are shared out among the consumers, within bounds for each.
const CHANGES: usize = 100_000;
const FEWEST_EACH: usize = 32;
const MOST_EACH: usize = 4096;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sample {
    pub used: u64,
    pub allotment: Allotment,
    /// Rank and grace are left at their defaults: the history has no column for them.
    pub figures: Figures,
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

impl Change<'_> {
    pub(in crate::engine) fn record_history(
        &mut self,
        group: &Name,
        changed: &BTreeSet<ConsumerId>,
    ) {
        if self.drill.is_some() {
            return;
        }
        let cluster = &mut self.cluster;
        let Some(division) = cluster.groups.get(group).map(|group| group.division.clone()) else {
            return;
        };
        let (now, most) = (
            cluster.now(),
            (CHANGES / cluster.consumers.len().max(1)).clamp(FEWEST_EACH, MOST_EACH),
        );
        for row in changed.iter().filter_map(|&id| division.row(id)) {
            let sample = Sample {
                used: cluster.consumers[row.id].used,
                allotment: row.allotment,
                figures: Figures { rank: None, grace: 0, ..row.figures },
                borrow_from: cluster.named_loans(&row.borrow_from),
                lend_to: cluster.named_loans(&row.lend_to),
            };
            let last = cluster.consumers[row.id].history.back();
            if last.is_some_and(|(_, last)| **last == sample) {
                continue;
            }
            let replaces = last.is_some_and(|(at, _)| *at == now);
            let history = &mut cluster.consumers.edit(row.id).history;
            if replaces {
                history.pop_back();
            }
            if !(replaces && history.back().is_some_and(|(_, last)| **last == sample)) {
                history.push_back((now, Arc::new(sample)));
            }
            while history.len() > most {
                history.pop_front();
                let forgotten =
                    history.front().map_or(now, |(at, _)| *at).saturating_sub(cluster.history_from);
                cluster.history_from += forgotten.next_multiple_of(cluster.settings.sample_every);
            }
        }
    }
}
