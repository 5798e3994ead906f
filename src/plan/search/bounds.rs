//! What no plan can beat. Each bound drops every rule but that the items, at their least sizes, fit
//! the bins in sum.

use crate::engine::place::WorkId;
use crate::plan::search::board::{Board, Work};
use crate::plan::search::cheapest::Offer;
use crate::plan::search::load::{AXES, Load};
use crate::plan::survive::is_in_every_zone;

/// How many choices an exact search makes before it settles for the bound of the linear programme.
const MOST_CHOICES: u64 = 300_000;
const MOST_KINDS_FOR_EXACT: usize = 32;
/// Far more than rounding could add to a sum.
const SLACK: f64 = 1e-9;

/// A figure for each axis, and then the number of bins.
type Row = [f64; AXES + 1];

fn row(load: Load, bins: f64) -> Row {
    std::array::from_fn(|at| load.0.get(at).copied().unwrap_or(bins))
}

fn dot(a: &Row, b: &Row) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn running_sums(figures: &[f64]) -> impl Iterator<Item = f64> {
    figures.iter().scan(0.0, |sum, figure| {
        *sum += figure;
        Some(*sum)
    })
}

/// The greatest common divisor of whole numbers.
fn divisor(mut a: f64, mut b: f64) -> f64 {
    while b > 0.0 {
        (a, b) = (b, a % b);
    }
    a
}

/// A bound, raised to the next sum that such prices could come to.
pub(super) fn payable(bound: f64, prices: impl Iterator<Item = f64>) -> f64 {
    let coin = prices.fold(0.0, divisor).max(1.0);
    (bound * (1.0 - 1e3 * SLACK) / coin).ceil().max(0.0) * coin
}

/// So many equal bins.
struct Kind {
    gives: Row,
    price: f64,
    count: f64,
}

/// Which bins to have, so that they give what is needed for the least price. Each figure is a part
/// of the need.
pub struct Cover {
    kinds: Vec<Kind>,
    need: Row,
    per_need: Row,
    /// What all of each need is worth. Any values give a true bound, and good ones a close one.
    values: Row,
}

impl Cover {
    fn gain(&self, kind: &Kind, values: &Row) -> f64 {
        kind.count * (dot(values, &kind.gives) - kind.price).max(0.0)
    }

    fn bound_at(&self, values: &Row) -> f64 {
        dot(values, &self.need) - self.kinds.iter().map(|kind| self.gain(kind, values)).sum::<f64>()
    }

    /// Climbs by steps of each value alone and of each pair against each other, which are halved
    /// when none helps.
    fn find_values(&mut self) {
        let needed: Vec<_> = (0..=AXES).filter(|&at| self.need[at] > 0.0).collect();
        let (mut step, mut best) =
            (self.kinds.iter().map(|kind| kind.price * kind.count).sum::<f64>(), 0.0);
        for _ in 0..80 {
            let before = best;
            for (&a, &b) in needed.iter().flat_map(|a| needed.iter().map(move |b| (a, b))) {
                let ways: &[_] = if a == b {
                    &[(1.0, 0.0), (-1.0, 0.0)]
                } else {
                    &[(1.0, -1.0), (1.0, -0.8), (0.8, -1.0)]
                };
                for (more, less) in ways {
                    let mut values = self.values;
                    values[a] = (values[a] + more * step).max(0.0);
                    values[b] = (values[b] + less * step).max(0.0);
                    if let bound = self.bound_at(&values)
                        && bound > best
                    {
                        (best, self.values) = (bound, values);
                    }
                }
            }
            step *= if best > before { 1.0 } else { 0.5 };
        }
    }

    /// Tries each count of the first of `kinds`. False if it ran out of choices.
    fn branch(
        &self,
        kinds: &[Kind],
        need: Row,
        paid: f64,
        best: &mut f64,
        choices: &mut u64,
    ) -> bool {
        if need.iter().all(|&left| left <= SLACK) {
            *best = best.min(paid);
            return true;
        }
        let can_give = |at: usize| {
            kinds.iter().map(|kind| kind.gives[at] * kind.count).sum::<f64>() + SLACK >= need[at]
        };
        let least = dot(&self.values, &need)
            - kinds.iter().map(|kind| self.gain(kind, &self.values)).sum::<f64>();
        let Some((kind, rest)) =
            kinds.split_first().filter(|_| paid + least < *best && (0..=AXES).all(can_give))
        else {
            return true;
        };
        let useful = (0..=AXES)
            .filter(|&at| kind.gives[at] > 0.0)
            .map(|at| (need[at] / kind.gives[at]).ceil());
        (0..=useful.fold(0.0, f64::max).min(kind.count) as u64).rev().all(|count| {
            let (count, left) = (count as f64, choices.checked_sub(1));
            let need = std::array::from_fn(|at| (need[at] - count * kind.gives[at]).max(0.0));
            *choices = left.unwrap_or(0);
            left.is_some() && self.branch(rest, need, paid + count * kind.price, best, choices)
        })
    }

    /// No choice of bins costs less. It is infinite if none is enough.
    pub fn least_price(&self) -> f64 {
        let (mut best, mut choices) = (f64::INFINITY, MOST_CHOICES);
        if self.kinds.len() <= MOST_KINDS_FOR_EXACT
            && self.branch(&self.kinds, self.need, 0.0, &mut best, &mut choices)
        {
            return best;
        }
        payable(self.bound_at(&self.values), self.kinds.iter().map(|kind| kind.price))
    }

    /// What a bin with this room is worth to the cover.
    pub fn worth(&self, room: Load) -> f64 {
        let gives = row(room, 1.0);
        (0..=AXES).map(|at| self.values[at] * gives[at] * self.per_need[at]).sum()
    }
}

impl Board<'_> {
    /// What the items need at least. Those that share threads need none of their own, unless
    /// `as_counted`.
    pub fn demand(&self, as_counted: bool) -> Load {
        self.least_sizes(as_counted).sum()
    }

    pub(super) fn least_sizes(&self, as_counted: bool) -> impl Iterator<Item = Load> {
        self.items.iter().map(move |item| {
            let work = &self.works[item.work];
            let mut least = work.least;
            least.0[Load::THREADS] *= f64::from(as_counted || !work.shares_threads);
            least
        })
    }

    /// Every sum of least sizes is a multiple of this, so the rest of a bin is of no use.
    pub(super) fn grain(&self, as_counted: bool) -> Load {
        self.least_sizes(as_counted)
            .fold(Load::default(), |grain, size| size.zip(grain, divisor))
            .map(|it| it.max(1.0))
    }

    /// How many bins the work with most replicas needs.
    pub fn widest(&self) -> usize {
        let mut counts = vec![0; self.works.len()];
        self.items.iter().for_each(|item| counts[item.work] += 1);
        counts
            .iter()
            .zip(&self.works)
            .map(|(&it, work)| {
                if work.is_exclusive {
                    it
                } else {
                    it.min(usize::from(work.least != Load::default()))
                }
            })
            .max()
            .unwrap_or(0)
    }

    /// Bins that are not among the `offers` are there for nothing. With `spare`, one bin must be
    /// there to lose.
    pub fn cover(&self, offers: &[Offer], spare: bool) -> Cover {
        let grain = self.grain(false);
        let gives = |bin: usize| {
            row(self.bins[bin].most.zip(grain, |most, grain| most - most % grain), 1.0)
        };
        let mut need = row(self.demand(false), self.widest() as f64);
        let mut is_free = vec![true; self.bins.len()];
        offers.iter().for_each(|offer| is_free[offer.bin] = false);
        let free = || (0..self.bins.len()).filter(|&bin| is_free[bin]).map(gives);
        for (at, need) in need.iter_mut().enumerate() {
            let smallest =
                (0..self.bins.len()).map(|bin| gives(bin)[at]).reduce(f64::min).unwrap_or(0.0);
            let lost = free().map(|gives| gives[at]).fold(smallest, f64::max)
                * f64::from(spare && !self.items.is_empty());
            *need = (*need + lost - free().map(|gives| gives[at]).sum::<f64>()).max(0.0);
        }
        let per_need = need.map(|need| if need > 0.0 { 1.0 / need } else { 0.0 });
        let mut counts = indexmap::IndexMap::<_, f64>::new();
        for offer in offers {
            let part: Row =
                std::array::from_fn(|at| (gives(offer.bin)[at] * per_need[at]).min(1.0));
            let count = counts.entry((part.map(f64::to_bits), offer.price.to_bits())).or_default();
            *count += if offer.is_unlimited { crate::engine::limits::NODES as f64 } else { 1.0 };
        }
        let kind = |((gives, price), count): (([u64; AXES + 1], u64), f64)| {
            let gives = gives.map(f64::from_bits);
            let useful = gives
                .iter()
                .filter(|&&part| part > 0.0)
                .map(|part| (1.0 / part).ceil())
                .fold(0.0, f64::max);
            Kind { gives, price: f64::from_bits(price), count: count.min(useful) }
        };
        let (need, values) = (need.map(|need| f64::from(need > 0.0)), Row::default());
        let mut cover =
            Cover { kinds: counts.into_iter().map(kind).collect(), need, per_need, values };
        cover.find_values();
        let dearness = |kind: &Kind, values: &Row| kind.price - dot(values, &kind.gives);
        cover
            .kinds
            .sort_by(|a, b| dearness(a, &cover.values).total_cmp(&dearness(b, &cover.values)));
        cover
    }

    /// What the open bins have beyond the items' needs, at most.
    pub fn slack(&self) -> Load {
        let has: Load = self.bins.iter().filter(|bin| bin.is_open).map(|bin| bin.most).sum();
        has - self.demand(false) * Load::all(1.0 - SLACK)
    }

    /// What one zone holds of the domains that have a replica in every zone.
    pub fn zone_bound_demand(&self) -> Load {
        let share = |work: &Work| match work.id {
            Some(id) if is_in_every_zone(self.cluster, id) => work.least,
            _ => Load::default(),
        };
        self.works.iter().map(share).sum()
    }

    /// False if no arrangement fits: not in sum, or not the largest items.
    pub fn may_fit(&self) -> bool {
        let largest =
            |axis: usize| self.least_sizes(false).max_by(|a, b| a.0[axis].total_cmp(&b.0[axis]));
        let has_bin = |size: Load| self.bins.iter().any(|bin| bin.is_open && size.fits(bin.most));
        Load::default().fits(self.slack())
            && [Load::MEMORY, Load::THREADS].into_iter().filter_map(largest).all(has_bin)
    }

    /// Leaves work that need not be placed out of the bounds. False if there is none.
    pub fn discount(&mut self, is_optional: impl Fn(WorkId) -> bool) -> bool {
        let optional = self.works.iter_mut().filter(|work| work.id.is_some_and(&is_optional));
        optional.map(|work| (work.least, work.is_exclusive) = (Load::default(), false)).count() > 0
    }

    /// No fewer turns take each of these bins out once, with all the items in the others.
    pub fn least_turns(&self, bins: &[usize]) -> usize {
        let slack = row(self.slack(), self.bins.len().saturating_sub(self.widest()) as f64);
        let turns = |at: usize| {
            let mut sizes: Vec<_> =
                bins.iter().map(|&bin| row(self.bins[bin].most, 1.0)[at]).collect();
            sizes.sort_by(f64::total_cmp);
            let at_once = running_sums(&sizes).take_while(|&sum| sum <= slack[at]).count().max(1);
            let by_sum =
                (sizes.iter().sum::<f64>() / slack[at].max(1.0) * (1.0 - SLACK)).ceil() as usize;
            bins.len().div_ceil(at_once).max(by_sum).min(bins.len())
        };
        (0..=AXES).map(turns).max().unwrap_or(0)
    }

    /// No arrangement leaves the fullest of these bins less full. They must hold all the items.
    pub fn least_fullness(&self, bins: &[usize]) -> f64 {
        let (grain, demand, bins) =
            (self.grain(true), self.demand(true), || bins.iter().map(|&bin| &self.bins[bin]));
        let holds_all = |level: f64| {
            let usable = |limit: Load| {
                limit.zip(grain, |limit, grain| (limit * (1.0 + SLACK) / grain).floor() * grain)
            };
            let has: Load =
                bins().map(|bin| usable((bin.capacity * Load::all(level)).beyond(bin.fixed))).sum();
            [Load::MEMORY, Load::THREADS]
                .iter()
                .all(|&axis| has.0[axis] >= demand.0[axis] * (1.0 - SLACK))
        };
        let (mut low, mut high) = (0.0, bins().map(|bin| bin.fullness()).fold(0.0, f64::max));
        for _ in 0..24 {
            let middle = f64::midpoint(low, high);
            if holds_all(middle) { high = middle } else { low = middle }
        }
        let largest =
            |axis: usize| self.least_sizes(true).max_by(|a, b| a.0[axis].total_cmp(&b.0[axis]));
        let alone = |size: Load| bins().map(|bin| bin.fullness_with(size)).reduce(f64::min);
        let by_item =
            [Load::MEMORY, Load::THREADS].into_iter().filter_map(largest).filter_map(alone);
        by_item.chain(bins().map(|bin| bin.fullness_with(Load::default()))).fold(low, f64::max)
    }

    /// How many of its own items must leave a bin before one more of `work` fits. `None` if all are
    /// not enough.
    fn fewest_to_leave(&self, work: usize, at: usize) -> Option<usize> {
        let (bin, work) = (&self.bins[at], &self.works[work]);
        let own = || bin.items.iter().map(|&id| &self.items[id]).filter(|item| item.home.is_some());
        let lack = (own().map(|item| self.works[item.work].least).sum::<Load>() + work.least)
            .beyond(bin.most);
        let shares_threads =
            work.shares_threads || own().any(|item| self.works[item.work].shares_threads);
        let count = |axis: usize| {
            let mut sizes: Vec<_> = own().map(|item| item.size.0[axis]).collect();
            sizes.sort_by(|a, b| b.total_cmp(a));
            [0.0].into_iter().chain(running_sums(&sizes)).position(|freed| freed >= lack.0[axis])
        };
        (0..AXES)
            .filter(|&axis| axis != Load::THREADS || !shares_threads)
            .try_fold(0, |most, axis| Some(count(axis)?.max(most)))
    }

    /// No fewer moves make room for the items that have no home, which are of one work. `None` if
    /// no number does.
    pub fn least_moves(&self) -> Option<usize> {
        let mut coming = self.items.iter().filter(|item| item.home.is_none());
        let Some(first) = coming.next() else { return Some(0) };
        let count = if self.works[first.work].is_exclusive { 1 + coming.count() } else { 1 };
        let mut costs: Vec<_> =
            (0..self.bins.len()).filter_map(|bin| self.fewest_to_leave(first.work, bin)).collect();
        costs.sort_unstable();
        Some(costs.get(..count)?.iter().sum())
    }
}
