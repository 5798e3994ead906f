//! The part of the header that says where the cluster comes from, whether it is live, and how old
//! the picture is.

use ratatui::text::Span;

use crate::console::app::App;
use crate::console::app::clock::{seconds_ago, time_ago};
use crate::console::app::following::Link;
use crate::console::basics::theme::Theme;
use crate::console::widgets::text::span;

/// The system that the cluster was imported from, and when. A hand-written cluster has none.
fn import_and_age(app: &App) -> Option<String> {
    let settings = &app.cluster().settings;
    let source = settings.source.as_ref()?;
    // A source that is also the cluster's name is not repeated.
    let name = if *source == settings.name { "snapshot" } else { source };
    Some(format!("{name}, {}", time_ago(app.model.workspace.source.taken)))
}

pub fn source_label(app: &App, theme: &Theme) -> Vec<Span<'static>> {
    let Some(link) = app.link() else {
        return vec![span(import_and_age(app).unwrap_or("model".into()), theme.muted)];
    };
    let follows_a_system = app.follows_a_system();
    let (state, style) = match link {
        Link::Loading => ("loading…", theme.warning),
        // A file that is followed may hold a picture that is days old.
        Link::Live if !follows_a_system => ("live file", theme.muted),
        Link::Live => ("● live", theme.good),
        Link::Paused => ("paused", theme.warning.bold()),
        Link::Disconnected => ("✗ disconnected", theme.bad.bold()),
    };
    let import = if follows_a_system { None } else { import_and_age(app) };
    let age = import.or_else(|| app.picture_time().map(seconds_ago));
    let age = age.map(|age| span(format!(", {age}"), theme.muted));
    [span(state, style)].into_iter().chain(age).collect()
}
