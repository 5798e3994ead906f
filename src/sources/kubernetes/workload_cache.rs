//! Keeps the jobs of each workload from one snapshot of a followed cluster to the next. Most
//! workloads have not changed in between, and grouping their pods is a large part of an update.

use std::collections::HashMap;
use std::sync::Arc;

use crate::engine::Name;
use crate::engine::model::catalog::Catalog;
use crate::engine::model::caveats::Caveat;
use crate::sources::kubernetes::api::Item;
use crate::sources::kubernetes::dump::{Pod, WorkloadId};
use crate::sources::kubernetes::error::FieldError;
use crate::sources::kubernetes::kinds::Kind;
use crate::sources::kubernetes::pod::PodContext;
use crate::sources::kubernetes::workloads::{Workload, WorkloadJobs};

/// Everything that [`Workload::jobs`] reads, apart from the [`PodContext`].
#[derive(PartialEq)]
struct Inputs {
    object: Option<(Kind, Arc<Item>)>,
    /// Each pod with the name of its node, since the node's index differs from dump to dump.
    pods: Vec<(Pod, Option<Name>)>,
    /// For each run of equal pods, whether they are of the present template.
    up_to_date: Vec<Option<bool>>,
    is_paused_without_replica_set: bool,
}

impl Inputs {
    fn of(workload: &Workload<'_>) -> Self {
        let Workload { dump, context: _, id, object, pods } = *workload;
        let shared = |kind| Some((kind, dump.objects.get(&(kind, id.path.clone()))?.clone()));
        let with_node = |pod: &Pod| (Pod { node: None, ..pod.clone() }, dump.node_of(pod).cloned());
        let runs = pods.chunk_by(|a, b| a.variant == b.variant);
        Self {
            object: object.and_then(|(kind, _)| shared(kind)),
            pods: pods.iter().map(with_node).collect(),
            up_to_date: runs.map(|run| workload.is_up_to_date(&run[0].variant)).collect(),
            is_paused_without_replica_set: object.is_some_and(|(_, item)| item.spec.paused)
                && workload.has_no_replica_set(),
        }
    }
}

type Entries = HashMap<WorkloadId, (Inputs, WorkloadJobs)>;

#[derive(Default)]
pub struct WorkloadCache {
    catalog: Catalog,
    cluster_caveats: Vec<Caveat>,
    /// The workloads of the last snapshot that this one has not asked for yet.
    earlier: Entries,
    current: Entries,
}

impl WorkloadCache {
    /// Prepares for the workloads of the next snapshot.
    pub fn begin(&mut self, PodContext { catalog, cluster_caveats }: PodContext<'_>) {
        self.earlier = std::mem::take(&mut self.current);
        if !self.catalog.has_same_entries(catalog) || self.cluster_caveats != cluster_caveats {
            self.earlier.clear();
            self.catalog = catalog.clone();
            self.cluster_caveats = cluster_caveats.to_vec();
        }
    }

    /// The same as [`Workload::jobs`].
    pub fn jobs(&mut self, workload: &Workload<'_>) -> Result<WorkloadJobs, FieldError> {
        let inputs = Inputs::of(workload);
        let jobs = match self.earlier.remove(workload.id) {
            Some((earlier, jobs)) if earlier == inputs => jobs,
            Some(_) | None => workload.jobs()?,
        };
        self.current.insert(workload.id.clone(), (inputs, jobs.clone()));
        Ok(jobs)
    }
}
