//! The user's place in a list: cursor, scroll position, filter, sort and folded rows.

use std::collections::HashSet;

use crate::console::basics::filter::Filter;
use crate::engine::Name;
use crate::engine::model::spec::Keyword;

/// The rows of a list that are on the screen.
#[derive(Clone, Copy, Default)]
pub struct Viewport {
    /// The position of the first row shown.
    pub top: usize,
    /// How many rows fit.
    pub height: usize,
}

/// Changes whenever the rows of a list may have changed.
#[derive(Clone, Copy, PartialEq)]
pub struct ListVersion {
    /// The revision of the workspace.
    pub revision: u64,
    /// The version of any other data that the pane lists, such as an analysis.
    pub data: u64,
}

#[derive(Default)]
pub struct ListState {
    pub cursor: usize,
    pub viewport: Viewport,
    filter: String,
    /// An index into the pane's sorts, or `None` for the pane's default order.
    sort: Option<usize>,
    /// The names of the headings that the user has folded or unfolded.
    toggled: HashSet<Name>,
    /// The name of the selected row. The cursor follows this name when the rows change.
    pub(super) selected_name: Option<Name>,
    /// Whether the user has moved the cursor off the last row.
    pub(super) has_left_end: bool,
    /// The version that the rows were listed for, or `None` if they must be listed again.
    pub(super) listed: Option<ListVersion>,
}

/// The user's choices that a pane applies when it lists its rows.
pub struct ListOptions<'a> {
    pub filter: Filter,
    /// An index into the pane's sorts, or `None` for the pane's default order.
    pub sort: Option<usize>,
    /// The names of the headings that are not in their default state, folded or unfolded.
    pub toggled: &'a HashSet<Name>,
}

impl ListOptions<'_> {
    /// The chosen sort, for a pane whose sorts are the values of `S`.
    pub fn sort_as<S: Keyword>(&self) -> Option<S> {
        S::ALL.get(self.sort?).copied()
    }
}

/// The names of the sorts of a pane whose sorts are the values of `S`.
pub fn names_of_sorts<S: Keyword>() -> Vec<&'static str> {
    S::ALL.iter().map(|sort| sort.word()).collect()
}

impl ListState {
    pub fn filter(&self) -> &str {
        &self.filter
    }

    pub fn sort(&self) -> Option<usize> {
        self.sort
    }

    pub fn options(&self) -> ListOptions<'_> {
        ListOptions { filter: Filter::new(&self.filter), sort: self.sort, toggled: &self.toggled }
    }

    /// Marks the rows as stale, so that they are listed again before their next use.
    pub fn invalidate(&mut self) {
        self.listed = None;
    }

    pub fn set_filter(&mut self, filter: &str) {
        self.filter = filter.to_owned();
        self.invalidate();
    }

    /// Moves on to the next of `sort_count` sorts. After the last comes the default order.
    pub fn next_sort(&mut self, sort_count: usize) {
        let next = self.sort.map_or(0, |index| index + 1);
        self.sort = (next < sort_count).then_some(next);
        self.invalidate();
    }

    pub fn toggle_fold(&mut self, heading: Name) {
        if !self.toggled.remove(&heading) {
            self.toggled.insert(heading);
        }
        self.invalidate();
    }

    /// Puts the cursor on the row with this name, when the rows are next listed.
    pub fn select(&mut self, name: Name) {
        self.selected_name = Some(name);
        self.invalidate();
    }

    /// Puts the cursor of a log on its last row again, when the rows are next listed.
    pub fn return_to_end(&mut self) {
        self.has_left_end = false;
        self.invalidate();
    }

    /// Sets the viewport's height, and scrolls as little as will keep the cursor visible.
    pub fn scroll_to_cursor(&mut self, height: usize, row_count: usize) {
        let min_top = (self.cursor + 1).saturating_sub(height.max(1));
        let max_top = row_count.saturating_sub(height);
        let top = self.viewport.top.clamp(min_top, self.cursor).min(max_top);
        self.viewport = Viewport { top, height };
    }
}
