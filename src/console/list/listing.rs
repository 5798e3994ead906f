//! Connects a pane to the one list of columns of its `show` listing. The listing says which columns
//! the pane shows as text, which ones the sort key cycles through, and which ones the filter
//! searches. The pane adds only the columns that it draws itself, such as bars.

use ratatui::style::Style;

use crate::console::basics::filter::Filter;
use crate::console::basics::theme::Theme;
use crate::console::list::context::{Context, Previewed};
use crate::console::widgets::columns::{GridColumn, cell, left, right};
use crate::console::widgets::grid_builder::GridBuilder;
use crate::engine::Cluster;
use crate::report::columns::Columns;
use crate::report::page::{Heading, Tone};
use crate::report::pane_columns::{PaneColour, PlacedColumn};
use crate::report::sort_key::sort_by_keys;

/// A pane's title for a column is its narrow one below this width.
pub const FULL_TITLES_WIDTH: u16 = 100;

/// Applies the user's filter: keeps the `ids` whose rows match in the listing's searchable columns.
/// `row_of` looks up the row for an id.
pub fn filter_by_listing<'a, Id: Copy, R: 'a>(
    columns: &Columns<'a, R>,
    filter: &Filter,
    ids: &mut Vec<Id>,
    row_of: &dyn Fn(Id) -> R,
) {
    if filter.is_empty() {
        return;
    }
    ids.retain(|&id| filter.matches(&columns.searched_texts(&row_of(id))));
}

/// Sorts `ids` by the listing's sort order at index `sort`. With `None`, they keep their order.
pub fn sort_by_listing<'a, Id: Copy, R: 'a>(
    columns: &Columns<'a, R>,
    sort: Option<usize>,
    ids: &mut Vec<Id>,
    row_of: &dyn Fn(Id) -> R,
) {
    if let Some(sort) = sort.and_then(|index| columns.sorts().get(index).copied()) {
        sort_by_keys(ids, &|id| sort.key(&row_of(id)));
    }
}

/// A row of a listing, and which cluster it belongs to. Its ids are valid only in that cluster.
pub enum ListingRow<R> {
    /// The row is from the cluster as it is now.
    InCurrentCluster(R),
    /// The row is from the cluster as the previewed command would leave it.
    InPreview(R),
}

impl<R: Copy> From<&Previewed<R>> for ListingRow<R> {
    fn from(row: &Previewed<R>) -> Self {
        row.after.map_or(Self::InCurrentCluster(row.shown), Self::InPreview)
    }
}

fn style_of(colour: PaneColour, row_tone: Tone, theme: &Theme) -> Style {
    match colour {
        PaneColour::Plain => Style::new(),
        PaneColour::Muted => theme.muted,
        PaneColour::Warning => theme.warning,
        PaneColour::Replica => theme.replica,
        PaneColour::Task => theme.task,
        PaneColour::Borrowed => theme.borrowed,
        PaneColour::OfRow => theme.tone(row_tone),
    }
}

/// The column of a console table that has this heading.
pub fn grid_column(heading: Heading) -> GridColumn {
    if heading.is_figure { right(heading.text) } else { left(heading.text) }
}

/// Appends to `grid` each column that the listing shows in its pane. `columns_of` is the listing's
/// list of columns, and `width` is the width of the table.
pub fn add_listing_columns<'a, Item, H, R: 'a>(
    grid: &mut GridBuilder<Item, H>,
    context: &Context<'a>,
    width: u16,
    columns_of: fn(&'a Cluster) -> Columns<'a, R>,
    row_of: &dyn Fn(&Item) -> ListingRow<R>,
) {
    let current = columns_of(context.cluster);
    let previewed = columns_of(context.previewed);
    for PlacedColumn { index, mut heading, layout } in current.pane_columns() {
        if let Some(title) = layout.narrow_title
            && width < FULL_TITLES_WIDTH
        {
            heading.text = title;
        }
        grid.column(
            grid_column(heading).drop_priority(layout.drop_priority).needs_width(layout.min_width),
            &|item| {
                let (columns, row) = match row_of(item) {
                    ListingRow::InCurrentCluster(row) => (&current, row),
                    ListingRow::InPreview(row) => (&previewed, row),
                };
                let text = columns.pane_text(index, &row);
                if text.is_empty() {
                    cell(layout.placeholder, context.theme.muted)
                } else {
                    cell(text, style_of(layout.colour, columns.tone(&row), context.theme))
                }
            },
        );
    }
}
