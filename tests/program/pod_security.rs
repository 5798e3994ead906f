//! Pod Security, as the labels of a namespace enforce it.

use serde_json::{Value, json};

use crate::Sandbox;
use crate::objects::{With, asks, controller, cpu, imported, labelled, node, object, pod, running};

fn namespace(level: &str, version: &str) -> Value {
    object("Namespace", "ns", json!({})).with(labelled(json!({
        "pod-security.kubernetes.io/enforce": level,
        "pod-security.kubernetes.io/enforce-version": version,
        "pod-security.kubernetes.io/warn": "restricted",
        "pod-security.kubernetes.io/audit": "restricted",
    })))
}

/// A whole dump of two nodes and these objects, of which one is the namespace.
fn cluster(objects: &[Value]) -> Sandbox {
    imported(
        &[&[node("a", 64), node("b", 64), object("PriorityClass", "p", json!({}))], objects]
            .concat(),
    )
}

/// A pod that passes the restricted level, with more in its container and in its own spec.
fn hardened(container: Value, pod: Value) -> Value {
    let context = json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}});
    let container = asks("1", "1Mi").with(json!({"securityContext": context})).with(container);
    let context = json!({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}});
    json!({"containers": [container], "securityContext": context}).with(pod)
}

fn in_container(context: Value) -> Value {
    hardened(json!({"securityContext": context}), json!({}))
}

fn in_pod(spec: Value) -> Value {
    hardened(json!({}), spec)
}

fn sysctl(name: &str) -> Value {
    in_pod(json!({"securityContext": {"sysctls": [{"name": name}]}}))
}

fn probing_a_host() -> Value {
    hardened(json!({"livenessProbe": {"tcpSocket": {"host": "db"}}}), json!({}))
}

/// What the program says to a first pod of each of these specs.
fn answers(namespace: Value, specs: &[Value]) -> Vec<String> {
    let mut objects = vec![namespace];
    let names = (0..specs.len()).map(|number| format!("w{number}"));
    objects.extend(
        names.clone().zip(specs).map(|(name, spec)| controller("Deployment", &name, 0, spec)),
    );
    let commands: Vec<_> = names.map(|name| format!("rescale ns/{name} 1")).collect();
    let answers = cluster(&objects).ask("k.toml", &commands.join("; "));
    assert_eq!(answers.len(), specs.len());
    let text =
        |answer: &Value| if answer["ok"] == true { "yes".into() } else { answer.to_string() };
    answers.iter().map(text).collect()
}

#[test]
fn each_check_stops_a_pod_at_its_level_and_names_its_field() {
    let privileged = json!({"name": "i", "securityContext": {"privileged": true}});
    let baseline = [
        (in_pod(json!({"hostNetwork": true})), "hostNetwork"),
        (in_pod(json!({"hostPID": true})), "hostPID"),
        (in_pod(json!({"hostIPC": true})), "hostIPC"),
        (in_pod(json!({"initContainers": [privileged]})), "container i must not set privileged"),
        (in_pod(json!({"volumes": [{"name": "v", "hostPath": {"path": "/"}}]})), "volume v"),
        (sysctl("net.core.somaxconn"), "net.core.somaxconn"),
        (probing_a_host(), "host in a probe"),
        (hardened(json!({"ports": [{"hostPort": 80}]}), json!({})), "hostPort"),
        (in_container(json!({"capabilities": {"add": ["NET_ADMIN"]}})), "capabilities.add"),
        (in_container(json!({"windowsOptions": {"hostProcess": true}})), "hostProcess"),
        (in_container(json!({"appArmorProfile": {"type": "Unconfined"}})), "appArmorProfile"),
        (in_container(json!({"seccompProfile": {"type": "Unconfined"}})), "seccompProfile"),
        (in_container(json!({"seLinuxOptions": {"type": "spc_t"}})), "seLinuxOptions"),
        (in_container(json!({"seLinuxOptions": {"user": "root"}})), "seLinuxOptions"),
        (in_container(json!({"procMount": "Unmasked"})), "procMount"),
    ];
    let restricted = [
        (in_pod(json!({"volumes": [{"name": "v", "iscsi": {}}]})), "volume v"),
        (in_pod(json!({"securityContext": {"runAsNonRoot": null}})), "runAsNonRoot"),
        (in_pod(json!({"securityContext": {"seccompProfile": null}})), "seccompProfile"),
        (in_container(json!({"runAsNonRoot": false})), "runAsNonRoot"),
        (in_container(json!({"runAsUser": 0})), "runAsUser"),
        (in_container(json!({"allowPrivilegeEscalation": null})), "allowPrivilegeEscalation"),
        (in_container(json!({"capabilities": {"drop": ["all"]}})), "capabilities.drop"),
        (in_container(json!({"capabilities": {"add": ["CHOWN"]}})), "capabilities.add"),
    ];
    let allowed = [
        (in_pod(json!({"volumes": [{"name": "v", "configMap": {}}, {"name": "w"}]})), ""),
        (in_container(json!({"capabilities": {"add": ["NET_BIND_SERVICE"]}})), ""),
        (sysctl("net.ipv4.tcp_syncookies"), ""),
    ];
    let (specs, fields): (Vec<_>, Vec<_>) =
        [&baseline[..], &restricted, &allowed].concat().into_iter().unzip();
    let all = baseline.len() + restricted.len();
    for (level, stopped) in [("privileged", 0), ("baseline", baseline.len()), ("restricted", all)] {
        for (index, answer) in answers(namespace(level, "latest"), &specs).iter().enumerate() {
            let expected = if index < stopped { fields[index] } else { "yes" };
            assert!(answer.contains(expected), "{level}, {}: {answer}", specs[index]);
        }
    }
}

#[test]
fn a_pinned_or_older_version_has_the_checks_of_its_day() {
    let as_root = in_pod(json!({"hostUsers": false, "securityContext": {"runAsUser": 0}}));
    let windows = cpu("1")
        .with(json!({"os": {"name": "windows"}, "securityContext": {"runAsNonRoot": true}}));
    let specs = [probing_a_host(), sysctl("net.ipv4.tcp_rmem"), as_root, windows];
    for (version, expected) in [
        ("v1.22", [true, false, true, false]),
        ("v1.31", [true, false, false, true]),
        ("v1.34", [false, true, false, true]),
        ("v1.35", [false, true, true, true]),
    ] {
        let answers = answers(namespace("restricted", version), &specs);
        assert_eq!(
            Vec::from_iter(answers.iter().map(|answer| answer == "yes")),
            expected,
            "{version}"
        );
    }

    let older =
        node("c", 1).with(json!({"status": {"nodeInfo": {"kubeletVersion": "v1.33.4-eks-1"}}}));
    let sandbox = cluster(&[namespace("baseline", "latest"), older]);
    assert_eq!(sandbox.applying(&[controller("Deployment", "web", 1, &probing_a_host())]), "yes");
}

#[test]
fn a_pod_that_runs_is_not_replaced_once_its_namespace_forbids_it() {
    let web = running("Deployment", "web", &["a"], cpu("1"));
    let sandbox = cluster(&[&web[..], &[namespace("restricted", "latest")]].concat());
    assert_eq!(sandbox.verdict("node drain a"), "no");
    assert_eq!(sandbox.verdict("survive"), "no");
    assert_eq!(sandbox.ask("k.toml", "show findings")[0]["rows"][0]["finding"], "node_outage");
    let answer = &sandbox.ask("k.toml", "rescale ns/web 2")[0];
    assert_eq!(answer["reason"], "forbidden");
    assert_eq!(answer["assumes"][0]["rule"], "security_exemption");

    // A manifest can lower the level, but leaving the label out does not remove it.
    assert_eq!(sandbox.applying(&[object("Namespace", "ns", json!({}))]), "yes");
    assert_eq!(sandbox.verdict("apply new.yaml; node drain a"), "no");
    assert_eq!(sandbox.applying(&[namespace("baseline", "latest")]), "yes");
    assert_eq!(sandbox.verdict("apply new.yaml; node drain a"), "yes");
}

#[test]
fn a_manifest_is_held_to_the_namespace_that_it_states() {
    let sandbox = cluster(&[object("Namespace", "ns", json!({}))]);
    let key = "container.apparmor.security.beta.kubernetes.io/c";
    let template = json!({"metadata": {"annotations": {key: "unconfined"}}});
    let web =
        controller("Deployment", "web", 1, &cpu("1")).with(json!({"spec": {"template": template}}));
    assert_eq!(sandbox.applying(std::slice::from_ref(&web)), "yes");
    assert_eq!(sandbox.applying(&[web, namespace("baseline", "latest")]), "no, 0 fit");
}

#[test]
fn a_pending_pod_was_admitted_already() {
    let pending = pod(("ReplicaSet", "web"), 0, "", cpu("1"));
    let web = controller("ReplicaSet", "web", 1, &cpu("1"));
    let sandbox = cluster(&[namespace("restricted", "latest"), pending, web]);
    assert_eq!(sandbox.verdict("rescale ns/web 1"), "yes");
    assert!(sandbox.verdict("rescale ns/web 3").starts_with("no"));
}

#[test]
fn a_pod_below_the_baseline_is_unsure_if_namespaces_were_not_read() {
    let sandbox = imported(&[node("a", 64)]);
    for (spec, is_doubted) in [(in_container(json!({"privileged": true})), true), (cpu("1"), false)]
    {
        sandbox.write("new.yaml", controller("Deployment", "web", 1, &spec).to_string());
        let answers = sandbox.ask("k.toml", "apply new.yaml");
        assert_eq!(answers[0]["unsure"].to_string().contains("pod_security"), is_doubted);
    }
}
