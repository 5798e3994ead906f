//! Recognises the nodes that run Kubernetes' control plane or its etcd.

use crate::engine::Cluster;
use crate::engine::model::kubernetes::Controller;
use crate::engine::model::table::NodeId;

/// The keys of the labels and taints by which kubeadm, OpenShift, k3s, RKE and MicroK8s mark such a
/// node.
const ROLES: [&str; 5] = [
    "node-role.kubernetes.io/control-plane",
    "node-role.kubernetes.io/controlplane",
    "node-role.kubernetes.io/etcd",
    "node-role.kubernetes.io/master",
    "node.kubernetes.io/microk8s-controlplane",
];

/// The names of the static pods that show the role where no label does.
const STATIC_PODS: [&str; 2] = ["etcd", "kube-apiserver"];

impl Cluster {
    /// Whether a label, a taint or a static pod shows that the node is part of the control plane.
    pub fn is_control_plane(&self, id: NodeId) -> bool {
        let spec = &self.nodes[id].spec;
        let mut keys = spec.labels.keys().chain(spec.taints.iter().map(|taint| &taint.key));
        if keys.any(|key| ROLES.contains(&&**key)) {
            return true;
        }
        let jobs = self.tasks_on(id).map(|task| &self.jobs[self.tasks[&task].job]);
        jobs.filter(|job| job.spec.controller() == Some(Controller::Static)).any(|job| {
            // The job is named `namespace/name`, and a part of it `namespace/name~2`.
            job.name.split(['/', '~']).nth(1).is_some_and(|name| STATIC_PODS.contains(&name))
        })
    }
}
