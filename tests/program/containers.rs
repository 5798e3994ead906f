//! `resize --container`, and the `kubectl set resources` lines for it.

use serde_json::{Value, json};

use crate::objects::{
    With, controller, event_counts, imported, labelled, node, object, running, whole,
};
use crate::{Ran, Sandbox, row};

/// A container with these requests and limits, each as `cpu/memory`, of which either may be empty.
pub fn container(name: &str, requests: &str, limits: &str) -> Value {
    let table = |sizes: &str| -> Value {
        let stated = ["cpu", "memory"].into_iter().zip(sizes.split('/'));
        stated.filter(|(_, size)| !size.is_empty()).collect()
    };
    json!({"name": name, "resources": {"requests": table(requests), "limits": table(limits)}})
}

pub fn pod_of(containers: &[Value]) -> Value {
    json!({"containers": containers})
}

/// The objects of a workload, with more fields in its controller.
pub fn controlled(mut objects: Vec<Value>, more: Value) -> Vec<Value> {
    let controller = objects.pop().unwrap().with(more);
    objects.push(controller);
    objects
}

/// A Deployment whose pods are not as its template says.
pub fn mutated(name: &str, template: Value, pod: Value) -> Vec<Value> {
    let owners = json!([{"kind": "Deployment", "name": name, "controller": true}]);
    let set = controller("Deployment", name, 2, &template).with(
        json!({"kind": "ReplicaSet", "metadata": {"name": format!("{name}-h"), "ownerReferences": owners}}),
    );
    let objects = running("Deployment", name, &["a", "a"], pod);
    [controlled(objects, json!({"spec": {"template": {"spec": template}}})), vec![set]].concat()
}

fn two_containers() -> Value {
    pod_of(&[container("app", "1/1Gi", "2/2Gi"), container("log", "500m/100Mi", "")])
}

/// Two pods of 1.5 CPUs.
fn web(kind: &str, cpus: u32, spec: Value, more: &[Value]) -> Sandbox {
    let objects = running(kind, "web", &["a", "a"], two_containers());
    whole(&[&[node("a", cpus)], &controlled(objects, json!({"spec": spec})), more])
}

/// The lines of the steps of the native script for these commands.
pub fn native_lines(sandbox: &Sandbox, commands: &[&str]) -> Vec<String> {
    let mut args = vec!["run", "k.toml", "-c", "set context prod"];
    for command in commands.iter().chain(&["script --native plan.sh --force"]) {
        args.extend(["-c", command]);
    }
    sandbox.allot(&args).ok();
    let script = sandbox.read("plan.sh");
    let steps = script.lines().skip_while(|line| !line.starts_with("if begin"));
    let lines = steps.filter_map(|line| line.strip_prefix("    "));
    lines
        .map(|line| line.replace("kubectl --context=prod ", "").replace("--namespace ns ", ""))
        .collect()
}

const BOTH: &str =
    "resize ns/web --container app --cores 1.25 --container log --cores 10m --memory 20M";

#[test]
fn several_containers_get_new_sizes_in_one_step_which_is_saved_and_replayed() {
    let sandbox = web("Deployment", 8, json!({}), &[]);
    let answers =
        sandbox.ask("k.toml", &format!("{BOTH}; show jobs; script s.allot; save new.toml"));
    assert_eq!((&answers[0]["surge_fits"], &answers[0]["unsure"]), (&json!(true), &Value::Null));
    let resized = row(&answers[1], "ns/web");
    assert_eq!((&resized["cores"], &resized["memory"]), (&json!(1.26), &json!(1044 << 20)));

    let request = "container app (cpu 1.25, memory 1Gi) + container log (cpu 0.01, memory 20Mi).";
    assert!(sandbox.allot(&["run", "new.toml", "-c", "why ns/web"]).ok().out.contains(request));
    sandbox.write("s.allot", sandbox.read_output("s.allot") + "why ns/web\n");
    assert!(sandbox.allot(&["run", "k.toml", "s.allot"]).ok().out.contains(request));
}

#[test]
fn a_rollout_needs_room_for_its_surge_and_a_stateful_set_does_not() {
    let smaller = "resize ns/web --container app --cores 0.6";
    assert_eq!(web("Deployment", 4, json!({}), &[]).verdict(smaller), "no, 0 fit");
    assert_eq!(web("Deployment", 5, json!({}), &[]).verdict(smaller), "yes");
    assert_eq!(web("StatefulSet", 3, json!({}), &[]).verdict(smaller), "yes");
}

#[test]
fn a_new_size_keeps_to_limits_limit_ranges_and_quotas() {
    let range = json!({"limits": [{"type": "Container", "min": {"cpu": "100m"}}]});
    let quota = json!({"hard": {"limits.cpu": "7"}});
    let more = [object("LimitRange", "range", range), object("ResourceQuota", "quota", quota)];
    let pods =
        running("StatefulSet", "web", &["a", "a"], pod_of(&[container("app", "1/1Gi", "2")]));
    let sandbox = whole(&[&[node("a", 16)], &pods, &more]);
    for (sizes, reason, words) in [
        ("--cores 3", "forbidden", "than its limit of 2; --cores-limit"),
        ("--cores 50m", "forbidden", "cpu request of at least 0.1"),
        ("--cores 3 --cores-limit 4", "over_quota", "limits.millicores"),
    ] {
        let answer = &sandbox.ask("k.toml", &format!("resize ns/web --container app {sizes}"))[0];
        assert!(answer["reason"] == reason && answer.to_string().contains(words), "{answer}");
    }
    assert_eq!(sandbox.verdict("resize ns/web --cores 3 --cores-limit 3"), "yes");
}

#[test]
fn a_resize_names_what_it_cannot_change() {
    let injected = pod_of(&[container("app", "1", ""), container("proxy", "1", "")]);
    let sandbox = web(
        "Deployment",
        16,
        json!({}),
        &[
            mutated("mesh", pod_of(&[container("app", "1", "")]), injected),
            running("Job", "once", &["a"], two_containers()),
        ]
        .concat(),
    );
    for (command, words) in [
        ("ns/web --container db --cores 1", "has no container `db`; its template has app, log"),
        ("ns/web --memory-limit 1G", "with --container; its template has app, log"),
        ("ns/mesh --container proxy --cores 2", "A webhook adds container `proxy`"),
        ("ns/once --container app --cores 2", "without a pod template"),
        ("ns/web --by 10%; resize ns/web --container app --cores 2", "are not known"),
        ("ns/web --container app", "follow each --container"),
        ("ns/web --container app --gpus 1", "--gpus is not for a container"),
        ("ns/web --container app --cores 1 --container app --cores 2", "given twice"),
    ] {
        let ran = sandbox.allot(&["run", "k.toml", "-c", &format!("resize {command}")]);
        assert!(
            ran.status != 0 && (ran.out.clone() + &ran.err).contains(words),
            "{}{}",
            ran.out,
            ran.err
        );
    }
    let answers = sandbox.ask("k.toml", "resize ns/mesh --container app --cores 0.5; show jobs");
    assert_eq!(row(&answers[1], "ns/mesh")["cores"], 1.5);
}

#[test]
fn a_resize_is_unsure_if_the_template_and_the_autoscalers_were_not_read() {
    let mut pods = running("Deployment", "web", &["a"], two_containers());
    pods[1] = node("a", 8);
    let unsure = imported(&pods).ask("k.toml", BOTH)[0]["unsure"].to_string();
    assert!(unsure.contains("\"template\"") && unsure.contains("\"autoscalers\""), "{unsure}");
}

#[test]
fn a_script_makes_one_rollout_of_a_deployment_and_waits_for_it() {
    let sandbox = web("Deployment", 8, json!({}), &[]);
    assert_eq!(
        native_lines(&sandbox, &[BOTH]),
        [
            "pause_rollout ns deployment/web",
            "set resources deployment/web --containers=log --requests=cpu=10m,memory=20Mi",
            "set resources deployment/web --containers=app --requests=cpu=1250m",
            "resume_rollout ns deployment/web",
            r#"rollout status deployment/web --timeout="${timeout}s""#,
        ]
    );
    sandbox.client("kubectl", "case $* in *containers=app*) exit 1 ;; esac");
    let stopped = Ran::of(sandbox.command("/bin/sh").arg("plan.sh"));
    assert!(
        stopped.err.contains("kubectl --context=prod rollout resume --namespace=ns deployment/web")
    );

    // The template may leave the request out, and it would then follow the limit.
    let limit = native_lines(&sandbox, &["resize ns/web --container app --memory-limit 3G"]);
    assert!(limit[0].ends_with("--requests=memory=1Gi --limits=memory=3Gi"), "{limit:?}");
}

#[test]
fn an_update_that_is_held_back_says_so_and_is_not_waited_for() {
    let on_delete = web("StatefulSet", 8, json!({"updateStrategy": {"type": "OnDelete"}}), &[]);
    assert_eq!(event_counts(&on_delete.ask("k.toml", BOTH)[0], "update_held_back"), [2]);
    let paused = web("Deployment", 8, json!({"paused": true}), &[]);
    assert!(paused.ask("k.toml", BOTH)[0].to_string().contains("update_paused"));
    for sandbox in [on_delete, paused] {
        let lines = native_lines(&sandbox, &[BOTH]);
        assert!(lines.len() == 2 && lines.iter().all(|line| line.starts_with("set resources")));
    }
}

#[test]
fn a_plain_resize_is_written_for_one_container_if_its_rollout_would_work() {
    let one = pod_of(&[container("app", "1/1Gi", "2")]);
    let sandbox = web("Deployment", 16, json!({}), &running("DaemonSet", "agent", &["a"], one));
    let lines =
        native_lines(&sandbox, &["resize ns/agent --cores 0.5", "resize ns/agent --by 100%"]);
    assert_eq!(lines[0], "set resources daemonset/agent --containers=app --requests=cpu=500m");
    assert_eq!(
        lines[2],
        "set resources daemonset/agent --containers=app --requests=cpu=1,memory=2Gi"
    );
    for command in ["resize ns/agent --cores 3", "resize ns/web --cores 1"] {
        assert_eq!(native_lines(&sandbox, &[command])[1], "exit 1");
    }
}

#[test]
fn the_pods_of_a_new_size_are_a_new_revision_for_the_rules() {
    let term = json!({
        "topologyKey": "kubernetes.io/hostname",
        "labelSelector": {"matchLabels": {"app": "web"}},
        "matchLabelKeys": ["pod-template-hash"],
    });
    let apart =
        json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}});
    let spec = two_containers().with(json!({"affinity": apart}));
    let template = json!({"spec": {"template": labelled(json!({"pod-template-hash": "h"}))}});
    let pods = controlled(running("Deployment", "web", &["a"], spec), template);
    let sandbox = whole(&[&[node("a", 8)], &pods]);
    assert_eq!(sandbox.verdict(BOTH), "yes");
    assert_eq!(sandbox.verdict(&format!("{BOTH}; rescale ns/web 2")), "no, 0 fit");
}
