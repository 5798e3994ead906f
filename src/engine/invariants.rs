//! What must hold of every settled cluster, worked out from scratch and in the plainest way, so that it shares no
//! shortcut with the engine: no index, no running sums, no lists of what is dirty.

use std::collections::{BTreeMap, BTreeSet};

use super::Cluster;
use super::domains::{Domain, DomainState, Spread};
use super::jobs::{JobSpec, drf};
use super::node::{Mode, Node, NodeSpec, NodeState};
use super::settings::Packing;
use super::shares::{Policy, PoolRule};
use super::table::NodeId;

/// Memory, threads, slots, GPUs and storage.
type Five = [u128; 5];

fn five(amounts: super::ledger::Amounts) -> Five {
    [amounts.memory, amounts.threads, amounts.slots, amounts.gpus, amounts.storage].map(u128::from)
}

fn ram(node: &Node) -> u128 {
    node.spec.memory.min(node.spec.cgroup_limit.unwrap_or(u64::MAX)).into()
}

fn capacity(cluster: &Cluster, node: &Node) -> Five {
    let spec = &node.spec;
    let per_core = spec.threads_per_core.unwrap_or(cluster.settings.threads_per_core).0;
    let memory = (spec.memory + spec.swap).min(spec.cgroup_limit.unwrap_or(u64::MAX));
    [
        memory,
        spec.cores * per_core / 1_000_000_000,
        spec.slots.unwrap_or((spec.cores / 1000).max(1)),
        spec.gpus,
        spec.storage,
    ]
    .map(u128::from)
}

fn replica_needs(cluster: &Cluster, domain: &Domain, node: &Node) -> Five {
    let (spec, ratio) = (&domain.spec, node.spec.memory_ratio.unwrap_or(cluster.settings.memory_ratio).0);
    let cache = if spec.cache == 0 { ram(node) / 10 } else { spec.cache.into() };
    let memory = spec.memory.map_or(u128::from(ratio) * u128::from(spec.index) / 1_000_000_000 + cache, u128::from);
    [memory, spec.threads.into(), cluster.settings.replica_slots.into(), 0, 0]
}

/// `None` for a DRF request that is larger than the node.
fn task_needs(cluster: &Cluster, spec: &JobSpec, node: &Node) -> Option<Five> {
    if spec.drf {
        drf::grant(spec.request(), node, cluster.settings.drf_rounding).map(|grant| five(grant.amounts))
    } else {
        Some(five(spec.request()))
    }
}

fn used(cluster: &Cluster, id: NodeId, with_shared_threads: bool) -> Five {
    let node = &cluster.nodes[id];
    let replicas = cluster.domains.values().filter(|domain| domain.hosts.contains(&id)).map(|domain| {
        let mut needs = replica_needs(cluster, domain, node);
        needs[1] *= u128::from(with_shared_threads || !domain.spec.oversubscribe);
        needs
    });
    let specs = cluster.tasks.values().filter(|task| task.node == id).map(|task| &cluster.jobs[task.job].spec);
    let tasks = specs.map(|spec| task_needs(cluster, spec, node).unwrap_or(five(spec.request())));
    replicas.chain(tasks).fold(five(node.spec.reserved()), |sum, more| std::array::from_fn(|at| sum[at] + more[at]))
}

fn lets_in(node: &Node, group: &str, on: &[super::Name]) -> bool {
    let by_tag = node.spec.tags.iter().any(|tag| on.contains(tag));
    node.spec.state == NodeState::Up
        && &*node.spec.group == group
        && (by_tag || (on.is_empty() && !node.spec.restricted))
}

fn zone(node: &Node) -> (bool, &str) {
    (node.spec.zone.is_some(), node.spec.zone.as_deref().unwrap_or(&node.name))
}

/// How many copies pass one after another; 10,000 stands for any number.
fn room(cluster: &Cluster, domain: &Domain, hosts: &[NodeId], id: NodeId) -> u128 {
    let (node, spec) = (&cluster.nodes[id], &domain.spec);
    let zone_taken = spec.spread == Spread::Zone && hosts.iter().any(|&host| zone(&cluster.nodes[host]) == zone(node));
    if !lets_in(node, &spec.group, &spec.on) || hosts.contains(&id) || zone_taken {
        return 0;
    }
    let (has, needs, used) =
        (capacity(cluster, node), replica_needs(cluster, domain, node), used(cluster, id, !spec.oversubscribe));
    let passes = |&copies: &u128| {
        let (memory, threads) =
            (used[0] + copies * needs[0], used[1] + if spec.oversubscribe { needs[1] } else { copies * needs[1] });
        (memory < has[0] || (cluster.settings.exact_fit && memory == has[0]))
            && threads <= has[1]
            && (needs[2] == 0 || used[2] + copies * needs[2] <= has[2])
    };
    (1..=10_000).take_while(passes).last().unwrap_or(0)
}

/// Where the missing replicas of a domain would go, one at a time.
pub fn place(cluster: &Cluster, domain: &Domain) -> Vec<NodeId> {
    let mut hosts = domain.hosts.clone();
    while (hosts.len() as u64) < domain.spec.replicas {
        let rooms: Vec<_> = cluster
            .nodes
            .ids()
            .map(|id| (id, room(cluster, domain, &hosts, id)))
            .filter(|&(_, room)| room > 0)
            .collect();
        let leads = hosts.is_empty() && !domain.spec.read_only;
        let zones: BTreeSet<_> = rooms.iter().map(|&(id, _)| zone(&cluster.nodes[id])).collect();
        let takes_every_zone = (hosts.len() + zones.len()) as u64 <= domain.spec.replicas;
        let merit = |&(id, room): &(NodeId, u128)| {
            let leaders = cluster.domains.values().filter(|domain| domain.leader == Some(id)).count();
            let in_zone: u128 = rooms
                .iter()
                .filter(|&&(other, _)| zone(&cluster.nodes[other]) == zone(&cluster.nodes[id]))
                .map(|&(_, room)| room)
                .sum();
            let best_of_zone = rooms
                .iter()
                .all(|&(other, more)| zone(&cluster.nodes[other]) != zone(&cluster.nodes[id]) || more <= room);
            match (leads, domain.spec.spread) {
                (true, _) => (u128::MAX - leaders as u128, room),
                (false, Spread::Zone) if takes_every_zone => (best_of_zone.into(), 0),
                (false, Spread::Zone) => (best_of_zone.into(), in_zone),
                (false, Spread::Node) => (0, room),
            }
        };
        let Some(&(best, _)) = rooms.iter().rev().max_by_key(|room| merit(room)) else { break };
        hosts.push(best);
    }
    hosts.split_off(domain.hosts.len())
}

fn takes_task(cluster: &Cluster, spec: &JobSpec, node: &Node, used: Five) -> bool {
    let mut has = capacity(cluster, node);
    has[0] = ram(node);
    let fits = task_needs(cluster, spec, node)
        .is_some_and(|needs| (0..5).all(|at| needs[at] == 0 || used[at] + needs[at] <= has[at]));
    fits && lets_in(node, &spec.group, &spec.on) && [Mode::Mixed, spec.kind.mode()].contains(&node.spec.mode)
}

/// Whether the job could start if the nodes held only what is reserved.
fn could_run(cluster: &Cluster, spec: &JobSpec) -> bool {
    let is_able = |node: &&Node| {
        let up = Node { spec: NodeSpec { state: NodeState::Up, ..(*node.spec).clone() }.into(), ..(*node).clone() };
        takes_task(cluster, spec, &up, five(node.spec.reserved()))
    };
    let able: Vec<_> = cluster.nodes.values().filter(is_able).collect();
    able.iter().any(|node| node.is_up()) && able.len() as u64 >= spec.batch()
}

/// The nodes that could take a task, best first.
pub fn task_nodes(cluster: &Cluster, spec: &JobSpec) -> Vec<NodeId> {
    let passes = |&(id, node): &(NodeId, &Node)| takes_task(cluster, spec, node, used(cluster, id, true));

    let mut nodes: Vec<_> = cluster.nodes.iter().filter(passes).collect();
    nodes.sort_by_key(|&(id, node)| {
        let free = (capacity(cluster, node)[2] - used(cluster, id, true)[2]) as i128;
        let packing = cluster.settings.packing;
        let cost =
            (packing == Packing::Cheapest).then(|| spec.cost(node, &cluster.settings).map_or(u64::MAX, |cost| cost.0));
        (node.spec.mode == Mode::Mixed, cost, if packing == Packing::Pack { free } else { -free })
    });
    nodes.into_iter().map(|(id, _)| id).collect()
}

fn check_nodes(cluster: &Cluster) {
    let mut totals =
        super::cluster::Totals { tasks: cluster.jobs.values().map(|job| job.spec.count).sum(), ..Default::default() };
    totals.held_tasks = cluster.jobs.values().filter(|job| job.spec.hold).map(|job| job.spec.count).sum();
    for (id, node) in cluster.nodes.iter() {
        assert_eq!(
            (five(node.capacity), five(node.used())),
            (capacity(cluster, node), used(cluster, id, true)),
            "the ledger of {}",
            node.name
        );
        let hosted: Vec<_> =
            cluster.domains.iter().filter(|(_, domain)| domain.hosts.contains(&id)).map(|(id, _)| id).collect();
        assert_eq!(
            (cluster.domains_on(id).collect::<Vec<_>>(), node.ledger.replicas as usize),
            (hosted.clone(), hosted.len())
        );
        assert_eq!(
            node.ledger.leaders as usize,
            cluster.domains.values().filter(|domain| domain.leader == Some(id)).count()
        );
        assert!(
            node.spec.state != NodeState::Down || (hosted.is_empty() && node.ledger.tasks == 0),
            "{} is down and holds work",
            node.name
        );
        totals.post_node(super::ledger::Entry::Add, node, cluster.settings.exact_fit);
    }
    assert_eq!(totals, cluster.totals);
}

fn check_domains(cluster: &Cluster) {
    for (id, domain) in cluster.domains.iter() {
        let (hosts, is_active) = (&domain.hosts, domain.spec.state == DomainState::Active);
        assert!(
            hosts.is_sorted_by(|a, b| a < b)
                && hosts.len() as u64 <= domain.spec.replicas
                && (is_active || hosts.is_empty()),
            "the hosts of {}",
            domain.name
        );
        assert!(hosts.iter().all(|&host| cluster.nodes[host].spec.group == domain.spec.group));
        assert_eq!(
            domain.leader.is_some_and(|leader| hosts.contains(&leader)),
            !hosts.is_empty() && !domain.spec.read_only,
            "the leader of {}",
            domain.name
        );
        assert_eq!(cluster.incomplete.contains(&id), is_active && (hosts.len() as u64) < domain.spec.replicas);
        assert!(!is_active || place(cluster, domain).is_empty(), "{} lacks a replica that would fit", domain.name);
        assert!(domain.due.is_none_or(|due| due > cluster.now()), "{} is overdue", domain.name);
    }
}

fn check_jobs(cluster: &Cluster) {
    let mut by_user = BTreeMap::new();
    for job in cluster.jobs.values().filter(|job| job.running > 0) {
        job.spec.user.iter().for_each(|user| {
            *by_user.entry((user.clone(), job.spec.kind)).or_insert(0) += job.running * job.spec.task_slots()
        });
    }
    assert!(by_user.iter().eq(cluster.user_slots.iter()));
    for (id, job) in cluster.jobs.iter() {
        let (spec, tasks) = (&job.spec, cluster.tasks.values().filter(|task| task.job == id).collect::<Vec<_>>());
        assert!(
            tasks.len() as u64 == job.running
                && job.running <= spec.count
                && spec.count > 0
                && !(spec.hold && job.running > 0)
        );
        assert!(tasks.iter().all(|task| cluster.nodes[task.node].spec.group == spec.group
            && spec.duration.is_none_or(|span| task.started + span > cluster.now())));
        let distinct = tasks.iter().map(|task| task.node).collect::<BTreeSet<_>>().len() as u64;
        assert!(!spec.gang || job.running == 0 || distinct == spec.count, "gang {} is not whole", job.name);
        if job.running < spec.count && !spec.hold {
            let wanted = spec.task_slots() * spec.batch();
            let mine = spec.user.as_ref().map(|user| by_user.get(&(user.clone(), spec.kind)).copied().unwrap_or(0));
            let at_limit =
                mine.zip(cluster.settings.user_limit(spec.kind)).is_some_and(|(mine, limit)| mine + wanted > limit);
            let at_share = job.consumer.is_some_and(|leaf| cluster.check_share(leaf, wanted).is_err());
            assert!(
                at_limit || at_share || (task_nodes(cluster, spec).len() as u64) < spec.batch(),
                "{} waits for no reason",
                job.name
            );
        }
    }
}

fn check_shares(cluster: &Cluster) {
    for (name, group) in cluster.plans() {
        let part = |(id, node): (NodeId, &Node)| {
            let by_tasks: u128 = cluster
                .tasks
                .values()
                .filter(|task| task.node == id)
                .map(|task| u128::from(cluster.jobs[task.job].spec.task_slots()))
                .sum();
            let replicas = cluster.domains.values().filter(|domain| domain.hosts.contains(&id));
            let held = replicas.map(|domain| domain.spec.threads).sum::<u64>() + node.spec.reserved_threads;
            let cores_left = capacity(cluster, node)[1].saturating_sub(held.into()) / 1000;
            let slots = capacity(cluster, node)[2].saturating_sub(used(cluster, id, true)[2] - by_tasks);
            match group.spec.pool {
                _ if !node.is_up() => by_tasks,
                PoolRule::Slots => slots,
                PoolRule::Usable => slots.min(cores_left),
            }
        };
        assert_eq!(u128::from(group.pool()), cluster.nodes_of(name).map(part).sum());
        assert!(cluster.check_plan(name).is_ok());
        let rows = &group.division.rows;
        assert!(
            cluster.allocate(group).rows.iter().map(|row| row.allotment).eq(rows.iter().map(|row| row.allotment)),
            "the division of {name} is stale"
        );
        let leaves = || rows.iter().filter(|row| row.is_leaf);
        assert!(leaves().map(|row| row.allotment.allocated()).sum::<u64>() <= group.pool(), "slots were made");
        assert_eq!(
            group.division.unowned
                + rows.iter().map(|row| if row.is_leaf { row.owned } else { row.private }).sum::<u64>(),
            group.pool(),
            "slots were lost"
        );
        let is_free_for_all =
            rows.iter().all(|row| row.owned == 0 && row.weight > 0 && row.figures.share_limit.is_none())
                && group.spec.policy != Policy::Hybrid;
        let [allocated, demand] = [|a: super::shares::Allotment| a.allocated(), |a: super::shares::Allotment| a.demand]
            .map(|figure| leaves().map(|row| figure(row.allotment)).sum::<u64>());
        assert!(!is_free_for_all || allocated == demand.min(group.pool()), "slots that are wanted lie idle");
        for row in leaves() {
            let (a, f, consumer) = (row.allotment, row.figures, &cluster.consumers[row.id]);
            let jobs = || cluster.jobs.values().filter(|job| job.consumer == Some(row.id));
            let wanted: u64 = jobs()
                .filter(|job| !job.spec.hold || !group.spec.reclaim)
                .map(|job| if could_run(cluster, &job.spec) { job.spec.count } else { job.running } * job.spec.task_slots())
                .sum();
            assert_eq!(
                (a.demand, consumer.used),
                (row.declared_demand + wanted, jobs().map(|job| job.running * job.spec.task_slots()).sum())
            );
            assert!(a.allocated() <= a.demand && a.own + a.lend <= f.own);
            assert!(
                [(a.share_quota, f.share_limit), (a.lend, f.lend_limit), (a.borrow, f.borrow_limit)]
                    .iter()
                    .all(|&(slots, limit)| limit.is_none_or(|limit| slots <= limit))
            );
            assert_eq!(
                [&row.borrow_from, &row.lend_to].map(|loans| loans.iter().map(|loan| loan.1).sum::<u64>()),
                [a.borrow, a.lend]
            );
            assert!(row.borrow_from.iter().all(|&(lender, slots)| {
                group.division.row(lender).is_some_and(|lender| lender.lend_to.contains(&(row.id, slots)))
            }));
            assert_eq!(consumer.over_since.is_some(), group.spec.reclaim && consumer.used > a.allocated());
        }
        assert_eq!(
            leaves().map(|row| row.allotment.lend).sum::<u64>(),
            leaves().map(|row| row.allotment.borrow).sum::<u64>()
        );
    }
}

pub fn check(cluster: &Cluster) {
    check_nodes(cluster);
    check_domains(cluster);
    check_jobs(cluster);
    check_shares(cluster);
}

/// The cluster settled again with everything retried.
pub fn resettled(cluster: &Cluster) -> super::Outcome {
    let watch = super::Watch::default();
    let mut change = super::change::Change::new(cluster.clone(), &watch);
    change.unsettled.divisions.extend(cluster.groups.keys().cloned());
    cluster.shares().for_each(|row| change.review_consumer(Some(row.id)));
    (change.unsettled.room, change.unsettled.queue) = (true, true);
    change.run_due();
    change.settle();
    change.into_outcome()
}
