//! Chooses what to buy so that more steps of growth fit.
//!
//! Each test of a purchase is a whole search for moves. So only a few kinds of node are tried, each
//! from an estimate of how many are needed.

use std::collections::BTreeSet;

use crate::engine::Name;
use crate::engine::model::limits;
use crate::engine::model::node::{Node, NodeSpec};
use crate::engine::model::table::NodeId;
use crate::engine::model::units::Decimal;
use crate::plan::forecast::GroupOutlook;
use crate::plan::forecast::growth::Growth;
use crate::plan::purchase::{MachineOffer, Order, PurchaseSearch, ZoneLayouts};
use crate::plan::safety::Assurance;
use crate::plan::search::pending::{make_room_for_pending, pending_work};
use crate::plan::search::{
    BinPacking, CountRange, DraftPlan, Load, Plan, PossibleHosts, SharedThreads, largest,
};
use crate::plan::trial::empty_node;
use crate::sort::StableSort;

/// How many of the cheapest kinds of node are tried in a small cluster. A large one tries only the
/// cheapest.
const CHEAPEST_KINDS_TRIED: usize = 3;
/// A large cluster cannot be packed full in the time there is, so it gets this fraction more room
/// than its work needs.
const HEADROOM_IF_LARGE: f64 = 0.06;

/// The nodes that a forecast advises to buy.
#[derive(Clone, Debug)]
pub struct Purchase {
    /// The node or machine that the new nodes copy.
    pub like: Name,
    pub count: u64,
    /// The price of all of them for an hour.
    pub price: Option<Decimal>,
    /// How many steps fit with them.
    pub steps: u64,
    /// Adds the nodes, makes the moves, and takes those steps.
    pub plan: Plan,
    pub assurance: Assurance,
}

/// A kind of node, and how many of it would make up the room that is lacking in total.
#[derive(Clone, Copy)]
struct Estimate<'a> {
    name: &'a Name,
    spec: &'a NodeSpec,
    count: u64,
}

/// How good a purchase is. The fields are in order of importance, and lower is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    /// A kind of node that places more of the pending work is better at any price.
    left_pending: usize,
    price: u64,
    count: u64,
}

impl Growth<'_> {
    /// The room that the cluster lacks in total for this many steps.
    fn lacking_room(&self, packing: &mut BinPacking<'_>, steps: u64) -> Load {
        self.resize(packing, steps);
        let fraction = if packing.is_small() { 0.0 } else { HEADROOM_IF_LARGE };
        let headroom = packing.demand(SharedThreads::Counted) * Load::all(fraction);
        headroom.excess_over(packing.slack())
    }

    /// The kinds of node to try: the cheapest few, the largest, and the cheapest that could take
    /// pending work. If it is known which groups are `short`, only their kinds are tried, in that
    /// order.
    fn shortlist(
        &self,
        packing: &BinPacking<'_>,
        lacking: Load,
        short: &[&Name],
    ) -> Vec<Estimate<'_>> {
        let cluster = self.cluster;
        let pending: Vec<_> =
            pending_work(cluster).into_iter().map(|id| PossibleHosts::of(cluster, id)).collect();
        let takes_pending = |spec: &NodeSpec| {
            pending.iter().any(|possible_hosts| possible_hosts.contains_new(spec))
        };
        let is_worth_copying = |&(id, node): &(NodeId, &Node)| {
            let takes_any_work = !node.spec.restricted && node.spec.taints.is_empty();
            (takes_any_work || takes_pending(&node.spec)) && !cluster.is_control_plane(id)
        };
        let nodes = cluster
            .nodes
            .iter()
            .filter(is_worth_copying)
            .map(|(_, node)| (&node.name, &*node.spec));

        let urgency = |spec: &NodeSpec| {
            short.iter().position(|&group| group == cluster.group_of_copies(spec))
        };
        let mut seen = BTreeSet::new();
        let mut all = Vec::new();
        for (name, spec) in cluster.catalog.machines.iter().chain(nodes) {
            if self.groups.contains(cluster.group_of_copies(spec))
                && (short.is_empty() || urgency(spec).is_some())
                && seen.insert((&spec.group, spec.cores, spec.memory, spec.gpus, spec.price))
            {
                let room = packing.axes.capacity(&empty_node(cluster, spec.clone()));
                let count = (lacking.in_units_of(room).ceil() as u64).clamp(1, limits::NODES);
                all.push(Estimate { name, spec, count });
            }
        }
        all.stable_sort_by_key(|kind| {
            (
                urgency(kind.spec),
                kind.spec.price.map_or(u64::MAX, |price| price.0.saturating_mul(kind.count)),
                kind.count,
            )
        });

        // A replica or task may have outgrown the cheap kinds.
        let largest = all.iter().copied().max_by_key(|kind| (kind.spec.memory, kind.spec.cores));
        let for_pending = all.iter().copied().find(|kind| takes_pending(kind.spec));
        all.truncate(if packing.is_small() { CHEAPEST_KINDS_TRIED } else { 1 });
        for kind in largest.into_iter().chain(for_pending) {
            if all.iter().all(|other| other.name != kind.name) {
                all.push(kind);
            }
        }
        all
    }

    /// The forecast's test of "enough": a plan that adds the order, makes room for pending work,
    /// and reaches the steps.
    fn plan_with(&self, order: &Order, steps: u64) -> Option<Plan> {
        let mut draft = DraftPlan::new(self.cluster, self.cancel);
        draft.apply(order.command.clone()?).ok()?;
        make_room_for_pending(&mut draft, usize::MAX);
        let larger = draft.cluster().clone();
        draft.append(self.reach(&mut self.packing(&larger), steps)?);
        draft.finish().ok()
    }

    /// The best purchase that was found with which this many steps fit. A large cluster settles for
    /// the first.
    pub(super) fn purchase(&self, steps: u64, groups: &[GroupOutlook]) -> Option<Purchase> {
        let mut packing = self.packing(self.cluster);
        let lacking = self.lacking_room(&mut packing, steps);
        let pending = pending_work(self.cluster).len();
        let short: Vec<_> =
            groups.iter().filter(|group| group.steps < steps).map(|group| &group.name).collect();
        let mut best_rank = None;
        let mut best = None;
        for kind in self.shortlist(&packing, lacking, &short) {
            let Ok(offer) = MachineOffer::named(self.cluster, kind.name) else { continue };
            let buying = Growth {
                safety: self.safety.with_purchase(std::slice::from_ref(&offer)),
                ..self.clone()
            };
            let left_pending = pending - buying.safety.placeable_pending_work().len();
            let rank = |count| Rank { left_pending, price: offer.price_rank(count), count };
            let mut beats_best = |count| best_rank.is_none_or(|best| rank(count) < best);
            let Some(max) = largest(1, u64::MAX, &mut beats_best) else { continue };

            let counts = CountRange::from_estimate(kind.count).up_to(max);
            let search = if packing.is_small() {
                PurchaseSearch::new(self.cluster, counts, self.cancel)
                    .with_layouts(ZoneLayouts::RoundRobinFromAnyZone)
            } else {
                PurchaseSearch::new(self.cluster, counts.without_bisection(), self.cancel)
            };
            if let Some((Order { count, .. }, plan)) =
                search.fewest_with(&offer, |order| buying.plan_with(order, steps))
            {
                let assurance = buying.safety.assurance(&plan.outcome.cluster).ok()?;
                best_rank = Some(rank(count));
                best = Some(Purchase {
                    like: offer.name(),
                    count,
                    price: offer.price_of(count),
                    steps,
                    plan,
                    assurance,
                });
                if !packing.is_small() {
                    break;
                }
            }
        }
        best
    }
}
