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
    sandbox.path("state/allot/journals").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect()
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
    let mut names: Vec<_> =
        rows(&sandbox.ask("c.toml", "show domains")[0]).map(|row| row["name"].as_str().unwrap().to_owned()).collect();
    names.sort();
    names
}

#[test]
fn a_kill_and_a_torn_last_line_lose_nothing_that_was_shown() {
    let sandbox = with_file();
    Console::start(&sandbox, &["c.toml"]).send("ca\rcb\rzcc\r").wait_for("✓ create c").signal(Signal::KILL).end();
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
    Console::start(&sandbox, &["c.toml"]).send("ca\rq").wait_for("run `allot c.toml` and type :recover");
    Console::start(&sandbox, &["c.toml"]).send(":recover\rcb\r").wait_for("✓ create b").signal(Signal::KILL).end();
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
    sandbox
        .write("nodes", &nodes)
        .client("scontrol", &format!("[ $2 = nodes ] && cat nodes || cat '{}'", fixture("slurm/partitions.txt")));
    sandbox.client("squeue", &format!("cat '{}'", fixture("slurm/jobs.txt")));
    let mut console = Console::start(&sandbox, &["--from", "slurm"]);
    console
        .wait_for("slurm (snapshot, just now)")
        .send(":node cordon cn05\r:node cordon cn04\r")
        .wait_for("✓ node cordon cn04");
    sandbox.write("nodes", nodes.replace("NodeName=cn05", "NodeName=cn15"));
    console.send(":refresh\r").wait_for("1 change made again").wait_for("now refused: node cordon cn05");
}
