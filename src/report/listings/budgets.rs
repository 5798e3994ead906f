//! `show budgets`: each disruption budget, and how many evictions it allows.

use serde_json::json;

use crate::engine::model::budgets::Allowance;
use crate::engine::model::labels::Selector;
use crate::engine::{Cluster, Name};
use crate::language::text::thousands;
use crate::report::columns::{Columns, Rows};
use crate::report::listings::TableView;
use crate::report::page::{Tone, left, right};
use crate::report::wording::rules;

struct BudgetRow<'a> {
    name: &'a Name,
    selector: &'a Selector,
    allowance: Allowance,
}

pub fn view(cluster: &Cluster) -> TableView<'_> {
    TableView::new(cluster, rows, "There are no disruption budgets.")
}

pub fn rows(cluster: &Cluster) -> Rows<'_> {
    let mut columns = Columns::<BudgetRow<'_>>::new();
    columns.set_tone(|row| tone(row.allowance));
    columns.add("name", |row| json!(row.name)).shown_at(1, left("budget"));
    columns
        .add("of", |row| json!(row.selector.to_string()))
        .shown_at(2, left("of"))
        .with_text(|row| rules::selected_work(row.selector));
    columns
        .add("ready", |row| json!(row.allowance.ready))
        .shown_at(3, right("ready"))
        .with_text(|row| thousands(row.allowance.ready));
    columns
        .add("keeps", |row| json!(row.allowance.must_stay_ready))
        .shown_at(4, right("keeps"))
        .with_text(|row| row.allowance.must_stay_ready.map_or("all".into(), thousands));
    columns
        .add("may_go", |row| json!(row.allowance.spare()))
        .shown_at(5, right("may go"))
        .with_text(|row| thousands(row.allowance.spare()));
    columns.rows(cluster.catalog.budgets.iter().map(|(name, budget)| BudgetRow {
        name,
        selector: &budget.of,
        allowance: cluster.allowance(budget),
    }))
}

/// Warns of a budget that would block a drain.
fn tone(allowance: Allowance) -> Tone {
    if allowance.spare() == 0 && allowance.ready > 0 { Tone::Warning } else { Tone::Plain }
}
