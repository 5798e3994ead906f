//! Counts how many more domains of each profile, and tasks of each shape, would fit.

use crate::console::basics::background::Updater;
use crate::engine::{Cluster, Name};
use crate::plan::fit::typical::standard_units;
use crate::plan::fit::{Fit, FitQuery, Unit};
use crate::plan::survive::Drill;

/// The count for one profile or shape.
pub struct Headroom {
    pub name: Name,
    pub unit: Unit,
    pub fit: Fit,
}

/// The query for how many of `unit` fit, with no node kept spare.
pub fn plain_fit_query(unit: &Unit) -> FitQuery {
    FitQuery { unit: unit.clone(), survive: false, at_least: None }
}

pub fn count(cluster: &Cluster, updater: &Updater<'_, Option<Vec<Headroom>>>) {
    let mut counts = Vec::new();
    for (name, unit) in standard_units(cluster) {
        let Ok(fit) = plain_fit_query(&unit).run(cluster, updater.cancel) else { return };
        counts.push(Headroom { name, unit, fit });
    }
    updater.update(|result| *result = Some(counts));
}

/// Makes the same counts as [`count`], but leaves room to lose any one node.
/// These are slow, so each is sent as soon as it is known.
pub fn count_with_spare_node(cluster: &Cluster, updater: &Updater<'_, Vec<Headroom>>) {
    // If the cluster already fails to survive a loss, every count is zero and needs no more drills.
    // The groups of an estate are judged one by one.
    let survives = cluster.shows_vms() || Drill::default().passes(cluster, updater.cancel);
    for (name, unit) in standard_units(cluster) {
        let query = FitQuery { survive: true, ..plain_fit_query(&unit) };
        let fit =
            if survives { query.run(cluster, updater.cancel) } else { Ok(Fit::of(0, "survive")) };
        let Ok(fit) = fit else { return };
        updater.update(|result| result.push(Headroom { name, unit, fit }));
    }
}
