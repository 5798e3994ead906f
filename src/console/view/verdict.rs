//! Accepted or refused, why, and what would work.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::console::editor::Editor;
use crate::console::keymap::Action;
use crate::console::verdict::State;
use crate::console::view::scene::{Scene, below, span};
use crate::report::figures::progress;
use crate::report::page;
use crate::report::page::Tone;
use crate::report::wording::fixes;

/// One fix a line with what it costs, and its commands where there is room. With few `rows`,
/// several share a line.
pub fn offers(scene: &Scene<'_>, width: usize, rows: usize) -> Vec<Line<'static>> {
    let (verdict, theme) = (&scene.app.verdict, scene.theme);
    if verdict.is_looking_for_fixes() {
        return vec![span("Looking for what would work…", theme.muted).into()];
    }
    let offers = verdict.offers();
    let words: Vec<_> =
        offers.iter().map(|offer| (fixes::summary(&offer.fix), offer.cost.clone())).collect();
    let summaries = words.iter().map(|(summary, _)| summary.width()).max().unwrap_or(0);
    let costs = words.iter().map(|(_, (_, cost))| cost.width()).max().unwrap_or(0);
    let is_tall = rows > offers.len();
    let mut lines: Vec<Line<'_>> = (!offers.is_empty())
        .then(|| span("This would work:", theme.good.bold()).into())
        .into_iter()
        .collect();
    for (at, (offer, (summary, (tone, cost)))) in offers.iter().zip(words).enumerate() {
        let is_chosen = verdict.chosen == Some(at);
        let gaps =
            [summaries - summary.width(), costs - cost.width()].map(|gap| " ".repeat(gap + 2));
        let mut spans = vec![
            span(
                if is_chosen { "▸" } else { "·" },
                if is_chosen { theme.accent } else { theme.muted },
            ),
            Span::raw(" "),
            span(summary, if is_chosen { theme.selection } else { theme.good }),
        ];
        if is_tall {
            spans.push(span(format!("{}{cost}", gaps[0]), theme.tone(tone)));
            let commands = format!("{}{}", gaps[1], fixes::commands(&offer.fix).join("; "));
            spans.extend((width > summaries + costs + 30).then(|| span(commands, theme.muted)));
        } else {
            // Harm or a price is never left out; the rest of the cost shows when the fix is chosen.
            let cost = if tone == Tone::Muted { fixes::price(&offer.fix) } else { Some(cost) };
            spans.extend(cost.map(|cost| span(format!(" ({cost})"), theme.tone(tone))));
        }
        let needs: usize = spans.iter().map(Span::width).sum();
        match lines.last_mut().filter(|line| !is_tall && line.width() + needs < width) {
            Some(line) => line.spans.extend([Span::raw(" ")].into_iter().chain(spans)),
            None => lines.push(spans.into()),
        }
    }
    lines
}

pub fn draw(scene: &mut Scene<'_>, area: Rect, title: &str) {
    let (verdict, theme) = (&scene.app.verdict, scene.theme);
    if let State::Planned(reply, _) = verdict.state() {
        return crate::console::view::plan::draw(scene, area, title, reply);
    }
    let full_fits = verdict.lines(false).iter().all(|line| {
        Span::raw(&line.text).width() + 4 <= area.width.into()
            || matches!(line.tone, Tone::Warning | Tone::Unsure)
    });
    let details = verdict.lines(!full_fits);
    let (tone, headline, lines) = match (verdict.state(), verdict.offer()) {
        (_, Some(offer)) => {
            let (tone, word) = offer.preview.words();
            (
                tone,
                format!("{word} with this fix: {}.", fixes::summary(&offer.fix)),
                &offer.lines[..],
            )
        }
        (State::Invalid(error), _) => (Tone::Warning, error.clone(), details),
        (state, _) => {
            let trying = || {
                (
                    Tone::Muted,
                    format!(
                        "Trying it on a copy… {}",
                        verdict.progress().map(progress).unwrap_or_default()
                    ),
                )
            };
            let (tone, headline) = state.headline().unwrap_or_else(trying);
            (tone, headline, details)
        }
    };
    let reword = |text: &str| {
        if let Some(Editor::Form(form)) = &scene.app.editor {
            form.reword(text)
        } else {
            text.to_owned()
        }
    };
    let lines = lines.iter().map(|line| page::Line { text: reword(&line.text), ..*line });
    let (headline, lines) = (reword(&headline), lines.collect::<Vec<_>>());
    let inner = scene.frame(
        area,
        span(title, Style::new().bold()).into(),
        if matches!(tone, Tone::Good | Tone::Bad | Tone::Unsure) {
            theme.tone(tone)
        } else {
            theme.border
        },
    );
    let rows = scene.wrapped(&[page::Line { tone, text: headline }], inner.width, 3);
    let rest = below(inner, rows.len());
    rows.into_iter().enumerate().for_each(|(row, line)| {
        scene.put(
            inner,
            row,
            &line.spans.into_iter().map(|span| span.patch_style(Style::new().bold())).collect(),
        )
    });
    let rows = usize::from(rest.height).saturating_sub(details.len().min(4));
    let offered = matches!(verdict.state(), State::Refused { .. })
        .then(|| offers(scene, inner.width.into(), rows));
    body(scene, area, rest, &lines, offered.unwrap_or_default());
}

/// In `rest` of the frame `area`: as many of the lines as the offers leave room for.
pub fn body(
    scene: &mut Scene<'_>,
    area: Rect,
    rest: Rect,
    lines: &[page::Line],
    mut offered: Vec<Line<'static>>,
) {
    let theme = scene.theme;
    // On a very small screen, the line with the chosen fix is the one to keep.
    let chosen = offered
        .iter()
        .position(|line| line.spans.iter().any(|span| span.content == "▸"))
        .unwrap_or(0);
    offered.drain(..(chosen + 1).saturating_sub(rest.height.into()).min(offered.len()));
    offered.truncate(rest.height.into());
    let above = Rect { height: rest.height - offered.len() as u16, ..rest };
    let mut rows = scene.wrapped(lines, above.width, usize::from(above.height) + 1);
    if rows.len() > above.height.into() {
        rows.pop();
        let has_notes = lines.iter().any(|line| line.text.starts_with("note on "));
        let words = format!(
            "more{}; {} shows all",
            if has_notes { ", with notes" } else { "" },
            scene.app.config.keymap.keys(Action::Help).last().unwrap_or_default()
        );
        scene.footnote(
            area,
            vec![vec![span(words, if has_notes { theme.warning } else { theme.muted })]],
        );
    }
    rows.iter().enumerate().for_each(|(row, line)| scene.put(above, row, line));
    offered
        .iter()
        .enumerate()
        .for_each(|(row, line)| scene.put(below(rest, above.height.into()), row, line));
}
