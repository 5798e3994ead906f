//! Whole plans, replayed from their text a command at a time.

use std::cell::Cell;
use std::collections::BTreeSet;

use proptest::prelude::*;

use crate::engine::losses::Losses;
use crate::engine::units::Decimal;
use crate::engine::{CancelToken, Cluster, Command, invariants};
use crate::file::samples::{KUBERNETES, Sample};
use crate::plan::advice::{Advice, Found, Planner};
use crate::plan::consolidate::Consolidate;
use crate::plan::forecast::Forecast;
use crate::plan::roll::Roll;
use crate::plan::safety::{Assurance, Headroom, Level, Margin};
use crate::plan::survive::{Drill, Failure, named_zones};
use crate::properties::generate::{CREATE, any_history, line};
use crate::properties::{apply, build, command, for_all, ruled, state};

/// Every step is accepted, keeps the invariants, and costs nothing a replica or task. Gives the
/// cluster after each.
fn replay(advice: &Advice) -> Vec<Cluster> {
    let mut all = vec![advice.before.clone()];
    for step in &advice.plan.commands {
        let before = all.last().unwrap();
        let outcome = apply(before, &step.to_string())
            .unwrap_or_else(|refusal| panic!("{step}: {}", refusal.code()));
        // The invariants know nothing of workloads.
        if !before.system().chooses_nodes() {
            invariants::check(&outcome.cluster);
        }
        if !matches!(advice.planner, Planner::Mix { .. }) {
            let mut losses = Losses::between(before, &outcome);
            if step.to_string().ends_with("--allow-degraded") {
                losses.degraded.retain(|&id| !before.ask(id).work.has_budget());
            }
            // New nodes let waiting work start, and some of that may preempt the rest.
            let may_preempt = step.to_string().starts_with("node add");
            assert!(
                losses.is_harmless() && (may_preempt || outcome.victims.is_empty()),
                "{step} hurts"
            );
        }
        all.push(outcome.cluster);
    }
    assert_eq!(state(all.last().unwrap()), state(&advice.plan.outcome.cluster));
    all
}

/// Runs the planner twice on random clusters, and replays its plan. More than `least` plans must
/// have commands.
fn for_all_plans(
    least: u32,
    planner: impl Strategy<Value = Planner>,
    check: impl Fn(&Advice, &[Cluster]),
) {
    let (cancel, seen) = (CancelToken::default(), Cell::new(0));
    for_all(150, (any_history(35), planner), |(lines, planner)| {
        let cluster = build(&lines);
        let Ok(advice) = planner.run(&cluster, &cancel) else { return };
        assert_eq!(advice.plan.commands, planner.run(&cluster, &cancel).unwrap().plan.commands);
        check(&advice, &replay(&advice));
        seen.set(seen.get() + u32::from(!advice.plan.commands.is_empty()));
    });
    assert!(seen.get() > least, "only {} plans had commands", seen.get());
}

fn margin() -> impl Strategy<Value = Margin> {
    let stated = || proptest::option::of(any::<bool>());
    (stated(), stated()).prop_map(|(survive, zones)| Margin { survive, zones })
}

/// Checks an answer's claim against `survive`: each loss that hurts is named, and by default it
/// hurts today too.
fn keeps_target(before: &Cluster, after: &Cluster, assurance: &Assurance) {
    let cancel = CancelToken::default();
    let hurting = |cluster: &Cluster, is_zone: bool| -> BTreeSet<_> {
        let all = if is_zone {
            named_zones(cluster, &cancel)
        } else {
            Drill::default().run(cluster, &cancel)
        };
        let hurts = |it: &Failure| if is_zone { !it.losses.down.is_empty() } else { !it.survives };
        all.unwrap().into_iter().filter(hurts).map(|it| it.name).collect()
    };
    for is_zone in
        [false, true].into_iter().filter(|&is_zone| assurance.target.level(is_zone) != Level::Off)
    {
        let excused = assurance
            .excused
            .iter()
            .filter(|loss| loss.is_zone == is_zone)
            .map(|loss| loss.name.clone());
        let hurting_after = hurting(after, is_zone);
        assert!(hurting_after.is_subset(&excused.collect()), "{hurting_after:?} {assurance:?}");
        let has_new_work = after.work_ids().any(|id| !before.has_work(id));
        assert!(
            has_new_work
                || hurting_after.is_subset(&hurting(before, is_zone))
                || (is_zone && assurance.target.zones == Level::Any)
        );
    }
}

fn keeps_protected_work_in_place(before: &Cluster, after: &Cluster) -> bool {
    before
        .work_ids()
        .filter(|&id| before.ask(id).is_protected())
        .all(|id| before.hosts(id).iter().all(|host| after.hosts(id).contains(host)))
}

#[test]
fn a_rebalance_keeps_every_rule_at_every_step() {
    for_all_plans(10, Just(Planner::Rebalance(Default::default())), |advice, all| {
        assert!(keeps_protected_work_in_place(&advice.before, all.last().unwrap()));
    });
}

#[test]
fn a_consolidation_keeps_every_rule_its_margin_and_its_limit_on_moves() {
    let asked = (margin(), proptest::option::of(0..4u64));
    let planner = asked
        .prop_map(|(margin, max_moves)| Planner::Consolidate(Consolidate { margin, max_moves }));
    for_all_plans(50, planner, |advice, all| {
        let (before, after) = (&advice.before, all.last().unwrap());
        let (Planner::Consolidate(asked), Found::Saving(saving)) = (&advice.planner, &advice.found)
        else {
            panic!("no saving")
        };
        let moves = advice.plan.commands.iter().filter(|step| step.is_move()).count() as u64;
        assert!(moves == saving.moves() && moves <= asked.max_moves.unwrap_or(u64::MAX));
        assert!(saving.total() <= saving.bound && keeps_protected_work_in_place(before, after));
        assert_eq!(
            (after.nodes.len(), saving.stages.len() + saving.kept.len()),
            (saving.kept.len(), before.nodes.len())
        );
        assert!(
            before
                .nodes
                .iter()
                .all(|(id, node)| !node.spec.protected || after.nodes.get(id).is_some())
        );
        if !saving.stages.is_empty() {
            keeps_target(before, after, &saving.assurance);
        }
    });
}

#[test]
fn a_roll_has_each_wave_out_and_empty_at_once_and_brings_all_back() {
    let asked = (margin(), proptest::option::of(1..3u64));
    let planner = asked
        .prop_map(|(margin, at_once)| Planner::Roll(Roll { margin, at_once, ..Roll::default() }));
    for_all_plans(30, planner, |advice, all| {
        let Found::Schedule(roll, schedule) = &advice.found else { return };
        let (before, target) = (&advice.before, schedule.assurance.target);
        for wave in &schedule.waves {
            let is_out = |cluster: &Cluster, name| {
                let id = cluster.nodes.id(name).unwrap();
                !cluster.nodes[id].is_up()
                    && cluster.residents_on(id).all(|it| cluster.ask_of(it).ends_with_node())
            };
            assert!(
                all.iter().any(|cluster| wave.nodes.iter().all(|name| is_out(cluster, name))),
                "{:?}",
                wave.nodes
            );
            let zones: BTreeSet<_> = wave
                .nodes
                .iter()
                .map(|name| &before.nodes.named(name).unwrap().spec.zone)
                .collect();
            assert!(zones.len() == 1 || roll.margin.target(&before.settings).zones == Level::Off);
            assert!(
                wave.nodes.len() as u64
                    <= if wave.exposed.is_some() { 1 } else { roll.at_once.unwrap_or(u64::MAX) }
            );
        }
        if target.nodes != Level::Off && schedule.waves.iter().all(|wave| wave.exposed.is_none()) {
            let hurting = |cluster| {
                Drill::default()
                    .run(cluster, &CancelToken::default())
                    .unwrap()
                    .into_iter()
                    .filter(|it| !it.survives)
            };
            let uncordons = advice
                .plan
                .commands
                .iter()
                .zip(all)
                .filter(|(step, _)| step.to_string().starts_with("node uncordon"));
            for failure in uncordons.flat_map(|(_, out)| hurting(out)) {
                assert!(
                    hurting(before).any(|today| today.name == failure.name),
                    "{}",
                    failure.name
                );
            }
        }
        if schedule.gives_up.is_none() && !schedule.waves.is_empty() {
            keeps_target(before, all.last().unwrap(), &schedule.assurance);
        }
        let rolled: usize = schedule.waves.iter().map(|wave| wave.nodes.len()).sum();
        assert_eq!(rolled + schedule.left_out.len(), advice.before.nodes.len());
        assert!(schedule.bound <= schedule.waves.len() as u64);
        assert!(
            advice
                .before
                .nodes
                .iter()
                .all(|(id, node)| all.last().unwrap().nodes[id].spec == node.spec)
        );
    });
}

#[test]
fn a_forecast_counts_what_repeated_resizes_accept_and_its_purchase_replays() {
    let forecast = Forecast {
        growth: Decimal(Decimal::SCALE / 4 * 5),
        of: Some("d*".into()),
        ..Forecast::default()
    };
    let planner =
        margin().prop_map(|margin| Planner::Forecast(Forecast { margin, ..forecast.clone() }));
    for_all_plans(20, planner, |advice, all| {
        let Found::Outlook(_, outlook) = &advice.found else { panic!("no outlook") };
        let next = |cluster: &Cluster| Some(apply(cluster, "resize d* --by 25%").ok()?.cluster);
        let accepted = std::iter::successors(next(&advice.before), next).take(60).count() as u64;
        if outlook.assurance.target.is_on() || outlook.has_run_out {
            assert!(outlook.steps.min(60) <= accepted);
        } else {
            assert_eq!(outlook.steps.min(60), accepted);
        }
        if !advice.plan.commands.is_empty() {
            keeps_target(&advice.before, all.last().unwrap(), &outlook.assurance);
        }
        assert!(
            outlook.steps <= outlook.steps_with_moves && outlook.steps_with_moves <= outlook.bound
        );
        if let Some(purchase) = &outlook.purchase {
            replay(&Advice { plan: purchase.plan.clone(), ..advice.clone() });
            keeps_target(&advice.before, &purchase.plan.outcome.cluster, &purchase.assurance);
        }
    });
}

#[test]
fn a_mix_replays_and_moves_nothing() {
    let coming = proptest::collection::vec(prop_oneof![line(CREATE), ruled::create()], 1..4);
    let planner = (coming, margin()).prop_map(|(coming, margin)| {
        let rename = |(nth, line): (u32, &String)| {
            command(&line.replacen("create d", &format!("create e{nth}"), 1))
        };
        Planner::Mix {
            script: (0..).zip(&coming).map(rename).collect(),
            likes: vec!["*".into()],
            margin,
        }
    });
    for_all_plans(10, planner, |advice, all| {
        assert!(!advice.plan.commands.iter().any(Command::is_move));
        advice
            .assurance()
            .into_iter()
            .for_each(|it| keeps_target(&advice.before, all.last().unwrap(), it));
    });
}

#[test]
fn a_loss_that_headroom_covers_is_harmless() {
    let (cancel, covered, doubted) = (CancelToken::default(), Cell::new(0), Cell::new(0));
    let nodes = "node add n{0|1|2|3|4|5|6|7} --cores {8|16|32} --memory {16|32|64}G --zone {a|b|c}{| --restricted| --taints k:NoSchedule}";
    let domains = "create d{0|1|2|3|4|5|6|7|8|9} --replicas {1|2|3} {--memory 2G|--memory 9G|--index 3G}{| --spread zone}{| --oversubscribe}{|| --threads 8}";
    let others = "node {cordon|fail} n{0|1|2|3|4|5|6|7}";
    let vec = proptest::collection::vec;
    for_all(
        400,
        (vec(line(nodes), 6..16), vec(line(domains), 2..14), vec(line(others), 0..2)),
        |(a, b, c)| {
            let cluster = build(&[a, b, c].concat());
            let Some(headroom) = Headroom::of(&cluster) else { return };
            for failure in Drill::default().run(&cluster, &cancel).unwrap() {
                let is_covered = headroom.covers(failure.nodes[0]);
                assert!(failure.survives || !is_covered, "{}", failure.name);
                covered.set(
                    covered.get() + u32::from(is_covered && !failure.losses.restarted.is_empty()),
                );
                doubted.set(doubted.get() + u32::from(!failure.survives));
            }
        },
    );
    assert!(covered.get() > 50 && doubted.get() > 50, "{covered:?} covered, {doubted:?} hurting");
}

#[test]
fn on_kubernetes_no_plan_chooses_a_pods_node() {
    let mut evictions = 0;
    let cluster = crate::properties::load(Sample::named(KUBERNETES).unwrap().text);
    let roomy = apply(&cluster, "node add more[1-3] --like general-a1").unwrap().cluster;
    let planners = [
        Planner::Rebalance(Default::default()),
        Planner::Consolidate(Default::default()),
        Planner::Roll(Roll { nodes: Some("general-*".into()), ..Default::default() }),
        Planner::Forecast(Default::default()),
    ];
    for (cluster, planner) in
        [cluster, roomy].iter().flat_map(|it| planners.iter().map(move |planner| (it, planner)))
    {
        let advice = planner.run(cluster, &CancelToken::default()).unwrap();
        replay(&advice);
        assert!(advice.plan.commands.iter().all(|step| !step.to_string().starts_with("move")));
        evictions += advice
            .plan
            .commands
            .iter()
            .filter(|step| matches!(step, Command::Evict { .. }))
            .count();
    }
    assert!(evictions > 0);
}
