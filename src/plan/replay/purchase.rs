//! `grow --wait`: for each kind of node, the fewest to buy so that the jobs of a log wait no longer
//! than was asked.

use std::sync::Arc;

use crate::engine::model::caveats::{Caveat, Unsure};
use crate::engine::model::units::{Decimal, Seconds};
use crate::engine::{CancelToken, Cluster, Command, Name, Refusal};
use crate::plan::purchase::{MachineOffer, Order, PurchaseSearch, max_new_nodes};
use crate::plan::replay::log::Log;
use crate::plan::replay::{Mismatch, Replay, replay, replay_unchecked};
use crate::plan::search::CountRange;
use crate::plan::trial::check_cancelled;

/// The answer for one kind of node.
#[derive(Clone, Debug, Default)]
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
    /// The mean wait that the log recorded, in seconds.
    pub recorded_wait: Option<f64>,
    /// The difference between replay and record, if it makes the purchase unsure.
    pub mismatch: Option<Mismatch>,
    pub unsure: Unsure,
}

impl PurchaseForWait {
    /// A small mismatch matters too, if the purchase would miss its `target` with the same error.
    fn check_against_record(&mut self, today: Replay, target: Seconds) {
        self.recorded_wait = today.all.mean_recorded();
        self.unsure = today.unsure();
        self.mismatch = today.mismatch.filter(|mismatch| {
            let misses_target = |wait| mismatch.corrected(wait) > target as f64;
            mismatch.is_far() || self.mean_wait.is_some_and(misses_target)
        });
        if self.mismatch.is_some() {
            self.unsure.note(&today.log.origin.as_str().into(), Caveat::RecordedWaits);
        }
    }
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
            let replayed = replay_unchecked(&larger, log, Some(&offer.spec.group), cancel).ok()?;
            (replayed.all.jobs > 0 && replayed.all.mean() <= wait as f64).then_some(replayed)
        });
        let mut purchase = PurchaseForWait { like: offer.name(), ..PurchaseForWait::default() };
        if let Some((Order { count, command }, replayed)) = found {
            purchase.count = Some(count);
            purchase.price = offer.price_of(count);
            purchase.command = command;
            purchase.mean_wait = Some(replayed.all.mean());
            purchase.too_wide = replayed.too_wide;
        }
        let group = Some(&offer.spec.group).filter(|&group| cluster.groups.contains_key(group));
        if let Ok(today) = replay(cluster, log, group, cancel) {
            purchase.check_against_record(today, wait);
        }
        purchases.push(purchase);
    }
    check_cancelled(cancel)?;
    Ok(purchases)
}
