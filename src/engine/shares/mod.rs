//! The allocation: a pure function of pool, plan and demand.

pub mod actions;
pub mod divide;
pub mod history;
pub mod loans;
pub mod plan;
pub mod reclaim;
pub mod redivide;

use std::collections::BTreeMap;

use crate::engine::model::cluster::Cluster;
use crate::engine::model::group::Group;
use crate::engine::model::refusal::Refusal;
use crate::engine::model::shortage::Progress;
use crate::engine::model::table::ConsumerId;
use crate::engine::model::units::DAY;

impl Division {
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
            for (&child, part) in children.iter().zip(divide::divide(total, &weights, &claims)) {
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

// Earlier paths, which go once the other folders import from the floors.
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::Consumer;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::ConsumerOptions;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::ConsumerSpec;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::GroupOptions;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::GroupSpec;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::Policy;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::Window;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::allocation::Allotment;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::allocation::PoolAllocation as Division;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::allocation::ShareRow as Row;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::cache::ReallocationCache as Redivisions;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::consumer_key;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::history::History;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::history::Sample;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::plan::PlanFault;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::plan::PlannedFigures as Figures;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::pool::Pool;
#[allow(unused_imports)]
pub(crate) use crate::engine::model::shares::pool::PoolRule;
pub mod allocation {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::shares::allocation::Allotment;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::shares::allocation::Loans;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::shares::allocation::PoolAllocation as Division;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::shares::allocation::ShareRow as Row;
}
pub mod pool {
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::shares::pool::Pool;
    #[allow(unused_imports)]
    pub(crate) use crate::engine::model::shares::pool::PoolRule;
}
