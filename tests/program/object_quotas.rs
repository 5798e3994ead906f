//! Quotas on objects and storage, and limit ranges on claims.

use serde_json::{Value, json};

use crate::objects::{With, controller, cpu, node, object, pod, running, whole};
use crate::storage_classes::{claim, class, of_class, stateful_set};
use crate::volume_limits::ephemeral;
use crate::{Sandbox, row};

fn quota(hard: Value) -> Value {
    object("ResourceQuota", "q", json!({"hard": hard}))
}

fn used(used: Value) -> Value {
    json!({"status": {"used": used}})
}

fn disk(name: &str, size: &str) -> Value {
    claim(name, size).with(of_class("disk"))
}

fn cluster(objects: &[Value]) -> Sandbox {
    whole(&[&[node("a", 8), node("b", 8), class("disk")], objects])
}

fn web(name: &str, replicas: usize) -> Value {
    controller("Deployment", name, replicas, &cpu("100m"))
}

#[test]
fn a_limit_range_bounds_each_new_claim() {
    let bounds = json!({"type": "PersistentVolumeClaim", "min": {"storage": "2Gi"}, "max": {"storage": "20Gi"}});
    let range = object("LimitRange", "disks", json!({"limits": [bounds]}));
    let sandbox =
        cluster(&[range, stateful_set(0, disk("data", "21Gi")), disk("data-db-0", "21Gi")]);
    assert_eq!(sandbox.verdict("rescale ns/db 1"), "yes");
    let answer = &sandbox.ask("k.toml", "rescale ns/db 2")[0];
    assert_eq!(answer["reason"], "forbidden");
    assert!(answer.to_string().contains("`ns/data-db-1` asks for 21 GiB"), "{answer}");
    for (size, verdict) in [("1Gi", "no"), ("2Gi", "yes"), ("20Gi", "yes"), ("21Gi", "no")] {
        assert_eq!(sandbox.applying(&[disk("new", size)]), verdict);
        let scratch = controller("Deployment", "web", 1, &ephemeral(size));
        assert!(sandbox.applying(&[scratch]).starts_with(verdict));
    }
    assert_eq!(sandbox.applying(&[disk("data-db-0", "21Gi")]), "yes");
}

#[test]
fn only_the_count_of_pod_objects_includes_the_finished_ones() {
    let done =
        pod(("Job", "once"), 0, "a", cpu("1")).with(json!({"status": {"phase": "Succeeded"}}));
    let with = |quota: Value| cluster(&[quota, done.clone(), web("web", 0)]);
    assert_eq!(with(quota(json!({"pods": "3"}))).verdict("rescale ns/web 4"), "no, 3 fit");
    let objects = quota(json!({"count/pods": "3"}));
    assert_eq!(with(objects.clone()).verdict("rescale ns/web 4"), "no, 2 fit");
    let more_in_status = objects.clone().with(used(json!({"count/pods": "2"})));
    assert_eq!(with(more_in_status).verdict("rescale ns/web 4"), "no, 1 fit");
    assert_eq!(
        cluster(std::slice::from_ref(&done)).applying(&[objects, web("web", 3)]),
        "no, 2 fit"
    );
}

#[test]
fn claims_and_their_storage_count_in_all_and_by_class() {
    for hard in [
        json!({"persistentvolumeclaims": "3"}),
        json!({"count/persistentvolumeclaims": "3"}),
        json!({"requests.storage": "35Gi"}),
        json!({"disk.storageclass.storage.k8s.io/persistentvolumeclaims": "3"}),
        json!({"disk.storageclass.storage.k8s.io/requests.storage": "30Gi"}),
    ] {
        let sandbox =
            cluster(&[quota(hard), disk("old", "10Gi"), stateful_set(0, disk("data", "10Gi"))]);
        assert_eq!(sandbox.verdict("rescale ns/db 3"), "no, 2 fit");
        // Its claims outlive a StatefulSet's pods, which get them back.
        assert_eq!(sandbox.verdict("rescale ns/db 2; rescale ns/db 0; rescale ns/db 2"), "yes");
        assert_eq!(
            sandbox.applying(&[disk("x", "10Gi"), disk("y", "10Gi"), disk("old", "10Gi")]),
            "yes"
        );
        assert_eq!(sandbox.verdict("rescale ns/db 1; apply new.yaml"), "no");
    }
    let other_class = quota(json!({"gold.storageclass.storage.k8s.io/requests.storage": "0"}));
    assert_eq!(cluster(&[other_class]).applying(&[stateful_set(2, disk("data", "10Gi"))]), "yes");
}

#[test]
fn an_ephemeral_claim_counts_while_its_pod_lasts() {
    let mut objects = running("ReplicaSet", "web", &["a"], ephemeral("10Gi"));
    objects.extend([disk("web-0-v", "10Gi"), quota(json!({"requests.storage": "20Gi"}))]);
    let sandbox = cluster(&objects);
    assert_eq!(sandbox.verdict("rescale ns/web 2; node drain a"), "yes");
    assert!(sandbox.verdict("rescale ns/web 3").starts_with("no"));
    let shown = &sandbox.ask("k.toml", "show quotas")[0];
    assert_eq!(row(shown, "ns/q")["used"]["requests.storage"], 10u64 << 30);
}

#[test]
fn workloads_count_and_the_fix_raises_the_cap() {
    let sandbox = cluster(&[quota(json!({"count/deployments.apps": "2"})), web("old", 0)]);
    assert_eq!(sandbox.applying(&[web("old", 1), web("new", 1)]), "yes");
    assert_eq!(sandbox.applying(&[web("new", 1), web("newer", 1)]), "no");
    assert_eq!(sandbox.verdict("delete ns/old; apply new.yaml"), "yes");
    let ran = sandbox.allot(&["run", "k.toml", "-c", "apply new.yaml"]);
    assert!(ran.out.contains("count/deployments.apps=3"), "{}", ran.out);

    let done = controller("Job", "done", 0, &cpu("1")).with(json!({"status": {"succeeded": 1}}));
    let sandbox = cluster(&[quota(json!({"count/jobs.batch": "1"})), done]);
    assert_eq!(sandbox.applying(&[controller("Job", "new", 1, &cpu("1"))]), "no");

    let sandbox = cluster(&[quota(json!({"count/replicasets.apps": "1"})), web("web", 0)]);
    assert_eq!(sandbox.applying(&[web("web", 1)]), "yes");
    assert_eq!(sandbox.applying(&[controller("Deployment", "web", 1, &cpu("1"))]), "no");
}

#[test]
fn objects_that_are_not_read_are_unsure_only_near_their_cap() {
    let hard = json!({"services": "3", "services.loadbalancers": "0"});
    let sandbox =
        cluster(&[quota(hard).with(used(json!({"services": "2", "services.loadbalancers": "0"})))]);
    let services = ["a", "b", "c", "d"].map(|name| object("Service", name, json!({})));
    assert_eq!(sandbox.applying(&services[..1]), "yes");
    assert_eq!(sandbox.applying(&services[..2]), "probably yes");
    assert_eq!(sandbox.applying(&services), "no");
    assert_eq!(sandbox.applying(&[object("Service", "a", json!({"type": "LoadBalancer"}))]), "no");
    assert_eq!(sandbox.verdict("apply x.yaml --entry 'counted ns --used count/services=4'"), "no");
}
