//! A snapshot's objects, other than nodes and workloads, and what it leaves unknown.

use std::collections::BTreeMap;

use crate::engine::Name;
use crate::engine::caveats::Caveat;
use crate::engine::quota::QuotaSpec;
use crate::engine::workloads::catalog::{Catalog, Fact, PriorityClassSpec};
use crate::engine::workloads::manifest::Object;
use crate::engine::workloads::storage::{ClaimSpec, EPHEMERAL, NUMBERED, VolumeSpec};
use crate::sources::kubernetes::kinds::Kind;
use crate::sources::kubernetes::pod::Context;
use crate::sources::kubernetes::snapshot::Snapshot;
use crate::sources::kubernetes::{controllers, objects, storage};
use crate::sources::label;

/// In an order in which each finds what it refers to.
pub const KINDS: [Kind; 8] = [
    Kind::Namespace,
    Kind::LimitRange,
    Kind::PriorityClass,
    Kind::StorageClass,
    Kind::PersistentVolume,
    Kind::PersistentVolumeClaim,
    Kind::PodDisruptionBudget,
    Kind::ResourceQuota,
];

pub struct Surroundings {
    pub catalog: Catalog,
    pub quotas: Vec<(Name, QuotaSpec)>,
    /// The caveats of the cluster.
    pub unread: Vec<Caveat>,
}

impl Surroundings {
    pub fn context(&self) -> Context<'_> {
        Context { catalog: &self.catalog, unread: &self.unread }
    }

    /// Each class is tied as its volumes are. A bound claim takes over its volume's place, and only
    /// free volumes stay.
    fn bind(&mut self, snapshot: &Snapshot) {
        let Catalog { volumes, claims, storage_classes, .. } = &mut self.catalog;
        for volume in volumes.values() {
            if let Some(class) = volume
                .class
                .as_ref()
                .and_then(|class| storage_classes.get_mut(class))
                .filter(|class| class.provisions)
            {
                class.over = storage::tying_key(&volume.where_any);
            }
        }
        for (name, claim) in claims.clone() {
            let is_its =
                |volume: &&VolumeSpec| volume.claim.as_ref().is_none_or(|owner| *owner == name);
            if let Some(volume) =
                claim.volume.as_ref().and_then(|volume| volumes.get(volume)).filter(is_its)
            {
                claims.insert(
                    name.clone(),
                    ClaimSpec { bound: true, where_any: volume.where_any.clone(), ..claim.clone() },
                );
                claim.volume.iter().for_each(|volume| drop(volumes.remove(volume)));
            }
        }
        for (_, item) in snapshot
            .of_kind(Kind::PersistentVolume)
            .filter(|(_, item)| ["Bound", "Released", "Failed"].contains(&&*item.status.phase))
        {
            volumes.remove(&label(&item.metadata.name));
        }
    }

    /// Where a controller's object was not read, the claim of one of its pods stands for the
    /// template.
    fn add_claim_templates(&mut self, snapshot: &Snapshot) {
        let mut templates = BTreeMap::new();
        for ((path, _), pods) in &snapshot.pods {
            let namespace = path.split('/').next().unwrap_or("");
            for (pod, volume) in pods.iter().flat_map(|pod| {
                snapshot.shapes[pod.shape as usize].pod.spec.volumes.iter().map(move |it| (pod, it))
            }) {
                let Some(stated) =
                    volume.persistent_volume_claim.as_ref().map(|claim| &claim.claim_name)
                else {
                    continue;
                };
                let own = match stated.strip_suffix(NUMBERED) {
                    Some(start) => format!("{start}{}", pod.name.rsplit('-').next().unwrap_or("")),
                    None if stated.ends_with(EPHEMERAL) => format!("{}-{}", pod.name, volume.name),
                    None => continue,
                };
                if let Some(claim) = self.catalog.claims.get(&*format!("{namespace}/{own}")) {
                    let template = ClaimSpec {
                        bound: false,
                        volume: None,
                        where_any: Vec::new(),
                        ..claim.clone()
                    };
                    templates.insert(label(&format!("{namespace}/{stated}")), template);
                }
            }
        }
        for item in snapshot.objects.values() {
            templates
                .extend(controllers::claim_templates(item, self.context()).unwrap_or_default());
        }
        self.catalog.claims.extend(templates);
    }

    fn learn_priorities(&mut self, snapshot: &Snapshot) {
        for spec in snapshot
            .shapes
            .iter()
            .map(|shape| &shape.pod.spec)
            .filter(|spec| !spec.priority_class_name.is_empty())
        {
            let class = spec.priority.map(|priority| PriorityClassSpec {
                priority,
                preempt: spec.preemption_policy != "Never",
                default: false,
            });
            self.catalog
                .priority_classes
                .extend(class.map(|class| (label(&spec.priority_class_name), class)));
        }
    }

    /// `knows` says whether a kind that the snapshot lacks is known to be empty.
    pub fn of(snapshot: &Snapshot, knows: impl Fn(Kind) -> bool) -> Result<Self, String> {
        let unknown = [
            (Kind::PodDisruptionBudget, Caveat::Budgets),
            (Kind::ResourceQuota, Caveat::Quotas),
            (Kind::LimitRange, Caveat::Quotas),
            (Kind::PersistentVolume, Caveat::Volumes),
            (Kind::PersistentVolumeClaim, Caveat::Volumes),
            (Kind::PriorityClass, Caveat::PriorityClasses),
            (Kind::Namespace, Caveat::Namespaces),
        ];
        let unread = unknown
            .into_iter()
            .filter(|&(kind, _)| !knows(kind))
            .map(|(_, caveat)| caveat)
            .collect();
        let mut all = Self { catalog: Catalog::default(), quotas: Vec::new(), unread };
        let guesses_classes = !knows(Kind::StorageClass) && !all.unread.contains(&Caveat::Volumes);
        if guesses_classes {
            all.catalog.storage_classes.insert("default".into(), storage::unread_class(true));
        }
        for (kind, (_, item)) in
            KINDS.into_iter().flat_map(|kind| snapshot.of_kind(kind).map(move |it| (kind, it)))
        {
            match objects::object(kind, item, &all.catalog)? {
                Some((name, Object::Quota(quota))) => all.quotas.push((name, *quota)),
                Some((name, Object::Fact(fact))) => {
                    let is_by_pod = matches!(&fact, Fact::Budget(budget) if snapshot.reads_own_labels(&budget.of));
                    all.unread.extend(is_by_pod.then_some(Caveat::Budgets));
                    all.catalog.insert(name, fact);
                }
                Some((_, Object::Node(_) | Object::Workload(_))) | None => {}
            }
        }
        all.unread.sort();
        all.unread.dedup();
        all.bind(snapshot);
        if !all.unread.contains(&Caveat::Volumes) {
            all.add_claim_templates(snapshot);
        }
        for class in all
            .catalog
            .claims
            .values()
            .filter_map(|claim| claim.class.clone())
            .filter(|_| guesses_classes)
        {
            all.catalog
                .storage_classes
                .entry(class)
                .or_insert_with(|| storage::unread_class(false));
        }
        if !knows(Kind::PriorityClass) {
            all.learn_priorities(snapshot);
        }
        Ok(all)
    }
}
