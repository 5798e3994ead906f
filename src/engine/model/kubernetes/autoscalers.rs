//! HorizontalPodAutoscalers, each of which keeps the count of one workload within a range. The
//! load that decides the count within that range is not modelled.

use crate::engine::Name;
use crate::engine::model::catalog::Catalog;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::containers::Compute;
use crate::engine::model::kubernetes::manifest::COPY;
use crate::engine::model::kubernetes::{Controller, Stage};
use crate::engine::model::spec::spec;

spec!(
    /// A HorizontalPodAutoscaler. It is named `namespace/name`, in the namespace of its workload.
    AutoscalerSpec,
    AutoscalerOptions {
        /// The `namespace/name` of the workload, if that is not the autoscaler's own.
        of: Option<Name> = None,
        /// The kind of the workload.
        controller: Controller = Controller::Deployment,
        min: u64 = 1,
        max: u64 = 1,
        /// The resources whose use decides the count. Earlier imports did not record them.
        reads: Vec<Compute> = vec![Compute::Cpu, Compute::Memory],
    }
);

/// The `namespace/name` of the object that a job stands for. A suffix after `~` tells workloads of
/// two kinds apart, but a copy of a manifest is another object.
pub fn object_path(job: &str) -> &str {
    match job.split_once('~') {
        Some((path, _)) if !job.contains(COPY) => path,
        Some(_) | None => job,
    }
}

impl AutoscalerSpec {
    /// The count that the autoscaler gives a workload which has `count` pods. It leaves alone a
    /// workload that is scaled to 0.
    pub fn bound(&self, count: u64) -> u64 {
        if count == 0 { 0 } else { count.min(self.max).max(self.min) }
    }

    /// Whether this autoscaler, which is called `name`, scales the job.
    pub fn scales(&self, name: &str, job: &str, spec: &JobSpec) -> bool {
        self.of.as_deref().unwrap_or(name) == object_path(job)
            && spec.controller() == Some(self.controller)
            && has_scale(spec)
    }
}

/// Whether the workload has a number of replicas that an autoscaler can set.
fn has_scale(spec: &JobSpec) -> bool {
    spec.stage() == Stage::Current && spec.service && spec.outlives_pods() && !spec.follows_nodes()
}

impl Catalog {
    /// The autoscaler of the job with this name and spec.
    pub fn autoscaler_of(&self, job: &str, spec: &JobSpec) -> Option<&AutoscalerSpec> {
        if self.autoscalers.is_empty() || !has_scale(spec) {
            return None;
        }
        // Most autoscalers are named after their workload, which saves the search.
        let path = object_path(job);
        if let Some(namesake) = self.autoscalers.get(path)
            && namesake.scales(path, job, spec)
        {
            return Some(namesake);
        }
        self.autoscalers_of(job, spec).next()
    }

    /// Nothing stops several autoscalers from having one workload.
    fn autoscalers_of<'a>(
        &'a self,
        job: &str,
        spec: &JobSpec,
    ) -> impl Iterator<Item = &'a AutoscalerSpec> {
        let namespace: Name = job.split_inclusive('/').next().unwrap_or_default().into();
        self.autoscalers
            .range(namespace.clone()..)
            .take_while(move |(name, _)| name.starts_with(&*namespace))
            .filter(move |(name, autoscaler)| autoscaler.scales(name, job, spec))
            .map(|(_, autoscaler)| autoscaler)
    }

    /// Whether the job's use of this resource decides its count.
    pub fn is_autoscaled_by(&self, job: &str, spec: &JobSpec, resource: Compute) -> bool {
        self.autoscalers_of(job, spec).any(|autoscaler| autoscaler.reads.contains(&resource))
    }

    /// Whether the workload could have an autoscaler that the import did not read.
    pub fn may_have_unread_autoscaler(&self, spec: &JobSpec) -> bool {
        has_scale(spec) && !self.api_server().is_some_and(|server| server.autoscalers)
    }
}
