//! What the API server does to a new pod: it gives it defaults and a priority, or turns it away.

use crate::engine::labels::Labels;
use crate::engine::workloads::catalog::{Catalog, LimitRangeSpec};
use crate::language::text::shown;
use crate::sources::kubernetes::api::{Quantity, Resources, Spec};
use crate::sources::kubernetes::quantity::thousandths;
use crate::sources::kubernetes::requests;
use crate::sources::kubernetes::requests::{fill_in_requests, written};

const BUILT_IN: [(&str, i64); 2] =
    [("system-node-critical", 2_000_001_000), ("system-cluster-critical", 2_000_000_000)];

#[derive(Default)]
pub struct Admission {
    /// The limit range that gave it a request.
    pub defaulted_by: Option<String>,
    pub forbidden: Option<String>,
    /// It names a priority class that is not in the catalog.
    pub lacks_class: bool,
}

fn amounts(table: &Labels) -> impl Iterator<Item = (&str, Quantity)> {
    table.iter().filter_map(|(name, text)| Some((&**name, Quantity(thousandths(text)?))))
}

/// The first bound that a container or a pod breaks.
fn breach(
    requests: &Resources,
    limits: &Resources,
    [min, max, ratio]: [&Labels; 3],
) -> Option<String> {
    let below = amounts(min)
        .find(|&(name, least)| requests.get(name).is_none_or(|&request| request < least));
    let above = amounts(max).find(|&(name, most)| {
        limits.get(name).is_none_or(|&limit| limit > most) || requests.get(name) > Some(&most)
    });
    let is_within = |name, most: Quantity| {
        let pair = requests.get(name).zip(limits.get(name)).filter(|(request, _)| request.0 > 0);
        pair.is_some_and(|(request, limit)| {
            limit.0.saturating_mul(1000) <= request.0.saturating_mul(most.0)
        })
    };
    let apart = amounts(ratio).find(|&(name, most)| !is_within(name, most));
    below
        .map(|(name, least)| format!("a {name} request of at least {}", written(name, least)))
        .or(above.map(|(name, most)| format!("a {name} limit of at most {}", written(name, most))))
        .or(apart.map(|(name, most)| {
            format!("a {name} limit of at most {} times its request", written("", most))
        }))
}

fn check(spec: &Spec, name: &str, range: &LimitRangeSpec) -> Option<String> {
    let of_containers = spec.all_containers().find_map(|container| {
        let bound = breach(
            &container.resources.requests,
            &container.resources.limits,
            [&range.min, &range.max, &range.max_ratio],
        )?;
        Some((format!("container {}", container.name), bound))
    });
    let bounds = [&range.pod_min, &range.pod_max, &range.pod_max_ratio];
    let (whom, bound) = of_containers.or_else(|| {
        Some((
            "the pod".into(),
            breach(&requests::requests(spec), &requests::limits(spec), bounds)?,
        ))
    })?;
    Some(format!("limit range {} needs {whom} to have {bound}", shown(name)))
}

fn asks_past_its_limit(spec: &Spec) -> Option<String> {
    spec.all_containers().find_map(|container| {
        let (requests, limits) = (&container.resources.requests, &container.resources.limits);
        let (name, &limit) =
            limits.iter().find(|&(name, limit)| requests.get(name) > Some(limit))?;
        Some(format!(
            "container {} asks for more {name} than its limit of {}",
            container.name,
            written(name, limit)
        ))
    })
}

/// False if its class is missing.
fn give_priority(spec: &mut Spec, catalog: &Catalog) -> bool {
    let (classes, name) = (&catalog.priority_classes, &*spec.priority_class_name);
    let default =
        classes.iter().filter(|(_, class)| class.default).min_by_key(|(_, class)| class.priority);
    if let Some((name, class)) = if name.is_empty() { default } else { classes.get_key_value(name) }
    {
        (spec.priority, spec.priority_class_name) = (Some(class.priority), name.to_string());
        spec.preemption_policy = if class.preempt { String::new() } else { "Never".into() };
        return true;
    }
    spec.priority = BUILT_IN
        .iter()
        .find(|&&(own, _)| own == name)
        .map(|&(_, priority)| priority)
        .or(spec.priority);
    name.is_empty() || name.starts_with("system-")
}

pub fn admit(spec: &mut Spec, namespace: &str, catalog: &Catalog) -> Admission {
    let mut admission =
        Admission { lacks_class: !give_priority(spec, catalog), ..Admission::default() };
    fill_in_requests(spec);
    for (name, range) in catalog.limit_ranges_of(namespace) {
        for resources in spec.all_containers_mut().map(|container| &mut container.resources) {
            let stated = resources.requests.len();
            for (into, defaults) in
                [(&mut resources.requests, &range.requests), (&mut resources.limits, &range.limits)]
            {
                amounts(defaults).for_each(|(resource, amount)| {
                    _ = into.entry(resource.into()).or_insert(amount)
                });
            }
            if resources.requests.len() > stated {
                admission.defaulted_by = Some(name.to_string());
            }
        }
    }
    let by_range =
        || catalog.limit_ranges_of(namespace).find_map(|(name, range)| check(spec, name, range));
    admission.forbidden = asks_past_its_limit(spec).or_else(by_range);
    admission
}
