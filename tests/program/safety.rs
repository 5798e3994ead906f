//! The safety target that plans keep, and the pending work that they count.

use serde_json::{Value, json};

use crate::objects::{cpu, node, running, whole};
use crate::plans::{commands, with};
use crate::{Sandbox, row, rows};

/// Six nodes in three zones, a third full, with room to lose any node or zone.
pub const ESTATE: &str = "
    node = [
        { name = 'a[1-2]', cores = 32, memory = '32G', zone = 'a', price = 1 },
        { name = 'b[1-2]', cores = 32, memory = '32G', zone = 'b', price = 1 },
        { name = 'c[1-2]', cores = 32, memory = '32G', zone = 'c', price = 1 },
    ]
    domain = [
        { name = 'd1', memory = '10G' }, { name = 'd2', memory = '10G' }, { name = 'd3', memory = '10G' },
        { name = 'd4', memory = '10G' }, { name = 'd5', memory = '10G' }, { name = 'd6', memory = '10G' },
    ]";

/// One node has the only GPU, so no move can save `ml` from its loss.
const ONE_GPU: &str = "
    node = [{ name = 'n[1-4]', cores = 32, memory = '32G' }, { name = 'gpu', cores = 8, memory = '8G', gpus = 1 }]
    domain = [{ name = 'ml', memory = '4G', gpus = 1 }, { name = 'web', memory = '4G', replicas = 2, nodes = ['n1', 'n2'] }]";

/// After a plan: the nodes whose loss would hurt, and the zones whose loss would be an outage.
fn risks(sandbox: &Sandbox, plan: &Value) -> Vec<String> {
    let mut answers = sandbox
        .ask("c.toml", &[commands(plan), vec!["survive", "survive --zones"]].concat().join("; "));
    let (zones, nodes) = (answers.pop().unwrap(), answers.pop().unwrap());
    assert!(answers.iter().all(|answer| answer["ok"] == true));
    let outages = rows(&zones).filter(|row| row["down"] != json!([]));
    let all = rows(&nodes).filter(|row| row["survives"] == false).chain(outages);
    let mut names: Vec<_> = all.map(|row| row["name"].as_str().unwrap().to_owned()).collect();
    names.dedup();
    names
}

fn ask(sandbox: &Sandbox, commands: &str) -> Value {
    sandbox.ask("c.toml", commands).pop().unwrap()
}

#[test]
fn by_default_no_plan_gives_up_a_loss_and_the_tightest_does() {
    let sandbox = with(ESTATE);
    for question in [
        "consolidate",
        "forecast --growth 20%",
        "grow --for 'create x --replicas 4 --memory 30G' --like a1 --mix",
    ] {
        let [safe, tight] =
            ["", "--survive=false"].map(|option| ask(&sandbox, &format!("{question} {option}")));
        assert!(!commands(&safe).is_empty() && risks(&sandbox, &safe).is_empty(), "{question}");
        assert!(!risks(&sandbox, &tight).is_empty(), "{question}");
        assert_eq!(
            [&safe["safety"]["zones"], &tight["safety"]["zones"], &tight["safety"]["nodes"]],
            ["as_today", "off", "off"]
        );
    }
    assert_eq!(ask(&sandbox, "consolidate")["saving"], 3);
    let buy = &ask(&sandbox, "forecast --growth 20% --lasts 180d")["buy"];
    assert!(buy["safety"]["nodes"] == "any" && risks(&sandbox, buy).is_empty());
}

#[test]
fn the_target_can_be_set_for_the_cluster_and_a_command_overrules_that() {
    let sandbox = with(&format!("cluster.survive = false\n{ESTATE}"));
    let target = |commands: &str| {
        let safety = &ask(&sandbox, commands)["safety"];
        [&safety["nodes"], &safety["zones"]].map(|level| level.as_str().unwrap().to_owned())
    };
    for question in [
        "consolidate",
        "forecast --growth 50%",
        "roll",
        "compare --growth 50%",
        "grow --for 'create x' --like a1",
    ] {
        assert_eq!(target(question), ["off", "off"], "{question}");
    }
    assert_eq!(target("consolidate --survive"), ["any", "as_today"]);
    assert_eq!(target("set zones true; consolidate"), ["off", "any"]);
    assert_eq!(target("set zones true; consolidate --survive=false"), ["off", "off"]);
    assert_eq!(target("set survive none; consolidate"), ["as_today", "as_today"]);
    sandbox.ask("c.toml", "set survive true; set zones false; save");
    assert_eq!(target("consolidate"), ["any", "off"]);
}

#[test]
fn a_purchase_leaves_room_to_lose_a_node_though_there_is_none_today() {
    let sandbox = with(
        "node = [{ name = 'n[1-2]', cores = 8, memory = '8G' }]\ndomain = [{ name = 'a', replicas = 2, memory = '5G' }]",
    );
    let count = |option| {
        row(&ask(&sandbox, &format!("grow --for 'create x --memory 5G' --like n1 {option}")), "n1")
            ["count"]
            .clone()
    };
    assert_eq!([count(""), count("--survive=false")], [2, 1]);
}

#[test]
fn a_loss_that_nothing_could_cure_is_named_and_does_not_stop_the_plan() {
    let sandbox = with(ONE_GPU);
    let excused = json!([{"name": "gpu", "kind": "node", "hurts": ["ml"]}]);
    for question in [
        "consolidate",
        "consolidate --survive",
        "forecast --growth 20% --survive",
        "grow --for 'create x --replicas 4 --memory 20G' --like n1 --mix --survive",
        "grow --for 'create x --replicas 4 --memory 20G' --like n1,gpu --mix",
    ] {
        let answer = ask(&sandbox, question);
        assert!(
            !commands(&answer).is_empty() && answer["safety"]["excused"] == excused,
            "{question}: {answer}"
        );
        assert_eq!(risks(&sandbox, &answer), ["gpu"], "{question}");
    }
    assert!(
        sandbox
            .allot(&["run", "c.toml", "-c", "consolidate"])
            .ok()
            .out
            .contains("losing gpu would hurt ml")
    );
    // With the right kind for sale, it can be cured.
    assert_eq!(
        ask(&sandbox, "grow --for 'create x --memory 1G' --like gpu --mix")["safety"]["excused"],
        json!([])
    );
}

#[test]
fn new_work_is_not_excused_where_another_kind_of_node_would_save_it() {
    let sandbox = with(ONE_GPU);
    let answer =
        ask(&sandbox, "delete ml; grow --for 'create x --memory 1G --gpus 1' --like n1 --mix");
    assert!(answer["message"].as_str().unwrap().ends_with("losing gpu would hurt x."), "{answer}");
}

#[test]
fn compare_does_not_choose_the_cheaper_scenario_that_a_zone_would_stop() {
    let cheaper =
        "scenario cheap; node remove c[1-2],b2; scenario main; compare --growth 1% --lasts 30d";
    let sandbox = with(ESTATE);
    let answer = ask(&sandbox, cheaper);
    assert_eq!(
        (&answer["best"], &row(&answer, "cheap")["unsafe_zones"]),
        (&json!("main"), &json!(["a"]))
    );
    assert_eq!(ask(&sandbox, &format!("{cheaper} --survive=false"))["best"], "cheap");
}

#[test]
fn a_rebalance_names_the_loss_that_it_gives_up_or_is_asked_to_keep_it() {
    let sandbox = with(
        "node = [{ name = 'n[1-3]', cores = 32, memory = '20G' }]
        domain = [{ name = 'big', memory = '15G', nodes = ['n1'] }, { name = 'a', memory = '9G', nodes = ['n2'] }, { name = 'b', memory = '9G', nodes = ['n2'] }]",
    );
    let [even, safe] = ["rebalance", "rebalance --survive"].map(|question| ask(&sandbox, question));
    assert_eq!(
        (&even["hurts_after"]["name"], risks(&sandbox, &even)),
        (&json!("n1"), vec!["n1".to_owned()])
    );
    assert!(risks(&sandbox, &safe).is_empty());
}

/// Each node is half full, so `big` has no room until two of the others share a node.
const PENDING: &str = "
    node = [{ name = 'n[1-5]', cores = 32, memory = '20G', price = 1 }]
    domain = [
        { name = 'd1', memory = '6G', nodes = ['n1'] }, { name = 'd2', memory = '6G', nodes = ['n2'] }, { name = 'd3', memory = '6G', nodes = ['n3'] },
        { name = 'd4', memory = '6G', nodes = ['n4'] }, { name = 'd5', memory = '6G', nodes = ['n5'] }, { name = 'big', memory = '16G' },
    ]";

#[test]
fn consolidate_makes_room_for_what_is_pending_or_else_keeps_the_nodes() {
    let sandbox = with(PENDING);
    let answers = sandbox.ask("c.toml", "consolidate --survive=false; show domains");
    assert_eq!(
        (&answers[0]["saving"], &row(&answers[1], "big")["health"]),
        (&json!(2), &json!("ok"))
    );
    let stuck = ask(&sandbox, "consolidate --survive=false --max-moves 0");
    assert_eq!(
        (&stuck["pending"], &row(&stuck, "n1")["kept_by"]),
        (&json!(["big"]), &json!("pending"))
    );
}

#[test]
fn a_forecast_has_run_out_already_if_work_is_pending() {
    let answer = ask(&with(PENDING), "forecast --survive=false");
    assert_eq!(
        (&answer["limited_by"], &answer["runs_out"]),
        (&json!("pending"), &answer["rows"][0]["time"])
    );
    assert!(answer["steps"] == 0 && answer["steps_with_moves"].as_u64() > Some(0));

    let sandbox = whole(&[
        &[node("a", 4), node("b", 4)],
        &running("Deployment", "web", &["a", "b", ""], cpu("3")),
    ]);
    let answer = &sandbox.ask("k.toml", "forecast")[0];
    assert!(
        answer["message"]
            .as_str()
            .unwrap()
            .starts_with("It has run out already: ns/web is pending")
    );
    let after = sandbox
        .ask("k.toml", &[commands(&answer["buy"]), vec!["show jobs"]].concat().join("; "))
        .pop()
        .unwrap();
    assert_eq!(row(&after, "ns/web")["waiting"], 0);
}

#[test]
fn a_purchase_has_room_for_what_is_pending() {
    let sandbox = with(PENDING);
    let answer = ask(&sandbox, "grow --for 'create x --memory 1G' --like n1 --survive=false");
    assert_eq!(row(&answer, "n1")["count"], 1);
}

#[test]
fn a_purchase_has_room_for_a_service_that_its_nodes_let_waiting_work_preempt() {
    // With a second node the gang can start, by taking the place of `low`. So `low` needs a third.
    let sandbox = with("node = [{ name = 'a', cores = 20, memory = '16G' }]");
    let work = "create d1 --memory 6G --priority 9; create d2 --memory 6G --priority 9; submit low --service --cores 11; \
        submit gang --gang --count 2 --cores 11 --priority 5 --preempt --queue";
    let answer = |question| {
        sandbox.ask("c.toml", &format!("{work}; {question} --survive=false")).pop().unwrap()
    };
    assert_eq!(row(&answer("grow --for 'create e --memory 10G' --like a"), "a")["count"], 2);
    for plan in [
        &answer("grow --for 'create e --memory 10G' --like a --mix"),
        &answer("forecast --of d*")["buy"],
    ] {
        let steps = [vec![work], commands(plan), vec!["show jobs"]].concat().join("; ");
        assert!(steps.contains("node add"), "{steps}");
        assert_eq!(
            row(&sandbox.ask("c.toml", &steps).pop().unwrap(), "low")["running"],
            1,
            "{steps}"
        );
    }
}

#[test]
fn consolidate_keeps_a_node_whose_load_is_unknown() {
    let sandbox = with(&format!("cluster.unmodelled = ['load']\n{ESTATE}"));
    assert!(rows(&ask(&sandbox, "consolidate")).all(|row| row["kept_by"] == "unknown_load"));
}

#[test]
fn an_answer_does_not_claim_a_target_that_the_cluster_misses() {
    let met = |commands| Sandbox::new().ask("demo", commands)[0]["safety"]["met"].clone();
    assert_eq!([met("consolidate --survive"), met("consolidate")], [false, true]);
    let out = Sandbox::new().allot(&["run", "demo", "-c", "consolidate --survive"]).out;
    assert!(
        out.contains("Safety: the cluster misses the target that any one node can be lost"),
        "{out}"
    );
}

#[test]
fn consolidate_keeps_a_node_empty_for_a_pod_that_needs_a_whole_one() {
    let nodes: Vec<_> = (1..=6).map(|nth| node(&format!("n{nth}"), 8)).collect();
    let web = running("Deployment", "web", &["n2", "n3", "n4", "n5"], cpu("1"));
    let sandbox = whole(&[&nodes, &web, &running("Deployment", "big", &["n1"], cpu("7500m"))]);
    let answers = sandbox.ask("k.toml", "consolidate; survive; show nodes");
    assert_eq!([&answers[0]["saving"], &answers[1]["ok"]], [&json!(3), &json!(true)]);
    assert!(rows(&answers[2]).all(|row| row["state"] == "up"));
}
