//! Spreads the domains' leaders as evenly as possible over the replicas that exist.
//!
//! A *handover* makes another replica of a domain its leader. A chain of handovers passes one
//! leader from its first node to its last, and leaves the nodes between with as many as they had.
//! The spread is best, by the sum of squares, exactly when no chain leads from a node to one that
//! has at least two fewer leaders. So this looks for such chains, from the busiest node down.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, VecDeque};

use crate::engine::model::table::{DomainId, NodeId};
use crate::engine::{CancelToken, Cluster, Command};

/// For each node that a search has reached: the node and the domain of the handover that leads to
/// it. The start has none.
type Reached = HashMap<NodeId, Option<(NodeId, DomainId)>>;

struct LeaderSpread<'a> {
    cluster: &'a Cluster,
    leader_counts: HashMap<NodeId, u32>,
    /// The domains that each node leads, and that may get another leader.
    led_domains: HashMap<NodeId, BTreeSet<DomainId>>,
    /// The nodes from which no useful chain leads, whatever handovers come later, and the
    /// protected nodes.
    settled: HashSet<NodeId>,
}

impl LeaderSpread<'_> {
    /// Searches breadth first for a chain from `start` to a node that has at least two fewer
    /// leaders, and returns that node.
    fn find_chain(&self, start: NodeId, reached: &mut Reached) -> Option<NodeId> {
        reached.insert(start, None);
        let mut frontier = VecDeque::from([start]);
        while let Some(node) = frontier.pop_front() {
            for &domain in self.led_domains.get(&node).into_iter().flatten() {
                for &host in &self.cluster.domains[domain].hosts {
                    if self.settled.contains(&host) || reached.contains_key(&host) {
                        continue;
                    }
                    reached.insert(host, Some((node, domain)));
                    if self.leader_counts[&host] + 2 <= self.leader_counts[&start] {
                        return Some(host);
                    }
                    frontier.push_back(host);
                }
            }
        }
        None
    }
}

/// The domains whose leader should change, each with its new leader's node. Protected domains and
/// nodes are left as they are.
pub fn handovers(cluster: &Cluster, cancel: &CancelToken) -> BTreeMap<DomainId, NodeId> {
    let mut spread = LeaderSpread {
        cluster,
        leader_counts: cluster.nodes.iter().map(|(id, node)| (id, node.ledger.leaders)).collect(),
        led_domains: HashMap::new(),
        settled: cluster
            .nodes
            .iter()
            .filter(|(_, node)| node.spec.protected)
            .map(|(id, _)| id)
            .collect(),
    };
    for (id, domain) in cluster.domains.iter().filter(|(_, domain)| !domain.spec.protected) {
        if let Some(leader) = domain.leader {
            spread.led_domains.entry(leader).or_default().insert(id);
        }
    }

    let mut busiest: BinaryHeap<_> =
        spread.leader_counts.iter().map(|(&node, &count)| (count, Reverse(node))).collect();
    let mut new_leaders = BTreeMap::new();
    while let Some((count, Reverse(start))) = busiest.pop()
        && !cancel.is_cancelled()
    {
        // A node is pushed again whenever its count changes, so older entries are out of date.
        if count != spread.leader_counts[&start] || spread.settled.contains(&start) {
            continue;
        }
        let mut reached = Reached::new();
        let Some(end) = spread.find_chain(start, &mut reached) else {
            spread.settled.extend(reached.keys());
            continue;
        };
        let mut to = end;
        while let Some((from, domain)) = reached[&to] {
            spread.led_domains.entry(from).or_default().remove(&domain);
            spread.led_domains.entry(to).or_default().insert(domain);
            new_leaders.insert(domain, to);
            to = from;
        }
        for (node, count) in [(start, count - 1), (end, spread.leader_counts[&end] + 1)] {
            spread.leader_counts.insert(node, count);
            busiest.push((count, Reverse(node)));
        }
    }
    new_leaders.retain(|&domain, &mut node| cluster.domains[domain].leader != Some(node));
    new_leaders
}

/// The `promote` commands that make the [`handovers`].
pub fn promotions(cluster: &Cluster, cancel: &CancelToken) -> Vec<Command> {
    let promote = |(domain, node): (DomainId, NodeId)| Command::Promote {
        name: cluster.domains[domain].name.clone(),
        node: cluster.nodes[node].name.clone(),
    };
    handovers(cluster, cancel).into_iter().map(promote).collect()
}
