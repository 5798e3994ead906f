//! Collects the caveats of an answer about Slurm's queue: the things that allot does not model, and
//! that could change the answer.

use std::collections::BTreeSet;

use crate::engine::model::caveats::{Caveat, CaveatScope, Unsure};
use crate::engine::model::job::Job;
use crate::engine::model::queue::Wait;
use crate::engine::model::reservation::ReservationSpec;
use crate::engine::model::slurm::reason::SlurmReason;
use crate::engine::model::slurm::request::SbatchRequest;
use crate::engine::model::table::JobId;
use crate::engine::timeline::start::Decision;
use crate::engine::{Cluster, Name};
use crate::plan::sbatch::queue::TrialQueue;
use crate::plan::sbatch::{Outcome, Prediction, unseen};
use crate::plan::simulation::is_too_large_to_simulate;

/// The name under which a caveat of the submitted job itself is shown.
const THE_JOB: &str = "it";

/// A request with no user is tried for each user, if there are no more than this.
const MAX_USERS: usize = 100;

/// Adds those caveats of a named thing that have this scope.
fn note_in_scope(unsure: &mut Unsure, name: &Name, caveats: &[Caveat], scope: CaveatScope) {
    for &caveat in caveats.iter().filter(|caveat| caveat.action_scope() == scope) {
        unsure.note(name, caveat);
    }
}

/// The caveats that a request has whether it runs, waits or is rejected.
pub(super) fn request_caveats(queue: &TrialQueue<'_>, request: &SbatchRequest) -> Unsure {
    let cluster = queue.cluster;
    let mut unsure = Unsure::default();
    note_in_scope(
        &mut unsure,
        &cluster.settings.name,
        &cluster.settings.unmodelled,
        CaveatScope::Placing,
    );
    for (name, reservation) in request
        .reservation
        .iter()
        .filter_map(|name| cluster.catalog.reservations.get_key_value(name))
    {
        note_in_scope(&mut unsure, name, &reservation.unmodelled, CaveatScope::Placing);
    }
    if request.begin.is_some() && cluster.begin_time(request).is_none() {
        unsure.note(&"--begin".into(), Caveat::Option);
    }
    if request.dependency.is_some() {
        unsure.note(&THE_JOB.into(), Caveat::Dependency);
    }
    if queue.user.is_none() && cluster.has_share_tree(queue.group) {
        unsure.note(&THE_JOB.into(), Caveat::NoUser);
    }
    unsure
}

/// Drops the caveats that could not make Slurm accept a request that it rejects for this reason.
pub(super) fn drop_caveats_of_rejection(
    unsure: &mut Unsure,
    request: &SbatchRequest,
    reason: &SlurmReason,
) {
    unsure.remove(Caveat::Groups);
    unsure.remove(Caveat::Dependency);
    if request.reservation.is_none() {
        unsure.remove(Caveat::Flags);
    }
    if matches!(reason, SlurmReason::Clash(_) | SlurmReason::Unknown { .. }) {
        unsure.remove(Caveat::OtherLimits);
        unsure.remove(Caveat::QosAccess);
    }
}

/// The caveats of the configuration that applies to a job: the cluster, and the job's partitions,
/// QOS and accounts.
fn configuration_caveats(cluster: &Cluster, job: &Job, scope: CaveatScope) -> Unsure {
    let mut unsure = Unsure::default();
    let mut note = |name, caveats: &[Caveat]| note_in_scope(&mut unsure, name, caveats, scope);
    note(&cluster.settings.name, &cluster.settings.unmodelled);
    for (name, partition) in cluster.partitions_for(&job.spec.group, &job.spec.on) {
        if let Some(name) = name {
            note(name, &partition.unmodelled);
        }
        for (name, qos) in
            partition.qos.iter().filter_map(|name| cluster.catalog.qos.get_key_value(name))
        {
            note(name, &qos.unmodelled);
        }
    }
    if let Some((name, qos)) = cluster.qos_of(&job.spec) {
        note(name, &qos.unmodelled);
    }
    for (_, account) in job.consumer.into_iter().flat_map(|id| cluster.lineage(id)) {
        note(&account.name, &account.spec.unmodelled);
    }
    unsure
}

/// The caveats of the nodes that the job is given.
fn node_caveats(cluster: &Cluster, job: &Job, decision: &Decision) -> Unsure {
    let mut unsure = Unsure::default();
    let Some(start) = decision.start() else { return unsure };
    let request = job.spec.sbatch();
    let wants_gpus = request.map_or(job.spec.gpus > 0, SbatchRequest::wants_gpus);
    let while_it_runs =
        cluster.now() + 1..cluster.now().saturating_add(job.spec.duration.unwrap_or(u64::MAX));
    for &id in &start.nodes {
        let node = &cluster.nodes[id];
        note_in_scope(&mut unsure, &node.name, &node.spec.unmodelled, CaveatScope::Placing);
        if wants_gpus {
            note_in_scope(&mut unsure, &node.name, &node.spec.unmodelled, CaveatScope::PlacingGpus);
        }
        for job in cluster.tasks_on(id).map(|task| &cluster.jobs[cluster.tasks[&task].job]) {
            if job.spec.work.unmodelled.contains(&Caveat::Suspended) {
                unsure.note(&node.name, Caveat::Suspended);
            }
        }
        // The model knows how many cores are taken, but not which ones.
        let reserves_cores_soon = |(_, reservation): (_, &ReservationSpec)| {
            reservation.cores_on(node).is_some() && while_it_runs.contains(&reservation.from.now)
        };
        let may_meet_reserved_cores = cluster.tasks_on(id).next().is_some()
            && cluster.reservations_on(node).any(reserves_cores_soon);
        if may_meet_reserved_cores {
            unsure.note(&node.name, Caveat::NodeChoice);
        }
    }
    unsure
}

/// Whether the job is one of Slurm's own, which have numbers for names.
fn is_imported(job: &Job) -> bool {
    job.name.starts_with(|c: char| c.is_ascii_digit())
}

/// Whether Slurm has accepted a job of the same user for each partition that is open only to some
/// Unix groups.
fn has_shown_access(cluster: &Cluster, job: &Job) -> bool {
    let partitions = cluster.partitions_for(&job.spec.group, &job.spec.on).into_iter();
    let mut restricted = partitions.filter(|(_, spec)| spec.unmodelled.contains(&Caveat::Groups));
    restricted.all(|(name, _)| {
        cluster.jobs.values().any(|other| {
            is_imported(other)
                && other.spec.user.is_some()
                && other.spec.user == job.spec.user
                && other.spec.on.iter().eq(name)
        })
    })
}

/// The budgets that the job is so near to that they could start it or stop it after all.
fn budget_caveats(cluster: &Cluster, job: &Job, decision: &Decision) -> Unsure {
    let mut unsure = Unsure::default();
    if decision.wait().is_none_or(|wait| wait.budget().is_some()) {
        for quota in cluster.budgets_in_doubt(job, decision.start()) {
            if decision.wait().is_none_or(|wait| wait.budget() == Some(&quota)) {
                unsure.note(&quota, Caveat::Minutes);
            }
        }
    }
    unsure
}

/// Whether a request that names no user has the same outcome for every user, and no other caveat.
pub(super) fn is_same_for_every_user(queue: &mut TrialQueue<'_>, prediction: &Prediction) -> bool {
    let cluster = queue.cluster;
    let associations = cluster.consumers.values().filter(|consumer| consumer.is_user());
    let users: BTreeSet<Name> = associations.map(|consumer| consumer.label().into()).collect();
    let may_lack_users = cluster.settings.unmodelled.contains(&Caveat::HiddenAccounts);
    if users.is_empty()
        || may_lack_users
        || users.len() > MAX_USERS
        || is_too_large_to_simulate(cluster)
    {
        return false;
    }
    let is_same = users.into_iter().all(|user| {
        queue.user = Some(user);
        let Ok(job) = queue.admit(&prediction.submission.request) else {
            return prediction.outcome == Outcome::Rejected;
        };
        let ahead = cluster.jobs_queued_ahead_of(&job);
        let decision = queue.decision(&job, &ahead);
        let outcome = if decision.wait().is_some() { Outcome::Waits } else { Outcome::Runs };
        let caveats = outcome_caveats(queue, &job, &ahead, &decision);
        outcome == prediction.outcome
            && caveats.iter().all(|(_, caveat)| prediction.unsure.has(caveat))
    });
    queue.user = None;
    is_same
}

/// The caveats of the time at which a job that is in the queue starts.
pub fn start_caveats(cluster: &Cluster, job: &Job, decision: &Decision) -> Unsure {
    let mut unsure = configuration_caveats(cluster, job, CaveatScope::Placing);
    if is_imported(job) {
        // Slurm has accepted the job, so it has passed every check at submission.
        unsure.remove(Caveat::Groups);
        unsure.remove(Caveat::QosAccess);
        unsure.remove(Caveat::SubmitFilter);
    }
    let waits_for_nodes = !matches!(decision.wait(), Some(Wait::Slurm(_)) | None);
    let has_rivals = cluster.queued_jobs_in_order(&job.spec.group, true).len() > 1;
    for (name, caveat) in configuration_caveats(cluster, job, CaveatScope::Queueing).iter() {
        let applies = match caveat {
            Caveat::QueueOrder => has_rivals,
            Caveat::Preemption | Caveat::Oversubscription => waits_for_nodes,
            _ => true,
        };
        if applies {
            unsure.note(name, caveat);
        }
    }
    unsure.extend(&budget_caveats(cluster, job, decision));
    unsure.extend(&node_caveats(cluster, job, decision));
    unsure.extend(&unseen::of_start(cluster, job, decision));
    note_in_scope(&mut unsure, &job.name, &job.spec.work.unmodelled, CaveatScope::Placing);
    if job.spec.sbatch().is_some_and(|request| request.dependency.is_some()) {
        unsure.note(&job.name, Caveat::Dependency);
    }
    unsure
}

/// The QOS that the job asks for, if nothing shows that its association may use it.
fn doubtful_qos<'j>(queue: &TrialQueue<'_>, job: &'j Job) -> Option<&'j Name> {
    let cluster = queue.cluster;
    let qos = job.spec.sbatch()?.qos.as_ref()?;
    let association = &cluster.consumers[job.consumer?].spec;
    let access_is_unknown = queue.scheduler.needs_qos && association.allow_qos.is_none();
    let is_default = association.qos.as_deref().unwrap_or("normal") == &**qos;
    let shows_access = |other: &Job| {
        other.consumer == job.consumer
            && cluster.qos_of(&other.spec).is_some_and(|(used, _)| used == qos)
    };
    (access_is_unknown && !is_default && !cluster.jobs.values().any(shows_access)).then_some(qos)
}

/// The caveats of the prediction that a new job runs now, or that it waits.
pub(super) fn outcome_caveats(
    queue: &mut TrialQueue<'_>,
    job: &Job,
    ahead: &[JobId],
    decision: &Decision,
) -> Unsure {
    let cluster = queue.cluster;
    let runs = decision.wait().is_none();
    let mut unsure = configuration_caveats(cluster, job, CaveatScope::Placing);
    if !runs {
        unsure.remove(Caveat::Suspended);
    }
    unsure.extend(&unseen::of_outcome(cluster, job, decision));
    if unsure.has(Caveat::Groups) && has_shown_access(cluster, job) {
        unsure.remove(Caveat::Groups);
    }
    unsure.extend(&budget_caveats(cluster, job, decision));
    if let Some(qos) = doubtful_qos(queue, job) {
        unsure.note(qos, Caveat::QosAccess);
    }
    let waits_for_nodes = match decision.wait() {
        // Such a job waits whatever else is in the queue.
        Some(Wait::Slurm(objection)) if !matches!(**objection, SlurmReason::Limit(_)) => {
            return unsure;
        }
        Some(Wait::Slurm(_)) | None => false,
        Some(
            Wait::Behind(_)
            | Wait::Reserved(_)
            | Wait::Outside(_)
            | Wait::Busy
            | Wait::OtherUsers
            | Wait::Islands,
        ) => true,
    };
    if runs {
        unsure.extend(&node_caveats(cluster, job, decision));
    }

    let is_beyond_planning =
        waits_for_nodes && decision.start().is_none() && queue.pass(ahead).forbids_overtaking();
    // The order matters if a job that runs would wait at the back of the queue, or one that waits
    // would run at the front.
    let mut order_matters = || {
        let ahead_instead =
            if runs { cluster.queued_jobs_in_order(queue.group, true) } else { Vec::new() };
        queue.decision(job, &ahead_instead).wait().is_none() != runs
    };
    for (name, caveat) in configuration_caveats(cluster, job, CaveatScope::Queueing).iter() {
        let applies = match caveat {
            Caveat::QueueOrder => order_matters(),
            Caveat::HiddenJobs => runs,
            Caveat::Oversubscription => {
                let preempts = decision.start().is_some_and(|it| !it.preemption.victims.is_empty());
                (waits_for_nodes || preempts) && cluster.lacks_only_cpus(job)
            }
            _ => waits_for_nodes,
        };
        if applies {
            unsure.note(name, caveat);
        }
    }
    if is_beyond_planning && order_matters() {
        unsure.note(&THE_JOB.into(), Caveat::QueueOrder);
    }
    if runs && !queue.starts_with_time_to_spare(job, ahead) {
        unsure.note(&THE_JOB.into(), Caveat::Timing);
    }
    if queue.depends_on_node_choice(job, ahead, runs) {
        unsure.note(&THE_JOB.into(), Caveat::NodeChoice);
    }
    unsure
}
