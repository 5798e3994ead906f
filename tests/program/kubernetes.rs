//! The Kubernetes importer.

use serde_json::{Value, json};

use crate::{Sandbox, row, utf16};

const MIB: u64 = 1 << 20;

fn node(name: &str, labels: &Value, spec: &Value, ready: &str) -> Value {
    let status = json!({"allocatable": {"cpu": "8", "memory": "7906356Ki", "pods": "110"}, "conditions": [{"type": "Ready", "status": ready}]});
    let mut labels = labels.clone();
    labels["kubernetes.io/hostname"] = name.into();
    json!({"kind": "Node", "metadata": {"name": name, "labels": labels}, "spec": spec, "status": status})
}

fn plain_node(name: &str) -> Value {
    node(name, &json!({}), &json!({}), "True")
}

fn asks(cpu: &str, memory: &str) -> Value {
    json!({"name": "c", "resources": {"requests": {"cpu": cpu, "memory": memory}}, "env": [{"name": "PASSWORD", "value": "hunter2"}]})
}

/// A pod of `owner`, on `node` unless that is empty, asking for one CPU unless `spec` says otherwise.
fn pod((kind, owner): (&str, &str), node: &str, mut spec: Value) -> Value {
    spec["nodeName"] = node.into();
    if spec["containers"].is_null() {
        spec["containers"] = json!([asks("1", "1Gi")]);
    }
    let metadata = json!({"name": "p", "namespace": "ns", "annotations": {"token": "hunter2"}, "ownerReferences": [{"kind": kind, "name": owner, "controller": true}]});
    json!({"kind": "Pod", "metadata": metadata, "spec": spec, "status": {"phase": "Running"}})
}

fn list(items: &[Value]) -> String {
    json!({"kind": "List", "items": items}).to_string()
}

fn imported(items: &[Value]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("k.json", list(items)).allot(&["import", "kubernetes", "k.json", "-o", "k.toml"]).ok();
    sandbox
}

/// CPUs, bytes and pods in use on one node.
fn used(pods: &[Value]) -> Value {
    let nodes = imported(&[&[plain_node("n")], pods].concat()).ask("k.toml", "show nodes").remove(0);
    ["threads_used", "memory_used", "slots_used"].map(|key| row(&nodes, "n")[key].clone()).to_vec().into()
}

#[test]
fn a_pods_request_is_what_the_scheduler_counts() {
    let mut sidecar = asks("200m", "0");
    sidecar["restartPolicy"] = "Always".into();
    let cases = [
        (
            json!({"containers": [asks("100m", "512Mi")], "initContainers": [asks("250m", "64Mi")]}),
            json!([0.25, 512 * MIB, 1]),
        ),
        (
            json!({"containers": [asks("500m", "0")], "initContainers": [sidecar, asks("600m", "0")]}),
            json!([0.8, 0, 1]),
        ),
        (
            json!({"containers": [asks("500m", "0")], "initContainers": [asks("600m", "0"), sidecar]}),
            json!([0.7, 0, 1]),
        ),
        (
            json!({"containers": [asks("1", "2Gi")], "overhead": {"cpu": "50m", "memory": "200Mi"}}),
            json!([1.05, 2248 * MIB, 1]),
        ),
        (json!({"containers": [asks("100m", "1Mi")], "resources": {"requests": {"cpu": "2"}}}), json!([2, MIB, 1])),
        (json!({"containers": [asks("0", "1288490188800m")]}), json!([0, 1_288_490_189, 1])),
        (json!({"containers": [asks("0", "129e6")]}), json!([0, 129_000_000, 1])),
    ];
    for (spec, expected) in cases {
        assert_eq!(used(&[pod(("Job", "j"), "n", spec)]), expected);
    }
}

#[test]
fn a_pod_that_is_being_shrunk_still_holds_what_it_has() {
    let mut shrinking = pod(("Job", "j"), "n", json!({}));
    shrinking["status"]["containerStatuses"] = json!([asks("3", "512Mi")]);
    assert_eq!(used(&[shrinking]), json!([3, 1024 * MIB, 1]));
}

#[test]
fn finished_pods_hold_nothing() {
    let pods = ["Running", "Pending", "Succeeded", "Failed"].map(|phase| {
        let mut pod = pod(("Job", "j"), "n", json!({}));
        pod["status"]["phase"] = phase.into();
        pod
    });
    assert_eq!(used(&pods), json!([2, 2048 * MIB, 2]));
}

#[test]
fn sizes_are_shown_in_our_units_and_no_secret_is_copied() {
    let sandbox = imported(&[plain_node("n"), pod(("DaemonSet", "agent"), "n", json!({}))]);
    assert!(sandbox.allot(&["run", "k.toml", "-c", "show nodes"]).out.contains("1/7.5 GiB"));
    assert!(sandbox.read("k.toml").contains("reserved_slots = 1") && !sandbox.read("k.toml").contains("hunter2"));
}

#[test]
fn a_pod_that_names_its_node_has_nowhere_to_go_not_even_a_new_one() {
    let sandbox = imported(&[
        plain_node("a"),
        plain_node("b"),
        pod(("ReplicaSet", "cache"), "a", json!({"nodeSelector": {"kubernetes.io/hostname": "a"}})),
    ]);
    let answers = sandbox.ask("k.toml", "node add c --like a; survive; node drain a");
    assert_eq!((&row(&answers[1], "a")["waiting"], &answers[2]["fixes"]), (&json!(["ns/cache"]), &json!([])));
}

#[test]
fn taints_affinity_and_readiness_decide_where_work_may_go() {
    let tainted =
        node("tainted", &json!({"size": "9"}), &json!({"taints": [{"key": "gpu", "effect": "NoSchedule"}]}), "True");
    let large = json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchExpressions": [{"key": "size", "operator": "Gt", "values": ["5"]}]}]}}});
    let sandbox = imported(&[
        plain_node("a"),
        tainted,
        node("sick", &json!({}), &json!({}), "Unknown"),
        pod(("StatefulSet", "db"), "a", json!({})),
        pod(("StatefulSet", "db"), "sick", json!({})),
        pod(("Job", "tolerant"), "", json!({"affinity": large, "tolerations": [{"key": "gpu", "operator": "Exists"}]})),
        pod(("Job", "picky"), "", json!({"affinity": large})),
    ]);
    let answers = sandbox.ask("k.toml", "release '*'; show jobs; show domains; create x --replicas 2");
    assert_eq!(
        (&row(&answers[1], "ns/tolerant")["nodes"], &row(&answers[1], "ns/picky")["reason"]),
        (&json!({"tainted": 1}), &json!("no_capacity"))
    );
    assert!(row(&answers[2], "ns/db")["note"].as_str().unwrap().starts_with("at risk: its pod on sick"));
    assert!(answers[3]["reason"] == "no_capacity" && !answers[3]["fixes"].to_string().contains("uncordon"));
}

#[test]
fn anti_affinity_across_workloads_is_noted_on_both_sides() {
    let labelled = |namespace: &str, owner: &str, app: &str, term: Option<Value>| {
        let rule = json!({"requiredDuringSchedulingIgnoredDuringExecution": term.as_slice()});
        let mut pod = pod(("StatefulSet", owner), "n", json!({"affinity": {"podAntiAffinity": rule}}));
        pod["metadata"]["namespace"] = namespace.into();
        pod["metadata"]["labels"] = json!({"app": app, "track": owner});
        pod
    };
    let noted = |mut term: Value| {
        term["topologyKey"] = "kubernetes.io/hostname".into();
        let sandbox = imported(&[
            plain_node("n"),
            labelled("a", "canary", "web", None),
            labelled("a", "stable", "web", Some(term)),
            labelled("a", "db", "db", None),
            labelled("b", "web", "web", None),
        ]);
        let domains = sandbox.ask("k.toml", "show domains").remove(0);
        let is_noted = |name: &&str| row(&domains, name)["note"].to_string().contains("with other workloads");
        ["a/canary", "a/stable", "a/db", "b/web"].into_iter().filter(is_noted).collect::<Vec<_>>().join(" ")
    };
    let web = json!({"matchLabels": {"app": "web"}});
    let test =
        |operator: &str| json!({"matchExpressions": [{"key": "app", "operator": operator, "values": ["x", "db"]}]});
    for (term, expected) in [
        (json!({"labelSelector": {"matchLabels": {"app": "web", "track": "stable"}}}), ""),
        (json!({"labelSelector": null}), ""),
        (json!({"labelSelector": web}), "a/canary a/stable"),
        (json!({"labelSelector": {}}), "a/canary a/stable a/db"),
        (json!({"labelSelector": test("In")}), "a/stable a/db"),
        (json!({"labelSelector": test("NotIn")}), "a/canary a/stable"),
        (json!({"labelSelector": web, "namespaces": ["b"]}), "a/stable b/web"),
        (json!({"labelSelector": web, "namespaceSelector": {}}), "a/canary a/stable b/web"),
        (json!({"labelSelector": {"matchLabels": {"app": "absent"}}}), "a/stable"),
    ] {
        assert_eq!(noted(term.clone()), expected, "{term}");
    }
}

#[test]
fn a_list_without_pods_says_so_in_every_verdict() {
    assert!(imported(&[plain_node("n")]).ask("k.toml", "fit")[0]["notes"].to_string().contains("no pods were listed"));
}

#[test]
fn powershells_encoding_and_two_lists_in_a_row_are_read() {
    let (items, sandbox) = ([plain_node("n"), pod(("Job", "j"), "n", json!({}))], Sandbox::new());
    let import = |bytes: Vec<u8>| sandbox.write("k.json", bytes).allot(&["import", "kubernetes", "k.json"]).ok().out;
    assert_eq!(import(utf16(&format!("{}\r\n{}", list(&items[1..]), list(&items[..1])))), import(list(&items).into()));
}

#[test]
fn every_failure_says_what_to_do_and_leaves_the_output_alone() {
    let sandbox = Sandbox::new();
    let import = |args: &[&str]| {
        sandbox.write("out.toml", "precious").allot(&[&["import", "kubernetes", "-o", "out.toml"], args].concat())
    };
    let whole = list(&[plain_node("n")]);
    for (text, words) in [
        ("", "it is empty"),
        (&whole[..whole.len() - 9], "cut off"),
        ("kind: List", "not JSON"),
        ("{\"a\": 1}", "no `items`"),
        (&list(&[]), "lists no nodes"),
    ] {
        sandbox.write("k.json", text);
        import(&["k.json"]).complains(words);
    }
    import(&[]).complains("kubectl is not on the PATH");
    sandbox.client("kubectl", "echo \"error: Unauthorized for $*\" >&2; exit 1");
    import(&["--context", "a; b"]).complains("Unauthorized for get nodes,pods -A -o json --context a; b");
    sandbox.client("kubectl", "exec sleep 60");
    import(&["--timeout", "0"]).complains("timed out");
    assert_eq!(sandbox.read("out.toml"), "precious");
}
