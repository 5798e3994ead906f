//! The options of `sbatch`, its environment, and the limits of partitions, on an idle Slurm.

use serde_json::{Value, json};

use crate::{Sandbox, fixture, fixture_text, row, rows};

/// Imports the idle cluster as `s.toml`, with each pair's first text replaced by its second.
fn idle(edits: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    for entry in std::fs::read_dir(fixture("slurm-idle")).unwrap().map(Result::unwrap) {
        let text = std::fs::read_to_string(entry.path()).unwrap();
        let text = edits.iter().fold(text, |text, (old, new)| text.replace(old, new));
        sandbox.write(&format!("saved/{}", entry.file_name().display()), text);
    }
    sandbox.allot(&["import", "slurm", "saved", "-o", "s.toml"]).ok();
    sandbox
}

/// The outcome, followed by the names that the answer is unsure of.
fn outcome(answer: &Value) -> String {
    let doubts = answer["unsure"].as_array().into_iter().flatten().map(|doubt| &doubt["name"]);
    let words = std::iter::once(&answer["outcome"]).chain(doubts).filter_map(Value::as_str);
    words.collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_outcomes(sandbox: &Sandbox, cases: &[(&str, &str)]) {
    let commands: Vec<_> =
        cases.iter().map(|(options, _)| format!("sbatch --uid ada {options}")).collect();
    let answers = sandbox.ask("s.toml", &commands.join("; "));
    let got: Vec<_> = answers.iter().map(outcome).collect();
    let got: Vec<_> =
        cases.iter().zip(&got).map(|((options, _), got)| (*options, &**got)).collect();
    let wrong: Vec<_> = got.iter().filter(|case| !cases.contains(case)).collect();
    assert_eq!((answers.len(), wrong), (cases.len(), Vec::new()));
}

/// The outcomes, the size and the options of each submission that was made to the real Slurm.
fn recorded(text: &str) -> impl Iterator<Item = [&str; 3]> {
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    lines.map(|line| line.splitn(3, ' ').collect::<Vec<_>>().try_into().unwrap())
}

#[test]
fn every_outcome_is_the_one_that_slurm_gave_however_it_enforces_limits() {
    let text = fixture_text("slurm-idle-submissions.txt");
    for (position, setting) in ["= ANY", "= NO", "= ALL"].into_iter().enumerate() {
        let cases: Vec<_> = recorded(&text)
            .filter_map(|[outcomes, _, options]| {
                Some((options, outcomes.split(',').nth(position)?))
            })
            .collect();
        assert_outcomes(&idle(&[("= ANY", setting)]), &cases);
    }
}

#[test]
fn a_start_is_unsure_beside_a_partition_that_needs_a_reservation() {
    assert_outcomes(&idle(&[("= ANY", "= NO")]), &[("-p resv,batch", "runs --partition")]);
}

#[test]
fn a_job_gets_the_cpus_and_memory_that_slurm_gave_it() {
    let text = fixture_text("slurm-idle-submissions.txt");
    let sandbox = idle(&[]);
    for [_, size, options] in recorded(&text).filter(|[_, size, _]| *size != "-") {
        let answers = sandbox.ask("s.toml", &format!("sbatch --apply {options}; show nodes"));
        let sum = |key| rows(&answers[1]).map(|node| node[key].as_u64().unwrap()).sum::<u64>();
        let got = format!("{}/{}", sum("threads_used"), sum("memory_used") >> 20);
        assert_eq!(got, size, "{options}");
    }
}

#[test]
fn a_partitions_defaults_for_each_gpu_replace_the_clusters() {
    let sandbox = idle(&[("JobDefaults             = (null)", "JobDefaults = DefCpuPerGPU=6")]);
    let cases = [
        ("-p gpu --gres=gpu:3", "rejected"),
        ("-p gpu --gres=gpu:3 -c 1", "runs"),
        ("-p gdef --gres=gpu:3", "runs"),
    ];
    assert_outcomes(&sandbox, &cases);
}

#[test]
fn an_array_is_held_to_its_highest_index_its_size_and_the_controllers_room() {
    let cases = [("-a 96-100", "runs"), ("-a 101", "rejected"), ("-a 1-50,1-50", "runs")];
    assert_outcomes(&idle(&[]), &cases);
    for edit in [("bf_interval=1", "max_array_tasks=50"), ("= 10000", "= 51")] {
        assert_outcomes(&idle(&[edit]), &[("-a 1-50,1-50", "runs"), ("-a 0-50", "rejected")]);
    }
}

#[test]
fn an_option_is_a_doubt_only_where_it_could_change_the_outcome() {
    let cases = [
        ("-M check", "runs"),
        ("-M check,other", "runs"),
        ("-M check,other -c 99", "rejected --clusters"),
        ("-M other", "runs --clusters"),
        ("--contiguous --switches=1", "runs"),
        ("--contiguous -N 2", "runs --contiguous"),
        ("--contiguous -N 4", "rejected"),
        ("-O -n 60", "rejected --overcommit"),
        ("-O -p nowhere", "rejected"),
        ("-p gpu --gpus=7 -n 2", "runs"),
        ("-p gpu --gpus=9 -n 4", "rejected"),
        ("-p gpu --gpus=8 -n 3", "rejected --gpus"),
        ("--begin=soon", "rejected"),
    ];
    assert_outcomes(&idle(&[]), &cases);
}

#[test]
fn a_job_goes_to_its_reservations_partition_and_to_the_alternate_of_a_closed_one() {
    let reservation = "ReservationName=lab StartTime=2020-01-01T00:00:00 Nodes=g1 \
        PartitionName=gpu Users=ada State=ACTIVE";
    let sandbox = idle(&[
        ("No reservations in the system", reservation),
        ("State=DRAIN", "State=DRAIN Alternate=short"),
    ]);
    let cases = [
        ("--reservation=lab", "runs"),
        ("--reservation=lab -p batch", "rejected"),
        ("-p drain", "runs"),
        ("-p drain -t 20", "rejected"),
    ];
    assert_outcomes(&sandbox, &cases);
}

#[test]
fn an_unknown_option_is_rejected_unless_a_plugin_adds_it() {
    let answer = &idle(&[]).ask("s.toml", "sbatch --frobnicate=3 --apply")[0];
    assert_eq!([&answer["outcome"], &answer["assumes"][0]["rule"]], ["rejected", "plugin_option"]);
}

#[test]
fn a_stored_request_still_opens_with_what_sbatch_now_rejects_or_models() {
    let command = "submit a --sbatch='--mem=1.5G --cpus-per-gpu=... --clusters=... --site-key=...'";
    assert_eq!(idle(&[]).ask("s.toml", command)[0]["ok"], true);
}

#[test]
fn the_command_line_overrides_the_environment_and_that_the_script() {
    let sandbox = idle(&[]);
    sandbox.write("job.sh", "#!/bin/sh\n#SBATCH -p short -t 5 --mem=1G\n");
    let variables = "export SBATCH_TIMELIMIT=20 SBATCH_MEM_PER_CPU=99G SBATCH_EXPORT=hunter2";
    let commands =
        "sbatch job.sh; sbatch -t 9 job.sh; sbatch --apply -p batch job.sh; script s.allot";
    let ran = sandbox.allot_after(variables, &["run", "s.toml", "--json", "-c", commands]);
    let answers = ran.answers();
    assert_eq!([outcome(&answers[0]), outcome(&answers[1])], ["rejected", "runs"]);
    let used = [0, 1, 2].map(|at| answers[at]["environment"].clone());
    assert_eq!(used, [json!(["SBATCH_TIMELIMIT"]), json!([]), json!(["SBATCH_TIMELIMIT"])]);
    assert!(!ran.out.contains("hunter2"));

    // The script has the variable's value, and takes nothing from another environment.
    let script = format!("{}\nshow jobs", sandbox.read("s.allot"));
    let args = ["run", "s.toml", "--json", "-c", &script];
    let replayed = sandbox.allot_after("export SBATCH_TIMELIMIT=7", &args).answers();
    assert_eq!(row(replayed.last().unwrap(), "new1")["estimate"], 20 * 60);

    let bad = ["run", "s.toml", "-c", "sbatch"];
    let said = sandbox.allot_after("export SBATCH_MEM_PER_NODE=1.5G", &bad);
    assert!(format!("{}{}", said.out, said.err).contains("SBATCH_MEM_PER_NODE: --mem takes"));
}

#[test]
fn on_a_live_cluster_the_user_is_the_one_who_asks() {
    let sandbox = idle(&[]);
    let scontrol = format!("cat {}/$2.txt", fixture("slurm-idle"));
    sandbox.client("scontrol", &scontrol);
    let user = |cluster: &[&str], command: &str| {
        let args = [&["run", "--json", "-c", command], cluster].concat();
        sandbox.allot_after("export USER=ada", &args).answers()[0]["user"].clone()
    };
    assert_eq!(user(&["--from", "slurm"], "sbatch"), "ada");
    assert_eq!(user(&["--from", "slurm"], "sbatch --uid ivo"), "ivo");
    assert_eq!(user(&["s.toml"], "sbatch"), Value::Null);
}

#[test]
fn submit_and_fit_keep_every_limit_of_a_partition() {
    let sandbox = idle(&[]);
    for (options, count, limit) in [
        ("--on pernode --memory 9000M", 9, ""),
        ("--on pernode --memory 11000M", 0, "partition_limit"),
        ("--on small --memory 8000M", 6, ""),
        ("--on short --duration 11m", 0, "partition_limit"),
        ("--on min2", 0, "partition_limit"),
        ("--on max1 --gang --count 2", 0, "partition_limit"),
        ("--on drain", 0, "forbidden"),
        ("--on down", 0, "not_allowed"),
        ("--on resv", 0, "forbidden"),
        // Only the second partition takes the job, so the nodes of the first do not count.
        ("--on short,gpu --duration 11m", 16, ""),
    ] {
        let answers = sandbox
            .ask("s.toml", &format!("fit --cores 2 {options}; submit x --cores 2 {options}"));
        assert_eq!(
            (&answers[0]["count"], &answers[1]["ok"]),
            (&json!(count), &json!(count > 0)),
            "{options}"
        );
        assert!(count > 0 || answers[0]["limited_by"] == limit, "{options}: {}", answers[0]);
    }
    let pinned = "submit x --cores 2 --on short --duration 11m --nodes n1";
    assert_eq!(sandbox.ask("s.toml", pinned)[0]["reason"], "partition_limit");
}

#[test]
fn options_after_the_script_go_to_the_script_with_a_warning() {
    let sandbox = idle(&[]);
    sandbox.write("job.sh", "#!/bin/sh\ntrue\n");
    let answers = sandbox.ask("s.toml", "sbatch job.sh -p nope; sbatch job.sh input.txt");
    let warns = |answer: &Value| answer["message"].to_string().contains("Put options before it");
    assert_eq!(answers[0]["outcome"], "runs");
    assert_eq!([warns(&answers[0]), warns(&answers[1])], [true, false]);
}
