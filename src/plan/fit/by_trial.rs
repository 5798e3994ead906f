//! Counts the copies that fit by really adding them to a copy of the cluster.

use crate::engine::model::job::spec::JobOptions;
use crate::engine::model::limits;
use crate::engine::model::shortage::OwnedAsk;
use crate::engine::{CancelToken, Cluster};
use crate::plan::fit::Fit;
use crate::plan::fit::formula::task_room;
use crate::plan::fit::limit::limit_of_refusal;
use crate::plan::fit::unit::Unit;
use crate::plan::search::CountRange;
use crate::plan::survive::{Drill, has_spare_host};

/// The code of the limit where one more copy fits, but the cluster would then not survive the loss
/// of a node.
pub(super) const SURVIVE: &str = "survive";
/// With `--survive`, the cluster is drilled after every copy while copies × nodes is no more than
/// this. Beyond that, the count is found by bisection.
const MAX_DRILLS_ONE_BY_ONE: u64 = 20_000;

/// Whether the cluster survives the loss of any one node. In an estate, only the unit's own group
/// counts.
pub(super) fn survives(cluster: &Cluster, unit: &Unit, cancel: &CancelToken) -> bool {
    if cluster.system().runs_vms() {
        return unit.need(cluster).is_ok_and(|need| has_spare_host(cluster, need.group(), cancel));
    }
    Drill::default().passes(cluster, cancel)
}

/// Adds copies until one is refused.
pub(super) fn count_one_by_one(
    cluster: &Cluster,
    unit: &Unit,
    need: &OwnedAsk,
    cancel: &CancelToken,
) -> Fit {
    let full = unit.add_copies(cluster, 0..limits::DOMAINS, &|_| true, cancel);
    let limited_by = full.refusal.as_ref().map_or("invalid".into(), limit_of_refusal);
    let stranded = match unit {
        Unit::Job(_) => Some(task_room(&full.cluster, need).stranded),
        Unit::Domain(_) | Unit::Manifest(_) => None,
    };
    Fit { stranded, ..Fit::of(full.count, limited_by) }
}

/// The most tasks with which a single job with these options is accepted.
pub(super) fn count_tasks_of_one_job(
    cluster: &Cluster,
    options: &JobOptions,
    must_survive: bool,
    cancel: &CancelToken,
) -> Fit {
    let limit_at = |count| {
        let job = Unit::Job(JobOptions { count: Some(count), ..options.clone() });
        match cluster.apply(&job.command(0), cancel) {
            Err(refusal) => Some(limit_of_refusal(&refusal)),
            Ok(outcome) if must_survive && !survives(&outcome.cluster, &job, cancel) => {
                Some(SURVIVE.into())
            }
            Ok(_) => None,
        }
    };
    let too_many = CountRange::between(1, limits::TASKS + 1)
        .smallest(cancel, &mut |count| limit_at(count).is_some())
        .unwrap_or(1);
    Fit::of(too_many - 1, limit_at(too_many).unwrap_or_else(|| "invalid".into()))
}

/// The most copies, up to `max`, with which the cluster survives. Each trial goes on from the last
/// count that survived, and adds not many more than that.
fn bisect_surviving(cluster: &Cluster, unit: &Unit, mut max: u64, cancel: &CancelToken) -> u64 {
    let mut safe = cluster.clone();
    let mut safe_count = 0;
    while safe_count < max && !cancel.is_cancelled() {
        let count = (max - (max - safe_count) / 2).min(2 * safe_count + 64);
        let trial = unit.add_copies(&safe, safe_count..count, &|_| true, cancel);
        if trial.count == count && survives(&trial.cluster, unit, cancel) {
            safe = trial.cluster;
            safe_count = count;
        } else {
            max = count - 1;
        }
    }
    safe_count
}

/// Lowers `fit` to the copies with which the cluster still survives the loss of any one node.
pub(super) fn limit_to_surviving(
    cluster: &Cluster,
    unit: &Unit,
    fit: Fit,
    cancel: &CancelToken,
) -> Fit {
    let max = fit.count.unwrap_or(u64::MAX).min(limits::DOMAINS);
    let count = if max == 0 || !survives(cluster, unit, cancel) {
        0
    } else if max.saturating_mul(cluster.nodes.len() as u64) <= MAX_DRILLS_ONE_BY_ONE {
        unit.add_copies(cluster, 0..max, &|after| survives(after, unit, cancel), cancel).count
    } else if fit.count.is_none() {
        // The unit takes no room, so one copy stands for any number.
        bisect_surviving(cluster, unit, 1, cancel)
    } else {
        bisect_surviving(cluster, unit, max, cancel)
    };
    let all_survive = fit.count.map_or(count > 0, |all| all == count);
    if all_survive { fit } else { Fit::of(count, SURVIVE) }
}
