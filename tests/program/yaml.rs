//! YAML is read as kubectl reads it, in dumps and in manifests. The expected values are what
//! kubectl 1.34 makes of the same text.

use serde_json::json;

use crate::objects::{list, node, whole};
use crate::{Sandbox, row};

/// A Deployment `ns/web` with these lines at the start of its spec, and of its one container.
fn deployment(spec: &str, container: &str) -> String {
    format!(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: web, namespace: ns}}\n\
         defaults: [&two {{replicas: 2}}, &three {{replicas: 3}}, &one '1']\n\
         spec:\n  {spec}\n  template:\n    spec:\n      containers:\n      - name: c\n        {container}\n"
    )
}

const ONE_CPU: &str = "resources: {requests: {cpu: 1}}";

/// Checks the CPUs that the workload takes, both as a manifest and as part of a dump.
#[track_caller]
fn assert_takes(text: &str, cpus: u32) {
    let sandbox = whole(&[&[node("n", 8)]]);
    let answers = sandbox.write("new.yaml", text).ask("k.toml", "apply new.yaml; show nodes");
    assert_eq!(row(&answers[1], "n")["threads_used"], cpus, "{text}");

    sandbox.write("dump.yaml", format!("{}\n---\n{text}", node("n", 8)));
    sandbox.allot(&["import", "kubernetes", "dump.yaml", "-o", "dump.toml"]).ok();
    let answers = sandbox.ask("dump.toml", "release ns/web; show nodes");
    assert_eq!(row(&answers[1], "n")["threads_used"], cpus, "{text}");
}

#[test]
fn a_null_counts_as_absent_wherever_it_stands() {
    for container in [
        "resources: {requests: {cpu: 1, memory: }, limits: }",
        "resources: {requests: {cpu: ~}, limits: {cpu: 1, nvidia.com/gpu: null}}",
        "ports: [null, {containerPort: 80, hostPort: }]\n        resources: {requests: {cpu: 1}}",
        "resources: {requests: {cpu: 1}}\n      nodeSelector: {pool: }\n    metadata: {labels: {a: }}",
    ] {
        assert_takes(&deployment("replicas: 2", container), 2);
    }
    let container = json!({"name": "c", "resources": {"requests": {"cpu": 1, "memory": null}}});
    let spec = json!({"replicas": 2, "template": {"spec": {"containers": [container]}}});
    assert_takes(&list(&[crate::objects::object("Deployment", "web", spec)]), 2);
}

#[test]
fn merge_keys_apply_in_the_order_in_which_they_are_written() {
    for (spec, cpus) in [
        ("<<: *two\n  replicas: 1", 1),
        ("replicas: 1\n  <<: *two", 2),
        ("<<: [*two, *three]", 2),
        ("<<: *two\n  <<: *three", 3),
        ("<<: *two\n  <<: {paused: false}", 2),
        ("replicas: 1\n  replicas: 4", 4),
    ] {
        assert_takes(&deployment(spec, ONE_CPU), cpus);
    }
}

#[test]
fn numbers_and_tags_are_read_as_kubectl_reads_them() {
    for replicas in ["2.0", "2e0", "0x2", "02", "+2", "!!int '2'"] {
        assert_takes(&deployment(&format!("replicas: {replicas}"), ONE_CPU), 2);
    }
    let odd = "args: [1234e567, 123456789012345678901234, !!binary /w==, !own x, {80: a}]";
    assert_takes(&deployment("replicas: 2", &format!("{odd}\n        {ONE_CPU}")), 2);
}

#[test]
fn any_number_of_aliases_and_anchors_is_read() {
    let aliases = format!("args: [{}]", vec!["*one"; 51_000].join(","));
    assert_takes(&deployment("replicas: 2", &format!("{aliases}\n        {ONE_CPU}")), 2);
}

#[test]
fn yaml_may_begin_with_a_brace_and_lists_may_hold_lists() {
    let flow = "{kind: Deployment, metadata: {name: web, namespace: ns}, spec: {replicas: 2, # two\n\
                template: {spec: {containers: [{name: c, resources: {requests: {cpu: 1}}},]}}}}";
    assert_takes(flow, 2);
    assert_takes(&format!("kind: List\nitems:\n- {{kind: List, items: [{flow}]}}"), 2);
}

#[test]
fn json_with_a_last_comma_is_read_as_the_yaml_that_it_is() {
    let sandbox = Sandbox::new();
    let nodes: Vec<_> = (0..50).map(|number| node(&format!("n{number}"), 8)).collect();
    sandbox.write("k.json", format!("{},}}", list(&nodes).strip_suffix('}').unwrap()));
    assert!(sandbox.allot(&["import", "kubernetes", "k.json"]).ok().out.contains("50 nodes"));
}

#[test]
fn a_field_of_the_wrong_type_is_described_in_plain_words() {
    let sandbox = whole(&[&[node("n", 8)]]);
    for (spec, words) in
        [("replicas: '2'", "expected a whole number"), ("strategy: Recreate", "expected a map")]
    {
        sandbox.write("new.yaml", deployment(spec, ONE_CPU));
        sandbox.allot(&["apply", "new.yaml", "k.toml"]).complains(words);
    }
}

#[test]
fn a_workload_whose_name_is_a_number_is_refused_and_not_skipped() {
    let sandbox = whole(&[&[node("n", 8)]]);
    sandbox.write("new.yaml", deployment("replicas: 9", ONE_CPU).replace("name: web", "name: 42"));
    sandbox.allot(&["apply", "new.yaml", "k.toml"]).complains("Deployment `42`");
}

#[test]
fn input_past_a_limit_gets_a_plain_message() {
    let mut bomb = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n".to_owned();
    for level in 1..12 {
        let aliases = vec![format!("*a{}", level - 1); 10].join(", ");
        bomb += &format!("a{level}: &a{level} [{aliases}]\n");
    }
    let long_text = format!("a: &a {}\nb: [{}]", "x".repeat(1 << 16), vec!["*a"; 2000].join(","));
    let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    let sandbox = Sandbox::new();
    for (text, words) in [
        (bomb, "its aliases expand to more than"),
        (long_text, "its aliases expand to more than"),
        (format!("a: {}", nested(101)), "nested more than 100 deep"),
        (format!("a: {}", nested(100_000)), "nested more than 100 deep"),
        (format!("{{\"a\": {}}}", nested(100_000)), "nested more than 100 deep"),
        ("a: &a [*a]".into(), "an anchor holds an alias of itself"),
    ] {
        sandbox.write("k.yaml", text);
        sandbox.allot(&["import", "kubernetes", "k.yaml"]).complains(words);
        sandbox.allot(&["apply", "k.yaml", "kubernetes"]).complains(words);
    }
    sandbox.write("k.yaml", format!("kind: CustomResourceDefinition\nspec: {}", nested(99)));
    sandbox.allot(&["apply", "k.yaml", "kubernetes"]).ok();
}
