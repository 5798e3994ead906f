//! What a release stored must open, whole, in every later one. The fixtures are never edited.

use crate::pty::Console;
use crate::{Sandbox, fixture, fixture_text};

const LISTINGS: &str = "show nodes; show domains; show jobs; show shares";

#[test]
fn a_format_1_cluster_opens_and_saves_back_unchanged() {
    let (sandbox, cluster) = (Sandbox::new(), fixture("format-1/cluster.toml"));
    sandbox.allot(&["run", &cluster, "--save", "again.toml"]).ok();
    // Its pool now leaves out the cores of replicas, which adds to the history of its shares.
    let (stored, saved) =
        (fixture_text("format-1/cluster.toml"), sandbox.read_output("again.toml"));
    let is_new_history = |line: &&str| line.starts_with("  [\"0 ") && !stored.contains(line);
    assert_eq!(
        saved.split_inclusive('\n').filter(|line| !is_new_history(line)).collect::<String>(),
        stored
    );
    insta::assert_snapshot!(
        sandbox
            .allot(&["run", &cluster, "-c", "advance 1h; show history", "-c", LISTINGS])
            .ok()
            .out
    );
}

#[test]
fn a_format_1_script_runs() {
    let ran = Sandbox::new().allot(&[
        "run",
        &fixture("format-1/cluster.toml"),
        &fixture("format-1/script.allot"),
        "--csv",
        "-c",
        LISTINGS,
    ]);
    insta::assert_snapshot!(ran.ok().out);
}

#[test]
fn a_format_1_journal_is_recovered() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "state/allot/journals/old.journal",
        std::fs::read(fixture("format-1/starter.journal")).unwrap(),
    );
    Console::start(&sandbox, &["starter"])
        .send(":recover\r")
        .wait_for("made again")
        .send(":save c.toml\r")
        .wait_for("wrote c.toml");
    let saved = sandbox.read("c.toml");
    assert!(
        saved.contains("clock = 2026-01-01T00:00:30Z")
            && saved.contains("name = \"kept\"")
            && !saved.contains("undone"),
        "{saved}"
    );
}

/// What each scenario holds, and the answers that rest on the later keys.
const ADDITIONS: &str = "show nodes; show domains; show jobs; show shares; show quotas; show budgets; show machines; \
    show reservations; show partitions; show groups; show bills; when wide; when 102_1; sbatch --uid student -c 2 -t 10; \
    scenario bigger; show nodes; scenario 'old plan'; show nodes";

#[test]
fn a_cluster_with_every_later_key_opens_and_saves_back_unchanged() {
    let (sandbox, cluster) = (Sandbox::new(), fixture("format-1-additions/cluster.toml"));
    sandbox.allot(&["run", &cluster, "--save", "again.toml"]).ok();
    assert_eq!(sandbox.read_output("again.toml"), std::fs::read_to_string(&cluster).unwrap());
    insta::assert_snapshot!(sandbox.allot(&["run", &cluster, "--csv", "-c", ADDITIONS]).ok().out);
}

#[test]
fn a_journal_with_every_later_record_and_command_is_recovered() {
    let sandbox = Sandbox::new();
    sandbox.write("c.toml", fixture_text("format-1-additions/cluster.toml"));
    // A journal names its cluster by the whole path.
    let path = serde_json::to_string(&sandbox.path("c.toml").canonicalize().unwrap()).unwrap();
    let journal =
        fixture_text("format-1-additions/cluster.journal").replacen("\"/cluster.toml\"", &path, 1);
    sandbox.write("state/allot/journals/old.journal", journal);
    Console::start(&sandbox, &["c.toml"])
        .send(":recover\r")
        .wait_for("made again")
        .send(":save\r")
        .wait_for("wrote c.toml");
    insta::assert_snapshot!(sandbox.allot(&["run", "c.toml", "--csv", "-c", ADDITIONS]).ok().out);
}

#[test]
fn releasing_pending_pods_works_only_in_a_stored_script() {
    let sandbox = Sandbox::new();
    let node = "node = [{ name = 'n1', cores = 8, memory = '8G' }]";
    sandbox.write("c.toml", format!("{node}\njob = [{{ name = 'web', hold = true }}]"));
    sandbox.write("old.allot", "release web~pending\n");
    sandbox.allot(&["run", "c.toml", "old.allot"]).ok();
    assert_eq!(sandbox.ask("c.toml", "release web~pending")[0]["reason"], "not_found");
}

#[test]
fn a_stored_fit_with_keys_that_both_kinds_have_counts_domains() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "old.allot",
        "fit --priority 0\nfit --gpus 0 --storage 0\nfit --domain --priority 0\n",
    );
    let ran = sandbox.allot(&["run", "demo", "old.allot", "--json"]).ok();
    let count = |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["count"].as_u64();
    assert_eq!(ran.out.lines().map(count).collect::<Vec<_>>(), [Some(5); 3]);
    assert_eq!(sandbox.ask("demo", "fit --job --priority 0")[0]["count"], 64);
}
