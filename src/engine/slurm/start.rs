//! A job with a request takes its size from the nodes that it is given.

use std::sync::Arc;

use crate::engine::change::Change;
use crate::engine::jobs::JobSpec;
use crate::engine::node::Node;
use crate::engine::queue::Start;
use crate::engine::settings::Settings;
use crate::engine::slurm::{FOR_EVER, Holding, SlurmSpec};
use crate::engine::table::JobId;
use crate::engine::units::{Bytes, CORE};
use crate::engine::work::Resources;
use crate::engine::{Name, Refusal, limits};

impl JobSpec {
    pub fn slurm_mut(&mut self) -> &mut SlurmSpec {
        Arc::make_mut(&mut self.slurm)
    }

    /// The named resources that a task holds there.
    pub fn resources_on(&self, node: &Node) -> &Resources {
        self.slurm.holds.get(&node.name).map_or(&self.work.resources, |holding| &holding.resources)
    }

    pub(super) fn holding(&self, node: &Node, settings: &Settings) -> Holding {
        let (holds, resources) = (self.holds(node, settings), self.resources_on(node).clone());
        let asked = if self.slurm.sbatch.is_some() { self.cores } else { holds.threads };
        let (cpus, idle) = self
            .slurm
            .holds
            .get(&node.name)
            .map_or((asked.div_ceil(CORE), 0), |it| (it.cpus, it.idle));
        Holding { cpus, idle, memory: holds.memory, gpus: holds.gpus, resources }
    }

    /// So many nodes, with so much of each.
    pub fn take_outline(&mut self, nodes: u64, cpus: u64, memory: Bytes) {
        (self.count, self.gang) = (nodes, nodes > 1);
        (self.cores, self.memory) = (cpus.min(limits::COUNT) * CORE, memory.min(limits::SIZE));
    }

    /// One task for each, as large as the largest. It needs the named resources that all of them
    /// have.
    pub fn take_sizes(&mut self, holdings: &[Holding]) {
        let most = |figure: fn(&Holding) -> u64| holdings.iter().map(figure).max().unwrap_or(0);
        self.take_outline(holdings.len() as u64, most(Holding::taken), most(|it| it.memory));
        self.gpus = most(|it| it.gpus);
        let mut common = holdings.first().map(|it| it.resources.clone()).unwrap_or_default();
        common.retain(|name, has| holdings.iter().all(|it| it.resources.get(name) == Some(has)));
        if common != self.work.resources {
            Arc::make_mut(&mut self.work).resources = common;
        }
    }

    /// As [`Self::take_sizes`], with exactly these on these nodes.
    pub fn take_holdings(&mut self, nodes: impl Iterator<Item = Name>, holdings: &[Holding]) {
        self.take_sizes(holdings);
        let usual = Holding {
            cpus: self.cores / CORE,
            idle: 0,
            memory: self.memory,
            gpus: self.gpus,
            resources: self.work.resources.clone(),
        };
        self.slurm_mut().holds =
            nodes.zip(holdings.iter().cloned()).filter(|(_, holding)| *holding != usual).collect();
    }
}

impl Change<'_> {
    /// Each job of an array becomes one of its own as it starts.
    pub(in crate::engine) fn start_request(
        &mut self,
        id: JobId,
        start: &Start,
    ) -> Result<(), Refusal> {
        let (cluster, job) = (&self.cluster, self.cluster.jobs[id].clone());
        let mut spec = job.spec.clone();
        spec.take_holdings(
            start.nodes.iter().map(|&node| cluster.nodes[node].name.clone()),
            &start.holdings,
        );
        spec.on = start.partition.clone().map_or(spec.on, |partition| vec![partition]);
        let slurm = spec.slurm_mut();
        (slurm.queued, slurm.planned, slurm.planned_for) = (false, Vec::new(), None);
        let (time, array) = slurm
            .sbatch
            .as_mut()
            .map_or((None, None), |request| (request.time, request.array.take()));
        spec.duration = time.map_or(spec.duration, |time| (time < FOR_EVER).then_some(time));
        let id = if let Some(array) = array {
            let base = job.spec.slurm.array.clone().unwrap_or(job.name.clone());
            let first = array.size.saturating_sub(job.waiting()) + 1;
            let name = (first..)
                .map(|nth| Name::from(format!("{base}_{nth}")))
                .find(|name| cluster.jobs.id(name).is_none());
            let element = self.insert_job(&name.unwrap_or(base), spec)?;
            self.drop_tasks(id, 1);
            element
        } else {
            self.withdraw_job(id);
            self.cluster.jobs.edit(id).spec = spec;
            self.enter_job(id);
            id
        };
        for &node in &start.nodes {
            self.start_task(id, node, self.cluster.now());
        }
        Ok(())
    }
}
