//! `show reservations`.

use serde_json::json;

use crate::engine::units::Clock;
use crate::engine::{Cluster, limits};
use crate::language::quantity::{write_clock, write_milli};
use crate::report::data::{Rows, milli, rows};
use crate::report::figures::{date_and_time, hosts};
use crate::report::page::{Table, Tone};

/// In the cluster's time zone, unless it has no beginning or no end.
fn stated(cluster: &Cluster, clock: Clock) -> Option<Clock> {
    (1..limits::LAST_TIME).contains(&clock.now).then(|| cluster.settings.clock.at(clock.now))
}

pub fn table(cluster: &Cluster) -> Table {
    let mut table = Table::new(&["reservation", "nodes", "from", "to", ">cores of each"]);
    for (name, it) in &cluster.catalog.reservations {
        let [from, to] = [it.from, it.to]
            .map(|clock| stated(cluster, clock).map(date_and_time).unwrap_or_default());
        let nodes = hosts(&it.nodes.iter().map(|node| &**node).collect::<Vec<_>>());
        let tone = if it.to.now <= cluster.now() { Tone::Muted } else { Tone::Plain };
        table.row(
            tone,
            [name.to_string(), nodes, from, to].into_iter().chain(it.cores.map(write_milli)),
        );
    }
    table
}

pub fn rows(cluster: &Cluster) -> Rows<'_> {
    rows!(cluster.catalog.reservations.iter(), |(name, it)| {}
        "name": name, "nodes": it.nodes, "from": stated(cluster, it.from).map(write_clock), "to": stated(cluster, it.to).map(write_clock),
        "cores": it.cores.map(milli),
    )
}
