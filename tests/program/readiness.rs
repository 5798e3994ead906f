//! Workloads whose pods have a node but are not ready.

use serde_json::json;

use crate::objects::{With, cpu, node, running, whole};
use crate::{Sandbox, row, rows};

/// A workload of two pods, of which the first `unready` are not ready.
fn with_unready(kind: &str, unready: usize) -> Sandbox {
    let mut objects = running(kind, "web", &["a", "b"], cpu("1"));
    for pod in &mut objects[..unready] {
        *pod = pod
            .clone()
            .with(json!({"status": {"conditions": [{"type": "Ready", "status": "False"}]}}));
    }
    whole(&[&[node("a", 4), node("b", 4)], &objects])
}

#[test]
fn a_service_with_no_ready_pod_is_a_finding() {
    for (kind, unready, is_finding) in [
        ("Deployment", 2, true),
        ("DaemonSet", 2, true),
        ("Deployment", 1, false),
        ("Job", 2, false),
    ] {
        let answers = with_unready(kind, unready).ask("k.toml", "show findings; show jobs");
        let is_found =
            rows(&answers[0]).any(|row| row["name"] == "ns/web" && row["finding"] == "not_serving");
        assert_eq!(is_found, is_finding, "{kind} {unready}");
        assert_eq!(row(&answers[1], "ns/web")["ready"], 2 - unready);
    }
}

#[test]
fn the_listing_and_why_say_how_many_pods_are_not_ready() {
    let ran =
        with_unready("Deployment", 2).allot(&["run", "k.toml", "-c", "show jobs; why ns/web"]).ok();
    assert_eq!(ran.out.matches("2 not ready").count(), 2, "{}", ran.out);
}
