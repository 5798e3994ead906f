//! Objects of kinds that allot does not read, in a manifest.

use serde_json::{Value, json};

use crate::objects::{With, controller, cpu, list, node, object, whole};

fn custom(api_version: &str, kind: &str, spec: Value) -> Value {
    object(kind, "x", spec).with(json!({"apiVersion": api_version}))
}

#[test]
fn one_that_states_replicas_resources_or_a_pod_makes_the_answer_unsure_by_name() {
    let sandbox = whole(&[&[node("a", 4)]]);
    let template = json!({"spec": cpu("1")});
    for (api_version, kind, spec) in [
        ("ray.io/v1", "RayJob", json!({"rayClusterSpec": {"head": {"template": template}}})),
        ("kafka.strimzi.io/v1beta2", "Kafka", json!({"kafka": {"replicas": 3}})),
        ("batch.volcano.sh/v1alpha1", "Job", json!({"tasks": [{"template": template}]})),
        ("postgresql.cnpg.io/v1", "Pooler", json!({"instances": 3})),
        ("rabbitmq.com/v1beta1", "RabbitmqCluster", json!({})),
        ("monitoring.coreos.com/v1", "ThanosRuler", json!({"resources": {"limits": {"x": 1}}})),
        ("keda.sh/v1alpha1", "ScaledJob", json!({"maxReplicaCount": 9})),
        ("argoproj.io/v1alpha1", "Workflow", json!({"templates": [{"script": {"image": "i"}}]})),
        ("argoproj.io/v1alpha1", "Rollout", json!({"template": template})),
        ("sparkoperator.k8s.io/v1beta2", "SparkApplication", json!({"driver": {"cores": 1}})),
        // These fields have other types than in the kinds that allot reads.
        ("example.com/v1", "Thing", json!({"replicas": "3", "selector": "a=b"})),
    ] {
        sandbox.write("new.json", custom(api_version, kind, spec).to_string());
        let answer = sandbox.ask("k.toml", "apply new.json").remove(0);
        let expected = json!([{"name": format!("{kind}/x"), "rule": "custom_resource"}]);
        assert_eq!((&answer["ok"], &answer["unsure"]), (&json!(true), &expected));
        let strict = sandbox.allot(&["apply", "new.json", "k.toml", "--strict"]);
        assert!(strict.status == 1 && !strict.out.contains("changes nothing"), "{}", strict.out);
    }
}

#[test]
fn data_schemas_and_rules_leave_the_answer_sure() {
    let sandbox = whole(&[&[node("a", 4)]]);
    let schema = json!({"properties": {"replicas": {"default": 1}}, "default": {"replicas": 1}});
    let manifest = [
        custom("apiextensions.k8s.io/v1", "CustomResourceDefinition", schema),
        custom("rbac.authorization.k8s.io/v1", "Role", json!({"rules": [{"resources": ["pods"]}]})),
        custom("v1", "ConfigMap", json!({})).with(json!({"data": {"replicas": "3"}})),
        custom("v1", "Service", json!({"selector": {"app": "web"}})),
        custom(
            "monitoring.coreos.com/v1",
            "ServiceMonitor",
            json!({"selector": {"matchLabels": {"replicas": "3"}}}),
        ),
        custom("cert-manager.io/v1", "Certificate", json!({"privateKey": {"size": 2048}})),
        custom("kafka.strimzi.io/v1beta2", "KafkaTopic", json!({"replicas": 3})),
        custom("constraints.gatekeeper.sh/v1beta1", "Limits", json!({"parameters": {"cpu": "2"}})),
    ];
    assert_eq!(sandbox.applying(&manifest), "yes");
}

#[test]
fn the_doubt_reaches_fit_and_a_script_but_not_a_refusal() {
    let sandbox = whole(&[&[node("a", 4)]]);
    let kafka = custom("kafka.strimzi.io/v1beta2", "Kafka", json!({"kafka": {"replicas": 3}}));
    let with_web = |pods| [kafka.clone(), controller("Deployment", "web", pods, &cpu("1"))];
    assert_eq!(sandbox.applying(&with_web(5)), "no, 4 fit");

    sandbox.write("new.json", list(&with_web(1)));
    let answers = sandbox.ask("k.toml", "fit --file new.json; apply new.json; script plan.allot");
    sandbox.write("new.json", "");
    let replayed = sandbox.allot(&["run", "k.toml", "plan.allot", "--json"]).ok().answers();
    for answer in [&answers[0], &replayed[0]] {
        assert_eq!(answer["unsure"][0]["name"], "Kafka/x", "{answer}");
    }
}
