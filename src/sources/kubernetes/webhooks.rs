//! Tells whether a cluster has admission webhooks or policies that concern pods. allot cannot see
//! what they do, so its answers assume that they let new pods through unchanged.

use serde_json::Value;

/// The paths at which the API server lists them.
pub const PATHS: [&str; 4] = [
    "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations",
    "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations",
    "/apis/admissionregistration.k8s.io/v1/mutatingadmissionpolicies",
    "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies",
];

const GROUPS: [&str; 4] = ["*", "", "apps", "batch"];
const RESOURCES: [&str; 10] = [
    "*",
    "pods",
    "deployments",
    "replicasets",
    "replicationcontrollers",
    "statefulsets",
    "daemonsets",
    "jobs",
    "cronjobs",
    "persistentvolumeclaims",
];

fn elements(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Whether a rule matches pods, their claims, or the workloads that make them.
fn matches_pods(rule: &Value) -> bool {
    let texts = |key: &str| elements(&rule[key]).filter_map(Value::as_str);
    // A subresource is written as in `deployments/scale`.
    let mut resources = texts("resources").filter_map(|resource| resource.split('/').next());
    texts("apiGroups").any(|group| GROUPS.contains(&group))
        && resources.any(|resource| RESOURCES.contains(&resource))
}

/// Whether an object from one of [`PATHS`] concerns pods.
pub fn concerns_pods(item: &Value) -> bool {
    let of_webhooks = elements(&item["webhooks"]).flat_map(|hook| elements(&hook["rules"]));
    let of_policy = elements(&item["spec"]["matchConstraints"]["resourceRules"]);
    of_webhooks.chain(of_policy).any(matches_pods)
}
