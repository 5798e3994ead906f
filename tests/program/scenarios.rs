//! Scenarios: apart from each other, compared, saved and recovered.

use rustix::process::Signal;
use serde_json::Value;

use crate::pty::Console;
use crate::{Sandbox, rows};

fn with_file() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("c.toml", "# mine\n[[node]]\nname = 'n[1-2]'\ncores = 16\nmemory = '16G'\nprice = 1\n");
    sandbox
}

/// Each scenario's name and count of nodes.
fn counts(comparison: &Value) -> Vec<String> {
    rows(comparison).map(|row| format!("{} {}", row["name"].as_str().unwrap(), row["node_count"])).collect()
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
    assert!(ran.out.contains("no longer works") && sandbox.read("c.toml").contains("--like n2"), "{}", ran.out);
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
    console.wait_for("Unsaved changes from").send(":recover\r:save\r").wait_for("wrote c.toml").send("q").end();
    assert_eq!(saved_counts(&sandbox), ["main 1", "b 4", "c 3"]);
}

#[test]
fn a_report_leads_with_the_choice_and_draws_its_plans() {
    let sandbox = Sandbox::new();
    sandbox.ask("growing", "scenario '<big>'; node add l[1-2] --like large --zones a,c; report r.html; report r.md");
    let (html, markdown) = (sandbox.read("r.html"), sandbox.read("r.md"));
    assert!(markdown.contains("growing\n\n## Recommendation\n\nChoose &lt;big&gt;: "), "{markdown}");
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
    let ran = Sandbox::new().allot(&["run", "growing", "-c", "scenario b; node add x --like large; compare"]).ok();
    assert!(ran.out.contains("1 more node in no zone") && ran.out.contains(" 1 node in no zone"), "{}", ran.out);
}
