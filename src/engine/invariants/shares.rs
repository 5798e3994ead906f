//! Each group's allocation, worked out slot by slot from its consumers' keys.

use std::collections::BTreeMap;

use crate::engine::invariants::rules::{Work, residents};
use crate::engine::invariants::sizes;
use crate::engine::invariants::sizes::{SLOTS, THREADS};
use crate::engine::model::cluster::Cluster;
use crate::engine::model::group::Group;
use crate::engine::model::job::Job;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::job::state::JobState;
use crate::engine::model::node::{Node, NodeState};
use crate::engine::model::shares::pool::PoolRule;
use crate::engine::model::shares::{ConsumerSpec, Policy};
use crate::engine::model::spec::Spec;
use crate::engine::model::table::{ConsumerId, NodeId};

/// Each slot in turn goes to whoever is still below their claim and has the most weight for what
/// they have.
pub fn slot_by_slot(total: u64, weights: &[u64], claims: &[u64]) -> Vec<u64> {
    let mut parts = vec![0; weights.len()];
    for _ in 0..total {
        let beats =
            |a: usize, b: usize| weights[a] * (2 * parts[b] + 1) > weights[b] * (2 * parts[a] + 1);
        let next = (0..weights.len())
            .filter(|&at| weights[at] > 0 && parts[at] < claims[at])
            .reduce(|best, at| if beats(at, best) { at } else { best });
        next.into_iter().for_each(|at| parts[at] += 1);
    }
    parts
}

/// A consumer's keys at this time of day.
fn keys(cluster: &Cluster, id: ConsumerId) -> ConsumerSpec {
    let (spec, clock) = (&cluster.consumers[id].spec, cluster.settings.clock);
    let time = clock.now.saturating_add_signed(i64::from(clock.offset_minutes) * 60) % 86_400;
    let since = |at: u64, from: u64| (at + 86_400 - from) % 86_400;
    let open = spec
        .window
        .iter()
        .filter(|it| it.from == it.to || since(time, it.from) < since(it.to, it.from));
    open.fold(spec.clone(), |spec, window| spec.with(&window.options))
}

fn children(cluster: &Cluster, id: ConsumerId) -> Vec<ConsumerId> {
    cluster.consumers[id].children.iter().copied().collect()
}

/// `own` or `hybrid_own`, which unless stated is the children's.
fn summed(cluster: &Cluster, id: ConsumerId, key: fn(&ConsumerSpec) -> Option<u64>) -> u64 {
    key(&keys(cluster, id)).unwrap_or_else(|| {
        children(cluster, id).iter().map(|&child| summed(cluster, child, key)).sum()
    })
}

fn lineage(cluster: &Cluster, id: ConsumerId) -> Vec<ConsumerId> {
    std::iter::successors(Some(id), |&id| cluster.consumers[id].parent).collect()
}

fn jobs_below(cluster: &Cluster, id: ConsumerId) -> impl Iterator<Item = &Job> {
    cluster
        .jobs
        .values()
        .filter(move |job| job.consumer.is_some_and(|leaf| lineage(cluster, leaf).contains(&id)))
}

fn used(cluster: &Cluster, id: ConsumerId) -> u64 {
    jobs_below(cluster, id).map(|job| job.running * sizes::slots(&job.spec)).sum()
}

/// Whether the job could start if the nodes held only what is reserved.
fn could_run(cluster: &Cluster, spec: &JobSpec) -> bool {
    let work = Work::Job("", spec, JobState::initial());
    let able: Vec<_> = cluster
        .nodes
        .values()
        .filter(|node| work.is_allowed_on(node) && work.copies(cluster, node, &[]) > 0)
        .collect();
    able.iter().any(|node| node.spec.state == NodeState::Up)
        && (!spec.gang || able.len() as u64 >= spec.count)
}

fn pool(cluster: &Cluster, name: &str, rule: PoolRule) -> u64 {
    let residents = residents(cluster);
    let part = |(id, node): (NodeId, &Node)| {
        let held = |of_tasks: bool, at: usize| -> u128 {
            let here = residents
                .iter()
                .filter(|&&(work, host)| host == id && matches!(work, Work::Job(..)) == of_tasks);
            here.map(|(work, _)| work.holds(cluster, node)[at]).sum()
        };
        let left = |at: usize| {
            sizes::capacity(cluster, node)[at]
                .saturating_sub(sizes::reserved(node)[at] + held(false, at))
        };
        match rule {
            _ if node.spec.state != NodeState::Up => held(true, SLOTS),
            PoolRule::Slots => left(SLOTS),
            PoolRule::Auto if sizes::reserved(node)[THREADS] + held(false, THREADS) == 0 => {
                left(SLOTS)
            }
            PoolRule::Auto | PoolRule::Usable => left(SLOTS).min(left(THREADS) / 1000),
        }
    };
    cluster.nodes.iter().filter(|(_, node)| &*node.spec.group == name).map(part).sum::<u128>()
        as u64
}

/// Of a leaf: its demand, and its own, shared, borrowed and lent slots.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Leaf {
    demand: u64,
    own: u64,
    share: u64,
    borrow: u64,
    lend: u64,
}

struct Division<'a> {
    cluster: &'a Cluster,
    group: &'a Group,
    owned: BTreeMap<ConsumerId, u64>,
    leaves: BTreeMap<ConsumerId, Leaf>,
}

impl Division<'_> {
    fn own(&mut self, total: u64, ids: &[ConsumerId]) {
        let (cluster, reclaims) = (self.cluster, self.group.spec.reclaim);
        let stated: Vec<_> = ids.iter().map(|&id| summed(cluster, id, |spec| spec.own)).collect();
        for (&id, owned) in ids.iter().zip(slot_by_slot(total, &stated, &stated)) {
            self.owned.insert(id, owned);
            self.own(owned, &children(cluster, id));
            if children(cluster, id).is_empty() {
                let jobs = jobs_below(cluster, id).filter(|job| !job.spec.hold || !reclaims);
                let wants = |job: &Job| {
                    if could_run(cluster, &job.spec) { job.spec.count } else { job.running }
                };
                let demand = keys(cluster, id).demand
                    + jobs.map(|job| wants(job) * sizes::slots(&job.spec)).sum::<u64>();
                self.leaves.insert(id, Leaf { demand, own: owned.min(demand), ..Leaf::default() });
            }
        }
    }

    fn owned_by(&self, ids: &[ConsumerId]) -> u64 {
        ids.iter().map(|id| self.owned[id]).sum()
    }

    fn weight(&self, id: ConsumerId) -> u64 {
        match self.group.spec.policy {
            Policy::Hybrid => summed(self.cluster, id, |spec| spec.hybrid_own),
            Policy::Share | Policy::Ownership => keys(self.cluster, id).ratio.0,
        }
    }

    fn claim(&self, id: ConsumerId) -> u64 {
        let (keys, below) = (keys(self.cluster, id), children(self.cluster, id));
        let wants = match self.leaves.get(&id) {
            Some(leaf) if self.group.spec.policy == Policy::Hybrid => {
                (leaf.demand - leaf.own).max(keys.hybrid_reserve)
            }
            Some(leaf) => leaf.demand - leaf.own,
            None => (below.iter().map(|&child| self.claim(child)).sum::<u64>()
                + self.owned_by(&below))
            .saturating_sub(self.owned[&id]),
        };
        if self.weight(id) == 0 { 0 } else { wants.min(keys.share_limit.unwrap_or(u64::MAX)) }
    }

    /// `total` includes what these consumers own.
    fn share(&mut self, total: u64, ids: &[ConsumerId]) {
        let (weights, claims): (Vec<_>, Vec<_>) =
            ids.iter().map(|&id| (self.weight(id), self.claim(id))).unzip();
        for (&id, received) in
            ids.iter().zip(slot_by_slot(total - self.owned_by(ids), &weights, &claims))
        {
            match self.leaves.get_mut(&id) {
                Some(leaf) => leaf.share = received.min(leaf.demand - leaf.own),
                None => self.share(self.owned[&id] + received, &children(self.cluster, id)),
            }
        }
    }

    /// By rank, and each from its nearest relatives first.
    fn lend(&mut self) {
        let cluster = self.cluster;
        let mut borrowers: Vec<_> = self.leaves.keys().copied().collect();
        borrowers.sort_by_key(|&id| keys(cluster, id).rank.unwrap_or(u64::MAX));
        for borrower in borrowers {
            let mut lenders: Vec<_> = self.leaves.keys().copied().collect();
            lenders.sort_by_key(|&id| {
                lineage(cluster, borrower)
                    .iter()
                    .take_while(|up| !lineage(cluster, id).contains(up))
                    .count()
            });
            for lender in lenders {
                let (to, from) = (self.leaves[&borrower], self.leaves[&lender]);
                let wants = (to.demand - to.own - to.share)
                    .min(keys(cluster, borrower).borrow_limit.unwrap_or(u64::MAX))
                    - to.borrow;
                let offers = (self.owned[&lender] - from.own)
                    .min(keys(cluster, lender).lend_limit.unwrap_or(u64::MAX))
                    - from.lend;
                self.leaves.get_mut(&borrower).unwrap().borrow += wants.min(offers);
                self.leaves.get_mut(&lender).unwrap().lend += wants.min(offers);
            }
        }
    }
}

fn divide(cluster: &Cluster, name: &str) -> BTreeMap<ConsumerId, Leaf> {
    let group = &cluster.groups[name];
    let (roots, pool): (Vec<_>, _) =
        (group.roots.iter().copied().collect(), pool(cluster, name, group.spec.pool));
    let mut division = Division { cluster, group, owned: BTreeMap::new(), leaves: BTreeMap::new() };
    division.own(pool, &roots);
    division.share(pool, &roots);
    if group.spec.policy == Policy::Ownership {
        division.lend();
    }
    division.leaves
}

/// Whether the leaf has used its allocation, or `wanted` more slots would pass a limit on it or
/// above it.
pub fn is_at_share(cluster: &Cluster, leaf: ConsumerId, wanted: u64) -> bool {
    let group = &cluster.consumers[leaf].spec.group;
    let ceiling = |id: ConsumerId| {
        let (keys, lends) =
            (keys(cluster, id), cluster.groups[group].spec.policy == Policy::Ownership);
        let borrowed = if lends { keys.borrow_limit.filter(|_| id == leaf)? } else { 0 };
        Some(summed(cluster, id, |spec| spec.own) + keys.share_limit? + borrowed)
    };
    let Leaf { own, share, borrow, .. } = divide(cluster, group)[&leaf];
    used(cluster, leaf) >= own + share + borrow
        || lineage(cluster, leaf)
            .into_iter()
            .any(|id| ceiling(id).is_some_and(|most| used(cluster, id) + wanted > most))
}

pub fn check(cluster: &Cluster) {
    for (name, group) in cluster.groups.iter().filter(|(_, group)| !group.roots.is_empty()) {
        assert_eq!(group.pool(), pool(cluster, name, group.spec.pool));
        let planned = |&id: &ConsumerId| {
            summed(cluster, id, |spec| spec.own) + summed(cluster, id, |spec| spec.hybrid_own)
        };
        let slots = cluster
            .nodes
            .values()
            .filter(|node| node.spec.group == *name)
            .map(|node| sizes::capacity(cluster, node)[SLOTS]);
        assert!(
            u128::from(group.roots.iter().map(planned).sum::<u64>()) <= slots.sum(),
            "{name} is over-planned"
        );
        let (leaves, rows) = (divide(cluster, name), &group.division.rows);
        assert_eq!(leaves.len(), rows.iter().filter(|row| row.is_leaf).count());
        for row in rows {
            assert_eq!(cluster.consumers[row.id].used, used(cluster, row.id));
        }
        for row in rows.iter().filter(|row| row.is_leaf) {
            let (a, consumer) = (row.allotment, &cluster.consumers[row.id]);
            let has = Leaf {
                demand: a.demand,
                own: a.own,
                share: a.share,
                borrow: a.borrow,
                lend: a.lend,
            };
            assert_eq!(has, leaves[&row.id], "the allocation of {}", consumer.name);
            assert_eq!(
                [&row.borrow_from, &row.lend_to]
                    .map(|loans| loans.iter().map(|loan| loan.1).sum::<u64>()),
                [a.borrow, a.lend]
            );
            assert!(row.borrow_from.iter().all(|&(lender, slots)| {
                rows.iter()
                    .any(|other| other.id == lender && other.lend_to.contains(&(row.id, slots)))
            }));
            assert_eq!(
                consumer.over_since.is_some(),
                group.spec.reclaim && consumer.used > a.own + a.share + a.borrow
            );
        }
    }
}
