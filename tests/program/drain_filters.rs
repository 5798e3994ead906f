//! The pods that `kubectl drain` leaves, evicts, or stops at.

use serde_json::{Value, json};

use crate::objects::{With, cpu, imported, node, object, pod, running, selecting, whole};
use crate::{Sandbox, row};

fn nodes() -> [Value; 2] {
    [node("a", 8), node("b", 8)]
}

/// The pods of a DaemonSet `agent` of this API version, on both nodes.
fn daemon_pods(api_version: &str) -> [Value; 2] {
    let owner = json!({"apiVersion": api_version, "kind": "DaemonSet", "name": "agent", "controller": true});
    [(0, "a"), (1, "b")].map(|(number, node)| {
        pod(("DaemonSet", "agent"), number, node, cpu("1"))
            .with(json!({"metadata": {"ownerReferences": [owner]}}))
    })
}

fn budget(min_available: u32) -> [Value; 1] {
    let spec = json!({"minAvailable": min_available, "selector": selecting("agent")});
    [object("PodDisruptionBudget", "agent", spec)]
}

/// Whether a plan would drain or remove the node `a` or `b`.
fn plans_touch_a_node(sandbox: &Sandbox) -> [bool; 2] {
    ["roll", "consolidate"].map(|planner| {
        let plan = sandbox.ask("k.toml", &format!("{planner} --survive=false")).remove(0);
        let commands = plan["commands"].to_string();
        commands.contains("node drain") || commands.contains("node remove")
    })
}

#[test]
fn a_daemon_sets_pod_stays_whatever_its_budget() {
    let agent = running("DaemonSet", "agent", &["a", "b"], cpu("1"));
    let sandbox = whole(&[&nodes(), &agent, &budget(2)]);
    assert_eq!(sandbox.verdict("node drain a"), "yes");
    assert_eq!(plans_touch_a_node(&sandbox), [true; 2]);
}

#[test]
fn a_pod_whose_daemon_set_is_gone_stops_a_drain_that_is_not_forced() {
    let other = running("DaemonSet", "other", &["a", "b"], cpu("1"));
    let sandbox = whole(&[&nodes(), &other, &daemon_pods("apps/v1")]);
    assert_eq!(sandbox.verdict("node drain a"), "no");
    assert_eq!(plans_touch_a_node(&sandbox), [false; 2]);
    let answers = sandbox.ask("k.toml", "node drain a --force; node uncordon a; show nodes");
    assert_eq!(row(&answers[2], "a")["threads_used"], 1);

    // A dump without DaemonSets does not show that any is gone.
    let unknown = imported(&[&nodes()[..], &daemon_pods("apps/v1")].concat());
    assert_eq!(unknown.verdict("node drain a"), "yes");
}

#[test]
fn a_pod_of_another_projects_daemon_set_is_evicted_within_its_budget() {
    let pods = daemon_pods("apps.kruise.io/v1alpha1");
    let loose = whole(&[&nodes(), &pods, &budget(1)]);
    assert_eq!(loose.verdict("node drain a"), "yes");
    let strict = whole(&[&nodes(), &pods, &budget(2)]);
    assert_eq!(
        ["node drain a", "node drain a --force"].map(|it| strict.verdict(it)),
        ["no", "yes"]
    );
    assert_eq!(plans_touch_a_node(&strict), [false; 2]);
    let unknown_budgets = imported(&[&nodes()[..], &pods].concat());
    assert_eq!(unknown_budgets.verdict("node drain a"), "probably yes");
}

#[test]
fn a_terminating_pod_stops_a_drain_only_if_it_has_no_controller() {
    let terminating = pod(("ReplicaSet", "web"), 0, "a", cpu("1"))
        .with(json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}));
    let bare = terminating.clone().with(json!({"metadata": {"ownerReferences": []}}));
    let verdicts =
        [terminating, bare].map(|pod| whole(&[&nodes(), &[pod]]).verdict("node drain a"));
    assert_eq!(verdicts, ["yes", "no"]);
}
