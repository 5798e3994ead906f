//! A pane's rows, filter, order and selection. Rows are listed again only when something they
//! depend on changes.

use std::collections::HashSet;

use indexmap::IndexMap;
use ratatui::layout::Rect;

use crate::console::effect::{Effect, Reaction, joined};
use crate::console::keymap::Action;
use crate::console::model::Model;
use crate::console::panes::{Explainer, Pane, PaneId};
use crate::console::sifting::{Filter, Sifting};
use crate::console::view::scene::Scene;
use crate::engine::Name;
use crate::engine::settings::Keyword;
use crate::workspace::Subject;

/// Where the user is in a list, whatever its rows are.
#[derive(Default)]
pub struct ListState {
    pub filter: String,
    /// The position of the sort among the pane's; `None` for the order in which the rows come.
    pub sort: Option<usize>,
    /// Branches that are folded, and roll-ups that are not.
    pub toggled: HashSet<Name>,
    pub cursor: usize,
    /// The first row on the screen, and how many fit there.
    pub top: usize,
    pub height: usize,
    /// The selection follows the thing of this name, not the row.
    selected: Option<Name>,
    listed: Option<(u64, u64)>,
}

impl ListState {
    /// Call after changing the filter, the order or what is folded.
    pub fn relist(&mut self) {
        self.listed = None;
    }

    pub fn select_name(&mut self, name: Name) {
        (self.selected, self.listed) = (Some(name), None);
    }
}

pub struct List<P: Pane> {
    pub id: PaneId,
    pub rows: Vec<P::Row>,
    pub state: ListState,
    /// What the next action is for. A filter hides a mark, and does not take it away.
    marked: IndexMap<Name, P::Row>,
}

impl<P: Pane> List<P> {
    pub fn new(id: PaneId) -> Self {
        Self { id, rows: Vec::new(), state: ListState::default(), marked: IndexMap::new() }
    }

    pub fn selection(&self) -> Option<&P::Row> {
        self.rows.get(self.state.cursor)
    }

    pub fn sort(&self) -> Option<P::Sort> {
        P::Sort::ALL.get(self.state.sort?).copied()
    }

    /// Where the cursor goes among new rows.
    fn find_selection(&self, model: &Model) -> usize {
        let (state, last) = (&self.state, self.rows.len().saturating_sub(1));
        let is_selected = |row: &P::Row| P::name(model, row) == state.selected;
        let found = state.selected.as_ref().and_then(|_| {
            let has_stayed = self.selection().is_some_and(is_selected);
            has_stayed.then_some(state.cursor).or_else(|| self.rows.iter().position(is_selected))
        });
        let first_thing = self.rows.iter().position(|row| !P::is_heading(row)).unwrap_or(0);
        if P::FOLLOWS_END {
            last
        } else {
            found.unwrap_or(state.cursor.clamp(first_thing.min(last), last))
        }
    }
}

/// A [`List`] of any pane. What is asked of a row is asked by its position.
pub trait AnyList {
    fn title(&self) -> &'static str;
    fn state(&self) -> &ListState;
    fn state_mut(&mut self) -> &mut ListState;
    /// The height of a frame in which all its rows show.
    fn full_height(&self) -> usize;
    fn row_count(&self) -> usize;
    /// Differs whenever the rows may.
    fn version(&self, model: &Model) -> (u64, u64);
    fn refresh(&mut self, model: &Model);
    fn move_to(&mut self, model: &Model, cursor: usize);
    fn sort_by_next(&mut self);
    /// Scrolls as little as keeps the selection in sight, in a frame of this height.
    fn fit(&mut self, height: u16);
    fn name(&self, model: &Model, at: usize) -> Option<Name>;
    fn folds(&self, model: &Model, at: usize) -> bool;
    fn subject(&self, model: &Model, at: usize) -> Option<Subject>;
    fn explain_hint(&self, at: usize) -> &'static str;
    fn explain(&self, model: &Model, at: usize) -> Option<Effect>;
    fn details(&self, model: &Model, at: usize) -> Option<Explainer>;
    fn on_key(&self, model: &Model, at: usize, action: Action) -> Option<Reaction>;
    fn can_mark(&self, model: &Model, at: usize) -> bool;
    fn is_marked(&self, model: &Model, at: usize) -> bool;
    fn toggle_mark(&mut self, model: &Model, at: usize);
    fn mark_count(&self) -> usize;
    fn clear_marks(&mut self);
    /// What the key comes to for all the marked rows, as one step.
    fn on_marked(&self, model: &Model, action: Action) -> Option<Reaction>;
    fn create(&self, model: &Model) -> Option<Reaction>;
    fn draw(&self, scene: &mut Scene<'_>, area: Rect);
}

impl<P: Pane> AnyList for List<P> {
    fn title(&self) -> &'static str {
        P::TITLE
    }

    fn state(&self) -> &ListState {
        &self.state
    }

    fn state_mut(&mut self) -> &mut ListState {
        &mut self.state
    }

    fn row_count(&self) -> usize {
        self.rows.len()
    }

    fn full_height(&self) -> usize {
        self.rows.len() + 2 + usize::from(P::HAS_HEADER)
    }

    fn version(&self, model: &Model) -> (u64, u64) {
        (model.workspace.revision(), P::version(model))
    }

    fn refresh(&mut self, model: &Model) {
        let version = self.version(model);
        if self.state.listed.replace(version) == Some(version) {
            return;
        }
        let sifting = Sifting {
            filter: Filter::new(&self.state.filter),
            sort: self.sort(),
            toggled: &self.state.toggled,
        };
        self.marked.retain(|name, row| P::name(model, row).as_ref() == Some(name));
        self.rows.clear();
        P::list(model, &sifting, &mut self.rows);
        self.state.cursor = self.find_selection(model);
        // While a pane waits for its figures, it keeps the name that it had.
        self.state.selected = self.name(model, self.state.cursor).or(self.state.selected.take());
    }

    fn move_to(&mut self, model: &Model, cursor: usize) {
        self.state.cursor = cursor.min(self.rows.len().saturating_sub(1));
        self.state.selected = self.name(model, self.state.cursor);
    }

    fn sort_by_next(&mut self) {
        self.state.sort =
            Some(self.state.sort.map_or(0, |at| at + 1)).filter(|&at| at < P::Sort::ALL.len());
        self.state.relist();
    }

    fn fit(&mut self, height: u16) {
        let (state, height) =
            (&mut self.state, usize::from(height).saturating_sub(2 + usize::from(P::HAS_HEADER)));
        let lowest = (state.cursor + 1).saturating_sub(height.max(1));
        state.height = height;
        state.top =
            state.top.clamp(lowest, state.cursor).min(self.rows.len().saturating_sub(height));
    }

    fn name(&self, model: &Model, at: usize) -> Option<Name> {
        P::name(model, self.rows.get(at)?)
    }

    fn folds(&self, model: &Model, at: usize) -> bool {
        self.rows.get(at).is_some_and(|row| P::folds(model, row))
    }

    fn subject(&self, model: &Model, at: usize) -> Option<Subject> {
        P::subject(model, self.rows.get(at)?)
    }

    fn explain_hint(&self, at: usize) -> &'static str {
        self.rows.get(at).map_or("", P::explain_hint)
    }

    fn explain(&self, model: &Model, at: usize) -> Option<Effect> {
        P::explain(model, self.rows.get(at)?)
    }

    fn details(&self, model: &Model, at: usize) -> Option<Explainer> {
        P::details(model, self.rows.get(at)?)
    }

    fn on_key(&self, model: &Model, at: usize, action: Action) -> Option<Reaction> {
        P::on_key(model, self.rows.get(at)?, action)
    }

    fn can_mark(&self, model: &Model, at: usize) -> bool {
        P::TAKES_MARKS && self.subject(model, at).is_some() && !self.folds(model, at)
    }

    fn is_marked(&self, model: &Model, at: usize) -> bool {
        !self.marked.is_empty()
            && self.name(model, at).is_some_and(|name| self.marked.contains_key(&name))
    }

    fn toggle_mark(&mut self, model: &Model, at: usize) {
        if let Some((name, row)) = self.name(model, at).zip(self.rows.get(at))
            && self.marked.shift_remove(&name).is_none()
        {
            self.marked.insert(name, row.clone());
        }
    }

    fn mark_count(&self) -> usize {
        self.marked.len()
    }

    fn clear_marks(&mut self) {
        self.marked.clear();
    }

    fn on_marked(&self, model: &Model, action: Action) -> Option<Reaction> {
        joined(self.marked.values().filter_map(|row| P::on_key(model, row, action)))
    }

    fn create(&self, model: &Model) -> Option<Reaction> {
        P::create(model, self.selection())
    }

    fn draw(&self, scene: &mut Scene<'_>, area: Rect) {
        P::draw(scene, area, self);
    }
}
