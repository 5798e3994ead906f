//! What must hold of every settled cluster, worked out from its keys in the plainest way. It calls
//! nothing that it checks, and shares no shortcut with the engine: no index, no census, no running
//! sums, no lists of what is dirty.

mod queue;
mod rules;
mod scan;
mod shares;
mod sizes;

use std::collections::{BTreeMap, BTreeSet};

pub use queue::check_starts;
pub use scan::{replica_nodes, task_nodes};
pub use shares::slot_by_slot;

use crate::engine::invariants::rules::{Work, residents};
use crate::engine::invariants::sizes::{Five, MEMORY, THREADS, capacity, five, plus};
use crate::engine::model::cluster::Cluster;
use crate::engine::model::domain::DomainState;
use crate::engine::model::job::spec::JobType;
use crate::engine::model::node::{Node, NodeState};

fn is_overcommitted(cluster: &Cluster, node: &Node, on_it: &[Work<'_>], used: Five) -> bool {
    let (has, holds) = (capacity(cluster, node), |work: &Work<'_>| work.holds(cluster, node));
    let shared = || {
        on_it
            .iter()
            .filter(|work| matches!(work, Work::Domain(_, spec) if spec.oversubscribe))
            .map(|work| holds(work)[THREADS])
    };
    let by_tasks: u128 = on_it
        .iter()
        .filter(|work| matches!(work, Work::Job(..)))
        .map(|work| holds(work)[MEMORY])
        .sum();
    let has_replica = on_it.iter().any(|work| matches!(work, Work::Domain(..)));
    let mut needed = used;
    needed[THREADS] = used[THREADS] - shared().sum::<u128>() + shared().max().unwrap_or(0);
    needed[MEMORY] += u128::from(has_replica && by_tasks == 0 && !cluster.settings.exact_fit);
    let swaps = by_tasks > 0 && by_tasks + sizes::reserved(node)[MEMORY] > sizes::ram(node);
    let has_of = |name| node.spec.resources.get(name).map_or(0, |has| has.value.into());
    let mut named = on_it.iter().flat_map(|work| work.resources_on(node).keys());
    (0..5).any(|at| needed[at] > has[at])
        || swaps
        || named.any(|name| {
            on_it.iter().map(|work| work.holds_of(node, name)).sum::<u128>() > has_of(name)
        })
}

fn check_nodes(cluster: &Cluster) {
    let (residents, mut up, mut overcommitted) = (residents(cluster), [[0; 5]; 2], 0);
    for (id, node) in cluster.nodes.iter() {
        let on_it: Vec<_> =
            residents.iter().filter(|&&(_, host)| host == id).map(|&(work, _)| work).collect();
        let used =
            on_it.iter().map(|work| work.holds(cluster, node)).fold(sizes::reserved(node), plus);
        assert_eq!(
            (five(node.capacity), five(node.used())),
            (capacity(cluster, node), used),
            "the ledger of {}",
            node.name
        );
        let mut named = BTreeMap::new();
        for (name, need) in
            on_it.iter().flat_map(|work| work.resources_on(node)).filter(|(_, need)| need.value > 0)
        {
            *named.entry(name.clone()).or_default() += u128::from(need.value);
        }
        assert_eq!(node.ledger.named, named);
        let hosted: Vec<_> = cluster
            .domains
            .iter()
            .filter(|(_, domain)| domain.hosts.contains(&id))
            .map(|(id, _)| id)
            .collect();
        let leaders = cluster.domains.values().filter(|domain| domain.leader == Some(id)).count();
        assert_eq!(
            [node.ledger.replicas, node.ledger.tasks, node.ledger.leaders]
                .map(|count| count as usize),
            [hosted.len(), on_it.len() - hosted.len(), leaders]
        );
        assert!(cluster.domains_on(id).eq(hosted));
        match node.spec.state {
            NodeState::Up => up = [plus(up[0], capacity(cluster, node)), plus(up[1], used)],
            NodeState::Cordoned => {}
            NodeState::Down => assert!(on_it.is_empty(), "{} is down and holds work", node.name),
        }
        overcommitted += u64::from(
            node.spec.state != NodeState::Down && is_overcommitted(cluster, node, &on_it, used),
        );
    }
    let (totals, count) = (&cluster.totals, |state| {
        cluster.nodes.values().filter(|node| node.spec.state == state).count() as u64
    });
    let tasks = |only_held: bool| {
        cluster
            .jobs
            .values()
            .filter(|job| job.spec.hold || !only_held)
            .map(|job| job.spec.count)
            .sum()
    };
    assert_eq!(
        [totals.capacity, totals.used].map(|sum| [
            sum.memory,
            sum.threads,
            sum.slots,
            sum.gpus,
            sum.storage
        ]),
        up
    );
    assert_eq!(
        [totals.cordoned, totals.down, totals.overcommitted, totals.tasks, totals.held_tasks],
        [
            count(NodeState::Cordoned),
            count(NodeState::Down),
            overcommitted,
            tasks(false),
            tasks(true)
        ]
    );
    for quota in cluster.quotas.values().filter(|quota| !quota.spec.is_of_queue()) {
        let mut used = rules::quota_use(cluster, &quota.spec, &residents);
        used.resize(quota.caps.len(), 0);
        assert!(quota.caps.iter().map(|cap| cap.used).eq(used), "the use of quota {}", quota.name);
    }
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
        assert_eq!(
            cluster.incomplete.contains(&id),
            is_active && (hosts.len() as u64) < domain.spec.replicas
        );
        if cluster.incomplete.contains(&id) {
            let has_way = !replica_nodes(cluster, domain).is_empty()
                || scan::could_preempt(cluster, Work::Domain(&domain.name, &domain.spec));
            assert!(!has_way, "{} lacks a replica that would fit", domain.name);
        }
        assert!(domain.due.is_none_or(|due| due > cluster.now()), "{} is overdue", domain.name);
    }
}

fn check_jobs(cluster: &Cluster) {
    let mut by_user = BTreeMap::new();
    for job in cluster.jobs.values().filter(|job| job.running > 0) {
        job.spec.user.iter().for_each(|user| {
            *by_user.entry((user.clone(), job.spec.job_type)).or_insert(0) +=
                job.running * sizes::slots(&job.spec)
        });
    }
    assert!(by_user.iter().eq(cluster.user_slots.iter()));
    for (id, job) in cluster.jobs.iter() {
        let (spec, tasks) =
            (&job.spec, cluster.tasks.values().filter(|task| task.job == id).collect::<Vec<_>>());
        assert!(
            tasks.len() as u64 == job.running
                && job.running <= spec.count
                && spec.count > 0
                && !(spec.hold && job.running > 0)
        );
        assert!(tasks.iter().all(|task| cluster.nodes[task.node].spec.group == spec.group
            && spec.duration.is_none_or(|span| task.started + span > cluster.now())));
        let distinct = tasks.iter().map(|task| task.node).collect::<BTreeSet<_>>().len() as u64;
        assert!(
            !spec.gang || job.running == 0 || distinct == spec.count,
            "gang {} is not whole",
            job.name
        );
        if job.running < spec.count
            && !spec.hold
            && !spec.together
            && !queue::may_hold_back(cluster, job)
        {
            let batch = if spec.gang { spec.count } else { 1 };
            let (wanted, settings) = (sizes::slots(spec) * batch, &cluster.settings);
            let limit = match spec.job_type {
                JobType::Authenticated => settings.authenticated,
                JobType::Anonymous => settings.anonymous,
                JobType::Asynchronous => settings.asynchronous,
            };
            let mine = spec
                .user
                .as_ref()
                .map(|user| by_user.get(&(user.clone(), spec.job_type)).copied().unwrap_or(0));
            let at_limit = mine.zip(limit).is_some_and(|(mine, limit)| mine + wanted > limit);
            let at_share =
                job.consumer.is_some_and(|leaf| shares::is_at_share(cluster, leaf, wanted));
            let has_way = task_nodes(cluster, &job.name, spec).len() as u64 == batch
                || (batch == 1
                    && scan::could_preempt(cluster, Work::Job(&job.name, spec, &job.state)));
            assert!(at_limit || at_share || !has_way, "{} waits for no reason", job.name);
        }
    }
}

pub fn check(cluster: &Cluster) {
    check_nodes(cluster);
    check_domains(cluster);
    check_jobs(cluster);
    queue::check(cluster);
    shares::check(cluster);
}
