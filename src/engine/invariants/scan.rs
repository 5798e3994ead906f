//! Works out where work would be placed, by ranking every node for every replica or task. The
//! property tests compare the engine's indexed search with this.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::engine::Cluster;
use crate::engine::invariants::rules::rooms;
use crate::engine::invariants::sizes;
use crate::engine::invariants::sizes::SLOTS;
use crate::engine::invariants::work::{Work, place, residents, work_on};
use crate::engine::model::domain::{Domain, Spread};
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::job::state::JobState;
use crate::engine::model::node::{Mode, Node};
use crate::engine::model::settings::Packing;
use crate::engine::model::table::NodeId;

/// The nodes that the missing replicas of a domain would get, in order, with nothing preempted.
pub fn replica_nodes(cluster: &Cluster, domain: &Domain) -> Vec<NodeId> {
    let work = Work::Domain(&domain.name, &domain.spec);
    let mut residents = residents(cluster);
    let mut chosen = Vec::new();
    for placed in domain.hosts.len() as u64..domain.spec.replicas {
        let rooms = rooms(cluster, work, &residents);
        let Some(best) = best_for_replica(cluster, domain, placed, &rooms) else { break };
        chosen.push(best);
        residents.push((work, best));
    }
    chosen
}

/// The best of `rooms` for the next replica of a domain that has `placed` replicas. Among equals,
/// the first in file order wins.
fn best_for_replica(
    cluster: &Cluster,
    domain: &Domain,
    placed: u64,
    rooms: &[(NodeId, u128)],
) -> Option<NodeId> {
    let zone_of = |id: NodeId| place(&cluster.nodes[id], "zone");
    let zones: BTreeSet<_> = rooms.iter().map(|&(id, _)| zone_of(id)).collect();
    let takes_every_zone = placed + zones.len() as u64 <= domain.spec.replicas;
    let is_leader = placed == 0 && !domain.spec.read_only;

    // The node with the lowest penalty wins, and then the one with the most room.
    let rank = |&&(id, room): &&(NodeId, u128)| {
        if is_leader {
            let leaders = cluster.domains.values().filter(|other| other.leader == Some(id)).count();
            return (leaders, Reverse(room));
        }
        if domain.spec.spread == Spread::Node {
            return (0, Reverse(room));
        }
        // Only the roomiest node of each zone competes, with the room of its whole zone.
        let zone_rooms = rooms
            .iter()
            .filter(|&&(other, _)| zone_of(other) == zone_of(id))
            .map(|&(_, room)| room);
        let is_beaten_in_zone = zone_rooms.clone().any(|other| other > room);
        let zone_room = if takes_every_zone { 0 } else { zone_rooms.sum() };
        (usize::from(is_beaten_in_zone), Reverse(zone_room))
    };
    rooms.iter().min_by_key(rank).map(|&(id, _)| id)
}

/// The node that a job's next task would get, or the nodes of its gang, with nothing preempted.
pub fn task_nodes(cluster: &Cluster, name: &str, spec: &JobSpec) -> Vec<NodeId> {
    let state = cluster.jobs.named(name).map_or(JobState::initial(), |job| &job.state);
    let work = Work::Job(name, spec, state);
    let tasks = if spec.gang { spec.count } else { 1 };
    let mut residents = residents(cluster);
    let mut chosen = Vec::new();
    for _ in 0..tasks {
        let passing = rooms(cluster, work, &residents).into_iter().map(|(id, _)| id);
        let rank =
            |&id: &NodeId| task_rank(cluster, spec, &cluster.nodes[id], &work_on(&residents, id));
        let Some(best) = passing.min_by_key(rank) else { break };
        chosen.push(best);
        residents.push((work, best));
    }
    chosen
}

/// How well a node suits a task. Lower is better, field by field.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct TaskRank {
    /// A node that is set aside for the task's type comes before a mixed one.
    is_mixed: bool,
    cost: u128,
    /// The free slots under `pack`, and otherwise their negative.
    slots: i128,
}

fn task_rank(cluster: &Cluster, spec: &JobSpec, node: &Node, hosted: &[Work<'_>]) -> TaskRank {
    let packing = cluster.settings.packing;
    let held: u128 = hosted.iter().map(|work| work.holds(cluster, node)[SLOTS]).sum();
    let free =
        (sizes::capacity(cluster, node)[SLOTS] - sizes::reserved(node)[SLOTS] - held) as i128;
    let cost = if packing == Packing::Cheapest {
        sizes::cost(cluster, spec, node).unwrap_or(u128::MAX)
    } else {
        0
    };
    TaskRank {
        is_mixed: node.spec.mode == Mode::Mixed,
        cost,
        slots: if packing == Packing::Pack { free } else { -free },
    }
}

/// Whether some node would take one more replica or task if everything that the work may preempt
/// there were gone. Work under a quota is not judged, and gives false.
pub fn could_preempt(cluster: &Cluster, work: Work<'_>) -> bool {
    let has_quota = cluster.quotas.values().any(|quota| work.is_selected_by(&quota.spec.of));
    if !work.keys().preempt || has_quota {
        return false;
    }
    let may_preempt = |other: Work<'_>| {
        let must_be_near = work.keys().near.iter().any(|rule| other.is_selected_by(&rule.work));
        other.priority() < work.priority() && !must_be_near
    };
    let residents = residents(cluster);
    cluster.nodes.ids().any(|id| {
        let mut victims = work_on(&residents, id);
        victims.retain(|&other| may_preempt(other));
        let mut remaining = residents.clone();
        remaining.retain(|&(other, host)| {
            // A gang leaves all of its nodes together.
            let is_victim = victims.iter().any(|victim| victim.is_same(other));
            !(is_victim && (host == id || other.is_gang()))
        });
        rooms(cluster, work, &remaining).iter().any(|&(node, _)| node == id)
    })
}
