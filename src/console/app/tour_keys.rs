//! Plays a tour: the keys that move through its steps, and the directives that set up the screen.

use crossterm::event::KeyCode;

use crate::console::app::App;
use crate::console::app::requests::Queued;
use crate::console::basics::tab::Tab;
use crate::console::panes::PaneId;
use crate::engine::model::shares::consumer_key;
use crate::engine::model::spec::Keyword;
use crate::language::script::Statement;
use crate::language::text::same_word;

impl App {
    /// Shows the tab, pane and rows that the current step of the tour asks for.
    pub(super) fn follow_tour_directives(&mut self) {
        let Some(tour) = &self.tour else { return };
        // A `tab` directive holds until the next one. The others hold for one step.
        let tab_name =
            tour.steps[..=tour.current].iter().rev().find_map(|step| step.directives("tab").next());
        if let Some(name) = tab_name
            && let Some(&tab) = Tab::ALL.iter().find(|tab| same_word(name, tab.word()))
        {
            self.tab = tab;
        }

        if self.focus.get(&self.tab).is_some_and(|pane| pane.is_secondary()) {
            self.focus.remove(&self.tab);
        }
        let is_asked_for = |pane: PaneId| {
            tour.step().directives("pane").any(|name| same_word(name, self.panes[pane].title()))
        };
        if let Some(&pane) = PaneId::ALL.iter().find(|&&pane| is_asked_for(pane)) {
            self.focus.insert(self.tab, pane);
        }

        for name in tour.step().directives("select") {
            for pane in [PaneId::Nodes, PaneId::Domains, PaneId::Jobs, PaneId::Questions] {
                self.panes[pane].state_mut().select(name.into());
            }
            if let Some(consumer) =
                self.model.cluster().consumers.values().find(|consumer| &*consumer.name == name)
            {
                for pane in [PaneId::Shares, PaneId::Capabilities] {
                    self.panes[pane].state_mut().select(consumer_key(&consumer.spec.group, name));
                }
            }
        }
    }

    /// Returns whether the tour consumed the key. All other keys work as usual, so that the user
    /// can take over at any step.
    pub(super) fn tour_key(&mut self, key: KeyCode) -> bool {
        if self.tour.is_none() {
            return false;
        }
        let is_busy = self.busy().is_some();
        match key {
            KeyCode::Char(' ') | KeyCode::Right | KeyCode::Left | KeyCode::Backspace if is_busy => {
                return true;
            }
            KeyCode::Char(' ') | KeyCode::Right => self.next_tour_step(),
            KeyCode::Left | KeyCode::Backspace => self.previous_tour_step(),
            KeyCode::Esc if !is_busy => self.tour = None,
            _ => return false,
        }
        self.follow_tour_directives();
        true
    }

    fn next_tour_step(&mut self) {
        let Some(tour) = self.tour.as_mut().filter(|tour| tour.has_next()) else { return };
        tour.current += 1;
        let step = &mut tour.steps[tour.current];
        step.before = Some(self.model.workspace.clone());
        step.answer.clear();
        // The tour's text tells what happens, so the user's own defaults must not change that.
        self.model.workspace.sbatch_environment = Default::default();
        if let Some(Statement { text, request, .. }) = step.statement.clone() {
            // A tour is a stored script, which an older release may have written.
            let mut request = crate::file::migrate::request(request, self.cluster());
            self.fill_in_write_request(&mut request);
            self.enqueue(Queued::TourStep { text, request });
        }
    }

    fn previous_tour_step(&mut self) {
        let Some(tour) = &mut self.tour else { return };
        if let Some(before) = tour.steps[tour.current].before.take() {
            self.model.workspace.rewind(before);
            tour.current -= 1;
            self.recent_changes.clear();
        }
    }
}
