//! A lower bound on the price of the bins that can hold all the items.
//!
//! The bound drops every rule but one: the chosen bins must give enough of each resource in total.
//! That is a covering problem. With few kinds of bin it is solved exactly, by branch and bound.
//! Otherwise its Lagrangian relaxation gives the bound: each resource gets a shadow price, and any
//! shadow prices give a true bound.

use indexmap::IndexMap;

use crate::engine::model::limits;
use crate::plan::search::bounds::SharedThreads;
use crate::plan::search::cheapest::OptionalBin;
use crate::plan::search::load::{AXES, Load};
use crate::plan::search::packing::{Bin, BinPacking};
use crate::sort::StableSort;

/// Branch and bound gives up after this many branches, and is not tried with more kinds of bin.
const MAX_BRANCHES: u64 = 300_000;
const MAX_KINDS_FOR_EXACT: usize = 32;
/// How many rounds the hill climb for the shadow prices takes.
const CLIMBING_ROUNDS: usize = 80;
/// A relative tolerance that is far more than rounding could add to a sum.
pub(super) const TOLERANCE: f64 = 1e-9;

/// An amount of each resource, followed by a number of bins. Bins count as a resource because the
/// replicas of a domain each need their own.
pub(super) type Supply = [f64; AXES + 1];

pub(super) fn supply(load: Load, bins: f64) -> Supply {
    std::array::from_fn(|axis| load.0.get(axis).copied().unwrap_or(bins))
}

fn dot(a: &Supply, b: &Supply) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The greatest common divisor of two whole numbers.
pub(super) fn gcd(mut a: f64, mut b: f64) -> f64 {
    while b > 0.0 {
        (a, b) = (b, a % b);
    }
    a
}

/// Any total is a multiple of the prices' greatest common divisor, so a bound on the total can be
/// rounded up to such a multiple.
pub(super) fn round_up_to_prices(bound: f64, prices: impl Iterator<Item = f64>) -> f64 {
    let divisor = prices.fold(0.0, gcd).max(1.0);
    (bound * (1.0 - 1e3 * TOLERANCE) / divisor).ceil().max(0.0) * divisor
}

/// Optional bins that have the same size and price.
struct BinKind {
    /// The fraction of each need that one bin meets.
    gives: Supply,
    price: f64,
    count: f64,
}

impl BinKind {
    /// By how much all the bins of this kind are worth more than they cost.
    fn surplus(&self, shadow_prices: &Supply) -> f64 {
        self.count * (dot(shadow_prices, &self.gives) - self.price).max(0.0)
    }

    /// How many bins meet all of `need` that this kind can meet. More would add nothing.
    fn useful_count(&self, need: &Supply) -> f64 {
        let given = (0..=AXES).filter(|&axis| self.gives[axis] > 0.0);
        given.map(|axis| (need[axis] / self.gives[axis]).ceil()).fold(0.0, f64::max)
    }
}

/// No choice among `kinds` meets `need` for less than this.
fn relaxed_bound(kinds: &[BinKind], need: &Supply, shadow_prices: &Supply) -> f64 {
    dot(shadow_prices, need) - kinds.iter().map(|kind| kind.surplus(shadow_prices)).sum::<f64>()
}

/// Finds shadow prices that make the relaxed bound high, by hill climbing. Each round changes every
/// price alone, and every pair in opposite directions. The step is halved after a round with no
/// gain.
fn find_shadow_prices(kinds: &[BinKind], need: &Supply) -> Supply {
    let needed: Vec<_> = (0..=AXES).filter(|&axis| need[axis] > 0.0).collect();
    let mut step: f64 = kinds.iter().map(|kind| kind.price * kind.count).sum();
    let mut best_prices = Supply::default();
    let mut best_bound = 0.0;
    for _ in 0..CLIMBING_ROUNDS {
        let mut has_gained = false;
        for (&a, &b) in needed.iter().flat_map(|a| needed.iter().map(move |b| (a, b))) {
            let directions: &[_] = if a == b {
                &[(1.0, 0.0), (-1.0, 0.0)]
            } else {
                &[(1.0, -1.0), (1.0, -0.8), (0.8, -1.0)]
            };
            for (change_a, change_b) in directions {
                let mut prices = best_prices;
                prices[a] = (prices[a] + change_a * step).max(0.0);
                prices[b] = (prices[b] + change_b * step).max(0.0);
                let bound = relaxed_bound(kinds, need, &prices);
                if bound > best_bound {
                    best_bound = bound;
                    best_prices = prices;
                    has_gained = true;
                }
            }
        }
        if !has_gained {
            step *= 0.5;
        }
    }
    best_prices
}

/// The state of the exact search.
struct BranchAndBound<'a> {
    shadow_prices: &'a Supply,
    best_price: f64,
    branches_left: u64,
}

impl BranchAndBound<'_> {
    /// Tries each count of the first kind, and searches the other kinds for the rest of the need.
    /// Returns false if it ran out of branches.
    fn search(&mut self, kinds: &[BinKind], need: Supply, paid: f64) -> bool {
        if need.iter().all(|&left| left <= TOLERANCE) {
            self.best_price = self.best_price.min(paid);
            return true;
        }
        let Some((kind, other_kinds)) = kinds.split_first() else { return true };
        let can_meet = |axis: usize| {
            kinds.iter().map(|kind| kind.gives[axis] * kind.count).sum::<f64>() + TOLERANCE
                >= need[axis]
        };
        let may_be_cheaper =
            paid + relaxed_bound(kinds, &need, self.shadow_prices) < self.best_price;
        if !may_be_cheaper || !(0..=AXES).all(can_meet) {
            return true;
        }
        for count in (0..=kind.useful_count(&need).min(kind.count) as u64).rev() {
            if self.branches_left == 0 {
                return false;
            }
            self.branches_left -= 1;
            let count = count as f64;
            let rest = std::array::from_fn(|axis| (need[axis] - count * kind.gives[axis]).max(0.0));
            if !self.search(other_kinds, rest, paid + count * kind.price) {
                return false;
            }
        }
        true
    }
}

/// The problem of choosing optional bins that meet the items' total need for the lowest price.
pub struct Cover {
    /// The best value for money comes first.
    kinds: Vec<BinKind>,
    /// 1 for each resource that is needed and 0 for the others, since amounts are fractions of the
    /// need.
    need: Supply,
    /// One over the real need, which turns an amount into such a fraction.
    per_need: Supply,
    /// The worth of the whole need for each resource.
    shadow_prices: Supply,
}

impl Cover {
    /// No choice of bins costs less than this. It is infinite if no choice is enough.
    pub fn min_price(&self) -> f64 {
        let mut exact = BranchAndBound {
            shadow_prices: &self.shadow_prices,
            best_price: f64::INFINITY,
            branches_left: MAX_BRANCHES,
        };
        if self.kinds.len() <= MAX_KINDS_FOR_EXACT && exact.search(&self.kinds, self.need, 0.0) {
            return exact.best_price;
        }
        let bound = relaxed_bound(&self.kinds, &self.need, &self.shadow_prices);
        round_up_to_prices(bound, self.kinds.iter().map(|kind| kind.price))
    }

    /// The worth of a bin with this room, at the shadow prices.
    pub fn worth(&self, room: Load) -> f64 {
        let gives = supply(room, 1.0);
        (0..=AXES).map(|axis| self.shadow_prices[axis] * gives[axis] * self.per_need[axis]).sum()
    }
}

impl BinPacking<'_> {
    /// States the covering problem. Bins that are not `optional` are there for free. With
    /// `needs_spare`, the items must also fit after the loss of any one bin.
    pub fn cover(&self, optional: &[OptionalBin], needs_spare: bool) -> Cover {
        let granularity = self.granularity(SharedThreads::Ignored);
        let usable = |bin: &Bin| bin.max_room.zip(granularity, |room, unit| room - room % unit);
        let supplies: Vec<_> = self.bins.iter().map(|bin| supply(usable(bin), 1.0)).collect();
        let mut is_free = vec![true; self.bins.len()];
        for candidate in optional {
            is_free[candidate.bin] = false;
        }

        let mut need = supply(self.demand(SharedThreads::Ignored), self.min_bins() as f64);
        for (axis, need) in need.iter_mut().enumerate() {
            let free =
                || (0..self.bins.len()).filter(|&bin| is_free[bin]).map(|bin| supplies[bin][axis]);
            if needs_spare && !self.items.is_empty() {
                // The largest bin in the solution is at least as large as each free bin, and as the
                // smallest of all.
                let smallest =
                    supplies.iter().map(|gives| gives[axis]).reduce(f64::min).unwrap_or(0.0);
                *need += free().fold(smallest, f64::max);
            }
            *need = (*need - free().sum::<f64>()).max(0.0);
        }
        let per_need = need.map(|need| if need > 0.0 { 1.0 / need } else { 0.0 });

        let mut kinds = IndexMap::new();
        for &OptionalBin { bin, price, is_unlimited } in optional {
            let gives: Supply =
                std::array::from_fn(|axis| (supplies[bin][axis] * per_need[axis]).min(1.0));
            let key = (gives.map(f64::to_bits), price.to_bits());
            let kind = kinds.entry(key).or_insert(BinKind { gives, price, count: 0.0 });
            kind.count += if is_unlimited { limits::NODES as f64 } else { 1.0 };
        }
        let mut kinds: Vec<_> = kinds.into_values().collect();
        for kind in &mut kinds {
            kind.count = kind.count.min(kind.useful_count(&[1.0; AXES + 1]));
        }

        let need = need.map(|need| f64::from(need > 0.0));
        let shadow_prices = find_shadow_prices(&kinds, &need);
        let net_price = |kind: &BinKind| kind.price - dot(&shadow_prices, &kind.gives);
        kinds.stable_sort_by(|a, b| net_price(a).total_cmp(&net_price(b)));
        Cover { kinds, need, per_need, shadow_prices }
    }
}
