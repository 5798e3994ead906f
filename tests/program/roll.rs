//! Rolling maintenance.

use serde_json::{Value, json};

use crate::objects::{With, cpu, labelled, node, object, running, selecting, whole};
use crate::plans::{commands, with};
use crate::safety::ESTATE;
use crate::{Sandbox, rows};

fn roll(sandbox: &Sandbox, file: &str, options: &str) -> Value {
    sandbox.ask(file, &format!("roll {options}")).remove(0)
}

#[test]
fn a_wave_stays_in_one_zone_and_leaves_room_for_one_more_loss() {
    let sandbox = with(ESTATE);
    let answer = roll(&sandbox, "c.toml", "");
    assert_eq!(answer["waves"], json!([["a1", "a2"], ["b1", "b2"], ["c1", "c2"]]));
    let steps = commands(&answer);
    for at in (0..steps.len()).filter(|&at| steps[at].starts_with("node uncordon")) {
        assert_eq!(
            sandbox.ask("c.toml", &[&steps[..at], &["survive"]].concat().join("; ")).pop().unwrap()
                ["ok"],
            true
        );
    }
    let count = |options| roll(&sandbox, "c.toml", options)["waves"].as_array().unwrap().len();
    assert_eq!(
        ["--survive=false", "--at-once 1", "--survive=false --at-once 2"].map(count),
        [2, 6, 3]
    );
}

const TIGHT: &str = "node = [{ name = 'n[1-3]', cores = 8, memory = '8G' }]\ndomain = [{ name = 'a', replicas = 2, memory = '1G' }]";

#[test]
fn with_no_room_for_another_loss_it_takes_one_node_at_a_time_and_says_so() {
    let sandbox = with(TIGHT);
    let answer = roll(&sandbox, "c.toml", "");
    assert!(rows(&answer).count() == 3 && rows(&answer).all(|wave| wave["exposed_to"].is_string()));
    assert!(
        sandbox
            .allot(&["run", "c.toml", "-c", "roll"])
            .ok()
            .out
            .contains("One at a time, with no room for another loss")
    );
    let demanded = roll(&sandbox, "c.toml", "--survive");
    assert_eq!((&demanded["reason"], &demanded["spare"]), (&json!("does_not_survive"), &json!(1)));
}

#[test]
fn a_node_that_is_unsafe_to_take_out_does_not_slow_the_others() {
    let sandbox = with(
        "node = [{ name = 'n[1-8]', cores = 8, memory = '8G' }, { name = 'g[1-2]', cores = 8, memory = '8G', gpus = 1 }]
        domain = [{ name = 'ml', memory = '1G', gpus = 1 }]",
    );
    let answer = roll(&sandbox, "c.toml", "");
    let alone: Vec<_> = rows(&answer)
        .filter(|wave| wave["exposed_to"].is_string())
        .map(|wave| &wave["nodes"])
        .collect();
    assert!(
        alone.len() == 2 && alone.iter().all(|nodes| nodes[0].as_str().unwrap().starts_with('g')),
        "{answer}"
    );
    assert!(rows(&answer).count() <= 4, "{answer}");
}

#[test]
fn work_runs_a_replica_short_only_where_its_budget_allows() {
    let with_budget = |budget: &str| {
        let answer = roll(
            &with(&TIGHT.replace("replicas = 2", &format!("replicas = 3{budget}"))),
            "c.toml",
            "",
        );
        answer["short"].clone()
    };
    assert_eq!(
        [", max_unavailable = 1", ", min_available = 3", ""].map(with_budget),
        [json!(["a"]), Value::Null, Value::Null]
    );

    let budget = object(
        "PodDisruptionBudget",
        "web",
        json!({"maxUnavailable": 1, "selector": selecting("web")}),
    );
    let sandbox = whole(&[
        &[node("a", 4), node("b", 4), budget],
        &running("Deployment", "web", &["a", "b"], cpu("3")),
    ]);
    let answer = roll(&sandbox, "k.toml", "");
    assert_eq!((&answer["short"], &answer["waves"]), (&json!(["ns/web"]), &json!([["a"], ["b"]])));
}

fn server(name: &str) -> Value {
    node(name, 4).with(labelled(json!({"node-role.kubernetes.io/etcd": "true"})))
}

#[test]
fn the_control_plane_goes_one_node_at_a_time_under_every_option() {
    let sandbox =
        whole(&[&[server("cp1"), server("cp2"), server("cp3"), node("w1", 4), node("w2", 4)]]);
    for options in ["", "--survive=false", "--survive=false --at-once 5", "cp*"] {
        let answer = roll(&sandbox, "k.toml", options);
        assert!(
            rows(&answer).count() == 3
                && rows(&answer).all(|wave| wave["nodes"].to_string().matches("cp").count() == 1)
        );
    }
    let answer = sandbox.ask("k.toml", "node fail cp1; roll * --survive=false").remove(1);
    assert_eq!(answer["left_out_by"], json!({"cp1": "down", "cp2": "quorum", "cp3": "quorum"}));
}

#[test]
fn what_asks_to_be_left_alone_is_left_out_unless_it_is_named() {
    let sandbox = with(ESTATE);
    let changes = "node set a1 --exempt-from disruption; node set a2 --exempt-from removal; create p --memory 1G --nodes b1 --protected";
    let answers = sandbox.ask("c.toml", &format!("{changes}; roll; roll a1,b1"));
    assert_eq!(answers[3]["left_out_by"], json!({"a1": "exempt", "b1": "holds_protected"}));
    assert_eq!(answers[4]["waves"], json!([["a1"], ["b1"]]));
}

#[test]
fn nodes_whose_load_is_unknown_go_one_at_a_time() {
    let sandbox = with(
        "cluster.unmodelled = ['load']\nnode = [{ name = 'n[1-4]', cores = 8, memory = '8G' }]",
    );
    assert_eq!(
        ["", "--at-once 2"].map(|options| rows(&roll(&sandbox, "c.toml", options)).count()),
        [4, 2]
    );
}

#[test]
fn a_glob_does_not_overrule_an_opt_out_and_a_name_says_that_it_does() {
    let sandbox = with(ESTATE);
    let after = |nodes| {
        sandbox
            .ask("c.toml", &format!("node set a1 --exempt-from disruption; roll {nodes}"))
            .remove(1)
    };
    assert_eq!(
        [&after("a*")["left_out"], &after("a[1-2]")["left_out"]],
        [&json!(["a1"]), &json!([])]
    );
    let out = sandbox.allot(&["run", "c.toml", "-c", "node set a1 --protected; roll a1,b*"]).out;
    assert!(out.contains("taken out since it was named: a1."), "{out}");
}

#[test]
fn a_spare_for_the_loss_of_a_zone_is_in_another_zone() {
    let sandbox = with(
        "node = [{ name = 'a[1-2]', cores = 32, memory = '16G', zone = 'a' }, { name = 'b1', cores = 32, memory = '16G', zone = 'b' }]
        domain = [{ name = 'd', memory = '10G', nodes = ['a1'] }, { name = 'e', memory = '10G', nodes = ['a2'] }]",
    );
    let spares = roll(&sandbox, "c.toml", "a1 --zones")["spare_commands"].clone();
    assert_eq!(spares, json!(["node add new1 --like a1 --zones b", "node add new2 --like a1"]));
}
