//! Recognises the objects of unknown kinds for which an operator may run pods.
//!
//! allot cannot know which pods those would be. But the objects of nearly all operators state their
//! number, their size or their template somewhere, and under much the same keys.

use serde_json::Value;

/// These kinds hold data, schemas or rules, which may mention replicas and resources but make no
/// pods. The replicas of a Kafka topic are copies of its data.
const KINDS_WITHOUT_PODS: [&str; 7] = [
    "ClusterRole",
    "ConfigMap",
    "CustomResourceDefinition",
    "KafkaTopic",
    "PodTemplate",
    "Role",
    "Secret",
];

/// The same holds for every kind in these API groups, and in the groups below them.
const GROUPS_WITHOUT_PODS: [&str; 8] = [
    "admissionregistration.k8s.io",
    "gatekeeper.sh",
    "karpenter.sh",
    "kueue.x-k8s.io",
    "kyverno.io",
    "node.k8s.io",
    "resource.k8s.io",
    "storage.k8s.io",
];

/// These kinds run or scale pods even if they leave everything to their operator's defaults. So do
/// most kinds whose names end in `Cluster`.
const KINDS_WITH_PODS: [&str; 5] =
    ["Alertmanager", "HelmChart", "HelmRelease", "Prometheus", "ScaledObject"];

/// The keys below these are the user's own words, or are written by the operator.
const FREE_FORM_KEYS: [&str; 6] =
    ["annotations", "encryptedData", "labels", "matchLabels", "metadata", "status"];

/// The endings, in lower case, of the keys that state a number of pods.
const COUNT_ENDINGS: [&str; 4] = ["replicas", "replicacount", "instances", "parallelism"];

fn is_count(value: &Value) -> bool {
    value.is_u64() || value.as_str().is_some_and(|text| text.parse::<u64>().is_ok())
}

/// Whether one field states a number of pods, their size, or their containers.
fn describes_pods(key: &str, value: &Value) -> bool {
    let key = key.to_ascii_lowercase();
    match key.as_str() {
        "containers" => value.get(0).is_some_and(Value::is_object),
        "container" | "podtemplate" => value.is_object(),
        "image" | "imagename" => value.is_string(),
        "cpu" | "cores" | "memory" => value.is_string() || value.is_number(),
        "count" | "members" => is_count(value),
        _ if key.ends_with("resources") => {
            ["requests", "limits"].iter().any(|table| value[table].is_object())
        }
        _ => COUNT_ENDINGS.iter().any(|ending| key.ends_with(ending)) && is_count(value),
    }
}

fn describes_pods_anywhere(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields
            .iter()
            .filter(|(key, _)| !FREE_FORM_KEYS.contains(&key.as_str()))
            .any(|(key, field)| describes_pods(key, field) || describes_pods_anywhere(field)),
        Value::Array(items) => items.iter().any(describes_pods_anywhere),
        _ => false,
    }
}

/// Whether an operator may run pods for an object with this `apiVersion`, `kind` and fields.
pub fn may_run_pods(api_version: &str, kind: &str, fields: &Value) -> bool {
    let group = api_version.split_once('/').map_or("", |(group, _version)| group);
    let is_in = |known: &&str| {
        group.strip_suffix(known).is_some_and(|start| start.is_empty() || start.ends_with('.'))
    };
    if KINDS_WITHOUT_PODS.contains(&kind) || GROUPS_WITHOUT_PODS.iter().any(is_in) {
        return false;
    }
    KINDS_WITH_PODS.contains(&kind) || kind.ends_with("Cluster") || describes_pods_anywhere(fields)
}
