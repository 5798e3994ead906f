//! The checks that keep a queued job from starting however many nodes are free: its begin time, its
//! dependencies, its partition and its limits.

use crate::engine::model::job::Job;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::quota::Measure;
use crate::engine::model::slurm::NodeAllocation;
use crate::engine::model::slurm::policy::{Partition, PartitionSpec};
use crate::engine::model::slurm::reason::SlurmReason;
use crate::engine::model::units::CORE;
use crate::engine::slurm::SlurmScheduler;
use crate::engine::slurm::partitions::{JobSize, check_open};
use crate::engine::slurm::tres::Tres;
use crate::engine::slurm::usage::CapRoom;
use crate::engine::{Cluster, Name};

/// The first job that a `--dependency` still waits for. A condition that is not modelled, or can
/// never be met, is returned as it was written.
fn unmet_dependency(cluster: &Cluster, dependency: &str) -> Option<Name> {
    dependency.split([',', '?']).find_map(|condition| {
        let (kind, ids) = condition.split_once(':').unwrap_or((condition, ""));
        // A job that is no longer in the cluster has ended.
        let mut jobs = ids.split(':').filter_map(|id| find_job(cluster, id));
        match kind {
            "afterok" | "afterany" | "aftercorr" if !ids.contains("(failed)") => {
                jobs.next().map(|job| job.name.clone())
            }
            "after" => jobs.find(|job| job.running == 0).map(|job| job.name.clone()),
            _ => Some(condition.into()),
        }
    })
}

/// The job, or a job of the array, that a dependency names with text such as `12`, `12+30` or
/// `12_*(unfulfilled)`.
fn find_job<'a>(cluster: &'a Cluster, text: &str) -> Option<&'a Job> {
    let id = text.split(['(', '+']).next()?;
    let array = id.trim_end_matches("_*");
    let is_in_array = |job: &&Job| job.spec.array().is_some_and(|name| &**name == array);
    cluster.jobs.named(id).or_else(|| cluster.jobs.values().find(is_in_array))
}

impl SlurmScheduler {
    /// Checks that Slurm would look for nodes for the job in this partition.
    pub(super) fn check_eligible(
        &self,
        cluster: &Cluster,
        spec: &JobSpec,
        partition: Partition<'_>,
        size: JobSize,
    ) -> Result<(), SlurmReason> {
        let request = spec.sbatch();
        let has_begin_time = request.is_some_and(|request| request.begin.is_some());
        if has_begin_time || spec.arrives.is_some_and(|arrival| arrival.now > cluster.now()) {
            return Err(SlurmReason::Deferred);
        }
        if let Some(dependency) = request.and_then(|request| request.dependency.as_ref())
            && let Some(awaited) = unmet_dependency(cluster, dependency)
        {
            return Err(SlurmReason::Dependency(awaited));
        }
        if let (Some(name), &PartitionSpec { state, .. }) = partition
            && !state.starts_jobs()
        {
            return Err(SlurmReason::Closed { partition: name.clone(), state });
        }
        cluster.check_partition_limits(spec, partition, size)?;
        if let Some(throttle) = self.usage.reached_throttle(spec) {
            return Err(SlurmReason::Throttle(throttle));
        }
        let jobs_and_time = [(Measure::Jobs, 1), (Measure::Time, size.time.unwrap_or(0))];
        let tres = Tres::of(jobs_and_time.into_iter().chain(Tres::licences(spec)));
        self.check_tres(cluster, spec, partition, &tres)
    }

    /// Checks that one more job with these amounts stays within every limit.
    pub(super) fn check_tres(
        &self,
        cluster: &Cluster,
        spec: &JobSpec,
        partition: Partition<'_>,
        tres: &Tres,
    ) -> Result<(), SlurmReason> {
        match self.usage.excess(cluster, spec, partition, tres) {
            Some(excess) => Err(SlurmReason::Limit(excess)),
            None => Ok(()),
        }
    }

    /// How many more jobs like this one the limits allow, in the first of its partitions that
    /// allows any. `u64::MAX` is no limit. This is for a job with no `sbatch` request, whose nodes
    /// the placer finds.
    pub fn jobs_allowed(&self, cluster: &Cluster, job: &Job) -> Result<u64, SlurmReason> {
        let mut first_reason = None;
        for partition in cluster.partitions_for(&job.spec.group, &job.spec.on) {
            match self.jobs_allowed_in(cluster, job, partition) {
                Ok(jobs) => return Ok(jobs),
                Err(reason) => first_reason = first_reason.or(Some(reason)),
            }
        }
        first_reason.map_or(Ok(u64::MAX), Err)
    }

    fn jobs_allowed_in(
        &self,
        cluster: &Cluster,
        job: &Job,
        partition: Partition<'_>,
    ) -> Result<u64, SlurmReason> {
        let spec = &job.spec;
        // A partition that is draining still starts the jobs that it has.
        if cluster.jobs.id(&job.name).is_none() {
            check_open(partition)?;
        }
        self.check_eligible(cluster, spec, partition, JobSize::of_plain_job(spec))?;
        cluster.check_task_memory(spec, partition)?;

        let mut cpus = spec.cores.div_ceil(CORE);
        if self.config.counts_cores
            && let Some(node) = cluster.nodes.values().find(|node| node.spec.admits(&spec.on))
        {
            cpus = cpus.next_multiple_of(node.spec.cpus_per_core);
        }
        let task = NodeAllocation {
            cpus,
            idle: 0,
            memory: spec.memory,
            gpus: spec.gpus,
            resources: spec.work.resources.clone(),
        };
        let tres = Tres::of_equal_tasks(spec, task, job.next_start_size());
        match self.usage.tightest_cap(cluster, spec, partition, &tres) {
            Some(CapRoom { jobs: 0, excess }) => Err(SlurmReason::Limit(excess)),
            Some(CapRoom { jobs, .. }) => Ok(jobs),
            None => Ok(u64::MAX),
        }
    }
}
