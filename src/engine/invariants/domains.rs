//! Checks that each domain has valid hosts and a leader, and lacks no replica that would fit.

use crate::engine::Cluster;
use crate::engine::invariants::scan::{could_preempt, replica_nodes};
use crate::engine::invariants::work::Work;
use crate::engine::model::domain::DomainState;

pub fn check(cluster: &Cluster) {
    for (id, domain) in cluster.domains.iter() {
        let name = &domain.name;
        let hosts = &domain.hosts;
        let is_active = domain.spec.state == DomainState::Active;
        assert!(hosts.is_sorted_by(|a, b| a < b), "the hosts of {name} are out of order");
        assert!(hosts.len() as u64 <= domain.spec.replicas, "{name} has too many replicas");
        assert!(is_active || hosts.is_empty(), "{name} has replicas but is not active");
        for &host in hosts {
            assert_eq!(cluster.nodes[host].spec.group, domain.spec.group, "the group of {name}");
        }

        let has_leader = domain.leader.is_some_and(|leader| hosts.contains(&leader));
        let needs_leader = !hosts.is_empty() && !domain.spec.read_only;
        assert_eq!(has_leader, needs_leader, "the leader of {name}");

        let lacks_replica = is_active && (hosts.len() as u64) < domain.spec.replicas;
        assert_eq!(
            cluster.incomplete_domains.contains(&id),
            lacks_replica,
            "whether {name} is incomplete"
        );
        if lacks_replica {
            let would_fit = !replica_nodes(cluster, domain).is_empty()
                || could_preempt(cluster, Work::Domain(name, &domain.spec));
            assert!(!would_fit, "{name} lacks a replica that would fit");
        }
        assert!(domain.due.is_none_or(|due| due > cluster.now()), "{name} is overdue");
    }
}
