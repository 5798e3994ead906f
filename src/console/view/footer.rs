//! The last line of the screen, which lists the keys that work at the moment. When they do not all
//! fit, the hints with the highest drop priority, which is the first argument of `add`, are dropped
//! first.

use ratatui::layout::Rect;
use ratatui::text::Span;

use crate::console::app::App;
use crate::console::basics::keymap::Action;
use crate::console::basics::tab::Tab;
use crate::console::basics::theme::Theme;
use crate::console::overlays::dialog::Dialog;
use crate::console::overlays::tour::Tour;
use crate::console::overlays::verdict::state::VerdictState;
use crate::console::widgets::canvas::Canvas;
use crate::console::widgets::text::{CollapsibleLine, span};

struct Footer<'a> {
    app: &'a App,
    theme: &'a Theme,
    line: CollapsibleLine,
}

pub fn draw_footer(canvas: &mut Canvas<'_>, area: Rect, app: &App) {
    let mut footer = Footer { app, theme: canvas.theme, line: CollapsibleLine::default() };
    if app.popup.is_some() {
        footer.add_popup_hints();
    } else if let Some(dialog) = &app.dialog {
        footer.add_dialog_hints(dialog);
    } else {
        if let Some(tour) = &app.tour {
            footer.add_tour_hints(tour);
        }
        footer.add_row_hints();
        footer.add_pane_hints();
        footer.add_global_hints();
    }
    canvas.put(area, 0, &footer.line.fit(area.width));
}

impl Footer<'_> {
    /// Adds a hint, unless the key is unbound or there is nothing to say about it.
    fn add(&mut self, drop_priority: u8, key: &str, hint: &str) {
        if !key.is_empty() && !hint.is_empty() {
            self.line.push(
                drop_priority,
                vec![span(key, self.theme.accent.bold()), Span::raw(format!(" {hint}"))],
            );
        }
    }

    fn add_action(&mut self, drop_priority: u8, action: Action, hint: &str) {
        self.add(drop_priority, &self.app.config.keymap.primary_key_name(action), hint);
    }

    fn add_popup_hints(&mut self) {
        self.add(1, "↑↓", "scroll");
        self.add_action(1, Action::Copy, "copy");
        self.add_action(0, Action::Back, "close");
    }

    fn add_tour_hints(&mut self, tour: &Tour) {
        if tour.has_next() {
            self.add(0, "Space", "next");
        }
        if tour.current > 0 {
            self.add(0, "←", "back");
        }
        self.add(0, "Esc", "take over");
    }

    fn add_dialog_hints(&mut self, dialog: &Dialog) {
        let verdict = &self.app.verdict;
        let keymap = &self.app.config.keymap;
        let has_stages = verdict.stages().len() > 1;
        match dialog {
            Dialog::Overwrite { .. } => self.add(0, "y", "replace it"),
            Dialog::Form(_) => self.add(2, "Tab", "next field"),
            Dialog::Prompt(_) => self.add(2, "Tab", "complete"),
            Dialog::Steps(_) if has_stages => self.add(0, "↑↓", "step"),
            _ => {}
        }
        if matches!(verdict.state(), VerdictState::Planned { .. }) {
            self.add(2, &keymap.help_key_in_dialog().unwrap_or_default(), "details");
        }
        match dialog {
            Dialog::Picker(_) => self.add(1, "↑↓", "move, or type to narrow"),
            Dialog::Form(form) if form.focused().can_cycle() => self.add(3, "Space", "choose"),
            Dialog::Prompt(_) if !verdict.is_choosing() => self.add(3, "↑", "history"),
            _ => {}
        }
        if !verdict.fixes().is_empty() {
            self.add(1, if verdict.is_choosing() { "↑↓" } else { "↓" }, "try a fix");
        }

        if verdict.is_choosing() {
            self.add(0, "Enter", "apply the fix");
        } else if !matches!(verdict.state(), VerdictState::Refused { .. }) {
            let hint = match dialog {
                Dialog::Form(form) => form.submit_hint(),
                Dialog::Prompt(_) => "run",
                Dialog::Filter(..) => "keep",
                Dialog::Confirm { .. } => "yes",
                Dialog::Picker(_) => "choose",
                Dialog::Steps(_) if has_stages => "apply it all",
                Dialog::Steps(_)
                | Dialog::Overwrite { .. }
                | Dialog::Refusal(_)
                | Dialog::Finding { .. } => "",
            };
            self.add(0, "Enter", hint);
        }
        if verdict.state().headline().is_some() {
            // Where letters are typed, only a key with a modifier copies.
            let key = keymap
                .keys(Action::Copy)
                .find(|key| !dialog.takes_characters() || key.chars().count() > 1);
            self.add(2, &key.unwrap_or_default(), "copy");
        }
        let escape = if matches!(dialog, Dialog::Filter(..)) {
            "clear"
        } else if dialog.is_for_planner() {
            "back"
        } else {
            "cancel"
        };
        self.add(0, "Esc", escape);
    }

    /// Adds the keys that act on the selection, with the hints that its pane supplies.
    fn add_row_hints(&mut self) {
        let app = self.app;
        if let Some(create) = app.create_effect() {
            self.add_action(1, Action::Create, app.cluster().terms().reword(create.hint));
        }
        if let Some(list) = app.focused_list() {
            self.add_action(2, Action::Explain, list.enter_hint());
        }
        // Each entry has a drop priority, the action whose hint is shown, and the actions whose
        // keys are shown.
        let entries: [(u8, Action, &[Action]); 11] = [
            (5, Action::Rescale, &[Action::Rescale]),
            (3, Action::More, &[Action::More, Action::Fewer]),
            (3, Action::RaiseRatio, &[Action::LowerRatio, Action::RaiseRatio]),
            (3, Action::Idle, &[Action::Idle]),
            (3, Action::Wake, &[Action::Wake]),
            (3, Action::Fail, &[Action::Fail]),
            (4, Action::Cordon, &[Action::Cordon]),
            (4, Action::Drain, &[Action::Drain]),
            (8, Action::Enable, &[Action::Enable]),
            (8, Action::Edit, &[Action::Edit]),
            (7, Action::Delete, &[Action::Delete]),
        ];
        for (drop_priority, action, shown) in entries {
            if let Some(effect) = app.key_effect(action) {
                let keys: String = shown
                    .iter()
                    .map(|&action| app.config.keymap.primary_key_name(action))
                    .collect();
                self.add(drop_priority, &keys, effect.hint);
            }
        }
    }

    fn add_pane_hints(&mut self) {
        let app = self.app;
        if app.tab == Tab::Nodes {
            self.add_action(5, Action::Group, "group");
        }
        if app.tab == Tab::Plan {
            self.add_action(2, Action::Fit, "fit");
            self.add_action(4, Action::Rebalance, "rebalance");
        } else if app.tab == Tab::Host {
            self.add_action(3, Action::Fit, "fit");
        } else {
            self.add_action(8, Action::Fit, "fit");
        }
        if let Some(list) = app.focused_list() {
            // During a tour, Space goes to the next step instead.
            if app.tour.is_none() {
                if list.can_fold() {
                    self.add_action(6, Action::Fold, "fold");
                } else if list.can_mark(&app.model) {
                    self.add_action(6, Action::Fold, "mark");
                }
            }
            if list.mark_count() > 0 {
                self.add_action(1, Action::Back, "unmark");
            }
        }

        // A secondary pane may be off screen, so the key that leads to it names it.
        let panes = app.tab_panes();
        let secondary =
            panes.iter().filter(|&&pane| pane.is_secondary() && app.focused_pane() != Some(pane));
        let titles: Vec<_> = secondary
            .map(|&pane| app.panes[pane].display_title(app.cluster()).to_lowercase())
            .collect();
        if !titles.is_empty() {
            self.add_action(2, Action::NextPane, &titles.join(", "));
        } else if panes.len() > 1 {
            self.add_action(5, Action::NextPane, "pane");
        }
    }

    fn add_global_hints(&mut self) {
        if self.app.holds_still() {
            self.add_action(1, Action::Follow, "resume");
        } else if self.app.follows_a_system() {
            self.add_action(4, Action::Follow, "pause");
        }
        if self.app.model.has_use() && self.app.tab != Tab::Domains {
            self.add_action(3, Action::Usage, "usage");
        }
        self.add_action(6, Action::Undo, "undo");
        self.add_action(6, Action::Clock, "clock");
        self.add_action(9, Action::Filter, "filter");
        self.add_action(9, Action::Copy, "copy");
        self.add_action(9, Action::Open, "open");
        self.add_action(7, Action::Command, "command");
        self.add_action(0, Action::Help, "help");
        self.add_action(1, Action::Quit, "quit");
    }
}
