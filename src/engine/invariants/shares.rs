//! Checks each group's allocation against one that is worked out slot by slot.

use crate::engine::Cluster;
use crate::engine::invariants::allocation::{
    Leaf, allocate, jobs_below, keys, lineage, pool, stated_or_summed,
};
use crate::engine::invariants::sizes;
use crate::engine::invariants::sizes::SLOTS;
use crate::engine::model::group::Group;
use crate::engine::model::shares::Policy;
use crate::engine::model::shares::allocation::{Allotment, Loans, ShareRow};
use crate::engine::model::table::ConsumerId;

pub fn check(cluster: &Cluster) {
    for (name, group) in cluster.groups.iter().filter(|(_, group)| !group.roots.is_empty()) {
        assert_eq!(group.pool(), pool(cluster, name, group.spec.pool), "the pool of {name}");
        check_not_over_planned(cluster, name, group);

        let expected = allocate(cluster, name);
        let rows = &group.pool_allocation.rows;
        assert_eq!(expected.len(), rows.iter().filter(|row| row.is_leaf).count());
        for row in rows {
            assert_eq!(cluster.consumers[row.id].used, used(cluster, row.id));
            if row.is_leaf {
                check_leaf(cluster, group, row, expected[&row.id]);
                check_loans(row, rows);
            }
        }
    }
}

/// Checks that the consumers own no more slots than the group's nodes have, in any state.
fn check_not_over_planned(cluster: &Cluster, name: &str, group: &Group) {
    let mut planned = 0;
    for &root in &group.roots {
        planned += stated_or_summed(cluster, root, |spec| spec.own);
        planned += stated_or_summed(cluster, root, |spec| spec.hybrid_own);
    }
    let nodes = cluster.nodes.values().filter(|node| &*node.spec.group == name);
    let slots: u128 = nodes.map(|node| sizes::capacity(cluster, node)[SLOTS]).sum();
    assert!(u128::from(planned) <= slots, "{name} is over-planned");
}

fn check_leaf(cluster: &Cluster, group: &Group, row: &ShareRow, expected: Leaf) {
    let consumer = &cluster.consumers[row.id];
    let name = &consumer.name;
    let Allotment { demand, own, share, borrow, lend, .. } = row.allotment;
    assert_eq!(Leaf { demand, own, share, borrow, lend }, expected, "the allocation of {name}");
    let is_over = group.spec.reclaim && consumer.used > own + share + borrow;
    assert_eq!(consumer.over_since.is_some(), is_over, "whether {name} is over its share");
}

/// Checks that a leaf's loans add up, and that each lender records the same loan.
fn check_loans(row: &ShareRow, rows: &[ShareRow]) {
    let total = |loans: &Loans| loans.iter().map(|&(_, slots)| slots).sum::<u64>();
    assert_eq!(total(&row.borrow_from), row.allotment.borrow);
    assert_eq!(total(&row.lend_to), row.allotment.lend);
    for &(lender, slots) in &row.borrow_from {
        assert!(
            rows.iter().any(|other| other.id == lender && other.lend_to.contains(&(row.id, slots)))
        );
    }
}

/// Whether the leaf has used its allocation, or `wanted` more slots would pass a stated limit on
/// the leaf or above it.
pub fn is_at_share(cluster: &Cluster, leaf: ConsumerId, wanted: u64) -> bool {
    let group = &cluster.consumers[leaf].spec.group;
    let ceiling = |id: ConsumerId| {
        let keys = keys(cluster, id);
        let may_borrow = match cluster.groups[group].spec.policy {
            Policy::Ownership if id == leaf => keys.borrow_limit?,
            Policy::Ownership => return None,
            Policy::Share | Policy::Hybrid => 0,
        };
        Some(stated_or_summed(cluster, id, |spec| spec.own) + keys.share_limit? + may_borrow)
    };
    let exceeds_ceiling =
        |id| ceiling(id).is_some_and(|ceiling| used(cluster, id) + wanted > ceiling);
    let Leaf { own, share, borrow, .. } = allocate(cluster, group)[&leaf];
    used(cluster, leaf) >= own + share + borrow
        || lineage(cluster, leaf).into_iter().any(exceeds_ceiling)
}

/// The slots of the running tasks at or below a consumer.
fn used(cluster: &Cluster, id: ConsumerId) -> u64 {
    jobs_below(cluster, id).map(|job| job.running * sizes::slots(&job.spec)).sum()
}
