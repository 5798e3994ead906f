//! Counts how many more tasks of each shape each consumer could start.

use crate::console::basics::background::Updater;
use crate::engine::Cluster;
use crate::plan::capabilities::Capability;

/// Sends the running and waiting tasks at once, and then each slower count as it is made.
pub fn count(cluster: &Cluster, updater: &Updater<'_, Vec<Capability>>) {
    let all = Capability::tally(cluster);
    let uncounted = all.clone();
    updater.update(|result| *result = uncounted);
    for (index, capability) in all.iter().enumerate() {
        let Ok(more) = capability.count_more(cluster, updater.cancel) else { return };
        updater.update(move |result| result[index].more = more);
    }
}
