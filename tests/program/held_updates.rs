//! Updates that leave pods on their old template.

use serde_json::{Value, json};

use crate::objects::{With, controller, cpu, event_counts, labelled, node, pod, running, whole};
use crate::{Sandbox, row};

fn with_spec(kind: &str, replicas: usize, size: &str, spec: &Value) -> Value {
    controller(kind, "web", replicas, &cpu(size)).with(json!({"spec": spec}))
}

/// Two pods of one CPU on a node with four.
fn with_two(kind: &str) -> Sandbox {
    whole(&[&[node("a", 4)], &running(kind, "web", &["a", "a"], cpu("1"))])
}

/// Applies the object and saves the result.
fn apply_and_save(sandbox: &Sandbox, object: Value) {
    assert_eq!(sandbox.applying(&[object]), "yes");
    sandbox.allot(&["run", "k.toml", "-c", "apply new.yaml; save"]).ok();
}

fn partition(first_updated: u32) -> Value {
    json!({"updateStrategy": {"rollingUpdate": {"partition": first_updated}}})
}

#[test]
fn a_paused_deployment_scales_with_its_old_template_until_it_is_resumed() {
    let paused = json!({"paused": true});
    let sandbox = with_two("Deployment");
    assert_eq!(sandbox.applying(&[with_spec("Deployment", 5, "100m", &paused)]), "no, 2 fit");
    apply_and_save(&sandbox, with_spec("Deployment", 4, "9", &paused));
    assert_eq!(row(&sandbox.ask("k.toml", "show jobs")[0], "ns/web")["running"], 4);
    assert_eq!(sandbox.applying(&[with_spec("Deployment", 4, "9", &json!({}))]), "no, 0 fit");
}

#[test]
fn a_deployment_that_is_paused_from_the_start_makes_no_pod() {
    let paused = with_spec("Deployment", 2, "3", &json!({"paused": true}));
    let imported = whole(&[&[node("a", 4), paused.clone()]]);
    let applied = whole(&[&[node("a", 4)]]);
    apply_and_save(&applied, paused.clone());
    for sandbox in [imported, applied] {
        assert_eq!(sandbox.applying(std::slice::from_ref(&paused)), "yes");
        assert_eq!(sandbox.verdict("rescale ns/web 9"), "yes");
        assert_eq!(sandbox.applying(&[with_spec("Deployment", 2, "3", &json!({}))]), "no, 1 fit");
    }
}

#[test]
fn an_imported_pause_keeps_to_the_template_of_the_replica_set() {
    let mut objects = running("Deployment", "web", &["a", "a"], cpu("1"));
    let owners = json!([{"kind": "Deployment", "name": "web", "controller": true}]);
    let set = objects.pop().unwrap().with(
        json!({"kind": "ReplicaSet", "metadata": {"name": "web-h", "ownerReferences": owners}}),
    );
    let changed = with_spec("Deployment", 2, "9", &json!({"paused": true}));
    let sandbox = whole(&[&[node("a", 4), set, changed], &objects]);
    assert_eq!(sandbox.verdict("rescale ns/web 4"), "yes");
    assert_eq!(sandbox.applying(&[with_spec("Deployment", 2, "9", &json!({}))]), "no, 0 fit");
}

#[test]
fn on_delete_uses_the_new_template_only_for_further_and_lost_pods() {
    let on_delete = json!({"updateStrategy": {"type": "OnDelete"}});
    for (kind, spec) in [
        ("StatefulSet", &on_delete),
        ("ReplicaSet", &json!({})),
        ("ReplicationController", &json!({})),
    ] {
        let sandbox = with_two(kind);
        assert_eq!(sandbox.applying(&[with_spec(kind, 3, "3", spec)]), "no, 0 fit", "{kind}");
        assert_eq!(sandbox.applying(&[with_spec(kind, 3, "2", spec)]), "yes", "{kind}");
        assert_eq!(sandbox.applying(&[with_spec(kind, 2, "9", spec)]), "yes", "{kind}");
        let answers = sandbox.ask("k.toml", "apply new.yaml; node add b --like a; node drain a");
        assert_eq!(event_counts(&answers[0], "update_held_back"), [2], "{kind}");
        assert_eq!(answers[2]["ok"], false, "{kind}");
    }
}

#[test]
fn a_daemon_set_on_delete_gives_the_new_template_only_to_nodes_without_its_pod() {
    let on_delete = json!({"updateStrategy": {"type": "OnDelete"}});
    let on_a = cpu("1").with(json!({"nodeSelector": {"kubernetes.io/hostname": "a"}}));
    let pods = running("DaemonSet", "web", &["a"], on_a);
    let large = with_spec("DaemonSet", 0, "5", &on_delete);
    assert_eq!(
        whole(&[&[node("a", 4), node("b", 4)], &pods]).applying(std::slice::from_ref(&large)),
        "no, 0 fit"
    );
    let sandbox = whole(&[&[node("a", 4), node("b", 8)], &pods]);
    apply_and_save(&sandbox, large);
    assert_eq!(sandbox.applying(&[with_spec("DaemonSet", 0, "5", &json!({}))]), "no, 0 fit");
}

#[test]
fn a_partition_updates_only_the_pods_from_its_ordinal_on() {
    let sandbox = with_two("StatefulSet");
    for (replicas, size, first_updated, expected) in [
        (2, "9", 2, "yes"),
        (2, "3", 1, "yes"),
        (2, "4", 1, "no, 0 fit"),
        (2, "3", 0, "no, 1 fit"),
        (4, "9", 9, "yes"),
        (5, "100m", 9, "no, 2 fit"),
        (4, "2", 3, "no, 0 fit"),
        (1, "9", 1, "yes"),
    ] {
        let update = with_spec("StatefulSet", replicas, size, &partition(first_updated));
        assert_eq!(
            sandbox.applying(&[update]),
            expected,
            "{replicas} of {size} from {first_updated}"
        );
    }
    let new = whole(&[&[node("a", 4)]]);
    assert_eq!(new.applying(&[with_spec("StatefulSet", 2, "3", &partition(2))]), "no, 1 fit");
}

#[test]
fn an_update_that_is_held_back_warns_if_it_would_stall_later() {
    for (kind, spec) in [
        ("Deployment", json!({"paused": true})),
        ("StatefulSet", json!({"updateStrategy": {"type": "OnDelete"}})),
        ("StatefulSet", partition(2)),
        ("ReplicaSet", json!({})),
    ] {
        let sandbox = with_two(kind);
        for (size, warnings) in [("1200m", 0), ("3", 1)] {
            assert_eq!(sandbox.applying(&[with_spec(kind, 2, size, &spec)]), "yes");
            let answers = sandbox.ask("k.toml", "apply new.yaml");
            assert_eq!(
                event_counts(&answers[0], "update_would_stall").len(),
                warnings,
                "{kind} {spec} {size}"
            );
        }
    }
}

#[test]
fn a_lower_partition_takes_the_update_further() {
    let sandbox = with_two("StatefulSet");
    apply_and_save(&sandbox, with_spec("StatefulSet", 2, "3", &partition(2)));
    apply_and_save(&sandbox, with_spec("StatefulSet", 2, "3", &partition(1)));
    assert_eq!(row(&sandbox.ask("k.toml", "show jobs")[0], "ns/web")["running"], 1);
    assert_eq!(sandbox.applying(&[with_spec("StatefulSet", 2, "3", &partition(0))]), "no, 0 fit");
}

#[test]
fn an_imported_pod_below_the_partition_comes_back_with_its_old_template() {
    let survives = |spec: Value| {
        let old = pod(("StatefulSet", "web"), 0, "a", cpu("1"))
            .with(labelled(json!({"controller-revision-hash": "old"})));
        let set = with_spec("StatefulSet", 1, "9", &spec)
            .with(json!({"status": {"updateRevision": "new"}}));
        whole(&[&[node("a", 4), node("b", 4), old, set]]).verdict("survive")
    };
    assert_eq!([partition(1), partition(0)].map(survives), ["yes", "no"]);
}

#[test]
fn a_new_first_ordinal_replaces_the_pods_below_it() {
    let sandbox = with_two("StatefulSet");
    sandbox.applying(&[with_spec("StatefulSet", 2, "1", &json!({"ordinals": {"start": 1}}))]);
    let answers = sandbox.ask("k.toml", "apply new.yaml; why web-2; why web-0");
    assert_eq!([&answers[1]["ok"], &answers[2]["ok"]], [true, false]);

    // An ordered StatefulSet makes the new pod before it ends the old one.
    let full = whole(&[&[node("a", 2)], &running("StatefulSet", "web", &["a", "a"], cpu("1"))]);
    let verdict = |policy| {
        let spec = json!({"ordinals": {"start": 1}, "podManagementPolicy": policy});
        full.applying(&[with_spec("StatefulSet", 2, "1", &spec)])
    };
    assert_eq!(["OrderedReady", "Parallel"].map(verdict), ["no, 0 fit", "yes"]);
}

#[test]
fn a_further_pod_below_the_partition_has_the_old_template() {
    let sandbox = with_two("StatefulSet");
    apply_and_save(&sandbox, with_spec("StatefulSet", 2, "100m", &partition(9)));
    assert_eq!(
        ["4", "5"].map(|count| sandbox.verdict(&format!("rescale ns/web {count}"))),
        ["yes", "no, 2 fit"]
    );
    assert_eq!(
        sandbox.applying(&[with_spec("StatefulSet", 5, "100m", &partition(9))]),
        "no, 2 fit"
    );
}

#[test]
fn an_edited_replica_set_makes_further_pods_from_its_template() {
    let mut objects = running("ReplicaSet", "web", &["a"], cpu("1"));
    objects[1] =
        with_spec("ReplicaSet", 1, "9", &json!({})).with(json!({"metadata": {"generation": 2}}));
    assert_eq!(whole(&[&[node("a", 4)], &objects]).verdict("rescale ns/web 2"), "no, 0 fit");
}

#[test]
fn a_replication_controller_has_one_pod_unless_it_states_more() {
    let unstated = with_spec("ReplicationController", 0, "5", &json!({"replicas": null}));
    assert_eq!(whole(&[&[node("a", 4)]]).applying(&[unstated]), "no, 0 fit");
}
