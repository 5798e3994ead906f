//! Works out the template that a workload has after some of its containers are resized.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use crate::engine::model::job::Job;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::admission::AdmissionDenial;
use crate::engine::model::kubernetes::containers::{Compute, ContainerResize, Containers, Role};
use crate::engine::model::kubernetes::{BEST_EFFORT, CPU_LIMIT, Controller, REVISION_LABELS};
use crate::engine::model::labels::{LabelTest, Selector};
use crate::engine::model::limits;
use crate::engine::model::refusal::{Invalid, Kind};
use crate::engine::model::spec::Keyword;
use crate::engine::model::table::JobId;
use crate::engine::model::units::CORE;
use crate::engine::model::work::{Quantity, WorkSpec};
use crate::engine::{Cluster, Name, Refusal};

impl Job {
    /// The containers of a workload whose template these resizes can be made in.
    fn containers_for(&self, resizes: &[ContainerResize]) -> Result<&Containers, Refusal> {
        self.check_editable(None)?;
        let wrong_state =
            |state| Refusal::WrongState { kind: Kind::Job, name: self.name.clone(), state };
        if !self.spec.controller().is_some_and(Controller::has_editable_template) {
            return Err(wrong_state("without a pod template that kubectl can change"));
        }
        let workload = self.name.clone();
        let Some(containers) = self.spec.containers() else {
            return Err(Invalid::UnknownContainers { workload }.into());
        };
        for resize in resizes {
            let Some(target) = containers.target_of(resize) else {
                let known = containers.real().filter(|container| !container.is_injected);
                let known = known.map(|container| container.name.clone()).collect();
                let container = resize.container.clone();
                return Err(Invalid::NoContainer { workload, container, known }.into());
            };
            if target.is_injected {
                let container = target.name.clone();
                return Err(Invalid::InjectedContainer { workload, container }.into());
            }
        }
        Ok(containers)
    }
}

/// The requests and limits, such as `limits.cpu`, that some container does not state.
fn unstated_sizes(containers: &Containers) -> Vec<Name> {
    let mut unstated = Vec::new();
    // Sizes that are stated for the whole pod stand in for those of its containers.
    if containers.with_role(Role::Pod).is_some() {
        return unstated;
    }
    for &resource in Compute::ALL {
        if containers.real().any(|container| container.requests.get(resource).is_none()) {
            unstated.push(format!("requests.{}", resource.word()).into());
        }
        if containers.real().any(|container| container.limits.get(resource).is_none()) {
            unstated.push(format!("limits.{}", resource.word()).into());
        }
    }
    unstated
}

/// Sets the labels and charges by which quotas count a pod with these containers.
fn set_quota_keys(work: &mut WorkSpec, containers: &Containers) {
    for &resource in Compute::ALL {
        let Some(limit) = containers.pod_limit(resource) else { continue };
        let limit = limit.saturating_add(containers.overhead(resource));
        let (name, most) = match resource {
            Compute::Cpu => (CPU_LIMIT, limits::COUNT),
            Compute::Memory => ("limits.memory", limits::SIZE),
        };
        let is_size = resource == Compute::Memory && limit > 0;
        work.charges.insert(name.into(), Quantity { value: limit.min(most), is_size });
    }
    if containers.is_best_effort() {
        work.labels.insert(BEST_EFFORT.into(), Name::default());
    } else {
        work.labels.remove(BEST_EFFORT);
    }
}

/// Gives the pods the label of a new revision. A rule with `matchLabelKeys` reads the pod's own
/// value of that label, so it gets the new one too.
fn set_revision_label(work: &mut WorkSpec, new: &Name) {
    for key in REVISION_LABELS {
        let Some(label) = work.labels.get_mut(key) else { continue };
        let old = std::mem::replace(label, new.clone());
        let relabel = |selector: &mut Selector| {
            let mut requirements = selector.0.to_vec();
            for requirement in requirements.iter_mut().filter(|it| &*it.key == key) {
                if let LabelTest::In(values) | LabelTest::NotIn(values) = &mut requirement.check
                    && *values == [old.clone()]
                {
                    *values = vec![new.clone()];
                }
            }
            *selector = Selector(requirements.into());
        };
        let neighbours = work.apart.iter_mut().chain(&mut work.near).map(|rule| &mut rule.work);
        neighbours.chain(work.even.iter_mut().flat_map(|rule| &mut rule.of)).for_each(relabel);
    }
}

/// The spec of a workload whose template gets these containers.
fn with_containers(old: &JobSpec, containers: Containers) -> JobSpec {
    let mut hasher = DefaultHasher::new();
    (&old.work.labels, &containers).hash(&mut hasher);
    let revision = Name::from(format!("{:016x}", hasher.finish()));

    let mut spec = JobSpec {
        cores: containers.total_request(Compute::Cpu).min(limits::COUNT * CORE),
        memory: containers.total_request(Compute::Memory).min(limits::SIZE),
        ..old.clone()
    };
    let work = Arc::make_mut(&mut spec.work);
    set_quota_keys(work, &containers);
    set_revision_label(work, &revision);
    spec.edit_workload(|workload| {
        // A template that was not known is still not known.
        workload.revision = workload.revision.is_some().then_some(revision);
        workload.unstated = unstated_sizes(&containers);
        workload.request = None;
        workload.containers = containers;
    });
    spec
}

impl Cluster {
    /// The workloads that a name or glob stands for, and that have the containers to be resized.
    pub fn select_for_resizes(
        &self,
        pattern: &Name,
        resizes: &[ContainerResize],
    ) -> Result<Vec<JobId>, Refusal> {
        self.select_checked_jobs(pattern, |job| job.containers_for(resizes).map(|_| ()))
    }

    /// The spec of a workload after these resizes, or `None` if they change nothing. It refuses
    /// sizes with which the API server would create no pod.
    pub fn resized_template(
        &self,
        id: JobId,
        resizes: &[ContainerResize],
    ) -> Result<Option<JobSpec>, Refusal> {
        let job = &self.jobs[id];
        let old = job.containers_for(resizes)?;
        let new = resizes.iter().fold(old.clone(), |containers, resize| containers.resized(resize));
        if new == *old {
            return Ok(None);
        }
        let namespace = job.spec.namespace().map_or("", |name| &**name);
        let new = self.catalog.with_default_sizes(namespace, &new);
        match self.catalog.size_denial(namespace, &new) {
            Some(denial) => Err(Refusal::NotAdmitted(AdmissionDenial::Size(denial).into())),
            None => Ok(Some(with_containers(&job.spec, new))),
        }
    }
}
