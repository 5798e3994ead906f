//! The order of jobs in a queue. Priority and arrival decide it, and under Slurm also reservations,
//! partition tiers and fair share.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::engine::model::job::Job;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::node::Node;
use crate::engine::model::slurm::NodeAllocation;
use crate::engine::model::slurm::policy::SchedulerSpec;
use crate::engine::model::slurm::request::SbatchRequest;
use crate::engine::model::table::{ConsumerId, NodeId};
use crate::engine::model::units::{CORE, Time};
use crate::engine::slurm::fair_share::FairShareFactors;
use crate::engine::slurm::sizing::SizedRequest;
use crate::engine::slurm::tres::Tres;
use crate::engine::{Cluster, Name};

/// A job's place in the queue. The job with the lesser value goes first, comparing field by field.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct QueueOrder {
    /// A job goes before the jobs that its QOS may preempt.
    preemption_depth: usize,
    has_reservation: Reverse<bool>,
    partition_tier: Reverse<u64>,
    priority: Reverse<i64>,
    arrival: Option<Time>,
}

/// Gives the priority of any job, with fair share worked out only once.
pub struct Priorities<'a> {
    cluster: &'a Cluster,
    /// The fair-share figures of each consumer that Slurm schedules.
    pub fair_share_factors: BTreeMap<ConsumerId, FairShareFactors>,
    preemption_depths: BTreeMap<&'a Name, usize>,
}

impl<'a> Priorities<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        Self {
            cluster,
            fair_share_factors: cluster.fair_shares(),
            preemption_depths: cluster.preemption_depths(),
        }
    }

    /// The priority that fair share adds to each job of a consumer.
    pub fn fair_share_priority(&self, id: ConsumerId) -> i64 {
        let scheduler = self.cluster.scheduler(&self.cluster.consumers[id].spec.group);
        let weight = scheduler.map_or(0, |scheduler| scheduler.fair_share_weight);
        let factor =
            self.fair_share_factors.get(&id).and_then(|figures| figures.factor).unwrap_or(0.0);
        (factor * weight as f64) as i64
    }

    /// The job's priority, including fair share.
    pub fn priority(&self, job: &Job) -> i64 {
        job.spec.priority.saturating_add(job.consumer.map_or(0, |id| self.fair_share_priority(id)))
    }

    pub fn queue_order(&self, job: &Job) -> QueueOrder {
        let spec = &job.spec;
        let mut order = QueueOrder {
            preemption_depth: 0,
            has_reservation: Reverse(false),
            partition_tier: Reverse(0),
            priority: Reverse(self.priority(job)),
            arrival: spec.arrives.map(|arrival| arrival.now),
        };
        if self.cluster.scheduler(&spec.group).is_some() {
            let (_, partition) = self.cluster.partitions_for(&spec.group, job.on())[0];
            order.has_reservation = Reverse(spec.reservation.is_some());
            order.partition_tier = Reverse(partition.tier);
            if !self.preemption_depths.is_empty()
                && let Some((qos, _)) = self.cluster.qos_of(spec)
            {
                order.preemption_depth = self.preemption_depths.get(qos).copied().unwrap_or(0);
            }
        }
        order
    }
}

fn fraction(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

impl Cluster {
    /// The priority of a new job without fair share: the weighted factors of its partition, QOS and
    /// size, less its nice value.
    pub(super) fn base_priority(
        &self,
        scheduler: &SchedulerSpec,
        spec: &JobSpec,
        request: &SbatchRequest,
    ) -> i64 {
        let (_, partition) = self.partitions_for(&spec.group, &spec.on)[0];
        let highest_partition = self.catalog.partitions.values().map(|other| other.priority).max();
        let partition_factor = fraction(partition.priority, highest_partition.unwrap_or(0));

        let qos_priority = self.qos_of(spec).map_or(0, |(_, qos)| qos.priority);
        let highest_qos = self.catalog.qos.values().map(|other| other.priority).max();
        let qos_factor = fraction(qos_priority, highest_qos.unwrap_or(0));

        let size = self.relative_size(request);
        let size_factor = if scheduler.favor_small { 1.0 - size } else { size };

        let weighted = |weight: u64, factor: f64| weight as f64 * factor.clamp(0.0, 1.0);
        let priority = weighted(scheduler.partition_weight, partition_factor)
            + weighted(scheduler.qos_weight, qos_factor)
            + weighted(scheduler.size_weight, size_factor)
            + self.priority_for_tres(scheduler, spec, request);
        priority as i64 - request.nice.unwrap_or(0)
    }

    /// The sum of the request's weighted fractions of its partition's resources.
    fn priority_for_tres(
        &self,
        scheduler: &SchedulerSpec,
        spec: &JobSpec,
        request: &SbatchRequest,
    ) -> f64 {
        if scheduler.tres_weights.is_empty() {
            return 0.0;
        }
        let partition @ (name, _) = self.partitions_for(&spec.group, &spec.on)[0];
        let requested = Tres::requested(&SizedRequest::new(scheduler, spec, request, partition));
        let members = self
            .nodes_of(&spec.group)
            .filter(|(_, node)| name.is_none_or(|name| node.spec.tags.contains(name)));
        let whole = |(id, node): (NodeId, &Node)| {
            let allocation = NodeAllocation {
                cpus: node.capacity.threads / CORE,
                idle: 0,
                memory: node.capacity.memory,
                gpus: node.capacity.gpus,
                resources: node.spec.resources.clone(),
            };
            (id, allocation)
        };
        let total = Tres::allocated(spec, members.map(whole));
        let weighted = |(name, &weight): (&Name, &u64)| {
            Some(weight as f64 * fraction(requested.amount(name)?, total.amount(name)?).min(1.0))
        };
        scheduler.tres_weights.iter().filter_map(weighted).sum()
    }

    /// The mean of the request's fractions of the cluster's nodes and of its CPUs.
    fn relative_size(&self, request: &SbatchRequest) -> f64 {
        let nodes = request.nodes.map_or(1, |(fewest, _)| fewest);
        let cpus = request.tasks.unwrap_or(nodes) * request.cpus_per_task.unwrap_or(1);
        let all_cpus = self.nodes.values().map(|node| node.capacity.threads / CORE).sum();
        (fraction(nodes, self.nodes.len() as u64) + fraction(cpus, all_cpus)) / 2.0
    }
}
