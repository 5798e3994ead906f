//! Where work would go, by looking at every node for every replica or task.

use std::collections::BTreeSet;

use crate::engine::invariants::rules::{Resident, Work, place, residents, rooms};
use crate::engine::invariants::sizes;
use crate::engine::invariants::sizes::SLOTS;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::domain::{Domain, Spread};
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::job::state::JobState;
use crate::engine::model::node::Mode;
use crate::engine::model::settings::Packing;
use crate::engine::model::table::NodeId;

/// Where the missing replicas of a domain would go, one at a time, with nothing preempted.
pub fn replica_nodes(cluster: &Cluster, domain: &Domain) -> Vec<NodeId> {
    let (work, mut residents, mut hosts) =
        (Work::Domain(&domain.name, &domain.spec), residents(cluster), domain.hosts.clone());
    let zone = |id: NodeId| place(&cluster.nodes[id], "zone");
    while (hosts.len() as u64) < domain.spec.replicas {
        let rooms = rooms(cluster, work, &residents);
        let leads = hosts.is_empty() && !domain.spec.read_only;
        let zones: BTreeSet<_> = rooms.iter().map(|&(id, _)| zone(id)).collect();
        let takes_every_zone = (hosts.len() + zones.len()) as u64 <= domain.spec.replicas;
        let merit = |&&(id, room): &&(NodeId, u128)| {
            let leaders =
                || cluster.domains.values().filter(|domain| domain.leader == Some(id)).count();
            let in_zone = || {
                rooms.iter().filter(|&&(other, _)| zone(other) == zone(id)).map(|&(_, room)| room)
            };
            let is_best_of_zone = || u128::from(in_zone().all(|other| other <= room));
            match (leads, domain.spec.spread) {
                (true, _) => (u128::MAX - leaders() as u128, room),
                (false, Spread::Zone) if takes_every_zone => (is_best_of_zone(), 0),
                (false, Spread::Zone) => (is_best_of_zone(), in_zone().sum()),
                (false, Spread::Node) => (0, room),
            }
        };
        let Some(&(best, _)) = rooms.iter().rev().max_by_key(merit) else { break };
        hosts.push(best);
        residents.push((work, best));
    }
    hosts.split_off(domain.hosts.len())
}

/// Where a job's next task would go, or each of its gang, with nothing preempted.
pub fn task_nodes(cluster: &Cluster, name: &str, spec: &JobSpec) -> Vec<NodeId> {
    let state = cluster.jobs.named(name).map_or(JobState::initial(), |job| &job.state);
    let (work, mut residents, mut nodes) =
        (Work::Job(name, spec, state), residents(cluster), Vec::new());
    for _ in 0..if spec.gang { spec.count } else { 1 } {
        let merit = |&(id, _): &(NodeId, u128)| {
            let (node, packing) = (&cluster.nodes[id], cluster.settings.packing);
            let held = residents
                .iter()
                .filter(|&&(_, host)| host == id)
                .map(|(work, _)| work.holds(cluster, node)[SLOTS]);
            let free = (sizes::capacity(cluster, node)[SLOTS]
                - sizes::reserved(node)[SLOTS]
                - held.sum::<u128>()) as i128;
            let cost = (packing == Packing::Cheapest)
                .then(|| sizes::cost(cluster, spec, node).unwrap_or(u128::MAX));
            (
                node.spec.mode == Mode::Mixed,
                cost,
                if packing == Packing::Pack { free } else { -free },
            )
        };
        let Some((best, _)) = rooms(cluster, work, &residents).into_iter().min_by_key(merit) else {
            break;
        };
        nodes.push(best);
        residents.push((work, best));
    }
    nodes
}

/// Whether some node would take one more if all that the work may preempt there were gone. A quota
/// is not preempted for.
pub fn could_preempt(cluster: &Cluster, work: Work<'_>) -> bool {
    let all = residents(cluster);
    let is_victim = |other: Work<'_>| {
        other.priority() < work.priority()
            && !work.keys().near.iter().any(|rule| other.is_in(&rule.work))
    };
    let is_capped = cluster.quotas.values().any(|quota| work.is_in(&quota.spec.of));
    let works_on = |id: NodeId| {
        let gone: Vec<_> =
            all.iter().filter(|&&(other, host)| host == id && is_victim(other)).collect();
        let stays = |&&(other, host): &&Resident<'_>| {
            !gone.iter().any(|(victim, _)| victim.is(other) && (host == id || other.is_gang()))
        };
        rooms(cluster, work, &all.iter().filter(stays).copied().collect::<Vec<_>>())
            .iter()
            .any(|&(node, _)| node == id)
    };
    work.keys().preempt && !is_capped && cluster.nodes.ids().any(works_on)
}
