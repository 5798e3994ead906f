//! `show reservations`: which nodes are reserved, and when.

use serde_json::json;

use crate::engine::model::limits::LAST_TIME;
use crate::engine::model::reservation::ReservationSpec;
use crate::engine::model::units::Clock;
use crate::engine::{Cluster, Name};
use crate::language::quantity::{write_clock, write_milli};
use crate::report::columns::{Columns, Rows};
use crate::report::figures::{date_and_time, host_list};
use crate::report::listings::TableView;
use crate::report::page::{Tone, left, right};
use crate::report::values;

struct ReservationRow<'a> {
    name: &'a Name,
    spec: &'a ReservationSpec,
    /// In the cluster's time zone. `None` if the reservation is open at that end.
    from: Option<Clock>,
    to: Option<Clock>,
}

pub fn view(cluster: &Cluster) -> TableView<'_> {
    TableView::new(cluster, rows, "There are no reservations.")
}

pub fn rows(cluster: &Cluster) -> Rows<'_> {
    let mut columns = Columns::<ReservationRow<'_>>::new();
    columns
        .set_tone(|row| if row.spec.to.now <= cluster.now() { Tone::Muted } else { Tone::Plain });
    columns.add("name", |row| json!(row.name)).shown_at(1, left("reservation"));
    columns
        .add("nodes", |row| json!(row.spec.nodes))
        .shown_at(2, left(cluster.terms().nodes))
        .with_text(|row| host_list(&row.spec.nodes));
    columns
        .add("from", |row| json!(row.from.map(write_clock)))
        .shown_at(3, left("from"))
        .with_text(|row| row.from.map(date_and_time).unwrap_or_default());
    columns
        .add("to", |row| json!(row.to.map(write_clock)))
        .shown_at(4, left("to"))
        .with_text(|row| row.to.map(date_and_time).unwrap_or_default());
    columns
        .add("cores", |row| json!(row.spec.cores.map(values::milli)))
        .shown_at(5, right("cores of each"))
        .with_text(|row| row.spec.cores.map(write_milli).unwrap_or_default());
    columns.rows(cluster.catalog.reservations.iter().map(|(name, spec)| ReservationRow {
        name,
        spec,
        from: local_time(cluster, spec.from),
        to: local_time(cluster, spec.to),
    }))
}

/// The first and the last possible time stand for "no beginning" and "no end".
fn local_time(cluster: &Cluster, clock: Clock) -> Option<Clock> {
    let is_stated = (1..LAST_TIME).contains(&clock.now);
    is_stated.then(|| cluster.clock_at(clock.now))
}
