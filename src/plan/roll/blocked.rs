//! Explains a roll that cannot be made: which nodes block it, and which spare nodes would let it
//! through.

use crate::engine::model::table::NodeId;
use crate::engine::{Cluster, Command, Name};
use crate::plan::purchase::MachineOffer;
use crate::plan::roll::Roll;
use crate::plan::roll::wave::{Blocker, Stuck};
use crate::plan::roll::waves::WaveSearch;

/// The most spare nodes that are tried.
pub const MAX_SPARES: usize = 12;
/// In a larger cluster, only the first node that blocks is named.
const MAX_NODES_TRIED_ALONE: usize = 200;

/// The answer of `roll`, if some node cannot be taken out even alone.
#[derive(Clone, Debug)]
pub struct Blocked {
    /// The first such node.
    pub node: Name,
    pub blocker: Blocker,
    /// The other such nodes.
    pub others: Vec<Name>,
    /// The remaining nodes, if they can be rolled without those.
    pub rest: Vec<Name>,
    /// A `node add` for each spare node with which the whole roll can be made. `None` if spares do
    /// not help.
    pub spares: Option<Vec<Command>>,
}

/// A node to add so that a roll can be made.
#[derive(Clone)]
struct Spare {
    offer: MachineOffer,
    /// `None` for the zone of the node that it copies.
    zone: Option<Name>,
}

impl Spare {
    /// A copy of the node that is stuck. If the loss of a zone is the blocker, it goes into the
    /// other zone that has fewest of the `earlier` spares.
    fn for_stuck_node(cluster: &Cluster, stuck: &Stuck, earlier: &[Self]) -> Option<Self> {
        let offer = MachineOffer::named(cluster, &cluster.nodes[stuck.nodes[0]].name).ok()?;
        let zone = match &stuck.blocker {
            Blocker::Unsafe(loss) if loss.is_zone => {
                let spares_in = |zone: &&Name| {
                    earlier.iter().filter(|spare| spare.zone.as_ref() == Some(zone)).count()
                };
                offer.zones.iter().filter(|&zone| *zone != loss.name).min_by_key(spares_in).cloned()
            }
            Blocker::Unsafe(_) | Blocker::Refused(_) => None,
        };
        Some(Self { offer, zone })
    }
}

/// Adds a spare for each node that gets stuck until none does, and then drops the spares that are
/// not needed.
fn find_spares(
    roll: &Roll,
    search: &WaveSearch<'_>,
    nodes: &[NodeId],
    first: &Stuck,
) -> Option<Vec<Command>> {
    let WaveSearch { cluster, cancel, .. } = *search;
    let commands = |spares: &[Spare]| -> Vec<_> {
        let add = |(earlier, spare): (u64, &Spare)| {
            spare.offer.add_command(cluster, earlier, 1, spare.zone.as_slice())
        };
        (0..).zip(spares).map(add).collect()
    };
    let try_roll = |spares: &[Spare]| {
        let larger = cluster.apply_all(&commands(spares), cancel).ok()?.cluster;
        Some(WaveSearch::new(roll, &larger, cancel).ok()?.run(nodes).map(drop))
    };

    let mut spares = Vec::new();
    let mut result = Err(Box::new(first.clone()));
    while let Err(stuck) = result {
        if !stuck.blocker.is_about_room() || spares.len() >= MAX_SPARES {
            return None;
        }
        spares.push(Spare::for_stuck_node(cluster, &stuck, &spares)?);
        result = try_roll(&spares)?;
    }
    // The last spare was seen to be needed.
    for index in (0..spares.len() - 1).rev() {
        let mut fewer = spares.clone();
        fewer.remove(index);
        if try_roll(&fewer)?.is_ok() {
            spares = fewer;
        }
    }
    Some(commands(&spares))
}

impl Blocked {
    /// `stuck` is where the search for a roll of these nodes ended.
    pub(super) fn explain(
        roll: &Roll,
        search: &WaveSearch<'_>,
        nodes: &[NodeId],
        stuck: Stuck,
    ) -> Self {
        let cluster = search.cluster;
        let spares = find_spares(roll, search, nodes, &stuck);
        let first = stuck.nodes[0];
        let mut rest = Vec::new();
        let mut others = Vec::new();
        if cluster.nodes.len() <= MAX_NODES_TRIED_ALONE {
            for &id in nodes.iter().filter(|&&id| id != first) {
                if search.can_go_alone(id) { rest.push(id) } else { others.push(id) }
            }
        }
        if search.run(&rest).is_err() {
            rest.clear();
        }
        let name = |id: NodeId| cluster.nodes[id].name.clone();
        Self {
            node: name(first),
            blocker: stuck.blocker,
            others: others.into_iter().map(name).collect(),
            rest: rest.into_iter().map(name).collect(),
            spares,
        }
    }
}
