//! Divides a group's pool among its consumers slot by slot, from their keys alone. It follows the
//! steps in `docs/shares.md`: own, claim, share and borrow.

use std::collections::BTreeMap;

use crate::engine::Cluster;
use crate::engine::invariants::sizes;
use crate::engine::invariants::sizes::{SLOTS, THREADS};
use crate::engine::invariants::work::{Work, residents, work_on};
use crate::engine::model::group::Group;
use crate::engine::model::job::Job;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::job::state::JobState;
use crate::engine::model::node::NodeState;
use crate::engine::model::shares::pool::PoolRule;
use crate::engine::model::shares::{ConsumerSpec, Policy};
use crate::engine::model::spec::Spec;
use crate::engine::model::table::ConsumerId;
use crate::engine::model::units::{DAY, Decimal};
use crate::sort::StableSort;

/// Hands out `total` slots one at a time. Each goes to the claimant that is still below its claim
/// and has the highest weight ÷ (2 × slots so far + 1), the first among equals.
pub fn slot_by_slot(total: u64, weights: &[u64], claims: &[u64]) -> Vec<u64> {
    let mut slots = vec![0; weights.len()];
    for _ in 0..total {
        let beats =
            |a: usize, b: usize| weights[a] * (2 * slots[b] + 1) > weights[b] * (2 * slots[a] + 1);
        let winner = (0..weights.len())
            .filter(|&claimant| weights[claimant] > 0 && slots[claimant] < claims[claimant])
            .reduce(|best, claimant| if beats(claimant, best) { claimant } else { best });
        let Some(winner) = winner else { break };
        slots[winner] += 1;
    }
    slots
}

/// A consumer's keys, with the windows that are open now applied.
pub fn keys(cluster: &Cluster, id: ConsumerId) -> ConsumerSpec {
    let spec = &cluster.consumers[id].spec;
    let offset = cluster.clock_at(cluster.now()).offset_minutes.unwrap_or(0);
    let time_of_day = cluster.now().saturating_add_signed(i64::from(offset) * 60) % DAY;
    let mut keys = spec.clone();
    for window in &spec.window {
        let since_opening = |time: u64| (time + DAY - window.from) % DAY;
        if window.from == window.to || since_opening(time_of_day) < since_opening(window.to) {
            keys = keys.with(&window.options);
        }
    }
    keys
}

fn children(cluster: &Cluster, id: ConsumerId) -> Vec<ConsumerId> {
    cluster.consumers[id].children.iter().copied().collect()
}

/// The value of `own` or `hybrid_own`. If the consumer does not state it, it is the sum of the
/// children's.
pub fn stated_or_summed(
    cluster: &Cluster,
    id: ConsumerId,
    key: fn(&ConsumerSpec) -> Option<u64>,
) -> u64 {
    key(&keys(cluster, id)).unwrap_or_else(|| {
        children(cluster, id).iter().map(|&child| stated_or_summed(cluster, child, key)).sum()
    })
}

/// A consumer, then its parent, and so on up.
pub fn lineage(cluster: &Cluster, id: ConsumerId) -> Vec<ConsumerId> {
    std::iter::successors(Some(id), |&id| cluster.consumers[id].parent).collect()
}

/// The jobs that draw on this consumer, or on one below it.
pub fn jobs_below(cluster: &Cluster, id: ConsumerId) -> impl Iterator<Item = &Job> {
    cluster
        .jobs
        .values()
        .filter(move |job| job.consumer.is_some_and(|leaf| lineage(cluster, leaf).contains(&id)))
}

/// Whether the job could start if the nodes held only what is reserved.
fn could_run(cluster: &Cluster, spec: &JobSpec) -> bool {
    let work = Work::Job("", spec, JobState::initial());
    let able_nodes: Vec<_> = cluster
        .nodes
        .values()
        .filter(|node| work.is_allowed_on(node) && work.copies(cluster, node, &[]) > 0)
        .collect();
    able_nodes.iter().any(|node| node.spec.state == NodeState::Up)
        && (!spec.gang || able_nodes.len() as u64 >= spec.count)
}

/// How many slots the group's nodes give to its pool.
pub fn pool(cluster: &Cluster, group: &str, rule: PoolRule) -> u64 {
    let residents = residents(cluster);
    let mut pool = 0;
    for (id, node) in cluster.nodes.iter().filter(|(_, node)| &*node.spec.group == group) {
        let (tasks, replicas): (Vec<_>, Vec<_>) =
            work_on(&residents, id).into_iter().partition(|work| work.is_job());
        let held_by = |hosted: &[Work<'_>], resource: usize| -> u128 {
            hosted.iter().map(|work| work.holds(cluster, node)[resource]).sum()
        };
        if node.spec.state != NodeState::Up {
            pool += held_by(&tasks, SLOTS);
            continue;
        }
        let taken =
            |resource: usize| sizes::reserved(node)[resource] + held_by(&replicas, resource);
        let left = |resource: usize| {
            sizes::capacity(cluster, node)[resource].saturating_sub(taken(resource))
        };
        pool += match rule {
            PoolRule::Slots => left(SLOTS),
            PoolRule::Auto if taken(THREADS) == 0 => left(SLOTS),
            PoolRule::Auto | PoolRule::Usable => left(SLOTS).min(left(THREADS) / 1000),
        };
    }
    pool as u64
}

/// The slots that a leaf wants: its declared demand, and the tasks of its jobs that could run.
fn demand(cluster: &Cluster, group: &Group, leaf: ConsumerId) -> u64 {
    let mut demand = keys(cluster, leaf).demand;
    for job in jobs_below(cluster, leaf).filter(|job| !job.spec.hold || !group.spec.reclaim) {
        let tasks = if could_run(cluster, &job.spec) { job.spec.count } else { job.running };
        demand += tasks * sizes::slots(&job.spec);
    }
    demand
}

/// The slots that a leaf wants, and those that it owns, shares, borrows and lends.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Leaf {
    pub demand: u64,
    pub own: u64,
    pub share: u64,
    pub borrow: u64,
    pub lend: u64,
}

/// The allocation of one group's pool while it is being worked out.
struct Allocator<'a> {
    cluster: &'a Cluster,
    group: &'a Group,
    /// The slots that each consumer owns, whether or not it wants them.
    owned: BTreeMap<ConsumerId, u64>,
    leaves: BTreeMap<ConsumerId, Leaf>,
}

impl Allocator<'_> {
    /// Gives these siblings, and all below them, their own slots out of `total`.
    fn own(&mut self, total: u64, ids: &[ConsumerId]) {
        let cluster = self.cluster;
        let stated: Vec<_> =
            ids.iter().map(|&id| stated_or_summed(cluster, id, |spec| spec.own)).collect();
        for (&id, owned) in ids.iter().zip(slot_by_slot(total, &stated, &stated)) {
            self.owned.insert(id, owned);
            let children = children(cluster, id);
            if children.is_empty() {
                let demand = demand(cluster, self.group, id);
                self.leaves.insert(id, Leaf { demand, own: owned.min(demand), ..Leaf::default() });
            } else {
                self.own(owned, &children);
            }
        }
    }

    fn owned_by(&self, ids: &[ConsumerId]) -> u64 {
        ids.iter().map(|id| self.owned[id]).sum()
    }

    fn weight(&self, id: ConsumerId) -> u64 {
        match self.group.spec.policy {
            Policy::Hybrid => stated_or_summed(self.cluster, id, |spec| spec.hybrid_own),
            Policy::Share | Policy::Ownership => {
                let Decimal(ratio) = keys(self.cluster, id).ratio;
                ratio
            }
        }
    }

    /// The slots that a consumer asks its parent for, beyond those that it owns.
    fn claim(&self, id: ConsumerId) -> u64 {
        let keys = keys(self.cluster, id);
        let wants = match self.leaves.get(&id) {
            Some(leaf) if self.group.spec.policy == Policy::Hybrid => {
                (leaf.demand - leaf.own).max(keys.hybrid_reserve)
            }
            Some(leaf) => leaf.demand - leaf.own,
            None => {
                let children = children(self.cluster, id);
                let claimed: u64 = children.iter().map(|&child| self.claim(child)).sum();
                (claimed + self.owned_by(&children)).saturating_sub(self.owned[&id])
            }
        };
        if self.weight(id) == 0 { 0 } else { wants.min(keys.share_limit.unwrap_or(u64::MAX)) }
    }

    /// Shares `total` among these siblings, and on down. `total` includes the slots that they own.
    fn share(&mut self, total: u64, ids: &[ConsumerId]) {
        let weights: Vec<_> = ids.iter().map(|&id| self.weight(id)).collect();
        let claims: Vec<_> = ids.iter().map(|&id| self.claim(id)).collect();
        let unowned = total - self.owned_by(ids);
        for (&id, received) in ids.iter().zip(slot_by_slot(unowned, &weights, &claims)) {
            match self.leaves.get_mut(&id) {
                Some(leaf) => leaf.share = received.min(leaf.demand - leaf.own),
                None => self.share(self.owned[&id] + received, &children(self.cluster, id)),
            }
        }
    }

    /// Lends unused own slots. Leaves borrow in order of rank, each from its nearest relatives
    /// first.
    fn lend(&mut self) {
        let cluster = self.cluster;
        let mut borrowers: Vec<_> = self.leaves.keys().copied().collect();
        borrowers.stable_sort_by_key(|&id| keys(cluster, id).rank.unwrap_or(u64::MAX));
        for borrower in borrowers {
            let mut lenders: Vec<_> = self.leaves.keys().copied().collect();
            lenders.stable_sort_by_key(|&id| {
                lineage(cluster, borrower)
                    .iter()
                    .take_while(|ancestor| !lineage(cluster, id).contains(ancestor))
                    .count()
            });
            for lender in lenders {
                let to = self.leaves[&borrower];
                let from = self.leaves[&lender];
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

/// The allocation of every leaf of a group.
pub fn allocate(cluster: &Cluster, name: &str) -> BTreeMap<ConsumerId, Leaf> {
    let group = &cluster.groups[name];
    let roots: Vec<_> = group.roots.iter().copied().collect();
    let pool = pool(cluster, name, group.spec.pool);
    let mut allocator =
        Allocator { cluster, group, owned: BTreeMap::new(), leaves: BTreeMap::new() };
    allocator.own(pool, &roots);
    allocator.share(pool, &roots);
    if group.spec.policy == Policy::Ownership {
        allocator.lend();
    }
    allocator.leaves
}
