//! The scripts that allot writes for kubectl and scontrol, run against stand-ins for those
//! programs.
//!
//! `scripts/check_importers.py native` runs such scripts on the real systems.

use std::fs::File;

use crate::objects::{cpu, list, node, running, whole};
use crate::plans::with;
use crate::{Ran, Sandbox};

/// A kubectl whose nodes hold pods of a StatefulSet that wants three. The file `ready` says how
/// many are ready.
const KUBECTL: &str = r#"case "$*" in
    *'get pods'*) echo ns/StatefulSet/db ;;
    *readyReplicas*) echo "$(cat ready) 3" ;;
    *metadata.uid*) [ -e evicted ] || echo 1234 ;;
    *eviction) cat >evicted ;;
    *' drain '*) [ ! -e blocked ] || exit 1; [ ! -e harms ] || echo 1 >ready ;;
esac"#;

/// Writes `plan.sh`, and installs stand-ins that record their calls in the file `calls`.
fn plan(sandbox: &Sandbox, cluster: &str, commands: &str) {
    sandbox.allot(&["run", cluster, "-c", commands, "-c", "script --native plan.sh"]).ok();
    let clients = [
        ("kubectl", KUBECTL),
        ("scontrol", "[ \"$1\" != show ] || echo 'ClusterName  = here'"),
        ("squeue", "case $* in *COMPLETING*) ;; *) echo 101 ;; esac"),
        ("sinfo", "case $* in *DRAIN*) echo cn01 ;; esac"),
    ];
    for (name, answers) in clients {
        sandbox.client(name, &format!("echo \"{name} $*\" >>calls\n{answers}"));
    }
    sandbox.client("date", "exec date \"$@\"");
    sandbox.client("sed", "exec sed \"$@\"");
    sandbox.client("sort", "exec sort \"$@\"");
    sandbox.client("sleep", "");
    sandbox.write("ready", "3").write("calls", "").write("keys", "\n".repeat(20));
}

/// Runs a line such as `sh plan.sh`. Its pauses read from the file `keys`, and no wait is tried
/// twice.
fn run(sandbox: &Sandbox, line: &str) -> Ran {
    let keys = File::open(sandbox.path("keys")).unwrap();
    Ran::of(
        sandbox
            .command("/bin/sh")
            .args(line.split(' ').skip(1))
            .env("ALLOT_TIMEOUT", "0")
            .stdin(keys),
    )
}

/// Two nodes and a StatefulSet, imported from the context `prod` as `k.toml`.
fn prod() -> Sandbox {
    let sandbox = Sandbox::new();
    let nodes = vec![node("a", 8), node("b", 8)];
    sandbox.write(
        "k.json",
        list(&[nodes, running("StatefulSet", "db", &["a", "a", "b"], cpu("1"))].concat()),
    );
    sandbox.allot(&["import", "kubernetes", "k.json", "--context", "prod", "-o", "k.toml"]).ok();
    sandbox
}

#[test]
fn a_script_from_a_saved_import_names_its_context_in_every_call() {
    let sandbox = prod();
    plan(&sandbox, "k.toml", "evict ns/db b; node drain a; node uncordon a; rescale ns/db 4");
    run(&sandbox, "sh plan.sh").ok();
    let calls = sandbox.read("calls");
    let calls: Vec<_> = calls.lines().filter(|line| line.starts_with("kubectl")).collect();
    assert!(
        calls.len() > 4 && calls.iter().all(|call| call.starts_with("kubectl --context=prod ")),
        "{calls:?}"
    );
    assert!(sandbox.read("evicted").contains(r#""kind":"Eviction","metadata":{"name":"db-2"}"#));
}

#[test]
fn a_script_that_does_not_know_its_cluster_calls_nothing_until_it_is_told() {
    for (sample, node, call) in
        [("kubernetes", "general-b2", "--context=here cordon"), ("slurm", "cn01", "DRAIN")]
    {
        let sandbox = Sandbox::new();
        plan(&sandbox, sample, &format!("node cordon {node}"));
        let ran = run(&sandbox, "sh plan.sh");
        assert!(
            ran.status != 0
                && ran.err.contains("ALLOT_CONTEXT")
                && sandbox.read("calls").is_empty()
        );
        let ran =
            Ran::of(sandbox.command("/bin/sh").arg("plan.sh").env("ALLOT_CONTEXT", "here")).ok();
        assert!(
            sandbox.read("calls").contains(call)
                && ran.err.contains(&format!("Still out of service: {node}."))
        );
    }
}

#[test]
fn a_script_refuses_a_step_that_it_does_not_have_and_a_timeout_with_a_unit() {
    let sandbox = prod();
    plan(&sandbox, "k.toml", "node drain a; node uncordon a");
    run(&sandbox, "sh plan.sh 99").complains("from 1 to 3");
    Ran::of(sandbox.command("/bin/sh").arg("plan.sh").env("ALLOT_TIMEOUT", "10m"))
        .complains("a number of seconds");
    assert_eq!(sandbox.read("calls"), "");
}

#[test]
fn a_drain_waits_only_for_as_many_pods_as_were_ready_before() {
    let sandbox = prod();
    plan(&sandbox, "k.toml", "node drain a");
    sandbox.write("ready", "2");
    run(&sandbox, "sh plan.sh").ok();
    // `kubectl rollout status` fails on a StatefulSet whose strategy is OnDelete.
    assert!(!sandbox.read("calls").contains("rollout"));

    sandbox.write("harms", "");
    let ran = run(&sandbox, "sh plan.sh");
    assert!(
        ran.status == 1 && ran.err.contains("ns/StatefulSet/db to have 2 pods ready again"),
        "{}",
        ran.err
    );
    // The pods that it waited for have left the node, so the next run must be told of them.
    assert!(ran.err.contains("sh plan.sh 1 ns/StatefulSet/db=2\n"), "{}", ran.err);
    assert_eq!(run(&sandbox, "sh plan.sh 1 ns/StatefulSet/db=2").status, 1);
}

#[test]
fn a_script_that_stops_says_how_to_go_on_and_how_to_give_up() {
    let sandbox = prod();
    plan(&sandbox, "k.toml", "rescale ns/db 4; node drain a; node uncordon a");
    sandbox.write("blocked", "");
    let ran = run(&sandbox, "sh plan.sh");
    assert!(
        ran.status == 1 && ran.err.contains("kubectl --context=prod uncordon a\n"),
        "{}",
        ran.err
    );
    let again =
        ran.err.lines().find_map(|line| line.strip_prefix("To try it again and go on:  ")).unwrap();

    std::fs::remove_file(sandbox.path("blocked")).unwrap();
    sandbox.write("calls", "");
    run(&sandbox, again).ok();
    let calls = sandbox.read("calls");
    assert!(
        !calls.contains("scale") && calls.contains(" drain a ") && calls.contains("uncordon a"),
        "{calls}"
    );
}

#[test]
fn a_script_stops_at_a_step_that_kubectl_cannot_do() {
    let sandbox = prod();
    plan(&sandbox, "k.toml", "node cordon a; node add more --like a; node uncordon a");
    let ran = run(&sandbox, "sh plan.sh");
    assert!(
        ran.status == 1 && ran.err.contains("do it by hand") && ran.err.contains("sh plan.sh 3\n"),
        "{}",
        ran.err
    );
    assert_eq!(sandbox.read("calls"), "kubectl --context=prod cordon a\n");
}

#[test]
fn a_replication_controller_is_scaled_as_one() {
    let sandbox =
        whole(&[&[node("n", 8)], &running("ReplicationController", "old", &["n"], cpu("1"))]);
    sandbox.ask("k.toml", "rescale ns/old 3; script --native plan.sh");
    assert!(
        sandbox
            .read("plan.sh")
            .contains("scale --namespace ns replicationcontroller/old --replicas=3")
    );
}

#[test]
fn a_blocked_roll_offers_the_rest_and_its_script_pauses_for_each_wave() {
    let sandbox = Sandbox::new();
    let blocked = sandbox.allot(&["run", "kubernetes", "-c", "roll"]).out;
    let rest = blocked.lines().map(str::trim).find(|line| line.starts_with("roll ")).unwrap();
    let answers = sandbox.ask("kubernetes", &format!("{rest}; script --native plan.sh"));
    assert_eq!(
        sandbox.read("plan.sh").matches("Now patch").count(),
        answers[0]["waves"].as_array().unwrap().len()
    );
}

#[test]
fn a_roll_resumes_a_busy_slurm_node_only_after_its_patch() {
    let sandbox = Sandbox::new();
    plan(&sandbox, "slurm", "set context here; roll cn01");
    sandbox.write("keys", "");
    let ran = run(&sandbox, "sh plan.sh");
    assert!(ran.status == 1 && ran.err.contains("Now patch cn01"), "{}", ran.err);
    let calls = sandbox.read("calls");
    assert!(
        calls.contains("NodeName=cn01 State=DRAIN")
            && calls.contains("squeue")
            && !calls.contains("RESUME")
    );

    sandbox.write("keys", "\n");
    run(&sandbox, "sh plan.sh").ok();
    assert!(sandbox.read("calls").contains("scontrol update NodeName=cn01 State=RESUME\n"));
}

#[test]
fn a_forced_drain_and_reservations_are_written_for_scontrol() {
    let sandbox = Sandbox::new();
    let add =
        "reservation add r --nodes cn[01-02] --from 2026-03-03T06:00:00Z --to 2026-03-03T08:00:00Z";
    let changes = format!(
        "set context here; node drain cn03 --force; {add}; reservation set r --nodes cn01; reservation remove r"
    );
    plan(&sandbox, "slurm", &changes);
    run(&sandbox, "sh plan.sh").ok();
    let calls = sandbox.read("calls");
    assert_eq!(
        calls.lines().filter_map(|line| line.strip_prefix("scontrol ")).collect::<Vec<_>>(),
        [
            "show config",
            "update NodeName=cn03 State=DRAIN Reason=planned with allot",
            "requeue 101",
            "create reservation ReservationName=r StartTime=2026-03-03T06:00:00 EndTime=2026-03-03T08:00:00 \
             Nodes=cn[01-02] Users=root Flags=IGNORE_JOBS",
            "update ReservationName=r Nodes=cn01",
            "delete ReservationName=r",
        ]
    );
}

#[test]
fn a_script_refuses_another_slurm_cluster() {
    for (context, status) in [("here", 0), ("elsewhere", 1)] {
        let sandbox = Sandbox::new();
        plan(&sandbox, "slurm", &format!("set context {context}; node cordon cn01"));
        assert_eq!(run(&sandbox, "sh plan.sh").status, status);
        assert_eq!(sandbox.read("calls").contains("DRAIN"), status == 0);
    }
}

#[test]
fn no_name_becomes_a_command() {
    for source in ["kubernetes", "slurm"] {
        let name = "\"$(:>x)';:>y;'\"";
        let context = if source == "slurm" { "'here'" } else { name };
        let sandbox = with(&format!(
            "cluster = {{ source = '{source}', context = {context} }}
            node = [{{ name = {name}, cores = 1, memory = '1G' }}, {{ name = 'n', cores = 1, memory = '1G' }}]"
        ));
        plan(&sandbox, "c.toml", "node cordon n; node drain *; node uncordon *");
        run(&sandbox, "sh plan.sh");
        assert!(sandbox.read("calls").contains(":>x"), "{}", sandbox.read("calls"));
        assert!(!sandbox.path("x").exists() && !sandbox.path("y").exists());
    }
}

#[test]
fn only_kubernetes_and_slurm_have_native_scripts() {
    let ran =
        Sandbox::new().allot(&["run", "demo", "-c", "node cordon n01; script --native plan.sh"]);
    ran.complains("Kubernetes or Slurm");
}
