//! A tighter lower bound on the price of a purchase. Unlike `cover.rs`, it knows that a gap in a
//! bin is useless to an item that does not fit it.
//!
//! This is the cutting-stock linear programme of Gilmore and Gomory. A *pattern* is one way to fill
//! one bin, and the programme chooses how often to use each pattern. It is solved by the revised
//! simplex method with column generation: each round, a knapsack finds the most valuable pattern at
//! the present dual values.
//!
//! Only memory and threads count, rounded down to a grid. The bound is worked out from the dual
//! values alone, and is true for any such values. So neither rounding nor stopping early can make
//! it wrong.

use indexmap::IndexMap;

use crate::plan::search::bounds::SharedThreads;
use crate::plan::search::cheapest::OptionalBin;
use crate::plan::search::cover::round_up_to_prices;
use crate::plan::search::load::Load;
use crate::plan::search::packing::BinPacking;

/// The most grid steps along one axis.
const GRID: f64 = 128.0;
/// The most item sizes and kinds of bin, together.
const MAX_ROWS: usize = 200;
const MAX_ROUNDS: usize = 400;
const EPSILON: f64 = 1e-9;

/// An amount of memory and threads, in grid steps.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct GridSize {
    memory: usize,
    threads: usize,
}

/// Bins that have the same room and price.
struct BinKind {
    room: GridSize,
    /// As a fraction of the highest price. Bins that the cluster already has cost 0.
    price: f64,
    bins: Vec<usize>,
    /// How many such bins the programme may use.
    available: f64,
}

/// The solution of the linear programme.
pub struct PatternBound {
    /// No purchase costs less than this.
    pub min_price: f64,
    /// For each bin: its number among the bins of its kind, counted from 1, over how many of that
    /// kind the programme uses. The higher this is, the less likely the bin is needed.
    pub surplus: IndexMap<usize, f64>,
}

/// A column of the basis.
#[derive(Clone, Copy)]
struct Column {
    price: f64,
    /// The kind of bin that the pattern fills. `None` for a slack or artificial column.
    kind: Option<usize>,
    /// How often the solution uses the column.
    amount: f64,
}

/// The linear programme. It has a row for each item size, and then a row for each kind of bin.
struct Programme {
    /// The number of items of each size.
    sizes: IndexMap<GridSize, f64>,
    kinds: Vec<BinKind>,
    basis: Vec<Column>,
    /// The inverse of the basis matrix.
    inverse: Vec<Vec<f64>>,
}

/// The most valuable way to fill some room.
#[derive(Clone, Copy, Default)]
struct Filling {
    value: f64,
    /// The row of the item size that was added last. The rest of the pattern is the filling of the
    /// room that this item leaves.
    last_size: Option<usize>,
}

/// The solved knapsack table, by memory and then by threads.
struct Knapsack(Vec<Vec<Filling>>);

impl Knapsack {
    fn best(&self, room: GridSize) -> Filling {
        self.0[room.memory][room.threads]
    }
}

impl Programme {
    /// The first basis uses no bin. It covers each item by an artificial column that costs more
    /// than any bin.
    fn new(sizes: IndexMap<GridSize, f64>, kinds: Vec<BinKind>) -> Self {
        let artificial = sizes.values().map(|&amount| Column { price: 2.0, kind: None, amount });
        let unused_bins =
            kinds.iter().map(|kind| Column { price: 0.0, kind: None, amount: kind.available });
        let basis: Vec<_> = artificial.chain(unused_bins).collect();
        let identity_row = |row| (0..basis.len()).map(|column| f64::from(column == row)).collect();
        let inverse = (0..basis.len()).map(identity_row).collect();
        Self { sizes, kinds, basis, inverse }
    }

    /// The dual value of each row. For an item size, that is the worth of one such item.
    fn dual_values(&self) -> Vec<f64> {
        let value = |row: usize| {
            self.basis
                .iter()
                .zip(&self.inverse)
                .map(|(column, inverse)| column.price * inverse[row])
                .sum()
        };
        (0..self.basis.len()).map(value).collect()
    }

    /// Solves the unbounded knapsack in two dimensions, for every room up to the largest bin's.
    fn knapsack(&self, values: &[f64]) -> Knapsack {
        let max_memory = self.kinds.iter().map(|kind| kind.room.memory).max().unwrap_or(0);
        let max_threads = self.kinds.iter().map(|kind| kind.room.threads).max().unwrap_or(0);
        let mut table = vec![vec![Filling::default(); max_threads + 1]; max_memory + 1];
        for (row, size) in self.sizes.keys().enumerate().filter(|&(row, _)| values[row] > 0.0) {
            for memory in size.memory..=max_memory {
                for threads in size.threads..=max_threads {
                    let value =
                        table[memory - size.memory][threads - size.threads].value + values[row];
                    if value > table[memory][threads].value {
                        table[memory][threads] = Filling { value, last_size: Some(row) };
                    }
                }
            }
        }
        Knapsack(table)
    }

    /// The column of the most valuable pattern for a kind of bin, as pairs of a row and a
    /// coefficient.
    fn best_pattern(&self, kind: usize, knapsack: &Knapsack) -> Vec<(usize, f64)> {
        let mut room = self.kinds[kind].room;
        let mut entries = vec![(self.sizes.len() + kind, 1.0)];
        while let Some(row) = knapsack.best(room).last_size
            && let Some((size, _)) = self.sizes.get_index(row)
        {
            entries.push((row, 1.0));
            room.memory -= size.memory;
            room.threads -= size.threads;
        }
        entries
    }

    /// One simplex step: takes a column into the basis if that lowers the price, and returns
    /// whether it did.
    fn pivot(&mut self, entries: &[(usize, f64)], price: f64, kind: Option<usize>) -> bool {
        let times_column = |inverse: &Vec<f64>| {
            entries.iter().map(|&(row, coefficient)| inverse[row] * coefficient).sum()
        };
        let direction: Vec<f64> = self.inverse.iter().map(times_column).collect();
        let gain = direction
            .iter()
            .zip(&self.basis)
            .map(|(rate, column)| rate * column.price)
            .sum::<f64>()
            - price;
        if gain <= 1e3 * EPSILON {
            return false;
        }

        // The column whose amount reaches 0 first leaves the basis.
        let ratio = |&row: &usize| self.basis[row].amount / direction[row];
        let shrinking = (0..direction.len()).filter(|&row| direction[row] > EPSILON);
        let Some(leaving) = shrinking.min_by(|a, b| ratio(a).total_cmp(&ratio(b))) else {
            return false;
        };
        let amount = ratio(&leaving);

        let pivot_row: Vec<_> =
            self.inverse[leaving].iter().map(|cell| cell / direction[leaving]).collect();
        for (row, rate) in direction.into_iter().enumerate() {
            self.basis[row].amount -= rate * amount;
            for (cell, pivot_cell) in self.inverse[row].iter_mut().zip(&pivot_row) {
                *cell -= rate * pivot_cell;
            }
        }
        self.inverse[leaving] = pivot_row;
        self.basis[leaving] = Column { price, kind, amount };
        true
    }

    /// The lower bound that these dual values prove: the worth of all the items, less the worth
    /// that the free bins can hold. The values are first scaled down until no bin for sale holds
    /// more than it costs.
    fn bound(&self, values: &[f64], knapsack: &Knapsack) -> f64 {
        let holds = |kind: &BinKind| knapsack.best(kind.room).value;
        let for_sale = self.kinds.iter().filter(|kind| kind.price > 0.0);
        let scale = for_sale.map(|kind| kind.price / holds(kind).max(EPSILON)).fold(1.0, f64::min);
        let free_bins = self.kinds.iter().filter(|kind| kind.price == 0.0);
        let held_for_free: f64 = free_bins.map(|kind| kind.available * holds(kind)).sum();
        let items_worth: f64 =
            self.sizes.values().zip(values).map(|(count, value)| count * value.max(0.0)).sum();
        scale * (items_worth - held_for_free)
    }

    /// Returns the best bound of any round.
    fn solve(&mut self) -> f64 {
        let mut bound = 0.0;
        for _ in 0..MAX_ROUNDS {
            let values = self.dual_values();
            let knapsack = self.knapsack(&values);
            bound = self.bound(&values, &knapsack).max(bound);

            let mut has_improved = false;
            for kind in 0..self.kinds.len() {
                let pattern = self.best_pattern(kind, &knapsack);
                has_improved |= self.pivot(&pattern, self.kinds[kind].price, Some(kind));
            }
            // The slack columns: the patterns may hold more items than there are, and a bin may
            // stay unused.
            for row in 0..values.len() {
                let sign = if row < self.sizes.len() { -1.0 } else { 1.0 };
                has_improved |= self.pivot(&[(row, sign)], 0.0, None);
            }
            if !has_improved {
                break;
            }
        }
        bound
    }
}

impl BinPacking<'_> {
    /// Solves the programme, with any number of each optional bin for sale. `None` if nothing is
    /// for sale, or there are too many sizes and kinds of bin.
    pub fn pattern_bound(&self, optional: &[OptionalBin]) -> Option<PatternBound> {
        if optional.is_empty() {
            return None;
        }
        let largest = self.bins.iter().map(|bin| bin.max_room).reduce(|a, b| a.zip(b, f64::max))?;
        let grid_step = self
            .granularity(SharedThreads::Ignored)
            .zip(largest, |unit, largest| unit * (largest / GRID / unit).ceil().max(1.0));
        let on_grid = |load: Load| GridSize {
            memory: (load[Load::MEMORY] / grid_step[Load::MEMORY]) as usize,
            threads: (load[Load::THREADS] / grid_step[Load::THREADS]) as usize,
        };

        let mut sizes = IndexMap::<_, f64>::new();
        for size in self.min_sizes(SharedThreads::Ignored).map(on_grid) {
            if size != GridSize::default() {
                *sizes.entry(size).or_default() += 1.0;
            }
        }

        let prices: IndexMap<_, _> =
            optional.iter().map(|candidate| (candidate.bin, candidate.price)).collect();
        let highest_price = prices.values().copied().fold(1.0, f64::max);
        let mut kinds = IndexMap::new();
        for (index, bin) in self.bins.iter().enumerate() {
            let room = on_grid(bin.max_room);
            let price = prices.get(&index).map(|price| price / highest_price);
            let fits = |size: &GridSize| size.memory <= room.memory && size.threads <= room.threads;
            if price.is_some() || sizes.keys().any(fits) {
                let new_kind =
                    BinKind { room, price: price.unwrap_or(0.0), bins: Vec::new(), available: 0.0 };
                let kind = kinds.entry((room, price.map(f64::to_bits))).or_insert(new_kind);
                kind.bins.push(index);
                // One bin for each item is as good as an unlimited supply.
                kind.available =
                    if price.is_some() { self.items.len() } else { kind.bins.len() } as f64;
            }
            if sizes.len() + kinds.len() > MAX_ROWS {
                return None;
            }
        }

        let mut programme = Programme::new(sizes, kinds.into_values().collect());
        let bound = programme.solve() * highest_price;
        let mut surplus = IndexMap::new();
        for (index, kind) in programme.kinds.iter().enumerate() {
            let patterns = programme.basis.iter().filter(|column| column.kind == Some(index));
            let used: f64 = patterns.map(|column| column.amount).sum();
            for (&bin, number) in kind.bins.iter().zip(1..) {
                surplus.insert(bin, f64::from(number) / (used + 0.5));
            }
        }
        Some(PatternBound { min_price: round_up_to_prices(bound, prices.into_values()), surplus })
    }
}
