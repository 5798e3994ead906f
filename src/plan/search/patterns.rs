//! A closer bound on a purchase, which knows that a gap is of no use to an item that does not fit
//! it.
//!
//! It is the linear programme of Gilmore and Gomory over the ways to fill a bin, in memory and
//! threads on a grid. Its ways are made as they are needed, by a knapsack. The bound is worked out
//! from the items' values alone, and is true for any values, so neither rounding nor stopping early
//! can make it wrong.

use indexmap::IndexMap;

use crate::plan::search::board::Board;
use crate::plan::search::cheapest::Offer;
use crate::plan::search::load::Load;

/// The most steps of the grid along one axis, and the most sizes and kinds of bin together.
const GRID: f64 = 128.0;
const MOST_ROWS: usize = 200;
const ROUNDS: usize = 400;
const TINY: f64 = 1e-9;

/// Memory and threads, in steps of the grid, rounded down.
type Cell = [usize; 2];

/// Equal bins. Those that are there already cost nothing.
struct Kind {
    room: Cell,
    price: f64,
    bins: Vec<usize>,
    count: f64,
}

pub struct Patterns {
    /// No purchase costs less.
    pub least_price: f64,
    /// For each offered bin: how many of its kind the programme buys, and which of them it is,
    /// counted from 1.
    pub wanted: IndexMap<usize, (f64, usize)>,
}

struct Programme {
    sizes: IndexMap<Cell, f64>,
    kinds: Vec<Kind>,
    /// The basis: its inverse, and of each of its columns the amount, the price, and the kind that
    /// it fills.
    inverse: Vec<Vec<f64>>,
    amounts: Vec<f64>,
    columns: Vec<(f64, Option<usize>)>,
}

/// For each room, the most that items in it can be worth, and the last of them.
struct Knapsack(Vec<Vec<(f64, Option<usize>)>>);

impl Programme {
    /// It starts with each item bought by itself, at a price that no bin has, and no bin in use.
    fn new(sizes: IndexMap<Cell, f64>, kinds: Vec<Kind>) -> Self {
        let rows = sizes.len() + kinds.len();
        let inverse =
            (0..rows).map(|row| (0..rows).map(|at| f64::from(at == row)).collect()).collect();
        let amounts = sizes.values().copied().chain(kinds.iter().map(|kind| kind.count)).collect();
        let columns =
            (0..rows).map(|row| (if row < sizes.len() { 2.0 } else { 0.0 }, None)).collect();
        Self { sizes, kinds, inverse, amounts, columns }
    }

    fn values(&self) -> Vec<f64> {
        let value = |at: usize| {
            self.columns.iter().zip(&self.inverse).map(|(column, row)| column.0 * row[at]).sum()
        };
        (0..self.columns.len()).map(value).collect()
    }

    fn knapsack(&self, values: &[f64]) -> Knapsack {
        let [memory, threads] =
            [0, 1].map(|axis| self.kinds.iter().map(|kind| kind.room[axis]).max().unwrap_or(0));
        let mut table = vec![vec![(0.0, None); threads + 1]; memory + 1];
        for (at, (size, &value)) in
            self.sizes.keys().zip(values).enumerate().filter(|(_, (_, value))| **value > 0.0)
        {
            for m in size[0]..=memory {
                for t in size[1]..=threads {
                    let with = table[m - size[0]][t - size[1]].0 + value;
                    if with > table[m][t].0 {
                        table[m][t] = (with, Some(at));
                    }
                }
            }
        }
        Knapsack(table)
    }

    /// Takes a column into the basis if that lowers the price.
    fn pivot(&mut self, column: &[(usize, f64)], price: f64, kind: Option<usize>) -> bool {
        let way: Vec<f64> = self
            .inverse
            .iter()
            .map(|row| column.iter().map(|&(at, by)| row[at] * by).sum())
            .collect();
        let gain =
            way.iter().zip(&self.columns).map(|(by, column)| by * column.0).sum::<f64>() - price;
        let ratio = |&row: &usize| self.amounts[row] / way[row];
        let leaving = (0..way.len())
            .filter(|&row| way[row] > TINY)
            .min_by(|a, b| ratio(a).total_cmp(&ratio(b)));
        let Some(leaving) = leaving.filter(|_| gain > 1e3 * TINY) else { return false };
        let (amount, scaled) = (
            ratio(&leaving),
            self.inverse[leaving].iter().map(|it| it / way[leaving]).collect::<Vec<_>>(),
        );
        for (row, by) in way.into_iter().enumerate() {
            self.amounts[row] -= by * amount;
            self.inverse[row]
                .iter_mut()
                .zip(&scaled)
                .for_each(|(cell, scaled)| *cell -= by * scaled);
        }
        (self.amounts[leaving], self.inverse[leaving], self.columns[leaving]) =
            (amount, scaled, (price, kind));
        true
    }

    /// What the items are worth, less what each bin can hold beyond its price. Values are scaled
    /// down until no bin that is for sale holds more than it costs.
    fn bound(&self, values: &[f64], table: &Knapsack) -> f64 {
        let holds = |kind: &Kind| table.0[kind.room[0]][kind.room[1]].0;
        let for_sale = self.kinds.iter().filter(|kind| kind.price > 0.0);
        let scale = for_sale.map(|kind| kind.price / holds(kind).max(TINY)).fold(1.0, f64::min);
        let free: f64 = self
            .kinds
            .iter()
            .filter(|kind| kind.price == 0.0)
            .map(|kind| kind.count * holds(kind))
            .sum();
        scale
            * (self
                .sizes
                .values()
                .zip(values)
                .map(|(count, value)| count * value.max(0.0))
                .sum::<f64>()
                - free)
    }

    fn solve(&mut self) -> f64 {
        let (mut bound, items) = (0.0, self.sizes.len());
        for _ in 0..ROUNDS {
            let values = self.values();
            let (table, mut is_better) = (self.knapsack(&values), false);
            bound = self.bound(&values, &table).max(bound);
            for kind in 0..self.kinds.len() {
                let (mut room, mut column) = (self.kinds[kind].room, vec![(items + kind, 1.0)]);
                while let Some((at, (size, _))) =
                    table.0[room[0]][room[1]].1.and_then(|at| Some((at, self.sizes.get_index(at)?)))
                {
                    column.push((at, 1.0));
                    room = [room[0] - size[0], room[1] - size[1]];
                }
                is_better |= self.pivot(&column, self.kinds[kind].price, Some(kind));
            }
            // An item may be given more room than it needs, and a bin may stay empty.
            for row in 0..values.len() {
                is_better |= self.pivot(&[(row, if row < items { -1.0 } else { 1.0 })], 0.0, None);
            }
            if !is_better {
                break;
            }
        }
        bound
    }
}

impl Board<'_> {
    /// For offers of which any number can be had. `None` if there are too many sizes and kinds.
    pub fn patterns(&self, offers: &[Offer]) -> Option<Patterns> {
        let largest = offers
            .iter()
            .map(|offer| self.bins[offer.bin].most)
            .reduce(|a, b| a.zip(b, f64::max))?;
        let largest =
            self.bins.iter().fold(largest, |largest, bin| largest.zip(bin.most, f64::max));
        let step = self
            .grain(false)
            .zip(largest, |grain, largest| grain * (largest / GRID / grain).ceil().max(1.0));
        let cell = |load: Load| {
            [Load::MEMORY, Load::THREADS].map(|axis| (load.0[axis] / step.0[axis]) as usize)
        };
        let (mut sizes, mut kinds) = (IndexMap::<_, f64>::new(), IndexMap::<_, Vec<usize>>::new());
        self.least_sizes(false)
            .map(cell)
            .filter(|&size| size != [0, 0])
            .for_each(|size| *sizes.entry(size).or_default() += 1.0);
        let prices: IndexMap<_, _> = offers.iter().map(|offer| (offer.bin, offer.price)).collect();
        let dearest = prices.values().copied().fold(1.0, f64::max);
        for (at, bin) in self.bins.iter().enumerate() {
            let (room, price) = (cell(bin.most), prices.get(&at).copied());
            if price.is_some() || sizes.keys().any(|size| size[0] <= room[0] && size[1] <= room[1])
            {
                kinds
                    .entry((room, price.map(|price| (price / dearest).to_bits())))
                    .or_default()
                    .push(at);
            }
            (sizes.len() + kinds.len() <= MOST_ROWS).then_some(())?;
        }
        let kind = |((room, price), bins): ((Cell, Option<u64>), Vec<usize>)| {
            let count = if price.is_some() { self.items.len() } else { bins.len() } as f64;
            Kind { room, price: price.map_or(0.0, f64::from_bits), bins, count }
        };
        let mut programme = Programme::new(sizes, kinds.into_iter().map(kind).collect());
        let (bound, mut wanted) = (programme.solve() * dearest, IndexMap::new());
        for (at, kind) in programme.kinds.iter().enumerate() {
            let filled = programme
                .columns
                .iter()
                .zip(&programme.amounts)
                .filter(|(column, _)| column.1 == Some(at));
            let bought: f64 = filled.map(|(_, amount)| amount).sum();
            wanted.extend(kind.bins.iter().zip(1..).map(|(&bin, nth)| (bin, (bought, nth))));
        }
        Some(Patterns {
            least_price: crate::plan::search::bounds::payable(bound, prices.into_values()),
            wanted,
        })
    }
}
