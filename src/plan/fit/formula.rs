//! Works out how many copies fit from the room on each node, without placing them. That is only
//! right where copies do not affect each other, except by using up room.

use std::collections::BTreeMap;

use crate::engine::model::domain::{Domain, Spread};
use crate::engine::model::job::Job;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::ledger::Sum;
use crate::engine::model::shares::pool::PoolRule;
use crate::engine::model::shortage::OwnedAsk;
use crate::engine::model::units::{Bytes, Milli, narrow};
use crate::engine::place::room::Room;
use crate::engine::{CancelToken, Cluster, Name, Refusal};
use crate::plan::fit::Fit;
use crate::plan::fit::limit::{limit_of_refusal, limit_on_nodes};
use crate::plan::search::largest;

/// Whether placing a copy does more than use up room on its nodes: it changes what other nodes
/// take, preempts, or lets waiting work in.
pub(super) fn has_side_effects(cluster: &Cluster, need: &OwnedAsk) -> bool {
    let lets_others_in = cluster.may_be_counted(need.ask()) && cluster.has_waiting_near_or_even();
    need.placer(cluster).is_coupled() || need.ask().work.preempt || lets_others_in
}

/// Whether a new replica may shrink the group's share pool. Tasks are then reclaimed, which leaves
/// room for more replicas.
fn may_reclaim_tasks(cluster: &Cluster, group: &Name) -> bool {
    let Some(group) = cluster.groups.get(group) else { return false };
    let shrinks_pool = cluster.settings.replica_slots > 0 || group.spec.pool != PoolRule::Slots;
    let has_running_tasks = group.roots.iter().any(|&root| cluster.consumers[root].used > 0);
    shrinks_pool && group.spec.reclaim && has_running_tasks
}

/// Each place, a node or a zone, takes at most one replica of each domain. So `k` domains fit if `Σ
/// min(room, k) ≥ k × replicas` over the places. The engine's order of placement always reaches the
/// largest such `k`.
fn count_domains(cluster: &Cluster, need: &OwnedAsk, domain: &Domain) -> Fit {
    if let Err(refusal) = cluster.admit_domain(domain) {
        return Fit::of(0, limit_of_refusal(&refusal));
    }
    let placer = need.placer(cluster);
    let mut room_by_place = BTreeMap::<_, u64>::new();
    for (_, node) in cluster.nodes_of(need.group()) {
        let place = if domain.spec.spread == Spread::Zone { node.zone() } else { node.own_place() };
        let room = room_by_place.entry(place).or_default();
        *room = room.saturating_add(placer.room(node).count);
    }
    let rooms: Vec<u64> = room_by_place.into_values().collect();
    let mut fit = |domains: u64| {
        let usable: u128 = rooms.iter().map(|&room| u128::from(room.min(domains))).sum();
        usable >= u128::from(domains) * u128::from(domain.spec.replicas)
    };
    let count = largest(0, Room::UNLIMITED.count, &mut fit).unwrap_or(0);
    if count == Room::UNLIMITED.count {
        Fit::unlimited()
    } else {
        Fit::of(count, limit_on_nodes(cluster, need, &placer, count))
    }
}

/// The tasks that the nodes have room for.
pub(super) struct TaskRoom {
    tasks: u64,
    /// The cores and memory that those nodes have left once they hold the tasks.
    pub stranded: (Milli, Bytes),
}

pub(super) fn task_room(cluster: &Cluster, need: &OwnedAsk) -> TaskRoom {
    let placer = need.placer(cluster);
    let mut tasks = 0;
    let mut left = Sum::default();
    for (_, node) in cluster.nodes_of(need.group()) {
        let room = placer.room(node);
        // A node that no resource limits is one that a rule keeps the work off.
        if room.limiting_resource.is_some() {
            let (holds, free) = (placer.size_on(node), node.free());
            tasks += room.count;
            left.threads += u128::from(free.all.threads.max(0) as u64 - room.count * holds.threads);
            left.memory += u128::from(free.ram.max(0) as u64 - room.count * holds.memory);
        }
    }
    TaskRoom { tasks, stranded: (narrow(left.threads), narrow(left.memory)) }
}

/// The lowest of three limits: the user's, the share's, and the nodes'. `share_room` is how many
/// tasks the job's consumer may start.
fn count_jobs(cluster: &Cluster, need: &OwnedAsk, spec: &JobSpec, share_room: Option<u64>) -> Fit {
    let TaskRoom { tasks, stranded } = task_room(cluster, need);
    let by_nodes = tasks / spec.count;
    let user_room = cluster.user_cap(spec).and_then(|cap| cap.room(spec.task_slots()));
    // Of equal limits, the one is named that a task is tested against first.
    let limits = [(user_room, "user_limit"), (share_room, "over_share")];
    let jobs_by_limit =
        limits.into_iter().filter_map(|(room, code)| Some((room? / spec.count, code)));
    let fit = match jobs_by_limit.min_by_key(|&(count, _)| count) {
        Some((count, code)) if count <= by_nodes => Fit::of(count, code),
        _ => Fit::of(by_nodes, limit_on_nodes(cluster, need, &need.placer(cluster), u64::MAX)),
    };
    Fit { stranded: Some(stranded), ..fit }
}

/// For a group whose queue plans ahead, and so may keep free room for other jobs.
fn count_jobs_in_queue(
    cluster: &Cluster,
    need: &OwnedAsk,
    spec: &JobSpec,
    cancel: &CancelToken,
) -> Result<Option<Fit>, Refusal> {
    let consumer =
        if spec.consumer.is_some() { cluster.leaf_consumer_of(need.name(), spec)? } else { None };
    let has_share = consumer.is_some() && cluster.scheduler(&spec.group).is_none();
    let tasks_are_independent = !spec.gang && !spec.together && spec.sbatch().is_none();
    if !tasks_are_independent || has_share || has_side_effects(cluster, need) {
        return Ok(None);
    }
    let arriving_now = JobSpec { arrives: Some(cluster.settings.clock), ..spec.clone() };
    let job = Job::new_unstarted(need.name().clone(), arriving_now, consumer);
    let by_nodes = count_jobs(cluster, need, spec, None);
    let (tasks, limited_by) = cluster.room_in_queue(&job, cancel);
    let by_queue = tasks / spec.count;
    Ok(Some(match limited_by {
        Some(code) if Some(by_queue) < by_nodes.count => Fit::of(by_queue, code),
        _ => by_nodes,
    }))
}

/// How many copies of a domain or job fit. `None` if no formula applies, so that only placing them
/// one by one can tell.
pub(super) fn count_by_formula(
    cluster: &Cluster,
    need: &OwnedAsk,
    cancel: &CancelToken,
) -> Result<Option<Fit>, Refusal> {
    match need {
        OwnedAsk::Replica(domain) => {
            if has_side_effects(cluster, need) {
                return Ok(None);
            }
            let fit = count_domains(cluster, need, domain);
            let is_exact = fit.count.is_none() || !may_reclaim_tasks(cluster, need.group());
            Ok(is_exact.then_some(fit))
        }
        OwnedAsk::Task(_, spec) if cluster.schedules_ahead(&spec.group) => {
            count_jobs_in_queue(cluster, need, spec, cancel)
        }
        OwnedAsk::Task(name, spec) => {
            let has_formula = !spec.gang && !has_side_effects(cluster, need);
            if spec.consumer.is_none() {
                return Ok(has_formula.then(|| count_jobs(cluster, need, spec, None)));
            }
            match cluster.leaf_consumer_of(name, spec)? {
                Some(leaf) if has_formula => {
                    let share_room = cluster.share_room(leaf, spec.task_slots());
                    Ok(share_room.map(|room| count_jobs(cluster, need, spec, Some(room))))
                }
                _ => Ok(None),
            }
        }
    }
}
