//! The ways in which a claim gets its storage class.

use serde_json::{Value, json};

use crate::objects::{With, controller, cpu, node, object, whole};

const DEFAULT: &str = "storageclass.kubernetes.io/is-default-class";
const OLD_CLASS: &str = "volume.beta.kubernetes.io/storage-class";

/// A class that makes volumes with the driver `csi.example.com`.
pub fn class(name: &str) -> Value {
    object("StorageClass", name, json!({})).with(
        json!({"provisioner": "csi.example.com", "volumeBindingMode": "WaitForFirstConsumer"}),
    )
}

fn local_class(name: &str) -> Value {
    class(name).with(json!({"provisioner": "kubernetes.io/no-provisioner"}))
}

fn annotated(key: &str, value: &str) -> Value {
    json!({"metadata": {"annotations": {key: value}}})
}

fn default_since(year: u32) -> Value {
    annotated(DEFAULT, "true")
        .with(json!({"metadata": {"creationTimestamp": format!("{year}-01-01T00:00:00Z")}}))
}

pub fn claim(name: &str, size: &str) -> Value {
    let spec =
        json!({"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": size}}});
    object("PersistentVolumeClaim", name, spec)
}

pub fn volume(name: &str) -> Value {
    let spec = json!({"accessModes": ["ReadWriteMany"], "capacity": {"storage": "1Ti"}});
    object("PersistentVolume", name, spec)
}

pub fn of_class(name: &str) -> Value {
    json!({"spec": {"storageClassName": name}})
}

/// The StatefulSet `db`, each of whose pods has a claim like this one.
pub fn stateful_set(replicas: usize, claim: Value) -> Value {
    controller("StatefulSet", "db", replicas, &cpu("100m"))
        .with(json!({"spec": {"volumeClaimTemplates": [claim]}}))
}

/// The spec of a pod that mounts this claim.
pub fn mounting(claim: &str) -> Value {
    cpu("100m")
        .with(json!({"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": claim}}]}))
}

fn scaling(objects: &[Value], claim: Value) -> String {
    whole(&[&[node("a", 4), stateful_set(0, claim)], objects]).verdict("rescale ns/db 1")
}

#[test]
fn a_claim_without_a_class_gets_the_newest_default() {
    let with = |classes: &[Value]| scaling(classes, claim("data", "1Gi"));
    assert_eq!(with(&[class("a")]), "no, 0 fit");
    let beta = annotated("storageclass.beta.kubernetes.io/is-default-class", "true");
    assert_eq!(with(&[class("a").with(beta)]), "yes");
    let local = local_class("m").with(default_since(2025));
    for (name, year, verdict) in
        [("a", 2024, "no, 0 fit"), ("z", 2026, "yes"), ("a", 2025, "yes"), ("z", 2025, "no, 0 fit")]
    {
        assert_eq!(
            with(&[class(name).with(default_since(year)), local.clone()]),
            verdict,
            "{name} {year}"
        );
    }
}

#[test]
fn the_old_annotation_names_a_class_and_an_empty_name_is_no_class() {
    let classes = [class("disk").with(default_since(2025)), local_class("local")];
    let data = || claim("data", "1Gi");
    assert_eq!(scaling(&classes, data().with(of_class(""))), "no, 0 fit");
    assert_eq!(scaling(&classes, data().with(annotated(OLD_CLASS, ""))), "no, 0 fit");
    let local = data().with(of_class("disk")).with(annotated(OLD_CLASS, "local"));
    assert_eq!(scaling(&classes, local.clone()), "no, 0 fit");
    let free = volume("v").with(annotated(OLD_CLASS, "local"));
    assert_eq!(scaling(&[&classes[..], &[free]].concat(), local), "yes");
}

#[test]
fn a_new_default_holds_for_the_templates_and_claims_that_name_no_class() {
    let waiting = [claim("shared", "1Gi"), controller("Deployment", "web", 0, &mounting("shared"))];
    let sandbox = whole(&[&[node("a", 4), stateful_set(0, claim("data", "1Gi"))], &waiting]);
    assert_eq!(sandbox.verdict("rescale ns/web 1"), "no, 0 fit");
    assert_eq!(sandbox.applying(&[class("disk").with(annotated(DEFAULT, "true"))]), "yes");
    assert_eq!(sandbox.verdict("apply new.yaml; rescale ns/web 1"), "yes");
    assert_eq!(sandbox.verdict("apply new.yaml; rescale ns/db 1"), "yes");

    // The server ignores the time that a manifest states.
    let old =
        [node("a", 4), stateful_set(0, claim("data", "1Gi")), class("a").with(default_since(2025))];
    let sandbox = whole(&[&old]);
    assert_eq!(sandbox.applying(&[local_class("z").with(default_since(2020))]), "yes");
    assert_eq!(sandbox.verdict("apply new.yaml; rescale ns/db 1"), "no, 0 fit");
}

#[test]
fn a_volume_that_a_claim_names_must_be_of_its_class() {
    let sandbox = whole(&[&[node("a", 4), class("disk").with(default_since(2025)), volume("v")]]);
    let named = claim("data", "1Gi").with(json!({"spec": {"volumeName": "v"}}));
    let web = controller("Deployment", "web", 1, &mounting("data"));
    assert_eq!(sandbox.applying(&[named.clone(), web.clone()]), "no, 0 fit");
    assert_eq!(sandbox.applying(&[named.with(of_class("")), web]), "yes");
}
