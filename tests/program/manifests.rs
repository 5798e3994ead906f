//! `apply`, and `fit --file`.

use serde_json::{Value, json};

use crate::objects::{With, controller, cpu, node, object, running, whole};
use crate::row;

fn rolling(replicas: usize, size: &str, surge: u32, unavailable: u32) -> Value {
    let strategy = json!({"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}});
    controller("Deployment", "web", replicas, &cpu(size))
        .with(json!({"spec": {"strategy": strategy}}))
}

#[test]
fn a_manifest_is_accepted_whole_or_not_at_all_and_fit_counts_over_all_of_it() {
    let sandbox = whole(&[&[node("a", 4)]]);
    let manifest = [
        object("Service", "s", json!({"selector": {"a": "b"}})),
        controller("Deployment", "a", 3, &cpu("1")),
        controller("StatefulSet", "b", 2, &cpu("1")),
    ];
    assert_eq!(sandbox.applying(&manifest), "no, 4 fit");
    let answers = sandbox.ask("k.toml", "apply new.yaml; show jobs");
    assert_eq!(
        (&answers[0]["fixes"][0]["commands"], &answers[1]["rows"]),
        (&json!(["apply new.yaml --set-replicas ns/b=1"]), &json!([]))
    );
    assert_eq!(sandbox.applying(&[&manifest[..], &[node("b", 1)]].concat()), "yes");
}

#[test]
fn a_rolling_update_says_whether_its_surge_fits() {
    let sandbox =
        whole(&[&[node("a", 4)], &running("Deployment", "web", &["a", "a"], cpu("1500m"))]);
    for (update, expected) in [
        (rolling(2, "1", 1, 0), ("yes", json!(true))),
        (rolling(2, "2", 1, 1), ("yes", json!(false))),
        (rolling(2, "2", 1, 0), ("no, 0 fit", json!(false))),
        (
            rolling(2, "2", 1, 0).with(json!({"spec": {"strategy": {"type": "Recreate"}}})),
            ("yes", Value::Null),
        ),
        (rolling(2, "1500m", 1, 0), ("yes", Value::Null)),
    ] {
        let verdict = sandbox.applying(std::slice::from_ref(&update));
        assert_eq!(
            (&*verdict, sandbox.ask("k.toml", "apply new.yaml")[0]["surge_fits"].clone()),
            expected,
            "{update}"
        );
    }
}

#[test]
fn a_deployment_is_scaled_with_its_old_template_before_it_is_updated() {
    let quota = object("ResourceQuota", "q", json!({"hard": {"cpu": "4"}}));
    let sandbox = whole(&[&[node("a", 8), quota], &running("Deployment", "web", &["a"], cpu("2"))]);
    assert_eq!(sandbox.applying(&[rolling(2, "1", 1, 0)]), "no, 0 fit");
}

#[test]
fn without_replicas_a_workload_keeps_its_count() {
    let sandbox =
        whole(&[&[node("a", 8)], &running("StatefulSet", "db", &["a", "a", "a"], cpu("1"))]);
    assert_eq!(
        sandbox
            .applying(&[controller("StatefulSet", "db", 0, &cpu("2"))
                .with(json!({"spec": {"replicas": null}}))]),
        "yes"
    );
    let answers = sandbox.ask("k.toml", "apply new.yaml; show nodes; why db-2");
    assert_eq!(
        (&row(&answers[1], "a")["threads_used"], &answers[2]["ok"]),
        (&json!(6), &json!(true))
    );
}

#[test]
fn limit_ranges_and_quotas_admit_a_pod_as_the_api_server_does() {
    let range = object(
        "LimitRange",
        "r",
        json!({"limits": [{"type": "Container", "defaultRequest": {"cpu": "1"}, "default": {"cpu": "2"}, "max": {"cpu": "3"}}]}),
    );
    let quota = |hard| object("ResourceQuota", "q", json!({"hard": hard}));
    let asking = |resources| {
        controller(
            "Deployment",
            "web",
            5,
            &json!({"containers": [{"name": "c", "resources": resources}]}),
        )
    };
    let sandbox = whole(&[&[node("a", 4), range]]);
    for (manifest, expected) in [
        (vec![asking(json!({}))], "no, 4 fit"),
        (vec![asking(json!({"limits": {"cpu": "2"}}))], "no, 2 fit"),
        (vec![asking(json!({"requests": {"cpu": "2500m"}}))], "no, 0 fit"),
        (vec![asking(json!({"requests": {"cpu": "10m"}, "limits": {"cpu": "4"}}))], "no, 0 fit"),
        (vec![asking(json!({})), quota(json!({"limits.cpu": "7"}))], "no, 3 fit"),
        (vec![asking(json!({})), quota(json!({"requests.memory": "1Ti"}))], "no, 0 fit"),
        (
            vec![
                asking(json!({})),
                quota(json!({"pods": "1"})).with(json!({"spec": {"scopes": ["BestEffort"]}})),
            ],
            "no, 4 fit",
        ),
    ] {
        assert_eq!(sandbox.applying(&manifest), expected, "{manifest:?}");
    }
}

#[test]
fn what_is_not_modelled_makes_a_yes_unsure() {
    let sandbox = whole(&[&[node("a", 4)]]);
    for more in [
        json!({"schedulerName": "volcano"}),
        json!({"schedulingGates": [{"name": "g"}]}),
        json!({"resourceClaims": [{"name": "c"}]}),
    ] {
        assert_eq!(
            sandbox.applying(&[controller("Deployment", "web", 1, &cpu("1").with(more))]),
            "probably yes"
        );
    }
    assert_eq!(sandbox.applying(&[controller("Rollout", "web", 5, &cpu("1"))]), "no, 4 fit");
}

#[test]
fn a_script_does_the_same_when_the_file_has_changed() {
    let sandbox = crate::Sandbox::new();
    sandbox.write("new.yaml", sandbox.allot(&["samples", "web-v2.yaml"]).ok().out);
    let first =
        sandbox.ask("kubernetes", "apply new.yaml; script plan.allot; show jobs").pop().unwrap();
    sandbox.write("new.yaml", "kind: oops: no");
    assert_eq!(
        sandbox
            .ask("kubernetes", &format!("{}\nshow jobs", sandbox.read("plan.allot")))
            .pop()
            .unwrap(),
        first
    );
    assert_eq!(row(&first, "shop/web")["cores"], 1.25);
}

#[test]
fn fit_counts_further_copies() {
    let sandbox = whole(&[&[node("a", 8)], &running("Deployment", "web", &["a"], cpu("1"))]);
    sandbox.applying(&[controller("Deployment", "web", 2, &cpu("1"))]);
    let answer = sandbox.ask("k.toml", "fit --file new.yaml").remove(0);
    assert!(
        answer["count"] == 3 && answer["message"].as_str().unwrap().contains("6 pods"),
        "{answer}"
    );
}

#[test]
fn the_program_gives_its_verdict_as_its_exit_status() {
    let sandbox = whole(&[&[node("a", 4)]]);
    let apply = |text: String, more: &[&str]| {
        sandbox.write("new.yaml", text).allot(&[&["apply", "new.yaml", "k.toml"], more].concat())
    };
    let unsure = controller("Deployment", "web", 1, &cpu("1").with(json!({"schedulerName": "x"})))
        .to_string();
    assert_eq!(
        [
            apply(unsure.clone(), &[]),
            apply(unsure, &["--strict"]),
            apply(rolling(5, "1", 1, 1).to_string(), &[])
        ]
        .map(|run| run.status),
        [0, 1, 1]
    );
    apply(rolling(1, "lots", 1, 1).to_string(), &[])
        .complains("Deployment `web`: `lots` is not a Kubernetes quantity");
    apply("replicaCount: 3".into(), &[]).complains("no Kubernetes object");
    assert!(!apply("kind: Secret\ndata: [hunter2\n".into(), &[]).err.contains("hunter2"));
}

#[test]
fn an_ordered_stateful_set_waits_for_a_pod_that_is_not_ready() {
    let mut db = running("StatefulSet", "db", &["a", "b"], cpu("1"));
    db[0] = db[0]
        .clone()
        .with(json!({"status": {"conditions": [{"type": "Ready", "status": "False"}]}}));
    let sandbox = whole(&[&[node("a", 8), node("b", 8)], &db]);
    assert_eq!(
        ["rescale ns/db 3", "node drain b", "node drain a"].map(|it| sandbox.verdict(it)),
        ["no, 0 fit", "no", "yes"]
    );
    assert_eq!(sandbox.applying(&[controller("StatefulSet", "db", 2, &cpu("2"))]), "no, 0 fit");
}

#[test]
fn how_far_a_stalled_update_gets_is_unsure_if_it_depends_on_which_old_pod_goes() {
    let closed = node("c", 2).with(json!({"spec": {"unschedulable": true}}));
    let sandbox =
        whole(&[&[node("a", 2), closed], &running("Deployment", "web", &["a", "c"], cpu("2"))]);
    assert!(sandbox.applying(&[rolling(2, "1500m", 1, 1)]).starts_with("probably no"));
}

#[test]
fn any_change_to_a_template_is_an_update_but_the_servers_defaults_are_not() {
    let spec = |more| json!({"containers": [json!({"name": "c", "image": "a:1", "ports": [{"hostPort": 80}]}).with(more)]});
    let defaults = json!({"imagePullPolicy": "IfNotPresent", "terminationMessagePolicy": "File", "resources": {}});
    let sandbox = whole(&[
        &[node("a", 4)],
        &running(
            "Deployment",
            "web",
            &["a"],
            spec(defaults).with(json!({"dnsPolicy": "ClusterFirst"})),
        ),
    ]);
    let changes = [
        json!({}),
        json!({"imagePullPolicy": "Always"}),
        json!({"readinessProbe": {"tcpSocket": {"port": 80}}}),
    ];
    assert_eq!(
        changes.map(|more| sandbox.applying(&[controller("Deployment", "web", 1, &spec(more))])),
        ["yes", "no, 0 fit", "no, 0 fit"]
    );
}

#[test]
fn a_pod_that_names_its_node_preempts_nothing() {
    let sandbox = whole(&[&[node("a", 1)], &running("Deployment", "web", &["a"], cpu("1"))]);
    let urgent = |more| {
        sandbox.applying(&[object(
            "Pod",
            "p",
            cpu("1").with(json!({"priorityClassName": "high"})).with(more),
        )])
    };
    assert_eq!([json!({}), json!({"nodeName": "a"})].map(urgent), ["yes", "no, 0 fit"]);
}

#[test]
fn a_claim_for_one_node_is_unsure_only_on_a_second() {
    let class = object("StorageClass", "s", json!({}))
        .with(json!({"provisioner": "x", "volumeBindingMode": "WaitForFirstConsumer"}));
    let volume = object("PersistentVolume", "v", json!({"storageClassName": "s"}));
    let claim = object(
        "PersistentVolumeClaim",
        "c",
        json!({"accessModes": ["ReadWriteOnce"], "volumeName": "v"}),
    );
    let spec = cpu("1")
        .with(json!({"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "c"}}]}));
    let sandbox = whole(&[
        &[node("a", 1), node("b", 1), class, volume, claim],
        &running("Deployment", "web", &["a"], spec),
    ]);
    assert_eq!(
        ["node drain a", "rescale ns/web 2"].map(|it| sandbox.verdict(it)),
        ["yes", "probably yes"]
    );
}

#[test]
fn what_a_manifest_leaves_out_is_said() {
    let sandbox = whole(&[&[node("a", 1)]]);
    let apply =
        |text: String| sandbox.write("new.yaml", text).allot(&["apply", "new.yaml", "k.toml"]);
    assert!(
        apply(format!("{0}\n---\n{0}", object("ConfigMap", "c", json!({}))))
            .ok()
            .out
            .contains("passed over: ConfigMap")
    );
    let slip = json!({"containers": [{"name": "c", "resources": {"request": {"cpu": "100"}}}]});
    apply(controller("Deployment", "web", 1, &slip).to_string())
        .complains("`resources.request.cpu`");
    let astray = controller("Deployment", "web", 1, &cpu("1"))
        .with(json!({"metadata": {"namespace": "typo"}}));
    assert_eq!(sandbox.applying(&[astray]), "probably yes");
}

#[test]
fn a_misspelt_kind_is_an_error_and_not_a_yes() {
    let sandbox = whole(&[&[node("a", 1)]]);
    for kind in ["deployment", "Stateful Set", "POD."] {
        let manifest = object(kind, "web", json!({"template": {"spec": cpu("100")}}));
        sandbox
            .write("new.yaml", manifest.to_string())
            .allot(&["apply", "new.yaml", "k.toml"])
            .complains(&format!("its kind is spelt `{kind}`"));
    }
}
