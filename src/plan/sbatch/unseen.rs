//! The caveats for the things that a snapshot of Slurm does not show: what `PrivateData` hides, the
//! network's topology, and which GPUs have parts in use. Each is noted only where it could change
//! the answer.

use crate::engine::model::caveats::{Caveat, CaveatScope, Unsure};
use crate::engine::model::job::Job;
use crate::engine::model::queue::Wait;
use crate::engine::model::slurm::NodeAllocation;
use crate::engine::model::slurm::gres::{MPS, is_gpu_part};
use crate::engine::model::slurm::policy::SchedulerSpec;
use crate::engine::model::slurm::preemption::PreemptBy;
use crate::engine::model::slurm::reason::SlurmReason;
use crate::engine::model::slurm::request::{ExclusiveTo, SbatchRequest};
use crate::engine::model::spec::Keyword;
use crate::engine::model::table::NodeId;
use crate::engine::slurm::topology::share_an_island;
use crate::engine::timeline::start::{Decision, Start};
use crate::engine::{Cluster, Name};

/// Adds those caveats of the cluster, and of the job's partitions and accounts, that have a scope.
fn note_of_site(unsure: &mut Unsure, cluster: &Cluster, job: &Job, scope: CaveatScope) {
    let mut note =
        |name: &Name, caveats: &[Caveat]| unsure.add(name, caveats, |other| other == scope);
    note(&cluster.settings.name, &cluster.settings.unmodelled);
    for (name, partition) in cluster.partitions_for(&job.spec.group, &job.spec.on) {
        if let Some(name) = name {
            note(name, &partition.unmodelled);
        }
    }
    for (_, account) in job.consumer.into_iter().flat_map(|id| cluster.lineage(id)) {
        note(&account.name, &account.spec.unmodelled);
    }
}

/// The caveats of a job whose nodes are not known to be in one island. Slurm may then make it wait
/// for others, or reject it.
fn topology_caveats(cluster: &Cluster, job: &Job, start: Option<&Start>) -> Unsure {
    let mut unsure = Unsure::default();
    let nodes = match start {
        Some(start) => start.nodes.clone(),
        None if job.spec.batch() > 1 => {
            let nodes = cluster.nodes_of(&job.spec.group);
            nodes.filter(|(_, node)| node.spec.admits(&job.spec.on)).map(|(id, _)| id).collect()
        }
        None => Vec::new(),
    };
    let partitions = cluster.partitions_for(&job.spec.group, &job.spec.on);
    let has_own_topology =
        partitions.iter().any(|(_, partition)| partition.unmodelled.contains(&Caveat::OwnTopology));
    if nodes.len() > 1 && (has_own_topology || !share_an_island(cluster, &nodes)) {
        note_of_site(&mut unsure, cluster, job, CaveatScope::Spanning);
    }
    unsure
}

/// The model packs the parts of GPUs tightly, but Slurm may have put each job's on another GPU.
/// This says whether the allocation could then fail.
fn needs_packed_gpus(
    cluster: &Cluster,
    id: NodeId,
    allocation: &NodeAllocation,
    wants_parts: bool,
) -> bool {
    let node = &cluster.nodes[id];
    let mut sharing_jobs = 0;
    let mut gpus_of_sharing_jobs = 0;
    for job in cluster.tasks_on(id).map(|task| &cluster.jobs[cluster.tasks[&task].job]) {
        if job.spec.sbatch().is_some_and(SbatchRequest::wants_gpu_parts) {
            sharing_jobs += 1;
            gpus_of_sharing_jobs += job.ask(None).holds(node, &cluster.settings).gpus;
        }
    }
    if wants_parts && node.spec.reserved_resources.keys().any(|name| is_gpu_part(name)) {
        return true;
    }
    if sharing_jobs == 0 {
        return false;
    }
    // With one job, or under MPS, it is known that all parts in use are on one GPU.
    let has_mps = node.spec.resources.contains_key(MPS);
    if has_mps {
        return wants_parts && allocation.gpus > 0;
    }
    let free_gpus = node.free().all.gpus.max(0) as u64;
    let surely_free = (free_gpus + gpus_of_sharing_jobs).saturating_sub(sharing_jobs);
    let has_one_divided_gpu = sharing_jobs == 1 || free_gpus + gpus_of_sharing_jobs == 1;
    if wants_parts {
        !has_one_divided_gpu && surely_free == 0
    } else {
        surely_free < allocation.gpus
    }
}

/// The caveats of the nodes of a start.
fn node_caveats(cluster: &Cluster, request: &SbatchRequest, start: &Start) -> Unsure {
    let mut unsure = Unsure::default();
    for (&id, allocation) in start.nodes.iter().zip(&start.allocations) {
        let node = &cluster.nodes[id];
        if allocation.gpus == 0 {
            unsure.add(&node.name, &node.spec.unmodelled, |scope| {
                scope == CaveatScope::PlacingWithoutGpus
            });
        }
        if request.wants_gpu_parts() {
            unsure
                .add(&node.name, &node.spec.unmodelled, |scope| scope == CaveatScope::PlacingGpus);
        }
        if needs_packed_gpus(cluster, id, allocation, request.wants_gpu_parts()) {
            unsure.note(&node.name, Caveat::NodeChoice);
        }
        let is_busy = cluster.tasks_on(id).next().is_some() || node.spec.reserved_threads > 0;
        if let Some(to) = request.exclusive_to
            && (to == ExclusiveTo::Topology || (to == ExclusiveTo::Label && is_busy))
        {
            unsure.note(&format!("--exclusive={}", to.word()).into(), Caveat::Option);
        }
    }
    unsure
}

/// The caveats of the time and the place at which a job starts.
pub(super) fn of_start(cluster: &Cluster, job: &Job, decision: &Decision) -> Unsure {
    let mut unsure = topology_caveats(cluster, job, decision.start());
    note_of_site(&mut unsure, cluster, job, CaveatScope::Starting);
    let (Some(request), Some(start)) = (job.spec.sbatch(), decision.start()) else { return unsure };
    unsure.extend(&node_caveats(cluster, request, start));

    // Licences count as reserved only for the reservations that were active in the snapshot.
    let end = start.at.saturating_add(job.spec.duration.unwrap_or(u64::MAX));
    for (name, reservation) in &cluster.catalog.reservations {
        if !request.licences.is_empty()
            && reservation.unmodelled.contains(&Caveat::ReservedLicences)
            && (cluster.now() + 1..end).contains(&reservation.from.now)
        {
            unsure.note(name, Caveat::ReservedLicences);
        }
    }
    unsure
}

/// The caveats of the prediction that a new job runs now, or that it waits. The things that are
/// hidden could only make a job wait, but the topology could also get it rejected.
pub(super) fn of_outcome(cluster: &Cluster, job: &Job, decision: &Decision) -> Unsure {
    let Some(wait) = decision.wait() else { return of_start(cluster, job, decision) };
    let mut unsure = topology_caveats(cluster, job, decision.start());
    // The model never preempts a job only because it belongs to another user.
    let preempts = |slurm: &SchedulerSpec| slurm.preempt_by != PreemptBy::None;
    if *wait == Wait::OtherUsers && cluster.scheduler(&job.spec.group).is_some_and(preempts) {
        unsure.note(&cluster.settings.name, Caveat::Preemption);
    }
    unsure
}

/// The caveats of a rejection for something that the snapshot may lack only because it is hidden,
/// or for islands that the job's options may let it span.
pub(super) fn of_rejection(
    cluster: &Cluster,
    request: &SbatchRequest,
    reason: &SlurmReason,
) -> Unsure {
    let mut unsure = Unsure::default();
    for option in &request.unmodelled {
        if *reason == SlurmReason::Islands && ["--contiguous", "--spread-job"].contains(&&**option)
        {
            unsure.note(option, Caveat::Option);
        }
    }
    let caveat = match reason {
        SlurmReason::Unknown { what: "reservation", .. } => Caveat::HiddenReservations,
        SlurmReason::NoAssociation { .. }
        | SlurmReason::NotAllowed { what: "partition" | "reservation", .. } => {
            Caveat::HiddenAccounts
        }
        _ => return unsure,
    };
    if cluster.settings.unmodelled.contains(&caveat) {
        unsure.note(&cluster.settings.name, caveat);
    }
    unsure
}
