//! `allot check --watch`, on files that change in each way that they really do, and on Slurm.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::symlink;
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::{PROGRAM, Sandbox, fixture_text, rows};

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(200);

struct Watch {
    child: Child,
    lines: Receiver<String>,
}

impl Watch {
    fn start(sandbox: &Sandbox, args: &[&str]) -> Self {
        let mut command = sandbox.command(PROGRAM);
        command.args(["check", "--watch", "--json"]).args(args);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = channel();
        std::thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
        Self { child, lines }
    }

    /// Watches a file that starts as `cordoned("a")`.
    fn of_file(sandbox: &Sandbox, name: &str) -> Self {
        let watch = Self::start(sandbox, &[name]);
        watch.expect(&["came cordoned a"]);
        watch
    }

    #[track_caller]
    fn next(&self) -> Value {
        serde_json::from_str(&self.lines.recv_timeout(PATIENCE).unwrap()).unwrap()
    }

    /// Asserts that exactly these events come next.
    #[track_caller]
    fn expect(&self, events: &[&str]) {
        for wanted in events {
            assert_eq!(summary(&self.next()), *wanted);
        }
    }

    #[track_caller]
    fn expect_loss(&self, cause: &str) {
        let event = self.next();
        let why = event["why"].as_str().unwrap();
        assert!(event["event"] == "lost" && why.contains(cause), "{event}");
    }

    /// Asserts that the cordon moved. A slow machine may have seen the file missing in between.
    #[track_caller]
    fn expect_cordon(&self, from: &str, to: &str) {
        let mut event = self.next();
        while event["finding"] == "source" {
            event = self.next();
        }
        assert_eq!(summary(&event), format!("came cordoned {to}"));
        self.expect(&[&format!("went cordoned {from}")]);
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn summary(event: &Value) -> String {
    ["event", "finding", "name"].map(|field| event[field].as_str().unwrap()).join(" ")
}

fn node(name: &str, state: &str) -> String {
    format!("[[node]]\nname = '{name}'\ncores = 8\nmemory = '16G'\nstate = '{state}'\n\n")
}

fn cordoned(name: &str) -> String {
    node("first", "up") + &node(name, "cordoned")
}

#[test]
fn a_node_that_can_no_longer_be_lost_is_reported_once() {
    let work = "[[domain]]\nname = 'web'\nmemory = '1G'\nnodes = ['n1']\n";
    let cluster = |state| node("n1", "up") + &node("n2", state) + work;
    let sandbox = Sandbox::new();
    sandbox.write("c.toml", cluster("up") + &node("a", "cordoned"));
    let watch = Watch::of_file(&sandbox, "c.toml");
    sandbox.write("c.toml", cluster("down"));
    watch.expect(&["came node_down n2", "went cordoned a"]);
    let outage = watch.next();
    assert_eq!(summary(&outage), "came node_outage n1");
    assert_eq!([&outage["severity"], &outage["message"]], ["high", "Losing n1 stops web"]);
    assert!(outage["time"].as_str().unwrap().ends_with('Z'));

    sandbox.write("c.toml", cluster("down").replace("web", "shop") + &node("b", "cordoned"));
    watch.expect(&["came cordoned b"]);
    sandbox.write("c.toml", cluster("up"));
    watch.expect(&["went node_down n2", "went cordoned b", "went node_outage n1"]);
}

#[test]
fn a_file_is_followed_through_renames_links_and_new_folders() {
    let sandbox = Sandbox::new();
    let rename = |from, to| fs::rename(sandbox.path(from), sandbox.path(to)).unwrap();
    sandbox.write("one/c.toml", cordoned("a"));
    symlink("one", sandbox.path("current")).unwrap();
    symlink("current/c.toml", sandbox.path("c.toml")).unwrap();
    let watch = Watch::of_file(&sandbox, "c.toml");

    sandbox.write("draft", cordoned("b"));
    rename("draft", "one/c.toml");
    watch.expect_cordon("a", "b");

    sandbox.write("two/c.toml", cordoned("c"));
    symlink("two", sandbox.path("next")).unwrap();
    rename("next", "current");
    watch.expect_cordon("b", "c");

    sandbox.write("three/c.toml", cordoned("d"));
    rename("two", "old");
    rename("three", "two");
    watch.expect_cordon("c", "d");

    fs::remove_dir_all(sandbox.path("two")).unwrap();
    watch.expect_loss("cannot read c.toml: No such file");
    sandbox.write("two/c.toml", cordoned("e"));
    watch.expect(&["regained source c.toml", "came cordoned e", "went cordoned d"]);
}

#[test]
fn an_empty_or_invalid_file_loses_the_source_and_no_finding() {
    let sandbox = Sandbox::new();
    sandbox.write("c.toml", cordoned("a"));
    let watch = Watch::of_file(&sandbox, "c.toml");
    for (text, cause) in
        [("", "c.toml is empty"), ("# Imported\n", "c.toml is empty"), ("[[node", "c.toml:1:")]
    {
        sandbox.write("c.toml", text);
        watch.expect_loss(cause);
        sandbox.write("c.toml", cordoned("a"));
        watch.expect(&["regained source c.toml"]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_valid_half_is_not_read_while_its_writer_has_the_file_open() {
    for is_new_file in [false, true] {
        let sandbox = Sandbox::new();
        sandbox.write("c.toml", cordoned("a"));
        let watch = Watch::of_file(&sandbox, "c.toml");
        if is_new_file {
            fs::remove_file(sandbox.path("c.toml")).unwrap();
        }
        let mut file = File::create(sandbox.path("c.toml")).unwrap();
        file.write_all(node("first", "up").as_bytes()).unwrap();
        watch.expect_loss("c.toml is still being written");
        file.write_all(node("b", "cordoned").as_bytes()).unwrap();
        drop(file);
        watch.expect(&["regained source c.toml", "came cordoned b", "went cordoned a"]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_that_is_being_written_at_the_start_is_said_to_be() {
    let sandbox = Sandbox::new();
    let mut file = File::create(sandbox.path("c.toml")).unwrap();
    file.write_all(cordoned("a").as_bytes()).unwrap();
    let watch = Watch::of_file(&sandbox, "c.toml");
    watch.expect_loss("c.toml is still being written");
    drop(file);
    watch.expect(&["regained source c.toml"]);
}

#[test]
fn a_spreadsheet_is_followed() {
    let sheet = |name| format!("name,cores,memory,state\nfirst,8,16G,up\n{name},8,16G,cordoned\n");
    let sandbox = Sandbox::new();
    sandbox.write("nodes.csv", sheet("a"));
    let watch = Watch::of_file(&sandbox, "nodes.csv");
    sandbox.write("nodes.csv", sheet("b"));
    watch.expect_cordon("a", "b");
}

#[test]
fn a_signal_or_a_closed_pipe_ends_it_cleanly() {
    let sandbox = Sandbox::new();
    sandbox.write("c.toml", cordoned("a"));
    for signal in [Signal::INT, Signal::TERM] {
        let mut watch = Watch::of_file(&sandbox, "c.toml");
        kill_process(Pid::from_child(&watch.child), signal).unwrap();
        assert!(watch.child.wait().unwrap().success());
    }
    let mut command = sandbox.command(PROGRAM);
    command.args(["check", "c.toml", "--watch"]).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    let mut line = String::new();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
    assert!(line.ends_with("Z came low cordoned a: a is cordoned (it takes nothing new)\n"));
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_sample_gives_all_its_findings_and_ends() {
    let sandbox = Sandbox::new();
    let watched = sandbox.allot(&["check", "demo", "--watch", "--json"]).ok().answers();
    let listed = &sandbox.ask("demo", "show findings")[0];
    assert_eq!(watched.len(), rows(listed).count());
    for row in rows(listed) {
        let fields = ["finding", "name", "severity", "message", "why"];
        assert!(watched.iter().any(|event| fields.iter().all(|key| event[key] == row[key])));
    }
    sandbox.allot(&["check", "demo", "--watch", "--strict"]).complains("--strict");
    sandbox.allot(&["check", "missing.toml", "--watch"]).complains("missing.toml");
}

/// A stand-in for Slurm with one drained node. Each command prints the file of its name.
fn slurm(jobs: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let node = "NodeName=cn01 CoresPerSocket=8 CPUAlloc=0 CPUTot=8 RealMemory=8192 AllocMem=0 \
        Sockets=1 State=IDLE+DRAIN ThreadsPerCore=1 Partitions=batch\n";
    sandbox.write("nodes", node).write("jobs", jobs);
    sandbox.write("partitions", fixture_text("slurm/partitions.txt"));
    sandbox.client("scontrol", "cat $2 2>/dev/null || { echo 'Socket timed out' >&2; exit 1; }");
    sandbox
}

/// This waits for one real poll, which comes after half a minute.
#[test]
fn a_poll_without_the_list_of_jobs_is_a_failure() {
    let sandbox = slurm("No jobs in the system\n");
    let watch = Watch::start(&sandbox, &["--from", "slurm"]);
    watch.expect(&["came cordoned cn01"]);
    fs::remove_file(sandbox.path("jobs")).unwrap();
    sandbox.write("nodes", sandbox.read("nodes").replace("+DRAIN", ""));
    watch.expect_loss("Socket timed out");
}

#[test]
fn a_pending_array_keeps_its_name_and_still_answers_to_slurms_id() {
    for indexes in ["1-9", "4-9"] {
        let sandbox = slurm(&format!(
            "JobId=5 ArrayJobId=5 ArrayTaskId={indexes} JobState=PENDING Partition=batch \
             NumNodes=1 NumCPUs=1\n"
        ));
        sandbox.allot(&["import", "slurm", "-o", "s.toml"]).ok();
        let commands = format!("show jobs; release '5_[2-3]'; release '5_[{indexes}]'");
        let answers = sandbox.ask("s.toml", &commands);
        assert_eq!(answers[0]["rows"][0]["name"], "5_[]");
        assert_eq!([&answers[1]["ok"], &answers[2]["ok"]], [false, true]);
        let script = "delete '5_[]'; script --native plan.sh";
        sandbox.allot(&["run", "s.toml", "-c", script]).ok();
        assert!(sandbox.read("plan.sh").contains(&format!("scancel '5_[{indexes}]'")));
    }
}
