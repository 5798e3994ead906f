//! What a controller's object says of its pods: their template, how many it wants, and how it
//! updates them.

use crate::engine::jobs::JobSpec;
use crate::engine::taints::{NOT_READY, UNREACHABLE, UNSCHEDULABLE};
use crate::engine::work::Portion;
use crate::engine::workloads::Controller;
use crate::engine::workloads::storage::{ClaimSpec, NUMBERED};
use crate::engine::{Name, limits};
use crate::file::digest;
use crate::sources::kubernetes::api::{
    ClaimSource, Item, Metadata, Spec, Template, Toleration, Volume,
};
use crate::sources::kubernetes::kinds::Kind;
use crate::sources::kubernetes::objects::portion;
use crate::sources::kubernetes::pod::Context;
use crate::sources::kubernetes::{opt_outs, storage};
use crate::sources::label;

pub const TEMPLATE_HASH: &str = "pod-template-hash";
pub const REVISION_HASH: &str = "controller-revision-hash";

/// What may be secret in a template is boiled down to one of so few values that nothing can be
/// learned from it.
const PRIVATE_VALUES: u64 = 4096;

pub fn controller(kind: &str) -> Controller {
    match kind {
        "Deployment" => Controller::Deployment,
        "ReplicaSet" => Controller::ReplicaSet,
        "ReplicationController" => Controller::ReplicationController,
        "StatefulSet" => Controller::StatefulSet,
        "DaemonSet" => Controller::DaemonSet,
        "Job" => Controller::Job,
        "Node" => Controller::Static,
        "Pod" => Controller::None,
        _ => Controller::Other,
    }
}

/// Drops what does not bear on scheduling, and what only the API server would have filled in.
pub fn strip(Template { metadata, spec }: &mut Template) {
    let Metadata { labels, mut annotations, .. } = std::mem::take(metadata);
    annotations.retain(|key, _| opt_outs::OF_PODS.contains(&key.as_str()));
    *metadata = Metadata { labels, annotations, ..Default::default() };
    let on_host = spec.host_network;
    for container in spec.all_containers_mut() {
        container.ports.retain(|port| on_host || port.host_port > 0);
        container
            .ports
            .iter_mut()
            .filter(|port| port.protocol == "TCP")
            .for_each(|port| port.protocol.clear());
    }
    spec.volumes.retain(|it| {
        it.persistent_volume_claim.is_some() || it.ephemeral.is_some() || it.empty_dir.is_some()
    });
    spec.containers.shrink_to_fit();
    spec.init_containers.shrink_to_fit();
    spec.volumes.shrink_to_fit();
    if spec.scheduler_name == "default-scheduler" {
        spec.scheduler_name.clear();
    }
}

/// The same for a template in a manifest as in the cluster, if applying it would change no pod.
pub fn revision(item: &Item) -> Option<Name> {
    let stated = item.spec.template.as_ref()?;
    let mut template = stated.pod.clone();
    template.metadata.annotations.remove("kubectl.kubernetes.io/restartedAt");
    let private = digest(&format!("{} {:?}", stated.fingerprint, template.metadata.annotations))
        % PRIVATE_VALUES;
    template.metadata.labels.retain(|key, _| {
        key != TEMPLATE_HASH && !key.ends_with("controller-uid") && !key.ends_with("job-name")
    });
    strip(&mut template);
    // `private` stands for these already.
    template.metadata.annotations.clear();
    template.spec.volumes.retain(|volume| volume.empty_dir.is_none());
    Some(format!("{:016x}", digest(&format!("{private} {template:?}"))).into())
}

/// What the DaemonSet controller adds to each pod.
fn tolerate_trouble(spec: &mut Spec) {
    let pressure = ["disk-pressure", "memory-pressure", "pid-pressure"]
        .into_iter()
        .chain(spec.host_network.then_some("network-unavailable"));
    let unscheduled = pressure
        .map(|trouble| format!("node.kubernetes.io/{trouble}"))
        .chain([UNSCHEDULABLE.into()]);
    let all = unscheduled
        .map(|key| (key, "NoSchedule"))
        .chain([NOT_READY, UNREACHABLE].map(|key| (key.into(), "NoExecute")));
    spec.tolerations.extend(all.map(|(key, effect)| Toleration {
        key,
        operator: "Exists".into(),
        effect: effect.into(),
        ..Default::default()
    }));
}

fn claiming(name: &str, claim_name: String) -> Volume {
    Volume {
        name: name.into(),
        persistent_volume_claim: Some(ClaimSource { claim_name }),
        ..Volume::default()
    }
}

/// The pod that the controller would ask for. Its own claims are named after the templates that
/// [`claim_templates`] gives.
pub fn template(kind: Kind, item: &Item) -> Option<Template> {
    let own = || Template { metadata: item.metadata.clone(), spec: item.spec.clone() };
    let mut pod = if kind == Kind::Pod { own() } else { item.spec.template.as_ref()?.pod.clone() };
    strip(&mut pod);
    for volume in pod.spec.volumes.iter_mut().filter(|volume| volume.ephemeral.is_some()) {
        *volume =
            claiming(&volume.name, storage::ephemeral_name(&item.metadata.name, &volume.name));
    }
    for name in item.spec.volume_claim_templates.iter().map(|claim| &claim.metadata.name) {
        pod.spec.volumes.retain(|volume| volume.name != *name);
        pod.spec.volumes.push(claiming(name, format!("{name}-{}-{NUMBERED}", item.metadata.name)));
    }
    if kind == Kind::DaemonSet {
        tolerate_trouble(&mut pod.spec);
    }
    (!pod.spec.containers.is_empty()).then_some(pod)
}

pub fn claim_templates(
    item: &Item,
    context: Context<'_>,
) -> Result<Vec<(Name, ClaimSpec)>, String> {
    let (workload, pod) = (
        &item.metadata.name,
        item.spec.template.as_ref().map_or(&item.spec, |template| &template.pod.spec),
    );
    let numbered = item
        .spec
        .volume_claim_templates
        .iter()
        .map(|claim| (format!("{}-{workload}-{NUMBERED}", claim.metadata.name), claim));
    let ephemeral = pod.volumes.iter().filter_map(|it| {
        Some((
            storage::ephemeral_name(workload, &it.name),
            &*it.ephemeral.as_ref()?.volume_claim_template,
        ))
    });
    let entry = |(name, claim): (String, &Template)| {
        Ok((
            label(&format!("{}/{name}", item.metadata.namespace())),
            storage::claim(&claim.spec, context.catalog)?,
        ))
    };
    numbered.chain(ephemeral).map(entry).collect()
}

/// `None` if it does not say.
pub fn wanted(kind: Kind, item: &Item) -> Result<Option<u64>, String> {
    let (spec, status) = (&item.spec, &item.status);
    let is_over = ["Complete", "Failed"]
        .iter()
        .any(|end| status.condition(end).is_some_and(|it| it.status == "True"));
    let count = match spec.completions {
        _ if kind == Kind::DaemonSet => status.desired_number_scheduled,
        _ if kind != Kind::Job => spec.replicas,
        _ if spec.suspend || is_over => Some(0),
        None if status.succeeded > 0 => Some(0),
        completions => Some(
            spec.parallelism
                .unwrap_or(1)
                .min(completions.unwrap_or(u32::MAX).saturating_sub(status.succeeded)),
        ),
    };
    match count.map(u64::from) {
        Some(count) if count > limits::TASKS => Err("its number of pods is past the limit".into()),
        count => Ok(count),
    }
}

/// The pods of every controller but a Job are meant to keep running.
pub fn keep_by(job: &mut JobSpec, controller: Controller) {
    job.service = controller != Controller::Job;
}

/// Gives the job what its controller's object says beyond the template.
pub fn describe(job: &mut JobSpec, kind: Kind, item: &Item) -> Result<(), String> {
    let (spec, mut workload) = (&item.spec, job.workload().cloned().unwrap_or_default());
    let strategy = if kind == Kind::Deployment { &spec.strategy } else { &spec.update_strategy };
    let defaults = match kind {
        Kind::Deployment if strategy.r#type != "Recreate" => Some([Portion::Percent(25); 2]),
        Kind::StatefulSet | Kind::DaemonSet => Some([Portion::Count(0), Portion::Count(1)]),
        _ => None,
    };
    if let Some([surge, unavailable]) = defaults {
        workload.surge = portion(strategy.rolling_update.max_surge.as_ref())?.unwrap_or(surge);
        workload.unavailable =
            portion(strategy.rolling_update.max_unavailable.as_ref())?.unwrap_or(unavailable);
    }
    workload.ordered = kind == Kind::StatefulSet && spec.pod_management_policy != "Parallel";
    workload.first_ordinal = u64::from(spec.ordinals.start).min(limits::COUNT);
    workload.revision = revision(item);
    job.edit_workload(|old| *old = workload);
    Ok(())
}
