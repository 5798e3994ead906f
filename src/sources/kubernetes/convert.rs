//! Converts a dump of a cluster into a snapshot: its nodes, a job for each workload and part, and
//! its catalog.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::IndexSet;

use crate::engine::model::caveats::Caveat;
use crate::engine::model::domain::DomainOptions;
use crate::engine::model::job::entry::JobEntry;
use crate::engine::model::kubernetes::Controller;
use crate::engine::model::labels::LabelTest;
use crate::engine::model::node::Node;
use crate::engine::model::settings::{DEFAULT, Packing, Settings};
use crate::engine::model::taints::Toleration;
use crate::engine::model::units::MIB;
use crate::engine::model::work::WorkSpec;
use crate::engine::{Name, System};
use crate::language::caveats;
use crate::language::text::counted;
use crate::sources::input::check_job_count;
use crate::sources::kubernetes::catalog::ClusterObjects;
use crate::sources::kubernetes::containers::VERTICAL_AUTOSCALER;
use crate::sources::kubernetes::controllers::controller_of_kind;
use crate::sources::kubernetes::dump::{Dump, WorkloadId};
use crate::sources::kubernetes::error::KubernetesError;
use crate::sources::kubernetes::kinds::Kind;
use crate::sources::kubernetes::naming::JobNames;
use crate::sources::kubernetes::pod::PodContext;
use crate::sources::kubernetes::workload_cache::WorkloadCache;
use crate::sources::kubernetes::workloads::{SkippedPod, Workload, WorkloadJob};
use crate::sources::kubernetes::{devices, drivers, node, object_counts, paused, selectors};
use crate::sources::names::to_prose;
use crate::sources::snapshot::{Object, Snapshot, scheduler_settings};

const CONTROLLER_KINDS: [Kind; 7] = [
    Kind::Deployment,
    Kind::ReplicaSet,
    Kind::ReplicationController,
    Kind::StatefulSet,
    Kind::DaemonSet,
    Kind::Job,
    Kind::CronJob,
];

fn remove_pods_on_unlisted_nodes(dump: &mut Dump) {
    let is_listed: Vec<_> =
        dump.bound_nodes.iter().map(|name| dump.nodes.contains_key(name)).collect();
    for pods in dump.pods.values_mut() {
        let before = pods.len();
        pods.retain(|pod| pod.node.is_none_or(|node| is_listed[node as usize]));
        let removed = (before - pods.len()) as u64;
        dump.caveats.add(removed, "pod", "bound to a node that is not listed, so left out");
    }
}

/// Makes each pod of a DaemonSet that no longer exists a pod with no controller. Nothing would
/// start such a pod again, and `kubectl drain` stops at it unless it is forced.
fn disown_orphaned_daemon_pods(dump: &mut Dump) {
    if !dump.has_listed(Kind::DaemonSet) {
        return;
    }
    let is_orphaned = |id: &WorkloadId, _: &mut _| {
        id.controller == Controller::DaemonSet
            && !dump.objects.contains_key(&(Kind::DaemonSet, id.path.clone()))
    };
    let orphaned: Vec<_> = dump.pods.extract_if(.., is_orphaned).collect();
    for (owner, pods) in orphaned {
        let remark = "of a DaemonSet that is not listed, so counted as having no controller";
        dump.caveats.add(pods.len() as u64, "pod", remark);
        for pod in pods {
            let path = format!("{}/{}", owner.namespace(), pod.name);
            let id = WorkloadId { path, controller: Controller::None };
            dump.pods.entry(id).or_default().push(pod);
        }
    }
}

/// A remark about the nodes, if the dump may lack some of the pods that run on them.
fn missing_pods_remark(dump: &Dump) -> Option<&'static str> {
    if !dump.has_listed(Kind::Pod) {
        return Some("shown empty, since no pods were listed");
    }
    let mut namespaces: BTreeSet<_> = dump.pods.keys().map(WorkloadId::namespace).collect();
    namespaces.remove("kube-system");
    if dump.is_info_dump && namespaces.len() <= 1 {
        return Some(
            "perhaps fuller than shown, since `cluster-info dump` needs --all-namespaces to list every pod",
        );
    }
    None
}

/// The cluster's settings. The caveats that they state are also counted in the dump.
fn settings(dump: &mut Dump, cluster_caveats: &[Caveat], context: Option<&str>) -> Settings {
    let mut settings = Settings {
        replica_slots: 1,
        packing: Packing::LeastAllocated,
        unmodelled: cluster_caveats.to_vec(),
        namespace: dump.context_namespace.clone(),
        ..scheduler_settings(System::Kubernetes, context)
    };
    if let Some(time) = dump.time {
        settings.taken = Some(settings.clock_at(time));
    }
    if let Some(remark) = missing_pods_remark(dump) {
        dump.caveats.add(dump.nodes.len() as u64, "node", remark);
        settings.note = Some(format!("nodes are {remark}").into());
        settings.unmodelled.extend([Caveat::Load, Caveat::Pods]);
    }
    if !dump.lacks_webhooks {
        settings.unmodelled.push(Caveat::Webhooks);
    }
    for &caveat in cluster_caveats {
        dump.caveats.add_everywhere(caveats::words(caveat));
    }
    settings
}

/// Every workload that has a pod or an object, with the kind of that object if there is one.
fn workloads(dump: &Dump) -> BTreeMap<WorkloadId, Option<Kind>> {
    let mut workloads: BTreeMap<_, _> = dump.pods.keys().map(|id| (id.clone(), None)).collect();
    for kind in CONTROLLER_KINDS {
        for (path, item) in dump.objects_of(kind) {
            let belongs_to_deployment = kind == Kind::ReplicaSet
                && item.metadata.controller().is_some_and(|owner| owner.kind == "Deployment");
            if !belongs_to_deployment {
                let id =
                    WorkloadId { path: path.clone(), controller: controller_of_kind(kind.name()) };
                workloads.insert(id, Some(kind));
            }
        }
    }
    workloads
}

/// Whether a node that is not among `hosts` would take a daemon's pod.
fn suits_another_node(dump: &Dump, work: &WorkSpec, hosts: &BTreeSet<Name>) -> bool {
    let settings = Settings::default();
    dump.nodes.iter().any(|(name, spec)| {
        !hosts.contains(name)
            && Node::new(name.clone(), spec.clone(), &settings).suits(work)
            && spec.taints.iter().all(|taint| taint.is_tolerated(&work.tolerates))
    })
}

/// Without its object, nothing says which nodes a daemon selects. So the nodes that it runs on get
/// a label, and the daemon keeps to those nodes and to copies of them.
fn keep_daemon_on_its_nodes(dump: &mut Dump, name: &str, jobs: &mut [WorkloadJob]) {
    if !jobs.first().is_some_and(|job| job.entry.spec.is_daemon()) {
        return;
    }
    let pods = jobs.iter().flat_map(|job| &job.entry.pods.pods);
    let hosts: BTreeSet<_> = pods.map(|(_, node)| node.clone()).collect();
    let daemon = &mut jobs[0].entry.spec;
    let is_static = daemon.controller() == Some(Controller::Static);
    let work = Arc::make_mut(&mut daemon.work);
    if let Ok(label) = selectors::key(&format!("@runs/{name}"))
        && (is_static || suits_another_node(dump, work, &hosts))
    {
        let mut requirements = work.selector.0.to_vec();
        requirements.push(selectors::requirement(&label, LabelTest::Exists));
        work.selector = selectors::selector(requirements);
        for host in &hosts {
            if let Some(node) = dump.nodes.get_mut(host) {
                Arc::make_mut(node).labels.insert(label.clone(), Name::default());
            }
        }
    }
    // A static pod is started by the kubelet, so no taint keeps it off its node.
    if is_static {
        work.tolerates = vec![Toleration::default()];
    }
}

/// Sets a job's note and the caveats that depend on the rest of the dump, and counts its caveats.
fn add_job_caveats(dump: &mut Dump, JobEntry { spec, pods, .. }: &mut JobEntry) {
    let nodes = pods.pods.iter().map(|(_, node)| node);
    let not_ready: Vec<_> = nodes
        .filter(|name| dump.nodes.get(*name).is_some_and(|spec| node::is_not_ready(spec)))
        .collect();
    let remark = "at risk on a node that is not Ready, but counted as running";
    dump.caveats.add(not_ready.len() as u64, "pod", remark);
    if let [first, others @ ..] = &not_ready[..]
        && !spec.follows_nodes()
    {
        let mut note = format!("at risk: its pod on {first}, which is not Ready");
        if !others.is_empty() {
            note += &format!(", and {} more like it", others.len());
        }
        spec.note = Some(to_prose(&note));
    }
    let reads_dropped_label =
        spec.work.selectors_of_work().any(|selector| dump.reads_dropped_label(selector));
    if reads_dropped_label && !spec.work.unmodelled.contains(&Caveat::Labels) {
        Arc::make_mut(&mut spec.work).unmodelled.push(Caveat::Labels);
    }
    dump.caveats.add_each(spec.count, "pod", &spec.work.unmodelled);
}

/// Takes a workload's pods out of the dump, and groups them into jobs. `kind` is that of the
/// workload's object. If the object cannot be modelled, the pods alone describe the workload.
fn take_jobs(
    dump: &mut Dump,
    context: PodContext<'_>,
    id: &WorkloadId,
    kind: Option<Kind>,
    cache: Option<&mut WorkloadCache>,
) -> Vec<WorkloadJob> {
    let pods = dump.pods.remove(id).unwrap_or_default();
    let object = kind.and_then(|kind| Some((kind, &**dump.objects.get(&(kind, id.path.clone()))?)));
    let workload = Workload { dump, context, id, object, pods: &pods };
    let grouped = match cache.map_or_else(|| workload.jobs(), |cache| cache.jobs(&workload)) {
        Ok(grouped) => grouped,
        Err(cause) => {
            let Ok(grouped) = Workload { object: None, ..workload }.jobs() else {
                return Vec::new();
            };
            if let Some(kind) = kind {
                dump.skip(&cause.of(kind, &id.path));
            }
            grouped
        }
    };
    for SkippedPod { error, node } in grouped.skipped {
        dump.skip(&error);
        if let Some(node) = node.and_then(|name| dump.nodes.get_mut(&name)) {
            Arc::make_mut(node).unmodelled = vec![Caveat::Load, Caveat::Pods];
        }
    }
    grouped.jobs
}

/// Takes all pods out of the dump, and returns the named jobs that they belong to.
fn take_all_jobs(
    dump: &mut Dump,
    context: PodContext<'_>,
    mut cache: Option<&mut WorkloadCache>,
) -> Vec<(Name, Box<JobEntry>)> {
    if let Some(cache) = &mut cache {
        cache.begin(context);
    }
    // From here on only its pods keep a variant, so that it is freed with them.
    dump.variants = IndexSet::new();
    let workloads = workloads(dump);
    let mut names = JobNames::new(workloads.keys());
    let mut all = Vec::new();
    for (id, kind) in workloads {
        let workload_name = names.workload(&id);
        let mut jobs = take_jobs(dump, context, &id, kind, cache.as_deref_mut());
        if kind.is_none() {
            keep_daemon_on_its_nodes(dump, &workload_name, &mut jobs);
            // If the pods' ReplicaSet is gone, no new pod will come that could preempt others.
            if id.controller == Controller::ReplicaSet && dump.has_listed(Kind::ReplicaSet) {
                for job in &mut jobs {
                    Arc::make_mut(&mut job.entry.spec.work).preempt = false;
                }
            }
        }
        if dump.autosized.contains(&id)
            && let Some(main) = jobs.first_mut()
        {
            main.entry.spec.edit_workload(|it| it.sized_by = Some(VERTICAL_AUTOSCALER.into()));
        }
        let has_main_job = jobs.first().is_some_and(|job| job.variant.is_none());
        // A workload's only job has its name, so that a lone pod keeps its name while it
        // terminates.
        let has_several_jobs = jobs.len() > 1;
        for WorkloadJob { mut entry, variant } in jobs {
            add_job_caveats(dump, &mut entry);
            let name = match &variant {
                Some(variant) if has_several_jobs => {
                    names.part(&workload_name, entry.spec.stage(), variant)
                }
                Some(_) | None => workload_name.clone(),
            };
            if has_main_job && variant.is_some() {
                entry.spec.edit_workload(|part| part.part_of = Some(workload_name.clone()));
            }
            all.push((name, entry.into()));
        }
    }
    all
}

/// The default profile, under which a new domain has one replica the size of the median pod. A
/// profile has no `memory`, so its `cache` stands for that.
fn default_profile(jobs: &[(Name, Box<JobEntry>)]) -> DomainOptions {
    let median = |size_of: fn(&JobEntry) -> u64| {
        let mut sizes = Vec::new();
        for (_, job) in jobs {
            if size_of(job) > 0 && !job.spec.follows_nodes() {
                sizes.extend(std::iter::repeat_n(size_of(job), job.pods.pods.len()));
            }
        }
        sizes.sort_unstable();
        sizes.get(sizes.len() / 2).copied()
    };
    DomainOptions {
        threads: Some(median(|job| job.spec.cores).unwrap_or(100)),
        cache: Some(median(|job| job.spec.memory).unwrap_or(128 * MIB)),
        read_only: Some(true),
        ..DomainOptions::default()
    }
}

/// `context` is kubectl's name for the cluster, if that is known.
pub fn snapshot(dump: Dump, context: Option<&str>) -> Result<Snapshot, KubernetesError> {
    snapshot_with_cache(dump, context, None)
}

/// The same as [`snapshot`], but quicker if `cache` has been used for a similar dump.
pub fn snapshot_with_cache(
    mut dump: Dump,
    context: Option<&str>,
    cache: Option<&mut WorkloadCache>,
) -> Result<Snapshot, KubernetesError> {
    let pod_count: usize = dump.pods.values().map(Vec::len).sum();
    remove_pods_on_unlisted_nodes(&mut dump);
    drivers::add_csi_limits(&mut dump);
    disown_orphaned_daemon_pods(&mut dump);
    paused::restore_templates(&mut dump);
    dump.caveats.add(dump.finished_pods, "pod", "Succeeded or Failed, so skipped");
    let mut objects = ClusterObjects::of(&dump)?;
    let mut snapshot = Snapshot::new(&settings(&mut dump, &objects.cluster_caveats, context));
    // This comes before the nodes are added, because it gives them labels and caveats.
    let jobs = take_all_jobs(&mut dump, objects.pod_context(), cache);
    check_job_count(jobs.len())?;
    devices::add_devices_in_use(&mut dump, &objects.catalog, &jobs);
    object_counts::add_other_objects(&dump, &mut objects, &jobs);

    let virtual_nodes = dump.nodes.values().filter(|spec| node::is_virtual(spec)).count();
    let remark = format!("{}, and swells the totals", node::VIRTUAL_NOTE);
    dump.caveats.add(virtual_nodes as u64, "node", &remark);
    snapshot.caveats = dump.caveats;
    snapshot.summary = format!(
        "Imported {} and {} from Kubernetes.",
        counted(dump.nodes.len() as u64, "node"),
        counted(pod_count as u64, "pod")
    );

    for (name, spec) in dump.nodes {
        snapshot.insert_node(name, spec);
    }
    snapshot.insert(DEFAULT.into(), Object::Profile(default_profile(&jobs).into()));
    for (name, job) in jobs {
        snapshot.insert(name, Object::Job(job));
    }
    for (name, quota) in objects.quotas {
        snapshot.insert(name, Object::Quota(quota));
    }
    for (name, catalog_entry) in objects.catalog.all_entries() {
        snapshot.insert_catalog_entry(name.clone(), catalog_entry);
    }
    Ok(snapshot)
}
