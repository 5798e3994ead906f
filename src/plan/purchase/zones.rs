//! Chooses the zones for new nodes.
//!
//! The engine counts a node without a zone as a zone of its own. A new node is therefore always
//! given a zone where its group has any, or it would promise a spread that is not there.

use indexmap::IndexSet;

use crate::engine::model::domain::Spread;
use crate::engine::model::node::Place;
use crate::engine::model::shortage::{Candidates, OwnedAsk, Shortage};
use crate::engine::{Cluster, Name};

/// The zones of a group, in the order of its nodes.
pub fn of_group(cluster: &Cluster, group: &Name) -> IndexSet<Name> {
    cluster.nodes_of(group).filter_map(|(_, node)| node.spec.zone.clone()).collect()
}

/// Whether the work is a domain that may have only one replica in each zone.
pub fn is_spread_by_zone(need: &OwnedAsk) -> bool {
    matches!(need, OwnedAsk::Replica(domain) if domain.spec.spread == Spread::Zone)
}

/// An endless supply of names that no zone has.
pub fn unused_names(cluster: &Cluster) -> impl Iterator<Item = Name> {
    let taken: IndexSet<_> =
        cluster.nodes.values().filter_map(|node| node.spec.zone.as_ref()).collect();
    (1u64..)
        .map(|number| Name::from(format!("new-zone{number}")))
        .filter(move |name| !taken.contains(name))
}

/// For a domain that is spread by zone and found too few nodes: the zones that each need a new
/// node. Existing zones come before new ones. `None` if zones do not matter to the shortage.
pub fn lacking_a_node(cluster: &Cluster, shortage: &Shortage) -> Option<Vec<Name>> {
    let OwnedAsk::Replica(domain) = &shortage.need else { return None };
    let existing = of_group(cluster, shortage.need.group());
    if !is_spread_by_zone(&shortage.need) || existing.is_empty() {
        return None;
    }
    let (hosts, wanted) = match &shortage.scope {
        Candidates::InPlace { hosts, .. } => {
            // A replica that cannot grow on its node can move within its zone.
            let (_, node, _) = shortage.diagnose().find(|(.., causes)| !causes.is_empty())?;
            if let Some(zone) = &node.spec.zone {
                return Some(vec![zone.clone()]);
            }
            (hosts, 1)
        }
        Candidates::Group | Candidates::Named(_) => {
            (&domain.hosts, shortage.progress.wanted as usize)
        }
    };

    let mut with_room = IndexSet::new();
    for (id, node, causes) in shortage.diagnose() {
        if causes.is_empty() && shortage.scope == Candidates::Group && !hosts.contains(&id) {
            with_room.insert(node.zone());
        }
    }
    let with_replica: IndexSet<_> =
        hosts.iter().map(|&host| shortage.cluster.nodes[host].zone()).collect();
    let lacks_a_node = |name: &Name| {
        let zone = Place::Named(name.clone());
        !with_room.contains(&zone) && !with_replica.contains(&zone)
    };
    let candidates = existing.into_iter().filter(lacks_a_node).chain(unused_names(cluster));
    Some(candidates.take(wanted.saturating_sub(with_room.len())).collect())
}
