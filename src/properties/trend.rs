//! Checks that the measured trend finds growth, whatever swings and gaps a history has.

use proptest::collection::vec;

use crate::engine::model::ask::WorkId;
use crate::engine::model::units::{DAY, HOUR, Time};
use crate::properties::{for_all, load};
use crate::usage::{Measurements, Metric, Sample, Subject, SubjectKind, Usage, UseTrend};

/// The trend of two domains' memory, each with the replicas' use that `used` gives for each hour.
fn trend(start: Time, days: u64, used: &dyn Fn(usize, u64) -> Vec<f64>) -> Option<UseTrend> {
    let cluster = load(
        "node = [{ name = 'n', cores = 64, memory = '64G' }]\n\
         domain = [{ name = 'd0', memory = '1G' }, { name = 'd1', memory = '1G' }]",
    );
    let mut measurements = Measurements::default();
    for domain in 0..2 {
        let mut samples = Vec::new();
        for hour in 0..24 * days {
            let sample = |gb: f64| Sample::new(start + hour * HOUR, None, Some((gb * 1e9) as u64));
            samples.extend(used(domain, hour).into_iter().map(sample));
        }
        measurements.add(Subject::new(SubjectKind::Work, format!("d{domain}").into()), samples);
    }
    let usage = Usage::default().with_history(measurements, &[&cluster]);
    let work: Vec<WorkId> = cluster.work_ids().collect();
    let histories: Vec<_> = work.iter().filter_map(|&id| usage.of_work(&cluster, id)).collect();
    UseTrend::of(&histories, Metric::Memory)
}

#[test]
fn swings_gaps_a_spike_and_new_work_do_not_change_the_rate() {
    let swings = (vec(0.1..2.0f64, 24), vec(0.1..2.0f64, 7));
    let events = (1..11u64, 0..3u64, 0..100u64, 0..100u64);
    let history = (0..7 * DAY, 14..100u64, -0.3..0.5f64);
    for_all(100, (history, swings, events), |((start, days, rate), (daily, weekly), events)| {
        let (gap, gap_days, spike, arrival) = events;
        let used = |domain, hour: u64| {
            let day = hour / 24;
            if (gap..gap + gap_days).contains(&day) || (domain == 1 && day < arrival) {
                return Vec::new();
            }
            let swing = daily[(hour % 24) as usize] * weekly[(day % 7) as usize];
            let spike = if day == spike { 20.0 } else { 1.0 };
            vec![swing * spike * (1.0 + rate).powf(hour as f64 / 720.0)]
        };
        let found = trend(1_700_000_000 + start, days, &used).unwrap();
        assert!((found.rate - rate).abs() < 0.0002, "{found:?}");
        assert!(found.low <= found.rate && found.rate <= found.high, "{found:?}");
    });
}

#[test]
fn one_jump_is_no_trend_in_four_weeks_or_more() {
    for_all(50, (28..100u64, 1..100u64), |(days, jump)| {
        let used = |_, hour: u64| vec![if hour / 24 < jump { 1.0 } else { 1.5 }];
        assert!(trend(1_700_000_000, days, &used).unwrap().is_steady());
    });
}

#[test]
fn more_replicas_are_growth() {
    for_all(10, 28..60u64, |days| {
        let used = |_, hour: u64| vec![1.0; (40.0 * 1.3f64.powf(hour as f64 / 720.0)) as usize];
        let found = trend(1_700_000_000, days, &used).unwrap();
        assert!((found.rate - 0.3).abs() < 0.03, "{found:?}");
    });
}
