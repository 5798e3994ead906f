//! Tests fixes, `fit`, `survive`, `rebalance` and `grow` on random clusters. Each answer is
//! compared with the result of really running the commands that it stands for.

use std::cell::Cell;

use proptest::prelude::*;

use crate::engine::model::job::spec::JobOptions;
use crate::engine::model::shortage::{Candidates, OwnedAsk};
use crate::engine::model::table::Id;
use crate::engine::{CancelToken, Cluster, Command, Refusal};
use crate::plan::capabilities::capabilities;
use crate::plan::fit::{FitQuery, Unit};
use crate::plan::fixes::{Fix, Remedy, fixes};
use crate::plan::grow::grow;
use crate::plan::rebalance::Rebalance;
use crate::plan::safety::Margin;
use crate::plan::survive::Drill;
use crate::properties::generate::{
    CREATE, SUBMIT, any_change, any_history, careful_change, domains_only, history, line,
};
use crate::properties::plans::with_new_names;
use crate::properties::{apply, build, command, for_all, load, play, ruled, state};
use crate::report;

/// Checks that the fix names exactly the domains that it stops, and gives each new node a zone if
/// its group has zones.
fn assert_fix_is_described_truly(cluster: &Cluster, fix: &Fix) {
    let after = &fix.outcome.cluster;
    let stopped = cluster
        .domains
        .iter()
        .filter(|&(id, old)| !old.hosts.is_empty() && after.domains[id].hosts.is_empty());
    let named = fix.cost.stopped.iter().filter(|name| cluster.domains.id(name).is_some());
    assert!(stopped.map(|(_, domain)| &domain.name).eq(named));
    assert!(!matches!(fix.remedy, Remedy::AddNodes { count: 0, .. }));
    for (_, new) in after.nodes.iter().filter(|&(id, _)| cluster.nodes.get(id).is_none()) {
        let has_zones = cluster.nodes_of(&new.spec.group).any(|(_, node)| node.spec.zone.is_some());
        assert!(new.spec.zone.is_some() || !has_zones, "{:?}", fix.commands);
    }
}

/// Checks that the text of the fix leads to its outcome, that it needs each of its steps, and that
/// they leave protected domains and nodes as they are.
fn assert_fix_replays(cluster: &Cluster, fix: &Fix) {
    let cancel = CancelToken::default();
    let commands: Vec<_> =
        report::wording::fixes::commands(fix).iter().map(|text| command(text)).collect();
    let (request, steps) = commands.split_last().unwrap();
    let prepared = cluster.apply_all(steps, &cancel).unwrap().cluster;
    let after = prepared.apply(request, &cancel).unwrap().cluster;
    assert_eq!(state(&after), state(&fix.outcome.cluster));

    for index in 0..steps.len() {
        let others = commands[..index].iter().chain(&commands[index + 1..]);
        assert!(
            cluster.apply_all(others, &cancel).is_err(),
            "step {index} of {commands:?} is not needed"
        );
    }
    for (id, domain) in cluster.domains.iter().filter(|(_, domain)| domain.spec.protected) {
        assert_eq!(prepared.domains[id].spec, domain.spec);
        assert!(domain.hosts.iter().all(|&host| prepared.domains[id].is_on(host)));
    }
    for (id, node) in cluster.nodes.iter().filter(|(_, node)| node.spec.protected) {
        assert_eq!(prepared.nodes[id].spec, node.spec);
    }
}

#[test]
fn every_fix_works_when_replayed_has_no_spare_step_and_leaves_the_protected_alone() {
    let cancel = CancelToken::default();
    let tried = Cell::new(0);
    for_all(120, any_history(45), |lines| {
        let mut cluster = load("");
        for request in lines.iter().map(|line| command(line)) {
            match cluster.apply(&request, &cancel) {
                Ok(outcome) => cluster = outcome.cluster,
                Err(refusal) => {
                    let found = fixes(&cluster, &request, &refusal, &cancel);
                    assert!(found.len() <= 5 && found.is_sorted_by_key(|fix| fix.cost.harm()));
                    for fix in &found {
                        assert_fix_replays(&cluster, fix);
                        assert_fix_is_described_truly(&cluster, fix);
                    }
                    tried.update(|count| count + found.len());
                }
            }
        }
    });
    assert!(tried.get() > 300, "only {} fixes were tried", tried.get());
}

#[test]
fn a_smaller_resize_is_still_a_resize_of_what_grew() {
    let cancel = CancelToken::default();
    let cluster = build(&[
        "node add n --cores 8 --memory 8G".into(),
        "create d --memory 4G --threads 6".into(),
    ]);
    let request = command("resize d --by 200%");
    let found = fixes(&cluster, &request, &cluster.apply(&request, &cancel).unwrap_err(), &cancel);
    let smaller = found.iter().filter(|fix| matches!(fix.remedy, Remedy::Smaller(_)));
    assert_eq!(
        smaller.map(report::wording::fixes::commands).collect::<Vec<_>>(),
        [["resize d --memory 7G"]]
    );
}

/// Whether more nodes could let the request through without touching anything protected.
fn more_nodes_could_help(cluster: &Cluster, request: &Command, refusal: &Refusal) -> bool {
    // Work that cannot grow on its node could be moved to a new one.
    let cannot_grow = match refusal {
        Refusal::NoCapacity(shortage) => matches!(shortage.scope, Candidates::InPlace { .. }),
        _ => false,
    };
    let domain = request.subject().and_then(|name| cluster.domains.named(name));
    let is_protected = domain.is_some_and(|domain| {
        domain.spec.protected || domain.hosts.iter().any(|&host| cluster.nodes[host].spec.protected)
    });
    if cannot_grow && !is_protected {
        return true;
    }

    let ample_nodes = |group: &str| {
        let sizes = "--cores 64 --memory 1T --gpus 8 --storage 1T";
        format!("node add {group}[1-40] --group {group} {sizes} --tags ssd")
    };
    let larger = play(cluster.clone(), &[ample_nodes("default"), ample_nodes("other")]);
    let Ok(outcome) = larger.apply(request, &CancelToken::default()) else { return false };
    !outcome
        .disturbed_jobs
        .iter()
        .any(|&job| cluster.jobs.get(job).is_some_and(|job| job.spec.protected))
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
    let cancel = CancelToken::default();
    let curable = Cell::new(0);
    for_all(1200, (history(any_change(), 40), request), |(lines, request)| {
        let (cluster, request) = (build(&lines), command(&request));
        let Err(refusal) = cluster.apply(&request, &cancel) else { return };
        if more_nodes_could_help(&cluster, &request, &refusal) {
            curable.update(|count| count + 1);
            let found = fixes(&cluster, &request, &refusal, &cancel);
            assert!(
                found.iter().any(|fix| fix.remedy != Remedy::Queue),
                "no fix for {request}: {}",
                refusal.code()
            );
        }
    });
    assert!(curable.get() > 100, "only {} refusals were curable", curable.get());
}

/// The cluster after each time that a `create` or `submit` is repeated under a new name, until it
/// is refused.
fn repetitions(cluster: &Cluster, request: &Command) -> impl Iterator<Item = Cluster> {
    let mut cluster = cluster.clone();
    (0..).map_while(move |number| {
        let mut next = request.clone();
        if let Command::Create { name, .. } | Command::Submit { name, .. } = &mut next {
            *name = format!("more{number}").into();
        }
        cluster = cluster.apply(&next, &CancelToken::default()).ok()?.cluster;
        Some(cluster.clone())
    })
}

#[test]
fn fit_equals_repeated_create_and_submit() {
    let cancel = CancelToken::default();
    let request = prop_oneof![line(CREATE), line(SUBMIT), ruled::create(), ruled::submit()];
    for_all(600, (any_history(25), request), |(lines, mut request)| {
        let cluster = build(&lines);
        if request.starts_with("submit") {
            request.push_str(" --queue=false --hold=false");
        }
        let request = command(&request);
        let unit = match &request {
            Command::Create { options, .. } => Unit::Domain(options.clone()),
            // `fit` takes a job with no consumer as a question about the nodes alone, which
            // `submit` does not.
            Command::Submit { options, .. }
                if options.consumer.is_some() != cluster.consumers.is_empty() =>
            {
                Unit::Job(options.clone())
            }
            _ => return,
        };
        let fit = |survive| {
            let query = FitQuery { unit: unit.clone(), survive, at_least: None };
            query.run(&cluster, &cancel).map_or(0, |fit| fit.count.unwrap() as usize)
        };

        // Single tasks that have an `even` rule are counted as the tasks of one job.
        if let (Command::Submit { options, queue, .. }, Ok(OwnedAsk::Task(_, spec))) =
            (&request, unit.need(&cluster))
            && !spec.work.even.is_empty()
            && spec.count == 1
            && !spec.gang
        {
            let is_accepted = |&count: &u64| {
                let options = JobOptions { count: Some(count), ..options.clone() };
                let submit = Command::Submit { name: "spread".into(), options, queue: *queue };
                cluster.apply(&submit, &cancel).is_ok()
            };
            assert_eq!(fit(false), (1..).take_while(is_accepted).count());
            return;
        }

        let repeated: Vec<_> = repetitions(&cluster, &request).collect();
        assert_eq!(fit(false), repeated.len());
        let survives = |cluster: &Cluster| Drill::default().passes(cluster, &cancel);
        let surviving =
            if survives(&cluster) { repeated.into_iter().take_while(survives).count() } else { 0 };
        assert_eq!(fit(true), surviving);
    });
}

#[test]
fn survive_equals_node_fail() {
    for_all(200, (any_history(40), any::<bool>()), |(lines, zones)| {
        let cluster = build(&lines);
        let failures =
            Drill { zones, ..Drill::default() }.run(&cluster, &CancelToken::default()).unwrap();
        let failed_nodes: usize = failures.iter().map(|failure| failure.nodes.len()).sum();
        assert_eq!(failed_nodes as u64, cluster.nodes.len() as u64 - cluster.totals.down);
        for failure in failures {
            let names: Vec<_> = failure.nodes.iter().map(|&id| &*cluster.nodes[id].name).collect();
            let after = apply(&cluster, &format!("node fail {}", names.join(","))).unwrap().cluster;
            let hurt =
                cluster.work_ids().filter(|&id| after.hosts(id).len() < cluster.hosts(id).len());
            let (serving, waiting): (Vec<_>, Vec<_>) =
                hurt.partition(|&id| cluster.ask(id).is_service());
            assert_eq!(failure.survives, serving.is_empty() && waiting.is_empty());
            let (down, degraded): (Vec<_>, Vec<_>) =
                serving.into_iter().partition(|&id| after.hosts(id).is_empty());
            assert_eq!(failure.losses.down, down);
            assert_eq!(failure.losses.degraded, degraded);
            assert_eq!(failure.losses.waiting, waiting);
        }
    });
}

/// The least sum of squares of the leaders on each node, by brute force. Each of `hosts` has the
/// nodes on which one more domain could have its leader.
fn least_sum_of_squares(hosts: &[Vec<usize>], leaders: &mut [u32]) -> u32 {
    let Some((choices, other_domains)) = hosts.split_first() else {
        return leaders.iter().map(|count| count * count).sum();
    };
    let with_leader_on = |&host: &usize| {
        leaders[host] += 1;
        let least = least_sum_of_squares(other_domains, leaders);
        leaders[host] -= 1;
        least
    };
    choices.iter().map(with_leader_on).min().unwrap()
}

#[test]
fn the_leader_spread_equals_brute_force_and_a_rebalance_replays() {
    let cancel = CancelToken::default();
    for_all(400, (domains_only(50), any::<bool>()), |(lines, leaders_only)| {
        let unprotected: Vec<_> =
            lines.iter().map(|line| line.replace(" --protected", "")).collect();
        let cluster = build(&unprotected);
        let rebalance = Rebalance { leaders_only, ..Rebalance::default() };
        let (plan, _) = rebalance.run(&cluster, &cancel).unwrap();
        let after = plan.outcome.cluster;

        let led = after.domains.values().filter(|domain| domain.leader.is_some());
        let hosts: Vec<Vec<_>> =
            led.map(|domain| domain.hosts.iter().map(|host| host.position()).collect()).collect();
        let mut leaders = vec![0; hosts.iter().flatten().max().map_or(0, |last| last + 1)];
        let sum_of_squares: u32 = after.nodes.values().map(|node| node.ledger.leaders.pow(2)).sum();
        assert_eq!(sum_of_squares, least_sum_of_squares(&hosts, &mut leaders));

        let replayed = cluster.apply_all(&plan.commands, &cancel).unwrap().cluster;
        assert_eq!(state(&replayed), state(&after));
        assert_eq!(after.totals.overcommitted, 0);
        let (second_plan, _) = rebalance.run(&after, &cancel).unwrap();
        assert!(second_plan.commands.is_empty());
    });
}

#[test]
fn grow_finds_the_fewest_nodes() {
    // This count stands for itself and any larger one, and for no count at all.
    const MANY: u64 = 14;
    let cancel = CancelToken::default();
    let coming = proptest::collection::vec(line(CREATE), 1..4);
    for_all(60, (history(careful_change(), 20), coming), |(lines, coming)| {
        let cluster = build(&lines);
        let script = with_new_names(&coming);
        let Some(like) = cluster.nodes.values().next().map(|node| node.name.clone()) else {
            return;
        };
        let purchases =
            grow(&cluster, &script, std::slice::from_ref(&like), Margin::NONE, &cancel).unwrap();
        let purchase = &purchases.kinds[0];
        let is_accepted =
            cluster.apply_all(purchase.command.iter().chain(&script), &cancel).is_ok();
        assert_eq!(is_accepted, purchase.count.is_some());

        let copies_are_enough = |&count: &u64| {
            let add = (count > 0).then(|| format!("node add bought[1-{count}] --like {like}"));
            play(cluster.clone(), add.as_slice()).apply_all(&script, &cancel).is_ok()
        };
        let fewest_copies = (0..MANY).find(copies_are_enough).unwrap_or(MANY);
        let bought = purchase.count.unwrap_or(MANY).min(MANY);
        // `grow` may need fewer nodes by spreading them over the zones.
        if cluster.nodes.values().any(|node| node.spec.zone.is_some()) {
            assert!(bought <= fewest_copies);
        } else {
            assert_eq!(bought, fewest_copies);
        }
    });
}

#[test]
fn what_more_a_leaf_could_start_equals_repeated_submit() {
    let with_room = Cell::new(0);
    for_all(150, any_history(40), |lines| {
        let cluster = build(&lines);
        for row in capabilities(&cluster, &CancelToken::default()).unwrap() {
            let Some((shape, more)) = row.shape.zip(row.more) else { continue };
            let leaf = &cluster.consumers[row.leaf].name;
            let request = command(&format!("submit x --shape {shape} --consumer {leaf}"));
            assert_eq!(
                more.count,
                Some(repetitions(&cluster, &request).count() as u64),
                "{request}"
            );
            with_room.update(|count| count + u64::from(more.count > Some(0)));
        }
    });
    assert!(with_room.get() > 200, "only {} could start anything", with_room.get());
}

#[test]
fn a_rebalance_of_work_with_rules_replays_and_moves_no_task_but_a_services() {
    let cancel = CancelToken::default();
    let moved = Cell::new(0);
    for_all(300, ruled::history(40), |lines| {
        let cluster = build(&lines);
        let (plan, _) = Rebalance::default().run(&cluster, &cancel).unwrap();
        let replayed = cluster.apply_all(&plan.commands, &cancel).unwrap().cluster;
        assert_eq!(state(&replayed), state(&plan.outcome.cluster));
        for step in &plan.commands {
            let Command::Job { name, .. } = &*cluster.resolve(step) else { continue };
            let job = cluster.jobs.named(name).unwrap();
            assert!(job.spec.service && !job.spec.protected, "{step}");
            moved.update(|count| count + 1);
        }
    });
    assert!(moved.get() > 10, "only {} tasks were moved", moved.get());
}
