//! Finds the jobs of a Slurm array. Each one that has started is a job of its own, named
//! `ARRAY_INDEX`, and one more job stands for all that are pending.

use crate::engine::model::job::Job;
use crate::engine::model::table::JobId;
use crate::engine::{Cluster, Name};

/// The job of the model that stands for an array, or for one index of it.
#[derive(Clone, Copy)]
pub struct ArrayMember {
    pub id: JobId,
    /// How many of the pending jobs that `id` stands for start before this one.
    pub earlier: u64,
}

impl Job {
    /// The indexes that this job stands for and that have not started, in the order of starting.
    pub fn pending_indexes(&self) -> impl Iterator<Item = u64> {
        let array = self.spec.sbatch().and_then(|request| request.array.as_ref());
        let started = array.map_or(0, |array| array.size.saturating_sub(self.waiting()));
        array.into_iter().flat_map(|array| array.indexes()).skip(started as usize)
    }

    /// The name of the next of an array's pending jobs, such as `410_2`. For any other job, it is
    /// the job's own name.
    pub fn next_to_start(&self) -> Name {
        match self.spec.array().zip(self.pending_indexes().next()) {
            Some((array, index)) => format!("{array}_{index}").into(),
            None => self.name.clone(),
        }
    }
}

impl Cluster {
    /// The jobs of the model that belong to an array.
    pub fn jobs_of_array<'a>(&'a self, array: &'a str) -> impl Iterator<Item = (JobId, &'a Job)> {
        self.jobs.iter().filter(move |(_, job)| job.spec.array().is_some_and(|id| &**id == array))
    }

    /// Finds `410`, or `410_[2-12]`, as the array's pending jobs, or as its first running one if
    /// none is pending. Finds `410_5` among the pending jobs.
    pub fn find_in_array(&self, name: &str) -> Option<ArrayMember> {
        let (array, index) = name.rsplit_once('_').unwrap_or((name, "["));
        if index.starts_with('[') {
            let (id, _) = self.jobs_of_array(array).min_by_key(|(_, job)| job.waiting() == 0)?;
            return Some(ArrayMember { id, earlier: 0 });
        }
        let index: u64 = index.parse().ok()?;
        self.jobs_of_array(array).find_map(|(id, job)| {
            let mut up_to_index = job.pending_indexes().take_while(|&other| other <= index);
            let earlier = up_to_index.position(|other| other == index)? as u64;
            Some(ArrayMember { id, earlier })
        })
    }
}
