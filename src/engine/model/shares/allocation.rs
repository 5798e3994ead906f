//! The slots that each consumer of a share tree is allocated, and how each figure came about.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::engine::model::shares::Policy;
use crate::engine::model::shares::plan::PlannedFigures;
use crate::engine::model::table::ConsumerId;
use crate::engine::model::units::Time;

/// The slots that a leaf wants and gets. A branch has the sums of its leaves.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Allotment {
    pub demand: u64,
    /// The slots that the leaf owns, as far as it wants them.
    pub own: u64,
    /// The slots that the leaf takes from the shared pool.
    pub share: u64,
    /// The slots that the leaf borrows from other leaves.
    pub borrow: u64,
    /// The owned slots that the leaf lends to other leaves.
    pub lend: u64,
    /// The slots that the shared pool offers the leaf. This can be more than it wants.
    pub share_quota: u64,
    /// The slots that the leaf would get by ownership and weight alone, ignoring demand and
    /// limits.
    pub planned_quota: u64,
}

impl Allotment {
    /// How many slots the consumer may use.
    pub fn allocated(&self) -> u64 {
        self.own.saturating_add(self.share).saturating_add(self.borrow)
    }

    /// Adds each figure of `other` to this allotment.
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

/// One consumer in a [`PoolAllocation`]. The figures from `owned` to `received` are the steps of
/// the calculation, which `why` shows.
#[derive(Clone, Debug)]
pub struct ShareRow {
    pub id: ConsumerId,
    /// The position of the parent among the rows.
    pub parent: Option<usize>,
    /// The positions of the children among the rows.
    pub children: Vec<usize>,
    pub depth: usize,
    pub is_leaf: bool,
    pub figures: PlannedFigures,
    /// The slots that the consumer's `demand` key asks for, besides those of its jobs.
    pub declared_demand: u64,
    pub allotment: Allotment,
    /// The slots that the consumer owns, scaled down if its parent has too few.
    pub owned: u64,
    /// The slots that a branch owns and its children do not. Only its children share these.
    pub private: u64,
    /// The consumer's weight among its siblings.
    pub weight: u64,
    /// The slots that the consumer asks its parent for, beyond those that it owns.
    pub claim: u64,
    /// The slots that the parent gives towards the claim.
    pub received: u64,
    pub borrow_from: Loans,
    pub lend_to: Loans,
}

/// The other consumer and the slots of each loan. Most leaves have at most two loans, which are
/// stored inline.
pub type Loans = SmallVec<[(ConsumerId, u64); 2]>;

impl ShareRow {
    /// A row in which every figure is 0.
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

    /// The most slots that stated limits let this consumer use. It is `None` if there is no such
    /// limit.
    pub fn ceiling(&self, policy: Policy) -> Option<u64> {
        let may_borrow = match policy {
            Policy::Ownership if self.is_leaf => self.figures.borrow_limit?,
            // A branch has no borrow limit, so its leaves may borrow any number of slots.
            Policy::Ownership => return None,
            Policy::Share | Policy::Hybrid => 0,
        };
        Some(self.figures.own + self.figures.share_limit? + may_borrow)
    }
}

/// How one group's pool is divided among all the consumers of its share tree.
#[derive(Clone, Debug, Default)]
pub struct PoolAllocation {
    /// A row for each consumer, depth first.
    pub rows: Vec<ShareRow>,
    /// The positions of the top consumers among the rows.
    pub roots: Vec<usize>,
    /// The slots of the pool that no consumer owns.
    pub unowned: u64,
    /// When a window next opens or closes, which makes these figures out of date.
    pub next_window: Option<Time>,
    /// The position of each consumer's row, sorted by consumer.
    pub(in crate::engine) positions: Arc<[(ConsumerId, usize)]>,
}

impl PoolAllocation {
    /// The position of a consumer's row.
    pub(in crate::engine) fn position(&self, id: ConsumerId) -> Option<usize> {
        let found = self.positions.binary_search_by_key(&id, |&(id, _)| id).ok()?;
        let (_, position) = self.positions[found];
        Some(position)
    }

    /// Whether both allocations have the same consumers in the same rows.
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
            .map(|&position| &self.rows[position])
    }
}
