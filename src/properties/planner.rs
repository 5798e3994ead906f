//! Each planning answer against the commands that it stands for.

use std::cell::Cell;

use proptest::prelude::*;

use crate::engine::diagnosis::{Need, Scope};
use crate::engine::jobs::JobOptions;
use crate::engine::table::Id;
use crate::engine::{CancelToken, Cluster, Command, Outcome, Refusal};
use crate::plan::Plan;
use crate::plan::capabilities::capabilities;
use crate::plan::fit::{FitQuery, Unit};
use crate::plan::fixes::{Remedy, fixes};
use crate::plan::grow::grow;
use crate::plan::rebalance::Rebalance;
use crate::plan::safety::Margin;
use crate::plan::survive::Drill;
use crate::properties::generate::{
    CREATE, SUBMIT, any_change, any_history, careful_change, domains_only, history, line,
};
use crate::properties::{apply, build, command, for_all, ruled, state};
use crate::report;

#[test]
fn every_fix_works_when_replayed_has_no_spare_step_and_leaves_the_protected_alone() {
    let (cancel, seen) = (CancelToken::default(), Cell::new(0));
    for_all(120, any_history(45), |lines| {
        let mut cluster = crate::properties::load("");
        for line in &lines {
            let refusal = match apply(&cluster, line) {
                Ok(outcome) => {
                    cluster = outcome.cluster;
                    continue;
                }
                Err(refusal) => refusal,
            };
            let found = fixes(&cluster, &command(line), &refusal, &cancel);
            assert!(found.len() <= 5 && found.is_sorted_by_key(|fix| fix.cost.harm()));
            for fix in &found {
                let commands: Vec<_> = report::wording::fixes::commands(fix)
                    .iter()
                    .map(|text| command(text))
                    .collect();
                assert_eq!(
                    state(&cluster.apply_all(&commands, &cancel).unwrap().cluster),
                    state(&fix.outcome.cluster)
                );
                let after = &fix.outcome.cluster;
                let stopped = cluster.domains.iter().filter(|&(id, was)| {
                    !was.hosts.is_empty() && after.domains[id].hosts.is_empty()
                });
                let named =
                    fix.cost.stopped.iter().filter(|name| cluster.domains.id(name).is_some());
                assert!(stopped.map(|(_, domain)| &domain.name).eq(named));
                assert!(!matches!(fix.remedy, Remedy::AddNodes { count: 0, .. }));
                for (_, new) in
                    after.nodes.iter().filter(|&(id, _)| cluster.nodes.get(id).is_none())
                {
                    let has_zones =
                        cluster.nodes_of(&new.spec.group).any(|(_, node)| node.spec.zone.is_some());
                    assert!(new.spec.zone.is_some() || !has_zones, "{commands:?}");
                }
                for at in 0..commands.len() - 1 {
                    assert!(
                        cluster
                            .apply_all(commands[..at].iter().chain(&commands[at + 1..]), &cancel)
                            .is_err(),
                        "{line}: step {at} of {commands:?} is spare"
                    );
                }
                let prepared =
                    cluster.apply_all(&commands[..commands.len() - 1], &cancel).unwrap().cluster;
                for (id, domain) in
                    cluster.domains.iter().filter(|(_, domain)| domain.spec.protected)
                {
                    assert!(
                        prepared.domains[id].spec == domain.spec
                            && domain.hosts.iter().all(|&host| prepared.domains[id].is_on(host))
                    );
                }
                assert!(
                    cluster
                        .nodes
                        .iter()
                        .all(|(id, node)| !node.spec.protected
                            || prepared.nodes[id].spec == node.spec)
                );
                seen.set(seen.get() + 1);
            }
        }
    });
    assert!(seen.get() > 300, "only {} fixes were tried", seen.get());
}

#[test]
fn a_smaller_resize_is_still_a_resize_of_what_grew() {
    let cluster = build(&[
        "node add n --cores 8 --memory 8G".into(),
        "create d --memory 4G --threads 6".into(),
    ]);
    let request = command("resize d --by 200%");
    let found = fixes(
        &cluster,
        &request,
        &cluster.apply(&request, &CancelToken::default()).unwrap_err(),
        &CancelToken::default(),
    );
    let smaller = found.iter().filter(|fix| matches!(fix.remedy, Remedy::Smaller(_)));
    assert_eq!(
        smaller.map(report::wording::fixes::commands).collect::<Vec<_>>(),
        [["resize d --memory 7G"]]
    );
}

#[test]
fn whatever_more_nodes_could_cure_has_a_fix_that_does_not_just_queue() {
    let request = prop_oneof![
        line(CREATE),
        line(SUBMIT),
        line("{wake|enable} d{1|2|3}"),
        line("rescale d{1|2|3} 4"),
        line("node drain n{1|2|3}"),
        line("resize d{1|2|3} --memory {9G|70G}")
    ];
    let (cancel, seen) = (CancelToken::default(), Cell::new(0));
    for_all(1200, (history(any_change(), 40), request), |(lines, request)| {
        let (cluster, request) = (build(&lines), command(&request));
        let Err(refusal) = cluster.apply(&request, &cancel) else { return };
        let ample = |group: &str| {
            format!(
                "node add {group}[1-40] --group {group} --cores 64 --memory 1T --gpus 8 --storage 1T --tags ssd"
            )
        };
        let grown = crate::properties::play(cluster.clone(), &[ample("default"), ample("other")]);
        let is_in_place = matches!(&refusal, Refusal::NoCapacity(shortage) if matches!(shortage.scope, Scope::InPlace { .. }));
        let touches_protected =
            request.subject().and_then(|name| cluster.domains.named(name)).is_some_and(|domain| {
                domain.spec.protected
                    || domain.hosts.iter().any(|&host| cluster.nodes[host].spec.protected)
            });
        let evicts_protected = |outcome: &Outcome| {
            outcome
                .disturbed_jobs
                .iter()
                .any(|&job| cluster.jobs.get(job).is_some_and(|job| job.spec.protected))
        };
        if (is_in_place && !touches_protected)
            || grown.apply(&request, &cancel).is_ok_and(|outcome| !evicts_protected(&outcome))
        {
            seen.set(seen.get() + 1);
            assert!(
                fixes(&cluster, &request, &refusal, &cancel)
                    .iter()
                    .any(|fix| fix.remedy != Remedy::Queue),
                "no fix for {request}: {}",
                refusal.code()
            );
        }
    });
    assert!(seen.get() > 100, "only {} refusals were curable", seen.get());
}

fn repeated(cluster: &Cluster, request: &Command, keep: impl Fn(&Cluster) -> bool) -> u64 {
    let mut cluster = cluster.clone();
    let added = (0..).map_while(|nth| {
        let mut next = request.clone();
        if let Command::Create { name, .. } | Command::Submit { name, .. } = &mut next {
            *name = format!("more{nth}").into();
        }
        cluster = cluster.apply(&next, &CancelToken::default()).ok()?.cluster;
        keep(&cluster).then_some(())
    });
    added.count() as u64
}

#[test]
fn fit_equals_repeated_create_and_submit() {
    let cancel = CancelToken::default();
    for_all(
        600,
        (
            any_history(25),
            prop_oneof![line(CREATE), line(SUBMIT), ruled::create(), ruled::submit()],
        ),
        |(lines, request)| {
            let (cluster, request) = (
                build(&lines),
                command(&format!(
                    "{request}{}",
                    if request.starts_with("submit") { " --queue=false --hold=false" } else { "" }
                )),
            );
            let unit = match &request {
                Command::Create { options, .. } => Unit::Domain(options.clone()),
                Command::Submit { options, .. }
                    if options.consumer.is_some() != cluster.consumers.is_empty() =>
                {
                    Unit::Job(options.clone())
                }
                _ => return,
            };
            let fit = |survive| {
                FitQuery { unit: unit.clone(), survive, at_least: None }
                    .run(&cluster, &cancel)
                    .map_or(0, |fit| fit.count.unwrap())
            };
            let survives = |cluster: &Cluster| Drill::default().passes(cluster, &cancel);
            if let (Command::Submit { options, queue, .. }, Ok(Need::Task(_, spec))) =
                (&request, unit.need(&cluster))
                && !spec.work.even.is_empty()
                && (spec.count, spec.gang) == (1, false)
            {
                let is_accepted = |&count: &u64| {
                    let options = JobOptions { count: Some(count), ..options.clone() };
                    cluster
                        .apply(
                            &Command::Submit { name: "spread".into(), options, queue: *queue },
                            &cancel,
                        )
                        .is_ok()
                };
                return assert_eq!(fit(false), (1..).take_while(is_accepted).count() as u64);
            }
            assert_eq!(fit(false), repeated(&cluster, &request, |_| true));
            assert_eq!(
                fit(true),
                if survives(&cluster) { repeated(&cluster, &request, survives) } else { 0 }
            );
        },
    );
}

#[test]
fn survive_equals_node_fail() {
    for_all(200, (any_history(40), any::<bool>()), |(lines, zones)| {
        let cluster = build(&lines);
        let failures =
            Drill { zones, ..Drill::default() }.run(&cluster, &CancelToken::default()).unwrap();
        assert_eq!(
            failures.iter().map(|failure| failure.nodes.len() as u64).sum::<u64>(),
            cluster.nodes.len() as u64 - cluster.totals.down
        );
        for failure in failures {
            let names: Vec<_> = failure.nodes.iter().map(|&id| &*cluster.nodes[id].name).collect();
            let after = apply(&cluster, &format!("node fail {}", names.join(","))).unwrap().cluster;
            let hurt =
                cluster.work_ids().filter(|&id| after.hosts(id).len() < cluster.hosts(id).len());
            let (serving, waiting): (Vec<_>, Vec<_>) =
                hurt.partition(|&id| cluster.ask(id).serves());
            let (down, degraded): (Vec<_>, Vec<_>) =
                serving.into_iter().partition(|&id| after.hosts(id).is_empty());
            assert_eq!(
                failure.survives,
                down.is_empty() && degraded.is_empty() && waiting.is_empty()
            );
            assert_eq!(
                (failure.losses.down, failure.losses.degraded, failure.losses.waiting),
                (down, degraded, waiting)
            );
        }
    });
}

fn least_squares(choices: &[Vec<usize>], leaders: &mut [u32]) -> u32 {
    let Some((hosts, rest)) = choices.split_first() else {
        return leaders.iter().map(|count| count * count).sum();
    };
    let with = |&host: &usize| {
        leaders[host] += 1;
        let best = least_squares(rest, leaders);
        leaders[host] -= 1;
        best
    };
    hosts.iter().map(with).min().unwrap()
}

#[test]
fn the_leader_spread_equals_brute_force_and_a_rebalance_replays() {
    for_all(400, (domains_only(50), any::<bool>()), |(lines, leaders_only)| {
        let (cluster, cancel) = (
            build(&lines.iter().map(|line| line.replace(" --protected", "")).collect::<Vec<_>>()),
            CancelToken::default(),
        );
        let rebalance = Rebalance { leaders_only, ..Rebalance::default() };
        let Plan { commands: steps, outcome } = rebalance.run(&cluster, &cancel).unwrap().0;
        let after = outcome.cluster;
        let choices: Vec<Vec<_>> = after
            .domains
            .values()
            .filter(|domain| domain.leader.is_some())
            .map(|domain| domain.hosts.iter().map(|host| host.position()).collect())
            .collect();
        assert_eq!(
            after.nodes.values().map(|node| node.ledger.leaders.pow(2)).sum::<u32>(),
            least_squares(&choices, &mut [0; 64])
        );
        assert_eq!(state(&cluster.apply_all(&steps, &cancel).unwrap().cluster), state(&after));
        assert!(
            rebalance.run(&after, &cancel).unwrap().0.commands.is_empty()
                && after.totals.overcommitted == 0
        );
    });
}

#[test]
fn grow_finds_the_fewest_nodes() {
    for_all(
        60,
        (history(careful_change(), 20), proptest::collection::vec(line(CREATE), 1..4)),
        |(lines, coming)| {
            let (cluster, cancel) = (build(&lines), CancelToken::default());
            let script: Vec<_> = (0..)
                .zip(&coming)
                .map(|(nth, line)| {
                    command(&line.replacen("create d", &format!("create e{nth}"), 1))
                })
                .collect();
            let Some(like) = cluster.nodes.values().next().map(|node| node.name.clone()) else {
                return;
            };
            let works = |count: &u64| {
                let grown = crate::properties::play(
                    cluster.clone(),
                    &[format!("node add bought[1-{count}] --like {like}")]
                        [..usize::from(*count > 0)],
                );
                grown.apply_all(&script, &cancel).is_ok()
            };
            let purchase =
                grow(&cluster, &script, std::slice::from_ref(&like), Margin::NONE, &cancel)
                    .unwrap()
                    .kinds
                    .remove(0);
            let (count, of_copies) =
                (purchase.count.filter(|&count| count < 14), (0..14).find(works));
            assert_eq!(
                cluster.apply_all(purchase.command.iter().chain(&script), &cancel).is_ok(),
                purchase.count.is_some()
            );
            // Dealt out to the zones, fewer may do.
            let has_zones = cluster.nodes.values().any(|node| node.spec.zone.is_some());
            assert!(
                count == of_copies || (has_zones && count.unwrap_or(14) < of_copies.unwrap_or(14))
            );
        },
    );
}

#[test]
fn what_more_a_leaf_could_start_equals_repeated_submit() {
    let seen = Cell::new(0);
    for_all(150, any_history(40), |lines| {
        let cluster = build(&lines);
        for row in capabilities(&cluster, &CancelToken::default()).unwrap() {
            let Some((shape, more)) = row.shape.zip(row.more) else { continue };
            let request = command(&format!(
                "submit x --shape {shape} --consumer {}",
                cluster.consumers[row.leaf].name
            ));
            assert_eq!(more.count, Some(repeated(&cluster, &request, |_| true)), "{request}");
            seen.set(seen.get() + u64::from(more.count > Some(0)));
        }
    });
    assert!(seen.get() > 200, "only {} could start anything", seen.get());
}

#[test]
fn a_rebalance_of_work_with_rules_replays_and_moves_no_task_but_a_services() {
    let moved = Cell::new(0);
    for_all(300, ruled::history(40), |lines| {
        let (cluster, cancel) = (build(&lines), CancelToken::default());
        let Plan { commands: steps, outcome } =
            Rebalance::default().run(&cluster, &cancel).unwrap().0;
        assert_eq!(
            state(&cluster.apply_all(&steps, &cancel).unwrap().cluster),
            state(&outcome.cluster)
        );
        for step in &steps {
            let Command::Job { name, .. } = &*cluster.resolve(step) else { continue };
            assert!(
                cluster.jobs.named(name).is_some_and(|job| job.spec.service && !job.spec.protected),
                "{step}"
            );
            moved.set(moved.get() + 1);
        }
    });
    assert!(moved.get() > 10, "only {} tasks were moved", moved.get());
}
