//! A good answer says what it leaves out.

use serde_json::json;

use crate::Sandbox;

const NODES: &str = "[[node]]\nname = 'n[1-3]'\ncores = 8\nmemory = '8G'\n";

fn says(cluster: &str, command: &str) -> String {
    Sandbox::new().write("c.toml", cluster).allot(&["run", "c.toml", "-c", command]).ok().out
}

#[test]
fn survive_mentions_trouble_that_no_failure_adds_to() {
    for (domain, ending) in [
        ("memory = '1G'", "3 failures."),
        ("memory = '9G'", "but is already short of replicas."),
        (
            "memory = '1G'\nthreads = 8\nnodes = ['n1']\n[[job]]\nname = 'j'\ncores = 1\nnodes = { n1 = 1 }",
            "already overcommitted.",
        ),
    ] {
        let out = says(&format!("{NODES}[[domain]]\nname = 'd'\n{domain}"), "survive");
        assert!(out.lines().next().unwrap().ends_with(ending), "{out}");
    }
}

#[test]
fn fit_says_when_it_leaves_the_shares_out() {
    let planned = format!("{NODES}[[consumer]]\nname = 'c'");
    let mentions = |cluster, command| says(cluster, command).contains("Shares are not counted");
    assert!(mentions(&planned, "fit --cores 1") && mentions(&planned, "fit --cores 1 --survive"));
    assert!(!mentions(&planned, "fit --cores 1 --consumer c") && !mentions(NODES, "fit --cores 1"));
}

#[test]
fn a_node_that_takes_nothing_shows_nothing_as_free() {
    let shows_free = |command| says(NODES, command).lines().any(|line| line.starts_with("free"));
    assert_eq!(
        ["why n1", "node fail n1; why n1", "node cordon n1; why n1"].map(shows_free),
        [true, false, false]
    );
}

#[test]
fn why_gives_the_clusters_note_with_a_promise_of_room() {
    let work =
        "[[domain]]\nname = 'd'\nmemory = '1G'\nstate = 'idle'\n[[job]]\nname = 'j'\nhold = true";
    for command in ["why d", "why j"] {
        assert!(
            says(&format!("[cluster]\nnote = 'a guess'\n{NODES}{work}"), command)
                .contains("a guess"),
            "{command}"
        );
    }
}

#[test]
fn check_mentions_the_held_work_that_it_passes() {
    let cluster = format!("{NODES}[[job]]\nname = 'j'\nhold = true");
    assert!(
        Sandbox::new()
            .write("c.toml", cluster)
            .allot(&["check", "c.toml"])
            .ok()
            .out
            .contains("1 task held")
    );
}

#[test]
fn an_inventory_says_in_every_verdict_that_its_load_is_unknown() {
    let sandbox = Sandbox::new();
    sandbox
        .write("i.csv", "name,cores,memory\nn,8,8G\n")
        .allot(&["import", "csv", "i.csv", "-o", "c.toml"])
        .ok();
    assert!(
        sandbox.ask("c.toml", "fit")[0]["notes"].to_string().contains("does not say what runs")
    );
    assert_eq!(sandbox.ask("c.toml", "create d")[0]["unsure"][0]["rule"], "load");
    for command in ["survive", "show findings", "node drain n"] {
        assert_eq!(sandbox.ask("c.toml", command)[0]["unsure"][0]["rule"], "load", "{command}");
    }
    assert!(
        sandbox.allot(&["check", "c.toml"]).ok().out.contains("probably no replica is missing")
    );
    assert_eq!(sandbox.allot(&["check", "c.toml", "--strict"]).status, 1);
    sandbox.ask("c.toml", "report r.md");
    assert!(sandbox.read("r.md").contains("everything probably has a place"));
    crate::pty::Console::start(&sandbox, &["c.toml"]).wait_for("Unsure: what already runs");
}

const UNSURE: &str = "[[job]]\nname = 'tied'\nnodes = { n1 = 1 }\nunmodelled = ['volume']\n[[job]]\nname = 'free'\nnodes = { n2 = 1 }\n";

#[test]
fn only_the_answers_and_rows_that_rest_on_a_caveat_are_unsure() {
    let answers = crate::rules::ask(
        &format!("{NODES}{UNSURE}"),
        "survive; submit new; fit --cores 1; node drain n2; node drain n1",
    );
    let doubt = json!([{"name": "tied", "rule": "volume"}]);
    let rows: Vec<_> =
        answers[0]["rows"].as_array().unwrap().iter().map(|row| &row["unsure"]).collect();
    assert_eq!(rows, [&doubt, &json!([]), &json!([])]);
    assert_eq!(
        answers.iter().map(|answer| answer.get("unsure")).collect::<Vec<_>>(),
        [Some(&doubt), None, None, None, Some(&doubt)]
    );
    assert!(says(&format!("{NODES}{UNSURE}"), "node drain n1").starts_with("probably ok"));
}

#[test]
fn the_clusters_note_is_printed_once_and_makes_nothing_unsure() {
    let out =
        says(&format!("[cluster]\nnote = 'a guess'\n{NODES}"), "create a; create b; fit; survive");
    assert_eq!((out.matches("a guess").count(), out.contains("probably")), (1, false));
}

#[test]
fn strict_fails_on_an_unsure_answer_or_pending_work() {
    let sandbox = Sandbox::new();
    sandbox.write("c.toml", format!("{NODES}{UNSURE}"));
    for (command, status) in [
        ("node drain n2", 0),
        ("node drain n1", 1),
        ("submit j --cores 9 --queue", 1),
        ("submit j --hold --dry-run", 1),
        ("submit j --hold; release j", 0),
    ] {
        sandbox.allot(&["run", "c.toml", "-c", command]).ok();
        assert_eq!(
            sandbox.allot(&["run", "c.toml", "--strict", "-c", command]).status,
            status,
            "{command}"
        );
    }
    for (job, status) in [("count = 2", 0), ("hold = true", 1), ("unmodelled = ['host_ports']", 1)]
    {
        sandbox
            .write("c.toml", format!("{NODES}{UNSURE}[[job]]\nname = 'j'\n{job}"))
            .allot(&["check", "c.toml"])
            .ok();
        assert_eq!(sandbox.allot(&["check", "c.toml", "--strict"]).status, status, "{job}");
    }
}

#[test]
fn an_import_from_before_typed_caveats_is_as_unsure_as_a_new_one_and_keeps_its_notes() {
    let job =
        "[[job]]\nname = 'j'\nnodes = { n1 = 1 }\nnote = 'ticket 7; host ports are not modelled'\n";
    let sandbox = Sandbox::new();
    sandbox.write("c.toml", format!("[cluster]\nsource = 'kubernetes'\n{NODES}{job}"));
    for _ in ["as it was written", "as it is saved"] {
        let answers = sandbox.ask("c.toml", "show jobs; node fail n1 --dry-run; rescale j 1; save");
        assert_eq!(answers[0]["rows"][0]["note"], "ticket 7; host ports are not modelled");
        assert_eq!(answers[1]["unsure"], json!([{"name": "j", "rule": "host_ports"}]));
    }
    sandbox
        .allot(&["run", "c.toml", "-c", "set unmodelled ''; configure j --unmodelled ''; save"])
        .ok();
    assert_eq!(sandbox.ask("c.toml", "node drain n1")[0].get("unsure"), None);
}
