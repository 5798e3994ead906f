//! Collects the objects of one cluster as they are parsed, and keeps only the fields that bear on
//! scheduling.
//!
//! A large cluster has far more pods than different pod specs, so equal pods share one
//! [`PodVariant`].

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use crate::engine::Name;
use crate::engine::model::kubernetes::object_quotas::{POD_COUNT, REPLICA_SET_COUNT};
use crate::engine::model::kubernetes::pods::{PodHealth, StartTime};
use crate::engine::model::kubernetes::security::minor_version;
use crate::engine::model::kubernetes::storage::NUMBERED;
use crate::engine::model::kubernetes::{Controller, Stage};
use crate::engine::model::labels::Selector;
use crate::engine::model::node::NodeSpec;
use crate::engine::model::units::Time;
use crate::language::quantity;
use crate::sources::caveats::CaveatCounts;
use crate::sources::input::check_node_count;
use crate::sources::kubernetes::annotations::INDEX_FAILURES;
use crate::sources::kubernetes::api::{ClaimSource, Item, Status, Template};
use crate::sources::kubernetes::controllers::TEMPLATE_HASH;
use crate::sources::kubernetes::error::{InvalidObject, KubernetesError};
use crate::sources::kubernetes::kinds::Kind;
use crate::sources::kubernetes::selectors::PER_POD_LABELS;
use crate::sources::kubernetes::stream::Parsed;
use crate::sources::kubernetes::{batch, controllers, node, requests, storage};

/// The identity of a workload in Kubernetes. A pod without a controller is a workload of its own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WorkloadId {
    /// `namespace/name`.
    pub path: String,
    pub controller: Controller,
}

impl WorkloadId {
    pub fn namespace(&self) -> &str {
        self.path.split('/').next().unwrap_or("")
    }
}

/// Everything about a pod except its name, its node and its health.
#[derive(PartialEq, Eq, Hash)]
pub struct PodVariant {
    pub template: Template,
    /// The ReplicaSet through which a Deployment owns the pod.
    pub replica_set: Option<String>,
    /// Whether a resize or a limit range is known to have changed the pod's requests. If not, a
    /// difference from the controller's template is put down to a webhook.
    pub has_adjusted_requests: bool,
}

/// A variant that equal pods share. It is freed with the last of them, so a large dump shrinks as
/// its snapshot grows. A dump has each variant only once, so two are equal only if they are the
/// same one.
#[derive(Clone)]
pub struct SharedVariant(Arc<PodVariant>);

impl Deref for SharedVariant {
    type Target = PodVariant;

    fn deref(&self) -> &PodVariant {
        &self.0
    }
}

impl PartialEq for SharedVariant {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for SharedVariant {}

impl Hash for SharedVariant {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

pub struct Pod {
    pub name: Name,
    pub variant: SharedVariant,
    /// An index into [`Dump::bound_nodes`], or `None` while the pod is pending.
    pub node: Option<u32>,
    pub stage: Stage,
    pub health: PodHealth,
    pub started: Option<StartTime>,
    /// How many earlier pods have failed with this pod's index in its Job.
    pub index_failures: u32,
}

#[derive(Default)]
pub struct Dump {
    pub nodes: IndexMap<Name, NodeSpec>,
    pub pods: BTreeMap<WorkloadId, Vec<Pod>>,
    /// Every variant so far, in which a new pod looks for its own.
    pub variants: IndexSet<Arc<PodVariant>>,
    /// The names of the nodes that pods are bound to, whether or not those nodes are listed.
    pub bound_nodes: IndexSet<Name>,
    /// All objects other than nodes and pods, by kind and `namespace/name`.
    pub objects: BTreeMap<(Kind, String), Box<Item>>,
    /// The kinds whose objects are all known, even if there are none.
    pub listed: BTreeSet<Kind>,
    /// Whether this is the output of `kubectl cluster-info dump`.
    pub is_info_dump: bool,
    /// The number of pods that have succeeded or failed, and so hold nothing.
    pub finished_pods: u64,
    /// How many finished pods and past revisions each namespace has, by the name under which a
    /// quota counts them.
    pub unkept_objects: BTreeMap<(String, &'static str), u64>,
    /// When the dump was taken. For a saved dump, this is the newest time that an object states.
    pub time: Option<Time>,
    /// The minor version of the newest kubelet. The API server is at least as new.
    pub version: Option<u64>,
    pub caveats: CaveatCounts,
    /// The namespace of kubectl's context, which only a running cluster has.
    pub context_namespace: Option<Name>,
    /// Whether the cluster was seen to have no admission webhook or policy that concerns pods.
    pub lacks_webhooks: bool,
    /// The kinds of the lists whose last page has not come.
    unfinished_lists: BTreeSet<String>,
    /// The keys of the labels that were dropped because they differ from pod to pod.
    dropped_labels: BTreeSet<String>,
    /// The error of the first object that can be neither modelled nor left out.
    error: Option<KubernetesError>,
    /// A hash of each pod so far, by which a pod that is listed twice counts once.
    seen_pods: HashSet<u64>,
}

/// The controller that keeps a pod running. For a pod of a Deployment, that is the Deployment and
/// not its ReplicaSet.
struct PodOwner {
    name: String,
    controller: Controller,
    replica_set: Option<String>,
}

impl PodOwner {
    fn of(pod: &Item) -> Self {
        let metadata = &pod.metadata;
        let direct =
            |name: &str, controller| Self { name: name.into(), controller, replica_set: None };
        let is_static = metadata.annotations.contains_key("kubernetes.io/config.mirror")
            || metadata.controller().is_some_and(|owner| owner.kind == "Node");
        if is_static {
            // The kubelet names a static pod `NAME-NODE`.
            let name = strip_name_suffix(&metadata.name, &pod.spec.node_name);
            return direct(name.unwrap_or(&metadata.name), Controller::Static);
        }
        let Some(owner) = metadata.controller() else {
            return direct(&metadata.name, Controller::None);
        };
        // A Deployment names its ReplicaSets `NAME-HASH`.
        if owner.kind == "ReplicaSet"
            && let Some(hash) = metadata.labels.get(TEMPLATE_HASH)
            && let Some(deployment) = strip_name_suffix(&owner.name, hash)
        {
            let replica_set = Some(owner.name.clone());
            return Self { replica_set, ..direct(deployment, Controller::Deployment) };
        }
        match owner.kind.as_str() {
            "Pod" => direct(&owner.name, Controller::Other),
            "DaemonSet" if !["", "apps/v1"].contains(&owner.api_version.as_str()) => {
                direct(&owner.name, Controller::OtherDaemonSet)
            }
            kind => direct(&owner.name, controllers::controller_of_kind(kind)),
        }
    }

    /// Renames the claims that belong to one pod after the templates that they were made from, so
    /// that the pods of a workload become equal.
    fn generalise_claims(&self, pod: &mut Template, pod_name: &str) {
        for volume in &mut pod.spec.volumes {
            let claim_name = if self.controller == Controller::StatefulSet
                && let Some(claim) = &volume.persistent_volume_claim
                && let Some(prefix) = claim.claim_name.strip_suffix(pod_name)
            {
                format!("{prefix}{}-{NUMBERED}", self.name)
            } else if volume.ephemeral.take().is_some() {
                storage::ephemeral_template_name(&self.name, &volume.name)
            } else {
                continue;
            };
            volume.persistent_volume_claim = Some(ClaimSource { claim_name });
        }
    }
}

fn strip_name_suffix<'a>(name: &'a str, suffix: &str) -> Option<&'a str> {
    name.strip_suffix(suffix)?.strip_suffix('-')
}

/// The DaemonSet controller replaces a pod's node affinity with one that names the pod's node. This
/// removes that affinity.
fn remove_daemon_affinity(pod: &mut Template) {
    pod.spec.affinity.node_affinity.required.take_if(|required| {
        required.node_selector_terms.iter().all(|term| !term.match_fields.is_empty())
    });
}

fn time(text: &str) -> Option<Time> {
    if text.is_empty() { None } else { quantity::clock(text).ok().map(|clock| clock.now) }
}

fn health(status: &Status) -> PodHealth {
    if status.phase == "Pending" {
        PodHealth::Starting
    } else if status.condition("Ready").is_some_and(|ready| ready.status != "True") {
        PodHealth::Unready
    } else {
        PodHealth::Ready
    }
}

impl Dump {
    pub fn has_listed(&self, kind: Kind) -> bool {
        self.listed.contains(&kind)
    }

    pub fn node_of(&self, pod: &Pod) -> Option<&Name> {
        self.bound_nodes.get_index(pod.node? as usize)
    }

    /// The objects of one kind, each with its `namespace/name`.
    pub fn objects_of(&self, kind: Kind) -> impl Iterator<Item = (&String, &Item)> {
        self.objects
            .range((kind, String::new())..)
            .take_while(move |((other, _), _)| *other == kind)
            .map(|((_, path), item)| (path, &**item))
    }

    /// Whether a selector needs a label that the model does not keep.
    pub fn reads_dropped_label(&self, selector: &Selector) -> bool {
        selector.0.iter().any(|requirement| self.dropped_labels.contains(&*requirement.key))
    }

    /// Tells the user that an object is left out of the model.
    pub fn skip(&mut self, object: &InvalidObject) {
        self.caveats.add(1, "object", &format!("skipped {object}"));
    }

    /// Records a pod, and returns whether it is listed for the first time.
    fn is_first_listing(&mut self, pod: &Item) -> bool {
        let metadata = &pod.metadata;
        let mut hasher = DefaultHasher::new();
        (&metadata.namespace, &metadata.name, &metadata.uid).hash(&mut hasher);
        if metadata.uid.is_empty() {
            (&metadata.owner_references, &pod.spec.node_name, &pod.status.phase).hash(&mut hasher);
        }
        self.seen_pods.insert(hasher.finish())
    }

    fn count_unkept(&mut self, item: &Item, name: &'static str) {
        *self.unkept_objects.entry((item.metadata.namespace().into(), name)).or_default() += 1;
    }

    fn add_pod(&mut self, item: Item) {
        if matches!(&*item.status.phase, "Succeeded" | "Failed") {
            self.finished_pods += 1;
            self.count_unkept(&item, POD_COUNT);
            return;
        }
        let owner = PodOwner::of(&item);
        let path = format!("{}/{}", item.metadata.namespace(), owner.name);
        let Item { mut metadata, mut spec, status, .. } = item;

        let mut node_name = std::mem::take(&mut spec.node_name);
        let mut stage = Stage::Current;
        if !metadata.deletion_timestamp.is_empty() {
            if node_name.is_empty() {
                return;
            }
            stage = Stage::Terminating;
        } else if node_name.is_empty() && !status.nominated_node_name.is_empty() {
            stage = Stage::Nominated;
            node_name.clone_from(&status.nominated_node_name);
        }

        requests::fill_in_requests(&mut spec);
        let stated_requests = requests::pod_requests(&spec);
        requests::count_resize(&mut spec, &status);
        let has_adjusted_requests = metadata.generation > 1
            || stated_requests != requests::pod_requests(&spec)
            || metadata.annotations.contains_key("kubernetes.io/limit-ranger");

        let index_failures = metadata
            .annotations
            .text(INDEX_FAILURES)
            .and_then(|text| text.parse().ok())
            .unwrap_or(0);
        let name = std::mem::take(&mut metadata.name);
        let differs_by_pod = |key: &String, value: &mut String| {
            PER_POD_LABELS.contains(&key.as_str()) || (*value == name && owner.name != name)
        };
        let dropped = metadata.labels.extract_if(.., differs_by_pod);
        self.dropped_labels.extend(dropped.map(|(key, _)| key));
        let mut template = Template { metadata, spec };
        controllers::keep_scheduling_fields(&mut template);
        owner.generalise_claims(&mut template, &name);
        if matches!(owner.controller, Controller::DaemonSet | Controller::OtherDaemonSet) {
            remove_daemon_affinity(&mut template);
        }

        let variant =
            PodVariant { template, replica_set: owner.replica_set, has_adjusted_requests };
        let (index, _) = self.variants.insert_full(Arc::new(variant));
        let variant = SharedVariant(self.variants[index].clone());
        let node = if node_name.is_empty() {
            None
        } else {
            Some(self.bound_nodes.insert_full(node_name.into()).0 as u32)
        };
        let started = time(&status.start_time).and_then(StartTime::new);
        let pod = Pod {
            name: name.into(),
            variant,
            node,
            stage,
            health: health(&status),
            started,
            index_failures,
        };
        self.pods.entry(WorkloadId { path, controller: owner.controller }).or_default().push(pod);
    }

    fn add_node(&mut self, item: &Item) -> Result<(), KubernetesError> {
        let (name, spec) =
            node::existing(item).map_err(|cause| cause.of(Kind::Node, &item.metadata.name))?;
        if self.nodes.get(&name).is_some_and(|earlier| *earlier != spec) {
            return Err(KubernetesError::RepeatedNode(name));
        }
        self.nodes.insert(name, spec);
        self.version = self.version.max(minor_version(&item.status.node_info.kubelet_version));
        Ok(check_node_count(self.nodes.len())?)
    }

    fn update_time(&mut self, item: &Item) {
        let heartbeats =
            item.status.conditions.iter().map(|condition| &condition.last_heartbeat_time);
        for text in heartbeats.chain([&item.metadata.creation_timestamp]) {
            self.time = self.time.max(time(text));
        }
    }

    fn add_object(&mut self, kind: Kind, mut item: Box<Item>) -> Result<(), KubernetesError> {
        self.listed.insert(kind);
        self.update_time(&item);
        // A Deployment keeps each of its past revisions as a ReplicaSet with no replicas.
        let is_past_revision = kind == Kind::ReplicaSet
            && item.spec.replicas == Some(0)
            && item.metadata.controller().is_some();
        if kind == Kind::Node {
            self.add_node(&item)?;
        } else if kind == Kind::Pod {
            if self.is_first_listing(&item) {
                self.add_pod(*item);
            }
        } else if is_past_revision {
            self.count_unkept(&item, REPLICA_SET_COUNT);
        } else {
            batch::unwrap_job_template(&mut item);
            self.objects.insert((kind, item.metadata.path()), item);
        }
        Ok(())
    }

    pub fn add(&mut self, parsed: Parsed) {
        match parsed {
            Parsed::Object(kind, item) => {
                if let Err(error) = self.add_object(kind, item) {
                    self.error.get_or_insert(error);
                }
            }
            Parsed::Invalid(Kind::Pod, header, cause) => {
                let path = format!("{}/{}", header.metadata.namespace, header.metadata.name);
                self.skip(&cause.of(Kind::Pod, &path));
            }
            Parsed::Invalid(kind, header, cause) => {
                self.error.get_or_insert(cause.of(kind, &header.metadata.name).into());
            }
            Parsed::OtherKind(_) => {
                self.caveats.add(
                    1,
                    "object",
                    "of a kind that does not bear on scheduling, so skipped",
                );
            }
            Parsed::EndOfList(list) => {
                self.listed.extend(Kind::of(&list.api_version, list.kind.trim_end_matches("List")));
                self.is_info_dump |= list.kind == "EventList";
                if !list.metadata.r#continue.is_empty() {
                    self.unfinished_lists.insert(list.kind);
                } else if list.kind != "List" {
                    // A plain `List` may hold any kind, so it does not finish an earlier one.
                    self.unfinished_lists.remove(&list.kind);
                }
            }
        }
    }

    /// Checks that the objects which were added make up a cluster. `origin` names where they came
    /// from.
    pub fn check(&mut self, origin: &str) -> Result<(), KubernetesError> {
        if let Some(error) = self.error.take() {
            return Err(error.within(origin));
        }
        if !self.unfinished_lists.is_empty() {
            return Err(KubernetesError::OnlyFirstPage { origin: origin.to_owned() });
        }
        if self.nodes.is_empty() {
            return Err(KubernetesError::NoNodes { origin: origin.to_owned() });
        }
        Ok(())
    }
}
