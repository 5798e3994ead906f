//! Puts the results of the queries together, as one sample for each thing and step.
//!
//! `rate` spreads what it sees over its whole window, so it is too low in a step in which a
//! container began or ended, and it has no value if scrapes are rare. In those steps, the rate
//! between the last two scrapes counts too.

use indexmap::IndexMap;

use crate::engine::model::units::{CORE, Milli, Seconds, Time};
use crate::sources::usage::prometheus::error::PrometheusError;
use crate::sources::usage::prometheus::selection::{Figure, Thing};
use crate::usage::{Measurements, Metric, Sample};

/// The limit on the values of CPU and memory that are held, which take 16 bytes each.
const MAX_VALUES: usize = 40_000_000;

#[derive(Default)]
struct Values {
    mean_cpu: Vec<Sample>,
    others: Vec<Sample>,
}

pub struct Gathered {
    things: IndexMap<Thing, Values>,
    step: Seconds,
    /// The last step may reach beyond this time, which its samples then get.
    end: Time,
    count: usize,
    /// The time of the first sample.
    pub first: Option<Time>,
    /// Whether there is any value of each metric, in the order of [`Metric::ALL`].
    pub has_metric: [bool; 2],
}

/// Rounds up, but not for the error of floating point.
fn to_milli(cores: f64) -> Milli {
    ((cores * (1000 * CORE) as f64).round() as u64).div_ceil(1000)
}

impl Gathered {
    pub fn new(step: Seconds, end: Time) -> Self {
        Self { things: IndexMap::new(), step, end, count: 0, first: None, has_metric: [false; 2] }
    }

    /// A thing's mean CPU must all be added before its latest CPU.
    pub fn add(
        &mut self,
        thing: Thing,
        figure: Figure,
        points: &[(Time, f64)],
    ) -> Result<(), PrometheusError> {
        let Some(&(first, _)) = points.first() else { return Ok(()) };
        self.first = Some(self.first.map_or(first, |known| known.min(first)));
        let Values { mean_cpu, others } = self.things.entry(thing).or_default();
        let before = mean_cpu.len() + others.len();
        let of_cpu = |&(time, cores): &(Time, f64)| Sample::new(time, Some(to_milli(cores)), None);
        let metric = match figure {
            Figure::MeanCpu(_) => {
                mean_cpu.extend(points.iter().map(of_cpu));
                mean_cpu.sort_unstable_by_key(|sample| sample.time());
                Metric::Cpu
            }
            Figure::LatestCpu(_) => {
                let has_mean =
                    |time: Time| mean_cpu.binary_search_by_key(&time, |it| it.time()).is_ok();
                let is_whole_step = |time: Time| {
                    let around = [time.saturating_sub(self.step), time.saturating_add(self.step)];
                    has_mean(time) && around.into_iter().all(has_mean)
                };
                others.extend(points.iter().filter(|(time, _)| !is_whole_step(*time)).map(of_cpu));
                Metric::Cpu
            }
            Figure::PeakMemory(_) | Figure::Count(_) => {
                let of_memory =
                    |&(time, bytes): &(Time, f64)| Sample::new(time, None, Some(bytes as u64));
                others.extend(points.iter().map(of_memory));
                Metric::Memory
            }
        };
        self.has_metric[metric as usize] = true;
        self.count += mean_cpu.len() + others.len() - before;
        if self.count > MAX_VALUES { Err(PrometheusError::TooManySamples) } else { Ok(()) }
    }

    pub fn into_measurements(self) -> Measurements {
        let mut measurements = Measurements::default();
        for (thing, Values { mean_cpu, others }) in self.things {
            let mut values = Vec::from_iter(mean_cpu.into_iter().chain(others).map(|value| {
                let time = value.time().min(self.end);
                Sample::new(time, value.get(Metric::Cpu), value.get(Metric::Memory))
            }));
            values.sort_unstable_by_key(|value| value.time());
            let steps = values.chunk_by(|a, b| a.time() == b.time());
            let highest = |a: Sample, b: Sample| a.combined(b, u64::max);
            let mut samples =
                Vec::from_iter(steps.filter_map(|step| step.iter().copied().reduce(highest)));
            samples.shrink_to_fit();
            measurements.add(thing.subject, samples);
        }
        measurements
    }
}
