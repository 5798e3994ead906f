//! The answer of `roll`.

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, json};

use crate::engine::Name;
use crate::engine::hostlist::compress;
use crate::language::quantity::write_duration;
use crate::language::quote;
use crate::language::text::{counted, printable, thousands};
use crate::plan::advice::{Advice, Planner};
use crate::plan::roll::{Blocked, Blocker, LeftOut, MOST_SPARES, Roll, Schedule, Wave};
use crate::plan::safety::Level;
use crate::report::advice::{Worded, clause, texts};
use crate::report::chart::{Chart, Timeline};
use crate::report::data::{Rows, rows};
use crate::report::figures::{hosts, some_of};
use crate::report::page::{Page, Table, Tone};
use crate::report::{refusal, safety};

const MOST_WAVES: usize = 30;
const MOST_REASONS: usize = 4;

fn nodes(wave: &Wave) -> String {
    hosts(&wave.nodes.iter().map(|name| &**name).collect::<Vec<_>>())
}

/// The line that names the safety target.
pub fn target(schedule: &Schedule) -> Page {
    let mut target = schedule.assurance.target;
    if target.zones == Level::AsToday {
        target.zones = Level::Off;
    }
    let parts = [
        schedule.one_zone.then(|| "a wave stays in one zone".to_owned()),
        target.is_on().then(|| format!("while a wave is out {}", safety::target(target))),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    let words = if parts.is_empty() { safety::target(target) } else { parts.join(", and ") };
    safety::kept(&schedule.assurance, &words)
}

/// Its code, and in words.
fn left_out(reason: &LeftOut) -> (&'static str, String) {
    match reason {
        LeftOut::Down => ("down", "being down".into()),
        LeftOut::Quorum(other) => {
            ("quorum", format!("since etcd could lose its quorum while {other} is out too"))
        }
        LeftOut::Protected => ("protected", "being protected".into()),
        LeftOut::Exempt => ("exempt", "being exempt from disruption".into()),
        LeftOut::HoldsProtected(work) => ("holds_protected", format!("since {work} is protected")),
    }
}

/// What the schedule costs, and what it does not do.
fn warnings(schedule: &Schedule) -> Page {
    let mut page = Page::default();
    let mut warn = |words: String| page.say(Tone::Warning, words);
    let exposed: Vec<_> = schedule
        .waves
        .iter()
        .filter_map(|wave| Some((&*wave.nodes[0], wave.exposed.as_ref()?)))
        .collect();
    if let Some((first, loss)) = exposed.first() {
        let names = hosts(&exposed.iter().map(|it| it.0).collect::<Vec<_>>());
        warn(format!(
            "One at a time, with no room for another loss: {names}. While {first} is out, {}.",
            safety::harm(loss)
        ));
    }
    if schedule.lacks_load {
        warn(
            "One at a time, since what runs on the nodes is unknown; --at-once allows more.".into(),
        );
    }
    if let Some(loss) = &schedule.gives_up {
        warn(format!(
            "The work cannot be moved back after the last wave, and then {}.",
            safety::harm(loss)
        ));
    }
    for (names, what) in [
        (&short(schedule), "Short of replicas on the way, as its budget allows"),
        (&schedule.restarts, "Restarts on the way, having one replica or being no service"),
        (&schedule.overruled, "Asks to be left alone, but is taken out since it was named"),
        (&schedule.disturbs, "Protected, but disturbed since its node was named"),
    ] {
        if !names.is_empty() {
            warn(format!("{what}: {}.", some_of(names, 6)));
        }
    }
    let mut by_reason = IndexMap::<_, Vec<_>>::new();
    schedule
        .left_out
        .iter()
        .for_each(|(name, why)| by_reason.entry(left_out(why).1).or_default().push(name));
    for (why, names) in by_reason.iter().take(MOST_REASONS) {
        warn(format!("Left out, {why}: {}.", some_of(names, 6)));
    }
    let others: Vec<_> = by_reason.values().skip(MOST_REASONS).flatten().collect();
    if !others.is_empty() {
        warn(format!("Left out for other reasons, which --json gives: {}.", some_of(others, 6)));
    }
    page
}

fn short(schedule: &Schedule) -> Vec<Name> {
    let all: IndexSet<_> = schedule.waves.iter().flat_map(|wave| wave.short.clone()).collect();
    all.into_iter().collect()
}

pub fn worded(roll: &Roll, schedule: &Schedule, likely: &str) -> Worded {
    let (waves, times) =
        (&schedule.waves, [0].into_iter().chain(roll.ends(&schedule.waves)).collect::<Vec<_>>());
    let start = |before: u64| {
        if before == 0 { "0m".into() } else { write_duration(times[before as usize]) }
    };
    let (count, all) =
        (waves.len() as u64, waves.iter().map(|wave| wave.nodes.len() as u64).sum::<u64>());
    let fewest = if waves.iter().any(|wave| wave.waits > 0) {
        "A wave waits for its jobs to end; those that start meanwhile are not counted.".into()
    } else if schedule.bound < count {
        format!("No schedule has fewer than {}.", counted(schedule.bound, "wave"))
    } else {
        "No fewer would do.".into()
    };
    let (gist, mut details) =
        (format!("{}, {}", counted(count, "wave"), start(count)), warnings(schedule));
    let headline = match count {
        0 => "There is no node to take out.".into(),
        _ => format!(
            "{} can {likely}be taken out and brought back in {}, and {} in all. {fewest}",
            counted(all, "node"),
            counted(count, "wave"),
            start(count)
        ),
    };
    let mut table = Table::new(&[">wave", ">after", ">moves", "nodes"]);
    for (before, wave) in (0..).zip(waves).take(MOST_WAVES) {
        table.row(
            Tone::Plain,
            [thousands(before + 1), start(before), thousands(wave.moved), nodes(wave)],
        );
    }
    details.table(table);
    details.and_more(waves.len().saturating_sub(MOST_WAVES));
    let timeline = (0..).zip(waves).map(|(before, wave)| (start(before), nodes(wave))).collect();
    let timeline = Timeline {
        title: format!("Waves of {}", write_duration(roll.takes)),
        waves: timeline,
        end: start(count),
    };
    let json = json!({
        "waves": waves.iter().map(|wave| &wave.nodes).collect::<Vec<_>>(), "bound": schedule.bound,
        "duration": times.last(), "restarts": schedule.restarts, "left_out": schedule.left_out.iter().map(|it| &it.0).collect::<Vec<_>>(),
        "left_out_by": schedule.left_out.iter().map(|(name, why)| (name.to_string(), left_out(why).0.into())).collect::<Map<_, _>>(),
        "short": short(schedule), "hurts_after": schedule.gives_up.as_ref().map(safety::loss_json),
    });
    Worded {
        gist,
        headline,
        tone: Tone::Good,
        details,
        chart: (count > 0).then_some(Chart::Timeline(timeline)),
        json,
    }
}

/// Those that decide the waves, as they were given.
fn options(roll: &Roll) -> String {
    let flag = |name: &str, is_on: bool| {
        if is_on { format!(" --{name}") } else { format!(" --{name}=false") }
    };
    let all = [
        roll.at_once.map(|most| format!(" --at-once {most}")),
        roll.margin.survive.map(|is_on| flag("survive", is_on)),
        roll.margin.zones.map(|is_on| flag("zones", is_on)),
    ];
    all.into_iter().flatten().collect()
}

pub fn blocked(
    advice: &Advice,
    Blocked { node, blocker, others, rest, spares }: &Blocked,
) -> Worded {
    let (why, mut details) = match blocker {
        Blocker::Refused(it) => (
            format!("emptied, even alone: {}", clause(&advice.before, it)),
            refusal::details(it, true),
        ),
        Blocker::Unsafe(loss) => {
            (format!("taken out safely, even alone: {}", safety::harm(loss)), Page::default())
        }
    };
    let count = spares.as_ref().map(|spares| spares.len() as u64);
    let cure = match count {
        Some(count) => format!("{} would do.", counted(count, "spare node")),
        None if blocker.is_about_room() => {
            format!("No cure was found with up to {MOST_SPARES} spare nodes.")
        }
        None => "Spare nodes alone would not do.".into(),
    };
    let headline = format!("{node} cannot be {why}. {cure}");
    if !others.is_empty() {
        details.say(Tone::Warning, format!("Nor can these be taken out: {}.", some_of(others, 8)));
    }
    let options =
        if let Planner::Roll(roll) = &advice.planner { options(roll) } else { String::new() };
    let list = compress(rest.iter().map(|name| &**name)).join(",");
    let fewer = (!rest.is_empty()).then(|| format!("roll {}{options}", quote(&list)));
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
        "exposed_to": wave.exposed.as_ref().map(|loss| &loss.name),
    )
}
