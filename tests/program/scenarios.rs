//! Scenarios: apart from each other, compared, saved and recovered.

use rustix::process::Signal;
use serde_json::Value;

use crate::pty::Console;
use crate::{Sandbox, rows};

fn with_file() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        "c.toml",
        "# mine\n[[node]]\nname = 'n[1-2]'\ncores = 16\nmemory = '16G'\nprice = 1\n",
    );
    sandbox
}

/// Each scenario's name and count of nodes.
fn counts(comparison: &Value) -> Vec<String> {
    rows(comparison)
        .map(|row| format!("{} {}", row["name"].as_str().unwrap(), row["node_count"]))
        .collect()
}

fn saved_counts(sandbox: &Sandbox) -> Vec<String> {
    counts(&sandbox.ask("c.toml", "compare")[0])
}

#[test]
fn each_has_its_own_changes_and_undo() {
    let script = "scenario b; node add x --like n1; scenario main; undo; node remove n2; scenario b; node add y --like n1; undo; compare";
    let answers = with_file().ask("c.toml", script);
    assert_eq!(answers[3]["reason"], "nothing_to_undo");
    assert_eq!(counts(&answers[8]), ["main 1", "b 3"]);
}

#[test]
fn they_are_saved_whether_or_not_main_has_gone_on_and_the_file_stays_main() {
    for later in ["show nodes", "node remove n2"] {
        let sandbox = with_file();
        let answers = sandbox.ask(
            "c.toml",
            &format!("scenario b; node add x --like n1; scenario main; {later}; scenario b; save; compare"),
        );
        assert_eq!(saved_counts(&sandbox), counts(&answers[6]));
        assert!(sandbox.read("c.toml").contains("# mine"));
        sandbox.ask("c.toml", "save");
        assert_eq!(saved_counts(&sandbox), counts(&answers[6]));
        sandbox.ask("c.toml", "scenario b --drop; save");
        assert!(!sandbox.read("c.toml").contains("scenario"));
    }
}

#[test]
fn a_stored_command_that_no_longer_works_is_named_and_kept() {
    let sandbox = with_file();
    sandbox.ask("c.toml", "scenario b; node add x --like n2; save");
    sandbox.write("c.toml", sandbox.read("c.toml").replace("n[1-2]", "n1"));
    let ran = sandbox.allot(&["run", "c.toml", "-c", "scenario b; save"]);
    assert!(
        ran.out.contains("no longer works") && sandbox.read("c.toml").contains("--like n2"),
        "{}",
        ran.out
    );
}

#[test]
fn they_come_back_from_the_journal() {
    let sandbox = with_file();
    Console::start(&sandbox, &["c.toml"])
        .send(
            ":scenario b\r:node add x[1-2] --like n1\r:scenario c\r:node remove x1\r:scenario main\r:node remove n2\r",
        )
        .wait_for("✓ node remove n2")
        .signal(Signal::KILL)
        .end();
    let mut console = Console::start(&sandbox, &["c.toml"]);
    console
        .wait_for("Unsaved changes from")
        .send(":recover\r:save\r")
        .wait_for("wrote c.toml")
        .send("q")
        .end();
    assert_eq!(saved_counts(&sandbox), ["main 1", "b 4", "c 3"]);
}

#[test]
fn a_report_leads_with_the_choice_and_draws_its_plans() {
    let sandbox = Sandbox::new();
    sandbox.ask(
        "growing",
        "scenario '<big>'; node add l[1-2] --like large --zones a,c; report r.html; report r.md",
    );
    let (html, markdown) = (sandbox.read("r.html"), sandbox.read("r.md"));
    assert!(
        markdown.contains("growing\n\n## Recommendation\n\nChoose &lt;big&gt;: "),
        "{markdown}"
    );
    assert!(html.matches("<svg").count() == 3 && !html.contains("<big>"));
}

#[test]
fn one_that_was_stored_whole_cannot_be_undone_into_main() {
    let sandbox = with_file();
    sandbox.ask("c.toml", "scenario b; node add x --like n1; scenario main; node remove n2; save");
    assert_eq!(sandbox.ask("c.toml", "scenario b; undo")[1]["reason"], "nothing_to_undo");
}

#[test]
fn a_node_that_is_bought_into_no_zone_is_pointed_out() {
    let ran = Sandbox::new()
        .allot(&["run", "growing", "-c", "scenario b; node add x --like large; compare"])
        .ok();
    assert!(
        ran.out.contains("1 more node in no zone") && ran.out.contains(" 1 node in no zone"),
        "{}",
        ran.out
    );
}

#[test]
fn a_drop_is_undone_in_its_turn_and_redone() {
    let script =
        "scenario b; node add x --like n1; scenario main; node remove n2; scenario b --drop; node add y --like n1;
        undo; compare; undo; compare; redo; compare; undo; undo; compare";
    let answers = with_file().ask("c.toml", script);
    let seen = [7, 9, 11, 14].map(|at| counts(&answers[at]).join(", "));
    assert_eq!(seen, ["main 1", "main 1, b 3", "main 1", "main 2, b 3"]);
}

#[test]
fn a_drop_that_was_undone_is_not_recovered() {
    let sandbox = with_stored();
    Console::start(&sandbox, &["c.toml"])
        .send(":scenario b --drop\r:undo\r:node remove n2\r")
        .wait_for("✓ node remove n2")
        .signal(Signal::KILL)
        .end();
    let mut console = Console::start(&sandbox, &["c.toml"]);
    console
        .wait_for("Unsaved changes from")
        .send(":recover\r:save\r")
        .wait_for("wrote c.toml")
        .send("q")
        .end();
    assert_eq!(saved_counts(&sandbox), ["main 1", "b 3"]);
}

#[test]
fn a_save_keeps_the_comments_in_a_scenario() {
    let commands =
        "# why\nnode add x --like n1  # ticket 7\n\nnode add y --like n1; node cordon y\n";
    for later in
        ["show nodes", "scenario b; node add z --like n1", "scenario b; undo", "node remove n2"]
    {
        let sandbox = with_file();
        sandbox.write(
            "c.toml",
            format!(
                "{}[[scenario]]\nname = 'b'\ncommands = '''\n{commands}'''\n",
                sandbox.read("c.toml")
            ),
        );
        let before = sandbox.ask("c.toml", &format!("{later}; save; compare")).pop().unwrap();
        sandbox.ask("c.toml", "save");
        let saved = sandbox.read("c.toml");
        assert!(saved.contains("# why\n") && saved.contains("# ticket 7\n"), "{saved}");
        assert_eq!(
            saved.contains(commands),
            !later.contains("undo") && !later.contains("remove"),
            "{saved}"
        );
        assert_eq!(saved_counts(&sandbox), counts(&before));
    }
}

fn with_stored() -> Sandbox {
    let sandbox = with_file();
    sandbox.ask("c.toml", "scenario b; node add x --like n1; save");
    sandbox
}

/// What is typed in the console, what is then saved from outside, what `recover` objects to, and
/// the scenarios after `refresh`.
const CLASHES: [(&str, &str, &str, &[&str]); 6] = [
    (
        ":scenario c\r:node add mine --like n1",
        "scenario c; node add t --like n1",
        "`c`: it is replaced",
        &["main 2", "b 3", "c 4"],
    ),
    (
        ":scenario b --drop",
        "scenario b; node add t --like n1",
        "`b`: it is dropped",
        &["main 2", "b 4"],
    ),
    (
        ":scenario b --from main",
        "scenario b; node add t --like n1",
        "`b`: it is replaced",
        &["main 2", "b 3"],
    ),
    (
        ":scenario main --from b",
        "node add t --like n1",
        "node `t`: it is removed",
        &["main 4", "b 3"],
    ),
    (
        ":scenario b\r:node add mine --like n1",
        "scenario b --drop",
        "`b`: it comes back",
        &["main 2", "b 4"],
    ),
    (
        ":scenario b\r:node set x --cores 4",
        "scenario b; node set x --cores 8",
        "in scenario `b`",
        &["main 2", "b 3"],
    ),
];

fn console_after(sandbox: &Sandbox, typed: &str) -> Console {
    let mut console = Console::start(sandbox, &["c.toml"]);
    console.send(&format!("{typed}\r:report done.md\r")).wait_for("wrote done.md");
    console
}

#[test]
fn recovering_refuses_to_overwrite_newer_work_in_any_scenario() {
    for (typed, outside, objection, _) in CLASHES {
        let sandbox = with_stored();
        console_after(&sandbox, typed).signal(Signal::KILL).end();
        sandbox.ask("c.toml", &format!("{outside}; save"));
        Console::start(&sandbox, &["c.toml"])
            .send(":recover\r")
            .wait_for("were not recovered")
            .wait_for(objection);
    }
}

#[test]
fn refreshing_keeps_newer_work_in_any_scenario() {
    for (typed, outside, _, expected) in CLASHES {
        let sandbox = with_stored();
        let mut console = console_after(&sandbox, typed);
        sandbox.ask("c.toml", &format!("{outside}; save"));
        console
            .send(":refresh\r")
            .wait_for("made again")
            .send("\x1b[27u:save\r")
            .wait_for("wrote c.toml");
        assert_eq!(saved_counts(&sandbox), expected, "{typed}");
    }
}

#[test]
fn a_drop_is_recovered_if_only_main_has_changed() {
    let sandbox = with_stored();
    console_after(&sandbox, ":scenario b --drop").signal(Signal::KILL).end();
    sandbox.ask("c.toml", "node add t --like n1; save");
    Console::start(&sandbox, &["c.toml"]).send(":recover\r:save\r").wait_for("wrote c.toml");
    assert_eq!(saved_counts(&sandbox), ["main 3"]);
}
