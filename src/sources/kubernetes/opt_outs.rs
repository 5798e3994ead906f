//! Reads the annotations by which nodes and pods ask Karpenter and cluster-autoscaler to leave them
//! alone.

use crate::engine::model::kubernetes::Controller;
use crate::engine::model::node::Exemption;
use crate::sources::kubernetes::api::{Digest, Metadata};

const DO_NOT_DISRUPT: &str = "karpenter.sh/do-not-disrupt";
const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";
const SCALE_DOWN_DISABLED: &str = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
// Karpenter read these two before version 1.0.
const DO_NOT_EVICT: &str = "karpenter.sh/do-not-evict";
const DO_NOT_CONSOLIDATE: &str = "karpenter.sh/do-not-consolidate";

/// The keys that [`protects_pod`] reads.
pub const POD_ANNOTATIONS: [&str; 3] = [DO_NOT_DISRUPT, DO_NOT_EVICT, SAFE_TO_EVICT];

fn has_annotation(metadata: &Metadata, key: &str, value: &str) -> bool {
    metadata.annotations.get(key) == Some(&Digest::of(value))
}

/// The kind of change that a node's annotations forbid an autoscaler to make.
pub fn node_exemption(metadata: &Metadata) -> Option<Exemption> {
    if has_annotation(metadata, DO_NOT_DISRUPT, "true") {
        return Some(Exemption::Disruption);
    }
    let must_stay = has_annotation(metadata, SCALE_DOWN_DISABLED, "true")
        || has_annotation(metadata, DO_NOT_CONSOLIDATE, "true");
    if must_stay { Some(Exemption::Removal) } else { None }
}

/// Whether a pod's annotations forbid an autoscaler to evict it.
pub fn protects_pod(metadata: &Metadata, controller: Controller) -> bool {
    // The value may be a duration that counts from the pod's start, which is taken not to be over.
    let by_karpenter = metadata.annotations.contains_key(DO_NOT_DISRUPT)
        && !has_annotation(metadata, DO_NOT_DISRUPT, "false");
    // cluster-autoscaler never moves the pods that belong to a node, so it does not read their
    // annotation.
    let belongs_to_node = matches!(controller, Controller::DaemonSet | Controller::Static);
    let by_autoscaler = has_annotation(metadata, SAFE_TO_EVICT, "false") && !belongs_to_node;
    by_karpenter || by_autoscaler || has_annotation(metadata, DO_NOT_EVICT, "true")
}
