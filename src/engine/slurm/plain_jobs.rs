//! Holds a job that has no `sbatch` request, as `submit` and `fit` make it, to the limits of its
//! partitions.

use crate::engine::model::job::spec::{JobOptions, JobSpec};
use crate::engine::model::ledger::Resource;
use crate::engine::model::limits;
use crate::engine::model::quota::Measure;
use crate::engine::model::slurm::policy::Partition;
use crate::engine::model::slurm::reason::SlurmReason;
use crate::engine::model::slurm::request::Memory;
use crate::engine::model::units::CORE;
use crate::engine::slurm::partitions::{JobSize, check_open};
use crate::engine::{Cluster, Refusal};

impl JobSize {
    /// The size has no CPUs, because the placer decides whether the nodes are large enough.
    pub(super) fn of_plain_job(spec: &JobSpec) -> Self {
        let nodes = spec.batch();
        Self { time: spec.expected_run_time(), cpus: 0, nodes, most_nodes: nodes }
    }
}

impl Cluster {
    /// The job that a `submit` with these options makes. Under Slurm it keeps only the partitions
    /// that would take it, and `MaxMemPerCPU` gives it the CPUs that its memory needs.
    pub fn submitted_job_spec(&self, options: &JobOptions) -> Result<JobSpec, Refusal> {
        let mut spec = self.job_spec(options)?;
        if spec.sbatch().is_some() || self.scheduler(&spec.group).is_none() {
            return Ok(spec);
        }
        let mut partitions = self.partitions_for(&spec.group, &spec.on);
        let (taking, refusing): (Vec<_>, Vec<_>) =
            partitions.iter().copied().partition(|&partition| {
                check_open(partition)
                    .and_then(|()| self.check_plain_limits(&spec, partition))
                    .is_ok()
            });
        if !taking.is_empty() {
            spec.on.retain(|tag| refusing.iter().all(|(name, _)| *name != Some(tag)));
            partitions = taking;
        }
        if let Some(Memory::PerCpu(limit @ 1..)) = self.max_memory_in(&spec, partitions[0])
            && spec.memory.div_ceil(limit) > spec.cores.div_ceil(CORE)
        {
            spec.cores = spec.memory.div_ceil(limit).min(limits::COUNT) * CORE;
        }
        Ok(spec)
    }

    /// Checks that some partition accepts a new job. A job that `skips_queue`, because it names its
    /// nodes, must also be within that partition's limits.
    pub(in crate::engine) fn check_new_job(
        &self,
        spec: &JobSpec,
        skips_queue: bool,
    ) -> Result<(), SlurmReason> {
        let partitions = self.open_partitions(spec)?;
        if skips_queue && spec.sbatch().is_none() {
            self.check_plain_limits(spec, partitions[0])?;
        }
        Ok(())
    }

    fn check_plain_limits(
        &self,
        spec: &JobSpec,
        partition: Partition<'_>,
    ) -> Result<(), SlurmReason> {
        self.check_partition_limits(spec, partition, JobSize::of_plain_job(spec))?;
        self.check_task_memory(spec, partition)
    }

    /// Checks one task against `MaxMemPerNode`.
    pub(super) fn check_task_memory(
        &self,
        spec: &JobSpec,
        partition @ (name, _): Partition<'_>,
    ) -> Result<(), SlurmReason> {
        match self.max_memory_in(spec, partition) {
            Some(Memory::PerNode(bound)) if spec.memory > bound => Err(SlurmReason::Bound {
                partition: name.cloned().unwrap_or_default(),
                measure: Measure::Common(Resource::Memory),
                bound,
                need: spec.memory,
            }),
            Some(_) | None => Ok(()),
        }
    }

    fn max_memory_in(&self, spec: &JobSpec, (_, partition): Partition<'_>) -> Option<Memory> {
        partition.max_memory.or_else(|| self.scheduler(&spec.group)?.max_memory)
    }
}
