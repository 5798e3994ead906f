//! Runtime classes, and what they add to a pod.

use serde_json::{Value, json};

use crate::objects::{With, controller, cpu, labelled, node, object, running, whole};

fn toleration() -> Value {
    json!([{"key": "sandbox", "operator": "Exists"}])
}

/// Node `b` alone is for the class `kata`, whose overhead is one core.
fn objects() -> Vec<Value> {
    let taints = json!({"spec": {"taints": [{"key": "sandbox", "effect": "NoSchedule"}]}});
    let class = object("RuntimeClass", "kata", json!({})).with(json!({
        "overhead": {"podFixed": {"cpu": "1"}},
        "scheduling": {"nodeSelector": {"runtime": "kata"}, "tolerations": toleration()},
    }));
    vec![node("a", 8), node("b", 4).with(taints).with(labelled(json!({"runtime": "kata"}))), class]
}

fn of_class(name: &str) -> Value {
    cpu("1").with(json!({"runtimeClassName": name}))
}

#[test]
fn a_class_adds_overhead_a_node_selector_and_tolerations() {
    let sandbox = whole(&[&objects()]);
    assert_eq!(
        sandbox.applying(&[controller("Deployment", "web", 3, &of_class("kata"))]),
        "no, 2 fit"
    );
    let conflicting = of_class("kata").with(json!({"nodeSelector": {"runtime": "runc"}}));
    assert_eq!(sandbox.applying(&[controller("Deployment", "web", 1, &conflicting)]), "no, 0 fit");
}

#[test]
fn a_pod_that_has_them_is_like_its_template() {
    let added = json!({"overhead": {"cpu": "1"}, "nodeSelector": {"runtime": "kata"}, "tolerations": toleration()});
    let mut web = running("ReplicaSet", "web", &["b"], of_class("kata").with(added));
    web[1] = controller("ReplicaSet", "web", 1, &of_class("kata"));
    let file = whole(&[&objects(), &web]).read("k.toml");
    assert!(!file.contains("injected") && !file.contains("part_of"), "{file}");
}

#[test]
fn a_missing_class_rejects_the_pod_if_the_classes_were_read() {
    let web = [controller("Deployment", "web", 1, &of_class("other"))];
    assert_eq!(whole(&[&objects()]).applying(&web), "no, 0 fit");
    assert_eq!(whole(&[&[node("a", 8)]]).applying(&web), "probably yes");
    assert_eq!(
        whole(&[&[node("a", 8), object("CSINode", "a", json!({}))]]).applying(&web),
        "no, 0 fit"
    );
}
