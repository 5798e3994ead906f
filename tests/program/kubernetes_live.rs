//! Following Kubernetes through a stand-in for `kubectl proxy`, and the end of allot's children.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::objects::{list, node};
use crate::prometheus::node_metrics;
use crate::pty::Console;
use crate::{PROGRAM, Sandbox};

/// Only a hang takes this long.
const GIVE_UP: Duration = Duration::from_secs(60);

/// The stand-in for the API server has the present use of a node with this name.
const MEASURED_NODE: &str = "MMMM";

/// A kubectl whose proxy only starts a helper and says so. The test itself listens on the socket.
const KUBECTL: &str = r#"case "$1" in
    config) echo one;;
    proxy)
        (echo intrusion > /dev/tty) 2> /dev/null && touch had_terminal
        sleep 300 &
        printf '%s\n' $$ $! "$@" > starting && mv starting started
        wait;;
    *) exit 1;;
esac"#;

#[track_caller]
fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < GIVE_UP, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// A zombie counts as ended, since nothing may reap orphans in a container.
fn has_ended(id: &str) -> bool {
    if cfg!(target_os = "linux") {
        let status = std::fs::read_to_string(format!("/proc/{id}/status"));
        return status.ok().is_none_or(|status| status.contains("zombie"));
    }
    !Command::new("kill").args(["-0", id]).output().unwrap().status.success()
}

/// The lines that a stand-in wrote when it started: its id, its helper's id, and its arguments.
struct Started(Vec<String>);

impl Started {
    fn next(sandbox: &Sandbox) -> Self {
        wait_until("a client", || sandbox.path("started").exists());
        let lines = sandbox.read("started").lines().map(String::from).collect();
        std::fs::remove_file(sandbox.path("started")).unwrap();
        Self(lines)
    }

    fn option(&self, name: &str) -> &str {
        self.0.iter().find_map(|argument| argument.strip_prefix(name)).unwrap()
    }

    fn folder(&self) -> PathBuf {
        Path::new(self.option("--unix-socket=")).parent().unwrap().to_owned()
    }

    fn wait_for_end(&self) {
        wait_until("the end of the client and its helper", || {
            self.0[..2].iter().all(|id| has_ended(id))
        });
    }

    /// Serves a cluster of one node, and passes on each watch with its request.
    fn serve(&self, node_name: &'static str) -> Receiver<(String, UnixStream)> {
        let listener = UnixListener::bind(self.option("--unix-socket=")).unwrap();
        let (sender, watches) = channel();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().map(Result::unwrap) {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let request: String = lines.take_while(|line| !line.is_empty()).collect();
                let _ = stream.write_all(b"HTTP/1.0 200 OK\r\n\r\n");
                if request.contains("watch=true") {
                    let _ = sender.send((request, stream));
                    continue;
                }
                let mut items =
                    Vec::from_iter(request.contains("v1/nodes").then(|| node(node_name, 8)));
                if request.contains("metrics.k8s.io/v1beta1/nodes") && node_name == MEASURED_NODE {
                    items.push(node_metrics(node_name));
                }
                let _ = write!(
                    stream,
                    "{}",
                    json!({"metadata": {"resourceVersion": "5"}, "items": items})
                );
            }
        });
        watches
    }
}

/// Takes every watch, and returns them with that of the nodes first.
fn all_watches(watches: &Receiver<(String, UnixStream)>) -> Vec<UnixStream> {
    let mut all = Vec::from_iter((0..25).map(|_| watches.recv_timeout(GIVE_UP).unwrap()));
    all.sort_unstable_by_key(|(request, _)| !request.contains("v1/nodes"));
    all.into_iter().map(|(_, stream)| stream).collect()
}

fn open_console(sandbox: &Sandbox) -> Console {
    sandbox.client("kubectl", KUBECTL);
    Console::spawn(sandbox, &[PROGRAM, "--from", "kubernetes"])
}

#[test]
fn the_console_follows_events_and_logs_in_again_without_the_terminal() {
    let sandbox = Sandbox::new();
    let mut console = open_console(&sandbox);
    let first = Started::next(&sandbox);
    let watches = first.serve("QQQQ");
    let mut streams = all_watches(&watches);
    console.wait_for("Overview").send("2").wait_for("QQQQ");
    writeln!(streams[0], "{}", json!({"type": "ADDED", "object": node("WWWW", 8)})).unwrap();
    console.wait_for("WWWW");

    writeln!(streams[0], "{}", json!({"type": "ERROR", "object": {"code": 401}})).unwrap();
    first.wait_for_end();
    drop(streams);
    let second = Started::next(&sandbox);
    assert!(second.0.join(" ").contains("--context one"));
    assert!(!first.folder().exists());
    let _watches = second.serve("ZZZZ");
    console.wait_for("ZZZZ");
    assert!(!sandbox.path("had_terminal").exists());

    console.signal(Signal::TERM).end();
    second.wait_for_end();
    wait_until("the folder to go", || !second.folder().exists());
}

#[test]
fn a_followed_cluster_gets_its_present_use() {
    let sandbox = Sandbox::new();
    let mut console = open_console(&sandbox);
    let proxy = Started::next(&sandbox);
    let _streams = all_watches(&proxy.serve(MEASURED_NODE));
    let accepted = proxy.option("--accept-paths=");
    assert!(accepted.contains(r"|/apis/metrics\.k8s\.io/v1beta1/nodes|"), "{accepted}");
    console.wait_for("Overview").wait_for("used");
}

#[test]
fn the_proxy_is_private_and_read_only_and_goes_after_kill_9() {
    let sandbox = Sandbox::new();
    sandbox.client("kubectl", KUBECTL);
    // No socket's path may be this long.
    let long = format!("{}/file", "long".repeat(30));
    sandbox.write(&long, "");
    let mut allot = sandbox
        .command("/bin/sh")
        .args(["-c", "umask 0; exec \"$0\" check --from kubernetes --watch", PROGRAM])
        .env("TMPDIR", sandbox.path(&long).parent().unwrap())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let proxy = Started::next(&sandbox);
    let _streams = all_watches(&proxy.serve("a"));
    let mode = proxy.folder().metadata().unwrap().permissions().mode();
    allot.kill().unwrap();
    allot.wait().unwrap();
    assert_eq!(mode & 0o777, 0o700);

    let passes = |option: &str, text: &str| {
        sandbox.write("text", text);
        let mut grep = Command::new("grep");
        grep.args(["-qE", proxy.option(option)])
            .arg(sandbox.path("text"))
            .status()
            .unwrap()
            .success()
    };
    for method in ["GET", "POST", "PUT", "PATCH", "DELETE", "CONNECT", "GETS", "GE"] {
        assert_eq!(passes("--reject-methods=", method), method != "GET", "{method}");
    }
    for path in ["/api/v1/nodes", "/api/v1/secrets", "/api/v1/nodes/a/proxy", "/x/api/v1/nodes"] {
        assert_eq!(passes("--accept-paths=", path), path == "/api/v1/nodes", "{path}");
    }
    proxy.wait_for_end();
    wait_until("the folder to go", || !proxy.folder().exists());
}

#[test]
fn a_proxy_that_dies_is_started_again() {
    let sandbox = Sandbox::new();
    let mut console = open_console(&sandbox);
    let first = Started::next(&sandbox);
    let streams = all_watches(&first.serve("QQQQ"));
    console.wait_for("Overview").send("2").wait_for("QQQQ");
    kill_process(Pid::from_raw(first.0[0].parse().unwrap()).unwrap(), Signal::KILL).unwrap();
    std::fs::remove_file(first.option("--unix-socket=")).unwrap();
    drop(streams);
    let _watches = Started::next(&sandbox).serve("ZZZZ");
    console.wait_for("ZZZZ");
    first.wait_for_end();
}

#[test]
fn a_login_helper_and_slurms_commands_go_after_kill_9() {
    for (client, system) in [("kubectl", "kubernetes"), ("scontrol", "slurm")] {
        let sandbox = Sandbox::new();
        let script = r#"[ "$1" = config ] && exit
            sleep 300 &
            printf '%s\n' $$ $! > starting && mv starting started
            wait"#;
        sandbox.client(client, script);
        let mut allot = sandbox.command(PROGRAM).args(["import", system]).spawn().unwrap();
        let started = Started::next(&sandbox);
        allot.kill().unwrap();
        allot.wait().unwrap();
        started.wait_for_end();
    }
}

#[test]
fn a_cluster_opens_after_a_login_on_the_terminal_even_if_no_proxy_can_be_started() {
    let sandbox = Sandbox::new();
    sandbox.write("nodes", list(&[node("QQQQ", 8)])).client(
        "kubectl",
        r#"case "$*" in
            config*) exit;;
            proxy*) echo 'error: unknown command' >&2; exit 1;;
        esac
        [ -e token ] || { echo 'Password:' >&2; read -r word && touch token; } || exit 1
        case "$*" in *v1/nodes*) cat nodes;; *) echo '{"items": []}';; esac"#,
    );
    let mut console = Console::spawn(&sandbox, &[PROGRAM, "--from", "kubernetes"]);
    console.wait_for("Password:").send("word\n").wait_for("Overview").send("2").wait_for("QQQQ");
}

#[test]
fn a_failure_to_open_is_told_in_kubectls_words() {
    let sandbox = Sandbox::new();
    let watch = || sandbox.allot(&["check", "--from", "kubernetes", "--watch"]);
    watch().complains("kubectl is not on the PATH");
    sandbox.client("kubectl", "echo 'error: no such context' >&2; exit 1");
    watch().complains("no such context");
}
