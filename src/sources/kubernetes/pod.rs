//! One pod, or a template, as the keys of a job.

use std::sync::Arc;

use crate::engine::Name;
use crate::engine::caveats::Caveat;
use crate::engine::jobs::{JobKind, JobSpec};
use crate::engine::labels::Labels;
use crate::engine::work::WorkSpec;
use crate::engine::workloads::catalog::Catalog;
use crate::engine::workloads::{Controller, NAMESPACE, WorkloadSpec};
use crate::language::text::{printable, shown};
use crate::sources::kubernetes::admission::admit;
use crate::sources::kubernetes::api::{Spec, Template};
use crate::sources::kubernetes::rules::Subject;
use crate::sources::kubernetes::selectors::{
    BEST_EFFORT, CROSS_NAMESPACE, DEADLINE, PRIORITY_CLASS,
};
use crate::sources::kubernetes::{opt_outs, requests, rules, selectors, storage};

/// The cluster that a pod is in, and what was not read of it.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub catalog: &'a Catalog,
    pub unread: &'a [Caveat],
}

pub fn prose(text: &str) -> Name {
    printable(text).as_ref().into()
}

fn unstated(spec: &Spec) -> Vec<Name> {
    let mut all = Vec::new();
    for resource in ["cpu", "memory"].into_iter().filter(|_| spec.resources == Default::default()) {
        if spec
            .all_containers()
            .any(|container| !container.resources.requests.contains_key(resource))
        {
            all.push(format!("requests.{resource}").into());
        }
        if spec.all_containers().any(|container| !container.resources.limits.contains_key(resource))
        {
            all.push(format!("limits.{resource}").into());
        }
    }
    all
}

fn has_preferences(spec: &Spec) -> bool {
    let affinity = &spec.affinity;
    [
        &affinity.node_affinity.preferred,
        &affinity.pod_affinity.preferred,
        &affinity.pod_anti_affinity.preferred,
    ]
    .iter()
    .any(|terms| !terms.is_empty())
        || spec
            .topology_spread_constraints
            .iter()
            .any(|rule| rule.when_unsatisfiable == "ScheduleAnyway")
}

fn pod_terms(spec: &Spec) -> impl Iterator<Item = &crate::sources::kubernetes::api::PodTerm> {
    spec.affinity.pod_affinity.required.iter().chain(&spec.affinity.pod_anti_affinity.required)
}

impl Context<'_> {
    /// Its own, and those that stand for its namespace and for the scopes of quotas.
    fn labels(
        self,
        namespace: &str,
        Template { metadata, spec }: &Template,
    ) -> Result<Labels, String> {
        let mut labels = selectors::labels(&metadata.labels, selectors::key)?;
        labels.insert(NAMESPACE.into(), selectors::key(namespace)?);
        for (key, value) in
            self.catalog.namespaces.get(namespace).iter().flat_map(|namespace| &namespace.labels)
        {
            labels.extend(selectors::namespace_key(key).ok().map(|key| (key, value.clone())));
        }
        if !spec.priority_class_name.is_empty() {
            labels.insert(PRIORITY_CLASS.into(), selectors::value(&spec.priority_class_name)?);
        }
        let stated =
            spec.all_containers().map(|container| &container.resources).chain([&spec.resources]);
        let mut stated =
            stated.flat_map(|resources| resources.requests.iter().chain(&resources.limits));
        let scopes = [
            (
                BEST_EFFORT,
                !stated.any(|(name, amount)| amount.0 > 0 && ["cpu", "memory"].contains(&&**name)),
            ),
            (DEADLINE, spec.active_deadline_seconds.is_some()),
            (
                CROSS_NAMESPACE,
                pod_terms(spec)
                    .any(|term| term.namespace_selector.is_some() || !term.namespaces.is_empty()),
            ),
        ];
        labels.extend(
            scopes
                .into_iter()
                .filter(|&(_, is_in)| is_in)
                .map(|(scope, _)| (scope.into(), Name::default())),
        );
        Ok(labels)
    }

    fn caveats(self, spec: &Spec, work: &WorkSpec) -> Vec<Caveat> {
        let reads_namespaces = pod_terms(spec).any(|term| {
            term.namespace_selector.as_ref().is_some_and(|it| *it != Default::default())
        });
        let points = [
            (!spec.resource_claims.is_empty(), Caveat::ResourceClaims),
            (!spec.scheduling_gates.is_empty(), Caveat::SchedulingGates),
            (!["", "default-scheduler"].contains(&&*spec.scheduler_name), Caveat::OtherScheduler),
            (
                self.unread.contains(&Caveat::Volumes)
                    && storage::claim_names(spec).next().is_some(),
                Caveat::Volume,
            ),
            (self.unread.contains(&Caveat::Namespaces) && reads_namespaces, Caveat::Namespaces),
            (work.selectors_of_work().any(selectors::reads_one_pod), Caveat::Labels),
        ];
        points.into_iter().filter(|&(applies, _)| applies).map(|(_, caveat)| caveat).collect()
    }

    /// A pod as it is. Its `nodeName` is a rule here, so it must have been taken out of one that
    /// was scheduled.
    pub fn existing(
        self,
        namespace: &str,
        controller: Controller,
        pod: &Template,
    ) -> Result<JobSpec, String> {
        let (spec, labels) = (&pod.spec, self.labels(namespace, pod)?);
        let subject = Subject { namespace, labels: &labels, catalog: self.catalog };
        let ((request, resources), (selector, where_any)) =
            (requests::amounts(&requests::requests(spec))?, rules::nodes(spec)?);
        let hard = spec
            .topology_spread_constraints
            .iter()
            .filter(|rule| rule.when_unsatisfiable != "ScheduleAnyway");
        let mut work = WorkSpec {
            resources,
            charges: requests::limits(spec)
                .iter()
                .filter_map(|(name, &limit)| requests::charge(name, limit))
                .collect(),
            selector,
            where_any,
            tolerates: rules::tolerations(spec)?,
            ports: rules::ports(spec)?,
            apart: subject.apart(&spec.affinity.pod_anti_affinity.required)?,
            near: subject.near(&spec.affinity.pod_affinity.required)?,
            even: hard.map(|rule| subject.even(rule)).collect::<Result<_, _>>()?,
            preempt: spec.preemption_policy != "Never" && spec.node_name.is_empty(),
            ..WorkSpec::default()
        };
        (work.unmodelled, work.labels) = (self.caveats(spec, &work), labels);
        let claims = storage::claim_names(spec).filter(|_| !self.unread.contains(&Caveat::Volumes));
        let mut claims: Vec<_> =
            claims.map(|claim| crate::sources::label(&format!("{namespace}/{claim}"))).collect();
        claims.sort();
        claims.dedup();
        let request_words = Some(prose(&requests::working(spec)));
        let workload = WorkloadSpec {
            claims,
            prefers: has_preferences(spec),
            empty_dir: spec.volumes.iter().any(|volume| volume.empty_dir.is_some()),
            unstated: unstated(spec),
            request: request_words,
            ..WorkloadSpec::default()
        };
        Ok(JobSpec {
            cores: request.threads,
            memory: request.memory,
            gpus: request.gpus,
            storage: request.storage,
            slots: Some(1),
            priority: spec.priority.unwrap_or(0),
            protected: opt_outs::protects_pod(&pod.metadata, controller),
            work: work.into(),
            kind: Arc::new(JobKind::Workload(controller, workload)),
            ..JobSpec::default()
        })
    }

    /// The pod that the API server would make of a template now.
    pub fn created(
        self,
        namespace: &str,
        controller: Controller,
        mut pod: Template,
    ) -> Result<JobSpec, String> {
        let admission = admit(&mut pod.spec, namespace, self.catalog);
        let mut job = self.existing(namespace, controller, &pod)?;
        let mut workload = job.workload().cloned().unwrap_or_default();
        workload.forbidden = admission.forbidden.as_deref().map(prose);
        if let Some((range, working)) = admission.defaulted_by.zip(workload.request.clone()) {
            workload.request =
                Some(prose(&format!("{working}; with the defaults of limit range {range}")));
        }
        if admission.lacks_class && self.unread.contains(&Caveat::PriorityClasses) {
            Arc::make_mut(&mut job.work).unmodelled.push(Caveat::PriorityClasses);
        } else if admission.lacks_class {
            workload.forbidden = Some(
                format!("there is no priority class {}", shown(&pod.spec.priority_class_name))
                    .into(),
            );
        }
        job.kind = Arc::new(JobKind::Workload(controller, workload));
        Ok(job)
    }
}
