//! After any events, dropped connections and new lists, a followed cluster is the same as an import
//! of its objects, and the bell has rung whenever the model has changed.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Rig, bookmark, error_event, event, list, node, refusal};
use crate::sources::kubernetes::dump::Dump;
use crate::sources::kubernetes::kinds::Kind;
use crate::sources::kubernetes::live::reflector::Reflector;
use crate::sources::kubernetes::live::store::Resource;
use crate::sources::kubernetes::workload_cache::WorkloadCache;
use crate::sources::kubernetes::{convert, stream};

const KINDS: [Kind; 7] = [
    Kind::Node,
    Kind::Pod,
    Kind::Deployment,
    Kind::ReplicaSet,
    Kind::PodDisruptionBudget,
    Kind::ResourceQuota,
    Kind::LimitRange,
];

fn pick<'a>(random: &mut Rng, words: &[&'a str]) -> &'a str {
    words[random.usize(..words.len())]
}

/// An object out of few names and values, so that many are changed, deleted and made again.
fn random_object(kind: Kind, random: &mut Rng) -> Value {
    // `a-b/` comes before `a/` in the server's order, although `a` comes before `a-b`.
    let namespace = pick(random, &["a", "a-b"]);
    let app = pick(random, &["web", "db"]);
    let hash = pick(random, &["h1", "h2"]);
    let labels = json!({"app": app, "pod-template-hash": hash});
    let spec = json!({"containers": [{"name": "c", "resources": {"requests": {"cpu": random.u32(1..3)}}}]});
    let template = json!({"metadata": {"labels": {"app": app}}, "spec": spec});
    let owner = |kind: &str, name: &str| json!([{"kind": kind, "name": name, "controller": true}]);
    let replica_set = format!("{app}-{hash}");
    let mut object = match kind {
        Kind::Node => {
            let mut node = node(pick(random, &["n1", "n10", "n2"]), random.u32(8..10));
            node["spec"] = json!({"unschedulable": random.bool()});
            return node;
        }
        Kind::Pod => {
            let name = format!("{app}-{}", random.u32(..4));
            let phase = pick(random, &["Running", "Running", "Pending", "Succeeded"]);
            let mut pod = json!({"metadata": {"name": name, "labels": labels}, "spec": spec, "status": {"phase": phase}});
            pod["spec"]["nodeName"] = pick(random, &["", "fixed", "n1", "n10", "n2"]).into();
            pod["metadata"]["deletionTimestamp"] =
                pick(random, &["", "", "2026-01-01T00:00:00Z"]).into();
            pod["metadata"]["ownerReferences"] = match random.u32(..4) {
                0 => json!([]),
                1 => owner("StatefulSet", app),
                _ => owner("ReplicaSet", &replica_set),
            };
            pod
        }
        Kind::Deployment => {
            let spec =
                json!({"replicas": random.u32(..3), "paused": random.bool(), "template": template});
            json!({"metadata": {"name": app}, "spec": spec})
        }
        Kind::ReplicaSet => json!({
            "metadata": {"name": replica_set, "ownerReferences": owner("Deployment", app)},
            "spec": {"replicas": random.u32(..2), "template": template},
        }),
        Kind::PodDisruptionBudget => json!({
            "metadata": {"name": app},
            "spec": {"minAvailable": random.u32(..3), "selector": {"matchLabels": {"app": app}}},
        }),
        Kind::LimitRange => json!({
            "metadata": {"name": "defaults"},
            "spec": {"limits": [{"type": "Container", "default": {"memory": random.u32(1000..1003)}}]},
        }),
        _ => json!({"metadata": {"name": app}, "spec": {"hard": {"pods": random.u32(5..7)}}}),
    };
    object["metadata"]["namespace"] = namespace.into();
    object
}

/// One kind as the server has it.
#[derive(Default)]
struct Truth {
    objects: BTreeMap<String, Value>,
    /// The events that the reflector has not had, with their versions.
    unsent: Vec<(u64, String)>,
    /// The version that the reflector must resume from, or `None` if it must list.
    sent: Option<u64>,
}

impl Truth {
    fn change(&mut self, object: Value, version: u64, deletes: bool) {
        let text = |field: &str| object["metadata"][field].as_str().unwrap_or("").to_owned();
        let key = format!("{}/{}", text("namespace"), text("name"));
        let event = match self.objects.remove(&key) {
            Some(old) if deletes => event("DELETED", version, old),
            old => {
                self.objects.insert(key, object.clone());
                event(if old.is_some() { "MODIFIED" } else { "ADDED" }, version, object)
            }
        };
        self.unsent.push((version, event));
    }

    /// Answers one attempt of the reflector. Unless it `is_calm`, the watch may break off.
    fn serve(&mut self, rig: &Rig, version: u64, is_calm: bool, random: &mut Rng) {
        let from = self.sent.unwrap_or_else(|| {
            let mut items = Vec::from_iter(self.objects.values().cloned());
            random.shuffle(&mut items);
            rig.script.expect("resourceVersion=", list(version, &items));
            self.unsent.clear();
            version
        });
        let count = if is_calm { self.unsent.len() } else { random.usize(..=self.unsent.len()) };
        let mut text = bookmark(from);
        self.sent = Some(from);
        for (version, event) in self.unsent.drain(..count) {
            text += &event;
            self.sent = Some(version);
        }
        if let Some((_, next)) = self.unsent.first()
            && random.bool()
        {
            text += &next[..random.usize(..next.len() - 1)];
        } else if !is_calm && random.u32(..4) == 0 {
            self.sent = None;
            text += &error_event(410);
        }
        let answer =
            if self.sent.is_none() && random.bool() { refusal(503, "no") } else { Ok(text) };
        rig.script.expect(&format!("watch=true&resourceVersion={from}&"), answer);
    }
}

fn model(mut dump: Dump, cache: Option<&mut WorkloadCache>) -> String {
    dump.time = Some(1_800_000_000);
    dump.lacks_webhooks = true;
    dump.check("the objects").unwrap();
    let snapshot = convert::snapshot_with_cache(dump, None, cache).unwrap();
    let objects = Vec::from_iter(snapshot.objects());
    format!("{objects:?} {:?}", snapshot.remarks())
}

/// Reads the objects as a saved dump is read, without a store.
fn imported(truths: &[Truth]) -> String {
    let mut dump = Dump::default();
    for (kind, truth) in KINDS.iter().zip(truths) {
        let items = Vec::from_iter(truth.objects.values());
        let list = json!({"kind": format!("{}List", kind.name()), "items": items});
        stream::parse_document(&list.to_string(), &mut |parsed| dump.add(parsed)).unwrap();
    }
    model(dump, None)
}

#[test]
fn a_followed_cluster_equals_an_import_of_its_objects() {
    for seed in 0..40 {
        let mut random = Rng::with_seed(seed);
        let resources = KINDS.map(Resource::Objects);
        let rig = Rig::new(&resources, random.usize(50..2000));
        let mut reflectors = resources.map(|resource| Reflector::new(&rig.mirror, resource));
        let mut truths = KINDS.map(|_| Truth::default());
        let mut version = 1;
        truths[0].change(node("fixed", 8), version, false);
        let mut shown = String::new();
        let mut cache = WorkloadCache::default();
        for round in 0..24 {
            // A few changes leave most workloads to the cache.
            for _ in 0..random.usize(..if round % 3 == 0 { 30 } else { 4 }) {
                let index = if random.bool() { 1 } else { random.usize(..KINDS.len()) };
                if random.u32(..4) > 0 {
                    version += 1;
                    let object = random_object(KINDS[index], &mut random);
                    truths[index].change(object, version, random.u32(..3) == 0);
                } else if random.u32(..10) > 0 {
                    truths[index].serve(&rig, version, false, &mut random);
                    reflectors[index].attempt(&rig.link());
                } else {
                    rig.link_anew();
                    truths.iter_mut().for_each(|truth| truth.sent = None);
                }
            }
            for (truth, reflector) in truths.iter_mut().zip(&mut reflectors) {
                truth.serve(&rig, version, true, &mut random);
                reflector.attempt(&rig.link());
            }
            assert!(rig.script.is_over() && rig.trouble().is_none(), "seed {seed}");
            let followed = model(rig.mirror.state().store.dump(), Some(&mut cache));
            assert_eq!(followed, imported(&truths), "seed {seed}");
            assert!(rig.has_rung() || followed == shown, "seed {seed}");
            shown = followed;
        }
    }
}
