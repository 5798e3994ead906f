//! Kubernetes' objects, to build dumps and manifests from.

use serde_json::{Value, json};

use crate::Sandbox;

pub trait With {
    /// With these fields merged in, at any depth.
    fn with(self, more: Value) -> Value;
}

impl With for Value {
    fn with(mut self, more: Value) -> Value {
        let (Some(fields), Value::Object(more)) = (self.as_object_mut(), &more) else {
            return more;
        };
        for (key, value) in more {
            let merged = fields.remove(key).unwrap_or_default().with(value.clone());
            fields.insert(key.clone(), merged);
        }
        self
    }
}

pub fn object(kind: &str, name: &str, spec: Value) -> Value {
    json!({"kind": kind, "metadata": {"name": name, "namespace": "ns"}, "spec": spec})
}

pub fn node(name: &str, cpu: u32) -> Value {
    let has = json!({"cpu": cpu.to_string(), "memory": "7906356Ki", "pods": "110"});
    let status = json!({"allocatable": has, "conditions": [{"type": "Ready", "status": "True"}]});
    json!({"kind": "Node", "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name}}, "status": status})
}

pub fn zoned(name: &str, cpu: u32) -> Value {
    node(name, cpu).with(labelled(json!({"topology.kubernetes.io/zone": name[..1]})))
}

pub fn labelled(labels: Value) -> Value {
    json!({"metadata": {"labels": labels}})
}

pub fn asks(cpu: &str, memory: &str) -> Value {
    json!({"name": "c", "resources": {"requests": {"cpu": cpu, "memory": memory}}, "env": [{"name": "PASSWORD", "value": "hunter2"}]})
}

/// The spec of a pod with one container.
pub fn cpu(cpu: &str) -> Value {
    json!({"containers": [asks(cpu, "1Mi")]})
}

/// A pod of `owner`, on `node` unless that is empty, with the label `app` from its owner.
pub fn pod((kind, owner): (&str, &str), number: usize, node: &str, spec: Value) -> Value {
    let owners = json!([{"kind": kind, "name": owner, "controller": true}]);
    let metadata = json!({"labels": {"app": owner}, "annotations": {"token": "hunter2"}, "ownerReferences": owners});
    let status = json!({"phase": if node.is_empty() { "Pending" } else { "Running" }});
    object("Pod", &format!("{owner}-{number}"), spec)
        .with(json!({"metadata": metadata, "spec": {"nodeName": node}, "status": status}))
}

pub fn controller(kind: &str, name: &str, replicas: usize, spec: &Value) -> Value {
    let template = labelled(json!({"app": name})).with(json!({"spec": spec}));
    object(kind, name, json!({"replicas": replicas, "template": template}))
}

/// A controller with a pod on each of these nodes.
pub fn running(kind: &str, name: &str, nodes: &[&str], spec: Value) -> Vec<Value> {
    let set = format!("{name}-h");
    let pod = |(number, node): (usize, &&str)| match kind {
        "Deployment" => pod(("ReplicaSet", &set), number, node, spec.clone())
            .with(labelled(json!({"app": name, "pod-template-hash": "h"}))),
        _ => pod((kind, name), number, node, spec.clone()),
    };
    nodes.iter().enumerate().map(pod).chain([controller(kind, name, nodes.len(), &spec)]).collect()
}

pub fn selecting(app: &str) -> Value {
    json!({"matchLabels": {"app": app}})
}

/// `kind` is podAffinity or podAntiAffinity.
pub fn affinity(kind: &str, terms: &[Value]) -> Value {
    let terms: Vec<_> = terms
        .iter()
        .map(|term| json!({"topologyKey": "kubernetes.io/hostname"}).with(term.clone()))
        .collect();
    json!({"affinity": {kind: {"requiredDuringSchedulingIgnoredDuringExecution": terms}}})
}

pub fn list(items: &[Value]) -> String {
    json!({"kind": "List", "items": items}).to_string()
}

/// An import of just these, as `k.toml`.
pub fn imported(items: &[Value]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write("k.json", list(items))
        .allot(&["import", "kubernetes", "k.json", "-o", "k.toml"])
        .ok();
    sandbox
}

/// The same, from a dump that is whole.
pub fn whole(parts: &[&[Value]]) -> Sandbox {
    let classes = [("low", -10), ("high", 10)].map(|(name, value)| {
        object("PriorityClass", name, json!({})).with(json!({"value": value}))
    });
    imported(&[&parts.concat()[..], &classes, &[object("Namespace", "ns", json!({}))]].concat())
}

impl Sandbox {
    /// The answer to the last of the commands, as `yes`, `no`, or `no, 2 fit`; after `probably` if
    /// it is unsure.
    pub fn verdict(&self, commands: &str) -> String {
        let answer = self.ask("k.toml", commands).pop().unwrap();
        let word = match (&answer["fit"], answer["ok"] == true) {
            (_, true) => "yes".into(),
            (Value::Null, _) => "no".into(),
            _ if answer["reason"] == "cannot_drain" => "no".into(),
            (fit, _) => format!("no, {fit} fit"),
        };
        format!("{}{word}", if answer["unsure"].is_null() { "" } else { "probably " })
    }

    pub fn applying(&self, manifest: &[Value]) -> String {
        self.write(
            "new.yaml",
            manifest.iter().map(|object| format!("---\n{object}\n")).collect::<String>(),
        )
        .verdict("apply new.yaml")
    }
}

/// The `count` of each event of this kind in an answer.
pub fn event_counts(answer: &Value, kind: &str) -> Vec<u64> {
    let events = answer["events"].as_array().unwrap().iter();
    events
        .filter(|event| event["event"] == kind)
        .map(|event| event["count"].as_u64().unwrap())
        .collect()
}
