//! HorizontalPodAutoscalers, in a manifest and in the cluster.

use serde_json::{Value, json};

use crate::objects::{With, controller, cpu, event_counts, node, object, running, whole};
use crate::{Sandbox, row, rows};

fn autoscaler(kind: &str, min: u32, max: u32) -> Value {
    let target = json!({"kind": kind, "name": "web"});
    let spec = json!({"scaleTargetRef": target, "minReplicas": min, "maxReplicas": max});
    object("HorizontalPodAutoscaler", "scaler", spec).with(json!({"apiVersion": "autoscaling/v2"}))
}

fn web(replicas: Option<u32>) -> Value {
    controller("Deployment", "web", 0, &cpu("1")).with(json!({"spec": {"replicas": replicas}}))
}

/// Two pods of one CPU on a node with four, under an autoscaler.
fn autoscaled(min: u32, max: u32, more: &[Value]) -> Sandbox {
    let pods = running("Deployment", "web", &["a", "a"], cpu("1"));
    whole(&[&[node("a", 4), autoscaler("Deployment", min, max)], &pods, more])
}

#[test]
fn the_range_bounds_the_count_that_must_fit_in_either_order() {
    let sandbox = whole(&[&[node("a", 4)]]);
    for (replicas, scaler, expected) in [
        (None, autoscaler("Deployment", 5, 9), "no, 4 fit"),
        (Some(2), autoscaler("Deployment", 5, 9), "no, 4 fit"),
        (None, autoscaler("Deployment", 4, 9), "yes"),
        (Some(9), autoscaler("Deployment", 1, 4), "yes"),
        (Some(5), autoscaler("Deployment", 1, 9), "no, 4 fit"),
        (Some(0), autoscaler("Deployment", 5, 9), "yes"),
        (None, autoscaler("StatefulSet", 5, 9), "yes"),
        (
            None,
            autoscaler("Deployment", 5, 9).with(json!({"apiVersion": "autoscaling/v1"})),
            "no, 4 fit",
        ),
        (
            None,
            autoscaler("Deployment", 5, 9).with(json!({"metadata": {"namespace": "other"}})),
            "yes",
        ),
    ] {
        assert_eq!(sandbox.applying(&[web(replicas), scaler.clone()]), expected, "{scaler}");
        assert_eq!(sandbox.applying(&[scaler, web(replicas)]), expected);
    }
}

#[test]
fn an_autoscaler_and_its_workload_need_not_be_in_one_manifest() {
    let sandbox = autoscaled(2, 3, &[]);
    assert_eq!(sandbox.applying(&[autoscaler("Deployment", 5, 9)]), "no, 2 fit");
    assert_eq!(sandbox.applying(&[web(Some(9))]), "yes");
    let answers = sandbox.ask("k.toml", "apply new.yaml; show jobs");
    assert_eq!(event_counts(&answers[0], "autoscaled"), [3]);
    let web_row = row(&answers[1], "ns/web");
    assert_eq!(
        ["count", "autoscaler_min", "autoscaler_max"].map(|key| web_row[key].clone()),
        [3, 2, 3].map(Value::from)
    );
    let waiting = whole(&[&[node("a", 4), autoscaler("Deployment", 5, 9)]]);
    assert_eq!(waiting.applying(&[web(None)]), "no, 4 fit");
}

#[test]
fn no_fix_asks_for_fewer_pods_than_the_minimum_and_copies_have_that_many() {
    let sandbox = whole(&[&[node("a", 4)]]);
    sandbox.applying(&[web(Some(6)), autoscaler("Deployment", 5, 9)]);
    let fixes = sandbox.ask("k.toml", "apply new.yaml")[0]["fixes"].to_string();
    assert!(fixes.contains("node add") && !fixes.contains("--set-replicas"), "{fixes}");
    sandbox.applying(&[web(None), autoscaler("Deployment", 2, 9)]);
    assert_eq!(sandbox.ask("k.toml", "fit --file new.yaml")[0]["count"], 2);
}

#[test]
fn a_rescale_out_of_the_range_says_that_it_would_be_undone() {
    let sandbox = autoscaled(2, 3, &[]);
    for (count, expected) in [(1, vec![2]), (3, vec![]), (4, vec![3]), (0, vec![])] {
        let answers = sandbox.ask("k.toml", &format!("rescale ns/web {count}"));
        assert_eq!(event_counts(&answers[0], "out_of_range"), expected, "{count}");
    }
}

#[test]
fn an_invalid_autoscaler_is_an_error() {
    let sandbox = whole(&[&[node("a", 4)]]);
    sandbox.write("new.yaml", autoscaler("Deployment", 5, 2).to_string());
    sandbox.allot(&["apply", "new.yaml", "k.toml"]).complains("maxReplicas");
}

#[test]
fn a_finding_says_where_an_autoscaler_would_stop() {
    let stops_at = |sandbox: Sandbox, first: &str| {
        let answer = sandbox.ask("k.toml", &format!("{first}show findings")).pop().unwrap();
        let finding = rows(&answer).find(|row| row["finding"] == "cannot_scale");
        finding.map(|row| row["why"].as_str().unwrap().to_owned())
    };
    let at = |pods: u32| Some(format!("it would stop at {pods} pods"));
    let quota = object("ResourceQuota", "q", json!({"hard": {"pods": "3"}}));
    let low = cpu("2").with(json!({"priority": -10, "priorityClassName": "low"}));
    let filler = running("Deployment", "filler", &["a"], low);
    assert_eq!(stops_at(autoscaled(2, 4, &[]), ""), None);
    assert_eq!(stops_at(autoscaled(2, 5, &[]), ""), at(4));
    assert_eq!(stops_at(autoscaled(2, 4, &[quota]), ""), at(3));
    assert_eq!(stops_at(autoscaled(2, 4, &filler), ""), None);
    assert_eq!(stops_at(autoscaled(2, 5, &filler), ""), at(4));
    assert_eq!(
        stops_at(autoscaled(2, 9000, &filler), "").as_deref(),
        Some("the nodes have free room for 2 pods at most")
    );
    assert_eq!(stops_at(autoscaled(2, 5, &[]), "rescale ns/web 0; "), None);
    assert_eq!(stops_at(autoscaled(2, 5, &[]), "node add b --like a; "), None);
}

#[test]
fn an_autoscaler_whose_workload_does_not_exist_gets_a_warning() {
    let sandbox = autoscaled(2, 3, &[]);
    for (kind, warnings) in [("StatefulSet", 1), ("Deployment", 0)] {
        assert_eq!(sandbox.applying(&[autoscaler(kind, 2, 4)]), "yes");
        let answers = sandbox.ask("k.toml", "apply new.yaml");
        assert_eq!(event_counts(&answers[0], "no_target").len(), warnings);
        assert_eq!(event_counts(&answers[0], "autoscaler_applied").len(), 1);
    }
}
