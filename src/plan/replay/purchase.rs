//! `grow --wait`: for each kind of node, the fewest to buy so that the jobs of a log wait no longer
//! than was asked.

use std::sync::Arc;

use crate::engine::model::units::{Decimal, Seconds};
use crate::engine::{CancelToken, Cluster, Command, Name, Refusal};
use crate::plan::purchase::{MachineOffer, Order, PurchaseSearch, max_new_nodes};
use crate::plan::replay::log::Log;
use crate::plan::replay::replay;
use crate::plan::search::CountRange;
use crate::plan::trial::check_cancelled;

/// The answer for one kind of node.
#[derive(Clone, Debug)]
pub struct PurchaseForWait {
    /// The node or machine that the new nodes copy.
    pub like: Name,
    /// `None` if no number is enough.
    pub count: Option<u64>,
    /// The price of all of them for an hour.
    pub price: Option<Decimal>,
    /// The `node add`, if any nodes are needed.
    pub command: Option<Command>,
    /// The mean wait with the new nodes, in seconds.
    pub mean_wait: Option<f64>,
    /// How many jobs of the log are still too large to run, and so are not in the mean.
    pub too_wide: u64,
}

/// `likes` selects the nodes and machines that may be copied, and `wait` is the longest mean wait
/// that is acceptable.
pub fn grow(
    cluster: &Cluster,
    log: &Arc<Log>,
    likes: &[Name],
    wait: Seconds,
    cancel: &CancelToken,
) -> Result<Vec<PurchaseForWait>, Refusal> {
    let max = (16 * cluster.nodes.len() as u64).max(1000).min(max_new_nodes(cluster));
    let search = PurchaseSearch::new(cluster, CountRange::between(0, max), cancel);
    let mut purchases = Vec::new();
    for offer in MachineOffer::matching(cluster, likes)? {
        let found = search.fewest_with(&offer, |order| {
            let larger = cluster.apply_all(&order.command, cancel).ok()?.cluster;
            let replayed = replay(&larger, log, Some(&offer.spec.group), cancel).ok()?;
            (replayed.all.jobs > 0 && replayed.all.mean() <= wait as f64).then_some(replayed)
        });
        let like = offer.name();
        purchases.push(match found {
            Some((Order { count, command }, replayed)) => PurchaseForWait {
                like,
                count: Some(count),
                price: offer.price_of(count),
                command,
                mean_wait: Some(replayed.all.mean()),
                too_wide: replayed.too_wide,
            },
            None => PurchaseForWait {
                like,
                count: None,
                price: None,
                command: None,
                mean_wait: None,
                too_wide: 0,
            },
        });
    }
    check_cancelled(cancel)?;
    Ok(purchases)
}
