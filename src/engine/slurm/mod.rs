//! The rules that only Slurm has: admission of `sbatch` requests, limits, priority and backfill.
//!
//! A request first goes through `admission`, which rejects it or makes a job of it. On each pass
//! over the queue, `priority` orders the jobs, `eligibility` tests each against its limits, and
//! `decide` looks for its nodes, with `victims` if it may preempt.
//! This file has the state of such a pass, and records its decisions.

mod accounts;
pub mod admission;
pub mod arrays;
mod begin;
mod budgets;
mod decide;
mod eligibility;
pub mod fair_share;
pub mod limits;
mod open_nodes;
mod partitions;
mod plain_jobs;
mod preempt;
mod preemptible;
pub mod priority;
mod request_checks;
pub mod search;
pub mod sizing;
pub mod start;
pub mod topology;
mod tres;
pub mod usage;
mod victims;

use std::collections::BTreeMap;

use crate::engine::model::job::Job;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::slurm::NodeAllocation;
use crate::engine::model::slurm::policy::{Partition, SchedulerSpec};
use crate::engine::model::slurm::tenants::Tenant;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::{Seconds, Time};
use crate::engine::slurm::preemptible::Preemptible;
use crate::engine::slurm::sizing::SizedRequest;
use crate::engine::slurm::tres::Tres;
use crate::engine::slurm::usage::LimitUsage;
use crate::engine::timeline::Timeline;
use crate::engine::timeline::node::NEVER;
use crate::engine::timeline::start::Start;
use crate::engine::{Cluster, Name};

/// Which nodes a job gets when Slurm could choose among several. A prediction is sure only if it is
/// the same under all three choices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NodeChoice {
    /// Among nodes of equal weight, the first in file order.
    First,
    /// Among nodes of equal weight, the last in file order.
    Last,
    /// A job that must wait keeps the start that Slurm planned for it in the snapshot, which is not
    /// always the earliest.
    Recorded,
}

/// The state of Slurm's scheduler during one pass over a group's queue.
pub struct SlurmScheduler {
    config: SchedulerSpec,
    usage: LimitUsage,
    preemptible: Preemptible,
    /// A second timeline, which has the running jobs and the reservations but no planned starts.
    /// It shows why a job waits.
    without_plans: Timeline,
    /// For each node, the start time and the name of each job that is planned on it.
    planned_starts: BTreeMap<NodeId, Vec<(Time, Name)>>,
    /// For each partition, the first job that waits for its nodes.
    first_waiting: BTreeMap<Option<Name>, Name>,
    pub choice: NodeChoice,
    /// Saves time by not working out why a job waits for nodes.
    pub skips_wait_reasons: bool,
    /// A job starts now only if it would still fit with this much more time.
    pub margin: Seconds,
    /// The job that is decided next may not start before this time.
    pub not_before: Time,
}

/// The job's allocation on each node of a start. A job with no `sbatch` request gets the size of
/// one task on each.
fn allocations_of(cluster: &Cluster, job: &Job, start: &Start) -> Vec<(NodeId, NodeAllocation)> {
    let nodes = start.nodes.iter().copied();
    if start.allocations.is_empty() {
        let ask = job.ask(None);
        nodes
            .map(|node| (node, ask.allocation_on(&cluster.nodes[node], &cluster.settings)))
            .collect()
    } else {
        nodes.zip(start.allocations.iter().cloned()).collect()
    }
}

/// The partition that a start is in. If the start names none, it is the job's first.
fn partition_of<'a>(cluster: &'a Cluster, spec: &JobSpec, start: &Start) -> Partition<'a> {
    let names = start.partition.as_ref().map_or(&spec.on[..], std::slice::from_ref);
    cluster.partitions_for(&spec.group, names)[0]
}

/// The time from which Slurm keeps the nodes of a later start. Its backfill lets running jobs end
/// in batches, so it may plan for the end of a job that is not in the way. The snapshot shows that
/// as a later plan on the same nodes, which holds until the clock moves or that job is gone.
fn time_in_slurms_plan(cluster: &Cluster, job: &Job, start: &Start) -> Time {
    let Some(recorded) = job.state.planned_for.map(|time| time.now).filter(|&at| at > start.at)
    else {
        return start.at;
    };
    let planned = &job.state.planned;
    let has_same_nodes = planned.len() == start.nodes.len()
        && start.nodes.iter().all(|&id| planned.contains(&cluster.nodes[id].name));
    let ends_then = cluster.task_ends.range((recorded, 0)..(recorded + 1, 0)).next();
    let is_current =
        ends_then.is_some_and(|(_, task)| cluster.tasks[task].started == cluster.now());
    if has_same_nodes && is_current { recorded } else { start.at }
}

impl SlurmScheduler {
    pub fn new(cluster: &Cluster, group: &Name) -> Self {
        Self {
            config: cluster.scheduler(group).cloned().unwrap_or_default(),
            usage: LimitUsage::new(cluster),
            preemptible: Preemptible::new(cluster, group),
            without_plans: Timeline::new(cluster, group),
            planned_starts: BTreeMap::new(),
            first_waiting: BTreeMap::new(),
            choice: NodeChoice::First,
            skips_wait_reasons: false,
            margin: 0,
            not_before: 0,
        }
    }

    /// Records that a job starts now: it takes room on the timeline, and counts against its limits.
    pub fn record_start(
        &mut self,
        cluster: &Cluster,
        timeline: &mut Timeline,
        job: &Job,
        start: &Start,
    ) {
        let spec = &job.spec;
        let partition = partition_of(cluster, spec, start);
        let allocations = allocations_of(cluster, job, start);
        let victims = start.preemption.victims.iter();
        let victims: Vec<_> = victims.filter_map(|it| self.preemptible.take(it.job)).collect();
        let tenant = Tenant::of(cluster, spec, partition.0.map_or(&[], std::slice::from_ref));
        let leaves_at = spec.expected_run_time().map_or(NEVER, |length| start.at + length);
        for timeline in [&mut self.without_plans, timeline] {
            for victim in &victims {
                timeline.preempt(cluster, victim.absence());
            }
            for &node in &start.nodes {
                timeline.book_tenant(cluster, node, &tenant, leaves_at);
            }
            if let Some(request) = spec.sbatch() {
                let end = start.at
                    + SizedRequest::new(&self.config, spec, request, partition).planned_length();
                for (node, allocation) in &allocations {
                    timeline.book_allocation(
                        cluster,
                        *node,
                        &spec.reservation,
                        cluster.now()..end,
                        allocation,
                    );
                }
            } else {
                timeline.book_tasks(cluster, job, start);
            }
        }
        self.usage.count_start(cluster, spec, partition, &Tres::allocated(spec, allocations));
    }

    /// Books the room that a later start will really take. A plan takes whole nodes instead.
    pub fn book_estimate(
        &mut self,
        cluster: &Cluster,
        timeline: &mut Timeline,
        job: &Job,
        start: &Start,
    ) {
        if start.preemption.grace > 0 {
            return self.record_start(cluster, timeline, job, start);
        }
        let spec = &job.spec;
        let Some(request) = spec.sbatch() else { return timeline.book_tasks(cluster, job, start) };
        let partition = partition_of(cluster, spec, start);
        let length = SizedRequest::new(&self.config, spec, request, partition).planned_length();
        for (&node, allocation) in start.nodes.iter().zip(&start.allocations) {
            let period = start.at..start.at + length;
            timeline.book_allocation(cluster, node, &spec.reservation, period, allocation);
        }
    }

    /// Records that a job waits for the nodes of a later start. If `reserves_nodes` is set and the
    /// start is within the backfill window, later jobs may not delay it.
    pub fn record_plan(
        &mut self,
        cluster: &Cluster,
        timeline: &mut Timeline,
        job: &Job,
        start: &Start,
        reserves_nodes: bool,
    ) {
        // A job that waits only for a grace time has been given its nodes already.
        if start.preemption.grace > 0 {
            return self.record_start(cluster, timeline, job, start);
        }
        let spec = &job.spec;
        let partition @ (partition_name, _) = partition_of(cluster, spec, start);
        self.first_waiting.entry(partition_name.cloned()).or_insert(job.name.clone());
        let is_unreserved = cluster.qos_of(spec).is_some_and(|(_, qos)| qos.no_reserve);
        let at = time_in_slurms_plan(cluster, job, start);
        if !reserves_nodes || is_unreserved || at > cluster.now() + self.config.window {
            return;
        }
        let Some(request) = spec.sbatch() else {
            return timeline.book_tasks(cluster, job, start);
        };

        // Slurm's backfill plans whole nodes, and rounds both times down to its resolution.
        let resolution = self.config.resolution.max(1);
        let round_down = |time: Time| time / resolution * resolution;
        let end = at + SizedRequest::new(&self.config, spec, request, partition).planned_length();
        let period = round_down(at).max(cluster.now())..round_down(end);
        for &node in &start.nodes {
            timeline.book_whole_node(cluster, node, period.clone());
            self.planned_starts.entry(node).or_default().push((at, job.name.clone()));
        }
    }
}
