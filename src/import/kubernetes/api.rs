//! The few fields of a Node or Pod that are read. Nothing else is kept, so no secret can be copied.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::{Deserializer, Error, IgnoredAny};

use crate::language::text::shown;

pub type Labels = BTreeMap<String, String>;
pub type Resources = BTreeMap<String, Quantity>;

/// Thousandths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Quantity(pub u128);

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => text,
            other => other.to_string(),
        };
        super::quantity::thousandths(&text)
            .map(Self)
            .ok_or_else(|| D::Error::custom(format!("{} is not a Kubernetes quantity", shown(&text))))
    }
}

/// Go writes an empty list or map as `null`.
fn or_empty<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(deserializer: D) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

macro_rules! objects {
    ($($(#[$meta:meta])* $name:ident { $($(#[$field_meta:meta])* $field:ident: $type:ty,)* })*) => {$(
        #[derive(Clone, Debug, Default, Deserialize)]
        $(#[$meta])*
        #[serde(default, rename_all = "camelCase")]
        pub struct $name { $($(#[$field_meta])* #[serde(deserialize_with = "or_empty")] pub $field: $type,)* }
    )*};
}

objects! {
    Item { kind: String, metadata: Metadata, spec: Spec, status: Status, }
    Metadata { name: String, namespace: String, labels: Labels, annotations: Annotations, owner_references: Vec<Owner>, }
    Annotations { #[serde(rename = "kubernetes.io/config.mirror")] mirror: Option<IgnoredAny>, }
    Owner { kind: String, name: String, controller: bool, }
    Spec {
        unschedulable: bool,
        taints: Vec<Taint>,
        node_name: String,
        containers: Vec<Container>,
        init_containers: Vec<Container>,
        resources: Requirements,
        overhead: Resources,
        node_selector: Labels,
        affinity: Affinity,
        tolerations: Vec<Toleration>,
        topology_spread_constraints: Vec<SpreadConstraint>,
        volumes: Vec<Volume>,
        resource_claims: Vec<IgnoredAny>,
        scheduling_gates: Vec<IgnoredAny>,
        scheduler_name: String,
    }
    Status {
        phase: String,
        allocatable: Resources,
        capacity: Resources,
        conditions: Vec<Condition>,
        container_statuses: Vec<ContainerStatus>,
        init_container_statuses: Vec<ContainerStatus>,
    }
    Condition { r#type: String, status: String, reason: String, }
    Taint { key: String, value: String, effect: String, }
    Container { name: String, resources: Requirements, restart_policy: String, ports: Vec<Port>, }
    ContainerStatus { name: String, resources: Option<Requirements>, allocated_resources: Resources, }
    Requirements { requests: Resources, limits: Resources, }
    Port { host_port: u32, }
    Volume { persistent_volume_claim: Option<IgnoredAny>, }
    SpreadConstraint { when_unsatisfiable: String, }
    Affinity { node_affinity: NodeAffinity, pod_affinity: PodAffinity, pod_anti_affinity: PodAffinity, }
    NodeAffinity { #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")] required: Option<NodeSelector>, }
    PodAffinity { #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")] required: Vec<PodTerm>, }
    PodTerm { topology_key: String, label_selector: Option<LabelSelector>, namespaces: Vec<String>, namespace_selector: Option<IgnoredAny>, }
    #[derive(PartialEq, Eq, Hash)] LabelSelector { match_labels: Labels, match_expressions: Vec<Expression>, }
    #[derive(PartialEq, Eq, Hash)] NodeSelector { node_selector_terms: Vec<Term>, }
    #[derive(PartialEq, Eq, Hash)] Term { match_expressions: Vec<Expression>, match_fields: Vec<Expression>, }
    #[derive(PartialEq, Eq, Hash)] Expression { key: String, operator: String, values: Vec<String>, }
    #[derive(PartialEq, Eq, Hash)] Toleration { key: String, operator: String, value: String, effect: String, }
}
