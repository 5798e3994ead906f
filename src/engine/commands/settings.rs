//! `set`: changes the settings, and counts the nodes again if their capacity depends on the change.

use std::sync::Arc;

use crate::engine::change::Change;
use crate::engine::model::ledger::Delta;
use crate::engine::model::settings::SettingsOptions;
use crate::engine::model::spec::Spec;

impl Change<'_> {
    pub(in crate::engine) fn set(&mut self, options: &SettingsOptions) {
        let old = self.cluster.settings.clone();
        let new = Arc::new(crate::engine::model::settings::Settings {
            clock: old.clock,
            ..old.with(options)
        });
        let ledger_terms = |s: &crate::engine::model::settings::Settings| {
            (s.memory_ratio, s.threads_per_core, s.exact_fit, s.replica_slots, s.drf_rounding)
        };
        let nodes: Vec<_> = if ledger_terms(&old) == ledger_terms(&new) {
            Vec::new()
        } else {
            self.cluster.nodes.ids().collect()
        };
        for &id in &nodes {
            self.count_node_and_residents(id, Delta::Remove);
        }
        self.cluster.settings = new;
        for &id in &nodes {
            self.recount_node(id, self.cluster.nodes[id].spec.clone(), old.drf_rounding);
            self.count_node_and_residents(id, Delta::Add);
        }
        let is_limited = |s: &crate::engine::model::settings::Settings| {
            [s.authenticated, s.anonymous, s.asynchronous].map(|limit| limit.is_some())
        };
        if is_limited(&old) != is_limited(&self.cluster.settings) {
            self.requeue_all();
        }
        self.unsettled.queue = true;
    }
}
