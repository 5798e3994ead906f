//! `show usage`, the lines of `why` on use, and the findings that rest on use.

use serde_json::{Value, json};

use crate::{Sandbox, row, rows};

const GIB: u64 = 1 << 30;

const CLUSTER: &str = "
cluster.min_threads = 0.1
node = [{ name = 'n[1-3]', cores = 10, memory = '100G' }]
domain = [
  { name = 'one', threads = 2, memory = '30G', nodes = ['n1'] },
  { name = 'two', threads = 2, memory = '20G', replicas = 2, nodes = ['n1', 'n2'] },
  { name = 'dark', threads = 1, memory = '10G', nodes = ['n2'] },
]
";

/// Hourly rows. `row` gives the `cores,memory` of an hour, or nothing for a gap.
fn hourly(name: &str, hours: u64, row: impl Fn(u64) -> &'static str) -> String {
    let measured = (0..hours).filter(|&hour| !row(hour).is_empty());
    measured.map(|hour| format!("{},{name},{}\n", 1_767_225_600 + hour * 3600, row(hour))).collect()
}

fn steady(name: &str, row: &'static str) -> String {
    hourly(name, 3, |_| row)
}

fn with_history(cluster: &str, history: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("c.toml", cluster).write("u.csv", format!("time,name,cores,memory\n{history}"));
    sandbox
}

/// The last answer of the script, after the history has been read.
fn ask(cluster: &str, history: &str, script: &str) -> Value {
    let sandbox = with_history(cluster, history);
    let mut answers = sandbox.ask("c.toml", &format!("usage u.csv; {script}"));
    assert!(answers.iter().all(|answer| answer["ok"] == true), "{answers:?}");
    answers.pop().unwrap()
}

fn names(answer: &Value) -> Vec<&str> {
    rows(answer).map(|row| row["name"].as_str().unwrap()).collect()
}

/// The headlines of the findings of one kind.
fn found(cluster: &str, history: &str, script: &str, kind: &str) -> Vec<String> {
    let answer = ask(cluster, history, &format!("{script} show findings --where finding={kind}"));
    rows(&answer).map(|row| row["message"].as_str().unwrap().to_owned()).collect()
}

fn usual() -> String {
    hourly("one", 4, |hour| if hour == 1 { "2.5,10GiB" } else { "0.5,6GiB" })
        + &steady("two", "1,5GiB")
        + &steady("ghost", "1,1GiB")
}

#[test]
fn the_most_waste_comes_first_with_all_replicas_counted() {
    let answer = ask(CLUSTER, &usual(), "show usage");
    assert_eq!(names(&answer), ["two", "one"]);
    let figures = |keys: [&str; 4]| json!(keys.map(|key| &row(&answer, "one")[key]));
    assert_eq!(
        figures(["cpu_request", "cpu_typical", "cpu_peak", "cpu_slack"]),
        json!([2, 1, 2.5, -0.5])
    );
    assert_eq!(
        figures(["memory_request", "memory_typical", "memory_peak", "memory_slack"]),
        json!([30 * GIB, 7 * GIB, 10 * GIB, 20 * GIB])
    );
    assert_eq!(row(&answer, "two")["waste"], 0.1);
    assert_eq!(
        [&answer["unmeasured"], &answer["unmatched"]],
        [&json!(["dark"]), &json!(["ghost"])]
    );
    assert_eq!(names(&ask(CLUSTER, &usual(), "show usage --where 'cpu_slack<0'")), ["one"]);
    assert_eq!(names(&ask(CLUSTER, &usual(), "show usage --sort -memory_peak")), ["one", "two"]);
}

#[test]
fn the_page_says_what_the_figures_rest_on() {
    let sandbox = with_history(CLUSTER, &usual());
    let out = sandbox.allot(&["run", "c.toml", "-c", "usage u.csv; show usage; why one"]).ok().out;
    for text in [
        "Memory is 27% requested and ≈9% used; CPU is 23% requested and ≈13% used.",
        "The history covers 3 hours to 2026-01-01 03:00.",
        "Work with no samples, 1 of 3: dark. The totals count it at its requests.",
        "Memory use per replica: 7 GiB typical, 10 GiB peak in 3 hours; 30 GiB requested.",
    ] {
        assert!(out.contains(text), "`{text}` is not in\n{out}");
    }
}

#[test]
fn without_use_it_says_how_to_read_some_and_nothing_else_changes() {
    let sandbox =
        with_history(&format!("{CLUSTER}job = [{{ name = 'bare', service = true }}]"), &usual());
    let out = |script: &str| sandbox.allot(&["run", "c.toml", "-c", script]).ok().out;
    assert!(out("show usage").starts_with("No use has been measured. `usage FILE` reads"));
    let before = out("show findings; why one; why n1");
    assert!(!before.contains("request") && !before.contains(" use"), "{before}");
    assert!(out("usage u.csv; usage --clear; show findings; why one; why n1").ends_with(&before));
}

#[test]
fn the_use_of_a_node_follows_its_work() {
    let history = steady("n1", "3,40GiB") + &steady("n3", "0,2GiB") + &steady("one", "1,10GiB");
    let typical = |script: &str| {
        let answer = ask(CLUSTER, &history, &format!("{script} show usage"));
        ["n1", "n3"].map(|node| row(&answer, node)["memory_typical"].as_u64().unwrap() / GIB)
    };
    assert_eq!(typical(""), [40, 2]);
    assert_eq!(typical("move one n1 n3;"), [30, 12]);
    assert_eq!(typical("resize one --memory 15G; resize two --memory 1G;"), [40, 2]);
    assert_eq!(typical("delete one; create new --memory 7G --threads 1 --nodes n3;"), [30, 9]);
    assert_eq!(typical("move two n1 n3;"), [20, 22]);
}

#[test]
fn unmeasured_work_that_leaves_takes_only_its_share_of_the_use() {
    let answer = ask(CLUSTER, &steady("n1", "1,10GiB"), "delete one; show usage");
    assert_eq!(row(&answer, "n1")["memory_typical"], 4 * GIB);
}

#[test]
fn use_is_a_share_of_the_cores_and_not_of_overcommitted_threads() {
    let cluster = "node = [{ name = 'n', cores = 10, threads_per_core = 4, memory = '10G' }]";
    let sandbox = with_history(cluster, &steady("n", "9,1GiB"));
    let out = sandbox.allot(&["run", "c.toml", "-c", "usage u.csv; show usage"]).ok().out;
    assert!(out.contains("CPU is 0% requested and 90% of cores used"), "{out}");
}

#[test]
fn a_node_is_near_its_memory_only_by_use_that_came_at_one_time() {
    let near = |history: &str, script: &str| found(CLUSTER, history, script, "near_memory");
    let peaks =
        |name, at| hourly(name, 48, move |hour| if hour == at { "1,46GiB" } else { "1,1GiB" });
    let together = peaks("one", 5) + &peaks("two", 5);
    assert_eq!(near(&together, ""), ["n1 peaked at 92% of its memory"]);
    assert!(near(&(peaks("one", 5) + &peaks("two", 6)), "").is_empty());
    assert_eq!(near(&together, "move one n1 n2;"), ["n2 would peak at 92% of its memory"]);
    assert_eq!(near(&steady("n3", "1,95GiB"), ""), ["n3 peaked at 95% of its memory"]);
    // The 10 GiB that `dark` requests were never measured.
    assert!(near(&steady("two", "1,85GiB"), "").is_empty());
}

#[test]
fn any_memory_above_the_request_counts_but_a_spike_of_cpu_does_not() {
    let over =
        |row: fn(u64) -> &'static str| found(CLUSTER, &hourly("one", 100, row), "", "over_request");
    assert_eq!(
        over(|hour| if hour == 9 { "1,31GiB" } else { "1,1GiB" }),
        ["one uses more memory than it requests"]
    );
    assert!(over(|hour| if hour < 5 { "8,30GiB" } else { "1,30GiB" }).is_empty());
    assert_eq!(
        over(|hour| if hour < 6 { "3,1GiB" } else { "1,1GiB" }),
        ["one uses more CPU than it requests"]
    );
}

#[test]
fn work_without_requests_is_found_once_there_is_any_use() {
    let jobs = "job = [{ name = 'bare', service = true }, { name = 'half', cores = 1 }, { name = 'slot' }]";
    assert_eq!(
        found(&format!("{CLUSTER}{jobs}"), &steady("half", "1,1GiB"), "", "no_request"),
        ["half requests no memory", "bare requests no CPU or memory"]
    );
}

#[test]
fn a_domain_is_unused_only_if_it_was_seen_to_be_quiet_up_to_the_end() {
    const BUSY: &str = "1,1GiB";
    const QUIET: &str = "0.01,1GiB";
    let unused = |script: &str, row: fn(u64) -> &'static str| {
        let history = hourly("one", 241, row) + &hourly("two", 241, |_| BUSY);
        found(CLUSTER, &history, script, "unused")
    };
    let lately = |hour| if hour < 168 { BUSY } else { QUIET };
    assert_eq!(unused("", lately), ["one has been unused for 3 days"]);
    assert!(unused("configure one --protected;", lately).is_empty());
    assert!(unused("configure one --idle-timeout 4d;", lately).is_empty());
    assert!(unused("idle one;", lately).is_empty());

    let briefly = |hour| if hour < 232 { BUSY } else { QUIET };
    assert!(unused("", briefly).is_empty());
    assert_eq!(unused("configure one --auto-idle;", briefly), ["one has been unused for 8 hours"]);

    type Figures = fn(u64) -> &'static str;
    let never_unused: [(&str, Figures); 5] = [
        ("used again", |hour| if hour == 239 { BUSY } else { QUIET }),
        ("a long gap", |hour| if (100..236).contains(&hour) { "" } else { QUIET }),
        ("the samples end early", |hour| if hour < 200 { QUIET } else { "" }),
        ("one reading", |hour| if hour == 240 { QUIET } else { "" }),
        ("a weekend", |hour| if (24..72).contains(&hour) || hour > 192 { QUIET } else { BUSY }),
    ];
    for (case, row) in never_unused {
        assert!(unused("", row).is_empty(), "{case}");
    }
}

#[test]
fn findings_of_use_are_watched_and_reported_but_do_not_fail_a_check() {
    let sandbox = Sandbox::new();
    sandbox.allot(&["check", "oversized", "--strict"]).ok();
    let watched = sandbox.allot(&["check", "oversized", "--watch"]).ok().out;
    assert!(watched.contains("search uses more memory than it requests"), "{watched}");
    sandbox.allot(&["run", "oversized", "-c", "report r.md"]).ok();
    assert!(sandbox.read("r.md").contains("Using more than requested: search."));
}
