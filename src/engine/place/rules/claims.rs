//! A pod runs only where each of its claims has a volume, or can get one.

use std::hash::Hash;

use crate::engine::model::ask::{Ask, Sizing};
use crate::engine::model::cluster::Cluster;
use crate::engine::model::index::directory::NodeAttribute;
use crate::engine::model::kubernetes::storage::PodClaims;
use crate::engine::model::labels::{Selector, means_zone};
use crate::engine::model::node::Node;
use crate::engine::model::units::Name;
use crate::engine::model::work::Cause;
use crate::engine::place::room::Room;
use crate::engine::place::rules::{Concern, Filter, pass_or_fail};

pub struct Claims<'a> {
    /// A node passes if any of these does.
    next_pod_claims: Vec<PodClaims<'a>>,
    cluster: &'a Cluster,
    group: &'a Name,
}

impl<'a> Claims<'a> {
    fn tie(&self) -> Option<&'a Selector> {
        self.next_pod_claims.first().filter(|_| self.next_pod_claims.len() == 1)?.tie()
    }
}

impl<'a> Filter<'a> for Claims<'a> {
    const CONCERN: Concern = Concern::Neighbours;

    fn inputs(ask: Ask<'a>) -> impl Hash + PartialEq {
        ask.workload().map(|spec| spec.claims()).filter(|claims| !claims.is_empty())
    }

    fn prepare(cluster: &'a Cluster, ask: Ask<'a>) -> Option<Self> {
        let Sizing::Task(spec) = ask.size else { return None };
        (!spec.claims().is_empty()).then(|| Self {
            next_pod_claims: cluster.next_pod_claims(ask.job(), spec),
            cluster,
            group: ask.group,
        })
    }

    fn room(&self, node: &Node, failed: &mut impl FnMut(Cause)) -> Room<'a> {
        let faults: Option<Vec<_>> =
            self.next_pod_claims.iter().map(|pod_claims| pod_claims.bind(node).err()).collect();
        let first = faults.and_then(|faults| faults.first().copied());
        pass_or_fail(
            first.map(|(claim, fault)| Cause::Claim { claim: claim.clone(), fault }),
            failed,
        )
    }

    fn admits_zone(&self, zone: &Name) -> bool {
        self.tie().is_none_or(|tie| {
            tie.0.iter().all(|part| !means_zone(&part.key) || part.check.passes(Some(zone)))
        })
    }

    fn marks(&self) -> Option<Vec<NodeAttribute>> {
        self.cluster.groups.get(self.group)?.directory.rarest(self.tie()?)
    }
}
