//! The answer of `forecast`: how long growth fits, what runs out, and what to buy then.

use serde_json::{Value, json};

use crate::engine::model::limits::RESIZES;
use crate::engine::model::spec::Keyword;
use crate::engine::model::units::{CORE, Clock, DAY};
use crate::engine::{Cluster, keywords};
use crate::language::quantity::{write_clock, write_duration};
use crate::language::text::{counted, thousands};
use crate::language::write_percent;
use crate::plan::advice::Advice;
use crate::plan::forecast::{Forecast, GroupOutlook, Limit, Outlook, Purchase, Trend};
use crate::plan::safety::Breach;
use crate::report::answers::advice::{PlanDescription, command_lines, count_moves, refusal_clause};
use crate::report::chart::{Chart, Mark, Step, StepChart, round_ticks};
use crate::report::columns::{Columns, Rows};
use crate::report::figures::{date_and_time, percent, price};
use crate::report::page::{Page, Table, Tone, left};
use crate::report::values;
use crate::report::wording::safety;

keywords!(
    /// Whether the work fits after some steps of growth.
    StepResult { Fits = "fits", WithMoves = "with_moves", DoesNotFit = "does_not_fit" }
);

impl StepResult {
    fn of(outlook: &Outlook, step: u64) -> Self {
        if step <= outlook.steps && !outlook.has_run_out {
            Self::Fits
        } else if step <= outlook.steps_with_moves && !outlook.has_run_out_with_moves {
            Self::WithMoves
        } else {
            Self::DoesNotFit
        }
    }

    fn tone(self) -> Tone {
        match self {
            Self::Fits => Tone::Good,
            Self::WithMoves => Tone::Warning,
            Self::DoesNotFit => Tone::Bad,
        }
    }
}

/// The day, followed by the time if the forecast's steps are shorter than a day.
pub fn date(forecast: &Forecast, clock: Clock) -> String {
    let text = date_and_time(clock);
    if forecast.every < DAY { text } else { text.chars().take("2026-01-01".len()).collect() }
}

/// For example `5% every 30d`.
pub fn growth(forecast: &Forecast) -> String {
    format!("{} every {}", write_percent(forecast.growth), write_duration(forecast.every))
}

/// Describes the forecast. `probably` is "probably " if it has caveats, and is otherwise empty.
pub fn describe(
    advice: &Advice,
    forecast: &Forecast,
    outlook: &Outlook,
    probably: &str,
) -> PlanDescription {
    let cluster = &advice.before;
    let steps = outlook.steps;
    let [end, end_with_moves] = outlook.ends(forecast, cluster);
    let limit = outlook.limit.as_ref().map(|limit| describe_limit(cluster, limit));
    let rate = format!("At {} from {}", growth(forecast), date(forecast, Forecast::start(cluster)));
    let mut details = Page::default();

    let (mut summary, mut headline) = match (end, limit) {
        (_, Some(why)) if outlook.has_run_out => {
            ("it has run out".into(), format!("It has run out already: {why}."))
        }
        (_, Some(why)) if outlook.fails_already => {
            ("a loss hurts already".into(), format!("There is no room to spare now: {why}."))
        }
        (Some(end), Some(why)) => {
            details
                .add_line(Tone::Plain, format!("What stops step {}: {why}.", thousands(steps + 1)));
            let day = date(forecast, end);
            let after = if steps == 0 {
                "at the first step".into()
            } else {
                format!("after {}", counted(steps, "step"))
            };
            let headline = format!("{rate}, it {probably}runs out on {day}, {after}.");
            (day, headline)
        }
        (None, _) | (_, None) => {
            let steps = counted(steps, "step");
            ("not in sight".to_owned(), format!("{rate}, it {probably}lasts {steps} or more."))
        }
    };
    if let Some(later) = end_with_moves
        && end_with_moves != end
    {
        let day = date(forecast, later);
        let moves = counted(count_moves(&advice.plan.commands), cluster.words().relocation);
        let steps = counted(outlook.steps_with_moves, "step");
        headline += &format!(" With {moves} it lasts until {day}, {steps} in all.");
        summary += &format!("; with moves, {day}");
    }

    if end.is_some() && !outlook.has_run_out_with_moves {
        details.add_line(Tone::Plain, bound(outlook));
    }
    details.append(what_to_buy(cluster, forecast, outlook));
    details.append(by_group(cluster, forecast, &outlook.groups));

    let chart = match (outlook.trends.first(), end) {
        (Some(trend), Some(_)) => Some(chart(cluster, forecast, outlook, trend)),
        _ => None,
    };
    let is_good_news = !outlook.fails_already && !outlook.has_run_out && forecast.covers(steps);
    let tone = if is_good_news { Tone::Good } else { Tone::Warning };
    PlanDescription {
        summary,
        headline,
        tone,
        details,
        chart,
        json: json(advice, forecast, outlook),
    }
}

/// When each group runs out by itself, without moves.
fn by_group(cluster: &Cluster, forecast: &Forecast, groups: &[GroupOutlook]) -> Page {
    const MAX_ROWS: usize = 12;
    let mut page = Page::default();
    if groups.is_empty() {
        return page;
    }
    let term = cluster.terms().group;
    let mut table = Table::new(&[left(term), left("runs out"), left("because")]);
    for group in groups.iter().take(MAX_ROWS) {
        let (day, why) = match forecast.end_of(cluster, group.steps).zip(group.limit.as_ref()) {
            Some((end, limit)) => (date(forecast, end), describe_limit(cluster, limit)),
            None => ("not in sight".into(), String::new()),
        };
        table.row(Tone::Plain, vec![group.name.to_string(), day, why]);
    }
    page.table(table);
    page.and_more(groups.len().saturating_sub(MAX_ROWS));
    page.add_line(
        Tone::Muted,
        format!("`forecast --group NAME` gives the moves and the purchase for one {term}."),
    );
    page
}

/// Says whether other moves could make the capacity last longer.
fn bound(outlook: &Outlook) -> String {
    if outlook.bound > outlook.steps_with_moves {
        format!(
            "Better moves may exist, but none give more than {}.",
            counted(outlook.bound, "step")
        )
    } else {
        "No moves give more.".into()
    }
}

fn describe_limit(cluster: &Cluster, limit: &Limit) -> String {
    match limit {
        Limit::Node { work, node, resource } => {
            format!("{node} runs out of {} for {work}", cluster.words().limit(resource))
        }
        Limit::Unsafe(breach) => safety::breach(breach),
        Limit::Other(refusal) => refusal_clause(cluster, refusal),
    }
}

fn limit_code(limit: &Limit) -> &str {
    match limit {
        Limit::Node { resource, .. } => resource,
        Limit::Unsafe(Breach::Loss(_)) => "survive",
        Limit::Unsafe(Breach::Pending(_)) => "pending",
        Limit::Other(refusal) => refusal.code(),
    }
}

fn what_to_buy(cluster: &Cluster, forecast: &Forecast, outlook: &Outlook) -> Page {
    match (&outlook.purchase, forecast.lasts.map(write_duration)) {
        (Some(purchase), _) => purchase_page(cluster, forecast, purchase),
        (None, Some(lasts)) if outlook.lasts(forecast) => {
            Page::of_line(Tone::Heading, format!("To last {lasts}, buy nothing."))
        }
        (None, Some(lasts)) => {
            Page::of_line(Tone::Warning, format!("No purchase was found that lasts {lasts}."))
        }
        (None, None) => Page::default(),
    }
}

fn purchase_page(cluster: &Cluster, forecast: &Forecast, purchase: &Purchase) -> Page {
    let end = forecast.end_of(cluster, purchase.steps);
    let until = end.map(|end| format!(" until {}", date(forecast, end))).unwrap_or_default();
    let nodes = format!("{} like {}", counted(purchase.count, cluster.terms().node), purchase.like);
    let cost =
        purchase.price.map(|sum| format!(", for {} an hour", price(sum))).unwrap_or_default();
    let moves = counted(count_moves(&purchase.plan.commands), "move");
    let mut page = Page::of_line(
        Tone::Heading,
        format!("To last{until}, buy {nodes}{cost}; it takes {moves}."),
    );
    let assurance = &purchase.assurance;
    if assurance.target.is_on() {
        page.add_line(
            Tone::Plain,
            format!("With that purchase, {}.", safety::target(cluster.terms(), assurance.target)),
        );
    }
    page.nest(&safety::excused(cluster.terms(), assurance));
    page
}

fn json(advice: &Advice, forecast: &Forecast, outlook: &Outlook) -> Value {
    let [end, end_with_moves] = outlook.ends(forecast, &advice.before);
    let buy = outlook.purchase.as_ref().map(|purchase| {
        json!({
            "like": purchase.like,
            "count": purchase.count,
            "steps": purchase.steps,
            "price": purchase.price.map(values::decimal),
            "commands": command_lines(&purchase.plan.commands),
            "safety": safety::json(&purchase.assurance),
        })
    });
    let mut json = json!({
        "steps": outlook.steps,
        "steps_with_moves": outlook.steps_with_moves,
        "bound": outlook.bound,
        "moves": count_moves(&advice.plan.commands),
        "runs_out": end.map(write_clock),
        "runs_out_with_moves": end_with_moves.map(write_clock),
        "limited_by": outlook.limit.as_ref().map(limit_code),
        "buy": buy,
    });
    if !outlook.groups.is_empty() {
        let object = |group: &GroupOutlook| {
            json!({
                "name": group.name,
                "steps": group.steps,
                "runs_out": forecast.end_of(&advice.before, group.steps).map(write_clock),
                "limited_by": group.limit.as_ref().map(limit_code),
            })
        };
        json["groups"] = outlook.groups.iter().map(object).collect();
    }
    json
}

/// The chart and the rows go a little beyond the last step that fits.
fn last_step(outlook: &Outlook) -> u64 {
    (outlook.steps_with_moves + outlook.steps_with_moves.div_ceil(5).max(2)).min(RESIZES)
}

/// The time at which a step of growth happens. Step 0 is the start of the forecast.
fn time_of_step(cluster: &Cluster, forecast: &Forecast, step: u64) -> Option<Clock> {
    match step {
        0 => Some(Forecast::start(cluster)),
        _ => forecast.end_of(cluster, step - 1),
    }
}

/// The use of one resource at each step, as a fraction of its capacity.
fn chart(cluster: &Cluster, forecast: &Forecast, outlook: &Outlook, trend: &Trend) -> Chart {
    /// The height that stands for the whole capacity.
    const WHOLE: u64 = 1000;
    let column = |step| {
        let part = trend.used_after(forecast.growth, step) / trend.capacity.max(1.0);
        let y = (part.min(2.0) * WHOLE as f64) as u64;
        Step { x: step, y, tone: StepResult::of(outlook, step).tone() }
    };
    let columns: Vec<_> = (0..=last_step(outlook)).map(column).collect();
    let highest = columns.iter().map(|column| column.y).max().unwrap_or(0);
    let top = highest.clamp(WHOLE, 3 * WHOLE / 2).next_multiple_of(WHOLE / 5);
    let mut legend =
        vec![(Tone::Good, "fits"), (Tone::Warning, "with moves"), (Tone::Bad, "does not fit")];
    legend.retain(|(tone, _)| columns.iter().any(|column| column.tone == *tone));
    let tick = |at| Some(Mark { at, label: date(forecast, time_of_step(cluster, forecast, at)?) });
    let resource = cluster.words().limit(&trend.resource);
    Chart::Steps(StepChart {
        title: format!("Use of {resource}, at {}", growth(forecast)),
        columns,
        end: last_step(outlook) + 1,
        top,
        scale: [top, top / 2].map(|level| percent(level.into(), WHOLE.into())),
        ticks: round_ticks(last_step(outlook), 6).filter_map(tick).collect(),
        line: Mark { at: WHOLE, label: "capacity".into() },
        legend,
    })
}

/// A row for each step of growth.
pub fn rows<'a>(cluster: &'a Cluster, forecast: &'a Forecast, outlook: &'a Outlook) -> Rows<'a> {
    let trend_of =
        |resource: &str| outlook.trends.iter().find(|trend| &*trend.resource == resource);
    let memory = trend_of("memory");
    let threads = trend_of("threads");
    let used = |trend: &Trend, step| trend.used_after(forecast.growth, step).round();
    let mut columns = Columns::<u64>::new();
    columns.add("step", |step| json!(step));
    columns.add("time", |&step| json!(time_of_step(cluster, forecast, step).map(write_clock)));
    columns.add("result", |&step| json!(StepResult::of(outlook, step).word()));
    columns.add("memory_used", move |&step| json!(memory.map(|trend| used(trend, step) as u64)));
    columns.add("memory_capacity", move |_| json!(memory.map(|trend| trend.capacity as u64)));
    columns.add("threads_used", move |&step| {
        json!(threads.map(|trend| used(trend, step) / CORE as f64))
    });
    columns
        .add("threads_capacity", move |_| json!(threads.map(|trend| trend.capacity / CORE as f64)));
    columns.rows(0..=last_step(outlook))
}
