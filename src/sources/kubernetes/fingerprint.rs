//! Computes a checksum of a whole pod template, which is the same before and after the API server
//! fills in its defaults.
//!
//! A default that is missing here only makes an unchanged template seem changed.

use serde_json::Value;

use crate::file::digest;

/// The fields that the API server fills in, each with its default as JSON.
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

/// The server respells quantities, so `resources` and `overhead` are compared after they are
/// parsed. It also adds `serviceAccount`, as an alias of `serviceAccountName`.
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
            .any(|&(field, default)| field == key && default == value.to_string().as_str()),
    }
}

/// The checksum of one field or element under its name or index.
fn fingerprint_under(name: &dyn std::fmt::Display, value: &Value) -> u64 {
    match fingerprint(value) {
        0 => 0,
        sum => digest(&format!("{name} {sum}")),
    }
}

/// The checksum of a JSON value, whatever the order of its keys. It is 0 for a value that is null,
/// empty, or has only defaults, so that such a value counts the same as an absent one.
pub fn fingerprint(value: &Value) -> u64 {
    match value {
        Value::Object(fields) => fields
            .iter()
            .filter(|(key, _)| !COMPARED_ELSEWHERE.contains(&key.as_str()))
            .filter(|(key, field)| !is_default(value, key, field))
            .map(|(key, field)| fingerprint_under(key, field))
            .fold(0, u64::wrapping_add),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .map(|(index, item)| fingerprint_under(&index, item))
            .fold(0, u64::wrapping_add),
        Value::Null => 0,
        Value::String(text) if text.is_empty() => 0,
        Value::String(_) | Value::Number(_) | Value::Bool(_) => digest(&value.to_string()),
    }
}
