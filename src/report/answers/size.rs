//! The answer of `size`: the resources that dominant-resource sizing (DRF) would grant one task on
//! each node.

use serde_json::{Value, json};

use crate::engine::Cluster;
use crate::engine::model::caveats::Unsure;
use crate::engine::model::job::drf::Grant;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::ledger::Resource;
use crate::engine::model::node::Node;
use crate::engine::model::spec::Keyword;
use crate::language::quantity::write_milli;
use crate::report::columns::{Columns, Rows};
use crate::report::figures::{blank_zero, blank_zero_size, price, size};
use crate::report::page::{Page, Tone, left, right};
use crate::report::values;
use crate::report::view::View;

pub struct SizeView<'a> {
    pub cluster: &'a Cluster,
    pub spec: &'a JobSpec,
}

struct GrantRow<'a> {
    node: &'a Node,
    /// `None` if the node is too small for the task.
    grant: Option<Grant>,
}

impl GrantRow<'_> {
    fn value(&self, read: fn(&Grant) -> Value) -> Value {
        self.grant.as_ref().map_or(Value::Null, read)
    }

    fn text(&self, read: fn(&Grant) -> String) -> String {
        self.grant.as_ref().map(read).unwrap_or_default()
    }

    fn dominant(&self) -> Option<&'static str> {
        self.grant.as_ref().map(|grant| task_resource(grant.dominant))
    }
}

/// The name of a resource in a task's requests, where threads are called cores.
pub fn task_resource(resource: Resource) -> &'static str {
    if resource == Resource::Threads { "cores" } else { resource.word() }
}

pub fn rows<'a>(cluster: &'a Cluster, spec: &'a JobSpec) -> Rows<'a> {
    let mut columns = Columns::<GrantRow<'_>>::new();
    columns.set_tone(|row| if row.grant.is_some() { Tone::Plain } else { Tone::Muted });
    columns.add("name", |row| json!(row.node.name)).shown_at(1, left(cluster.terms().node));
    columns.add("fits", |row| json!(row.grant.is_some()));
    columns
        .add("factor", |row| row.value(|grant| json!(grant.factor.to_f64())))
        .shown_at(3, right("factor"))
        .with_text(|row| row.text(|grant| format!("{:.3}", grant.factor.to_f64())));
    columns
        .add("dominant", |row| json!(row.dominant()))
        .shown_at(2, left("dominant"))
        .with_text(|row| row.dominant().unwrap_or("too small").into());
    columns
        .add("unit", |row| row.value(|grant| json!(grant.unit)))
        .shown_at(4, right("unit"))
        .with_text(|row| row.text(|grant| size(grant.unit)));
    columns
        .add("cores", |row| row.value(|grant| values::milli(grant.amounts.threads)))
        .shown_at(5, right("cores"))
        .with_text(|row| row.text(|grant| write_milli(grant.amounts.threads)));
    columns
        .add("memory", |row| row.value(|grant| json!(grant.amounts.memory)))
        .shown_at(6, right("memory"))
        .with_text(|row| row.text(|grant| size(grant.amounts.memory)));
    columns
        .add("storage", |row| row.value(|grant| json!(grant.amounts.storage)))
        .shown_at(7, right("storage"))
        .with_text(|row| row.text(|grant| blank_zero_size(grant.amounts.storage)));
    columns
        .add("gpus", |row| row.value(|grant| json!(grant.amounts.gpus)))
        .shown_at(8, right("gpus"))
        .with_text(|row| row.text(|grant| blank_zero(grant.amounts.gpus)));
    columns
        .add("cost", |row| row.value(|grant| json!(grant.cost.map(values::decimal))))
        .shown_at(9, right("cost an hour"))
        .with_text(|row| row.text(|grant| grant.cost.map(price).unwrap_or_default()));
    columns.rows(
        cluster
            .nodes
            .values()
            .map(|node| GrantRow { node, grant: spec.grant(node, &cluster.settings) }),
    )
}

impl<'a> View<'a> for SizeView<'a> {
    fn page(&self) -> Page {
        Page::of_table(
            rows(self.cluster, self.spec).table(),
            &self.cluster.terms().translate("There are no nodes."),
        )
    }

    fn rows(&self) -> Option<Rows<'a>> {
        Some(rows(self.cluster, self.spec))
    }

    fn json(&self) -> Value {
        json!({})
    }

    fn unsure(&self) -> Unsure {
        Unsure::default()
    }
}
