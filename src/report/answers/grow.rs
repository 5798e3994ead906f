//! The answer of `grow`: for each kind of node separately, how many to buy so that coming work
//! fits.

use serde_json::{Value, json};

use crate::engine::model::caveats::Unsure;
use crate::engine::{Cluster, Command};
use crate::language::text::thousands;
use crate::plan::grow::{Purchase, Purchases};
use crate::plan::purchase::Obstacle;
use crate::report::columns::{Columns, Rows};
use crate::report::figures::price;
use crate::report::page::{Page, Tone, left, right};
use crate::report::presentation::Terms;
use crate::report::values;
use crate::report::view::View;
use crate::report::wording::notes::Notes;
use crate::report::wording::{safety, unsure};

pub struct GrowView<'a> {
    pub cluster: &'a Cluster,
    pub purchases: &'a Purchases,
}

impl<'a> View<'a> for GrowView<'a> {
    fn page(&self) -> Page {
        let mut page = Page::default();
        page.table(rows(self.cluster.terms(), self.purchases).table());
        page.append(safety::page(self.cluster.terms(), &self.purchases.assurance));
        page.append(unsure::page(&self.unsure()));
        page.append(self.notes().page());
        page
    }

    fn rows(&self) -> Option<Rows<'a>> {
        Some(rows(self.cluster.terms(), self.purchases))
    }

    fn json(&self) -> Value {
        json!({"safety": safety::json(&self.purchases.assurance)})
    }

    fn unsure(&self) -> Unsure {
        self.purchases.assurance.unsure.clone()
    }

    fn reason(&self) -> Option<&'static str> {
        let is_any_enough = self.purchases.kinds.iter().any(|purchase| purchase.count.is_some());
        if is_any_enough { None } else { Some("no_capacity") }
    }

    fn notes(&self) -> Notes {
        let mut notes = Notes::of_cluster(self.cluster);
        for purchase in &self.purchases.kinds {
            notes.add_named(self.cluster, &purchase.like);
        }
        notes
    }
}

fn rows<'a>(terms: &Terms, purchases: &'a Purchases) -> Rows<'a> {
    let mut columns = Columns::<&Purchase>::new();
    columns.set_tone(|purchase| how(purchase).0);
    columns.add("name", |purchase| json!(purchase.like)).shown_at(1, left("like"));
    columns
        .add("count", |purchase| json!(purchase.count))
        .shown_at(2, right(terms.nodes))
        .with_text(|purchase| purchase.count.map_or("-".into(), thousands));
    columns
        .add("price", |purchase| json!(purchase.price.map(values::decimal)))
        .shown_at(3, right("price an hour"))
        .with_text(|purchase| purchase.price.map(price).unwrap_or_default());
    columns
        .add("command", |purchase| json!(purchase.command.as_ref().map(Command::to_string)))
        .shown_at(4, left("how"))
        .with_text(|purchase| how(purchase).1);
    columns.add("unsure", |purchase| unsure::json(&purchase.unsure));
    columns.rows(&purchases.kinds)
}

/// The command that adds the nodes, or why there is no such command.
fn how(purchase: &Purchase) -> (Tone, String) {
    match (&purchase.obstacle, &purchase.command) {
        (Some(obstacle), _) => (Tone::Bad, why_not_enough(obstacle)),
        (None, Some(command)) if purchase.unsure.is_empty() => (Tone::Plain, command.to_string()),
        (None, Some(command)) => (Tone::Unsure, format!("{command}  # probably enough")),
        (None, None) => (
            unsure::tone(&purchase.unsure, Tone::Good),
            format!("it {}fits as it is", unsure::probably(&purchase.unsure)),
        ),
    }
}

fn why_not_enough(obstacle: &Obstacle) -> String {
    match obstacle {
        Obstacle::Refused(command, refusal) => {
            let reason = refusal.code().replace('_', " ");
            format!("no number is enough: `{command}` is still refused ({reason})")
        }
        Obstacle::Unsafe(breach) => format!("no number is enough: {}", safety::breach(breach)),
        Obstacle::Unknown => "no number was found that is enough".into(),
    }
}
