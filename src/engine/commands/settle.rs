//! After every change: place missing replicas, reclaim slots, start waiting tasks, until nothing
//! changes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use crate::engine::change::Change;
use crate::engine::model::ask::WorkId;
use crate::engine::model::event::EventKind;

impl Change<'_> {
    pub(in crate::engine) fn settle(&mut self) {
        let mut newly_incomplete = self.unsettled.domains.clone();
        let mut changed_plans = BTreeMap::<_, BTreeSet<_>>::new();
        if self.cluster.has_daemons() {
            self.unsettled.daemon_nodes.extend(&self.unsettled.nodes);
        }
        self.review_classes();
        while !self.cancel.is_cancelled() {
            self.settle_daemons();
            self.place_missing();
            for group in take(&mut self.unsettled.divisions) {
                self.divide_pool(&group);
            }
            let used = take(&mut self.unsettled.uses);
            let plans: Vec<_> =
                self.cluster.plans().into_iter().map(|(name, _)| name.clone()).collect();
            for (group, consumers) in plans.iter().filter_map(|group| used.get_key_value(group)) {
                self.reclaim(group, consumers);
            }
            for (group, consumers) in used {
                changed_plans.entry(group).or_default().extend(consumers);
            }
            if self.has_replicas_to_retry() {
                // Replicas come before tasks for the room that reclaiming made.
                continue;
            }
            if take(&mut self.unsettled.queue) {
                self.dispatch();
            }
            let unsettled = &self.unsettled;
            if unsettled.uses.is_empty()
                && unsettled.divisions.is_empty()
                && !unsettled.queue
                && unsettled.daemon_nodes.is_empty()
                && !self.has_replicas_to_retry()
            {
                break;
            }
        }
        for id in take(&mut self.unsettled).preempted {
            if let WorkId::Domain(id) = id {
                newly_incomplete.insert(id);
            }
        }
        for (group, consumers) in &changed_plans {
            self.record_history(group, consumers);
        }
        for id in newly_incomplete {
            if let Some(domain) = self.cluster.domains.get(id).filter(|domain| domain.missing() > 0)
            {
                self.events.push(
                    self.cluster.now(),
                    EventKind::ReplicaMissing,
                    &domain.name,
                    None,
                    domain.missing(),
                );
            }
        }
    }

    fn has_replicas_to_retry(&self) -> bool {
        let unsettled = &self.unsettled;
        (unsettled.room || unsettled.neighbours || !unsettled.domains.is_empty())
            && !self.cluster.incomplete.is_empty()
    }

    /// Higher priority first, and then in file order.
    fn place_missing(&mut self) {
        let (cluster, unsettled) = (&self.cluster, &mut self.unsettled);
        let (fresh, room, neighbours) = (
            take(&mut unsettled.domains),
            take(&mut unsettled.room),
            take(&mut unsettled.neighbours),
        );
        let mut retry: Vec<_> = if room || neighbours {
            cluster.incomplete.iter().copied().collect()
        } else {
            fresh.into_iter().filter(|id| cluster.incomplete.contains(id)).collect()
        };
        retry.sort_by_cached_key(|&id| Reverse(cluster.domains[id].spec.priority));
        for id in retry {
            if self.cancel.is_cancelled() {
                return;
            }
            self.work += 1;
            let domain = &self.cluster.domains[id];
            let nodes =
                self.preempt_victims(self.cluster.replica_placer(domain).place(domain.missing()));
            self.place_replicas(id, &nodes);
        }
    }
}

/// The cluster settled again with everything retried.
#[cfg(test)]
pub fn resettled(
    cluster: &crate::engine::model::cluster::Cluster,
) -> crate::engine::model::outcome::Outcome {
    let cancel = crate::engine::model::cancel::CancelToken::default();
    let mut change = Change::new(cluster.clone(), &cancel);
    change.unsettled.divisions.extend(cluster.groups.keys().cloned());
    cluster.shares().for_each(|row| change.mark_consumer_changed(Some(row.id)));
    (change.unsettled.room, change.unsettled.queue) = (true, true);
    change.run_due();
    change.settle();
    change.into_outcome()
}
