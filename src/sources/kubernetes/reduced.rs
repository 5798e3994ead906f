//! Reduces one object of a cluster to the fields that bear on scheduling, without a look at any
//! other object. If two versions of an object have equal reduced forms, the model is the same with
//! either.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};

use crate::engine::Name;
use crate::engine::model::kubernetes::pods::{PodHealth, StartTime};
use crate::engine::model::kubernetes::security::minor_version;
use crate::engine::model::kubernetes::storage::NUMBERED;
use crate::engine::model::kubernetes::{Controller, Stage, TEMPLATE_HASH};
use crate::engine::model::node::NodeSpec;
use crate::engine::model::units::Time;
use crate::language::quantity;
use crate::sources::kubernetes::annotations::{
    INDEX_FAILURES, READ_ON_OTHER_OBJECTS, VERTICAL_UPDATES,
};
use crate::sources::kubernetes::api::{ClaimSource, Item, Status, Template};
use crate::sources::kubernetes::containers::vertical_autoscaler_target;
use crate::sources::kubernetes::dump::{Pod, PodVariant, SharedVariant, WorkloadId};
use crate::sources::kubernetes::error::InvalidObject;
use crate::sources::kubernetes::kinds::Kind;
use crate::sources::kubernetes::selectors::PER_POD_LABELS;
use crate::sources::kubernetes::stream::Parsed;
use crate::sources::kubernetes::{batch, controllers, node, requests, storage};

#[derive(PartialEq)]
pub enum Reduced {
    Node(Box<ReducedNode>),
    Pod(Box<ReducedPod>),
    /// A pod that has succeeded or failed. Only a quota still counts it.
    FinishedPod {
        namespace: String,
    },
    /// A Deployment keeps each of its past revisions as a ReplicaSet with no replicas.
    PastRevision {
        namespace: String,
    },
    Other(Kind, Arc<Item>),
    Invalid(Box<InvalidObject>),
    /// A VerticalPodAutoscaler that sizes the pods of this workload.
    VerticalAutoscaler(Box<WorkloadId>),
    /// An object of a kind that allot does not read.
    UnreadKind,
    /// An admission webhook or policy that concerns pods.
    PodWebhook,
    /// An object that has no effect, such as a pod that is being deleted and never had a node.
    Nothing,
}

#[derive(PartialEq)]
pub struct ReducedNode {
    pub name: Name,
    pub spec: Arc<NodeSpec>,
    /// The minor version of its kubelet.
    pub version: Option<u64>,
}

#[derive(PartialEq)]
pub struct ReducedPod {
    pub workload: WorkloadId,
    /// The pod, without the index of its node, which only a dump can give it.
    pub pod: Pod,
    pub node: Option<Name>,
    /// The keys of the labels that were dropped because they differ from pod to pod.
    pub dropped_labels: Vec<String>,
    /// Whether a VerticalPodAutoscaler has set the pod's requests.
    pub is_autosized: bool,
}

/// Every variant of pod so far, in which a new pod looks for its own.
#[derive(Default)]
pub struct Variants(Mutex<KnownVariants>);

#[derive(Default)]
struct KnownVariants {
    all: HashSet<Arc<PodVariant>>,
    /// How many variants had a pod when those without one were last freed.
    in_use: usize,
}

impl Variants {
    fn share(&self, variant: PodVariant) -> SharedVariant {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(equal) = known.all.get(&variant) {
            return SharedVariant(equal.clone());
        }
        if known.all.len() > known.in_use + known.in_use / 4 {
            known.all.retain(|variant| Arc::strong_count(variant) > 1);
            known.in_use = known.all.len();
        }
        let variant = Arc::new(variant);
        known.all.insert(variant.clone());
        SharedVariant(variant)
    }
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

pub fn time(text: &str) -> Option<Time> {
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

impl Reduced {
    pub fn of(parsed: Parsed, variants: &Variants) -> Self {
        match parsed {
            Parsed::Object(Kind::Node, item) => Self::of_node(&item),
            Parsed::Object(Kind::Pod, item) => Self::of_pod(*item, variants),
            Parsed::Object(kind, item) => Self::of_other(kind, *item),
            Parsed::Invalid(Kind::Pod, header, cause) => {
                let path = format!("{}/{}", header.metadata.namespace, header.metadata.name);
                Self::Invalid(cause.of(Kind::Pod, &path).into())
            }
            Parsed::Invalid(kind, header, cause) => {
                Self::Invalid(cause.of(kind, &header.metadata.name).into())
            }
            // These are readings of use, which a cluster file does not hold. The items of a list
            // that comes straight from the API server are known only by their fields.
            Parsed::OtherKind(other)
                if other.header.api_version.starts_with("metrics.k8s.io/")
                    || (other.header.kind.is_empty() && other.fields["window"].is_string()) =>
            {
                Self::Nothing
            }
            Parsed::OtherKind(other) => vertical_autoscaler_target(&other)
                .map_or(Self::UnreadKind, |workload| Self::VerticalAutoscaler(workload.into())),
            Parsed::EndOfList(_) => Self::Nothing,
        }
    }

    fn of_node(item: &Item) -> Self {
        let version = minor_version(&item.status.node_info.kubelet_version);
        match node::existing(item) {
            Ok((name, spec)) => Self::Node(ReducedNode { name, spec: spec.into(), version }.into()),
            Err(cause) => Self::Invalid(cause.of(Kind::Node, &item.metadata.name).into()),
        }
    }

    fn of_pod(item: Item, variants: &Variants) -> Self {
        if matches!(&*item.status.phase, "Succeeded" | "Failed") {
            return Self::FinishedPod { namespace: item.metadata.namespace().into() };
        }
        let owner = PodOwner::of(&item);
        let path = format!("{}/{}", item.metadata.namespace(), owner.name);
        let Item { mut metadata, mut spec, status, .. } = item;

        let mut node_name = std::mem::take(&mut spec.node_name);
        let mut stage = Stage::Current;
        if !metadata.deletion_timestamp.is_empty() {
            if node_name.is_empty() {
                return Self::Nothing;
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
        let is_autosized = metadata.annotations.contains_key(VERTICAL_UPDATES);
        let name = std::mem::take(&mut metadata.name);
        let differs_by_pod = |key: &String, value: &mut String| {
            PER_POD_LABELS.contains(&key.as_str()) || (*value == name && owner.name != name)
        };
        let dropped = metadata.labels.extract_if(.., differs_by_pod);
        let dropped_labels = dropped.map(|(key, _)| key).collect();
        let mut template = Template { metadata, spec };
        controllers::keep_scheduling_fields(&mut template);
        owner.generalise_claims(&mut template, &name);
        if matches!(owner.controller, Controller::DaemonSet | Controller::OtherDaemonSet) {
            remove_daemon_affinity(&mut template);
        }

        let variant =
            PodVariant { template, replica_set: owner.replica_set, has_adjusted_requests };
        let pod = Pod {
            name: name.into(),
            variant: variants.share(variant),
            node: None,
            stage,
            health: health(&status),
            started: time(&status.start_time).and_then(StartTime::new),
            index_failures,
        };
        let workload = WorkloadId { path, controller: owner.controller };
        let node = if node_name.is_empty() { None } else { Some(node_name.into()) };
        Self::Pod(ReducedPod { workload, pod, node, dropped_labels, is_autosized }.into())
    }

    fn of_other(kind: Kind, mut item: Item) -> Self {
        if kind == Kind::ReplicaSet
            && item.spec.replicas == Some(0)
            && item.metadata.controller().is_some()
        {
            return Self::PastRevision { namespace: item.metadata.namespace().into() };
        }
        batch::unwrap_job_template(&mut item);
        // An event states its object's kind, and a list does not.
        item.api_version = String::new();
        item.kind = String::new();
        item.metadata.annotations.retain(&|key| READ_ON_OTHER_OBJECTS.contains(&key));
        // It matters only whether an object has ever been edited.
        item.metadata.generation = item.metadata.generation.min(2);
        if kind != Kind::Job {
            item.status.conditions = Vec::new();
        }
        Self::Other(kind, item.into())
    }
}
