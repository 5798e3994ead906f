//! Random manifests whose controllers autoscale, hold updates back, run briefly or give up, among
//! random failures.

use std::cell::Cell;

use proptest::collection::vec;

use crate::engine::commands::settle;
use crate::engine::{CancelToken, Cluster};
use crate::plan::autoscalers::Ceilings;
use crate::properties::generate::one_of;
use crate::properties::{apply, for_all, load, state};

const NODES: &str = "node = [{ name = 'n[1-3]', cores = 4, memory = '8G' }]";

const CHANGES: &[(u32, &str)] = &[
    (
        4,
        "apply m --entry 'job s/web --controller deployment --service --surge 1 --unavailable 1 --count {0|1|3} {--cores 1 --revision a|--cores 2 --revision b}{| --paused}'",
    ),
    (
        5,
        "apply m --entry 'job s/db --controller stateful_set --service --unavailable 1 --count {1|2|4} {--cores 1 --revision a|--cores 2 --revision b|--cores 9 --revision c}{| --on-delete| --not-updated 1| --not-updated 3| --first-ordinal 1}'",
    ),
    (
        2,
        "apply m --entry 'job s/agent --controller daemon_set --service --unavailable 1 {--cores 0.5 --revision a|--cores 1 --revision b}{| --on-delete}'",
    ),
    (
        3,
        "apply m --entry 'job s/once --controller job --cores 0.5 --count {1|3} --retries {0|1}{| --hook before| --hook after}'",
    ),
    (1, "apply m --entry 'job s/cron --controller cron_job --cores {1|9} --count 2'"),
    (
        4,
        "apply m --entry 'autoscaler {s/web|s/db --controller stateful_set} --min {1|2} --max {2|6|20}'",
    ),
    (4, "node {fail|recover|uncordon|drain|drain --force} {n1|n2}"),
    (2, "rescale {s/web|s/db|s/cron} {0|2|5}{| --queue}"),
    (1, "{release s/once|release s/web|move s/once n1 n2|quota add q --count 7|quota remove q}"),
];

/// Calls `check` with the cluster after each change that is accepted.
fn after_each_change(check: &dyn Fn(&Cluster, &str)) {
    for_all(60, vec(one_of(CHANGES), 1..16), |lines| {
        let mut cluster = load(NODES);
        for line in &lines {
            if let Ok(outcome) = apply(&cluster, line) {
                cluster = outcome.cluster;
                check(&cluster, line);
            }
        }
    });
}

#[test]
fn controllers_settle_and_reopen_as_they_were_saved() {
    after_each_change(&|cluster, line| {
        let saved = state(cluster);
        assert_eq!(state(&settle::resettled(cluster).cluster), saved, "after {line}");
        assert_eq!(state(&load(&saved)), saved, "after {line}");
        for job in cluster.jobs.values() {
            assert!(!job.spec.hold || job.running == 0, "{} after {line}", job.name);
            assert!(job.spec.hook().is_none(), "{} after {line}", job.name);
        }
    });
}

#[test]
fn a_ceiling_is_where_scaling_really_stops() {
    let ceilings_seen = Cell::new(0);
    after_each_change(&|cluster, line| {
        let cancel = CancelToken::default();
        for (id, job) in cluster.jobs.iter() {
            let Some(autoscaler) = cluster.catalog.autoscaler_of(&job.name, &job.spec) else {
                continue;
            };
            let is_whole = cluster.job_with_parts(id).all(|part| cluster.jobs[part].waiting() == 0);
            if !is_whole
                || job.spec.hold
                || !(1..autoscaler.max).contains(&cluster.wanted_pod_count(id))
            {
                continue;
            }
            let rescale = format!("rescale {} {} --queue", job.name, autoscaler.max);
            let after = apply(cluster, &rescale).unwrap().cluster;
            let running =
                after.job_with_parts(id).map(|part| after.jobs[part].running).sum::<u64>();
            let ceiling = Ceilings::new(cluster, &cancel).of(id);
            ceilings_seen.set(ceilings_seen.get() + u64::from(ceiling.is_some()));
            let reachable = ceiling.map_or(autoscaler.max, |ceiling| ceiling.reachable);
            assert_eq!(reachable, running, "{} after {line}", job.name);
        }
    });
    assert!(ceilings_seen.get() > 0);
}
