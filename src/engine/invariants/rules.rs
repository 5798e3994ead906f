//! Finds every node that passes all the placement rules, from a plain list of the replicas and
//! tasks on each node.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::Cluster;
use crate::engine::invariants::quotas;
use crate::engine::invariants::work::{Place, Resident, Work, place, work_on};
use crate::engine::model::domain::Spread;
use crate::engine::model::node::{Node, NodeState};
use crate::engine::model::table::NodeId;
use crate::engine::model::work::{Even, Neighbours};

/// The nodes that can take one more replica or task of `work`, in file order. Each comes with the
/// number of copies that its resources have room for.
pub fn rooms(cluster: &Cluster, work: Work<'_>, residents: &[Resident<'_>]) -> Vec<(NodeId, u128)> {
    let mut nodes: Vec<_> = cluster.nodes.iter().collect();
    nodes.retain(|(_, node)| node.spec.state == NodeState::Up && work.is_allowed_on(node));
    for (over, barred) in barred_places(cluster, work, residents) {
        nodes.retain(|(_, node)| place(node, over) != Some(barred));
    }
    for rule in &work.keys().near {
        let passes = near_test(cluster, work, rule, residents);
        nodes.retain(|(_, node)| passes(node));
    }
    for rule in &work.keys().even {
        let passes = even_test(cluster, work, rule, residents);
        nodes.retain(|(_, node)| passes(node));
    }
    for quota in cluster.quotas.values() {
        if !quota.spec.is_enforced_by_queue() && work.is_selected_by(&quota.spec.of) {
            let used = quotas::quota_use(cluster, &quota.spec, residents);
            nodes.retain(|&(id, _)| quotas::has_room(cluster, &quota.spec, &used, (work, id)));
        }
    }
    nodes
        .into_iter()
        .map(|(id, node)| (id, work.copies(cluster, node, &work_on(residents, id))))
        .filter(|&(_, copies)| copies > 0)
        .collect()
}

/// The label of which each replica or task of the work needs a value to itself, if there is one.
fn one_per(work: Work<'_>) -> Option<&'static str> {
    match work {
        Work::Domain(_, spec) if spec.spread == Spread::Zone => Some("zone"),
        Work::Domain(..) => Some("node"),
        Work::Job(_, spec, _) => spec.gang.then_some("node"),
    }
}

/// The places that the residents close to the work, each with the label that defines it. A resident
/// closes its place through an `apart` rule on either side, by being a sibling, or by holding a
/// port.
fn barred_places<'a>(
    cluster: &'a Cluster,
    work: Work<'a>,
    residents: &[Resident<'a>],
) -> BTreeSet<(&'a str, Place<'a>)> {
    let mut barred = BTreeSet::new();
    for &(other, host) in residents {
        let own_rules = work.keys().apart.iter().filter(|rule| other.is_selected_by(&rule.work));
        let other_rules = other.keys().apart.iter().filter(|rule| work.is_selected_by(&rule.work));
        let mut labels: Vec<&str> = own_rules.chain(other_rules).map(|rule| &*rule.over).collect();
        if other.is_same(work) {
            labels.extend(one_per(work));
        }
        if work.shares_a_port(other) {
            labels.push("node");
        }
        for over in labels {
            if let Some(place) = place(&cluster.nodes[host], over) {
                barred.insert((over, place));
            }
        }
    }
    barred
}

/// Returns a test of whether a node passes one `near` rule.
fn near_test(
    cluster: &Cluster,
    work: Work<'_>,
    rule: &Neighbours,
    residents: &[Resident<'_>],
) -> impl Fn(&Node) -> bool {
    let selected = residents.iter().filter(|(other, _)| other.is_selected_by(&rule.work));
    let places: Vec<_> =
        selected.filter_map(|&(_, host)| place(&cluster.nodes[host], &rule.over)).collect();
    // Work that must be near itself has to start somewhere.
    let is_first = places.is_empty() && work.is_selected_by(&rule.work);
    move |node| place(node, &rule.over).is_some_and(|here| is_first || places.contains(&here))
}

/// Returns a test of whether a node passes one `even` rule.
fn even_test(
    cluster: &Cluster,
    work: Work<'_>,
    rule: &Even,
    residents: &[Resident<'_>],
) -> impl Fn(&Node) -> bool {
    let is_counted = |other: Work<'_>| {
        (other.is_same(work) && !rule.counts_as_kubernetes)
            || rule.of.as_ref().is_some_and(|of| other.is_selected_by(of))
    };
    let mut counts: BTreeMap<Place<'_>, u64> = BTreeMap::new();
    for (id, node) in cluster.nodes.iter().filter(|(_, node)| is_spread_over(work, rule, node)) {
        if let Some(place) = place(node, &rule.over) {
            let counted = work_on(residents, id).into_iter().filter(|&other| is_counted(other));
            *counts.entry(place).or_default() += counted.count() as u64;
        }
    }
    let has_enough_places = counts.len() as u64 >= rule.min_place_count;
    let emptiest = if has_enough_places { counts.values().copied().min().unwrap_or(0) } else { 0 };
    let added = u64::from(is_counted(work));
    move |node| {
        place(node, &rule.over)
            .is_some_and(|here| counts.get(&here).unwrap_or(&0) + added <= emptiest + rule.skew)
    }
}

/// Whether the node is one of those that an `even` rule spreads the work over.
fn is_spread_over(work: Work<'_>, rule: &Even, node: &Node) -> bool {
    let has_all_labels = work.keys().even.iter().all(|other| place(node, &other.over).is_some());
    let is_tolerated = node.spec.state == NodeState::Up && work.tolerates_taints_of(node);
    work.is_allowed_on(node)
        && (has_all_labels || !rule.counts_as_kubernetes)
        && (is_tolerated || !rule.tolerated)
}
