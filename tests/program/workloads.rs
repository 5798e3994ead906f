//! Kubernetes' rules, each as its scheduler and controllers apply it.

use serde_json::{Value, json};

use crate::objects::{
    With, affinity, controller, cpu, labelled, node, object, pod, running, selecting, whole, zoned,
};
use crate::row;

fn spread(more: Value) -> Value {
    let rule = json!({"topologyKey": "topology.kubernetes.io/zone", "maxSkew": 1, "labelSelector": selecting("web")});
    cpu("1").with(json!({"topologySpreadConstraints": [rule.with(more)]}))
}

fn budget(name: &str, app: &str, terms: Value) -> Value {
    object("PodDisruptionBudget", name, json!({"selector": selecting(app)}).with(terms))
}

#[test]
fn anti_affinity_sees_the_namespaces_that_it_names_and_binds_both_sides() {
    let elsewhere =
        pod(("Job", "db"), 0, "n", cpu("1")).with(json!({"metadata": {"namespace": "data"}}));
    let data = object("Namespace", "data", json!({})).with(labelled(json!({"team": "x"})));
    let sandbox = whole(&[
        &[node("n", 8), elsewhere, data],
        &running(
            "Deployment",
            "shy",
            &["n"],
            cpu("1")
                .with(affinity("podAntiAffinity", &[json!({"labelSelector": selecting("loud")})])),
        ),
    ]);
    for (term, expected) in [
        (json!({}), "yes"),
        (json!({"namespaces": ["data"]}), "no, 0 fit"),
        (json!({"namespaceSelector": {}}), "no, 0 fit"),
        (json!({"namespaceSelector": {"matchLabels": {"team": "x"}}}), "no, 0 fit"),
        (json!({"namespaceSelector": {"matchLabels": {"team": "y"}}}), "yes"),
        (
            json!({"namespaces": ["ns"], "namespaceSelector": {"matchLabels": {"team": "x"}}}),
            "no, 0 fit",
        ),
        (json!({"namespaces": ["data"], "labelSelector": null}), "yes"),
    ] {
        let spec = cpu("1").with(affinity(
            "podAntiAffinity",
            &[json!({"labelSelector": selecting("db")}).with(term.clone())],
        ));
        assert_eq!(
            sandbox.applying(&[controller("Deployment", "web", 1, &spec)]),
            expected,
            "{term}"
        );
    }
    assert_eq!(sandbox.applying(&[controller("Deployment", "loud", 1, &cpu("1"))]), "no, 0 fit");
}

#[test]
fn affinity_needs_one_pod_that_all_its_terms_select_and_is_lost_by_preempting_it() {
    let low = cpu("1").with(json!({"priority": -10, "priorityClassName": "low"}));
    let sandbox = whole(&[
        &[node("n", 3)],
        &running("Deployment", "a", &["n"], low.clone()),
        &running("Deployment", "b", &["n"], low),
    ]);
    let near = |size, apps: &[&str]| {
        let terms: Vec<_> =
            apps.iter().map(|app| json!({"labelSelector": selecting(app)})).collect();
        sandbox.applying(&[controller(
            "Deployment",
            "web",
            1,
            &cpu(size).with(affinity("podAffinity", &terms)),
        )])
    };
    assert_eq!(
        [near("1", &["a"]), near("1", &["a", "b"]), near("2", &["a"]), near("2", &[])],
        ["yes", "no, 0 fit", "no, 0 fit", "yes"]
    );
}

#[test]
fn a_spread_counts_a_dead_zone_unless_it_honours_taints() {
    let nodes = [zoned("a1", 8), zoned("b1", 8), zoned("c1", 8), node("nowhere", 8)];
    let survives = |more| {
        let sandbox =
            whole(&[&nodes, &running("Deployment", "web", &["a1", "b1", "c1"], spread(more))]);
        row(&sandbox.ask("k.toml", "survive")[0], "c1")["survives"] == true
    };
    assert_eq!(
        [
            json!({}),
            json!({"nodeTaintsPolicy": "Honor"}),
            json!({"nodeTaintsPolicy": "Honor", "minDomains": 3})
        ]
        .map(survives),
        [false, true, false]
    );
    let picky =
        |more| spread(more).with(json!({"nodeSelector": {"topology.kubernetes.io/zone": "a"}}));
    let verdict =
        |more| whole(&[&nodes]).applying(&[controller("Deployment", "web", 3, &picky(more))]);
    assert_eq!(
        [json!({}), json!({"nodeAffinityPolicy": "Ignore"})].map(verdict),
        ["yes", "no, 1 fit"]
    );
}

#[test]
fn host_ports_clash_by_address_and_protocol() {
    let holding = |port: Value| json!({"containers": [{"name": "c", "ports": [json!({"hostPort": 53}).with(port)]}]});
    let sandbox = whole(&[
        &[node("n", 8)],
        &running("DaemonSet", "dns", &["n"], holding(json!({"hostIP": "10.0.0.1"}))),
    ]);
    let verdict = |port| sandbox.applying(&[controller("Deployment", "web", 1, &holding(port))]);
    assert_eq!(
        [json!({}), json!({"hostIP": "10.0.0.2"}), json!({"protocol": "UDP"})].map(verdict),
        ["no, 0 fit", "yes", "yes"]
    );
}

fn volume(name: &str, node: &str) -> Value {
    let terms = json!([{"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [node]}]}]);
    let spec = json!({"storageClassName": "local", "capacity": {"storage": "1Gi"}, "nodeAffinity": {"required": {"nodeSelectorTerms": terms}}});
    object("PersistentVolume", name, spec)
}

#[test]
fn a_bound_volume_ties_one_pod_and_a_new_pod_takes_a_free_one_for_good() {
    let claim = json!({"storageClassName": "local", "resources": {"requests": {"storage": "1Gi"}}});
    let class = object("StorageClass", "local", json!({}))
        .with(json!({"provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": "WaitForFirstConsumer"}));
    let set = controller("StatefulSet", "db", 1, &cpu("1")).with(
        json!({"spec": {"volumeClaimTemplates": [{"metadata": {"name": "disk"}, "spec": claim}]}}),
    );
    let first = pod(
        ("StatefulSet", "db"),
        0,
        "a",
        cpu("1").with(json!({"volumes": [{"name": "disk", "persistentVolumeClaim": {"claimName": "disk-db-0"}}]})),
    );
    let bound =
        object("PersistentVolumeClaim", "disk-db-0", claim.with(json!({"volumeName": "va"})));
    let sandbox = whole(&[&[
        node("a", 8),
        node("b", 8),
        node("c", 8),
        class,
        set,
        first,
        bound,
        volume("va", "a"),
        volume("vb", "b"),
    ]]);
    for (commands, expected) in [
        ("node drain a", "no"),
        ("rescale ns/db 3", "no, 1 fit"),
        ("rescale ns/db 2; node drain b", "no"),
        ("rescale ns/db 2; rescale ns/db 1; node drain b", "yes"),
        ("rescale ns/db 2; rescale ns/db 0; node cordon b; rescale ns/db 2", "no, 1 fit"),
    ] {
        assert_eq!(sandbox.verdict(commands), expected, "{commands}");
    }
    assert!(
        row(&sandbox.ask("k.toml", "survive")[0], "a")["notes"]
            .to_string()
            .contains("waits for its dead node")
    );
}

#[test]
fn budgets_are_applied_as_the_eviction_api_applies_them() {
    let mut web = running("Deployment", "web", &["a", "b", "c"], cpu("1"));
    web[2] = web[2]
        .clone()
        .with(json!({"status": {"conditions": [{"type": "Ready", "status": "False"}]}}));
    let drains = |budgets: &[Value]| {
        let sandbox = whole(&[&[node("a", 8), node("b", 8), node("c", 8)], &web, budgets]);
        ["a", "c"].map(|node| sandbox.verdict(&format!("node drain {node}")))
    };
    let (loose, tight) = (json!({"minAvailable": 1}), json!({"minAvailable": "100%"}));
    assert_eq!(drains(&[budget("x", "web", loose.clone())]), ["yes", "yes"]);
    assert_eq!(drains(&[budget("x", "web", json!({"maxUnavailable": 1}))]), ["no", "yes"]);
    assert_eq!(drains(&[budget("x", "web", tight.clone())]), ["no", "no"]);
    assert_eq!(
        drains(&[budget(
            "x",
            "web",
            tight.with(json!({"unhealthyPodEvictionPolicy": "AlwaysAllow"}))
        )]),
        ["no", "yes"]
    );
    assert_eq!(
        drains(&[budget("x", "web", loose.clone()), budget("y", "web", loose)]),
        ["no", "no"]
    );
}

#[test]
fn a_budget_has_fixes_and_stops_neither_a_failure_nor_preemption() {
    let sandbox = whole(&[
        &[node("a", 2), node("b", 2), budget("web", "web", json!({"minAvailable": 1}))],
        &running("Deployment", "web", &["a"], cpu("1")),
    ]);
    let fixes = sandbox.ask("k.toml", "node drain a")[0]["fixes"].to_string();
    assert!(
        fixes.contains("rescale ns/web 2") && fixes.contains("budget set ns/web --min-available 0"),
        "{fixes}"
    );
    assert_eq!(sandbox.verdict("survive"), "yes");
    assert_eq!(
        sandbox.applying(&[controller(
            "Deployment",
            "big",
            2,
            &cpu("2").with(json!({"priorityClassName": "high"}))
        )]),
        "yes"
    );
}

#[test]
fn a_daemon_follows_its_selector_onto_a_new_node_first_and_is_no_loss() {
    let first = node("a", 4)
        .with(labelled(json!({"logs": "on"})))
        .with(json!({"spec": {"taints": [{"key": "node.kubernetes.io/disk-pressure", "effect": "NoSchedule"}]}}));
    let sandbox = whole(&[
        &[first],
        &running(
            "DaemonSet",
            "agent",
            &["a"],
            cpu("1").with(json!({"nodeSelector": {"logs": "on"}})),
        ),
    ]);
    for (commands, expected) in [
        ("node add b --like a; submit x --cores 1 --count 4", "no, 3 fit"),
        ("node add b --like a --labels ''; submit x --cores 1 --count 4", "yes"),
        ("node add b --like a; node fail b; node recover b; submit x --cores 4", "no, 0 fit"),
        ("node add b --like a; node set b --labels ''; submit x --cores 4", "yes"),
        ("survive; node remove a", "yes"),
        ("rescale ns/agent 2", "no"),
    ] {
        assert_eq!(sandbox.verdict(commands), expected, "{commands}");
    }
}

#[test]
fn a_static_pod_is_noted_and_a_bare_one_is_lost_even_to_preemption() {
    let mirror = pod(("Node", "a"), 0, "a", cpu("1")).with(json!({"metadata": {"name": "etcd-a"}}));
    let bare = object("Pod", "debug", cpu("2").with(json!({"nodeName": "b"})));
    let urgent = running(
        "Deployment",
        "web",
        &["c"],
        cpu("2").with(json!({"priority": 10, "priorityClassName": "high"})),
    );
    let sandbox = whole(&[&[node("a", 2), node("b", 2), node("c", 2), mirror, bare], &urgent]);
    let answers = sandbox.ask("k.toml", "survive; node drain b");
    assert!(
        row(&answers[0], "a")["survives"] == true
            && row(&answers[0], "a")["notes"].to_string().contains("ns/etcd: a static pod")
    );
    assert_eq!(
        [&row(&answers[0], "b")["down"], &row(&answers[0], "c")["down"], &answers[1]["blocked"]],
        [&json!(["ns/debug"]); 3]
    );
}

#[test]
fn terminating_and_nominated_pods_hold_room_and_are_not_replicas() {
    let mut web = running("Deployment", "web", &["a", "a", ""], cpu("1"));
    web[1] =
        web[1].clone().with(json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}));
    web[2] = web[2].clone().with(json!({"status": {"nominatedNodeName": "a"}}));
    web[3]["spec"]["replicas"] = 2.into();
    let sandbox = whole(&[&[node("a", 3), node("b", 1)], &web]);
    assert_eq!(
        ["submit x --cores 1 --count 2", "node drain a", "rescale ns/web 4"]
            .map(|it| sandbox.verdict(it)),
        ["no, 1 fit", "yes", "no, 1 fit"]
    );
}

#[test]
fn a_pending_pod_holds_quota_and_takes_the_first_room_that_comes() {
    let quota = object("ResourceQuota", "q", json!({"hard": {"cpu": "7"}}));
    let sandbox =
        whole(&[&[node("a", 5), quota], &running("Deployment", "web", &["a", ""], cpu("3"))]);
    assert_eq!(sandbox.applying(&[controller("Deployment", "x", 2, &cpu("1"))]), "no, 1 fit");
    assert_eq!(
        row(&sandbox.ask("k.toml", "node add b --like a; show jobs")[1], "ns/web")["running"],
        2
    );
}

#[test]
fn a_pod_that_was_resized_is_replaced_by_one_of_the_template() {
    let mut web = running("Deployment", "web", &["a"], cpu("1"));
    web[0] = web[0].clone().with(json!({"metadata": {"generation": 2}, "spec": cpu("3")}));
    let set = controller("ReplicaSet", "web-h", 1, &cpu("1")).with(json!({"metadata": {"ownerReferences": [{"kind": "Deployment", "name": "web", "controller": true}]}, "spec": {"template": labelled(json!({"app": "web"}))}}));
    let sandbox = whole(&[&[node("a", 3), node("b", 1), set], &web]);
    assert_eq!(
        ["node drain a", "rescale ns/web 3"].map(|it| sandbox.verdict(it)),
        ["yes", "no, 1 fit"]
    );
}

#[test]
fn an_answer_that_depends_on_order_is_unsure_either_way() {
    let both = |first, second| {
        [
            running("Deployment", "a", &["old"], cpu(first)),
            running("Deployment", "b", &["old"], cpu(second)),
        ]
        .concat()
    };
    let drain = |room: u32, pods: Vec<Value>| {
        whole(&[&[node("old", 8), node("x", 3), node("y", room)], &pods]).verdict("node drain old")
    };
    assert_eq!(
        [drain(1, both("3", "1")), drain(1, both("1", "3")), drain(3, both("1", "3"))],
        ["probably yes", "probably no", "yes"]
    );
}

#[test]
fn why_takes_a_pods_name_and_shows_how_its_request_comes_about() {
    let spec = cpu("1").with(
        json!({"initContainers": [{"name": "migrate", "resources": {"limits": {"cpu": "2"}}}]}),
    );
    let sandbox = whole(&[&[node("a", 2)], &running("Deployment", "web", &["a", ""], spec)]);
    let answers = sandbox.ask("k.toml", "why web-h-0; why ns/web-h-1");
    assert!(answers[0]["message"].as_str().unwrap().contains(
        "container c (cpu 1, memory 1Mi); or, where it is more, init container migrate (cpu 2)"
    ));
    assert!(
        answers[1]["message"].as_str().unwrap().contains("is Pending")
            && answers[1]["obstacle"] == "no_capacity"
    );
}

#[test]
fn a_bare_pod_is_not_scaled_and_a_clone_keeps_to_its_namespace() {
    let sandbox = whole(&[
        &[node("a", 8), object("Pod", "debug", cpu("1").with(json!({"nodeName": "a"})))],
        &running("Deployment", "web", &["a"], cpu("1")),
    ]);
    assert_eq!(
        ["rescale ns/debug 2", "clone ns/web other/web", "clone ns/web ns/web2"]
            .map(|it| sandbox.verdict(it)),
        ["no", "no", "yes"]
    );
}

#[test]
fn a_job_whose_pods_differ_is_scaled_down_and_no_workload_becomes_a_gang() {
    let sandbox = whole(&[
        &[node("a", 8), pod(("Job", "batch"), 7, "a", cpu("2"))],
        &running("Job", "batch", &["a", "a"], cpu("1")),
        &running("DaemonSet", "agent", &["a"], cpu("1")),
    ]);
    assert_eq!(
        ["rescale ns/batch 1", "configure ns/agent --gang", "configure ns/agent --duration 1m"]
            .map(|it| sandbox.verdict(it)),
        ["yes", "no", "no"]
    );
}
