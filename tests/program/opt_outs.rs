//! What plans leave alone on Kubernetes, and the data that they lose.

use serde_json::{Value, json};

use crate::objects::{With, controller, cpu, labelled, node, object, pod, running, whole};
use crate::{Sandbox, row};

fn annotated(key: &str, value: &str) -> Value {
    json!({"metadata": {"annotations": {key: value}}})
}

/// What keeps node `a`, which is empty unless `more` puts a pod there. Null if it is removed.
fn kept_by(a: Value, more: &[Value]) -> Value {
    let web = running("Deployment", "web", &["b", "b", "b"], cpu("2"));
    let sandbox = whole(&[&[node("a", 2).with(a), node("b", 8)], &web, more]);
    row(&sandbox.ask("k.toml", "consolidate --survive=false --dry-run")[0], "a")["kept_by"].clone()
}

#[test]
fn no_plan_removes_a_control_plane_node() {
    assert_eq!(kept_by(json!({}), &[]), Value::Null);
    for role in ["control-plane", "master", "etcd"] {
        let key = format!("node-role.kubernetes.io/{role}");
        assert_eq!(kept_by(labelled(json!({&key: "true"})), &[]), "control_plane");
        assert_eq!(
            kept_by(json!({"spec": {"taints": [{"key": key, "effect": "NoSchedule"}]}}), &[]),
            "control_plane"
        );
    }
    let on_a = |name: &str| {
        pod(("Node", "a"), 0, "a", cpu("1"))
            .with(json!({"metadata": {"name": format!("{name}-a")}}))
    };
    assert_eq!(kept_by(json!({}), &[on_a("etcd")]), "control_plane");
    assert_eq!(kept_by(json!({}), &[on_a("kube-proxy")]), Value::Null);
}

#[test]
fn consolidate_honours_the_annotations_of_nodes_and_pods() {
    let [disrupt, evict] =
        ["karpenter.sh/do-not-disrupt", "cluster-autoscaler.kubernetes.io/safe-to-evict"];
    for key in [
        disrupt,
        "cluster-autoscaler.kubernetes.io/scale-down-disabled",
        "karpenter.sh/do-not-consolidate",
    ] {
        assert_eq!(
            [kept_by(annotated(key, "true"), &[]), kept_by(annotated(key, "false"), &[])],
            [json!("exempt"), Value::Null]
        );
    }
    for (kind, key, value, keeps) in [
        ("Deployment", disrupt, "true", true),
        ("Deployment", disrupt, "30m", true),
        ("Deployment", disrupt, "false", false),
        ("Deployment", evict, "false", true),
        ("Deployment", evict, "true", false),
        ("DaemonSet", disrupt, "true", true),
        ("DaemonSet", evict, "false", false),
    ] {
        // The template lacks the annotation, as when somebody has annotated one running pod.
        let mut own = running(kind, "own", &["a"], cpu("1"));
        own[0] = own[0].clone().with(annotated(key, value));
        assert_eq!(
            kept_by(json!({}), &own) == "holds_protected",
            keeps,
            "{kind} with {key}={value}"
        );
    }
}

#[test]
fn a_node_that_is_bought_does_not_copy_an_exemption() {
    let sandbox = whole(&[&[node("a", 2).with(annotated("karpenter.sh/do-not-disrupt", "true"))]]);
    let answers = sandbox.ask("k.toml", "node add b --like a; consolidate --dry-run");
    assert_eq!(answers[1]["commands"], json!(["node remove b"]));
}

fn with_cache() -> Sandbox {
    let spec = cpu("1").with(json!({"volumes": [{"name": "scratch", "emptyDir": {}}]}));
    let big = running("Deployment", "big", &["b", "b"], cpu("3"));
    whole(&[&[node("a", 2), node("b", 8)], &running("Deployment", "cache", &["a"], spec), &big])
}

#[test]
fn a_drain_a_plan_and_a_fix_name_the_empty_dir_that_they_lose() {
    let sandbox = with_cache();
    for command in ["node drain a", "consolidate --survive=false", "roll a"] {
        let notes = sandbox.ask("k.toml", command)[0]["notes"].clone();
        assert_eq!(notes[0]["name"], "ns/cache", "{command}");
        assert!(
            notes[0]["note"].as_str().unwrap().contains("emptyDir") && notes[1].is_null(),
            "{command}"
        );
    }
    let fixes =
        sandbox.ask("k.toml", "submit x --cores 2 --where kubernetes.io/hostname=a")[0]["fixes"]
            .to_string();
    assert!(fixes.contains("ns/cache loses emptyDir data"), "{fixes}");
}

#[test]
fn an_opt_out_or_an_empty_dir_leaves_the_revision_that_files_store_as_it_is() {
    let volumes = json!([{"name": "t", "emptyDir": {}}, {"name": "d", "persistentVolumeClaim": {"claimName": "x"}}]);
    let mut web = controller(
        "Deployment",
        "a",
        1,
        &json!({"containers": [{"name": "c"}], "volumes": volumes}),
    );
    web["spec"]["template"]["metadata"] =
        annotated("karpenter.sh/do-not-disrupt", "true")["metadata"].clone();
    assert!(
        whole(&[&[node("n", 1), web]]).read("k.toml").contains(r#"revision = "e62819e81b4c3471""#)
    );
}

#[test]
fn a_node_with_a_local_volume_stays_and_another_goes_in_its_place() {
    let here = json!({"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": ["a"]}]});
    let reach = json!({"capacity": {"storage": "1Gi"}, "nodeAffinity": {"required": {"nodeSelectorTerms": [here]}}});
    let storage = [
        object("PersistentVolume", "pv", reach),
        object("PersistentVolumeClaim", "db", json!({"volumeName": "pv"})),
    ];
    let db = cpu("1")
        .with(json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "db"}}]}));
    let work = [
        running("Deployment", "db", &["a"], db),
        running("Deployment", "web", &["b", "b"], cpu("1")),
    ]
    .concat();
    let answer = &whole(&[&[node("a", 4), node("b", 4)], &storage, &work])
        .ask("k.toml", "consolidate --survive=false")[0];
    assert_eq!(
        (&row(answer, "a")["kept_by"], &row(answer, "b")["removed"]),
        (&json!("fits_nowhere"), &json!(true))
    );
}
