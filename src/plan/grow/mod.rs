//! `grow`: for each kind of node, the fewest to buy so that the coming work fits.

mod demand;

use std::collections::{BTreeMap, BTreeSet};

pub(super) use demand::Demand;

use crate::engine::model::caveats::Unsure;
use crate::engine::model::units::Decimal;
use crate::engine::{CancelToken, Cluster, Command, Name, Refusal};
use crate::plan::purchase::{MachineOffer, Obstacle};
use crate::plan::safety::{Assurance, Margin, Safety, Target};
use crate::plan::trial::check_cancelled;

/// The answer for one kind of node.
#[derive(Clone, Debug)]
pub struct Purchase {
    /// The node or machine that the new nodes copy.
    pub like: Name,
    /// `None` if no number of this kind is enough.
    pub count: Option<u64>,
    /// The price of all of them for an hour.
    pub price: Option<Decimal>,
    /// The `node add`, if any nodes are needed.
    pub command: Option<Command>,
    /// The reason, if no number is enough.
    pub obstacle: Option<Obstacle>,
    /// How safe the cluster is after the purchase, if some number is enough.
    pub assurance: Option<Assurance>,
    pub unsure: Unsure,
}

/// The answer of `grow`. Its purchases are alternatives: any one of them is enough.
#[derive(Clone, Debug)]
pub struct Purchases {
    pub kinds: Vec<Purchase>,
    /// Has every loss that is excused, and all work that is left pending, for any of the kinds.
    pub assurance: Assurance,
}

fn purchase(demand: &Demand<'_>, offer: &MachineOffer) -> Result<Purchase, Refusal> {
    let Demand { cluster, safety, cancel, .. } = *demand;
    let nothing = Purchase {
        like: offer.name(),
        count: None,
        price: None,
        command: None,
        obstacle: None,
        assurance: None,
        unsure: Unsure::default(),
    };
    let order = match demand.smallest_order(offer, u64::MAX) {
        Ok(order) => order,
        Err(obstacle) => return Ok(Purchase { obstacle: Some(obstacle), ..nothing }),
    };
    let commands = demand.commands_with(&order);
    let outcome = cluster.apply_all(&commands, cancel)?;
    let assurance = safety.assurance(&outcome.cluster)?;
    let unsure =
        [&outcome.unsure, &cluster.order_caveat_of_commands(&commands, cancel), &assurance.unsure]
            .into_iter()
            .collect();
    Ok(Purchase {
        count: Some(order.count),
        price: offer.price_of(order.count),
        command: order.command,
        assurance: Some(assurance),
        unsure,
        ..nothing
    })
}

/// One assurance that is true whichever of the purchases is made.
fn combined_assurance(target: Target, purchases: &[Purchase]) -> Assurance {
    let mut is_met = true;
    let mut excused = BTreeMap::new();
    let mut left_pending = BTreeSet::new();
    for assurance in purchases.iter().flat_map(|purchase| &purchase.assurance) {
        is_met &= assurance.is_met;
        excused.extend(assurance.excused.iter().map(|loss| (loss.key(), loss.clone())));
        left_pending.extend(assurance.left_pending.iter().cloned());
    }
    Assurance {
        target,
        is_met,
        excused: excused.into_values().collect(),
        left_pending: left_pending.into_iter().collect(),
        unsure: purchases.iter().map(|purchase| &purchase.unsure).collect(),
    }
}

/// `script` is the coming work, and `likes` selects the nodes and machines that may be copied.
pub fn grow(
    cluster: &Cluster,
    script: &[Command],
    likes: &[Name],
    margin: Margin,
    cancel: &CancelToken,
) -> Result<Purchases, Refusal> {
    let offers = MachineOffer::for_script(cluster, likes, script)?;
    let safety =
        &Safety::new(margin.target(&cluster.settings), cluster, cancel)?.with_purchase(&offers);
    let demand = Demand { cluster, script, safety, cancel };
    let kinds: Vec<_> =
        offers.iter().map(|offer| purchase(&demand, offer)).collect::<Result<_, _>>()?;
    check_cancelled(cancel)?;
    Ok(Purchases { assurance: combined_assurance(safety.target, &kinds), kinds })
}
