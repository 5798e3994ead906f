//! The drawer under the bars: a form or a question on the left, and the verdict beside it.

use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::Line;
use tui_input::Input;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::console::editor::Editor;
use crate::console::form::Form;
use crate::console::prompt::Prompt;
use crate::console::verdict::State;
use crate::console::view::scene::{Scene, below, span, wrap};
use crate::console::view::verdict;
use crate::language::grammar::option_name;
use crate::language::text::printable;
use crate::report::page::{Page, Table, Tone};

/// Text being typed, scrolled so that the cursor is in sight.
pub fn input_line(scene: &mut Scene<'_>, area: Rect, lead: &str, input: &Input, has_cursor: bool) {
    let room = usize::from(area.width).saturating_sub(lead.width() + 1);
    let (mut before, mut used) =
        (input.value().chars().take(input.cursor()).collect::<Vec<_>>(), 0);
    let shown = before.iter().rev().take_while(|c| {
        used += c.width().unwrap_or(0);
        used <= room
    });
    let hidden = before.len() - shown.count();
    let before: String = before.drain(hidden..).collect();
    let after: String = input.value().chars().skip(input.cursor()).take(room + 2).collect();
    scene.put(
        area,
        0,
        &Line::from(vec![
            span(lead, scene.theme.accent.bold()),
            span(format!("{before}{after}"), Style::new().bold()),
        ]),
    );
    if has_cursor && !area.is_empty() {
        scene.cursor = Some(Position::new(area.x + (lead.width() + before.width()) as u16, area.y));
    }
}

fn form(scene: &mut Scene<'_>, area: Rect, form: &Form) {
    let theme = scene.theme;
    let inner = scene.frame(area, span(&*form.title, theme.accent.bold()).into(), theme.accent);
    let help = if inner.height >= 9 { 3 } else { 0 };
    let height = usize::from(inner.height - help);
    let (top, defaults) = ((form.focus + 1).saturating_sub(height), form.defaults(scene.now));
    let label =
        form.fields.iter().skip(top).take(height).map(|field| field.key.len()).max().unwrap_or(0)
            as u16
            + 2;
    for (row, (at, field)) in form.fields.iter().enumerate().skip(top).take(height).enumerate() {
        let has_focus = at == form.focus && scene.app.verdict.chosen.is_none();
        scene.put(
            inner,
            row,
            &span(field.label(), if has_focus { theme.accent.bold() } else { Style::new() }).into(),
        );
        scene.put(
            Rect { x: inner.x.saturating_sub(1), width: inner.width.min(1), ..inner },
            row,
            &span(if has_focus { "▸" } else { "" }, theme.accent).into(),
        );
        let place = Rect { x: inner.x + label, y: inner.y + row as u16, height: 1, ..inner }
            .intersection(inner);
        input_line(scene, place, "", &field.input, has_focus);
        if field.is_preset && has_focus {
            scene.put(place, 0, &span(printable(field.input.value()), theme.selection).into());
        } else if field.input.value().is_empty() {
            let default =
                defaults.iter().find(|(key, _)| *key == field.key).map(|(_, value)| value.typed());
            scene.put(place, 0, &span(default.unwrap_or_default(), theme.muted).into());
        }
    }
    let lines = wrap(form.fields[form.focus].help, inner.width.into());
    let gap = usize::from(help).saturating_sub(lines.len());
    for (row, text) in lines.into_iter().enumerate() {
        scene.put(
            below(inner, height + gap),
            row,
            &span(text.trim_end(), theme.muted.italic()).into(),
        );
    }
    if let more @ 1.. = form.fields.len().saturating_sub(top + height) {
        scene.footnote(area, vec![vec![span(format!("{more} more ▾"), theme.muted)]]);
    }
}

/// Until a line is a command, the drawer lists what it could become.
fn guide(scene: &mut Scene<'_>, area: Rect, prompt: &Prompt) {
    let (inner, verbs, mut page) = (scene.panel(area, "Commands"), prompt.verbs(), Page::default());
    if let Some((candidates, at)) = prompt.cycling() {
        page.say(
            Tone::Heading,
            candidates
                .iter()
                .enumerate()
                .map(|(nth, word)| if nth == at { format!("▸{word}") } else { word.clone() })
                .collect::<Vec<_>>()
                .join(" "),
        );
    }
    if let (State::Invalid(error), 0 | 1) = (scene.app.verdict.state(), verbs.len()) {
        let is_unfinished = verbs.len() == 1 && error.starts_with("unknown command");
        page.say(Tone::Warning, if is_unfinished { "Tab completes it." } else { error });
    }
    let mut table = Table::without_headings(2);
    verbs
        .iter()
        .for_each(|verb| table.row(Tone::Plain, vec![verb.usage.into(), verb.summary.into()]));
    page.table(table);
    if let [verb] = verbs[..] {
        page.say(
            Tone::Muted,
            verb.options().iter().map(|key| option_name(key.name)).collect::<Vec<_>>().join(" "),
        );
    }
    scene.text(inner, &page.lines(), " type to narrow the list");
}

pub fn draw(scene: &mut Scene<'_>, area: Rect) {
    match &scene.app.editor {
        Some(Editor::Form(fields)) => {
            let left = Rect { width: (area.width / 3).clamp(20, 44), ..area }.intersection(area);
            form(scene, left, fields);
            verdict::draw(
                scene,
                Rect { x: left.right(), width: area.width - left.width, ..area },
                "Verdict",
            );
        }
        Some(Editor::Prompt(prompt))
            if matches!(
                scene.app.verdict.state(),
                State::Empty | State::Invalid(_) | State::Ready
            ) =>
        {
            guide(scene, area, prompt)
        }
        Some(Editor::Steps(steps)) => crate::console::view::plan::steps(scene, area, steps),
        Some(Editor::Picker(picker)) => crate::console::view::picker::draw(scene, area, picker),
        Some(Editor::Finding { .. }) => crate::console::view::finding::draw(scene, area),
        Some(Editor::Confirm { question, .. }) => verdict::draw(scene, area, question),
        Some(Editor::Replace { objection, .. }) => {
            let inner = scene.frame(
                area,
                span("Replace this file?", Style::new().bold()).into(),
                scene.theme.warning,
            );
            let mut page = Page::default();
            page.say(Tone::Warning, format!("{objection}."));
            page.say(
                Tone::Plain,
                "What it holds now would be lost, and undo would not bring it back.",
            );
            scene.text(inner, &page.lines(), "");
        }
        _ => verdict::draw(scene, area, "Verdict"),
    }
}
