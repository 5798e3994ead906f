//! The answer of `roll`: the waves in which every node can be taken out and brought back, or the
//! node that makes this impossible.

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use crate::engine::Name;
use crate::engine::model::hostlist::compress;
use crate::engine::model::units::Seconds;
use crate::language::quantity::write_duration;
use crate::language::quote;
use crate::language::text::{counted, printable, thousands, truncated_list};
use crate::plan::advice::{Advice, Planner};
use crate::plan::roll::{Blocked, Blocker, LeftOut, MAX_SPARES, Roll, Schedule, Wave};
use crate::plan::safety::Level;
use crate::report::answers::advice::{PlanDescription, command_lines, refusal_clause};
use crate::report::answers::refused::FIXES_HEADING;
use crate::report::chart::{Chart, Timeline, TimelineWave};
use crate::report::columns::{Columns, Rows};
use crate::report::figures::{host_list, hosts};
use crate::report::page::{Page, Tone, left, right};
use crate::report::presentation::Terms;
use crate::report::wording::node_causes::Detail;
use crate::report::wording::{refusal, safety};

/// A page lists at most this many waves, and this many reasons for leaving nodes out.
const MAX_WAVES: usize = 30;
const MAX_REASONS: usize = 4;

/// Describes the plan. `probably` is "probably " if the plan has caveats, and is otherwise empty.
pub fn describe(
    terms: &Terms,
    roll: &Roll,
    schedule: &Schedule,
    probably: &str,
) -> PlanDescription {
    let waves = &schedule.waves;
    let duration = roll.ends(waves).last().unwrap_or(0);
    let wave_count = counted(waves.len() as u64, "wave");
    let total_time = elapsed(duration);
    let headline = if waves.is_empty() {
        terms.translate("There is no node to take out.").into()
    } else {
        let nodes = counted(waves.iter().map(|wave| wave.nodes.len() as u64).sum(), terms.node);
        format!(
            "{nodes} can {probably}be taken out and brought back in {wave_count}, and {total_time} \
             in all. {}",
            bound(schedule)
        )
    };
    let mut details = warnings(terms, schedule);
    details.table(rows(terms, roll, schedule).table_of_first(MAX_WAVES));
    details.and_more(waves.len().saturating_sub(MAX_WAVES));
    PlanDescription {
        summary: format!("{wave_count}, {total_time}"),
        headline,
        tone: Tone::Good,
        details,
        chart: if waves.is_empty() { None } else { Some(chart(roll, schedule, duration)) },
        json: json(schedule, duration),
    }
}

/// The time since the roll began.
fn elapsed(seconds: Seconds) -> String {
    if seconds == 0 { "0m".into() } else { write_duration(seconds) }
}

/// Says whether a shorter schedule could exist.
fn bound(schedule: &Schedule) -> String {
    if schedule.waves.iter().any(|wave| wave.waits > 0) {
        "A wave waits for its jobs to end; those that start meanwhile are not counted.".into()
    } else if schedule.bound < schedule.waves.len() as u64 {
        format!("No schedule has fewer than {}.", counted(schedule.bound, "wave"))
    } else {
        "No fewer would do.".into()
    }
}

/// The safety guarantee of the schedule, as part of a sentence.
pub fn promise(terms: &Terms, schedule: &Schedule) -> String {
    let mut target = schedule.assurance.target;
    if target.zones == Level::AsToday {
        target.zones = Level::Off;
    }
    let mut parts = Vec::new();
    if schedule.one_zone {
        parts.push("a wave stays in one zone".to_owned());
    }
    if target.is_on() {
        parts.push(format!("while a wave is out {}", safety::target(terms, target)));
    }
    if parts.is_empty() { safety::target(terms, target) } else { parts.join(", and ") }
}

/// Why a node is in no wave: the code for JSON, and the message for the user.
fn why_left_out(reason: &LeftOut) -> (&'static str, String) {
    match reason {
        LeftOut::Down => ("down", "being down".into()),
        LeftOut::Quorum(other) => {
            ("quorum", format!("since etcd could lose its quorum while {other} is out too"))
        }
        LeftOut::NoRoom => (
            "no_room",
            "since its VMs have nowhere to go (`roll HOST` says what would help)".into(),
        ),
        LeftOut::Protected => ("protected", "being protected".into()),
        LeftOut::Exempt => ("exempt", "being exempt from disruption".into()),
        LeftOut::HoldsProtected(work) => ("holds_protected", format!("since {work} is protected")),
    }
}

/// The work that is missing a replica during some wave.
fn short_of_replicas(schedule: &Schedule) -> Vec<Name> {
    let names: IndexSet<_> = schedule.waves.iter().flat_map(|wave| wave.short.clone()).collect();
    names.into_iter().collect()
}

/// The risks and costs of the schedule, and the nodes that it leaves out.
fn warnings(terms: &Terms, schedule: &Schedule) -> Page {
    let mut page = Page::default();
    let mut warn = |text: String| page.add_line(Tone::Warning, text);
    let exposed: Vec<_> = schedule
        .waves
        .iter()
        .filter_map(|wave| Some((&*wave.nodes[0], wave.exposed.as_ref()?)))
        .collect();
    if let Some((first, loss)) = exposed.first() {
        let names: Vec<_> = exposed.iter().map(|&(node, _)| node).collect();
        warn(format!(
            "One at a time, with no room for another loss: {}. While {first} is out, {}.",
            hosts(&names),
            safety::harm(loss)
        ));
    }
    if schedule.lacks_load {
        warn(
            terms.translate("One at a time, since what runs on the nodes is unknown; --at-once allows more.").into(),
        );
    }
    if let Some(loss) = &schedule.gives_up {
        let harm = safety::harm(loss);
        warn(format!("The work cannot be moved back after the last wave, and then {harm}."));
    }
    let short = if schedule.migrates_live {
        "One VM short on the way, as a service keeps its VMs on separate hosts"
    } else {
        "Short of replicas on the way, as its budget allows"
    };
    for (names, prefix) in [
        (&short_of_replicas(schedule), short),
        (&schedule.restarts, "Restarts on the way, having one replica or being no service"),
        (&schedule.overruled, "Asks to be left alone, but is taken out since it was named"),
        (&schedule.disturbs, "Protected, but disturbed since its node was named"),
    ] {
        if !names.is_empty() {
            warn(format!("{}: {}.", terms.translate(prefix), truncated_list(names, 6)));
        }
    }
    let mut nodes_by_reason = IndexMap::<_, Vec<_>>::new();
    for (name, reason) in &schedule.left_out {
        let (_, text) = why_left_out(reason);
        nodes_by_reason.entry(text).or_default().push(name);
    }
    for (why, names) in nodes_by_reason.iter().take(MAX_REASONS) {
        warn(format!("Left out, {why}: {}.", truncated_list(names, 6)));
    }
    let others: Vec<_> = nodes_by_reason.values().skip(MAX_REASONS).flatten().collect();
    if !others.is_empty() {
        warn(format!(
            "Left out for other reasons, which --json gives: {}.",
            truncated_list(others, 6)
        ));
    }
    page
}

struct WaveRow<'a> {
    /// Counted from 1.
    number: u64,
    starts_after: Seconds,
    wave: &'a Wave,
}

fn wave_rows<'a>(roll: &'a Roll, schedule: &'a Schedule) -> impl Iterator<Item = WaveRow<'a>> {
    let starts = [0].into_iter().chain(roll.ends(&schedule.waves));
    let numbered = (1..).zip(&schedule.waves).zip(starts);
    numbered.map(|((number, wave), starts_after)| WaveRow { number, starts_after, wave })
}

pub fn rows<'a>(terms: &Terms, roll: &'a Roll, schedule: &'a Schedule) -> Rows<'a> {
    let mut columns = Columns::<WaveRow<'_>>::new();
    columns.add("wave", |row| json!(row.number)).shown_at(1, right("wave"));
    columns
        .add("starts_after", |row| json!(row.starts_after))
        .shown_at(2, right("after"))
        .with_text(|row| elapsed(row.starts_after));
    columns
        .add("nodes", |row| json!(row.wave.nodes))
        .shown_at(4, left(terms.nodes))
        .with_text(|row| host_list(&row.wave.nodes));
    columns
        .add("moves", |row| json!(row.wave.moved))
        .shown_at(3, right("moves"))
        .with_text(|row| thousands(row.wave.moved));
    columns.add("exposed_to", |row| json!(row.wave.exposed.as_ref().map(|loss| &loss.name)));
    columns.rows(wave_rows(roll, schedule))
}

fn chart(roll: &Roll, schedule: &Schedule, duration: Seconds) -> Chart {
    let waves = wave_rows(roll, schedule).map(|row| TimelineWave {
        start: elapsed(row.starts_after),
        nodes: host_list(&row.wave.nodes),
    });
    Chart::Timeline(Timeline {
        title: format!("Waves of {}", write_duration(roll.takes)),
        waves: waves.collect(),
        end: elapsed(duration),
    })
}

fn json(schedule: &Schedule, duration: Seconds) -> Value {
    let waves: Vec<_> = schedule.waves.iter().map(|wave| &wave.nodes).collect();
    let left_out: Vec<_> = schedule.left_out.iter().map(|(name, _)| name).collect();
    let mut left_out_by = json!({});
    for (name, reason) in &schedule.left_out {
        let (code, _) = why_left_out(reason);
        left_out_by[&**name] = json!(code);
    }
    json!({
        "waves": waves,
        "bound": schedule.bound,
        "duration": duration,
        "restarts": schedule.restarts,
        "left_out": left_out,
        "left_out_by": left_out_by,
        "short": short_of_replicas(schedule),
        "hurts_after": schedule.gives_up.as_ref().map(safety::loss_json),
    })
}

/// The answer if some node cannot be taken out even alone.
pub fn blocked(advice: &Advice, blocked: &Blocked) -> PlanDescription {
    let Blocked { node, blocker, others, spares, .. } = blocked;
    let (why, mut details) = match blocker {
        Blocker::Refused(refusal) => (
            format!("emptied, even alone: {}", refusal_clause(&advice.before, refusal)),
            refusal::details(refusal, Detail::Brief),
        ),
        Blocker::Unsafe(loss) => {
            (format!("taken out safely, even alone: {}", safety::harm(loss)), Page::default())
        }
    };
    let terms = advice.before.terms();
    let spare_count = spares.as_ref().map(|spares| spares.len() as u64);
    let mut summary = format!("{node} blocks it");
    let remedy = match spare_count {
        Some(count) => {
            let spares = counted(count, &terms.translate("spare node"));
            summary += &format!("; needs {spares}");
            format!("{spares} would do.")
        }
        None if blocker.is_about_room() => {
            format!("No cure was found with up to {MAX_SPARES} spare {}.", terms.nodes)
        }
        None => terms.translate("Spare nodes alone would not do.").into(),
    };
    if !others.is_empty() {
        details.add_line(
            Tone::Warning,
            format!("Nor can these be taken out: {}.", truncated_list(others, 8)),
        );
    }
    details.append(alternatives(advice, blocked));
    let json = json!({
        "waves": null,
        "blocked_by": node,
        "also_blocked": others,
        "spare": spare_count,
        "spare_commands": spares.as_deref().map(command_lines),
    });
    let headline = format!("{node} cannot be {why}. {remedy}");
    PlanDescription { summary, headline, tone: Tone::Bad, details, chart: None, json }
}

/// The commands that would work: adding spare nodes, or rolling only the nodes that are not
/// blocked.
fn alternatives(advice: &Advice, blocked: &Blocked) -> Page {
    let mut lines = Vec::new();
    if let Some(spares) = &blocked.spares {
        lines.push(command_lines(spares).join("; "));
    }
    if !blocked.rest.is_empty() {
        let nodes = compress(blocked.rest.iter().map(|name| &**name)).join(",");
        let options =
            if let Planner::Roll(roll) = &advice.planner { options(roll) } else { String::new() };
        lines.push(format!("roll {}{options}", quote(&nodes)));
    }
    let mut page = Page::default();
    if !lines.is_empty() {
        page.add_line(Tone::Good, FIXES_HEADING);
    }
    for line in lines {
        page.add_line(Tone::Plain, format!("  {}", printable(&line)));
    }
    page
}

/// The options that decide the waves, as the user gave them. Each has a space before it.
fn options(roll: &Roll) -> String {
    let mut options =
        roll.at_once.map(|max_nodes| format!(" --at-once {max_nodes}")).unwrap_or_default();
    for (name, given) in [("survive", roll.margin.survive), ("zones", roll.margin.zones)] {
        match given {
            Some(true) => options += &format!(" --{name}"),
            Some(false) => options += &format!(" --{name}=false"),
            None => {}
        }
    }
    options
}
