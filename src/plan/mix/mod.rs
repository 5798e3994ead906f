//! The cheapest mix of kinds to buy for what is coming.

mod buyer;

use crate::engine::refusal::Kind;
use crate::engine::units::Decimal;
use crate::engine::{CancelToken, Cluster, Command, Name, Refusal};
use crate::plan::mix::buyer::{Basket, Buyer};
use crate::plan::purchase::{Obstacle, Ware};
use crate::plan::safety::{Assurance, Margin, Safety};
use crate::plan::search::Plan;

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
    /// Per hour. If some kind has none, the fewest nodes are sought instead, and the bound is a
    /// count.
    pub price: Option<Decimal>,
    pub bound: Decimal,
    pub assurance: Assurance,
}

impl Mix {
    /// What the bound is of.
    pub fn paid(&self) -> Decimal {
        self.price.unwrap_or(Decimal::whole(self.lots.iter().map(|lot| lot.count).sum()))
    }
}

type Found = Result<Result<(Plan, Mix), Obstacle>, Refusal>;

/// The plan adds the nodes, and then runs the script.
pub fn mix(
    cluster: &Cluster,
    script: &[Command],
    likes: &[Name],
    margin: Margin,
    cancel: &CancelToken,
) -> Found {
    let mut wares: Vec<Ware> = Vec::new();
    for ware in Ware::all_like(cluster, likes)? {
        wares.extend(wares.iter().all(|other| !other.is_like(&ware)).then_some(ware));
    }
    if wares.is_empty() {
        return Err(Refusal::not_found(Kind::Node, &Name::default()));
    }
    let by_price = wares.iter().all(|ware| ware.spec.price.is_some());
    let safety =
        &Safety::new(margin.target(&cluster.settings), cluster, cancel)?.with_purchase(&wares);
    let buyer = |wares| Buyer { cluster, script, wares, by_price, safety, cancel };
    let (mut best, bound) = match buyer(&wares).run() {
        _ if cancel.is_cancelled() => return Err(Refusal::Cancelled),
        Ok(found) => found,
        Err(obstacle) => return Ok(Err(obstacle)),
    };
    // The search is not exact, and its board does not know every rule, so one kind alone may do
    // better.
    let may_gain =
        |best: &Basket<'_>, alone: &Buyer<'_>| best.paid > bound.max(Decimal(alone.price(0)));
    for alone in wares.chunks(1).map(buyer) {
        if may_gain(&best, &alone) {
            best = alone.without_pins(&best).unwrap_or(best);
        }
    }
    for alone in wares.chunks(1).map(buyer).filter(|_| wares.len() > 1) {
        if may_gain(&best, &alone)
            && let Ok((basket, _)) = alone.run()
            && basket.paid < best.paid
        {
            best = basket;
        }
    }
    let plan = best.course.finish()?;
    let assurance = safety.assurance(&plan.outcome.cluster)?;
    Ok(Ok((
        plan,
        Mix {
            lots: best.lots,
            price: by_price.then_some(best.paid),
            bound: bound.min(best.paid),
            assurance,
        },
    )))
}
