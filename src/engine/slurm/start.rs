//! A job with a request takes its size from the nodes that it is given.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::engine::change::Change;
use crate::engine::model::ask::{Ask, Sizing};
use crate::engine::model::job::entry::JobEntry;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::job::state::JobState;
use crate::engine::model::limits;
use crate::engine::model::node::Node;
use crate::engine::model::refusal::Refusal;
use crate::engine::model::settings::Settings;
use crate::engine::model::slurm::NodeAllocation;
use crate::engine::model::slurm::request::FOR_EVER;
use crate::engine::model::table::JobId;
use crate::engine::model::units::{Bytes, CORE, Name};
use crate::engine::timeline::start::Start;

impl Ask<'_> {
    /// The allocation of one of the job's tasks on a node.
    pub(super) fn holding(&self, node: &Node, settings: &Settings) -> NodeAllocation {
        let holds = self.holds(node, settings);
        let threads = match self.size {
            Sizing::Task(spec) if spec.sbatch().is_some() => spec.cores,
            Sizing::Task(_) | Sizing::Replica(_) => holds.threads,
        };
        let (cpus, idle) = match self.state.holds.get(&node.name) {
            Some(holding) => (holding.cpus, holding.idle),
            None => (threads.div_ceil(CORE), 0),
        };
        let resources = self.resources_on(node).clone();
        NodeAllocation { cpus, idle, memory: holds.memory, gpus: holds.gpus, resources }
    }
}

impl JobSpec {
    /// So many nodes, with so much of each.
    pub fn take_outline(&mut self, nodes: u64, cpus: u64, memory: Bytes) {
        (self.count, self.gang) = (nodes, nodes > 1);
        (self.cores, self.memory) = (cpus.min(limits::COUNT) * CORE, memory.min(limits::SIZE));
    }

    /// One task for each, as large as the largest. It needs the named resources that all of them
    /// have.
    pub fn take_sizes(&mut self, holdings: &[NodeAllocation]) {
        let most =
            |figure: fn(&NodeAllocation) -> u64| holdings.iter().map(figure).max().unwrap_or(0);
        self.take_outline(holdings.len() as u64, most(NodeAllocation::taken), most(|it| it.memory));
        self.gpus = most(|it| it.gpus);
        let mut common = holdings.first().map(|it| it.resources.clone()).unwrap_or_default();
        common.retain(|name, has| holdings.iter().all(|it| it.resources.get(name) == Some(has)));
        if common != self.work.resources {
            Arc::make_mut(&mut self.work).resources = common;
        }
    }

    /// The allocations that differ from the job's size, by node. These belong in its state.
    pub fn unusual_holdings(
        &self,
        nodes: impl Iterator<Item = Name>,
        holdings: &[NodeAllocation],
    ) -> BTreeMap<Name, NodeAllocation> {
        let usual = NodeAllocation {
            cpus: self.cores / CORE,
            idle: 0,
            memory: self.memory,
            gpus: self.gpus,
            resources: self.work.resources.clone(),
        };
        nodes.zip(holdings.iter().cloned()).filter(|(_, holding)| *holding != usual).collect()
    }
}

impl Change<'_> {
    /// Starts a Slurm job on the nodes that it was allocated. The request stays as it was
    /// submitted. The allocation goes into the job's state, and the size of a task follows the
    /// allocation.
    ///
    /// Each element of an array becomes a job of its own as it starts.
    pub(in crate::engine) fn start_request(
        &mut self,
        id: JobId,
        start: &Start,
    ) -> Result<(), Refusal> {
        let (cluster, job) = (&self.cluster, self.cluster.jobs[id].clone());
        let mut spec = job.spec.clone();
        spec.take_sizes(&start.holdings);
        let node_names = start.nodes.iter().map(|&node| cluster.nodes[node].name.clone());
        let state = JobState {
            holds: spec.unusual_holdings(node_names, &start.holdings),
            partition: start.partition.clone().filter(|partition| spec.on != [partition.clone()]),
            ..JobState::default()
        };
        if let Some(time) = job.spec.sbatch().and_then(|request| request.time) {
            spec.duration = (time < FOR_EVER).then_some(time);
        }
        let id = if let Some(array) = job.spec.sbatch().and_then(|request| request.array.as_ref()) {
            spec.edit_slurm(|slurm| {
                if let Some(request) = &mut slurm.sbatch {
                    request.array = None;
                }
            });
            let base = job.spec.array().cloned().unwrap_or(job.name.clone());
            let first = array.size.saturating_sub(job.waiting()) + 1;
            let name = (first..)
                .map(|nth| Name::from(format!("{base}_{nth}")))
                .find(|name| cluster.jobs.id(name).is_none());
            let element =
                self.insert_job(&name.unwrap_or(base), JobEntry { state, ..spec.into() })?;
            self.drop_tasks(id, 1);
            element
        } else {
            self.withdraw_job(id);
            let job = self.cluster.jobs.edit(id);
            job.spec = spec;
            job.state = state.shared();
            self.enter_job(id);
            id
        };
        for &node in &start.nodes {
            self.start_task(id, node, self.cluster.now());
        }
        Ok(())
    }
}
