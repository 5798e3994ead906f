//! Slurm's preemption: which jobs make room for another, and what becomes of them.

use serde_json::{Value, json};

use crate::sbatch::{outcomes, snapshot};
use crate::{Sandbox, row, rows};

/// Two nodes of 4 CPUs. `kept` cannot be preempted, and `scheduler` and `low` get more keys.
fn site(scheduler: &str, low: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        "c.toml",
        format!(
            r#"
            node = [
                {{ name = "n1", cores = 4, memory = "8G", tags = ["high", "low"] }},
                {{ name = "n2", cores = 4, memory = "8G", tags = ["high", "low"] }},
            ]
            group = [{{ name = "default", queueing = "conservative" }}]
            scheduler = [{{ name = "default", default_memory = "1G/cpu", preempt_by = "partition"{scheduler} }}]
            partition = [
                {{ name = "high", tier = 2, default = true, default_time = "1h" }},
                {{ name = "low", default_time = "2h", {low} }},
            ]
            "#
        ),
    );
    sandbox
}

const FULL: &str = "submit kept --sbatch '-c 4 -w n1 -t 30'; \
    submit a --sbatch '-p low -c 1 -w n2'; submit b --sbatch '-p low -c 3 -w n2'";

fn last(sandbox: &Sandbox, commands: &str) -> Value {
    sandbox.ask("c.toml", &format!("{FULL}; {commands}")).pop().unwrap()
}

#[test]
fn a_higher_tier_preempts_no_more_jobs_than_it_needs() {
    let sandbox = site("", r#"preempt_mode = "requeue""#);
    for (cpus, victims) in [(1, json!(["a"])), (3, json!(["b"])), (4, json!(["a", "b"]))] {
        let answer = last(&sandbox, &format!("sbatch -c {cpus}"));
        assert_eq!((&answer["outcome"], &answer["victims"]), (&json!("runs"), &victims));
        assert_eq!((&answer["victims_are_sure"], answer.get("unsure")), (&json!(true), None));
    }
    let answer = last(&sandbox, "sbatch -c 3");
    assert!(answer["message"].as_str().unwrap().contains("job b, on n2, is requeued"), "{answer}");

    for spared in ["sbatch -p low", "finish kept; sbatch -c 4"] {
        assert_eq!(last(&sandbox, spared).get("victims"), None, "{spared}");
    }
    assert_eq!(last(&site("", r#"preempt_mode = "off""#), "sbatch")["outcome"], "waits");
}

#[test]
fn a_choice_of_victims_leaves_the_outcome_sure() {
    let sandbox = site("", r#"preempt_mode = "cancel""#);
    let other = "finish kept; submit c --sbatch '-p low -c 4'";
    let answer = last(&sandbox, &format!("{other}; sbatch -c 4"));
    assert_eq!((&answer["outcome"], answer.get("unsure")), (&json!("runs"), None));
    assert_eq!(answer["victims_are_sure"], false);
    let applied = last(&sandbox, &format!("{other}; sbatch --apply -c 4"));
    assert_eq!((&applied["assumes"][0]["rule"], applied.get("unsure")), (&json!("victims"), None));
}

#[test]
fn the_later_jobs_of_an_array_name_their_victims_too() {
    let sandbox = site("", r#"preempt_mode = "cancel""#);
    let answer = last(&sandbox, "finish a; sbatch --array=1-2");
    assert_eq!(answer["victim_modes"], json!({"b": "cancel"}));
}

#[test]
fn a_victim_is_cancelled_or_requeued_when_the_job_is_applied() {
    let cancels = site("", r#"preempt_mode = "cancel""#);
    assert_eq!(last(&cancels, "sbatch --apply -c 3")["victims"], json!(["b"]));
    let jobs = last(&cancels, "sbatch --apply -c 3; show jobs");
    assert!(rows(&jobs).all(|job| job["name"] != "b") && row(&jobs, "new1")["running"] == 1);

    // The requeued job asked for n2, so it waits for the job that preempted it.
    let requeues = site("", r#"preempt_mode = "requeue""#);
    let when = last(&requeues, "sbatch --apply -c 3; when b");
    assert_eq!(when["start"], "2026-01-01T01:00:00Z");
    let refuses = site(", requeues = false", r#"preempt_mode = "requeue""#);
    assert_eq!(last(&refuses, "sbatch -c 3")["victim_modes"], json!({"b": "cancel"}));
}

#[test]
fn a_suspended_job_keeps_its_memory() {
    let sandbox = site("", r#"preempt_mode = "suspend""#);
    assert_eq!(last(&sandbox, "sbatch -c 3 --mem=4G")["victim_modes"], json!({"b": "suspend"}));
    assert_eq!(last(&sandbox, "sbatch -c 3 --mem=5G")["outcome"], "waits");
    let nodes = last(&sandbox, "sbatch --apply -c 3 --mem=4G; show nodes");
    assert_eq!(row(&nodes, "n2")["memory_used"], 8u64 << 30);
    let after = last(&sandbox, "sbatch --apply -c 3 --mem=4G; finish new1; sbatch -p low");
    assert_eq!(after["unsure"][0]["rule"], "suspended");
}

#[test]
fn a_grace_time_or_an_exemption_puts_the_start_off() {
    let graceful = site("", r#"preempt_mode = "cancel", grace = "5m""#);
    let answer = last(&graceful, "sbatch -c 3");
    let fields = ["outcome", "obstacle", "start"].map(|field| answer[field].as_str().unwrap());
    assert_eq!(fields, ["waits", "grace", "2026-01-01T00:05:00Z"]);

    let exempt = site(r#", preempt_exempt = "10m""#, r#"preempt_mode = "cancel""#);
    let answer = last(&exempt, "sbatch -c 3");
    assert_eq!((&answer["outcome"], &answer["victims"]), (&json!("waits"), &json!(["b"])));
    assert_eq!(answer["start"], "2026-01-01T00:10:00Z");
    assert_eq!(last(&exempt, "sbatch --apply -c 3; advance 9m").get("victims"), None);
    assert_eq!(last(&exempt, "sbatch --apply -c 3; advance 11m")["victims"], json!(["b"]));
}

#[test]
fn why_and_when_name_the_victims_of_a_later_start() {
    let sandbox = site("", r#"preempt_mode = "requeue""#);
    for question in ["why", "when"] {
        let answer = last(&sandbox, &format!("sbatch --apply -N 2 -c 1; {question} new1"));
        assert_eq!(answer["victims"], json!(["a"]), "{question}");
        assert!(answer["message"].as_str().unwrap().contains("00:30"), "{answer}");
    }
}

#[test]
fn an_import_reads_preemption_by_partition() {
    let sandbox = snapshot(&[
        ("preempt/none", "preempt/partition_prio\nPreemptMode = REQUEUE\nJobSubmitPlugins = lua"),
        ("PreemptMode=OFF", "PreemptMode=REQUEUE"),
        (
            "PartitionName=bigmem",
            "PartitionName=urgent Nodes=cn01 PriorityTier=9 PreemptMode=OFF State=UP\n\nPartitionName=bigmem",
        ),
    ]);
    let answer = &sandbox.ask("s.toml", "sbatch --uid cleo -p urgent -t 30")[0];
    assert_eq!((&answer["outcome"], answer.get("unsure")), (&json!("runs"), None));
    assert_eq!(answer["victim_modes"], json!({"12": "requeue"}));
    let last_line = answer["message"].as_str().unwrap().lines().last().unwrap();
    assert!(last_line.starts_with("assumes that the site's submit plugin"), "{answer}");
}

#[test]
fn a_suspended_job_in_a_snapshot_leaves_its_users_jobs_unsure() {
    let sandbox = snapshot(&[("JobState=RUNNING", "JobState=SUSPENDED")]);
    assert_eq!(outcomes(&sandbox, &["cleo -w cn05 -t 5"]), ["runs suspended"]);
}

#[test]
fn gang_scheduling_lets_partitions_of_one_tier_share_cpus() {
    let outcome = |tier: u64| {
        let other = format!(
            "PartitionName=other Nodes=cn01 PriorityTier={tier} PreemptMode=OFF State=UP\n\nPartitionName=bigmem"
        );
        let sandbox = snapshot(&[
            ("preempt/none", "preempt/partition_prio\nPreemptMode = GANG,SUSPEND"),
            ("PreemptMode=OFF", "PreemptMode=GANG,SUSPEND"),
            ("PartitionName=bigmem", &other),
        ]);
        outcomes(&sandbox, &["cleo -p other -t 30"]).remove(0)
    };
    assert_eq!([outcome(1), outcome(2)], ["waits no_capacity oversubscription", "runs"]);
}

#[test]
fn an_import_reads_preemption_by_qos() {
    let answer = |normal: &str| {
        let sandbox = snapshot(&[
            ("preempt/none", "preempt/qos\nPreemptMode = REQUEUE"),
            ("long|0|00:00:00||", "long|0|00:00:00|normal|"),
            ("normal|0|00:00:00|||cluster", normal),
        ]);
        sandbox.ask("s.toml", "sbatch --uid cleo -q long -w cn01 -t 30").remove(0)
    };
    assert_eq!(answer("normal|0|00:00:00|||cluster")["victim_modes"], json!({"12": "requeue"}));
    assert_eq!(answer("normal|0|00:00:00|||cancel")["victim_modes"], json!({"12": "cancel"}));
    assert_eq!(answer("normal|0|00:02:00|||cluster")["obstacle"], "grace");
    assert_eq!(answer("normal|0|00:00:00||01:00:00|cluster")["outcome"], "waits");
}
