//! A daemon has one pod on a node.

use std::hash::Hash;

use crate::engine::model::ask::Ask;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::node::Node;
use crate::engine::model::table::JobId;
use crate::engine::model::work::Cause;
use crate::engine::place::room::Room;
use crate::engine::place::rules::{Concern, Filter, pass_or_fail};

pub struct Daemon<'a>(&'a Cluster, JobId);

impl<'a> Filter<'a> for Daemon<'a> {
    const CONCERN: Concern = Concern::Siblings;

    fn inputs(ask: Ask<'a>) -> impl Hash + PartialEq {
        ask.workload().is_some_and(|spec| spec.is_daemon()).then_some(ask.id)
    }

    fn prepare(cluster: &'a Cluster, ask: Ask<'a>) -> Option<Self> {
        ask.job()
            .filter(|_| ask.workload().is_some_and(|workload| workload.is_daemon()))
            .map(|id| Self(cluster, id))
    }

    fn room(&self, node: &Node, failed: &mut impl FnMut(Cause)) -> Room<'a> {
        let Self(cluster, id) = *self;
        pass_or_fail(
            cluster
                .nodes
                .id(&node.name)
                .and_then(|node| cluster.daemon_pod(id, node))
                .map(|_| Cause::HasReplica),
            failed,
        )
    }
}
