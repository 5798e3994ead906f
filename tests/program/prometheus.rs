//! `usage URL` against a stand-in for Prometheus on loopback, and the present use of Kubernetes.
//! `scripts/check_importers.py usage` checks the queries themselves, on a real server.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::objects::{cpu, imported, list, node, running};
use crate::pty::Console;
use crate::{PROGRAM, Ran, Sandbox, row};

const SECRET: &str = "hunter2";
const MIB: u64 = 1 << 20;
/// One day of steps, well before the present.
const ONE_DAY: &str = "--last 1d --until 2026-01-02T00:00:00Z";
const NOON: u64 = 1_767_268_800;

struct Request {
    path: String,
    /// The values of a repeated parameter are joined.
    parameters: BTreeMap<String, String>,
    authorization: Option<String>,
}

fn unescaped(text: &str) -> String {
    let mut parts = text.split('%');
    let first = parts.next().unwrap().to_owned();
    parts.fold(first, |done, part| {
        format!("{done}{}{}", char::from(u8::from_str_radix(&part[..2], 16).unwrap()), &part[2..])
    })
}

impl Request {
    fn parse(lines: &[String]) -> Self {
        let target = lines[0].strip_prefix("GET ").unwrap().split(' ').next().unwrap();
        let (path, query) = target.split_once('?').unwrap();
        let mut parameters = BTreeMap::<String, String>::new();
        for (name, value) in query.split('&').map(|pair| pair.split_once('=').unwrap()) {
            parameters.entry(unescaped(name)).or_default().push_str(&unescaped(value));
        }
        let authorization = lines.iter().find_map(|line| line.strip_prefix("authorization: "));
        Self { path: path.into(), parameters, authorization: authorization.map(String::from) }
    }

    /// The query, or the selectors.
    fn has(&self, words: &str) -> bool {
        self.parameters.values().any(|value| value.contains(words))
    }

    fn is_range(&self) -> bool {
        self.path.ends_with("/query_range")
    }

    fn times(&self) -> Vec<u64> {
        let [start, end, step] =
            ["start", "end", "step"].map(|name| self.parameters[name].parse::<u64>().unwrap());
        (start..=end).step_by(step as usize).collect()
    }
}

fn reply(code: u16, body: impl std::fmt::Display) -> String {
    format!("HTTP/1.1 {code} X\r\nConnection: close\r\n\r\n{body}")
}

fn success(data: Value) -> String {
    reply(200, json!({"status": "success", "data": data}))
}

/// A server with one container, whose figures `value` gives for each time.
fn one_container(request: &Request, value: &dyn Fn(u64) -> Option<String>) -> String {
    if !request.is_range() {
        let is_there = request.has(r#"container!="POD""#);
        return success(if is_there { json!(["pod"]) } else { json!([]) });
    }
    let values = request.times().into_iter().filter_map(|time| Some(json!([time, value(time)?])));
    let metric = json!({"namespace": "ns", "pod": "web-7d9f8b6c5d-x2x4z", "container": "c"});
    success(json!({"result": [{"metric": metric, "values": Vec::from_iter(values)}]}))
}

/// The container uses half a core and 100 MiB.
fn steady(request: &Request) -> String {
    let value = if request.has("count(") {
        1.0
    } else if request.has("rate(") {
        0.5
    } else {
        (100 * MIB) as f64
    };
    one_container(request, &|_| Some(value.to_string()))
}

struct Server {
    url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    fn start(answer: impl Fn(&Request) -> String + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<Request>>>::default();
        let log = requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().map(Result::unwrap) {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let request =
                    Request::parse(&Vec::from_iter(lines.take_while(|line| !line.is_empty())));
                let text = answer(&request);
                log.lock().unwrap().push(request);
                let _ = stream.write_all(text.as_bytes());
            }
        });
        Self { url, requests }
    }

    /// The different values of `Authorization` that have come since the last call.
    fn logins(&self) -> Vec<Option<String>> {
        let mut requests = self.requests.lock().unwrap();
        let mut logins = Vec::from_iter(requests.drain(..).map(|request| request.authorization));
        logins.dedup();
        logins
    }
}

fn web_objects() -> Vec<Value> {
    [vec![node("a", 8)], running("Deployment", "web", &["a"], cpu("1"))].concat()
}

fn run(commands: &str, variables: &[(&str, &str)]) -> Ran {
    let sandbox = imported(&web_objects());
    let mut command = sandbox.command(PROGRAM);
    command.env_clear().envs(sandbox.environment()).envs(variables.iter().copied());
    Ran::of(command.args(["run", "k.toml", "--json", "-c", commands]))
}

/// The answer of `usage`, and the workload's row of `show usage`.
#[track_caller]
fn read(server: &Server, options: &str) -> (Value, Value) {
    let answers = run(&format!("usage {} {options}; show usage", server.url), &[]).ok().answers();
    (answers[0].clone(), row(&answers[1], "ns/web").clone())
}

#[test]
fn every_step_is_read_once_whatever_the_servers_limits() {
    for (limit, last, samples) in [(11_000, "90d", 25_920), (7, "1d", 288)] {
        let server = Server::start(move |request| {
            if request.is_range() && request.times().len() > limit {
                return reply(422, json!({"status": "error", "error": "too many samples"}));
            }
            steady(request)
        });
        let (answer, web) = read(&server, &format!("{ONE_DAY} --last {last}"));
        assert_eq!((&answer["samples"], &answer["remarks"]), (&json!(samples), &json!([])));
        assert_eq!((&web["cpu_typical"], &web["memory_peak"]), (&json!(0.5), &json!(100 * MIB)));
    }
}

#[test]
fn a_step_that_is_too_large_is_read_by_namespace() {
    let server = Server::start(|request| {
        if request.path.ends_with("/label/namespace/values") {
            success(json!(["ns", "other"]))
        } else if !request.is_range() || request.has(r#"namespace="ns""#) {
            steady(request)
        } else if request.has("namespace=") {
            success(json!({"result": []}))
        } else {
            reply(504, "<html>Gateway Timeout</html>")
        }
    });
    assert_eq!(read(&server, ONE_DAY).0["samples"], 288);
}

#[test]
fn gaps_stay_gaps_and_the_steps_beside_them_are_not_diluted() {
    let server = Server::start(|request| {
        one_container(request, &|time| {
            let value = match time.abs_diff(NOON) {
                0 => "NaN",
                300 => "+Inf",
                600 => return None,
                900 if request.has("(rate(") => "0.1",
                // The last two scrapes count only beside a gap.
                1200..=3600 if request.has("irate(") => "9",
                _ => "2",
            };
            Some(value.into())
        })
    });
    let (answer, web) = read(&server, ONE_DAY);
    assert_eq!(answer["samples"], 283);
    assert_eq!((&web["cpu_typical"], &web["cpu_peak"]), (&json!(2), &json!(2)));
}

#[test]
fn a_large_cluster_gets_a_longer_step_that_visits_every_time_of_day() {
    let server = Server::start(|request| {
        if request.has("count(") {
            return one_container(request, &|_| Some("15000".into()));
        }
        steady(request)
    });
    let (answer, _) = read(&server, "");
    assert!(answer["remarks"][0].as_str().unwrap().contains("a sample for each 2h35m"), "{answer}");
    let requests = server.requests.lock().unwrap();
    assert!(requests.iter().any(|request| request.has("[9299999ms]")));
    drop(requests);
    run(&format!("usage {} --step 1m", server.url), &[]).complains("too many samples");
}

#[test]
fn warnings_and_a_short_history_are_told() {
    let server = Server::start(|request| {
        let answer = one_container(request, &|time| (time > NOON).then(|| "1".into()));
        answer.replacen('{', r#"{"warnings": ["a store is down\u001b[2J"], "#, 1)
    });
    let remarks = read(&server, &format!("{ONE_DAY} --last 9d")).0["remarks"].to_string();
    assert!(remarks.contains("less than a day, and not the 9 days"), "{remarks}");
    assert!(remarks.contains("a store is down\u{fffd}[2J"), "{remarks}");
}

#[test]
fn clusters_are_never_mixed() {
    let server = Server::start(|request| match request.path.as_str() {
        "/api/v1/label/cluster/values" => success(json!(["eu", "us"])),
        "/api/v1/labels" if request.has(r#"cluster="""#) => success(json!([])),
        _ => steady(request).replace(r#"["pod"]"#, r#"["cluster"]"#),
    });
    run(&format!("usage {}", server.url), &[])
        .complains("--select cluster=eu, --select cluster=us");
    server.requests.lock().unwrap().clear();
    read(&server, &format!("{ONE_DAY} --select cluster=eu"));
    assert!(server.requests.lock().unwrap().iter().all(|request| request.has(r#"cluster="eu""#)));
}

#[test]
fn each_failure_names_its_cause() {
    for (answer, words) in [
        (reply(401, ""), "401, so it wants another login; put a token in PROMETHEUS_TOKEN"),
        (reply(404, ""), "not the API of Prometheus: it answers 404"),
        (reply(200, "<html>"), "it answers with a web page"),
        (reply(200, r#"{"status": "ok"}"#), "its answer has another form"),
        (reply(200, r#"{"status": "succ"#), "cut off"),
        (reply(500, r#"{"error": "disk full"}"#), "500: disk full"),
        (success(json!([])), "has no container_cpu_usage_seconds_total"),
    ] {
        let server = Server::start(move |_| answer.clone());
        run(&format!("usage {}", server.url), &[]).complains(words);
    }
    run("usage localhost:9090", &[]).complains("must begin with http://");
    run("usage use.csv --last 7d", &[]).complains("--last goes only with the URL");
}

#[test]
fn credentials_go_only_to_their_own_server_and_are_never_shown() {
    let other = Server::start(steady);
    let location = format!("302 X\r\nLocation: {}/login?code={SECRET}", other.url);
    let server = Server::start(move |request| match request.path.split('/').nth(1).unwrap() {
        "moved" => reply(302, "").replace("302 X", &location),
        "echo" => reply(500, request.authorization.as_ref().unwrap()),
        _ if request.authorization.is_none() => reply(401, ""),
        _ => steady(request),
    });
    let usage = |path: &str, variables: &[(&str, &str)]| {
        let ran = run(&format!("usage {}{path} {ONE_DAY}", server.url), variables);
        assert!(!ran.out.contains(SECRET) && !ran.err.contains(SECRET), "{}{}", ran.out, ran.err);
        ran
    };
    let token = ("PROMETHEUS_TOKEN", "hunter2\n");
    usage("", &[token, ("ALL_PROXY", &other.url), ("http_proxy", &other.url)]).ok();
    usage("/moved", &[token]).complains("follows no redirect");
    usage("/echo", &[token]).complains("500: Bearer ...");
    assert_eq!(server.logins(), [Some("Bearer hunter2".into())]);
    usage("", &[("PROMETHEUS_USERNAME", "me"), ("PROMETHEUS_PASSWORD", SECRET)]).ok();
    assert_eq!(server.logins(), [Some("Basic bWU6aHVudGVyMg==".into())]);
    usage("", &[token, ("PROMETHEUS_URL", &other.url)]).complains("names another server");
    usage("", &[("ALLOT_PROMETHEUS_TOKEN", "hunter2\nmore")]).complains("no token can have");
    assert_eq!(server.logins(), [None]);
    assert!(other.logins().is_empty());

    let site = server.url.trim_start_matches("http://");
    for command in [
        format!("usage http://me:{SECRET}@{site}"),
        format!("usage me:{SECRET}@{site}"),
        format!("usage me:{SECRET}@localhost"),
        format!("usage 'http://me:{SECRET}@{site}"),
        format!("usage http://{site}/?token={SECRET}"),
        format!("usage http://{site} --token {SECRET}"),
        format!("usage use.csv http://me:{SECRET}@{site}"),
        format!("useage http://me:{SECRET}@{site}"),
        format!("http://me:{SECRET}@{site}"),
    ] {
        let ran = run(&command, &[]);
        assert!(
            ran.status == 2 && !format!("{}{}", ran.out, ran.err).contains(SECRET),
            "{command}"
        );
    }
    assert!(server.logins().is_empty());
    run("advance 1h 08:00", &[]).complains("`08:00` is one word too many");
}

#[test]
fn escape_ends_the_wait_for_a_silent_server() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let sandbox = Sandbox::new();
    let mut console = Console::start(&sandbox, &["demo"]);
    let command = format!(":usage http://{}\r", listener.local_addr().unwrap());
    console.wait_for("Overview").send(&command);
    let _connection = listener.accept().unwrap();
    console.send("\x1b").wait_for("ancelled");
}

#[test]
fn a_service_is_reached_with_kubectl_in_the_clusters_own_context() {
    let sandbox = imported(&web_objects());
    let metric = json!({"namespace": "ns", "pod": "web-7d9f8b6c5d-x2x4z", "container": "c"});
    let result = json!({"result": [{"metric": metric, "values": [[NOON, "1"]]}]});
    sandbox.write("range", json!({"status": "success", "data": result}).to_string()).client(
        "kubectl",
        r#"echo "$*" >> calls
        case "$*" in
            config*) echo current;;
            *secret*) echo 'Error from server (Forbidden): no' >&2; exit 1;;
            *query_range*) cat range;;
            *POD*) echo '{"status": "success", "data": ["pod"]}';;
            *) echo '{"status": "success", "data": []}';;
        esac"#,
    );
    let usage = format!("usage kubernetes://watch/prom:9090 {ONE_DAY}");
    let answer = sandbox.ask("k.toml", &usage).remove(0);
    assert!(answer["samples"] == 1 && answer["remarks"].to_string().contains("`current`"));
    sandbox.write("calls", "").ask("k.toml", &format!("set context own; {usage}"));
    let calls = sandbox.read("calls");
    let start = "get --raw /api/v1/namespaces/watch/services/prom:9090/proxy/api/v1/";
    let is_right = |call: &str| call.starts_with(start) && call.ends_with("--context own");
    assert!(!calls.is_empty() && calls.lines().all(is_right), "{calls}");
    sandbox
        .allot(&["run", "k.toml", "-c", "usage kubernetes://secret/prom"])
        .complains("may `get` services/proxy");
}

pub fn node_metrics(name: &str) -> Value {
    let usage = json!({"cpu": "1500000001n", "memory": "2Gi"});
    json!({"metadata": {"name": name}, "timestamp": "2026-01-01T12:00:00Z", "window": "20s", "usage": usage})
}

fn pod_metrics() -> Value {
    let container =
        |name: &str| json!({"name": name, "usage": {"cpu": "250m", "memory": "10240Ki"}});
    json!({
        "metadata": {"name": "web-7d9f8b6c5d-x2x4z", "namespace": "ns"},
        "timestamp": "2026-01-01T12:00:07Z",
        "window": "15s",
        "containers": [container("c"), container("sidecar"), container("POD")],
    })
}

#[test]
fn a_running_cluster_comes_with_its_present_use_if_it_has_any() {
    let sandbox = Sandbox::new();
    sandbox.write("objects", list(&web_objects()));
    sandbox.write("nodes", list(&[json!({"usage": 5}), node_metrics("a")]));
    sandbox.write("pods", list(&[pod_metrics()]));
    let show_usage = |for_metrics: &str| {
        let script = format!(
            r#"case "$*" in
                config*) ;;
                *metrics.k8s.io*) {for_metrics};;
                *v1/nodes*) cat objects;;
                *) echo '{{"items": []}}';;
            esac"#
        );
        sandbox.client("kubectl", &script);
        let ran =
            sandbox.allot(&["run", "--from", "kubernetes", "--json", "-c", "show usage"]).ok();
        assert_eq!(ran.err, "");
        ran.answers().remove(0)
    };
    let answer = show_usage(r#"cat "${3##*/}""#);
    let (web, node) = (row(&answer, "ns/web"), row(&answer, "a"));
    assert_eq!((&web["cpu_peak"], &web["memory_peak"]), (&json!(0.5), &json!(20 * MIB)));
    assert_eq!((&node["cpu_peak"], &web["to"]), (&json!(1.501), &json!("2026-01-01T12:00:07Z")));
    for failure in ["echo 'Error (ServiceUnavailable)' >&2; exit 1", "echo junk", "sleep 300"] {
        assert_eq!(show_usage(failure)["rows"], json!([]), "{failure}");
    }
}

#[test]
fn metrics_in_a_dump_are_passed_over_in_silence() {
    let sandbox = Sandbox::new();
    let mut stated = pod_metrics();
    stated["apiVersion"] = "metrics.k8s.io/v1beta1".into();
    stated["kind"] = "PodMetrics".into();
    let raw = json!({"kind": "NodeMetricsList", "items": [node_metrics("a")]});
    sandbox.write("k.json", list(&web_objects())).write("m.json", format!("{stated}{raw}"));
    let import = |files: &[&str]| sandbox.allot(&[&["import", "kubernetes"], files].concat()).ok();
    assert_eq!(import(&["k.json", "m.json"]).err, import(&["k.json"]).err);
}
