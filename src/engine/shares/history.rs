//! Records the allocation of each consumer when it changes.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::engine::change::Change;
use crate::engine::model::shares::history::Sample;
use crate::engine::model::shares::plan::PlannedFigures;
use crate::engine::model::table::ConsumerId;
use crate::engine::model::units::Name;

/// The changes kept are shared out among the consumers, within bounds for each.
const CHANGES: usize = 100_000;

const FEWEST_EACH: usize = 32;

const MOST_EACH: usize = 4096;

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
                figures: PlannedFigures { rank: None, grace: 0, ..row.figures },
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
