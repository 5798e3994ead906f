//! Works out the tasks, nodes and GPUs that the options of a request imply together. For example,
//! `--gpus=8 --gpus-per-node=4` implies two nodes.

use crate::engine::Name;
use crate::engine::model::limits::{COUNT, NODES};
use crate::engine::model::slurm::request::{GPU, OptionConflict, SbatchRequest, is_gpu};

/// The count of a GPU option. A count of 0 asks for nothing.
fn count_of(gpus: Option<&(Name, u64)>) -> Option<u64> {
    gpus.map(|&(_, count)| count).filter(|&count| count > 0)
}

/// The quotient, if the division leaves no remainder.
fn exact_quotient(whole: u64, part: u64) -> Option<u64> {
    whole.is_multiple_of(part).then(|| whole / part)
}

/// Multiplies counts. No cluster has the most that this gives.
fn product(a: u64, b: u64) -> u64 {
    a.saturating_mul(b).min(COUNT)
}

/// Sets a count that other options imply. It is a conflict if the request states another.
fn imply(stated: &mut Option<u64>, implied: Option<u64>) -> Result<(), OptionConflict> {
    if implied.is_none() || (stated.is_some() && *stated != implied) {
        return Err(OptionConflict::GpuCounts);
    }
    *stated = implied;
    Ok(())
}

impl SbatchRequest {
    /// The request with all that its options imply, or the conflict for which Slurm rejects it.
    pub(in crate::engine) fn with_implied(&self) -> Result<Self, OptionConflict> {
        if let Some(conflict) = self.find_option_conflict() {
            return Err(conflict);
        }
        let mut request = self.clone();
        // On a fixed number of nodes, sbatch makes a task for each thread of `--threads-per-core`.
        if let (Some(nodes), Some(threads @ 2..)) = (self.fixed_nodes(), self.threads_per_core)
            && self.stated_tasks().is_none()
        {
            request.tasks = Some(product(nodes, threads));
        }
        request.apply_tasks_per_gpu()?;
        request.apply_gpus_per_job()?;
        request.apply_gpus_per_task()?;
        Ok(request)
    }

    /// The GPUs of any type that the request wants on each node.
    pub fn gpus_per_node(&self) -> Option<u64> {
        let gpus = self.gres.iter().filter(|(name, _)| is_gpu(name));
        Some(gpus.map(|&(_, count)| count).sum()).filter(|&count| count > 0)
    }

    /// The GPUs of `--gpus`, if no other option says how they are divided among the nodes.
    pub fn gpus_to_spread(&self) -> Option<&(Name, u64)> {
        let is_divided =
            self.gpus_per_node().is_some() || count_of(self.gpus_per_task.as_ref()).is_some();
        self.gpus_per_job.as_ref().filter(|(_, count)| *count > 0 && !is_divided)
    }

    /// Whether GPUs are stated for each node and for each task, and the stated tasks do not use
    /// all GPUs of their nodes.
    pub(super) fn leaves_node_gpus_without_tasks(&self) -> bool {
        let per_task = count_of(self.gpus_per_task.as_ref());
        let Some((per_node, per_task)) = self.gpus_per_node().zip(per_task) else { return false };
        let of_tasks = self.stated_tasks().map(|tasks| product(tasks, per_task));
        let total = of_tasks.or(count_of(self.gpus_per_job.as_ref()));
        !total.is_some_and(|total| total.is_multiple_of(per_node))
    }

    fn fixed_nodes(&self) -> Option<u64> {
        self.nodes.filter(|(least, most)| least == most).map(|(nodes, _)| nodes)
    }

    fn fewest_nodes(&self) -> u64 {
        let stated = self.nodes.map_or(1, |(least, _)| least);
        stated.min(self.tasks.unwrap_or(u64::MAX)).max(self.required.len() as u64)
    }

    /// The tasks of `--ntasks`, or else those of `--ntasks-per-node` on the fewest nodes.
    fn stated_tasks(&self) -> Option<u64> {
        self.tasks.or(self.tasks_per_node.map(|each| product(each, self.fewest_nodes())))
    }

    /// `--ntasks-per-gpu` gives the tasks if the GPUs are stated, and otherwise the GPUs.
    fn apply_tasks_per_gpu(&mut self) -> Result<(), OptionConflict> {
        let Some(each) = self.tasks_per_gpu.take() else { return Ok(()) };
        if self.gpus_per_task.is_some() || self.tasks_per_node.is_some() {
            return Err(OptionConflict::TasksPerGpu);
        }
        if let Some(gpus) = count_of(self.gpus_per_job.as_ref()) {
            self.tasks = Some(product(gpus, each));
        } else if let Some(gpus) = self.gpus_per_node() {
            self.tasks = None;
            self.tasks_per_node = Some(product(gpus, each));
        } else {
            self.tasks = self.tasks.or(self.fixed_nodes().map(|nodes| product(nodes, each)));
            let gpus = self.tasks.and_then(|tasks| exact_quotient(tasks, each));
            self.gpus_per_job = Some((GPU.into(), gpus.ok_or(OptionConflict::TasksPerGpu)?));
        }
        Ok(())
    }

    /// Each node gets at least one of the job's GPUs. With a count for each node, the job's GPUs
    /// give the number of nodes.
    fn apply_gpus_per_job(&mut self) -> Result<(), OptionConflict> {
        let Some(total) = count_of(self.gpus_per_job.as_ref()) else { return Ok(()) };
        let (_, most) = self.nodes.unwrap_or((1, NODES));
        let least = self.fewest_nodes();
        if total < least {
            return Err(OptionConflict::GpuCounts);
        }
        if let Some(per_node) = self.gpus_per_node() {
            let nodes = exact_quotient(total, per_node)
                .filter(|nodes| (least..=most).contains(nodes))
                .ok_or(OptionConflict::GpuCounts)?;
            self.nodes = Some((nodes, nodes));
        } else if let Some((_, most)) = &mut self.nodes {
            *most = total.min(*most);
        }
        Ok(())
    }

    /// With the job's GPUs, `--gpus-per-task` gives the tasks. With those of a node, it gives the
    /// tasks on each node.
    fn apply_gpus_per_task(&mut self) -> Result<(), OptionConflict> {
        let Some(per_task) = count_of(self.gpus_per_task.as_ref()) else { return Ok(()) };
        let has_one_task_per_node = self.fixed_nodes().is_some() && self.cpus_per_task.is_none();
        if let Some(total) = count_of(self.gpus_per_job.as_ref()) {
            self.tasks = self.stated_tasks();
            imply(&mut self.tasks, exact_quotient(total, per_task))?;
        } else if self.stated_tasks().is_none() && !has_one_task_per_node {
            return Err(OptionConflict::GpusPerTaskWithoutTasks);
        }
        match self.gpus_per_node() {
            Some(per_node) => imply(&mut self.tasks_per_node, exact_quotient(per_node, per_task)),
            None => Ok(()),
        }
    }
}
