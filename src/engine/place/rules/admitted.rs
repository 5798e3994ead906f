//! A pod that the API server would not create runs nowhere.

use std::hash::Hash;

use crate::engine::model::ask::Ask;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::index::bounds::NodeBounds;
use crate::engine::model::node::Node;
use crate::engine::model::work::Cause;
use crate::engine::place::room::Room;
use crate::engine::place::rules::{Concern, Filter, pass_or_fail};

pub struct Admitted(Cause);

impl<'a> Filter<'a> for Admitted {
    const CONCERN: Concern = Concern::Neighbours;

    fn inputs(ask: Ask<'a>) -> impl Hash + PartialEq {
        // A change of labels, which select the quotas, must not take a running pod off its node.
        // The quota rule lists the labels.
        let workload = ask.workload().and_then(|spec| spec.workload());
        workload.map(|workload| (&workload.forbidden, &workload.unstated, workload.ordered))
    }

    fn prepare(cluster: &'a Cluster, ask: Ask<'a>) -> Option<Self> {
        cluster.ban(ask).map(|ban| Self(Cause::Forbidden(ban)))
    }

    fn room(&self, _: &Node, failed: &mut impl FnMut(Cause)) -> Room<'a> {
        pass_or_fail(Some(self.0.clone()), failed)
    }

    fn max_room(&self, _: &NodeBounds) -> u64 {
        0
    }
}
