//! Whole plans, replayed from their text a command at a time.

use std::cell::Cell;

use proptest::prelude::*;

use super::generate::{CREATE, any_history, line};
use super::{apply, build, command, for_all, ruled, state};
use crate::engine::losses::Losses;
use crate::engine::units::Decimal;
use crate::engine::{Cluster, Command, Watch, invariants};
use crate::file::samples::{KUBERNETES, Sample};
use crate::plan::advice::{Advice, Found, Planner};
use crate::plan::consolidate::Consolidate;
use crate::plan::forecast::Forecast;
use crate::plan::roll::Roll;
use crate::plan::survive::{Drill, Margin};

/// Every step is accepted, keeps the invariants, and costs nothing a replica or task. Gives the cluster after each.
fn replay(advice: &Advice) -> Vec<Cluster> {
    let mut all = vec![advice.before.clone()];
    for step in &advice.plan.commands {
        let before = all.last().unwrap();
        let outcome = apply(before, &step.to_string()).unwrap_or_else(|refusal| panic!("{step}: {}", refusal.code()));
        // The invariants know nothing of workloads.
        if !before.has_scheduler() {
            invariants::check(&outcome.cluster);
        }
        if !matches!(advice.planner, Planner::Mix { .. }) {
            assert!(Losses::between(before, &outcome).is_harmless() && outcome.victims.is_empty(), "{step} hurts");
        }
        all.push(outcome.cluster);
    }
    assert_eq!(state(all.last().unwrap()), state(&advice.plan.outcome.cluster));
    all
}

/// Runs the planner twice on random clusters, and replays its plan. More than `least` plans must have commands.
fn for_all_plans(least: u32, planner: impl Strategy<Value = Planner>, check: impl Fn(&Advice, &[Cluster])) {
    let (watch, seen) = (Watch::default(), Cell::new(0));
    for_all(150, (any_history(35), planner), |(lines, planner)| {
        let cluster = build(&lines);
        let Ok(advice) = planner.run(&cluster, &watch) else { return };
        assert_eq!(advice.plan.commands, planner.run(&cluster, &watch).unwrap().plan.commands);
        check(&advice, &replay(&advice));
        seen.set(seen.get() + u32::from(!advice.plan.commands.is_empty()));
    });
    assert!(seen.get() > least, "only {} plans had commands", seen.get());
}

fn margin() -> impl Strategy<Value = Margin> {
    any::<bool>().prop_map(|node| Margin { node, zone: false })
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
    let planner = asked.prop_map(|(margin, max_moves)| Planner::Consolidate(Consolidate { margin, max_moves }));
    for_all_plans(50, planner, |advice, all| {
        let (Found::Saving(asked, saving), before, after) = (&advice.found, &advice.before, all.last().unwrap()) else {
            panic!("no saving")
        };
        let moves = advice.plan.commands.iter().filter(|step| step.is_move()).count() as u64;
        assert!(moves == saving.moves() && moves <= asked.max_moves.unwrap_or(u64::MAX));
        assert!(saving.total() <= saving.bound && keeps_protected_work_in_place(before, after));
        assert_eq!(
            (after.nodes.len(), saving.stages.len() + saving.kept.len()),
            (saving.kept.len(), before.nodes.len())
        );
        assert!(before.nodes.iter().all(|(id, node)| !node.spec.protected || after.nodes.get(id).is_some()));
        assert!(!asked.margin.node || saving.stages.is_empty() || Drill::default().passes(after, &Watch::default()));
    });
}

#[test]
fn a_roll_has_each_wave_out_and_empty_at_once_and_brings_all_back() {
    for_all_plans(40, Just(Planner::Roll(Default::default())), |advice, all| {
        let Found::Schedule(_, schedule) = &advice.found else { return };
        for wave in &schedule.waves {
            let is_out = |cluster: &Cluster, name| {
                let id = cluster.nodes.id(name).unwrap();
                !cluster.nodes[id].is_up() && cluster.residents_on(id).all(|it| cluster.ask_of(it).ends_with_node())
            };
            assert!(all.iter().any(|cluster| wave.nodes.iter().all(|name| is_out(cluster, name))), "{:?}", wave.nodes);
        }
        let rolled: usize = schedule.waves.iter().map(|wave| wave.nodes.len()).sum();
        assert_eq!(rolled + schedule.left_out.len(), advice.before.nodes.len());
        assert!(schedule.bound <= schedule.waves.len() as u64);
        assert!(advice.before.nodes.iter().all(|(id, node)| all.last().unwrap().nodes[id].spec == node.spec));
    });
}

#[test]
fn a_forecast_counts_what_repeated_resizes_accept_and_its_purchase_replays() {
    let forecast = Forecast { growth: Decimal(Decimal::SCALE / 4 * 5), of: Some("d*".into()), ..Forecast::default() };
    for_all_plans(30, Just(Planner::Forecast(forecast)), |advice, _| {
        let Found::Outlook(_, outlook) = &advice.found else { panic!("no outlook") };
        let next = |cluster: &Cluster| Some(apply(cluster, "resize d* --by 25%").ok()?.cluster);
        let accepted = std::iter::successors(next(&advice.before), next).take(60).count() as u64;
        assert_eq!(outlook.steps.min(60), accepted);
        assert!(outlook.steps <= outlook.steps_with_moves && outlook.steps_with_moves <= outlook.bound);
        if let Some(purchase) = &outlook.purchase {
            replay(&Advice { plan: purchase.plan.clone(), ..advice.clone() });
        }
    });
}

#[test]
fn a_mix_replays_and_moves_nothing() {
    let coming = proptest::collection::vec(prop_oneof![line(CREATE), ruled::create()], 1..4);
    let planner = (coming, margin()).prop_map(|(coming, margin)| {
        let rename = |(nth, line): (u32, &String)| command(&line.replacen("create d", &format!("create e{nth}"), 1));
        Planner::Mix { script: (0..).zip(&coming).map(rename).collect(), likes: vec!["*".into()], margin }
    });
    for_all_plans(10, planner, |advice, _| assert!(!advice.plan.commands.iter().any(Command::is_move)));
}

#[test]
fn on_kubernetes_no_plan_chooses_a_pods_node() {
    let mut evictions = 0;
    let cluster = super::load(Sample::named(KUBERNETES).unwrap().text);
    let roomy = apply(&cluster, "node add more[1-3] --like general-a1").unwrap().cluster;
    let planners = [
        Planner::Rebalance(Default::default()),
        Planner::Consolidate(Default::default()),
        Planner::Roll(Roll { nodes: Some("general-*".into()), ..Default::default() }),
        Planner::Forecast(Default::default()),
    ];
    for (cluster, planner) in [cluster, roomy].iter().flat_map(|it| planners.iter().map(move |planner| (it, planner))) {
        let advice = planner.run(cluster, &Watch::default()).unwrap();
        replay(&advice);
        assert!(advice.plan.commands.iter().all(|step| !step.to_string().starts_with("move")));
        evictions += advice.plan.commands.iter().filter(|step| matches!(step, Command::Evict { .. })).count();
    }
    assert!(evictions > 0);
}
