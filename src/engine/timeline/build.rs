//! Builds the timeline of one node from its running tasks and its reservations.

use crate::engine::model::job::Task;
use crate::engine::model::node::Node;
use crate::engine::model::reservation::ReservationSpec;
use crate::engine::model::slurm::tenants::Tenant;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::Time;
use crate::engine::timeline::figures::{
    THREADS, free_figures, reserved_figures, task_figures, whole_node_figures,
};
use crate::engine::timeline::node::{NEVER, NodeTimeline};
use crate::engine::{Cluster, Name};

/// The node's timeline as the jobs in the reservation `viewer` see it, or as the jobs outside all
/// reservations do.
pub(super) fn build_node_timeline(
    cluster: &Cluster,
    id: NodeId,
    viewer: Option<&Name>,
) -> NodeTimeline {
    let node = &cluster.nodes[id];
    let now = cluster.now();
    let own_reservation = reservation_named(cluster, node, viewer);

    let mut free = free_without_tasks(cluster, id);
    if let Some(cores) = own_reservation.and_then(|reservation| reservation.cores_on(node)) {
        free[THREADS] = free[THREADS].min(cores as i64);
    }
    let mut timeline = NodeTimeline::new(now, free);
    if let Some(tenant) = Tenant::unlisted_on(node) {
        timeline.tenants.add(tenant, NEVER);
    }

    for task in cluster.tasks_on(id).map(|task| cluster.tasks[&task]) {
        let (end, held) = task_hold(cluster, task, viewer);
        timeline.hold(now, end, &held);
        if cluster.has_slurm() {
            let job = &cluster.jobs[task.job];
            timeline.tenants.add(Tenant::of(cluster, &job.spec, job.on()), end);
        }
    }

    for (name, reservation) in cluster.reservations_on(node) {
        // The cores of two reservations do not overlap, so only a reservation of the whole node is
        // in the way of another.
        let is_in_the_way = viewer.is_none() || reservation.cores_on(node).is_none();
        if Some(name) != viewer && is_in_the_way {
            timeline.hold(
                reservation.from.now,
                reservation.end(),
                &reserved_figures(reservation, node),
            );
        }
    }

    // A job in a reservation can use the node only while that reservation has it.
    if viewer.is_some() {
        let open = own_reservation
            .map_or(Time::MAX..Time::MAX, |reservation| reservation.from.now..reservation.end());
        let whole_node = whole_node_figures(node);
        timeline.hold(now, open.start, &whole_node);
        timeline.hold(open.end, Time::MAX, &whole_node);
    }
    timeline
}

fn reservation_named<'a>(
    cluster: &'a Cluster,
    node: &'a Node,
    wanted: Option<&Name>,
) -> Option<&'a ReservationSpec> {
    let found = cluster.reservations_on(node).find(|&(name, _)| Some(name) == wanted);
    found.map(|(_, reservation)| reservation)
}

/// When a running task is expected to end, and the resources that it keeps until then from the jobs
/// in the reservation `viewer`.
pub(super) fn task_hold(cluster: &Cluster, task: Task, viewer: Option<&Name>) -> (Time, Vec<u64>) {
    let node = &cluster.nodes[task.node];
    let job = &cluster.jobs[task.job];
    let mut held = task_figures(cluster, job, node);
    // A reservation of some cores splits the node's cores in two, and a task takes none from the
    // other side.
    let task_reservation = job.spec.reservation.as_ref();
    let is_split = reservation_named(cluster, node, task_reservation)
        .or(reservation_named(cluster, node, viewer))
        .is_some_and(|reservation| reservation.cores_on(node).is_some());
    if is_split && task_reservation != viewer {
        held[THREADS] = 0;
    }
    // A task that has outrun its estimate may end at any moment.
    let end = job
        .spec
        .expected_run_time()
        .map_or(NEVER, |expected| (task.started + expected).max(cluster.now() + 1));
    (end, held)
}

/// The resources that will be free once all the tasks on the node have ended.
fn free_without_tasks(cluster: &Cluster, id: NodeId) -> Vec<i64> {
    let node = &cluster.nodes[id];
    let mut free = free_figures(node);
    for task in cluster.tasks_on(id) {
        let job = &cluster.jobs[cluster.tasks[&task].job];
        for (free, held) in free.iter_mut().zip(task_figures(cluster, job, node)) {
            *free = free.saturating_add_unsigned(held);
        }
    }
    free
}
