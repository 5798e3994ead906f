//! Slurm's limits on minutes and on billing.

use crate::Sandbox;
use crate::sbatch::{outcomes, snapshot};

/// One large node, with more keys for its scheduler, for the QOS `normal`, and for one quota. A
/// CPU with its memory is billed 2.
fn site(scheduler: &str, qos: &str, quota: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        "s.toml",
        format!(
            r#"
            node = [{{ name = "n1", cores = 64, memory = "1T", tags = ["batch"] }}]
            scheduler = [{{ name = "default", default_memory = "4G/cpu"{scheduler} }}]
            partition = [{{ name = "batch", default = true, billing = {{ cpu = 1, mem = 0.25 }} }}]
            qos = [{{ name = "normal"{qos} }}]
            quota = [{{ name = "budget", qos = "normal", {quota} }}]
            "#
        ),
    );
    sandbox
}

const SAFE: &str = ", safe_limits = true";
const BUDGET: &str = "minutes = { billing = 1000 }, used_minutes = { billing = 400 }";

/// The outcome of the last command, and its first caveat.
fn after(sandbox: &Sandbox, commands: &str) -> String {
    let answer = sandbox.ask("s.toml", commands).pop().unwrap();
    let words = [&answer["outcome"], &answer["unsure"][0]["rule"]];
    words.iter().filter_map(|word| word.as_str()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_safe_budget_must_last_to_the_time_limit() {
    let jobs = ["ada -c 3 -t 100", "ada -c 3 -t 101"];
    assert_eq!(outcomes(&site(SAFE, "", BUDGET), &jobs), ["runs", "waits over_quota"]);
    assert_eq!(outcomes(&site("", "", BUDGET), &jobs), ["runs", "runs"]);
    let largest = format!(r#"{SAFE}, billing = "largest""#);
    assert_eq!(outcomes(&site(&largest, "", BUDGET), &jobs), ["runs", "runs"]);

    let spent = "minutes = { billing = 1000 }, used_minutes = { billing = 1000 }";
    assert_eq!(outcomes(&site("", "", spent), &["ada -t 1"]), ["waits over_quota"]);
    assert_eq!(outcomes(&site("", ", usage_factor = 0", spent), &["ada -t 1"]), ["runs"]);
    let halved = ", usage_factor = 0.5, usage_factor_safe = true";
    assert_eq!(outcomes(&site(SAFE, halved, BUDGET), &["ada -c 3 -t 200"]), ["runs"]);
}

#[test]
fn deny_on_limit_rejects_only_a_job_that_is_larger_than_the_whole_budget() {
    let sandbox = site(SAFE, ", deny_on_limit = true", BUDGET);
    assert_eq!(
        outcomes(&sandbox, &["ada -t 500", "ada -t 501"]),
        ["waits over_quota", "rejected over_quota"]
    );
}

#[test]
fn used_minutes_stay_spent_and_running_minutes_come_back() {
    let first = "sbatch --apply -t 200";
    let budget = site(SAFE, "", BUDGET);
    for wait in ["advance 1m", "advance 1d"] {
        assert_eq!(after(&budget, &format!("{first}; {wait}; sbatch -t 120")), "waits");
        assert_eq!(after(&budget, &format!("{first}; {wait}; sbatch -t 80")), "runs");
    }
    let running = site("", "", "run_minutes = { cpu = 300 }");
    assert_eq!(after(&running, &format!("{first}; sbatch -t 150")), "waits");
    assert_eq!(after(&running, &format!("{first}; advance 1h; sbatch -t 150")), "runs");
}

#[test]
fn only_a_job_at_the_edge_of_a_budget_is_unsure() {
    let running = site("", "", "run_minutes = { cpu = 300 }");
    let answers = [90, 99, 101, 110]
        .map(|minutes| after(&running, &format!("sbatch --apply -t 200; sbatch -t {minutes}")));
    assert_eq!(answers, ["runs", "runs minutes", "waits minutes", "waits"]);

    let decaying = site(&format!(r#"{SAFE}, half_life = "1h""#), "", BUDGET);
    let answers = [305, 330].map(|minutes| after(&decaying, &format!("sbatch -t {minutes}")));
    assert_eq!(answers, ["waits minutes", "waits"]);
}

#[test]
fn billing_wall_time_and_minimums_are_limits_too() {
    let jobs = ["ada -c 2 -t 60", "ada -c 3 -t 61"];
    for quota in [
        "resources = { billing = 5 }",
        "minutes = { wall = 60 }",
        r#"each = "job", minutes = { cpu = 120 }"#,
    ] {
        assert_eq!(
            outcomes(&site(SAFE, "", quota), &jobs),
            ["runs", "waits over_quota"],
            "{quota}"
        );
    }
    let least = site("", ", least = { cpu = 3 }", "jobs = 9");
    assert_eq!(outcomes(&least, &jobs), ["waits under_minimum", "runs"]);
}

#[test]
fn an_import_reads_budgets_with_their_use() {
    let sandbox = snapshot(&[
        ("associations,limits,qos", "associations,limits,qos,safe"),
        ("|0.000000|", "|1.000000|"),
        ("PreemptMode=OFF", "PreemptMode=OFF TRESBillingWeights=CPU=2.0,Mem=0.25G"),
        ("GrpTRES=cpu=16(12),", "GrpTRESMins=cpu=N(7),billing=9000000(8999000)\n GrpTRES="),
    ]);
    let file = sandbox.read("s.toml");
    for line in ["used_minutes = { billing = 8999000 }", "billing = { cpu = 2, mem = 0.25 }"] {
        assert!(file.contains(line), "{line}");
    }
    assert_eq!(outcomes(&sandbox, &["ivo -t 600", "cleo -t 30"]), ["waits over_quota", "runs"]);
}

#[test]
fn a_budget_whose_use_was_not_read_is_unsure() {
    let sandbox = snapshot(&[(
        "normal|0|00:00:00|||cluster|||0.000000||",
        "normal|0|00:00:00|||cluster|||1.000000||cpu=9000000",
    )]);
    assert_eq!(outcomes(&sandbox, &["cleo -t 30"]), ["runs other_limits"]);
}
