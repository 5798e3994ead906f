//! Logs of jobs as sites keep them, and replays beside the waits that the logs recorded.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::{Sandbox, row};

/// One node of 8 cores, 64 GiB and a GPU, and a log. In the log, `@` stands for a date and `T`.
fn with_log(log: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let cluster = "node = [{ name = 'n1', cores = 8, memory = '64G', gpus = 1 }]
        group = [{ name = 'default', queueing = 'backfill' }]";
    sandbox.write("c.toml", cluster).write("log", log.replace('@', "2025-03-04T"));
    sandbox
}

fn replay(log: &str) -> Value {
    with_log(log).ask("c.toml", "replay log").remove(0)
}

/// Checks that the log has two jobs and nothing else, of which the second waits this long.
#[track_caller]
fn assert_second_waits(log: &str, seconds: u64) -> Value {
    let answer = replay(log);
    let figures = [&answer["jobs"], &answer["dropped"], &answer["max_wait"]];
    assert_eq!(figures, [2, 0, seconds], "{log}\n{answer}");
    answer
}

/// A log of two jobs that are submitted together, and have the same cells under these titles.
fn twins(titles: &str, cells: &str) -> String {
    format!("JobID|Submit|{titles}\n1|@08:00:00|{cells}\n2|@08:00:00|{cells}\n")
}

fn rules(answer: &Value) -> Vec<&str> {
    let caveats = answer["unsure"].as_array().into_iter().flatten();
    caveats.map(|caveat| caveat["rule"].as_str().unwrap()).collect()
}

#[test]
fn any_separator_is_read_even_where_a_name_or_a_list_holds_it() {
    let rows = [
        "JobID~JobName~Account~Submit~Elapsed~ReqTRES~AllocTRES~NodeList~Constraints",
        "1~sort~count~lab~@08:00:00~01:00:00~cpu=1,mem=1G~cpu=1,mem=60G~n[1,3]~a~b",
        "2~two\nlines~lab~@08:00:00~01:00:00~cpu=1,mem=1G~cpu=1,mem=60G~n1~last\nline ~ too",
    ];
    for separator in ["|", "\t", ",", ";", "^|^"] {
        for end in ["\n", "~\n", "\r\n"] {
            let log = (rows.join(end) + end).replace('~', separator);
            assert_eq!(row(&assert_second_waits(&log, 3600), "lab")["jobs"], 2, "{log}");
        }
    }
    let quoted = "\"JobID\",\"Submit\",\"Elapsed\",\"AllocTRES\"
1,@08:00:00,10:00,\"cpu=8,mem=1G\"\n2,@08:00:00,10:00,\"cpu=8,mem=1G\"";
    assert_second_waits(quoted, 600);
}

#[test]
fn padded_columns_are_read_unless_they_cut_the_resources_short() {
    let log = "\
JobID           JobName              Submit    Elapsed  AllocTRES \n\
------------ ---------- ------------------- ---------- ---------- \n\
1                my job @08:00:00   00:10:00      cpu=8 \n\
1.batch           batch @08:00:00   00:10:00      cpu=8 \n\
2                       @08:00:00   00:10:00      cpu=8 \n";
    assert_second_waits(log, 600);
    with_log(&log.replace("     cpu=8", "cpu=8,mem+"))
        .allot(&["run", "c.toml", "-c", "replay log"])
        .complains("line 3: sacct cut its resources short");
}

#[test]
fn a_run_time_comes_from_whichever_columns_the_log_has() {
    for (titles, cells) in [
        ("ElapsedRaw", "1800"),
        ("Start|End|Elapsed", "@08:00:00|@14:00:00|00:30:00"),
        ("Start|End|Suspended", "@08:00:00|@14:00:00|05:30:00"),
        ("Start|End|Elapsed", "@08:00:00|Unknown|00:30:00"),
        ("Start|End", "1741075200|1741077000"),
        ("Start|End", "2025-10-26T02:40:00|2025-10-26T02:10:00"),
        ("Elapsed|TimelimitRaw", "00:31:00|30"),
        ("Elapsed|Timelimit", "00:30:00|Partition_Limit"),
    ] {
        assert_second_waits(&twins(&format!("{titles}|NCPUS"), &format!("{cells}|8")), 1800);
    }
}

#[test]
fn local_times_are_in_the_clusters_zone() {
    let sandbox = with_log(&twins("Start|End|NCPUS", "2025-03-30T01:45:00|2025-03-30T03:15:00|8"));
    let cluster = sandbox.read("c.toml") + "\ncluster.time_zone = 'Europe/Oslo'";
    assert_eq!(sandbox.write("c.toml", cluster).ask("c.toml", "replay log")[0]["max_wait"], 1800);
}

#[test]
fn a_size_comes_from_whichever_columns_the_log_has() {
    for (titles, cells, wait) in [
        ("AllocCPUS|ReqMem", "2|30G", 0),
        ("AllocCPUS|ReqMem", "2|30Gc", 600),
        ("AllocCPUS|ReqMem|NNodes", "2|30Gn|1", 0),
        ("AllocCPUS|ReqMem|NNodes", "2|16.50Gn|2", 600),
        ("AllocCPUS|ReqMem", "2|0?", 0),
        ("ReqTRES", "cpu=1,gres/gpu=1", 600),
        ("ReqTRES|AllocCPUS", "cpu=1|8", 600),
        ("ReqCPUS|AllocGRES", "1|gpu:1", 600),
    ] {
        assert_second_waits(&twins(&format!("Elapsed|{titles}"), &format!("10:00|{cells}")), wait);
    }
}

#[test]
fn a_job_with_no_time_limit_is_not_backfilled() {
    for (limit, total_wait) in [("10", 3600), ("UNLIMITED", 3600 + 7200)] {
        let log = format!(
            "JobID|Submit|ElapsedRaw|TimelimitRaw|NCPUS
1|@08:00:00|3600|60|4\n2|@08:00:00|3600|60|8\n3|@08:00:00|600|{limit}|4"
        );
        assert_eq!(replay(&log)["mean_wait"], f64::from(total_wait) / 3.0);
    }
}

#[test]
fn a_job_arrives_when_it_is_eligible() {
    for (title, first, second) in
        [("Eligible", "Unknown", "@08:50:00"), ("Planned", "00:00", "10:00")]
    {
        let log = format!(
            "JobID|Submit|{title}|Start|Elapsed|NCPUS
1|@08:00:00|{first}|@08:00:00|01:00:00|8\n2|@08:00:00|{second}|@09:00:00|01:00:00|8"
        );
        assert_eq!(assert_second_waits(&log, 600)["recorded_max_wait"], 600);
    }
}

#[test]
fn outputs_that_overlap_count_each_run_once() {
    let log = "$ sacct -P -o JobID,Submit,Start,End,NCPUS
JobID|Submit|Start|End|NCPUS
1|@08:00:00|@08:00:00|Unknown|8
2|@08:00:00|Unknown|Unknown|8

NCPUS|JobID|Submit|Start|End
8|1|@08:00:00|@08:00:00|@09:00:00
8|2|@08:00:00|@09:00:00|@10:00:00
8|2|@08:00:00|@09:00:00|@10:00:00
";
    assert_second_waits(log, 3600);
    // Job 2 is requeued, job 3 is cancelled before it starts, and job 4 has not ended.
    let more = "8|2|@08:00:00|@10:00:00|@11:00:00\n0|3|@09:00:00|None|@09:30:00
8|4|@11:00:00|@11:00:00|Unknown\n8|5|@11:30:00|@12:00:00|@13:00:00";
    let answer = replay(&format!("{log}{more}"));
    assert_eq!([&answer["jobs"], &answer["dropped"], &answer["recorded_max_wait"]], [5, 1, 3600]);
}

#[test]
fn a_bad_row_is_counted_and_named() {
    let log = twins("Elapsed|NCPUS|JobName", "10:00|8|a") + "3|yesterday|10:00|8|a\n4|@08:0";
    let answer = replay(&log);
    assert_eq!([&answer["jobs"], &answer["dropped"], &answer["bad_rows"]], [2, 2, 2]);
    assert_eq!(
        answer["first_bad_rows"][1],
        json!({"line": 5, "cause": "it has 2 of the 5 fields"})
    );
    assert_eq!(rules(&answer), ["bad_rows"]);
    let text = with_log(&log).allot(&["run", "c.toml", "-c", "replay log"]).ok().out;
    assert!(text.contains("line 4: Submit: `yesterday` is not a time"), "{text}");

    let answer = replay(&("1 0 -1 100 6 -1 -1 -1 -1\n".repeat(30) + "2 10 -1"));
    assert_eq!([&answer["jobs"], &answer["first_bad_rows"][0]["line"]], [30, 31]);
    assert!(rules(&answer).is_empty());
}

#[test]
fn a_log_with_no_readable_job_is_refused_with_the_cause() {
    for (log, cause) in [
        ("JobID|Start|End|NCPUS\n1|@08:00:00|@09:00:00|8", "no column for Submit"),
        ("JobID|Submit|Elapsed\n1|@08:00:00|10:00", "no column for AllocTRES"),
        ("1|@08:00:00|10:00|8", "from `sacct -P -a"),
    ] {
        with_log(log).allot(&["run", "c.toml", "-c", "replay log"]).complains(cause);
    }
}

#[test]
fn a_preempted_job_counts_once_with_or_without_its_summary() {
    let parts = "1 0 0 1000 8 -1 -1 8 7200 -1 2\n1 -1 50 800 8 -1 -1 8 7200 -1 3\n";
    let next = "2 1 0 10 8 -1 -1 8 10 -1 1\n";
    for summary in ["", "1 0 0 1800 8 -1 -1 8 7200 -1 1\n"] {
        assert_second_waits(&format!("{summary}{parts}{next}"), 1799);
    }
}

#[test]
fn gzip_is_known_by_its_content_and_may_have_several_parts() {
    let packed = |id| {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        writeln!(encoder, "{id} 0 -1 100 8 -1 -1 8 100").unwrap();
        encoder.finish().unwrap()
    };
    let sandbox = with_log("");
    let bytes = [packed(1), packed(2)].concat();
    assert_eq!(sandbox.write("log", &bytes).ask("c.toml", "replay log")[0]["max_wait"], 100);
    let cut = sandbox.write("log", &bytes[..bytes.len() - 10]);
    cut.allot(&["run", "c.toml", "-c", "replay log"]).complains("cannot unpack log");
}

/// Five jobs that came together, and really ran one after the other, each for an hour.
fn one_after_another(processors: u64) -> String {
    (0..5).map(|job| format!("{job} 0 {} 3600 {processors} -1 -1 -1 3600\n", job * 3600)).collect()
}

#[test]
fn a_replay_far_from_the_record_makes_all_that_rests_on_it_unsure() {
    let sandbox = with_log(&one_after_another(1));
    let answers = sandbox.ask(
        "c.toml",
        "replay log; grow --like n1 --wait 10m; scenario b; node add m --like n1; compare; report r.md",
    );
    assert_eq!(
        [&answers[0]["mean_wait"], &row(&answers[0], "1")["recorded_mean_wait"]],
        [0.0, 7200.0]
    );
    for answer in [&answers[0], &answers[1], &answers[4]] {
        assert_eq!(rules(answer), ["recorded_waits"]);
        assert_eq!(answer["recorded_mean_wait"], 7200.0);
        assert!(answer["likely_cause"].as_str().unwrap().contains("only 12% of the processors"));
    }
    assert!(sandbox.read("r.md").contains("The log recorded 2h, and at most 4h"));
}

#[test]
fn more_nodes_rightly_give_shorter_waits() {
    let script =
        "node add m[1-4] --like n1; replay log; grow --like n1 --wait 10m; scenario b; compare";
    let answers = with_log(&one_after_another(8)).ask("c.toml", script);
    assert_eq!([&answers[1]["mean_wait"], &answers[1]["recorded_mean_wait"]], [0.0, 7200.0]);
    assert!(answers.iter().all(|answer| rules(answer).is_empty()), "{answers:?}");

    // A log that states its machine's size is checked on that, whatever cluster is open.
    let answer = replay(&format!("; MaxProcs: 1\n{}", one_after_another(1)));
    assert!(answer["mean_wait"] == 0.0 && rules(&answer).is_empty());
}

#[test]
fn a_log_from_a_larger_cluster_is_unsure_until_the_nodes_are_added() {
    let log = "1 0 0 3600 8 -1 -1 8 3600\n".repeat(3);
    let answers = with_log(&log).ask("c.toml", "replay log; node add m[1-2] --like n1; replay log");
    assert!(answers[0]["likely_cause"].as_str().unwrap().contains("up to 24 processors"));
    assert!(rules(&answers[2]).is_empty());
}

#[test]
fn a_smaller_mismatch_makes_a_purchase_unsure_only_if_it_could_miss_the_target() {
    // The replay gives 1h, and the log recorded 2h.
    let log = "1 0 3600 7200 8 -1 -1 8 7200\n2 0 10800 7200 8 -1 -1 8 7200";
    let script = "replay log; grow --like n1 --wait 90m; grow --like n1 --wait 3h";
    let answers = with_log(log).ask("c.toml", script);
    assert_eq!([0, 1, 2].map(|at| rules(&answers[at]).len()), [0, 1, 0]);
}
