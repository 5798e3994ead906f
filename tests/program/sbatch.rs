//! `sbatch`, pending jobs and fair share, on a whole snapshot of a real Slurm.

use serde_json::{Value, json};

use crate::{Sandbox, fixture, fixture_text, row, rows, timeless};

/// The snapshot, with each pair's first text replaced by its second.
pub fn snapshot(edits: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    for entry in std::fs::read_dir(fixture("slurm-snapshot")).unwrap().map(Result::unwrap) {
        let text = edits
            .iter()
            .fold(std::fs::read_to_string(entry.path()).unwrap(), |text, (old, new)| {
                text.replace(old, new)
            });
        sandbox.write(&format!("saved/{}", entry.file_name().display()), text);
    }
    sandbox.allot(&["import", "slurm", "saved", "-o", "s.toml"]).ok();
    sandbox
}

/// `outcome`, then `obstacle` and the caveats, of each submission.
pub fn outcomes(sandbox: &Sandbox, submissions: &[&str]) -> Vec<String> {
    let commands: Vec<_> =
        submissions.iter().map(|options| format!("sbatch --uid {options}")).collect();
    let words = |answer: Value| {
        let caveats = answer["unsure"].as_array().into_iter().flatten().map(|it| &it["rule"]);
        [&answer["outcome"], &answer["obstacle"]]
            .into_iter()
            .chain(caveats)
            .filter_map(Value::as_str)
            .collect::<Vec<_>>()
            .join(" ")
    };
    sandbox.ask("s.toml", &commands.join("; ")).into_iter().map(words).collect()
}

#[test]
fn every_outcome_and_start_is_the_one_that_slurm_gave() {
    let sandbox = snapshot(&[]);
    for line in fixture_text("slurm-submissions.txt").lines().skip(1) {
        let [outcome, start, options] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let answer = &sandbox.ask("s.toml", &format!("sbatch --uid {options}"))[0];
        assert_eq!((&answer["outcome"], answer.get("unsure")), (&json!(outcome), None), "{line}");
        assert!(
            start == "-" || answer["start"].as_str().unwrap()[..16] == start[..16],
            "{line}: {answer}"
        );
    }
}

#[test]
fn every_fix_starts_the_job() {
    let sandbox = snapshot(&[]);
    for options in [
        "ada -N2 --ntasks-per-node=16 -t 1440",
        "ivo -c6",
        "dev -p gpu --gres=gpu:a100:2",
        "cleo --mem=100G",
    ] {
        let answer = &sandbox.ask("s.toml", &format!("sbatch --uid {options}"))[0];
        assert!(answer["fixes"][0].is_object(), "{options}");
        for fix in answer["fixes"].as_array().unwrap() {
            let commands: Vec<_> =
                fix["commands"].as_array().unwrap().iter().filter_map(Value::as_str).collect();
            assert_eq!(
                sandbox.ask("s.toml", &commands.join("; ")).last().unwrap()["outcome"],
                "runs",
                "{fix}"
            );
        }
    }
}

#[test]
fn a_limit_rejects_only_where_it_is_enforced_at_submission() {
    let submissions = ["cleo -t 3-0", "cleo -q short -t 120", "gus -p gpu"];
    assert_eq!(
        outcomes(&snapshot(&[]), &submissions),
        ["rejected partition_limit", "rejected over_quota", "rejected forbidden"]
    );
    let lenient = snapshot(&[("= ALL", "= NO"), ("DenyOnLimit", "")]);
    assert_eq!(
        outcomes(&lenient, &submissions),
        ["waits partition_limit", "waits over_quota qos_access", "waits forbidden"]
    );
}

#[test]
fn what_is_not_modelled_or_was_not_read_is_unsure() {
    let sandbox = snapshot(&[("preempt/none", "preempt/other")]);
    let submissions = [
        "cleo --ntasks-per-socket=1",
        "cleo -d afterok:12",
        "cleo -N3 --exclusive",
        "cleo -c1",
        "dev -p bigmem -t 179",
    ];
    let expected = [
        "runs option",
        "waits dependency dependency",
        "waits no_capacity preemption",
        "runs",
        "runs timing",
    ];
    assert_eq!(outcomes(&sandbox, &submissions), expected);
    sandbox
        .allot(&["import", "slurm", "saved/nodes.txt", "saved/partitions.txt", "-o", "s.toml"])
        .ok();
    assert!(outcomes(&sandbox, &["cleo --mem=1G"])[0].starts_with("runs slurm_policy"));
    assert_eq!(
        outcomes(&snapshot(&[("GrpSubmitJobs=N(18)", "GrpSubmitJobs=N(19)")]), &["cleo -c1"]),
        ["runs hidden_jobs"]
    );
}

#[test]
fn a_caveat_applies_only_if_it_could_change_the_outcome() {
    // Only dev has a job in bigmem, which shows that dev is in its group.
    let closed = snapshot(&[("AllowGroups=ALL", "AllowGroups=staff")]);
    let jobs = ["dev -p bigmem -t 30", "cleo -p bigmem -t 30"];
    assert_eq!(outcomes(&closed, &jobs), ["runs", "runs groups"]);
    assert_eq!(closed.ask("s.toml", "when 21")[0].get("unsure"), None);

    // Sharing CPUs makes no memory free.
    let shared = snapshot(&[("ReqResv=NO OverSubscribe=NO", "ReqResv=NO OverSubscribe=FORCE:4")]);
    assert_eq!(
        outcomes(&shared, &["cleo -w cn01 -t 30", "cleo -w cn01 --mem=30G -t 30"]),
        ["waits no_capacity oversubscription", "waits no_capacity"]
    );

    let shallow = |jobs| snapshot(&[("bf_interval=2", &format!("bf_max_job_user={jobs}"))]);
    assert!(!shallow(100).read("s.toml").contains("queue_order"));
    assert!(shallow(2).read("s.toml").contains("queue_order"));

    // Some users are at their limits, but none may have this much.
    let answers = snapshot(&[]).ask("s.toml", "sbatch -c 8 -t 30; sbatch -t 30-0");
    assert_eq!(answers[0]["unsure"][0]["rule"], "no_user");
    assert_eq!((&answers[1]["outcome"], answers[1].get("unsure")), (&json!("rejected"), None));
}

#[test]
fn a_script_is_read_up_to_its_first_command_and_the_line_overrides_it() {
    let sandbox = snapshot(&[]);
    sandbox.write("job.sh", "#!/bin/bash\r\n#SBATCH -J 'a b' --mem 100G  # too much\r\n\r\n##SBATCH -p x\r\n#SBATCH -t 30\r\nrun\r\n#SBATCH -p y\r\n");
    sandbox.write("unix.sh", sandbox.read("job.sh").replace('\r', "")).write("empty.sh", "");
    assert_eq!(
        outcomes(&sandbox, &["cleo unix.sh", "cleo --mem=1G unix.sh -p z"]),
        ["rejected no_capacity", "runs"]
    );
    assert_eq!(
        outcomes(&sandbox, &["cleo job.sh", "cleo -t 30 empty.sh"]),
        ["rejected invalid"; 2]
    );
    sandbox.write("bad.sh", "#!/bin/sh\n#SBATCH --time=soon");
    sandbox.write("dash.sh", "#!/bin/sh\n#SBATCH -t 5#five\n#SBATCH \u{2013}mem=1G\n");
    for (options, cause) in [
        ("bad.sh", "bad.sh: line 2: --time"),
        ("dash.sh", "dash.sh: line 3: a word is neither"),
        ("job.sh", "job.sh has DOS line ends"),
        ("--wrap=x unix.sh", "--wrap and a job script"),
        ("--partiton=gpu", "did you mean `partition`"),
    ] {
        let answer = &sandbox.ask("s.toml", &format!("sbatch {options}"))[0];
        assert_eq!((&answer["outcome"], answer.get("unsure")), (&json!("rejected"), None));
        assert!(answer["message"].as_str().unwrap().contains(cause), "{answer}");
    }
    sandbox.allot(&["run", "s.toml", "-c", "sbatch --apply bad.sh"]).complains("bad.sh: line 2");
}

#[test]
fn a_job_is_backfilled_up_to_the_later_time_that_slurm_planned_on_the_same_nodes() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "s.toml",
        r#"node = [{ name = "n1", cores = 8, memory = "16G" }]
        group = [{ name = "default", queueing = "conservative" }]
        scheduler = [{ name = "default", default_memory = "1G/cpu" }]
        job = [
            { name = "1", cores = 4, duration = "1h", nodes = "n1" },
            { name = "2", cores = 1, duration = "4h", nodes = "n1" },
            { name = "3", sbatch = "-c 6 -t 60", cores = 6, duration = "1h", hold = true, queued = true, planned = "n1", planned_for = 2026-01-01T04:00:00Z },
        ]"#,
    );
    assert_eq!(outcomes(&sandbox, &["cleo -t 120", "cleo -t 300"]), ["runs", "waits queued"]);
}

#[test]
fn an_answer_is_unsure_if_slurms_own_plan_for_a_job_ahead_would_change_it() {
    let cluster = r#"format = 1
        cluster = { min_threads = 0, exact_fit = true, unmodelled = [] }
        node = [{ name = "n[1-2]", cores = 4, memory = "8G" }]
        group = [{ name = "default", queueing = "conservative" }]
        scheduler = [{ name = "default", default_memory = "1G/cpu" }]
        job = [
            { name = "1", cores = 2, duration = "1h", nodes = "n1" },
            { name = "2", cores = 4, duration = "2h", nodes = "n2" },
            { name = "3", sbatch = "-c 4 -t 60", cores = 4, duration = "1h", hold = true, queued = true PLAN },
        ]"#;
    let with = |plan: &str| {
        let sandbox = Sandbox::new();
        sandbox.write("s.toml", cluster.replace("PLAN", plan));
        outcomes(&sandbox, &["cleo -c 2 -t 180"]).remove(0)
    };
    assert_eq!(with(""), "waits queued");
    assert_eq!(with(", planned = 'n1', planned_for = 2026-01-01T01:00:00Z"), "waits queued");
    assert_eq!(
        with(", planned = 'n2', planned_for = 2026-01-01T02:00:00Z"),
        "waits queued node_choice"
    );
}

#[test]
fn a_usage_that_a_spreadsheet_has_rewritten_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("shares", "Account|User|RawShares|RawUsage\nroot|||1,234\n");
    let nodes = fixture("slurm-snapshot/nodes.txt");
    sandbox
        .allot(&["import", "slurm", &nodes, "shares"])
        .complains("line 2: its usage, `1,234`, is not a plain number");
}

#[test]
fn licences_and_reserved_cores_are_counted() {
    let sandbox = snapshot(&[
        (
            "No licenses configured in Slurm.",
            "LicenseName=solver\n    Total=4 Used=3 Free=1 Reserved=0 Remote=no",
        ),
        ("   TRES=cpu=32\n", "     NodeName=cn06 CoreIDs=0-3\n   TRES=cpu=8\n"),
    ]);
    let submissions = [
        "cleo -L solver",
        "cleo -L other",
        "cleo -w cn06 -c24",
        "cleo -w cn06 -c25",
        "gus --reservation=cfd -c8",
        "cleo --reservation=cfd",
    ];
    assert_eq!(
        outcomes(&sandbox, &submissions),
        ["runs", "rejected not_found", "runs", "waits no_capacity", "runs", "rejected forbidden"]
    );
}

#[test]
fn a_job_that_is_applied_holds_whole_cores_and_is_there_after_a_save() {
    let sandbox = snapshot(&[]);
    sandbox.ask(
        "s.toml",
        "sbatch --uid cleo -N2 -n5 -c3 -t 20 --mem-per-cpu=100M -w cn[04-05] --apply; save",
    );
    let answers = sandbox.ask("s.toml", "show nodes; advance 20m; show nodes");
    let used = |at: usize| {
        ["cn04", "cn05"].map(|node| row(&answers[at], node)["threads_used"].as_u64().unwrap())
    };
    assert_eq!([used(0), used(2)], [[28, 4], [16, 0]]);
}

#[test]
fn an_array_runs_within_its_throttle() {
    let answers = snapshot(&[]).ask(
        "s.toml",
        "sbatch --uid cleo --array=1-5%2 -t 10 --apply; show jobs; advance 25m; show jobs",
    );
    let running = |at: usize| {
        rows(&answers[at]).filter(|job| job["name"].as_str().unwrap().starts_with("new1_")).count()
    };
    assert_eq!([running(1), running(3)], [2, 1]);
}

#[test]
fn pending_jobs_keep_their_place_but_start_only_on_release() {
    let answers = snapshot(&[]).ask(
        "s.toml",
        "when 21; why 23; submit x --consumer teaching/ivo --cores 6; advance 2h; show jobs; release 29; show jobs",
    );
    assert_eq!(
        [&answers[0]["start"], &answers[1]["obstacle"], &answers[2]["reason"]],
        ["2026-12-25T19:27:32Z", "over_quota", "over_quota"]
    );
    assert_eq!(
        [&row(&answers[4], "29")["reason"], &row(&answers[6], "29")["nodes"]],
        [&json!("pending"), &json!({"cn03": 1})]
    );
}

#[test]
fn the_reason_of_a_pending_job_is_the_obstacle_that_why_names() {
    let answers = snapshot(&[]).ask("s.toml", "show jobs; why 21; why 23");
    assert_eq!(row(&answers[0], "21")["reason"], answers[1]["obstacle"]);
    assert_eq!(row(&answers[0], "23")["reason"], "over_quota");
}

#[test]
fn fit_leaves_what_is_kept_for_pending_jobs_and_counts_whole_cores() {
    let answers = snapshot(&[]).ask(
        "s.toml",
        "fit --cores 1; fit --cores 1 --duration 20m; fit --cores 1 --consumer teaching/ivo",
    );
    assert_eq!(answers.iter().map(|it| &it["count"]).collect::<Vec<_>>(), [16, 31, 2]);
}

#[test]
fn nothing_stays_taken_when_the_jobs_have_ended_and_a_drain_waits_for_them() {
    let answers = snapshot(&[]).ask("s.toml", "node drain cn03; when cn03; advance 6h; show nodes");
    assert!(answers[0]["message"].as_str().unwrap().contains("empty at 2026-12-25 16:57:32"));
    assert_eq!(answers[1]["empty"], "2026-12-25T16:57:32Z");
    assert!(
        rows(&answers[3]).all(|node| ["threads_used", "memory_used", "gpus_used"]
            .iter()
            .all(|key| node[key] == 0))
    );
}

fn shares(sandbox: &Sandbox, change: &str, paths: [&str; 2]) -> [String; 2] {
    let answers = sandbox.ask("s.toml", &format!("{change}; show shares"));
    paths.map(|path| {
        format!("{:.3}", row(answers.last().unwrap(), path)["fair_share"].as_f64().unwrap())
    })
}

#[test]
fn under_fair_tree_more_shares_help_only_at_the_level_that_decides() {
    let (sandbox, paths) = (snapshot(&[]), ["science/physics/astro/ada", "science/biology/fay"]);
    assert_eq!(
        shares(&sandbox, "consumer set science/physics/astro --ratio 14", paths),
        ["0.083", "0.500"]
    );
    assert_eq!(
        shares(&sandbox, "consumer set science/physics --ratio 100", paths),
        ["0.333", "0.250"]
    );
    let answers = sandbox
        .ask("s.toml", "why ada; consumer set science/physics --ratio 100; sbatch --uid ada");
    assert!(
        answers[0]["message"]
            .as_str()
            .unwrap()
            .starts_with("science/physics/astro/ada has a fair share of 0.083")
    );
    assert_eq!(answers[2]["priority"], 3333);
}

#[test]
fn the_classic_formula_gives_a_user_marked_parent_the_accounts_share() {
    // 2^-((8/3488) / (10/101)), and for ivo the whole of that account's shares and usage.
    let sandbox = snapshot(&[
        ("PriorityFlags           = ", "PriorityFlags = NO_FAIR_TREE"),
        ("teaching|jun|1|", "teaching|jun|parent|"),
    ]);
    assert_eq!(shares(&sandbox, "", ["teaching/jun", "teaching/ivo"]), ["0.984", "0.984"]);
}

#[test]
fn outputs_are_known_in_one_file_and_a_users_text_is_no_key() {
    let sandbox =
        snapshot(&[("JobId=13 JobName=work", "JobId=13 JobName=a JobState=COMPLETED Account=x")]);
    let names = [
        "sshare",
        "jobs",
        "config",
        "nodes",
        "reservations",
        "assoc_mgr",
        "qos",
        "partitions",
        "licenses",
    ];
    sandbox.write("all", names.map(|name| sandbox.read(&format!("saved/{name}.txt"))).concat());
    let import = sandbox.allot(&["import", "slurm", "all"]).ok().out;
    assert_eq!(
        timeless(&import.replace("a JobState=COMPLETED Account=x", "work")),
        timeless(&snapshot(&[]).read("s.toml"))
    );
    sandbox
        .allot(&["import", "slurm", "all", "saved/nodes.txt"])
        .complains("import one snapshot of one cluster");
}

/// Slurm 22.05 rejected each of the first five.
#[test]
fn options_that_clash_are_rejected_and_those_that_may_are_unsure() {
    let sandbox = snapshot(&[]);
    sandbox.write("job.sh", "#!/bin/sh\n#SBATCH --mem=1G\n");
    let clashing = [
        "ada -N 2 -n 12 --ntasks-per-node=4",
        "ada -N 1 -w cn03,cn04",
        "ada --mem-per-cpu=1G job.sh",
        "dev -p gpu --mem-per-gpu=1G",
        "dev -p gpu --gres=gpu:a100:1 --gpus-per-node=1",
    ];
    assert_eq!(outcomes(&sandbox, &clashing), ["rejected invalid"; 5]);
    assert_eq!(outcomes(&sandbox, &["ada -t 10 --mem=2G job.sh"]), ["runs"]);
    let entangled = [
        "dev -p gpu --gpus-per-task=1 --gres=gpu:4 -n 2",
        "ada -n 1 -w cn03,cn04",
        "ada -N 2-4 -n 4 -w cn03,cn04",
        "ada -N 1-2",
    ];
    for (options, outcome) in entangled.iter().zip(outcomes(&sandbox, &entangled)) {
        assert!(
            outcome.ends_with(" option") || outcome.contains(" option "),
            "{options}: {outcome}"
        );
    }
}

#[test]
fn an_answer_says_what_its_headline_leaves_out() {
    let sandbox = snapshot(&[]);
    for (command, words) in [
        ("sbatch --uid ada --array=0-99 -c 4 -t 20", "the first of its 100 jobs"),
        ("sbatch --uid gus --reservation=cfd -c 32 -t 12:00:00", "Its reservation ends first"),
        ("sbatch --uid ada -t 0", "it asks for unlimited time"),
        ("consumer set physics --ratio 100", "did you mean `science/physics`?"),
        ("when '*'", "There is no job `*`"),
        ("when cn3", "did you mean `cn03`?"),
    ] {
        let answer = &sandbox.ask("s.toml", command)[0];
        assert!(answer["message"].as_str().unwrap().contains(words), "{answer}");
    }
}

#[test]
fn under_cr_cpu_threads_that_a_job_leaves_idle_are_taken_but_not_counted() {
    let sandbox = Sandbox::new();
    let job = "JobId=9 JobName=a UserId=u(1) Account=a QOS=normal JobState=RUNNING Reason=None RunTime=00:00:10 TimeLimit=01:00:00 \
        Partition=p NodeList=n1 NumNodes=1 NumCPUs=3 NumTasks=3 CPUs/Task=1 ReqB:S:C:T=0:0:*:1\n     Nodes=n1 CPU_IDs=0-5 Mem=1024 GRES=\n";
    let node = "NodeName=n1 CoresPerSocket=8 CPUAlloc=6 CPUTot=16 RealMemory=8192 AllocMem=1024 Sockets=1 State=MIXED ThreadsPerCore=2 Partitions=p\n";
    sandbox.write("in/jobs", job).write("in/nodes", node);
    sandbox
        .write("in/partitions", "PartitionName=p AllocNodes=ALL Default=YES Nodes=n1 State=UP\n");
    sandbox
        .write("in/config", fixture_text("slurm-snapshot/config.txt").replace("CR_CORE", "CR_CPU"));
    sandbox.allot(&["import", "slurm", "in", "-o", "s.toml"]).ok();
    let script = "quota add all --jobs 9 --cores 99; sbatch -c 4 --threads-per-core=1 --mem=1G --apply; show nodes; show quotas";
    let answers = sandbox.ask("s.toml", script);
    assert_eq!(
        [&row(&answers[2], "n1")["threads_used"], &row(&answers[3], "all")["used"]["cores"]],
        [6 + 8, 3 + 4]
    );
}

#[test]
fn no_output_repeats_the_value_of_an_option_that_is_not_modelled() {
    let sandbox = Sandbox::new();
    sandbox.write("job.sh", "#!/bin/sh\n#SBATCH --container=hunter2 --mcs-label=hunter2\n");
    let commands = "sbatch --apply --uid nobody --export=TOKEN=hunter2 --wrap 'login hunter2';
        sbatch --apply --uid stars --wckey hunter2 job.sh hunter2; sbatch --site-token=hunter2;
        sbatch --mail-type=hunter2; submit j --user stars --sbatch '-c 2 --bb hunter2';
        why; show events; report r.md; script s.allot; save c.toml";
    let mut outputs = Vec::new();
    for form in ["--strict", "--json"] {
        let ran = sandbox.allot(&["run", "slurm", form, "-c", commands]);
        outputs.extend([ran.out, ran.err]);
    }
    outputs.extend(["r.md", "s.allot", "c.toml"].map(|name| sandbox.read(name)));
    for output in outputs {
        assert!(!output.contains("hunter2"), "{output}");
    }
    assert!(
        sandbox.read("r.md").contains("--export=")
            && sandbox.read("c.toml").contains("--mcs-label=...")
    );
    assert_eq!(sandbox.ask("slurm", &sandbox.read("s.allot"))[0]["ok"], true);
}

#[test]
fn a_dry_run_of_a_submission_changes_nothing() {
    for (option, changes) in [("", true), ("--dry-run", false), ("--test-only", false)] {
        let answers =
            Sandbox::new().ask("slurm", &format!("sbatch --uid stars --apply {option} -c 1; diff"));
        assert_eq!(
            (&answers[0]["ok"], rows(&answers[1]).next().is_some()),
            (&json!(true), changes),
            "{option}"
        );
    }
}

/// The nodes that the tasks of each job run on, after these commands on the Slurm sample.
fn nodes_after(commands: &str, jobs: &[&str]) -> Vec<Vec<String>> {
    let answers = Sandbox::new().ask("slurm", &format!("finish '*'; {commands}; show jobs"));
    let nodes = |job: &&str| {
        let nodes = &row(answers.last().unwrap(), job)["nodes"];
        nodes.as_object().unwrap().keys().cloned().collect()
    };
    jobs.iter().map(nodes).collect()
}

#[test]
fn a_slurm_job_passes_the_same_placement_rules_as_any_other() {
    let submit = |name: &str, sbatch: &str, rules: &str| {
        format!("submit {name} --user stars --sbatch '-t 10 {sbatch}' {rules}")
    };
    let pair = |rules: &str| {
        let commands = [submit("a", "-c 2", rules), submit("b", "-c 2", rules)].join("; ");
        nodes_after(&commands, &["a", "b"])
    };
    assert_eq!(pair(""), [["cn01"], ["cn01"]]);
    assert_eq!(pair("--ports 80"), [["cn01"], ["cn02"]]);
    assert_eq!(pair("--labels app=x --apart 'from=app=x over=node'"), [["cn01"], ["cn02"]]);

    let zones = "node set cn[01-03] --zone east; node set cn[04-06] --zone west";
    let wide = submit("a", "-N 2", "--labels app=x --apart 'from=app=x over=zone'");
    assert_eq!(nodes_after(&format!("{zones}; {wide}"), &["a"]), [["cn01", "cn04"]]);

    let wide = submit("a", "-N 2 -c 4", "--labels app=x");
    let capped = nodes_after(&format!("quota add q --of app=x --cores 6; {wide}"), &["a"]);
    assert!(capped[0].is_empty(), "{capped:?}");
}

#[test]
fn a_requeued_job_may_use_any_partition_that_it_asked_for() {
    let submit = "submit a --user stars --sbatch '-t 10 -p batch,gpu'";
    assert_eq!(nodes_after(submit, &["a"]), [["cn01"]]);
    assert_eq!(nodes_after(&format!("{submit}; node fail cn[01-06]"), &["a"]), [["gpu01"]]);
}

#[test]
fn a_slurm_job_that_waits_for_a_port_says_so_and_starts_when_the_port_is_free() {
    let submit = |name| format!("submit {name} --user stars --sbatch '-c 1 -t 10' --ports 80; ");
    let script = ["a", "b", "c", "d"].map(submit).concat();
    let sandbox = Sandbox::new();
    let why = sandbox.allot(&["run", "slurm", "-c", &format!("{script} why d")]).ok();
    assert!(why.out.contains("80/TCP is taken"), "{}", why.out);
    let answers = sandbox.ask("slurm", &format!("{script} when d"));
    assert_eq!(answers.last().unwrap()["start"], "2026-03-02T09:10:00Z");
}
