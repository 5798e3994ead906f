//! Measured use: how much CPU and memory the nodes and the work have really used.
//!
//! Samples are kept beside the cluster and not in it, so undo and the planners never copy them.
//! They are found by name, so they hold in every scenario and after every update of the source.
//!
//! A reader produces [`Measurements`], under whatever names it finds. `matching.rs` finds the node
//! or work that each name means, and [`Usage`] keeps the result.

mod curve;
mod figures;
mod followed;
mod history;
mod job_use;
mod matching;
mod measurements;
mod meter;
mod records;
mod sample;
mod series;
mod track;
mod trend;
mod waste;

use std::sync::Arc;

pub use curve::{MetricChart, UseChart, WorkCurves};
pub use figures::{Figures, Metered, running_count, whole_period, whole_work};
pub use history::History;
pub use job_use::{Efficiency, JobTotals, JobUse, OwnerUse};
pub use matching::MatchReport;
pub use measurements::{Measurements, Subject, SubjectKind};
pub use meter::{ClusterUse, Meter, Used};
pub use sample::{Metric, Sample};
pub use series::Summary;
pub use trend::{MONTH, UseTrend};
pub use waste::{UseRow, UseTable};

use crate::engine::model::ask::WorkId;
use crate::engine::{Cluster, Name};
use crate::sort::StableSort;
use crate::usage::records::Records;
use crate::usage::track::Track;

/// All the measured use of a workspace. A copy costs almost nothing.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    /// The history that `usage` commands have read.
    recorded: Arc<Records>,
    /// The readings that came with the cluster's source.
    followed: Arc<Records<Track>>,
    /// The outcome of matching the names of the last `usage` command.
    pub last_read: Option<Arc<MatchReport>>,
    /// The use of finished jobs, from the last `sacct` log that `usage` read. It has no samples.
    pub job_use: Option<Arc<JobUse>>,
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

    /// Adds the present use that a source gave together with `cluster`. Anything that it lacks has
    /// no present use any more.
    pub fn with_present(&self, measurements: Measurements, cluster: &Cluster) -> Self {
        let (reading, report) = matching::assign(measurements, &[cluster]);
        let now = report.period.map_or(0, |(_, last)| last);
        Self { followed: self.followed.continued(reading, now, cluster).into(), ..self.clone() }
    }

    /// Exchanges the readings of the source with `other`. Each keeps its recorded history.
    pub fn swap_followed(&mut self, other: &mut Self) {
        std::mem::swap(&mut self.followed, &mut other.followed);
    }

    /// The node's own samples, if it has any. They include the use of all that ran on it.
    pub fn of_node(&self, name: &str) -> Option<History<'_>> {
        History::new(
            self.recorded.nodes.get(name).map(|record| &*record.whole),
            self.followed.nodes.get(name).map(|record| &*record.whole),
        )
    }

    /// The samples of a domain or job, if it has any. Each is the use of one replica or task. The
    /// parts of a workload share its history.
    pub fn of_work(&self, cluster: &Cluster, work: WorkId) -> Option<History<'_>> {
        History::new(
            self.recorded.of_work(cluster, work).map(|record| &*record.whole),
            self.followed.of_work(cluster, work).map(|record| &*record.whole),
        )
    }

    /// The samples of one container of a workload's pods.
    pub fn of_container(
        &self,
        cluster: &Cluster,
        work: WorkId,
        container: &str,
    ) -> Option<History<'_>> {
        let recorded = self.recorded.of_work(cluster, work);
        let followed = self.followed.of_work(cluster, work);
        History::new(
            recorded.and_then(|record| record.containers.get(container)).map(Arc::as_ref),
            followed.and_then(|record| record.containers.get(container)).map(Arc::as_ref),
        )
    }

    /// The names of the workload's containers that have samples of their own, in order.
    pub fn containers_of(&self, cluster: &Cluster, work: WorkId) -> Vec<&Name> {
        let mut names = Vec::new();
        if let Some(record) = self.recorded.of_work(cluster, work) {
            names.extend(record.containers.keys());
        }
        if let Some(record) = self.followed.of_work(cluster, work) {
            names.extend(record.containers.keys());
        }
        names.stable_sort_by_key(|&name| name);
        names.dedup();
        names
    }
}
