//! The parts of a table: its columns, rows and cells.

use ratatui::style::Style;
use ratatui::text::Line;

use crate::console::basics::theme::Theme;
use crate::console::widgets::bar::Bar;
use crate::console::widgets::text::{bold, fold_arrow, span, styled};

/// The heading of a column, and the rules for leaving it out of a narrow table.
#[derive(Clone, Default)]
pub struct GridColumn {
    pub title: String,
    pub is_right_aligned: bool,
    /// When the table is too wide, the column with the highest drop priority is dropped first. A
    /// column of priority 0 is never dropped.
    pub drop_priority: u8,
    /// The column is left out of a table narrower than this, even if it would fit, so that the
    /// bars keep their width.
    pub min_table_width: u16,
}

/// A column whose cells are aligned to the left.
pub fn left(title: &str) -> GridColumn {
    GridColumn { title: title.into(), ..GridColumn::default() }
}

/// A column whose cells are aligned to the right, as figures are.
pub fn right(title: &str) -> GridColumn {
    GridColumn { is_right_aligned: true, ..left(title) }
}

/// A column with no heading. It describes the column to its left.
pub fn untitled() -> GridColumn {
    GridColumn::default()
}

impl GridColumn {
    /// Sets how early the column is dropped from a narrow table: the higher, the earlier.
    pub fn drop_priority(self, drop_priority: u8) -> Self {
        Self { drop_priority, ..self }
    }

    /// Hides the column in a table that is narrower than the given width.
    pub fn needs_width(self, min_table_width: u16) -> Self {
        Self { min_table_width, ..self }
    }
}

pub enum Cell {
    Text(Line<'static>),
    Bar(Bar),
    /// Text that runs on over the columns to its right.
    Spanning(Line<'static>),
}

pub fn cell(text: impl Into<String>, style: Style) -> Cell {
    Cell::Text(styled(text, style))
}

pub fn plain(text: impl Into<String>) -> Cell {
    cell(text, Style::new())
}

pub fn blank() -> Cell {
    Cell::Text(Line::default())
}

/// The name of a heading whose rows can be folded away.
pub fn heading_cell(name: &str, is_open: bool, theme: &Theme) -> Cell {
    Cell::Text(vec![span(fold_arrow(is_open), theme.muted), span(name, bold())].into())
}

/// Why a row is lit for a moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Light {
    /// The user's command changed the thing in the row.
    Command,
    /// The thing changed in the real cluster.
    Update,
}

impl Light {
    pub fn style(self, theme: &Theme) -> Style {
        match self {
            Self::Command => theme.changed,
            Self::Update => theme.updated,
        }
    }
}

/// How the thing in a row differs from the real cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhatIfMark {
    Added,
    Changed,
}

impl WhatIfMark {
    pub fn sign(self) -> &'static str {
        match self {
            Self::Added => "+ ",
            Self::Changed => "~ ",
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct RowFlags {
    pub light: Option<Light>,
    pub what_if: Option<WhatIfMark>,
}

#[derive(Default)]
pub struct GridRow {
    /// The row's position in a pane's list. A row without one cannot be clicked.
    pub position: Option<usize>,
    pub is_selected: bool,
    pub is_marked: bool,
    pub flags: RowFlags,
    /// One cell for each column.
    pub cells: Vec<Cell>,
}

impl GridRow {
    pub fn bar(&self, column: usize) -> Option<&Bar> {
        match self.cells.get(column) {
            Some(Cell::Bar(bar)) => Some(bar),
            _ => None,
        }
    }
}
