//! The rate at which a forecast's work grows: the measured trend of its use, or an assumption.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::model::ask::WorkId;
use crate::engine::model::units::{Decimal, Scale, Scaled, Seconds};
use crate::engine::{Cluster, Name};
use crate::plan::forecast::Forecast;
use crate::usage::{History, MONTH, Metric, Usage, UseTrend};

/// The factor of a step if the user states none and too little has been measured.
const ASSUMED_FACTOR: Decimal = Decimal(Decimal::SCALE / 100 * 105);
/// No cluster has room for this much growth, and `resize` can still be told it.
const MAX_FACTOR: f64 = 1e6;

#[derive(Clone, Debug)]
pub enum Rate {
    /// Each step is a `resize --by` this factor. If the user stated it, there may also be a
    /// measured trend, which the forecast does not follow.
    Assumed { factor: Decimal, is_stated: bool, unused: Option<Measured> },
    /// CPU and memory each follow their own trend. If only domains grow, and in several groups,
    /// each group follows its own too.
    Measured { whole: Measured, groups: BTreeMap<Name, Measured> },
}

/// The trends of some work's use.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Measured {
    /// The metric that grows fastest, or falls fastest if neither grows. Of two that are about
    /// equal, it is the surer.
    pub metric: Metric,
    pub leading: UseTrend,
    /// The trend of the other metric, if that was measured too.
    pub other: Option<UseTrend>,
    pub basis: Basis,
}

/// Whose samples a trend comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Basis {
    /// So many of the domains and jobs that grow.
    Work { measured: u64, total: u64 },
    /// So many nodes of their groups.
    Nodes(u64),
}

/// A place in the range of a measured rate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pace {
    Low,
    Likely,
    High,
}

impl Pace {
    /// The fraction that requests grow by in a month. They never shrink by themselves.
    pub(super) fn of(self, trend: UseTrend) -> f64 {
        let rate = match self {
            Self::High => trend.high,
            Self::Likely if trend.grows() => trend.rate,
            Self::Low if trend.grows() => trend.low,
            Self::Low | Self::Likely => 0.0,
        };
        rate.max(0.0)
    }
}

/// The histories that are long enough to have a part in a trend.
fn long_histories<'a>(all: &mut dyn Iterator<Item = History<'a>>) -> Vec<History<'a>> {
    all.map(History::of_one_origin).filter(|history| history.spans_a_week()).collect()
}

/// Whether a trend stands for both metrics better than the other does.
fn leads(trend: UseTrend, other: UseTrend) -> bool {
    const ABOUT_EQUAL: f64 = 0.01;
    let direction = |trend: UseTrend| (trend.grows(), !trend.is_steady());
    if direction(trend) != direction(other) {
        direction(trend) > direction(other)
    } else if (trend.rate - other.rate).abs() < ABOUT_EQUAL {
        trend.spread() < other.spread()
    } else {
        trend.rate.abs() > other.rate.abs()
    }
}

impl Measured {
    fn of_histories(histories: &[History<'_>], basis: Basis) -> Option<Self> {
        let [cpu, memory] = Metric::ALL.map(|metric| UseTrend::of(histories, metric));
        let cpu_leads = cpu.is_some_and(|cpu| memory.is_none_or(|memory| leads(cpu, memory)));
        Some(if cpu_leads {
            Self { metric: Metric::Cpu, leading: cpu?, other: memory, basis }
        } else {
            Self { metric: Metric::Memory, leading: memory?, other: cpu, basis }
        })
    }

    /// The trend of the work's own samples. If most of the work has none and `may_use_nodes`, it is
    /// that of the nodes in its groups.
    fn of_work(
        cluster: &Cluster,
        usage: &Usage,
        work: &[WorkId],
        may_use_nodes: bool,
    ) -> Option<Self> {
        // The parts of a workload share one history, which must count once.
        let work: BTreeSet<_> = work.iter().map(|&id| cluster.whole_of(id)).collect();
        let own = long_histories(&mut work.iter().filter_map(|&id| usage.of_work(cluster, id)));
        let basis = Basis::Work { measured: own.len() as u64, total: work.len() as u64 };
        let of_own = Self::of_histories(&own, basis);
        if !may_use_nodes || (of_own.is_some() && 2 * own.len() >= work.len()) {
            return of_own;
        }
        let groups: BTreeSet<_> = work.iter().map(|&id| cluster.ask(id).group).collect();
        let nodes = cluster.nodes.values().filter(|node| groups.contains(&node.spec.group));
        let nodes = long_histories(&mut nodes.filter_map(|node| usage.of_node(&node.name)));
        Self::of_histories(&nodes, Basis::Nodes(nodes.len() as u64)).or(of_own)
    }

    /// `None` if the metric has too little history.
    pub fn trend(&self, metric: Metric) -> Option<UseTrend> {
        if metric == self.metric { Some(self.leading) } else { self.other }
    }

    /// The factor by which requests grow in this time. A metric that was not measured follows the
    /// one that was.
    fn factor(&self, metric: Metric, pace: Pace, seconds: f64) -> f64 {
        let rate = pace.of(self.trend(metric).unwrap_or(self.leading));
        (1.0 + rate).powf(seconds / MONTH as f64).min(MAX_FACTOR)
    }
}

impl Rate {
    pub(super) fn new(
        forecast: &Forecast,
        cluster: &Cluster,
        usage: &Usage,
        work: &BTreeSet<WorkId>,
    ) -> Self {
        // Nodes also run the work that `--of` leaves out.
        let measure =
            |work: &[WorkId]| Measured::of_work(cluster, usage, work, forecast.of.is_none());
        let work: Vec<_> = work.iter().copied().collect();
        let measured = if usage.is_empty() { None } else { measure(&work) };
        let (None, Some(whole)) = (forecast.growth, measured) else {
            return Self::Assumed {
                factor: forecast.growth.unwrap_or(ASSUMED_FACTOR),
                is_stated: forecast.growth.is_some(),
                unused: measured,
            };
        };
        let mut by_group = BTreeMap::<&Name, Vec<WorkId>>::new();
        for &id in &work {
            by_group.entry(cluster.ask(id).group).or_default().push(id);
        }
        let mut groups = BTreeMap::new();
        // `resize` can select domains by their group, but not jobs.
        if by_group.len() > 1 && work.iter().all(|id| matches!(id, WorkId::Domain(_))) {
            for (group, work) in by_group {
                groups.insert(group.clone(), measure(&work).unwrap_or(whole));
            }
        }
        Self::Measured { whole, groups }
    }

    /// The trend that a group follows, or with `None` that of all the work.
    pub fn measured(&self, group: Option<&Name>) -> Option<&Measured> {
        match self {
            Self::Assumed { .. } => None,
            Self::Measured { whole, groups } => {
                Some(group.and_then(|group| groups.get(group)).unwrap_or(whole))
            }
        }
    }

    /// The groups that follow a trend of their own.
    pub fn groups(&self) -> Vec<(&Name, &Measured)> {
        match self {
            Self::Assumed { .. } => Vec::new(),
            Self::Measured { groups, .. } => groups.iter().collect(),
        }
    }

    /// Whether any request grows at this pace.
    pub fn grows(&self, pace: Pace) -> bool {
        let grows = |measured: &Measured| {
            [measured.leading].into_iter().chain(measured.other).any(|trend| pace.of(trend) > 0.0)
        };
        match self {
            Self::Assumed { .. } => true,
            Self::Measured { whole, groups } if groups.is_empty() => grows(whole),
            Self::Measured { groups, .. } => groups.values().any(grows),
        }
    }

    /// The growth in a month, as a fraction. `every` is the time of one step.
    pub fn monthly(&self, group: Option<&Name>, every: Seconds) -> f64 {
        match self.measured(group) {
            Some(measured) => measured.leading.rate,
            None => {
                let factor = self.step_factor(group, Metric::Memory, every);
                ((factor.powf(MONTH as f64 / every as f64) - 1.0) * 1e9).round() / 1e9
            }
        }
    }

    /// The likely factor of one step, for a group's requests that grow at all.
    pub(super) fn step_factor(&self, group: Option<&Name>, metric: Metric, every: Seconds) -> f64 {
        match self {
            Self::Assumed { factor, .. } => factor.to_f64(),
            Self::Measured { whole, .. } => {
                self.measured(group).unwrap_or(whole).factor(metric, Pace::Likely, every as f64)
            }
        }
    }

    /// The scales that take a group's work through this many steps.
    ///
    /// Measured growth is compounded here and applied once. A `resize` rounds down at each step,
    /// and would keep a small request from ever growing at a small rate.
    pub(super) fn scales(
        &self,
        group: Option<&Name>,
        pace: Pace,
        every: Seconds,
        steps: u64,
    ) -> Vec<Scale> {
        let measured = match self {
            Self::Assumed { factor, .. } => {
                return vec![Scale { by: *factor, times: steps, only: None }];
            }
            Self::Measured { whole, .. } => self.measured(group).unwrap_or(whole),
        };
        let scale = |(metric, only)| {
            let factor = measured.factor(metric, pace, every as f64 * steps as f64);
            let by = Decimal((factor * 10_000.0).round() as u64 * (Decimal::SCALE / 10_000));
            (by > Decimal::ONE).then_some(Scale { by, times: 1, only: Some(only) })
        };
        let both = [(Metric::Memory, Scaled::Memory), (Metric::Cpu, Scaled::Cpu)];
        both.into_iter().filter_map(scale).collect()
    }
}
