//! Collects the objects of one cluster, each in its [`Reduced`] form.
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
use crate::engine::model::kubernetes::{Controller, Stage};
use crate::engine::model::labels::Selector;
use crate::engine::model::node::NodeSpec;
use crate::engine::model::units::Time;
use crate::sources::caveats::CaveatCounts;
use crate::sources::input::check_node_count;
use crate::sources::kubernetes::api::{Header, Item, Template};
use crate::sources::kubernetes::error::{InvalidObject, KubernetesError};
use crate::sources::kubernetes::kinds::Kind;
use crate::sources::kubernetes::reduced::{Reduced, ReducedNode, ReducedPod, Variants, time};
use crate::sources::kubernetes::stream::Parsed;

/// The identity of a workload in Kubernetes. A pod without a controller is a workload of its own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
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
pub struct SharedVariant(pub Arc<PodVariant>);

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

#[derive(Clone, PartialEq)]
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
    pub nodes: IndexMap<Name, Arc<NodeSpec>>,
    pub pods: BTreeMap<WorkloadId, Vec<Pod>>,
    /// The variants of all pods.
    pub variants: IndexSet<SharedVariant>,
    /// The names of the nodes that pods are bound to, whether or not those nodes are listed.
    pub bound_nodes: IndexSet<Name>,
    /// All objects other than nodes and pods, by kind and `namespace/name`.
    pub objects: BTreeMap<(Kind, String), Arc<Item>>,
    /// The workloads whose pods a VerticalPodAutoscaler sizes.
    pub autosized: BTreeSet<WorkloadId>,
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
    /// The variants that the pods which are still being parsed can share.
    known_variants: Variants,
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

    fn count_unkept(&mut self, namespace: &str, name: &'static str) {
        *self.unkept_objects.entry((namespace.into(), name)).or_default() += 1;
    }

    fn insert_pod(&mut self, reduced: &ReducedPod) {
        let ReducedPod { workload, pod, node, dropped_labels, is_autosized } = reduced;
        if *is_autosized {
            self.autosized.insert(workload.clone());
        }
        for key in dropped_labels {
            if !self.dropped_labels.contains(key) {
                self.dropped_labels.insert(key.clone());
            }
        }
        self.variants.insert(pod.variant.clone());
        let node = node.clone().map(|name| self.bound_nodes.insert_full(name).0 as u32);
        let pod = Pod { node, ..pod.clone() };
        if let Some(pods) = self.pods.get_mut(workload) {
            pods.push(pod);
        } else {
            self.pods.insert(workload.clone(), vec![pod]);
        }
    }

    fn insert_node(&mut self, node: &ReducedNode) -> Result<(), KubernetesError> {
        let earlier = self.nodes.insert(node.name.clone(), node.spec.clone());
        if earlier.is_some_and(|earlier| earlier != node.spec) {
            return Err(KubernetesError::RepeatedNode(node.name.clone()));
        }
        self.version = self.version.max(node.version);
        Ok(check_node_count(self.nodes.len())?)
    }

    /// Adds an object that is not in the dump yet.
    pub fn insert(&mut self, object: &Reduced) {
        match object {
            Reduced::Node(node) => {
                if let Err(error) = self.insert_node(node) {
                    self.error.get_or_insert(error);
                }
            }
            Reduced::Pod(pod) => self.insert_pod(pod),
            Reduced::FinishedPod { namespace } => {
                self.finished_pods += 1;
                self.count_unkept(namespace, POD_COUNT);
            }
            Reduced::PastRevision { namespace } => self.count_unkept(namespace, REPLICA_SET_COUNT),
            Reduced::Other(kind, item) => {
                self.objects.insert((*kind, item.metadata.path()), item.clone());
            }
            Reduced::Invalid(object) if object.kind == Kind::Pod => self.skip(object),
            Reduced::Invalid(object) => {
                self.error.get_or_insert(KubernetesError::Object((**object).clone()));
            }
            Reduced::VerticalAutoscaler(workload) => {
                self.autosized.insert((**workload).clone());
            }
            Reduced::UnreadKind => {
                let remark = "of a kind that does not bear on scheduling, so skipped";
                self.caveats.add(1, "object", remark);
            }
            Reduced::PodWebhook => self.lacks_webhooks = false,
            Reduced::Nothing => {}
        }
    }

    fn update_time(&mut self, item: &Item) {
        let heartbeats =
            item.status.conditions.iter().map(|condition| &condition.last_heartbeat_time);
        for text in heartbeats.chain([&item.metadata.creation_timestamp]) {
            self.time = self.time.max(time(text));
        }
    }

    fn end_list(&mut self, list: &Header) {
        self.listed.extend(Kind::of(&list.api_version, list.kind.trim_end_matches("List")));
        self.is_info_dump |= list.kind == "EventList";
        if !list.metadata.r#continue.is_empty() {
            self.unfinished_lists.insert(list.kind.clone());
        } else if list.kind != "List" {
            // A plain `List` may hold any kind, so it does not finish an earlier one.
            self.unfinished_lists.remove(&list.kind);
        }
    }

    /// Adds the next thing that was parsed from a saved dump.
    pub fn add(&mut self, parsed: Parsed) {
        match &parsed {
            Parsed::Object(kind, item) => {
                self.listed.insert(*kind);
                self.update_time(item);
                if *kind == Kind::Pod && !self.is_first_listing(item) {
                    return;
                }
            }
            Parsed::EndOfList(list) => self.end_list(list),
            Parsed::Invalid(..) | Parsed::OtherKind(_) => {}
        }
        self.insert(&Reduced::of(parsed, &self.known_variants));
    }

    /// Checks that the objects which were added make up a cluster. `origin` names where they came
    /// from.
    pub fn check(&mut self, origin: &str) -> Result<(), KubernetesError> {
        // No more pods will come, and a variant must be freed with its last pod.
        self.known_variants = Variants::default();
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
