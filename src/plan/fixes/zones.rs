//! Where new nodes go. A node with no zone counts as a zone of its own, so it would promise a
//! spread that is not there.

use indexmap::IndexSet;

use crate::engine::diagnosis::{Need, Scope, Shortage};
use crate::engine::domains::Spread;
use crate::engine::node::Place;
use crate::engine::{Cluster, Name};

/// The zones of a group, in file order.
pub fn of_group(cluster: &Cluster, group: &Name) -> IndexSet<Name> {
    cluster.nodes_of(group).filter_map(|(_, node)| node.spec.zone.clone()).collect()
}

pub fn is_spread(need: &Need) -> bool {
    matches!(need, Need::Replica(domain) if domain.spec.spread == Spread::Zone)
}

/// Names that no zone has.
pub fn further(cluster: &Cluster) -> impl Iterator<Item = Name> {
    let taken: IndexSet<_> =
        cluster.nodes.values().filter_map(|node| node.spec.zone.as_ref()).collect();
    (1u64..)
        .map(|number| Name::from(format!("new-zone{number}")))
        .filter(move |name| !taken.contains(name))
}

/// The zones that each need a node for a zone-spread shortage: real ones first, and then further
/// ones. `None` if zones do not matter to it.
pub fn lacking(cluster: &Cluster, shortage: &Shortage) -> Option<Vec<Name>> {
    let real = of_group(cluster, shortage.need.group());
    let (Need::Replica(domain), true) =
        (&shortage.need, is_spread(&shortage.need) && !real.is_empty())
    else {
        return None;
    };
    let (hosts, wanted) = match &shortage.scope {
        Scope::InPlace { hosts, .. } => {
            // The replica that cannot grow can stay in its zone.
            let (_, node, _) = shortage.diagnose().find(|(.., causes)| !causes.is_empty())?;
            if let Some(zone) = &node.spec.zone {
                return Some(vec![zone.clone()]);
            }
            (hosts, 1)
        }
        Scope::Group | Scope::Named(_) => (&domain.hosts, shortage.progress.wanted),
    };
    let has_room = |(id, _, causes): &(_, _, Vec<_>)| {
        causes.is_empty() && shortage.scope == Scope::Group && !hosts.contains(id)
    };
    let with_room: IndexSet<_> =
        shortage.diagnose().filter(has_room).map(|(_, node, _)| node.zone()).collect();
    let taken: IndexSet<_> = hosts.iter().map(|&host| shortage.at.nodes[host].zone()).collect();
    let open = real.iter().filter(|&name| {
        [&with_room, &taken].iter().all(|zones| !zones.contains(&Place::Named(name.clone())))
    });
    Some(
        open.cloned()
            .chain(further(cluster))
            .take((wanted as usize).saturating_sub(with_room.len()))
            .collect(),
    )
}
