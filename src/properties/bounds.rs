//! Tests each planner's bound against brute force, on clusters so small that every placement can be
//! tried.

use std::cell::Cell;
use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;

use crate::engine::model::units::Decimal;
use crate::engine::{CancelToken, Cluster};
use crate::plan::advice::{Advice, Found, Planner};
use crate::plan::consolidate::Consolidate;
use crate::plan::fixes::{Remedy, fixes};
use crate::plan::forecast::Forecast;
use crate::plan::rebalance::{Evenness, fullest};
use crate::plan::roll::Roll;
use crate::plan::safety::Margin;
use crate::properties::{build, command, for_all, play};
use crate::usage::Usage;

/// Memory in GiB, and threads.
type Size = [u64; 2];

/// A node's size and price.
type NodeKind = (Size, u64);

/// A domain's size for each replica, and its number of replicas.
type DomainKind = (Size, usize);

/// For each replica, the index of its node.
type Placement = Vec<usize>;

#[derive(Clone, Copy)]
struct Replica {
    domain: usize,
    size: Size,
    /// The index of its node in the cluster. `None` if it is yet to be created.
    home: Option<usize>,
}

/// A cluster, and the same cluster as plain numbers for the brute force.
struct Case {
    cluster: Cluster,
    nodes: Vec<Size>,
    prices: Vec<u64>,
    replicas: Vec<Replica>,
}

fn node() -> impl Strategy<Value = NodeKind> {
    (10..24u64, 10..24u64, 1..6u64).prop_map(|(memory, cores, price)| ([memory, cores], price))
}

fn domain() -> impl Strategy<Value = DomainKind> {
    (2..12u64, 4..9u64, 1..3usize)
        .prop_map(|(memory, threads, replicas)| ([memory, threads], replicas))
}

fn create_line(name: &str, ([memory, threads], replicas): DomainKind) -> String {
    format!("create {name} --memory {memory}G --threads {threads} --replicas {replicas}")
}

/// A `node add` or a `machine add`.
fn add_line(noun: &str, name: &str, ([memory, cores], price): NodeKind) -> String {
    format!("{noun} add {name} --memory {memory}G --cores {cores} --price {price}")
}

/// The replicas of domains that are yet to be created. Their numbers are above those of any case's
/// domains.
fn new_replicas(domains: &[DomainKind]) -> Vec<Replica> {
    let replicas = |(domain, &(size, count)): (usize, &DomainKind)| {
        vec![Replica { domain, size, home: None }; count]
    };
    (100..).zip(domains).flat_map(replicas).collect()
}

impl Case {
    /// A domain that does not fit is left out.
    fn new(nodes: Vec<NodeKind>, domains: &[DomainKind]) -> Self {
        let mut lines = vec!["set exact_fit true".into()];
        lines.extend(
            nodes
                .iter()
                .enumerate()
                .map(|(number, &node)| add_line("node", &format!("n{number}"), node)),
        );
        lines.extend(
            domains
                .iter()
                .enumerate()
                .map(|(number, &domain)| create_line(&format!("d{number}"), domain)),
        );
        let cluster = build(&lines);
        let mut replicas = Vec::new();
        for (domain, &(size, _)) in domains.iter().enumerate() {
            let Some(created) = cluster.domains.named(&format!("d{domain}")) else { continue };
            for &host in &created.hosts {
                replicas.push(Replica {
                    domain,
                    size,
                    home: cluster.nodes.ids().position(|id| id == host),
                });
            }
        }
        let (nodes, prices) = nodes.into_iter().unzip();
        Self { cluster, nodes, prices, replicas }
    }

    fn ask(&self, planner: Planner) -> Advice {
        planner.run(&self.cluster, &Usage::default(), &CancelToken::default()).unwrap()
    }
}

/// Runs the test on random cases, each with one more value from the strategy `extra`.
fn for_all_cases<S: Strategy>(cases: u32, extra: S, test: impl Fn(&Case, S::Value)) {
    for_all(cases, (vec(node(), 2..5), vec(domain(), 2..6), extra), |(nodes, domains, extra)| {
        test(&Case::new(nodes, &domains), extra);
    });
}

/// The replicas that a whole or partial placement puts on a node.
fn replicas_on<'a>(
    node: usize,
    replicas: &'a [Replica],
    placement: &'a [usize],
) -> impl Iterator<Item = &'a Replica> {
    replicas
        .iter()
        .zip(placement)
        .filter(move |&(_, &host)| host == node)
        .map(|(replica, _)| replica)
}

/// Extends a partial placement in every way that fits, and gives each whole placement to
/// `is_wanted`. Stops and returns true as soon as that does.
fn find_placement(
    nodes: &[Size],
    replicas: &[Replica],
    partial: &mut Placement,
    is_wanted: &mut dyn FnMut(&Placement) -> bool,
) -> bool {
    let Some(next) = replicas.get(partial.len()) else { return is_wanted(partial) };
    for (node, capacity) in nodes.iter().enumerate() {
        let there = || replicas_on(node, replicas, partial);
        let has_room = |axis: usize| {
            there().chain([next]).map(|replica| replica.size[axis]).sum::<u64>() <= capacity[axis]
        };
        if has_room(0) && has_room(1) && there().all(|replica| replica.domain != next.domain) {
            partial.push(node);
            let is_found = find_placement(nodes, replicas, partial, is_wanted);
            partial.pop();
            if is_found {
                return true;
            }
        }
    }
    false
}

fn can_be_placed(nodes: &[Size], replicas: &[Replica]) -> bool {
    find_placement(nodes, replicas, &mut Vec::new(), &mut |_| true)
}

fn all_placements(nodes: &[Size], replicas: &[Replica]) -> Vec<Placement> {
    let mut all = Vec::new();
    find_placement(nodes, replicas, &mut Vec::new(), &mut |placement| {
        all.push(placement.clone());
        false
    });
    all
}

/// How many replicas the placement takes from their homes.
fn moves(replicas: &[Replica], placement: &[usize]) -> u64 {
    let is_moved =
        |&(replica, &host): &(&Replica, &usize)| replica.home.is_some_and(|home| home != host);
    replicas.iter().zip(placement).filter(is_moved).count() as u64
}

/// The nodes that a placement uses, with a bit for each.
fn used_nodes(placement: &Placement) -> usize {
    placement.iter().fold(0, |set, node| set | 1 << node)
}

#[test]
fn no_placement_is_more_even_than_the_bound_of_a_rebalance() {
    for_all_cases(200, Just(()), |case, ()| {
        let fullest_of = |placement: &Placement| {
            let fullness = |node: usize, axis: usize| {
                let used: u64 = replicas_on(node, &case.replicas, placement)
                    .map(|replica| replica.size[axis])
                    .sum();
                used as f64 / case.nodes[node][axis] as f64
            };
            (0..case.nodes.len())
                .map(|node| fullness(node, 0).max(fullness(node, 1)))
                .fold(0.0, f64::max)
        };
        let best =
            all_placements(&case.nodes, &case.replicas).iter().map(fullest_of).fold(1.0, f64::min);
        let advice = case.ask(Planner::Rebalance(Default::default()));
        let Found::Even(Evenness { bound, .. }) = advice.found else { panic!("no bound") };
        assert!(bound <= best + 1e-6, "{bound} {best}");
        assert!(best <= fullest(&advice.plan.outcome.cluster).to_f64() + 1e-6, "{best}");
    });
}

#[test]
fn no_placement_saves_more_than_the_bound_of_a_consolidation() {
    let options = (proptest::option::of(0..3u64), any::<bool>());
    for_all_cases(300, options, |case, (max_moves, survive)| {
        let asked =
            Consolidate { margin: Margin { survive: Some(survive), zones: None }, max_moves };
        let Found::Saving(saving) = case.ask(Planner::Consolidate(asked)).found else {
            panic!("no saving")
        };
        // The brute force knows nothing of excuses.
        if !saving.assurance.excused.is_empty() {
            return;
        }

        // A set of nodes has a bit for each.
        let placements = all_placements(&case.nodes, &case.replicas);
        let is_within_moves = |placement: &&Placement| {
            moves(&case.replicas, placement) <= max_moves.unwrap_or(u64::MAX)
        };
        let enough: BTreeSet<_> = placements.iter().map(used_nodes).collect();
        let reachable: BTreeSet<_> =
            placements.iter().filter(is_within_moves).map(used_nodes).collect();
        let has_subset =
            |sets: &BTreeSet<usize>, kept: usize| sets.iter().any(|set| set & !kept == 0);
        let nodes_in = |set: usize| (0..case.nodes.len()).filter(move |node| set & 1 << node != 0);
        let survives =
            |kept: usize| nodes_in(kept).all(|lost| has_subset(&enough, kept & !(1 << lost)));
        let works = |&kept: &usize| has_subset(&reachable, kept) && (!survive || survives(kept));
        let saving_of = |kept: usize| nodes_in(!kept).map(|node| case.prices[node]).sum();
        let best = Decimal::whole(
            (0..1 << case.nodes.len()).filter(works).map(saving_of).max().unwrap_or(0),
        );
        assert!(saving.total() <= best && best <= saving.bound, "{saving:?} {best:?}");
    });
}

#[test]
fn no_schedule_has_fewer_waves_than_the_bound_of_a_roll() {
    const IMPOSSIBLE: u64 = 99;
    let rolled = Cell::new(0);
    for_all_cases(300, Just(()), |case, ()| {
        let roll = Roll { margin: Margin::NONE, ..Roll::default() };
        let Found::Schedule(_, schedule) = case.ask(Planner::Roll(roll)).found else { return };

        // For each set of nodes, with a bit for each node: the fewest waves that roll it.
        let enough: BTreeSet<_> =
            all_placements(&case.nodes, &case.replicas).iter().map(used_nodes).collect();
        let can_go = |wave: &usize| enough.iter().any(|used| used & wave == 0);
        let mut fewest = vec![0];
        for set in 1..1 << case.nodes.len() {
            let first_waves = (1..=set).filter(|wave| wave & set == *wave).filter(can_go);
            fewest.push(first_waves.map(|wave| fewest[set ^ wave] + 1).min().unwrap_or(IMPOSSIBLE));
        }
        assert!((schedule.bound..=schedule.waves.len() as u64).contains(fewest.last().unwrap()));
        rolled.update(|count| count + 1);
    });
    assert!(rolled.get() > 50, "only {} could be rolled", rolled.get());
}

#[test]
fn no_placement_lasts_longer_than_the_bound_of_a_forecast() {
    for_all_cases(200, Just(()), |case, ()| {
        // Memory is counted in sixteenths of a GiB, in which four steps of 50% come out whole.
        let nodes: Vec<_> =
            case.nodes.iter().map(|&[memory, cores]| [16 * memory, cores]).collect();
        let fits_after = |&steps: &u32| {
            let grown = |replica: &Replica| {
                let [memory, threads] = replica.size;
                Replica { size: [memory * 3u64.pow(steps) * (16 >> steps), threads], ..*replica }
            };
            can_be_placed(&nodes, &case.replicas.iter().map(grown).collect::<Vec<_>>())
        };
        let best = (1..=4).take_while(fits_after).count() as u64;
        let forecast = Forecast {
            growth: Some(Decimal(Decimal::SCALE / 2 * 3)),
            margin: Margin::NONE,
            ..Forecast::default()
        };
        if let Ok((_, outlook)) =
            forecast.run(&case.cluster, &Default::default(), &CancelToken::default())
        {
            assert!(
                outlook.steps_with_moves.min(4) <= best && best <= outlook.bound,
                "{outlook:?} {best}"
            );
        }
    });
}

/// The lowest price of up to four nodes of two kinds with which the new replicas fit beside the
/// case's own, which stay where they are.
fn lowest_price(case: &Case, kinds: [NodeKind; 2], replicas: &[Replica]) -> Option<Decimal> {
    let mut free = case.nodes.clone();
    for replica in &case.replicas {
        for (free, size) in free[replica.home.unwrap()].iter_mut().zip(replica.size) {
            *free -= size;
        }
    }
    let [(first_size, first_price), (second_size, second_price)] = kinds;
    let price_if_enough = |(first, second): (usize, usize)| {
        let nodes = [free.clone(), vec![first_size; first], vec![second_size; second]].concat();
        let price = first_price * first as u64 + second_price * second as u64;
        can_be_placed(&nodes, replicas).then(|| Decimal::whole(price))
    };
    let counts = (0..5).flat_map(|first| (0..5 - first).map(move |second| (first, second)));
    counts.filter_map(price_if_enough).min()
}

#[test]
fn no_purchase_costs_less_than_the_bound_of_a_mix() {
    let bought = Cell::new(0);
    for_all_cases(150, ([node(), node()], vec(domain(), 1..3)), |case, (kinds, domains)| {
        let machines = [add_line("machine", "m0", kinds[0]), add_line("machine", "m1", kinds[1])];
        let cluster = play(case.cluster.clone(), &machines);
        let create = |(number, &domain)| command(&create_line(&format!("e{number}"), domain));
        let script = domains.iter().enumerate().map(create).collect();
        let planner = Planner::Mix { script, likes: vec!["m0,m1".into()], margin: Margin::NONE };
        let found =
            planner.run(&cluster, &Usage::default(), &CancelToken::default()).unwrap().found;
        match (found, lowest_price(case, kinds, &new_replicas(&domains))) {
            (Found::Mix(mix), Some(best)) => {
                assert!(mix.bound <= best && Some(best) == mix.price, "{mix:?} {best:?}");
                bought.update(|count| count + u32::from(best > Decimal(0)));
            }
            (Found::NoMix(_), None) => {}
            (found, best) => panic!("{found:?} {best:?}"),
        }
    });
    assert!(bought.get() > 40, "only {} had to buy", bought.get());
}

#[test]
fn no_fix_has_fewer_moves_than_its_bound() {
    let cancel = CancelToken::default();
    let fixed_by_moves = Cell::new(0);
    for_all_cases(600, domain(), |case, domain| {
        let request = command(&create_line("e", domain));
        let Err(refusal) = case.cluster.apply(&request, &cancel) else { return };
        for fix in fixes(&case.cluster, &request, &refusal, &cancel) {
            let Remedy::Move { bound } = fix.remedy else { continue };
            let replicas = [case.replicas.clone(), new_replicas(&[domain])].concat();
            let best = all_placements(&case.nodes, &replicas)
                .iter()
                .map(|placement| moves(&replicas, placement))
                .min();
            assert!(Some(bound) <= best, "{bound} {best:?}");
            fixed_by_moves.update(|count| count + 1);
        }
    });
    assert!(fixed_by_moves.get() > 15, "only {} were fixed by moves", fixed_by_moves.get());
}
