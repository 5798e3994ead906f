//! `rightsize` on Kubernetes. Every pod here uses 0.5 CPUs and 100 MiB, for which the rule gives
//! the sizes of `RIGHT`.

use serde_json::{Value, json};

use crate::containers::{container, controlled, mutated, native_lines, pod_of};
use crate::objects::{With, node, object, running, whole};
use crate::{Sandbox, rows};

const RIGHT: &str = "--cores 0.55 --memory 192M";

fn measured(objects: &[&[Value]]) -> Sandbox {
    let sandbox = whole(&[&[node("a", 64)], &objects.concat()]);
    let hours =
        (0..10 * 24).map(|hour| format!("{},ns/web,0.5,100M\n", 1_790_000_000 + hour * 3600));
    sandbox.write("use.csv", "time,name,cores,memory\n".to_owned() + &hours.collect::<String>());
    sandbox
}

/// The options of the plan's resize, and the codes of its reasons to leave anything alone.
fn advice(sandbox: &Sandbox) -> String {
    let answer = sandbox.ask("k.toml", "usage use.csv; rightsize ns/web").pop().unwrap();
    let commands = answer["commands"].as_array().unwrap().iter().filter_map(Value::as_str);
    let mut parts: Vec<_> =
        commands.map(|it| it.trim_start_matches("resize ns/web --container ")).collect();
    parts.extend(rows(&answer).filter_map(|row| row["left_alone"].as_str()));
    parts.dedup();
    parts.join("; ")
}

fn deployment(spec: Value) -> Vec<Value> {
    running("Deployment", "web", &["a", "a"], spec)
}

fn app(requests: &str, limits: &str) -> Value {
    pod_of(&[container("app", requests, limits)])
}

#[test]
fn requests_follow_use_and_a_limit_only_ever_rises() {
    for (requests, limits, expected) in [
        ("2/1Gi", "4/2Gi", format!("app {RIGHT}")),
        ("", "", format!("app {RIGHT}")),
        ("100m/64Mi", "520m/1Gi", format!("app {RIGHT} --cores-limit 0.55")),
        ("2/1Gi", "2/1Gi", "guaranteed".into()),
        ("", "2/100Mi", "app --memory 192M --memory-limit 192M; guaranteed".into()),
    ] {
        assert_eq!(advice(&measured(&[&deployment(app(requests, limits))])), expected);
    }
}

#[test]
fn the_script_of_a_dry_run_sets_the_new_sizes() {
    let sandbox = measured(&[&deployment(app("2/1Gi", ""))]);
    assert_eq!(
        native_lines(&sandbox, &["usage use.csv", "rightsize --dry-run"])[0],
        "set resources deployment/web --containers=app --requests=cpu=550m,memory=192Mi"
    );
}

#[test]
fn sizes_keep_to_a_limit_range() {
    for (requests, limits, bounds, expected) in [
        (
            "2/1Gi",
            "4/1Gi",
            json!({"min": {"cpu": "1", "memory": "1Gi"}}),
            "app --cores 1; limit_range",
        ),
        (
            "2/1Gi",
            "4/1Gi",
            json!({"maxLimitRequestRatio": {"cpu": "5", "memory": "2"}}),
            "app --cores 0.8 --memory 512M",
        ),
        (
            "2/1Gi",
            "4/1Gi",
            json!({"type": "Pod", "min": {"memory": "300Mi"}}),
            "app --cores 0.55 --memory 300M",
        ),
        (
            "100m/1Gi",
            "200m",
            json!({"max": {"cpu": "530m"}}),
            "app --cores 0.53 --memory 192M --cores-limit 0.53",
        ),
        (
            "100m/1Gi",
            "200m",
            json!({"type": "Pod", "max": {"cpu": "300m"}}),
            "app --cores 0.3 --memory 192M --cores-limit 0.3",
        ),
    ] {
        let limit = json!({"type": "Container"}).with(bounds);
        let range = object("LimitRange", "range", json!({"limits": [limit]}));
        assert_eq!(advice(&measured(&[&deployment(app(requests, limits)), &[range]])), expected);
    }
}

#[test]
fn a_resource_that_an_autoscaler_reads_is_left_alone() {
    let reads = |source: &str, name: &str| json!([{source: {"name": name}}]);
    let annotation =
        json!({"autoscaling.alpha.kubernetes.io/metrics": reads("resource", "memory").to_string()});
    let annotated = json!({"metadata": {"annotations": annotation}});
    let (only_memory, only_cpu) = ("app --memory 192M; autoscaled", "app --cores 0.55; autoscaled");
    let both = format!("app {RIGHT}");
    for (fields, expected) in [
        (json!({}), only_memory),
        (json!({"spec": {"metrics": reads("resource", "memory")}}), only_cpu),
        (json!({"spec": {"metrics": reads("containerResource", "cpu")}}), only_memory),
        (json!({"spec": {"metrics": reads("external", "queue")}}), &both),
        (annotated.clone(), only_cpu),
        (annotated.with(json!({"spec": {"targetCPUUtilizationPercentage": 50}})), "autoscaled"),
    ] {
        let spec =
            json!({"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "maxReplicas": 4});
        let autoscaler = object("HorizontalPodAutoscaler", "scaler", spec).with(fields);
        let sandbox = measured(&[&deployment(app("2/1Gi", "")), &[autoscaler]]);
        assert_eq!(advice(&sandbox), expected);
        // Earlier imports did not record the resources.
        assert_eq!(advice(without_key(&sandbox, "reads")), "autoscaled");
    }
}

fn without_key<'a>(sandbox: &'a Sandbox, key: &str) -> &'a Sandbox {
    let text = sandbox.read("k.toml");
    let lines = text.lines().filter(|line| !line.starts_with(&format!("{key} =")));
    sandbox.write("k.toml", lines.collect::<Vec<_>>().join("\n"))
}

#[test]
fn a_history_of_whole_pods_lowers_one_of_several_containers_only_to_what_the_pod_needs() {
    let two = pod_of(&[container("app", "2/1Gi", ""), container("log", "10m", "")]);
    let expected = format!("app {RIGHT}; only_whole_pods");
    assert_eq!(advice(&measured(&[&deployment(two)])), expected);
}

#[test]
fn whatever_kubectl_cannot_safely_set_is_named() {
    let large = || app("2/1Gi", "");
    let owned = json!({"metadata": {"ownerReferences": [{"kind": "Kafka", "name": "k", "controller": true}]}});
    let vertical = |mode: &str| {
        let spec = json!({"targetRef": {"kind": "Deployment", "name": "web"}, "updatePolicy": {"updateMode": mode}});
        [deployment(large()), vec![object("VerticalPodAutoscaler", "v", spec)]].concat()
    };
    let mut annotated = deployment(large());
    annotated[0] =
        annotated[0].clone().with(json!({"metadata": {"annotations": {"vpaUpdates": "x"}}}));
    let with_proxy = pod_of(&[container("app", "2/1Gi", ""), container("proxy", "4", "")]);
    let newer = json!({"spec": {"template": {"spec": app("3/1Gi", "")}}});
    let init = json!({"initContainers": [container("setup", "4", "")]});
    for (objects, expected) in [
        (running("Job", "web", &["a"], large()), "batch".to_owned()),
        (running("Cluster", "web", &["a"], large())[..1].to_vec(), "no_template".into()),
        (controlled(deployment(large()), owned), "sized_elsewhere".into()),
        (vertical("Auto"), "sized_elsewhere".into()),
        (vertical("Off"), format!("app {RIGHT}")),
        (annotated, "sized_elsewhere".into()),
        (mutated("web", app("1/1Gi", ""), large()), "sized_elsewhere".into()),
        (mutated("web", large(), with_proxy), format!("app {RIGHT}; injected")),
        (
            controlled(deployment(large()), json!({"spec": {"paused": true}})),
            "updates_held_back".into(),
        ),
        (controlled(deployment(large()), newer), "rolling_out".into()),
        (deployment(large().with(init)), format!("app {RIGHT}; init_container")),
        (
            deployment(large().with(json!({"resources": {"requests": {"cpu": "3"}}}))),
            "app --memory 192M; pod_level".into(),
        ),
    ] {
        assert_eq!(advice(&measured(&[&objects])), expected);
    }
    assert_eq!(
        advice(without_key(&measured(&[&deployment(large())]), "containers")),
        "unknown_containers"
    );
}

#[test]
fn each_container_is_sized_from_its_own_samples() {
    let proxy = container("proxy", "10m/1Gi", "").with(json!({"restartPolicy": "Always"}));
    let spec = pod_of(&[container("app", "2/1Gi", ""), container("new", "1/1Gi", "")]);
    let pods = deployment(spec.with(json!({"initContainers": [proxy]})));
    let sandbox = measured(&[&pods, &[node("b", 64)]]);
    let mut rows = "time,name,container,cores,memory\n".to_owned();
    for time in (0..10 * 24).map(|hour| 1_790_000_000 + hour * 3600) {
        rows += &format!("{time},ns/web,app,0.5,100M\n{time},ns/web,proxy,0.1,800M\n");
    }
    sandbox.write("use.csv", rows);
    assert_eq!(advice(&sandbox), format!("proxy --cores 0.11 --container app {RIGHT}; no_history"));

    sandbox.write("use.csv", sandbox.read("use.csv").replace("proxy", "envoy"));
    let read = sandbox.allot(&["run", "k.toml", "-c", "usage use.csv"]).ok().out;
    assert!(read.contains("1 name matches no container: ns/web [envoy]."), "{read}");
}

#[test]
fn a_raise_that_a_limit_range_cuts_short_is_named() {
    let limits = json!({"limits": [{"type": "Container", "max": {"memory": "104Mi"}}]});
    let range = object("LimitRange", "r", limits);
    let sandbox = measured(&[&deployment(app("600m/64Mi", "1/104Mi")), &[range]]);
    let text = sandbox.allot(&["run", "k.toml", "-c", "usage use.csv; rightsize"]).ok().out;
    assert!(text.contains("that a limit range allows: ns/web [app] (uses 100 MiB)."), "{text}");
}

#[test]
fn consolidate_keeps_the_room_that_an_autoscaler_needs() {
    let nodes = ["a", "b", "c", "d", "e", "f"].map(|name| node(name, 4));
    let target = json!({"kind": "Deployment", "name": "web"});
    for (max, options, removed) in
        [(2, "", 4), (8, "", 2), (12, "", 0), (13, "", 4), (8, "--survive=false", 5)]
    {
        let spec = json!({"scaleTargetRef": target, "maxReplicas": max});
        let autoscaler = object("HorizontalPodAutoscaler", "scaler", spec);
        let sandbox = whole(&[&nodes, &deployment(app("2/1Gi", "")), &[autoscaler]]);
        let answer = sandbox.ask("k.toml", &format!("consolidate {options}; show nodes")).remove(1);
        assert_eq!(rows(&answer).count(), 6 - removed, "{max} {options}");
    }
}
