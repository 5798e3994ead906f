//! Reads what quotas on objects and storage need: their caps, the use that the model's own objects
//! do not explain, and the objects of a manifest that are only counted.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::engine::model::catalog::Catalog;
use crate::engine::model::job::entry::JobEntry;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::manifest::Object;
use crate::engine::model::kubernetes::object_quotas::{
    CLAIM_COUNT, OF_CLASS, ObjectUse, POD_COUNT, STORAGE,
};
use crate::engine::model::kubernetes::objects::OtherObjectsSpec;
use crate::engine::model::limits;
use crate::engine::model::quota::QuotaSpec;
use crate::engine::model::work::{self, Resources};
use crate::engine::{Cluster, Name};
use crate::sources::kubernetes::api::Quantity;
use crate::sources::kubernetes::catalog::ClusterObjects;
use crate::sources::kubernetes::controllers::controller_of_kind;
use crate::sources::kubernetes::dump::Dump;
use crate::sources::kubernetes::kinds::Kind;
use crate::sources::kubernetes::{requests, selectors};
use crate::sources::names::to_name;

/// The counts that a quota may also name without `count/`.
const SHORT_NAMES: [&str; 6] = [
    "configmaps",
    "persistentvolumeclaims",
    "replicationcontrollers",
    "resourcequotas",
    "secrets",
    "services",
];
const LOAD_BALANCERS: &str = "services.loadbalancers";
const NODE_PORTS: &str = "services.nodeports";

/// Translates an entry of a quota's `hard` or `used` table, if it is about objects or storage.
pub fn entry(name: &str, amount: Quantity) -> Option<(Name, work::Quantity)> {
    let is_object = name.starts_with("count/")
        || name.contains(OF_CLASS)
        || [STORAGE, LOAD_BALANCERS, NODE_PORTS].contains(&name);
    let name = if SHORT_NAMES.contains(&name) {
        format!("count/{name}")
    } else if is_object {
        name.to_owned()
    } else {
        return None;
    };
    let unit = if name.ends_with(STORAGE) { "storage" } else { "pods" };
    Some((selectors::key(&name).ok()?, requests::to_quantity(unit, amount).ok()?))
}

/// Whether the model has objects of its own that count under this name. If so, a namespace needs no
/// entry to say that there are no others.
fn is_modelled(name: &str) -> bool {
    let counts_kind = |kind: &Kind| controller_of_kind(kind.name()).count_name() == Some(name);
    [POD_COUNT, CLAIM_COUNT, STORAGE].contains(&name)
        || name.contains(OF_CLASS)
        || Kind::ALL.iter().any(counts_kind)
}

/// The use of each namespace by the dump's own account: the more of what it lists and what its
/// quotas' status says.
fn stated_use(dump: &Dump) -> BTreeMap<&str, BTreeMap<Name, u64>> {
    let mut all = BTreeMap::<_, BTreeMap<Name, u64>>::new();
    for ((namespace, name), &count) in &dump.unkept_objects {
        all.entry(namespace.as_str()).or_default().insert((*name).into(), count);
    }
    for ((kind, _), item) in &dump.objects {
        if let Some(name) = controller_of_kind(kind.name()).count_name() {
            *all.entry(item.metadata.namespace()).or_default().entry(name.into()).or_default() += 1;
        }
    }
    for (_, quota) in dump.objects_of(Kind::ResourceQuota).filter(|(_, it)| !it.spec.has_scopes()) {
        let entries = quota.status.used.iter().filter_map(|(name, &amount)| entry(name, amount));
        for (name, amount) in entries.filter(|(name, _)| &**name != POD_COUNT) {
            let used = all.entry(quota.metadata.namespace()).or_default().entry(name).or_default();
            *used = amount.value.max(*used);
        }
    }
    all
}

/// The finished pods that a quota counts, as far as the catalog shows. It has no more of them than
/// their namespace, so it cannot say which are in a scope.
pub fn finished_pods(quota: &QuotaSpec, catalog: &Catalog) -> u64 {
    let is_whole_namespace = quota.of.0.len() == 1;
    if !is_whole_namespace || !quota.resources.contains_key(POD_COUNT) {
        return 0;
    }
    let others = quota.namespace().and_then(|namespace| catalog.other_objects.get(namespace));
    others.and_then(|others| others.used.get(POD_COUNT)).map_or(0, |count| count.value)
}

/// Records the use of each namespace and quota that the imported claims and `jobs` do not explain.
pub fn add_other_objects(
    dump: &Dump,
    objects: &mut ClusterObjects,
    jobs: &[(Name, Box<JobEntry>)],
) {
    let mut workloads = BTreeMap::<&str, Vec<(&JobSpec, u64)>>::new();
    for (_, job) in jobs {
        if let Some(namespace) = job.spec.namespace() {
            let pods = job.pods.pods.len() as u64;
            workloads.entry(namespace).or_default().push((&job.spec, pods));
        }
    }
    let workloads_of = |namespace: &str| workloads.get(namespace).map_or(&[][..], Vec::as_slice);

    for (namespace, stated) in stated_use(dump) {
        let modelled = objects.catalog.object_use(namespace, workloads_of(namespace));
        let mut used = Resources::new();
        for (name, total) in stated {
            let value = total.saturating_sub(modelled.of(&name));
            if value > 0 || !is_modelled(&name) {
                let is_size = value > 0 && name.ends_with(STORAGE);
                used.insert(name, work::Quantity { value, is_size });
            }
        }
        if !used.is_empty() {
            objects.catalog.other_objects.insert(to_name(namespace), OtherObjectsSpec { used });
        }
    }

    for (name, quota) in &mut objects.quotas {
        let Some(item) = dump.objects.get(&(Kind::ResourceQuota, name.to_string())) else {
            continue;
        };
        let stated = item.status.used.get(POD_COUNT).and_then(|&used| entry(POD_COUNT, used));
        let selected = workloads_of(item.metadata.namespace())
            .iter()
            .filter(|(spec, _)| quota.of.selects(&spec.work.labels));
        let live: u64 = selected.map(|(_, pods)| pods).sum();
        let by_status = stated.map_or(0, |(_, used)| used.value.saturating_sub(live));
        quota.finished = by_status.max(finished_pods(quota, &objects.catalog));
    }
}

/// The name under which a quota counts the objects of a kind.
fn count_name(api_version: &str, kind: &str) -> String {
    let singular = kind.to_lowercase();
    let plural = match singular.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o']) => format!("{stem}ies"),
        _ if singular == "endpoints" => singular,
        _ if singular.ends_with(['s', 'x']) => format!("{singular}es"),
        _ => format!("{singular}s"),
    };
    match api_version.split_once('/') {
        Some((group, _version)) => format!("count/{plural}.{group}"),
        None => format!("count/{plural}"),
    }
}

/// The objects of a manifest that a quota may count, and that the model does not.
#[derive(Default)]
pub struct CountedObjects {
    by_namespace: BTreeMap<Name, ObjectUse>,
    /// Each object so far, by which one that is stated twice counts once.
    seen: BTreeSet<[String; 3]>,
}

impl CountedObjects {
    /// Counts one object. `spec` matters only for a Service.
    pub fn add(&mut self, api_version: &str, kind: &str, path: (&str, &str), spec: &Value) {
        let (namespace, object_name) = path;
        let name = count_name(api_version, kind);
        let identity = [name.clone(), namespace.into(), object_name.into()];
        if is_modelled(&name) || !self.seen.insert(identity) {
            return;
        }
        let used = self.by_namespace.entry(to_name(namespace)).or_default();
        used.add(&name, 1);
        if name != "count/services" {
            return;
        }
        let ports = spec["ports"].as_array().map_or(&[][..], Vec::as_slice);
        let is_load_balancer = spec["type"] == "LoadBalancer";
        used.add(LOAD_BALANCERS, is_load_balancer.into());
        if is_load_balancer && spec["allocateLoadBalancerNodePorts"] == false {
            let stated = ports.iter().filter(|port| port["nodePort"].as_u64() > Some(0));
            used.add(NODE_PORTS, stated.count() as u64);
        } else if is_load_balancer || spec["type"] == "NodePort" {
            used.add(NODE_PORTS, ports.len() as u64);
        }
    }

    /// For each namespace, the counts that a quota of the cluster or of the manifest caps.
    pub fn capped(&self, cluster: &Cluster, manifest: &[(Name, Object)]) -> Vec<(Name, Object)> {
        let mut quotas: Vec<_> = cluster.quotas.values().map(|quota| &quota.spec).collect();
        for (_, object) in manifest {
            if let Object::Quota(quota) = object {
                quotas.push(quota);
            }
        }
        let mut objects = Vec::new();
        for (namespace, counts) in &self.by_namespace {
            let of_namespace = quotas.iter().filter(|quota| quota.namespace() == Some(namespace));
            let mut used = Resources::new();
            for name in of_namespace.flat_map(|quota| quota.resources.keys()) {
                let value = counts.of(name).min(limits::COUNT);
                if value > 0 {
                    used.insert(name.clone(), work::Quantity { value, is_size: false });
                }
            }
            if !used.is_empty() {
                objects.push((namespace.clone(), Object::Counted(OtherObjectsSpec { used })));
            }
        }
        objects
    }
}
