//! `set`: changes the settings, and counts the nodes again if their capacity depends on the change.

use std::sync::Arc;

use crate::engine::change::Change;
use crate::engine::model::ledger::Delta;
use crate::engine::model::settings::{Settings, SettingsOptions};
use crate::engine::model::spec::Spec;

/// The settings that a node's capacity and ledger depend on.
fn ledger_inputs(settings: &Settings) -> impl PartialEq + use<> {
    (
        settings.memory_ratio,
        settings.threads_per_core,
        settings.exact_fit,
        settings.replica_slots,
        settings.drf_rounding,
        settings.source.clone(),
    )
}

/// Which types of job have a limit for each user. The lines of the queue depend on this.
fn limited_types(settings: &Settings) -> [bool; 3] {
    [settings.authenticated, settings.anonymous, settings.asynchronous].map(|limit| limit.is_some())
}

impl Change<'_> {
    /// The clock is left as it is, because only `advance` may move it.
    pub fn change_settings(&mut self, options: &SettingsOptions) {
        let old = self.cluster.settings.clone();
        let new = Arc::new(Settings { clock: old.clock, ..old.with(options) }.localised());
        let affected_nodes: Vec<_> = if ledger_inputs(&old) == ledger_inputs(&new) {
            Vec::new()
        } else {
            self.cluster.nodes.ids().collect()
        };

        for &id in &affected_nodes {
            self.count_node_and_residents(id, Delta::Remove);
        }
        self.cluster.settings = new;
        for &id in &affected_nodes {
            self.rebuild_node(id, self.cluster.nodes[id].spec.clone(), old.drf_rounding);
            self.count_node_and_residents(id, Delta::Add);
        }

        // The windows of a share plan open at local times.
        if old.time_zone != self.cluster.settings.time_zone {
            let groups: Vec<_> = self.cluster.groups.keys().cloned().collect();
            for group in groups {
                self.cluster.group_mut(&group).is_laid_out = false;
                self.unsettled.groups_to_divide.insert(group);
            }
        }
        if limited_types(&old) != limited_types(&self.cluster.settings) {
            self.requeue_all();
        }
        self.unsettled.queue = true;
    }
}
