//! The planners.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{Sandbox, row, rows};

pub fn with(text: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("c.toml", text);
    sandbox
}

pub fn commands(answer: &Value) -> Vec<&str> {
    answer["commands"].as_array().unwrap().iter().map(|line| line.as_str().unwrap()).collect()
}

const THREE: &str = "node = [{ name = 'n[1-2]', cores = 32, memory = '16G', price = 1 },
    { name = 'dear', cores = 32, memory = '16G', price = 3 }]
    domain = [{ name = 'a', memory = '6G', replicas = 2, nodes = ['dear', 'n1'] }, { name = 'b', memory = '6G', nodes = ['n2'] }]";

#[test]
fn consolidate_removes_the_dearest_as_one_undo_step_and_says_what_keeps_the_rest() {
    let answers = with(THREE).ask(
        "c.toml",
        "consolidate --survive=false; undo; diff; consolidate; consolidate --survive=false --max-moves 0",
    );
    assert_eq!(commands(&answers[0]), ["move a dear n2", "node remove dear"]);
    assert_eq!([&answers[0]["saving"], &answers[0]["bound"]], [&json!(3), &json!(3)]);
    assert!(row(&answers[0], "n1")["kept_by"].is_string() && answers[2]["rows"] == json!([]));
    assert!(commands(&answers[3]).is_empty() && commands(&answers[4]).is_empty());
}

#[test]
fn a_roll_that_is_blocked_names_the_node_and_the_spares_that_would_do() {
    let sandbox = with(
        "node = [{ name = 'n[1-2]', cores = 8, memory = '8G' }]\ndomain = [{ name = 'a', replicas = 2, memory = '1G' }]",
    );
    let answers = sandbox.ask("c.toml", "roll; node add new1 --like n1; roll n[1-2] --takes 1h");
    assert_eq!(
        [&answers[0]["ok"], &answers[0]["spare_commands"]],
        [&json!(false), &json!(["node add new1 --like n1"])]
    );
    assert_eq!(answers[2]["waves"].as_array().unwrap().len(), 2);
}

#[test]
fn a_forecast_buys_for_one_step_more_or_for_as_long_as_is_asked() {
    let answers = Sandbox::new()
        .ask("growing", "forecast --survive=false; forecast --lasts 365d --survive=false");
    assert_eq!(
        [&answers[0]["steps"], &answers[0]["steps_with_moves"], &answers[0]["buy"]["steps"]],
        [3, 6, 7]
    );
    let buy = &answers[1]["buy"];
    assert_eq!(
        [&buy["like"], &buy["count"], &buy["steps"]],
        [&json!("large"), &json!(2), &json!(12)]
    );
    Sandbox::new().allot(&["run", "growing", "-c", &commands(buy).join("; ")]).ok();
}

#[test]
fn grow_buys_machines_for_a_command_and_deals_them_out_to_the_zones() {
    let ask = "grow --for 'create big --replicas 3 --memory 50G' --like small,large --mix --survive=false";
    let answer = &Sandbox::new().ask("growing", ask)[0];
    assert_eq!(commands(answer)[0], "node add new[1-3] --like small --zones c,a,b");
    assert_eq!(answer["price"], 2.4);
    let on_backlog =
        &Sandbox::new().ask("demo", "grow --for 'clone catalog more' --like * --mix")[0];
    assert!(rows(on_backlog).all(|lot| lot["name"] != "g01"), "{on_backlog}");
    Sandbox::new()
        .allot(&["run", "growing", "-c", "grow --like small"])
        .complains("name the coming work");
}

#[test]
fn evict_leaves_the_node_to_the_placer_and_keeps_to_the_budget() {
    let answers = with(THREE).ask(
        "c.toml",
        "node cordon dear; evict a dear; show domains; configure a --min-available 2; evict a n1",
    );
    assert_eq!(row(&answers[2], "a")["nodes"], json!(["n1", "n2"]));
    assert_eq!(answers[4]["ok"], false);
}

#[test]
fn a_further_kind_never_makes_a_mix_dearer() {
    let ask = |like| {
        format!(
            "grow --for 'create big --replicas 4 --memory 40G' --like {like} --mix --survive=false"
        )
    };
    let answers = Sandbox::new().ask("growing", &[ask("small"), ask("small,large")].join("; "));
    assert_eq!([&answers[0]["price"], &answers[1]["price"]], [3.2, 3.2]);
    let ask =
        |mix| format!("grow --for 'create x --replicas 1000 --memory 1G' --like small,large {mix}");
    let answers = Sandbox::new().ask("growing", &[ask("--mix"), ask("")].join("; "));
    assert_eq!(answers[0]["price"], row(&answers[1], "small")["price"]);
}

#[test]
fn a_forecast_buys_nothing_for_a_time_that_it_lasts_and_else_in_the_zone_that_is_short() {
    assert!(
        Sandbox::new().ask("growing", "forecast --lasts 90d --survive=false")[0]["buy"].is_null()
    );
    let sandbox = with(
        "node = [{ name = 'a', cores = 8, memory = '64G', zone = 'a' }, { name = 'b', cores = 8, memory = '12G', zone = 'b' }]
        machine = [{ name = 'm', cores = 8, memory = '32G', price = 1 }]
        domain = [{ name = 'd', replicas = 2, memory = '10G', spread = 'zone' }]",
    );
    assert_eq!(
        commands(&sandbox.ask("c.toml", "forecast --survive=false")[0]["buy"])[0],
        "node add new1 --like m --zones b"
    );
}

#[test]
fn a_forecast_counts_from_the_clock_or_else_from_today() {
    let start = |text: &str| {
        let time = with(text).ask("c.toml", "advance 1d; forecast")[1]["rows"][0]["time"].clone();
        time.as_str().unwrap().parse::<Timestamp>().unwrap()
    };
    let hours_ahead = start(THREE).duration_since(Timestamp::now()).as_hours();
    assert_eq!(hours_ahead, 23);
    let stated = start(&format!("cluster.clock = 2020-05-01T00:00:00Z\n{THREE}"));
    assert_eq!(stated.to_string(), "2020-05-02T00:00:00Z");
}

#[test]
fn a_drain_may_leave_work_degraded_within_its_budget() {
    let drains = |domain: &str| {
        let nodes = "node = [{ name = 'n[1-2]', cores = 8, memory = '8G', tags = ['t'] }, { name = 'x', cores = 8, memory = '8G' }]";
        let sandbox = with(&format!(
            "{nodes}\ndomain = [{{ name = 'a', memory = '1G', on = ['t'], {domain} }}]"
        ));
        let answers = sandbox
            .ask("c.toml", "node drain n1 --dry-run; node drain n1 --allow-degraded; node drain n2 --allow-degraded");
        answers.iter().map(|answer| answer["ok"] == true).collect::<Vec<_>>()
    };
    assert_eq!(drains("replicas = 2"), [false, true, false]);
    assert_eq!(drains("replicas = 2, min_available = 2"), [false, false, false]);
}
