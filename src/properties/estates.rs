//! Checks that an estate is imported as it is, whatever its VMs are called and however they group.

use proptest::collection::vec;
use proptest::prelude::any;
use proptest::sample::select;

use crate::engine::CancelToken;
use crate::engine::model::units::{CORE, GIB};
use crate::properties::for_all;
use crate::sources::LiveSource;
use crate::sources::opened::OpenedFiles;

const HOSTS: &str = "Host,Cluster,Zone,Cores,RAM (GB),State
h0,x,a,4,64,up
h1,x,b,4,64,up
h2,x,b,8,64,down
h3,y,a,2,64,maintenance
";

#[test]
fn each_host_holds_exactly_its_running_vms_and_has_vcpus_to_spare() {
    let names = || select(vec!["a", "b", "web", "web~h1"]);
    let services = select(vec!["", "web", "a"]);
    let vm = (names(), services, 0..5usize, 1..4u64, 1..3u64, any::<bool>());
    for_all(200, vec(vm, 1..30), |vms| {
        let mut list = "Name,Service,Host,vCPUs,RAM (GB),State\n".to_owned();
        // The fifth host is not listed.
        let mut wanted = [(0, 0); 5];
        for &(name, service, host, vcpus, gib, is_on) in &vms {
            let state = if is_on { "running" } else { "stopped" };
            list += &format!("{name},{service},h{host},{vcpus},{gib},{state}\n");
            if is_on {
                let (all_vcpus, memory) = &mut wanted[host];
                *all_vcpus += vcpus * CORE;
                *memory += gib * GIB;
            }
        }
        let folder = tempfile::tempdir().unwrap();
        let paths = [("1.csv", &*list), ("2.csv", HOSTS)].map(|(name, text)| {
            std::fs::write(folder.path().join(name), text).unwrap();
            folder.path().join(name)
        });
        let cancel = CancelToken::default();
        let snapshot = OpenedFiles(paths.into()).snapshot(&cancel).unwrap();
        snapshot.assert_survives_storing();
        let cluster = snapshot.cluster(&cancel).unwrap();

        for (node, wanted) in cluster.nodes.values().zip(wanted) {
            let free = node.free().all;
            let used = |capacity: u64, free: i64| (capacity as i64 - free) as u64;
            let held = (
                used(node.capacity.threads, free.threads),
                used(node.capacity.memory, free.memory),
            );
            assert_eq!(held, wanted, "{}", node.name);
            assert!(free.threads > 0, "{}", node.name);
        }
        let modelled: u64 = cluster.domains.values().map(|domain| domain.spec.replicas).sum();
        assert_eq!(modelled as usize, vms.iter().filter(|(_, _, host, ..)| *host < 4).count());
        assert!(cluster.domains.values().all(|domain| domain.missing() == 0));
    });
}
