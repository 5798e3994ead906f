//! Reading a Kubernetes cluster, from files and through kubectl.

use serde_json::{Value, json};

use crate::objects::{
    With, asks, controller, cpu, imported, labelled, list, node, object, pod, running, whole,
};
use crate::{Sandbox, row, rows, timeless, utf16};

const MIB: u64 = 1 << 20;
const JOB: (&str, &str) = ("Job", "j");

/// CPUs, bytes and pods in use on one node.
fn used(pods: &[Value]) -> Value {
    let nodes = imported(&[&[node("n", 8)], pods].concat()).ask("k.toml", "show nodes").remove(0);
    ["threads_used", "memory_used", "slots_used"]
        .map(|key| row(&nodes, "n")[key].clone())
        .to_vec()
        .into()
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
        (
            json!({"containers": [asks("100m", "1Mi")], "resources": {"requests": {"cpu": "2"}}}),
            json!([2, MIB, 1]),
        ),
        (json!({"containers": [asks("0", "1288490188800m")]}), json!([0, 1_288_490_189, 1])),
        (json!({"containers": [asks("0", "129e6")]}), json!([0, 129_000_000, 1])),
    ];
    for (spec, expected) in cases {
        assert_eq!(used(&[pod(JOB, 0, "n", spec)]), expected);
    }
}

#[test]
fn a_pod_that_is_being_shrunk_still_holds_what_it_has() {
    let shrinking = pod(JOB, 0, "n", cpu("1"))
        .with(json!({"status": {"containerStatuses": [asks("3", "512Mi")]}}));
    assert_eq!(used(&[shrinking]), json!([3, 512 * MIB, 1]));
}

#[test]
fn finished_pods_hold_nothing_and_one_that_is_listed_twice_counts_once() {
    let phases = ["Running", "Pending", "Succeeded", "Failed"].into_iter().enumerate();
    let pods: Vec<_> = phases
        .map(|(at, phase)| pod(JOB, at, "n", cpu("1")).with(json!({"status": {"phase": phase}})))
        .collect();
    assert_eq!(used(&[pods.clone(), pods].concat()), json!([2, 2 * MIB, 2]));
}

#[test]
fn sizes_are_shown_in_our_units_and_no_secret_is_copied() {
    let secret =
        json!({"kind": "Secret", "metadata": {"name": "s"}, "stringData": {"a": "hunter2"}});
    let sandbox = whole(&[
        &[node("n", 8), secret],
        &running("DaemonSet", "agent", &["n"], json!({"containers": [asks("1", "1Gi")]})),
    ]);
    assert!(sandbox.allot(&["run", "k.toml", "-c", "show nodes"]).out.contains("1/7.5 GiB"));
    assert!(!sandbox.read("k.toml").contains("hunter2"));
}

#[test]
fn a_pod_that_names_its_node_has_nowhere_to_go_not_even_a_new_one() {
    let spec = cpu("1").with(json!({"nodeSelector": {"kubernetes.io/hostname": "a"}}));
    let sandbox =
        imported(&[node("a", 8), node("b", 8), pod(("ReplicaSet", "cache"), 0, "a", spec)]);
    let answers = sandbox.ask("k.toml", "node add c --like a; survive; node drain a");
    assert_eq!(
        (&row(&answers[1], "a")["down"], &answers[2]["fixes"]),
        (&json!(["ns/cache"]), &json!([]))
    );
}

#[test]
fn taints_affinity_and_readiness_decide_where_work_may_go() {
    let tainted = node("tainted", 8)
        .with(labelled(json!({"size": "9"})))
        .with(json!({"spec": {"taints": [{"key": "gpu", "effect": "NoSchedule"}]}}));
    let terms = json!({"nodeSelectorTerms": [{"matchExpressions": [{"key": "size", "operator": "Gt", "values": ["5"]}]}, {}]});
    let large =
        cpu("1").with(json!({"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}}));
    let sandbox = imported(&[
        node("a", 8),
        tainted,
        node("sick", 8)
            .with(json!({"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}})),
        pod(("StatefulSet", "db"), 0, "sick", cpu("1")),
        pod(
            ("Job", "tolerant"),
            0,
            "",
            large.clone().with(json!({"tolerations": [{"key": "gpu", "operator": "Exists"}]})),
        ),
        pod(("Job", "picky"), 0, "", large),
    ]);
    let answers = sandbox.ask("k.toml", "show jobs; release '*'; show jobs; create x --replicas 2");
    assert_eq!(row(&answers[0], "ns/tolerant")["reason"], "pending");
    assert_eq!(row(&answers[0], "ns/picky")["reason"], "no_capacity");
    assert_eq!(
        (&row(&answers[2], "ns/tolerant")["nodes"], &row(&answers[2], "ns/picky")["reason"]),
        (&json!({"tainted": 1}), &json!("no_capacity"))
    );
    assert!(
        row(&answers[2], "ns/db")["note"].as_str().unwrap().starts_with("at risk: its pod on sick")
    );
    assert!(
        answers[3]["reason"] == "no_capacity"
            && !answers[3]["fixes"].to_string().contains("uncordon")
    );
}

#[test]
fn a_kind_that_was_not_read_makes_only_the_answers_that_need_it_unsure() {
    let claiming = cpu("1")
        .with(json!({"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "v"}}]}));
    let items = [
        vec![node("a", 8), node("b", 8), node("c", 8)],
        running("Deployment", "web", &["a"], cpu("1")),
        running("Deployment", "db", &["c"], claiming),
    ]
    .concat();
    let questions = ["node fail a", "node drain a", "rescale ns/web 2", "node fail c"];
    assert_eq!(
        questions.map(|it| imported(&items).verdict(it)),
        ["yes", "probably yes", "probably yes", "probably yes"]
    );
    let no_budgets =
        format!("{}{}", list(&items), json!({"kind": "PodDisruptionBudgetList", "items": []}));
    let sandbox = Sandbox::new();
    sandbox
        .write("k.json", no_budgets)
        .allot(&["import", "kubernetes", "k.json", "-o", "k.toml"])
        .ok();
    assert_eq!(
        (sandbox.verdict("node drain a"), whole(&[&items]).verdict("rescale ns/web 2")),
        ("yes".into(), "yes".into())
    );
}

#[test]
fn a_list_without_pods_says_so_in_every_verdict() {
    assert!(
        imported(&[node("n", 8)]).ask("k.toml", "fit")[0]["notes"]
            .to_string()
            .contains("no pods were listed")
    );
    assert_eq!(imported(&[node("n", 8)]).verdict("node drain n"), "probably yes");
}

#[test]
fn every_way_to_save_the_same_objects_gives_the_same_cluster() {
    let (items, sandbox) = ([node("n", 8), pod(JOB, 0, "n", cpu("1"))], Sandbox::new());
    let import = |paths: &[&str]| {
        timeless(&sandbox.allot(&[&["import", "kubernetes"], paths].concat()).ok().out)
    };
    sandbox.write("k.json", list(&items));
    let page = |item: &Value, token: &str| json!({"kind": "NodeList", "metadata": {"continue": token}, "items": [item]});
    for text in [
        utf16(&format!("{}\r\n{}", list(&items[1..]), list(&items[..1]))),
        format!("# saved by hand\r\n---\r\n{}\r\n---\r\n---\r\n{}\r\n", items[0], items[1]).into(),
        format!(
            "{}\n==== START logs for c ====\n{{ oops\n==== END logs for c ====\n{}",
            items[0], items[1]
        )
        .into(),
        format!("{}{}", page(&items[0], "more"), page(&items[1], "")).into(),
    ] {
        sandbox.write("other.txt", text);
        assert_eq!(import(&["other.txt"]), import(&["k.json"]));
    }
    std::fs::create_dir_all(sandbox.path("dump/ns")).unwrap();
    sandbox
        .write("dump/nodes.json", list(&items[..1]))
        .write("dump/ns/pods.YAML", list(&items[1..]))
        .write("dump/ns/logs.txt", "oops");
    assert_eq!(
        [import(&["dump"]), import(&["dump/nodes.json", "dump/ns"])],
        [import(&["k.json"]), import(&["k.json"])]
    );
}

#[test]
fn an_absurd_pod_is_skipped_by_name_and_its_node_is_unsure() {
    let (sandbox, odd) = (
        Sandbox::new(),
        object("Node", "x", json!([])).with(json!({"apiVersion": "longhorn.io/v1"})),
    );
    let items = [
        node("n", 8),
        odd,
        pod(("Job", "typo"), 0, "n", cpu("2Gi")),
        pod(("Job", "word"), 0, "", cpu("two")),
    ];
    let said = sandbox
        .write("k.json", list(&items))
        .allot(&["import", "kubernetes", "k.json", "-o", "k.toml"])
        .ok()
        .err;
    assert!(said.contains("ns/typo-0") && said.contains("ns/word-0"), "{said}");
    assert_eq!(sandbox.verdict("submit x"), "probably yes");
}

#[test]
fn saving_an_import_keeps_its_pods_claims_and_budgets() {
    let sandbox = Sandbox::new();
    let questions =
        "show jobs; show tasks; show budgets; show quotas; node drain data-a1; why postgres-1";
    sandbox.allot(&["run", "kubernetes", "--save", "k.toml"]).ok();
    assert_eq!(sandbox.ask("k.toml", questions), sandbox.ask("kubernetes", questions));
}

/// A kubectl with two pages of nodes, which may not list budgets.
fn live_cluster() -> Sandbox {
    let sandbox = Sandbox::new();
    let page = |name, token| json!({"kind": "NodeList", "metadata": {"continue": token}, "items": [node(name, 8)]});
    sandbox
        .write("first", page("a", "t=").to_string())
        .write("second", page("b", "").to_string())
        .write("webhooks", list(&[]))
        .write("context", "one");
    sandbox.write("pods", list(&running("Deployment", "web", &["a"], cpu("1"))));
    sandbox.client(
        "kubectl",
        r#"echo "$*" >> calls
        [ "$KUBERC" = off ] || { echo 'error: --raw and --output are mutually exclusive' >&2; exit 1; }
        case "$*" in
            'config view'*) echo ns;;
            config*) read -r name < context; echo "$name";;
            *mutatingwebhook*) cat webhooks;;
            *mutatingadmission*) echo 'Error from server (NotFound): no' >&2; exit 1;;
            *namespaces*) echo 'Open the login page' >&2; echo '{"items": []}';;
            *budgets*) echo 'Error from server (Forbidden): no' >&2; exit 1;;
            *continue=t%3D*) read -r page < second; echo "$page";;
            *nodes*) echo 'Warning: old' >&2; read -r page < first; echo "$page";;
            *pods*) read -r page < pods; echo "$page";;
            *) echo '{"items": []}';;
        esac"#,
    );
    sandbox
}

#[test]
fn a_live_cluster_is_read_page_by_page_in_the_context_that_was_current() {
    let sandbox = live_cluster();
    let said = sandbox.allot(&["import", "kubernetes", "-o", "k.toml"]).ok().err;
    for words in [
        "Open the login page",
        "2 nodes and 1 pod",
        "kubectl says: Warning: old",
        "poddisruptionbudgets may not be listed",
    ] {
        assert!(said.contains(words), "{said}");
    }
    assert!(sandbox.read("calls").lines().skip(1).all(|call| {
        (call.starts_with("get --raw /") || call.starts_with("config view"))
            && call.ends_with("--context one")
    }));
    assert_eq!(
        ["node drain a", "rescale ns/web 2"].map(|it| sandbox.verdict(it)),
        ["probably yes", "yes"]
    );
}

#[test]
fn a_manifest_without_a_namespace_goes_to_that_of_the_context() {
    let sandbox = live_cluster();
    sandbox.allot(&["import", "kubernetes", "-o", "k.toml"]).ok();
    let without = controller("Deployment", "new", 1, &cpu("1"))
        .with(json!({"metadata": {"namespace": null}}));
    let with = controller("Deployment", "own", 1, &cpu("1"))
        .with(json!({"metadata": {"namespace": "other"}}));
    sandbox.write("new.json", list(&[without, with]));
    for (source, namespace) in [
        (&["k.toml"][..], "ns"),
        (&["--from", "kubernetes"], "ns"),
        (&["k.toml", "-n", "shop"], "shop"),
    ] {
        let said = sandbox.allot(&[&["apply", "new.json"], source].concat()).ok().out;
        assert!(said.contains(&format!("{namespace}/new")) && said.contains("other/own"), "{said}");
    }
}

#[test]
fn new_pods_assume_that_webhooks_accept_them_unless_the_cluster_has_none_for_pods() {
    let sandbox = live_cluster();
    let webhook = |group: &str, resource: &str| {
        list(&[json!({"webhooks": [{"rules": [{"apiGroups": [group], "resources": [resource]}]}]})])
    };
    for (webhooks, assumes) in [
        (list(&[]), false),
        (webhook("cert-manager.io", "*/*"), false),
        (webhook("", "pods"), true),
        (webhook("apps", "deployments/scale"), true),
        ("not what was asked for".into(), true),
    ] {
        sandbox.write("webhooks", &webhooks);
        sandbox.allot(&["import", "kubernetes", "-o", "k.toml"]).ok();
        let answers = sandbox.ask("k.toml", "rescale ns/web 2; node drain a; rescale ns/web 1");
        let assumed = answers.iter().map(|answer| answer["assumes"][0]["rule"] == "webhooks");
        assert_eq!(Vec::from_iter(assumed), [assumes, false, false], "{webhooks}");
        assert!(answers[0]["unsure"].is_null());
    }

    // A saved dump does not show them.
    let sandbox = whole(&[&[node("a", 8)]]);
    sandbox.write("new.json", controller("Deployment", "web", 1, &cpu("1")).to_string());
    let said = sandbox.allot(&["apply", "new.json", "k.toml", "--strict"]).ok().out;
    assert!(said.contains("assumes that admission webhooks"), "{said}");
}

#[test]
fn a_list_that_expires_is_read_again_without_its_stale_pages() {
    let sandbox = Sandbox::new();
    let first =
        json!({"kind": "NodeList", "metadata": {"continue": "t"}, "items": [node("gone", 8)]});
    sandbox.write("first", first.to_string()).write("all", list(&[node("a", 8)]));
    sandbox.client(
        "kubectl",
        r#"case "$*" in
            config*) ;;
            *continue=t*) echo 'Error from server (Expired): too old' >&2; exit 1;;
            *v1/nodes?limit*) cat first;;
            *v1/nodes*) cat all;;
            *) echo '{"items": []}';;
        esac"#,
    );
    sandbox.allot(&["import", "kubernetes", "-o", "k.toml"]).ok();
    let nodes = sandbox.ask("k.toml", "show nodes").remove(0);
    assert_eq!(Vec::from_iter(rows(&nodes).map(|node| &node["name"])), ["a"]);
}

#[test]
fn every_failure_says_what_to_do_and_leaves_the_output_alone() {
    let sandbox = Sandbox::new();
    let import = |args: &[&str]| {
        sandbox
            .write("out.toml", "precious")
            .allot(&[&["import", "kubernetes", "-o", "out.toml"], args].concat())
    };
    let whole = list(&[node("n", 8)]);
    for (text, words) in [
        ("", "it is empty"),
        (&whole[..whole.len() - 9], "cut off"),
        ("NAME STATUS\nn1 Ready", "neither JSON nor YAML"),
        (
            &whole.replace("\"items\"", r#""metadata": {"continue": "x"}, "items""#),
            "only a first page",
        ),
        (&list(&[node("n", 8), node("n", 4)]), "listed twice"),
        (&list(&[]), "lists no nodes"),
    ] {
        sandbox.write("k.json", text);
        import(&["k.json"]).complains(words);
    }
    import(&[]).complains("kubectl is not on the PATH");
    sandbox.client("kubectl", "echo \"error: Unauthorized for $*\" >&2; exit 1");
    import(&["--context", "a; b"]).complains("--context a; b");
    assert_eq!(sandbox.read("out.toml"), "precious");
}

#[test]
#[cfg(target_os = "linux")]
fn a_time_out_ends_what_kubectl_started() {
    let sandbox = Sandbox::new();
    sandbox.client("kubectl", "sleep 60 & echo $! > helper; wait");
    sandbox
        .allot(&["import", "kubernetes", "--context", "c", "--timeout", "2s"])
        .complains("timed out");
    let status = std::fs::read_to_string(format!("/proc/{}/status", sandbox.read("helper").trim()))
        .unwrap_or_default();
    assert!(!status.contains("sleeping"), "{status}");
}
