//! The annotations by which nodes and pods ask Karpenter and cluster-autoscaler to leave them
//! alone.

use crate::engine::node::Exemption;
use crate::engine::workloads::Controller;
use crate::sources::kubernetes::api::{Digest, Metadata};

const DO_NOT_DISRUPT: &str = "karpenter.sh/do-not-disrupt";
const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";
const SCALE_DOWN_DISABLED: &str = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
/// Karpenter read these before version 1.0.
const DO_NOT_EVICT: &str = "karpenter.sh/do-not-evict";
const DO_NOT_CONSOLIDATE: &str = "karpenter.sh/do-not-consolidate";

/// The keys that [`protects_pod`] reads.
pub const OF_PODS: [&str; 3] = [DO_NOT_DISRUPT, DO_NOT_EVICT, SAFE_TO_EVICT];

fn says(metadata: &Metadata, key: &str, value: &str) -> bool {
    metadata.annotations.get(key) == Some(&Digest::of(value))
}

pub fn of_node(metadata: &Metadata) -> Option<Exemption> {
    if says(metadata, DO_NOT_DISRUPT, "true") {
        return Some(Exemption::Disruption);
    }
    let must_stay =
        says(metadata, SCALE_DOWN_DISABLED, "true") || says(metadata, DO_NOT_CONSOLIDATE, "true");
    must_stay.then_some(Exemption::Removal)
}

pub fn protects_pod(metadata: &Metadata, controller: Controller) -> bool {
    // The value may be a time that counts from the pod's start. We take it that the time is not
    // over.
    let by_karpenter = metadata.annotations.contains_key(DO_NOT_DISRUPT)
        && !says(metadata, DO_NOT_DISRUPT, "false");
    // cluster-autoscaler never moves the pods that belong to a node, so it does not read their
    // annotation.
    let belongs_to_node = matches!(controller, Controller::DaemonSet | Controller::Static);
    let by_autoscaler = says(metadata, SAFE_TO_EVICT, "false") && !belongs_to_node;
    by_karpenter || by_autoscaler || says(metadata, DO_NOT_EVICT, "true")
}
