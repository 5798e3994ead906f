//! Turns an `sbatch` request into a job, as Slurm does at submission: it fills in the defaults,
//! rejects a request that can never run, and gives the job a size and a priority.

use std::sync::Arc;

use crate::engine::Cluster;
use crate::engine::model::ask::Ask;
use crate::engine::model::job::kind::JobKind;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::node::Node;
use crate::engine::model::quota::Measure;
use crate::engine::model::slurm::policy::{
    Enforcement, Partition, PartitionSpec, PartitionState, SchedulerSpec,
};
use crate::engine::model::slurm::reason::SlurmReason;
use crate::engine::model::slurm::request::{FOR_EVER, SbatchRequest};
use crate::engine::model::slurm::{NodeAllocation, SlurmSpec};
use crate::engine::model::units::{Bytes, Seconds};
use crate::engine::model::work::WorkSpec;
use crate::engine::place::rules::Concern;
use crate::engine::slurm::partitions::{JobSize, check_admittance};
use crate::engine::slurm::sizing::{SizedRequest, nodes_asked};
use crate::engine::slurm::tres::Tres;
use crate::engine::slurm::usage::LimitUsage;
use crate::engine::timeline::figures::empty_figures;

/// The nodes of a job that states none, if all of its several partitions have a `MinNodes` above
/// one. Slurm raises the job to the lowest of them.
fn nodes_in_several_partitions(
    request: &SbatchRequest,
    partitions: &[Partition<'_>],
) -> Option<(u64, u64)> {
    let lowest = partitions.iter().map(|(_, partition)| partition.min_nodes).min()?;
    let (least, _) = nodes_asked(request);
    let caps = partitions.iter().filter_map(|(_, partition)| partition.max_nodes);
    let most = caps.fold(request.tasks.unwrap_or(0), u64::min);
    (partitions.len() > 1 && lowest > least).then_some((lowest, most.max(lowest)))
}

impl Cluster {
    /// The job that Slurm makes of a request, or the reason why it rejects the request. `base` has
    /// the job's user and any other keys that `sbatch` has no option for.
    pub fn admit_request(
        &self,
        scheduler: &SchedulerSpec,
        usage: &LimitUsage,
        base: &JobSpec,
        request: &SbatchRequest,
    ) -> Result<JobSpec, SlurmReason> {
        let request = &request.with_implied().map_err(SlurmReason::Clash)?;
        let mut spec = self.spec_with_defaults(scheduler, base, request)?;
        self.check_request(scheduler, &spec, request)?;

        // Slurm takes the partitions that accept no jobs off the job's list.
        let open = self.open_partitions(&spec)?;
        spec.on.retain(|name| open.iter().any(|(open, _)| *open == Some(name)));

        let time = request.time.or_else(|| self.default_time_limit(scheduler, usage, &spec));
        let nodes = request.nodes.or_else(|| nodes_in_several_partitions(request, &open));
        let tasks = match (request.nodes, nodes) {
            (None, Some((least, _))) => request.tasks.map(|tasks| tasks.max(least)),
            _ => request.tasks,
        };
        let mut request = SbatchRequest { time, nodes, tasks, ..request.clone() };
        match self.check_partitions(scheduler, usage, &spec, &request)? {
            Some(InitialSize::Allocated(allocations)) => {
                spec.set_size_from_allocations(&allocations)
            }
            Some(InitialSize::Requested { nodes, cpus_per_node, memory_per_node }) => {
                spec.set_size_per_node(nodes, cpus_per_node, memory_per_node)
            }
            None => {}
        }
        if let Some(array) = &request.array {
            spec.count = array.size;
            spec.gang = false;
        }
        spec.duration = time.filter(|&time| time < FOR_EVER);
        spec.priority = self.base_priority(scheduler, &spec, &request);
        if let Some(begin) = self.begin_time(&request) {
            spec.arrives = Some(self.clock_at(begin));
            request.begin = None;
        }

        let throttle = request.array.as_ref().and_then(|array| array.throttle);
        // These three options have become keys of the job, so the stored request leaves them out.
        let request =
            SbatchRequest { partitions: Vec::new(), reservation: None, hold: false, ..request };
        spec.set_slurm(SlurmSpec { sbatch: Some(request), throttle, ..SlurmSpec::default() });
        Ok(spec)
    }

    /// The job with its association, partitions and placement rules filled in. It has no size yet.
    fn spec_with_defaults(
        &self,
        scheduler: &SchedulerSpec,
        base: &JobSpec,
        request: &SbatchRequest,
    ) -> Result<JobSpec, SlurmReason> {
        let mut consumer = base.consumer.clone();
        if let Some(user) = &base.user {
            if let Some(association) = self.find_association(user, request.account.as_ref()) {
                consumer = Some(association.name.clone());
            } else if scheduler.needs_account && self.has_share_tree(&base.group) {
                return Err(SlurmReason::NoAssociation {
                    user: user.clone(),
                    account: request.account.clone(),
                });
            }
        }

        let mut partitions = request.partitions.clone();
        if partitions.is_empty() {
            let reservation =
                request.reservation.as_ref().and_then(|name| self.catalog.reservations.get(name));
            let of_reservation = reservation.and_then(|reservation| reservation.partition.as_ref());
            let (default_partition, _) = self.partitions_for(&base.group, &[])[0];
            partitions.extend(of_reservation.or(default_partition).cloned());
        }
        for name in &mut partitions {
            if let Some(open) = self.open_alternate(name) {
                *name = open.clone();
            }
        }
        if partitions.is_empty() && !self.catalog.partitions.is_empty() {
            return Err(SlurmReason::NoDefaultPartition);
        }

        let WorkSpec { selector, where_any, .. } = request.rules();
        let slurm = SlurmSpec { sbatch: Some(request.clone()), ..SlurmSpec::default() };
        Ok(JobSpec {
            on: partitions,
            consumer,
            reservation: request.reservation.clone(),
            hold: base.hold || request.hold,
            work: Arc::new(WorkSpec { selector, where_any, ..(*base.work).clone() }),
            kind: Arc::new(JobKind::Slurm(slurm)),
            ..base.clone()
        })
    }

    /// The time limit of a job that states none: the default of the partition that it names first,
    /// or else the longest time that it is allowed there.
    fn default_time_limit(
        &self,
        scheduler: &SchedulerSpec,
        usage: &LimitUsage,
        spec: &JobSpec,
    ) -> Option<Seconds> {
        let first = spec.on.get(..1).unwrap_or_default();
        let (name, partition) = self.partitions_for(&spec.group, first)[0];
        let caps = usage.caps(self, spec, (name, partition)).into_iter().map(|applied| applied.cap);
        let time_limits = caps.filter(|cap| cap.measure == Measure::Time).map(|cap| cap.most);
        // A limit that the job did not ask for must not get it rejected by another partition.
        let binding =
            if scheduler.enforce_part_limits == Enforcement::All { &spec.on } else { first };
        let partitions = self.partitions_for(&spec.group, binding);
        let max_times = partitions.iter().filter_map(|(_, partition)| partition.max_time);
        partition.default_time.or(time_limits.chain(max_times).min())
    }

    /// Checks the request in each of its partitions, as strictly as `EnforcePartLimits` asks.
    /// Returns the size that the job has in the first of them.
    fn check_partitions(
        &self,
        scheduler: &SchedulerSpec,
        usage: &LimitUsage,
        spec: &JobSpec,
        request: &SbatchRequest,
    ) -> Result<Option<InitialSize>, SlurmReason> {
        let mut size = None;
        let mut rejection = None;
        let mut is_accepted = false;
        for partition in self.partitions_for(&spec.group, &spec.on) {
            let sized = SizedRequest::new(scheduler, spec, request, partition);
            self.check_submission(usage, &sized)?;
            if spec.on.len() <= 1 || scheduler.enforce_part_limits != Enforcement::No {
                check_admittance(spec, partition)?;
            }
            let violation = self.partition_violation(scheduler, &sized);
            let allocations = self.allocate_on_empty_nodes(&sized);

            // Slurm looks for nodes only if the limits on jobs and on time let the job start.
            let jobs_and_time =
                Tres::of([(Measure::Jobs, 1), (Measure::Time, sized.time().unwrap_or(0))]);
            let finds_no_nodes = allocations.is_none()
                && !self.is_beyond_one_gpu(scheduler, &sized)
                && usage.excess(self, spec, partition, &jobs_and_time).is_none();
            match (violation, scheduler.enforce_part_limits) {
                (Some(reason), Enforcement::All) => return Err(reason),
                (Some(reason), Enforcement::Any) => rejection = Some(reason),
                (Some(SlurmReason::NoSuchNodes) | None, _) if finds_no_nodes => {
                    rejection = Some(self.why_no_nodes(scheduler, &sized))
                }
                _ => {
                    // The job waits with its size in the first partition that takes it.
                    if !is_accepted {
                        size = None;
                    }
                    is_accepted = true;
                }
            }
            size.get_or_insert_with(|| InitialSize::new(&sized, allocations));
        }
        match rejection {
            Some(reason) if !is_accepted => Err(reason),
            Some(_) | None => Ok(size),
        }
    }

    /// The limit of the partition that the request breaks, or the fact that it requires a node
    /// outside the partition.
    fn partition_violation(
        &self,
        scheduler: &SchedulerSpec,
        sized: &SizedRequest<'_>,
    ) -> Option<SlurmReason> {
        let request = sized.request;
        let mut size = sized.size();
        // Where limits are enforced, a stated number of nodes is not raised to `MinNodes`.
        let states_nodes = request.nodes.is_some() || !request.required.is_empty();
        if states_nodes && scheduler.enforce_part_limits != Enforcement::No {
            size = JobSize { nodes: nodes_asked(request).0, ..size };
        }
        let limits = self.check_partition_limits(sized.spec, sized.partition(), size);
        if let Err(reason) = limits.and_then(|()| sized.check_max_memory(self)) {
            // The bounds of a partition that is down are tested only if they are enforced.
            let skips_bounds = sized.partition_spec.state == PartitionState::Down
                && scheduler.enforce_part_limits == Enforcement::No;
            if !(skips_bounds && matches!(reason, SlurmReason::Bound { .. })) {
                return Some(reason);
            }
        }
        let partition = sized.partition_name?;
        let mut required = request.required.iter().filter_map(|name| self.nodes.named(name));
        required.any(|node| !node.spec.tags.contains(partition)).then_some(SlurmReason::NoSuchNodes)
    }

    /// Whether the job could run only if its shards or MPS shares came from several GPUs. Slurm
    /// accepts such a job, and never starts it.
    pub(super) fn is_beyond_one_gpu(
        &self,
        scheduler: &SchedulerSpec,
        sized: &SizedRequest<'_>,
    ) -> bool {
        if !sized.request.wants_gpu_parts() || self.allocate_on_empty_nodes(sized).is_some() {
            return false;
        }
        let spreading = SchedulerSpec { spreads_shards: true, ..scheduler.clone() };
        let spread = SizedRequest::new(&spreading, sized.spec, sized.request, sized.partition());
        self.allocate_on_empty_nodes(&spread).is_some()
    }

    /// Why not even empty nodes could run the job.
    fn why_no_nodes(&self, scheduler: &SchedulerSpec, sized: &SizedRequest<'_>) -> SlurmReason {
        let anywhere = PartitionSpec { spans_islands: true, ..sized.partition_spec.clone() };
        let spanning = SizedRequest::new(
            scheduler,
            sized.spec,
            sized.request,
            (sized.partition_name, &anywhere),
        );
        if sized.keeps_to_islands(self) && self.allocate_on_empty_nodes(&spanning).is_some() {
            SlurmReason::Islands
        } else {
            SlurmReason::NoSuchNodes
        }
    }

    /// The job's allocation on each node that it would get if all nodes were up and empty.
    fn allocate_on_empty_nodes(&self, sized: &SizedRequest<'_>) -> Option<Vec<NodeAllocation>> {
        let spec = sized.spec;
        let reservation =
            spec.reservation.as_ref().and_then(|name| self.catalog.reservations.get(name));
        let placer = sized.placer(self, Ask::task(None, spec), &[Concern::Machine]);
        let is_eligible = |node: &Node| {
            placer.passes(node)
                && reservation.is_none_or(|reservation| reservation.nodes.contains(&node.name))
        };
        let rooms = self
            .nodes_of(&spec.group)
            .filter(|(_, node)| is_eligible(node))
            .map(|(id, node)| (id, sized.room(node, &empty_figures(node), 0)))
            .filter(|&(_, room)| room > 0);
        let allocate = |(id, tasks)| {
            let node: &Node = &self.nodes[id];
            sized.allocation(node, &empty_figures(node), tasks)
        };
        Some(sized.choose_nodes(self, rooms.collect())?.into_iter().map(allocate).collect())
    }
}

/// The size that a job has while it waits. The nodes that it starts on decide its real size.
enum InitialSize {
    /// The allocations that the job would get on empty nodes.
    Allocated(Vec<NodeAllocation>),
    /// No nodes could take the job, so its request is divided evenly.
    Requested { nodes: u64, cpus_per_node: u64, memory_per_node: Bytes },
}

impl InitialSize {
    fn new(sized: &SizedRequest<'_>, on_empty_nodes: Option<Vec<NodeAllocation>>) -> Self {
        let nodes = sized.nodes.min;
        match on_empty_nodes {
            Some(allocations) => Self::Allocated(allocations),
            None => Self::Requested {
                nodes,
                cpus_per_node: sized.cpus().div_ceil(nodes),
                memory_per_node: sized.memory() / nodes,
            },
        }
    }
}
