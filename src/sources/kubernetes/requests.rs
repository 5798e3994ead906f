//! Adds up a pod's requests and limits as kube-scheduler and the quotas do, and translates
//! Kubernetes' resources into allot's.

use crate::engine::Name;
use crate::engine::model::kubernetes::CPU_LIMIT;
use crate::engine::model::kubernetes::containers::Role;
use crate::engine::model::ledger::{Amounts, Resource};
use crate::engine::model::units::CORE;
use crate::engine::model::{limits, work};
use crate::language::containers::explain_request;
use crate::language::quantity::{write_milli, write_size};
use crate::language::selector;
use crate::sources::kubernetes::api::{Container, Quantity, Resources, Spec, Status};
use crate::sources::kubernetes::containers::with_roles;
use crate::sources::kubernetes::error::FieldError;

fn add_to(total: &mut Resources, more: &Resources) {
    for (name, amount) in more {
        let Quantity(sum) = total.entry(name.clone()).or_default();
        *sum = sum.saturating_add(amount.0);
    }
}

/// Raises each amount to at least its amount in `floor`.
fn raise_to(amounts: &mut Resources, floor: &Resources) {
    for (name, &least) in floor {
        let amount = amounts.entry(name.clone()).or_default();
        *amount = least.max(*amount);
    }
}

/// Sets each missing request to the limit, as the API server does.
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

/// Changes the requests of a pod that is being resized to the amounts that the scheduler counts:
/// the larger of what the pod asks for and what it has.
pub fn count_resize(spec: &mut Spec, status: &Status) {
    let is_infeasible = status
        .condition("PodResizePending")
        .is_some_and(|condition| condition.reason == "Infeasible");
    let count = |requests: &mut Resources, actual: &Resources, allocated: &Resources| {
        // An infeasible resize will never happen, so only what the pod has counts.
        if is_infeasible {
            requests.clear();
        }
        raise_to(requests, actual);
        raise_to(requests, allocated);
    };
    for container in spec.all_containers_mut() {
        let mut statuses = status.container_statuses.iter().chain(&status.init_container_statuses);
        if let Some(status) = statuses.find(|status| status.name == container.name)
            && let Some(actual) = &status.resources
        {
            count(&mut container.resources.requests, &actual.requests, &status.allocated_resources);
        }
    }
    if let Some(actual) = &status.resources
        && !spec.resources.requests.is_empty()
    {
        count(&mut spec.resources.requests, &actual.requests, &status.allocated_resources);
    }
}

/// The peak amounts that a pod's containers need at one time. Each init container runs beside the
/// sidecars that started before it, and then the ordinary containers run beside all the sidecars.
fn peak(spec: &Spec, amounts_of: fn(&Container) -> &Resources) -> Resources {
    let mut running = Resources::new();
    let mut peak_while_starting = Resources::new();
    for container in &spec.init_containers {
        let mut together = running.clone();
        add_to(&mut together, amounts_of(container));
        raise_to(&mut peak_while_starting, &together);
        if container.is_sidecar() {
            running = together;
        }
    }
    for container in &spec.containers {
        add_to(&mut running, amounts_of(container));
    }
    raise_to(&mut running, &peak_while_starting);
    running
}

/// The requests of a whole pod, with its overhead. A request that is stated for the pod replaces
/// those of its containers.
pub fn pod_requests(spec: &Spec) -> Resources {
    let mut requests = peak(spec, |container| &container.resources.requests);
    requests.extend(spec.resources.requests.clone());
    add_to(&mut requests, &spec.overhead);
    requests
}

/// The limits of a whole pod. Overhead is added only to resources that have a limit.
pub fn pod_limits(spec: &Spec) -> Resources {
    let mut limits = peak(spec, |container| &container.resources.limits);
    limits.extend(spec.resources.limits.clone());
    let mut overhead = spec.overhead.clone();
    overhead.retain(|name, _| limits.contains_key(name));
    add_to(&mut limits, &overhead);
    limits
}

/// Whether a resource is measured in bytes.
fn is_size(resource: &str) -> bool {
    ["memory", "storage", "hugepages-", "sgx.intel.com/epc"]
        .iter()
        .any(|part| resource.contains(part))
}

/// Writes a quantity as a plain decimal number.
pub fn write_number(Quantity(thousandths): Quantity) -> String {
    write_milli(u64::try_from(thousandths).unwrap_or(u64::MAX))
}

/// Writes an amount of a resource in a form that Kubernetes reads, such as `512Mi` or `0.25`.
pub fn write_amount(resource: &str, amount: Quantity) -> String {
    match u64::try_from(amount.0.div_ceil(1000)) {
        Ok(bytes) if is_size(resource) && bytes > 0 && bytes.is_multiple_of(1024) => {
            write_size(bytes, "i")
        }
        Ok(bytes) if is_size(resource) => bytes.to_string(),
        Ok(_) | Err(_) => write_number(amount),
    }
}

fn write_amounts(resources: &Resources) -> String {
    if resources.is_empty() {
        return "nothing".into();
    }
    let amounts: Vec<_> = resources
        .iter()
        .map(|(name, &amount)| format!("{name} {}", write_amount(name, amount)))
        .collect();
    amounts.join(", ")
}

/// Describes how a pod's request is made up, for `why`.
pub fn explain(spec: &Spec) -> String {
    let mut entries: Vec<_> = with_roles(spec)
        .map(|(role, it)| (role, &*it.name, write_amounts(&it.resources.requests)))
        .collect();
    for (role, amounts) in [(Role::Pod, &spec.resources.requests), (Role::Overhead, &spec.overhead)]
    {
        if !amounts.is_empty() {
            entries.push((role, "", write_amounts(amounts)));
        }
    }
    explain_request(&entries)
}

pub fn is_gpu(resource: &str) -> bool {
    let device = resource.rsplit_once('/').map_or("", |(_vendor, device)| device);
    device == "gpu"
        || device.starts_with("gpu.")
        || device.starts_with("mig-")
        || ["gpu.intel.com/i915", "gpu.intel.com/xe"].contains(&resource)
}

/// The resource of allot's own that stands for one of Kubernetes'. All others are named resources.
pub fn built_in(resource: &str) -> Option<Resource> {
    match resource {
        "cpu" => Some(Resource::Threads),
        "memory" => Some(Resource::Memory),
        "pods" => Some(Resource::Slots),
        "ephemeral-storage" => Some(Resource::Storage),
        _ => None,
    }
}

/// Converts an amount to allot's unit for the resource: thousandths of a core, bytes, or a count.
pub fn to_quantity(
    resource: &str,
    Quantity(thousandths): Quantity,
) -> Result<work::Quantity, FieldError> {
    let (value, limit) = if resource == "cpu" {
        (thousandths, limits::COUNT * CORE)
    } else if is_size(resource) {
        (thousandths.div_ceil(1000), limits::SIZE)
    } else {
        (thousandths.div_ceil(1000), limits::COUNT)
    };
    match u64::try_from(value) {
        Ok(value) if value <= limit => {
            Ok(work::Quantity { value, is_size: is_size(resource) && value > 0 })
        }
        Ok(_) | Err(_) => Err(FieldError::AmountTooLarge { resource: resource.to_owned() }),
    }
}

/// Splits resources into allot's own and the named ones. Each kind of GPU is a named resource, and
/// also counts towards the total of GPUs.
pub fn to_amounts(resources: &Resources) -> Result<(Amounts, work::Resources), FieldError> {
    let mut amounts = Amounts::default();
    let mut named = work::Resources::new();
    for (name, &amount) in resources {
        if amount.0 == 0 || name.starts_with("attachable-volumes-") {
            continue;
        }
        let quantity = to_quantity(name, amount)?;
        if let Some(resource) = built_in(name) {
            amounts[resource] = quantity.value;
        } else if name.contains('/') || name.starts_with("hugepages-") {
            named.insert(selector::key(name)?, quantity);
        } else if name != "storage" {
            return Err(FieldError::UnknownResource(name.clone()));
        }
        if is_gpu(name) {
            amounts.gpus = (amounts.gpus + quantity.value).min(limits::COUNT);
        }
    }
    Ok((amounts, named))
}

/// A limit takes no room on a node, but quotas count it. This function returns its name and amount
/// among a job's `charges`, or `None` for a resource whose limit no quota can cap.
pub fn limit_as_charge(resource: &str, amount: Quantity) -> Option<(Name, work::Quantity)> {
    let quantity = to_quantity(resource, amount).ok()?;
    Some(if built_in(resource)? == Resource::Threads {
        let value = quantity.value.min(limits::COUNT);
        (CPU_LIMIT.into(), work::Quantity { value, ..quantity })
    } else {
        (format!("limits.{resource}").into(), quantity)
    })
}
