//! Slots by share and by capability: for each leaf and shape, what runs, what waits, and how many
//! more could start.

use std::collections::HashMap;

use crate::engine::jobs::JobOptions;
use crate::engine::table::ConsumerId;
use crate::engine::{CancelToken, Cluster, Name, Refusal};
use crate::plan::fit::{Fit, FitQuery, Unit};

#[derive(Clone, Debug)]
pub struct Capability {
    pub leaf: ConsumerId,
    /// `None` for the leaf's jobs that name no shape.
    pub shape: Option<Name>,
    pub running: u64,
    pub waiting: u64,
    /// `None` until it has been counted, and where there is no shape to count.
    pub more: Option<Fit>,
}

impl Capability {
    /// Every leaf with every shape, with nothing yet said of what more could start.
    pub fn tally(cluster: &Cluster) -> Vec<Self> {
        let mut tasks: HashMap<_, (u64, u64)> = HashMap::new();
        for job in cluster.jobs.values() {
            let (running, waiting) =
                tasks.entry((job.consumer, job.spec.shape.clone())).or_default();
            (*running, *waiting) = (*running + job.running, *waiting + job.waiting());
        }
        let mut all = Vec::new();
        for leaf in cluster.shares().filter(|row| row.is_leaf).map(|row| row.id) {
            for shape in cluster.shapes.values().map(|shape| Some(shape.name.clone())).chain([None])
            {
                let found = tasks.get(&(Some(leaf), shape.clone())).copied();
                let figures = found.or(shape.is_some().then_some((0, 0)));
                all.extend(figures.map(|(running, waiting)| Self {
                    leaf,
                    shape,
                    running,
                    waiting,
                    more: None,
                }));
            }
        }
        all
    }

    /// The `fit` that says how many more could start.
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

    pub fn count_more(
        &self,
        cluster: &Cluster,
        cancel: &CancelToken,
    ) -> Result<Option<Fit>, Refusal> {
        self.query(cluster).map(|query| query.run(cluster, cancel)).transpose()
    }
}

pub fn capabilities(cluster: &Cluster, cancel: &CancelToken) -> Result<Vec<Capability>, Refusal> {
    let mut all = Capability::tally(cluster);
    let total = all.len() as u64;
    for (done, capability) in (1..).zip(&mut all) {
        capability.more = capability.count_more(cluster, cancel)?;
        cancel.report_progress(done, total);
    }
    Ok(all)
}
