//! Decides which of the options that are not modelled could change the outcome of a submission.

use crate::engine::Cluster;
use crate::engine::model::caveats::{Caveat, Unsure};
use crate::engine::model::queue::Wait;
use crate::engine::model::slurm::reason::SlurmReason;
use crate::engine::model::slurm::request::SbatchRequest;
use crate::plan::sbatch::Outcome;
use crate::plan::sbatch::queue::TrialQueue;

/// Whether Slurm rejects the job for something that has nothing to do with its size.
fn is_rejected_whatever_its_size(outcome: Outcome, obstacle: Option<&Wait>) -> bool {
    let Some(Wait::Slurm(reason)) = obstacle else { return false };
    outcome == Outcome::Rejected
        && matches!(
            **reason,
            SlurmReason::Unknown { .. }
                | SlurmReason::NotAllowed { .. }
                | SlurmReason::NoAssociation { .. }
                | SlurmReason::Closed { .. }
                | SlurmReason::ArrayIndex { .. }
                | SlurmReason::ArrayStep { .. }
                | SlurmReason::ArrayTooLarge(_)
        )
}

/// Whether an option that is not modelled could change this outcome of the request.
fn could_change(option: &str, request: &SbatchRequest, outcome: Outcome) -> bool {
    let is_accepted = outcome != Outcome::Rejected;
    match option.split_once('=').map_or(option, |(name, _)| name) {
        // These only narrow the choice of nodes or cores, so they cannot lift a rejection.
        "--contiguous" | "--switches" | "--spread-job" => is_accepted && !request.is_for_one_node(),
        "--gres-flags" => is_accepted && request.wants_gpus(),
        "--ntasks-per-socket" | "--core-spec" | "--thread-spec" | "--deadline" => is_accepted,
        // These only help a job to start.
        "--oversubscribe" => request.exclusive || outcome == Outcome::Waits,
        "--overcommit" => outcome != Outcome::Runs,
        "--use-min-nodes" => false,
        _ => true,
    }
}

/// Whether `--clusters` could send the job elsewhere. Of several clusters, `sbatch` takes the one
/// where the job starts first.
fn may_go_elsewhere(cluster: &Cluster, request: &SbatchRequest, outcome: Outcome) -> bool {
    let this = cluster.settings.context.as_ref().unwrap_or(&cluster.settings.name);
    let is_this = |name: &str| name.eq_ignore_ascii_case(this);
    let names = || request.clusters.iter().map(|name| &**name);
    let starts_here =
        outcome == Outcome::Runs && names().any(|name| is_this(name) || name == "all");
    !starts_here && !names().all(is_this)
}

/// Whether Slurm might do better by dividing the GPUs of `--gpus` among the nodes in another way.
/// The model gives each node the same part of the GPUs as it has of the tasks.
fn may_divide_gpus_better(
    queue: &mut TrialQueue<'_>,
    request: &SbatchRequest,
    outcome: Outcome,
) -> bool {
    let has_tasks = request.tasks.is_some() || request.tasks_per_gpu.is_some();
    if request.gpus_to_spread().is_none() || !has_tasks || request.is_for_one_node() {
        return false;
    }
    // No division helps if the GPUs cannot be had even with one task on each node.
    let gpus_alone =
        SbatchRequest { tasks: None, tasks_per_gpu: None, tasks_per_node: None, ..request.clone() };
    match outcome {
        Outcome::Runs => false,
        Outcome::Waits => queue.starting_now(&gpus_alone).is_some(),
        Outcome::Rejected => queue.admit(&gpus_alone).is_ok(),
    }
}

/// Whether the job names several partitions, the first of which needs a reservation that the job
/// lacks. Slurm may then leave the job pending, although another of its partitions has room.
fn starts_with_a_reserved_partition(cluster: &Cluster, request: &SbatchRequest) -> bool {
    let partitions = &cluster.catalog.partitions;
    let needs_reservation = |name| partitions.get(name).is_some_and(|spec| spec.needs_reservation);
    request.partitions.len() > 1
        && request.reservation.is_none()
        && request.partitions.first().is_some_and(needs_reservation)
}

/// The caveats of the request's own options, given the outcome that the model predicts.
pub(super) fn option_caveats(
    queue: &mut TrialQueue<'_>,
    request: &SbatchRequest,
    outcome: Outcome,
    obstacle: Option<&Wait>,
) -> Unsure {
    let mut options = Vec::new();
    if may_go_elsewhere(queue.cluster, request, outcome) {
        options.push("--clusters");
    }
    if !is_rejected_whatever_its_size(outcome, obstacle) {
        let unmodelled = request.unmodelled.iter().map(|option| &**option);
        options.extend(unmodelled.filter(|option| could_change(option, request, outcome)));
        for combination in request.unmodelled_combinations() {
            options.push(combination);
        }
        if request.features().is_none() {
            options.push("--constraint");
        }
        if request.min_time.is_some() && outcome == Outcome::Waits {
            options.push("--time-min");
        }
        if outcome == Outcome::Runs && starts_with_a_reserved_partition(queue.cluster, request) {
            options.push("--partition");
        }
        if may_divide_gpus_better(queue, request, outcome) {
            options.push("--gpus");
        }
    }
    let mut unsure = Unsure::default();
    for option in options {
        unsure.note(&option.into(), Caveat::Option);
    }
    unsure
}
