//! Each action as its command, with the events that it caused.

use std::sync::Arc;

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use crate::console::app::Popup;
use crate::console::editor::Editor;
use crate::console::effect::Effect;
use crate::console::keymap::Action;
use crate::console::list::List;
use crate::console::model::Model;
use crate::console::panes::Pane;
use crate::console::sifting::{Sifting, Unsorted};
use crate::console::tabs::{has_only_batch_jobs, has_only_pods};
use crate::console::view::grid::{Cell, GridRow};
use crate::console::view::scene::{Scene, span};
use crate::language::text::printable;
use crate::report::figures::time_of_day;
use crate::report::vocabulary::native;
use crate::report::wording::events;
use crate::report::wording::events::words;

const MOST_EVENTS: usize = 12;

pub struct Log;

impl Pane for Log {
    /// An entry of the log, and one of its events; with the count of events, the line that says how
    /// many more.
    type Row = (usize, Option<usize>);
    type Sort = Unsorted;

    const TITLE: &'static str = "Log";
    const HAS_HEADER: bool = false;
    const FOLLOWS_END: bool = true;

    fn version(model: &Model) -> u64 {
        model.workspace.log.back().map_or(0, |entry| Arc::as_ptr(entry).addr() as u64)
    }

    fn list(
        model: &Model,
        Sifting { filter, .. }: &Sifting<'_, Unsorted>,
        rows: &mut Vec<Self::Row>,
    ) {
        for (at, entry) in model.workspace.log.iter().enumerate() {
            let events = entry.outcome.as_ref().map_or(&[][..], |events| &events.list);
            let passes =
                |event: &usize| filter.passes([&*entry.text, &events[*event].subject].into_iter());
            let shown: Vec<_> = (0..events.len()).filter(passes).take(MOST_EVENTS + 1).collect();
            rows.extend(
                (!entry.text.is_empty()
                    && (!shown.is_empty() || filter.passes([&*entry.text].into_iter())))
                .then_some((at, None)),
            );
            rows.extend(shown.into_iter().enumerate().map(|(nth, event)| {
                (at, Some(if nth == MOST_EVENTS { events.len() } else { event }))
            }));
        }
    }

    fn explain(model: &Model, &(at, _): &Self::Row) -> Option<Effect> {
        let entry = model.workspace.log.get(at)?;
        Some(match &entry.outcome {
            Ok(caused) => Effect::Show(Popup::new(
                entry.text.clone(),
                &events::page(caused, usize::MAX, native(model.cluster(), "task")),
            )),
            Err(_) => Effect::Open(Editor::Refusal(entry.text.clone())),
        })
    }

    fn draw(scene: &mut Scene<'_>, area: Rect, list: &List<Self>) {
        let (inner, theme) = (scene.list_frame(area, list, Self::TITLE), scene.theme);
        let time =
            |at| span(format!("{} ", time_of_day(scene.now.settings.clock.at(at))), theme.muted);
        let row = |(at, (entry, event)): (_, Self::Row)| {
            let entry = scene.app.model.workspace.log.get(entry)?;
            let spans = match (&entry.outcome, event) {
                (Err(refused), _) => vec![
                    time(entry.at),
                    span(format!("✗ {}: ", refused.refusal.code().replace('_', " ")), theme.bad),
                    span(printable(&entry.text), Style::new()),
                ],
                (Ok(_), None) => {
                    vec![
                        time(entry.at),
                        span("✓ ", theme.good),
                        span(printable(&entry.text), Style::new().bold()),
                    ]
                }
                (Ok(events), Some(event)) => match events.list.get(event) {
                    Some(event) => {
                        vec![
                            time(event.at),
                            span("  ", theme.muted),
                            span(
                                words(event, native(scene.now, "task")).1,
                                theme.tone(words(event, native(scene.now, "task")).0),
                            ),
                        ]
                    }
                    None => vec![
                        span("        ", theme.muted),
                        span(
                            format!("and more: {} lists all", scene.key(Action::Explain)),
                            theme.muted,
                        ),
                    ],
                },
            };
            Some(GridRow { at, is_changed: false, cells: vec![Cell::Across(Line::from(spans))] })
        };
        let rows = scene.visible(list, std::iter::empty()).into_iter().filter_map(row).collect();
        let [create, clock, help] =
            [Action::Create, Action::Clock, Action::Help].map(|action| scene.key(action));
        let start = if has_only_pods(scene.now) {
            "Paste a manifest to see whether it fits".into()
        } else if has_only_batch_jobs(scene.now) {
            format!("Press {create} and type sbatch's options to see when a job would start")
        } else {
            format!("Press {create} and type to see whether a domain fits")
        };
        let hint = format!(
            "{start}. No real machine is changed. {clock} runs the clock, and {help} lists all keys."
        );
        scene.list(inner, list, &[("", 0)], rows, hint);
    }
}
