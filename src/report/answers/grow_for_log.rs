//! The answer of `grow --wait`: for each kind of node separately, how many to buy so that the jobs
//! of a log wait no longer than a target.

use serde_json::{Value, json};

use crate::engine::Command;
use crate::engine::model::caveats::Unsure;
use crate::language::text::{counted, thousands};
use crate::plan::replay::{Mismatch, PurchaseForWait};
use crate::report::answers::replay::{format_wait, likely_cause, mismatch_page, recorded_line};
use crate::report::columns::{Columns, Rows};
use crate::report::figures::price;
use crate::report::page::{Page, Tone, left, right};
use crate::report::values;
use crate::report::view::View;
use crate::report::wording::unsure;

pub struct GrowForLogView<'a> {
    pub purchases: &'a [PurchaseForWait],
}

impl GrowForLogView<'_> {
    fn mismatch(&self) -> Option<&Mismatch> {
        self.purchases.iter().find_map(|purchase| purchase.mismatch.as_ref())
    }

    fn recorded_wait(&self) -> Option<f64> {
        self.purchases.iter().find_map(|purchase| purchase.recorded_wait)
    }
}

impl<'a> View<'a> for GrowForLogView<'a> {
    fn page(&self) -> Page {
        let mut page = Page::default();
        page.table(rows(self.purchases).table());
        page.append(unsure::page(&self.unsure()));
        if let Some(mismatch) = self.mismatch() {
            page.append(mismatch_page(mismatch));
        } else if let Some(wait) = self.recorded_wait() {
            page.append(recorded_line(wait));
        }
        page
    }

    fn rows(&self) -> Option<Rows<'a>> {
        Some(rows(self.purchases))
    }

    fn json(&self) -> Value {
        json!({
            "recorded_mean_wait": self.recorded_wait(),
            "likely_cause": self.mismatch().map(likely_cause),
        })
    }

    fn unsure(&self) -> Unsure {
        self.purchases.iter().map(|purchase| &purchase.unsure).collect()
    }

    fn reason(&self) -> Option<&'static str> {
        let is_any_enough = self.purchases.iter().any(|purchase| purchase.count.is_some());
        if is_any_enough { None } else { Some("no_capacity") }
    }
}

fn rows(purchases: &[PurchaseForWait]) -> Rows<'_> {
    let mut columns = Columns::<&PurchaseForWait>::new();
    columns.set_tone(|row| {
        if row.count.is_some() && row.too_wide == 0 {
            unsure::tone(&row.unsure, Tone::Plain)
        } else {
            Tone::Warning
        }
    });
    columns.add("name", |row| json!(row.like)).shown_at(1, left("like"));
    columns
        .add("count", |row| json!(row.count))
        .shown_at(2, right("nodes"))
        .with_text(|row| row.count.map(thousands).unwrap_or_default());
    columns
        .add("price", |row| json!(row.price.map(values::decimal)))
        .shown_at(3, right("price an hour"))
        .with_text(|row| row.price.map(price).unwrap_or_default());
    columns
        .add("command", |row| json!(row.command.as_ref().map(Command::to_string)))
        .shown_at(5, left("how"))
        .with_text(|row| how(row));
    columns
        .add("mean_wait", |row| json!(row.mean_wait))
        .shown_at(4, right("mean wait"))
        .with_text(|row| row.mean_wait.map(format_wait).unwrap_or_default());
    columns
        .add("too_wide", |row| json!(row.too_wide))
        .shown_at(6, left(""))
        .with_text(|row| left_out(row.too_wide));
    columns.add("unsure", |row| unsure::json(&row.unsure));
    columns.rows(purchases)
}

/// The command that adds the nodes, or why there is no such command.
fn how(purchase: &PurchaseForWait) -> String {
    let is_sure = purchase.unsure.is_empty();
    match (purchase.count, &purchase.command) {
        (None, _) => "no number is enough".into(),
        (Some(_), None) if is_sure => "nothing need be bought".into(),
        (Some(_), None) => "none in the replay, which is unsure".into(),
        (Some(_), Some(command)) => command.to_string(),
    }
}

fn left_out(too_wide: u64) -> String {
    if too_wide == 0 {
        String::new()
    } else {
        format!("leaves out {} too wide to run", counted(too_wide, "job"))
    }
}
