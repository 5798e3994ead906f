//! Keys that act on the selection. Its pane says what each comes to.

use crate::console::app::App;
use crate::console::editor::Editor;
use crate::console::effect::{Effect, Reaction, line};
use crate::console::keymap::Action;
use crate::console::panes::PaneId;
use crate::console::tabs::{Tab, has_only_batch_jobs, has_only_pods};
use crate::engine::event::{EventKind, Events};
use crate::report::page::Tone;

impl App {
    pub fn carry_out(&mut self, effect: Effect) {
        match effect {
            Effect::Run(commands) => self.run_line(&line(&commands), None),
            Effect::Line(text) => self.run_line(&text, None),
            Effect::Confirm(question, commands) => {
                self.editor = Some(Editor::Confirm { question, command: line(&commands) })
            }
            Effect::Open(editor) => {
                // The next beat would close it, or plan it again.
                self.clock
                    .next_beat
                    .take_if(|_| matches!(&editor, Editor::Finding { .. }) || editor.is_of_plan());
                self.editor = Some(editor)
            }
            Effect::Ask(title, question) => self.ask(&title, question),
            Effect::Show(popup) => self.popup = Some(popup),
            Effect::Switch(opening) => self.open(opening),
            Effect::Group(grouping) => {
                self.model.grouping = grouping;
                [PaneId::Nodes, PaneId::Slots]
                    .into_iter()
                    .for_each(|pane| self.panes[pane].state_mut().relist());
                if ![Tab::Overview, Tab::Slots].contains(&self.tab) {
                    self.tab = Tab::Nodes;
                }
            }
        }
    }

    /// What the key would do to the marked rows, or else to the selection.
    pub fn reaction(&self, action: Action) -> Option<Reaction> {
        let list = &self.panes[self.pane()?];
        match list.mark_count() {
            0 => list.on_key(&self.model, list.state().cursor, action),
            _ => list.on_marked(&self.model, action),
        }
    }

    pub fn act_on_selection(&mut self, action: Action) {
        self.fresh_pane();
        match self.reaction(action) {
            Some((_, effect)) => self.carry_out(effect),
            None => {
                let (key, help) = (self.config.keymap.key(action), action.help());
                let has_marks = self.pane().is_some_and(|pane| self.panes[pane].mark_count() > 0);
                let rows = if has_marks { "marked" } else { "selected" };
                self.say(
                    Tone::Warning,
                    format!("{key} ({help}) does not apply to what is {rows}."),
                );
            }
        }
    }

    /// What the key for creating would make here.
    pub fn creation(&self) -> Option<Reaction> {
        let pane = match self.tab {
            Tab::Overview | Tab::Domains | Tab::Slots | Tab::Shares | Tab::Plan
                if self.cluster().nodes.is_empty() =>
            {
                PaneId::Nodes
            }
            Tab::Plan if matches!(self.pane(), Some(PaneId::Questions | PaneId::Scenarios)) => {
                PaneId::Scenarios
            }
            Tab::Overview | Tab::Domains | Tab::Plan if has_only_pods(self.cluster()) => {
                PaneId::Jobs
            }
            Tab::Overview | Tab::Plan if has_only_batch_jobs(self.cluster()) => PaneId::Jobs,
            Tab::Overview | Tab::Domains | Tab::Plan => PaneId::Domains,
            Tab::Nodes => PaneId::Nodes,
            Tab::Slots => PaneId::Jobs,
            Tab::Shares => PaneId::Shares,
            Tab::Host => PaneId::HostRoom,
            Tab::Setup => self.pane()?,
        };
        self.panes[pane].create(&self.model)
    }

    pub fn create(&mut self) {
        self.fresh_pane();
        match self.creation() {
            Some((_, effect)) => self.carry_out(effect),
            None if self.tab == Tab::Host => {
                self.say(Tone::Warning, "Wait until this machine has been measured.")
            }
            None => self.say(Tone::Warning, "Nothing can be added to this pane."),
        }
    }

    pub fn explain(&mut self) {
        let Some(list) = self.fresh_pane().map(|pane| &self.panes[pane]) else { return };
        match list.explain(&self.model, list.state().cursor) {
            Some(effect) => self.carry_out(effect),
            None => self.fold(),
        }
    }

    /// What was just made is what the next key is for.
    pub fn select_created(&mut self, events: &Events) {
        for event in events.list.iter().take(100) {
            let pane = match event.kind {
                EventKind::DomainCreated => PaneId::Domains,
                EventKind::JobSubmitted => PaneId::Jobs,
                EventKind::NodeAdded => PaneId::Nodes,
                _ => continue,
            };
            self.panes[pane].state_mut().select_name(event.subject.clone());
            // Nodes are added as the cure for a finding, and then the next finding is what matters.
            if self.tab_panes().contains(&pane) && pane != PaneId::Nodes {
                self.focus.insert(self.tab, pane);
            }
        }
    }
}
