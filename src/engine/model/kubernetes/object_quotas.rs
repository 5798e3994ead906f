//! The caps that a ResourceQuota puts on a namespace's objects and storage, such as
//! `count/deployments.apps` and `requests.storage`.
//!
//! A quota has them among its `resources`, under Kubernetes' names. No pod holds them, so their use
//! is worked out when it is needed: from the namespace's claims and workloads, and from its count
//! of the objects that the model leaves out.

use std::collections::BTreeMap;

use crate::engine::model::ask::WorkId;
use crate::engine::model::catalog::Catalog;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::storage::{ClaimSpec, EPHEMERAL, is_template};
use crate::engine::model::kubernetes::{Controller, NAMESPACE, Stage};
use crate::engine::model::labels::{LabelTest, Labels, Requirement, Selector};
use crate::engine::model::quota::{Cap, Measure, Quota, QuotaExcess, QuotaSpec};
use crate::engine::model::table::JobId;
use crate::engine::{Cluster, Name};

/// The cap on pods that counts the finished ones too. Unlike the others, each pod holds one of it.
pub const POD_COUNT: &str = "count/pods";
pub const REPLICA_SET_COUNT: &str = "count/replicasets.apps";
pub const CLAIM_COUNT: &str = "count/persistentvolumeclaims";
pub const STORAGE: &str = "requests.storage";
/// Stands between the name of a storage class and what is capped of it.
pub const OF_CLASS: &str = ".storageclass.storage.k8s.io/";

/// Amounts, by the names under which quotas cap them.
#[derive(Clone, Debug, Default)]
pub struct ObjectUse(BTreeMap<Name, u64>);

impl ObjectUse {
    pub fn of(&self, name: &str) -> u64 {
        self.0.get(name).copied().unwrap_or(0)
    }

    pub fn add(&mut self, name: &str, amount: u64) {
        let sum = self.0.entry(name.into()).or_default();
        *sum = sum.saturating_add(amount);
    }

    /// Adds `count` claims of a class, which have `bytes` in all.
    pub fn add_claims(&mut self, class: Option<&Name>, count: u64, bytes: u64) {
        self.add(CLAIM_COUNT, count);
        self.add(STORAGE, bytes);
        if let Some(class) = class {
            self.add(&format!("{class}{OF_CLASS}persistentvolumeclaims"), count);
            self.add(&format!("{class}{OF_CLASS}{STORAGE}"), bytes);
        }
    }

    /// Adds `count` claims like this one.
    pub fn add_claim(&mut self, claim: &ClaimSpec, count: u64) {
        self.add_claims(claim.class.as_ref(), count, claim.size.saturating_mul(count));
    }

    /// Adds the objects that keep the pods of a workload, or of one of its parts.
    pub fn add_controller(&mut self, spec: &JobSpec) {
        let Some(controller) = spec.controller() else { return };
        if spec.stage() == Stage::Current
            && let Some(name) = controller.count_name()
        {
            self.add(name, 1);
        }
        let is_revision = matches!(spec.stage(), Stage::Current | Stage::Older);
        if controller == Controller::Deployment && is_revision {
            self.add(REPLICA_SET_COUNT, 1);
        }
    }
}

impl Controller {
    /// The name under which a quota counts the objects of this kind.
    pub fn count_name(self) -> Option<&'static str> {
        match self {
            Self::Deployment => Some("count/deployments.apps"),
            Self::ReplicaSet => Some(REPLICA_SET_COUNT),
            Self::ReplicationController => Some("count/replicationcontrollers"),
            Self::StatefulSet => Some("count/statefulsets.apps"),
            Self::DaemonSet => Some("count/daemonsets.apps"),
            Self::Job => Some("count/jobs.batch"),
            Self::CronJob => Some("count/cronjobs.batch"),
            _ => None,
        }
    }
}

impl QuotaSpec {
    /// The namespace that the quota is limited to, if it is limited to one.
    pub fn namespace(&self) -> Option<&Name> {
        match self.of.required_label_values().find(|(key, _)| &***key == NAMESPACE)? {
            (_, [namespace]) => Some(namespace),
            _ => None,
        }
    }
}

impl Catalog {
    /// The use of a namespace's objects. `workloads` are its jobs, each with how many pods exist.
    pub fn object_use(&self, namespace: &str, workloads: &[(&JobSpec, u64)]) -> ObjectUse {
        let mut used = ObjectUse::default();
        let prefix: Name = format!("{namespace}/").into();
        let claims = self.claims.range(prefix.clone()..);
        for (name, claim) in claims.take_while(|(name, _)| name.starts_with(&*prefix)) {
            if !is_template(name) {
                used.add_claim(claim, 1);
            }
        }
        for &(spec, pods) in workloads {
            used.add_controller(spec);
            let ephemeral = spec.claims().iter().filter(|name| name.ends_with(EPHEMERAL));
            for claim in ephemeral.filter_map(|name| self.claims.get(name)) {
                used.add_claim(claim, pods);
            }
        }
        for (name, amount) in self.other_objects.get(namespace).iter().flat_map(|other| &other.used)
        {
            used.add(name, amount.value);
        }
        used
    }
}

impl Cluster {
    /// The use of a namespace's objects, without the Pending pods of the job `starting`, whose
    /// claims are about to be asked for.
    fn object_use(&self, namespace: &Name, starting: Option<JobId>) -> ObjectUse {
        let check = LabelTest::In(vec![namespace.clone()]);
        let in_namespace = Selector([Requirement { key: NAMESPACE.into(), check }].into());
        let mut workloads = Vec::new();
        for id in self.selected_work(&in_namespace) {
            let WorkId::Job(id) = id else { continue };
            let job = &self.jobs[id];
            let pending = if Some(id) == starting { 0 } else { job.state.pending };
            workloads.push((&job.spec, job.running + pending));
        }
        self.catalog.object_use(namespace, &workloads)
    }

    /// The caps on the objects of a namespace that `needs` adds to, each with its present use.
    pub fn object_caps(
        &self,
        namespace: &Name,
        needs: &ObjectUse,
        starting: Option<JobId>,
    ) -> Vec<QuotaExcess> {
        let labels = Labels::from([(NAMESPACE.into(), namespace.clone())]);
        let quotas = self.census.quotas.candidates(&labels).into_iter().map(|id| &self.quotas[id]);
        let mut used = None;
        let mut caps = Vec::new();
        for quota in quotas.filter(|quota| quota.spec.of.selects(&labels)) {
            for (name, most) in quota.spec.resources.iter().filter(|(name, _)| needs.of(name) > 0) {
                let used = used.get_or_insert_with(|| self.object_use(namespace, starting));
                let cap = Cap {
                    measure: Measure::Named {
                        name: name.clone(),
                        is_size: name.ends_with(STORAGE),
                    },
                    most: most.value,
                    used: used.of(name).into(),
                };
                caps.push(QuotaExcess { quota: quota.name.clone(), cap, need: needs.of(name) });
            }
        }
        caps
    }

    /// Fills in the use of a quota's caps on objects, so that they can be shown.
    pub fn with_object_use(&self, quota: &Quota) -> Quota {
        let mut quota = quota.clone();
        if let Some(namespace) = quota.spec.namespace()
            && !quota.spec.resources.is_empty()
        {
            let used = self.object_use(namespace, None);
            for cap in &mut quota.caps {
                if let Measure::Named { name, .. } = &cap.measure
                    && &**name != POD_COUNT
                {
                    cap.used += u128::from(used.of(name));
                }
            }
        }
        quota
    }
}

impl QuotaExcess {
    /// Whether the cap has no room for the need.
    pub fn is_over(&self) -> bool {
        !self.cap.allows(self.need)
    }
}
