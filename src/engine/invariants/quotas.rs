//! Adds up the use of each quota that the placer enforces, and checks the engine's sums.

use crate::engine::Cluster;
use crate::engine::invariants::sizes::{GPUS, MEMORY, SLOTS, STORAGE, THREADS};
use crate::engine::invariants::work::{Resident, residents};
use crate::engine::model::quota::QuotaSpec;

/// One cap of a quota, and how much one replica or task counts against it.
struct CapShare {
    limit: u128,
    amount: u128,
}

pub fn check(cluster: &Cluster) {
    let residents = residents(cluster);
    for quota in cluster.quotas.values().filter(|quota| !quota.spec.is_enforced_by_queue()) {
        let mut used = quota_use(cluster, &quota.spec, &residents);
        used.resize(quota.caps.len(), 0);
        assert!(quota.caps.iter().map(|cap| cap.used).eq(used), "the use of quota {}", quota.name);
    }
}

/// The use of each cap of a quota, in the engine's order. It is empty if the quota selects none of
/// the residents.
pub fn quota_use(cluster: &Cluster, spec: &QuotaSpec, residents: &[Resident<'_>]) -> Vec<u128> {
    let mut used = Vec::new();
    for &resident in residents.iter().filter(|(work, _)| work.is_selected_by(&spec.of)) {
        let shares = cap_shares(cluster, spec, resident);
        used.resize(shares.len(), 0);
        for (sum, share) in used.iter_mut().zip(shares) {
            *sum += share.amount;
        }
    }
    used
}

/// Whether the quota has room for one more resident. `used` is the result of [`quota_use`].
pub fn has_room(
    cluster: &Cluster,
    spec: &QuotaSpec,
    used: &[u128],
    resident: Resident<'_>,
) -> bool {
    cap_shares(cluster, spec, resident).iter().enumerate().all(|(cap, share)| {
        share.amount == 0 || used.get(cap).unwrap_or(&0) + share.amount <= share.limit
    })
}

/// How much the resident counts against each cap that the quota states.
fn cap_shares(cluster: &Cluster, spec: &QuotaSpec, (work, id): Resident<'_>) -> Vec<CapShare> {
    let node = &cluster.nodes[id];
    let holds = work.holds(cluster, node);
    let max_threads = [spec.cores, spec.threads].into_iter().flatten().min();
    let common = [
        (spec.count, 1),
        (max_threads, holds[THREADS]),
        (spec.memory, holds[MEMORY]),
        (spec.gpus, holds[GPUS]),
        (spec.storage, holds[STORAGE]),
        (spec.slots, holds[SLOTS]),
    ];
    let named =
        spec.resources.iter().map(|(name, limit)| (Some(limit.value), work.holds_of(node, name)));
    common
        .into_iter()
        .chain(named)
        .filter_map(|(limit, amount)| Some(CapShare { limit: limit?.into(), amount }))
        .collect()
}
