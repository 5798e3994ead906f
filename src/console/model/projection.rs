//! Looks one day ahead, by running the clock on a copy of the cluster.

use crate::console::basics::background::Updater;
use crate::engine::model::units::DAY;
use crate::engine::{Cluster, Command};
use crate::plan::timeline::Occupancy;

/// Computes which jobs run on which nodes over the next day.
pub fn plan_schedule(cluster: &Cluster, updater: &Updater<'_, Option<Occupancy>>) {
    let schedule = Occupancy::new(cluster, DAY, updater.cancel).ok();
    updater.update(|result| *result = schedule);
}

/// Computes the cluster as it will be in a day, if nobody changes it.
pub fn run_one_day(cluster: &Cluster, updater: &Updater<'_, Option<Cluster>>) {
    let outcome = cluster.apply(&Command::Advance(DAY), updater.cancel);
    let later = outcome.ok().map(|outcome| outcome.cluster);
    updater.update(|result| *result = later);
}
