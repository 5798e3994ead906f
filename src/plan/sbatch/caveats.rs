//! What an answer about Slurm's queue rests on.

use crate::engine::caveats::{Bearing, Caveat, Unsure};
use crate::engine::jobs::Job;
use crate::engine::queue::{Fate, ReservationSpec, Wait};
use crate::engine::slurm::{Objection, Request, SHARD};
use crate::engine::table::JobId;
use crate::engine::{Cluster, Name};
use crate::plan::sbatch::Trials;

fn note_all(unsure: &mut Unsure, name: &Name, caveats: &[Caveat], bearing: Bearing) {
    caveats
        .iter()
        .filter(|it| it.bearing() == bearing)
        .for_each(|&caveat| unsure.note(name, caveat));
}

/// Whatever the outcome.
pub(super) fn of_request(trials: &Trials<'_>, request: &Request) -> Unsure {
    let (cluster, mut unsure, it) = (trials.cluster, Unsure::default(), Name::from("it"));
    note_all(&mut unsure, &cluster.settings.name, &cluster.settings.unmodelled, Bearing::Placing);
    request.unmodelled.iter().for_each(|option| unsure.note(option, Caveat::Option));
    for (name, reservation) in request
        .reservation
        .iter()
        .filter_map(|name| cluster.catalog.reservations.get_key_value(name))
    {
        note_all(&mut unsure, name, &reservation.unmodelled, Bearing::Placing);
    }
    request.entangled().for_each(|options| unsure.note(&options.into(), Caveat::Option));
    let points = [
        (request.features().is_none(), "--constraint".into(), Caveat::Option),
        (request.begin.is_some(), "--begin".into(), Caveat::Option),
        (request.dependency.is_some(), it.clone(), Caveat::Dependency),
        (trials.user.is_none() && cluster.has_plan(trials.group), it, Caveat::NoUser),
    ];
    points.iter().filter(|point| point.0).for_each(|(_, name, caveat)| unsure.note(name, *caveat));
    unsure
}

/// The caveats of the cluster, and of the job's partitions, QOS and accounts.
fn of_setting(cluster: &Cluster, job: &Job, bearing: Bearing) -> Unsure {
    let (spec, catalog, mut unsure) = (&job.spec, &cluster.catalog, Unsure::default());
    let mut note = |name, caveats: &[Caveat]| note_all(&mut unsure, name, caveats, bearing);
    note(&cluster.settings.name, &cluster.settings.unmodelled);
    for (name, partition) in cluster.partitions_for(&spec.group, &spec.on) {
        name.into_iter().for_each(|name| note(name, &partition.unmodelled));
        partition
            .qos
            .iter()
            .filter_map(|name| catalog.qos.get_key_value(name))
            .for_each(|(name, it)| note(name, &it.unmodelled));
    }
    cluster.qos_of(spec).into_iter().for_each(|(name, it)| note(name, &it.unmodelled));
    job.consumer
        .into_iter()
        .flat_map(|id| cluster.lineage(id))
        .for_each(|(_, it)| note(&it.name, &it.spec.unmodelled));
    unsure
}

/// Of the nodes that it is given.
fn of_nodes(cluster: &Cluster, job: &Job, fate: &Fate) -> Unsure {
    let (request, mut unsure) = (job.spec.sbatch(), Unsure::default());
    let wants_gpus = request.map_or(job.spec.gpus > 0, Request::wants_gpus);
    let wants_shards = request.is_some_and(|it| it.gres.iter().any(|(name, _)| &**name == SHARD));
    for (id, node) in
        fate.start().iter().flat_map(|start| &start.nodes).map(|&id| (id, &cluster.nodes[id]))
    {
        note_all(&mut unsure, &node.name, &node.spec.unmodelled, Bearing::Placing);
        note_all(
            &mut unsure,
            &node.name,
            if wants_gpus { &node.spec.unmodelled } else { &[] },
            Bearing::PlacingGpus,
        );
        let end = cluster.now().saturating_add(job.spec.duration.unwrap_or(u64::MAX));
        // Which shards and which cores are taken is not known, only how many.
        let is_split = |(_, it): (_, &ReservationSpec)| {
            it.cores_on(node).is_some() && (cluster.now() + 1..end).contains(&it.from.now)
        };
        let is_shared = cluster.tasks_on(id).next().is_some();
        if ((wants_gpus || wants_shards) && node.usage_of(SHARD).0 > 0)
            || (is_shared && cluster.reservations_on(node).any(is_split))
        {
            unsure.note(&node.name, Caveat::NodeChoice);
        }
    }
    unsure
}

/// Of the time at which a job in the queue starts.
pub fn start_caveats(cluster: &Cluster, job: &Job, fate: &Fate) -> Unsure {
    let mut unsure: Unsure = [
        of_setting(cluster, job, Bearing::Placing),
        of_setting(cluster, job, Bearing::Queueing),
        of_nodes(cluster, job, fate),
    ]
    .iter()
    .collect();
    note_all(&mut unsure, &job.name, &job.spec.work.unmodelled, Bearing::Placing);
    if job.spec.sbatch().is_some_and(|request| request.dependency.is_some()) {
        unsure.note(&job.name, Caveat::Dependency);
    }
    unsure
}

/// Of whether a new job runs or waits.
pub(super) fn of_outcome(
    trials: &mut Trials<'_>,
    job: &Job,
    ahead: &[JobId],
    fate: &Fate,
) -> Unsure {
    let (cluster, runs, it) = (trials.cluster, fate.wait().is_none(), Name::from("it"));
    let mut unsure = of_setting(cluster, job, Bearing::Placing);
    let association = job.consumer.map(|id| &cluster.consumers[id].spec);
    if let (Some(qos), Some(association)) =
        (job.spec.sbatch().and_then(|it| it.qos.as_ref()), association)
    {
        let has_used = |other: &Job| {
            other.consumer == job.consumer
                && cluster.qos_of(&other.spec).is_some_and(|it| it.0 == qos)
        };
        let is_usual = association.qos.as_deref().unwrap_or("normal") == &**qos;
        if trials.scheduler.needs_qos
            && association.allow_qos.is_none()
            && !is_usual
            && !cluster.jobs.values().any(has_used)
        {
            unsure.note(qos, Caveat::QosAccess);
        }
    }
    let waits_for_nodes = match fate.wait() {
        Some(Wait::Slurm(objection)) if !matches!(**objection, Objection::Limit(_)) => {
            return unsure;
        }
        Some(Wait::Slurm(_)) | None => false,
        Some(Wait::Behind(_) | Wait::Reserved(_) | Wait::Outside(_) | Wait::Busy) => true,
    };
    if runs {
        unsure.extend(&of_nodes(cluster, job, fate));
    }
    let is_beyond_plans = waits_for_nodes && fate.start().is_none() && trials.pass(ahead).is_shut();
    let mut order_matters = || {
        let others = if runs { cluster.in_queue(trials.group, true) } else { Vec::new() };
        trials.fate(job, &others).wait().is_none() != runs
    };
    for (name, caveat) in of_setting(cluster, job, Bearing::Queueing).iter() {
        let applies = match caveat {
            Caveat::QueueOrder => order_matters(),
            Caveat::HiddenJobs => runs,
            _ => waits_for_nodes,
        };
        if applies {
            unsure.note(name, caveat);
        }
    }
    let may_spread = !runs && job.spec.sbatch().is_some_and(Request::may_spread_gpus);
    let points = [
        (is_beyond_plans && order_matters(), Caveat::QueueOrder),
        (runs && !trials.starts_in_good_time(job, ahead), Caveat::Timing),
        (!trials.choices_agree(job, ahead, runs) || may_spread, Caveat::NodeChoice),
    ];
    points.iter().filter(|point| point.0).for_each(|&(_, caveat)| unsure.note(&it, caveat));
    unsure
}
