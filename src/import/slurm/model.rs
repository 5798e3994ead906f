//! Slurm's nodes, partitions, shares and jobs as a cluster file.
//!
//! `scontrol`'s allocated figures are the truth. Jobs are charged against them, and what is left over is reserved.

use std::collections::{BTreeSet, HashMap};

use super::jobs::{Job, Phase};
use super::nodes::{Load, Node, Partition};
use super::shares::Tree;
use crate::engine::Name;
use crate::engine::caveats::Caveat;
use crate::engine::jobs::JobSpec;
use crate::engine::limits::{self, Limit};
use crate::engine::node::{NodeSpec, NodeState};
use crate::engine::settings::{DEFAULT, Spec};
use crate::engine::shares::{GroupOptions, PoolRule};
use crate::engine::units::CORE;
use crate::file::describe::stated_node;
use crate::file::write::Writer;
use crate::import::{Caveats, Imported, Names, finish, joined_note, label, native_settings, with_caveats};
use crate::language::text::counted;
use crate::language::{faults, keys};

const NOTE: &str = "from Slurm, whose shares set priority through decayed usage, where ours divide slots; QOS, limits, features and reservations are not modelled";

struct Model {
    nodes: Vec<Node>,
    positions: HashMap<Name, usize>,
    /// What no job accounts for yet, on each node.
    unexplained: Vec<Load>,
    /// False if no node is said to be in any partition, so that partitions can bind nothing.
    knows_partitions: bool,
    caveats: Caveats,
}

impl Model {
    /// Where a running job is and what each of its tasks takes; `None` if the nodes' figures leave it no CPU.
    fn charge(&mut self, job: &Job) -> Option<(Vec<usize>, Load)> {
        let hosts: BTreeSet<usize> =
            job.nodes.iter().map(|name| self.positions.get(name).copied()).collect::<Option<_>>()?;
        let least = |figure: fn(&Load) -> u64| hosts.iter().map(|&at| figure(&self.unexplained[at])).min();
        let cpus = least(|load| load.cpus)?.min(job.cpus / hosts.len() as u64);
        // A job that has all the CPUs in use on its one node has all else that is in use there too.
        let is_alone = hosts.len() == 1 && hosts.iter().all(|&at| self.nodes[at].allocated.cpus == job.cpus);
        let gpus = if is_alone && hosts.iter().all(|&at| self.nodes[at].tracks_gpus) {
            u64::MAX
        } else {
            job.gpus.unwrap_or(0)
        };
        let memory = match job.memory {
            _ if is_alone => u64::MAX,
            // Slurm's way to ask for all of a node's.
            0 => u64::MAX,
            memory if job.per_cpu => memory.saturating_mul(cpus),
            memory => memory,
        };
        let task =
            Load { cpus, memory: least(|load| load.memory)?.min(memory), gpus: least(|load| load.gpus)?.min(gpus) };
        (cpus > 0).then_some(())?;
        for &at in &hosts {
            let left = &mut self.unexplained[at];
            *left =
                Load { cpus: left.cpus - task.cpus, memory: left.memory - task.memory, gpus: left.gpus - task.gpus };
        }
        Some((hosts.into_iter().collect(), task))
    }

    fn running_caveats(&mut self, job: &Job, hosts: &[usize], task: Load) -> Vec<Caveat> {
        let left = |figure: fn(&Load) -> u64| hosts.iter().any(|&at| figure(&self.unexplained[at]) > 0);
        let points = [
            (left(|load| load.gpus), Caveat::UnknownGpus),
            (task.gpus > job.gpus.unwrap_or(0), Caveat::GuessedGpus),
            (left(|load| load.memory) && task.cpus > 1, Caveat::MemoryPerCpu),
            (task.cpus * hosts.len() as u64 != job.cpus, Caveat::UnevenCpus),
        ];
        self.caveats.those(1, "job", points)
    }

    fn pending_caveats(&mut self, job: &Job, task: Load, with_gpus: &BTreeSet<String>) -> Vec<Caveat> {
        let points = [
            (
                task.gpus == 0 && job.partitions.iter().any(|partition| with_gpus.contains(partition)),
                Caveat::UnknownGpus,
            ),
            (task.cpus > 1 && !job.per_cpu, Caveat::PendingMemory),
            (job.memory == 0, Caveat::WholeMemory),
            (job.copies > 1 && job.node_count > 1, Caveat::Array),
        ];
        self.caveats.those(1, "job", points)
    }

    fn job_specs(&mut self, jobs: &[Job]) -> Vec<Option<JobSpec>> {
        // Jobs on one node are known exactly, so they are charged first.
        let mut order: Vec<_> = (0..jobs.len()).filter(|&at| jobs[at].phase == Phase::Running).collect();
        order.sort_by_key(|&at| (jobs[at].nodes.len() > 1, jobs[at].memory == 0));
        let mut charged: HashMap<_, _> =
            order.into_iter().filter_map(|at| Some((at, self.charge(&jobs[at])?))).collect();
        self.settle_untracked_gpus(jobs);
        let with_gpus =
            self.nodes.iter().filter(|node| node.capacity.gpus > 0).flat_map(|node| node.partitions.clone()).collect();
        let spec = |(at, job): (usize, &Job)| {
            let (hosts, task, caveats) = if job.phase == Phase::Pending {
                let cpus = job.cpus.div_ceil(job.node_count).max(1);
                let task = Load {
                    cpus,
                    memory: job.memory.saturating_mul(if job.per_cpu { cpus } else { 1 }).min(limits::SIZE),
                    gpus: job.gpus.unwrap_or(0),
                };
                (Vec::new(), task, self.pending_caveats(job, task, &with_gpus))
            } else {
                let Some((hosts, task)) = charged.remove(&at) else {
                    self.caveats.add(
                        1,
                        "job",
                        "suspended, ending, or not matched by its nodes' figures; what it holds is reserved",
                    );
                    return None;
                };
                let caveats = self.running_caveats(job, &hosts, task);
                (hosts, task, caveats)
            };
            let reason =
                job.reason.as_ref().filter(|_| hosts.is_empty()).map(|reason| format!("Slurm's reason: {reason}"));
            let width = if hosts.is_empty() { job.node_count } else { hosts.len() as u64 };
            Some(JobSpec {
                cores: task.cpus * CORE,
                memory: task.memory,
                gpus: task.gpus,
                count: if width == 1 && hosts.is_empty() { job.copies } else { width },
                user: job.user.as_deref().map(label),
                hold: hosts.is_empty(),
                gang: width > 1,
                duration: job.time_left,
                on: job.partitions.iter().filter(|_| self.knows_partitions).map(|partition| label(partition)).collect(),
                note: joined_note(reason.as_slice()),
                work: with_caveats(caveats),
                nodes: hosts.iter().map(|&at| (self.nodes[at].name.clone(), 1)).collect(),
                ..JobSpec::default()
            })
        };
        jobs.iter().enumerate().map(spec).collect()
    }

    /// Where Slurm does not count GPUs in use, all of a busy node's start out as taken. If squeue gave the GPUs of every
    /// job there, the rest are free after all.
    fn settle_untracked_gpus(&mut self, jobs: &[Job]) {
        let all_known = !jobs.is_empty() && jobs.iter().all(|job| job.gpus.is_some());
        for (node, left) in self.nodes.iter().zip(&mut self.unexplained) {
            if !node.tracks_gpus && all_known && left.cpus == 0 {
                left.gpus = 0;
            }
        }
    }

    fn node_spec(&mut self, at: usize, partitions: Option<&[Partition]>) -> NodeSpec {
        let (node, left, caveats) = (&self.nodes[at], self.unexplained[at], &mut self.caveats);
        let known = |name: &String| {
            partitions.and_then(|partitions| partitions.iter().find(|partition| partition.name == *name))
        };
        let open: Vec<_> =
            node.partitions.iter().filter(|name| known(name).is_none_or(|partition| partition.is_up)).collect();
        let default = partitions.and_then(|partitions| partitions.iter().find(|partition| partition.is_default));
        let mut notes: Vec<_> =
            node.reason.clone().or((node.state != NodeState::Up).then(|| node.flags.clone())).into_iter().collect();
        let points = [
            (node.partitions.is_empty() && self.knows_partitions, "in no partition, so it takes no work"),
            (open.len() < node.partitions.len(), "in a partition that is not UP, which gets no tag"),
        ];
        let guesses = [
            (node.flags.contains("PLANNED"), Caveat::Planned),
            (!node.tracks_gpus && node.capacity.gpus > 0 && node.allocated.cpus > 0, Caveat::GpusInUse),
            (left != Load::default(), Caveat::UnexplainedLoad),
        ];
        notes.extend(
            points.into_iter().filter(|&(applies, _)| applies).map(|(_, point)| caveats.note(1, "node", point)),
        );
        NodeSpec {
            cores: node.capacity.cpus * CORE,
            memory: node.capacity.memory,
            gpus: node.capacity.gpus,
            state: node.state,
            reserved_memory: left.memory,
            reserved_threads: left.cpus * CORE,
            reserved_slots: left.cpus,
            reserved_gpus: left.gpus,
            tags: open.iter().map(|name| label(name)).collect(),
            restricted: default
                .map_or(open.is_empty() && self.knows_partitions, |default| !open.contains(&&default.name)),
            note: joined_note(&notes),
            protected: node.state != NodeState::Up,
            unmodelled: caveats.those(1, "node", guesses),
            ..NodeSpec::default()
        }
    }
}

pub fn write(
    mut nodes: Vec<Node>,
    partitions: Option<Vec<Partition>>,
    mut shares: Option<Tree>,
    jobs: Option<Vec<Job>>,
) -> Result<Imported, String> {
    let positions: HashMap<_, _> = nodes.iter().zip(0..).map(|(node, at)| (node.name.clone(), at)).collect();
    let mut caveats = shares.as_mut().map(|tree| std::mem::take(&mut tree.caveats)).unwrap_or_default();
    let mut unlisted = BTreeSet::new();
    for (partition, name) in
        partitions.iter().flatten().flat_map(|partition| partition.nodes.iter().map(move |name| (partition, name)))
    {
        match positions.get(name).map(|&at: &usize| &mut nodes[at].partitions) {
            Some(known) if !known.contains(&partition.name) => known.push(partition.name.clone()),
            Some(_) => {}
            None => drop(unlisted.insert(name)),
        }
    }
    caveats.add(unlisted.len() as u64, "node", "in a partition but not in the list of nodes, which may be cut off");
    let busy_gpus = |node: &Node| {
        if node.tracks_gpus || node.allocated.cpus == 0 { node.allocated.gpus } else { node.capacity.gpus }
    };
    let unexplained = nodes.iter().map(|node| Load { gpus: busy_gpus(node), ..node.allocated }).collect();
    let knows_partitions = partitions.is_some() || nodes.iter().any(|node| !node.partitions.is_empty());
    let mut model = Model { knows_partitions, nodes, positions, unexplained, caveats };
    let specs = model.job_specs(jobs.as_deref().unwrap_or_default());
    if specs.iter().flatten().map(|spec| spec.count).sum::<u64>() > limits::TASKS {
        return Err(faults::limit(Limit::Tasks));
    }

    let mut writer = Writer::new(&[], &native_settings("slurm", None, NOTE));
    for at in 0..model.nodes.len() {
        let spec = model.node_spec(at, partitions.as_deref());
        writer.entry("node", &model.nodes[at].name, keys::NODE, &stated_node(&spec));
    }
    let mut names = Names::default();
    for (job, mut spec) in jobs.iter().flatten().zip(specs).filter_map(|(job, spec)| Some((job, spec?))) {
        spec.consumer = shares.as_mut().map(|tree| tree.leaf(job.account.as_deref(), job.user.as_deref()));
        writer.entry("job", &names.unique(&job.id), keys::JOB, &spec.beyond(&JobSpec::default()));
    }
    writer.entry(
        "group",
        DEFAULT,
        keys::GROUP,
        &GroupOptions { reclaim: Some(false), pool: Some(PoolRule::Usable), ..Default::default() },
    );
    let mut caveats = model.caveats;
    if let Some(tree) = shares {
        tree.consumers.iter().for_each(|(name, options)| writer.entry("consumer", name, keys::CONSUMER, options));
        caveats.0.extend(tree.caveats.0);
        caveats.add(
            tree.consumers.len() as u64,
            "share",
            "Slurm's shares set priority through decayed usage, where ours divide slots",
        );
    } else {
        caveats.add(1, "cluster", "shares were not read, so jobs have no consumers");
    }
    caveats.add(partitions.is_none().into(), "cluster", "partitions were not read, so the default one is not known");
    caveats.add(1, "cluster", "QOS, account limits, features, reservations, preemption and backfill");
    let summary = format!(
        "Imported {} and {} from Slurm.",
        counted(model.nodes.len() as u64, "node"),
        counted(names.taken.len() as u64, "job")
    );
    finish(summary, caveats.lines(), writer)
}
