//! The line above the footer. It shows the first of these that there is: the line being typed, a
//! message, the progress of a request, a dialog's command, or the cluster's health.

use std::time::Duration;

use ratatui::layout::Rect;
use ratatui::text::Line;

use crate::console::app::App;
use crate::console::basics::keymap::Action;
use crate::console::basics::theme::Theme;
use crate::console::list::context::title_with_age;
use crate::console::overlays::dialog::Dialog;
use crate::console::overlays::verdict::state::ProposedFix;
use crate::console::widgets::canvas::Canvas;
use crate::console::widgets::input::draw_input;
use crate::console::widgets::text::{CollapsibleLine, span, styled, tone_glyph};
use crate::engine::model::caveats::Caveat;
use crate::language::text::{counted, printable};
use crate::report::figures::progress;
use crate::report::page::Tone;
use crate::report::wording::attention::attention;

/// The progress of a request is shown only once it has run for this long.
const NOTICEABLE_DELAY: Duration = Duration::from_millis(100);

pub fn draw_status_line(canvas: &mut Canvas<'_>, area: Rect, app: &App) {
    match &app.dialog {
        Some(Dialog::Prompt(prompt)) if app.message.is_none() => {
            let shows_cursor = !app.verdict.is_choosing();
            draw_input(canvas, area, ":", &prompt.input, shows_cursor)
        }
        Some(Dialog::Filter(_, input)) => {
            let shows_cursor = true;
            draw_input(canvas, area, "/", input, shows_cursor)
        }
        _ => {
            let line = status(app, canvas.theme, area.width);
            canvas.put(area, 0, &line);
        }
    }
}

fn status(app: &App, theme: &Theme, width: u16) -> Line<'static> {
    if let Some(message) = &app.message {
        return styled(printable(&message.text), theme.tone(message.tone));
    }
    if let Some(busy) = app.busy()
        && busy.started.elapsed() > NOTICEABLE_DELAY
    {
        let key = app.config.keymap.primary_key_name(Action::Back);
        let text =
            format!("{}… {}  ({key} cancels)", printable(busy.text), progress(busy.progress));
        return styled(text, theme.accent);
    }
    if let Some(dialog) = &app.dialog {
        let command = match dialog {
            Dialog::Overwrite { text, .. } => Some(text.clone()),
            other => app.verdict.chosen_fix().map(ProposedFix::command).or_else(|| other.command()),
        };
        return command
            .map(|line| styled(format!(":{}", printable(&line)), theme.muted))
            .unwrap_or_default();
    }

    let mut line = CollapsibleLine::default();
    for (drop_priority, (tone, text)) in (0..).zip(health(app)) {
        line.push(drop_priority, span(format!("{} {text}", tone_glyph(tone)), theme.tone(tone)));
    }
    line.fit(width)
}

/// The things that need attention, the most serious first; or else a statement that the cluster is
/// healthy.
fn health(app: &App) -> Vec<(Tone, String)> {
    let cluster = app.cluster();
    let mut points = Vec::new();
    if let Some(cause) = app.following.as_ref().and_then(|following| following.follower.failure()) {
        // The cause stands alone, since everything else would be said of an old picture.
        return vec![(Tone::Bad, printable(cause.lines().next().unwrap_or_default()).into())];
    }
    if app.model.is_loading() {
        let text = "Reading the pods and workloads. Until they have come, the nodes look empty.";
        return vec![(Tone::Warning, text.into())];
    }
    points.extend(app.journal_failure().map(|failure| (Tone::Bad, failure)));
    points.extend(app.recovery_notice.clone().map(|notice| (Tone::Warning, notice)));
    let blocked = app.model.workspace.blocked_count() as u64;
    if blocked > 0 {
        let text = format!("{} blocked: type :show blocked", counted(blocked, "change"));
        points.push((Tone::Bad, text));
    }
    points.extend(attention(cluster));
    if let Some(survival) = app.model.survival()
        && !cluster.is_lone_host()
        && (points.is_empty() || survival.tone == Tone::Bad)
    {
        let older_since = app.model.analyses.checkup.older_since();
        points.push((survival.tone, title_with_age(&survival.text, older_since)));
    }
    if points.is_empty() {
        let is_load_known = !cluster.settings.unmodelled.contains(&Caveat::Load);
        let text = if is_load_known {
            "All nodes are up, and everything has a place."
        } else {
            "All nodes are up."
        };
        points.push((Tone::Muted, cluster.terms().translate(text).into()));
    }
    points
}
