//! Queues in time, reservations, `when` and `replay`.

use serde_json::{Value, json};

use crate::{Sandbox, row};

fn with(queueing: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let nodes = "node = [{ name = 'n[1-2]', cores = 4, memory = '64G', price = 1 }]";
    sandbox.write(
        "c.toml",
        format!("{nodes}\ngroup = [{{ name = 'default', queueing = '{queueing}' }}]"),
    );
    sandbox
}

/// The time of day of each `when` among the commands.
fn starts(sandbox: &Sandbox, commands: &str) -> Vec<String> {
    let time = |answer: Value| {
        Some(answer.get("start")?.as_str().map_or("never", |start| &start[11..16]).to_owned())
    };
    sandbox.ask("c.toml", commands).into_iter().filter_map(time).collect()
}

#[test]
fn each_queueing_protects_whom_it_says() {
    let script = "submit a --cores 1 --count 6 --together --duration 1h; submit b --cores 1 --count 4 --together --duration 1h --queue;
        submit c --cores 1 --count 8 --together --duration 1h --queue; submit d --cores 1 --duration 3h --queue;
        submit e --cores 1 --duration 30m --queue; when b; when c; when d; when e";
    for (queueing, expected) in [
        ("greedy", ["01:00", "03:00", "00:00", "00:00"]),
        ("strict", ["01:00", "02:00", "03:00", "03:00"]),
        ("backfill", ["01:00", "03:00", "00:00", "00:00"]),
        ("conservative", ["01:00", "02:00", "03:00", "00:00"]),
    ] {
        assert_eq!(starts(&with(queueing), script), expected, "{queueing}");
    }
}

#[test]
fn a_job_that_has_room_but_must_give_way_is_refused_and_not_counted_as_fitting() {
    let script = "submit a --cores 3 --count 2 --duration 1h; submit wide --cores 4 --count 2 --gang --queue;
        submit long --cores 1; fit --cores 1; fit --cores 1 --estimate 1h";
    let answers = with("backfill").ask("c.toml", script);
    assert_eq!(
        [&answers[2]["reason"], &answers[3]["count"], &answers[4]["count"]],
        [&json!("queued"), &json!(0), &json!(2)]
    );
}

#[test]
fn what_no_node_could_take_blocks_nobody_and_never_starts() {
    assert_eq!(
        starts(
            &with("strict"),
            "submit huge --cores 9 --queue; submit a --cores 1; when huge; when a"
        ),
        ["never", "00:00"]
    );
}

#[test]
fn a_job_arrives_at_its_time_also_after_a_save() {
    let sandbox = with("backfill");
    sandbox.ask("c.toml", "submit a --cores 1 --arrives 2026-01-01T05:00:00Z; save");
    assert_eq!(starts(&sandbox, "when a; advance 6h; when a"), ["05:00", "05:00"]);
}

#[test]
fn a_reservation_keeps_others_out_and_its_own_jobs_in() {
    for queueing in ["greedy", "conservative"] {
        let sandbox = with(queueing);
        sandbox.ask(
            "c.toml",
            "reservation add r --nodes n[1-2] --from 2026-01-01T02:00:00Z --to 2026-01-01T04:00:00Z; save",
        );
        let script = "submit long --cores 1 --duration 3h --queue; submit short --cores 1 --duration 2h;
            submit own --cores 4 --duration 1h --reservation r --queue; submit over --cores 1 --duration 3h --reservation r --queue;
            when long; when short; when own; when over";
        assert_eq!(starts(&sandbox, script), ["04:00", "00:00", "02:00", "never"]);
        assert_eq!(sandbox.ask("c.toml", "submit endless --cores 1")[0]["reason"], "reserved");
    }
}

#[test]
fn reserved_cores_are_counted_apart() {
    let script =
        "reservation add r --nodes n1 --cores 3; fit --cores 1; fit --cores 1 --reservation r;
        submit own --cores 2 --reservation r; fit --cores 1";
    let answers = with("greedy").ask("c.toml", script);
    assert_eq!([1, 2, 4].map(|at| &answers[at]["count"]), [5, 3, 5]);
}

#[test]
fn a_node_is_empty_when_its_last_task_ends() {
    let answers = with("greedy")
        .ask("c.toml", "submit a --cores 1 --count 2 --duration 90m; when n1; submit b --cores 1 --count 2; when n1");
    assert_eq!([&answers[1]["empty"], &answers[3]["obstacle"]], ["2026-01-01T01:30:00Z", "no_end"]);
}

/// A job that runs 100 s on 6; then one on 8, a long and a short one on 2, and two that are
/// dropped.
const LOG: &str = "; a comment\n1 0 -1 100 6 -1 -1 -1 -1 -1 1 7 -1\n2 10 -1 100 1 -1 -1 8 100 -1 1 7 -1\n3 20 -1 900 2 -1 -1 2 500 -1 1 8 -1
4 20 -1 50 2 -1 -1 2 50 -1 1 8 -1\n5 30 -1 0 2 -1 -1 2 50 -1 1 8 -1\n6 30 -1 10 9 -1 -1 9 50 -1 1 8 -1\n";

#[test]
fn a_log_waits_as_its_queueing_says() {
    for (queueing, waits) in [
        ("strict", 90 + 180 + 180),
        ("backfill", 90 + 180),
        ("conservative", 90 + 180),
        ("greedy", 510 + 80),
    ] {
        let answer = &with(queueing).write("log.swf", LOG).ask("c.toml", "replay log.swf")[0];
        assert_eq!([&answer["jobs"], &answer["dropped"]], [4, 2]);
        assert_eq!(answer["mean_wait"], f64::from(waits) / 4.0, "{queueing}");
    }
}

#[test]
fn compare_and_grow_use_the_log_that_was_replayed() {
    let script = "replay log.swf; scenario b; node add m[1-3] --like n1; compare; scenario main; grow --like n1 --wait 0s";
    let answers = with("strict")
        .write("log.swf", LOG.replace("10 9 -1 -1 9", "10 0 -1 -1 0"))
        .ask("c.toml", script);
    assert_eq!(
        [&row(&answers[3], "main")["mean_wait"], &row(&answers[3], "b")["mean_wait"]],
        [112.5, 0.0]
    );
    assert_eq!(row(&answers[5], "n1")["count"], 3);
}

#[test]
fn compare_and_grow_do_not_hide_jobs_that_are_too_wide() {
    let script =
        "replay log.swf; grow --like n1 --wait 1h; scenario b; node add m --like n1; compare";
    let sandbox = with("strict");
    let answers = sandbox.write("log.swf", LOG).ask("c.toml", script);
    assert_eq!([&row(&answers[1], "n1")["count"], &row(&answers[1], "n1")["too_wide"]], [0, 1]);
    assert_eq!(answers[4]["best"], "b");
    sandbox.allot(&["run", "c.toml", "-c", "grow log.swf --like n1"]).complains("--wait");
}

#[test]
fn sacct_is_read_without_its_steps_and_memory_counts() {
    let job = |id| {
        format!(
            "{id}|physics|2026-01-01T00:00:00|2026-01-01T01:00:00|2026-01-01T01:10:00|UNLIMITED|cpu=1,mem=100G\n"
        )
    };
    let log = [
        "JobID|Account|Submit|Start|End|Timelimit|AllocTRES\n".into(),
        job("1"),
        job("1.batch"),
        job("2"),
    ]
    .concat();
    let answer = &with("backfill").write("log", log).ask("c.toml", "replay log")[0];
    assert_eq!(
        [&answer["jobs"], &answer["max_wait"], &row(answer, "physics")["jobs"]],
        [2, 600, 2]
    );
    let without_ids = "Submit|Elapsed|Timelimit|NCPUS\n2026-01-01T00:00:00|10:00|20:00|1\n2026-01-01T00:00:00|10:00||1\n";
    assert_eq!(
        with("backfill").write("log", without_ids).ask("c.toml", "replay log")[0]["jobs"],
        1
    );
}

#[test]
fn a_job_that_goes_while_it_is_pending_or_to_come_leaves_the_queue() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.ask("slurm", "delete 107; sbatch --uid stars -c 2")[1]["outcome"], "runs");
    assert!(sandbox.ask("slurm", "quota add q --cores 200; fit --cores 1")[1]["count"].is_u64());
    let later = with("greedy")
        .ask("c.toml", "submit j --arrives 2026-01-01T01:00:00Z; delete j; advance 2h");
    assert_eq!(later[2]["events"], json!([]));
}
