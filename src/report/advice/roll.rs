//! The answer of `roll`.

use serde_json::json;

use super::{Worded, clause, texts};
use crate::engine::hostlist::compress;
use crate::language::quantity::write_duration;
use crate::language::quote;
use crate::language::text::{counted, printable, thousands};
use crate::plan::advice::Advice;
use crate::plan::roll::{Blocked, Roll, Schedule, Wave};
use crate::report::chart::{Chart, Timeline};
use crate::report::data::{Rows, rows};
use crate::report::figures::{hosts, some_of};
use crate::report::page::{Page, Table, Tone};
use crate::report::refusal;

const MOST_WAVES: usize = 30;

fn nodes(wave: &Wave) -> String {
    hosts(&wave.nodes.iter().map(|name| &**name).collect::<Vec<_>>())
}

pub fn worded(roll: &Roll, schedule: &Schedule, likely: &str) -> Worded {
    let (waves, times) = (&schedule.waves, [0].into_iter().chain(roll.ends(&schedule.waves)).collect::<Vec<_>>());
    let start = |before: u64| if before == 0 { "0m".into() } else { write_duration(times[before as usize]) };
    let (count, all) = (waves.len() as u64, waves.iter().map(|wave| wave.nodes.len() as u64).sum::<u64>());
    let fewest = if waves.iter().any(|wave| wave.waits > 0) {
        "A wave waits for its jobs to end; those that start meanwhile are not counted.".into()
    } else if schedule.bound < count {
        format!("No schedule has fewer than {}.", counted(schedule.bound, "wave"))
    } else {
        "No fewer would do.".into()
    };
    let (gist, mut details) = (format!("{}, {}", counted(count, "wave"), start(count)), Page::default());
    let headline = match count {
        0 => "There is no node to take out.".into(),
        _ => format!(
            "{} can {likely}be taken out and brought back in {}, and {} in all. {fewest}",
            counted(all, "node"),
            counted(count, "wave"),
            start(count)
        ),
    };
    if !schedule.restarts.is_empty() {
        let names = some_of(&schedule.restarts, 6);
        details.say(Tone::Warning, format!("Restarts on the way, having one replica or being no service: {names}."));
    }
    if !schedule.left_out.is_empty() {
        details.say(Tone::Warning, format!("Left out, being down or protected: {}.", some_of(&schedule.left_out, 6)));
    }
    let mut table = Table::new(&[">wave", ">after", ">moves", "nodes"]);
    for (before, wave) in (0..).zip(waves).take(MOST_WAVES) {
        table.row(Tone::Plain, [thousands(before + 1), start(before), thousands(wave.moved), nodes(wave)]);
    }
    details.table(table);
    details.and_more(waves.len().saturating_sub(MOST_WAVES));
    let timeline = (0..).zip(waves).map(|(before, wave)| (start(before), nodes(wave))).collect();
    let timeline =
        Timeline { title: format!("Waves of {}", write_duration(roll.takes)), waves: timeline, end: start(count) };
    let json = json!({
        "waves": waves.iter().map(|wave| &wave.nodes).collect::<Vec<_>>(), "bound": schedule.bound,
        "duration": times.last(), "restarts": schedule.restarts, "left_out": schedule.left_out,
    });
    Worded { gist, headline, tone: Tone::Good, details, chart: (count > 0).then_some(Chart::Timeline(timeline)), json }
}

pub fn blocked(advice: &Advice, Blocked { node, refusal, others, rest, spares }: &Blocked) -> Worded {
    let (mut details, count) = (refusal::details(refusal, true), spares.as_ref().map(|spares| spares.len() as u64));
    let cure = count.map_or("Spare nodes alone would not do.".into(), |count| {
        format!("{} would do.", counted(count, "spare node"))
    });
    let headline = format!("{node} cannot be emptied, even alone: {}. {cure}", clause(&advice.before, refusal));
    if !others.is_empty() {
        details.say(Tone::Warning, format!("Nor can these be emptied: {}.", some_of(others, 8)));
    }
    let fewer =
        (!rest.is_empty()).then(|| format!("roll {}", quote(&compress(rest.iter().map(|name| &**name)).join(","))));
    let ways: Vec<_> = spares.iter().map(|spares| texts(spares).join("; ")).chain(fewer).collect();
    if !ways.is_empty() {
        details.say(Tone::Good, "this would work:");
        ways.iter().for_each(|way| details.say(Tone::Plain, format!("  {}", printable(way))));
    }
    let gist = format!(
        "{node} blocks it{}",
        count.map(|count| format!("; needs {}", counted(count, "spare node"))).unwrap_or_default()
    );
    let json = json!({"waves": null, "blocked_by": node, "also_blocked": others, "spare": count, "spare_commands": spares.as_deref().map(texts)});
    Worded { gist, headline, tone: Tone::Bad, details, chart: None, json }
}

pub fn rows<'a>(roll: &'a Roll, schedule: &'a Schedule) -> Rows<'a> {
    rows!((0u64..).zip(&schedule.waves).zip([0].into_iter().chain(roll.ends(&schedule.waves))), |((before, wave), start)| {}
        "wave": before + 1, "starts_after": start, "nodes": wave.nodes, "moves": wave.moved,
    )
}
