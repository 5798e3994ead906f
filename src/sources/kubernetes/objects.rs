//! Translates the objects that become one entry each: quotas, disruption budgets, autoscalers,
//! limit ranges, namespaces and priority classes here, and nodes and storage through their own
//! files.

use crate::engine::Name;
use crate::engine::model::budgets::BudgetSpec;
use crate::engine::model::catalog::{Catalog, CatalogEntry};
use crate::engine::model::kubernetes::autoscalers::AutoscalerSpec;
use crate::engine::model::kubernetes::manifest::Object;
use crate::engine::model::kubernetes::object_quotas::POD_COUNT;
use crate::engine::model::kubernetes::objects::{LimitRangeSpec, NamespaceSpec, PriorityClassSpec};
use crate::engine::model::kubernetes::{BEST_EFFORT, NAMESPACE};
use crate::engine::model::labels::{LabelTest, Labels, Requirement};
use crate::engine::model::ledger::Resource;
use crate::engine::model::limits;
use crate::engine::model::quota::{QuotaSpec, Uncounted};
use crate::engine::model::work::CountOrPercent;
use crate::language::codec::{Codec, Raw};
use crate::language::rules::Budget;
use crate::sources::kubernetes::api::{Expression, IntOrString, Item, Quantity, Resources};
use crate::sources::kubernetes::containers::autoscaled_resources;
use crate::sources::kubernetes::controllers::controller_of_kind;
use crate::sources::kubernetes::error::{FieldError, InvalidObject};
use crate::sources::kubernetes::kinds::Kind;
use crate::sources::kubernetes::selectors::{
    CROSS_NAMESPACE, DEADLINE, NAMESPACE_NAME_LABEL, PRIORITY_CLASS, equals, matches_nothing,
    requirement, selector,
};
use crate::sources::kubernetes::{
    devices, node, object_counts, requests, runtime_classes, selectors, storage,
};
use crate::sources::names::to_name;

/// Reads a field such as `maxSurge`, which is a count or a percentage.
pub fn count_or_percent(
    stated: Option<&IntOrString>,
) -> Result<Option<CountOrPercent>, FieldError> {
    Ok(match stated {
        None => None,
        Some(IntOrString::Count(count)) => {
            Some(CountOrPercent::Count(u64::from(*count).min(limits::TASKS)))
        }
        Some(IntOrString::Text(text)) => match text.strip_suffix('%').map(str::parse::<u32>) {
            // A surge may be stated as more than 100%, which has the effect of 100%.
            Some(Ok(101..)) => Some(CountOrPercent::Percent(100)),
            _ => Some(Budget::read(&Raw::text(text))?),
        },
    })
}

fn in_namespace_of(item: &Item) -> Result<Requirement, FieldError> {
    Ok(equals(NAMESPACE, &selectors::key(item.metadata.namespace())?))
}

fn budget(item: &Item) -> Result<BudgetSpec, FieldError> {
    let spec = &item.spec;
    let mut requirements = vec![in_namespace_of(item)?];
    requirements.extend(selectors::requirements(spec.selector.as_ref(), selectors::key)?);
    Ok(BudgetSpec {
        of: selector(requirements),
        min_available: count_or_percent(spec.min_available.as_ref())?,
        max_unavailable: count_or_percent(spec.max_unavailable.as_ref())?,
        evict_unready: spec.unhealthy_pod_eviction_policy == "AlwaysAllow",
    })
}

/// Versions 1 and 2 of the kind state the target and the range in the same way.
fn autoscaler(item: &Item) -> Result<AutoscalerSpec, FieldError> {
    let Item { metadata, spec, .. } = item;
    let min = u64::from(spec.min_replicas.unwrap_or(1));
    let max = u64::from(spec.max_replicas);
    let Some(target) = &spec.scale_target_ref else { return Err(FieldError::InvalidAutoscaler) };
    if target.name.is_empty() || max < min.max(1) {
        return Err(FieldError::InvalidAutoscaler);
    }
    let path = to_name(&format!("{}/{}", metadata.namespace(), target.name));
    Ok(AutoscalerSpec {
        of: (target.name != metadata.name).then_some(path),
        controller: controller_of_kind(&target.kind),
        min: min.min(limits::TASKS),
        max: max.min(limits::TASKS),
        reads: autoscaled_resources(item),
    })
}

/// A scope of a quota, as a test of the labels that `pod.rs` gives to the pods in that scope.
fn scope(test: &Expression) -> Result<Requirement, FieldError> {
    Ok(match &*test.key {
        "Terminating" => requirement(DEADLINE, LabelTest::Exists),
        "NotTerminating" => requirement(DEADLINE, LabelTest::Absent),
        "BestEffort" => requirement(BEST_EFFORT, LabelTest::Exists),
        "NotBestEffort" => requirement(BEST_EFFORT, LabelTest::Absent),
        "CrossNamespacePodAffinity" => requirement(CROSS_NAMESPACE, LabelTest::Exists),
        "PriorityClass" => selectors::expression(test, PRIORITY_CLASS.into())?,
        _ => matches_nothing(),
    })
}

/// Adds one entry of a ResourceQuota's `hard` table, such as `requests.cpu` or `pods`.
fn add_cap(quota: &mut QuotaSpec, name: &str, amount: Quantity) -> Result<(), FieldError> {
    let caps_limits = name.starts_with("limits.");
    let resource = name.strip_prefix("limits.").or(name.strip_prefix("requests.")).unwrap_or(name);
    // No cluster that allot can hold reaches a cap that is too large to represent.
    let Ok(cap) = requests::to_quantity(resource, amount) else { return Ok(()) };
    if ["cpu", "memory"].contains(&resource) {
        let table = if caps_limits { "limits" } else { "requests" };
        quota.requires.push(format!("{table}.{resource}").into());
    }
    if caps_limits {
        quota.resources.extend(requests::limit_as_charge(resource, amount));
    } else if let Some(built_in) = requests::built_in(resource) {
        let key = match built_in {
            Resource::Threads => &mut quota.cores,
            Resource::Memory => &mut quota.memory,
            Resource::Storage => &mut quota.storage,
            Resource::Slots => &mut quota.count,
            Resource::Gpus => &mut quota.gpus,
        };
        // A quota may have both `cpu` and `requests.cpu`, and then the lower applies.
        *key = Some(key.map_or(cap.value, |other| other.min(cap.value)));
    } else if name.starts_with("requests.") || name.starts_with("hugepages-") {
        quota.resources.insert(selectors::key(resource)?, cap);
    }
    Ok(())
}

fn quota(item: &Item) -> Result<QuotaSpec, FieldError> {
    let mut requirements = Vec::new();
    // The model does not know the volume attributes class of a claim.
    if item
        .spec
        .scope_selector
        .match_expressions
        .iter()
        .any(|test| test.key == "VolumeAttributesClass")
    {
        let of = selector(vec![in_namespace_of(item)?]);
        return Ok(QuotaSpec { of, uncounted: vec![Uncounted::Claims], ..QuotaSpec::default() });
    }
    for name in &item.spec.scopes {
        let test = Expression { key: name.clone(), operator: "Exists".into(), values: Vec::new() };
        requirements.push(scope(&test)?);
    }
    for test in &item.spec.scope_selector.match_expressions {
        requirements.push(scope(test)?);
    }
    requirements.push(in_namespace_of(item)?);
    let mut quota = QuotaSpec { of: selector(requirements), ..QuotaSpec::default() };
    for (name, &amount) in &item.spec.hard {
        match object_counts::entry(name, amount) {
            // Only pods are in a scope.
            Some((name, _)) if item.spec.has_scopes() && &*name != POD_COUNT => {}
            Some((name, cap)) => {
                let lowest = quota.resources.entry(name).or_insert(cap);
                *lowest = cap.min(*lowest);
            }
            None => add_cap(&mut quota, name, amount)?,
        }
    }
    Ok(quota)
}

/// Adds to a table of a limit range each amount that it lacks, from the first source that has it.
pub fn fill_table(table: &mut Labels, sources: &[&Resources]) -> Result<(), FieldError> {
    for (name, &amount) in sources.iter().copied().flatten() {
        let text = || requests::write_amount(name, amount).into();
        table.entry(selectors::key(name)?).or_insert_with(text);
    }
    Ok(())
}

fn limit_range(item: &Item) -> Result<LimitRangeSpec, FieldError> {
    let mut range = LimitRangeSpec::default();
    for limit in &item.spec.limits {
        let (min, max, max_ratio) = match &*limit.r#type {
            "Container" => {
                // The API server takes a missing default from these other fields, in this order.
                fill_table(&mut range.limits, &[&limit.default, &limit.max])?;
                let requests = [&limit.default_request, &limit.default, &limit.max, &limit.min];
                fill_table(&mut range.requests, &requests)?;
                (&mut range.min, &mut range.max, &mut range.max_ratio)
            }
            "Pod" => (&mut range.pod_min, &mut range.pod_max, &mut range.pod_max_ratio),
            "PersistentVolumeClaim" => {
                let min = storage::stated_size(&limit.min)?;
                let max = storage::stated_size(&limit.max)?;
                range.claim_min = range.claim_min.max(min);
                range.claim_max = range.claim_max.into_iter().chain(max).min();
                continue;
            }
            _ => continue,
        };
        fill_table(min, &[&limit.min])?;
        fill_table(max, &[&limit.max])?;
        for (name, &ratio) in &limit.max_limit_request_ratio {
            max_ratio.insert(selectors::key(name)?, requests::write_number(ratio).into());
        }
    }
    Ok(range)
}

fn namespace(item: &Item) -> Result<NamespaceSpec, FieldError> {
    let mut labels = selectors::labels(&item.metadata.labels, selectors::key)?;
    labels.remove(NAMESPACE_NAME_LABEL);
    Ok(NamespaceSpec { labels })
}

fn priority_class(item: &Item) -> PriorityClassSpec {
    PriorityClassSpec {
        priority: item.value,
        preempt: item.preemption_policy != "Never",
        default: item.global_default,
    }
}

fn translate_fields(
    kind: Kind,
    item: &Item,
    catalog: &Catalog,
) -> Result<Option<(Name, Object)>, FieldError> {
    let cluster_wide =
        |catalog_entry| (to_name(&item.metadata.name), Object::CatalogEntry(catalog_entry));
    let namespaced =
        |catalog_entry| (to_name(&item.metadata.path()), Object::CatalogEntry(catalog_entry));
    Ok(Some(match kind {
        Kind::Node => {
            let (name, spec) = node::new(item)?;
            (name, Object::Node(spec.into()))
        }
        Kind::ResourceQuota => (to_name(&item.metadata.path()), Object::Quota(quota(item)?.into())),
        Kind::PodDisruptionBudget => namespaced(CatalogEntry::Budget(budget(item)?)),
        Kind::HorizontalPodAutoscaler => namespaced(CatalogEntry::Autoscaler(autoscaler(item)?)),
        Kind::LimitRange => namespaced(CatalogEntry::LimitRange(limit_range(item)?)),
        Kind::PersistentVolumeClaim => {
            namespaced(CatalogEntry::Claim(storage::claim(&item.metadata, &item.spec, catalog)?))
        }
        Kind::PersistentVolume => cluster_wide(CatalogEntry::Volume(storage::volume(item)?)),
        Kind::StorageClass => cluster_wide(CatalogEntry::StorageClass(storage::class(item)?)),
        Kind::RuntimeClass => {
            cluster_wide(CatalogEntry::RuntimeClass(runtime_classes::class(item)?))
        }
        Kind::DeviceClass => cluster_wide(CatalogEntry::DeviceClass(devices::class(item))),
        Kind::Namespace => cluster_wide(CatalogEntry::Namespace(namespace(item)?)),
        Kind::PriorityClass => cluster_wide(CatalogEntry::PriorityClass(priority_class(item))),
        // Its limits go into its node.
        Kind::CSINode => return Ok(None),
        Kind::Pod
        | Kind::ReplicaSet
        | Kind::Deployment
        | Kind::StatefulSet
        | Kind::DaemonSet
        | Kind::ReplicationController
        | Kind::CronJob
        | Kind::Job => return Ok(None),
    }))
}

/// Translates an object, and returns its name in the model. Returns `None` for a workload. Claims
/// come out unbound and volumes free, whatever their status.
pub fn translate(
    kind: Kind,
    item: &Item,
    catalog: &Catalog,
) -> Result<Option<(Name, Object)>, InvalidObject> {
    translate_fields(kind, item, catalog).map_err(|cause| cause.of(kind, &item.metadata.name))
}
