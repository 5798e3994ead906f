//! Routes each terminal event to the part that has the keyboard focus, and applies the actions that
//! do not depend on the selected row.

use crossterm::event::{Event, KeyEvent, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;
use tui_input::Input;

use crate::console::app::{App, ClickTarget, Exit};
use crate::console::basics::direction::Direction;
use crate::console::basics::key::Key;
use crate::console::basics::keymap::Action;
use crate::console::basics::tab::Tab;
use crate::console::forms::Form;
use crate::console::list::effect::Effect;
use crate::console::overlays::dialog::Dialog;
use crate::console::overlays::grouping_picker::grouping_picker;
use crate::console::overlays::help::help_page;
use crate::console::overlays::popup::Popup;
use crate::console::overlays::prompt::Prompt;
use crate::console::panes::PaneId;
use crate::engine::Command;
use crate::language::quote;
use crate::language::request::Opening;
use crate::report::page::Tone;

impl App {
    pub fn handle(&mut self, event: Event) {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.on_key(key),
            Event::Paste(text) => self.paste(&text),
            Event::Mouse(mouse) => self.on_mouse(mouse),
            _ => {}
        }
    }

    /// Offers the key to each overlay, from the top down. Each of those methods returns whether it
    /// has consumed the key.
    fn on_key(&mut self, event: KeyEvent) {
        self.message = None;
        let key = Key::from(event);
        let action = self.config.keymap.action(key);
        let is_used = self.clipboard_key(key, action)
            || self.popup_key(action)
            || self.plan_steps_key(key.code, action)
            || self.dialog_key(event, action)
            || self.tour_key(key.code);
        if !is_used && let Some(action) = action {
            self.act(action);
        }
    }

    /// A key that does not scroll closes the popup, and most such keys then have their usual action
    /// too.
    fn popup_key(&mut self, action: Option<Action>) -> bool {
        let Some(popup) = &mut self.popup else { return false };
        if action.is_some_and(|action| popup.scroll_by(action)) {
            return true;
        }
        self.popup = None;
        matches!(action, None | Some(Action::Back | Action::Explain | Action::Help))
    }

    /// The tab or row under the pointer. A popup hides them all.
    fn click_target(&self, mouse: MouseEvent) -> Option<ClickTarget> {
        if self.popup.is_some() {
            return None;
        }
        let pointer = Position::new(mouse.column, mouse.row);
        self.click_targets
            .iter()
            .find(|(area, _)| area.contains(pointer))
            .map(|&(_, target)| target)
    }

    fn on_mouse(&mut self, mouse: MouseEvent) {
        let target = self.click_target(mouse);
        match (mouse.kind, target) {
            (MouseEventKind::Down(MouseButton::Left), Some(ClickTarget::Tab(tab))) => {
                self.tab = tab
            }
            (
                MouseEventKind::Down(MouseButton::Left),
                Some(ClickTarget::Row { pane, position }),
            ) => {
                self.focus.insert(self.tab, pane);
                self.panes[pane].move_cursor(&self.model, position);
            }
            (MouseEventKind::ScrollUp, _) => self.scroll_wheel(target, Action::Up),
            (MouseEventKind::ScrollDown, _) => self.scroll_wheel(target, Action::Down),
            _ => {}
        }
    }

    fn scroll_wheel(&mut self, target: Option<ClickTarget>, action: Action) {
        if let Some(ClickTarget::Row { pane, .. }) = target {
            self.focus.insert(self.tab, pane);
        }
        if !self.popup_key(Some(action)) {
            self.act(action);
        }
    }

    pub(super) fn act(&mut self, action: Action) {
        match action {
            Action::Up => self.move_cursor(|cursor, _| cursor.saturating_sub(1)),
            Action::Down => self.move_cursor(|cursor, _| cursor + 1),
            Action::PageUp => self.move_cursor(|cursor, page| cursor.saturating_sub(page)),
            Action::PageDown => self.move_cursor(|cursor, page| cursor.saturating_add(page)),
            Action::First => self.move_cursor(|_, _| 0),
            Action::Last => self.move_cursor(|_, _| usize::MAX),
            Action::NextPane => self.move_focus(Direction::Forward),
            Action::PreviousPane => self.move_focus(Direction::Backward),
            Action::Overview => self.tab = Tab::Overview,
            Action::Nodes => self.tab = Tab::Nodes,
            Action::Domains => self.tab = Tab::Domains,
            Action::Slots => self.tab = Tab::Slots,
            Action::Shares => self.tab = Tab::Shares,
            Action::Plan => self.tab = Tab::Plan,
            Action::Host => self.tab = Tab::Host,
            Action::Setup => self.tab = Tab::Setup,

            Action::Back => self.go_back(),
            Action::Filter => self.open_filter(),
            Action::Sort => {
                if let Some(pane) = self.focused_pane() {
                    self.panes[pane].next_sort(&self.model);
                }
            }
            Action::Group => self.dialog = Some(Dialog::Picker(grouping_picker(self.cluster()))),
            Action::Fold => self.mark_or_fold_selection(),

            Action::Explain => self.enter_selection(),
            Action::Create => self.create(),
            Action::Fit => self.open_fit_form(),
            Action::Usage => self.show_usage(),
            Action::Rescale
            | Action::More
            | Action::Fewer
            | Action::RaiseRatio
            | Action::LowerRatio
            | Action::Idle
            | Action::Wake
            | Action::Enable
            | Action::Edit
            | Action::Delete
            | Action::Fail
            | Action::Cordon
            | Action::Drain => self.act_on_selection(action),

            Action::Clock => self.clock.toggle(),
            Action::Follow => self.pause_or_resume_following(),
            Action::Slower => self.clock.slow_down(),
            Action::Faster => self.clock.speed_up(),
            Action::NextEvent => self.advance_to_next_event(),

            Action::Command => self.dialog = Some(Dialog::Prompt(Prompt::default())),
            Action::Undo => self.undo_or_redo("undo"),
            Action::Redo => self.undo_or_redo("redo"),
            Action::Rebalance => {
                let command = Form::plan(&self.model.workspace, "", "rebalance").command();
                self.dialog = Some(Dialog::Confirm { question: "Rebalance?".into(), command });
            }
            Action::Save => self.save(),
            Action::Open => self.open(Opening::Cluster(Vec::new())),
            Action::Copy => self.copy(),
            Action::Theme => self.next_theme(),
            Action::Help => {
                self.popup =
                    Some(Popup::new("Help", help_page(self.cluster(), &self.config.keymap).lines()))
            }
            Action::Suspend => self.exit = Some(Exit::Suspend),
            Action::Quit => self.exit = Some(Exit::Quit),
        }
    }

    /// `destination` is given the cursor's position and the number of rows in a page.
    fn move_cursor(&mut self, destination: fn(usize, usize) -> usize) {
        let Some(pane) = self.refresh_focused_pane() else { return };
        let list = &mut self.panes[pane];
        let position = destination(list.state().cursor, list.state().viewport.height);
        list.move_cursor(&self.model, position);
    }

    fn move_focus(&mut self, direction: Direction) {
        let panes = self.tab_panes();
        if let Some(index) = panes.iter().position(|&pane| Some(pane) == self.focused_pane()) {
            self.focus.insert(self.tab, panes[direction.step(index, panes.len())]);
        }
    }

    /// Does the first of these that applies: cancel requests, stop the Plan tab's analyses, clear
    /// the filter, clear the marks.
    fn go_back(&mut self) {
        if self.cancel_requests() {
            return;
        }
        if self.tab == Tab::Plan && self.model.analyses.cancel() {
            return;
        }
        let Some(pane) = self.focused_pane() else { return };
        let list = &mut self.panes[pane];
        if list.state().filter().is_empty() {
            list.clear_marks();
        }
        list.state_mut().set_filter("");
    }

    fn open_filter(&mut self) {
        let Some(pane) = self.focused_pane() else { return };
        let input = Input::new(self.panes[pane].state().filter().to_owned());
        self.dialog = Some(Dialog::Filter(pane, input));
    }

    pub(super) fn fold_selection(&mut self, pane: PaneId) {
        let list = &mut self.panes[pane];
        if list.can_fold()
            && let Some(name) = list.selected_name(&self.model)
        {
            list.state_mut().toggle_fold(name);
        }
    }

    fn mark_or_fold_selection(&mut self) {
        let Some(pane) = self.refresh_focused_pane() else { return };
        let list = &mut self.panes[pane];
        if list.can_mark(&self.model) {
            list.toggle_mark(&self.model);
            list.move_cursor(&self.model, list.state().cursor + 1);
        } else {
            self.fold_selection(pane);
        }
    }

    /// Runs `undo` or `redo`. The clock is paused, because its next tick would make a new change.
    fn undo_or_redo(&mut self, command: &str) {
        self.clock.pause();
        self.run_line(command);
    }

    fn advance_to_next_event(&mut self) {
        match self.cluster().next_event() {
            Some(time) => {
                self.apply_effect(Effect::run(Command::Advance(time - self.cluster().now())))
            }
            None => self.show_message(
                Tone::Warning,
                self.cluster().terms().translate(
                    "Nothing is due: no task ends, no domain idles or wakes, and no window opens.",
                ),
            ),
        }
    }

    /// Saves to the cluster's file. If it has none, the prompt opens with a suggested name.
    fn save(&mut self) {
        if self.model.workspace.source.path().is_some() {
            return self.run_line("save");
        }
        let file = format!("{}.toml", self.cluster().settings.name.replace('/', "-"));
        self.apply_effect(Effect::OpenPrompt(format!("save {}", quote(&file))));
    }

    /// Goes to the Usage pane. With no measured use, the prompt opens to read some.
    fn show_usage(&mut self) {
        if self.model.has_use() {
            self.tab = Tab::Domains;
            self.focus.insert(self.tab, PaneId::Usage);
        } else {
            self.apply_effect(Effect::OpenPrompt("usage ".into()));
        }
    }

    fn next_theme(&mut self) {
        self.config.theme = Direction::Forward.step(self.config.theme, self.config.themes.len());
        self.show_message(
            Tone::Plain,
            format!("Theme: {}", self.config.themes[self.config.theme].name),
        );
    }
}
