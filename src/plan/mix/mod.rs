//! The cheapest mix of kinds to buy for what is coming.

mod buyer;

use buyer::Buyer;

use super::search::Plan;
use super::shop::Ware;
use super::survive::Margin;
use crate::engine::refusal::Kind;
use crate::engine::units::Decimal;
use crate::engine::{Cluster, Command, Name, Refusal, Watch};

/// Up to these, each kind is also tried alone.
const MOST_KINDS_ALONE: usize = 6;
const MOST_NODES_ALONE: usize = 300;
const MOST_COMING_ALONE: u64 = 32;

/// So many of one kind.
#[derive(Clone, Debug)]
pub struct Lot {
    pub like: Name,
    pub count: u64,
    pub price: Option<Decimal>,
}

#[derive(Clone, Debug)]
pub struct Mix {
    pub lots: Vec<Lot>,
    /// Per hour. If some kind has none, the fewest nodes are sought instead, and the bound is a count.
    pub price: Option<Decimal>,
    pub bound: Decimal,
}

#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant)]
pub enum NoMix {
    /// Whatever is bought.
    Refused(Command, Refusal),
    DoesNotSurvive,
}

impl Mix {
    /// What the bound is of.
    pub fn paid(&self) -> Decimal {
        self.price.unwrap_or(Decimal::whole(self.lots.iter().map(|lot| lot.count).sum()))
    }
}

type Found = Result<Result<(Plan, Mix), Box<NoMix>>, Refusal>;

/// The plan adds the nodes, and then runs the script.
pub fn mix(cluster: &Cluster, script: &[Command], likes: &[Name], margin: Margin, watch: &Watch) -> Found {
    let mut wares: Vec<Ware> = Vec::new();
    for ware in Ware::all_like(cluster, likes)? {
        wares.extend(wares.iter().all(|other| !other.is_like(&ware)).then_some(ware));
    }
    if wares.is_empty() {
        return Err(Refusal::not_found(Kind::Node, &Name::default()));
    }
    let by_price = wares.iter().all(|ware| ware.spec.price.is_some());
    let buy = |wares: &[Ware]| Buyer { cluster, script, wares: wares.to_vec(), by_price, margin, watch }.run();
    let mut best = match buy(&wares)? {
        Ok(found) => found,
        none => return Ok(none),
    };
    // A rule that the board does not know may suit one kind alone better than the mix that it found.
    let residents = |cluster: &Cluster| cluster.work_ids().map(|id| cluster.strength(id).0).sum::<u64>();
    let is_quick = cluster.nodes.len() <= MOST_NODES_ALONE
        && residents(&best.0.outcome.cluster) <= residents(cluster) + MOST_COMING_ALONE;
    for ware in wares.chunks(1).filter(|_| is_quick && (2..=MOST_KINDS_ALONE).contains(&wares.len())) {
        if best.1.paid() > best.1.bound
            && let Ok((plan, mix)) = buy(ware)?
            && mix.paid() < best.1.paid()
        {
            best = (plan, Mix { bound: best.1.bound, ..mix });
        }
    }
    Ok(Ok(best))
}
