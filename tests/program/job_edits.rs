//! The commands that domains and jobs have alike, on jobs.

use serde_json::json;

use crate::rules::{ask, last, tasks};

const CLUSTER: &str = r#"node = [
  { name = "n1", cores = 8, memory = "32G", price = 8, labels = { disk = "ssd" } },
  { name = "n2", cores = 8, memory = "32G", price = 8 },
]
domain = [{ name = "web-db", memory = "1G", state = "idle" }]
job = [{ name = "web", cores = 2, count = 3, user = "u", nodes = { n1 = 1, n2 = 2 } }]
"#;

#[test]
fn a_glob_that_matches_a_domain_means_only_domains() {
    let left = |command: &str| {
        let answers = ask(CLUSTER, &format!("{command}; show domains; show jobs"));
        [&answers[1], &answers[2]].map(|listing| listing["rows"].as_array().unwrap().len())
    };
    assert_eq!(
        ["delete 'web*'", "delete 'web*' --job", "delete web", "delete 'w?b'"].map(left),
        [[0, 1], [1, 0], [1, 0], [1, 0]]
    );
}

#[test]
fn rescaling_down_drops_waiting_tasks_and_then_the_newest() {
    assert_eq!(
        tasks(CLUSTER, "rescale web 99 --queue; rescale web 8")["web"],
        json!({"n1": 4, "n2": 4})
    );
    assert_eq!(tasks(CLUSTER, "rescale web 6; rescale web 3")["web"], json!({"n1": 1, "n2": 2}));
}

#[test]
fn tasks_grow_where_they_stand_all_or_none() {
    assert_eq!(last(CLUSTER, "resize web --by 100%; show nodes")["rows"][1]["threads_used"], 8);
    let refusal = last(CLUSTER, "resize web --cores 5");
    assert_eq!(
        [&refusal["reason"], &refusal["wanted"], &refusal["fit"]],
        [&json!("no_capacity"), &json!(3), &json!(2)]
    );
    assert_eq!(
        last(CLUSTER, "set limits.authenticated 7; resize web --cores 3")["reason"],
        "user_limit"
    );
}

#[test]
fn only_the_tasks_that_a_new_rule_rules_out_start_again() {
    let events = &last(CLUSTER, "configure web --where disk=ssd")["events"];
    let summary: Vec<_> = events
        .as_array()
        .unwrap()
        .iter()
        .map(|event| json!([event["event"], event["count"]]))
        .collect();
    assert_eq!(
        json!(summary),
        json!([["job_changed", 1], ["tasks_put_back", 2], ["tasks_started", 2]])
    );
    let refusal = last(CLUSTER, "configure web --labels app=web --apart 'from=app=web over=node'");
    assert_eq!([&refusal["wanted"], &refusal["fit"]], [1, 0]);
}

#[test]
fn a_clone_is_submitted_and_a_move_is_tested() {
    assert_eq!(tasks(CLUSTER, "clone web copy")["copy"], json!({"n1": 2, "n2": 1}));
    assert_eq!(last(CLUSTER, "configure web --hold; move web n1 n2")["reason"], "invalid");
    assert_eq!(last(CLUSTER, "node cordon n2; move web n1 n2")["reason"], "no_capacity");
}

#[test]
fn the_past_stays_on_the_bill_at_its_old_size_and_user() {
    let bills = last(
        CLUSTER,
        "advance 1h; resize web --cores 4; advance 1h; configure web --user v; advance 1h; show bills",
    );
    let costs: Vec<_> = bills["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| json!([row["user"], row["cost"]]))
        .collect();
    assert_eq!(json!(costs), json!([["v", 12], ["u", 18]]));
}
