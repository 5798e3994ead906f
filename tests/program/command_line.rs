//! Exit statuses, output formats and limits.

use serde_json::json;

use crate::{PROGRAM, Ran, Sandbox, row, utf16};

const ONE_NODE: &str = "[[node]]\nname = 'n'\ncores = 8\nmemory = '8G'\n";

#[test]
fn a_script_is_parsed_whole_before_any_of_it_runs() {
    let sandbox = Sandbox::new();
    let ran = sandbox.write("plan.allot", "script out.allot\nrescale search 0\n").allot(&[
        "run",
        "starter",
        "plan.allot",
        "--save",
        "out.toml",
    ]);
    ran.complains("plan.allot:2: replicas: must be more than 0");
    assert!(
        ran.out.is_empty()
            && !sandbox.path("out.allot").exists()
            && !sandbox.path("out.toml").exists()
    );
}

#[test]
fn a_script_reads_the_same_however_it_was_saved() {
    let (sandbox, script) =
        (Sandbox::new(), "create 'données' --memory 1G --oversubscribe\nshow domains\n");
    let rows =
        |bytes: &[u8]| sandbox.write("s", bytes).allot(&["run", "starter", "s", "--csv"]).ok().out;
    let typed =
        "\u{feff}  CREATE\t‘données’\u{a0}–Memory=1gb --OVERSUBSCRIBE  # why\r\n\r\nShow Domains ";
    for bytes in
        [utf16(script), typed.into(), script.replace('\n', "\r").chars().map(|c| c as u8).collect()]
    {
        assert_eq!(rows(&bytes), rows(script.as_bytes()));
    }
}

#[test]
fn a_refusal_in_json_has_every_node_and_fixes() {
    let answer =
        &Sandbox::new().ask("starter", "create big --replicas 2 --memory 12G --threads 4.5")[0];
    assert_eq!(
        answer["nodes"][0],
        json!({"name": "n1", "causes": [{"cause": "memory", "need": 12u64 << 30, "free": 11u64 << 30}, {"cause": "threads", "need": 4.5, "free": 2}]})
    );
    assert_eq!(
        (&answer["reason"], &answer["nodes"][2]),
        (&json!("no_capacity"), &json!({"name": "n3", "causes": []}))
    );
    assert_eq!(
        answer["fixes"][0],
        json!({"summary": "1 replica", "commands": ["create big --replicas 1 --threads 4.5 --memory 12G"], "cost": "less than was asked"})
    );
}

#[test]
fn check_finds_what_is_unplaced_but_not_what_is_held() {
    let sandbox = Sandbox::new();
    sandbox.allot(&["check", "orion"]).ok();
    let ran = sandbox
        .write(
            "c.toml",
            format!("{ONE_NODE}[[domain]]\nname = 'a'\nmemory = '9G'\nnodes = ['n']\n[[domain]]\nname = 'b'\n[[job]]\nname = 'j'\ncount = 9"),
        )
        .allot(&["check", "c.toml", "--json"]);
    let problems: Vec<_> = ran.answers()[0]["problems"]
        .as_array()
        .unwrap()
        .iter()
        .map(|found| found["problem"].clone())
        .collect();
    assert_eq!(
        (ran.status, problems),
        (1, vec![json!("overcommitted"), json!("down"), json!("waiting")])
    );
}

#[test]
fn csv_has_only_tables_and_no_formulas() {
    let ran = Sandbox::new().allot(&[
        "run",
        "deployr",
        "--csv",
        "-c",
        "create '=1+1'; wake nothing; show domains",
    ]);
    assert_eq!(
        ran.out,
        "name,state,health,replicas,leader,nodes,note,labels,group,profile,threads,memory\n'=1+1,active,ok,1,A,A,,,default,default,4,3435973836\n"
    );
    assert!(ran.status == 1 && ran.err.contains("refused: wake nothing"));
}

#[test]
fn the_history_is_sampled_with_symphonys_columns() {
    let ran = Sandbox::new()
        .allot(&[
            "run",
            "symphony",
            "--csv",
            "-c",
            "advance 7m; demand Trading 60; advance 3m; show history",
        ])
        .ok();
    let lines: Vec<_> = ran
        .out
        .lines()
        .filter(|line| line.contains(",Risk,") || line.starts_with("CLUSTER_NAME"))
        .collect();
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn names_stay_text_in_reports() {
    let sandbox = Sandbox::new();
    sandbox
        .allot(&["run", "deployr", "-c", "create '<script>|[a](b)'; report r.html; report r.md"])
        .ok();
    let (html, markdown) = (sandbox.read("r.html"), sandbox.read("r.md"));
    assert!(html.contains("&lt;script&gt;") && !html.contains("<script") && !html.contains("://"));
    assert!(
        markdown.contains(r"| &lt;script&gt;\|\[a\](b) |")
            && markdown.contains("\n    create '<script>|[a](b)'\n")
    );
}

#[test]
fn a_written_script_replays_what_was_not_undone() {
    let sandbox = Sandbox::new();
    sandbox
        .allot(&[
            "run",
            "demo",
            "-c",
            "idle staging; node fail n01; undo; rebalance; advance 1h; script s.allot",
            "--save",
            "a.toml",
        ])
        .ok();
    sandbox.allot(&["run", "demo", "s.allot", "--save", "b.toml"]).ok();
    assert_eq!(sandbox.read("a.toml"), sandbox.read("b.toml"));
}

#[test]
fn a_closed_pipe_ends_it_quietly_but_not_before_it_saves() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let sandbox = Sandbox::new();
    for save in [&[][..], &["--save", "c.toml"]] {
        let ran = Ran::of(
            sandbox
                .command(PROGRAM)
                .args(["run", "demo", "-c", "show nodes; create last"])
                .args(save)
                .stdout(writer.try_clone().unwrap()),
        );
        assert_eq!((ran.status, ran.err.as_str()), (0, ""));
    }
    assert!(sandbox.read("c.toml").contains("name = \"last\""));
}

#[test]
fn a_closed_pipe_does_not_hide_a_failed_check() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let sandbox = Sandbox::new();
    sandbox.write("c.toml", format!("{ONE_NODE}[[domain]]\nname = 'a'\nmemory = '9G'"));
    for args in [
        &["run", "zones", "-c", "survive --zones"][..],
        &["check", "c.toml"],
        &["check", "c.toml", "--json"],
    ] {
        let ran = Ran::of(sandbox.command(PROGRAM).args(args).stdout(writer.try_clone().unwrap()));
        assert_eq!((ran.status, ran.err.as_str()), (1, ""), "{args:?}");
    }
}

#[test]
fn without_a_terminal_the_console_points_to_run() {
    Sandbox::new().allot(&[]).complains("allot run");
}

#[test]
fn samples_completions_and_the_man_page_are_compiled_in() {
    let sandbox = Sandbox::new();
    for sample in sandbox
        .allot(&["samples"])
        .ok()
        .out
        .lines()
        .take_while(|line| !line.is_empty())
        .filter_map(|line| line.split(' ').next())
    {
        sandbox
            .write("copy.toml", sandbox.allot(&["samples", sample]).ok().out)
            .allot(&["check", "copy.toml"])
            .ok();
    }
    assert!(sandbox.allot(&["completions", "bash"]).ok().out.contains("--save"));
    assert!(sandbox.allot(&["man"]).ok().out.contains(".SH \"ALLOT IMPORT CSV\""));
}

#[cfg(target_os = "linux")]
#[test]
fn the_host_honours_affinity_and_counts_cpu_in_use() {
    let sandbox = Sandbox::new();
    let allowed = rustix::thread::sched_getaffinity(None).unwrap();
    let cpu = (0..rustix::thread::CpuSet::MAX_CPU).find(|&cpu| allowed.is_set(cpu)).unwrap();
    let pinned = |args: &[&str]| {
        Ran::of(
            sandbox.command("/usr/bin/taskset").args(["-c", &cpu.to_string(), PROGRAM]).args(args),
        )
        .answers()
        .remove(0)
    };
    assert!(pinned(&["host", "--json"])["cores"].as_f64().unwrap() <= 1.0);
    assert_eq!(pinned(&["host", "--json", "--endeca"])["cores"], 2);
    let small = "create d --memory 1M --threads 0";
    assert_eq!(pinned(&["run", "--from", "host", "--json", "-c", small])["ok"], true);

    let mut spinner = sandbox
        .command("/usr/bin/taskset")
        .args(["-c", &cpu.to_string(), "/bin/sh", "-c", "while :; do :; done"])
        .spawn()
        .unwrap();
    let busy = pinned(&["host", "--json"]);
    let created = pinned(&["run", "--from", "host", "--json", "-c", "create d --memory 1M"]);
    spinner.kill().unwrap();
    spinner.wait().unwrap();
    assert!(busy["reserved_threads"].as_f64().unwrap() > 0.0);
    assert_eq!(created["reason"], "no_capacity");
}

#[cfg(target_os = "linux")]
#[test]
fn each_limit_is_refused_by_name_under_a_memory_cap() {
    let sandbox = Sandbox::new();
    let capped = |args: &[&str]| sandbox.allot_after("ulimit -v 250000", args);
    let cases = [
        ("node = [{ name = 'n[1-60000]', cores = 1, memory = '1G' }, { name = 'm[1-60000]', cores = 1, memory = '1G' }]".into(), "100,000 nodes"),
        ("[[domain]]\nname='d'\n".repeat(1_000_001), "1,000,000 domains"),
        (format!("job = [{}]", "{name='j'},".repeat(1_000_001)), "1,000,000 jobs"),
        ("job = [{ name = 'a', count = 6000000 }, { name = 'b', count = 6000000 }]".into(), "10,000,000 tasks"),
        (format!("consumer = [{{ name = '{}' }}]", ["a"; 33].join("/")), "32 deep"),
        (format!("domain = [{{ name = '{}' }}]", "a".repeat(256)), "255 bytes"),
    ];
    for (text, limit) in cases {
        sandbox.write("c.toml", text);
        capped(&["check", "c.toml"]).complains(limit);
    }
    std::fs::File::create(sandbox.path("huge")).unwrap().set_len((2 << 30) + 1).unwrap();
    capped(&["check", "huge"]).complains("64 MiB");
    capped(&["import", "kubernetes", "huge"]).complains("2 GiB");
}

#[test]
fn huge_numbers_neither_overflow_nor_hang() {
    let sandbox = Sandbox::new();
    let node = "[[node]]\nname = 'n[1-20]'\ncores = 1e9\nmemory = '1E'\nswap = '1E'\nstorage = '1E'\ngpus = 1e9\nprice = 1e10\nthreads_per_core = 1e10\nmemory_ratio = 1e10\n";
    sandbox.write("c.toml", format!("{node}[[domain]]\nname = 'a'\nindex = '1E'\nnodes = ['n1']\n[[domain]]\nname = 'b'\nindex = '1E'\ntraffic = '1s'\nnodes = ['n1']\n[[consumer]]\nname = 'c'\nratio = 1e10\ndemand = 1e9"));
    let commands = "advance 7000y; advance 7000y; create d --index 1E; resize a --by 10000000000%; submit j --consumer c --drf --memory 1E --cores 1e9 --count 10000000 --queue; \
                    size --memory 1B; fit --memory 0 --oversubscribe; fit --shape SCORE; why n1; why c; survive; rebalance; diff; report r.html; show nodes";
    let answers = sandbox.ask("c.toml", commands);
    assert_eq!(
        [&answers[0]["ok"], &answers[1]["reason"], &answers[6]["count"]],
        [&json!(true), &json!("invalid"), &json!(null)]
    );
    assert_eq!(row(&answers[14], "n1")["overcommitted"], true);
    assert_eq!(sandbox.allot(&["run", "c.toml", "-c", commands]).status, 1);
}
