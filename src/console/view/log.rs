//! Each action as its command, with the events that it caused.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use super::grid::{Cell, GridRow};
use super::scene::{Scene, span};
use crate::console::keymap::Action;
use crate::console::lists::Pane;
use crate::console::rows::Row;
use crate::language::text::printable;
use crate::report::events::words;
use crate::report::figures::time_of_day;

pub fn draw(scene: &mut Scene<'_>, area: Rect) {
    let (inner, theme) = (scene.list_frame(area, Pane::Log, "Log"), scene.theme);
    let time = |at| span(format!("{} ", time_of_day(scene.now.settings.clock.at(at))), theme.muted);
    let row = |(at, row): (Option<usize>, Row)| {
        let Row::Log(entry, event) = row else { return None };
        let entry = scene.app.workspace.log.get(entry)?;
        let spans = match (&entry.outcome, event) {
            (Err(refused), _) => vec![
                time(entry.at),
                span(format!("✗ {}: ", refused.refusal.code().replace('_', " ")), theme.bad),
                span(printable(&entry.text), Style::new()),
            ],
            (Ok(_), None) => {
                vec![time(entry.at), span("✓ ", theme.good), span(printable(&entry.text), Style::new().bold())]
            }
            (Ok(events), Some(event)) => match events.list.get(event) {
                Some(event) => {
                    vec![time(event.at), span("  ", theme.muted), span(words(event).1, theme.tone(words(event).0))]
                }
                None => vec![
                    span("        ", theme.muted),
                    span(format!("and more: {} lists all", scene.key(Action::Explain)), theme.muted),
                ],
            },
        };
        Some(GridRow { at, is_marked: false, cells: vec![Cell::Across(Line::from(spans))] })
    };
    let rows = scene.visible(Pane::Log, std::iter::empty()).into_iter().filter_map(row).collect();
    let [create, clock, help] = [Action::Create, Action::Clock, Action::Help].map(|action| scene.key(action));
    scene.list(inner, Pane::Log, &[("", 0)], rows, format!("Press {create} and type to see whether a domain fits. No real machine is changed. {clock} runs the clock, and {help} lists all keys."));
}
