//! The slots that each consumer of a share tree is allocated, and how each figure came about.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::engine::model::shares::Policy;
use crate::engine::model::shares::plan::PlannedFigures;
use crate::engine::model::table::ConsumerId;
use crate::engine::model::units::Time;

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
pub struct ShareRow {
    pub id: ConsumerId,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    pub depth: usize,
    pub is_leaf: bool,
    pub figures: PlannedFigures,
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

impl ShareRow {
    pub(in crate::engine) fn new(
        id: ConsumerId,
        parent: Option<usize>,
        depth: usize,
        is_leaf: bool,
    ) -> Self {
        Self {
            id,
            parent,
            children: Vec::new(),
            depth,
            is_leaf,
            figures: PlannedFigures::default(),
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
pub struct PoolAllocation {
    /// Depth first.
    pub rows: Vec<ShareRow>,
    pub roots: Vec<usize>,
    /// The part of the pool that nobody owns.
    pub unowned: u64,
    pub next_window: Option<Time>,
    /// Sorted.
    pub(in crate::engine) positions: Arc<[(ConsumerId, usize)]>,
}

impl PoolAllocation {
    pub(in crate::engine) fn position(&self, id: ConsumerId) -> Option<usize> {
        self.positions.binary_search_by_key(&id, |&(id, _)| id).ok().map(|at| self.positions[at].1)
    }

    pub(in crate::engine) fn is_laid_out_as(&self, other: &Self) -> bool {
        self.positions == other.positions
    }

    pub fn row(&self, id: ConsumerId) -> Option<&ShareRow> {
        self.rows.get(self.position(id)?)
    }

    /// The row and its siblings.
    pub fn siblings(&self, row: &ShareRow) -> impl Iterator<Item = &ShareRow> {
        row.parent
            .map_or(&self.roots, |parent| &self.rows[parent].children)
            .iter()
            .map(|&at| &self.rows[at])
    }
}
