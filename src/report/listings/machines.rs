//! `show machines`: the kinds of node that could be bought.

use serde_json::json;

use crate::engine::model::node::NodeSpec;
use crate::engine::{Cluster, Name};
use crate::language::quantity::write_milli;
use crate::report::columns::{Columns, Rows};
use crate::report::figures::{blank_zero, blank_zero_size, price, size};
use crate::report::listings::TableView;
use crate::report::page::{left, right};
use crate::report::values;

pub fn view(cluster: &Cluster) -> TableView<'_> {
    TableView::new(cluster, rows, "There are no machines.")
}

pub fn rows(cluster: &Cluster) -> Rows<'_> {
    let mut columns = Columns::<(&Name, &NodeSpec)>::new();
    columns.add("name", |(name, _)| json!(name)).shown_at(1, left("machine"));
    columns
        .add("cores", |(_, spec)| values::milli(spec.cores))
        .shown_at(2, right("cores"))
        .with_text(|(_, spec)| write_milli(spec.cores))
        .pane_heading(right(cluster.words().cores));
    columns
        .add("memory", |(_, spec)| json!(spec.memory))
        .shown_at(3, right("memory"))
        .with_text(|(_, spec)| size(spec.memory));
    columns
        .add("gpus", |(_, spec)| json!(spec.gpus))
        .shown_at(4, right("GPUs"))
        .with_text(|(_, spec)| blank_zero(spec.gpus));
    columns
        .add("storage", |(_, spec)| json!(spec.storage))
        .shown_at(5, right("storage"))
        .with_text(|(_, spec)| blank_zero_size(spec.storage));
    columns
        .add("price", |(_, spec)| json!(spec.price.map(values::decimal)))
        .shown_at(6, right("an hour"))
        .with_text(|(_, spec)| spec.price.map(price).unwrap_or_default());
    columns.add("group", |(_, spec)| json!(spec.group));
    columns.add("zone", |(_, spec)| json!(spec.zone));
    columns.rows(&cluster.catalog.machines)
}
