//! The allocation: a pure function of pool, plan and demand.

use std::collections::BTreeMap;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::engine::cluster::Group;
use crate::engine::diagnosis::Progress;
use crate::engine::shares::divide::divide;
use crate::engine::shares::{Figures, Policy, loans};
use crate::engine::table::ConsumerId;
use crate::engine::units::{DAY, Time};
use crate::engine::{Cluster, Refusal};

/// What a leaf wants and gets. A branch has the sums of its leaves.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Allotment {
    pub demand: u64,
    pub own: u64,
    pub share: u64,
    pub borrow: u64,
    pub lend: u64,
    pub share_quota: u64,
    pub planned_quota: u64,
}

impl Allotment {
    pub fn allocated(&self) -> u64 {
        self.own.saturating_add(self.share).saturating_add(self.borrow)
    }

    pub fn add(&mut self, other: Self) {
        self.demand = self.demand.saturating_add(other.demand);
        self.own = self.own.saturating_add(other.own);
        self.share = self.share.saturating_add(other.share);
        self.borrow = self.borrow.saturating_add(other.borrow);
        self.lend = self.lend.saturating_add(other.lend);
        self.share_quota = self.share_quota.saturating_add(other.share_quota);
        self.planned_quota = self.planned_quota.saturating_add(other.planned_quota);
    }
}

/// One consumer in a division. `parent` and `children` are positions among the rows.
#[derive(Clone, Debug)]
pub struct Row {
    pub id: ConsumerId,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    pub depth: usize,
    pub is_leaf: bool,
    pub figures: Figures,
    pub declared_demand: u64,
    pub allotment: Allotment,
    /// The working, kept for `why`: slots owned once the pool is counted, those that a branch's
    /// children do not own, its weight among its siblings, what it claims from its parent, and
    /// what it receives.
    pub owned: u64,
    pub private: u64,
    pub weight: u64,
    pub claim: u64,
    pub received: u64,
    pub borrow_from: Loans,
    pub lend_to: Loans,
}

/// Each other party, and the slots. Most leaves have one or two, which then cost no allocation.
pub type Loans = SmallVec<[(ConsumerId, u64); 2]>;

impl Row {
    pub(super) fn new(id: ConsumerId, parent: Option<usize>, depth: usize, is_leaf: bool) -> Self {
        Self {
            id,
            parent,
            children: Vec::new(),
            depth,
            is_leaf,
            figures: Figures::default(),
            declared_demand: 0,
            allotment: Allotment::default(),
            owned: 0,
            private: 0,
            weight: 0,
            claim: 0,
            received: 0,
            borrow_from: Loans::new(),
            lend_to: Loans::new(),
        }
    }

    /// The most that stated limits let this consumer use.
    pub fn ceiling(&self, policy: Policy) -> Option<u64> {
        let borrowed = match policy {
            // Only leaves borrow, so only theirs is a stated limit.
            Policy::Ownership => self.figures.borrow_limit.filter(|_| self.is_leaf)?,
            _ => 0,
        };
        Some(self.figures.own + self.figures.share_limit? + borrowed)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Division {
    /// Depth first.
    pub rows: Vec<Row>,
    pub roots: Vec<usize>,
    /// The part of the pool that nobody owns.
    pub unowned: u64,
    pub next_window: Option<Time>,
    /// Sorted.
    positions: Arc<[(ConsumerId, usize)]>,
}

impl Division {
    pub(super) fn position(&self, id: ConsumerId) -> Option<usize> {
        self.positions.binary_search_by_key(&id, |&(id, _)| id).ok().map(|at| self.positions[at].1)
    }

    pub(super) fn is_laid_out_as(&self, other: &Self) -> bool {
        self.positions == other.positions
    }

    pub fn row(&self, id: ConsumerId) -> Option<&Row> {
        self.rows.get(self.position(id)?)
    }

    /// The row and its siblings.
    pub fn siblings(&self, row: &Row) -> impl Iterator<Item = &Row> {
        row.parent
            .map_or(&self.roots, |parent| &self.rows[parent].children)
            .iter()
            .map(|&at| &self.rows[at])
    }

    /// From the root down, divides what each branch has among its children, and returns what each
    /// row received. `has` turns what a branch received into what it has to divide.
    fn flow(
        &self,
        top: u64,
        has: impl Fn(&Row, u64) -> u64,
        terms: impl Fn(&Row) -> (u64, u64),
    ) -> Vec<u64> {
        let mut received = vec![0; self.rows.len()];
        let split = |total: u64, children: &[usize], received: &mut Vec<u64>| {
            if total == 0 {
                return;
            }
            let (weights, claims): (Vec<_>, Vec<_>) =
                children.iter().map(|&child| terms(&self.rows[child])).unzip();
            for (&child, part) in children.iter().zip(divide(total, &weights, &claims)) {
                received[child] = part;
            }
        };
        split(top, &self.roots, &mut received);
        for (at, row) in self.rows.iter().enumerate().filter(|(_, row)| !row.is_leaf) {
            split(has(row, received[at]), &row.children, &mut received);
        }
        received
    }

    fn own(&mut self, pool: u64) {
        let owned = self.flow(pool, |_, owned| owned, |row| (row.figures.own, row.figures.own));
        let owned_by = |rows: &[usize]| rows.iter().map(|&at| owned[at]).sum::<u64>();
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

    fn reserve(row: &Row, policy: Policy) -> u64 {
        if policy == Policy::Hybrid && row.is_leaf { row.figures.hybrid_reserve } else { 0 }
    }

    fn claim(&mut self, policy: Policy) {
        for at in (0..self.rows.len()).rev() {
            let row = &self.rows[at];
            let wants = match row.is_leaf {
                true => (row.allotment.demand - row.allotment.own).max(Self::reserve(row, policy)),
                false => row
                    .children
                    .iter()
                    .map(|&child| self.rows[child].claim)
                    .sum::<u64>()
                    .saturating_sub(row.private),
            };
            let row = &mut self.rows[at];
            row.weight =
                if policy == Policy::Hybrid { row.figures.hybrid_own } else { row.figures.ratio.0 };
            row.claim = if row.weight == 0 {
                0
            } else {
                wants.min(row.figures.share_limit.unwrap_or(u64::MAX))
            };
        }
    }

    fn share(&mut self, policy: Policy) {
        let with_private = |row: &Row, received: u64| row.private + received;
        let received = self.flow(self.unowned, with_private, |row| (row.weight, row.claim));
        let reserves = self.rows.iter().map(|row| Self::reserve(row, policy)).sum();
        let planned = self.flow(self.unowned.saturating_sub(reserves), with_private, |row| {
            (row.weight, u64::MAX)
        });
        for ((row, received), planned) in self.rows.iter_mut().zip(received).zip(planned) {
            row.received = received;
            if row.is_leaf {
                row.allotment.share_quota = received;
                row.allotment.share = received.min(row.allotment.demand - row.allotment.own);
                row.allotment.planned_quota = row.owned + Self::reserve(row, policy) + planned;
            }
        }
    }

    fn sum_branches(&mut self) {
        for at in (0..self.rows.len()).rev() {
            if let (Some(parent), allotment) = (self.rows[at].parent, self.rows[at].allotment) {
                self.rows[parent].allotment.add(allotment);
            }
        }
    }
}

impl Cluster {
    pub(in crate::engine) fn allocate(&self, group: &Group) -> Division {
        self.allocate_with(group, None)
    }

    /// The group's plan as it is now, with nothing allocated. Reading every consumer is most of the
    /// cost of a division, so the last one's layout is used again until the plan changes or a
    /// window opens or closes.
    fn blank_division(&self, group: &Group) -> Division {
        let last = &group.division;
        if group.is_laid_out && last.next_window.is_none_or(|at| at > self.now()) {
            let blank = |row: &Row| Row {
                children: row.children.clone(),
                figures: row.figures,
                declared_demand: row.declared_demand,
                ..Row::new(row.id, row.parent, row.depth, row.is_leaf)
            };
            let (rows, roots) = (last.rows.iter().map(blank).collect(), last.roots.clone());
            return Division {
                rows,
                roots,
                unowned: 0,
                next_window: last.next_window,
                positions: last.positions.clone(),
            };
        }
        let time_of_day = self.settings.clock.time_of_day();
        let (rows, roots) = self.lay_out(group, time_of_day);
        let wait = self
            .window_edges(&rows)
            .into_iter()
            .map(|edge| (edge + DAY - time_of_day - 1) % DAY + 1)
            .min();
        let mut positions: Vec<_> = rows.iter().enumerate().map(|(at, row)| (row.id, at)).collect();
        positions.sort();
        Division {
            rows,
            roots,
            unowned: 0,
            next_window: wait.map(|wait| self.now() + wait),
            positions: positions.into(),
        }
    }

    /// `greedy` is a leaf that is taken to want the whole pool besides its demand.
    fn allocate_with(&self, group: &Group, greedy: Option<ConsumerId>) -> Division {
        let mut division = self.blank_division(group);
        // Where tasks can be reclaimed, held work must not count, or it would evict running work.
        let counts_held = !group.spec.reclaim;
        let mut unplaceable: BTreeMap<_, u64> = BTreeMap::new();
        for job in self
            .unplaceable
            .iter()
            .map(|&id| &self.jobs[id])
            .filter(|job| counts_held || !job.spec.hold)
        {
            *unplaceable.entry(job.consumer).or_default() += job.waiting() * job.spec.task_slots();
        }
        for row in division.rows.iter_mut().filter(|row| row.is_leaf) {
            let consumer = &self.consumers[row.id];
            let tasks = consumer.wanted + if counts_held { consumer.held } else { 0 };
            row.allotment.demand =
                row.declared_demand + tasks - unplaceable.get(&Some(row.id)).unwrap_or(&0);
            if greedy == Some(row.id) {
                row.allotment.demand += group.pool();
            }
        }
        division.own(group.pool());
        division.claim(group.spec.policy);
        division.share(group.spec.policy);
        if group.spec.policy == Policy::Ownership {
            loans::lend(&mut division.rows, division.positions.iter().map(|&(_, at)| at));
        }
        division.sum_branches();
        division
    }

    /// How many more tasks of `slots` each the leaf's share would let start, however many it asked
    /// for. `None` if asking would take slots back from somebody, since then only running it
    /// can tell.
    pub fn share_room(&self, leaf: ConsumerId, slots: u64) -> Option<u64> {
        let group = &self.groups[&self.consumers[leaf].spec.group];
        let division = self.allocate_with(group, Some(leaf));
        let is_over =
            |row: &Row| row.is_leaf && self.consumers[row.id].used > row.allotment.allocated();
        let is_cut = |(then, now): (&Row, &Row)| {
            is_over(then) && then.allotment.allocated() < now.allotment.allocated()
        };
        if group.spec.reclaim && division.rows.iter().zip(&group.division.rows).any(is_cut) {
            return None;
        }
        let below_ceilings = self.lineage(leaf).filter_map(|(id, consumer)| {
            Some(
                division.row(id)?.ceiling(group.spec.policy)?.saturating_sub(consumer.used) / slots,
            )
        });
        let unused =
            division.row(leaf)?.allotment.allocated().saturating_sub(self.consumers[leaf].used);
        below_ceilings.chain([unused.div_ceil(slots)]).min()
    }

    /// A leaf below its allocation may start a task that overshoots it, but never one that passes a
    /// stated ceiling.
    pub(in crate::engine) fn check_share(
        &self,
        leaf: ConsumerId,
        wanted: u64,
    ) -> Result<(), Refusal> {
        let group = &self.groups[&self.consumers[leaf].spec.group];
        for (id, consumer) in self.lineage(leaf) {
            let Some(row) = group.division.row(id) else { continue };
            let (used, allocated) = (consumer.used, row.allotment.allocated());
            let ceiling = row.ceiling(group.spec.policy).filter(|&ceiling| used + wanted > ceiling);
            if ceiling.is_some() || (id == leaf && used >= allocated) {
                let (consumer, group) = (consumer.name.clone(), consumer.spec.group.clone());
                let progress = Progress::none_of(1);
                return Err(Refusal::OverShare {
                    consumer,
                    group,
                    used,
                    wanted,
                    allocated,
                    ceiling,
                    progress,
                });
            }
        }
        Ok(())
    }
}
