//! The warning for a share plan that divides slots which no task could use.

use crate::engine::model::shares::pool::PoolRule;
use crate::engine::{Cluster, Command, Name};
use crate::language::text::thousands;
use crate::report::page::{Page, Tone};

/// The page is empty if the group has no such slots.
pub fn dead_slots(cluster: &Cluster, group_name: &Name) -> Page {
    let Some(group) =
        cluster.groups.get(group_name).filter(|group| group.slots_without_cores() > 0)
    else {
        return Page::default();
    };
    let [dead, pool, usable] =
        [group.slots_without_cores(), group.pool(), group.pools.size(PoolRule::Usable)]
            .map(thousands);
    let warning = format!(
        "Replicas and reservations hold the cores of {dead} of the pool's {pool} slots, so shares \
         may change nothing. `{}` divides only the {usable} that are left.",
        Command::usable_pool(group_name)
    );
    Page::of_line(Tone::Warning, warning)
}
