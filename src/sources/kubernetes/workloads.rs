//! Groups the pods of one workload into jobs.
//!
//! A job's tasks are all equal, but a workload's pods need not be, for instance during a rollout.
//! So the workload's *main job* has the pods that are like a new pod, and each other variant of pod
//! becomes a job of its own, called a *part*.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;

use crate::engine::Name;
use crate::engine::model::caveats::Caveat;
use crate::engine::model::job::entry::{JobEntry, PodList};
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::pods::ordinal_in;
use crate::engine::model::kubernetes::{Controller, REVISION_HASH, Stage, pods};
use crate::sources::kubernetes::annotations::TEMPLATE_GENERATION;
use crate::sources::kubernetes::api::{Digest, Item, Template};
use crate::sources::kubernetes::dump::{Dump, Pod, PodVariant, SharedVariant, WorkloadId};
use crate::sources::kubernetes::error::{FieldError, InvalidObject};
use crate::sources::kubernetes::kinds::Kind;
use crate::sources::kubernetes::pod::PodContext;
use crate::sources::kubernetes::requests::fill_in_requests;
use crate::sources::kubernetes::{batch, containers, controllers, paused, runtime_classes};
use crate::sources::names::to_name;

/// One workload of a dump, with everything that is needed to group its pods.
#[derive(Clone, Copy)]
pub struct Workload<'a> {
    /// Whatever is read from this must be among the inputs in `workload_cache.rs`.
    pub dump: &'a Dump,
    pub context: PodContext<'a>,
    pub id: &'a WorkloadId,
    /// The controller's own object, such as the Deployment, if the dump has it.
    pub object: Option<(Kind, &'a Item)>,
    pub pods: &'a [Pod],
}

/// The main job of a workload, or one of its parts.
#[derive(Clone)]
pub struct WorkloadJob {
    pub entry: JobEntry,
    /// The variant that a part's pods have. The main job has none.
    pub variant: Option<SharedVariant>,
}

/// A pod that cannot be modelled, and whose node therefore holds more than the model shows.
#[derive(Clone)]
pub struct SkippedPod {
    pub error: InvalidObject,
    pub node: Option<Name>,
}

#[derive(Clone)]
pub struct WorkloadJobs {
    /// The main job comes first, if there is one.
    pub jobs: Vec<WorkloadJob>,
    pub skipped: Vec<SkippedPod>,
}

/// The pods that have the same key belong to one job.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct JobKey<'a> {
    stage: Stage,
    variant: Option<&'a SharedVariant>,
}

impl JobKey<'_> {
    const MAIN: Self = Self { stage: Stage::Current, variant: None };
}

/// Whether the scheduler would treat the pods of two jobs in the same way.
fn schedule_alike(a: &JobSpec, b: &JobSpec) -> bool {
    a.request() == b.request()
        && a.priority == b.priority
        && a.protected == b.protected
        && a.work == b.work
        && a.claims() == b.claims()
}

/// Applies to a template the changes that admission webhooks made to a real pod of it, such as a
/// sidecar. Returns whether there were any. With `keeps_sizes`, a container that the template has
/// keeps its stated size.
fn apply_webhook_changes(template: &mut Template, real: &PodVariant, keeps_sizes: bool) -> bool {
    fill_in_requests(&mut template.spec);
    let stated = &template.spec;
    let mut spec = real.template.spec.clone();
    let mut is_changed =
        spec.node_selector != stated.node_selector || spec.overhead != stated.overhead;
    is_changed |= stated.breaches.iter().any(|breach| !spec.breaches.contains(breach));
    for container in spec.all_containers_mut() {
        match stated.all_containers().find(|other| other.name == container.name) {
            Some(original) if keeps_sizes => {
                container.resources = original.resources.clone();
            }
            Some(original) => is_changed |= original.resources != container.resources,
            None => is_changed = true,
        }
    }
    // These fields change during a pod's life, so a new pod would have the template's.
    spec.node_name.clone_from(&stated.node_name);
    spec.resources.clone_from(&stated.resources);
    spec.volumes.clone_from(&stated.volumes);
    spec.scheduling_gates.clone_from(&stated.scheduling_gates);
    if spec.affinity.node_affinity.required.is_none() {
        spec.affinity.node_affinity.required.clone_from(&stated.affinity.node_affinity.required);
    }
    template.spec = spec;
    is_changed
}

impl Workload<'_> {
    /// Whether pods of this variant were made from the controller's present template. `None` if the
    /// dump does not show that.
    pub fn is_up_to_date(&self, variant: &PodVariant) -> Option<bool> {
        let (kind, item) = self.object?;
        let labels = &variant.template.metadata.labels;
        match kind {
            Kind::Deployment => {
                let path = format!("{}/{}", self.id.namespace(), variant.replica_set.as_ref()?);
                let replica_set = self.dump.objects.get(&(Kind::ReplicaSet, path))?;
                Some(controllers::revision(replica_set) == controllers::revision(item))
            }
            Kind::StatefulSet => Some(*labels.get(REVISION_HASH)? == item.status.update_revision),
            Kind::DaemonSet => {
                let generation = item.metadata.annotations.get(TEMPLATE_GENERATION)?;
                Some(Digest::of(labels.get("pod-template-generation")?) == *generation)
            }
            _ => Some(true),
        }
    }

    /// Whether the template may have been edited since the pods were made. Nothing records that for
    /// a ReplicaSet or a ReplicationController that is managed by hand.
    fn may_have_new_template(&self) -> bool {
        self.object.is_some_and(|(kind, Item { metadata, .. })| {
            matches!(kind, Kind::ReplicaSet | Kind::ReplicationController)
                && metadata.controller().is_none()
                && metadata.generation > 1
        })
    }

    /// The spec of an existing pod. Scheduling overwrote the pod's `nodeName`, and a DaemonSet its
    /// node affinity, so those rules are taken from the controller's template.
    fn existing_pod(
        &self,
        variant: &PodVariant,
        template: Option<&Template>,
    ) -> Result<JobSpec, FieldError> {
        let mut pod = variant.template.clone();
        if let Some(template) = template {
            pod.spec.node_name.clone_from(&template.spec.node_name);
            let required = &mut pod.spec.affinity.node_affinity.required;
            if required.is_none() && self.id.controller == Controller::DaemonSet {
                required.clone_from(&template.spec.affinity.node_affinity.required);
            }
        }
        let mut spec = self.context.existing_pod(self.id.namespace(), self.id.controller, &pod)?;
        if template.is_none() {
            spec.edit_workload(|it| containers::mark_injected(&mut it.containers, None));
        }
        Ok(spec)
    }

    /// The spec of the pod that the controller would create now: its template, with the labels and
    /// containers that its real pods show to be added. `variants` has the commonest first.
    fn new_pod(
        &self,
        stated: &Template,
        variants: &[&SharedVariant],
    ) -> Result<JobSpec, FieldError> {
        let mut template = stated.clone();
        let editable = self.object.filter(|_| self.id.controller.has_editable_template());
        let mut sized_by = editable.and_then(|(_, item)| containers::template_owner(item));
        let candidates: Vec<_> =
            variants.iter().filter(|variant| self.is_up_to_date(variant) != Some(false)).collect();
        let mut is_injected = false;
        if let Some(typical) = candidates.first() {
            for (key, value) in &typical.template.metadata.labels {
                let is_on_all = candidates
                    .iter()
                    .filter(|other| other.replica_set == typical.replica_set)
                    .all(|other| other.template.metadata.labels.get(key) == Some(value));
                if is_on_all {
                    template.metadata.labels.entry(key.clone()).or_insert_with(|| value.clone());
                }
            }
            if self.is_up_to_date(typical) == Some(true) {
                let keeps_sizes = typical.has_adjusted_requests || self.may_have_new_template();
                // What its runtime class added to the pod is no webhook's doing.
                runtime_classes::apply(&mut template.spec, self.context.catalog);
                is_injected = apply_webhook_changes(&mut template, typical, keeps_sizes);
                if is_injected && containers::has_overridden_request(&template.spec, &stated.spec) {
                    sized_by.get_or_insert_with(|| "webhook".into());
                }
            }
        }
        let mut spec = self.context.new_pod(self.id.namespace(), self.id.controller, template)?;
        spec.edit_workload(|workload| {
            workload.injected = is_injected;
            workload.sized_by = sized_by;
            containers::mark_injected(&mut workload.containers, Some(&stated.spec));
        });
        Ok(spec)
    }

    /// The variants that the workload's pods have, the commonest first. Terminating pods do not
    /// count. A tie goes to the first pod by name, so that the order of the dump does not matter.
    fn variants_by_frequency(&self) -> Vec<&SharedVariant> {
        let mut counts = IndexMap::<_, (u64, &Name)>::new();
        for pod in self.pods {
            let (count, first_name) = counts.entry(&pod.variant).or_insert((0, &pod.name));
            *count += u64::from(pod.stage != Stage::Terminating);
            *first_name = (*first_name).min(&pod.name);
        }
        let mut by_frequency = Vec::from_iter(counts);
        by_frequency.sort_unstable_by_key(|&(_, (count, first_name))| (Reverse(count), first_name));
        by_frequency.into_iter().map(|(variant, _)| variant).collect()
    }

    /// Whether this is a pod of an old template that its StatefulSet's update leaves alone.
    fn is_below_partition(&self, pod: &Pod) -> bool {
        let Some((kind, Item { spec, .. })) = self.object else { return false };
        let not_updated = controllers::not_updated(kind, spec);
        let first_updated = u64::from(spec.ordinals.start) + not_updated;
        not_updated > 0
            && self.is_up_to_date(&pod.variant) != Some(true)
            && ordinal_in(&pod.name).is_some_and(|ordinal| ordinal < first_updated)
    }

    /// The stage of a running pod that differs from the main job. It is `Altered` if a pod like the
    /// main job's would replace it, and `Older` if one like itself would.
    fn stage_of_differing(&self, pod: &Pod, has_template: bool) -> Stage {
        let is_of_older_replica_set = self.id.controller == Controller::Deployment
            && self.is_up_to_date(&pod.variant) != Some(true);
        let keeps_template = is_of_older_replica_set || self.is_below_partition(pod);
        if self.id.controller.follows_nodes() || (has_template && !keeps_template) {
            Stage::Altered
        } else {
            Stage::Older
        }
    }

    fn entry(&self, spec: JobSpec, pods: &[&Pod]) -> JobEntry {
        let mut entry = JobEntry::from(JobSpec { count: pods.len() as u64, ..spec });
        let mut listed = Vec::with_capacity(pods.len());
        let mut names = HashSet::new();
        for (index, pod) in pods.iter().enumerate() {
            // A dump has two pods of one name if the pod was replaced while the dump was taken.
            let name = if names.insert(&pod.name) {
                to_name(&pod.name)
            } else {
                to_name(&format!("{}~{index}", pod.name))
            };
            entry.state.pending += u64::from(pod.node.is_none());
            let details = pods::Pod { name, health: pod.health, started: pod.started };
            listed.push((details, self.dump.node_of(pod).cloned()));
        }
        entry.pods = PodList::of(listed);
        entry.state.held = entry.state.pending;
        entry
    }

    /// Groups the workload's pods into its main job and its parts.
    pub fn jobs(&self) -> Result<WorkloadJobs, FieldError> {
        let template = self.object.and_then(|(kind, item)| controllers::template(kind, item));
        let variants = self.variants_by_frequency();
        let specs: HashMap<_, _> = variants
            .iter()
            .map(|&variant| (variant, self.existing_pod(variant, template.as_ref())))
            .collect();
        let current_pods = self.pods.iter().filter(|pod| pod.stage == Stage::Current);
        let current_variants: HashSet<_> = current_pods.map(|pod| &pod.variant).collect();
        // Without a template, the commonest pod stands for a new one.
        let main_spec = match &template {
            Some(template) => Some(self.new_pod(template, &variants)?),
            None => variants
                .iter()
                .filter(|variant| current_variants.contains(*variant))
                .find_map(|variant| specs[variant].clone().ok()),
        };

        let mut groups = IndexMap::<JobKey<'_>, (JobSpec, Vec<&Pod>)>::new();
        if let Some(spec) = &main_spec {
            groups.insert(JobKey::MAIN, (spec.clone(), Vec::new()));
        }
        let mut skipped = Vec::new();
        for pod in self.pods {
            let spec = match &specs[&pod.variant] {
                Ok(spec) => spec,
                Err(cause) => {
                    let path = format!("{}/{}", self.id.namespace(), pod.name);
                    let error = cause.clone().of(Kind::Pod, &path);
                    skipped.push(SkippedPod { error, node: self.dump.node_of(pod).cloned() });
                    continue;
                }
            };
            let variant = Some(&pod.variant);
            let key = if pod.stage != Stage::Current {
                JobKey { stage: pod.stage, variant }
            } else if main_spec.as_ref().is_some_and(|main| schedule_alike(main, spec)) {
                JobKey::MAIN
            } else {
                JobKey { stage: self.stage_of_differing(pod, template.is_some()), variant }
            };
            let (group_spec, pods) =
                groups.entry(key).or_insert_with(|| (spec.clone(), Vec::new()));
            pods.push(pod);
            // A webhook may have given the pod an emptyDir that its template lacks.
            if spec.workload().is_some_and(|workload| workload.empty_dir) {
                group_spec.edit_workload(|workload| workload.empty_dir = true);
            }
        }

        let mut jobs = Vec::new();
        for (key, (mut spec, pods)) in groups {
            spec.edit_workload(|workload| workload.stage = key.stage);
            jobs.push(WorkloadJob {
                entry: self.entry(spec, &pods),
                variant: key.variant.cloned(),
            });
        }
        if main_spec.is_some() {
            self.complete_main_job(&mut jobs)?;
        }
        jobs.retain(|job| job.entry.spec.count > 0 || job.entry.spec.outlives_pods());
        Ok(WorkloadJobs { jobs, skipped })
    }

    /// Adds to the main job its controller's update strategy, and the pods that the controller
    /// wants but does not have.
    fn complete_main_job(&self, jobs: &mut [WorkloadJob]) -> Result<(), FieldError> {
        let Some((kind, item)) = self.object else { return Ok(()) };
        let existing: u64 = jobs
            .iter()
            .map(|job| &job.entry.spec)
            .filter(|spec| spec.stage() != Stage::Terminating)
            .map(|spec| spec.count)
            .sum();
        // The runs of a CronJob are Jobs of their own.
        let desired =
            if kind == Kind::CronJob { None } else { controllers::desired_pods(kind, item)? };
        let missing = desired.unwrap_or(0).saturating_sub(existing);
        if kind == Kind::Job {
            self.add_retries(item, jobs);
        }
        let Some(WorkloadJob { entry: main, .. }) = jobs.first_mut() else { return Ok(()) };
        controllers::add_update_strategy(&mut main.spec, kind, item)?;
        main.spec.count += missing;
        let lacks_replica_set = main.spec.is_paused() && existing == 0 && self.has_no_replica_set();
        if !lacks_replica_set {
            main.state.held += missing;
        } else if missing > 0 {
            // A Deployment that has been paused from the start has made no pod.
            main.spec.hold = true;
        } else {
            // It would scale up a ReplicaSet that has no replicas, and those are not kept.
            Arc::make_mut(&mut main.spec.work).unmodelled.push(Caveat::Other);
        }
        Ok(())
    }

    pub fn has_no_replica_set(&self) -> bool {
        self.dump.has_listed(Kind::ReplicaSet)
            && paused::newest_replica_set(self.dump, &self.id.path).is_none()
    }

    /// Every job of a Kubernetes Job gets its retries, since the main job is dropped if it has no
    /// pod.
    fn add_retries(&self, item: &Item, jobs: &mut [WorkloadJob]) {
        let on_last_try =
            self.pods.iter().filter(|pod| batch::is_last_try(&item.spec, pod.index_failures));
        let mut last_try: Vec<_> = on_last_try.map(|pod| to_name(&pod.name)).collect();
        last_try.sort_unstable();
        for WorkloadJob { entry, .. } in jobs {
            batch::add_keys(&mut entry.spec, item);
            entry.spec.edit_workload(|workload| workload.last_try.clone_from(&last_try));
        }
    }
}
