//! The lines around the panes: the header, the tabs, the status line and the footer.

use std::time::Duration;

use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::editor::input_line;
use super::layout::Plan;
use super::scene::{Scene, span};
use crate::console::app::{BEAT, SPEEDS, Target, age};
use crate::console::editor::Editor;
use crate::console::keymap::Action;
use crate::console::tabs::Tab;
use crate::console::verdict::State;
use crate::engine::ledger::Resource;
use crate::engine::settings::Keyword;
use crate::language::quantity::write_duration;
use crate::language::text::{counted, printable};
use crate::report::figures::{date_and_time, percent, progress, time_of_day};
use crate::report::listings::attention;
use crate::report::page::Tone;

/// Work that ends sooner than this is not worth a word.
const NOTICEABLE: Duration = Duration::from_millis(100);

type Part = Vec<Span<'static>>;

/// Joins the parts that fit, giving up those of the highest rank first.
fn fitted(mut parts: Vec<(u8, Part)>, width: u16) -> Line<'static> {
    let need = |parts: &[(u8, Part)]| {
        parts.iter().map(|(_, part)| part.iter().map(Span::width).sum::<usize>() + 2).sum::<usize>().saturating_sub(2)
    };
    while let Some(at) =
        (0..parts.len()).max_by_key(|&at| parts[at].0).filter(|_| parts.len() > 1 && need(&parts) > width.into())
    {
        parts.remove(at);
    }
    parts.into_iter().map(|(_, part)| part).collect::<Vec<_>>().join(&Span::raw("  ")).into()
}

fn header(scene: &mut Scene<'_>, area: Rect) {
    let (app, cluster, theme) = (scene.app, scene.now, scene.theme);
    let time =
        if area.width >= 120 { date_and_time(cluster.settings.clock) } else { time_of_day(cluster.settings.clock) };
    let pace = format!("{}/s", write_duration(SPEEDS[app.clock.speed] * 1000 / BEAT.as_millis() as u64));
    let clock = match app.clock.next_beat {
        Some(_) => Line::from(vec![span(format!("▶ {pace} "), theme.good), Span::raw(time)]),
        None => Line::from(vec![
            span(if app.clock.speed == 2 { "paused ".into() } else { format!("paused ({pace}) ") }, theme.muted),
            Span::raw(time),
        ]),
    };
    let what = cluster.settings.source.as_ref().map_or("model".into(), |source| {
        let source = if *source == cluster.settings.name { "snapshot" } else { source };
        format!("{source}, {}", age(app.model.workspace.source.taken))
    });
    let name = cluster.settings.name.chars().take(usize::from(area.width / 4)).collect::<String>();
    let mut title = vec![span(name, Style::new().bold()), span(format!(" ({what}"), theme.muted)];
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
    for (rank, count, noun) in
        [(4, cluster.nodes.len(), "node"), (6, cluster.domains.len(), "domain"), (7, cluster.jobs.len(), "job")]
    {
        parts.extend((count > 0).then(|| (rank, vec![Span::raw(counted(count as u64, noun))])));
    }
    for (rank, r) in [(2, Resource::Memory), (3, Resource::Threads), (5, Resource::Slots)] {
        let [now, then] =
            [scene.now, scene.then].map(|cluster| percent(cluster.totals.used[r], cluster.totals.capacity[r]));
        parts.push((
            rank,
            vec![
                span(format!("{} ", r.word()), theme.muted),
                span(&*then, if now == then { Style::new() } else { theme.ghost }),
            ],
        ));
    }
    let room = area.width.saturating_sub(clock.width() as u16 + 2);
    scene.put(Rect { width: room, ..area }, 0, &fitted(parts, room));
    scene.put_right(area, 0, &clock);
}

fn tabs(scene: &mut Scene<'_>, area: Rect) {
    let (mut x, gap) = (area.x, if area.width >= 76 { 3 } else { 1 });
    for &tab in Tab::ALL {
        let (action, title) = (tab.action(), tab.word());
        let is_current = tab == scene.app.tab;
        let title = if is_current || area.width >= 62 { format!(" {title}") } else { String::new() };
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
            format!("{}… {}  ({} cancels)", printable(text), progress(done), scene.key(Action::Back)),
            theme.accent,
        )
        .into(),
        (Some(Editor::Replace { text, .. }), ..) => span(format!(":{}", printable(text)), theme.muted).into(),
        (Some(editor), ..) => {
            let fix = app.verdict.offer().map(|offer| crate::report::fixes::commands(&offer.fix).join("; "));
            span(format!(":{}", printable(&fix.or_else(|| editor.command()).unwrap_or_default())), theme.muted).into()
        }
        _ => {
            let worries = app
                .journal_failure()
                .map(|failure| (Tone::Bad, failure))
                .into_iter()
                .chain(app.recoverable.clone().map(|notice| (Tone::Warning, notice)));
            let points: Vec<_> = worries.chain(attention(scene.now)).collect();
            let mark = |tone| if tone == Tone::Muted { "·" } else { "!" };
            let parts: Vec<_> = (0..)
                .zip(points)
                .map(|(rank, (tone, text))| (rank, vec![span(format!("{} {text}", mark(tone)), theme.tone(tone))]))
                .collect();
            if parts.is_empty() {
                span("✓ All nodes are up, and everything has a place.", theme.muted).into()
            } else {
                fitted(parts, area.width)
            }
        }
    };
    scene.put(area, 0, &line);
}

/// Keys and words, each with its rank.
fn hints(scene: &Scene<'_>) -> Vec<(u8, String, String)> {
    let (app, mut hints) = (scene.app, Vec::new());
    let mut hint = |rank: u8, key: &str, words: &str| {
        hints.extend((!key.is_empty() && !words.is_empty()).then(|| (rank, key.to_owned(), words.to_owned())))
    };
    if app.popup.is_some() {
        hint(1, "↑↓", "scroll");
        hint(0, &scene.key(Action::Back), "close");
    } else if let Some(editor) = &app.editor {
        let (is_refused, is_choosing) =
            (matches!(app.verdict.state(), State::Refused { .. }), app.verdict.chosen.is_some());
        let (tab, enter) = match editor {
            Editor::Form(form) => ("next field", form.verb()),
            Editor::Prompt(_) => ("complete", "run"),
            Editor::Filter(..) => ("", "keep"),
            Editor::Confirm { .. } => ("", "yes"),
            Editor::Replace { .. } | Editor::Refusal(_) => ("", ""),
        };
        hint(0, "y", if matches!(editor, Editor::Replace { .. }) { "replace it" } else { "" });
        hint(2, "Tab", tab);
        hint(3, "Space", if matches!(editor, Editor::Form(form) if form.has_choices()) { "choose" } else { "" });
        hint(3, "↑", if matches!(editor, Editor::Prompt(_)) && !is_choosing { "history" } else { "" });
        hint(1, if is_choosing { "↑↓" } else { "↓" }, if app.verdict.offers().is_empty() { "" } else { "try a fix" });
        hint(
            0,
            "Enter",
            if is_choosing {
                "apply the fix"
            } else if is_refused {
                ""
            } else {
                enter
            },
        );
        hint(0, "Esc", if matches!(editor, Editor::Filter(..)) { "clear" } else { "cancel" });
    } else {
        if let Some(tour) = &app.tour {
            hint(0, "Space", if tour.at + 1 < tour.steps.len() { "next" } else { "" });
            hint(0, "←", if tour.at > 0 { "back" } else { "" });
            hint(0, "Esc", "take over");
        }
        hint(1, &scene.key(Action::Create), app.creation().map_or("", |(words, _)| words));
        let row = app.pane().map(|pane| (&app.panes[pane], app.panes[pane].state().cursor));
        hint(2, &scene.key(Action::Explain), row.map_or("", |(list, at)| list.explain_hint(at)));
        use Action::{Cordon, Delete, Drain, Edit, Enable, Fail, Fewer, Heavier, Idle, Lighter, More, Rescale, Wake};
        for (rank, action, twin) in [
            (5, Rescale, None),
            (3, More, Some(Fewer)),
            (3, Heavier, Some(Lighter)),
            (3, Idle, None),
            (3, Wake, None),
            (3, Fail, None),
            (4, Cordon, None),
            (4, Drain, None),
            (8, Enable, None),
            (8, Edit, None),
            (7, Delete, None),
        ] {
            let keys = if twin == Some(Lighter) { [twin, Some(action)] } else { [Some(action), twin] };
            hint(
                rank,
                &keys.into_iter().flatten().map(|action| scene.key(action)).collect::<String>(),
                app.reaction(action).map_or("", |(words, _)| words),
            );
        }
        hint(4, &scene.key(Action::Balance), if app.tab == Tab::Plan { "rebalance" } else { "" });
        hint(
            6,
            &scene.key(Action::Fold),
            if row.is_some_and(|(list, at)| list.folds(&app.model, at)) { "fold" } else { "" },
        );
        // A tucked pane may be out of sight, so the key that leads to it names it.
        let tucked = app.tab_panes().into_iter().filter(|&pane| pane.is_tucked() && app.pane() != Some(pane));
        match tucked.map(|pane| app.panes[pane].title().to_lowercase()).collect::<Vec<_>>().join(", ") {
            titles if titles.is_empty() => {
                hint(5, &scene.key(Action::NextPane), if app.tab_panes().len() > 1 { "pane" } else { "" })
            }
            titles => hint(2, &scene.key(Action::NextPane), &titles),
        }
        for (rank, action, words) in [
            (6, Action::Undo, "undo"),
            (6, Action::Clock, "clock"),
            (9, Action::Filter, "filter"),
            (7, Action::Command, "command"),
            (0, Action::Help, "help"),
            (1, Action::Quit, "quit"),
        ] {
            hint(rank, &scene.key(action), words);
        }
    }
    hints
}

pub fn draw(scene: &mut Scene<'_>, plan: &Plan) {
    let inset = |area: Rect| if area.width > 2 { area.inner(Margin::new(1, 0)) } else { area };
    header(scene, inset(plan.header));
    tabs(scene, inset(plan.tabs));
    status(scene, inset(plan.status));
    let parts = hints(scene)
        .into_iter()
        .map(|(rank, key, words)| (rank, vec![span(key, scene.theme.accent.bold()), Span::raw(format!(" {words}"))]));
    let line = fitted(parts.collect(), inset(plan.footer).width);
    scene.put(inset(plan.footer), 0, &line);
}
