//! What a pod asks for, as kube-scheduler and the quotas count it, and Kubernetes' resources as
//! ours.

use crate::engine::ledger::{Amounts, Resource};
use crate::engine::units::CORE;
use crate::engine::{limits, work};
use crate::language::quantity::{write_milli, write_size};
use crate::language::selector;
use crate::language::text::shown;
use crate::sources::kubernetes::api::{
    Container, ContainerStatus, Quantity, Resources, Spec, Status,
};

pub fn combine(into: &mut Resources, other: &Resources, how: fn(u128, u128) -> u128) {
    for (name, amount) in other {
        let sum = into.entry(name.clone()).or_default();
        *sum = Quantity(how(sum.0, amount.0));
    }
}

/// The API server fills in a missing request from the limit.
pub fn fill_in_requests(spec: &mut Spec) {
    for container in spec.all_containers_mut() {
        for (name, &limit) in &container.resources.limits {
            container.resources.requests.entry(name.clone()).or_insert(limit);
        }
    }
    for (name, limit) in spec.resources.limits.clone() {
        if spec.all_containers().all(|container| !container.resources.requests.contains_key(&name))
        {
            spec.resources.requests.entry(name).or_insert(limit);
        }
    }
}

/// A pod in the middle of a resize counts as the larger of what it asks for and what it has.
pub fn count_resize(spec: &mut Spec, status: &Status) {
    let is_infeasible = status
        .condition("PodResizePending")
        .is_some_and(|condition| condition.reason == "Infeasible");
    let count = |request: &mut Resources, actual: &Resources, allocated: &Resources| {
        if is_infeasible {
            request.clear();
        }
        combine(request, actual, u128::max);
        combine(request, allocated, u128::max);
    };
    for container in spec.all_containers_mut() {
        let mut statuses = status.container_statuses.iter().chain(&status.init_container_statuses);
        if let Some(ContainerStatus { resources: Some(actual), allocated_resources, .. }) =
            statuses.find(|it| it.name == container.name)
        {
            count(&mut container.resources.requests, &actual.requests, allocated_resources);
        }
    }
    if let Some(actual) = status.resources.as_ref().filter(|_| !spec.resources.requests.is_empty())
    {
        count(&mut spec.resources.requests, &actual.requests, &status.allocated_resources);
    }
}

/// For each resource, the larger of the containers with the sidecars, and any init container with
/// the sidecars before it.
fn total(spec: &Spec, of: fn(&Container) -> &Resources) -> Resources {
    let (mut running, mut starting) = (Resources::new(), Resources::new());
    for container in &spec.init_containers {
        let mut together = running.clone();
        combine(&mut together, of(container), u128::saturating_add);
        combine(&mut starting, &together, u128::max);
        if container.is_sidecar() {
            running = together;
        }
    }
    spec.containers
        .iter()
        .for_each(|container| combine(&mut running, of(container), u128::saturating_add));
    combine(&mut running, &starting, u128::max);
    running
}

pub fn requests(spec: &Spec) -> Resources {
    let mut all = total(spec, |container| &container.resources.requests);
    all.extend(spec.resources.requests.clone());
    combine(&mut all, &spec.overhead, u128::saturating_add);
    all
}

pub fn limits(spec: &Spec) -> Resources {
    let mut all = total(spec, |container| &container.resources.limits);
    all.extend(spec.resources.limits.clone());
    let overhead =
        spec.overhead.clone().into_iter().filter(|(name, _)| all.contains_key(name)).collect();
    combine(&mut all, &overhead, u128::saturating_add);
    all
}

fn is_size(resource: &str) -> bool {
    ["memory", "storage", "hugepages-", "sgx.intel.com/epc"]
        .iter()
        .any(|part| resource.contains(part))
}

/// An amount as Kubernetes would write it, or near enough to read back.
pub fn written(resource: &str, Quantity(thousandths): Quantity) -> String {
    match u64::try_from(thousandths.div_ceil(1000)) {
        Ok(bytes) if is_size(resource) && bytes.is_multiple_of(1024) && bytes > 0 => {
            write_size(bytes, "i")
        }
        Ok(bytes) if is_size(resource) => bytes.to_string(),
        _ => write_milli(u64::try_from(thousandths).unwrap_or(u64::MAX)),
    }
}

/// How the request comes about, in words.
pub fn working(spec: &Spec) -> String {
    let figures = |resources: &Resources| {
        let each: Vec<_> = resources
            .iter()
            .map(|(name, &amount)| format!("{name} {}", written(name, amount)))
            .collect();
        if each.is_empty() { "nothing".into() } else { each.join(", ") }
    };
    let part = |role: &str, container: &Container| {
        format!("{role} {} ({})", container.name, figures(&container.resources.requests))
    };
    let (sidecars, first): (Vec<_>, Vec<_>) =
        spec.init_containers.iter().partition(|container| container.is_sidecar());
    let running = spec
        .containers
        .iter()
        .map(|it| part("container", it))
        .chain(sidecars.iter().map(|it| part("sidecar", it)));
    let mut words = vec![running.collect::<Vec<_>>().join(" + ")];
    words.extend(
        first.iter().map(|it| format!("or, where it is more, {}", part("init container", it))),
    );
    let pod = [
        ("replaced by the pod's own", &spec.resources.requests),
        ("plus overhead", &spec.overhead),
    ];
    words.extend(
        pod.iter()
            .filter(|(_, some)| !some.is_empty())
            .map(|(lead, some)| format!("{lead} ({})", figures(some))),
    );
    words.join("; ")
}

fn is_gpu(resource: &str) -> bool {
    let kind = resource.rsplit_once('/').map_or("", |(_, kind)| kind);
    kind == "gpu"
        || kind.starts_with("gpu.")
        || kind.starts_with("mig-")
        || ["gpu.intel.com/i915", "gpu.intel.com/xe"].contains(&resource)
}

pub fn common(resource: &str) -> Option<Resource> {
    match resource {
        "cpu" => Some(Resource::Threads),
        "memory" => Some(Resource::Memory),
        "pods" => Some(Resource::Slots),
        "ephemeral-storage" => Some(Resource::Storage),
        _ => None,
    }
}

/// In our unit for it: thousandths of a core, bytes or a count.
pub fn quantity(resource: &str, Quantity(thousandths): Quantity) -> Result<work::Quantity, String> {
    let (value, most) = match resource {
        "cpu" => (thousandths, limits::COUNT * CORE),
        _ => (
            thousandths.div_ceil(1000),
            if is_size(resource) { limits::SIZE } else { limits::COUNT },
        ),
    };
    let value = u64::try_from(value).ok().filter(|&value| value <= most);
    let value = value.ok_or_else(|| format!("its {} is past the limit", shown(resource)))?;
    Ok(work::Quantity { value, is_size: is_size(resource) && value > 0 })
}

/// Each kind of GPU is a named resource, and `gpus` is their total.
pub fn amounts(resources: &Resources) -> Result<(Amounts, work::Resources), String> {
    let (mut amounts, mut named) = (Amounts::default(), work::Resources::new());
    for (name, &amount) in resources
        .iter()
        .filter(|(name, amount)| amount.0 > 0 && !name.starts_with("attachable-volumes-"))
    {
        let quantity = quantity(name, amount)?;
        match common(name) {
            Some(resource) => amounts[resource] = quantity.value,
            None if name.contains('/') || name.starts_with("hugepages-") => {
                named.extend([(selector::key(name)?, quantity)])
            }
            None if name == "storage" => {}
            None => return Err(format!("{} is not a resource that Kubernetes knows", shown(name))),
        }
        if is_gpu(name) {
            amounts.gpus = (amounts.gpus + quantity.value).min(limits::COUNT);
        }
    }
    Ok((amounts, named))
}

/// What a limit is called among `charges`, and how much it comes to.
pub fn charge(resource: &str, amount: Quantity) -> Option<(crate::engine::Name, work::Quantity)> {
    let mut quantity = quantity(resource, amount).ok()?;
    if common(resource)? != Resource::Threads {
        return Some((format!("limits.{resource}").into(), quantity));
    }
    quantity.value = quantity.value.min(limits::COUNT);
    Some(("limits.millicores".into(), quantity))
}
