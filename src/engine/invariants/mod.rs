//! The properties that must hold of every cluster after a command. The property tests check them.
//!
//! This folder is a second, slow implementation of the engine's rules, which works everything out
//! from the keys of the cluster. It does not call the code that it checks, and it uses none of the
//! engine's shortcuts: no index, no census and no running sums.

mod allocation;
mod domains;
mod jobs;
mod nodes;
mod queue;
mod quotas;
mod rules;
mod scan;
mod shares;
mod sizes;
mod work;

pub use allocation::slot_by_slot;
pub use queue::check_starts;
pub use scan::{replica_nodes, task_nodes};

use crate::engine::Cluster;

/// Panics if any invariant does not hold.
pub fn check(cluster: &Cluster) {
    nodes::check(cluster);
    quotas::check(cluster);
    domains::check(cluster);
    jobs::check(cluster);
    queue::check(cluster);
    shares::check(cluster);
}
