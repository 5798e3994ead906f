//! The analyses of measured use that visit the whole cluster.

use std::sync::Arc;

use crate::console::basics::background::Updater;
use crate::console::model::analysis::AnalysisInput;
use crate::engine::Cluster;
use crate::usage::{ClusterUse, History, Meter, Metric, UseTable, whole_work};
use crate::workspace::Workspace;

/// The open scenario with its measured use.
pub struct MeteredCluster {
    pub cluster: Cluster,
    pub meter: Meter,
}

impl AnalysisInput for MeteredCluster {
    fn copy_from(workspace: &Workspace) -> Self {
        Self { cluster: workspace.cluster().clone(), meter: workspace.meter() }
    }
}

/// The figures for the header and for the totals of sections.
pub struct UseTotals {
    metrics: [ClusterUse; 2],
    /// Whether anything has samples from two times, and so a chart.
    pub has_history: bool,
}

impl UseTotals {
    pub fn of(&self, metric: Metric) -> &ClusterUse {
        &self.metrics[metric as usize]
    }
}

pub fn add_up(input: &MeteredCluster, updater: &Updater<'_, Option<Arc<UseTotals>>>) {
    let MeteredCluster { cluster, meter } = input;
    let of_nodes = cluster.nodes.values().filter_map(|node| meter.usage.of_node(&node.name));
    let of_work = whole_work(cluster).filter_map(|work| meter.usage.of_work(cluster, work));
    let totals = UseTotals {
        metrics: Metric::ALL.map(|metric| meter.of_cluster(cluster, metric)),
        has_history: of_nodes
            .chain(of_work)
            .filter_map(History::period)
            .any(|(first, last)| first < last),
    };
    updater.update(|result| *result = Some(totals.into()));
}

pub fn list(input: &MeteredCluster, updater: &Updater<'_, Option<UseTable>>) {
    let table = UseTable::of(&input.cluster, &input.meter);
    updater.update(|result| *result = Some(table));
}
