//! The admission rule: a pod that the API server would refuse to create can run on no node.

use std::hash::Hash;

use crate::engine::Cluster;
use crate::engine::model::ask::Ask;
use crate::engine::model::index::bounds::NodeBounds;
use crate::engine::model::kubernetes::admission::AdmissionDenial;
use crate::engine::model::node::Node;
use crate::engine::model::work::Cause;
use crate::engine::place::room::Room;
use crate::engine::place::rules::{Concern, Filter, pass_or_fail};

/// The rule is prepared only for a pod that is denied, so it fails every node.
pub struct Admitted {
    denial: AdmissionDenial,
}

impl<'a> Filter<'a> for Admitted {
    const CONCERN: Concern = Concern::Neighbours;

    fn inputs(ask: Ask<'a>) -> impl Hash + PartialEq {
        // The labels select the quotas, but are left out here so that changing them does not take a
        // running pod off its node. The quota rule has them as its inputs.
        let workload = ask.workload().and_then(|spec| spec.workload());
        workload.map(|workload| {
            (&workload.forbidden, &workload.unstated, &workload.breaches, workload.ordered)
        })
    }

    fn prepare(cluster: &'a Cluster, ask: Ask<'a>) -> Option<Self> {
        cluster.find_admission_denial(ask).map(|denial| Self { denial })
    }

    fn room(&self, _: &Node, report: &mut impl FnMut(Cause)) -> Room<'a> {
        pass_or_fail(Some(Cause::Forbidden(self.denial.clone())), report)
    }

    fn max_room(&self, _: &NodeBounds) -> u64 {
        0
    }
}
