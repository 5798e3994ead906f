//! `why`, `when` and `show jobs` on Slurm's queue: arrays, job names, and Slurm's own view.

use serde_json::{Value, json};

use crate::{Sandbox, fixture, row};

const NAME: &str = "=fit \u{1b}[2J model JobState=COMPLETED";

/// At 09:00, one job of array 410 runs until 10:00, and three more wait for its throttle.
fn queue() -> Sandbox {
    let common = "UserId=ada(1) Priority=9 Partition=batch NumNodes=1-1 NumCPUs=2 NumTasks=1 \
        CPUs/Task=2 MinMemoryNode=1G TimeLimit=02:00:00 SubmitTime=2026-09-07T07:30:00";
    let jobs = format!(
        "JobId=411 ArrayJobId=410 ArrayTaskId=3 JobName=sweep\n {common} JobState=RUNNING \
            RunTime=01:00:00 StartTime=2026-09-07T08:00:00 EndTime=2026-09-07T10:00:00 NodeList=n1\n \
            Nodes=n1 CPU_IDs=0-1 Mem=1024 GRES=\n\n\
        JobId=410 ArrayJobId=410 ArrayTaskId=5-9:2%1 JobName=sweep\n {common} JobState=PENDING \
            Reason=JobArrayTaskLimit StartTime=Unknown\n\n\
        JobId=420 JobName={NAME}\n OverSubscribe=NO {common} JobState=PENDING Reason=Resources \
            StartTime=2026-09-07T10:05:00\n"
    );
    let node = "NodeName=n1 CoresPerSocket=8 CPUAlloc=2 CPUTot=8 RealMemory=8192 AllocMem=1024 \
        Sockets=1 State=MIXED ThreadsPerCore=1 Partitions=batch\n";
    let config = std::fs::read_to_string(fixture("slurm-idle/config.txt")).unwrap();
    let (_, settings) = config.split_once('\n').unwrap();
    let sandbox = Sandbox::new();
    sandbox.write("in/jobs", jobs).write("in/nodes", node);
    sandbox.write(
        "in/partitions",
        "PartitionName=batch AllocNodes=ALL Default=YES Nodes=n1 State=UP\n",
    );
    sandbox.write("in/config", format!("Configuration data as of 2026-09-07T09:00:00\n{settings}"));
    sandbox.allot_after("export TZ=UTC", &["import", "slurm", "in", "-o", "s.toml"]).ok();
    sandbox
}

#[track_caller]
fn assert_says(answer: &Value, words: &str) {
    assert!(answer["message"].as_str().unwrap().contains(words), "{answer}");
}

#[test]
fn when_gives_each_job_of_an_array_its_own_start() {
    let answers = queue()
        .ask("s.toml", "finish 420; when 410_3; when 410; when 410_5; when 410_9; when 410_6");
    let hours: Vec<_> =
        answers[1..5].iter().map(|answer| &answer["start"].as_str().unwrap()[11..16]).collect();
    assert_eq!(answers[2]["nodes"], json!(["n1"]));
    assert_eq!(hours, ["08:00", "10:00", "10:00", "14:00"]);
    assert_says(&answers[2], "submitted, 410_5");
    assert_eq!(
        [&answers[4]["nodes"], &answers[5]["reason"]],
        [&json!(["n1"]), &json!("not_found")]
    );
}

#[test]
fn why_takes_an_array_whether_it_waits_or_runs() {
    let answers =
        queue().ask("s.toml", "why 410; why 410_7; why '410_[5-9]'; finish '410_[*'; why 410");
    for answer in &answers[..3] {
        assert_eq!(
            [&answer["obstacle"], &answer["slurm_reason"]],
            ["over_quota", "JobArrayTaskLimit"]
        );
        assert_says(answer, "Array 410 has 1 job running and 3 pending; 410_5 is next.");
    }
    assert_says(&answers[4], "410_3 (sweep)");
}

#[test]
fn slurms_own_reason_and_estimate_stand_beside_ours() {
    let answers = queue().ask("s.toml", "why 420; when 420");
    for answer in &answers {
        assert_eq!(
            [&answer["slurm_reason"], &answer["slurm_start"]],
            ["Resources", "2026-09-07T10:05:00Z"]
        );
        assert_says(
            answer,
            "Slurm gave the reason `Resources`, and expected the start at 2026-09-07 10:05",
        );
    }
    assert_eq!(answers[1]["start"], "2026-09-07T10:00:00Z");
}

#[test]
fn the_queue_shows_names_as_text_the_time_waited_and_the_real_reason() {
    let sandbox = queue();
    let jobs = &sandbox.ask("s.toml", "show jobs")[0];
    assert_eq!(row(jobs, "420")["job_name"], NAME.replace('\u{1b}', "\u{fffd}"));
    assert_eq!(
        [&row(jobs, "420")["waited"], &row(jobs, "410_3")["waited"]],
        [&json!(5400), &Value::Null]
    );
    let text = sandbox.allot(&["run", "s.toml", "-c", "show jobs"]).ok().out;
    let line = text.lines().find(|line| line.starts_with("420")).unwrap();
    for words in ["=fit \u{fffd}[2J", "1h30m", "no capacity", "Resources"] {
        assert!(line.contains(words), "{text}");
    }
}
