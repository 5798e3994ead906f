//! Builds the cluster from which a mix is chosen: it has more than enough new nodes of every kind,
//! and the script has been run on it.

use std::collections::BTreeMap;

use crate::engine::model::table::NodeId;
use crate::engine::{Cluster, Command};
use crate::plan::grow::Demand;
use crate::plan::mix::buyer::Buyer;
use crate::plan::purchase::{Obstacle, max_new_nodes};
use crate::plan::search::pending::missing;
use crate::plan::search::{DraftPlan, SharedThreads};

/// Some of the new nodes of an [`Oversupply`], each with the index of its offer.
pub(super) type NewNodes = BTreeMap<NodeId, usize>;

pub(super) struct Oversupply {
    /// The cluster after the script.
    pub cluster: Cluster,
    pub new_nodes: NewNodes,
}

impl Buyer<'_> {
    /// Adds `counts[i]` nodes of offer `i`, and runs the script.
    fn supply(&self, counts: &[u64]) -> Result<Oversupply, Obstacle> {
        let Demand { cluster, script, cancel, .. } = self.demand;
        let apply = |draft: &mut DraftPlan<'_>, command: Command| {
            draft
                .apply(command.clone())
                .map_err(|refusal| Obstacle::Refused(command.into(), refusal.into()))
        };
        let mut draft = DraftPlan::new(cluster, cancel);
        let mut new_nodes = NewNodes::new();
        for (index, (offer, &count)) in self.offers.iter().zip(counts).enumerate() {
            let earlier = new_nodes.len();
            apply(&mut draft, offer.add_command(cluster, earlier as u64, count, &offer.zones))?;
            let added = draft.cluster().nodes.ids().skip(cluster.nodes.len() + earlier);
            new_nodes.extend(added.map(|id| (id, index)));
        }
        for command in script {
            apply(&mut draft, command.clone())?;
        }
        // The script may have removed some of the new nodes.
        new_nodes.retain(|&id, _| draft.cluster().nodes.get(id).is_some());
        Ok(Oversupply { cluster: draft.outcome.cluster, new_nodes })
    }

    /// Doubles the number of nodes of each kind, up to `max`, until the script is accepted and
    /// nothing waits for room. Returns that number too.
    fn sufficient_supply(&self, max: u64) -> Result<(Oversupply, u64), Obstacle> {
        let pending = self.demand.safety.placeable_pending_work();
        let waiting_in = |after: &Cluster| {
            self.newly_waiting(after) + pending.iter().map(|&id| missing(after, id)).sum::<u64>()
        };
        let mut count = 4.min(max).max(1);
        let mut waiting_before = None;
        loop {
            let supply = self.supply(&vec![count; self.offers.len()]);
            let waiting = supply.as_ref().ok().map(|supply| waiting_in(&supply.cluster));
            // If more nodes made no difference, the work that still waits is waiting for something
            // else.
            let is_sufficient =
                waiting == Some(0) || (waiting.is_some() && waiting == waiting_before);
            if is_sufficient || count >= max || self.demand.cancel.is_cancelled() {
                return Ok((supply?, count));
            }
            count = (2 * count).min(max);
            waiting_before = waiting;
        }
    }

    /// A cluster in which each kind alone has about enough nodes for all the coming work, so that
    /// any mix is a subset of its nodes.
    pub(super) fn oversupply(&self) -> Result<Oversupply, Obstacle> {
        let max = self
            .demand
            .max_useful_nodes()
            .min(max_new_nodes(self.demand.cluster) / self.offers.len() as u64);
        let (sufficient, count) = self.sufficient_supply(max)?;

        let packing = self.packing(&sufficient.cluster);
        let demand = packing.demand(SharedThreads::Counted);
        let safety_factor = if self.demand.safety.target.is_on() { 2 } else { 1 };
        let count_if_alone = |offer: usize| {
            let node = sufficient.new_nodes.iter().find(|&(_, &its_offer)| its_offer == offer);
            let bin = node.and_then(|(&id, _)| packing.bin_of(id));
            let by_size = bin.map_or(0.0, |bin| demand.in_units_of(packing.bins[bin].room));
            // Half as many again allows for gaps, but no item needs more than one node.
            let with_gaps = ((1.5 * by_size) as u64).min(packing.items.len() as u64);
            (safety_factor * (with_gaps + packing.min_bins() as u64 + 2))
                .clamp(count, max.max(count))
        };
        let counts: Vec<_> = (0..self.offers.len()).map(count_if_alone).collect();
        Ok(self.supply(&counts).unwrap_or(sufficient))
    }
}
