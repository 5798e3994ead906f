//! Reads a controller's object, such as a Deployment: the template of its pods, how many it wants,
//! and how it updates them.

use crate::engine::Name;
use crate::engine::model::catalog::Catalog;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::storage::{ClaimSpec, NUMBERED};
use crate::engine::model::kubernetes::{Controller, TEMPLATE_HASH};
use crate::engine::model::limits;
use crate::engine::model::taints::{NOT_READY, UNREACHABLE, UNSCHEDULABLE};
use crate::engine::model::work::CountOrPercent;
use crate::file::digest;
use crate::sources::kubernetes::annotations::Annotations;
use crate::sources::kubernetes::api::{
    ClaimSource, Item, Metadata, PodTemplate, Spec, Template, Toleration, Volume,
};
use crate::sources::kubernetes::error::FieldError;
use crate::sources::kubernetes::kinds::Kind;
use crate::sources::kubernetes::objects::count_or_percent;
use crate::sources::kubernetes::{batch, opt_outs, pod_security, storage};
use crate::sources::names::to_name;

/// The parts of a template that may be secret are reduced to one of this many values before they go
/// into its revision. That is too few for a stored revision to confirm a guess at a secret.
const SECRET_BUCKETS: u64 = 4096;

/// The controller that an object of this `kind` is.
pub fn controller_of_kind(kind: &str) -> Controller {
    match kind {
        "Deployment" => Controller::Deployment,
        "ReplicaSet" => Controller::ReplicaSet,
        "ReplicationController" => Controller::ReplicationController,
        "StatefulSet" => Controller::StatefulSet,
        "DaemonSet" => Controller::DaemonSet,
        "Job" => Controller::Job,
        "CronJob" => Controller::CronJob,
        "Node" => Controller::Static,
        "Pod" => Controller::None,
        _ => Controller::Other,
    }
}

/// Drops the fields that do not bear on scheduling, and the defaults that the API server fills in,
/// so that a template and the pods made from it compare as equal.
pub fn keep_scheduling_fields(template: &mut Template) {
    pod_security::reduce_to_breaches(template);
    let Template { metadata, spec } = template;
    let Metadata { labels, mut annotations, .. } = std::mem::take(metadata);
    annotations.retain(&|key| opt_outs::POD_ANNOTATIONS.contains(&key));
    *metadata = Metadata { labels, annotations, ..Metadata::default() };
    let uses_host_network = spec.host_network;
    for container in spec.all_containers_mut() {
        container.ports.retain(|port| uses_host_network || port.host_port > 0);
        for port in &mut container.ports {
            if port.protocol == "TCP" {
                port.protocol.clear();
            }
        }
    }
    spec.volumes.retain(|volume| {
        volume.persistent_volume_claim.is_some()
            || volume.ephemeral.is_some()
            || volume.empty_dir.is_some()
    });
    spec.containers.shrink_to_fit();
    spec.init_containers.shrink_to_fit();
    spec.volumes.shrink_to_fit();
    if spec.scheduler_name == "default-scheduler" {
        spec.scheduler_name.clear();
    }
}

/// A checksum of a controller's template. A manifest's template has the same one as the cluster's
/// if applying it would replace no pod. Cluster files store it, so it must not change between
/// releases.
pub fn revision(item: &Item) -> Option<Name> {
    let stated = item.spec.template.as_ref()?;
    Some(stated.revision.get_or(|| checksum(stated)).clone())
}

fn checksum(stated: &PodTemplate) -> Name {
    let mut template = stated.pod.clone();
    template.metadata.annotations.retain(&|key| key != "kubectl.kubernetes.io/restartedAt");
    let secrets = format!("{} {:?}", stated.fingerprint, template.metadata.annotations);
    let bucket = digest(&secrets) % SECRET_BUCKETS;
    template.metadata.labels.retain(|key, _| {
        key != TEMPLATE_HASH && !key.ends_with("controller-uid") && !key.ends_with("job-name")
    });
    keep_scheduling_fields(&mut template);
    // The bucket already covers the annotations and the emptyDir volumes.
    template.metadata.annotations = Annotations::default();
    template.spec.volumes.retain(|volume| volume.empty_dir.is_none());
    format!("{:016x}", digest(&format!("{bucket} {template:?}"))).into()
}

/// Adds the tolerations that the DaemonSet controller gives to each of its pods.
fn add_daemon_tolerations(spec: &mut Spec) {
    let mut tolerated = vec![
        ("node.kubernetes.io/disk-pressure", "NoSchedule"),
        ("node.kubernetes.io/memory-pressure", "NoSchedule"),
        ("node.kubernetes.io/pid-pressure", "NoSchedule"),
        (UNSCHEDULABLE, "NoSchedule"),
        (NOT_READY, "NoExecute"),
        (UNREACHABLE, "NoExecute"),
    ];
    if spec.host_network {
        tolerated.push(("node.kubernetes.io/network-unavailable", "NoSchedule"));
    }
    spec.tolerations.extend(tolerated.into_iter().map(|(key, effect)| Toleration {
        key: key.into(),
        operator: "Exists".into(),
        effect: effect.into(),
        ..Toleration::default()
    }));
}

fn volume_with_claim(name: &str, claim_name: String) -> Volume {
    Volume {
        name: name.into(),
        persistent_volume_claim: Some(ClaimSource { claim_name }),
        ..Volume::default()
    }
}

fn numbered_template_name(workload: &str, claim: &Template) -> String {
    format!("{}-{workload}-{NUMBERED}", claim.metadata.name)
}

/// The pod that a controller would ask the API server for, or `None` if it has no containers. The
/// claims that are made for each pod have the names that [`claim_templates`] gives them.
pub fn template(kind: Kind, item: &Item) -> Option<Template> {
    let workload = &item.metadata.name;
    let mut pod = if kind == Kind::Pod {
        Template { metadata: item.metadata.clone(), spec: item.spec.clone() }
    } else {
        item.spec.template.as_ref()?.pod.clone()
    };
    if pod.spec.containers.is_empty() {
        return None;
    }
    keep_scheduling_fields(&mut pod);
    for volume in pod.spec.volumes.iter_mut().filter(|volume| volume.ephemeral.is_some()) {
        *volume = volume_with_claim(
            &volume.name,
            storage::ephemeral_template_name(workload, &volume.name),
        );
    }
    for claim in &item.spec.volume_claim_templates {
        let name = &claim.metadata.name;
        pod.spec.volumes.retain(|volume| volume.name != *name);
        pod.spec.volumes.push(volume_with_claim(name, numbered_template_name(workload, claim)));
    }
    if kind == Kind::DaemonSet {
        add_daemon_tolerations(&mut pod.spec);
    }
    Some(pod)
}

/// The templates of the claims that are made for each pod: a StatefulSet's `volumeClaimTemplates`,
/// and those of ephemeral volumes.
pub fn claim_templates(
    item: &Item,
    catalog: &Catalog,
) -> Result<Vec<(Name, ClaimSpec)>, FieldError> {
    let workload = &item.metadata.name;
    let entry = |name: String, claim: &Template| -> Result<_, FieldError> {
        let name = to_name(&format!("{}/{name}", item.metadata.namespace()));
        Ok((name, storage::claim(&claim.metadata, &claim.spec, catalog)?))
    };
    let mut templates = Vec::new();
    for claim in &item.spec.volume_claim_templates {
        templates.push(entry(numbered_template_name(workload, claim), claim)?);
    }
    let pod = item.spec.template.as_ref().map_or(&item.spec, |template| &template.pod.spec);
    for volume in &pod.volumes {
        if let Some(ephemeral) = &volume.ephemeral {
            let name = storage::ephemeral_template_name(workload, &volume.name);
            templates.push(entry(name, &ephemeral.volume_claim_template)?);
        }
    }
    Ok(templates)
}

/// The number of pods that a controller wants, or `None` if its object does not say.
pub fn desired_pods(kind: Kind, item: &Item) -> Result<Option<u64>, FieldError> {
    let count = match kind {
        Kind::DaemonSet => item.status.desired_number_scheduled,
        Kind::Job | Kind::CronJob => Some(batch::desired_pods(item)),
        _ => item.spec.replicas,
    };
    match count.map(u64::from) {
        Some(count) if count > limits::TASKS => Err(FieldError::TooManyPods),
        count => Ok(count),
    }
}

/// How many of a StatefulSet's first pods an update leaves on their old template.
pub fn not_updated(kind: Kind, spec: &Spec) -> u64 {
    let strategy = &spec.update_strategy;
    if kind != Kind::StatefulSet || strategy.r#type == "OnDelete" {
        return 0;
    }
    u64::from(strategy.rolling_update.partition).min(limits::COUNT)
}

/// Sets the keys of a job that say how its controller replaces pods, and the revision of its
/// template.
pub fn add_update_strategy(job: &mut JobSpec, kind: Kind, item: &Item) -> Result<(), FieldError> {
    let spec = &item.spec;
    let strategy = if kind == Kind::Deployment { &spec.strategy } else { &spec.update_strategy };
    let defaults = match kind {
        Kind::Deployment if strategy.r#type != "Recreate" => {
            Some((CountOrPercent::Percent(25), CountOrPercent::Percent(25)))
        }
        Kind::StatefulSet | Kind::DaemonSet => {
            Some((CountOrPercent::Count(0), CountOrPercent::Count(1)))
        }
        _ => None,
    };
    if let Some((default_surge, default_unavailable)) = defaults {
        let surge = count_or_percent(strategy.rolling_update.max_surge.as_ref())?;
        let unavailable = count_or_percent(strategy.rolling_update.max_unavailable.as_ref())?;
        job.edit_workload(|workload| {
            workload.surge = surge.unwrap_or(default_surge);
            workload.unavailable = unavailable.unwrap_or(default_unavailable);
        });
    }
    job.edit_workload(|workload| {
        workload.ordered = kind == Kind::StatefulSet && spec.pod_management_policy != "Parallel";
        workload.first_ordinal = u64::from(spec.ordinals.start).min(limits::COUNT);
        workload.revision = revision(item);
        workload.paused = kind == Kind::Deployment && spec.paused;
        workload.on_delete =
            matches!(kind, Kind::StatefulSet | Kind::DaemonSet) && strategy.r#type == "OnDelete";
        workload.not_updated = not_updated(kind, spec);
    });
    if matches!(kind, Kind::Job | Kind::CronJob) {
        batch::add_keys(job, item);
    }
    Ok(())
}
