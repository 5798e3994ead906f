//! A pane together with its rows and the user's place in them. The rows are listed again only when
//! something that they depend on changes.

use indexmap::IndexMap;
use ratatui::layout::Rect;

use crate::console::basics::keymap::Action;
use crate::console::list::contents::{Body, ListStatus};
use crate::console::list::context::Context;
use crate::console::list::effect::{Effect, KeyEffect, combine_effects};
use crate::console::list::explain::Explainer;
use crate::console::list::pane::Pane;
use crate::console::list::rows::Rows;
use crate::console::list::state::{ListState, ListVersion, Viewport};
use crate::console::model::Model;
use crate::console::widgets::canvas::{Canvas, inside_frame};
use crate::engine::{Cluster, Name};
use crate::workspace::Subject;

pub struct PaneList<P: Pane> {
    pane: P,
    rows: Vec<P::Row>,
    state: ListState,
    /// The marked rows by name, in the order of marking. A row stays marked while a filter hides
    /// it.
    marked: IndexMap<Name, P::Row>,
}

impl<P: Pane> PaneList<P> {
    /// The rows of the frame and of the table's header.
    const FRAME_ROWS: usize = if P::HAS_HEADER { 3 } else { 2 };

    pub fn new(pane: P) -> Self {
        Self { pane, rows: Vec::new(), state: ListState::default(), marked: IndexMap::new() }
    }

    pub fn rows(&self) -> &[P::Row] {
        &self.rows
    }

    pub fn selection(&self) -> Option<&P::Row> {
        self.rows.get(self.state.cursor)
    }

    fn stays_at_end(&self) -> bool {
        P::FOLLOWS_END && !self.state.has_left_end
    }

    /// Where the cursor belongs after the rows have been listed again.
    fn find_cursor(&self, model: &Model) -> usize {
        let last = self.rows.len().saturating_sub(1);
        if self.stays_at_end() {
            return last;
        }
        if self.state.selected_name.is_some() {
            let is_selected =
                |row: &P::Row| self.pane.row_name(model, row) == self.state.selected_name;
            if self.selection().is_some_and(is_selected) {
                return self.state.cursor;
            }
            if let Some(position) = self.rows.iter().position(is_selected) {
                return position;
            }
        }
        let first =
            self.rows.iter().position(|row| !self.pane.is_skipped_at_first(row)).unwrap_or(0);
        self.state.cursor.clamp(first, last)
    }

    fn is_marked(&self, model: &Model, position: usize) -> bool {
        if self.marked.is_empty() {
            return false;
        }
        let name = self.rows.get(position).and_then(|row| self.pane.row_name(model, row));
        name.is_some_and(|name| self.marked.contains_key(&name))
    }
}

/// The app's view of a [`PaneList`], whatever its pane is. Methods that concern one row act on the
/// selected row; see [`Pane`] for their meaning.
pub trait AnyPaneList {
    fn title(&self) -> &'static str;
    fn display_title(&self, cluster: &Cluster) -> &'static str;
    fn state(&self) -> &ListState;
    fn state_mut(&mut self) -> &mut ListState;
    fn row_count(&self) -> usize;
    /// The height of a frame that shows every row.
    fn full_height(&self) -> usize;
    fn version(&self, model: &Model) -> ListVersion;

    /// Lists the rows again if they are out of date.
    fn refresh(&mut self, model: &Model);
    fn move_cursor(&mut self, model: &Model, position: usize);
    fn next_sort(&mut self, model: &Model);
    /// Scrolls so that the cursor is visible in a frame of this height.
    fn fit_to(&mut self, frame_height: u16);

    fn selected_name(&self, model: &Model) -> Option<Name>;
    fn subject(&self, model: &Model) -> Option<Subject>;
    fn can_fold(&self) -> bool;
    fn enter_hint(&self) -> &'static str;
    fn on_enter(&self, model: &Model) -> Option<Effect>;
    fn details(&self, model: &Model) -> Option<Explainer>;
    /// The effect of a key on all marked rows, or on the selected row if none is marked.
    fn on_key(&self, model: &Model, action: Action) -> Option<KeyEffect>;
    fn on_create(&self, model: &Model) -> Option<KeyEffect>;

    fn can_mark(&self, model: &Model) -> bool;
    fn toggle_mark(&mut self, model: &Model);
    fn mark_count(&self) -> usize;
    fn clear_marks(&mut self);

    /// Draws the frame and the rows in `viewport`. The selected row is shown only with `has_focus`.
    fn draw(
        &self,
        canvas: &mut Canvas<'_>,
        context: &Context<'_>,
        area: Rect,
        viewport: Viewport,
        has_focus: bool,
    );
}

impl<P: Pane> AnyPaneList for PaneList<P> {
    fn title(&self) -> &'static str {
        self.pane.title()
    }

    fn display_title(&self, cluster: &Cluster) -> &'static str {
        self.pane.display_title(cluster)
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
        self.rows.len() + Self::FRAME_ROWS
    }

    fn version(&self, model: &Model) -> ListVersion {
        ListVersion { revision: model.workspace.revision(), data: self.pane.data_version(model) }
    }

    fn refresh(&mut self, model: &Model) {
        let version = Some(self.version(model));
        if self.state.listed == version {
            return;
        }
        self.state.listed = version;
        if P::CAN_MARK {
            // A row loses its mark when the thing that it stands for is gone.
            self.marked.retain(|name, row| {
                self.pane.row_named(model, name).map(|found| *row = found).is_some()
            });
        }
        self.rows.clear();
        self.pane.list(model, &self.state.options(), &mut self.rows);
        let earlier_cursor = self.state.cursor;
        self.state.cursor = self.find_cursor(model);
        if P::FOLLOWS_END {
            // The rows that the user is reading stay in place while older ones leave the log.
            let rows_gone = earlier_cursor.saturating_sub(self.state.cursor);
            self.state.viewport.top = self.state.viewport.top.saturating_sub(rows_gone);
        }
        // A pane that waits for an analysis has no rows, and remembers its earlier selection.
        if let Some(name) = self.selected_name(model) {
            self.state.selected_name = Some(name);
        }
    }

    fn move_cursor(&mut self, model: &Model, position: usize) {
        self.state.cursor = position.min(self.rows.len().saturating_sub(1));
        self.state.has_left_end = self.state.cursor + 1 < self.rows.len();
        self.state.selected_name = self.selected_name(model);
    }

    fn next_sort(&mut self, model: &Model) {
        self.state.next_sort(self.pane.sort_names(model.cluster()).len());
    }

    fn fit_to(&mut self, frame_height: u16) {
        let height = usize::from(frame_height).saturating_sub(Self::FRAME_ROWS);
        self.state.scroll_to_cursor(height, self.rows.len());
    }

    fn selected_name(&self, model: &Model) -> Option<Name> {
        self.pane.row_name(model, self.selection()?)
    }

    fn subject(&self, model: &Model) -> Option<Subject> {
        self.pane.subject(model, self.selection()?)
    }

    fn can_fold(&self) -> bool {
        self.selection().is_some_and(|row| self.pane.can_fold(row))
    }

    fn enter_hint(&self) -> &'static str {
        self.selection().map_or("", |row| self.pane.enter_hint(row))
    }

    fn on_enter(&self, model: &Model) -> Option<Effect> {
        self.pane.on_enter(model, self.selection()?)
    }

    fn details(&self, model: &Model) -> Option<Explainer> {
        self.pane.details(model, self.selection()?)
    }

    fn on_key(&self, model: &Model, action: Action) -> Option<KeyEffect> {
        if P::CAN_MARK && !self.marked.is_empty() {
            let effects =
                self.marked.values().filter_map(|row| self.pane.on_key(model, row, action));
            return combine_effects(effects.collect());
        }
        self.pane.on_key(model, self.selection()?, action)
    }

    fn on_create(&self, model: &Model) -> Option<KeyEffect> {
        self.pane.on_create(model, self.selection())
    }

    fn can_mark(&self, model: &Model) -> bool {
        P::CAN_MARK && self.subject(model).is_some() && !self.can_fold()
    }

    fn toggle_mark(&mut self, model: &Model) {
        if P::CAN_MARK
            && let Some(name) = self.selected_name(model)
        {
            let was_marked = self.marked.shift_remove(&name).is_some();
            if !was_marked {
                self.marked.insert(name, self.rows[self.state.cursor].clone());
            }
        }
    }

    fn mark_count(&self) -> usize {
        self.marked.len()
    }

    fn clear_marks(&mut self) {
        self.marked.clear();
    }

    fn draw(
        &self,
        canvas: &mut Canvas<'_>,
        context: &Context<'_>,
        area: Rect,
        viewport: Viewport,
        has_focus: bool,
    ) {
        let rows = Rows { all: &self.rows, viewport };
        let mut contents = self.pane.contents(context, &rows, inside_frame(area).width);
        if let Body::Table { grid, .. } = &mut contents.body {
            for row in &mut grid.rows {
                let Some(position) = row.position else { continue };
                row.is_selected = has_focus && position == self.state.cursor;
                row.is_marked = P::CAN_MARK && self.is_marked(context.model, position);
            }
        }
        let status = ListStatus {
            has_focus,
            row_count: self.rows.len(),
            viewport: if self.stays_at_end() { None } else { Some(viewport) },
            filter: self.state.filter(),
            sort_name: self
                .state
                .sort()
                .and_then(|index| self.pane.sort_names(context.cluster).get(index).copied()),
            mark_count: self.marked.len(),
            older_since: self.pane.older_since(context.model),
        };
        contents.draw(canvas, context, area, &status);
    }
}
