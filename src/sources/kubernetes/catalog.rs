//! Builds a cluster's catalog and quotas from the objects of a dump that are neither nodes nor
//! workloads, and works out which kinds of them the dump leaves unknown.

use std::collections::BTreeMap;

use crate::engine::Name;
use crate::engine::model::catalog::{Catalog, CatalogEntry};
use crate::engine::model::caveats::Caveat;
use crate::engine::model::kubernetes::manifest::Object;
use crate::engine::model::kubernetes::objects::{API_SERVER, ApiServerSpec, PriorityClassSpec};
use crate::engine::model::kubernetes::storage::{ClaimSpec, EPHEMERAL, NUMBERED, StorageClassSpec};
use crate::engine::model::quota::QuotaSpec;
use crate::sources::kubernetes::api::Volume;
use crate::sources::kubernetes::dump::Dump;
use crate::sources::kubernetes::error::InvalidObject;
use crate::sources::kubernetes::kinds::Kind;
use crate::sources::kubernetes::pod::PodContext;
use crate::sources::kubernetes::{controllers, objects, storage};
use crate::sources::names::to_name;

/// The kinds that go into the catalog or become quotas. Each refers only to kinds before it.
pub const KINDS: [Kind; 12] = [
    Kind::DeviceClass,
    Kind::RuntimeClass,
    Kind::CSINode,
    Kind::Namespace,
    Kind::LimitRange,
    Kind::PriorityClass,
    Kind::StorageClass,
    Kind::PersistentVolume,
    Kind::PersistentVolumeClaim,
    Kind::PodDisruptionBudget,
    Kind::HorizontalPodAutoscaler,
    Kind::ResourceQuota,
];

/// The caveat that the cluster gets if a kind was not listed.
const CAVEAT_IF_UNLISTED: [(Kind, Caveat); 7] = [
    (Kind::PodDisruptionBudget, Caveat::Budgets),
    (Kind::ResourceQuota, Caveat::Quotas),
    (Kind::LimitRange, Caveat::Quotas),
    (Kind::PersistentVolume, Caveat::Volumes),
    (Kind::PersistentVolumeClaim, Caveat::Volumes),
    (Kind::PriorityClass, Caveat::PriorityClasses),
    (Kind::Namespace, Caveat::Namespaces),
];

#[derive(Default)]
pub struct ClusterObjects {
    pub catalog: Catalog,
    pub quotas: Vec<(Name, Box<QuotaSpec>)>,
    /// A caveat for each part of the cluster that the dump does not show.
    pub cluster_caveats: Vec<Caveat>,
}

/// If a volume's claim is made for each pod from a template, returns the template's name and the
/// name of this pod's claim.
fn template_and_claim<'a>(volume: &'a Volume, pod_name: &str) -> Option<(&'a str, String)> {
    let template = &volume.persistent_volume_claim.as_ref()?.claim_name;
    if let Some(prefix) = template.strip_suffix(NUMBERED) {
        let ordinal = pod_name.rsplit('-').next()?;
        Some((template, format!("{prefix}{ordinal}")))
    } else if template.ends_with(EPHEMERAL) {
        Some((template, format!("{pod_name}-{}", volume.name)))
    } else {
        None
    }
}

impl ClusterObjects {
    pub fn of(dump: &Dump) -> Result<Self, InvalidObject> {
        let mut all = Self::default();
        for (kind, caveat) in CAVEAT_IF_UNLISTED {
            if !dump.has_listed(kind) {
                all.cluster_caveats.push(caveat);
            }
        }
        let knows_volumes = !all.cluster_caveats.contains(&Caveat::Volumes);
        let guesses_classes = knows_volumes && !dump.has_listed(Kind::StorageClass);
        if guesses_classes {
            let default_class = StorageClassSpec { default: true, ..storage::placeholder_class() };
            all.catalog.storage_classes.insert("default".into(), default_class);
        }
        let api_server = ApiServerSpec {
            version: dump.version,
            runtime_classes: dump.has_listed(Kind::RuntimeClass),
            volume_limits: dump.has_listed(Kind::CSINode),
            autoscalers: dump.has_listed(Kind::HorizontalPodAutoscaler),
        };
        if api_server != ApiServerSpec::default() {
            all.catalog.api_servers.insert(API_SERVER.into(), api_server);
        }
        all.add_objects(dump)?;
        all.cluster_caveats.sort_unstable();
        all.cluster_caveats.dedup();
        all.learn_class_topologies();
        all.bind_claims(dump);
        if knows_volumes {
            all.add_claim_templates(dump);
            all.catalog.assign_default_class();
        }
        if guesses_classes {
            let Catalog { claims, storage_classes, .. } = &mut all.catalog;
            for class in claims.values().filter_map(|claim| claim.class.clone()) {
                storage_classes.entry(class).or_insert_with(storage::placeholder_class);
            }
        }
        if !dump.has_listed(Kind::PriorityClass) {
            all.learn_priority_classes(dump);
        }
        Ok(all)
    }

    pub fn pod_context(&self) -> PodContext<'_> {
        PodContext { catalog: &self.catalog, cluster_caveats: &self.cluster_caveats }
    }

    fn add_objects(&mut self, dump: &Dump) -> Result<(), InvalidObject> {
        for kind in KINDS {
            for (_, item) in dump.objects_of(kind) {
                match objects::translate(kind, item, &self.catalog)? {
                    Some((name, Object::Quota(quota))) => self.quotas.push((name, quota)),
                    Some((name, Object::CatalogEntry(catalog_entry))) => {
                        if let CatalogEntry::Budget(budget) = &catalog_entry
                            && dump.reads_dropped_label(&budget.of)
                        {
                            self.cluster_caveats.push(Caveat::Budgets);
                        }
                        self.catalog.insert(name, catalog_entry);
                    }
                    Some((
                        _,
                        Object::Node(_)
                        | Object::Workload(_)
                        | Object::Counted(_)
                        | Object::CustomResource,
                    ))
                    | None => {}
                }
            }
        }
        Ok(())
    }

    /// A storage class does not say whether its volumes are tied to a node or a zone, but its
    /// existing volumes show that.
    fn learn_class_topologies(&mut self) {
        let Catalog { volumes, storage_classes, .. } = &mut self.catalog;
        for volume in volumes.values() {
            if let Some(class) =
                volume.class.as_ref().and_then(|name| storage_classes.get_mut(name))
                && class.provisions
            {
                class.over = storage::topology_key(&volume.where_any);
            }
        }
    }

    /// Copies the node affinity of each bound volume to its claim. Only the volumes that are still
    /// free stay in the catalog.
    fn bind_claims(&mut self, dump: &Dump) {
        let Catalog { volumes, claims, .. } = &mut self.catalog;
        for (name, mut claim) in claims.clone() {
            let Some(volume_name) = claim.volume.clone() else { continue };
            // A claim that has a volume is never given the default class later.
            if claim.takes_default {
                claim.class = None;
            }
            let item = dump.objects.get(&(Kind::PersistentVolumeClaim, name.to_string()));
            let is_pending = item.is_some_and(|item| item.status.phase == "Pending");
            if let Some(volume) = volumes.get(&volume_name)
                && volume.claim.as_ref().map_or(!is_pending, |owner| *owner == name)
            {
                claim.bound = true;
                claim.driver.clone_from(&volume.driver);
                claim.where_any.clone_from(&volume.where_any);
                volumes.remove(&volume_name);
            }
            claims.insert(name, claim);
        }
        for (_, item) in dump.objects_of(Kind::PersistentVolume) {
            let is_being_deleted = !item.metadata.deletion_timestamp.is_empty();
            if is_being_deleted || ["Bound", "Released", "Failed"].contains(&&*item.status.phase) {
                volumes.remove(&to_name(&item.metadata.name));
            }
        }
    }

    /// Adds the templates from which new pods get their claims. If a controller's object was not
    /// read, the claim of one of its pods stands for the template.
    fn add_claim_templates(&mut self, dump: &Dump) {
        let mut templates = BTreeMap::new();
        for (workload, pods) in &dump.pods {
            let namespace = workload.namespace();
            for pod in pods {
                for volume in &pod.variant.template.spec.volumes {
                    let Some((template, claim)) = template_and_claim(volume, &pod.name) else {
                        continue;
                    };
                    let name = format!("{namespace}/{claim}");
                    if let Some(claim) = self.catalog.claims.get(&*name) {
                        let unbound = ClaimSpec {
                            bound: false,
                            volume: None,
                            driver: None,
                            where_any: Vec::new(),
                            ..claim.clone()
                        };
                        templates.insert(to_name(&format!("{namespace}/{template}")), unbound);
                    }
                    // The claim goes with its pod, so the template stands for it in quotas too.
                    if template.ends_with(EPHEMERAL) {
                        self.catalog.claims.remove(&*name);
                    }
                }
            }
        }
        for item in dump.objects.values() {
            templates.extend(controllers::claim_templates(item, &self.catalog).unwrap_or_default());
        }
        self.catalog.claims.extend(templates);
    }

    /// Each pod states the priority of its class, so the classes that are in use can be learned.
    fn learn_priority_classes(&mut self, dump: &Dump) {
        for spec in dump.variants.iter().map(|variant| &variant.template.spec) {
            if let Some(priority) = spec.priority
                && !spec.priority_class_name.is_empty()
            {
                let preempt = spec.preemption_policy != "Never";
                let class = PriorityClassSpec { priority, preempt, default: false };
                self.catalog.priority_classes.insert(to_name(&spec.priority_class_name), class);
            }
        }
    }
}
