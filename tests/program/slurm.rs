//! The Slurm importer, on output cut from a real Slurm 22.05.

use serde_json::json;

use crate::{Ran, Sandbox, fixture_text, row, rows};

const MIB: u64 = 1 << 20;

/// Imports one file for each name and text.
fn import(sandbox: &Sandbox, files: &[(&str, &str)]) -> Ran {
    let mut arguments = vec!["import", "slurm", "-o", "s.toml"];
    for &(name, text) in files {
        sandbox.write(name, text);
        arguments.push(name);
    }
    sandbox.allot(&arguments)
}

/// Without `-d`, `scontrol show jobs` does not say what a job holds of each node.
fn captured() -> Sandbox {
    let (sandbox, kinds) = (Sandbox::new(), ["nodes", "partitions", "shares", "jobs"]);
    let texts = kinds.map(|kind| fixture_text(&format!("slurm/{kind}.txt")));
    let files: Vec<_> = kinds.into_iter().zip(texts.iter().map(String::as_str)).collect();
    let ran = import(&sandbox, &files).ok();
    let caveat = "1 job: its CPUs are not split evenly";
    assert!(ran.err.contains(caveat) && sandbox.read("s.toml").contains(&format!("#   {caveat}")));
    sandbox
}

/// A record of `scontrol show jobs`. Keys in `more` take the place of the defaults.
fn job(id: u32, state: &str, more: &str) -> String {
    format!(
        "JobId={id} JobState={state} {more} Account=lab UserId=u(1) Priority=1 Partition=p NumNodes=1\n"
    )
}

fn node(name: &str, allocated: u64, more: &str) -> String {
    format!(
        "NodeName={name} Arch=x86_64\n   CPUAlloc={allocated} CPUEfctv=8 CPUTot=10\n   RealMemory=9000 MemSpecLimit=1000 AllocMem={allocated}00 FreeMem=N/A\n   {more}\n\n"
    )
}

#[test]
fn totals_are_slurms_own() {
    let nodes = &captured().ask("s.toml", "show nodes")[0];
    let figures = |name| {
        ["threads_used", "slots_used", "memory_used", "gpus_used"]
            .map(|key| row(nodes, name)[key].as_u64().unwrap())
    };
    assert_eq!(
        [figures("cn01"), figures("cn04"), figures("gpu01")],
        [[32, 32, 102_400 * MIB, 0], [31, 31, 66_384 * MIB, 0], [24, 24, 196_608 * MIB, 3]]
    );
}

#[test]
fn nothing_is_overclaimed() {
    let sandbox = captured();
    let answers = sandbox.ask(
        "s.toml",
        "survive; why 5; submit x --consumer teaching/ivo --cores 32 --count 2; node fail cn01; show jobs",
    );
    assert!(
        row(&answers[0], "cn05")["notes"].to_string().contains("not split evenly")
            && answers[1]["message"].as_str().unwrap().contains("not split evenly")
    );
    assert_eq!(row(&answers[0], "gpu01")["waiting"], json!(["7"]));
    assert!(
        answers[2]["fixes"][0].is_object() && !answers[2]["fixes"].to_string().contains("cn08")
    );
    assert_eq!(
        (&row(&answers[4], "1")["running"], &row(&answers[4], "1")["waiting"]),
        (&json!(0), &json!(3))
    );
    assert!(sandbox.allot(&["run", "s.toml", "-c", "show shares"]).out.contains("fair share"));
}

#[test]
fn states_that_combine_take_no_new_work_and_a_reason_is_kept_whole() {
    let sandbox = Sandbox::new();
    let nodes = [
        node("a", 0, "State=IDLE+DRAIN\n   Reason=bad fan State=x"),
        node("b", 2, "State=MIXED+DRAIN"),
        node("c", 0, "State=DOWN*+DRAIN"),
        node("d", 0, "State=IDLE Partitions=p,q,r"),
    ];
    import(&sandbox, &[("nodes", &nodes.concat())]).ok();
    let answer = &sandbox.ask("s.toml", "show nodes")[0];
    let states: Vec<_> = rows(answer)
        .map(|row| json!([row["state"], row["threads_used"], row["threads_capacity"]]))
        .collect();
    assert_eq!(
        json!(states),
        json!([["cordoned", 0, 8], ["cordoned", 2, 8], ["down", 0, 8], ["up", 0, 8]])
    );
    assert!(row(answer, "a")["note"].as_str().unwrap().starts_with("bad fan State=x;"));
    assert_eq!(
        (&row(answer, "d")["tags"], &row(answer, "d")["memory_capacity"]),
        (&json!(["p", "q", "r"]), &json!(8000 * MIB))
    );
}

#[test]
fn load_that_no_job_accounts_for_is_noted_when_its_node_is_lost() {
    let sandbox = Sandbox::new();
    import(
        &sandbox,
        &[("nodes", &[node("a", 8, "State=ALLOCATED"), node("b", 0, "State=IDLE")].concat())],
    )
    .ok();
    let answers = sandbox.ask("s.toml", "survive; node fail a");
    for notes in [&row(&answers[0], "a")["notes"], &answers[1]["notes"]] {
        assert!(notes.to_string().contains("does not move if it fails"), "{notes}");
    }
    assert_eq!(row(&answers[0], "b")["notes"], json!([]));
}

#[test]
fn a_node_in_no_partition_takes_no_work_unless_none_is_in_any() {
    let sandbox = Sandbox::new();
    let fits = |other: &str| {
        import(&sandbox, &[("nodes", &[node("a", 0, "State=IDLE"), node("b", 0, other)].concat())])
            .ok();
        sandbox.ask("s.toml", "fit --cores 8")[0]["count"].clone()
    };
    assert_eq!([fits("State=IDLE"), fits("State=IDLE Partitions=p")], [2, 1]);
}

#[test]
fn arrays_gpus_uneven_splits_and_odd_shares_are_read() {
    let (sandbox, gpus) = (
        Sandbox::new(),
        "State=MIXED Partitions=p Gres=gpu:a100:2(S:0,1),gpu:t4:2 CfgTRES=cpu=8,gres/gpu=4 AllocTRES=gres/gpu=2,gres/gpu:a100=2",
    );
    let jobs = [
        job(1, "RUNNING", "NodeList=b04-[09-10] NumNodes=2 NumCPUs=7 MinMemoryNode=100M TresPerNode=gres:gpu:a100:2"),
        job(5, "PENDING", "ArrayJobId=5 ArrayTaskId=4-20%3 UserId=new(2) Partition=p,q NumCPUs=1 MinMemoryNode=1G"),
    ]
    .concat();
    let shares = "Account|User|RawShares\nroot||\n lab||parent\n  lab|u|0\n  lab|u|5\n";
    import(
        &sandbox,
        &[
            ("nodes", &[node("b04-09", 5, gpus), node("b04-10", 2, gpus)].concat()),
            ("jobs", &jobs),
            ("shares", shares),
        ],
    )
    .ok();
    let answers = sandbox.ask("s.toml", "show nodes; show jobs; show shares");
    assert_eq!(
        ["threads_used", "gpus_used", "gpus"]
            .map(|key| row(&answers[0], "b04-09")[key].as_u64().unwrap()),
        [5, 2, 4]
    );
    assert!(row(&answers[1], "1")["note"].as_str().unwrap().contains("not split evenly"));
    assert_eq!(
        (&row(&answers[1], "5_[4-20%3]")["count"], &row(&answers[2], "lab/new")["demand"]),
        (&json!(17), &json!(17))
    );
}

#[test]
fn jobs_without_details_are_charged_against_their_nodes() {
    let sandbox = Sandbox::new();
    let nodes = [
        node("a", 6, "State=MIXED Gres=gpu:t4:2 CfgTRES=gres/gpu=2"),
        node("b", 2, "State=MIXED+NOT_RESPONDING+POWERING_UP TmpDisk=1024"),
    ];
    let jobs = [
        job(1, "RUNNING", "NodeList=a NumCPUs=4 MinMemoryCPU=100M"),
        job(2, "RUNNING", "NodeList=a NumCPUs=2 MinMemoryNode=200M"),
        job(3, "PENDING", "NumCPUs=1 MinMemoryNode=1M TresPerNode=gres/gpu:a100:1"),
        job(4, "PENDING", "ArrayJobId=4 ArrayTaskId=1-9%2 NumCPUs=1 MinMemoryNode=1M"),
    ];
    import(&sandbox, &[("nodes", &nodes.concat()), ("jobs", &jobs.concat())]).ok();
    let answers = sandbox.ask("s.toml", "release *; show jobs; show nodes");
    assert_eq!(["1", "2"].map(|job| &row(&answers[1], job)["memory"]), [400 * MIB, 200 * MIB]);
    let running = ["3", "4_1", "4_2", "4_[1-9%2]"].map(|job| &row(&answers[1], job)["running"]);
    assert_eq!(running, [0, 1, 1, 0]);
    assert_eq!(
        [&row(&answers[2], "b")["state"], &row(&answers[2], "b")["storage"]],
        [&json!("up"), &json!(1024 * MIB)]
    );
}

#[test]
fn the_wrong_output_names_the_right_command() {
    let (sandbox, nodes) = (Sandbox::new(), fixture_text("slurm/nodes.txt"));
    import(&sandbox, &[("nodes", "NODELIST NODES PARTITION STATE\ncn01 1 batch* idle\n")])
        .complains("sinfo's output, which cuts values short; use `scontrol show nodes`");
    import(&sandbox, &[("nodes", &nodes[..nodes.len() - 60])]).complains("cut off");
    import(
        &sandbox,
        &[("nodes", &nodes), ("shares", "Account  User  RawShares\n------- ----- ---------\n")],
    )
    .complains("sshare with `|` between the columns");
    import(&sandbox, &[("nodes", &nodes), ("shares", "Account|User|RawShares\nlab|u")])
        .complains("line 2 has 2 of 3 columns");
    import(&sandbox, &[]).complains("scontrol is not on the PATH");
    assert!(!sandbox.path("s.toml").exists());
}

#[test]
fn squeues_table_is_refused_unless_scontrol_lists_the_jobs_too() {
    let sandbox = Sandbox::new();
    let nodes = fixture_text("slurm/nodes.txt");
    let piped = "JOBID|ACCOUNT|USER|PARTITION|STATE|CPUS|MIN_MEMORY|NODES|NODELIST\n2|astro|ben|batch|RUNNING|8|16G|1|cn04\n";
    let plain = "  JOBID PARTITION NAME USER ST TIME NODES NODELIST(REASON)\n  2 batch a ben R 0:51 1 cn04\n";
    let advice = "use `scontrol show jobs -d`";
    let without_nodes =
        "JOBID|PARTITION|NAME|USER|STATE|CPUS|NODELIST\n2|batch|a|ben|RUNNING|8|cn04\n";
    for table in [piped, plain, without_nodes] {
        import(&sandbox, &[("queue", table)]).complains(advice);
        import(&sandbox, &[("nodes", &nodes), ("queue", table)]).complains(advice);
        import(&sandbox, &[("both", &format!("{nodes}{table}"))]).complains(advice);
    }
    sandbox.write("saved/nodes", &nodes).write("saved/queue", piped);
    sandbox.allot(&["import", "slurm", "saved"]).complains(advice);
    sandbox.write("saved/jobs", fixture_text("slurm/jobs.txt"));
    sandbox.allot(&["import", "slurm", "saved"]).ok();
    sandbox.allot(&["import", "slurm", "--nodes", "saved/nodes"]).complains("--nodes");
}
