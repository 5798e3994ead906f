//! Slots that a plan divides although no task could use them.

use crate::engine::shares::PoolRule;
use crate::engine::{Cluster, Command, Name};
use crate::language::text::thousands;
use crate::report::page::{Page, Tone};

/// Empty if the group has none.
pub fn dead_slots(cluster: &Cluster, name: &Name) -> Page {
    let mut page = Page::default();
    if let Some(group) = cluster.groups.get(name).filter(|group| group.dead_slots() > 0) {
        let [dead, pool, usable] =
            [group.dead_slots(), group.pool(), group.pools.size(PoolRule::Usable)].map(thousands);
        page.say(
            Tone::Warning,
            format!(
                "Replicas and reservations hold the cores of {dead} of the pool's {pool} slots, so shares may change nothing. \
                 `{}` divides only the {usable} that are left.",
                Command::usable_pool(name)
            ),
        );
    }
    page
}
