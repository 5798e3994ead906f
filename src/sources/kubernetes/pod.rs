//! Translates one pod, or a pod template, into a [`JobSpec`]: its requests, its scheduling rules,
//! and the caveats for anything that is not modelled.

use std::sync::Arc;

use crate::engine::Name;
use crate::engine::model::catalog::Catalog;
use crate::engine::model::caveats::Caveat;
use crate::engine::model::job::kind::JobKind;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::{BEST_EFFORT, Controller, NAMESPACE, WorkloadSpec};
use crate::engine::model::labels::Labels;
use crate::engine::model::work::WorkSpec;
use crate::language::containers::explain;
use crate::language::text::shown;
use crate::sources::caveats::applicable;
use crate::sources::kubernetes::admission::admit;
use crate::sources::kubernetes::api::{LabelSelector, PodTerm, Requirements, Spec, Template};
use crate::sources::kubernetes::error::FieldError;
use crate::sources::kubernetes::rules::RuleOwner;
use crate::sources::kubernetes::selectors::{CROSS_NAMESPACE, DEADLINE, PRIORITY_CLASS};
use crate::sources::kubernetes::{containers, opt_outs, requests, rules, selectors, storage};
use crate::sources::names::{to_name, to_prose};

/// The parts of a cluster that the translation of a pod depends on.
#[derive(Clone, Copy)]
pub struct PodContext<'a> {
    pub catalog: &'a Catalog,
    /// The cluster's caveats. Some show that a kind of object was not read: [`Caveat::Volumes`],
    /// for example, means that volumes and claims are unknown.
    pub cluster_caveats: &'a [Caveat],
}

/// The requests and limits, such as `limits.cpu`, that some container does not state. A quota may
/// require them.
fn unstated_resources(spec: &Spec) -> Vec<Name> {
    let mut unstated = Vec::new();
    // Resources that are stated for the whole pod stand in for those of its containers.
    if spec.resources != Requirements::default() {
        return unstated;
    }
    let stated = || spec.all_containers().map(|container| &container.resources);
    for resource in ["cpu", "memory"] {
        if stated().any(|resources| !resources.requests.contains_key(resource)) {
            unstated.push(format!("requests.{resource}").into());
        }
        if stated().any(|resources| !resources.limits.contains_key(resource)) {
            unstated.push(format!("limits.{resource}").into());
        }
    }
    unstated
}

/// Whether the pod has a rule that only prefers some nodes to others.
fn has_preferences(spec: &Spec) -> bool {
    let affinity = &spec.affinity;
    !affinity.node_affinity.preferred.is_empty()
        || !affinity.pod_affinity.preferred.is_empty()
        || !affinity.pod_anti_affinity.preferred.is_empty()
        || spec.topology_spread_constraints.iter().any(rules::is_preference)
}

/// The required terms of the pod's affinity and anti-affinity to other pods.
fn pod_terms(spec: &Spec) -> impl Iterator<Item = &PodTerm> {
    spec.affinity.pod_affinity.required.iter().chain(&spec.affinity.pod_anti_affinity.required)
}

/// Whether the pod is in the QoS class BestEffort, which means that it states no CPU or memory.
fn is_best_effort(spec: &Spec) -> bool {
    spec.all_containers()
        .map(|container| &container.resources)
        .chain([&spec.resources])
        .flat_map(|resources| resources.requests.iter().chain(&resources.limits))
        .all(|(name, amount)| amount.0 == 0 || !["cpu", "memory"].contains(&name.as_str()))
}

impl PodContext<'_> {
    /// The pod's own labels, and those that stand for its namespace and for the scopes of quotas.
    fn labels(self, namespace: &str, pod: &Template) -> Result<Labels, FieldError> {
        let spec = &pod.spec;
        let mut labels = selectors::labels(&pod.metadata.labels, selectors::key)?;
        labels.insert(NAMESPACE.into(), selectors::key(namespace)?);
        if let Some(namespace) = self.catalog.namespaces.get(namespace) {
            for (key, value) in &namespace.labels {
                if let Ok(key) = selectors::namespace_key(key) {
                    labels.insert(key, value.clone());
                }
            }
        }
        if !spec.priority_class_name.is_empty() {
            labels.insert(PRIORITY_CLASS.into(), selectors::value(&spec.priority_class_name)?);
        }
        let crosses_namespaces = pod_terms(spec)
            .any(|term| term.namespace_selector.is_some() || !term.namespaces.is_empty());
        for (scope, is_in_scope) in [
            (BEST_EFFORT, is_best_effort(spec)),
            (DEADLINE, spec.active_deadline_seconds.is_some()),
            (CROSS_NAMESPACE, crosses_namespaces),
        ] {
            if is_in_scope {
                labels.insert(scope.into(), Name::default());
            }
        }
        Ok(labels)
    }

    fn caveats(self, spec: &Spec, work: &WorkSpec) -> Vec<Caveat> {
        let has_other_scheduler = spec.node_name.is_empty()
            && !["", "default-scheduler"].contains(&&*spec.scheduler_name);
        let has_claims = storage::claim_names(spec).next().is_some();
        let reads_namespace_labels = pod_terms(spec)
            .filter_map(|term| term.namespace_selector.as_ref())
            .any(|selector| *selector != LabelSelector::default());
        applicable(&[
            (!spec.resource_claims.is_empty(), Caveat::ResourceClaims),
            (!spec.scheduling_gates.is_empty(), Caveat::SchedulingGates),
            (has_other_scheduler, Caveat::OtherScheduler),
            // `Volumes` is the cluster's caveat that volumes were not read. `Volume` is the
            // resulting caveat of one pod, whose volume may tie it to a node or zone.
            (has_claims && self.cluster_caveats.contains(&Caveat::Volumes), Caveat::Volume),
            (
                reads_namespace_labels && self.cluster_caveats.contains(&Caveat::Namespaces),
                Caveat::Namespaces,
            ),
            (work.selectors_of_work().any(selectors::reads_per_pod_label), Caveat::Labels),
        ])
    }

    /// The names of the pod's claims, as `namespace/name`. If volumes were not read, the pod has a
    /// caveat instead.
    fn claims(self, namespace: &str, spec: &Spec) -> Vec<Name> {
        if self.cluster_caveats.contains(&Caveat::Volumes) {
            return Vec::new();
        }
        let mut claims: Vec<_> = storage::claim_names(spec)
            .map(|claim| to_name(&format!("{namespace}/{claim}")))
            .collect();
        claims.sort_unstable();
        claims.dedup();
        claims
    }

    /// Translates a pod exactly as it is. A `nodeName` becomes a rule that ties the job to that
    /// node, so the caller must first remove one that the scheduler has set.
    pub fn existing_pod(
        self,
        namespace: &str,
        controller: Controller,
        pod: &Template,
    ) -> Result<JobSpec, FieldError> {
        let spec = &pod.spec;
        let labels = self.labels(namespace, pod)?;
        let (request, resources) = requests::to_amounts(&requests::pod_requests(spec))?;
        // `selector` must always match, and one of the node affinity terms in `where_any` must too.
        let (selector, where_any) = rules::node_selectors(spec)?;
        let owner = RuleOwner { namespace, labels: &labels, catalog: self.catalog };
        // Limits take no room on a node, but count towards quota usage.
        let charges = requests::pod_limits(spec)
            .iter()
            .filter_map(|(name, &limit)| requests::limit_as_charge(name, limit))
            .collect();
        // A pod that names its node bypasses the scheduler, and only the scheduler preempts.
        let goes_through_scheduler = spec.node_name.is_empty();
        let mut work = WorkSpec {
            resources,
            charges,
            selector,
            where_any,
            tolerates: rules::tolerations(spec)?,
            ports: rules::ports(spec)?,
            // allot's names for pod anti-affinity, pod affinity and topology spread constraints.
            apart: owner.apart(&spec.affinity.pod_anti_affinity.required)?,
            near: owner.near(&spec.affinity.pod_affinity.required)?,
            even: owner.even(&spec.topology_spread_constraints)?,
            preempt: spec.preemption_policy != "Never" && goes_through_scheduler,
            ..WorkSpec::default()
        };
        // Its anti-affinity stays, because that still keeps other pods away from it.
        if !goes_through_scheduler {
            work.near.clear();
            work.even.clear();
        }
        work.unmodelled = self.caveats(spec, &work);
        work.labels = labels;
        let containers = containers::translate(spec);
        let explanation = requests::explain(spec);
        let workload = WorkloadSpec {
            claims: self.claims(namespace, spec),
            prefers: has_preferences(spec),
            empty_dir: spec.volumes.iter().any(|volume| volume.empty_dir.is_some()),
            skips_scheduler: !goes_through_scheduler,
            unstated: unstated_resources(spec),
            breaches: spec.breaches.clone(),
            // This field is an explanation for `why`, and not an amount.
            request: (explanation != explain(&containers)).then(|| to_prose(&explanation)),
            containers,
            ..WorkloadSpec::default()
        };
        Ok(JobSpec {
            cores: request.threads,
            memory: request.memory,
            gpus: request.gpus,
            storage: request.storage,
            slots: Some(1),
            priority: spec.priority.unwrap_or(0),
            service: !controller.is_batch(),
            protected: opt_outs::protects_pod(&pod.metadata, controller),
            work: work.into(),
            kind: Arc::new(JobKind::Workload(controller, workload)),
            ..JobSpec::default()
        })
    }

    /// Translates the pod that the API server would create from a template now.
    pub fn new_pod(
        self,
        namespace: &str,
        controller: Controller,
        mut pod: Template,
    ) -> Result<JobSpec, FieldError> {
        let admission = admit(&mut pod.spec, namespace, self.catalog);
        let mut job = self.existing_pod(namespace, controller, &pod)?;
        let mut rejection = admission.rejection;
        if admission.lacks_priority_class {
            if self.cluster_caveats.contains(&Caveat::PriorityClasses) {
                Arc::make_mut(&mut job.work).unmodelled.push(Caveat::PriorityClasses);
            } else {
                let class = shown(&pod.spec.priority_class_name);
                rejection = Some(format!("there is no priority class {class}"));
            }
        }
        job.edit_workload(|workload| {
            workload.forbidden = rejection.as_deref().map(to_prose);
            if let Some(range) = &admission.defaulted_by {
                let explanation = requests::explain(&pod.spec);
                let text = format!("{explanation}; with the defaults of limit range {range}");
                workload.request = Some(to_prose(&text));
            }
        });
        Ok(job)
    }
}
