//! What is kept of each object as it goes by. Pods that are alike share all but their names and
//! nodes.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use indexmap::{IndexMap, IndexSet};

use crate::engine::Name;
use crate::engine::labels::Selector;
use crate::engine::node::NodeSpec;
use crate::engine::units::Time;
use crate::engine::workloads::pods::Health;
use crate::engine::workloads::storage::NUMBERED;
use crate::engine::workloads::{Controller, Stage};
use crate::language::text::shown;
use crate::sources::Caveats;
use crate::sources::kubernetes::api::{ClaimSource, Item, Template};
use crate::sources::kubernetes::controllers::TEMPLATE_HASH;
use crate::sources::kubernetes::kinds::Kind;
use crate::sources::kubernetes::selectors::OF_ONE_POD;
use crate::sources::kubernetes::stream::Found;
use crate::sources::kubernetes::{controllers, objects, requests, storage};

/// What keeps some pods: its `namespace/name`, and its kind.
pub type Owner = (String, Controller);

/// All that pods can have in common.
#[derive(PartialEq, Eq, Hash)]
pub struct Shape {
    pub pod: Template,
    /// The ReplicaSet between it and a Deployment.
    pub replica_set: Option<String>,
    /// Its requests are known to have been changed by a resize or a limit range, and not by a
    /// webhook.
    pub is_adjusted: bool,
}

pub struct Pod {
    pub name: Box<str>,
    pub shape: u32,
    pub node: Option<u32>,
    pub stage: Stage,
    pub health: Health,
}

#[derive(Default)]
pub struct Snapshot {
    pub nodes: IndexMap<Name, NodeSpec>,
    pub pods: BTreeMap<Owner, Vec<Pod>>,
    pub shapes: IndexSet<Shape>,
    pub node_names: IndexSet<String>,
    /// All else, by kind and `namespace/name`.
    pub objects: BTreeMap<(Kind, String), Box<Item>>,
    /// The kinds of which there was an object or a list.
    pub listed: BTreeSet<Kind>,
    /// Lists whose last page has not come.
    pub unfinished: BTreeSet<String>,
    /// The keys of labels that differ from pod to pod, and are not kept.
    pub own_labels: BTreeSet<String>,
    pub is_info_dump: bool,
    pub finished: u64,
    /// The newest time that an object states.
    pub time: Option<Time>,
    /// The first object that cannot be read and cannot be left out.
    pub fault: Option<String>,
    pub(in crate::sources) caveats: Caveats,
    seen: HashSet<u64>,
}

/// The pod's controller, with a Deployment in place of its ReplicaSet, which is given too.
fn owner(pod: &Item) -> (&str, Controller, Option<String>) {
    let (metadata, owner) = (&pod.metadata, pod.metadata.controller());
    if metadata.annotations.contains_key("kubernetes.io/config.mirror")
        || owner.is_some_and(|owner| owner.kind == "Node")
    {
        let name =
            metadata.name.strip_suffix(&pod.spec.node_name).and_then(|name| name.strip_suffix('-'));
        return (name.unwrap_or(&metadata.name), Controller::Static, None);
    }
    let Some(owner) = owner else { return (&metadata.name, Controller::None, None) };
    let hash = metadata.labels.get(TEMPLATE_HASH).filter(|_| owner.kind == "ReplicaSet");
    match hash.and_then(|hash| owner.name.strip_suffix(hash)?.strip_suffix('-')) {
        Some(deployment) => (deployment, Controller::Deployment, Some(owner.name.clone())),
        None if owner.kind == "Pod" => (&owner.name, Controller::Other, None),
        None => (&owner.name, controllers::controller(&owner.kind), None),
    }
}

/// Names the claims that are this pod's alone after their templates.
fn generalise_claims(pod: &mut Template, name: &str, (owner, controller): (&str, Controller)) {
    for volume in &mut pod.spec.volumes {
        let own = volume
            .persistent_volume_claim
            .as_ref()
            .and_then(|claim| claim.claim_name.strip_suffix(name));
        let claim_name = match own.filter(|_| controller == Controller::StatefulSet) {
            Some(start) => format!("{start}{owner}-{NUMBERED}"),
            None if volume.ephemeral.take().is_some() => {
                storage::ephemeral_name(owner, &volume.name)
            }
            None => continue,
        };
        volume.persistent_volume_claim = Some(ClaimSource { claim_name });
    }
}

/// The node that the DaemonSet controller has written into a pod, in place of its node affinity.
fn untie(pod: &mut Template) {
    let required = &mut pod.spec.affinity.node_affinity.required;
    required.take_if(|it| it.node_selector_terms.iter().all(|term| !term.match_fields.is_empty()));
}

impl Snapshot {
    pub fn reads_own_labels(&self, selector: &Selector) -> bool {
        selector.0.iter().any(|part| self.own_labels.contains(&*part.key))
    }

    pub fn skip(&mut self, kind: Kind, path: &str, cause: &str) {
        self.caveats.add(1, "object", format!("skipped {}", objects::fault(kind, path, cause)));
    }

    fn is_new(&mut self, pod: &Item) -> bool {
        let (mut hasher, metadata) = (DefaultHasher::new(), &pod.metadata);
        (&metadata.namespace, &metadata.name, &metadata.uid).hash(&mut hasher);
        if metadata.uid.is_empty() {
            (&metadata.owner_references, &pod.spec.node_name, &pod.status.phase).hash(&mut hasher);
        }
        self.seen.insert(hasher.finish())
    }

    fn add_pod(&mut self, item: Item) {
        if matches!(&*item.status.phase, "Succeeded" | "Failed") {
            self.finished += 1;
            return;
        }
        let (name, controller, replica_set) = owner(&item);
        let (owner, path) = (name.to_owned(), format!("{}/{name}", item.metadata.namespace()));
        let Item { mut metadata, mut spec, status, .. } = item;
        let (stage, node) = match std::mem::take(&mut spec.node_name) {
            node if !metadata.deletion_timestamp.is_empty() && node.is_empty() => return,
            node if !metadata.deletion_timestamp.is_empty() => (Stage::Terminating, node),
            node if node.is_empty() && !status.nominated_node_name.is_empty() => {
                (Stage::Nominated, status.nominated_node_name.clone())
            }
            node => (Stage::Current, node),
        };
        let health = match status.condition("Ready") {
            _ if status.phase == "Pending" => Health::Starting,
            Some(ready) if ready.status != "True" => Health::Unready,
            Some(_) | None => Health::Ready,
        };
        requests::fill_in_requests(&mut spec);
        let stated = requests::requests(&spec);
        requests::count_resize(&mut spec, &status);
        let is_resized = metadata.generation > 1 || stated != requests::requests(&spec);
        let is_adjusted =
            is_resized || metadata.annotations.contains_key("kubernetes.io/limit-ranger");
        let is_own = |key: &String, value: &mut String| {
            OF_ONE_POD.contains(&&**key) || (*value == metadata.name && owner != metadata.name)
        };
        self.own_labels.extend(metadata.labels.extract_if(.., is_own).map(|(key, _)| key));
        let (name, mut pod) = (std::mem::take(&mut metadata.name), Template { metadata, spec });
        controllers::strip(&mut pod);
        generalise_claims(&mut pod, &name, (&owner, controller));
        if controller == Controller::DaemonSet {
            untie(&mut pod);
        }
        let shape = self.shapes.insert_full(Shape { pod, replica_set, is_adjusted }).0 as u32;
        let node = (!node.is_empty()).then(|| self.node_names.insert_full(node).0 as u32);
        self.pods.entry((path, controller)).or_default().push(Pod {
            name: name.into(),
            shape,
            node,
            stage,
            health,
        });
    }

    fn add_node(&mut self, item: &Item) -> Result<(), String> {
        let read = || Ok((objects::node_name(&item.metadata.name)?, objects::node(item, false)?));
        let (name, spec) = read()
            .map_err(|cause: String| objects::fault(Kind::Node, &item.metadata.name, &cause))?;
        match self.nodes.insert(name.clone(), spec) {
            Some(old) if old != self.nodes[&name] => Err(format!(
                "node {} is listed twice; import one snapshot of one cluster",
                shown(&name)
            )),
            Some(_) | None => crate::sources::check_node_count(self.nodes.len()),
        }
    }

    fn note_time(&mut self, item: &Item) {
        let beats = item.status.conditions.iter().map(|condition| &condition.last_heartbeat_time);
        let times =
            beats.chain([&item.metadata.creation_timestamp]).filter(|time| !time.is_empty());
        let seconds = times.filter_map(|time| crate::language::quantity::clock(time).ok());
        self.time = self.time.max(seconds.map(|clock| clock.now).max());
    }

    fn add_object(&mut self, kind: Kind, item: Box<Item>) -> Result<(), String> {
        self.note_time(&item);
        match kind {
            Kind::Node => return self.add_node(&item),
            Kind::Pod if self.is_new(&item) => self.add_pod(*item),
            Kind::Pod => {}
            // A Deployment keeps its past revisions as these.
            Kind::ReplicaSet
                if item.spec.replicas == Some(0) && item.metadata.controller().is_some() => {}
            _ => drop(self.objects.insert((kind, item.metadata.path()), item)),
        }
        Ok(())
    }

    pub fn add(&mut self, found: Found) {
        match found {
            Found::Object(kind, item) => {
                self.listed.insert(kind);
                let fault = self.add_object(kind, item).err();
                self.fault = self.fault.take().or(fault);
            }
            Found::Unreadable(Kind::Pod, header, cause) => {
                self.skip(
                    Kind::Pod,
                    &format!("{}/{}", header.metadata.namespace, header.metadata.name),
                    &cause,
                );
            }
            Found::Unreadable(kind, header, cause) => {
                _ = self.fault.get_or_insert(objects::fault(kind, &header.metadata.name, &cause))
            }
            Found::Other(_) => self.caveats.add(
                1,
                "object",
                "of a kind that does not bear on scheduling, so skipped",
            ),
            Found::List(list) => {
                self.listed.extend(Kind::of(&list.api_version, list.kind.trim_end_matches("List")));
                self.is_info_dump |= list.kind == "EventList";
                if list.metadata.r#continue.is_empty() && list.kind != "List" {
                    self.unfinished.remove(&list.kind);
                } else if !list.metadata.r#continue.is_empty() {
                    self.unfinished.insert(list.kind);
                }
            }
        }
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = (&String, &Item)> {
        let from_first = self.objects.range((kind, String::new())..);
        from_first
            .take_while(move |((other, _), _)| *other == kind)
            .map(|((_, path), item)| (path, &**item))
    }
}
