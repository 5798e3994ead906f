//! Translates persistent volumes, claims and storage classes into entries of the catalog.

use crate::engine::Name;
use crate::engine::model::catalog::Catalog;
use crate::engine::model::kubernetes::storage::{
    ClaimSpec, EPHEMERAL, StorageClassSpec, VolumeSpec,
};
use crate::engine::model::labels::{LabelTest, NODE, Selector, TOPOLOGY_ZONE, means_node};
use crate::language::quantity;
use crate::sources::kubernetes::annotations::{IS_DEFAULT, STORAGE_CLASS};
use crate::sources::kubernetes::api::{Digest, Item, Metadata, Resources, Spec, Topology};
use crate::sources::kubernetes::error::FieldError;
use crate::sources::kubernetes::selectors::{requirement, selector};
use crate::sources::kubernetes::{drivers, node, requests, selectors};
use crate::sources::names::to_name;

/// The names of the claims that a pod mounts, without their namespace.
pub fn claim_names(spec: &Spec) -> impl Iterator<Item = &str> {
    spec.volumes
        .iter()
        .filter_map(|volume| Some(&*volume.persistent_volume_claim.as_ref()?.claim_name))
}

/// The name in the catalog of the claim template of an ephemeral volume.
pub fn ephemeral_template_name(workload: &str, volume: &str) -> String {
    format!("{workload}-{volume}-{EPHEMERAL}")
}

/// The bytes of `storage` among some resources.
pub fn stated_size(resources: &Resources) -> Result<Option<u64>, FieldError> {
    let Some(&size) = resources.get("storage") else { return Ok(None) };
    Ok(Some(requests::to_quantity("storage", size)?.value))
}

fn size(resources: &Resources) -> Result<u64, FieldError> {
    Ok(stated_size(resources)?.unwrap_or(0))
}

fn optional_name(text: &str) -> Option<Name> {
    if text.is_empty() { None } else { Some(to_name(text)) }
}

/// The class that a claim or a volume states. The old annotation wins over the field, and an empty
/// text means that it has no class.
fn stated_class<'a>(metadata: &'a Metadata, spec: &'a Spec) -> Option<&'a str> {
    metadata.annotations.text(STORAGE_CLASS).or(spec.storage_class_name.as_deref())
}

/// Translates a claim as it is before it is bound. A claim that states no class gets the default
/// one.
pub fn claim(metadata: &Metadata, spec: &Spec, catalog: &Catalog) -> Result<ClaimSpec, FieldError> {
    let class = stated_class(metadata, spec);
    // A claim without a selector takes any volume.
    let requirements = match &spec.selector {
        Some(stated) => selectors::requirements(Some(stated), selectors::key)?,
        None => Vec::new(),
    };
    Ok(ClaimSpec {
        class: class.map_or_else(|| catalog.default_class().cloned(), optional_name),
        takes_default: class.is_none(),
        size: size(&spec.resources.requests)?,
        access: spec.access_modes.iter().map(|mode| to_name(mode)).collect(),
        block: spec.volume_mode == "Block",
        of: selector(requirements),
        volume: optional_name(&spec.volume_name),
        ..ClaimSpec::default()
    })
}

pub fn volume(item: &Item) -> Result<VolumeSpec, FieldError> {
    let spec = &item.spec;
    let labels = &item.metadata.labels;
    let mut where_any = selectors::node_terms(spec.node_affinity.required.as_ref())?;
    // An older volume has no node affinity, and states its zones in a label.
    if where_any.is_empty()
        && let Some(zones) = node::zone(labels)
    {
        let zones = zones.split("__").map(selectors::value).collect::<Result<_, _>>()?;
        where_any.push(selector(vec![requirement(TOPOLOGY_ZONE, LabelTest::In(zones))]));
    }
    Ok(VolumeSpec {
        class: stated_class(&item.metadata, spec).and_then(optional_name),
        size: size(&spec.capacity)?,
        access: spec.access_modes.iter().map(|mode| to_name(mode)).collect(),
        block: spec.volume_mode == "Block",
        driver: drivers::of_volume(spec),
        labels: selectors::labels(labels, selectors::key)?,
        claim: spec
            .claim_ref
            .as_ref()
            .map(|claim| to_name(&format!("{}/{}", claim.namespace, claim.name))),
        where_any,
    })
}

/// The node label by which a volume's affinity ties it most narrowly: to a node, or else to a zone,
/// or else to anything.
pub fn topology_key(where_any: &[Selector]) -> Option<Name> {
    let keys = where_any.first()?.required_label_values().map(|(key, _)| key);
    keys.min_by_key(|key| (!means_node(key), !key.contains("zone"))).cloned()
}

/// Translates a storage class. Until an existing volume shows otherwise, its new volumes are taken
/// to be tied as narrowly as its allowed topologies suggest, and without those to one node.
pub fn class(item: &Item) -> Result<StorageClassSpec, FieldError> {
    let term = |topology: &Topology| {
        let tests = topology
            .match_label_expressions
            .iter()
            .map(|test| selectors::expression(test, selectors::node_key(&test.key)?));
        tests.collect::<Result<_, _>>().map(selector)
    };
    let where_any = item.allowed_topologies.iter().map(term).collect::<Result<Vec<_>, _>>()?;
    let is_true = |key| item.metadata.annotations.get(key) == Some(&Digest::of("true"));
    Ok(StorageClassSpec {
        provisions: item.provisioner != "kubernetes.io/no-provisioner",
        driver: drivers::of_provisioner(&item.provisioner),
        immediate: item.volume_binding_mode != "WaitForFirstConsumer",
        over: topology_key(&where_any).or(Some(NODE.into())),
        where_any,
        default: IS_DEFAULT.into_iter().any(is_true),
        created: quantity::clock(&item.metadata.creation_timestamp).ok(),
    })
}

/// A stand-in for a storage class that was not read. It binds immediately, so that an answer which
/// needs a new volume of it is unsure.
pub fn placeholder_class() -> StorageClassSpec {
    StorageClassSpec {
        provisions: true,
        immediate: true,
        over: Some(NODE.into()),
        ..StorageClassSpec::default()
    }
}
