//! The readings of a followed source are thinned, and are held against a list of all of them.

use proptest::prelude::*;

use crate::engine::Cluster;
use crate::engine::model::units::{DAY, Time};
use crate::properties::{for_all, load};
use crate::usage::{History, Measurements, Metric, Sample, SubjectKind, Usage};

const START: Time = 20_000 * DAY;
const NODE: &str = "[[node]]\nname = 'n'\ncores = 64\nmemory = '64G'\n";

fn with_web() -> Cluster {
    load(&format!("{NODE}[[domain]]\nname = 'web'\n"))
}

fn of_web(samples: impl IntoIterator<Item = Sample>) -> Measurements {
    let mut measurements = Measurements::default();
    for sample in samples {
        measurements.add_one(SubjectKind::Work, &"web".into(), sample);
    }
    measurements
}

fn web<'a>(usage: &'a Usage, cluster: &Cluster) -> Option<History<'a>> {
    usage.of_work(cluster, cluster.work_ids().next().unwrap())
}

fn cpu(time: Time, cpu: u64) -> Sample {
    Sample::new(time, Some(cpu), None)
}

fn follow(usage: Usage, cluster: &Cluster, samples: impl Iterator<Item = Sample>) -> Usage {
    samples.fold(usage, |usage, sample| usage.with_present(of_web([sample]), cluster))
}

fn percentile_95(values: impl Iterator<Item = u64>) -> u64 {
    let mut values: Vec<_> = values.collect();
    values.sort_unstable();
    values[values.len() * 95 / 100]
}

#[test]
fn thinning_loses_no_peak_and_changes_no_mean() {
    let cluster = with_web();
    for_all(8, (1..6000usize, 1..120u64, any::<u64>()), |(readings, interval, seed)| {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut usage, mut all, mut time) = (Usage::default(), Vec::new(), START);
        for _ in 0..readings {
            let is_paused = random.u32(..500) == 0;
            time += if is_paused { random.u64(1..DAY) } else { interval };
            let replica = |_| {
                let memory = (random.u32(..10) > 0).then(|| random.u64(..1 << 40));
                Sample::new(time, Some(random.u64(..8000)), memory)
            };
            let reading: Vec<_> = (0..1 + time % 3).map(replica).collect();
            all.extend_from_slice(&reading);
            usage = usage.with_present(of_web(reading), &cluster);
        }
        let history = web(&usage, &cluster).unwrap();
        let kept: Vec<_> = history.samples().collect();
        assert!(kept.len() <= 2100 && kept.len() >= readings.min(1000), "{}", kept.len());
        assert!(kept.is_sorted_by_key(|sample| sample.time()));
        for metric in Metric::ALL {
            let mean = |samples: &[Sample]| {
                let values: Vec<_> = samples.iter().filter_map(|it| it.get(metric)).collect();
                (!values.is_empty())
                    .then(|| values.iter().sum::<u64>().div_ceil(values.len() as u64))
            };
            let newest = &all[all.partition_point(|sample| sample.time() < time)..];
            assert_eq!(history.present(metric), mean(newest));
            let summary = history.summary(metric);
            assert_eq!(summary.map(|summary| summary.typical()), mean(&all));
            let peak = all.iter().filter_map(|sample| sample.get(metric)).max();
            assert_eq!(summary.map(|summary| summary.peak), peak);
            assert_eq!(history.values(metric).map(|(_, value)| value).max(), peak);
            for sample in &all[..all.len() - newest.len()] {
                let of_its_period = kept[kept.partition_point(|it| it.time() < sample.time())];
                assert!(of_its_period.get(metric) >= sample.get(metric));
            }
        }
    });
}

#[test]
fn an_hour_counts_the_same_whether_it_was_recorded_or_followed() {
    let cluster = with_web();
    // The source is read more often than the history has samples, and its periods end up shorter
    // or longer than the history's step.
    for (step, interval, followed_for) in [(300, 2, 3 * 3600), (60, 120, 7 * DAY), (3600, 60, DAY)]
    {
        let recorded_for = 7 * DAY;
        let recorded = (START - recorded_for..START).step_by(step).map(|time| cpu(time, 1000));
        let usage = Usage::default().with_history(of_web(recorded), &[&cluster]);
        let readings = (START..START + followed_for).step_by(interval).map(|time| cpu(time, 5000));
        let usage = follow(usage, &cluster, readings);

        let history = web(&usage, &cluster).unwrap();
        let share = followed_for as f64 / (followed_for + recorded_for) as f64;
        let values: Vec<_> = history.values(Metric::Cpu).map(|(_, value)| value).collect();
        let followed = values.iter().filter(|&&value| value == 5000).count();
        assert!((followed as f64 / values.len() as f64 - share).abs() < 0.01, "{step} {followed}");
        let typical = history.summary(Metric::Cpu).unwrap().typical() as f64;
        assert!((typical - (1000.0 + 4000.0 * share)).abs() < 40.0, "{step}: {typical}");
        assert!(history.samples().is_sorted_by_key(|sample| sample.time()));
    }
}

#[test]
fn thinning_never_lowers_the_percentile_of_cpu() {
    let cluster = with_web();
    for_all(4, (3000..9000u64, 1..20u64, any::<u64>()), |(readings, busy_percent, seed)| {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut level = || if random.u64(..100) < busy_percent { random.u64(..8000) } else { 50 };
        let all: Vec<_> = (0..readings).map(|index| cpu(START + 30 * index, level())).collect();
        let usage = follow(Usage::default(), &cluster, all.iter().copied());
        let thinned = web(&usage, &cluster).unwrap().values(Metric::Cpu).map(|(_, value)| value);
        let real = all.iter().filter_map(|sample| sample.get(Metric::Cpu));
        assert!(percentile_95(thinned) >= percentile_95(real));
    });
}

#[test]
fn a_reading_of_the_same_time_is_a_correction_and_an_earlier_one_keeps_the_order() {
    let cluster = with_web();
    let readings = [cpu(START, 9000), cpu(START, 300), cpu(START - 50, 100), cpu(START - 50, 200)];
    let usage = follow(Usage::default(), &cluster, readings.into_iter());
    let history = web(&usage, &cluster).unwrap();
    assert_eq!(history.values(Metric::Cpu).collect::<Vec<_>>(), [(START, 300), (START, 200)]);
    assert_eq!(history.present(Metric::Cpu), Some(200));
}

#[test]
fn a_name_is_forgotten_only_an_hour_after_it_has_left_the_cluster() {
    let (cluster, without_web) = (with_web(), load(NODE));
    let usage = follow(Usage::default(), &cluster, [cpu(START, 300)].into_iter());
    let after = |seconds: u64, later_cluster: &Cluster| {
        let mut of_node = Measurements::default();
        of_node.add_one(SubjectKind::Node, &"n".into(), cpu(START + seconds, 1));
        let usage = usage.with_present(of_node, later_cluster);
        web(&usage, &cluster).map(|history| history.present(Metric::Cpu))
    };
    assert_eq!(after(30 * DAY, &cluster), Some(None));
    assert_eq!(after(3600, &without_web), Some(None));
    assert_eq!(after(3601, &without_web), None);
}
