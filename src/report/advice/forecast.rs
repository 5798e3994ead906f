//! The answer of `forecast`.

use serde_json::json;

use crate::engine::Cluster;
use crate::engine::limits::RESIZES;
use crate::engine::units::{CORE, Clock};
use crate::language::quantity::{write_clock, write_duration};
use crate::language::text::{counted, thousands};
use crate::language::write_percent;
use crate::plan::advice::Advice;
use crate::plan::forecast::{Forecast, Limit, Outlook, Purchase, Trend};
use crate::plan::safety::Breach;
use crate::report::advice::{Worded, clause, count_moves, texts};
use crate::report::chart::{Chart, Column, Steps, round_ticks};
use crate::report::data::{Rows, decimal, rows};
use crate::report::figures::{date_and_time, percent, price};
use crate::report::page::{Page, Tone};
use crate::report::safety;
use crate::report::vocabulary::native;

/// The day; and the time too, if steps are shorter than one.
pub fn date(forecast: &Forecast, clock: Clock) -> String {
    let text = date_and_time(clock);
    if forecast.every < crate::engine::units::DAY {
        text
    } else {
        text.chars().take("2026-01-01".len()).collect()
    }
}

/// `5% every 30d`.
pub fn growth(forecast: &Forecast) -> String {
    format!("{} every {}", write_percent(forecast.growth), write_duration(forecast.every))
}

/// The last step that is drawn or listed.
fn last_step(outlook: &Outlook) -> u64 {
    (outlook.steps_with_moves + outlook.steps_with_moves.div_ceil(5).max(2)).min(RESIZES)
}

/// Its code, and its tone.
fn standing(outlook: &Outlook, step: u64) -> (&'static str, Tone) {
    match step {
        _ if step <= outlook.steps && !outlook.has_run_out => ("fits", Tone::Good),
        _ if step <= outlook.steps_with_moves && !outlook.has_run_out_with_moves => {
            ("with_moves", Tone::Warning)
        }
        _ => ("does_not_fit", Tone::Bad),
    }
}

fn when(cluster: &Cluster, forecast: &Forecast, step: u64) -> Option<Clock> {
    step.checked_sub(1)
        .map_or(Some(Forecast::start(cluster)), |before| forecast.end_of(cluster, before))
}

fn chart(cluster: &Cluster, forecast: &Forecast, outlook: &Outlook, trend: &Trend) -> Chart {
    const WHOLE: u64 = 1000;
    let column = |x| {
        let part = trend.used_after(forecast.growth, x) / trend.capacity.max(1.0);
        Column { x, y: (part.min(2.0) * WHOLE as f64) as u64, tone: standing(outlook, x).1 }
    };
    let columns: Vec<_> = (0..=last_step(outlook)).map(column).collect();
    let top = columns
        .iter()
        .map(|column| column.y)
        .max()
        .unwrap_or(0)
        .clamp(WHOLE, 3 * WHOLE / 2)
        .next_multiple_of(WHOLE / 5);
    let legend = [(Tone::Good, "fits"), (Tone::Warning, "with moves"), (Tone::Bad, "does not fit")];
    Chart::Steps(Steps {
        title: format!("Use of {}, at {}", native(cluster, &trend.resource), growth(forecast)),
        end: last_step(outlook) + 1,
        top,
        scale: [top, top / 2].map(|level| percent(level.into(), WHOLE.into())),
        ticks: round_ticks(last_step(outlook), 6)
            .filter_map(|x| Some((x, date(forecast, when(cluster, forecast, x)?))))
            .collect(),
        line: (WHOLE, "capacity".into()),
        legend: legend
            .into_iter()
            .filter(|(tone, _)| columns.iter().any(|column| column.tone == *tone))
            .collect(),
        columns,
    })
}

/// Its code, and in words.
fn limit(cluster: &Cluster, limit: &Limit) -> (String, String) {
    match limit {
        Limit::Node { work, node, resource } => (
            resource.to_string(),
            format!("{node} runs out of {} for {work}", native(cluster, resource)),
        ),
        Limit::Unsafe(breach @ Breach::Loss(_)) => ("survive".into(), safety::breach(breach)),
        Limit::Unsafe(breach @ Breach::Pending(_)) => ("pending".into(), safety::breach(breach)),
        Limit::Other(refusal) => (refusal.code().into(), clause(cluster, refusal)),
    }
}

fn purchase_safety(purchase: &Purchase) -> Page {
    let (mut page, assurance) = (Page::default(), &purchase.assurance);
    if assurance.target.is_on() {
        page.say(Tone::Plain, format!("With that purchase, {}.", safety::target(assurance.target)));
    }
    page.nest(&safety::excused(assurance));
    page
}

pub fn worded(advice: &Advice, forecast: &Forecast, outlook: &Outlook, likely: &str) -> Worded {
    let (cluster, &Outlook { steps, steps_with_moves, bound, .. }) = (&advice.before, outlook);
    let [end, end_with_moves] = outlook.ends(forecast, cluster);
    let (cause, moves) =
        (outlook.limit.as_ref().map(|it| limit(cluster, it)), count_moves(&advice.plan.commands));
    let (mut details, at) = (
        Page::default(),
        format!("At {} from {}", growth(forecast), date(forecast, Forecast::start(cluster))),
    );
    let (gist, mut headline) = match (end.map(|end| date(forecast, end)), &cause) {
        (_, Some((_, why))) if outlook.has_run_out => {
            ("it has run out".into(), format!("It has run out already: {why}."))
        }
        (_, Some((_, why))) if outlook.fails_already => {
            ("a loss hurts already".into(), format!("There is no room to spare now: {why}."))
        }
        (Some(day), Some((_, why))) => {
            details.say(Tone::Plain, format!("What stops step {}: {why}.", thousands(steps + 1)));
            let when = if steps == 0 {
                "at the first step".into()
            } else {
                format!("after {}", counted(steps, "step"))
            };
            (day.clone(), format!("{at}, it {likely}runs out on {day}, {when}."))
        }
        _ => (
            "not in sight".to_owned(),
            format!("{at}, it {likely}lasts {} or more.", counted(steps, "step")),
        ),
    };
    let later = end_with_moves.filter(|_| end_with_moves != end).map(|end| date(forecast, end));
    let moved = counted(moves, if cluster.system().chooses_nodes() { "eviction" } else { "move" });
    headline.extend(later.iter().map(|day| {
        format!(" With {moved} it lasts until {day}, {} in all.", counted(steps_with_moves, "step"))
    }));
    if end.is_some() && !outlook.has_run_out_with_moves {
        let most = if bound > steps_with_moves {
            format!("Better moves may exist, but none give more than {}.", counted(bound, "step"))
        } else {
            "No moves give more.".into()
        };
        details.say(Tone::Plain, most);
    }
    if let Some(purchase) = &outlook.purchase {
        let cost =
            purchase.price.map(|sum| format!(", for {} an hour", price(sum))).unwrap_or_default();
        let (nodes, moves) = (
            counted(purchase.count, "node"),
            counted(count_moves(&purchase.plan.commands), "move"),
        );
        let until = forecast
            .end_of(cluster, purchase.steps)
            .map(|end| format!(" until {}", date(forecast, end)));
        let (until, like) = (until.unwrap_or_default(), &purchase.like);
        details.say(
            Tone::Heading,
            format!("To last{until}, buy {nodes} like {like}{cost}; it takes {moves}."),
        );
        details.append(purchase_safety(purchase));
    } else if let Some(lasts) = forecast.lasts.map(write_duration) {
        match outlook.lasts(forecast) {
            true => details.say(Tone::Heading, format!("To last {lasts}, buy nothing.")),
            false => {
                details.say(Tone::Warning, format!("No purchase was found that lasts {lasts}."))
            }
        }
    }
    let buy = outlook.purchase.as_ref().map(|it| {
        json!({"like": it.like, "count": it.count, "steps": it.steps, "price": it.price.map(decimal), "commands": texts(&it.plan.commands),
               "safety": safety::json(&it.assurance)})
    });
    let json = json!({
        "steps": steps, "steps_with_moves": steps_with_moves, "bound": bound, "moves": moves,
        "runs_out": end.map(write_clock), "runs_out_with_moves": end_with_moves.map(write_clock),
        "limited_by": cause.map(|(code, _)| code), "buy": buy,
    });
    let gist = later.map_or(gist.clone(), |day| format!("{gist}; with moves, {day}"));
    let chart = outlook
        .trends
        .first()
        .filter(|_| end.is_some())
        .map(|trend| chart(cluster, forecast, outlook, trend));
    Worded {
        gist,
        headline,
        tone: if outlook.fails_already || outlook.has_run_out || !forecast.covers(steps) {
            Tone::Warning
        } else {
            Tone::Good
        },
        details,
        chart,
        json,
    }
}

pub fn rows<'a>(advice: &'a Advice, forecast: &'a Forecast, outlook: &'a Outlook) -> Rows<'a> {
    let trend = |resource: &str| outlook.trends.iter().find(|trend| &*trend.resource == resource);
    let (memory, threads) = (trend("memory"), trend("threads"));
    let used = |trend: Option<&Trend>, step| {
        trend.map(|trend| trend.used_after(forecast.growth, step).round())
    };
    let in_cores = |milli: f64| milli / CORE as f64;
    rows!(0..=last_step(outlook), |step| {}
        "step": step, "time": when(&advice.before, forecast, step).map(write_clock), "result": standing(outlook, step).0,
        "memory_used": used(memory, step).map(|bytes| bytes as u64), "memory_capacity": memory.map(|it| it.capacity as u64),
        "threads_used": used(threads, step).map(in_cores), "threads_capacity": threads.map(|it| in_cores(it.capacity)),
    )
}
