//! Draws a verdict: accepted or refused, the reasons, and the fixes.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::console::forms::Form;
use crate::console::list::context::Context;
use crate::console::overlays::verdict::Verdict;
use crate::console::overlays::verdict::state::{ProposedFix, VerdictState};
use crate::console::panels::plan_answer::draw_plan_answer;
use crate::console::widgets::canvas::{Canvas, below};
use crate::console::widgets::text::{bold, span, styled};
use crate::report::figures::progress;
use crate::report::page;
use crate::report::page::Tone;
use crate::report::wording::fixes;
use crate::report::wording::notes::NOTE_PREFIX;

const CHOSEN_MARKER: &str = "▸";

/// A verdict, with the things needed to draw it.
#[derive(Clone, Copy)]
pub struct VerdictView<'a> {
    pub context: &'a Context<'a>,
    pub verdict: &'a Verdict,
    /// The form that the command comes from. Messages then name its fields instead of options.
    pub form: Option<&'a Form>,
}

impl VerdictView<'_> {
    pub fn draw(&self, canvas: &mut Canvas<'_>, area: Rect, title: &str) {
        let verdict = self.verdict;
        if let VerdictState::Planned { answer, .. } = verdict.state() {
            return draw_plan_answer(canvas, self.context, area, title, answer);
        }
        // Warnings are prose and may wrap, but a table that wraps is hard to read.
        let fits = |line: &page::Line| {
            line.text.width() + 4 <= area.width.into()
                || matches!(line.tone, Tone::Warning | Tone::Unsure)
        };
        let details = if verdict.details().iter().all(fits) {
            verdict.details()
        } else {
            verdict.brief_details()
        };
        let shown = verdict.chosen_fix().map_or(details, |chosen| &chosen.details);
        let shown: Vec<_> = shown.iter().map(|line| self.replace_option_names(line)).collect();

        let headline = self.replace_option_names(&self.headline());
        let inner =
            canvas.frame(area, styled(title, bold()), canvas.theme.verdict_border(headline.tone));
        let rest = canvas.headline(inner, headline, 3);
        let mut fixes = Vec::new();
        if matches!(verdict.state(), VerdictState::Refused { .. }) {
            let rows = usize::from(rest.height).saturating_sub(details.len().min(4));
            fixes = self.fix_lines(inner.width.into(), rows);
        }
        self.draw_details(canvas, area, rest, &shown, fixes);
    }

    fn headline(&self) -> page::Line {
        if let Some(ProposedFix { fix, preview, .. }) = self.verdict.chosen_fix() {
            let text = format!("{} with this fix: {}.", preview.label(), fixes::summary(fix));
            return page::Line { tone: preview.tone(), text };
        }
        if let VerdictState::Invalid(error) = self.verdict.state() {
            let text = self.context.cluster.terms().reword(&error.to_string()).to_owned();
            return page::Line { tone: Tone::Warning, text };
        }
        self.verdict.state().headline().unwrap_or_else(|| {
            let steps = self.verdict.progress().map(progress).unwrap_or_default();
            page::Line { tone: Tone::Muted, text: format!("Trying it on a copy… {steps}") }
        })
    }

    fn replace_option_names(&self, line: &page::Line) -> page::Line {
        match self.form {
            Some(form) => {
                page::Line { tone: line.tone, text: form.replace_option_names(&line.text) }
            }
            None => line.clone(),
        }
    }

    /// Lists the fixes. If there are enough `rows`, each has a line with its cost, and with its
    /// commands where `width` allows. Otherwise several fixes share a line.
    pub fn fix_lines(&self, width: usize, rows: usize) -> Vec<Line<'static>> {
        let theme = self.context.theme;
        let all = self.verdict.fixes();
        if self.verdict.is_looking_for_fixes() {
            return vec![styled("Looking for what would work…", theme.muted)];
        }
        if all.is_empty() {
            return Vec::new();
        }
        let summaries: Vec<_> = all.iter().map(|proposed| fixes::summary(&proposed.fix)).collect();
        let summary_width = summaries.iter().map(|summary| summary.width()).max().unwrap_or(0);
        let cost_width = all.iter().map(|proposed| proposed.cost.text.width()).max().unwrap_or(0);
        let has_line_each = rows > all.len();
        let gap_after =
            |text: &str, column_width: usize| " ".repeat(column_width - text.width() + 2);

        let mut lines = vec![styled("This would work:", theme.good.bold())];
        for (index, (proposed, summary)) in all.iter().zip(&summaries).enumerate() {
            let mut line = Line::from(if self.verdict.chosen == Some(index) {
                vec![
                    span(CHOSEN_MARKER, theme.accent),
                    Span::raw(" "),
                    span(summary, theme.selection),
                ]
            } else {
                vec![span("·", theme.muted), Span::raw(" "), span(summary, theme.good)]
            });
            let cost = &proposed.cost;
            let cost_style = theme.tone(cost.tone);
            if has_line_each {
                line.push_span(span(gap_after(summary, summary_width) + &cost.text, cost_style));
                if width > summary_width + cost_width + 30 {
                    line.push_span(span(
                        gap_after(&cost.text, cost_width) + &proposed.command(),
                        theme.muted,
                    ));
                }
                lines.push(line);
                continue;
            }
            // Harm and prices are never left out. Lesser costs show once the fix is chosen.
            let notable = if cost.tone == Tone::Muted {
                fixes::price(&proposed.fix)
            } else {
                Some(cost.text.clone())
            };
            if let Some(text) = notable {
                line.push_span(span(format!(" ({text})"), cost_style));
            }
            match lines.last_mut() {
                Some(last) if last.width() + line.width() < width => {
                    last.push_span(" ");
                    last.spans.extend(line.spans);
                }
                _ => lines.push(line),
            }
        }
        lines
    }

    /// Draws `fixes` at the bottom of `area`, and above them as many of `details` as fit. If some
    /// do not, a footnote on `frame` says so.
    pub fn draw_details(
        &self,
        canvas: &mut Canvas<'_>,
        frame: Rect,
        area: Rect,
        details: &[page::Line],
        mut fixes: Vec<Line<'static>>,
    ) {
        let theme = self.context.theme;
        let height = usize::from(area.height);
        // On a very small screen, the line with the chosen fix is the one to keep.
        let is_chosen =
            |line: &Line<'_>| line.spans.iter().any(|span| span.content == CHOSEN_MARKER);
        let chosen = fixes.iter().position(is_chosen).unwrap_or(0);
        fixes.drain(..(chosen + 1).saturating_sub(height).min(fixes.len()));
        fixes.truncate(height);

        let detail_rows = height - fixes.len();
        let mut rows = canvas.wrapped(details, area.width, detail_rows + 1);
        if rows.len() > detail_rows {
            rows.pop();
            let key = self.context.keymap.help_key_in_dialog().unwrap_or_default();
            let has_notes = details.iter().any(|line| line.text.starts_with(NOTE_PREFIX));
            let note = if has_notes {
                styled(format!("more, with notes; {key} shows all"), theme.warning)
            } else {
                styled(format!("more; {key} shows all"), theme.muted)
            };
            canvas.footnotes(frame, vec![note]);
        }
        canvas.put_lines(area, &rows);
        canvas.put_lines(below(area, detail_rows), &fixes);
    }
}
