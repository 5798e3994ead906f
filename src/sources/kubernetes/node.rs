//! Translates a Kubernetes Node into the keys of a node.

use crate::engine::Name;
use crate::engine::model::labels::{HOSTNAME, TOPOLOGY_ZONE};
use crate::engine::model::node::{NodeSpec, NodeState};
use crate::engine::model::taints::{Effect, NOT_READY, Taint, UNREACHABLE, UNSCHEDULABLE};
use crate::language::text;
use crate::sources::kubernetes::api::{Item, Labels, Resources};
use crate::sources::kubernetes::error::FieldError;
use crate::sources::kubernetes::{drivers, opt_outs, requests, rules, selectors};
use crate::sources::names::to_note;

/// The note of a virtual-kubelet node has these words.
pub const VIRTUAL_NOTE: &str = "a virtual node, whose capacity is nominal";
/// The note of a node that is not Ready begins with these words.
const NOT_READY_NOTE: &str = "not Ready";

pub fn is_virtual(node: &NodeSpec) -> bool {
    node.note.as_ref().is_some_and(|note| note.contains(VIRTUAL_NOTE))
}

pub fn is_not_ready(node: &NodeSpec) -> bool {
    node.note.as_ref().is_some_and(|note| note.starts_with(NOT_READY_NOTE))
}

/// The zone that a node's or a volume's labels state.
pub fn zone(labels: &Labels) -> Option<&String> {
    labels
        .get(TOPOLOGY_ZONE)
        .or(labels.get("failure-domain.beta.kubernetes.io/zone"))
        .filter(|zone| !zone.is_empty())
}

/// A node of a dump. Without a Ready condition, it counts as not Ready.
pub fn existing(item: &Item) -> Result<(Name, NodeSpec), FieldError> {
    let is_ready_by_default = false;
    Ok((name(item)?, spec(item, is_ready_by_default)?))
}

/// A node that a manifest adds. Without a Ready condition, it counts as Ready.
pub fn new(item: &Item) -> Result<(Name, NodeSpec), FieldError> {
    let is_ready_by_default = true;
    Ok((name(item)?, spec(item, is_ready_by_default)?))
}

fn name(item: &Item) -> Result<Name, FieldError> {
    match text::name(&item.metadata.name) {
        // A bracket would make the name a host list.
        Ok(name) if !name.contains('[') => Ok(name),
        Ok(_) | Err(_) => Err(FieldError::InvalidNodeName),
    }
}

/// The resources that pods may use, without names that no pod could request.
fn allocatable(item: &Item) -> Resources {
    let status = &item.status;
    let mut resources =
        if status.allocatable.is_empty() { &status.capacity } else { &status.allocatable }.clone();
    resources.retain(|name, _| name.contains(['/', '-']) || requests::built_in(name).is_some());
    resources
}

fn taints(item: &Item) -> Result<Vec<Taint>, FieldError> {
    let mut taints = Vec::new();
    for taint in &item.spec.taints {
        // The model has a cordon as the node's state, so that an uncordon lifts it.
        if taint.key == UNSCHEDULABLE && item.spec.unschedulable {
            continue;
        }
        let key = selectors::key(&taint.key)?;
        let value = selectors::value(&taint.value)?;
        if let Some(effect) = rules::keyword(&taint.effect) {
            taints.push(Taint { key, value, effect });
        }
    }
    Ok(taints)
}

/// The note for a node that is not Ready, or `None` if it is Ready.
fn not_ready_note(item: &Item, is_ready_by_default: bool) -> Option<String> {
    match item.status.condition("Ready") {
        Some(ready) if ready.status == "True" => None,
        Some(ready) if !ready.reason.is_empty() => {
            Some(format!("{NOT_READY_NOTE} ({})", ready.reason))
        }
        None if is_ready_by_default => None,
        Some(_) | None => Some(NOT_READY_NOTE.into()),
    }
}

fn spec(item: &Item, is_ready_by_default: bool) -> Result<NodeSpec, FieldError> {
    let stated_labels = &item.metadata.labels;
    let (capacity, resources) = requests::to_amounts(&allocatable(item))?;
    let mut labels = selectors::labels(stated_labels, selectors::node_key)?;
    // The model derives these two labels from the node's zone and name.
    labels.retain(|key, value| {
        let is_own_hostname = &**key == HOSTNAME && **value == *item.metadata.name;
        &**key != TOPOLOGY_ZONE && !is_own_hostname
    });
    let mut taints = taints(item)?;
    let not_ready = not_ready_note(item, is_ready_by_default);
    let has_health_taint =
        taints.iter().any(|taint| [NOT_READY, UNREACHABLE].contains(&&*taint.key));
    if not_ready.is_some() && !has_health_taint {
        taints.push(Taint::new(NOT_READY, Effect::NoSchedule));
    }
    let is_cordoned = not_ready.is_some() || item.spec.unschedulable;
    let is_virtual = stated_labels.get("type").is_some_and(|kind| kind == "virtual-kubelet")
        || taints.iter().any(|taint| taint.key.starts_with("virtual-kubelet.io/"));

    let mut notes = Vec::new();
    if is_cordoned {
        notes.push(not_ready.as_deref().unwrap_or("unschedulable"));
    }
    if is_virtual {
        notes.push(VIRTUAL_NOTE);
    }
    Ok(NodeSpec {
        cores: capacity.threads,
        memory: capacity.memory,
        slots: Some(capacity.slots),
        gpus: capacity.gpus,
        storage: capacity.storage,
        zone: zone(stated_labels).map(|zone| selectors::value(zone)).transpose()?,
        state: if is_cordoned { NodeState::Cordoned } else { NodeState::Up },
        protected: is_cordoned || is_virtual,
        exempt_from: opt_outs::node_exemption(&item.metadata),
        note: to_note(&notes),
        labels,
        resources,
        volume_limits: drivers::allocatable_limits(&allocatable(item)),
        taints,
        ..NodeSpec::default()
    })
}
