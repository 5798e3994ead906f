//! The node and the victims that kube-scheduler chooses when a pod preempts.

use std::cmp::Reverse;

use serde_json::{Value, json};

use crate::Sandbox;
use crate::objects::{With, controller, cpu, labelled, node, object, pod, selecting, whole};

const NODE_CPUS: u32 = 4;

/// A running pod, which is the only one of its workload. A budget selects those that are `guarded`.
#[derive(Clone, Copy, Debug)]
struct Running {
    node: usize,
    cpus: u32,
    priority: i64,
    minute: usize,
    guarded: bool,
}

const PLAIN: Running = Running { node: 0, cpus: NODE_CPUS, priority: 0, minute: 0, guarded: false };

/// A cluster of these pods, named `p0`, `p1` and so on, whose budget can spare `spare` of them.
fn cluster(pods: &[Running], spare: usize, more: &[Value]) -> Sandbox {
    let mut items: Vec<_> =
        pods.iter().map(|pod| node(&format!("n{}", pod.node), NODE_CPUS)).collect();
    for (number, running) in pods.iter().enumerate() {
        let spec = cpu(&running.cpus.to_string())
            .with(json!({"priority": running.priority, "preemptionPolicy": "Never"}));
        let started = format!("2026-01-01T00:{:02}:00Z", running.minute);
        items.push(
            pod(("ReplicaSet", &format!("p{number}")), 0, &format!("n{}", running.node), spec)
                .with(labelled(json!({"app": if running.guarded { "guarded" } else { "free" }})))
                .with(json!({"status": {"startTime": started}})),
        );
    }
    let kept = pods.iter().filter(|pod| pod.guarded).count().saturating_sub(spare);
    let budget = json!({"minAvailable": kept, "selector": selecting("guarded")});
    whole(&[&items, &[object("PodDisruptionBudget", "b", budget)], more])
}

/// The numbers of the pods that a pod of high priority preempts.
fn victims(sandbox: &Sandbox, cpus: u32) -> Vec<usize> {
    let spec = cpu(&cpus.to_string()).with(json!({"priorityClassName": "high"}));
    sandbox.write("new.json", controller("Deployment", "web", 1, &spec).to_string());
    let answer = sandbox.ask("k.toml", "apply new.json").remove(0);
    let names = answer["victims"].as_array().unwrap().iter();
    let mut numbers: Vec<_> =
        names.map(|name| name.as_str().unwrap()["ns/p".len()..].parse().unwrap()).collect();
    numbers.sort_unstable();
    numbers
}

#[test]
fn the_node_is_chosen_by_budgets_then_priority_then_the_number_and_age_of_victims() {
    let second = Running { node: 1, ..PLAIN };
    let half = Running { cpus: 2, ..PLAIN };
    let second_half = Running { node: 1, ..half };
    for (pods, expected) in [
        (vec![Running { guarded: true, ..PLAIN }, Running { priority: 5, ..second }], vec![1]),
        (vec![Running { priority: 1, ..PLAIN }, second_half, second_half], vec![1, 2]),
        (vec![Running { priority: -9, ..half }, half, second], vec![2]),
        (vec![half, half, second_half, Running { priority: -1, ..second_half }], vec![2, 3]),
        (vec![PLAIN, Running { minute: 1, ..second }], vec![1]),
        (vec![Running { minute: 1, ..PLAIN }, second], vec![0]),
    ] {
        assert_eq!(victims(&cluster(&pods, 0, &[]), NODE_CPUS), expected, "{pods:?}");
    }
}

#[test]
fn a_victims_replacement_preempts_in_its_turn_unless_its_replica_set_is_gone() {
    let spec = cpu("4").with(json!({"priority": 5, "priorityClassName": "middle"}));
    let class = object("PriorityClass", "middle", json!({})).with(json!({"value": 5}));
    let orphan = [node("n1", NODE_CPUS), class, pod(("ReplicaSet", "p1"), 0, "n1", spec.clone())];
    let owned = [&orphan[..], &[controller("ReplicaSet", "p1", 1, &spec)]].concat();
    let guarded = [Running { guarded: true, ..PLAIN }];
    assert_eq!(victims(&cluster(&guarded, 0, &owned), NODE_CPUS), [0, 1]);
    assert_eq!(victims(&cluster(&guarded, 0, &orphan), NODE_CPUS), [1]);
}

#[test]
fn a_budget_with_an_empty_selector_does_not_count() {
    let all = object("PodDisruptionBudget", "all", json!({"maxUnavailable": 0, "selector": {}}));
    let pods = [Running { guarded: true, ..PLAIN }, Running { node: 1, priority: 5, ..PLAIN }];
    assert_eq!(victims(&cluster(&pods, 0, &[all]), NODE_CPUS), [1]);
}

#[test]
fn start_times_stay_with_their_pods_when_the_cluster_is_changed_and_saved() {
    let started = |number, node, hour: u32| {
        pod(("ReplicaSet", "old"), number, node, cpu("4"))
            .with(json!({"status": {"startTime": format!("2026-01-01T{hour:02}:00:00Z")}}))
    };
    let nodes = ["a", "b", "c", "d"].map(|name| node(name, NODE_CPUS));
    let pods = [started(3, "a", 2), started(0, "d", 1), started(1, "b", 9), started(2, "c", 3)];
    let sandbox = whole(&[&nodes, &pods]);
    sandbox.allot(&["run", "k.toml", "-c", "node fail d", "--save", "k.toml"]).ok();
    let spec = cpu("4").with(json!({"priorityClassName": "high"}));
    sandbox.write("new.json", controller("Deployment", "web", 1, &spec).to_string());
    let answers = sandbox.ask("k.toml", "apply new.json; show jobs");
    assert_eq!(crate::row(&answers[1], "ns/web")["nodes"], json!({"b": 1}));
}

/// The victims on one full node, and how many of them break the budget.
fn victims_on(pods: &[Running], node: usize, spare: usize, cpus: u32) -> (Vec<usize>, usize) {
    let mut order: Vec<_> = (0..pods.len()).filter(|&at| pods[at].node == node).collect();
    order.sort_unstable_by_key(|&at| (Reverse(pods[at].priority), pods[at].minute));
    let over_budget: Vec<_> =
        order.iter().copied().filter(|&at| pods[at].guarded).skip(spare).collect();
    order.retain(|at| !over_budget.contains(at));
    let mut free = NODE_CPUS - cpus;
    let mut victims = Vec::new();
    for at in over_budget.iter().copied().chain(order) {
        match free.checked_sub(pods[at].cpus) {
            Some(left) => free = left,
            None => victims.push(at),
        }
    }
    victims.sort_unstable();
    let broken = victims.iter().filter(|at| over_budget.contains(at)).count();
    (victims, broken)
}

#[test]
fn random_full_clusters_agree_with_a_plain_statement_of_the_rules() {
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut minutes: Vec<_> = (0..60).collect();
        random.shuffle(&mut minutes);
        let mut pods = Vec::new();
        for node in 0..3 {
            let mut free = NODE_CPUS;
            while free > 0 {
                let cpus = random.u32(1..=free.min(2));
                let priority = random.i64(-1..=1);
                let minute = minutes[pods.len()];
                pods.push(Running { node, cpus, priority, minute, guarded: random.bool() });
                free -= cpus;
            }
        }
        let spare = random.usize(0..=2);
        let cpus = random.u32(1..=NODE_CPUS);
        let options = (0..3).map(|node| victims_on(&pods, node, spare, cpus));
        let best = options.min_by_key(|(victims, broken)| {
            let all = || victims.iter().map(|&at| pods[at]);
            let (highest, started) =
                all().map(|pod| (pod.priority, Reverse(pod.minute))).max().unwrap();
            (*broken, highest, victims.len(), all().map(|pod| pod.priority).sum::<i64>(), started)
        });
        assert_eq!(victims(&cluster(&pods, spare, &[]), cpus), best.unwrap().0, "seed {seed}");
    }
}
