//! The answer of `grow --mix`: the cheapest mix of several kinds of node that fits the coming work.

use serde_json::json;

use crate::engine::Refusal;
use crate::engine::model::shortage::Candidates;
use crate::engine::model::units::Decimal;
use crate::language::text::counted;
use crate::plan::advice::{Advice, Planner};
use crate::plan::mix::{Lot, Mix};
use crate::plan::purchase::Obstacle;
use crate::report::answers::advice::{PlanDescription, refusal_clause};
use crate::report::columns::{Columns, Rows};
use crate::report::figures::price;
use crate::report::page::{Page, Tone};
use crate::report::values;
use crate::report::wording::safety;

/// Describes the plan. `probably` is "probably " if the plan has caveats, and is otherwise empty.
pub fn describe(advice: &Advice, mix: &Mix, probably: &str) -> PlanDescription {
    let count: u64 = mix.lots.iter().map(|lot| lot.count).sum();
    let (mut summary, headline) = if count == 0 {
        ("nothing".into(), format!("It {probably}fits with nothing bought."))
    } else {
        let node = advice.before.terms().node;
        let lots =
            mix.lots.iter().map(|lot| format!("{} like {}", counted(lot.count, node), lot.like));
        let nodes = lots.collect::<Vec<_>>().join(" and ");
        let cost = mix.price.map(|sum| format!(", for {} an hour", price(sum))).unwrap_or_default();
        let headline = format!("It {probably}fits with {nodes}{cost}. {}", bound(mix, count));
        (nodes, headline)
    };
    if let Planner::Mix { script, .. } = &advice.planner
        && let [command] = &script[..]
    {
        summary += &format!(", for `{command}`");
    }
    let json = json!({
        "count": count,
        "price": mix.price.map(values::decimal),
        "bound": values::decimal(mix.bound),
        "by": if mix.price.is_some() { "price" } else { "count" },
    });
    PlanDescription {
        summary,
        headline,
        tone: Tone::Good,
        details: Page::default(),
        chart: None,
        json,
    }
}

/// Says whether a better mix could exist than this one, which has `count` nodes.
fn bound(mix: &Mix, count: u64) -> String {
    let may_be_beaten = mix.bound < mix.paid();
    match mix.price {
        Some(_) if may_be_beaten => format!("No mix costs less than {}.", price(mix.bound)),
        Some(_) => "No mix costs less.".into(),
        None if may_be_beaten && count > 1 => {
            format!("No fewer than {} would do.", mix.bound.0 / Decimal::SCALE)
        }
        None => "No fewer would do.".into(),
    }
}

/// The answer if no mix of the kinds makes the work fit.
pub fn describe_no_mix(advice: &Advice, obstacle: &Obstacle) -> PlanDescription {
    let why = match obstacle {
        Obstacle::Refused(command, refusal) => {
            format!("`{command}` is still refused: {}", refusal_clause(&advice.before, refusal))
        }
        Obstacle::Unsafe(breach) => safety::breach(breach),
        Obstacle::Unknown => "none was found in which all the work runs".into(),
    };
    let mut details = Page::default();
    if let Obstacle::Refused(_, refusal) = obstacle
        && let Refusal::NoCapacity(shortage) = &**refusal
        && matches!(shortage.scope, Candidates::InPlace { .. })
    {
        details.add_line(
            Tone::Plain,
            "`grow` moves no present work. For work that grows where it stands, ask \
             `forecast --lasts`.",
        );
    }
    PlanDescription {
        summary: "none is enough".into(),
        headline: format!("No mix of these is enough: {why}."),
        tone: Tone::Bad,
        details,
        chart: None,
        json: json!({"count": null, "price": null}),
    }
}

/// A row for each kind of node that is bought.
pub fn rows(mix: &Mix) -> Rows<'_> {
    let mut columns = Columns::<&Lot>::new();
    columns.add("name", |lot| json!(lot.like));
    columns.add("count", |lot| json!(lot.count));
    columns.add("price", |lot| json!(lot.price.map(values::decimal)));
    columns.rows(&mix.lots)
}
