//! Models the API server's admission of a new pod, which gives the pod a priority and default
//! resources, or rejects it.

use crate::engine::model::catalog::Catalog;
use crate::engine::model::kubernetes::objects::LimitRangeSpec;
use crate::engine::model::labels::Labels;
use crate::language::text::shown;
use crate::sources::kubernetes::api::{Quantity, Resources, Spec};
use crate::sources::kubernetes::quantity::thousandths;
use crate::sources::kubernetes::requests::{
    fill_in_requests, pod_limits, pod_requests, write_amount, write_number,
};
use crate::sources::kubernetes::runtime_classes;

/// The priority classes that every cluster has.
const BUILT_IN_CLASSES: [(&str, i64); 2] =
    [("system-node-critical", 2_000_001_000), ("system-cluster-critical", 2_000_000_000)];

/// The outcome of admitting a pod.
pub struct Admission {
    /// The name of the limit range that gave the pod a default request.
    pub defaulted_by: Option<String>,
    /// The reason why the API server would reject the pod, as text for the user.
    pub rejection: Option<String>,
    /// Whether the pod names a priority class that is not in the catalog.
    pub lacks_priority_class: bool,
}

/// Parses a table of amounts, which the catalog stores as text.
pub fn amounts(table: &Labels) -> impl Iterator<Item = (&str, Quantity)> {
    table.iter().filter_map(|(name, text)| Some((&**name, Quantity(thousandths(text)?))))
}

/// The bounds that a limit range sets for each container, or for each pod.
struct Bounds<'a> {
    min: &'a Labels,
    max: &'a Labels,
    /// The largest ratio of a limit to its request.
    max_ratio: &'a Labels,
}

impl Bounds<'_> {
    /// Describes the first bound that these requests and limits violate.
    fn first_violation(&self, requests: &Resources, limits: &Resources) -> Option<String> {
        for (name, min) in amounts(self.min) {
            if requests.get(name).is_none_or(|&request| request < min) {
                return Some(format!("a {name} request of at least {}", write_amount(name, min)));
            }
        }
        for (name, max) in amounts(self.max) {
            if limits.get(name).is_none_or(|&limit| limit > max) || requests.get(name) > Some(&max)
            {
                return Some(format!("a {name} limit of at most {}", write_amount(name, max)));
            }
        }
        for (name, ratio) in amounts(self.max_ratio) {
            let is_within = match (requests.get(name), limits.get(name)) {
                (Some(&Quantity(request @ 1..)), Some(&Quantity(limit))) => {
                    limit.saturating_mul(1000) <= request.saturating_mul(ratio.0)
                }
                _ => false,
            };
            if !is_within {
                return Some(format!(
                    "a {name} limit of at most {} times its request",
                    write_number(ratio)
                ));
            }
        }
        None
    }
}

/// The reason why the limit range that has this name rejects a pod, if it does.
fn rejection_by_range(spec: &Spec, name: &str, range: &LimitRangeSpec) -> Option<String> {
    let needs = |subject: &str, bound: String| {
        format!("limit range {} needs {subject} to have {bound}", shown(name))
    };
    let for_container = Bounds { min: &range.min, max: &range.max, max_ratio: &range.max_ratio };
    for container in spec.all_containers() {
        let resources = &container.resources;
        if let Some(bound) = for_container.first_violation(&resources.requests, &resources.limits) {
            return Some(needs(&format!("container {}", container.name), bound));
        }
    }
    let for_pod =
        Bounds { min: &range.pod_min, max: &range.pod_max, max_ratio: &range.pod_max_ratio };
    let bound = for_pod.first_violation(&pod_requests(spec), &pod_limits(spec))?;
    Some(needs("the pod", bound))
}

/// The reason for rejecting a pod in which a container's request is above its own limit.
fn rejection_by_own_limit(spec: &Spec) -> Option<String> {
    for container in spec.all_containers() {
        for (name, limit) in &container.resources.limits {
            if container.resources.requests.get(name) > Some(limit) {
                let limit = write_amount(name, *limit);
                return Some(format!(
                    "container {} asks for more {name} than its limit of {limit}",
                    container.name
                ));
            }
        }
    }
    None
}

/// Sets a pod's priority to that of its class, or of the default class. Returns false if the pod
/// names a class that does not exist.
fn assign_priority(spec: &mut Spec, catalog: &Catalog) -> bool {
    let classes = &catalog.priority_classes;
    let name = spec.priority_class_name.as_str();
    let class = if name.is_empty() {
        classes.iter().filter(|(_, class)| class.default).min_by_key(|(_, class)| class.priority)
    } else {
        classes.get_key_value(name)
    };
    if let Some((name, class)) = class {
        spec.priority = Some(class.priority);
        spec.priority_class_name = name.to_string();
        spec.preemption_policy = if class.preempt { String::new() } else { "Never".into() };
        return true;
    }
    if let Some(&(_, priority)) = BUILT_IN_CLASSES.iter().find(|(built_in, _)| *built_in == name) {
        spec.priority = Some(priority);
    }
    name.is_empty() || name.starts_with("system-")
}

/// Adds the defaults for resources that are not stated, and returns whether it added any.
fn add_defaults(stated: &mut Resources, defaults: &Labels) -> bool {
    let before = stated.len();
    for (resource, amount) in amounts(defaults) {
        stated.entry(resource.into()).or_insert(amount);
    }
    stated.len() > before
}

/// Applies the priority class, the runtime class and the namespace's limit ranges to `spec`, and
/// checks the result.
pub fn admit(spec: &mut Spec, namespace: &str, catalog: &Catalog) -> Admission {
    let lacks_priority_class = !assign_priority(spec, catalog);
    fill_in_requests(spec);
    let by_runtime_class = runtime_classes::apply(spec, catalog);
    let mut defaulted_by = None;
    for (name, range) in catalog.limit_ranges_of(namespace) {
        for container in spec.all_containers_mut() {
            add_defaults(&mut container.resources.limits, &range.limits);
            if add_defaults(&mut container.resources.requests, &range.requests) {
                defaulted_by = Some(name.to_string());
            }
        }
    }
    // A limit range does not count the overhead.
    let overhead = std::mem::take(&mut spec.overhead);
    let rejection = by_runtime_class.or_else(|| rejection_by_own_limit(spec)).or_else(|| {
        catalog
            .limit_ranges_of(namespace)
            .find_map(|(name, range)| rejection_by_range(spec, name, range))
    });
    spec.overhead = overhead;
    Admission { defaulted_by, rejection, lacks_priority_class }
}
