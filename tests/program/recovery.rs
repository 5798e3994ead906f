//! The journal and `:recover`; and `:refresh`, which replays changes too.

use std::io::Write;
use std::path::PathBuf;

use rustix::process::Signal;

use crate::pty::Console;
use crate::{Sandbox, fixture, fixture_text, rows};

fn with_file() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("c.toml", "node = [{ name = 'n[1-3]', cores = 64, memory = '64G' }]\n");
    sandbox
}

fn journals(sandbox: &Sandbox) -> Vec<PathBuf> {
    sandbox
        .path("state/allot/journals")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect()
}

/// Recovers, saves, and gives the domains.
fn recovered(sandbox: &Sandbox, times: usize) -> Vec<String> {
    let mut console = Console::start(sandbox, &["c.toml"]);
    console
        .wait_for("Unsaved changes from")
        .send(&":recover\r".repeat(times))
        .send(":save\r")
        .wait_for("wrote c.toml")
        .send("q")
        .end();
    let mut names: Vec<_> = rows(&sandbox.ask("c.toml", "show domains")[0])
        .map(|row| row["name"].as_str().unwrap().to_owned())
        .collect();
    names.sort_unstable();
    names
}

#[test]
fn a_kill_and_a_torn_last_line_lose_nothing_that_was_shown() {
    let sandbox = with_file();
    Console::start(&sandbox, &["c.toml"])
        .send("ca\rcb\rzcc\r")
        .wait_for("✓ create c")
        .signal(Signal::KILL)
        .end();
    std::fs::OpenOptions::new()
        .append(true)
        .open(&journals(&sandbox)[0])
        .unwrap()
        .write_all(b"{\"do\":[\"create d\xc3")
        .unwrap();
    assert_eq!(recovered(&sandbox, 1), ["a", "c"]);
    assert!(journals(&sandbox).is_empty());
}

#[test]
fn a_kill_after_recovering_loses_nothing_either() {
    let sandbox = with_file();
    Console::start(&sandbox, &["c.toml"])
        .send("ca\rq")
        .wait_for("run `allot c.toml` and type :recover");
    Console::start(&sandbox, &["c.toml"])
        .send(":recover\rcb\r")
        .wait_for("✓ create b")
        .signal(Signal::KILL)
        .end();
    assert_eq!(recovered(&sandbox, 1), ["a", "b"]);
}

#[test]
fn two_consoles_on_one_file_keep_their_changes_apart() {
    let sandbox = with_file();
    let mut first = Console::start(&sandbox, &["c.toml"]);
    first.send("ca\r").wait_for("✓ create a");
    let mut second = Console::start(&sandbox, &["c.toml"]);
    second
        .send(":recover\r")
        .wait_for("no unsaved changes")
        .send("cb\r")
        .wait_for("✓ create b")
        .signal(Signal::KILL)
        .end();
    first.signal(Signal::KILL).end();
    assert_eq!(recovered(&sandbox, 2), ["a", "b"]);
}

#[test]
fn an_undo_past_a_save_is_recovered() {
    let sandbox = with_file();
    Console::start(&sandbox, &["c.toml"])
        .send("ca\rcb\r\x13")
        .wait_for("wrote")
        .send("zcc\r")
        .wait_for("✓ create c")
        .signal(Signal::KILL)
        .end();
    assert_eq!(recovered(&sandbox, 1), ["a", "c"]);
}

#[test]
fn a_kill_between_saving_and_dropping_the_journal_replays_nothing_twice() {
    let sandbox = with_file();
    let mut console = Console::start(&sandbox, &["c.toml"]);
    console.send(":advance 1h\r").wait_for("✓ advance 1h");
    let journal = journals(&sandbox).remove(0);
    std::fs::hard_link(&journal, sandbox.path("kept")).unwrap();
    console.send("\x13").wait_for("wrote").signal(Signal::KILL).end();
    std::fs::rename(sandbox.path("kept"), journal).unwrap();
    Console::start(&sandbox, &["c.toml"]).send(":recover\r").wait_for("no unsaved changes");
}

#[test]
fn refresh_replays_what_ifs_and_names_those_now_refused() {
    let (sandbox, nodes) = (Sandbox::new(), fixture_text("slurm/nodes.txt"));
    sandbox.write("nodes", &nodes).client(
        "scontrol",
        &format!(
            "case $2 in nodes|jobs) cat $2 ;; *) cat '{}' ;; esac",
            fixture("slurm/partitions.txt")
        ),
    );
    sandbox.write(
        "jobs",
        "JobId=2 JobState=RUNNING NodeList=cn04 NumNodes=1 NumCPUs=8 MinMemoryNode=16G\n",
    );
    let mut console = Console::start(&sandbox, &["--from", "slurm"]);
    console
        .wait_for("slurm (● live, ")
        .send(":node cordon cn05\r:node cordon cn04\r")
        .wait_for("✓ cn04 waits for its jobs");
    sandbox.write("nodes", nodes.replace("NodeName=cn05", "NodeName=cn15"));
    console
        .send(":refresh\r")
        .wait_for("1 change made again")
        .wait_for("now refused: node cordon cn05");
}

const MORE_NODES: &str = "\n[[node]]\nname = 'extra'\ncores = 8\nmemory = '8G'\n";

fn with_tables() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        "c.toml",
        "[[node]]\nname = 'n[1-3]'\ncores = 64\nmemory = '64G'\n\n[[domain]]\nname = 'old'\n",
    );
    sandbox
}

fn edit(sandbox: &Sandbox, commands: &str) {
    sandbox.allot(&["run", "c.toml", "-c", commands, "--save", "c.toml"]).ok();
}

fn names(sandbox: &Sandbox, listing: &str) -> Vec<String> {
    rows(&sandbox.ask("c.toml", listing)[0])
        .map(|row| row["name"].as_str().unwrap().to_owned())
        .collect()
}

fn leave(sandbox: &Sandbox, keys: &str) {
    Console::start(sandbox, &["c.toml"])
        .send(keys)
        .send("q")
        .wait_for("Unsaved changes are kept")
        .end();
}

#[test]
fn recovering_an_undo_past_a_save_keeps_what_the_file_has_gained() {
    for back in ["z", ":reset\r"] {
        let sandbox = with_tables();
        leave(&sandbox, &format!("ca\r\x13{back}cb\r"));
        sandbox.write("c.toml", sandbox.read("c.toml") + MORE_NODES);
        edit(&sandbox, "create outside");
        assert_eq!(recovered(&sandbox, 1), ["b", "old", "outside"]);
        assert_eq!(names(&sandbox, "show nodes"), ["n1", "n2", "n3", "extra"]);
    }
}

#[test]
fn recovering_keeps_what_this_console_and_another_journal_have_done() {
    let sandbox = with_tables();
    leave(&sandbox, "ca\r\x13z");
    leave(&sandbox, "cundone\r:reset\rcb\r");
    leave(&sandbox, "cc\r");
    let mut console = Console::start(&sandbox, &["c.toml"]);
    console
        .send("cmine\r:recover\r:recover\r:recover\r:advance 1m\r")
        .wait_for("✓ advance")
        .signal(Signal::KILL)
        .end();
    assert_eq!(recovered(&sandbox, 1), ["b", "c", "mine", "old"]);
}

#[test]
fn a_conflict_is_named_and_keeps_the_journal_until_it_is_forced() {
    for (unsaved, newer, conflict, forced) in [
        (
            ":rescale old 2\r",
            "rescale old 3",
            "domain `old`: replicas goes from `3` to `2`",
            &["old"][..],
        ),
        (":delete '*'\r", "create new", "domain `new`: it is removed", &[]),
        ("ca\r\x13z", "rescale a 2", "domain `a`: it is removed", &["old"]),
    ] {
        let sandbox = with_tables();
        leave(&sandbox, unsaved);
        edit(&sandbox, newer);
        let mut console = Console::start(&sandbox, &["c.toml"]);
        console.send(":recover\r").wait_for("would overwrite newer changes").wait_for(conflict);
        assert!(
            journals(&sandbox).len() == 1
                && !console.screen.screen().contents().contains("unsaved)")
        );
        console
            .send(":recover --force\r")
            .wait_for("replaces a newer change")
            .send(":save\r")
            .wait_for("wrote c.toml");
        assert_eq!(names(&sandbox, "show domains"), forced);
    }
}

#[test]
fn work_that_comes_back_to_a_node_that_is_gone_is_placed_again() {
    let sandbox = with_tables();
    leave(&sandbox, ":delete old\r\x13z");
    edit(&sandbox, "node remove n1");
    assert_eq!(recovered(&sandbox, 1), ["old"]);
    sandbox.allot(&["check", "c.toml"]).ok();
}

#[test]
fn a_released_journal_with_a_whole_cluster_waits_if_the_file_is_newer() {
    let sandbox = with_tables();
    let file = sandbox.path("c.toml").canonicalize().unwrap();
    let whole = serde_json::json!({"cluster": {"text": MORE_NODES, "script": []}});
    sandbox.write(
        "state/allot/journals/old.journal",
        format!("{}\n{whole}\n", serde_json::json!({"format": 1, "cluster": file})),
    );
    let (now, hour) = (std::time::SystemTime::now(), std::time::Duration::from_secs(3600));
    std::fs::File::open(&file).unwrap().set_modified(now + hour).unwrap();
    Console::start(&sandbox, &["c.toml"])
        .send(":recover\r")
        .wait_for("were not recovered")
        .send("q")
        .end();
    std::fs::File::open(&file).unwrap().set_modified(now - hour).unwrap();
    assert!(recovered(&sandbox, 1).is_empty());
    assert_eq!(names(&sandbox, "show nodes"), ["extra"]);
}

#[test]
fn refresh_replays_an_undo_or_reset_past_a_save() {
    for (back, outside, domains) in [
        ("z", "", &["old", "a"][..]),
        (":reset\r", "", &["old"]),
        ("zcc\r", MORE_NODES, &["old", "a", "c"]),
    ] {
        let sandbox = with_tables();
        let mut console = Console::start(&sandbox, &["c.toml"]);
        console.send("ca\rcb\r\x13").wait_for("wrote").send(back);
        sandbox.write("c.toml", sandbox.read("c.toml") + outside);
        console.send(":refresh\r:refresh\r:save\r:advance 1m\r").wait_for("✓ advance");
        assert_eq!(names(&sandbox, "show domains"), domains);
        assert_eq!(names(&sandbox, "show nodes").len(), 3 + usize::from(!outside.is_empty()));
    }
}

#[test]
fn refresh_names_a_newer_value_that_the_screen_replaces() {
    let sandbox = with_tables();
    let mut console = Console::start(&sandbox, &["c.toml"]);
    console.send(":rescale old 2\r").wait_for("✓ rescale");
    edit(&sandbox, "rescale old 3");
    console
        .send("\x13")
        .wait_for(":refresh")
        .send("n:refresh\r")
        .wait_for("replicas goes from `3` to `2`");
}
