//! Pods whose template has a `nodeName`, and which only the kubelet tests.

use serde_json::{Value, json};

use crate::objects::{With, affinity, controller, cpu, node, running, selecting, whole};
use crate::storage_classes::{claim, class, mounting, of_class};

fn on_a(spec: Value) -> Value {
    controller("Deployment", "web", 2, &spec.with(json!({"nodeName": "a"})))
}

#[test]
fn the_rules_about_other_pods_do_not_apply() {
    let avoids = |app| affinity("podAntiAffinity", &[json!({"labelSelector": selecting(app)})]);
    let db = running("Deployment", "db", &["a"], cpu("1").with(avoids("web")));
    let sandbox = whole(&[&[node("a", 4), node("b", 4)], &db]);
    let spread = json!({"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "labelSelector": selecting("web")});
    for rule in [
        avoids("db"),
        affinity("podAffinity", &[json!({"labelSelector": selecting("absent")})]),
        json!({"topologySpreadConstraints": [spread]}),
    ] {
        assert_eq!(sandbox.applying(&[on_a(cpu("1").with(rule))]), "yes");
    }
    assert_eq!(sandbox.applying(&[on_a(cpu("2"))]), "no, 1 fit");
    assert_eq!(
        sandbox.applying(&[on_a(cpu("1").with(json!({"nodeSelector": {"a": "b"}})))]),
        "no, 0 fit"
    );
}

#[test]
fn a_claim_that_waits_for_the_scheduler_is_never_bound() {
    let sandbox =
        whole(&[&[node("a", 4), class("disk"), claim("data", "1Gi").with(of_class("disk"))]]);
    assert_eq!(sandbox.applying(&[controller("Deployment", "web", 2, &mounting("data"))]), "yes");
    assert_eq!(sandbox.applying(&[on_a(mounting("data"))]), "no, 0 fit");
}
