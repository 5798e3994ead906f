//! A resize of a container must do what applying a manifest with the new sizes does. The two have
//! separate code for a pod's sums and for limit ranges.

use std::cell::Cell;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::engine::model::kubernetes::BEST_EFFORT;
use crate::engine::{CancelToken, Cluster, Command, Refusal};
use crate::properties::generate::line;
use crate::properties::{command, for_all, load, state};
use crate::sources::kubernetes::manifest::{ManifestFile, read};

const CLUSTER: &str = "node = [{ name = 'n[1-2]', cores = 6, memory = '16G' }]
quota = [{ name = 'q', of = '@namespace=default', resources = { 'limits.millicores' = 20000 } }]
limit_range = [{ name = 'default/r', limits = { cpu = '2' } }]";

const RANGE: &str = "apply m --entry 'limit_range default/r{| --min cpu=0.2}{|| --max cpu=2 --limits cpu=2 --requests cpu=0.5}\
    {||| --max-ratio cpu=4}{||| --pod-min memory=2Gi}{||| --pod-max cpu=4}{|||| --pod-max-ratio cpu=2.5}'";

/// The request and the limit of CPU, and then of memory. An empty one is unstated.
type Sizes = [&'static str; 4];

fn sizes() -> impl Strategy<Value = Sizes> {
    let choices = [
        &["", "100m", "500m", "1"][..],
        &["", "1", "2", "3"],
        &["", "0", "1Gi", "3Gi"],
        &["", "", "2Gi", "4Gi"],
    ];
    choices.map(select)
}

fn apply_manifest(cluster: &Cluster, containers: &[(&str, Sizes)]) -> Result<Cluster, Refusal> {
    let mut pod = json!({"initContainers": [], "containers": []});
    for (number, (role, sizes)) in containers.iter().enumerate() {
        let mut container = json!({"name": format!("c{number}")});
        let places =
            ["cpu", "memory"].into_iter().flat_map(|it| [("requests", it), ("limits", it)]);
        for ((table, resource), size) in places.zip(sizes).filter(|(_, size)| !size.is_empty()) {
            container["resources"][table][resource] = json!(size);
        }
        let role = if number == 0 { "container" } else { role };
        container["restartPolicy"] = if role == "sidecar" { json!("Always") } else { Value::Null };
        let list = if role == "container" { "containers" } else { "initContainers" };
        pod[list].as_array_mut().unwrap().push(container);
    }
    let spec = json!({"replicas": 2, "template": {"spec": pod}});
    let object = json!({"kind": "Deployment", "metadata": {"name": "web"}, "spec": spec});
    let file = ManifestFile { origin: "m".into(), text: object.to_string() };
    let Command::Apply(manifest) = command("apply m") else { panic!("apply is a command") };
    let apply = Command::Apply(read(&[file], cluster, &manifest).unwrap());
    cluster.apply(&apply, &CancelToken::default()).map(|outcome| outcome.cluster)
}

/// The keys of the workload that follow from its containers.
fn keys(cluster: &Cluster) -> String {
    let spec = &cluster.jobs.named("default/web").unwrap().spec;
    let is_best_effort = spec.work.labels.contains_key(BEST_EFFORT);
    let (containers, unstated) = (spec.containers().unwrap(), &spec.workload().unwrap().unstated);
    format!("{:?}", (spec.request(), &spec.work.charges, is_best_effort, containers, unstated))
}

#[test]
fn resizing_a_container_equals_applying_its_new_sizes() {
    let (accepted, forbidden) = (Cell::new(0), Cell::new(0));
    let containers = vec((select(&["container", "sidecar", "init"][..]), sizes()), 1..4);
    for_all(1000, (line(RANGE), containers, 0..3usize, sizes()), |(range, old, which, sizes)| {
        let cancel = CancelToken::default();
        let empty = load(CLUSTER).apply(&command(&range), &cancel).unwrap().cluster;
        let Ok(before) = apply_manifest(&empty, &old) else { return };

        let which = which % old.len();
        let mut new = old.clone();
        let mut options = String::new();
        for (index, option) in ["cores", "cores-limit", "memory", "memory-limit"].iter().enumerate()
        {
            // A limit comes only with its request, which a manifest would otherwise derive from it.
            if !sizes[index].is_empty() && !sizes[index - index % 2].is_empty() {
                new[which].1[index] = sizes[index];
                options += &format!(" --{option} {}", sizes[index]);
            }
        }
        if options.is_empty() {
            return;
        }
        let resize = command(&format!("resize default/web --container c{which}{options}"));
        assert_eq!(command(&resize.to_string()), resize);
        let resized = before.apply(&resize, &cancel).map(|outcome| outcome.cluster);
        if let Ok(after) = &resized {
            assert_eq!(state(&load(&state(after))), state(after));
            // Stating a default is a rollout for a manifest, and no change for a resize.
            if keys(after) == keys(&before) {
                return;
            }
        }
        let answer =
            |result: Result<Cluster, Refusal>| result.as_ref().map(keys).map_err(Refusal::code);
        let by_resize = answer(resized);
        accepted.set(accepted.get() + u32::from(by_resize.is_ok()));
        forbidden.set(forbidden.get() + u32::from(by_resize == Err("forbidden")));
        assert_eq!(by_resize, answer(apply_manifest(&before, &new)));
    });
    assert!(accepted.get() > 40 && forbidden.get() > 10, "{accepted:?} {forbidden:?}");
}
