//! Measured use: how much CPU and memory the nodes and the work have really used.
//!
//! Samples are kept beside the cluster and not in it, so undo and the planners never copy them.
//! They are found by name, so they hold in every scenario and after every update of the source.
//!
//! A reader produces [`Measurements`], under whatever names it finds. `matching.rs` finds the node
//! or work that each name means, and [`Usage`] keeps the result.

mod history;
mod matching;
mod measurements;
mod meter;
mod records;
mod sample;
mod series;

use std::sync::Arc;

pub use history::History;
pub use matching::MatchReport;
pub use measurements::{Measurements, Subject, SubjectKind};
pub use meter::{ClusterUse, Meter, Used};
pub use sample::{Metric, Sample};
pub use series::Summary;

use crate::engine::model::ask::WorkId;
use crate::engine::{Cluster, Name};
use crate::sort::StableSort;
use crate::usage::records::{Record, Records};

/// All the measured use of a workspace. A copy costs almost nothing.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    /// The history that `usage` commands have read.
    recorded: Arc<Records>,
    /// The readings that came with the cluster's source.
    followed: Arc<Records>,
    /// The outcome of matching the names of the last `usage` command.
    pub last_read: Option<Arc<MatchReport>>,
}

impl Usage {
    /// Whether nothing at all has been measured.
    pub fn is_empty(&self) -> bool {
        self.recorded.is_empty() && self.followed.is_empty()
    }

    /// Adds a history. For each name, it replaces the earlier samples of the period that it covers.
    /// A name is looked up in each of `clusters` in turn.
    pub fn with_history(&self, measurements: Measurements, clusters: &[&Cluster]) -> Self {
        let (records, report) = matching::assign(measurements, clusters);
        let recorded = self.recorded.overlaid_with(records).into();
        Self { recorded, last_read: Some(report.into()), ..self.clone() }
    }

    /// Adds the reader's remarks to the report on the history that was read last.
    pub fn with_remarks(mut self, remarks: Vec<String>) -> Self {
        if let Some(report) = &mut self.last_read {
            Arc::make_mut(report).remarks.extend(remarks);
        }
        self
    }

    /// Forgets all that `usage` commands have read.
    pub fn without_history(&self) -> Self {
        Self { followed: self.followed.clone(), ..Self::default() }
    }

    /// Adds the present use that a source gave together with `cluster`.
    pub fn with_present(&self, measurements: Measurements, cluster: &Cluster) -> Self {
        let (records, _) = matching::assign(measurements, &[cluster]);
        Self { followed: self.followed.overlaid_with(records).into(), ..self.clone() }
    }

    /// The node's own samples, if it has any. They include the use of all that ran on it.
    pub fn of_node(&self, name: &str) -> Option<History<'_>> {
        let [recorded, followed] =
            self.layers().map(|records| records.nodes.get(name).map(|record| &*record.whole));
        History::new(recorded, followed)
    }

    /// The samples of a domain or job, if it has any. Each is the use of one replica or task. The
    /// parts of a workload share its history.
    pub fn of_work(&self, cluster: &Cluster, work: WorkId) -> Option<History<'_>> {
        let [recorded, followed] =
            self.records_of(cluster, work).map(|record| record.map(|record| &*record.whole));
        History::new(recorded, followed)
    }

    /// The samples of one container of a workload's pods.
    pub fn of_container(
        &self,
        cluster: &Cluster,
        work: WorkId,
        container: &str,
    ) -> Option<History<'_>> {
        let [recorded, followed] = self
            .records_of(cluster, work)
            .map(|record| record?.containers.get(container).map(Arc::as_ref));
        History::new(recorded, followed)
    }

    /// The names of the workload's containers that have samples of their own, in order.
    pub fn containers_of(&self, cluster: &Cluster, work: WorkId) -> Vec<&Name> {
        let records = self.records_of(cluster, work).into_iter().flatten();
        let mut names: Vec<_> = records.flat_map(|record| record.containers.keys()).collect();
        names.stable_sort_by_key(|&name| name);
        names.dedup();
        names
    }

    fn layers(&self) -> [&Records; 2] {
        [&self.recorded, &self.followed]
    }

    fn records_of(&self, cluster: &Cluster, work: WorkId) -> [Option<&Record>; 2] {
        self.layers().map(|records| match work {
            WorkId::Domain(id) => records.domains.get(&cluster.domains[id].name),
            WorkId::Job(id) => records.jobs.get(&cluster.jobs[cluster.workload_of(id)].name),
        })
    }
}
