//! Reads the fields that only Jobs and CronJobs have: how many pods run at once, and how many may
//! be lost.

use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::limits;
use crate::sources::kubernetes::api::{ExitCodes, FailureRule, Item, Spec};
use crate::sources::names::to_prose;

const DEFAULT_BACKOFF_LIMIT: u32 = 6;
/// The exit codes of a container that is killed, and of one that is terminated.
const SIGNAL_EXIT_CODES: [i64; 2] = [137, 143];

/// Gives a CronJob the spec of the Jobs that it makes, so that it is read as one of them. Any other
/// object stays as it is.
pub fn unwrap_job_template(item: &mut Item) {
    let cron = &mut item.spec;
    let Some(job) = cron.job_template.take() else { return };
    *cron = Spec {
        suspend: cron.suspend || job.spec.suspend,
        schedule: std::mem::take(&mut cron.schedule),
        concurrency_policy: std::mem::take(&mut cron.concurrency_policy),
        ..job.spec
    };
}

/// The number of pods that a Job wants to run now, or that one run of a CronJob does.
pub fn desired_pods(Item { spec, status, .. }: &Item) -> u32 {
    let is_true = |name| status.condition(name).is_some_and(|condition| condition.status == "True");
    // A Job without `completions` starts no more pods once one has succeeded.
    let is_done = spec.completions.is_none() && status.succeeded > 0;
    let has_ended =
        ["Complete", "SuccessCriteriaMet", "Failed", "FailureTarget"].into_iter().any(is_true);
    if spec.suspend || is_done || has_ended {
        return 0;
    }
    let remaining = spec.completions.unwrap_or(u32::MAX).saturating_sub(status.succeeded);
    spec.parallelism.unwrap_or(1).min(remaining)
}

/// Whether a rule of the failure policy applies to a pod that is drained, preempted, or lost with
/// its node.
fn matches_disruption(rule: &FailureRule) -> bool {
    rule.on_pod_conditions.iter().any(|condition| {
        condition.r#type == "DisruptionTarget" && ["", "True"].contains(&&*condition.status)
    })
}

/// Whether a rule may apply to a pod whose containers are stopped by a signal.
fn matches_signal(ExitCodes { operator, values }: &ExitCodes) -> bool {
    SIGNAL_EXIT_CODES.iter().any(|code| values.contains(code) == (operator == "In"))
}

/// An index that fails makes the whole Job fail in the end.
fn is_fatal(rule: &FailureRule) -> bool {
    ["FailJob", "FailIndex"].contains(&&*rule.action)
}

/// The first rule that applies to a disrupted pod.
fn disruption_rule(spec: &Spec) -> Option<&FailureRule> {
    spec.pod_failure_policy.rules.iter().find(|rule| matches_disruption(rule))
}

fn ignores_disruption(spec: &Spec) -> bool {
    disruption_rule(spec).is_some_and(|rule| rule.action == "Ignore")
}

/// How many more pods the Job may lose, or `None` if it may lose any number.
fn retries(Item { spec, status, .. }: &Item) -> Option<u64> {
    if ignores_disruption(spec) {
        return None;
    }
    if disruption_rule(spec).is_some_and(is_fatal) || spec.backoff_limit_per_index == Some(0) {
        return Some(0);
    }
    // A limit for each index takes the place of the default limit for the whole Job.
    let limit = match (spec.backoff_limit, spec.backoff_limit_per_index) {
        (Some(limit), _) => limit,
        (None, Some(_)) => return None,
        (None, None) => DEFAULT_BACKOFF_LIMIT,
    };
    let left = u64::from(limit.saturating_sub(status.failed));
    (left < limits::TASKS).then_some(left)
}

/// Whether the loss of a pod fails its index, of which this many earlier pods have failed.
pub fn is_last_try(job: &Spec, index_failures: u32) -> bool {
    job.backoff_limit_per_index.is_some_and(|limit| limit > 0 && index_failures >= limit)
        && !ignores_disruption(job)
}

/// Sets the keys that only a Job or a CronJob has.
pub fn add_keys(job: &mut JobSpec, item: &Item) {
    let spec = &item.spec;
    // The first rule that applies decides, so only those before the rule on disruption count.
    let mut earlier_rules =
        spec.pod_failure_policy.rules.iter().take_while(|rule| !matches_disruption(rule));
    let fails_if_evicted = earlier_rules
        .any(|rule| is_fatal(rule) && rule.on_exit_codes.as_ref().is_some_and(matches_signal));
    job.edit_workload(|workload| {
        workload.retries = retries(item);
        workload.fails_if_evicted = fails_if_evicted;
        workload.schedule =
            (!spec.schedule.is_empty()).then(|| to_prose(&plain_schedule(&spec.schedule)));
        workload.one_run = ["Forbid", "Replace"].contains(&&*spec.concurrency_policy);
    });
}

/// A schedule as five fields with single spaces, so that two spellings of it compare as equal.
fn plain_schedule(schedule: &str) -> String {
    let fields = match schedule.trim() {
        "@yearly" | "@annually" => "0 0 1 1 *",
        "@monthly" => "0 0 1 * *",
        "@weekly" => "0 0 * * 0",
        "@daily" | "@midnight" => "0 0 * * *",
        "@hourly" => "0 * * * *",
        fields => fields,
    };
    fields.split_whitespace().collect::<Vec<_>>().join(" ")
}
