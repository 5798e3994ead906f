//! `usage` with a log from `sacct`: requested against used, for each account and user.

use serde_json::{Value, json};

use crate::{Sandbox, fixture_text, row, rows};

fn read(log: &str) -> Value {
    Sandbox::new().write("log", log).ask("slurm", "usage log").remove(0)
}

fn figures(row: &Value) -> Value {
    ["cpu_hours_requested", "cpu_hours_used", "gib_hours_requested", "gib_hours_used"]
        .iter()
        .map(|key| row[key].clone())
        .collect()
}

#[test]
fn jobs_are_weighted_by_their_time_and_the_most_waste_comes_first() {
    let answer = read(&fixture_text("sacct-use.txt"));
    let names: Vec<_> = rows(&answer).map(|row| row["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["physics", "physics/ada", "physics/bo", "biology", "biology/cy"]);
    assert_eq!(figures(row(&answer, "physics/ada")), json!([768.0, 192.0, 3072.0, 768.0]));
    assert_eq!(figures(row(&answer, "physics/bo")), json!([44.0, 36.5, 88.0, 61.0]));
    assert_eq!(figures(row(&answer, "physics")), json!([812.0, 228.5, 3160.0, 829.0]));
    assert_eq!(row(&answer, "biology/cy")["cpu_efficiency"], 0.8);
    assert_eq!(row(&answer, "biology/cy")["memory_efficiency"], 0.1);
    assert_eq!([&answer["jobs"], &answer["unfinished"], &answer["never_ran"]], [4, 1, 1]);
}

#[test]
fn the_order_of_rows_and_a_repeated_output_change_nothing() {
    let log = fixture_text("sacct-use.txt");
    let (header, body) = log.split_once('\n').unwrap();
    let reversed: Vec<_> = [header].into_iter().chain(body.lines().rev()).collect();
    for other in [reversed.join("\n"), log.repeat(2), log.replace('|', ",")] {
        assert_eq!(read(&other)["rows"], read(&log)["rows"], "{other}");
    }
}

#[test]
fn memory_is_read_in_each_form_that_slurm_has_written() {
    for (request, max_rss, total) in [
        ("2Gc", "1G", ""),
        ("4Gn", "1048576K", ""),
        ("8192M", "1073741824", ""),
        ("8G", "1.50G", "cpu=00:10:00,mem=2G,vmem=9G"),
    ] {
        let answer = read(&format!(
            "JobID|User|NCPUS|NNodes|ReqMem|Elapsed|TotalCPU|NTasks|MaxRSS|TRESUsageInTot\n\
             1|ada|4|2|{request}|01:00:00|01:00:00|||\n\
             1.0||4|2||01:00:00|01:00:00|2|{max_rss}|{total}\n"
        ));
        assert_eq!(figures(row(&answer, "ada")), json!([4.0, 1.0, 8.0, 2.0]), "{request}");
    }
}

#[test]
fn a_missing_figure_is_not_zero_and_a_bad_row_is_named() {
    let answer = read(
        "JobID|User|AllocTRES|Elapsed|TotalCPU|MaxRSS\n\
         1|ada|cpu=2,mem=4G|01:00:00|01:00:00|\n\
         2|ada|cpu=64,mem=4G|09:00:00|00:00:00|\n\
         3|ada|cpu=64,mem=4G|09:00:00|soon|\n",
    );
    assert_eq!(figures(row(&answer, "ada")), json!([2.0, 1.0, null, null]));
    assert_eq!([&answer["jobs_without_cpu"], &answer["jobs_without_memory"]], [1, 2]);
    assert_eq!(answer["first_bad_rows"][0]["line"], 4);
}

#[test]
fn a_log_without_use_is_refused_with_the_command_that_writes_one() {
    for (log, cause) in [
        ("JobID|NCPUS|Elapsed|TotalCPU|MaxRSS\n1|2|01:00:00|00:00:00|\n", "with -X"),
        ("JobID|NCPUS|Elapsed\n1|2|01:00:00\n", "no column for TotalCPU or MaxRSS"),
    ] {
        let ran = Sandbox::new().write("log", log).allot(&["run", "slurm", "-c", "usage log"]);
        ran.complains(cause);
        ran.complains("sacct -P -a -S DATE -o JobID,User,Account,");
    }
}

#[test]
fn replay_points_to_the_table() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "log",
        "JobID|User|Submit|NCPUS|Elapsed|TotalCPU\n1|ada|1700000000|2|10:00|05:00.000\n",
    );
    let ran = sandbox.allot(&["run", "slurm", "-c", "replay log"]).ok();
    assert!(ran.out.contains("`usage log` shows"), "{}", ran.out);
    assert_eq!(row(&sandbox.ask("slurm", "usage log")[0], "ada")["cpu_efficiency"], 0.25);
}
