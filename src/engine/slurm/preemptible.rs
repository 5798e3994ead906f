//! Decides which running jobs a job may preempt, as Slurm's `preempt/partition_prio` and
//! `preempt/qos` plugins do. `victims.rs` chooses among them.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::model::caveats::Caveat;
use crate::engine::model::job::Job;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::slurm::policy::{Partition, PartitionSpec, SchedulerSpec};
use crate::engine::model::slurm::preemption::{PreemptBy, PreemptMode};
use crate::engine::model::table::{ConsumerId, JobId, NodeId};
use crate::engine::model::units::{Seconds, Time};
use crate::engine::slurm::priority::Priorities;
use crate::engine::timeline::absences::Absence;
use crate::engine::{Cluster, Name};
use crate::sort::StableSort;

/// A running job that some other job may preempt.
pub(super) struct Candidate {
    pub job: JobId,
    pub mode: PreemptMode,
    pub nodes: Vec<NodeId>,
    /// How long it may go on running once it is preempted.
    pub grace: Seconds,
    /// The time from which it may be preempted. This is never in the past.
    pub from: Time,
    /// The tier of its partition, or the priority of its QOS.
    level: u64,
    started: Time,
    qos: Option<Name>,
    priority: i64,
    /// The partitions that share a node with it.
    partitions: BTreeSet<Name>,
}

impl Candidate {
    pub fn absence(&self) -> Absence {
        Absence {
            job: self.job,
            from: self.from,
            frees_only_cpus: self.mode == PreemptMode::Suspend,
        }
    }
}

/// The running jobs of a group that may be preempted, for one pass over its queue.
#[derive(Default)]
pub(super) struct Preemptible {
    /// In the order in which Slurm tries them.
    candidates: Vec<Candidate>,
    /// The priority that fair share adds to the jobs of each consumer.
    fair_share: BTreeMap<ConsumerId, i64>,
}

impl Cluster {
    /// The fate of a job in this partition if another job preempts it. `None` if no job may.
    pub fn preempt_mode(&self, spec: &JobSpec, partition: &PartitionSpec) -> Option<PreemptMode> {
        let scheduler = self.scheduler(&spec.group)?;
        let request = spec.sbatch()?;
        let own_mode = match scheduler.preempt_by {
            PreemptBy::None => return None,
            PreemptBy::Partition => {
                self.catalog.partitions.values().find(|other| other.tier > partition.tier)?;
                partition.preempt_mode
            }
            PreemptBy::Qos => {
                let (name, qos) = self.qos_of(spec)?;
                self.catalog.qos.values().find(|other| other.preempts.contains(name))?;
                qos.preempt_mode
            }
        };
        match own_mode.unwrap_or(scheduler.preempt_mode) {
            PreemptMode::Off => None,
            PreemptMode::Requeue if !request.requeue.unwrap_or(scheduler.requeues) => {
                Some(PreemptMode::Cancel)
            }
            mode => Some(mode),
        }
    }

    /// For how long after its start a job cannot be preempted.
    fn exempt_time(&self, spec: &JobSpec, partition: Partition<'_>) -> Seconds {
        let all_qos = self.qos_by_precedence(spec, partition).into_iter();
        let of_qos = all_qos.filter_map(|name| self.catalog.qos.get(name)?.preempt_exempt).next();
        of_qos.or(self.scheduler(&spec.group).map(|it| it.preempt_exempt)).unwrap_or(0)
    }

    /// When Slurm started a running job, which for an imported job is before its tasks started.
    fn slurm_start(&self, id: JobId) -> Option<Time> {
        let task = self.tasks_of_job(id).next()?;
        Some(self.tasks[&task].started.saturating_sub(self.jobs[id].state.ran))
    }

    /// The times at which running jobs cease to be exempt from preemption. There are none while no
    /// job is in the queue.
    pub(in crate::engine) fn exemption_ends(&self) -> Vec<Time> {
        let has_exemptions = self.catalog.schedulers.values().any(|it| it.preempt_exempt > 0)
            || self.catalog.qos.values().any(|qos| qos.preempt_exempt.is_some());
        if !has_exemptions || self.queue.heads.is_empty() {
            return Vec::new();
        }
        let end = |(id, job): (JobId, &Job)| {
            let started = self.slurm_start(id)?;
            let partition @ (_, spec) = self.partitions_for(&job.spec.group, job.on())[0];
            self.preempt_mode(&job.spec, spec)?;
            Some(started.saturating_add(self.exempt_time(&job.spec, partition)))
        };
        self.jobs.iter().filter_map(end).collect()
    }

    /// For each QOS, the length of the longest chain of other QOS that preempt it.
    pub(super) fn preemption_depths(&self) -> BTreeMap<&Name, usize> {
        let all = &self.catalog.qos;
        let mut depths = BTreeMap::new();
        if self.catalog.schedulers.values().all(|it| it.preempt_by != PreemptBy::Qos) {
            return depths;
        }
        // The number of rounds is bounded, because a file may have QOS that preempt each other.
        for _ in 0..all.len() {
            let before = depths.clone();
            for (name, qos) in all {
                let below = before.get(name).map_or(1, |depth| depth + 1);
                for victim in qos.preempts.iter().filter(|victim| *victim != name) {
                    let depth = depths.entry(victim).or_default();
                    *depth = below.max(*depth);
                }
            }
            if depths == before {
                break;
            }
        }
        depths
    }
}

impl Preemptible {
    pub fn new(cluster: &Cluster, group: &Name) -> Self {
        let Some(config) = cluster.scheduler(group).filter(|it| it.preempt_by != PreemptBy::None)
        else {
            return Self::default();
        };
        let priorities = Priorities::new(cluster);
        let consumers = priorities.fair_share_factors.keys();
        let mut all = Self {
            candidates: Vec::new(),
            fair_share: consumers.map(|&id| (id, priorities.fair_share_priority(id))).collect(),
        };
        let jobs = cluster.jobs.iter().filter(|(_, job)| job.spec.group == *group);
        all.candidates = jobs.filter_map(|(id, _)| all.candidate(cluster, config, id)).collect();
        all.candidates.stable_sort_by_key(|candidate| {
            if config.preempt_youngest {
                (Time::MAX - candidate.started, 0)
            } else {
                (candidate.level, candidate.nodes.len())
            }
        });
        all
    }

    fn priority(&self, job: &Job) -> i64 {
        let fair_share = job.consumer.and_then(|id| self.fair_share.get(&id));
        job.spec.priority.saturating_add(fair_share.copied().unwrap_or(0))
    }

    fn candidate(&self, cluster: &Cluster, config: &SchedulerSpec, id: JobId) -> Option<Candidate> {
        let job = &cluster.jobs[id];
        let spec = &job.spec;
        let started = cluster.slurm_start(id)?;
        let partition @ (_, partition_spec) = cluster.partitions_for(&spec.group, job.on())[0];
        let mode = cluster.preempt_mode(spec, partition_spec)?;
        let priority = self.priority(job);
        let is_exempt = config.preempt_up_to.is_some_and(|most| priority > most as i64);
        if is_exempt || spec.work.unmodelled.contains(&Caveat::Suspended) {
            return None;
        }
        let qos = cluster.qos_of(spec);
        let (level, grace) = match (config.preempt_by, qos) {
            (PreemptBy::Qos, Some((_, qos))) => (qos.priority, qos.grace),
            _ => (partition_spec.tier, partition_spec.grace),
        };
        let tasks: Vec<_> = cluster.tasks_of_job(id).map(|task| cluster.tasks[&task]).collect();
        let end = spec.duration.map_or(Time::MAX, |duration| tasks[0].started + duration);
        let time_left = end.saturating_sub(cluster.now());
        let tags = tasks.iter().flat_map(|task| cluster.nodes[task.node].spec.tags.iter());
        Some(Candidate {
            job: id,
            mode,
            nodes: tasks.iter().map(|task| task.node).collect(),
            grace: if mode == PreemptMode::Suspend { 0 } else { grace.min(time_left) },
            from: started.saturating_add(cluster.exempt_time(spec, partition)).max(cluster.now()),
            level,
            started,
            qos: qos.map(|(name, _)| name.clone()),
            priority,
            partitions: tags.cloned().collect(),
        })
    }

    /// The jobs that `job` may preempt in a partition, now or once they are no longer exempt.
    pub fn by(
        &self,
        cluster: &Cluster,
        config: &SchedulerSpec,
        job: &Job,
        (name, partition): Partition<'_>,
    ) -> Vec<&Candidate> {
        if self.candidates.is_empty() {
            return Vec::new();
        }
        let priority = self.priority(job);
        let qos = cluster.qos_of(&job.spec);
        let may_preempt = |other: &Candidate| match (config.preempt_by, qos, &other.qos) {
            (PreemptBy::Partition, ..) => {
                other.level < partition.tier
                    && (!partition.preempts_by_priority || other.priority <= priority)
            }
            (PreemptBy::Qos, Some((own_name, own)), Some(other_name)) => {
                let needs_priority = own.preempts_by_priority || own_name == other_name;
                own.preempts.contains(other_name) && (!needs_priority || other.priority < priority)
            }
            _ => false,
        };
        let is_near = |other: &Candidate| name.is_none_or(|name| other.partitions.contains(name));
        self.candidates.iter().filter(|other| may_preempt(other) && is_near(other)).collect()
    }

    /// Takes a job that has been preempted off the list.
    pub fn take(&mut self, id: JobId) -> Option<Candidate> {
        let position = self.candidates.iter().position(|candidate| candidate.job == id)?;
        Some(self.candidates.remove(position))
    }
}
