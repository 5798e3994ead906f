//! Random estates, whose hosts differ in their logical CPUs and whose groups have names of their
//! own.

use std::cell::Cell;

use proptest::collection::vec;
use proptest::prelude::*;

use crate::engine::model::domain::Domain;
use crate::engine::model::timers::Timers;
use crate::engine::{CancelToken, Cluster, Command, invariants};
use crate::plan::fit::{FitQuery, Unit};
use crate::plan::fixes::fixes;
use crate::plan::rebalance::Rebalance;
use crate::properties::generate::{line, one_of};
use crate::properties::{apply, command, for_all, load, play, state};

const EMPTY_ESTATE: &str = "[cluster]\nsource = 'estate'\nthreads_per_core = 4\nmin_threads = 0\n\
    exact_fit = true\n[[profile]]\nname = 'default'\nread_only = true";

const HOST: &str = "node add h{1|2|3|4|5|6|7|8} --cores {4|8|16}{|| --logical-cpus 12} \
    --memory {32G|64G} --group {prod|prod|test} --zone {a|b}";

const SIZE: &str = "--threads {1|4|6|10|14} --memory {2G|8G|20G}{||| --group test}";

const CHANGES: &[(u32, &str)] = &[
    (
        6,
        "create v{1|2|3|4|5|6} --count {1|1|3} --threads {1|4|6|10|14} --memory {2G|8G}{|| --group test}",
    ),
    (3, "resize v{1|2|3|4}* --threads {2|6|10|14}"),
    (2, "{idle|wake} v{1|2|3|4}*"),
    (2, "node {fail|recover|drain|uncordon} h{1|2|3|4}"),
    (1, "move v{1|2|3} h{1|2|3} h{1|2|3|4}"),
];

fn estate() -> impl Strategy<Value = Vec<String>> {
    (vec(line(HOST), 3..9), vec(one_of(CHANGES), 0..20))
        .prop_map(|(hosts, changes)| [hosts, changes].concat())
}

fn assert_no_vm_is_wider_than_its_host(cluster: &Cluster) {
    invariants::check(cluster);
    for domain in cluster.domains.values() {
        for &host in &domain.hosts {
            let spec = &cluster.nodes[host].spec;
            let cpus = spec.logical_cpus.unwrap_or(spec.cores);
            assert!(domain.spec.threads <= cpus, "{} is too wide", domain.name);
        }
    }
}

#[test]
fn no_command_fix_or_plan_leaves_a_vm_wider_than_its_host() {
    let fixed = Cell::new(0);
    for_all(60, (estate(), one_of(CHANGES)), |(lines, last)| {
        let cancel = CancelToken::default();
        let mut cluster = load(EMPTY_ESTATE);
        for line in lines.chunks(1) {
            cluster = play(cluster, line);
            assert_no_vm_is_wider_than_its_host(&cluster);
        }
        if let Err(refusal) = apply(&cluster, &last) {
            for fix in fixes(&cluster, &command(&last), &refusal, &cancel) {
                assert_no_vm_is_wider_than_its_host(&fix.outcome.cluster);
                fixed.set(fixed.get() + 1);
            }
        }
        let (plan, _) = Rebalance::default().most_even(&cluster, &cancel).unwrap();
        assert_no_vm_is_wider_than_its_host(&plan.outcome.cluster);
    });
    assert!(fixed.get() > 5, "only {} fixes", fixed.get());
}

#[test]
fn a_tenant_is_accepted_whole_if_fit_counts_that_many() {
    let accepted = Cell::new(0);
    for_all(120, (estate(), line(SIZE), 2..10u64), |(lines, size, count)| {
        let cluster = play(load(EMPTY_ESTATE), &lines);
        let one = command(&format!("create tenant {size}"));
        let Command::Create { name, options, .. } = cluster.resolve(&one).into_owned() else {
            panic!("{one}")
        };
        let probe =
            Domain::unplaced(name, cluster.domain_spec(&options).unwrap(), Timers::starting(0));
        assert_eq!(cluster.pick_nodes(&probe, 1), invariants::replica_nodes(&cluster, &probe));

        let query = FitQuery { unit: Unit::Domain(options), survive: false, at_least: None };
        let room = query.run(&cluster, &CancelToken::default()).unwrap().count.unwrap();
        let result = apply(&cluster, &format!("create tenant --count {count} {size}"));
        assert_eq!(result.is_ok(), count <= room);
        if let Ok(outcome) = result {
            let each: Vec<_> = (1..=count).map(|n| format!("create tenant-{n} {size}")).collect();
            assert_eq!(state(&outcome.cluster), state(&play(cluster, &each)));
            accepted.set(accepted.get() + 1);
        }
    });
    assert!(accepted.get() > 10, "only {} tenants", accepted.get());
}
