//! Pods that run to an end: those of Jobs, CronJobs and Helm's hooks.

use serde_json::{Value, json};

use crate::objects::{With, controller, cpu, event_counts, node, object, pod, running, whole};
use crate::{Sandbox, row};

fn job(name: &str, size: &str, spec: Value) -> Value {
    controller("Job", name, 0, &cpu(size)).with(json!({"spec": spec}))
}

fn cron_job(name: &str, size: &str, job_spec: Value) -> Value {
    let template = json!({"spec": job(name, size, job_spec)["spec"]});
    object("CronJob", name, json!({"schedule": "0 3 * * *", "jobTemplate": template}))
}

fn hook(name: &str, size: &str, events: &str) -> Value {
    job(name, size, json!({})).with(json!({"metadata": {"annotations": {"helm.sh/hook": events}}}))
}

#[test]
fn one_run_of_a_cron_job_must_fit_beside_the_rest() {
    let sandbox = whole(&[&[node("a", 4)]]);
    let suspended = json!({"spec": {"suspend": true}});
    let at_noon = json!({"spec": {"schedule": "0 12 * * *"}});
    let one = |name, size| cron_job(name, size, json!({}));
    for (manifest, expected) in [
        (vec![one("c", "5")], "no, 0 fit"),
        (vec![one("c", "5").with(suspended.clone())], "yes"),
        (vec![job("j", "5", json!({})).with(suspended)], "yes"),
        (vec![cron_job("c", "2", json!({"parallelism": 3}))], "no, 2 fit"),
        (vec![cron_job("c", "2", json!({"parallelism": 3, "completions": 2}))], "yes"),
        (vec![one("c", "3"), controller("Deployment", "c", 2, &cpu("1"))], "no, 2 fit"),
        (vec![one("c", "3"), one("d", "3")], "no, 1 fit"),
        (vec![one("c", "3"), one("d", "3").with(at_noon)], "yes"),
    ] {
        assert_eq!(sandbox.applying(&manifest), expected, "{manifest:?}");
    }
    let answers = sandbox.ask("k.toml", "apply new.yaml; show jobs");
    assert_eq!(event_counts(&answers[0], "run_fits"), [1, 1]);
    assert_eq!(row(&answers[1], "ns/c")["count"], 0);
}

#[test]
fn a_run_takes_the_place_of_the_last_unless_they_may_overlap() {
    let nightly = cron_job("c", "3", json!({}));
    let sandbox =
        whole(&[&[node("a", 4), nightly.clone()], &running("Job", "c-29812345", &["a"], cpu("3"))]);
    assert_eq!(row(&sandbox.ask("k.toml", "show jobs")[0], "ns/c")["controller"], "cron_job");
    let verdict = |policy| {
        sandbox.applying(&[nightly.clone().with(json!({"spec": {"concurrencyPolicy": policy}}))])
    };
    assert_eq!(["Allow", "Forbid", "Replace"].map(verdict), ["no, 0 fit", "yes", "yes"]);
    assert_eq!(
        row(&sandbox.ask("k.toml", "apply new.yaml; show jobs")[1], "ns/c-29812345")["running"],
        1
    );
}

#[test]
fn a_hook_counts_only_if_and_when_helm_runs_it() {
    let web = controller("Deployment", "web", 2, &cpu("1500m"));
    let install = whole(&[&[node("a", 4)]]);
    let upgrade =
        whole(&[&[node("a", 4)], &running("Deployment", "web", &["a", "a"], cpu("1500m"))]);
    for (events, size, if_new, if_there) in [
        ("test", "5", "yes", "yes"),
        ("pre-delete,post-rollback", "5", "yes", "yes"),
        ("pre-install,misspelt", "5", "yes", "yes"),
        ("pre-install", "5", "no, 0 fit", "yes"),
        ("pre-install", "4", "yes", "yes"),
        ("post-install", "2", "no, 2 fit", "yes"),
        ("pre-upgrade", "2", "yes", "no, 0 fit"),
        ("test, Post-Install, post-upgrade", "2", "no, 2 fit", "no, 0 fit"),
    ] {
        let manifest = [hook("h", size, events), web.clone()];
        let verdicts = [install.applying(&manifest), upgrade.applying(&manifest)];
        assert_eq!(verdicts, [if_new, if_there], "{events}");
    }
    let in_turn = [hook("h", "1", "post-install"), hook("i", "1", "post-install"), web];
    assert_eq!(install.applying(&in_turn), "yes");
    let script = install.allot(&["run", "k.toml", "-c", "apply new.yaml; script s.allot"]).ok();
    assert_eq!(script.out.matches("there is room for one run of 1 pod").count(), 2);
    let replayed = install.allot(&["run", "k.toml", "s.allot"]).ok();
    assert_eq!(replayed.out.matches("there is room for one run of 1 pod").count(), 2);
}

/// A Job with two pods on `a` and one on `b`, and room for all on either.
fn with_job(more: Value, annotations_on_b: Value) -> Sandbox {
    let on = |number, node| pod(("Job", "j"), number, node, cpu("1"));
    let last = on(2, "b").with(json!({"metadata": {"annotations": annotations_on_b}}));
    let job = job("j", "1", json!({"parallelism": 3})).with(more);
    whole(&[&[node("a", 4), node("b", 4), job, on(0, "a"), on(1, "a"), last]])
}

#[test]
fn a_job_fails_when_it_loses_more_pods_than_it_has_retries() {
    let policy = |rules: Value| json!({"podFailurePolicy": {"rules": rules}});
    let on_disruption =
        |action| json!({"action": action, "onPodConditions": [{"type": "DisruptionTarget"}]});
    let on_codes = |operator| json!({"action": "FailJob", "onExitCodes": {"operator": operator, "values": [42]}});
    let none = json!({"backoffLimit": 0});
    // Whether it survives the loss of `a`, the loss of `b`, and a drain of `b`.
    for (spec, failed, expected) in [
        (json!({}), 0, [true, true, true]),
        (json!({}), 6, [false, false, false]),
        (none.clone(), 0, [false, false, false]),
        (json!({"backoffLimit": 3}), 2, [false, true, true]),
        (
            none.with(policy(json!([on_codes("In"), on_disruption("Ignore")]))),
            0,
            [true, true, true],
        ),
        (policy(json!([on_disruption("FailJob")])), 0, [false, false, false]),
        (policy(json!([on_codes("NotIn"), on_disruption("Ignore")])), 0, [true, true, false]),
        (json!({"backoffLimitPerIndex": 0}), 0, [false, false, false]),
        (json!({"backoffLimitPerIndex": 1}), 9, [true, false, false]),
        (json!({"backoffLimitPerIndex": 2}), 9, [true, true, true]),
    ] {
        let retried = json!({"batch.kubernetes.io/job-index-failure-count": "1"});
        let sandbox = with_job(json!({"spec": spec, "status": {"failed": failed}}), retried);
        let answers = sandbox.ask("k.toml", "survive; node drain b");
        let found = [
            &row(&answers[0], "a")["survives"],
            &row(&answers[0], "b")["survives"],
            &answers[1]["ok"],
        ];
        assert_eq!(found.map(|value| *value == true), expected, "{spec} after {failed}");
    }
}

#[test]
fn a_failed_job_stops_all_its_pods_whether_drained_or_preempted() {
    let sandbox = with_job(json!({"spec": {"backoffLimit": 0}}), json!({}));
    let answers = sandbox.ask("k.toml", "node drain b; node fail b; show jobs");
    assert!(
        answers[0]["message"].as_str().unwrap().contains("fail the Job ns/j"),
        "{}",
        answers[0]
    );
    assert_eq!(event_counts(&answers[1], "job_failed"), [1]);
    assert_eq!(row(&answers[2], "ns/j")["running"], 0);

    let urgent = cpu("4").with(json!({"priorityClassName": "high"}));
    assert_eq!(sandbox.applying(&[controller("Deployment", "web", 1, &urgent)]), "yes");
    assert_eq!(event_counts(&sandbox.ask("k.toml", "apply new.yaml")[0], "job_failed"), [1]);
}

#[test]
fn cron_jobs_run_together_however_their_schedule_is_spelt() {
    let at = |name, schedule| {
        cron_job(name, "3", json!({})).with(json!({"spec": {"schedule": schedule}}))
    };
    let sandbox = whole(&[&[node("a", 4)]]);
    assert_eq!(sandbox.applying(&[at("one", "@daily"), at("two", "0  0 * * *")]), "no, 1 fit");
}
