//! The volume rule: a pod runs only where each of its claims has a volume, or can get one, and
//! where the node can attach that many volumes.

use std::collections::BTreeMap;
use std::hash::Hash;

use crate::engine::model::ask::{Ask, Sizing};
use crate::engine::model::index::directory::NodeAttribute;
use crate::engine::model::kubernetes::attachments::Attachments;
use crate::engine::model::kubernetes::storage::PodClaims;
use crate::engine::model::labels::Selector;
use crate::engine::model::node::Node;
use crate::engine::model::work::Cause;
use crate::engine::place::room::Room;
use crate::engine::place::rules::selected::may_select_zone;
use crate::engine::place::rules::{Concern, Filter, pass_or_fail};
use crate::engine::{Cluster, Name};

pub struct Claims<'a> {
    /// The claims of each pod that could start next. The pods of a StatefulSet have different
    /// claims, and a node passes if any one pod could run there.
    next_pod_claims: Vec<PodClaims<'a>>,
    cluster: &'a Cluster,
    group: &'a Name,
    /// By a node's name, the claims of the pods that the placer supposes to have come or gone.
    supposed: BTreeMap<Name, Attachments<'a>>,
}

impl<'a> Claims<'a> {
    /// The node affinity of a bound volume, if there is only one pod to place and it has such a
    /// volume.
    fn volume_affinity(&self) -> Option<&'a Selector> {
        let [only_pod] = &self.next_pod_claims[..] else { return None };
        only_pod.required_node_selector()
    }
}

impl<'a> Filter<'a> for Claims<'a> {
    const CONCERN: Concern = Concern::Neighbours;

    fn inputs(ask: Ask<'a>) -> impl Hash + PartialEq {
        let with_claims = ask.workload().filter(|spec| !spec.claims().is_empty());
        with_claims.map(|spec| (spec.claims(), spec.skips_scheduler()))
    }

    fn prepare(cluster: &'a Cluster, ask: Ask<'a>) -> Option<Self> {
        let Sizing::Task(spec) = ask.size else { return None };
        if spec.claims().is_empty() {
            return None;
        }
        let mut next_pod_claims = cluster.next_pod_claims(ask.job(), spec);
        // If no pod is left, the admission rule gives the reason.
        next_pod_claims.retain(|pod| pod.denial.is_none());
        Some(Self { next_pod_claims, cluster, group: ask.group, supposed: BTreeMap::new() })
    }

    fn room(&self, node: &Node, report: &mut impl FnMut(Cause)) -> Room<'a> {
        let supposed = self.supposed.get(&node.name);
        let mut first_cause = None;
        for pod in &self.next_pod_claims {
            let Some(cause) = self.cluster.obstacle_to_claims(pod, node, supposed) else {
                return Room::UNLIMITED;
            };
            first_cause.get_or_insert(cause);
        }
        pass_or_fail(first_cause, report)
    }

    fn suppose(&mut self, work: Ask<'_>, node: &Node, by: i64) {
        if let Some(spec) = work.workload()
            && !node.spec.volume_limits.is_empty()
        {
            let supposed = self.supposed.entry(node.name.clone()).or_default();
            supposed.add_pods(self.cluster, spec, None, by);
        }
    }

    fn admits_zone(&self, zone: &Name) -> bool {
        self.volume_affinity().is_none_or(|selector| may_select_zone(selector, zone))
    }

    fn required_attributes(&self) -> Option<Vec<NodeAttribute>> {
        self.cluster.groups.get(self.group)?.directory.rarest_attributes(self.volume_affinity()?)
    }
}
