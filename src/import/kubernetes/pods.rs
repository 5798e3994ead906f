//! What is kept of each item as it goes by: nodes whole, and pods as three small numbers.

use std::collections::HashMap;
use std::hash::Hash;
use std::rc::Rc;

use super::api::{Container, ContainerStatus, Item, Quantity, Resources};
use super::constraints::{Constraints, HOSTNAME};
use super::rivalry::Rivalry;
use crate::engine::caveats::Caveat;
use crate::engine::ledger::{Amounts, Resource};
use crate::engine::limits;
use crate::engine::units::CORE;
use crate::import::Caveats;
use crate::language::text::shown;

pub const ZONE: &str = "topology.kubernetes.io/zone";

/// Gives equal values one number.
pub struct Interner<T> {
    pub values: Vec<Rc<T>>,
    numbers: HashMap<Rc<T>, u32>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { values: Vec::new(), numbers: HashMap::new() }
    }
}

impl<T: Eq + Hash> Interner<T> {
    fn number(&mut self, value: T) -> u32 {
        self.numbers.get(&value).copied().unwrap_or_else(|| {
            let (value, number) = (Rc::new(value), self.values.len() as u32);
            self.values.push(value.clone());
            self.numbers.insert(value, number);
            number
        })
    }

    pub fn get(&self, number: u32) -> &T {
        &self.values[number as usize]
    }
}

/// All that decides where a pod can go.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Template {
    pub request: Amounts,
    pub constraints: u32,
    /// Runs on every node, or is the kubelet's own.
    pub is_fixture: bool,
    pub is_stateful: bool,
    pub apart_by_host: bool,
    pub apart_by_zone: bool,
    pub unmodelled: Vec<Caveat>,
    /// The resources that it asks for whose amounts are not counted.
    pub uncounted: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pod {
    pub owner: u32,
    pub template: u32,
    pub node: Option<u32>,
}

#[derive(Default)]
pub struct Gathered {
    pub nodes: Vec<Item>,
    pub pods: Vec<Pod>,
    /// `namespace/owner`.
    pub owners: Interner<Box<str>>,
    pub node_names: Interner<String>,
    pub templates: Interner<Template>,
    pub constraints: Interner<Constraints>,
    pub rivalry: Rivalry,
    pub(super) caveats: Caveats,
    pub finished: u64,
}

fn combine(into: &mut Resources, other: &Resources, how: fn(u128, u128) -> u128) {
    for (name, amount) in other {
        let sum = into.entry(name.clone()).or_default();
        *sum = Quantity(how(sum.0, amount.0));
    }
}

/// A container in the middle of a resize counts as the larger of what it asks for and what it has.
fn container_request(container: &Container, statuses: &[ContainerStatus], infeasible: bool) -> Resources {
    // The API server fills in a missing request from the limit.
    let mut request = container.resources.limits.clone();
    request.extend(container.resources.requests.clone());
    let status = statuses.iter().find(|status| status.name == container.name);
    if let Some((status, actual)) = status.and_then(|status| Some((status, status.resources.as_ref()?))) {
        if infeasible {
            request.clear();
        }
        combine(&mut request, &actual.requests, u128::max);
        combine(&mut request, &status.allocated_resources, u128::max);
    }
    request
}

/// What kube-scheduler counts for a pod.
fn pod_request(pod: &Item) -> Resources {
    let infeasible = pod
        .status
        .conditions
        .iter()
        .any(|condition| condition.r#type == "PodResizePending" && condition.reason == "Infeasible");
    let (mut running, mut sidecars, mut starting) = (Resources::new(), Resources::new(), Resources::new());
    for container in &pod.spec.containers {
        combine(
            &mut running,
            &container_request(container, &pod.status.container_statuses, infeasible),
            u128::saturating_add,
        );
    }
    for container in &pod.spec.init_containers {
        if container.restart_policy == "Always" {
            combine(
                &mut sidecars,
                &container_request(container, &pod.status.init_container_statuses, infeasible),
                u128::saturating_add,
            );
        } else {
            let mut request = container_request(container, &[], false);
            combine(&mut request, &sidecars, u128::saturating_add);
            combine(&mut starting, &request, u128::max);
        }
    }
    combine(&mut running, &sidecars, u128::saturating_add);
    combine(&mut running, &starting, u128::max);
    running.extend(pod.spec.resources.requests.clone());
    combine(&mut running, &pod.spec.overhead, u128::saturating_add);
    running
}

fn modelled_as(resource: &str) -> Option<Resource> {
    match resource {
        "cpu" => Some(Resource::Threads),
        "memory" => Some(Resource::Memory),
        "pods" => Some(Resource::Slots),
        "ephemeral-storage" => Some(Resource::Storage),
        _ if resource.ends_with("/gpu") || ["gpu.intel.com/i915", "gpu.intel.com/xe"].contains(&resource) => {
            Some(Resource::Gpus)
        }
        _ => None,
    }
}

pub fn amounts(resources: &Resources, of: &str) -> Result<Amounts, String> {
    let mut amounts = Amounts::default();
    for (name, resource, amount) in
        resources.iter().filter_map(|(name, amount)| Some((name, modelled_as(name)?, amount.0)))
    {
        let (amount, most) = match resource {
            Resource::Threads => (amount, limits::COUNT * CORE),
            Resource::Memory | Resource::Storage => (amount.div_ceil(1000), limits::SIZE),
            Resource::Slots | Resource::Gpus => (amount.div_ceil(1000), limits::COUNT),
        };
        let sum = u64::try_from(amount.saturating_add(amounts[resource].into())).ok().filter(|&sum| sum <= most);
        amounts[resource] = sum.ok_or_else(|| format!("the {} of {} is past the limit", shown(name), shown(of)))?;
    }
    Ok(amounts)
}

/// The pod's controller, with a Deployment in place of its ReplicaSet.
fn owner(pod: &Item) -> Option<(&str, &str)> {
    let owners = &pod.metadata.owner_references;
    let owner = owners.iter().find(|owner| owner.controller).or(owners.first())?;
    let hash = pod.metadata.labels.get("pod-template-hash").filter(|_| owner.kind == "ReplicaSet");
    Some((&owner.kind, hash.and_then(|hash| owner.name.strip_suffix(hash)?.strip_suffix('-')).unwrap_or(&owner.name)))
}

fn unmodelled(pod: &Item) -> Vec<Caveat> {
    let spec = &pod.spec;
    let anti = &spec.affinity.pod_anti_affinity.required;
    let points = [
        (!spec.affinity.pod_affinity.required.is_empty(), Caveat::PodAffinity),
        (anti.iter().any(|term| ![HOSTNAME, ZONE].contains(&&*term.topology_key)), Caveat::AntiAffinityKey),
        (
            spec.topology_spread_constraints.iter().any(|rule| rule.when_unsatisfiable != "ScheduleAnyway"),
            Caveat::TopologySpread,
        ),
        (
            spec.containers.iter().flat_map(|container| &container.ports).any(|port| port.host_port > 0),
            Caveat::HostPorts,
        ),
        (spec.volumes.iter().any(|volume| volume.persistent_volume_claim.is_some()), Caveat::Volume),
        (!spec.resource_claims.is_empty(), Caveat::ResourceClaims),
        (!spec.scheduling_gates.is_empty(), Caveat::SchedulingGates),
        (!["", "default-scheduler"].contains(&&*spec.scheduler_name), Caveat::OtherScheduler),
        (pod.metadata.owner_references.is_empty(), Caveat::NoController),
    ];
    points.into_iter().filter(|&(applies, _)| applies).map(|(_, caveat)| caveat).collect()
}

impl Gathered {
    pub fn add(&mut self, mut item: Item) -> Result<(), String> {
        // The items of a NodeList or PodList straight from the API have no kind.
        match &*item.kind {
            "Pod" => self.add_pod(item),
            "" if !item.spec.containers.is_empty() => self.add_pod(item),
            "Node" | ""
                if !item.metadata.name.is_empty() && (item.kind == "Node" || !item.status.allocatable.is_empty()) =>
            {
                let capacity = std::mem::take(&mut item.status.capacity);
                if item.status.allocatable.is_empty() {
                    item.status.allocatable = capacity;
                }
                item.status.conditions.retain(|condition| condition.r#type == "Ready");
                self.nodes.push(item);
                crate::import::check_node_count(self.nodes.len())
            }
            _ => {
                self.caveats.add(1, "item", "neither a node nor a pod, so skipped");
                Ok(())
            }
        }
    }

    fn add_pod(&mut self, pod: Item) -> Result<(), String> {
        if matches!(&*pod.status.phase, "Succeeded" | "Failed") {
            self.finished += 1;
            return Ok(());
        }
        let (request, (kind, name)) = (pod_request(&pod), owner(&pod).unwrap_or(("", &pod.metadata.name)));
        let namespace = if pod.metadata.namespace.is_empty() { "default" } else { &pod.metadata.namespace };
        let apart_by =
            |key: &str| pod.spec.affinity.pod_anti_affinity.required.iter().any(|term| term.topology_key == key);
        let extended = request
            .iter()
            .filter(|(name, amount)| amount.0 > 0 && matches!(modelled_as(name), None | Some(Resource::Gpus)));
        let is_fixture = (matches!(kind, "DaemonSet" | "Node") || pod.metadata.annotations.mirror.is_some())
            && !pod.spec.node_name.is_empty();
        let constraints = Constraints {
            selector: pod.spec.node_selector.clone(),
            // A DaemonSet's pods each name their node, which would make every one of them distinct.
            affinity: pod.spec.affinity.node_affinity.required.clone().filter(|_| !is_fixture),
            tolerations: pod.spec.tolerations.clone(),
            resources: extended.map(|(name, _)| name.clone()).collect(),
        };
        let uncounted = request.iter().filter(|(name, amount)| modelled_as(name).is_none() && amount.0 > 0);
        let template = Template {
            request: Amounts { slots: 1, ..amounts(&request, &pod.metadata.name)? },
            constraints: self.constraints.number(constraints),
            is_fixture,
            is_stateful: kind == "StatefulSet",
            apart_by_host: apart_by(HOSTNAME),
            apart_by_zone: apart_by(ZONE),
            unmodelled: unmodelled(&pod),
            uncounted: uncounted.map(|(name, _)| name.clone()).collect(),
        };
        let owner = self.owners.number(format!("{namespace}/{name}").into());
        self.rivalry.add(owner, namespace, &pod);
        self.pods.push(Pod {
            owner,
            template: self.templates.number(template),
            node: Some(pod.spec.node_name).filter(|name| !name.is_empty()).map(|name| self.node_names.number(name)),
        });
        Ok(())
    }
}
