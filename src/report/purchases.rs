//! The answer of `grow`, for each kind alone.

use serde_json::{Value, json};

use crate::language::text::thousands;
use crate::plan::grow::{Purchase, Purchases};
use crate::plan::purchase::Obstacle;
use crate::report::data::{Rows, decimal, rows};
use crate::report::figures::price;
use crate::report::page::{Page, Table, Tone};
use crate::report::unsure::probably;
use crate::report::{safety, unsure};

fn obstacle(obstacle: &Obstacle) -> String {
    match obstacle {
        Obstacle::Refused(command, refusal) => {
            format!(
                "no number is enough: `{command}` is still refused ({})",
                refusal.code().replace('_', " ")
            )
        }
        Obstacle::Unsafe(breach) => format!("no number is enough: {}", safety::breach(breach)),
        Obstacle::Unknown => "no number was found that is enough".into(),
    }
}

fn how(purchase: &Purchase) -> (Tone, String) {
    match (&purchase.obstacle, &purchase.command) {
        (Some(it), _) => (Tone::Bad, obstacle(it)),
        (None, Some(command)) if purchase.unsure.is_empty() => (Tone::Plain, command.to_string()),
        (None, Some(command)) => (Tone::Unsure, format!("{command}  # probably enough")),
        (None, None) => (
            unsure::tone(&purchase.unsure, Tone::Good),
            format!("it {}fits as it is", probably(&purchase.unsure)),
        ),
    }
}

pub fn page(all: &Purchases) -> Page {
    let (mut page, mut table) =
        (Page::default(), Table::new(&["like", ">nodes", ">price an hour", "how"]));
    for purchase in &all.kinds {
        let (tone, how) = how(purchase);
        let (count, cost) = (
            purchase.count.map_or("-".into(), thousands),
            purchase.price.map(price).unwrap_or_default(),
        );
        table.row(tone, [purchase.like.to_string(), count, cost, how]);
    }
    page.table(table);
    page.append(safety::page(&all.assurance));
    page
}

pub fn json(all: &Purchases) -> Value {
    json!({"safety": safety::json(&all.assurance)})
}

pub fn rows(all: &Purchases) -> Rows<'_> {
    rows!(all.kinds.iter(), |purchase| {}
        "name": purchase.like, "count": purchase.count, "price": purchase.price.map(decimal),
        "command": purchase.command.as_ref().map(ToString::to_string), "unsure": unsure::json(&purchase.unsure),
    )
}
