//! Checks the model of this machine against random trees of cgroups.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::engine::CancelToken;
use crate::engine::model::units::{GIB, MIB};
use crate::properties::{for_all, play};
use crate::sources::host::View;
use crate::sources::host::fake::FakeMachine;

const FOLDERS: &[&str] = &[
    "system.slice",
    "user-1.slice",
    "user@1.service",
    "a.service",
    "a.scope",
    "a",
    "b [1-2]*",
    "c\\x2d\"d.service",
    "lxc",
    "kubepods",
    "pod1",
    "slurmstepd.scope",
];

#[test]
fn the_models_totals_are_the_machines_for_any_tree() {
    let cgroup = || vec(select(FOLDERS), 1..4).prop_map(|folders| folders.join("/"));
    let processes = vec((cgroup(), 0..4096u64, 0..200u64), 1..10);
    let limit = proptest::option::of(1..40u64);
    let machine = (any::<bool>(), 0..=32u64, 0..=10u64);
    for_all(150, (processes, limit, machine), |(processes, limit, (is_v2, available, tenths))| {
        let mut machine = FakeMachine::new(is_v2);
        machine.meminfo.available = available * GIB;
        machine.cpus = [tenths * 100; 8];
        for (cgroup, mebibytes, hundredths) in &processes {
            machine.start(cgroup, mebibytes * MIB, hundredths * 10);
        }

        // allot runs beside the first process, and any limit is on the top folder of its path.
        let own = &processes[0].0;
        let top = own.split('/').next().unwrap();
        machine.run_allot_in(own);
        let mut in_reach: Vec<_> = processes.iter().collect();
        let mut free_memory = available * GIB;
        if let Some(limit) = limit {
            machine.limit_memory(top, limit * GIB);
            if limit < 32 {
                in_reach.retain(|(cgroup, ..)| cgroup.split('/').next() == Some(top));
                let taken: u64 = in_reach.iter().map(|(_, mebibytes, _)| mebibytes * MIB).sum();
                free_memory = free_memory.min((limit * GIB).saturating_sub(taken));
            }
        }
        let free_threads = 8 * (1000 - tenths * 100);

        let snapshot = machine.measure().snapshot(View::Actual);
        snapshot.assert_survives_storing();
        let cluster = snapshot.cluster(&CancelToken::default()).unwrap();
        let free = cluster.nodes.named("box").unwrap().free().all;
        assert_eq!((free.memory, free.threads), (free_memory as i64, free_threads as i64));
        assert!(cluster.incomplete_domains.is_empty() && cluster.totals.overcommitted == 0);

        // Stopping everything frees no more than the processes really hold.
        let stopped = play(cluster, &["idle '*'".into()]);
        assert!(stopped.domains.values().all(|domain| !domain.is_active()));
        let after = stopped.nodes.named("box").unwrap().free().all;
        let memory: u64 = in_reach.iter().map(|(_, mebibytes, _)| mebibytes * MIB).sum();
        let threads: u64 = in_reach.iter().map(|(_, _, hundredths)| hundredths * 10).sum();
        assert!(after.memory - free.memory <= memory as i64);
        assert!(after.threads - free.threads <= threads as i64);
    });
}
