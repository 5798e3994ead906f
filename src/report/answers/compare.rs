//! The answer of `compare`: the scenarios side by side, and which to choose.

use serde_json::{Value, json};

use crate::engine::model::caveats::Unsure;
use crate::engine::model::ledger::Resource;
use crate::engine::model::units::{Clock, Fraction, narrow};
use crate::language::quantity::{write_clock, write_duration};
use crate::language::text::{counted, thousands};
use crate::plan::compare::{Comparison, FailureCount, ScenarioSummary};
use crate::plan::forecast::{Forecast, Rate};
use crate::plan::rebalance::fullest;
use crate::report::answers::advice::{date, growth, growth_json, growth_sentence};
use crate::report::answers::fit::{fit_count, unit_size};
use crate::report::answers::replay::{format_wait, likely_cause, mismatch_page, recorded_line};
use crate::report::columns::{Columns, Rows};
use crate::report::figures::{money, percent};
use crate::report::page::{Page, Tone, left, right};
use crate::report::presentation::{ALLOT_WORDS, Words};
use crate::report::values;
use crate::report::view::View;
use crate::report::wording::{attention, safety, unsure};

/// The table is too wide for a terminal, so a page splits it before this column.
const SECOND_HALF: usize = 7;

pub struct CompareView<'a> {
    pub comparison: &'a Comparison,
}

impl<'a> View<'a> for CompareView<'a> {
    fn page(&self) -> Page {
        page(self.comparison)
    }

    fn rows(&self) -> Option<Rows<'a>> {
        Some(rows(self.comparison))
    }

    fn json(&self) -> Value {
        let replay = self.comparison.replay.as_ref();
        let mut json = json!({
            "best": self.comparison.best().map(|best| &best.scenario.name),
            "message": recommendation(self.comparison).map(|(_, text)| text),
            "safety": safety::target_json(self.comparison.target),
            "recorded_mean_wait": replay.and_then(|replay| replay.all.mean_recorded()),
            "likely_cause": replay.and_then(|replay| replay.far_from_record()).map(likely_cause),
        });
        if let Some((summary, rate)) = rates(self.comparison).next() {
            let forecast = &self.comparison.asked.forecast;
            values::merge(&mut json, growth_json(&summary.scenario.cluster, forecast, rate));
        }
        json
    }

    fn unsure(&self) -> Unsure {
        caveats(self.comparison)
    }
}

fn words(comparison: &Comparison) -> &'static Words {
    comparison.summaries.first().map_or(&ALLOT_WORDS, |first| first.scenario.cluster.words())
}

/// The rate of each scenario in which something grows.
fn rates(comparison: &Comparison) -> impl Iterator<Item = (&ScenarioSummary, &Rate)> {
    let summaries = comparison.summaries.iter();
    summaries.filter_map(|summary| Some((summary, &summary.outlook.as_ref()?.rate)))
}

/// Whether the scenario's dates have a star, since its own forecast gives earlier ones.
pub fn is_starred(summary: &ScenarioSummary) -> bool {
    summary.outlook.as_ref().is_some_and(|outlook| outlook.needs_excuses_of_main)
}

fn caveats(comparison: &Comparison) -> Unsure {
    comparison.summaries.iter().map(|summary| &summary.unsure).collect()
}

pub fn page(comparison: &Comparison) -> Page {
    let mut page = match recommendation(comparison) {
        Some((tone, text)) => Page::of_line(tone, text),
        None => Page::of_line(
            Tone::Muted,
            "There is one scenario. `scenario NAME` starts another from here.",
        ),
    };
    for half in rows(comparison).table().split_at(SECOND_HALF) {
        page.table(half);
    }
    page.append(legend(comparison));
    page
}

pub fn rows(comparison: &Comparison) -> Rows<'_> {
    use Resource::{Memory, Threads};
    let forecast = &comparison.asked.forecast;
    let Words { terms, threads, .. } = *words(comparison);
    let best = comparison.best().map(|best| &best.scenario.name);
    let mut columns = Columns::<&ScenarioSummary>::new();
    columns.set_tone(
        move |row| if best == Some(&row.scenario.name) { Tone::Good } else { Tone::Plain },
    );
    columns.add("name", |row| json!(row.scenario.name)).shown_at(1, left("scenario"));
    columns.add("current", |row| json!(row.scenario.is_current));
    columns
        .add("node_count", |row| json!(row.scenario.cluster.nodes.len()))
        .shown_at(2, right(terms.nodes))
        .with_text(|row| thousands(row.scenario.cluster.nodes.len() as u64));
    columns
        .add("price", |row| json!(row.price.map(values::decimal)))
        .shown_at(3, right("an hour"))
        .with_text(|row| hourly_cost(row));
    columns.add("unpriced", |row| json!(row.unpriced));
    columns
        .add("memory", |row| json!(utilisation(row, Memory).to_f64()))
        .shown_at(4, right("memory"))
        .with_text(|row| as_percent(utilisation(row, Memory)));
    columns
        .add("threads", |row| json!(utilisation(row, Threads).to_f64()))
        .shown_at(5, right(threads))
        .with_text(|row| as_percent(utilisation(row, Threads)));
    columns
        .add("fullest", |row| json!(fullest(&row.scenario.cluster).to_f64()))
        .shown_at(6, right("fullest"))
        .with_text(|row| as_percent(fullest(&row.scenario.cluster)));
    columns
        .add("room", |row| json!(row.room.as_ref().and_then(|fit| fit.count)))
        .shown_at(7, right("room"))
        .with_text(|row| row.room.as_ref().map(fit_count).unwrap_or_default());
    columns.add("shortfall", |row| json!(row.shortfall()));
    columns
        .add("node_losses", |row| json!(row.node_losses.harmful))
        .shown_at(8, right(terms.reword("node losses")))
        .with_text(|row| harmful(row.node_losses));
    columns
        .add("zone_losses", |row| json!(row.zone_losses.harmful))
        .shown_at(9, right("zone losses"))
        .with_text(|row| harmful(row.zone_losses));
    columns.add("steps", |row| json!(row.steps().map(|[steps, _]| steps)));
    columns.add("steps_with_moves", |row| json!(row.steps().map(|[_, with_moves]| with_moves)));
    columns
        .add("runs_out", |row| json!(runs_out(forecast, row, Moves::Without).map(write_clock)))
        .shown_at(10, left("runs out"))
        .with_text(|row| runs_out_cell(forecast, row, Moves::Without));
    columns
        .add("runs_out_with_moves", |row| {
            json!(runs_out(forecast, row, Moves::With).map(write_clock))
        })
        .shown_at(11, left("with moves"))
        .with_text(|row| runs_out_cell(forecast, row, Moves::With));
    columns
        .add("mean_wait", |row| json!(row.mean_wait))
        .shown_at(12, right("mean wait"))
        .with_text(|row| row.mean_wait.map(format_wait).unwrap_or_default());
    columns.add("refused", |row| json!(row.scenario.refused_commands));
    columns.add("unsure", |row| unsure::json(&row.unsure));
    columns.add("unsafe_zones", |row| json!(row.unsafe_zones));
    columns.add("growth", |row| {
        json!(row.outlook.as_ref().map(|outlook| outlook.rate.monthly(None, forecast.every)))
    });
    columns.add("needs_excuses_of_main", |row| json!(is_starred(row)));
    columns.add_text_at(13, left(""), |row| problems(row));
    columns.rows(&comparison.summaries)
}

fn utilisation(summary: &ScenarioSummary, resource: Resource) -> Fraction {
    let totals = &summary.scenario.cluster.totals;
    Fraction::new(narrow(totals.used[resource]), narrow(totals.capacity[resource]))
}

fn as_percent(fraction: Fraction) -> String {
    percent(fraction.part.into(), fraction.whole.into())
}

/// A `+` marks a cost that leaves out nodes with no price.
fn hourly_cost(summary: &ScenarioSummary) -> String {
    let mark = if summary.unpriced > 0 { "+" } else { "" };
    summary.price.map(|price| money(price) + mark).unwrap_or_default()
}

/// For example `2 of 8`. Empty if there is nothing to lose.
fn harmful(FailureCount { harmful, total }: FailureCount) -> String {
    if total == 0 {
        String::new()
    } else {
        format!("{} of {}", thousands(harmful), thousands(total))
    }
}

/// Whether a forecast may move work between nodes to make room.
#[derive(Clone, Copy)]
enum Moves {
    Without,
    With,
}

/// When growth stops fitting. `None` if it never does, or if nothing grows.
fn runs_out(forecast: &Forecast, summary: &ScenarioSummary, moves: Moves) -> Option<Clock> {
    let [end, end_with_moves] = summary.outlook.as_ref()?.ends(forecast, &summary.scenario.cluster);
    match moves {
        Moves::Without => end,
        Moves::With => end_with_moves,
    }
}

fn runs_out_cell(forecast: &Forecast, summary: &ScenarioSummary, moves: Moves) -> String {
    let day = match runs_out(forecast, summary, moves) {
        Some(end) => date(forecast, end),
        None if summary.outlook.is_some() => "never".into(),
        None => String::new(),
    };
    if is_starred(summary) { day + "*" } else { day }
}

/// The problems of a scenario that have no column of their own.
fn problems(summary: &ScenarioSummary) -> String {
    let scenario = &summary.scenario;
    let mut problems = Vec::new();
    for (count, noun, state) in [
        (summary.shortfall(), "thing", "without room"),
        (summary.unsafe_zones.len() as u64, "zone", "unsafe to lose"),
        (
            attention::nodes_without_zone(&scenario.cluster),
            scenario.cluster.terms().node,
            "in no zone",
        ),
        (summary.too_wide, "logged job", "too wide"),
        (scenario.refused_commands.len() as u64, "change", "blocked"),
    ] {
        if count > 0 {
            problems.push(format!("{} {state}", counted(count, noun)));
        }
    }
    problems.join(", ")
}

/// Which scenario to choose, and why. `None` if there is only one.
pub fn recommendation(comparison: &Comparison) -> Option<(Tone, String)> {
    let best = comparison.best()?;
    let forecast = &comparison.asked.forecast;
    let horizon = write_duration(forecast.horizon());
    let lasts = comparison.lasts(best);
    let merit = match best.outlook.as_ref().map(|outlook| growth(forecast, &outlook.rate)) {
        None => "is the cheapest".into(),
        Some(growth) if lasts => format!("is the cheapest that lasts {horizon} at {growth}"),
        Some(growth) => format!("lasts longest at {growth}, though not {horizon}"),
    };
    let text = format!(
        "Choose {}: {}it {}{merit}.{}",
        best.scenario.name,
        words(comparison).terms.translate(shortlist(comparison, best)),
        unsure::probably(&best.unsure),
        shorter_wait(comparison, best).unwrap_or_default()
    );
    Some((if lasts { unsure::tone(&best.unsure, Tone::Good) } else { Tone::Warning }, text))
}

/// Names the criterion that ruled other scenarios out before prices were compared, if one did.
fn shortlist(comparison: &Comparison, best: &ScenarioSummary) -> &'static str {
    let all = &comparison.summaries;
    if all.iter().all(|other| other.problems() == best.problems()) {
        ""
    } else if all.iter().any(|other| other.too_wide > best.too_wide) {
        "of those that can run most of the log, "
    } else if best.shortfall() + best.node_losses.harmful > 0 {
        "of those with least waiting and fewest losses that hurt, "
    } else if all.iter().any(|other| other.unsafe_zones.len() > best.unsafe_zones.len()) {
        "of those that survive the loss of any node and are safest if a zone fails, "
    } else {
        "of those that survive the loss of any node, "
    }
}

/// An extra sentence, if the jobs of the log wait less in another scenario than in the best.
fn shorter_wait(comparison: &Comparison, best: &ScenarioSummary) -> Option<String> {
    let wait = best.mean_wait?;
    let rivals = comparison.summaries.iter().filter(|other| other.too_wide <= best.too_wide);
    let waits = rivals.filter_map(|other| Some((&other.scenario.name, other.mean_wait?)));
    let (quickest, shortest) = waits.min_by(|(_, a), (_, b)| a.total_cmp(b))?;
    if shortest >= wait {
        return None;
    }
    Some(format!(
        " Its mean wait is {}, and that of {quickest} {}.",
        format_wait(wait),
        format_wait(shortest)
    ))
}

/// The rate of growth, and the scenarios whose dates need a word more.
fn growth_lines(comparison: &Comparison) -> Page {
    let mut page = Page::default();
    let mut usual = None;
    for (summary, rate) in rates(comparison) {
        let text = growth_sentence(&comparison.asked.forecast, rate);
        match &usual {
            None => page.add_line(Tone::Muted, usual.insert(text).as_str()),
            Some(usual) if *usual == text => {}
            Some(_) => {
                let name = &summary.scenario.name;
                page.add_line(Tone::Warning, format!("Other work grows in {name}. {text}"));
            }
        }
    }
    if comparison.summaries.iter().any(is_starred) {
        page.add_line(
            Tone::Warning,
            "* To compare like with like, this date ignores the losses that already hurt in main. \
             In that scenario `forecast` counts them, and may give an earlier date.",
        );
    }
    page
}

/// The lines under the table, which explain its columns.
pub fn legend(comparison: &Comparison) -> Page {
    let room = match (&comparison.unit, comparison.summaries.first()) {
        (Some((_, unit)), Some(first)) => {
            format!("Room is for more of {}. ", unit_size(&first.scenario.cluster, unit))
        }
        _ => String::new(),
    };
    let terms = words(comparison).terms;
    let meanings =
        format!("Fullest is the fullest {}. {room}Losses are those that would hurt.", terms.node);
    let mut page = Page::of_line(Tone::Muted, meanings);
    page.append(growth_lines(comparison));
    page.append(safety::target_line(comparison.target, &safety::target(terms, comparison.target)));
    page.append(unsure::page(&caveats(comparison)));
    if let Some(replay) = &comparison.replay {
        if let Some(mismatch) = replay.far_from_record() {
            page.append(mismatch_page(mismatch));
        } else if let Some(wait) = replay.all.mean_recorded() {
            page.append(recorded_line(wait));
        }
    }
    page
}
