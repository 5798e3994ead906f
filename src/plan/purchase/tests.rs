//! Tests of the purchase search, each with a simple test of "enough".

use super::*;
use crate::properties::load;

/// The smallest order of nodes like `a1`, as a command, with which a zone has this many nodes.
fn fewest_for_zone(layouts: ZoneLayouts, zone: &str, nodes: usize) -> Option<String> {
    let cluster = load(
        r#"node = [
    { name = "a1", cores = 4, memory = "8G", zone = "a" },
    { name = "b1", cores = 4, memory = "8G", zone = "b" },
]"#,
    );
    let cancel = CancelToken::default();
    let offer = MachineOffer::named(&cluster, &"a1".into()).unwrap();
    let search =
        PurchaseSearch::new(&cluster, CountRange::between(0, 20), &cancel).with_layouts(layouts);
    let order = search.fewest(&offer, &mut |order| {
        let larger = cluster.apply_all(&order.command, &cancel).unwrap().cluster;
        larger.nodes.values().filter(|node| node.spec.zone.as_deref() == Some(zone)).count()
            >= nodes
    })?;
    Some(order.command.map(|command| command.to_string()).unwrap_or_default())
}

#[test]
fn nothing_is_bought_if_the_cluster_is_enough() {
    assert_eq!(fewest_for_zone(ZoneLayouts::RoundRobin, "a", 1).unwrap(), "");
}

#[test]
fn there_is_no_order_if_the_largest_is_not_enough() {
    assert_eq!(fewest_for_zone(ZoneLayouts::BestOfSpreadOrOneZone, "b", 12), None);
}

#[test]
fn nodes_go_into_one_zone_if_fewer_are_then_enough() {
    assert!(fewest_for_zone(ZoneLayouts::RoundRobin, "a", 4).unwrap().contains("new[1-5]"));
    assert_eq!(
        fewest_for_zone(ZoneLayouts::BestOfSpreadOrOneZone, "a", 4).unwrap(),
        "node add new[1-3] --like a1"
    );
}

#[test]
fn a_single_node_is_tried_in_each_zone() {
    assert!(fewest_for_zone(ZoneLayouts::RoundRobin, "b", 2).unwrap().contains("new[1-2]"));
    let command = fewest_for_zone(ZoneLayouts::RoundRobinFromAnyZone, "b", 2).unwrap();
    assert!(command.starts_with("node add new1 ") && command.ends_with(" b"), "{command}");
}
