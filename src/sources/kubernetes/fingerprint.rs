//! A checksum of all of a pod template, which is the same before and after the API server fills in
//! its defaults.
//!
//! A default that is missing here only makes an unchanged template seem changed.

use serde_json::Value;

use crate::file::digest;

/// Each key with its default, as JSON.
const DEFAULTS: [(&str, &str); 27] = [
    ("apiVersion", r#""v1""#),
    ("defaultMode", "420"),
    ("divisor", r#""0""#),
    ("dnsPolicy", r#""ClusterFirst""#),
    ("expirationSeconds", "3600"),
    ("failureThreshold", "3"),
    ("hostIPC", "false"),
    ("hostNetwork", "false"),
    ("hostPID", "false"),
    ("hostPort", "0"),
    ("initialDelaySeconds", "0"),
    ("operator", r#""Equal""#),
    ("path", r#""/""#),
    ("periodSeconds", "10"),
    ("protocol", r#""TCP""#),
    ("readOnly", "false"),
    ("restartPolicy", r#""Always""#),
    ("schedulerName", r#""default-scheduler""#),
    ("scheme", r#""HTTP""#),
    ("stdin", "false"),
    ("successThreshold", "1"),
    ("terminationGracePeriodSeconds", "30"),
    ("terminationMessagePath", r#""/dev/termination-log""#),
    ("terminationMessagePolicy", r#""File""#),
    ("timeoutSeconds", "1"),
    ("tty", "false"),
    ("volumeMode", r#""Filesystem""#),
];

/// The server spells quantities its own way, so those are compared once they are read. The last is
/// an alias.
const COMPARED_ELSEWHERE: [&str; 3] = ["resources", "overhead", "serviceAccount"];

fn default_pull_policy(image: &str) -> &'static str {
    let name = image.rsplit('/').next().unwrap_or("");
    if name.ends_with(":latest") || !name.contains(':') { "Always" } else { "IfNotPresent" }
}

fn is_default(object: &Value, key: &str, value: &Value) -> bool {
    match key {
        "imagePullPolicy" => value == default_pull_policy(object["image"].as_str().unwrap_or("")),
        _ => DEFAULTS
            .iter()
            .any(|&(own, default)| own == key && default == value.to_string().as_str()),
    }
}

/// 0 for what states nothing. The order of keys makes no difference.
pub fn fingerprint(value: &Value) -> u64 {
    let named = |name: &dyn std::fmt::Display, part: &Value| match fingerprint(part) {
        0 => 0,
        sum => digest(&format!("{name} {sum}")),
    };
    match value {
        Value::Object(fields) => {
            let stated = fields.iter().filter(|(key, part)| {
                !COMPARED_ELSEWHERE.contains(&key.as_str()) && !is_default(value, key, part)
            });
            stated.map(|(key, part)| named(key, part)).fold(0, u64::wrapping_add)
        }
        Value::Array(items) => {
            items.iter().enumerate().map(|(at, item)| named(&at, item)).fold(0, u64::wrapping_add)
        }
        _ if value.is_null() || value == "" => 0,
        scalar => digest(&scalar.to_string()),
    }
}

/// The path of a container's CPU or memory that stands where Kubernetes would not read it, as under
/// `request`.
pub fn misplaced_size(spec: &Value) -> Option<String> {
    fn below(value: &Value, path: &str) -> Option<String> {
        let find = |(key, part): (&String, &Value)| match &*format!("{path}{key}") {
            "resources.requests" | "resources.limits" => None,
            whole if ["cpu", "memory"].contains(&key.as_str()) => Some(whole.to_owned()),
            whole => below(part, &format!("{whole}.")),
        };
        value.as_object()?.iter().find_map(find)
    }
    ["containers", "initContainers"]
        .iter()
        .filter_map(|key| spec[key].as_array())
        .flatten()
        .find_map(|container| below(container, ""))
}
