//! Volumes, claims and storage classes as entries of the catalog.

use crate::engine::Name;
use crate::engine::labels::{Check, NODE, Selector, TOPOLOGY_ZONE, means_node};
use crate::engine::workloads::catalog::Catalog;
use crate::engine::workloads::storage::{ClaimSpec, EPHEMERAL, StorageClassSpec, VolumeSpec};
use crate::sources::kubernetes::api::{Item, Resources, Spec};
use crate::sources::kubernetes::selectors::{requirement, selector};
use crate::sources::kubernetes::{objects, requests, selectors};
use crate::sources::label;

/// Without their namespace.
pub fn claim_names(spec: &Spec) -> impl Iterator<Item = &str> {
    spec.volumes
        .iter()
        .filter_map(|volume| Some(&*volume.persistent_volume_claim.as_ref()?.claim_name))
}

/// What the template of an ephemeral volume is called.
pub fn ephemeral_name(workload: &str, volume: &str) -> String {
    format!("{workload}-{volume}-{EPHEMERAL}")
}

fn size(resources: &Resources) -> Result<u64, String> {
    resources
        .get("storage")
        .map_or(Ok(0), |&size| requests::quantity("storage", size).map(|size| size.value))
}

fn stated(text: &str) -> Option<Name> {
    (!text.is_empty()).then(|| label(text))
}

/// As it is before it is bound.
pub fn claim(spec: &Spec, catalog: &Catalog) -> Result<ClaimSpec, String> {
    let default = || {
        catalog
            .storage_classes
            .iter()
            .find(|(_, class)| class.default)
            .map(|(name, _)| name.clone())
    };
    let of = spec
        .selector
        .as_ref()
        .map(|of| selectors::requirements(Some(of), selectors::key))
        .transpose()?;
    Ok(ClaimSpec {
        class: spec.storage_class_name.as_deref().map_or_else(default, stated),
        size: size(&spec.resources.requests)?,
        access: spec.access_modes.iter().map(|mode| label(mode)).collect(),
        block: spec.volume_mode == "Block",
        of: selector(of.unwrap_or_default()),
        volume: stated(&spec.volume_name),
        ..ClaimSpec::default()
    })
}

pub fn volume(item: &Item) -> Result<VolumeSpec, String> {
    let (spec, labels) = (&item.spec, &item.metadata.labels);
    let mut where_any = selectors::node_terms(spec.node_affinity.required.as_ref())?;
    // Older volumes state their zones in a label.
    if let Some(zones) = objects::zone(labels).filter(|_| where_any.is_empty()) {
        let zones = zones.split("__").map(selectors::value).collect::<Result<_, _>>()?;
        where_any.push(selector(vec![requirement(TOPOLOGY_ZONE, Check::In(zones))]));
    }
    Ok(VolumeSpec {
        class: spec.storage_class_name.as_deref().and_then(stated),
        size: size(&spec.capacity)?,
        access: spec.access_modes.iter().map(|mode| label(mode)).collect(),
        block: spec.volume_mode == "Block",
        labels: selectors::labels(labels, selectors::key)?,
        claim: spec
            .claim_ref
            .as_ref()
            .map(|claim| label(&format!("{}/{}", claim.namespace, claim.name))),
        where_any,
    })
}

/// The narrowest label that these selectors name a place by.
pub fn tying_key(where_any: &[Selector]) -> Option<Name> {
    let keys = where_any.first()?.anchors().map(|(key, _)| key);
    keys.min_by_key(|key| (!means_node(key), !key.contains("zone"))).cloned()
}

/// Until one of its volumes shows otherwise, a new one is taken to be tied as narrowly as the class
/// allows.
pub fn class(item: &Item) -> Result<StorageClassSpec, String> {
    let term = |topology: &crate::sources::kubernetes::api::Topology| {
        let tests = topology
            .match_label_expressions
            .iter()
            .map(|test| selectors::expression(test, selectors::node_key(&test.key)?));
        tests.collect::<Result<_, _>>().map(selector)
    };
    let where_any = item.allowed_topologies.iter().map(term).collect::<Result<Vec<_>, _>>()?;
    let is_default = item.metadata.annotations.get("storageclass.kubernetes.io/is-default-class");
    Ok(StorageClassSpec {
        provisions: item.provisioner != "kubernetes.io/no-provisioner",
        immediate: item.volume_binding_mode != "WaitForFirstConsumer",
        over: tying_key(&where_any).or(Some(NODE.into())),
        where_any,
        default: is_default == Some(&crate::sources::kubernetes::api::Digest::of("true")),
    })
}

/// Stands for a class that was not read. What rests on a new volume of it is unsure.
pub fn unread_class(is_default: bool) -> StorageClassSpec {
    StorageClassSpec {
        provisions: true,
        immediate: true,
        over: Some(NODE.into()),
        default: is_default,
        where_any: Vec::new(),
    }
}
