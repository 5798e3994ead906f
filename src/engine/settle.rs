//! After every change: place missing replicas, reclaim slots, start waiting tasks, until nothing changes.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use super::change::Change;
use super::event::EventKind;

impl Change<'_> {
    pub(super) fn settle(&mut self) {
        let newly_incomplete = self.unsettled.domains.clone();
        let mut changed_plans = BTreeMap::<_, BTreeSet<_>>::new();
        self.review_classes();
        while !self.watch.cancelled() {
            self.place_missing();
            for group in take(&mut self.unsettled.divisions) {
                self.divide_pool(&group);
            }
            let used = take(&mut self.unsettled.uses);
            let plans: Vec<_> = self.cluster.plans().into_iter().map(|(name, _)| name.clone()).collect();
            for (group, consumers) in plans.iter().filter_map(|group| used.get_key_value(group)) {
                self.reclaim(group, consumers);
            }
            for (group, consumers) in used {
                changed_plans.entry(group).or_default().extend(consumers);
            }
            if self.unsettled.room && !self.cluster.incomplete.is_empty() {
                // Replicas come before tasks for the room that reclaiming made.
                continue;
            }
            if take(&mut self.unsettled.queue) {
                self.dispatch();
            }
            if self.unsettled.uses.is_empty() && self.unsettled.divisions.is_empty() {
                break;
            }
        }
        self.unsettled = Default::default();
        for (group, consumers) in &changed_plans {
            self.record_history(group, consumers);
        }
        for id in newly_incomplete {
            if let Some(domain) = self.cluster.domains.get(id).filter(|domain| domain.missing() > 0) {
                self.events.push(self.cluster.now(), EventKind::ReplicaMissing, &domain.name, None, domain.missing());
            }
        }
    }

    fn place_missing(&mut self) {
        let fresh = take(&mut self.unsettled.domains);
        let retry: Vec<_> = if take(&mut self.unsettled.room) {
            self.cluster.incomplete.iter().copied().collect()
        } else {
            fresh.into_iter().filter(|id| self.cluster.incomplete.contains(id)).collect()
        };
        for id in retry {
            if self.watch.cancelled() {
                return;
            }
            self.work += 1;
            let picks = self.cluster.pick_nodes(&self.cluster.domains[id], self.cluster.domains[id].missing());
            self.place_replicas(id, &picks);
        }
    }
}
