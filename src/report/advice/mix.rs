//! The answer of `grow --mix`.

use serde_json::json;

use crate::engine::Refusal;
use crate::engine::diagnosis::Scope;
use crate::engine::units::Decimal;
use crate::language::text::counted;
use crate::plan::advice::{Advice, Planner};
use crate::plan::mix::Mix;
use crate::plan::purchase::Obstacle;
use crate::report::advice::{Worded, clause};
use crate::report::data::{Rows, decimal, rows};
use crate::report::figures::price;
use crate::report::page::{Page, Tone};
use crate::report::safety;

pub fn worded(advice: &Advice, mix: &Mix, likely: &str) -> Worded {
    let count: u64 = mix.lots.iter().map(|lot| lot.count).sum();
    let lots: Vec<_> = mix
        .lots
        .iter()
        .map(|lot| format!("{} like {}", counted(lot.count, "node"), lot.like))
        .collect();
    let (paid, gist) = (mix.paid(), lots.join(" and "));
    let best = match (mix.price, mix.bound < paid) {
        (Some(_), true) => format!("No mix costs less than {}.", price(mix.bound)),
        (Some(_), false) => "No mix costs less.".into(),
        (None, true) if count > 1 => {
            format!("No fewer than {} would do.", mix.bound.0 / Decimal::SCALE)
        }
        (None, _) => "No fewer would do.".into(),
    };
    let cost = mix.price.map(|sum| format!(", for {} an hour", price(sum))).unwrap_or_default();
    let (gist, headline) = match count {
        0 => ("nothing".into(), format!("It {likely}fits with nothing bought.")),
        _ => (gist, format!("It {likely}fits with {}{cost}. {best}", lots.join(" and "))),
    };
    let gist = match &advice.planner {
        Planner::Mix { script, .. } if script.len() == 1 => format!("{gist}, for `{}`", script[0]),
        _ => gist,
    };
    let by = if mix.price.is_some() { "price" } else { "count" };
    let json = json!({"count": count, "price": mix.price.map(decimal), "bound": decimal(mix.bound), "by": by});
    Worded { gist, headline, tone: Tone::Good, details: Page::default(), chart: None, json }
}

pub fn refused(advice: &Advice, obstacle: &Obstacle) -> Worded {
    let why = match obstacle {
        Obstacle::Refused(command, refusal) => {
            format!("`{command}` is still refused: {}", clause(&advice.before, refusal))
        }
        Obstacle::Unsafe(breach) => safety::breach(breach),
        Obstacle::Unknown => "none was found in which all the work runs".into(),
    };
    let (headline, json) =
        (format!("No mix of these is enough: {why}."), json!({"count": null, "price": null}));
    let mut details = Page::default();
    if let Obstacle::Refused(_, refusal) = obstacle
        && matches!(&**refusal, Refusal::NoCapacity(it) if matches!(it.scope, Scope::InPlace { .. }))
    {
        details.say(
            Tone::Plain,
            "`grow` moves no present work. For work that grows where it stands, ask `forecast --lasts`.",
        );
    }
    Worded { gist: "none is enough".into(), headline, tone: Tone::Bad, details, chart: None, json }
}

pub fn rows(mix: &Mix) -> Rows<'_> {
    rows!(mix.lots.iter(), |lot| {} "name": lot.like, "count": lot.count, "price": lot.price.map(decimal),)
}
