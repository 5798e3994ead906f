//! Counts how much of each Slurm limit is in use, and tests one more job against the limits.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::model::job::Job;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::quota::{Cap, Each, Measure, Quota, QuotaExcess};
use crate::engine::model::slurm::policy::Partition;
use crate::engine::model::table::{JobId, NodeId};
use crate::engine::model::units::Seconds;
use crate::engine::slurm::budgets::Meter;
use crate::engine::slurm::limits::{AppliedQuota, Limits};
use crate::engine::slurm::tres::Tres;
use crate::engine::{Cluster, Name};

/// The use of one quota by one user or account, or by everybody if they share it.
#[derive(Clone, Debug, Default)]
pub struct QuotaUsage {
    /// One figure for each of the quota's caps, in their order.
    used: Vec<u64>,
    /// For each cap on minutes, how many the running jobs use in an hour.
    per_hour: Vec<u64>,
    /// A node counts once, however many of the jobs run on it.
    nodes: BTreeSet<NodeId>,
}

impl QuotaUsage {
    /// The use that the quota itself states, before any job is counted.
    fn before_jobs(quota: &Quota) -> Self {
        Self {
            used: quota.caps.iter().map(Cap::used).collect(),
            per_hour: vec![0; quota.caps.len()],
            nodes: BTreeSet::new(),
        }
    }
}

/// The use of all of Slurm's limits. It is counted afresh for each pass over the queue.
#[derive(Clone, Debug, Default)]
pub struct LimitUsage {
    limits: Limits,
    by_quota: BTreeMap<AppliedQuota, QuotaUsage>,
    /// How many jobs of each array are running.
    running_by_array: BTreeMap<Name, u64>,
}

/// One cap that applies to a job, with its present use.
pub(super) struct AppliedCap<'a> {
    quota: &'a Quota,
    pub cap: Cap,
    usage: Option<&'a QuotaUsage>,
    /// How many minutes the running jobs use in an hour.
    per_hour: u64,
    /// `None` unless the cap is on billing or minutes.
    meter: Option<Meter<'a>>,
}

/// How many more jobs of one size a cap allows.
pub(super) struct CapRoom {
    pub jobs: u64,
    /// The cap that one job more than `jobs` would exceed.
    pub excess: QuotaExcess,
}

impl AppliedCap<'_> {
    /// The same cap if no other job were running.
    fn unused(self) -> Self {
        let meter = self.meter.map(Meter::at_submission);
        Self { cap: Cap { used: 0, ..self.cap }, usage: None, meter, ..self }
    }

    /// Whether the cap stops a job only once it is used up, however much the job needs.
    fn may_be_overdrawn(&self) -> bool {
        matches!(self.cap.measure, Measure::Minutes(_))
            && !self.quota.spec.applies_per_job(&self.cap.measure)
            && self.meter.is_some_and(|meter| !meter.is_safe)
    }

    /// The quota's name, if the cap is on minutes and an error in their use could change whether it
    /// allows the job. Slurm's figures may be `lag` old, and may have decayed by this fraction.
    pub fn close_call(&self, tres: &Tres, lag: Seconds, decay: f64) -> Option<&Name> {
        let Cap { measure, most, .. } = &self.cap;
        measure.timed_resource()?;
        let meter = self.meter.filter(|meter| !meter.ignores_usage(measure))?;
        let need = meter.need(measure, tres).filter(|&need| need > 0)?;
        let need = if self.may_be_overdrawn() { 1 } else { need };
        let recorded = self.quota.caps.iter().find(|cap| cap.measure == *measure)?.used();
        let total = self.cap.used().saturating_add(need) as f64;
        let highest = total + (self.per_hour as f64 * lag as f64 / 3600.0).ceil();
        let lowest = total - (self.per_hour as f64 / 60.0 + recorded as f64 * decay).ceil();
        (lowest <= *most as f64 && (*most as f64) < highest).then_some(&self.quota.name)
    }

    /// `None` if the cap does not limit how many jobs of this size run.
    fn room(self, tres: &Tres) -> Option<CapRoom> {
        if self.may_be_overdrawn() && self.cap.used() < self.cap.most {
            return None;
        }
        let Self { quota, mut cap, usage, meter, .. } = self;
        let total = match meter {
            Some(meter) => meter.need(&cap.measure, tres)?,
            None => *tres.amounts.get(&cap.measure)?,
        };
        let need = if quota.spec.each == Some(Each::Node) {
            total / tres.amounts.get(&Measure::Nodes).map_or(1, |&nodes| nodes.max(1))
        } else if cap.measure == Measure::Nodes
            && let Some(usage) = usage
        {
            if tres.nodes.is_empty() {
                // The job has no nodes yet, and may get some that are counted already.
                total.saturating_sub(usage.nodes.len() as u64)
            } else {
                tres.nodes.iter().filter(|node| !usage.nodes.contains(node)).count() as u64
            }
        } else {
            total
        };
        if cap.measure == Measure::Time || meter.is_some_and(|it| it.ignores_usage(&cap.measure)) {
            cap.used = 0;
        }
        let jobs = cap.room(need)?;
        // A cap on each job by itself allows either no job or any number.
        if jobs > 0 && quota.spec.applies_per_job(&cap.measure) {
            return None;
        }
        Some(CapRoom { jobs, excess: QuotaExcess { quota: quota.name.clone(), cap, need } })
    }
}

impl LimitUsage {
    /// Counts all the running and waiting jobs of the cluster.
    pub fn new(cluster: &Cluster) -> Self {
        let mut usage = Self { limits: Limits::new(cluster), ..Self::default() };
        for (id, job) in cluster.jobs.iter() {
            if !usage.limits.is_empty() || job.spec.array().is_some() {
                usage.count_existing_job(cluster, id, job);
            }
        }
        usage.count_held_elsewhere(cluster);
        usage
    }

    /// Counts the licences that are taken, but not by any job of the cluster.
    fn count_held_elsewhere(&mut self, cluster: &Cluster) {
        let held = cluster.catalog.schedulers.values().flat_map(|slurm| &slurm.held_elsewhere);
        for (name, quantity) in held {
            let measure = Measure::Named { name: name.clone(), is_size: quantity.is_size };
            for (id, quota) in cluster.quotas.iter() {
                if quota.spec.each == Some(Each::Cluster)
                    && let Some(position) = quota.caps.iter().position(|cap| cap.measure == measure)
                {
                    let usage = self
                        .by_quota
                        .entry(AppliedQuota { quota: id, owner: None })
                        .or_insert_with(|| QuotaUsage::before_jobs(quota));
                    usage.used[position] = usage.used[position].saturating_add(quantity.value);
                }
            }
        }
    }

    fn count_existing_job(&mut self, cluster: &Cluster, id: JobId, job: &Job) {
        let spec = &job.spec;
        let partition = cluster.partitions_for(&spec.group, job.on())[0];
        let tasks: Vec<_> = cluster.tasks_of_job(id).map(|task| cluster.tasks[&task]).collect();
        // Slurm sees tasks that start independently as separate jobs.
        let is_one_job = spec.gang || spec.together;
        let tasks_per_job = if is_one_job { tasks.len().max(1) } else { 1 };
        for tasks in tasks.chunks(tasks_per_job) {
            self.count_start(cluster, spec, partition, &Tres::of_running(cluster, tasks));
        }
        let submitted = if is_one_job { 1 } else { spec.count };
        self.add(cluster, spec, partition, &Tres::of([(Measure::Submitted, submitted)]));
    }

    /// Counts one job that starts.
    pub(super) fn count_start(
        &mut self,
        cluster: &Cluster,
        spec: &JobSpec,
        partition: Partition<'_>,
        tres: &Tres,
    ) {
        if let Some(array) = spec.array() {
            *self.running_by_array.entry(array.clone()).or_default() += 1;
        }
        self.add(cluster, spec, partition, tres);
    }

    fn add(&mut self, cluster: &Cluster, spec: &JobSpec, partition: Partition<'_>, tres: &Tres) {
        for applied in self.limits.applying_to(cluster, spec, partition) {
            let quota = &cluster.quotas[applied.quota];
            // Jobs do not add up against a limit on each job or on each node.
            if matches!(quota.spec.each, Some(Each::Job | Each::Node)) {
                continue;
            }
            let usage =
                self.by_quota.entry(applied).or_insert_with(|| QuotaUsage::before_jobs(quota));
            let figures = usage.used.iter_mut().zip(&mut usage.per_hour);
            for (cap, (used, per_hour)) in quota.caps.iter().zip(figures) {
                if cap.measure.is_metered() {
                    let (_, partition) = partition;
                    let meter = Meter::new(cluster, spec, partition);
                    *used = used.saturating_add(meter.used(&cap.measure, tres));
                    if let Some(name) = cap.measure.timed_resource() {
                        *per_hour = per_hour.saturating_add(meter.charge(name, tres, 3600));
                    }
                } else if cap.measure == Measure::Nodes {
                    usage.nodes.extend(&tres.nodes);
                    *used = usage.nodes.len() as u64;
                } else if let Some(&amount) = tres.amounts.get(&cap.measure) {
                    *used = used.saturating_add(amount);
                }
            }
        }
    }

    /// The throttle of the job's array, if that many of its jobs are running already.
    pub(super) fn reached_throttle(&self, spec: &JobSpec) -> Option<u64> {
        let throttle = spec.slurm()?.throttle?;
        let running =
            spec.array().and_then(|array| self.running_by_array.get(array)).copied().unwrap_or(0);
        (running >= throttle).then_some(throttle)
    }

    /// The caps that apply to the job. A cap of a QOS overrides the caps of the same kind that have
    /// lower precedence.
    pub(super) fn caps<'a>(
        &'a self,
        cluster: &'a Cluster,
        spec: &JobSpec,
        partition @ (_, partition_spec): Partition<'a>,
    ) -> Vec<AppliedCap<'a>> {
        let mut caps = Vec::new();
        let mut set_by_qos = Vec::new();
        for applied in self.limits.applying_to(cluster, spec, partition) {
            let quota = &cluster.quotas[applied.quota];
            let usage = self.by_quota.get(&applied);
            let each = quota.spec.each;
            let is_qos_limit = quota.spec.qos.is_some();
            // A QOS's limit on each account overrides an association's limit on each user, too.
            let is_association_user_limit = !is_qos_limit && each == Some(Each::User);
            for (position, cap) in quota.caps.iter().enumerate() {
                let qos_sets = |each| set_by_qos.contains(&(each, &cap.measure));
                if qos_sets(each) || (is_association_user_limit && qos_sets(Some(Each::Account))) {
                    continue;
                }
                let used = usage.map_or(cap.used, |usage| usage.used[position].into());
                caps.push(AppliedCap {
                    quota,
                    cap: Cap { used, ..cap.clone() },
                    usage,
                    per_hour: usage.map_or(0, |usage| usage.per_hour[position]),
                    meter: cap
                        .measure
                        .is_metered()
                        .then(|| Meter::new(cluster, spec, partition_spec)),
                });
                if is_qos_limit {
                    set_by_qos.push((each, &cap.measure));
                }
            }
        }
        caps
    }

    /// The cap that allows the fewest more jobs of this size.
    pub(super) fn tightest_cap(
        &self,
        cluster: &Cluster,
        spec: &JobSpec,
        partition: Partition<'_>,
        tres: &Tres,
    ) -> Option<CapRoom> {
        let caps = self.caps(cluster, spec, partition).into_iter();
        caps.filter_map(|cap| cap.room(tres)).min_by_key(|room| room.jobs)
    }

    /// The first cap that one more job of this size would exceed.
    pub(super) fn excess(
        &self,
        cluster: &Cluster,
        spec: &JobSpec,
        partition: Partition<'_>,
        tres: &Tres,
    ) -> Option<QuotaExcess> {
        let room = self.tightest_cap(cluster, spec, partition, tres)?;
        (room.jobs == 0).then_some(room.excess)
    }

    /// The first cap that a job of this size would exceed even if no other job were running.
    pub(super) fn excess_when_alone(
        &self,
        cluster: &Cluster,
        spec: &JobSpec,
        partition: Partition<'_>,
        tres: &Tres,
    ) -> Option<QuotaExcess> {
        let caps = self.caps(cluster, spec, partition).into_iter();
        caps.filter_map(|cap| cap.unused().room(tres))
            .find(|room| room.jobs == 0)
            .map(|room| room.excess)
    }
}

impl Cluster {
    /// Every quota with its use, including the quotas that the queue enforces. A quota that counts
    /// each user or account separately shows the largest use.
    pub fn counted_quotas(&self) -> Vec<Quota> {
        let mut quotas: BTreeMap<_, _> =
            self.quotas.iter().map(|(id, quota)| (id, self.with_object_use(quota))).collect();
        for (applied, usage) in LimitUsage::new(self).by_quota {
            let Some(quota) = quotas.get_mut(&applied.quota) else { continue };
            for (cap, used) in quota.caps.iter_mut().zip(usage.used) {
                cap.used = cap.used.max(used.into());
            }
        }
        quotas.into_values().collect()
    }
}
