//! Checks `rightsize` on random domains with random histories.

use proptest::collection::vec;
use proptest::prelude::any;

use crate::engine::model::ask::WorkId;
use crate::engine::model::units::{GIB, MIB};
use crate::engine::{CancelToken, Cluster};
use crate::plan::rightsize::{Rightsize, Verdict, Worth};
use crate::properties::{for_all, load};
use crate::usage::{Measurements, Metric, Sample, Subject, SubjectKind, Usage};

/// A domain's replicas, requested GiB, most GiB in use, days of history, and protection.
type Work = (u64, u64, u64, u64, bool);

fn cluster_and_usage(nodes: u64, work: &[Work], seed: u64) -> (Cluster, Usage) {
    let mut text = format!(
        "cluster = {{ min_threads = 0.25 }}\n[[node]]\nname = 'n[1-{nodes}]'\ncores = 32\nmemory = '64G'\n"
    );
    let mut random = fastrand::Rng::with_seed(seed);
    let mut measurements = Measurements::default();
    for (number, &(replicas, request, most, days, is_protected)) in work.iter().enumerate() {
        text += &format!(
            "[[domain]]\nname = 'd{number}'\nreplicas = {replicas}\nmemory = '{request}G'\nprotected = {is_protected}\n"
        );
        let sample = |hours_ago: u64| {
            let (cpu, memory) = (random.u64(..most * 300), random.u64(MIB..=most * GIB));
            Sample::new(1_767_225_600 - hours_ago * 3600, Some(cpu), Some(memory))
        };
        let subject = Subject::new(SubjectKind::Unknown, format!("d{number}").into());
        measurements.add(subject, (0..days * 24).map(sample).collect());
    }
    let cluster = load(&text);
    let usage = Usage::default().with_history(measurements, &[&cluster]);
    (cluster, usage)
}

#[test]
fn new_sizes_cover_the_history_harm_nothing_and_are_final() {
    let work = (1..3u64, 1..24u64, 1..20u64, 0..12u64, proptest::bool::weighted(0.15));
    for_all(60, (2..6u64, vec(work, 1..9), any::<u64>()), |(nodes, work, seed)| {
        let cancel = CancelToken::default();
        let (before, usage) = cluster_and_usage(nodes, &work, seed);
        let (plan, sizes) = Rightsize::default().run(&before, &usage, &cancel).unwrap();
        let after = before.apply_all(&plan.commands, &cancel).unwrap().cluster;

        for ((id, old), &(_, _, _, days, is_protected)) in before.domains.iter().zip(&work) {
            let new = &after.domains[id];
            assert!(new.hosts.len() >= old.hosts.len() && new.spec.threads >= 250);
            if is_protected || days < 7 {
                assert_eq!(new.spec, old.spec);
                continue;
            }
            let history = usage.of_work(&before, WorkId::Domain(id)).unwrap();
            let above = |metric, size| history.values(metric).filter(|&(_, it)| it > size).count();
            if new.spec.memory != old.spec.memory {
                assert_eq!(above(Metric::Memory, new.spec.memory.unwrap()), 0);
            }
            if new.spec.threads != old.spec.threads {
                assert!(above(Metric::Cpu, new.spec.threads) * 20 <= history.samples().count());
            }
        }

        let is_sized = |verdict: &Verdict| !matches!(verdict, Verdict::LeftAlone(_));
        let (_, again) = Rightsize::default().run(&after, &usage, &cancel).unwrap();
        for (first, second) in sizes.decisions.iter().zip(&again.decisions) {
            assert!(!is_sized(&first.verdict) || second.new_size().is_none(), "{first:?}");
        }

        // Each history has one sample an hour, so a node's peak can be added up directly.
        let Some(Worth::Saving(gain)) = &sizes.worth else { return };
        let last = &gain.plan.outcome.cluster;
        for load in &gain.saving.past_load.as_ref().unwrap().nodes {
            let mut by_hour = std::collections::HashMap::<u64, u64>::new();
            for domain in last.domains_on(last.nodes.id(&load.name).unwrap()) {
                let history = usage.of_work(last, WorkId::Domain(domain));
                for (time, memory) in history.into_iter().flat_map(|it| it.values(Metric::Memory)) {
                    *by_hour.entry(time).or_default() += memory;
                }
            }
            assert!(by_hour.into_values().all(|sum| sum <= load.memory.peak), "{}", load.name);
        }
    });
}
