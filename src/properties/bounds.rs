//! Each bound against brute force, on clusters so small that every placement can be tried.

use std::cell::Cell;

use proptest::collection::vec;
use proptest::prelude::*;

use crate::engine::units::Decimal;
use crate::engine::{CancelToken, Cluster};
use crate::plan::advice::{Found, Planner};
use crate::plan::consolidate::Consolidate;
use crate::plan::fixes::{Remedy, fixes};
use crate::plan::forecast::Forecast;
use crate::plan::rebalance::{Evenness, fullest};
use crate::plan::roll::Roll;
use crate::plan::safety::Margin;
use crate::properties::{build, command, for_all};

/// GiB and threads.
type Size = [u64; 2];

#[derive(Clone, Copy)]
struct Replica {
    domain: usize,
    size: Size,
    /// `None` if it is still to come.
    home: Option<usize>,
}

struct Case {
    cluster: Cluster,
    nodes: Vec<Size>,
    prices: Vec<u64>,
    replicas: Vec<Replica>,
}

fn node() -> impl Strategy<Value = (Size, u64)> {
    (10..24u64, 10..24u64, 1..6u64).prop_map(|(memory, cores, price)| ([memory, cores], price))
}

/// Its size, and how many replicas.
fn domain() -> impl Strategy<Value = (Size, usize)> {
    (2..12u64, 4..9u64, 1..3usize)
        .prop_map(|(memory, threads, replicas)| ([memory, threads], replicas))
}

fn create(name: &str, ([memory, threads], replicas): (Size, usize)) -> String {
    format!("create {name} --memory {memory}G --threads {threads} --replicas {replicas}")
}

fn describe(verb: &str, name: &str, ([memory, cores], price): (Size, u64)) -> String {
    format!("{verb} add {name} --memory {memory}G --cores {cores} --price {price}")
}

fn coming(domains: &[(Size, usize)]) -> impl Iterator<Item = Replica> {
    (100..)
        .zip(domains)
        .flat_map(|(domain, &(size, count))| vec![Replica { domain, size, home: None }; count])
}

fn for_all_cases<S: Strategy>(cases: u32, more: S, test: impl Fn(&Case, S::Value)) {
    for_all(cases, (vec(node(), 2..5), vec(domain(), 2..6), more), |(nodes, domains, more)| {
        let added =
            nodes.iter().enumerate().map(|(nth, &node)| describe("node", &format!("n{nth}"), node));
        let created =
            domains.iter().enumerate().map(|(nth, &domain)| create(&format!("d{nth}"), domain));
        let lines = ["set exact_fit true".into()].into_iter().chain(added).chain(created);
        let (cluster, mut replicas) = (build(&lines.collect::<Vec<_>>()), Vec::new());
        for (domain, &(size, _)) in domains.iter().enumerate() {
            for &host in
                cluster.domains.named(&format!("d{domain}")).iter().flat_map(|it| &it.hosts)
            {
                replicas.push(Replica {
                    domain,
                    size,
                    home: cluster.nodes.ids().position(|id| id == host),
                });
            }
        }
        let (nodes, prices) = nodes.into_iter().unzip();
        test(&Case { cluster, nodes, prices, replicas }, more);
    });
}

/// Every way to put the replicas on the nodes, as the node of each.
fn placements(nodes: &[Size], replicas: &[Replica]) -> Vec<Vec<usize>> {
    let extend = |ways: Vec<Vec<usize>>, next: &Replica| {
        let with = |way: &Vec<usize>, node: usize| {
            let there =
                || replicas.iter().zip(way).filter(|&(_, &at)| at == node).map(|(it, _)| it);
            let fits = |axis: usize| {
                there().chain([next]).map(|it| it.size[axis]).sum::<u64>() <= nodes[node][axis]
            };
            (fits(0) && fits(1) && there().all(|it| it.domain != next.domain))
                .then(|| [&way[..], &[node]].concat())
        };
        ways.iter()
            .flat_map(|way| (0..nodes.len()).filter_map(move |node| with(way, node)))
            .collect()
    };
    replicas.iter().fold(vec![Vec::new()], extend)
}

fn moves(replicas: &[Replica], way: &[usize]) -> u64 {
    replicas.iter().zip(way).filter(|(it, at)| it.home.is_some_and(|home| home != **at)).count()
        as u64
}

fn found(case: &Case, planner: Planner) -> Found {
    planner.run(&case.cluster, &CancelToken::default()).unwrap().found
}

#[test]
fn no_placement_is_more_even_than_the_bound_of_a_rebalance() {
    for_all_cases(200, Just(()), |case, ()| {
        let level = |way: &Vec<usize>| {
            let used = |node, axis: usize| -> u64 {
                case.replicas
                    .iter()
                    .zip(way)
                    .filter(|&(_, &at)| at == node)
                    .map(|(it, _)| it.size[axis])
                    .sum()
            };
            let parts = (0..case.nodes.len()).flat_map(|node| {
                [0, 1].map(|axis| used(node, axis) as f64 / case.nodes[node][axis] as f64)
            });
            parts.fold(0.0, f64::max)
        };
        let best = placements(&case.nodes, &case.replicas).iter().map(level).fold(1.0, f64::min);
        let advice = Planner::Rebalance(Default::default())
            .run(&case.cluster, &CancelToken::default())
            .unwrap();
        let Found::Even(Evenness { bound, .. }) = advice.found else { panic!("no bound") };
        assert!(
            bound <= best + 1e-6 && best <= fullest(&advice.plan.outcome.cluster).to_f64() + 1e-6,
            "{bound} {best}"
        );
    });
}

#[test]
fn no_placement_saves_more_than_the_bound_of_a_consolidation() {
    for_all_cases(
        300,
        (proptest::option::of(0..3u64), any::<bool>()),
        |case, (max_moves, node)| {
            let ways = placements(&case.nodes, &case.replicas);
            let is_within =
                |way: &&Vec<usize>| moves(&case.replicas, way) <= max_moves.unwrap_or(u64::MAX);
            // `kept` has a bit for each node.
            let is_on = |way: &[usize], kept: u32| way.iter().all(|at| kept >> at & 1 == 1);
            let survives = |&kept: &u32| {
                (0..4)
                    .filter(|lost| kept >> lost & 1 == 1)
                    .all(|lost| ways.iter().any(|way| is_on(way, kept ^ 1 << lost)))
            };
            let works = |kept: &u32| {
                ways.iter().filter(is_within).any(|way| is_on(way, *kept))
                    && (!node || survives(kept))
            };
            let saving = |kept: u32| {
                (0..)
                    .zip(&case.prices)
                    .filter(|(at, _)| kept >> at & 1 == 0)
                    .map(|(_, price)| price)
                    .sum()
            };
            let best = Decimal::whole(
                (0..1 << case.nodes.len()).filter(works).map(saving).max().unwrap_or(0),
            );
            let asked =
                Consolidate { margin: Margin { survive: Some(node), zones: None }, max_moves };
            let Found::Saving(saving) = found(case, Planner::Consolidate(asked)) else {
                panic!("no saving")
            };
            if !saving.assurance.excused.is_empty() {
                return;
            }
            assert!(saving.total() <= best && best <= saving.bound, "{saving:?} {best:?}");
        },
    );
}

#[test]
fn no_schedule_has_fewer_waves_than_the_bound_of_a_roll() {
    let seen = Cell::new(0);
    for_all_cases(300, Just(()), |case, ()| {
        let ways = placements(&case.nodes, &case.replicas);
        let can_go = |wave: &usize| ways.iter().any(|way| way.iter().all(|at| wave >> at & 1 == 0));
        let mut fewest = vec![0];
        for set in 1..1 << case.nodes.len() {
            let waves = (1..=set).filter(|wave| wave & set == *wave).filter(can_go);
            fewest.push(waves.map(|wave| fewest[set ^ wave] + 1).min().unwrap_or(99));
        }
        if let Found::Schedule(_, schedule) =
            found(case, Planner::Roll(Roll { margin: Margin::NONE, ..Roll::default() }))
        {
            assert!(
                (schedule.bound..=schedule.waves.len() as u64).contains(fewest.last().unwrap())
            );
            seen.set(seen.get() + 1);
        }
    });
    assert!(seen.get() > 50, "only {} could be rolled", seen.get());
}

#[test]
fn no_placement_lasts_longer_than_the_bound_of_a_forecast() {
    for_all_cases(200, Just(()), |case, ()| {
        // In sixteenths of a GiB, four steps of 50% come out whole.
        let fits = |&steps: &u32| {
            let grown = |it: &Replica| Replica {
                size: [it.size[0] * 3u64.pow(steps) * (16 >> steps), it.size[1]],
                ..*it
            };
            let nodes: Vec<_> =
                case.nodes.iter().map(|&[memory, cores]| [16 * memory, cores]).collect();
            !placements(&nodes, &case.replicas.iter().map(grown).collect::<Vec<_>>()).is_empty()
        };
        let best = (1..=4).take_while(fits).count() as u64;
        let forecast = Forecast {
            growth: Decimal(Decimal::SCALE / 2 * 3),
            margin: Margin::NONE,
            ..Forecast::default()
        };
        if let Ok((_, outlook)) = forecast.run(&case.cluster, &CancelToken::default()) {
            assert!(
                outlook.steps_with_moves.min(4) <= best && best <= outlook.bound,
                "{outlook:?} {best}"
            );
        }
    });
}

#[test]
fn no_purchase_costs_less_than_the_bound_of_a_mix() {
    let seen = Cell::new(0);
    for_all_cases(150, ([node(), node()], vec(domain(), 1..3)), |case, (kinds, domains)| {
        let (mut left, replicas) = (case.nodes.clone(), coming(&domains).collect::<Vec<_>>());
        case.replicas
            .iter()
            .for_each(|it| (0..2).for_each(|axis| left[it.home.unwrap()][axis] -= it.size[axis]));
        let price = |counts: [usize; 2]| {
            let nodes =
                [left.clone(), vec![kinds[0].0; counts[0]], vec![kinds[1].0; counts[1]]].concat();
            let price = kinds[0].1 * counts[0] as u64 + kinds[1].1 * counts[1] as u64;
            (!placements(&nodes, &replicas).is_empty()).then(|| Decimal::whole(price))
        };
        let best = (0..5)
            .flat_map(|first| (0..5 - first).map(move |second| [first, second]))
            .filter_map(price)
            .min();
        let cluster = crate::properties::play(
            case.cluster.clone(),
            &[0, 1].map(|nth| describe("machine", &format!("m{nth}"), kinds[nth])),
        );
        let script = (0..)
            .zip(&domains)
            .map(|(nth, &domain)| command(&create(&format!("e{nth}"), domain)))
            .collect();
        let planner = Planner::Mix { script, likes: vec!["m0,m1".into()], margin: Margin::NONE };
        match (planner.run(&cluster, &CancelToken::default()).unwrap().found, best) {
            (Found::Mix(mix), Some(best)) => {
                assert!(mix.bound <= best && Some(best) == mix.price, "{mix:?} {best:?}");
                seen.set(seen.get() + u32::from(best > Decimal(0)));
            }
            (found, best) => {
                assert!(matches!(found, Found::NoMix(_)) && best.is_none(), "{found:?} {best:?}")
            }
        }
    });
    assert!(seen.get() > 40, "only {} had to buy", seen.get());
}

#[test]
fn no_fix_has_fewer_moves_than_its_bound() {
    let (cancel, seen) = (CancelToken::default(), Cell::new(0));
    for_all_cases(600, domain(), |case, domain| {
        let request = command(&create("e", domain));
        let Err(refusal) = case.cluster.apply(&request, &cancel) else { return };
        let replicas: Vec<_> = case.replicas.iter().copied().chain(coming(&[domain])).collect();
        let best = placements(&case.nodes, &replicas).iter().map(|way| moves(&replicas, way)).min();
        for fix in fixes(&case.cluster, &request, &refusal, &cancel) {
            if let Remedy::Move { bound } = fix.remedy {
                assert!(Some(bound) <= best, "{bound} {best:?}");
                seen.set(seen.get() + 1);
            }
        }
    });
    assert!(seen.get() > 15, "only {} were fixed by moves", seen.get());
}
