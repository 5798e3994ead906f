//! The best spread of leaders over the replicas that exist.
//!
//! The sum of squares of leaders per node is least exactly when no chain of handovers leads from a
//! node to one with at least two fewer, so this looks for such chains from the busiest node down.

use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, VecDeque};

use crate::engine::table::{DomainId, NodeId};
use crate::engine::{CancelToken, Cluster};

/// The domains whose leader should change, and to where. Protected domains and nodes are left as
/// they are.
pub fn handovers(cluster: &Cluster, cancel: &CancelToken) -> BTreeMap<DomainId, NodeId> {
    let mut load: HashMap<NodeId, u32> =
        cluster.nodes.iter().map(|(id, node)| (id, node.ledger.leaders)).collect();
    let mut led: HashMap<NodeId, BTreeSet<DomainId>> = HashMap::new();
    for (id, domain) in cluster.domains.iter().filter(|(_, domain)| !domain.spec.protected) {
        if let Some(leader) = domain.leader {
            led.entry(leader).or_default().insert(id);
        }
    }
    // No chain from a settled node leads anywhere lighter, and later handovers cannot change that.
    let mut settled: HashSet<NodeId> =
        cluster.nodes.iter().filter(|(_, node)| node.spec.protected).map(|(id, _)| id).collect();
    let mut busiest: BinaryHeap<_> =
        load.iter().map(|(&node, &leaders)| (leaders, std::cmp::Reverse(node))).collect();
    let mut leaders = BTreeMap::new();
    while let Some((most, std::cmp::Reverse(start))) = busiest.pop() {
        if most != load[&start] || settled.contains(&start) || cancel.is_cancelled() {
            continue;
        }
        let (mut came_by, mut open, mut end) =
            (HashMap::from([(start, None)]), VecDeque::from([start]), None);
        'search: while let Some(node) = open.pop_front() {
            for &domain in led.get(&node).into_iter().flatten() {
                for &host in
                    cluster.domains[domain].hosts.iter().filter(|host| !settled.contains(host))
                {
                    if let std::collections::hash_map::Entry::Vacant(unseen) = came_by.entry(host) {
                        unseen.insert(Some((node, domain)));
                        open.push_back(host);
                        if load[&host] + 2 <= most {
                            end = Some(host);
                            break 'search;
                        }
                    }
                }
            }
        }
        let Some(end) = end else {
            settled.extend(came_by.keys());
            continue;
        };
        let mut to = end;
        while let Some((from, domain)) = came_by[&to] {
            led.entry(from).or_default().remove(&domain);
            led.entry(to).or_default().insert(domain);
            leaders.insert(domain, to);
            to = from;
        }
        for (node, leaders) in [(start, most - 1), (end, load[&end] + 1)] {
            load.insert(node, leaders);
            busiest.push((leaders, std::cmp::Reverse(node)));
        }
    }
    leaders.retain(|&domain, &mut node| cluster.domains[domain].leader != Some(node));
    leaders
}
