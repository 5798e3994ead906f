//! The Why panel, which explains the selected row. The text is written on a worker thread.

use std::time::Instant;

use ratatui::layout::Rect;

use crate::console::basics::background::Background;
use crate::console::basics::keymap::Action;
use crate::console::basics::worker::Worker;
use crate::console::list::context::Context;
use crate::console::list::pane_list::AnyPaneList;
use crate::console::list::state::ListVersion;
use crate::console::model::Model;
use crate::console::panes::PaneId;
use crate::console::widgets::canvas::Canvas;
use crate::engine::Name;
use crate::report::page;

/// Identifies the row that is explained.
#[derive(PartialEq)]
struct Selection {
    pane: PaneId,
    cursor: usize,
    name: Option<Name>,
}

#[derive(Default)]
pub struct Details {
    /// The value is `None` if there is nothing to say about the selection.
    lines: Background<(Selection, ListVersion), Option<Vec<page::Line>>>,
    /// The model's count of the user's changes when the explanation was started.
    user_changes: u64,
}

impl Details {
    /// Starts to explain the selection of `list` if that has changed, and collects the result if it
    /// arrives by `deadline`. Returns whether it did.
    pub fn refresh(
        &mut self,
        model: &Model,
        pane: PaneId,
        list: &dyn AnyPaneList,
        worker: &Worker,
        deadline: Instant,
    ) -> bool {
        let has_changed = self.lines.collect(&|_, started| started);
        let selection =
            Selection { pane, cursor: list.state().cursor, name: list.selected_name(model) };
        let earlier = self.lines.key().map(|(earlier, _)| earlier);
        // An update may move a row up or down its list.
        let is_same_row = earlier.is_some_and(|earlier| {
            let has_moved = earlier.name.is_some() && model.user_changes == self.user_changes;
            (earlier.pane, &earlier.name) == (pane, &selection.name)
                && (earlier.cursor == selection.cursor || has_moved)
        });
        let key = (selection, list.version(model));
        // Steady updates must not starve a slow explanation, so that is finished first.
        let is_finishing =
            is_same_row && self.lines.is_running() && model.user_changes == self.user_changes;
        if self.lines.key() != Some(&key) && !is_finishing {
            self.user_changes = model.user_changes;
            match list.details(model) {
                Some(explain) => {
                    // The old text stays while the same row is explained again, so that it does not
                    // flicker while the clock runs.
                    let old = if is_same_row { self.lines.value.take() } else { None };
                    self.lines.reset(key, Some(old.unwrap_or_default()));
                    self.lines.start(worker, |updater| {
                        let lines = explain().lines();
                        updater.update(|value| *value = Some(lines));
                    });
                }
                None => self.lines.reset(key, None),
            }
        }
        has_changed | self.lines.collect(&|_, _| deadline)
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>, context: &Context<'_>, area: Rect) {
        let inner = canvas.panel(area, "Why");
        if let Some(lines) = &self.lines.value {
            canvas.text(inner, lines, &format!(" {} shows all", context.key_name(Action::Explain)));
        } else {
            canvas.placeholder(
                inner,
                &context.cluster.terms().translate(
                    "Select a node, domain, job, consumer or failure to have it explained.",
                ),
            );
        }
    }
}
