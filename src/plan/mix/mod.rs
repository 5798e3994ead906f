//! `grow --mix`: the cheapest mix of kinds of node to buy so that the coming work fits.
//!
//! 1. The script is run on a cluster that has far too many new nodes of every kind
//!    (`oversupply.rs`).
//! 2. The work that it adds is packed onto the cheapest subset of those nodes (`pack.rs`).
//! 3. The engine checks that subset, with the script's commands pinned to the packed nodes
//!    (`verify.rs`).
//! 4. If the check fails, the purchase search adds nodes until it passes (`buyer.rs`).

mod buyer;
mod oversupply;
mod pack;
mod verify;

use crate::engine::model::refusal::Kind;
use crate::engine::model::units::Decimal;
use crate::engine::{CancelToken, Cluster, Command, Name, Refusal};
use crate::plan::grow::Demand;
use crate::plan::mix::buyer::{Buyer, Candidate};
use crate::plan::purchase::{MachineOffer, Obstacle};
use crate::plan::safety::{Assurance, Margin, Safety};
use crate::plan::search::Plan;
use crate::plan::trial::check_cancelled;

/// Some nodes of one kind.
#[derive(Clone, Debug)]
pub struct Lot {
    /// The node or machine that they copy.
    pub like: Name,
    pub count: u64,
    /// The price of all of them for an hour.
    pub price: Option<Decimal>,
}

/// The nodes to buy.
#[derive(Clone, Debug)]
pub struct Mix {
    pub lots: Vec<Lot>,
    /// The price for an hour. `None` if some kind has no price, in which case the fewest nodes
    /// were sought.
    pub price: Option<Decimal>,
    /// No purchase has a lower [`Self::paid`] than this.
    pub bound: Decimal,
    pub assurance: Assurance,
}

impl Mix {
    /// The figure that the search kept low: the price, or else the number of nodes.
    pub fn paid(&self) -> Decimal {
        self.price.unwrap_or(Decimal::whole(self.lots.iter().map(|lot| lot.count).sum()))
    }
}

/// The offers that `likes` selects, with each machine only once.
fn distinct_offers(
    cluster: &Cluster,
    likes: &[Name],
    script: &[Command],
) -> Result<Vec<MachineOffer>, Refusal> {
    let mut offers: Vec<MachineOffer> = Vec::new();
    for offer in MachineOffer::for_script(cluster, likes, script)? {
        if !offers.iter().any(|other| other.has_same_machine(&offer)) {
            offers.push(offer);
        }
    }
    if offers.is_empty() {
        return Err(Refusal::not_found(Kind::Node, &Name::default()));
    }
    Ok(offers)
}

/// The plan adds the nodes, and then runs the script. The inner error says why no purchase is
/// enough.
pub fn mix(
    cluster: &Cluster,
    script: &[Command],
    likes: &[Name],
    margin: Margin,
    cancel: &CancelToken,
) -> Result<Result<(Plan, Mix), Obstacle>, Refusal> {
    let offers = distinct_offers(cluster, likes, script)?;
    let by_price = offers.iter().all(|offer| offer.spec.price.is_some());
    let safety =
        &Safety::new(margin.target(&cluster.settings), cluster, cancel)?.with_purchase(&offers);
    let demand = Demand { cluster, script, safety, cancel };
    let buyer = |offers| Buyer { demand, offers, by_price };

    let found = buyer(&offers).cheapest();
    check_cancelled(cancel)?;
    let (mut best, bound) = match found {
        Ok(found) => found,
        Err(obstacle) => return Ok(Err(obstacle)),
    };

    // The packing is not exact and does not know every rule, so one kind alone may be cheaper. Each
    // kind is tried as plain `grow` would buy it, and then packed by itself.
    let single_kinds: Vec<_> = offers.chunks(1).map(buyer).collect();
    let may_beat = |single: &Buyer<'_>, best: &Candidate<'_>| {
        best.cost > bound.max(Decimal(single.cost_of_one(0)))
    };
    for single in &single_kinds {
        if may_beat(single, &best)
            && let Some(cheaper) = single.cheaper_without_pins(&best)
        {
            best = cheaper;
        }
    }
    for single in &single_kinds {
        if offers.len() > 1
            && may_beat(single, &best)
            && let Ok((candidate, _)) = single.cheapest()
            && candidate.cost < best.cost
        {
            best = candidate;
        }
    }

    let plan = best.draft.finish()?;
    let mix = Mix {
        lots: best.lots,
        price: by_price.then_some(best.cost),
        bound: bound.min(best.cost),
        assurance: safety.assurance(&plan.outcome.cluster)?,
    };
    Ok(Ok((plan, mix)))
}
