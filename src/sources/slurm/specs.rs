//! Translates Slurm's jobs and nodes into the model's.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::engine::model::caveats::Caveat;
use crate::engine::model::job::entry::JobEntry;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::job::state::JobState;
use crate::engine::model::node::{NodeSpec, NodeState};
use crate::engine::model::slurm::SlurmSpec;
use crate::engine::model::slurm::preemption::PreemptBy;
use crate::engine::model::slurm::request::{ExclusiveTo, SbatchRequest};
use crate::engine::model::units::{CORE, MIB};
use crate::engine::model::work::Resources;
use crate::sources::caveats::{CaveatCounts, applicable};
use crate::sources::names::{to_name, to_note, to_prose};
use crate::sources::slurm::allocations::{Allocation, Allocations};
use crate::sources::slurm::gres;
use crate::sources::slurm::jobs::{Job, Phase};
use crate::sources::slurm::nodes::{Load, Node};
use crate::sources::slurm::site::Site;
use crate::sources::slurm::topology::Network;

/// The starts of Slurm's reasons for waiting that the model has too. A job with any other reason is
/// kept back by something that is not modelled.
const MODELLED_REASONS: &[&str] = &[
    "Priority",
    "Resources",
    "ReqNodeNotAvail",
    "Nodes required",
    "Reservation",
    "Licenses",
    "Dependency",
    "BeginTime",
    "Partition",
    "Job's account",
    "Job's QOS",
    "JobArrayTaskLimit",
    "Assoc",
    "QOS",
];

const IN_NO_PARTITION: &str = "in no partition, so it takes no work";
const NO_REAL_MEMORY: &str = "slurm.conf gives it no RealMemory, so its memory is not known";
const CUT_ARRAY: &str = "its list of jobs is cut off, so there are more; set SLURM_BITSTR_LEN=0";
const NOT_ALLOCATED: &str = "suspended, ending, oversubscribed, or not matched by its nodes' figures; what it holds is reserved";

/// The jobs and nodes of a site in the model's terms.
pub struct Specs<'a> {
    /// Each job that is pending or has an allocation, with the record that it comes from.
    pub jobs: Vec<(&'a Job, JobEntry)>,
    /// In the order of the site's nodes.
    pub nodes: Vec<NodeSpec>,
    pub caveats: CaveatCounts,
}

impl<'a> Specs<'a> {
    /// `has_job_list` says whether the output that lists jobs was given.
    pub fn of(site: &'a Site, network: &Network, has_job_list: bool) -> Self {
        let allocations = Allocations::of(site);
        let mut caveats = CaveatCounts::default();
        let mut jobs = Vec::new();
        let mut jobs_by_node = BTreeMap::<usize, Vec<&Job>>::new();
        for (index, job) in site.jobs.iter().enumerate() {
            if job.has_cut_array() {
                caveats.add(1, "array", CUT_ARRAY);
            }
            let entry = match (job.phase, allocations.of_job(index)) {
                (Phase::Finished, _) => continue,
                (Phase::Pending, _) => pending_job(site, job),
                (Phase::Running | Phase::Other, Some(allocation)) => {
                    for &node_index in allocation.keys() {
                        jobs_by_node.entry(node_index).or_default().push(job);
                    }
                    running_job(site, job, allocation, allocations.caveats(job, allocation))
                }
                (Phase::Running | Phase::Other, None) => {
                    caveats.add(1, "job", NOT_ALLOCATED);
                    continue;
                }
            };
            caveats.add_each(1, "job", &entry.spec.work.unmodelled);
            jobs.push((job, entry));
        }

        let suspended_on: BTreeSet<_> =
            site.jobs.iter().flat_map(|job| &job.suspended_on).collect();
        let mut nodes = Vec::new();
        for index in 0..site.nodes.len() {
            let usage = NodeUsage {
                unexplained: allocations.unexplained(index),
                has_suspended_jobs: suspended_on.contains(&site.nodes[index].name),
                unexplained_resources: allocations.unexplained_resources(index),
                jobs: jobs_by_node.remove(&index).unwrap_or_default(),
                has_job_list,
            };
            nodes.push(node(site, network, index, &usage, &mut caveats));
        }
        Self { jobs, nodes, caveats }
    }
}

/// Some of a job's keys matter only where jobs can be preempted.
fn preempts(site: &Site) -> bool {
    site.preempt_by() != PreemptBy::None
}

/// The keys that a job has whether it runs or waits.
fn common_spec(site: &Site, job: &Job) -> JobSpec {
    let duration = match (job.end_time, site.now) {
        (Some(end), Some(now)) => Some(end.saturating_sub(now).max(1)),
        _ => job.time_left,
    };
    // If no partition is known, no node has a partition's tag, and the job could run nowhere.
    let partitions = if site.partitions.is_empty() { &[] } else { &job.partitions[..] };
    let mut spec = JobSpec {
        user: job.user.as_deref().map(to_name),
        priority: job.priority,
        duration,
        reservation: job.request.reservation.clone(),
        on: partitions.iter().map(|partition| to_name(partition)).collect(),
        work: Arc::new(job.request.rules()),
        ..JobSpec::default()
    };
    let array = job.pending_array();
    let usually_requeues = site.config.as_ref().is_none_or(|config| config.scheduler.requeues);
    let requeue = (preempts(site) && job.requeues != usually_requeues).then_some(job.requeues);
    spec.set_slurm(SlurmSpec {
        job_name: job.name.as_deref().map(to_name),
        array: job.array_id().map(to_name),
        throttle: array.as_ref().and_then(|array| array.throttle),
        sbatch: Some(SbatchRequest { reservation: None, array, requeue, ..job.request.clone() }),
    });
    spec
}

fn running_job(site: &Site, job: &Job, allocation: &Allocation, caveats: Vec<Caveat>) -> JobEntry {
    let node_names = || allocation.keys().map(|&index| site.nodes[index].name.clone());
    let node_allocations: Vec<_> = allocation.values().cloned().collect();
    let mut spec = common_spec(site, job);
    spec.set_size_from_allocations(&node_allocations);
    Arc::make_mut(&mut spec.work).unmodelled = caveats;
    let state = JobState {
        holds: spec.differing_allocations(node_names(), &node_allocations),
        ran: if preempts(site) { job.run_time } else { 0 },
        ..JobState::default()
    };
    JobEntry { state, nodes: node_names().map(|name| (name, 1)).collect(), ..spec.into() }
}

/// Whether the model has everything that decides when a pending job starts.
fn is_wait_modelled(job: &Job) -> bool {
    let is_modelled =
        |reason: &String| MODELLED_REASONS.iter().any(|start| reason.starts_with(start));
    let has_modelled_reason = job.is_held() || job.reason.as_ref().is_none_or(is_modelled);
    let request = &job.request;
    let has_modelled_options = request.unmodelled.is_empty()
        && request.features().is_some()
        && !request.has_choice_of_licences()
        && request.exclusive_to.is_none_or(|to| to == ExclusiveTo::User);
    has_modelled_reason && has_modelled_options
}

/// The CPUs that a pending job would take on each node.
fn pending_cpus_per_node(site: &Site, job: &Job) -> u64 {
    let cpus = job.total_cpus.div_ceil(job.node_count);
    if !job.request.exclusive {
        return cpus.max(1);
    }
    let candidates = site
        .nodes
        .iter()
        .filter(|node| job.partitions.iter().any(|name| node.partitions.contains(name)));
    cpus.max(candidates.map(|node| node.capacity.cpus).min().unwrap_or(1))
}

/// A pending job is held, so that it does not start when the cluster is opened.
fn pending_job(site: &Site, job: &Job) -> JobEntry {
    let mut spec = common_spec(site, job);
    let cpus = pending_cpus_per_node(site, job);
    spec.set_size_per_node(job.node_count, cpus, job.memory_with(cpus));
    if let Some(array) = job.pending_array() {
        spec.count = array.size;
        spec.gang = false;
    }
    spec.gpus = job.gpus_per_node;
    spec.hold = true;
    if let (Some(begin), Some(now)) = (job.begin_time, site.now)
        && begin > now
    {
        spec.arrives = Some(site.zone.clock(begin));
    }
    let work = Arc::make_mut(&mut spec.work);
    work.resources = gres::with_totals(&job.request.gres);
    site.sized_gres.mark(&mut work.resources);
    work.unmodelled = applicable(&[(!is_wait_modelled(job), Caveat::Other)]);
    let start = job.expected_start.map(|start| site.zone.clock(start));
    let (planned_for, expected) =
        if job.planned_nodes.is_empty() { (None, start) } else { (start, None) };
    let state = JobState {
        queued: !job.is_held(),
        submitted: job.submit_time.map(|time| site.zone.clock(time)),
        slurm_reason: job.reason.as_deref().map(to_prose),
        expected,
        planned: job.planned_nodes.clone(),
        planned_for,
        ..JobState::default()
    };
    JobEntry { state, ..spec.into() }
}

/// The use of a node, as worked out from the site's jobs.
struct NodeUsage<'a> {
    /// The node's load that no job accounts for.
    unexplained: Load,
    has_suspended_jobs: bool,
    unexplained_resources: Resources,
    jobs: Vec<&'a Job>,
    has_job_list: bool,
}

/// Whether jobs on the node use memory that Slurm does not count. That may be so for the whole site
/// or for some of its partitions, and a busy node with no memory allocated shows it by itself.
fn has_uncounted_memory(site: &Site, node: &Node, usage: &NodeUsage<'_>) -> bool {
    let has_unlisted_jobs = usage.unexplained.cpus > 0;
    let of_unlisted_jobs = if has_unlisted_jobs { &node.partitions[..] } else { &[] };
    let mut partitions = usage.jobs.iter().flat_map(|job| &job.partitions).chain(of_unlisted_jobs);
    node.allocated.cpus > 0
        && (node.allocated.memory == 0 || partitions.any(|name| !site.counts_memory_in(name)))
}

fn node(
    site: &Site,
    network: &Network,
    index: usize,
    usage: &NodeUsage<'_>,
    caveats: &mut CaveatCounts,
) -> NodeSpec {
    let node = &site.nodes[index];
    let is_reserved =
        site.reservations.iter().any(|reservation| reservation.spec.nodes.contains(&node.name));
    let state = match node.state(is_reserved) {
        NodeState::Down if !usage.jobs.is_empty() => NodeState::Cordoned,
        state => state,
    };
    let mut notes = Vec::new();
    if let Some(reason) = &node.reason {
        notes.push(reason.as_str());
    } else if state != NodeState::Up {
        notes.push(&node.flags);
    }
    let is_in_no_partition = node.partitions.is_empty() && !site.partitions.is_empty();
    if is_in_no_partition {
        caveats.add(1, "node", IN_NO_PARTITION);
        notes.push(IN_NO_PARTITION);
    }
    if node.capacity.memory <= MIB {
        caveats.add(1, "node", NO_REAL_MEMORY);
        notes.push(NO_REAL_MEMORY);
    }
    let has_reserved_gpus = site.reservations.iter().any(|reservation| {
        reservation.has_gres && reservation.core_counts.iter().any(|(name, _)| *name == node.name)
    });
    // The listed jobs of an owner keep others off by themselves, and only until they end.
    let is_owner_listed = usage.jobs.iter().any(|job| job.user.as_deref() == node.owner.as_deref());
    let has_uncounted_gpus = !node.tracks_gpus && node.capacity.gpus > 0;
    let unmodelled = applicable(&[
        (node.flags.contains("PLANNED") && !usage.has_job_list, Caveat::Planned),
        (has_uncounted_gpus && node.allocated.cpus > 0, Caveat::GpusInUse),
        (usage.has_suspended_jobs, Caveat::Suspended),
        (has_reserved_gpus, Caveat::ReservedGpus),
        (node.keeps_cores_for_gpus, Caveat::GpuCores),
        (has_uncounted_memory(site, node, usage), Caveat::MemoryInUse),
        (node.has_mcs_label, Caveat::McsLabel),
        (network.unconnected.contains(&index), Caveat::OutsideTopology),
        (usage.unexplained != Load::default(), Caveat::UnexplainedLoad),
    ]);
    caveats.add_each(1, "node", &unmodelled);
    // Work that names no partition goes to the default one.
    let restricted = match site.partitions.iter().find(|partition| partition.spec.default) {
        Some(default) => !node.partitions.contains(&default.name),
        None => is_in_no_partition,
    };
    NodeSpec {
        cores: node.capacity.cpus * CORE,
        memory: node.capacity.memory,
        gpus: node.capacity.gpus,
        storage: node.disk,
        state,
        reserved_memory: usage.unexplained.memory,
        reserved_threads: usage.unexplained.cpus * CORE,
        reserved_slots: usage.unexplained.cpus,
        reserved_gpus: usage.unexplained.gpus,
        tags: node.partitions.iter().map(|name| to_name(name)).collect(),
        restricted,
        note: to_note(&notes),
        protected: state != NodeState::Up,
        labels: node.features.clone(),
        resources: node.resources.clone(),
        reserved_resources: usage.unexplained_resources.clone(),
        unconsumed: node.unconsumed.clone(),
        slurm_owner: if is_owner_listed { None } else { node.owner.clone() },
        islands: network.islands.get(&index).cloned().unwrap_or_default(),
        cpus_per_core: node.cpus_per_core,
        weight: node.weight,
        unmodelled,
        ..NodeSpec::default()
    }
}
