//! Checks each node's ledger, and the cluster's totals, against the work that is on the nodes.

use std::collections::BTreeMap;

use crate::engine::Cluster;
use crate::engine::invariants::sizes;
use crate::engine::invariants::sizes::{Figures, MEMORY, RESOURCES, THREADS, capacity, plus};
use crate::engine::invariants::work::{Work, residents, work_on};
use crate::engine::model::ledger::Sum;
use crate::engine::model::node::{Node, NodeState};
use crate::engine::model::table::NodeId;

pub fn check(cluster: &Cluster) {
    let residents = residents(cluster);
    let mut up_capacity = Figures::default();
    let mut up_used = Figures::default();
    let mut overcommitted = 0;
    for (id, node) in cluster.nodes.iter() {
        let hosted = work_on(&residents, id);
        check_ledger(cluster, id, &hosted);
        if node.spec.state == NodeState::Down {
            assert!(hosted.is_empty(), "{} is down and holds work", node.name);
            continue;
        }
        if node.spec.state == NodeState::Up {
            up_capacity = plus(up_capacity, capacity(cluster, node));
            up_used = plus(up_used, used(cluster, node, &hosted));
        }
        if is_overcommitted(cluster, node, &hosted) {
            overcommitted += 1;
        }
    }

    let totals = &cluster.totals;
    let figures = |sum: Sum| [sum.memory, sum.threads, sum.slots, sum.gpus, sum.storage];
    let nodes_in =
        |state| cluster.nodes.values().filter(|node| node.spec.state == state).count() as u64;
    assert_eq!(figures(totals.capacity), up_capacity, "the capacity of up nodes");
    assert_eq!(figures(totals.used), up_used, "the use of up nodes");
    assert_eq!(totals.cordoned, nodes_in(NodeState::Cordoned), "cordoned nodes");
    assert_eq!(totals.down, nodes_in(NodeState::Down), "down nodes");
    assert_eq!(totals.overcommitted, overcommitted, "overcommitted nodes");
}

/// The amounts that are reserved on the node, or held by the `hosted` replicas and tasks.
fn used(cluster: &Cluster, node: &Node, hosted: &[Work<'_>]) -> Figures {
    hosted.iter().map(|work| work.holds(cluster, node)).fold(sizes::reserved(node), plus)
}

fn check_ledger(cluster: &Cluster, id: NodeId, hosted: &[Work<'_>]) {
    let node = &cluster.nodes[id];
    let name = &node.name;
    assert_eq!(sizes::figures(node.capacity), capacity(cluster, node), "the capacity of {name}");
    assert_eq!(sizes::figures(node.used()), used(cluster, node, hosted), "the use of {name}");

    let mut named = BTreeMap::new();
    for (resource, need) in hosted.iter().flat_map(|work| work.resources_on(node)) {
        if need.value > 0 {
            *named.entry(resource.clone()).or_default() += u128::from(need.value);
        }
    }
    assert_eq!(node.ledger.named, named, "the named resources of {name}");

    let domains: Vec<_> = cluster
        .domains
        .ids()
        .filter(|&domain| cluster.domains[domain].hosts.contains(&id))
        .collect();
    let leaders = cluster.domains.values().filter(|domain| domain.leader == Some(id)).count();
    assert_eq!(node.ledger.replicas as usize, domains.len(), "the replicas on {name}");
    assert_eq!(node.ledger.tasks as usize, hosted.len() - domains.len(), "the tasks on {name}");
    assert_eq!(node.ledger.leaders as usize, leaders, "the leaders on {name}");
    assert!(cluster.domains_on(id).eq(domains), "the domains on {name}");
}

/// Whether the node holds more than the placement rules would have let in.
fn is_overcommitted(cluster: &Cluster, node: &Node, hosted: &[Work<'_>]) -> bool {
    let mut needed = used(cluster, node, hosted);

    // Of the replicas that oversubscribe threads, only the largest counts.
    let sharers = hosted.iter().filter(|work| work.shares_threads());
    let shared_threads = sharers.map(|work| work.holds(cluster, node)[THREADS]);
    needed[THREADS] -= shared_threads.clone().sum::<u128>();
    needed[THREADS] += shared_threads.max().unwrap_or(0);

    // Replicas alone must leave one byte free, and tasks must stay out of swap.
    let tasks = hosted.iter().filter(|work| work.is_job());
    let task_memory: u128 = tasks.map(|work| work.holds(cluster, node)[MEMORY]).sum();
    let has_replica = hosted.iter().any(|work| !work.is_job());
    if has_replica && task_memory == 0 && !cluster.settings.exact_fit {
        needed[MEMORY] += 1;
    }
    let tasks_use_swap =
        task_memory > 0 && task_memory + sizes::reserved(node)[MEMORY] > sizes::ram(node);

    let capacity = capacity(cluster, node);
    let lacks_common = RESOURCES.into_iter().any(|resource| needed[resource] > capacity[resource]);
    let lacks_named = hosted.iter().flat_map(|work| work.resources_on(node).keys()).any(|name| {
        let held: u128 = hosted.iter().map(|work| work.holds_of(node, name)).sum();
        held > node.spec.resources.get(name).map_or(0, |quantity| quantity.value.into())
    });
    lacks_common || lacks_named || tasks_use_swap
}
