//! Tests the planners on random clusters. Each plan is replayed from its text, one command at a
//! time, and its claims about safety are checked with `survive`.

use std::cell::Cell;
use std::collections::BTreeSet;

use proptest::prelude::*;

use crate::engine::model::losses::Losses;
use crate::engine::model::units::Decimal;
use crate::engine::{CancelToken, Cluster, Command, Name, invariants};
use crate::file::samples::{KUBERNETES, Sample};
use crate::plan::advice::{Advice, Found, Planner};
use crate::plan::consolidate::Consolidate;
use crate::plan::forecast::Forecast;
use crate::plan::roll::{Roll, Wave};
use crate::plan::safety::{Assurance, Headroom, Level, Margin, Safety, empty_node_is_expendable};
use crate::plan::survive::{Drill, Failure, named_zones};
use crate::properties::generate::{CREATE, any_history, line};
use crate::properties::{apply, build, command, for_all, load, ruled, state};
use crate::usage::Usage;

/// Checks that every command of the plan is accepted, keeps the invariants, and costs no work a
/// replica or task. Returns the cluster before the plan and after each command.
fn replay(advice: &Advice) -> Vec<Cluster> {
    let mut clusters = vec![advice.before.clone()];
    for step in advice.plan.commands.iter().map(Command::to_string) {
        let before = clusters.last().unwrap();
        let outcome =
            apply(before, &step).unwrap_or_else(|refusal| panic!("{step}: {}", refusal.code()));
        // The invariants know nothing of Kubernetes workloads.
        if !before.system().chooses_nodes() {
            invariants::check(&outcome.cluster);
        }
        // The plan of a mix also has the user's own commands, which may do harm.
        if !matches!(advice.planner, Planner::Mix { .. }) {
            let mut losses = Losses::between(before, &outcome);
            if step.ends_with("--allow-degraded") {
                losses.degraded.retain(|&id| !before.ask(id).work.has_budget());
            }
            // New nodes let waiting work start, and some of that may preempt other work.
            let may_preempt = step.starts_with("node add");
            assert!(losses.is_harmless(), "{step} hurts");
            assert!(may_preempt || outcome.victims.is_empty(), "{step} preempts");
        }
        clusters.push(outcome.cluster);
    }
    assert_eq!(state(clusters.last().unwrap()), state(&advice.plan.outcome.cluster));
    clusters
}

/// Only the commands of a planner's answer. For a forecast this leaves out the search for a
/// purchase, which is no part of the plan and takes most of the time.
fn commands_of(planner: &Planner, cluster: &Cluster) -> Vec<Command> {
    let cancel = CancelToken::default();
    let Planner::Forecast(forecast) = planner else {
        return planner.run(cluster, &Usage::default(), &cancel).unwrap().plan.commands;
    };
    let safety = Safety::new(forecast.margin.target(&cluster.settings), cluster, &cancel).unwrap();
    let (plan, _) = forecast.outlook(cluster, &Usage::default(), &safety, &cancel).unwrap();
    plan.commands
}

/// Runs planners on random clusters, checks that a second run gives the same plan, and gives
/// `check` each answer with its [`replay`]. More than `min_plans` of the plans must have commands.
fn for_all_plans(
    min_plans: u32,
    planner: impl Strategy<Value = Planner>,
    check: impl Fn(&Advice, &[Cluster]),
) {
    let plans_with_commands = Cell::new(0);
    for_all(150, (any_history(35), planner), |(lines, planner)| {
        let cluster = build(&lines);
        let Ok(advice) = planner.run(&cluster, &Usage::default(), &CancelToken::default()) else {
            return;
        };
        assert_eq!(advice.plan.commands, commands_of(&planner, &cluster));
        check(&advice, &replay(&advice));
        plans_with_commands.update(|count| count + u32::from(!advice.plan.commands.is_empty()));
    });
    let count = plans_with_commands.get();
    assert!(count > min_plans, "only {count} plans had commands");
}

fn margin() -> impl Strategy<Value = Margin> {
    let stated = || proptest::option::of(any::<bool>());
    (stated(), stated()).prop_map(|(survive, zones)| Margin { survive, zones })
}

/// The nodes whose loss hurts, or the zones whose loss is an outage.
fn harmful_losses(cluster: &Cluster, of_zones: bool) -> BTreeSet<Name> {
    let cancel = CancelToken::default();
    let failures = if of_zones {
        named_zones(cluster, &cancel)
    } else {
        Drill::default().run(cluster, &cancel)
    };
    let hurts = |failure: &Failure| {
        if of_zones { !failure.losses.down.is_empty() } else { !failure.survives }
    };
    failures.unwrap().into_iter().filter(hurts).map(|failure| failure.name).collect()
}

/// Checks that each loss that hurts after a plan is named as excused, and that as a rule it hurt
/// before the plan too.
fn assert_keeps_target(before: &Cluster, after: &Cluster, assurance: &Assurance) {
    for of_zones in [false, true] {
        let level = assurance.target.level(of_zones);
        if level == Level::Off {
            continue;
        }
        let excused = assurance.excused.iter().filter(|loss| loss.is_zone == of_zones);
        let excused = excused.map(|loss| loss.name.clone()).collect();
        let harmful = harmful_losses(after, of_zones);
        assert!(harmful.is_subset(&excused), "{harmful:?} {assurance:?}");

        let has_new_work = after.work_ids().any(|id| !before.has_work(id));
        let may_be_new = has_new_work || (of_zones && level == Level::Any);
        if !harmful.is_empty() && !may_be_new {
            assert!(harmful.is_subset(&harmful_losses(before, of_zones)), "{harmful:?}");
        }
    }
}

fn assert_protected_work_stays(before: &Cluster, after: &Cluster) {
    for id in before.work_ids().filter(|&id| before.ask(id).is_protected()) {
        assert!(before.hosts(id).iter().all(|host| after.hosts(id).contains(host)));
    }
}

#[test]
fn a_rebalance_keeps_every_rule_at_every_step() {
    for_all_plans(10, Just(Planner::Rebalance(Default::default())), |advice, clusters| {
        assert_protected_work_stays(&advice.before, clusters.last().unwrap());
    });
}

#[test]
fn a_consolidation_keeps_every_rule_its_margin_and_its_limit_on_moves() {
    let options = (margin(), proptest::option::of(0..4u64));
    let planner = options
        .prop_map(|(margin, max_moves)| Planner::Consolidate(Consolidate { margin, max_moves }));
    for_all_plans(50, planner, |advice, clusters| {
        let (before, after) = (&advice.before, clusters.last().unwrap());
        let (Planner::Consolidate(asked), Found::Saving(saving)) = (&advice.planner, &advice.found)
        else {
            panic!("no saving")
        };
        let moves = advice.plan.commands.iter().filter(|step| step.is_move()).count() as u64;
        assert_eq!(moves, saving.moves());
        assert!(moves <= asked.max_moves.unwrap_or(u64::MAX));
        assert!(saving.total() <= saving.bound);
        assert_eq!(saving.kept.len(), after.nodes.len());
        assert_eq!(saving.stages.len() + saving.kept.len(), before.nodes.len());
        assert_protected_work_stays(before, after);
        for (id, node) in before.nodes.iter() {
            assert!(!node.spec.protected || after.nodes.get(id).is_some());
        }
        if !saving.stages.is_empty() {
            assert_keeps_target(before, after, &saving.assurance);
        }
    });
}

/// Checks that the wave's nodes are all out and empty at one point of the replay, and that the wave
/// keeps to its limits.
fn assert_wave_is_valid(roll: &Roll, wave: &Wave, clusters: &[Cluster]) {
    let is_out = |cluster: &Cluster, name| {
        let id = cluster.nodes.id(name).unwrap();
        let is_empty =
            cluster.residents_on(id).all(|resident| cluster.ask_of(resident).ends_with_node());
        !cluster.nodes[id].is_up() && is_empty
    };
    let all_are_out = |cluster: &Cluster| wave.nodes.iter().all(|name| is_out(cluster, name));
    assert!(clusters.iter().any(all_are_out), "{:?}", wave.nodes);

    let before = &clusters[0];
    let zones: BTreeSet<_> =
        wave.nodes.iter().map(|name| &before.nodes.named(name).unwrap().spec.zone).collect();
    assert!(zones.len() == 1 || roll.margin.target(&before.settings).zones == Level::Off);
    let max_nodes = if wave.exposed.is_some() { 1 } else { roll.at_once.unwrap_or(u64::MAX) };
    assert!(wave.nodes.len() as u64 <= max_nodes);
}

#[test]
fn a_roll_has_each_wave_out_and_empty_at_once_and_brings_all_back() {
    let options = (margin(), proptest::option::of(1..3u64));
    let planner = options
        .prop_map(|(margin, at_once)| Planner::Roll(Roll { margin, at_once, ..Roll::default() }));
    for_all_plans(30, planner, |advice, clusters| {
        let Found::Schedule(roll, schedule) = &advice.found else { return };
        let (before, after) = (&advice.before, clusters.last().unwrap());
        for wave in &schedule.waves {
            assert_wave_is_valid(roll, wave, clusters);
        }
        let is_never_exposed = schedule.waves.iter().all(|wave| wave.exposed.is_none());
        if schedule.assurance.target.nodes != Level::Off && is_never_exposed {
            // A wave is out in the cluster just before its uncordon.
            let harmful_today = harmful_losses(before, false);
            for (step, cluster) in advice.plan.commands.iter().zip(clusters) {
                if step.to_string().starts_with("node uncordon") {
                    let harmful = harmful_losses(cluster, false);
                    assert!(harmful.is_subset(&harmful_today), "{harmful:?}");
                }
            }
        }
        if schedule.gives_up.is_none() && !schedule.waves.is_empty() {
            assert_keeps_target(before, after, &schedule.assurance);
        }
        let rolled: usize = schedule.waves.iter().map(|wave| wave.nodes.len()).sum();
        assert_eq!(rolled + schedule.left_out.len(), before.nodes.len());
        assert!(schedule.bound <= schedule.waves.len() as u64);
        assert!(before.nodes.iter().all(|(id, node)| after.nodes[id].spec == node.spec));
    });
}

#[test]
fn a_forecast_counts_what_repeated_resizes_accept_and_its_purchase_replays() {
    const MAX_RESIZES: u64 = 60;
    let forecast = Forecast {
        growth: Some(Decimal(Decimal::SCALE / 4 * 5)),
        of: Some("d*".into()),
        ..Forecast::default()
    };
    let planner =
        margin().prop_map(|margin| Planner::Forecast(Forecast { margin, ..forecast.clone() }));
    let resize = command("resize d* --by 25%");
    let resized =
        |cluster: &Cluster| Some(cluster.apply(&resize, &CancelToken::default()).ok()?.cluster);
    for_all_plans(20, planner, |advice, clusters| {
        let Found::Outlook(_, outlook) = &advice.found else { panic!("no outlook") };
        let accepted = std::iter::successors(resized(&advice.before), resized)
            .take(MAX_RESIZES as usize)
            .count() as u64;
        if outlook.assurance.target.is_on() || outlook.has_run_out {
            assert!(outlook.steps.min(MAX_RESIZES) <= accepted);
        } else {
            assert_eq!(outlook.steps.min(MAX_RESIZES), accepted);
        }
        assert!((outlook.steps..=outlook.bound).contains(&outlook.steps_with_moves));
        if !advice.plan.commands.is_empty() {
            assert_keeps_target(&advice.before, clusters.last().unwrap(), &outlook.assurance);
        }
        if let Some(purchase) = &outlook.purchase {
            replay(&Advice { plan: purchase.plan.clone(), ..advice.clone() });
            assert_keeps_target(
                &advice.before,
                &purchase.plan.outcome.cluster,
                &purchase.assurance,
            );
        }
    });
}

/// The commands for some `create` lines, each under a name that no random history uses.
pub(super) fn with_new_names(lines: &[String]) -> Vec<Command> {
    let renamed = |(number, line): (usize, &String)| {
        command(&line.replacen("create d", &format!("create e{number}"), 1))
    };
    lines.iter().enumerate().map(renamed).collect()
}

#[test]
fn a_mix_replays_and_moves_nothing() {
    let coming = proptest::collection::vec(prop_oneof![line(CREATE), ruled::create()], 1..4);
    let planner = (coming, margin()).prop_map(|(coming, margin)| Planner::Mix {
        script: with_new_names(&coming),
        likes: vec!["*".into()],
        margin,
    });
    for_all_plans(10, planner, |advice, clusters| {
        assert!(!advice.plan.commands.iter().any(Command::is_move));
        if let Some(assurance) = advice.assurance() {
            assert_keeps_target(&advice.before, clusters.last().unwrap(), assurance);
        }
    });
}

#[test]
fn a_loss_that_headroom_covers_is_harmless() {
    let nodes = "node add n{0|1|2|3|4|5|6|7} --cores {8|16|32} --memory {16|32|64}G --zone {a|b|c}\
        {| --restricted| --taints k:NoSchedule}";
    let domains = "create d{0|1|2|3|4|5|6|7|8|9} --replicas {1|2|3} \
        {--memory 2G|--memory 9G|--index 3G}{| --spread zone}{| --oversubscribe}{|| --threads 8}";
    let outages = "node {cordon|fail} n{0|1|2|3|4|5|6|7}";
    let lines = |template, count| proptest::collection::vec(line(template), count);
    let history = (lines(nodes, 6..16), lines(domains, 2..14), lines(outages, 0..2));
    let covered = Cell::new(0);
    let harmful = Cell::new(0);
    for_all(400, history, |(nodes, domains, outages)| {
        let cluster = build(&[nodes, domains, outages].concat());
        let Some(headroom) = Headroom::of(&cluster) else { return };
        for failure in Drill::default().run(&cluster, &CancelToken::default()).unwrap() {
            let is_covered = headroom.covers(failure.nodes[0]);
            assert!(failure.survives || !is_covered, "{}", failure.name);
            let moves_work = !failure.losses.restarted.is_empty();
            covered.update(|count| count + u32::from(is_covered && moves_work));
            harmful.update(|count| count + u32::from(!failure.survives));
        }
    });
    assert!(covered.get() > 50 && harmful.get() > 50, "{covered:?} covered, {harmful:?} harmful");
}

#[test]
fn the_loss_of_an_expendable_empty_node_is_harmless() {
    let beside_waiting_work = Cell::new(0);
    for_all(300, any_history(40), |lines| {
        let cluster = build(&lines);
        if !empty_node_is_expendable(&cluster) {
            return;
        }
        for failure in Drill::default().run(&cluster, &CancelToken::default()).unwrap() {
            if cluster.residents_on(failure.nodes[0]).next().is_none() {
                assert!(failure.survives, "{}", failure.name);
                beside_waiting_work.update(|count| count + u32::from(cluster.has_backlog()));
            }
        }
    });
    assert!(beside_waiting_work.get() > 20, "only {beside_waiting_work:?} had work waiting");
}

#[test]
fn on_kubernetes_no_plan_chooses_a_pods_node() {
    let sample = load(Sample::named(KUBERNETES).unwrap().text);
    let roomy = apply(&sample, "node add more[1-3] --like general-a1").unwrap().cluster;
    let planners = [
        Planner::Rebalance(Default::default()),
        Planner::Consolidate(Default::default()),
        Planner::Roll(Roll { nodes: Some("general-*".into()), ..Default::default() }),
        Planner::Forecast(Default::default()),
    ];
    let mut evictions = 0;
    for cluster in [sample, roomy] {
        for planner in &planners {
            let advice = planner.run(&cluster, &Usage::default(), &CancelToken::default()).unwrap();
            replay(&advice);
            let commands = &advice.plan.commands;
            assert!(commands.iter().all(|step| !step.to_string().starts_with("move")));
            evictions +=
                commands.iter().filter(|step| matches!(step, Command::Evict { .. })).count();
        }
    }
    assert!(evictions > 0);
}
