//! Nodes, quotas, budgets and the other objects that are one entry each.

use crate::engine::labels::{Check, HOSTNAME, Labels, Requirement, TOPOLOGY_ZONE};
use crate::engine::ledger::Resource;
use crate::engine::node::{NodeSpec, NodeState};
use crate::engine::quota::{QuotaSpec, Uncounted};
use crate::engine::taints::{Effect, NOT_READY, Taint, UNREACHABLE, UNSCHEDULABLE};
use crate::engine::work::Portion;
use crate::engine::workloads::NAMESPACE;
use crate::engine::workloads::budgets::BudgetSpec;
use crate::engine::workloads::catalog::{
    Catalog, Fact, LimitRangeSpec, NamespaceSpec, PriorityClassSpec,
};
use crate::engine::workloads::manifest::Object;
use crate::engine::{Name, limits};
use crate::language::codec::{Codec, Raw};
use crate::language::rules::Budget;
use crate::language::text;
use crate::language::text::shown;
use crate::sources::kubernetes::api::{CountOrPercent, Expression, Item, Resources};
use crate::sources::kubernetes::kinds::Kind;
use crate::sources::kubernetes::selectors::{
    BEST_EFFORT, CROSS_NAMESPACE, DEADLINE, OWN_NAME, PRIORITY_CLASS, equals, nothing, requirement,
    selector,
};
use crate::sources::kubernetes::{api, opt_outs, requests, rules, selectors, storage};
use crate::sources::{joined_note, label};

pub const VIRTUAL: &str = "a virtual node, whose capacity is nominal";
pub const IS_NOT_READY: &str = "not Ready";

pub fn zone(labels: &api::Labels) -> Option<&String> {
    labels
        .get(TOPOLOGY_ZONE)
        .or(labels.get("failure-domain.beta.kubernetes.io/zone"))
        .filter(|zone| !zone.is_empty())
}

pub fn node_name(name: &str) -> Result<Name, String> {
    text::name(name)
        .ok()
        .filter(|name| !name.contains('['))
        .ok_or_else(|| "that is not the name of a Kubernetes node".into())
}

/// A node that says nothing of its health is ready only if `is_new`, as in a manifest.
pub fn node(item: &Item, is_new: bool) -> Result<NodeSpec, String> {
    let (status, stated) = (&item.status, &item.metadata.labels);
    let has = if status.allocatable.is_empty() { &status.capacity } else { &status.allocatable };
    let is_resource = |name: &String| name.contains(['/', '-']) || requests::common(name).is_some();
    let (has, resources) = requests::amounts(
        &has.clone().into_iter().filter(|(name, _)| is_resource(name)).collect(),
    )?;
    let mut labels = selectors::labels(stated, selectors::node_key)?;
    labels.retain(|key, value| {
        &**key != TOPOLOGY_ZONE && (&**key, &**value) != (HOSTNAME, &item.metadata.name)
    });
    let mut taints = Vec::new();
    for taint in item
        .spec
        .taints
        .iter()
        .filter(|taint| taint.key != UNSCHEDULABLE || !item.spec.unschedulable)
    {
        let (key, value) = (selectors::key(&taint.key)?, selectors::value(&taint.value)?);
        taints.extend(rules::keyword(&taint.effect).map(|effect| Taint { key, value, effect }));
    }
    let unready = match status.condition("Ready") {
        Some(ready) if ready.status == "True" => None,
        Some(ready) if !ready.reason.is_empty() => {
            Some(format!("{IS_NOT_READY} ({})", ready.reason))
        }
        None if is_new => None,
        Some(_) | None => Some(IS_NOT_READY.into()),
    };
    if unready.is_some()
        && taints.iter().all(|taint| ![NOT_READY, UNREACHABLE].contains(&&*taint.key))
    {
        taints.push(Taint::new(NOT_READY, Effect::NoSchedule));
    }
    let closed = unready.or(item.spec.unschedulable.then(|| "unschedulable".into()));
    let is_virtual = stated.get("type").is_some_and(|kind| kind == "virtual-kubelet")
        || taints.iter().any(|taint| taint.key.starts_with("virtual-kubelet.io/"));
    Ok(NodeSpec {
        cores: has.threads,
        memory: has.memory,
        slots: Some(has.slots),
        gpus: has.gpus,
        storage: has.storage,
        zone: zone(stated).map(|zone| selectors::value(zone)).transpose()?,
        state: if closed.is_some() { NodeState::Cordoned } else { NodeState::Up },
        protected: closed.is_some() || is_virtual,
        exempt_from: opt_outs::of_node(&item.metadata),
        note: joined_note(
            &closed.into_iter().chain(is_virtual.then(|| VIRTUAL.into())).collect::<Vec<_>>(),
        ),
        labels,
        resources,
        taints,
        ..NodeSpec::default()
    })
}

pub fn portion(stated: Option<&CountOrPercent>) -> Result<Option<Portion>, String> {
    let portion = |stated: &CountOrPercent| match stated {
        CountOrPercent::Count(count) => Ok(Portion::Count(u64::from(*count).min(limits::TASKS))),
        // A surge may be stated as more than all.
        CountOrPercent::Text(text)
            if let Some(Ok(101..)) = text.strip_suffix('%').map(str::parse::<u32>) =>
        {
            Ok(Portion::Percent(100))
        }
        CountOrPercent::Text(text) => Budget::read(&Raw::text(text)),
    };
    stated.map(portion).transpose().map_err(String::from)
}

fn budget(item: &Item) -> Result<BudgetSpec, String> {
    let (spec, namespace) = (&item.spec, selectors::key(item.metadata.namespace())?);
    let mut of = selectors::requirements(spec.selector.as_ref(), selectors::key)?;
    of.push(equals(NAMESPACE, &namespace));
    Ok(BudgetSpec {
        of: selector(of),
        min_available: portion(spec.min_available.as_ref())?,
        max_unavailable: portion(spec.max_unavailable.as_ref())?,
        evict_unready: spec.unhealthy_pod_eviction_policy == "AlwaysAllow",
    })
}

fn scope(test: &Expression) -> Result<Requirement, String> {
    Ok(match &*test.key {
        "Terminating" => requirement(DEADLINE, Check::Exists),
        "NotTerminating" => requirement(DEADLINE, Check::Absent),
        "BestEffort" => requirement(BEST_EFFORT, Check::Exists),
        "NotBestEffort" => requirement(BEST_EFFORT, Check::Absent),
        "CrossNamespacePodAffinity" => requirement(CROSS_NAMESPACE, Check::Exists),
        "PriorityClass" => selectors::expression(test, PRIORITY_CLASS.into())?,
        _ => nothing(),
    })
}

fn quota(item: &Item) -> Result<QuotaSpec, String> {
    let listed = item.spec.scopes.iter().map(|name| Expression {
        key: name.clone(),
        operator: "Exists".into(),
        values: Vec::new(),
    });
    let mut of = listed
        .chain(item.spec.scope_selector.match_expressions.clone())
        .map(|test| scope(&test))
        .collect::<Result<Vec<_>, _>>()?;
    of.push(equals(NAMESPACE, &selectors::key(item.metadata.namespace())?));
    let mut quota = QuotaSpec { of: selector(of), ..QuotaSpec::default() };
    for (name, &amount) in &item.spec.hard {
        let (limited, resource) =
            (name.strip_prefix("limits."), name.strip_prefix("requests.").unwrap_or(name));
        let resource = limited.unwrap_or(if name == "count/pods" { "pods" } else { resource });
        // A cap past our limits caps nothing.
        let Ok(most) = requests::quantity(resource, amount) else { continue };
        let lower =
            |cap: &mut Option<u64>| *cap = Some(cap.map_or(most.value, |cap| cap.min(most.value)));
        if ["cpu", "memory"].contains(&resource) {
            quota.requires.push(
                format!("{}.{resource}", if limited.is_some() { "limits" } else { "requests" })
                    .into(),
            );
        }
        match requests::common(resource) {
            _ if limited.is_some() => quota.resources.extend(requests::charge(resource, amount)),
            Some(Resource::Threads) => lower(&mut quota.cores),
            Some(Resource::Memory) => lower(&mut quota.memory),
            Some(Resource::Storage) => lower(&mut quota.storage),
            Some(Resource::Slots) => lower(&mut quota.count),
            Some(Resource::Gpus) => lower(&mut quota.gpus),
            None if name.ends_with("requests.storage")
                || name.ends_with("persistentvolumeclaims") =>
            {
                quota.uncounted.push(Uncounted::Claims)
            }
            None if name.ends_with(".apps") || name == "count/jobs.batch" => {
                quota.uncounted.push(Uncounted::Workloads)
            }
            None if name.starts_with("requests.") || name.starts_with("hugepages-") => {
                quota.resources.extend([(selectors::key(resource)?, most)])
            }
            None => {}
        }
    }
    quota.uncounted.sort();
    quota.uncounted.dedup();
    Ok(quota)
}

fn limit_range(item: &Item) -> Result<LimitRangeSpec, String> {
    let add = |table: &mut Labels, sources: &[&Resources]| {
        for (name, &amount) in sources.iter().copied().flatten() {
            table
                .entry(selectors::key(name)?)
                .or_insert_with(|| requests::written(name, amount).into());
        }
        Ok::<(), String>(())
    };
    let mut range = LimitRangeSpec::default();
    for limit in &item.spec.limits {
        let [min, max, ratio] = match &*limit.r#type {
            "Container" => {
                add(&mut range.limits, &[&limit.default, &limit.max])?;
                add(
                    &mut range.requests,
                    &[&limit.default_request, &limit.default, &limit.max, &limit.min],
                )?;
                [&mut range.min, &mut range.max, &mut range.max_ratio]
            }
            "Pod" => [&mut range.pod_min, &mut range.pod_max, &mut range.pod_max_ratio],
            _ => continue,
        };
        add(min, &[&limit.min])?;
        add(max, &[&limit.max])?;
        for (name, &most) in &limit.max_limit_request_ratio {
            ratio.insert(selectors::key(name)?, requests::written("", most).into());
        }
    }
    Ok(range)
}

pub fn fault(kind: Kind, name: &str, cause: &str) -> String {
    format!("{} {}: {cause}", kind.name(), shown(name))
}

/// Any object but a workload, with its name. A claim comes unbound, and a volume free.
pub fn object(
    kind: Kind,
    item: &Item,
    catalog: &Catalog,
) -> Result<Option<(Name, Object)>, String> {
    let (own, path) = (label(&item.metadata.name), label(&item.metadata.path()));
    let read = || {
        Ok(Some(match kind {
            Kind::Node => (node_name(&item.metadata.name)?, Object::Node(node(item, true)?.into())),
            Kind::ResourceQuota => (path, Object::Quota(quota(item)?.into())),
            Kind::PodDisruptionBudget => (path, Object::Fact(Fact::Budget(budget(item)?))),
            Kind::LimitRange => (path, Object::Fact(Fact::LimitRange(limit_range(item)?))),
            Kind::PersistentVolumeClaim => {
                (path, Object::Fact(Fact::Claim(storage::claim(&item.spec, catalog)?)))
            }
            Kind::PersistentVolume => (own, Object::Fact(Fact::Volume(storage::volume(item)?))),
            Kind::StorageClass => (own, Object::Fact(Fact::StorageClass(storage::class(item)?))),
            Kind::Namespace => {
                let mut labels = selectors::labels(&item.metadata.labels, selectors::key)?;
                labels.remove(OWN_NAME);
                (own, Object::Fact(Fact::Namespace(NamespaceSpec { labels })))
            }
            Kind::PriorityClass => {
                let class = PriorityClassSpec {
                    priority: item.value,
                    preempt: item.preemption_policy != "Never",
                    default: item.global_default,
                };
                (own, Object::Fact(Fact::PriorityClass(class)))
            }
            Kind::Pod
            | Kind::ReplicaSet
            | Kind::Deployment
            | Kind::StatefulSet
            | Kind::DaemonSet
            | Kind::Job => {
                return Ok(None);
            }
        }))
    };
    read().map_err(|cause: String| fault(kind, &item.metadata.name, &cause))
}
