//! From a terminal event to whoever has the keyboard, and the keys that only move around.

use std::time::Instant;

use crossterm::event::{Event, KeyEvent, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;
use tui_input::Input;

use crate::console::app::{App, Exit, Popup, SPEEDS, Target};
use crate::console::editor::Editor;
use crate::console::effect::Effect;
use crate::console::form::Form;
use crate::console::keymap::{Action, Key};
use crate::console::panes::cohorts;
use crate::console::prompt::Prompt;
use crate::console::tabs::Tab;
use crate::console::view;
use crate::engine::Command;
use crate::engine::settings::Keyword;
use crate::language::quote;
use crate::language::request::Opening;
use crate::report::page::Tone;

const POPUP_PAGE: usize = 12;

impl App {
    pub fn handle(&mut self, event: Event) {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.key(key),
            Event::Paste(text) => self.paste(&text),
            Event::Mouse(mouse) => self.mouse(mouse),
            _ => {}
        }
    }

    fn key(&mut self, event: KeyEvent) {
        self.message = None;
        let action = self.config.keymap.action(Key::from(event));
        if self.ticket_key(Key::from(event), action)
            || self.popup_key(action)
            || self.edit(event)
            || self.tour_key(event.code)
        {
            return;
        }
        action.into_iter().for_each(|action| self.act(action));
    }

    /// False if there is no popup, or the key has closed it and still has its own work to do.
    fn popup_key(&mut self, action: Option<Action>) -> bool {
        let Some(popup) = &mut self.popup else { return false };
        popup.scroll = match action {
            Some(Action::Up) => popup.scroll.saturating_sub(1),
            Some(Action::Down) => popup.scroll.saturating_add(1),
            Some(Action::PageUp) => popup.scroll.saturating_sub(POPUP_PAGE),
            Some(Action::PageDown | Action::Fold) => popup.scroll.saturating_add(POPUP_PAGE),
            Some(Action::First) => 0,
            Some(Action::Last) => usize::MAX,
            _ => {
                self.popup = None;
                return matches!(
                    action,
                    None | Some(Action::Back | Action::Explain | Action::Help)
                );
            }
        };
        true
    }

    fn mouse(&mut self, mouse: MouseEvent) {
        let target = self
            .targets
            .iter()
            .find(|(area, _)| area.contains(Position::new(mouse.column, mouse.row)))
            .map(|&(_, target)| target);
        match (mouse.kind, target.filter(|_| self.popup.is_none())) {
            (MouseEventKind::Down(MouseButton::Left), Some(Target::Tab(tab))) => self.tab = tab,
            (MouseEventKind::Down(MouseButton::Left), Some(Target::Row(pane, at))) => {
                self.focus.insert(self.tab, pane);
                self.panes[pane].move_to(&self.model, at);
            }
            (MouseEventKind::ScrollUp | MouseEventKind::ScrollDown, target) => {
                if let Some(Target::Row(pane, _)) = target {
                    self.focus.insert(self.tab, pane);
                }
                let action =
                    if mouse.kind == MouseEventKind::ScrollUp { Action::Up } else { Action::Down };
                if !self.popup_key(Some(action)) {
                    self.act(action);
                }
            }
            _ => {}
        }
    }

    /// `to` is given the present row, and how many a page has.
    fn move_cursor(&mut self, to: fn(usize, usize) -> usize) {
        let Some(list) = self.fresh_pane().map(|pane| &mut self.panes[pane]) else { return };
        list.move_to(&self.model, to(list.state().cursor, list.state().height));
    }

    pub fn fold(&mut self) {
        let Some(list) = self.fresh_pane().map(|pane| &mut self.panes[pane]) else { return };
        let at = list.state().cursor;
        if let Some(name) = list.name(&self.model, at).filter(|_| list.folds(&self.model, at)) {
            let state = list.state_mut();
            if !state.toggled.remove(&name) {
                state.toggled.insert(name);
            }
            state.relist();
        }
    }

    fn fold_or_mark(&mut self) {
        let Some(list) = self.fresh_pane().map(|pane| &mut self.panes[pane]) else { return };
        let at = list.state().cursor;
        if list.can_mark(&self.model, at) {
            list.toggle_mark(&self.model, at);
            list.move_to(&self.model, at + 1);
        } else {
            self.fold();
        }
    }

    fn clear_filter_or_marks(&mut self) {
        let Some(list) = self.pane().map(|pane| &mut self.panes[pane]) else { return };
        if list.state().filter.is_empty() {
            list.clear_marks();
        }
        list.state_mut().filter.clear();
        list.state_mut().relist();
    }

    fn step_pane(&mut self, forward: bool) {
        let panes = self.tab_panes();
        if let Some(at) = panes.iter().position(|&pane| Some(pane) == self.pane()) {
            self.focus.insert(
                self.tab,
                panes[(at + if forward { 1 } else { panes.len() - 1 }) % panes.len()],
            );
        }
    }

    pub fn act(&mut self, action: Action) {
        use Action as A;
        match action {
            A::Back if self.cancel() || (self.tab == Tab::Plan && self.model.stop_surveys()) => {}
            A::Back => self.clear_filter_or_marks(),
            A::Up => self.move_cursor(|at, _| at.saturating_sub(1)),
            A::Down => self.move_cursor(|at, _| at + 1),
            A::PageUp => self.move_cursor(usize::saturating_sub),
            A::PageDown => self.move_cursor(usize::saturating_add),
            A::First => self.move_cursor(|_, _| 0),
            A::Last => self.move_cursor(|_, _| usize::MAX),
            A::Filter => {
                self.editor = self.pane().map(|pane| {
                    Editor::Filter(pane, Input::new(self.panes[pane].state().filter.clone()))
                })
            }
            A::Sort => self.pane().into_iter().for_each(|pane| self.panes[pane].sort_by_next()),
            A::Group => self.editor = Some(Editor::Picker(cohorts::picker(self.cluster()))),
            A::Fold => self.fold_or_mark(),
            A::NextPane | A::PreviousPane => self.step_pane(action == A::NextPane),
            A::Overview
            | A::Nodes
            | A::Domains
            | A::Slots
            | A::Shares
            | A::Plan
            | A::Host
            | A::Setup => {
                self.tab =
                    Tab::ALL.iter().copied().find(|tab| tab.action() == action).unwrap_or(self.tab);
            }
            A::Command => self.editor = Some(Editor::Prompt(Prompt::default())),
            A::Undo | A::Redo => {
                // The next beat would undo the undoing.
                self.clock.next_beat = None;
                self.run_line(if action == A::Undo { "undo" } else { "redo" }, None);
            }
            A::Clock => {
                (self.clock.next_beat, self.clock.unbroken) =
                    (self.clock.next_beat.xor(Some(Instant::now())), false)
            }
            A::Slower => self.clock.speed = self.clock.speed.saturating_sub(1),
            A::Faster => self.clock.speed = (self.clock.speed + 1).min(SPEEDS.len() - 1),
            A::NextEvent => match self.cluster().next_event() {
                Some(at) => {
                    self.run_line(&Command::Advance(at - self.cluster().now()).to_string(), None)
                }
                None => self.say(
                    Tone::Warning,
                    "Nothing is due: no task ends, no domain idles or wakes, and no window opens.",
                ),
            },
            A::Balance => {
                let command = Form::plan(&self.model.workspace, "", "rebalance").command();
                self.editor = Some(Editor::Confirm { question: "Rebalance?".into(), command })
            }
            A::Save if self.model.workspace.source.path().is_some() => self.run_line("save", None),
            A::Save => {
                let file = format!("{}.toml", self.cluster().settings.name.replace('/', "-"));
                self.editor = Some(Editor::Prompt(Prompt::with(&format!("save {}", quote(&file)))));
            }
            A::Theme => {
                self.config.theme = (self.config.theme + 1) % self.config.themes.len();
                self.say(
                    Tone::Plain,
                    format!("Theme: {}", self.config.themes[self.config.theme].name),
                );
            }
            A::Help => self.popup = Some(Popup::new("Help", &view::help(&self.config.keymap))),
            A::Suspend => self.exit = Some(Exit::Suspend),
            A::Quit => self.exit = Some(Exit::Quit),
            A::Open => self.open(Opening::Cluster(None)),
            A::Copy => self.copy(),
            A::Create => self.create(),
            A::Fit => {
                self.fresh_pane();
                let effect = self.reaction(action).map(|(_, effect)| effect);
                self.carry_out(
                    effect.unwrap_or_else(|| Effect::form(Form::fit(self.cluster(), None))),
                );
            }
            A::Explain => self.explain(),
            A::Rescale
            | A::More
            | A::Fewer
            | A::Heavier
            | A::Lighter
            | A::Idle
            | A::Wake
            | A::Enable
            | A::Edit
            | A::Delete
            | A::Fail
            | A::Cordon
            | A::Drain => {
                self.act_on_selection(action);
            }
        }
    }
}
