//! Checks the queue's lists of jobs, and that no task starts into a reservation.

use std::collections::BTreeSet;

use crate::engine::Cluster;
use crate::engine::model::job::Job;
use crate::engine::model::queue::Queueing;
use crate::engine::model::table::JobId;

fn jobs_where(cluster: &Cluster, test: impl Fn(&Job) -> bool) -> BTreeSet<JobId> {
    cluster.jobs.iter().filter(|(_, job)| test(job)).map(|(id, _)| id).collect()
}

/// Checks that each of the queue's lists has exactly the jobs that belong in it.
pub fn check(cluster: &Cluster) {
    let queue = &cluster.queue;
    let waiting: BTreeSet<_> = queue.waiting.iter().map(|&(_, (_, id))| id).collect();
    assert_eq!(
        waiting,
        jobs_where(cluster, |job| job.running < job.spec.count && !job.spec.hold),
        "waiting jobs"
    );

    let pending: BTreeSet<_> = queue.pending.iter().copied().collect();
    assert_eq!(
        pending,
        jobs_where(cluster, |job| job.spec.hold && job.state.queued),
        "pending jobs"
    );

    let arriving: BTreeSet<_> = queue.arrivals.iter().map(|&(_, id)| id).collect();
    let is_to_come = |job: &Job| {
        job.spec.hold && job.spec.arrives.is_some_and(|arrival| arrival.now > cluster.now())
    };
    assert_eq!(arriving, jobs_where(cluster, is_to_come), "jobs that have yet to arrive");

    let limits = cluster.quotas.values().filter(|quota| quota.spec.is_enforced_by_queue()).count();
    assert_eq!(queue.quotas, limits as u64, "quotas that the queue enforces");
}

/// Whether a rule of the queue could be keeping the job from a node that has room for it.
pub fn may_hold_back(cluster: &Cluster, job: &Job) -> bool {
    let is_rival = |other: &Job| {
        other.name != job.name
            && other.spec.group == job.spec.group
            && other.running < other.spec.count
    };
    let keeps_order = cluster
        .groups
        .get(&job.spec.group)
        .is_some_and(|group| group.spec.queueing != Queueing::Greedy);
    let has_limits = cluster.catalog.schedulers.contains_key(&job.spec.group)
        || cluster.quotas.values().any(|quota| quota.spec.is_enforced_by_queue());
    let has_reservation =
        cluster.catalog.reservations.values().any(|reservation| reservation.to.now > cluster.now());
    (keeps_order && cluster.jobs.values().any(is_rival))
        || has_limits
        || has_reservation
        || job.spec.reservation.is_some()
}

/// Checks that no task which started since `before` runs into a reservation of its whole node,
/// unless its job names that reservation.
pub fn check_starts(before: &Cluster, after: &Cluster) {
    for (_, task) in after.tasks.iter().filter(|&(id, _)| !before.tasks.contains_key(id)) {
        let job = &after.jobs[task.job];
        let node = &after.nodes[task.node];
        let end = job
            .spec
            .estimate
            .or(job.spec.duration)
            .map_or(u64::MAX, |run_time| task.started + run_time);
        for (name, reservation) in &after.catalog.reservations {
            let keeps_node = reservation.nodes.contains(&node.name) && reservation.cores.is_none();
            let overlaps = task.started < reservation.to.now && reservation.from.now < end;
            let is_its_own = job.spec.reservation.as_ref() == Some(name);
            assert!(
                is_its_own || !(keeps_node && overlaps),
                "{} runs into {name} on {}",
                job.name,
                node.name
            );
        }
    }
}
