//! What each running job holds of its nodes.
//!
//! `scontrol -d` says so exactly. Otherwise the nodes' allocated figures are the truth, and jobs
//! are charged against them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::engine::Name;
use crate::engine::caveats::Caveat;
use crate::engine::slurm::{Holding, SHARD};
use crate::engine::work::Quantity;
use crate::sources::slurm::jobs::{Job, Phase};
use crate::sources::slurm::nodes::{Load, Node, named};

/// A job's holding on each of its nodes, by the node's position.
pub type Charge = Vec<(usize, Holding)>;

pub struct Ledger<'a> {
    nodes: &'a [Node],
    positions: &'a HashMap<Name, usize>,
    /// What no job accounts for yet, on each node; and what no job has been given.
    pub unexplained: Vec<Load>,
    spare: Vec<Load>,
    /// Shards in use by the jobs so far.
    shards: Vec<u64>,
}

fn less(load: Load, holding: &Holding, cpus: u64) -> Load {
    Load {
        cpus: load.cpus.saturating_sub(cpus),
        memory: load.memory.saturating_sub(holding.memory),
        gpus: load.gpus.saturating_sub(holding.gpus),
    }
}

impl<'a> Ledger<'a> {
    /// Where Slurm does not count GPUs in use, all of a busy node's start out as taken.
    pub fn new(nodes: &'a [Node], positions: &'a HashMap<Name, usize>) -> Self {
        let busy_gpus = |node: &Node| {
            if node.tracks_gpus || node.allocated.cpus == 0 {
                node.allocated.gpus
            } else {
                node.capacity.gpus
            }
        };
        let unexplained =
            nodes.iter().map(|node| Load { gpus: busy_gpus(node), ..node.allocated }).collect();
        Self {
            nodes,
            positions,
            unexplained,
            spare: nodes.iter().map(|node| node.capacity).collect(),
            shards: vec![0; nodes.len()],
        }
    }

    fn hosts(&self, job: &Job) -> Option<BTreeSet<usize>> {
        job.nodes.iter().map(|name| self.positions.get(name).copied()).collect()
    }

    fn post(&mut self, charge: &Charge) {
        for (at, holding) in charge {
            let cpus = holding.taken().next_multiple_of(self.nodes[*at].cpus_per_core);
            (self.unexplained[*at], self.spare[*at]) =
                (less(self.unexplained[*at], holding, cpus), less(self.spare[*at], holding, cpus));
        }
    }

    /// A whole GPU takes its shards with it, and shards take the GPUs that they are packed on.
    fn with_shards(&mut self, at: usize, mut holding: Holding) -> Holding {
        let node = &self.nodes[at];
        holding.resources.retain(|name, _| node.resources.contains_key(name));
        if let each @ 1.. = node.shards_per_gpu() {
            let (before, own) =
                (self.shards[at], holding.resources.get(SHARD).map_or(0, |it| it.value));
            self.shards[at] += own;
            let value = (own + holding.gpus * each).min(node.resources[SHARD].value);
            holding
                .resources
                .extend((value > 0).then(|| (SHARD.into(), Quantity { value, is_size: false })));
            holding.gpus += (before + own).div_ceil(each) - before.div_ceil(each);
        }
        Holding { gpus: holding.gpus.min(self.spare[at].gpus), ..holding }
    }

    /// `None` if a node is unknown, or has no CPU left, as where they are oversubscribed.
    fn exactly(&mut self, job: &Job, holdings: &[(Name, Holding)]) -> Option<Charge> {
        let mut charge = BTreeMap::new();
        for (name, holding) in holdings {
            let at = *self.positions.get(name)?;
            let cpus = (holding.cpus / self.nodes[at].ids_per_cpu).min(self.spare[at].cpus);
            (cpus > 0).then_some(())?;
            charge.insert(
                at,
                self.with_shards(
                    at,
                    Holding {
                        cpus,
                        memory: holding.memory.min(self.spare[at].memory),
                        ..holding.clone()
                    },
                ),
            );
        }
        // Under CR_CPU a job is not counted for the rest of its last core.
        let mut surplus = charge.values().map(|it| it.cpus).sum::<u64>().saturating_sub(job.cpus);
        for (&at, holding) in &mut charge {
            let idle = surplus.min(self.nodes[at].cpus_per_core - 1).min(holding.cpus - 1);
            (holding.cpus, surplus) = (holding.cpus - idle, surplus - idle);
        }
        // With --threads-per-core, nor for the rest of the others.
        for (&at, holding) in &mut charge {
            let (threads, counted) = (self.nodes[at].cpus_per_core, holding.cpus);
            let idle = surplus.min(counted - counted.div_ceil(threads));
            holding.count(counted - idle, counted.next_multiple_of(threads), threads);
            surplus -= idle;
        }
        Some(charge.into_iter().collect())
    }

    /// `None` if the nodes' figures leave it no CPU.
    fn by_guess(&mut self, job: &Job, per_cpu: bool) -> Option<Charge> {
        let hosts = self.hosts(job)?;
        let least =
            |figure: fn(&Load) -> u64| hosts.iter().map(|&at| figure(&self.unexplained[at])).min();
        let (even, core) = (
            job.cpus.checked_div(hosts.len() as u64)?,
            hosts.iter().map(|&at| self.nodes[at].cpus_per_core).max()?,
        );
        let cpus =
            least(|load| load.cpus)?.min(if hosts.len() == 1 { even } else { even / core * core });
        // A job that has all the CPUs in use on its one node has all else that is in use there too.
        let is_alone =
            hosts.len() == 1 && hosts.iter().all(|&at| self.nodes[at].allocated.cpus == job.cpus);
        let gpus = if is_alone && hosts.iter().all(|&at| self.nodes[at].tracks_gpus) {
            u64::MAX
        } else {
            job.gpus.unwrap_or(0)
        };
        let memory = match job.memory {
            _ if is_alone => u64::MAX,
            // Slurm's way to ask for all of a node's.
            0 => u64::MAX,
            memory if per_cpu => memory.saturating_mul(cpus),
            memory => memory,
        };
        let mut resources = named(&job.gres);
        resources.retain(|name, need| {
            hosts.iter().all(|&at| {
                self.nodes[at].resources.get(name).is_some_and(|has| has.value >= need.value)
            })
        });
        let holding = Holding {
            cpus,
            idle: 0,
            memory: least(|load| load.memory)?.min(memory),
            gpus: least(|load| load.gpus)?.min(gpus),
            resources,
        };
        (cpus > 0).then(|| hosts.into_iter().map(|at| (at, holding.clone())).collect())
    }

    /// By the position of each job that could be charged.
    pub fn charge(&mut self, jobs: &[Job]) -> HashMap<usize, Charge> {
        // Jobs on one node are known best, so they are charged first.
        let mut order: Vec<_> =
            (0..jobs.len()).filter(|&at| jobs[at].phase == Phase::Running).collect();
        order.sort_by_key(|&at| (jobs[at].nodes.len() > 1, jobs[at].memory == 0));
        let mut charges = HashMap::new();
        for (at, job) in order.into_iter().map(|at| (at, &jobs[at])) {
            let charge = match job.detail.as_ref().filter(|detail| !detail.holdings.is_empty()) {
                Some(detail) => self.exactly(job, &detail.holdings),
                None => self.by_guess(job, job.per_cpu),
            };
            charge.iter().for_each(|charge| self.post(charge));
            charges.extend(charge.map(|charge| (at, charge)));
        }
        for (node, left) in self.nodes.iter().zip(&mut self.unexplained) {
            if !node.tracks_gpus && left.cpus == 0 {
                left.gpus = 0;
            }
        }
        charges
    }

    /// What is uncertain about a charge that was guessed.
    pub fn doubts(&self, job: &Job, charge: &Charge) -> [(bool, Caveat); 4] {
        let left = |figure: fn(&Load) -> u64| {
            charge.iter().any(|&(at, _)| figure(&self.unexplained[at]) > 0)
        };
        let task = charge.first().map(|it| it.1.clone()).unwrap_or_default();
        [
            (left(|load| load.gpus), Caveat::UnknownGpus),
            (task.gpus > job.gpus.unwrap_or(0), Caveat::GuessedGpus),
            (left(|load| load.memory) && task.cpus > 1, Caveat::MemoryPerCpu),
            (task.cpus * charge.len() as u64 != job.cpus, Caveat::UnevenCpus),
        ]
    }
}
