//! The limits on how many volumes a node can attach.

use serde_json::{Value, json};

use crate::objects::{With, controller, cpu, node, object, running, whole};
use crate::storage_classes::{claim, class, mounting, of_class, stateful_set, volume};

fn csi_node(name: &str, count: u32) -> Value {
    object(
        "CSINode",
        name,
        json!({"drivers": [{"name": "csi.example.com", "allocatable": {"count": count}}]}),
    )
}

fn db(replicas: usize) -> Value {
    stateful_set(replicas, claim("data", "1Gi").with(of_class("disk")))
}

/// The spec of a pod with a generic ephemeral volume of the class `disk`.
pub fn ephemeral(size: &str) -> Value {
    let template = json!({"spec": claim("", size).with(of_class("disk"))["spec"]});
    cpu("100m")
        .with(json!({"volumes": [{"name": "v", "ephemeral": {"volumeClaimTemplate": template}}]}))
}

/// A Deployment with these pods, which share a bound volume that every node reaches.
fn with_volume(name: &str, nodes: &[&str]) -> Vec<Value> {
    let bound = claim(name, "1Gi").with(json!({"spec": {"volumeName": name}}));
    let volume = volume(name).with(json!({"spec": {"csi": {"driver": "csi.example.com"}}}));
    [running("Deployment", name, nodes, mounting(name)), vec![bound, volume]].concat()
}

#[test]
fn new_pods_stop_at_the_limit_and_a_copy_of_a_node_has_it_too() {
    let sandbox = whole(&[
        &[node("a", 4), csi_node("a", 3), class("disk"), db(0)],
        &with_volume("web", &["a", "a"]),
    ]);
    let why = sandbox.allot(&["run", "k.toml", "-c", "why a"]).ok().out;
    assert!(why.contains("Volumes attached: 1 of 3 by csi.example.com."), "{why}");
    assert_eq!(sandbox.verdict("rescale ns/db 3"), "no, 2 fit");
    assert_eq!(sandbox.verdict("rescale ns/db 2; rescale ns/web 9"), "yes");
    assert_eq!(sandbox.verdict("node add b --like a; rescale ns/db 6"), "no, 5 fit");
    assert_eq!(
        sandbox.applying(&[controller("Deployment", "new", 3, &ephemeral("1Gi"))]),
        "no, 2 fit"
    );
    assert_eq!(sandbox.applying(&[controller("Deployment", "new", 1, &ephemeral("1Gi"))]), "yes");
    let fit = &sandbox.ask("k.toml", "fit --file new.yaml")[0];
    assert_eq!((&fit["count"], &fit["limited_by"]), (&json!(2), &json!("volume_limit")), "{fit}");
}

#[test]
fn a_pod_that_moves_needs_an_attachment_on_its_new_node() {
    let pods = [with_volume("web", &["a"]), with_volume("api", &["b"])].concat();
    for (limit, verdict) in [(1, "no"), (2, "yes")] {
        let nodes = [node("a", 4), node("b", 4), csi_node("a", limit), csi_node("b", limit)];
        let sandbox = whole(&[&nodes, &pods]);
        assert_eq!(sandbox.verdict("node drain a"), verdict);
        assert_eq!(sandbox.verdict("survive"), verdict);
    }
}

#[test]
fn a_pod_preempts_for_an_attachment() {
    let sandbox = whole(&[
        &[node("a", 4), csi_node("a", 1), class("disk")],
        &with_volume("web", &["a", "a"]),
    ]);
    assert_eq!(sandbox.applying(&[db(1)]), "no, 0 fit");
    let urgent = json!({"spec": {"template": {"spec": {"priorityClassName": "high"}}}});
    assert_eq!(sandbox.applying(&[db(1).with(urgent)]), "yes");
}

#[test]
fn without_csi_nodes_the_node_states_its_limit_or_many_volumes_are_unsure() {
    let azure = class("disk").with(json!({"provisioner": "kubernetes.io/azure-disk"}));
    let older = node("a", 4)
        .with(json!({"status": {"allocatable": {"attachable-volumes-azure-disk": "6"}}}));
    assert_eq!(whole(&[&[older, azure.clone()]]).applying(&[db(7)]), "no, 6 fit");
    let unread = whole(&[&[node("a", 4), azure.clone()]]);
    assert_eq!(unread.applying(&[db(4)]), "yes");
    assert_eq!(unread.applying(&[db(5)]), "probably yes");
    assert_eq!(whole(&[&[node("a", 4), azure, csi_node("a", 1)]]).applying(&[db(5)]), "yes");
}
