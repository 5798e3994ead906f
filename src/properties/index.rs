//! Checks that the node index chooses the same nodes as a plain scan. The clusters are large enough
//! for the index to skip most nodes.

use std::cell::Cell;

use proptest::collection::vec;
use proptest::prelude::*;

use crate::engine::model::domain::Domain;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::timers::Timers;
use crate::engine::{Cluster, Command, invariants};
use crate::properties::generate::{line, one_of};
use crate::properties::{command, for_all, load, play, ruled};

/// A hundred tags on a few nodes each, and two on many. That is more tags than the index has bits
/// for.
const RACK: &str = "--cores {4|8|16|16|24|64} --memory {8G|16G|32G|48G|256G}{||| --swap 4G}{|||| --memory-ratio 1.5}\
    {| --zone a| --zone b| --zone c| --zone a| --zone b| --zone c| --zone d}{||||| --restricted}{||||| --mode anonymous}\
    {||| --gpus 2 --storage 100G}{| --price 0.8| --price 3} --tags t{0|1|2|3|4|5|6|7|8|9}{0|1|2|3|4|5|6|7|8|9}{|,ssd|,big|,ssd,big}";

const DOMAIN: &str = "create NAME --replicas {1|2|3|3|5}{| --index 1G| --index 5G| --memory 3G| --memory 20G}{|| --threads 6}\
    {||| --oversubscribe}{|||| --read-only}{|| --spread zone}{|||| --on ssd| --on t1,big| --on t00,t17,t23,t38,t41,t55,t64,t72,t89,t96}";

const JOB: &str = "submit NAME --count {1|3|20}{| --shape SCORE| --shape MCORE| --cores 0.5 --memory 9G| --gpus 1| --cores 1 --memory 5G --drf}\
    {|| --type anonymous}{|||| --on ssd| --on t1,big| --on t03,t19,t26,t30,t44,t57,t61,t78,t82,t95}";

const CLUSTER_CHANGES: &[(u32, &str)] = &[
    (3, "node {fail|cordon|drain --force|remove --force|recover} 'r{1|2|3|4|5|6|7|8|9}*-{1|2|3}'"),
    (
        1,
        "node set 'r{1|2|3|4}*-{1|2}' {--tags ssd|--tags t17|--zone b|--zone e|--cores 32|--restricted|--labels rack=2|--resources fpga=4}",
    ),
    (2, "{idle|finish} 'w{1|2|3|4}*'"),
    (1, "set {packing pack|packing cheapest|packing spread|replica_slots 1|exact_fit true}"),
];

fn named(line: &str, number: usize) -> String {
    line.replace("NAME", &format!("w{number}"))
}

/// Asserts that the index and the scan agree on this command. Returns whether they found any node.
fn compare_with_scan(cluster: &Cluster, probe: &str) -> bool {
    let (found, scanned) = match command(probe) {
        Command::Create { name, options, .. } => {
            let domain =
                Domain::unplaced(name, cluster.domain_spec(&options).unwrap(), Timers::starting(0));
            (
                cluster.pick_nodes(&domain, domain.spec.replicas),
                invariants::replica_nodes(cluster, &domain),
            )
        }
        Command::Submit { options, .. } => {
            // As a gang, so that several nodes are compared.
            let spec = JobSpec { gang: true, ..cluster.job_spec(&options).unwrap() };
            let spec = JobSpec { count: spec.count.min(5), ..spec };
            (
                cluster.task_placer(&"probe".into(), &spec).place(spec.count).nodes,
                invariants::task_nodes(cluster, "probe", &spec),
            )
        }
        other => panic!("{other}"),
    };
    assert_eq!(found, scanned, "{probe}");
    !found.is_empty()
}

#[test]
fn the_index_chooses_as_a_scan_does_among_hundreds_of_nodes() {
    let plain = || prop_oneof![line(DOMAIN), line(JOB)];
    let work = || {
        prop_oneof![plain(), (plain(), line(ruled::RULES)).prop_map(|(work, rules)| work + &rules)]
    };
    let rack = (line(RACK), line(ruled::NODE_KEYS)).prop_map(|(rack, keys)| rack + &keys);
    let changes = vec(prop_oneof![12 => work(), 1 => one_of(CLUSTER_CHANGES)], 20..250);
    let placed = Cell::new(0);
    for_all(
        12,
        (vec((rack, 1..6), 90..130), changes, vec(work(), 16)),
        |(racks, changes, probes)| {
            let racks = racks
                .iter()
                .enumerate()
                .map(|(at, (rack, size))| format!("node add r{at}-[1-{size}] {rack}"));
            let mut cluster = play(load(""), &racks.collect::<Vec<_>>());
            assert!(cluster.nodes.len() >= 200);
            let changes: Vec<_> =
                changes.iter().enumerate().map(|(at, line)| named(line, at)).collect();
            for (changes, probes) in changes.chunks(changes.len().div_ceil(4)).zip(probes.chunks(4))
            {
                cluster = play(cluster, changes);
                placed.set(
                    placed.get()
                        + probes.iter().filter(|probe| compare_with_scan(&cluster, probe)).count(),
                );
            }
        },
    );
    assert!(placed.get() > 120, "only {} probes found a node", placed.get());
}
