//! The cost of a task, which is its share of the price of its node.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::num::NonZeroU64;

use crate::engine::model::job::drf;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::ledger::{Amounts, Resource};
use crate::engine::model::node::Node;
use crate::engine::model::settings::DrfRounding;
use crate::engine::model::units::{Decimal, Fraction};

/// The hourly cost of one task on `node`. It is `None` if the node has no price.
///
/// A DRF task pays for its grant. Any other task pays for the resource that it takes the largest
/// fraction of, or for its slots if it takes nothing else.
pub fn cost(spec: &JobSpec, node: &Node, rounding: DrfRounding) -> Option<Decimal> {
    let Decimal(price) = node.spec.price?;
    let request = spec.request();
    if spec.drf
        && let Some(grant) = drf::grant(request, node, rounding)
    {
        return grant.cost;
    }
    let whole = Amounts { memory: node.usable_ram, ..node.capacity };
    let fraction_of =
        |resource: Resource| Fraction::new(request[resource].min(whole[resource]), whole[resource]);
    let largest = drf::DRF_RESOURCES.into_iter().map(fraction_of).max().unwrap_or(Fraction::ZERO);
    let paid = if largest > Fraction::ZERO { largest } else { fraction_of(Resource::Slots) };
    Some(Decimal(paid.of(price)))
}

/// A hash of a node's price and size. A task costs the same on all the nodes of one class.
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
