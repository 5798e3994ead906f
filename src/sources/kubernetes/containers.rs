//! Translates the containers of a pod, and notices when something other than its template decides
//! their sizes.

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::engine::Name;
use crate::engine::model::kubernetes::containers::{Compute, Container, Containers, Role, Sizes};
use crate::engine::model::spec::Keyword;
use crate::sources::kubernetes::annotations::AUTOSCALER_METRICS;
use crate::sources::kubernetes::api::{self, Item, Requirements, Resources, Spec};
use crate::sources::kubernetes::controllers::controller_of_kind;
use crate::sources::kubernetes::dump::WorkloadId;
use crate::sources::kubernetes::requests::to_quantity;
use crate::sources::kubernetes::stream::OtherObject;
use crate::sources::names::to_name;

pub const VERTICAL_AUTOSCALER: &str = "VerticalPodAutoscaler";

/// The containers that well-known webhooks add. The list is used only where a dump has no template
/// to compare the pods with.
const USUALLY_INJECTED: [&str; 10] = [
    "consul-dataplane",
    "daprd",
    "istio-init",
    "istio-proxy",
    "istio-validation",
    "kuma-sidecar",
    "linkerd-init",
    "linkerd-proxy",
    "vault-agent",
    "vault-agent-init",
];

/// `None` if an amount is too large for the model.
fn sizes(resources: &Resources) -> Option<Sizes> {
    let mut sizes = Sizes::default();
    for &resource in Compute::ALL {
        if let Some(&amount) = resources.get(resource.word()) {
            sizes.set(resource, to_quantity(resource.word(), amount).ok()?.value);
        }
    }
    Some(sizes)
}

fn entry(name: &str, role: Role, resources: &Requirements) -> Option<Container> {
    let is_label = (1..=63).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    if role.is_container() && !is_label {
        return None;
    }
    let (requests, limits) = (sizes(&resources.requests)?, sizes(&resources.limits)?);
    Some(Container { name: name.into(), role, is_injected: false, requests, limits })
}

/// Each container of a pod with its role, in the order in which they start.
pub fn with_roles(spec: &Spec) -> impl Iterator<Item = (Role, &api::Container)> {
    let role = |init: &api::Container| if init.is_sidecar() { Role::Sidecar } else { Role::Init };
    let first = spec.init_containers.iter().map(move |init| (role(init), init));
    first.chain(spec.containers.iter().map(|container| (Role::App, container)))
}

/// The containers of a pod. There are none if one has a name that no API server accepts, or a size
/// that is too large.
pub fn translate(spec: &Spec) -> Containers {
    let overhead = Requirements { requests: spec.overhead.clone(), limits: Resources::new() };
    let of_pod = [(Role::Pod, &spec.resources), (Role::Overhead, &overhead)].into_iter();
    let of_pod = of_pod.filter(|(_, resources)| **resources != Requirements::default());
    let entries = with_roles(spec)
        .map(|(role, container)| entry(&container.name, role, &container.resources))
        .chain(of_pod.map(|(role, resources)| entry("", role, resources)));
    entries.collect::<Option<_>>().unwrap_or_default()
}

/// Marks the containers that a webhook has added. `template` is the spec that the controller
/// states, if it is known.
pub fn mark_injected(containers: &mut Containers, template: Option<&Spec>) {
    let is_injected = |entry: &Container| {
        let is_added = match template {
            Some(spec) => spec.all_containers().all(|stated| *stated.name != *entry.name),
            None => USUALLY_INJECTED.contains(&&*entry.name) && containers.running().count() > 1,
        };
        is_added && entry.role.is_container()
    };
    if containers.iter().any(is_injected) {
        let marked = |it: &Container| Container { is_injected: is_injected(it), ..it.clone() };
        *containers = containers.iter().map(marked).collect();
    }
}

/// Whether a pod has another request for CPU or memory than one that its template states.
pub fn has_overridden_request(pod: &Spec, template: &Spec) -> bool {
    template.all_containers().any(|stated| {
        let real = pod.all_containers().find(|real| real.name == stated.name);
        Compute::ALL.iter().any(|resource| {
            let asked = stated.resources.requests.get(resource.word());
            asked.is_some()
                && real.is_some_and(|real| real.resources.requests.get(resource.word()) != asked)
        })
    })
}

/// The kind of the controller that writes a workload's template, and so would undo a change to it.
pub fn template_owner(item: &Item) -> Option<Name> {
    let mode = item.metadata.labels.get("addonmanager.kubernetes.io/mode");
    if mode.is_some_and(|mode| mode == "Reconcile") {
        return Some("addon-manager".into());
    }
    item.metadata.controller().map(|owner| to_name(&owner.kind))
}

/// The workload whose pods this object sizes, if it is a VerticalPodAutoscaler that does more than
/// recommend.
pub fn vertical_autoscaler_target(object: &OtherObject) -> Option<WorkloadId> {
    let (header, spec) = (&object.header, &object.fields["spec"]);
    if header.kind != VERTICAL_AUTOSCALER || spec["updatePolicy"]["updateMode"] == "Off" {
        return None;
    }
    let (namespace, target) = (&header.metadata.namespace, &spec["targetRef"]);
    let namespace = if namespace.is_empty() { "default" } else { namespace };
    Some(WorkloadId {
        path: format!("{namespace}/{}", target["name"].as_str()?),
        controller: controller_of_kind(target["kind"].as_str()?),
    })
}

/// The `metrics` of a HorizontalPodAutoscaler. Objects of other kinds have fields of that name too,
/// so any value is accepted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Metrics {
    is_stated: bool,
    /// Whether a metric reads each of [`Compute::ALL`], of a pod or of a container.
    reads: [bool; 2],
}

impl<'de> Deserialize<'de> for Metrics {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let metrics = value.as_array().map_or(&[][..], Vec::as_slice);
        let reads = [Compute::Cpu, Compute::Memory].map(|resource| {
            let sources = metrics.iter().flat_map(|it| [&it["resource"], &it["containerResource"]]);
            sources.into_iter().any(|source| source["name"] == resource.word())
        });
        Ok(Self { is_stated: !metrics.is_empty(), reads })
    }
}

/// The resources whose use a HorizontalPodAutoscaler reads. Version 1 of the kind has a field for
/// CPU, and keeps all other metrics in an annotation.
pub fn autoscaled_resources(Item { metadata, spec, .. }: &Item) -> Vec<Compute> {
    let unreadable = Metrics { is_stated: true, reads: [true; 2] };
    let annotated = metadata.annotations.text(AUTOSCALER_METRICS);
    let annotated = annotated.map(|text| serde_json::from_str(text).unwrap_or(unreadable));
    let lists = [spec.metrics, annotated.unwrap_or_default()];
    // An autoscaler with no metric at all aims at 80% of the CPU request.
    let reads_cpu = spec.target_cpu.is_some() || lists.iter().all(|list| !list.is_stated);
    let is_read = |&resource: &Compute| {
        (resource == Compute::Cpu && reads_cpu)
            || lists.iter().any(|list| list.reads[resource as usize])
    };
    Compute::ALL.iter().copied().filter(is_read).collect()
}
