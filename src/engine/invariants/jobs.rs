//! Checks that each job's counts match its running tasks, and that no job waits without a reason.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::invariants::scan::{could_preempt, task_nodes};
use crate::engine::invariants::work::Work;
use crate::engine::invariants::{queue, shares, sizes};
use crate::engine::model::job::Job;
use crate::engine::model::job::spec::{JobSpec, JobType};
use crate::engine::model::table::JobId;
use crate::engine::{Cluster, Name};

/// How many slots each user is running, for each type of job.
type UserSlots = BTreeMap<(Name, JobType), u64>;

pub fn check(cluster: &Cluster) {
    let specs = || cluster.jobs.values().map(|job| &job.spec);
    let all_tasks: u64 = specs().map(|spec| spec.count).sum();
    let held_tasks: u64 = specs().filter(|spec| spec.hold).map(|spec| spec.count).sum();
    assert_eq!(cluster.totals.tasks, all_tasks, "all tasks");
    assert_eq!(cluster.totals.held_tasks, held_tasks, "held tasks");

    let user_slots = user_slots(cluster);
    assert!(user_slots.iter().eq(cluster.user_slots.iter()), "the slots of each user");

    for (id, job) in cluster.jobs.iter() {
        check_tasks(cluster, id, job);
        let is_waiting = job.running < job.spec.count && !job.spec.hold;
        // The scan cannot place tasks that start together, and does not follow the queue's order.
        if is_waiting && !job.spec.together && !queue::may_hold_back(cluster, job) {
            assert!(
                has_reason_to_wait(cluster, job, &user_slots),
                "{} waits for no reason",
                job.name
            );
        }
    }
}

fn user_slots(cluster: &Cluster) -> UserSlots {
    let mut slots = UserSlots::new();
    for job in cluster.jobs.values().filter(|job| job.running > 0) {
        if let Some(user) = &job.spec.user {
            *slots.entry((user.clone(), job.spec.job_type)).or_default() +=
                job.running * sizes::slots(&job.spec);
        }
    }
    slots
}

fn check_tasks(cluster: &Cluster, id: JobId, job: &Job) {
    let Job { name, spec, .. } = job;
    let tasks: Vec<_> = cluster.tasks.values().filter(|task| task.job == id).collect();
    assert_eq!(tasks.len() as u64, job.running, "the running tasks of {name}");
    assert!(job.running <= spec.count, "{name} runs more tasks than it has");
    assert!(spec.count > 0, "{name} has no tasks");
    assert!(!spec.hold || job.running == 0, "{name} runs while it is held");
    for task in &tasks {
        assert_eq!(cluster.nodes[task.node].spec.group, spec.group, "the group of {name}");
        let has_time_left =
            spec.duration.is_none_or(|duration| task.started + duration > cluster.now());
        assert!(has_time_left, "a task of {name} should have ended");
    }
    if spec.gang && job.running > 0 {
        let nodes: BTreeSet<_> = tasks.iter().map(|task| task.node).collect();
        assert_eq!(nodes.len() as u64, spec.count, "gang {name} is not whole");
    }
}

/// Whether a user's limit, a share or a lack of nodes keeps the job's next task or gang waiting.
fn has_reason_to_wait(cluster: &Cluster, job: &Job, user_slots: &UserSlots) -> bool {
    let Job { name, spec, state, .. } = job;
    let tasks = if spec.gang { spec.count } else { 1 };
    let slots = sizes::slots(spec) * tasks;
    let is_at_share = job.consumer.is_some_and(|leaf| shares::is_at_share(cluster, leaf, slots));
    let has_nodes = task_nodes(cluster, name, spec).len() as u64 == tasks;
    let would_fit =
        has_nodes || (tasks == 1 && could_preempt(cluster, Work::Job(name, spec, state)));
    exceeds_user_limit(cluster, spec, user_slots, slots) || is_at_share || !would_fit
}

/// Whether `wanted` more slots would take the job's user over the limit for its type.
fn exceeds_user_limit(
    cluster: &Cluster,
    spec: &JobSpec,
    user_slots: &UserSlots,
    wanted: u64,
) -> bool {
    let limit = match spec.job_type {
        JobType::Authenticated => cluster.settings.authenticated,
        JobType::Anonymous => cluster.settings.anonymous,
        JobType::Asynchronous => cluster.settings.asynchronous,
    };
    let (Some(user), Some(limit)) = (&spec.user, limit) else { return false };
    let running = user_slots.get(&(user.clone(), spec.job_type)).copied().unwrap_or(0);
    running + wanted > limit
}
