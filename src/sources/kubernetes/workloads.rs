//! The pods of one controller as jobs: one for those that are as a new pod would be, and a part for
//! each other sort.

use std::collections::{BTreeMap, HashSet};

use indexmap::IndexMap;

use crate::engine::Name;
use crate::engine::jobs::{JobEntry, JobSpec};
use crate::engine::workloads::{Controller, Stage};
use crate::sources::kubernetes::api::{Item, Template};
use crate::sources::kubernetes::controllers;
use crate::sources::kubernetes::controllers::REVISION_HASH;
use crate::sources::kubernetes::kinds::Kind;
use crate::sources::kubernetes::pod::Context;
use crate::sources::kubernetes::requests::fill_in_requests;
use crate::sources::kubernetes::snapshot::{Owner, Pod, Shape, Snapshot};
use crate::sources::label;

/// A controller, with its object if that was read.
pub struct Workload<'a> {
    pub snapshot: &'a Snapshot,
    pub context: Context<'a>,
    pub owner: &'a Owner,
    pub object: Option<(Kind, &'a Item)>,
    pub pods: &'a [Pod],
}

/// The workload's own job first. Each says its stage.
pub struct Jobs {
    pub jobs: Vec<JobEntry>,
    /// Pods that cannot be modelled, each with its node and the cause.
    pub skipped: Vec<(String, Option<u32>, String)>,
}

fn are_alike(a: &JobSpec, b: &JobSpec) -> bool {
    (a.request(), a.priority, a.protected) == (b.request(), b.priority, b.protected)
        && (&a.work, a.claims()) == (&b.work, b.claims())
}

/// Adds to a template what webhooks have added to a pod that was made from it, and says whether
/// that is anything.
fn inject(template: &mut Template, made: &Shape) -> bool {
    fill_in_requests(&mut template.spec);
    let (stated, mut spec) = (&template.spec, made.pod.spec.clone());
    let mut is_injected = spec.node_selector != stated.node_selector || !spec.overhead.is_empty();
    for container in spec.all_containers_mut() {
        match stated.all_containers().find(|own| own.name == container.name) {
            Some(own) if made.is_adjusted => container.resources = own.resources.clone(),
            own => is_injected |= own.is_none_or(|own| own.resources != container.resources),
        }
    }
    (spec.node_name, spec.resources, spec.volumes) =
        (stated.node_name.clone(), stated.resources.clone(), stated.volumes.clone());
    spec.scheduling_gates.clone_from(&stated.scheduling_gates);
    spec.affinity.node_affinity.required =
        spec.affinity.node_affinity.required.or(stated.affinity.node_affinity.required.clone());
    template.spec = spec;
    is_injected
}

impl Workload<'_> {
    fn namespace(&self) -> &str {
        self.owner.0.split('/').next().unwrap_or("")
    }

    fn shape(&self, number: u32) -> &Shape {
        &self.snapshot.shapes[number as usize]
    }

    /// Whether pods of this shape were made from the controller's present template. `None` if that
    /// cannot be told.
    fn is_current(&self, shape: &Shape) -> Option<bool> {
        let ((kind, item), labels) = (self.object?, &shape.pod.metadata.labels);
        match kind {
            Kind::Deployment => {
                let set = self.snapshot.objects.get(&(
                    Kind::ReplicaSet,
                    format!("{}/{}", self.namespace(), shape.replica_set.as_ref()?),
                ))?;
                Some(controllers::revision(set) == controllers::revision(item))
            }
            Kind::StatefulSet => Some(*labels.get(REVISION_HASH)? == item.status.update_revision),
            Kind::DaemonSet => {
                let generation =
                    item.metadata.annotations.get("deprecated.daemonset.template.generation")?;
                Some(super::api::Digest::of(labels.get("pod-template-generation")?) == *generation)
            }
            _ => Some(true),
        }
    }

    /// A pod as it is, with what it lost on its way from the template.
    fn existing(&self, shape: &Shape, template: Option<&Template>) -> Result<JobSpec, String> {
        let mut pod = shape.pod.clone();
        if let Some(stated) = template.map(|template| &template.spec) {
            pod.spec.node_name.clone_from(&stated.node_name);
            let required = &mut pod.spec.affinity.node_affinity.required;
            *required = required.take().or_else(|| {
                stated
                    .affinity
                    .node_affinity
                    .required
                    .clone()
                    .filter(|_| self.owner.1 == Controller::DaemonSet)
            });
        }
        self.context.existing(self.namespace(), self.owner.1, &pod)
    }

    /// The pod that the controller would make now. `shapes` are those of its pods, the commonest
    /// first.
    fn created(&self, mut template: Template, shapes: &[u32]) -> Result<JobSpec, String> {
        let current: Vec<_> = shapes
            .iter()
            .map(|&shape| self.shape(shape))
            .filter(|shape| self.is_current(shape) != Some(false))
            .collect();
        let mut is_injected = false;
        if let Some(made) = current.first() {
            let same_set = || current.iter().filter(|other| other.replica_set == made.replica_set);
            for (key, value) in &made.pod.metadata.labels {
                if same_set().all(|other| other.pod.metadata.labels.get(key) == Some(value)) {
                    template.metadata.labels.entry(key.clone()).or_insert_with(|| value.clone());
                }
            }
            is_injected = self.is_current(made) == Some(true) && inject(&mut template, made);
        }
        let mut job = self.context.created(self.namespace(), self.owner.1, template)?;
        job.edit_workload(|workload| workload.injected = is_injected);
        Ok(job)
    }

    fn add_pods(&self, job: &mut JobEntry, pods: &[&Pod]) {
        let mut taken = HashSet::new();
        for (at, pod) in pods.iter().enumerate() {
            let name = label(&if taken.insert(&pod.name) {
                pod.name.to_string()
            } else {
                format!("{}~{at}", pod.name)
            });
            let node = pod.node.map(|node| Name::from(&*self.snapshot.node_names[node as usize]));
            job.state.pending += u64::from(node.is_none());
            job.pods.push(name, node, pod.health);
        }
        job.state.held = job.state.pending;
        job.spec.count = pods.len() as u64;
    }

    /// Where its pods differ from the workload's own job, which `has_template` if it is what a new
    /// pod would be.
    fn stage(&self, pod: &Pod, has_template: bool) -> Stage {
        let is_own_set = self.owner.1 == Controller::Deployment
            && self.is_current(self.shape(pod.shape)) != Some(true);
        let is_replaced = (has_template && !is_own_set)
            || matches!(self.owner.1, Controller::DaemonSet | Controller::Static);
        if is_replaced { Stage::Altered } else { Stage::Older }
    }

    pub fn jobs(&self) -> Result<Jobs, String> {
        let template = self.object.and_then(|(kind, item)| controllers::template(kind, item));
        let mut counts = BTreeMap::new();
        self.pods.iter().for_each(|pod| {
            *counts.entry(pod.shape).or_insert(0u64) += u64::from(pod.stage != Stage::Terminating)
        });
        let mut shapes: Vec<_> = counts.keys().copied().collect();
        shapes.sort_by_key(|shape| std::cmp::Reverse(counts[shape]));
        let specs: BTreeMap<_, _> = shapes
            .iter()
            .map(|&shape| (shape, self.existing(self.shape(shape), template.as_ref())))
            .collect();
        let is_lasting = |shape: &&u32| {
            self.pods.iter().any(|pod| pod.shape == **shape && pod.stage == Stage::Current)
        };
        let commonest =
            || shapes.iter().filter(is_lasting).find_map(|shape| specs[shape].clone().ok());
        let own = template
            .clone()
            .map(|template| self.created(template, &shapes))
            .transpose()?
            .or_else(commonest);

        let (mut sorts, mut skipped) = (IndexMap::<_, (&JobSpec, Vec<&Pod>)>::new(), Vec::new());
        sorts.extend(own.iter().map(|own| ((Stage::Current, None), (own, Vec::new()))));
        for pod in self.pods {
            let spec = match &specs[&pod.shape] {
                Ok(spec) => spec,
                Err(cause) => {
                    skipped.push((
                        format!("{}/{}", self.namespace(), pod.name),
                        pod.node,
                        cause.clone(),
                    ));
                    continue;
                }
            };
            let sort = match pod.stage {
                Stage::Current if own.as_ref().is_some_and(|own| are_alike(own, spec)) => {
                    (Stage::Current, None)
                }
                Stage::Current => (self.stage(pod, template.is_some()), Some(pod.shape)),
                other => (other, Some(pod.shape)),
            };
            sorts.entry(sort).or_insert((spec, Vec::new())).1.push(pod);
        }
        let mut jobs = Vec::new();
        for (&(stage, _), (spec, pods)) in &sorts {
            let mut job = (*spec).clone();
            controllers::keep_by(&mut job, self.owner.1);

            // A webhook may have given the pods an emptyDir that their template lacks.
            let has_empty_dir = |pod: &&Pod| {
                specs[&pod.shape]
                    .as_ref()
                    .is_ok_and(|it| it.workload().is_some_and(|workload| workload.empty_dir))
            };
            job.edit_workload(|workload| {
                workload.stage = stage;
                workload.empty_dir |= pods.iter().any(has_empty_dir);
            });
            let mut job = JobEntry::from(job);
            self.add_pods(&mut job, pods);
            jobs.push(job);
        }
        if let Some((kind, item)) = self.object.filter(|_| own.is_some()) {
            self.follow_object(&mut jobs, kind, item)?;
        }
        jobs.retain(|job| job.spec.count > 0 || job.spec.outlives_pods());
        Ok(Jobs { jobs, skipped })
    }

    /// Adds the pods that the controller wants and does not have.
    fn follow_object(&self, jobs: &mut [JobEntry], kind: Kind, item: &Item) -> Result<(), String> {
        let present: u64 = jobs
            .iter()
            .filter(|job| job.spec.stage() != Stage::Terminating)
            .map(|job| job.spec.count)
            .sum();
        let missing = controllers::wanted(kind, item)?.unwrap_or(0).saturating_sub(present);

        let Some(own) = jobs.first_mut() else { return Ok(()) };
        controllers::describe(&mut own.spec, kind, item)?;
        own.spec.count += missing;
        own.state.held += missing;
        Ok(())
    }
}
