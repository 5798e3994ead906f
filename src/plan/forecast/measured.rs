//! The parts of a forecast that only measured use can give: the range of its date, and how much of
//! the requests is used.

use crate::engine::Name;
use crate::engine::model::ask::WorkId;
use crate::engine::model::limits::RESIZES;
use crate::plan::forecast::growth::Growth;
use crate::plan::forecast::rate::Pace;
use crate::plan::forecast::{Outlook, StepRange};
use crate::plan::search::{DraftPlan, largest_by_doubling};
use crate::usage::{Metric, Usage, UseTrend};

impl Growth<'_> {
    /// The steps that fit in place at another pace, given those that fit at the likely one.
    fn steps_at(&self, pace: Pace, likely_steps: u64) -> u64 {
        if !self.rate.grows(pace) {
            return RESIZES;
        }
        // Each trial drills the cluster, so the search starts where the same growth is reached.
        let guess = self.rate.measured(None).map_or(0, |measured| {
            let [likely, other] = [Pace::Likely, pace].map(|it| it.of(measured.leading).ln_1p());
            if other > 0.0 { ((likely_steps as f64 + 0.5) * likely / other) as u64 } else { 0 }
        });
        let guess = guess.min(RESIZES);
        let growth = Self { pace, ..self.clone() };
        let start = DraftPlan::new(self.cluster, self.cancel);
        let mut fits = |steps| growth.grow(&start, steps).is_ok();
        if guess == 0 || fits(guess) {
            largest_by_doubling(guess, RESIZES, &mut fits)
        } else {
            guess - 1 - largest_by_doubling(0, guess - 1, &mut |fewer| !fits(guess - fewer))
        }
    }

    /// `None` if the rate is an assumption, which has no range.
    pub(super) fn step_range(&self, outlook: &Outlook) -> Option<StepRange> {
        self.rate.measured(None)?;
        let steps = outlook.steps;
        if outlook.has_run_out || outlook.fails_already {
            return Some(StepRange { fewest: steps, most: steps });
        }
        Some(StepRange {
            fewest: if steps == 0 { 0 } else { self.steps_at(Pace::High, steps).min(steps) },
            most: self.steps_at(Pace::Low, steps).max(steps),
        })
    }

    /// The work that brings more than half of the growth, if it grows much faster than the whole.
    pub(super) fn main_grower(&self, usage: &Usage) -> Option<(Name, f64)> {
        let cluster = self.cluster;
        let whole = self.rate.measured(None).filter(|whole| whole.leading.grows())?;
        let rise_of = |&id: &WorkId| {
            let history = usage.of_work(cluster, id)?.of_one_origin();
            let rate = UseTrend::of(&[history], whole.metric)?.rate.max(0.0);
            let (replicas, _) = cluster.running_and_wanted(id);
            let used = history.summary(whole.metric)?.typical() as f64 * replicas as f64;
            Some((id, rate, used * rate.ln_1p()))
        };
        let rises: Vec<_> = self.work.iter().filter_map(rise_of).collect();
        let total: f64 = rises.iter().map(|&(_, _, rise)| rise).sum();
        let &(id, rate, _) = rises.iter().find(|&&(_, _, rise)| rise > total / 2.0)?;
        (rate > 2.0 * whole.leading.rate).then(|| (cluster.work_name(id).clone(), rate))
    }

    /// The peaks of the growing work, as a fraction of its requests. Only work with a week of
    /// history counts.
    pub(super) fn peak_share(&self, usage: &Usage, metric: Metric) -> Option<f64> {
        let cluster = self.cluster;
        let mut peaks = 0.0;
        let mut requests = 0.0;
        for &id in &self.work {
            let history = usage.of_work(cluster, id).filter(|history| history.spans_a_week());
            let Some(summary) = history.and_then(|history| history.summary(metric)) else {
                continue;
            };
            for &node in cluster.hosts(id).iter() {
                let held = cluster.ask(id).holds(&cluster.nodes[node], &cluster.settings);
                peaks += summary.peak as f64;
                requests += held[metric.resource()] as f64;
            }
        }
        (requests > 0.0).then(|| peaks / requests)
    }
}
