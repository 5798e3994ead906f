//! The daemon rule: a DaemonSet or a static pod has at most one pod on each node.

use std::hash::Hash;

use crate::engine::Cluster;
use crate::engine::model::ask::Ask;
use crate::engine::model::node::Node;
use crate::engine::model::table::JobId;
use crate::engine::model::work::Cause;
use crate::engine::place::room::Room;
use crate::engine::place::rules::{Concern, Filter, pass_or_fail};

pub struct Daemon<'a> {
    cluster: &'a Cluster,
    job: JobId,
}

impl<'a> Filter<'a> for Daemon<'a> {
    const CONCERN: Concern = Concern::Siblings;

    fn inputs(ask: Ask<'a>) -> impl Hash + PartialEq {
        ask.workload().is_some_and(|spec| spec.is_daemon()).then_some(ask.id)
    }

    fn prepare(cluster: &'a Cluster, ask: Ask<'a>) -> Option<Self> {
        let job = ask.job()?;
        ask.workload()?.is_daemon().then_some(Self { cluster, job })
    }

    fn room(&self, node: &Node, report: &mut impl FnMut(Cause)) -> Room<'a> {
        let id = self.cluster.nodes.id(&node.name);
        let has_pod = id.is_some_and(|id| self.cluster.daemon_pod(self.job, id).is_some());
        pass_or_fail(has_pod.then_some(Cause::HasReplica), report)
    }
}
