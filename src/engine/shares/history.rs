//! Records the allocation of each consumer when it changes.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::engine::change::Change;
use crate::engine::model::shares::history::{History, Sample};
use crate::engine::model::shares::plan::PlannedFigures;
use crate::engine::model::table::ConsumerId;
use crate::engine::{Cluster, Name};

/// The number of samples that are kept in all. It is shared among the consumers, within the next
/// two bounds.
const SAMPLES_IN_ALL: usize = 100_000;
const FEWEST_SAMPLES_EACH: usize = 32;
const MOST_SAMPLES_EACH: usize = 4096;

impl Change<'_> {
    /// Adds a sample to the history of each `changed` consumer whose figures differ from its last
    /// sample.
    pub fn record_history(&mut self, group: &Name, changed: &BTreeSet<ConsumerId>) {
        if self.drill_cache.is_some() {
            return;
        }
        let cluster = &mut self.cluster;
        let Some(allocation) = cluster.groups.get(group).map(|group| group.pool_allocation.clone())
        else {
            return;
        };
        for row in changed.iter().filter_map(|&id| allocation.row(id)) {
            let sample = Sample {
                used: cluster.consumers[row.id].used,
                allotment: row.allotment,
                figures: PlannedFigures { rank: None, grace: 0, ..row.figures },
                borrow_from: cluster.named_loans(&row.borrow_from),
                lend_to: cluster.named_loans(&row.lend_to),
            };
            if !ends_with(&cluster.consumers[row.id].history, &sample) {
                add_sample(cluster, row.id, sample);
            }
        }
    }
}

fn ends_with(history: &History, sample: &Sample) -> bool {
    history.back().is_some_and(|(_, last)| **last == *sample)
}

/// Records the consumer's figures for the present instant, and forgets its oldest samples if it has
/// too many.
fn add_sample(cluster: &mut Cluster, id: ConsumerId, sample: Sample) {
    let now = cluster.now();
    let most_samples = (SAMPLES_IN_ALL / cluster.consumers.len().max(1))
        .clamp(FEWEST_SAMPLES_EACH, MOST_SAMPLES_EACH);
    let history = &mut cluster.consumers.edit(id).history;
    // Only the last state of each instant is kept.
    if history.back().is_some_and(|(at, _)| *at == now) {
        history.pop_back();
    }
    if !ends_with(history, &sample) {
        history.push_back((now, Arc::new(sample)));
    }
    while history.len() > most_samples {
        history.pop_front();
        let oldest = history.front().map_or(now, |(at, _)| *at);
        let forgotten = oldest.saturating_sub(cluster.history_from);
        cluster.history_from += forgotten.next_multiple_of(cluster.settings.sample_every);
    }
}
