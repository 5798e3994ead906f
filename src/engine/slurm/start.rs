//! Starts a job that has an `sbatch` request. Such a job takes its size from the allocation that it
//! gets.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::engine::change::Change;
use crate::engine::model::ask::{Ask, Sizing};
use crate::engine::model::job::entry::JobEntry;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::job::state::JobState;
use crate::engine::model::limits;
use crate::engine::model::node::Node;
use crate::engine::model::settings::Settings;
use crate::engine::model::slurm::NodeAllocation;
use crate::engine::model::slurm::request::FOR_EVER;
use crate::engine::model::table::JobId;
use crate::engine::model::units::{Bytes, CORE};
use crate::engine::timeline::start::Start;
use crate::engine::{Name, Refusal};

impl Ask<'_> {
    /// The allocation of one of the job's tasks on a node.
    pub(super) fn allocation_on(&self, node: &Node, settings: &Settings) -> NodeAllocation {
        let holds = self.holds(node, settings);
        let threads = match self.size {
            Sizing::Task(spec) if spec.sbatch().is_some() => spec.cores,
            Sizing::Task(_) | Sizing::Replica(_) => holds.threads,
        };
        let (cpus, idle) = match self.state.holds.get(&node.name) {
            Some(allocation) => (allocation.cpus, allocation.idle),
            None => (threads.div_ceil(CORE), 0),
        };
        let resources = self.resources_on(node).clone();
        NodeAllocation { cpus, idle, memory: holds.memory, gpus: holds.gpus, resources }
    }
}

impl JobSpec {
    /// Makes the job one task on each of `nodes` nodes, with these CPUs and this memory on each.
    pub fn set_size_per_node(&mut self, nodes: u64, cpus: u64, memory: Bytes) {
        self.count = nodes;
        self.gang = nodes > 1;
        self.cores = cpus.min(limits::COUNT) * CORE;
        self.memory = memory.min(limits::SIZE);
    }

    /// Makes the job one task for each allocation, as large as the largest of them. A task needs
    /// only the named resources that are the same in all allocations.
    pub fn set_size_from_allocations(&mut self, allocations: &[NodeAllocation]) {
        let largest =
            |figure: fn(&NodeAllocation) -> u64| allocations.iter().map(figure).max().unwrap_or(0);
        let memory = largest(|allocation| allocation.memory);
        self.set_size_per_node(
            allocations.len() as u64,
            largest(NodeAllocation::cpus_kept_from_others),
            memory,
        );
        self.gpus = largest(|allocation| allocation.gpus);
        let mut common =
            allocations.first().map(|first| first.resources.clone()).unwrap_or_default();
        common.retain(|name, quantity| {
            allocations.iter().all(|allocation| allocation.resources.get(name) == Some(quantity))
        });
        if common != self.work.resources {
            Arc::make_mut(&mut self.work).resources = common;
        }
    }

    /// The allocations that differ from the job's size, by node. These belong in its state.
    pub fn differing_allocations(
        &self,
        nodes: impl Iterator<Item = Name>,
        allocations: &[NodeAllocation],
    ) -> BTreeMap<Name, NodeAllocation> {
        let usual = NodeAllocation {
            cpus: self.cores / CORE,
            idle: 0,
            memory: self.memory,
            gpus: self.gpus,
            resources: self.work.resources.clone(),
        };
        nodes
            .zip(allocations.iter().cloned())
            .filter(|(_, allocation)| *allocation != usual)
            .collect()
    }
}

impl Change<'_> {
    /// Starts a Slurm job on the nodes that it was allocated. The request stays as it was
    /// submitted. The allocation goes into the job's state, and the size of a task follows the
    /// allocation.
    pub fn start_request(&mut self, id: JobId, start: &Start) -> Result<(), Refusal> {
        self.preempt_for(id, &start.preemption);
        let mut spec = self.cluster.jobs[id].spec.clone();
        spec.set_size_from_allocations(&start.allocations);
        let node_names = start.nodes.iter().map(|&node| self.cluster.nodes[node].name.clone());
        let state = JobState {
            holds: spec.differing_allocations(node_names, &start.allocations),
            partition: start.partition.clone().filter(|partition| spec.on != [partition.clone()]),
            ..JobState::default()
        };
        if let Some(time) = spec.sbatch().and_then(|request| request.time) {
            spec.duration = (time < FOR_EVER).then_some(time);
        }

        let id = if spec.sbatch().is_some_and(|request| request.array.is_some()) {
            self.split_off_array_element(id, JobEntry { state, ..spec.into() })?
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

    /// Makes the next element of a waiting array a job of its own, named `ARRAY_INDEX` as in Slurm.
    fn split_off_array_element(
        &mut self,
        array: JobId,
        mut element: JobEntry,
    ) -> Result<JobId, Refusal> {
        element.spec.edit_slurm(|slurm| {
            if let Some(request) = &mut slurm.sbatch {
                request.array = None;
            }
        });
        let job = &self.cluster.jobs[array];
        let array_name = job.spec.array().unwrap_or(&job.name).clone();
        let first_index = job.pending_indexes().next().unwrap_or(1);
        let name = (first_index..)
            .map(|index| Name::from(format!("{array_name}_{index}")))
            .find(|name| self.cluster.jobs.id(name).is_none());
        let id = self.insert_job(&name.unwrap_or(array_name), element)?;
        self.drop_tasks(array, 1);
        Ok(id)
    }
}
