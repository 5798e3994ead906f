//! Making room on the nodes that there are: moving replicas and services, idling domains, and
//! reopening nodes.

use std::cmp::Reverse;

use crate::engine::command::{DomainVerb, NodeVerb};
use crate::engine::diagnosis::{Cause, Need, Scope, Shortage};
use crate::engine::domains::DomainSpec;
use crate::engine::node::{Node, NodeState};
use crate::engine::place::{Placer, WorkId};
use crate::engine::table::NodeId;
use crate::engine::units::Fraction;
use crate::engine::{CancelToken, Cluster, Command, Refusal};
use crate::plan::fixes::{Attempt, MOST_STEPS, Remedy, Trial};
use crate::plan::search::{Move, commands_for};

/// How many of the nodes that come closest are looked into.
const NODES_TRIED: usize = 8;

pub(super) fn may_idle(spec: &DomainSpec) -> bool {
    !spec.protected && spec.work.must_keep(spec.replicas) == 0
}

/// How much of what the node has it would have to give up.
fn gap(node: &Node, cause: &Cause) -> Fraction {
    let lacks = cause.need_and_free().map_or(0, |(need, free)| need.saturating_sub(free).max(1));
    match cause {
        Cause::Short { resource, .. } => Fraction::new(lacks, node.capacity[*resource]),
        other => Fraction::new(lacks, node.usage_of(other.code()).1),
    }
}

/// The nodes that fail only for what is on them, each with its causes, closest first.
fn near_misses(shortage: &Shortage) -> Vec<(NodeId, Vec<Cause>)> {
    let miss = |(id, node, causes): (NodeId, &Node, Vec<Cause>)| {
        let worst = causes.iter().map(|cause| gap(node, cause)).max()?;
        let is_open = shortage.in_scope(id)
            && !node.spec.keeps_its_work()
            && causes.iter().all(Cause::yields_to_eviction);
        (is_open && worst <= Fraction::new(1, 1)).then_some((worst, id, causes))
    };
    let mut misses: Vec<_> = shortage.diagnose().filter_map(miss).collect();
    misses.sort_unstable_by_key(|&(worst, id, _)| (worst, id));
    misses.into_iter().take(NODES_TRIED).map(|(_, id, causes)| (id, causes)).collect()
}

/// The fewest and least important of a node's residents whose leaving would cure its causes, the
/// largest first. `cluster` is as it was before the request.
fn evictees(
    cluster: &Cluster,
    shortage: &Shortage,
    (node, causes): &(NodeId, Vec<Cause>),
    may_leave: impl Fn(WorkId) -> bool,
) -> Option<Vec<WorkId>> {
    let at = &shortage.at;
    let (work, memory) = (
        |resident| at.locate(resident).0,
        |id| at.ask(id).holds(&at.nodes[*node], &at.settings).memory,
    );
    let was_there =
        |&resident: &_| cluster.has_work(work(resident)) && cluster.has_resident(resident);
    let candidates = at
        .residents_on(*node)
        .filter(was_there)
        .filter(|&resident| may_leave(work(resident)))
        .collect();
    let matters = |cause: &Cause| causes.iter().any(|other| other.code() == cause.code());
    let leaving = shortage.placer().least_to_leave(
        at.nodes[*node].clone(),
        candidates,
        matters,
        |leaving| {
            let sum = |figure: &dyn Fn(WorkId) -> u64| {
                leaving.iter().map(|&one| u128::from(figure(work(one)))).sum::<u128>()
            };
            (leaving.len(), sum(&|id| at.strength(id).0), sum(&memory), leaving.to_vec())
        },
    )?;
    let mut ids: Vec<_> = leaving.into_iter().map(work).collect();
    ids.sort_by_key(|&id| (Reverse(memory(id)), id));
    Some(ids)
}

/// The node for one replica or task that leaves `from`, best first, avoiding what the request
/// itself needs where it can.
fn destination(cluster: &Cluster, id: WorkId, from: NodeId, shortage: &Shortage) -> Option<NodeId> {
    let (mut mover, placer) =
        (Placer::new(cluster, cluster.ask(id)), shortage.need.placer(cluster));
    mover.vacate(from);
    let open = |&(id, node): &(NodeId, &Node)| {
        id != from && !node.spec.protected && shortage.at.nodes.get(id).is_some_and(Node::is_up)
    };
    let rooms = cluster
        .nodes_of(cluster.ask(id).group)
        .filter(open)
        .map(|(id, node)| (id, node, mover.room(node).count));
    let best = rooms
        .filter(|&(.., room)| room > 0)
        .min_by_key(|&(id, node, room)| (placer.room(node).count == 1, Reverse(room), id));
    best.map(|(id, ..)| id)
}

/// Moves the replica or task that cannot grow where it stands to a node where it can.
pub(super) fn move_grower(
    cluster: &Cluster,
    shortage: &Shortage,
    cancel: &CancelToken,
) -> Option<Vec<Command>> {
    let Scope::InPlace { hosts, failing } = &shortage.scope else { return None };
    let (&from, mut grown) = (failing.keys().next()?, shortage.need.placer(cluster));
    grown.vacate(from);
    // Its other tasks on the target will have grown too.
    let room = |id, node: &Node| {
        grown
            .room(node)
            .count
            .saturating_sub(hosts.iter().filter(|&&host| host == id).count() as u64)
    };
    let others = cluster
        .nodes_of(shortage.need.group())
        .filter(|&(id, node)| id != from && !node.spec.protected);
    let (_, to) = others
        .map(|(id, node)| (Reverse(room(id, node)), id))
        .min()
        .filter(|(Reverse(room), _)| *room > 0)?;
    let step = Move { work: shortage.need.id(cluster)?, from, to };
    commands_for(cluster, &[step], &|_, Move { to, .. }| room(to, &cluster.nodes[to]) > 0, cancel)
}

impl Trial<'_> {
    /// Whether a step may act on this work: not if it is what the request is about.
    fn is_bystander(&self, id: WorkId, shortage: &Shortage) -> bool {
        matches!(self.request, Command::Node { .. }) || shortage.need.id(&shortage.at) != Some(id)
    }

    /// A move that brings the node which is closest to taking the work closer. This knows every
    /// rule, but no chains.
    pub(super) fn move_one(&self, cluster: &Cluster, shortage: &Shortage) -> Option<Vec<Command>> {
        let clear = |miss: (NodeId, Vec<Cause>)| {
            // A place to go costs a scan of the nodes, so it is sought only for the residents that
            // are chosen.
            let mut stuck = Vec::new();
            while stuck.len() < NODES_TRIED {
                let may_leave = |id| {
                    cluster.may_move(id) && self.is_bystander(id, shortage) && !stuck.contains(&id)
                };
                let work = *evictees(cluster, shortage, &miss, may_leave)?.first()?;
                let step = destination(cluster, work, miss.0, shortage).map(|to| Move {
                    work,
                    from: miss.0,
                    to,
                });
                let takes_room = |after: &Cluster, Move { to, .. }| {
                    let room = |cluster: &Cluster| {
                        shortage.need.placer(cluster).room(&cluster.nodes[to]).count
                    };
                    room(after) < room(cluster)
                };
                match step.and_then(|step| {
                    commands_for(
                        cluster,
                        &[step],
                        &|after, step| !takes_room(after, step),
                        self.cancel,
                    )
                }) {
                    Some(steps) => return Some(steps),
                    None => stuck.push(work),
                }
            }
            None
        };
        move_grower(cluster, shortage, self.cancel)
            .or_else(|| near_misses(shortage).into_iter().find_map(clear))
    }

    pub(super) fn idle_domains(&self) -> Vec<Attempt> {
        let steps = self.step_by_step(|cluster, shortage| {
            let may_leave = |id| {
                matches!(id, WorkId::Domain(id) if may_idle(&cluster.domains[id].spec))
                    && self.is_bystander(id, shortage)
            };
            let misses = near_misses(shortage);
            let ways =
                misses.iter().filter_map(|miss| evictees(cluster, shortage, miss, may_leave));
            let fewest = ways.min_by_key(|ids| {
                (ids.len(), ids.iter().map(|&id| cluster.strength(id).0).sum::<u64>())
            });
            // On a drain, what has nowhere to go can itself stand down.
            let is_drained =
                matches!((self.request, &shortage.need), (Command::Node { .. }, Need::Replica(_)));
            let ids =
                fewest.or_else(|| Some(vec![shortage.need.id(cluster).filter(|_| is_drained)?]))?;
            Some(
                ids.into_iter()
                    .map(|id| Command::domain(DomainVerb::Idle, cluster.work_name(id)))
                    .collect(),
            )
        });
        self.before_request(Remedy::Idle, steps)
    }

    pub(super) fn reopen_nodes(&self) -> Vec<Attempt> {
        let reopen = |node: &Node| match node.spec.state {
            _ if node.spec.protected => None,
            NodeState::Up => None,
            NodeState::Cordoned => Some(Command::node(NodeVerb::Uncordon, &node.name)),
            NodeState::Down => Some(Command::node(NodeVerb::Recover, &node.name)),
        };
        if let Refusal::OverShare { group, .. } = self.refusal {
            let all =
                self.cluster.nodes_of(group).filter_map(|(_, node)| reopen(node)).take(MOST_STEPS);
            return self.before_request(Remedy::Reopen, Some(all.collect()));
        }
        let steps = self.step_by_step(|cluster, shortage| {
            let only_closed = |causes: &[Cause]| matches!(causes, [Cause::Cordoned | Cause::Down]);
            let closed = shortage
                .diagnose()
                .filter(|(id, _, causes)| only_closed(causes) && shortage.in_scope(*id));
            // The state before the request counts: a drain has cordoned its own node by now.
            let steps = closed.filter_map(|(id, _, causes)| {
                Some((causes == [Cause::Down], reopen(cluster.nodes.get(id)?)?))
            });
            steps.min_by_key(|&(is_down, _)| is_down).map(|(_, step)| vec![step])
        });
        self.before_request(Remedy::Reopen, steps)
    }
}
