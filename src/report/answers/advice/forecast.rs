//! The answer of `forecast`: how long growth fits, what runs out, and what to buy then.

use serde_json::{Value, json};

use crate::engine::model::limits::RESIZES;
use crate::engine::model::spec::Keyword;
use crate::engine::model::units::{CORE, Clock, DAY};
use crate::engine::{Cluster, keywords};
use crate::language::quantity::{write_clock, write_duration};
use crate::language::text::{counted, thousands};
use crate::plan::advice::Advice;
use crate::plan::forecast::{Forecast, GroupOutlook, Limit, Outlook, Pace, Purchase, Rate, Trend};
use crate::plan::safety::Breach;
use crate::report::answers::advice::rate::{self, growth};
use crate::report::answers::advice::{PlanDescription, command_lines, count_moves, refusal_clause};
use crate::report::chart::{Chart, Mark, Step, StepChart, round_ticks};
use crate::report::columns::{Columns, Rows};
use crate::report::figures::{date_and_time, day, percent, price};
use crate::report::page::{Page, Table, Tone, left};
use crate::report::values;
use crate::report::wording::measured::metric_name;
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
    if forecast.every < DAY { date_and_time(clock) } else { day(clock) }
}

/// The time until which a cluster with room for this many steps lasts. An assumed rate grows in
/// steps, so that is when the next is due. Measured use also grows between two steps.
fn lasts_until(cluster: &Cluster, forecast: &Forecast, rate: &Rate, steps: u64) -> Option<Clock> {
    let end = forecast.end_of(cluster, steps)?;
    if rate.measured(None).is_some() { forecast.time_of_step(cluster, steps) } else { Some(end) }
}

/// When the cluster runs out without moves, at a measured rate.
fn measured_headline(
    cluster: &Cluster,
    forecast: &Forecast,
    outlook: &Outlook,
    probably: &str,
) -> String {
    let [end, _] = outlook.ends(forecast, cluster);
    let range = outlook.range_of_ends(forecast, cluster).map(|it| Some(date(forecast, it?)));
    if let (Some(_), [Some(earliest), latest]) = (end, range) {
        let when = match latest {
            Some(latest) => format!("between {earliest} and {latest}"),
            None => format!("on {earliest} at the earliest, and perhaps never"),
        };
        return format!("If requests keep pace, the cluster {probably}runs out {when}.");
    }
    let mut text = match forecast.time_of_step(cluster, outlook.steps) {
        Some(last) if outlook.rate.grows(Pace::Likely) => {
            let day = date(forecast, last);
            format!("If requests keep pace, the cluster {probably}lasts beyond {day}.")
        }
        Some(_) | None => format!("At that trend the cluster {probably}does not run out."),
    };
    if let [Some(earliest), _] = outlook.range_of_ends(forecast, cluster) {
        text += &format!(" At the top of the range it lasts until {}.", date(forecast, earliest));
    }
    text
}

/// Points to `rightsize` if the work uses far less than it requests of the resource that runs out.
fn slack(outlook: &Outlook) -> Page {
    const FAR_LESS: f64 = 0.7;
    match (outlook.trends.first(), outlook.peak_share) {
        (Some(trend), Some(share)) if share < FAR_LESS => Page::of_line(
            Tone::Heading,
            format!(
                "Even at its peak, the measured work uses {:.0}% of the {} that it requests. Try \
                 `rightsize` before you buy.",
                100.0 * share,
                metric_name(trend.metric)
            ),
        ),
        _ => Page::default(),
    }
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
    let start = date(forecast, Forecast::start(cluster));
    let at_rate = format!("At {} from {start}", growth(forecast, &outlook.rate));
    let measured = outlook.rate.measured(None);
    let is_full_today = outlook.has_run_out || outlook.fails_already;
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
            let headline = format!("{at_rate}, it {probably}runs out on {day}, {after}.");
            (day, headline)
        }
        (None, _) | (_, None) => {
            let steps = counted(steps, "step");
            ("not in sight".to_owned(), format!("{at_rate}, it {probably}lasts {steps} or more."))
        }
    };
    if let Some(whole) = measured {
        let opening = rate::opening(cluster, &outlook.rate, whole);
        headline = if is_full_today {
            format!("{headline} {opening}")
        } else {
            if let (Some(_), [Some(earliest), _]) = (end, outlook.range_of_ends(forecast, cluster))
            {
                summary = format!("from {}", date(forecast, earliest));
            }
            format!("{opening} {}", measured_headline(cluster, forecast, outlook, probably))
        };
    }
    if end_with_moves != end {
        let moves = counted(count_moves(&advice.plan.commands), cluster.words().relocation);
        let steps = counted(outlook.steps_with_moves, "step");
        let later = lasts_until(cluster, forecast, &outlook.rate, outlook.steps_with_moves);
        let day = later.map(|later| date(forecast, later));
        headline += &match &day {
            Some(day) if measured.is_some() => format!(" With {moves} it lasts until {day}."),
            Some(day) => format!(" With {moves} it lasts until {day}, {steps} in all."),
            None => format!(" With {moves} no end is in sight."),
        };
        summary += &format!("; with moves, {}", day.as_deref().unwrap_or("no end"));
    }
    // A cluster that is full today is so at any rate.
    if !is_full_today || end_with_moves != end {
        summary += &format!(" ({})", rate::label(&outlook.rate));
    }
    if measured.is_none() {
        headline += " The rate of growth is an assumption.";
    }

    if end.is_some() && !outlook.has_run_out_with_moves {
        details.add_line(Tone::Plain, bound(outlook));
    }
    if end.is_some() {
        details.append(slack(outlook));
    }
    details.append(what_to_buy(cluster, forecast, outlook));
    details.append(by_group(cluster, forecast, outlook));
    if let Some((name, rate)) = &outlook.main_grower {
        let text = format!("Most of the growth is {name}, at {:.0}% a month.", 100.0 * rate);
        details.add_line(Tone::Warning, text);
    }
    details.append(rate::origin(cluster, &outlook.rate));

    let chart = match (outlook.trends.first(), end) {
        (Some(trend), Some(_)) => Some(chart(cluster, forecast, outlook, trend)),
        _ => None,
    };
    let sure_steps = outlook.range.map_or(steps, |range| range.fewest);
    let is_good_news = !is_full_today && outlook.reaches_horizon(forecast, sure_steps);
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
fn by_group(cluster: &Cluster, forecast: &Forecast, outlook: &Outlook) -> Page {
    const MAX_ROWS: usize = 12;
    let groups = &outlook.groups;
    let mut page = Page::default();
    if groups.is_empty() {
        return page;
    }
    let term = cluster.terms().group;
    let mut table = Table::new(&[left(term), left("runs out"), left("because")]);
    for group in groups.iter().take(MAX_ROWS) {
        let end = lasts_until(cluster, forecast, &outlook.rate, group.steps);
        let (day, why) = match end.zip(group.limit.as_ref()) {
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
        (Some(purchase), _) => purchase_page(cluster, forecast, &outlook.rate, purchase),
        (None, Some(lasts)) if outlook.lasts(forecast) => {
            Page::of_line(Tone::Heading, format!("To last {lasts}, buy nothing."))
        }
        (None, Some(lasts)) => {
            Page::of_line(Tone::Warning, format!("No purchase was found that lasts {lasts}."))
        }
        (None, None) => Page::default(),
    }
}

fn purchase_page(cluster: &Cluster, forecast: &Forecast, rate: &Rate, purchase: &Purchase) -> Page {
    let end = lasts_until(cluster, forecast, rate, purchase.steps);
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
    let [earliest, latest] = outlook.range_of_ends(forecast, &advice.before);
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
        "runs_out_earliest": earliest.map(write_clock),
        "runs_out_latest": latest.map(write_clock),
    });
    values::merge(&mut json, rate::growth_json(&advice.before, forecast, &outlook.rate));
    if !outlook.groups.is_empty() {
        let object = |group: &GroupOutlook| {
            json!({
                "name": group.name,
                "growth": outlook.rate.monthly(Some(&group.name), forecast.every),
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
    const STEPS_WITHOUT_GROWTH: u64 = 12;
    if !outlook.rate.grows(Pace::Likely) {
        return STEPS_WITHOUT_GROWTH;
    }
    (outlook.steps_with_moves + outlook.steps_with_moves.div_ceil(5).max(2)).min(RESIZES)
}

/// The use of one resource at each step, as a fraction of its capacity.
fn chart(cluster: &Cluster, forecast: &Forecast, outlook: &Outlook, trend: &Trend) -> Chart {
    /// The height that stands for the whole capacity.
    const WHOLE: u64 = 1000;
    let column = |step| {
        let part = trend.used_after(step) / trend.capacity.max(1.0);
        let y = (part.min(2.0) * WHOLE as f64) as u64;
        Step { x: step, y, tone: StepResult::of(outlook, step).tone() }
    };
    let columns: Vec<_> = (0..=last_step(outlook)).map(column).collect();
    let highest = columns.iter().map(|column| column.y).max().unwrap_or(0);
    let top = highest.clamp(WHOLE, 3 * WHOLE / 2).next_multiple_of(WHOLE / 5);
    let mut legend =
        vec![(Tone::Good, "fits"), (Tone::Warning, "with moves"), (Tone::Bad, "does not fit")];
    legend.retain(|(tone, _)| columns.iter().any(|column| column.tone == *tone));
    let tick = |at| Some(Mark { at, label: date(forecast, forecast.time_of_step(cluster, at)?) });
    let resource = cluster.words().limit(&trend.resource);
    Chart::Steps(StepChart {
        title: format!("Requested {resource}, at {}", growth(forecast, &outlook.rate)),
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
    let used = |trend: &Trend, step| trend.used_after(step).round();
    let mut columns = Columns::<u64>::new();
    columns.add("step", |step| json!(step));
    columns.add("time", |&step| json!(forecast.time_of_step(cluster, step).map(write_clock)));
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
