//! Random jobs on a Slurm site that preempts and has a budget of minutes.

use std::collections::BTreeSet;

use proptest::collection::vec;

use crate::engine::commands::settle;
use crate::engine::{Cluster, invariants};
use crate::properties::generate::{line, one_of};
use crate::properties::{apply, for_all, load, state};

const SITE: &str = "{partition|qos} {cancel|requeue|suspend} {0s|0s|5m} {0s|0s|10m}";
const CHANGES: &[(u32, &str)] = &[
    (
        9,
        "submit j{1|2|3|4|5|6|7|8|9} --sbatch '{-p low -q low|-p mid -q mid|-p top -q top} \
        {-c 1|-c 2|-c 4|-N 2 -c 2|-c 1 --mem=6G|--exclusive|--array=1-3} -t {15|60}{||| --no-requeue}'",
    ),
    (2, "advance {1m|7m|40m}"),
    (1, "delete j{1|2|3}"),
    (1, "node {fail|recover} n1"),
];

fn site(choices: &str) -> Cluster {
    let [by, mode, grace, exempt] = choices.split(' ').collect::<Vec<_>>()[..] else { panic!() };
    load(&format!(
        r#"
        node = [
            {{ name = "n1", cores = 4, memory = "8G", tags = ["low", "mid", "top"] }},
            {{ name = "n2", cores = 4, memory = "8G", tags = ["low", "mid", "top"] }},
        ]
        group = [{{ name = "default", queueing = "conservative" }}]
        partition = [
            {{ name = "low", tier = 1, grace = "{grace}" }},
            {{ name = "mid", tier = 2 }},
            {{ name = "top", tier = 3 }},
        ]
        qos = [
            {{ name = "low", grace = "{grace}" }},
            {{ name = "mid", preempts = ["low"] }},
            {{ name = "top", preempts = ["low", "mid"] }},
        ]
        quota = [{{ name = "budget", qos = "mid", minutes = {{ cpu = {BUDGET} }} }}]
        [[scheduler]]
        name = "default"
        default_memory = "1G/cpu"
        safe_limits = true
        preempt_by = "{by}"
        preempt_mode = "{mode}"
        preempt_exempt = "{exempt}"
        "#
    ))
}

/// The CPU minutes that the QOS `mid` may use.
const BUDGET: u64 = 300;

#[test]
fn only_lower_jobs_are_preempted_and_a_safe_budget_is_never_overdrawn() {
    let preemptions = std::cell::Cell::new(0);
    for_all(80, (line(SITE), vec(one_of(CHANGES), 4..16)), |(choices, changes)| {
        let mut cluster = site(&choices);
        for change in &changes {
            let Ok(outcome) = apply(&cluster, change) else { continue };
            let after = outcome.cluster;
            invariants::check(&after);
            assert_eq!(state(&settle::resettled(&after).cluster), state(&after), "{change}");
            let victims = outcome.victims.iter().filter_map(|name| cluster.jobs.named(name));
            let partitions: BTreeSet<_> = victims.map(|job| &*job.spec.on[0]).collect();
            assert!(!partitions.contains("top"), "{change} preempts {partitions:?}");
            assert!(!change.contains("-p low") || partitions.is_empty(), "{change}");
            preemptions.set(preemptions.get() + partitions.len());

            let used = after.counted_quotas()[0].caps[0].used();
            assert!(used <= BUDGET, "{change} commits {used} minutes");
            cluster = after;
        }
        let saved = state(&cluster);
        assert_eq!(state(&load(&saved)), saved);
    });
    assert!(preemptions.get() > 10);
}
