//! The lines around the panes: the header, the tabs and the status line.

use std::time::Duration;

use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::console::app::{BEAT, SPEEDS, Target, age};
use crate::console::editor::Editor;
use crate::console::keymap::Action;
use crate::console::panes::findings::mark;
use crate::console::tabs::{Tab, has_only_pods};
use crate::console::view::editor::input_line;
use crate::console::view::layout::Layout;
use crate::console::view::scene::{Scene, span};
use crate::engine::caveats::Caveat;
use crate::engine::ledger::Resource;
use crate::engine::settings::Keyword;
use crate::language::quantity::write_duration;
use crate::language::text::{counted, printable};
use crate::report::figures::{date_and_time, percent, progress, time_of_day};
use crate::report::page::Tone;
use crate::report::vocabulary::native;
use crate::report::wording::attention::attention;
use crate::report::wording::findings::headline;

/// Work that ends sooner than this is not worth a word.
const NOTICEABLE: Duration = Duration::from_millis(100);

type Part = Vec<Span<'static>>;

/// Joins the parts that fit, giving up those of the highest rank first.
pub fn fitted(mut parts: Vec<(u8, Part)>, width: u16) -> Line<'static> {
    let need = |parts: &[(u8, Part)]| {
        parts
            .iter()
            .map(|(_, part)| part.iter().map(Span::width).sum::<usize>() + 2)
            .sum::<usize>()
            .saturating_sub(2)
    };
    while let Some(at) = (0..parts.len())
        .max_by_key(|&at| parts[at].0)
        .filter(|_| parts.len() > 1 && need(&parts) > width.into())
    {
        parts.remove(at);
    }
    parts.into_iter().map(|(_, part)| part).collect::<Vec<_>>().join(&Span::raw("  ")).into()
}

fn shortened(text: &str, most: usize) -> String {
    if text.chars().count() <= most {
        text.to_owned()
    } else {
        text.chars().take(most.saturating_sub(1)).chain(['…']).collect()
    }
}

fn header(scene: &mut Scene<'_>, area: Rect) {
    let (app, cluster, theme) = (scene.app, scene.now, scene.theme);
    let written = if area.width >= 120 { date_and_time } else { time_of_day };
    let time = written(cluster.settings.clock);
    let pace =
        format!("{}/s", write_duration(SPEEDS[app.clock.speed] * 1000 / BEAT.as_millis() as u64));
    let clock = match app.clock.next_beat {
        Some(_) => Line::from(vec![span(format!("▶ {pace} "), theme.good), Span::raw(time)]),
        // Nothing in such a cluster keeps time, so this is when it was as shown.
        None if has_only_pods(cluster) => Line::from(vec![
            span("as of ", theme.muted),
            Span::raw(cluster.settings.taken.map_or(time, written)),
            span(if cluster.settings.clock.offset_minutes == 0 { " UTC" } else { "" }, theme.muted),
        ]),
        None => Line::from(vec![
            span(
                if app.clock.speed == 2 { "paused ".into() } else { format!("paused ({pace}) ") },
                theme.muted,
            ),
            Span::raw(time),
        ]),
    };
    let what = cluster.settings.source.as_ref().map_or("model".into(), |source| {
        let source = if *source == cluster.settings.name { "snapshot" } else { source };
        format!("{source}, {}", age(app.model.workspace.source.taken))
    });
    let name = shortened(&cluster.settings.name, usize::from(area.width / 5));
    let workspace = &app.model.workspace;
    let scenario = (workspace.scenario_names().len() > 1).then(|| {
        span(
            format!(" ▸ {}", shortened(workspace.scenario(), usize::from(area.width / 6))),
            theme.accent.bold(),
        )
    });
    let mut title: Vec<_> = [span(name, Style::new().bold())].into_iter().chain(scenario).collect();
    title.push(span(format!(" ({what}"), theme.muted));
    title.extend(
        app.model
            .workspace
            .is_unsaved()
            .then(|| [span(", ", theme.muted), span("unsaved", theme.warning)])
            .into_iter()
            .flatten()
            .chain([span(")", theme.muted)]),
    );
    let mut parts = vec![(1, vec![span("allot", theme.accent.bold())]), (0, title)];
    if let Some((checkup, worst)) =
        app.model.checkup().and_then(|checkup| Some((checkup, checkup.findings.first()?)))
    {
        let (tone, words) = (worst.kind().tone(), headline(&checkup.cluster, worst));
        // Cut rather than left out.
        let words = shortened(&format!("{} {words}", mark(tone)), usize::from(area.width) * 9 / 20);
        parts.push((0, vec![span(words, theme.tone(tone).bold())]));
    }
    for (rank, count, noun) in [
        (4, cluster.nodes.len(), "node"),
        (6, cluster.domains.len(), "domain"),
        (7, cluster.jobs.len(), "job"),
    ] {
        parts.extend(
            (count > 0)
                .then(|| (rank, vec![Span::raw(counted(count as u64, native(cluster, noun)))])),
        );
    }
    for (rank, r) in [(2, Resource::Memory), (3, Resource::Threads), (5, Resource::Slots)] {
        let [now, then] = [scene.now, scene.then]
            .map(|cluster| percent(cluster.totals.used[r], cluster.totals.capacity[r]));
        parts.push((
            rank,
            vec![
                span(format!("{} ", native(cluster, r.word())), theme.muted),
                span(&*then, if now == then { Style::new() } else { theme.ghost }),
            ],
        ));
    }
    let room = area.width.saturating_sub(clock.width() as u16 + 2);
    scene.put(Rect { width: room, ..area }, 0, &fitted(parts, room));
    scene.put_right(area, 0, &clock);
}

fn tabs(scene: &mut Scene<'_>, area: Rect) {
    let (mut x, gap) = (
        area.x,
        match area.width {
            86.. => 3,
            76.. => 2,
            _ => 1,
        },
    );
    for &tab in Tab::ALL {
        let (action, title) = (tab.action(), tab.title(scene.now));
        let is_current = tab == scene.app.tab;
        let title =
            if is_current || area.width >= 70 { format!(" {title}") } else { String::new() };
        let line: Line<'_> = if is_current {
            span(format!(" {}{title} ", scene.key(action)), scene.theme.selection).into()
        } else {
            vec![span(scene.key(action), scene.theme.accent), Span::raw(title)].into()
        };
        let place = Rect { x, width: line.width() as u16, ..area }.intersection(area);
        scene.put(place, 0, &line);
        scene.targets.push((place, Target::Tab(tab)));
        x = x.saturating_add(line.width() as u16 + gap);
    }
}

fn status(scene: &mut Scene<'_>, area: Rect) {
    let (app, theme) = (scene.app, scene.theme);
    let busy = app.busy().filter(|(.., started)| started.elapsed() > NOTICEABLE);
    let line = match (&app.editor, &app.message, busy) {
        (Some(Editor::Prompt(prompt)), None, _) => {
            return input_line(scene, area, ":", &prompt.input, app.verdict.chosen.is_none());
        }
        (Some(Editor::Filter(_, input)), ..) => return input_line(scene, area, "/", input, true),
        (_, Some((tone, text)), _) => span(printable(text), theme.tone(*tone)).into(),
        (.., Some((text, done, _))) => span(
            format!(
                "{}… {}  ({} cancels)",
                printable(text),
                progress(done),
                scene.key(Action::Back)
            ),
            theme.accent,
        )
        .into(),
        (Some(Editor::Replace { text, .. }), ..) => {
            span(format!(":{}", printable(text)), theme.muted).into()
        }
        (Some(editor), ..) => {
            let fix = app
                .verdict
                .offer()
                .map(|offer| crate::report::wording::fixes::commands(&offer.fix).join("; "));
            fix.or_else(|| editor.command())
                .map(|line| span(format!(":{}", printable(&line)), theme.muted))
                .unwrap_or_default()
                .into()
        }
        _ => {
            let worries = app
                .journal_failure()
                .map(|failure| (Tone::Bad, failure))
                .into_iter()
                .chain(app.recoverable.clone().map(|notice| (Tone::Warning, notice)));
            let mut points: Vec<_> = worries.chain(attention(scene.now)).collect();
            let is_whole = points.is_empty();
            let survival = app.model.survival().cloned();
            match survival.filter(|&(tone, _)| is_whole || tone == Tone::Bad) {
                Some((tone, words)) => points.push((tone, words)),
                None if !is_whole => {}
                None if scene.now.settings.unmodelled.contains(&Caveat::Load) => {
                    points.push((Tone::Muted, "All nodes are up.".into()))
                }
                None => points
                    .push((Tone::Muted, "All nodes are up, and everything has a place.".into())),
            }
            let part =
                |(tone, text)| vec![span(format!("{} {text}", mark(tone)), theme.tone(tone))];
            fitted((0..).zip(points.into_iter().map(part)).collect(), area.width)
        }
    };
    scene.put(area, 0, &line);
}

pub fn draw(scene: &mut Scene<'_>, layout: &Layout) {
    let inset = |area: Rect| if area.width > 2 { area.inner(Margin::new(1, 0)) } else { area };
    header(scene, inset(layout.header));
    tabs(scene, inset(layout.tabs));
    status(scene, inset(layout.status));
    crate::console::view::footer::draw(scene, inset(layout.footer));
}
