//! Works out how many slots each consumer is allocated. The result depends only on the pool, the
//! plan and the demand.
//!
//! Consumers first get the slots that they own. The rest of the pool is shared by weight. Under the
//! ownership policy, owned slots that are unused are then lent out.

use std::collections::BTreeMap;

use crate::engine::Cluster;
use crate::engine::model::group::Group;
use crate::engine::model::shares::Policy;
use crate::engine::model::shares::allocation::{PoolAllocation, ShareRow};
use crate::engine::model::table::ConsumerId;
use crate::engine::model::units::{DAY, Decimal, Seconds};
use crate::engine::shares::divide::divide;
use crate::engine::shares::loans::lend;

/// The terms on which a consumer competes with its siblings for slots.
struct Bid {
    weight: u64,
    /// The most slots that it will take.
    claim: u64,
}

/// The slots that a leaf keeps under the hybrid policy, even when it has no demand.
fn hybrid_reserve(row: &ShareRow, policy: Policy) -> u64 {
    if policy == Policy::Hybrid && row.is_leaf { row.figures.hybrid_reserve } else { 0 }
}

impl PoolAllocation {
    /// Divides `total` among the roots, and then each branch's slots among its children. Returns
    /// the slots that each row received. A branch divides what it received, plus its `extra`.
    fn divide_down(
        &self,
        total: u64,
        extra: impl Fn(&ShareRow) -> u64,
        bid: impl Fn(&ShareRow) -> Bid,
    ) -> Vec<u64> {
        let divide_among = |children: &[usize], slots: u64, received: &mut [u64]| {
            if slots == 0 {
                return;
            }
            let bids = children.iter().map(|&child| bid(&self.rows[child]));
            let (weights, claims): (Vec<_>, Vec<_>) =
                bids.map(|bid| (bid.weight, bid.claim)).unzip();
            for (&child, part) in children.iter().zip(divide(slots, &weights, &claims)) {
                received[child] = part;
            }
        };
        let mut received = vec![0; self.rows.len()];
        divide_among(&self.roots, total, &mut received);
        // The rows are depth first, so each branch comes after its parent.
        for (position, row) in self.rows.iter().enumerate().filter(|(_, row)| !row.is_leaf) {
            divide_among(&row.children, extra(row) + received[position], &mut received);
        }
        received
    }

    /// Gives each consumer the slots that it owns. If the pool is too small for that, the owners
    /// get less in proportion.
    fn assign_owned(&mut self, pool: u64) {
        let owned = self.divide_down(
            pool,
            |_| 0,
            |row| Bid { weight: row.figures.own, claim: row.figures.own },
        );
        let owned_by = |rows: &[usize]| rows.iter().map(|&position| owned[position]).sum::<u64>();
        self.unowned = pool - owned_by(&self.roots);
        for (row, &slots) in self.rows.iter_mut().zip(&owned) {
            row.owned = slots;
            if row.is_leaf {
                row.allotment.own = slots.min(row.allotment.demand);
            } else {
                row.private = slots - owned_by(&row.children);
            }
        }
    }

    /// Works out, from the leaves up, each consumer's weight and how many shared slots it claims
    /// from its parent.
    fn set_claims(&mut self, policy: Policy) {
        for position in (0..self.rows.len()).rev() {
            let row = &self.rows[position];
            let wanted = if row.is_leaf {
                (row.allotment.demand - row.allotment.own).max(hybrid_reserve(row, policy))
            } else {
                let by_children: u64 =
                    row.children.iter().map(|&child| self.rows[child].claim).sum();
                by_children.saturating_sub(row.private)
            };
            let row = &mut self.rows[position];
            let Decimal(ratio) = row.figures.ratio;
            row.weight = if policy == Policy::Hybrid { row.figures.hybrid_own } else { ratio };
            row.claim = if row.weight == 0 {
                0
            } else {
                wanted.min(row.figures.share_limit.unwrap_or(u64::MAX))
            };
        }
    }

    /// Shares out the slots that nobody owns. It also works out each leaf's planned quota, which is
    /// what it would get if every leaf wanted all that it could have.
    fn assign_shared(&mut self, policy: Policy) {
        let private = |row: &ShareRow| row.private;
        let received = self
            .divide_down(self.unowned, private, |row| Bid { weight: row.weight, claim: row.claim });
        let reserves = self.rows.iter().map(|row| hybrid_reserve(row, policy)).sum();
        let unreserved = self.unowned.saturating_sub(reserves);
        let planned = self
            .divide_down(unreserved, private, |row| Bid { weight: row.weight, claim: u64::MAX });
        for ((row, received), planned) in self.rows.iter_mut().zip(received).zip(planned) {
            row.received = received;
            if row.is_leaf {
                row.allotment.share_quota = received;
                row.allotment.share = received.min(row.allotment.demand - row.allotment.own);
                row.allotment.planned_quota = row.owned + hybrid_reserve(row, policy) + planned;
            }
        }
    }

    /// Gives each branch the sums of its children's figures.
    fn sum_branches(&mut self) {
        for position in (0..self.rows.len()).rev() {
            let ShareRow { parent, allotment, .. } = self.rows[position];
            if let Some(parent) = parent {
                self.rows[parent].allotment.add(allotment);
            }
        }
    }

    /// The same tree and planned figures, with no demand and nothing allocated.
    fn cleared(&self) -> Self {
        let clear = |row: &ShareRow| ShareRow {
            children: row.children.clone(),
            figures: row.figures,
            declared_demand: row.declared_demand,
            ..ShareRow::new(row.id, row.parent, row.depth, row.is_leaf)
        };
        Self {
            rows: self.rows.iter().map(clear).collect(),
            roots: self.roots.clone(),
            unowned: 0,
            next_window: self.next_window,
            positions: self.positions.clone(),
        }
    }
}

impl Cluster {
    /// The group's allocation for its present pool, plan and demand.
    pub(in crate::engine) fn allocate(&self, group: &Group) -> PoolAllocation {
        self.allocate_with_greedy_leaf(group, None)
    }

    /// As [`Self::allocate`], but the `greedy` leaf wants the whole pool on top of its real demand.
    pub(super) fn allocate_with_greedy_leaf(
        &self,
        group: &Group,
        greedy: Option<ConsumerId>,
    ) -> PoolAllocation {
        let policy = group.spec.policy;
        let mut allocation = self.empty_allocation(group);
        self.fill_in_demand(group, &mut allocation.rows);
        if let Some(position) = greedy.and_then(|leaf| allocation.position(leaf))
            && allocation.rows[position].is_leaf
        {
            allocation.rows[position].allotment.demand += group.pool();
        }
        allocation.assign_owned(group.pool());
        allocation.set_claims(policy);
        allocation.assign_shared(policy);
        if policy == Policy::Ownership {
            let in_file_order = allocation.positions.iter().map(|&(_, position)| position);
            lend(&mut allocation.rows, in_file_order);
        }
        allocation.sum_branches();
        allocation
    }

    /// The group's plan as it stands now, with nothing allocated. Reading every consumer is most of
    /// the cost of an allocation, so the last layout is reused until the plan changes or a window
    /// opens or closes.
    fn empty_allocation(&self, group: &Group) -> PoolAllocation {
        let last = &group.pool_allocation;
        if group.is_laid_out && last.next_window.is_none_or(|at| at > self.now()) {
            return last.cleared();
        }
        let time_of_day = self.settings.clock.time_of_day();
        let (rows, roots) = self.lay_out(group, time_of_day);
        // An edge that is exactly now comes again in a whole day.
        let time_until = |edge: Seconds| (edge + DAY - time_of_day - 1) % DAY + 1;
        let next_edge =
            self.window_edges(&rows).into_iter().map(|edge| self.now() + time_until(edge)).min();
        // A change of the clocks moves every edge, and may itself pass one.
        let next_window = next_edge.map(|edge| {
            let change = self.settings.local_zone().next_change(self.now());
            change.map_or(edge, |change| change.min(edge))
        });
        let mut positions: Vec<_> =
            rows.iter().enumerate().map(|(position, row)| (row.id, position)).collect();
        positions.sort_unstable();
        PoolAllocation { rows, roots, unowned: 0, next_window, positions: positions.into() }
    }

    /// Sets the demand of each leaf: its declared demand and the slots of its tasks, except for
    /// waiting tasks that no node could ever take.
    fn fill_in_demand(&self, group: &Group, rows: &mut [ShareRow]) {
        // Where tasks can be reclaimed, held work must not count, or it would evict running work.
        let counts_held = !group.spec.reclaim;
        let mut unplaceable_slots: BTreeMap<_, u64> = BTreeMap::new();
        for job in self.unplaceable.iter().map(|&id| &self.jobs[id]) {
            if counts_held || !job.spec.hold {
                *unplaceable_slots.entry(job.consumer).or_default() +=
                    job.waiting() * job.spec.task_slots();
            }
        }
        for row in rows.iter_mut().filter(|row| row.is_leaf) {
            let consumer = &self.consumers[row.id];
            let task_slots = consumer.wanted + if counts_held { consumer.held } else { 0 };
            let unplaceable = unplaceable_slots.get(&Some(row.id)).unwrap_or(&0);
            row.allotment.demand = row.declared_demand + task_slots - unplaceable;
        }
    }
}
