//! Adds, changes and removes quotas.

use std::sync::Arc;

use crate::engine::change::Change;
use crate::engine::model::command::EditVerb;
use crate::engine::model::event::EventKind;
use crate::engine::model::ledger::Delta;
use crate::engine::model::quota::{Quota, QuotaOptions, QuotaSpec, ROOT};
use crate::engine::model::refusal::Kind;
use crate::engine::model::select::select;
use crate::engine::model::spec::Spec;
use crate::engine::model::table::QuotaId;
use crate::engine::{Cluster, Name, Refusal};

impl Cluster {
    /// A new quota with the present use of the work that it selects. A quota that the queue
    /// enforces is counted on each pass instead.
    fn counted_quota(&self, name: &Name, spec: QuotaSpec) -> Quota {
        let mut quota = Quota::new(name.clone(), spec);
        if quota.spec.is_enforced_by_queue() {
            return quota;
        }
        for id in self.selected_work(&quota.spec.of) {
            let work = self.ask(id);
            quota.count_pending(Delta::Add, work);
            for host in self.hosts(id) {
                quota.update(Delta::Add, work, work.holds(&self.nodes[host], &self.settings));
            }
        }
        quota
    }
}

impl Change<'_> {
    /// Counts a quota in or out of the census or the queue, whichever enforces it, and has waiting
    /// work retried.
    fn count_quota(&mut self, id: QuotaId, delta: Delta) {
        let Cluster { census, quotas, queue, .. } = &mut self.cluster;
        let spec = &quotas[id].spec;
        if spec.is_enforced_by_queue() {
            delta.apply(&mut queue.quotas, 1);
        } else {
            Arc::make_mut(census).quotas.update(delta, &spec.of, id);
        }
        self.unsettled.note_changed_neighbours();
        self.has_gained_room = true;
    }

    pub fn insert_quota(&mut self, name: &Name, options: &QuotaOptions) -> Result<(), Refusal> {
        if self.cluster.quotas.id(name).is_some() {
            return Err(Refusal::Exists { kind: Kind::Quota, name: name.clone() });
        }
        let quota = self.cluster.counted_quota(name, QuotaSpec::default().with(options));
        let id = self.cluster.quotas.push(name.clone(), quota);
        self.count_quota(id, Delta::Add);
        self.record_event(EventKind::QuotaAdded, name, None);
        Ok(())
    }

    /// A quota that is lowered below its use stops new work, and evicts nothing.
    pub fn edit_quotas(
        &mut self,
        verb: EditVerb,
        pattern: &Name,
        options: &QuotaOptions,
    ) -> Result<(), Refusal> {
        if let Some(Some(name)) = &options.consumer
            && &**name != ROOT
            && !self.cluster.consumers.values().any(|consumer| consumer.name == *name)
        {
            return Err(Refusal::not_found(Kind::Consumer, name));
        }
        if verb == EditVerb::Add {
            return self.insert_quota(pattern, options);
        }
        for id in
            select(&self.cluster.quotas, Kind::Quota, pattern, |quota| &quota.name, |_| Ok(()))?
        {
            let Quota { name, spec, .. } = self.cluster.quotas[id].clone();
            self.count_quota(id, Delta::Remove);
            if verb == EditVerb::Set {
                *self.cluster.quotas.edit(id) =
                    self.cluster.counted_quota(&name, spec.with(options));
                self.count_quota(id, Delta::Add);
                self.record_event(EventKind::QuotaChanged, &name, None);
            } else {
                self.cluster.quotas.remove(&name);
                self.record_event(EventKind::QuotaRemoved, &name, None);
            }
        }
        Ok(())
    }
}
