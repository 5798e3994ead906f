//! What a task costs: its part of its node's price.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::num::NonZeroU64;

use crate::engine::model::job::drf;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::ledger::{Amounts, Resource};
use crate::engine::model::node::Node;
use crate::engine::model::settings::DrfRounding;
use crate::engine::model::units::{Decimal, Fraction};

/// For an hour; `None` on a node with no price. A task without a grant pays for the resource that
/// it takes most of.
pub fn cost(spec: &JobSpec, node: &Node, rounding: DrfRounding) -> Option<Decimal> {
    let (price, request) = (node.spec.price?, spec.request());
    if let Some(grant) = spec.drf.then(|| drf::grant(request, node, rounding)).flatten() {
        return grant.cost;
    }
    let whole = Amounts { memory: node.usable_ram, ..node.capacity };
    let part = |r: Resource| Fraction::new(request[r].min(whole[r]), whole[r]);
    let largest =
        drf::DIVIDED.into_iter().map(part).max().filter(|&largest| largest > Fraction::ZERO);
    Some(Decimal(largest.unwrap_or_else(|| part(Resource::Slots)).of(price.0)))
}

/// The same for nodes on which every task costs the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PriceClass(NonZeroU64);

impl PriceClass {
    pub fn of(node: &Node) -> Self {
        let hash = node.spec.price.and_then(|price| {
            let mut hasher = DefaultHasher::new();
            (price, node.spec.cores, node.usable_ram, node.capacity).hash(&mut hasher);
            NonZeroU64::new(hasher.finish())
        });
        Self(hash.unwrap_or(NonZeroU64::MIN))
    }
}
