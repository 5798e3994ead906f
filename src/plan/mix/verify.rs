//! Checks a purchase in the engine: adds its nodes to today's cluster, and runs the script with the
//! work pinned to the nodes that the packing chose.

use std::collections::BTreeMap;

use crate::engine::model::table::NodeId;
use crate::engine::{Cluster, Command, Name};
use crate::plan::grow::Demand;
use crate::plan::mix::buyer::Buyer;
use crate::plan::mix::oversupply::{NewNodes, Oversupply};
use crate::plan::mix::pack::Pins;
use crate::plan::search::DraftPlan;
use crate::sort::StableSort;

/// Which zones the bought nodes go into.
#[derive(Clone, Copy)]
enum Zoning {
    /// All the offer's zones in turn, which is better for safety.
    Even,
    /// The zones that the nodes had in the packing.
    AsPacked,
}

/// Shortens a list of zones to the part that repeats, since `node add` goes round its list.
fn shortest_cycle(mut zones: Vec<Name>) -> Vec<Name> {
    let repeats_after =
        |&length: &usize| zones.iter().skip(length).zip(&zones).all(|(a, b)| a == b);
    let length = (1..zones.len()).find(repeats_after).unwrap_or(zones.len());
    zones.truncate(length);
    zones
}

/// The `create` or `submit` with its nodes stated. `None` for any other command, and if `name_of`
/// does not know one of the nodes because it was not bought.
fn pinned(
    command: &Command,
    cluster: &Cluster,
    pins: &Pins,
    name_of: &dyn Fn(&NodeId) -> Option<Name>,
) -> Option<Command> {
    let mut command = command.clone();
    match &mut command {
        Command::Create { name, count: 1, options } if options.nodes.is_none() => {
            let mut hosts: Vec<_> =
                pins.domains.get(name)?.iter().map(name_of).collect::<Option<_>>()?;
            // The first node gets the leader, so it should be the one with fewest.
            hosts.stable_sort_by_key(|host| {
                cluster.nodes.named(host).map(|node| node.ledger.leaders)
            });
            options.nodes = Some(hosts);
        }
        Command::Submit { name, options, .. } if options.nodes.is_none() => {
            let mut tasks_by_node = BTreeMap::<_, u64>::new();
            for id in pins.jobs.get(name)? {
                *tasks_by_node.entry(name_of(id)?).or_default() += 1;
            }
            options.nodes = Some(tasks_by_node.into_iter().collect());
        }
        _ => return None,
    }
    Some(command)
}

impl<'a> Buyer<'a> {
    /// Adds the nodes to the draft, with one command for each offer. Returns the name that each
    /// node of the oversupply has got there.
    fn add_nodes(
        &self,
        draft: &mut DraftPlan<'_>,
        supply: &Oversupply,
        nodes: &NewNodes,
        zoning: Zoning,
    ) -> Option<BTreeMap<NodeId, Name>> {
        let today = self.demand.cluster;
        let mut names = BTreeMap::new();
        for (index, offer) in self.offers.iter().enumerate() {
            let ids: Vec<_> = nodes.keys().copied().filter(|id| nodes[id] == index).collect();
            if ids.is_empty() {
                continue;
            }
            let earlier = names.len();
            let zones = match zoning {
                Zoning::Even => {
                    let mut zones = offer.zones.clone();
                    zones.rotate_left(earlier % offer.zones.len().max(1));
                    zones
                }
                Zoning::AsPacked => ids
                    .iter()
                    .filter_map(|&id| supply.cluster.nodes[id].spec.zone.clone())
                    .collect(),
            };
            draft
                .apply(offer.add_command(
                    today,
                    earlier as u64,
                    ids.len() as u64,
                    &shortest_cycle(zones),
                ))
                .ok()?;
            let added = draft.cluster().nodes.values().skip(today.nodes.len() + earlier);
            names.extend(ids.into_iter().zip(added.map(|node| node.name.clone())));
        }
        Some(names)
    }

    fn verify_with(
        &self,
        supply: &Oversupply,
        nodes: &NewNodes,
        pins: &Pins,
        zoning: Zoning,
    ) -> Option<DraftPlan<'a>> {
        let Demand { cluster, script, safety, cancel } = self.demand;
        let mut draft = DraftPlan::new(cluster, cancel);
        let names = self.add_nodes(&mut draft, supply, nodes, zoning)?;
        let name_of = |id: &NodeId| {
            if supply.new_nodes.contains_key(id) {
                names.get(id).cloned()
            } else {
                Some(supply.cluster.nodes[*id].name.clone())
            }
        };
        for command in script {
            // If the pins break a rule that the packing does not know, the engine chooses the
            // nodes.
            let pinned = pinned(command, draft.cluster(), pins, &name_of);
            if pinned.is_none_or(|pinned| draft.apply(pinned).is_err()) {
                draft.apply(command.clone()).ok()?;
            }
        }
        let runs_as_much =
            self.newly_waiting(draft.cluster()) <= self.newly_waiting(&supply.cluster);
        (runs_as_much && safety.holds(draft.cluster())).then_some(draft)
    }

    /// The draft that buys these nodes and runs the script. `None` if a command is refused, more
    /// tasks wait than in the oversupply, or the safety target is missed.
    pub(super) fn verify(
        &self,
        supply: &Oversupply,
        nodes: &NewNodes,
        pins: &Pins,
    ) -> Option<DraftPlan<'a>> {
        let has_several_zones = self.offers.iter().any(|offer| offer.zones.len() > 1);
        if has_several_zones
            && let Some(draft) = self.verify_with(supply, nodes, pins, Zoning::Even)
        {
            return Some(draft);
        }
        self.verify_with(supply, nodes, pins, Zoning::AsPacked)
    }
}
