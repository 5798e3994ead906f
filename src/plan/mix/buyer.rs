//! Turns the packing's proposal into a purchase that works: checks it in the engine, adds nodes if
//! it falls short, and drops the nodes that are not needed.

use std::cmp::Reverse;

use crate::engine::Cluster;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::{Decimal, narrow};
use crate::plan::grow::Demand;
use crate::plan::mix::Lot;
use crate::plan::mix::oversupply::{NewNodes, Oversupply};
use crate::plan::mix::pack::{Pins, Proposal};
use crate::plan::purchase::{MachineOffer, Obstacle, PurchaseSearch};
use crate::plan::search::{CountRange, DraftPlan, node_cost};
use crate::sort::StableSort;

/// A purchase with no more nodes than this is tried without each of them.
const MAX_NODES_TRIMMED: usize = 24;

/// The search for the cheapest mix of some offers.
pub(super) struct Buyer<'a> {
    pub demand: Demand<'a>,
    pub offers: &'a [MachineOffer],
    /// If false, some offer has no price, and every node costs 1.
    pub by_price: bool,
}

/// A purchase that was seen to work.
pub(super) struct Candidate<'a> {
    /// Adds the nodes, and runs the script.
    pub draft: DraftPlan<'a>,
    pub lots: Vec<Lot>,
    /// The price, or else the number of nodes.
    pub cost: Decimal,
}

/// Nodes of the oversupply that are enough, and the draft that shows it.
struct Verified<'a> {
    nodes: NewNodes,
    draft: DraftPlan<'a>,
}

impl<'a> Buyer<'a> {
    pub fn cost_of_one(&self, offer: usize) -> u64 {
        node_cost(&self.offers[offer].spec, self.by_price)
    }

    fn cost_of(&self, nodes: &NewNodes) -> u128 {
        nodes.values().map(|&offer| u128::from(self.cost_of_one(offer))).sum()
    }

    /// How many tasks wait after the script that did not wait before it. Held jobs do not count.
    pub(super) fn newly_waiting(&self, after: &Cluster) -> u64 {
        let waiting_today =
            |name| self.demand.cluster.jobs.named(name).map_or(0, |job| job.waiting());
        let jobs = after.jobs.values().filter(|job| !job.spec.hold);
        jobs.map(|job| job.waiting().saturating_sub(waiting_today(&job.name))).sum()
    }

    fn verified(&self, supply: &Oversupply, nodes: NewNodes, pins: &Pins) -> Option<Verified<'a>> {
        let draft = self.verify(supply, &nodes, pins)?;
        Some(Verified { nodes, draft })
    }

    /// For a proposal that the engine or the safety target does not bear out. Adds the fewest nodes
    /// of one offer, either to the proposal or to nothing, and takes the cheapest result.
    fn enlarge(&self, supply: &Oversupply, proposal: &Proposal) -> Option<Verified<'a>> {
        let (no_nodes, no_pins) = (NewNodes::new(), Pins::default());
        if let Some(for_free) = self.verified(supply, no_nodes.clone(), &no_pins) {
            return Some(for_free);
        }
        let mut found = Vec::new();
        for (index, offer) in self.offers.iter().enumerate() {
            for (base, pins) in [(&proposal.nodes, &proposal.pins), (&no_nodes, &no_pins)] {
                let is_unused =
                    |id: &NodeId| supply.new_nodes[id] == index && !base.contains_key(id);
                let unused: Vec<_> = supply.new_nodes.keys().copied().filter(is_unused).collect();
                let counts = CountRange::between(1, unused.len() as u64);
                PurchaseSearch::new(self.demand.cluster, counts, self.demand.cancel).fewest(
                    offer,
                    &mut |order| {
                        let mut nodes = base.clone();
                        nodes.extend(
                            unused.iter().take(order.count as usize).map(|&id| (id, index)),
                        );
                        let Some(verified) = self.verified(supply, nodes, pins) else {
                            return false;
                        };
                        found.push(verified);
                        true
                    },
                );
            }
        }
        let cheapest = found.into_iter().min_by_key(|verified| self.cost_of(&verified.nodes));
        let enough =
            cheapest.or_else(|| self.verified(supply, supply.new_nodes.clone(), &no_pins))?;
        Some(self.trim(supply, &proposal.pins, enough))
    }

    /// Drops each offer that the purchase can do without, and then each node, the most costly
    /// first.
    fn trim(&self, supply: &Oversupply, pins: &Pins, mut best: Verified<'a>) -> Verified<'a> {
        let mut costliest_first = Vec::new();
        if best.nodes.len() <= MAX_NODES_TRIMMED {
            costliest_first
                .extend(best.nodes.iter().map(|(&id, &offer)| (self.cost_of_one(offer), id)));
            costliest_first.stable_sort_by_key(|&cost_and_id| Reverse(cost_and_id));
        }
        let mut try_without = |is_dropped: &dyn Fn(NodeId, usize) -> bool| {
            let mut fewer = best.nodes.clone();
            fewer.retain(|&id, &mut offer| !is_dropped(id, offer));
            if fewer.len() < best.nodes.len()
                && let Some(smaller) = self.verified(supply, fewer, pins)
            {
                best = smaller;
            }
        };
        for dropped in 0..self.offers.len() {
            try_without(&|_, offer| offer == dropped);
        }
        for (_, dropped) in costliest_first {
            try_without(&|id, _| id == dropped);
        }
        best
    }

    /// The lot for `count` nodes of an offer, unless that is none.
    fn lot(&self, offer: usize, count: u64) -> Option<Lot> {
        let offer = &self.offers[offer];
        (count > 0).then(|| Lot { like: offer.name(), count, price: offer.price_of(count) })
    }

    /// The cheapest purchase that was found, and a cost that no purchase can be below.
    pub fn cheapest(&self) -> Result<(Candidate<'a>, Decimal), Obstacle> {
        let supply = self.oversupply()?;
        let proposal = self.propose(&supply);
        let verified = match self.verified(&supply, proposal.nodes.clone(), &proposal.pins) {
            // The packing also made room for the work that was already waiting, which need not be
            // bought for.
            Some(verified) if self.demand.cluster.has_backlog() => {
                Some(self.trim(&supply, &proposal.pins, verified))
            }
            Some(verified) => Some(verified),
            None => self.enlarge(&supply, &proposal),
        };
        let Some(Verified { nodes, draft }) = verified else {
            let breach = self.demand.safety.breach(&supply.cluster).ok().flatten();
            return Err(breach.map_or(Obstacle::Unknown, Obstacle::Unsafe));
        };
        let count =
            |offer: usize| nodes.values().filter(|&&its_offer| its_offer == offer).count() as u64;
        let lots =
            (0..self.offers.len()).filter_map(|offer| self.lot(offer, count(offer))).collect();
        Ok((Candidate { draft, lots, cost: Decimal(narrow(self.cost_of(&nodes))) }, proposal.bound))
    }

    /// The purchase that plain `grow` would make of the first offer, if it costs less than
    /// `to_beat` and leaves no more tasks waiting.
    pub fn cheaper_without_pins(&self, to_beat: &Candidate<'_>) -> Option<Candidate<'a>> {
        let budget = to_beat.cost.0.checked_sub(1)?;
        let affordable = budget.checked_div(self.cost_of_one(0)).unwrap_or(u64::MAX);
        let order = self.demand.smallest_order(&self.offers[0], affordable).ok()?;
        let mut draft = DraftPlan::new(self.demand.cluster, self.demand.cancel);
        draft.apply_all(self.demand.commands_with(&order)).ok()?;
        if self.newly_waiting(draft.cluster()) > self.newly_waiting(to_beat.draft.cluster()) {
            return None;
        }
        let lots = self.lot(0, order.count).into_iter().collect();
        Some(Candidate { draft, lots, cost: Decimal(self.cost_of_one(0) * order.count) })
    }
}
