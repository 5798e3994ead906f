//! Making room on the nodes that there are: moving replicas, idling domains, and reopening nodes.

use std::cmp::Reverse;

use super::{Attempt, MOST_STEPS, Remedy, Trial};
use crate::engine::command::{DomainVerb, NodeVerb};
use crate::engine::diagnosis::{Cause, Need, Scope, Shortage};
use crate::engine::domains::Domain;
use crate::engine::ledger::{Amounts, Resource};
use crate::engine::node::{Node, NodeState};
use crate::engine::settings::Keyword;
use crate::engine::table::{DomainId, NodeId};
use crate::engine::units::Fraction;
use crate::engine::{Cluster, Command, Refusal};

/// How many of the nodes that come closest are looked into.
const NODES_TRIED: usize = 8;

/// The nodes that fail only for want of resources, with what each lacks, closest first.
fn near_misses(shortage: &Shortage) -> Vec<(NodeId, Amounts)> {
    let lack = |node: &Node, causes: Vec<Cause>| {
        let mut lacks = Amounts::default();
        for cause in &causes {
            let &Cause::Short { resource, need, free } = cause else { return None };
            // Where `free` was cut off at 0, more is lacking than it shows; a later round then finds the rest.
            lacks[resource] = need.saturating_sub(free).max(1);
        }
        let worst = Resource::ALL.iter().map(|&r| Fraction::new(lacks[r], node.capacity[r])).max()?;
        (!causes.is_empty() && worst <= Fraction::new(1, 1) && !node.spec.protected).then_some((worst, lacks))
    };
    let in_scope = shortage.diagnose().filter(|&(id, ..)| shortage.in_scope(id));
    let mut misses: Vec<_> =
        in_scope.filter_map(|(id, node, causes)| lack(node, causes).map(|(worst, lacks)| (worst, id, lacks))).collect();
    misses.sort_unstable_by_key(|&(worst, id, _)| (worst, id));
    misses.into_iter().take(NODES_TRIED).map(|(_, id, lacks)| (id, lacks)).collect()
}

/// Few residents whose leaving frees `lacks`: the least important that is enough alone, or else the one that frees most.
fn evictees(
    cluster: &Cluster,
    node: NodeId,
    mut lacks: Amounts,
    may_leave: impl Fn(&Domain) -> bool,
) -> Option<Vec<DomainId>> {
    let mut residents: Vec<_> = cluster
        .domains_on(node)
        .filter(|&id| !cluster.domains[id].spec.protected && may_leave(&cluster.domains[id]))
        .collect();
    let holds = |id: DomainId| cluster.domains[id].spec.holds(&cluster.nodes[node], &cluster.settings);
    let mut chosen = Vec::new();
    while lacks != Amounts::default() && chosen.len() < MOST_STEPS {
        let covered = |id| {
            Resource::ALL
                .iter()
                .filter(|&&r| lacks[r] > 0)
                .map(|&r| Fraction::new(holds(id)[r].min(lacks[r]), lacks[r]).of(1 << 20))
                .sum::<u64>()
        };
        let weight = |id| (cluster.domains[id].hosts.len(), holds(id).memory);
        let at = (0..residents.len())
            .filter(|&at| covered(residents[at]) > 0)
            .min_by_key(|&at| (Reverse(covered(residents[at])), weight(residents[at])))?;
        let id = residents.remove(at);
        lacks = Amounts::from_fn(|r| lacks[r].saturating_sub(holds(id)[r]));
        chosen.push(id);
    }
    Some(chosen)
}

/// The node for one replica that leaves `from`, best first, avoiding what the request itself needs where it can.
fn destination(cluster: &Cluster, id: DomainId, from: NodeId, shortage: &Shortage) -> Option<NodeId> {
    let domain = &cluster.domains[id];
    let (mut replica, placer) = (cluster.replica_placer(domain), shortage.need.placer(cluster));
    replica.vacate(from);
    let open = |&(id, node): &(NodeId, &Node)| {
        id != from && !node.spec.protected && shortage.at.nodes.get(id).is_some_and(Node::is_up)
    };
    let rooms =
        cluster.nodes_of(&domain.spec.group).filter(open).map(|(id, node)| (id, node, replica.room(node).count));
    let best = rooms
        .filter(|&(.., room)| room > 0)
        .min_by_key(|&(id, node, room)| (placer.room(node).count == 1, Reverse(room), id));
    best.map(|(id, ..)| id)
}

fn move_command(cluster: &Cluster, id: DomainId, from: NodeId, to: NodeId) -> Command {
    Command::Move {
        name: cluster.domains[id].name.clone(),
        from: cluster.nodes[from].name.clone(),
        to: cluster.nodes[to].name.clone(),
    }
}

/// Moves the replica that cannot grow where it stands to a node where it can.
pub(super) fn move_grower(cluster: &Cluster, shortage: &Shortage) -> Option<Vec<Command>> {
    let (Scope::InPlace(..), Need::Replica(grown)) = (&shortage.scope, &shortage.need) else { return None };
    let (from, ..) = shortage.diagnose().find(|(.., causes)| !causes.is_empty())?;
    let mut replica = cluster.replica_placer(grown);
    replica.vacate(from);
    let rooms = cluster.nodes_of(&grown.spec.group).filter(|&(id, node)| id != from && !node.spec.protected);
    let (_, to) =
        rooms.map(|(id, node)| (Reverse(replica.room(node).count), id)).min().filter(|(Reverse(room), _)| *room > 0)?;
    Some(vec![move_command(cluster, cluster.domains.id(&grown.name)?, from, to)])
}

impl Trial<'_> {
    /// Whether a step may act on this domain: not if it is what the request is about.
    fn is_bystander(&self, domain: &Domain, shortage: &Shortage) -> bool {
        matches!(shortage.need, Need::Task(..))
            || matches!(self.request, Command::Node { .. })
            || domain.name != *shortage.need.name()
    }

    pub(super) fn move_replicas(&self) -> Vec<Attempt> {
        let steps = self.step_by_step(|cluster, shortage| {
            let clear = |(node, lacks): (NodeId, Amounts)| {
                let target = |domain: &Domain| destination(cluster, cluster.domains.id(&domain.name)?, node, shortage);
                // A place to go costs a scan of the nodes, so it is sought only for the residents that are chosen.
                let mut stuck = Vec::new();
                while stuck.len() < NODES_TRIED {
                    let id = *evictees(cluster, node, lacks, |domain| {
                        self.is_bystander(domain, shortage) && !stuck.contains(&domain.name)
                    })?
                    .first()?;
                    match target(&cluster.domains[id]) {
                        Some(to) => return Some(vec![move_command(cluster, id, node, to)]),
                        None => stuck.push(cluster.domains[id].name.clone()),
                    }
                }
                None
            };
            move_grower(cluster, shortage).or_else(|| near_misses(shortage).into_iter().find_map(clear))
        });
        self.before_request(Remedy::Move, steps)
    }

    pub(super) fn idle_domains(&self) -> Vec<Attempt> {
        let steps = self.step_by_step(|cluster, shortage| {
            let ways = near_misses(shortage).into_iter().filter_map(|(node, lacks)| {
                evictees(cluster, node, lacks, |domain| self.is_bystander(domain, shortage))
            });
            let fewest = ways
                .min_by_key(|ids| (ids.len(), ids.iter().map(|&id| cluster.domains[id].hosts.len()).sum::<usize>()));
            // On a drain, what has nowhere to go can itself stand down.
            let itself = || {
                cluster
                    .domains
                    .id(shortage.need.name())
                    .filter(|_| matches!((self.request, &shortage.need), (Command::Node { .. }, Need::Replica(_))))
            };
            let ids = fewest.or_else(|| Some(vec![itself()?]))?;
            Some(ids.into_iter().map(|id| Command::domain(DomainVerb::Idle, &cluster.domains[id].name)).collect())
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
            let all = self.cluster.nodes_of(group).filter_map(|(_, node)| reopen(node)).take(MOST_STEPS);
            return self.before_request(Remedy::Reopen, Some(all.collect()));
        }
        let steps = self.step_by_step(|cluster, shortage| {
            let only_closed = |causes: &[Cause]| matches!(causes, [Cause::Cordoned | Cause::Down]);
            let closed = shortage.diagnose().filter(|(id, _, causes)| only_closed(causes) && shortage.in_scope(*id));
            // The state before the request counts: a drain has cordoned its own node by now.
            let steps =
                closed.filter_map(|(id, _, causes)| Some((causes == [Cause::Down], reopen(cluster.nodes.get(id)?)?)));
            steps.min_by_key(|&(is_down, _)| is_down).map(|(_, step)| vec![step])
        });
        self.before_request(Remedy::Reopen, steps)
    }
}
