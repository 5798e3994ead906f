//! Sizes the containers of a Kubernetes workload.

use crate::engine::model::ask::WorkId;
use crate::engine::model::table::JobId;
use crate::engine::{Cluster, Command};
use crate::plan::rightsize::decision::{Decision, Reason, Sizer, Verdict};
use crate::plan::rightsize::replicas;

pub fn decide(sizer: &Sizer<'_>, workload: JobId) -> Vec<Decision> {
    let cluster = sizer.cluster;
    let job = &cluster.jobs[workload];
    let mut decisions = replicas::decide(sizer, WorkId::Job(workload));
    if cluster.catalog.autoscaler_of(&job.name, &job.spec).is_some() {
        for decision in &mut decisions {
            decision.verdict = Verdict::LeftAlone(Reason::Autoscaled);
        }
    }
    decisions
}

/// The command that sets the new sizes, of which there is at least one.
pub fn command(cluster: &Cluster, workload: JobId, decisions: &[Decision]) -> Command {
    replicas::command(cluster, WorkId::Job(workload), decisions)
}
