//! The one search for what to buy.
//!
//! A question takes a [`MachineOffer`], and asks a [`PurchaseSearch`] for the fewest such nodes
//! that pass its own test of "enough":
//!
//! | Question | The nodes are enough if |
//! |---|---|
//! | `grow`, `grow --mix` | the coming work is accepted, and the safety target holds |
//! | `grow --wait` | the jobs of a log wait no longer than was asked |
//! | `forecast` | the wanted steps of growth fit, after moves |
//! | a fix for a refusal | the refused command is accepted |
//! | a fix for a finding | the finding is gone |
//!
//! Offers come from names that the user gave (`offer.rs`), or are chosen to suit work that found no
//! node (`suitable.rs`).

mod adapt;
mod offer;
mod suitable;
pub mod zones;

pub use offer::{MachineOffer, groups_of_domains};
pub use suitable::suitable_offers;

use crate::engine::model::limits;
use crate::engine::{CancelToken, Cluster, Command, Name, Refusal};
use crate::plan::safety::Breach;
use crate::plan::search::CountRange;

/// The most single zones, or first zones, that are tried for one offer.
const MAX_ZONES_TRIED: usize = 4;

/// The reason why no purchase is enough for the coming work.
#[derive(Clone, Debug)]
pub enum Obstacle {
    /// The engine refuses this command, whatever is bought.
    Refused(Box<Command>, Box<Refusal>),
    /// Every command is accepted, but the cluster misses the safety target.
    Unsafe(Breach),
    /// The search found no purchase, and no reason why there is none.
    Unknown,
}

/// Some nodes of one offer.
#[derive(Clone, Debug)]
pub struct Order {
    pub count: u64,
    /// The `node add` for them. `None` if the count is 0.
    pub command: Option<Command>,
}

/// The ways to put the new nodes into an offer's zones that a search tries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ZoneLayouts {
    /// The nodes go into the zones in turn.
    RoundRobin,
    /// In turn, or all into one zone if fewer nodes are then enough.
    BestOfSpreadOrOneZone,
    /// In turn. If there are fewer nodes than zones, several zones are tried as the first.
    RoundRobinFromAnyZone,
}

/// A search for the fewest nodes to add to a cluster.
pub struct PurchaseSearch<'a> {
    cluster: &'a Cluster,
    counts: CountRange,
    layouts: ZoneLayouts,
    cancel: &'a CancelToken,
}

/// The most nodes that can still be added to the cluster.
pub fn max_new_nodes(cluster: &Cluster) -> u64 {
    limits::NODES - cluster.nodes.len() as u64
}

impl<'a> PurchaseSearch<'a> {
    pub fn new(cluster: &'a Cluster, counts: CountRange, cancel: &'a CancelToken) -> Self {
        Self { cluster, counts, layouts: ZoneLayouts::RoundRobin, cancel }
    }

    pub fn with_layouts(self, layouts: ZoneLayouts) -> Self {
        Self { layouts, ..self }
    }

    /// The smallest order that `is_enough`. It is the last one for which the test returned true.
    pub fn fewest(
        &self,
        offer: &MachineOffer,
        is_enough: &mut dyn FnMut(&Order) -> bool,
    ) -> Option<Order> {
        let mut best = self.fewest_in(offer, &offer.zones, self.counts, is_enough);
        if self.layouts == ZoneLayouts::BestOfSpreadOrOneZone {
            for zones in self.one_zone_layouts(offer) {
                let counts = match &best {
                    Some(order) if order.count <= 1 => break,
                    Some(order) => self.counts.up_to(order.count - 1),
                    None => self.counts,
                };
                best = self.fewest_in(offer, zones, counts, is_enough).or(best);
            }
        }
        best
    }

    /// As [`Self::fewest`], for a test that gives a result when the order is enough, such as the
    /// plan that it tried. Returns the smallest order with its result.
    pub fn fewest_with<T>(
        &self,
        offer: &MachineOffer,
        mut try_order: impl FnMut(&Order) -> Option<T>,
    ) -> Option<(Order, T)> {
        let mut last_result = None;
        let order = self.fewest(offer, &mut |order| {
            let Some(result) = try_order(order) else { return false };
            last_result = Some(result);
            true
        });
        order.zip(last_result)
    }

    fn fewest_in(
        &self,
        offer: &MachineOffer,
        zones: &[Name],
        counts: CountRange,
        is_enough: &mut dyn FnMut(&Order) -> bool,
    ) -> Option<Order> {
        let mut best = None;
        counts.smallest(self.cancel, &mut |count| {
            for first in 0..self.first_zones_to_try(count, zones) {
                let rotated = [&zones[first..], &zones[..first]].concat();
                let command =
                    (count > 0).then(|| offer.add_command(self.cluster, 0, count, &rotated));
                let order = Order { count, command };
                if is_enough(&order) {
                    best = Some(order);
                    return true;
                }
            }
            false
        })?;
        best
    }

    fn first_zones_to_try(&self, count: u64, zones: &[Name]) -> usize {
        let leaves_zones_out = count < zones.len() as u64;
        if self.layouts == ZoneLayouts::RoundRobinFromAnyZone && leaves_zones_out {
            zones.len().min(MAX_ZONES_TRIED)
        } else {
            1
        }
    }

    /// The layouts that put all new nodes into one zone: the offer's own zone if it has one, and
    /// otherwise each of the first few.
    fn one_zone_layouts<'o>(&self, offer: &'o MachineOffer) -> Vec<&'o [Name]> {
        let own_zone = offer.spec.zone.as_ref();
        let mut layouts = Vec::new();
        if offer.zones.len() > 1 {
            let zones = offer.zones.iter().filter(|&zone| own_zone.is_none_or(|own| own == zone));
            layouts.extend(zones.take(MAX_ZONES_TRIED).map(std::slice::from_ref));
        }
        // The copies of a node that is in no zone may also be in none.
        let copies_a_node = self.cluster.nodes.id(&offer.name()).is_some();
        if copies_a_node && own_zone.is_none() && !offer.zones.is_empty() {
            layouts.push(&[]);
        }
        layouts
    }
}

#[cfg(test)]
#[cfg(feature = "program")]
mod tests;
