//! The scripts that allot writes for kubectl and scontrol.

use crate::objects::{cpu, node, running, whole};

#[test]
fn a_replication_controller_is_scaled_as_one() {
    let sandbox = whole(&[&[node("n", 8)], &running("ReplicationController", "old", &["n"], cpu("1"))]);
    sandbox.ask("k.toml", "rescale ns/old 3; script --native plan.sh");
    assert!(sandbox.read("plan.sh").contains("scale --namespace ns replicationcontroller/old --replicas=3"));
}
