//! Tests that the objects of a snapshot keep their names from one dump to the next.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::sources::kubernetes::dump::Dump;
use crate::sources::kubernetes::{convert, stream};
use crate::sources::snapshot::{Object, Snapshot};

fn node() -> Value {
    let allocatable = json!({"cpu": "64", "memory": "64Gi", "pods": "110"});
    let status =
        json!({"allocatable": allocatable, "conditions": [{"type": "Ready", "status": "True"}]});
    json!({"kind": "Node", "metadata": {"name": "n"}, "status": status})
}

fn containers(cpu: u32) -> Value {
    json!([{"name": "c", "resources": {"requests": {"cpu": cpu}}}])
}

/// A pod of the controller `web` that has this kind.
fn pod(kind: &str, name: &str, cpu: u32) -> Value {
    let owners = json!([{"kind": kind, "name": "web", "controller": true}]);
    json!({
        "kind": "Pod",
        "metadata": {"name": name, "namespace": "ns", "ownerReferences": owners},
        "spec": {"nodeName": "n", "containers": containers(cpu)},
        "status": {"phase": "Running"},
    })
}

fn terminating(mut pod: Value) -> Value {
    pod["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
    pod
}

fn replica_set(cpu: u32) -> Value {
    let spec = json!({"replicas": 1, "template": {"spec": {"containers": containers(cpu)}}});
    json!({"kind": "ReplicaSet", "metadata": {"name": "web", "namespace": "ns"}, "spec": spec})
}

fn snapshot(items: &[Value]) -> Snapshot {
    let mut dump = Dump::default();
    for item in items.iter().chain([&node()]) {
        stream::parse_document(&item.to_string(), &mut |parsed| dump.add(parsed)).unwrap();
    }
    dump.check("the dump").unwrap();
    convert::snapshot(dump, None).unwrap()
}

/// The name of each pod's job, by the pod's name.
fn job_names(items: &[Value]) -> BTreeMap<String, String> {
    let mut names = BTreeMap::new();
    for (name, object) in snapshot(items).objects() {
        if let Object::Job(job) = object {
            names.extend(job.pods.pods.iter().map(|(pod, _)| (pod.to_string(), name.to_string())));
        }
    }
    names
}

/// A ReplicaSet with a main job, two parts that run and two that terminate.
fn workload_with_parts() -> Vec<Value> {
    vec![
        pod("ReplicaSet", "main", 1),
        pod("ReplicaSet", "a", 2),
        pod("ReplicaSet", "b", 3),
        terminating(pod("ReplicaSet", "c", 2)),
        terminating(pod("ReplicaSet", "d", 3)),
        replica_set(1),
    ]
}

#[test]
fn names_do_not_depend_on_the_order_of_the_dump() {
    let with_controller = workload_with_parts();
    let only_pods = with_controller[..5].to_vec();
    for mut items in [with_controller, only_pods] {
        let expected = job_names(&items);
        for _ in 0..items.len() {
            items.rotate_left(1);
            assert_eq!(job_names(&items), expected);
            let reversed: Vec<_> = items.iter().rev().cloned().collect();
            assert_eq!(job_names(&reversed), expected);
        }
    }
}

#[test]
fn a_part_keeps_its_name_when_others_come_and_go() {
    let mut items = workload_with_parts();
    // The commonest pods are taken to show what webhooks add, so most must be like the template.
    items.extend([pod("ReplicaSet", "main-2", 1), pod("ReplicaSet", "main-3", 1)]);
    let before = job_names(&items);
    assert_eq!(before["main"], "ns/web");
    assert!(before["c"].starts_with("ns/web~terminating-"));
    for removed in 0..5 {
        let mut later = items.clone();
        later[removed] = pod("ReplicaSet", "new", 9);
        let mut after = job_names(&later);
        let new = after.remove("new").unwrap();
        assert!(before.values().all(|name| *name != new), "{new} named another part before");
        assert!(after.iter().all(|(pod, name)| before[pod] == *name), "{after:?}");
    }
}

#[test]
fn a_workload_never_takes_over_the_name_of_one_of_another_kind() {
    let stateful = pod("StatefulSet", "web-0", 1);
    assert_eq!(job_names(std::slice::from_ref(&stateful))["web-0"], "ns/web");
    let both = job_names(&[stateful, pod("ReplicaSet", "web-x", 1)]);
    assert_eq!([&both["web-0"], &both["web-x"]], ["ns/web~stateful_set", "ns/web~replica_set"]);
}

#[test]
fn a_snapshot_gives_the_same_cluster_as_its_file() {
    snapshot(&workload_with_parts()).assert_survives_storing();
}
