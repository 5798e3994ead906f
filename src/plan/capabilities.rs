//! `show capabilities`: for each leaf of the share tree and each shape of task, how many tasks run,
//! how many wait, and how many more could start.

use std::collections::HashMap;

use crate::engine::model::job::spec::JobOptions;
use crate::engine::model::table::ConsumerId;
use crate::engine::{CancelToken, Cluster, Name, Refusal};
use crate::plan::fit::{Fit, FitQuery, Unit};

/// The tasks of one shape that draw on one leaf consumer.
#[derive(Clone, Debug)]
pub struct Capability {
    pub leaf: ConsumerId,
    /// `None` for the leaf's jobs that name no shape.
    pub shape: Option<Name>,
    pub running: u64,
    pub waiting: u64,
    /// How many more could start. `None` until that has been counted, and if there is no shape.
    pub more: Option<Fit>,
}

#[derive(Clone, Copy, Default)]
struct TaskCounts {
    running: u64,
    waiting: u64,
}

impl Capability {
    /// Every leaf with every shape, without the slow count of how many more could start.
    pub fn tally(cluster: &Cluster) -> Vec<Self> {
        let mut counts = HashMap::<_, TaskCounts>::new();
        for job in cluster.jobs.values() {
            let tasks = counts.entry((job.consumer, job.spec.shape.clone())).or_default();
            tasks.running += job.running;
            tasks.waiting += job.waiting();
        }
        let mut all = Vec::new();
        for leaf in cluster.shares().filter(|row| row.is_leaf).map(|row| row.id) {
            for shape in cluster.shapes.values().map(|shape| Some(shape.name.clone())).chain([None])
            {
                let tasks = counts.get(&(Some(leaf), shape.clone())).copied();
                // The row for no shape is only there if the leaf has such jobs.
                if shape.is_some() || tasks.is_some() {
                    let TaskCounts { running, waiting } = tasks.unwrap_or_default();
                    all.push(Self { leaf, shape, running, waiting, more: None });
                }
            }
        }
        all
    }

    /// The `fit` that says how many more could start. `None` if there is no shape.
    pub fn query(&self, cluster: &Cluster) -> Option<FitQuery> {
        let leaf = &cluster.consumers[self.leaf];
        let options = JobOptions {
            shape: Some(Some(self.shape.clone()?)),
            consumer: Some(Some(leaf.name.clone())),
            group: Some(leaf.spec.group.clone()),
            ..Default::default()
        };
        Some(FitQuery { unit: Unit::Job(options), survive: false, at_least: None })
    }

    /// Works out the value for [`Self::more`].
    pub fn count_more(
        &self,
        cluster: &Cluster,
        cancel: &CancelToken,
    ) -> Result<Option<Fit>, Refusal> {
        self.query(cluster).map(|query| query.run(cluster, cancel)).transpose()
    }
}

/// Every leaf with every shape, each with how many more could start.
pub fn capabilities(cluster: &Cluster, cancel: &CancelToken) -> Result<Vec<Capability>, Refusal> {
    let mut all = Capability::tally(cluster);
    let total = all.len() as u64;
    for (done, capability) in (1..).zip(&mut all) {
        capability.more = capability.count_more(cluster, cancel)?;
        cancel.report_progress(done, total);
    }
    Ok(all)
}
