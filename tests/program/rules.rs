//! Labels, named resources, neighbours, budgets, quotas and preemption, with answers that were
//! worked out by hand.

use serde_json::{Value, json};

use crate::Sandbox;

const ZONES: &str = r#"node = [
  { name = "a[1-2]", cores = 8, memory = "32G", zone = "a", labels = { rack = "1" } },
  { name = "b1", cores = 8, memory = "32G", zone = "b", labels = { rack = "2" } },
  { name = "c1", cores = 4, memory = "32G", zone = "c" },
]
"#;

pub fn ask(cluster: &str, commands: &str) -> Vec<Value> {
    Sandbox::new().write("c.toml", cluster).ask("c.toml", commands)
}

pub fn last(cluster: &str, commands: &str) -> Value {
    ask(cluster, commands).pop().unwrap()
}

/// The tasks of each job, by node.
pub fn tasks(cluster: &str, commands: &str) -> Value {
    let jobs = last(cluster, &format!("{commands}; show jobs"));
    jobs["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| (row["name"].as_str().unwrap(), row["nodes"].clone()))
        .collect()
}

fn causes(refusal: &Value) -> Vec<String> {
    let codes = |node: &Value| {
        node["causes"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["cause"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    refusal["nodes"].as_array().unwrap().iter().map(|node| codes(node).join("+")).collect()
}

#[test]
fn node_and_zone_are_labels_and_a_node_without_a_zone_is_its_own() {
    let cluster = ZONES.replace(", zone = \"c\"", "");
    for (selector, node) in
        [("node=a2", "a2"), ("zone=b", "b1"), ("zone=c1", "c1"), ("rack>1", "b1"), ("!rack", "c1")]
    {
        assert_eq!(
            tasks(&cluster, &format!("submit j --where '{selector}'")),
            json!({"j": {node: 1}}),
            "{selector}"
        );
    }
    let refusal = last(ZONES, "submit j --where rack=1 --where zone=b");
    assert_eq!(causes(&refusal), ["not_allowed"; 4]);
}

#[test]
fn a_size_is_counted_in_bytes_and_never_mistaken_for_a_count() {
    let cluster =
        r#"node = [{ name = "n", cores = 8, memory = "32G", resources = { huge = "4G" } }]"#;
    assert_eq!(last(cluster, "fit --job --resources huge=1536M")["count"], 2);
    assert_eq!(last(cluster, "fit --job --resources huge=1536M")["limited_by"], "huge");
    assert_eq!(causes(&last(cluster, "submit j --resources huge=2")), ["huge"]);
    let nodes =
        last(cluster, "submit j --resources huge=3G; node set n --resources huge=2G; show nodes");
    assert_eq!(nodes["rows"][0]["overcommitted"], true);
}

#[test]
fn a_node_that_lacks_the_label_is_apart_from_all_but_neither_near_nor_even() {
    let apart = "submit j --count 9 --labels app=j --apart 'from=app=j over=rack' --queue";
    assert_eq!(tasks(ZONES, apart), json!({"j": {"a1": 1, "b1": 1, "c1": 4}}));
    for (rule, cause) in
        [("--near 'to=app=j over=rack'", "not_near"), ("--even over=rack", "uneven")]
    {
        assert_eq!(
            causes(&last(ZONES, &format!("submit j --labels app=j {rule} --nodes c1")))[3],
            cause
        );
    }
}

#[test]
fn the_first_of_a_set_that_selects_itself_goes_anywhere_and_the_rest_follow() {
    let refusal =
        last(ZONES, "submit j --cores 4 --count 5 --labels app=j --near 'to=app=j over=zone'");
    assert_eq!((&refusal["fit"], &causes(&refusal)[2]), (&json!(4), &"not_near".to_owned()));
}

#[test]
fn an_even_spread_counts_other_work_and_only_the_places_that_it_is_allowed_in() {
    let other = "submit old --count 2 --labels app=web --nodes a1=2";
    let placed =
        tasks(ZONES, &format!("{other}; submit new --count 4 --even 'over=zone of=app=web'"));
    assert_eq!(placed["new"], json!({"b1": 2, "c1": 2}));
    assert_eq!(last(ZONES, "submit j --cores 4 --count 9 --even over=zone")["fit"], 5);
    assert_eq!(
        last(ZONES, "submit j --cores 2 --count 99 --even over=zone --where zone!=c")["fit"],
        9
    );
}

#[test]
fn removing_a_lost_zone_lets_an_even_spread_go_on() {
    let lost = "submit j --count 3 --even over=zone; node fail c1";
    assert_eq!(tasks(ZONES, lost), json!({"j": {"a1": 1, "b1": 1}}));
    assert_eq!(
        tasks(ZONES, &format!("{lost}; node remove c1")),
        json!({"j": {"a1": 1, "a2": 1, "b1": 1}})
    );
}

#[test]
fn a_percentage_rounds_up_and_force_overrides_a_budget() {
    let with = |budget: &str, drain: &str| {
        last(ZONES, &format!("submit j --count 3 --nodes a1=3 {budget}; node drain a1 {drain}"))
    };
    assert_eq!(with("--min-available 66%", "")["ok"], true);
    assert_eq!(with("--min-available 67%", "")["blocked"], json!(["j"]));
    assert_eq!(with("--max-unavailable 1%", "")["ok"], true);
    assert_eq!(with("--max-unavailable 0", "")["blocked"], json!(["j"]));
    assert_eq!(with("--max-unavailable 0", "--force")["ok"], true);
}

#[test]
fn no_fix_or_rebalance_moves_what_its_budget_holds() {
    let cluster = r#"node = [{ name = "n[1-2]", cores = 8, memory = "32G" }]"#;
    let moves = |budget: &str| {
        let work = format!(
            "submit s --service --cores 2 --count 2 --nodes n1=2 {budget}; submit t --cores 3 --nodes n2"
        );
        let answers = ask(cluster, &format!("{work}; submit big --cores 6; finish t; rebalance"));
        [answers[2]["fixes"].to_string(), answers[4]["commands"].to_string()]
            .map(|text| text.contains("move s n1 n2"))
    };
    assert_eq!((moves("--min-available 1"), moves("--min-available 2")), ([true; 2], [false; 2]));
}

#[test]
fn a_quota_holds_waiting_work_back_until_it_is_raised_or_freed() {
    let cluster = format!("{ZONES}quota = [{{ name = 'q', of = 'team=x', count = 2 }}]");
    let work = "submit a --labels team=x; submit b --labels team=x --count 3 --queue";
    let running = |more: &str| {
        last(&cluster, &format!("{work}; {more}; show jobs"))["rows"]
            .as_array()
            .unwrap()
            .last()
            .unwrap()["running"]
            .clone()
    };
    let after = [
        "advance 1s",
        "finish a",
        "quota set q --count 9",
        "quota remove q",
        "configure a --labels ''",
    ]
    .map(running);
    assert_eq!(after, [1, 2, 3, 3, 2]);
    assert_eq!(last(&cluster, &format!("{work}; show jobs"))["rows"][1]["reason"], "over_quota");
    let fit = last(&cluster, "fit --labels team=x --memory 1G");
    assert_eq!((&fit["count"], &fit["limited_by"]), (&json!(2), &json!("over_quota")));
}

#[test]
fn preemption_takes_the_lowest_priority_and_then_the_least_work() {
    let cluster = r#"node = [{ name = "n[1-2]", cores = 8, memory = "32G" }]
job = [
  { name = "mid", cores = 2, count = 4, priority = 5, nodes = { n1 = 4 } },
  { name = "large", cores = 5, nodes = { n2 = 1 } },
  { name = "small", cores = 1, count = 3, nodes = { n2 = 3 } },
]"#;
    for (cores, victims) in
        [(2, json!(["small"])), (4, json!(["large"])), (6, json!(["large", "small"]))]
    {
        assert_eq!(
            last(cluster, &format!("submit top --cores {cores} --priority 9 --preempt"))["victims"],
            victims
        );
    }
    assert_eq!(
        tasks(cluster, "submit top --cores 2 --priority 9 --preempt")["small"],
        json!({"n2": 1})
    );
    assert_eq!(
        last(cluster, "create d --replicas 2 --memory 1G --priority 9 --preempt")["victims"],
        json!(["large", "mid"])
    );
}

#[test]
fn a_replica_that_is_lost_preempts_and_survive_names_who_pays() {
    let cluster = r#"node = [{ name = "n[1-2]", cores = 4, memory = "32G" }]
domain = [{ name = "top", priority = 1, preempt = true, nodes = ["n1"] }, { name = "low", nodes = ["n2"] }]"#;
    let row = &last(cluster, "survive")["rows"][0];
    assert_eq!((&row["down"], &row["restarts"]), (&json!(["low"]), &json!(["top"])));
}

#[test]
fn fit_counts_domains_for_gpus_unless_it_is_asked_for_jobs() {
    let cluster = r#"node = [{ name = "n", cores = 8, memory = "32G", gpus = 4 }]"#;
    let counts = ["--gpus 1 --job", "--gpus 1", "--gpus 1 --replicas 1"]
        .map(|keys| last(cluster, &format!("fit {keys}"))["count"].clone());
    assert_eq!(counts, [4, 2, 2]);
}

#[test]
fn a_rule_that_is_misspelt_is_an_error_and_never_dropped() {
    let sandbox = Sandbox::new();
    for (key, words) in [
        ("where = 'disk ssd'", "is not a selector"),
        ("apart = [{ from = 'app=db' }]", "needs `over`"),
        ("near = [{ too = 'app=db', over = 'zone' }]", "did you mean `to`"),
        ("even = [{ over = 'zone', skew = 0 }]", "more than 0"),
        ("resources = { memory = '1G' }", "a key of its own"),
        ("min_available = '101%'", "limit of 100"),
        ("unmodelled = ['volumes']", "did you mean `volume`"),
    ] {
        sandbox
            .write("c.toml", format!("[[job]]\nname = 'j'\n{key}"))
            .allot(&["check", "c.toml"])
            .complains(words);
    }
}

#[test]
fn rules_in_sub_tables_are_read_and_saved() {
    let job = "[[job]]\nname = 'j'\n[job.labels]\napp.kind = 'web' # dotted\n[[job.apart]]\nfrom = 'app.kind=web'\nover = 'zone'\n";
    let sandbox = Sandbox::new();
    sandbox
        .write("c.toml", format!("{ZONES}{job}"))
        .allot(&["run", "c.toml", "-c", "rescale j 2; save"])
        .ok();
    assert!(sandbox.read("c.toml").contains("app.kind = 'web' # dotted"));
    sandbox
        .allot(&[
            "run",
            "c.toml",
            "-c",
            "configure j --labels app.kind=web,x=y --even over=zone; save",
        ])
        .ok();
    assert_eq!(sandbox.ask("c.toml", "rescale j 4")[0]["fit"], 1);
}

#[test]
fn fit_spreads_the_tasks_that_it_counts() {
    // Zone c takes two, so the others may have three each.
    assert_eq!(last(ZONES, "fit --cores 2 --even over=zone")["count"], 8);
    assert_eq!(last(ZONES, "submit j --cores 2 --even over=zone --count 9")["fit"], 8);
}

#[test]
fn scaling_down_takes_from_the_fullest_place() {
    let rows = &last(
        ZONES,
        "submit j --cores 1 --even over=zone --count 6; node fail c1; node recover c1; rescale j 3; show jobs",
    )["rows"];
    assert_eq!((&rows[0]["nodes"]["b1"], &rows[0]["nodes"]["c1"]), (&json!(1), &json!(1)));
    let cluster = format!(
        "{ZONES}domain = [{{ name = 'd', memory = '1G', threads = 4, replicas = 3, even = [{{ over = 'zone' }}], nodes = ['a1', 'a2', 'b1'] }}]"
    );
    assert_eq!(
        last(&cluster, "rescale d 2; show domains")["rows"][0]["nodes"],
        json!(["a1", "b1"])
    );
}

#[test]
fn why_says_that_a_task_stands_against_its_rule() {
    let job = "job = [{ name = 'j', cores = 1, count = 3, even = [{ over = 'zone' }], nodes = { a1 = 3 } }]";
    let message = last(&format!("{ZONES}{job}"), "why j")["message"].to_string();
    assert!(message.contains("would not be placed here now: uneven"), "{message}");
}

#[test]
fn a_slip_in_a_unit_or_a_label_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("c.toml", ZONES);
    let run = |commands| sandbox.allot(&["run", "c.toml", "-c", commands]).out;
    let answer = run("node set b1 --resources pages=4G; submit j --resources pages=2");
    assert!(
        answer.contains("one is a count and one a size") && !answer.contains("node add"),
        "{answer}"
    );
    assert!(run("submit j --where rak=1").contains("no node has the label rak"));
}
