//! Random commands on workloads that volume limits, a quota on storage and Pod Security hold back.

use proptest::collection::vec;

use crate::engine::Cluster;
use crate::properties::generate::one_of;
use crate::properties::{apply, for_all, load, state};

const CLUSTER: &str = r##"
node = [
    { name = "n[1-3]", cores = 8, memory = "8G", slots = 50, volume_limits = { csi = 3 } },
]
namespace = [{ name = "old", labels = { "pod-security.kubernetes.io/enforce" = "baseline" } }]
storage_class = [{ name = "disk", provisions = true, driver = "csi" }]
claim = [
    { name = "ns/data-db-#", class = "disk", size = "2G" },
    { name = "ns/tmp-?", class = "disk", size = "1G" },
    { name = "ns/shared", class = "disk", size = "1G" },
]
quota = [{ name = "ns/q", of = "@namespace=ns", resources = { "requests.storage" = "12G" } }]
job = [
    { name = "ns/db", controller = "stateful_set", count = 0, labels = { "@namespace" = "ns" }, claims = ["ns/data-db-#"], priority = 1, preempt = true },
    { name = "ns/tmp", controller = "deployment", count = 0, labels = { "@namespace" = "ns" }, claims = ["ns/tmp-?"] },
    { name = "ns/web", controller = "deployment", count = 0, labels = { "@namespace" = "ns" }, claims = ["ns/shared"] },
    { name = "old/agent", controller = "deployment", count = 2, labels = { "@namespace" = "old" }, breaches = ["host_pid"], nodes = { n1 = 1, n2 = 1 } },
]
"##;

const CHANGES: &[(u32, &str)] = &[
    (6, "rescale {ns/db|ns/tmp|ns/web|old/agent} {0|1|3|5|9}{| --queue| --queue}"),
    (3, "node {fail|recover|uncordon|drain|drain --force} {n1|n2|n3}"),
    (1, "node add new{1|2} --like n1"),
];

fn running(cluster: &Cluster, name: &str) -> u64 {
    cluster.jobs.named(name).unwrap().running
}

fn check(cluster: &Cluster) {
    for (id, node) in cluster.nodes.iter() {
        let pods = |name: &str| {
            cluster
                .tasks_on(id)
                .filter(|task| &*cluster.jobs[cluster.tasks[task].job].name == name)
                .count()
        };
        let volumes = pods("ns/db") + pods("ns/tmp") + pods("ns/web").min(1);
        assert!(volumes <= 3, "{} has {volumes} volumes", node.name);
    }
    let kept =
        cluster.catalog.claims.iter().filter(|(name, claim)| name.contains("db") && claim.bound);
    let gigabytes = 1 + 2 * kept.count() as u64 + running(cluster, "ns/tmp");
    assert!(gigabytes <= 12, "the claims have {gigabytes}G");
}

#[test]
fn no_command_takes_pods_past_what_stops_them() {
    for_all(40, vec(one_of(CHANGES), 1..15), |lines| {
        let mut cluster = load(CLUSTER);
        for line in &lines {
            let Ok(outcome) = apply(&cluster, line) else { continue };
            assert!(running(&outcome.cluster, "old/agent") <= running(&cluster, "old/agent"));
            cluster = outcome.cluster;
            check(&cluster);
            let saved = state(&cluster);
            assert_eq!(state(&load(&saved)), saved, "after {line}");
        }
    });
}
