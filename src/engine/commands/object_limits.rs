//! Holds the objects that a manifest creates to their namespaces' quotas and limit ranges. The
//! claims that are made for each pod are tested when that pod is placed.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::engine::change::Change;
use crate::engine::model::catalog::{Catalog, CatalogEntry};
use crate::engine::model::caveats::Caveat;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::manifest::{Manifest, Object};
use crate::engine::model::kubernetes::object_quotas::{ObjectUse, REPLICA_SET_COUNT};
use crate::engine::model::kubernetes::storage::{is_template, namespace_of};
use crate::engine::model::kubernetes::{Controller, WorkloadSpec};
use crate::engine::model::limits;
use crate::engine::model::spec::Spec;
use crate::engine::model::work::Resources;
use crate::engine::{Cluster, Name, Refusal};

/// The objects and storage that are added to each namespace.
type Needs = BTreeMap<Name, ObjectUse>;

impl Cluster {
    /// Adds the claims that the manifest creates or enlarges, if the limit ranges allow them.
    fn add_claim_needs(&self, manifest: &Manifest, needs: &mut Needs) -> Result<(), Refusal> {
        for (name, object) in manifest.objects() {
            let Object::CatalogEntry(CatalogEntry::Claim(claim)) = object else { continue };
            let old = self.catalog.claims.get(name);
            if is_template(name) || old.is_some_and(|old| old.size >= claim.size) {
                continue;
            }
            if let Some(denial) = self.catalog.claim_size_denial(name, claim) {
                return Err(Refusal::NotAdmitted(denial.into()));
            }
            let need = needs.entry(namespace_of(name).into()).or_default();
            match old {
                Some(old) => need.add_claims(old.class.as_ref(), 0, claim.size - old.size),
                None => need.add_claim(claim, 1),
            }
        }
        Ok(())
    }

    /// Adds the manifest's new workloads, and the ReplicaSet that a Deployment's update makes.
    fn add_workload_needs(&self, manifest: &Manifest, needs: &mut Needs) {
        let revision = |spec: &JobSpec| {
            spec.workload().and_then(|WorkloadSpec { revision, .. }| revision.clone())
        };
        for (name, options) in manifest.workloads() {
            let spec = JobSpec::default().with(&options);
            let Some(namespace) = spec.namespace() else { continue };
            let need = needs.entry(namespace.clone()).or_default();
            let Some(old) = self.jobs.named(name) else {
                need.add_controller(&spec);
                continue;
            };
            let is_updated = revision(&old.spec).is_some_and(|old| Some(old) != revision(&spec));
            if is_updated && !spec.is_paused() && spec.controller() == Some(Controller::Deployment)
            {
                need.add(REPLICA_SET_COUNT, 1);
            }
        }
    }
}

impl Change<'_> {
    /// Refuses if the API server would not take one of the manifest's objects. The cluster has all
    /// of them already but the workloads, and `before` is its catalog without them.
    pub(super) fn admit_objects(
        &mut self,
        manifest: &Manifest,
        before: &Catalog,
    ) -> Result<(), Refusal> {
        let mut cluster = self.cluster.clone();
        Arc::make_mut(&mut cluster.catalog).claims = before.claims.clone();
        let mut needs = Needs::new();
        cluster.add_claim_needs(manifest, &mut needs)?;
        if cluster.settings.unmodelled.contains(&Caveat::Volumes) {
            for (namespace, need) in &needs {
                for capped in cluster.object_caps(namespace, need, None) {
                    self.unsure.note(&capped.quota, Caveat::Volumes);
                }
            }
        }
        cluster.add_workload_needs(manifest, &mut needs);
        for (namespace, need) in &needs {
            let mut caps = cluster.object_caps(namespace, need, None).into_iter();
            if let Some(excess) = caps.find(|capped| capped.is_over()) {
                return Err(Refusal::OverQuota(excess.into()));
            }
        }
        for (namespace, object) in manifest.objects() {
            if let Object::Counted(counts) = object {
                let is_new =
                    !before.namespaces.is_empty() && !before.namespaces.contains_key(namespace);
                self.admit_counted(namespace, &counts.used, is_new)?;
            }
        }
        Ok(())
    }

    /// Tests objects of which only the number is known, such as Services. Any of them may exist
    /// already, so near a cap the answer is unsure.
    fn admit_counted(
        &mut self,
        namespace: &Name,
        counts: &Resources,
        is_new_namespace: bool,
    ) -> Result<(), Refusal> {
        let mut need = ObjectUse::default();
        for (name, count) in counts {
            need.add(name, count.value);
        }
        let mut others =
            self.cluster.catalog.other_objects.get(namespace).cloned().unwrap_or_default();
        for capped in self.cluster.object_caps(namespace, &need, None) {
            // The namespace ends with all of the manifest's objects, however many it has now.
            if capped.need > capped.cap.most.max(capped.cap.used()) {
                return Err(Refusal::OverQuota(capped.into()));
            }
            let is_use_known =
                is_new_namespace || others.used.contains_key(capped.cap.measure.word());
            if capped.is_over() || !is_use_known {
                self.unsure.note(&capped.quota, Caveat::ObjectCount);
            }
        }
        for (name, count) in counts {
            if is_new_namespace || others.used.contains_key(name) {
                let used = others.used.entry(name.clone()).or_default();
                used.value = used.value.saturating_add(count.value).min(limits::COUNT);
            }
        }
        if !others.used.is_empty() {
            Arc::make_mut(&mut self.cluster.catalog)
                .other_objects
                .insert(namespace.clone(), others);
        }
        Ok(())
    }
}
