//! Binds the volume claims of a pod that is about to start, and notes the caveats that come with
//! them.

use std::sync::Arc;

use crate::engine::change::Change;
use crate::engine::model::caveats::Caveat;
use crate::engine::model::kubernetes::storage::{
    ClaimSpec, EPHEMERAL, StorageClassSpec, WantedClaim,
};
use crate::engine::model::labels::{LabelTest, Requirement, Selector};
use crate::engine::model::node::Node;
use crate::engine::model::quota::Uncounted;
use crate::engine::model::table::{JobId, NodeId};

impl Change<'_> {
    /// Binds the claims of the job's next pod on a node that has passed the placement rules.
    /// Returns the pod's ordinal, if it belongs to a StatefulSet.
    pub(super) fn bind_claims(&mut self, id: JobId, node: NodeId) -> Option<u64> {
        let cluster = &self.cluster;
        let job = &cluster.jobs[id];
        let node = &cluster.nodes[node];
        if job.spec.claims().is_empty() && !job.spec.is_numbered() {
            return None;
        }
        let next_pods = cluster.next_pod_claims(Some(id), &job.spec);
        let pod =
            next_pods.iter().find(|pod| cluster.obstacle_to_claims(pod, node, None).is_none())?;
        let volumes = pod.bind(node).ok()?;

        let mut catalog = (*cluster.catalog).clone();
        for (wanted, volume_name) in pod.claims.iter().zip(volumes) {
            let Some(claim) = wanted.spec.ok().filter(|claim| !claim.bound) else { continue };
            let is_ephemeral = wanted.name.ends_with(EPHEMERAL);
            if catalog.is_made_for_pod(&wanted.name) {
                self.unsure.add_for_new_object(cluster, id, Uncounted::Claims);
            }
            let (where_any, driver) =
                match volume_name.and_then(|name| catalog.volumes.remove(name)) {
                    Some(volume) => (volume.where_any, volume.driver),
                    None => (
                        Vec::from_iter(affinity_of_new_volume(wanted.class, node)),
                        wanted.driver.cloned(),
                    ),
                };
            // An ephemeral claim goes with its pod, so it ties no later pod to these nodes.
            if !is_ephemeral {
                let bound = ClaimSpec {
                    bound: true,
                    volume: volume_name.cloned(),
                    driver,
                    where_any,
                    ..claim.clone()
                };
                catalog.claims.insert(wanted.name.clone(), bound);
            }
        }

        let is_shared_by_pods = |wanted: &WantedClaim<'_>| {
            job.spec.claims().contains(&wanted.name) && !wanted.name.ends_with(EPHEMERAL)
        };
        if pod
            .claims
            .iter()
            .any(|wanted| is_shared_by_pods(wanted) && cluster.is_attached_elsewhere(wanted, node))
        {
            self.unsure.note(&job.name, Caveat::Attachment);
        }
        if cluster.may_fail_to_attach(pod, node) {
            self.unsure.note(&node.name, Caveat::VolumeLimit);
        }
        if pod.may_bind_anywhere() {
            self.unsure.note(&job.name, Caveat::ImmediateVolume);
        }
        let ordinal = pod.ordinal;
        self.cluster.catalog = Arc::new(catalog);
        ordinal
    }
}

/// Selects the nodes that can reach a volume which is provisioned for a pod on `node`. `None` if
/// every node can.
fn affinity_of_new_volume(class: Option<&StorageClassSpec>, node: &Node) -> Option<Selector> {
    let key = class?.over.clone()?;
    let check = LabelTest::In(vec![node.label(&key)?.clone()]);
    Some(Selector([Requirement { key, check }].into()))
}
