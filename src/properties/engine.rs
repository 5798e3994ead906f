//! Checks the engine against `engine/invariants`, and checks that two ways to the same state agree:
//! a preview and the change, one long `advance` and many short ones, a saved run and an unsaved
//! one.

use std::cell::Cell;

use proptest::collection::vec;
use proptest::prelude::*;

use crate::engine::commands::settle;
use crate::engine::model::domain::Domain;
use crate::engine::model::event::EventKind;
use crate::engine::model::timers::Timers;
use crate::engine::{CancelToken, Command, Outcome, Refusal, invariants};
use crate::file::reconcile::{Edits, reconcile};
use crate::file::render;
use crate::language::parse;
use crate::properties::generate::{
    CREATE, SUBMIT, any_change, any_history, careful_change, history, line,
};
use crate::properties::{apply, build, command, for_all, load, play, ruled, state};
use crate::workspace::{Answer, Origin, Workspace};

fn some_change() -> BoxedStrategy<String> {
    prop_oneof![any_change(), ruled::change()].boxed()
}

#[test]
fn every_accepted_command_leaves_a_sound_and_settled_cluster() {
    for_all(300, any_history(50), |lines| {
        let mut cluster = load("");
        for line in &lines {
            assert_eq!(command(&command(line).to_string()), command(line));
            let Ok(outcome) = apply(&cluster, line) else { continue };
            cluster = outcome.cluster;
            invariants::check(&cluster);
            let again = settle::resettled(&cluster);
            assert_eq!(
                (again.events.list, state(&again.cluster)),
                (Vec::new(), state(&cluster)),
                "after {line}"
            );
        }
    });
}

#[test]
fn only_set_can_overcommit_or_pass_a_limit() {
    for_all(200, history(careful_change(), 50), |lines| {
        let mut cluster = load("");
        for line in &lines {
            let before = cluster.clone();
            cluster = play(cluster, std::slice::from_ref(line));
            assert_eq!(cluster.totals.overcommitted, 0, "after {line}");
            for (user @ (_, job_type), &slots) in &cluster.user_slots {
                let is_within_limit =
                    cluster.settings.user_limit(*job_type).is_none_or(|limit| slots <= limit);
                let has_grown = Some(&slots) > before.user_slots.get(user);
                assert!(is_within_limit || !has_grown, "after {line}");
            }
        }
    });
}

/// The plain scan that the index is compared with never preempts.
fn without_preemption(line: &str) -> String {
    line.replace(" --preempt", "")
}

#[test]
fn the_index_chooses_as_a_scan_does() {
    for_all(
        400,
        (
            any_history(30),
            prop_oneof![line(CREATE), ruled::create()],
            prop_oneof![line(SUBMIT), ruled::submit()],
            line("set packing {spread|pack|cheapest}"),
        ),
        |(lines, create, submit, packing)| {
            let cluster = play(build(&lines), &[packing]);
            let (Command::Create { options, .. }, Command::Submit { options: job, .. }) =
                (command(&without_preemption(&create)), command(&without_preemption(&submit)))
            else {
                unreachable!()
            };
            let domain = Domain::unplaced(
                "probe".into(),
                cluster.domain_spec(&options).unwrap(),
                Timers::starting(0),
            );
            assert_eq!(
                cluster.pick_nodes(&domain, domain.spec.replicas),
                invariants::replica_nodes(&cluster, &domain)
            );
            let spec = cluster.job_spec(&job).unwrap();
            assert_eq!(
                cluster.task_placer(&"probe".into(), &spec).place(spec.batch()).nodes,
                invariants::task_nodes(&cluster, "probe", &spec)
            );
        },
    );
}

#[test]
fn a_refusal_for_capacity_accounts_for_every_node() {
    for_all(300, (any_history(40), line(CREATE)), |(lines, create)| {
        let cluster = build(&lines);
        let Err(Refusal::NoCapacity(shortage)) = apply(&cluster, &create) else { return };
        let verdicts: Vec<_> = shortage.diagnose().collect();
        assert!(
            verdicts
                .iter()
                .map(|(id, ..)| *id)
                .eq(cluster.nodes_of(shortage.need.group()).map(|(id, _)| id))
        );
        let passing: std::collections::BTreeSet<_> = verdicts
            .iter()
            .filter(|(.., causes)| causes.is_empty())
            .map(
                |(_, node, _)| if create.contains("zone") { node.zone() } else { node.own_place() },
            )
            .collect();
        assert!(
            passing.len() as u64 == shortage.progress.fit
                && shortage.progress.fit < shortage.progress.wanted
        );
    });
}

#[test]
fn a_preview_equals_the_result_a_refusal_changes_nothing_and_undo_restores() {
    for_all(60, any_history(30), |lines| {
        let (cancel, mut states) = (CancelToken::default(), Vec::new());
        let mut workspace = Workspace::open(Origin::Sample("starter"), &cancel).unwrap();
        let run = |workspace: &mut Workspace, text: &str| {
            workspace.run(text, &parse(text).unwrap(), &cancel).unwrap()
        };
        for line in &lines {
            let before = state(workspace.cluster());
            let preview = run(&mut workspace, &format!("{line} --dry-run"));
            assert_eq!(state(workspace.cluster()), before);
            match (preview, run(&mut workspace, line)) {
                (Answer::Accepted(preview), Answer::Accepted(result)) => {
                    assert_eq!(
                        (state(&preview.after), preview.events),
                        (state(workspace.cluster()), result.events)
                    );
                    states.push(before);
                }
                (preview, result) => assert!(
                    preview.reason().is_some()
                        && preview.reason() == result.reason()
                        && state(workspace.cluster()) == before
                ),
            }
        }
        let last = state(workspace.cluster());
        for expected in states.iter().rev() {
            run(&mut workspace, "undo");
            assert_eq!(&state(workspace.cluster()), expected);
            let unplaced =
                Domain::unplaced("probe".into(), Default::default(), Timers::starting(0));
            assert_eq!(
                workspace.cluster().pick_nodes(&unplaced, 1),
                invariants::replica_nodes(workspace.cluster(), &unplaced)
            );
        }
        assert_eq!(run(&mut workspace, "undo").reason(), Some("nothing_to_undo"));
        for _ in &states {
            run(&mut workspace, "redo");
        }
        assert_eq!(state(workspace.cluster()), last);
    });
}

#[test]
fn one_long_advance_equals_many_short_ones() {
    for_all(200, (any_history(40), vec(1..1500u64, 1..12)), |(lines, steps)| {
        let cluster = build(&lines);
        let short = play(
            cluster.clone(),
            &steps.iter().map(|seconds| format!("advance {seconds}s")).collect::<Vec<_>>(),
        );
        assert_eq!(
            state(&short),
            state(&play(cluster, &[format!("advance {}s", steps.iter().sum::<u64>())]))
        );
    });
}

#[test]
fn a_domain_with_traffic_is_active_while_its_last_query_is_within_the_timeout() {
    for_all(100, (1..30u64, 1..30u64, 1..200u64), |(every, timeout, minutes)| {
        let cluster = load(&format!(
            "node = [{{ name = 'n', cores = 4, memory = '8G' }}]\ndomain = [{{ name = 'd', auto_idle = true, idle_timeout = '{timeout}m', traffic = '{every}m' }}]"
        ));
        let worked_out = play(cluster, &[format!("advance {minutes}m")]);
        let since_last_query = minutes % every;
        assert_eq!(worked_out.domains.named("d").unwrap().is_active(), since_last_query < timeout);
    });
}

#[test]
fn a_run_that_is_saved_and_reopened_halfway_ends_the_same() {
    for_all(
        200,
        (any_history(30), vec(some_change(), 0..15), vec(some_change(), 0..15)),
        |(first, second, third)| {
            let cluster = build(&first);
            let (text, straight) = (state(&cluster), play(cluster, &second));
            // Saving into the earlier text goes through the merge, with entries split, dropped and
            // added.
            let merged = render(&play(load(&text), &second), Some(&text)).unwrap();
            assert_eq!(state(&load(&merged)), state(&straight), "{merged}");
            assert_eq!(render(&load(&merged), Some(&merged)).unwrap(), merged);
            assert_eq!(state(&play(load(&merged), &third)), state(&play(straight, &third)));
        },
    );
}

#[test]
fn reconciling_keeps_our_changes_and_their_new_node() {
    for_all(150, (any_history(25), vec(any_change(), 0..12)), |(first, second)| {
        let (base, cancel) = (build(&first), CancelToken::default());
        let theirs = |cluster| {
            play(cluster, &["node add theirs --cores 1 --memory 1G --group apart".into()])
        };
        let ours = play(base.clone(), &second);
        let joined = reconcile(&base, &ours, &theirs(base.clone()), &cancel).unwrap();
        assert_eq!(joined.conflicts, [""; 0]);
        assert!(Edits::between(&joined.cluster, &theirs(ours)).is_empty());
        invariants::check(&joined.cluster);
    });
}

#[test]
fn a_bill_is_the_sum_of_what_its_tasks_cost_minute_by_minute() {
    for_all(100, any_history(40), |lines| {
        let (mut cluster, mut sums) =
            (load(""), std::collections::BTreeMap::<_, (i128, i128)>::new());
        for line in &lines {
            let Command::Advance(seconds) = command(line) else {
                cluster = play(cluster, std::slice::from_ref(line));
                continue;
            };
            // Everything in these histories happens on a whole minute.
            for _ in 0..seconds / 60 {
                for task in cluster.tasks.values() {
                    let job = &cluster.jobs[task.job];
                    let cost = job
                        .spec
                        .cost(&cluster.nodes[task.node], &cluster.settings)
                        .unwrap_or_default();
                    let (task_seconds, price_seconds) = sums.entry(job.name.clone()).or_default();
                    *task_seconds += 60;
                    *price_seconds += 60 * i128::from(cost.0);
                }
                cluster = play(cluster, &["advance 1m".into()]);
            }
        }
        for bill in load(&state(&cluster)).bills() {
            let (task_seconds, price_seconds) = sums.entry(bill.account.job).or_default();
            *task_seconds -= bill.charge.task_seconds;
            *price_seconds -= bill.charge.price_seconds;
        }
        assert!(sums.values().all(|&left| left == (0, 0)), "{sums:?}");
    });
}

#[test]
fn only_work_of_lower_priority_is_preempted() {
    let preempted = Cell::new(0);
    for_all(250, ruled::history(40), |lines| {
        let mut cluster = load("");
        for line in lines.iter().filter(|line| !line.starts_with("advance")) {
            let Ok(Outcome { cluster: after, victims, .. }) = apply(&cluster, line) else {
                continue;
            };
            let highest = after
                .work_ids()
                .map(|id| after.ask(id))
                .filter(|ask| ask.work.preempt)
                .map(|ask| ask.priority)
                .max();
            for victim in after.work_ids().filter(|&id| victims.contains(after.work_name(id))) {
                assert!(Some(after.ask(victim).priority) < highest, "{line}");
                preempted.set(preempted.get() + 1);
            }
            cluster = after;
        }
    });
    assert!(preempted.get() > 30, "only {} were preempted", preempted.get());
}

#[test]
fn no_step_of_a_drain_breaks_a_budget() {
    let evicted = Cell::new(0);
    for_all(600, ruled::history(40), |lines| {
        let cluster = build(&lines);
        for outcome in cluster
            .nodes
            .values()
            .filter_map(|node| apply(&cluster, &format!("node drain {}", node.name)).ok())
        {
            for id in outcome.disturbed().filter(|&id| cluster.ask(id).work.has_budget()) {
                let (work, (mut running, wanted)) =
                    (cluster.ask(id).work, cluster.running_and_wanted(id));
                for event in outcome
                    .events
                    .list
                    .iter()
                    .filter(|event| event.subject == *cluster.work_name(id))
                {
                    match event.kind {
                        EventKind::ReplicaRemoved | EventKind::TasksPutBack => {
                            running -= event.count;
                            assert!(running >= work.must_keep(wanted), "{event:?}");
                            evicted.set(evicted.get() + 1);
                        }
                        EventKind::ReplicaPreempted
                        | EventKind::TasksPreempted
                        | EventKind::TasksReclaimed => running -= event.count,
                        EventKind::ReplicaPlaced
                        | EventKind::LeaderPlaced
                        | EventKind::TasksStarted => running += event.count,
                        _ => {}
                    }
                }
            }
        }
    });
    assert!(evicted.get() > 20, "only {} were evicted", evicted.get());
}
