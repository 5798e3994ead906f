//! Settles the cluster after a change: it places daemons and missing replicas, divides the pools,
//! reclaims slots and starts waiting tasks, until nothing more changes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use crate::engine::Name;
use crate::engine::change::Change;
use crate::engine::model::ask::WorkId;
use crate::engine::model::event::EventKind;
use crate::engine::model::table::{ConsumerId, DomainId};
use crate::sort::StableSort;

impl Change<'_> {
    /// Works through everything that is noted in `unsettled`. Each step can disturb something else,
    /// so the steps repeat until nothing is noted.
    pub fn settle(&mut self) {
        let mut newly_incomplete = self.unsettled.domains.clone();
        let mut changed_consumers = BTreeMap::<_, BTreeSet<_>>::new();
        if self.cluster.has_daemons() {
            self.unsettled.daemon_nodes.extend(&self.unsettled.nodes);
        }
        self.review_classes();

        while !self.cancel.is_cancelled() {
            self.settle_daemons();
            self.place_missing_replicas();
            for (group, consumers) in self.settle_shares() {
                changed_consumers.entry(group).or_default().extend(consumers);
            }
            // Replicas get the room that reclaiming has made before tasks do.
            if self.has_replicas_to_retry() {
                continue;
            }
            if take(&mut self.unsettled.queue) {
                self.dispatch();
            }
            if self.is_settled() {
                break;
            }
        }

        for id in take(&mut self.unsettled).preempted {
            if let WorkId::Domain(id) = id {
                newly_incomplete.insert(id);
            }
        }
        for (group, consumers) in &changed_consumers {
            self.record_history(group, consumers);
        }
        self.report_missing_replicas(newly_incomplete);
    }

    fn is_settled(&self) -> bool {
        let unsettled = &self.unsettled;
        unsettled.consumers.is_empty()
            && unsettled.groups_to_divide.is_empty()
            && unsettled.daemon_nodes.is_empty()
            && !unsettled.queue
            && !self.has_replicas_to_retry()
    }

    fn has_replicas_to_retry(&self) -> bool {
        let unsettled = &self.unsettled;
        let may_now_fit = unsettled.room || unsettled.neighbours || !unsettled.domains.is_empty();
        may_now_fit && !self.cluster.incomplete_domains.is_empty()
    }

    /// Places the missing replicas that may now fit, by priority and then in file order. Among
    /// virtual machines the largest go first, before the small ones have split up the free room.
    fn place_missing_replicas(&mut self) {
        let cluster = &self.cluster;
        let newly_incomplete = take(&mut self.unsettled.domains);
        let has_gained_room = take(&mut self.unsettled.room);
        let has_new_neighbours = take(&mut self.unsettled.neighbours);
        let mut ids: Vec<_> = if has_gained_room || has_new_neighbours {
            cluster.incomplete_domains.iter().copied().collect()
        } else {
            newly_incomplete
                .into_iter()
                .filter(|id| cluster.incomplete_domains.contains(id))
                .collect()
        };
        let by_size = cluster.system().runs_vms();
        ids.stable_sort_by_key(|&id| {
            let spec = &cluster.domains[id].spec;
            let size =
                by_size.then(|| (spec.footprint(cluster.settings.memory_ratio, 0), spec.threads));
            Reverse((spec.priority, size))
        });
        for id in ids {
            if self.cancel.is_cancelled() {
                return;
            }
            self.steps += 1;
            let domain = &self.cluster.domains[id];
            let placement = self.cluster.replica_placer(domain).place(domain.missing());
            let nodes = self.preempt_victims(placement);
            self.place_replicas(id, &nodes);
        }
    }

    /// Divides the pools that have changed, and reclaims slots. Returns the consumers that were
    /// reviewed, by group.
    fn settle_shares(&mut self) -> BTreeMap<Name, BTreeSet<ConsumerId>> {
        for group in take(&mut self.unsettled.groups_to_divide) {
            self.divide_pool(&group);
        }
        let changed = take(&mut self.unsettled.consumers);
        let groups: Vec<_> = self
            .cluster
            .groups_with_share_tree()
            .into_iter()
            .map(|(name, _)| name.clone())
            .collect();
        for group in &groups {
            if let Some(consumers) = changed.get(group) {
                self.reclaim(group, consumers);
            }
        }
        changed
    }

    /// Records an event for each of these domains that still lacks replicas.
    fn report_missing_replicas(&mut self, ids: BTreeSet<DomainId>) {
        let now = self.cluster.now();
        for domain in ids.into_iter().filter_map(|id| self.cluster.domains.get(id)) {
            if domain.missing() > 0 {
                self.events.push(
                    now,
                    EventKind::ReplicaMissing,
                    &domain.name,
                    None,
                    domain.missing(),
                );
            }
        }
    }
}

/// Settles the cluster again with everything retried. Tests use this to show that settling left
/// nothing undone.
#[cfg(test)]
pub fn resettled(cluster: &crate::engine::Cluster) -> crate::engine::Outcome {
    let cancel = crate::engine::CancelToken::default();
    let mut change = Change::new(cluster.clone(), &cancel);
    change.unsettled.groups_to_divide.extend(cluster.groups.keys().cloned());
    for row in cluster.shares() {
        change.mark_consumer_changed(Some(row.id));
    }
    change.unsettled.room = true;
    change.unsettled.queue = true;
    change.run_due();
    change.settle();
    change.into_outcome()
}
