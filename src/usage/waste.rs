//! Lists the use of all that is measured, the most waste first, for `show usage`.

use std::cmp::Reverse;
use std::sync::Arc;

use crate::engine::Cluster;
use crate::engine::model::ask::WorkId;
use crate::engine::model::units::{Fraction, Time, narrow};
use crate::sort::StableSort;
use crate::usage::{
    Figures, MatchReport, Meter, Metered, Metric, Used, running_count, whole_period, whole_work,
};

#[derive(Clone, Debug)]
pub struct UseRow {
    pub thing: Metered,
    /// How many replicas or tasks are on nodes. A node counts as one.
    pub count: u64,
    figures: [Option<Figures>; 2],
    /// The slack of all the replicas as a share of the cluster's CPU or memory, whichever share is
    /// larger.
    pub waste: Fraction,
    /// The same for the use above the request.
    excess: Fraction,
}

impl UseRow {
    fn of(cluster: &Cluster, meter: &Meter, thing: Metered, count: u64) -> Option<Self> {
        let figures = Metric::ALL.map(|metric| meter.figures(cluster, thing, metric));
        let largest_share = |amount: fn(Figures) -> u64| {
            let share = |metric: Metric| {
                let all = amount(figures[metric as usize]?).saturating_mul(count);
                let capacity = narrow(cluster.totals.capacity[metric.resource()]);
                Some(if capacity == 0 { Fraction::ZERO } else { Fraction::new(all, capacity) })
            };
            Metric::ALL.into_iter().filter_map(share).max()
        };
        let waste = largest_share(|figures| figures.request.saturating_sub(figures.peak))?;
        let excess = largest_share(|figures| figures.peak.saturating_sub(figures.request))?;
        Some(Self { thing, count, figures, waste, excess })
    }

    pub fn figures(&self, metric: Metric) -> Option<Figures> {
        self.figures[metric as usize]
    }

    pub fn samples(&self) -> u64 {
        self.figures.iter().flatten().map(|figures| figures.samples).max().unwrap_or(0)
    }

    pub fn period(&self) -> Option<(Time, Time)> {
        whole_period(self.figures.iter().flatten().map(|figures| (figures.first, figures.last)))
    }
}

#[derive(Clone, Debug, Default)]
pub struct UseTable {
    /// The work that has samples, and then the nodes that have samples of their own.
    pub rows: Vec<UseRow>,
    /// The work that runs, and has no samples.
    pub unmeasured: Vec<WorkId>,
    /// The use of the nodes that are up, in the order of [`Metric::ALL`].
    pub totals: [Option<Used>; 2],
    pub period: Option<(Time, Time)>,
    pub last_read: Option<Arc<MatchReport>>,
}

impl UseTable {
    pub fn of(cluster: &Cluster, meter: &Meter) -> Self {
        let mut table = Self { last_read: meter.usage.last_read.clone(), ..Self::default() };
        for work in whole_work(cluster) {
            let count = running_count(cluster, work);
            match UseRow::of(cluster, meter, Metered::Work(work), count) {
                Some(row) => table.rows.push(row),
                None if count > 0 => table.unmeasured.push(work),
                None => {}
            }
        }
        let nodes = cluster.nodes.ids().map(Metered::Node);
        table.rows.extend(nodes.filter_map(|node| UseRow::of(cluster, meter, node, 1)));
        table.rows.stable_sort_by_key(|row| {
            (matches!(row.thing, Metered::Node(_)), Reverse(row.waste), row.excess)
        });
        table.totals = Metric::ALL.map(|metric| meter.of_cluster(cluster, metric).total);
        table.period = whole_period(table.rows.iter().filter_map(UseRow::period));
        table
    }
}
