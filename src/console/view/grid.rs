//! The one table that every list is drawn with. Columns give way by rank as the pane narrows, and
//! bars take what is left.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use crate::console::app::Target;
use crate::console::keymap::Action;
use crate::console::list::{AnyList, List};
use crate::console::panes::{Pane, PaneId};
use crate::console::view::bar::Bar;
use crate::console::view::scene::{Scene, span};
use crate::engine::settings::Keyword;
use crate::language::text::thousands;
use crate::report::vocabulary::native;

const NARROWEST_BAR: usize = 7;
const WIDEST_BAR: usize = 48;
const NARROWEST_NAME: usize = 10;

pub enum Cell {
    Text(Line<'static>),
    Bar(Bar),
    /// Runs on over the columns to its right.
    Across(Line<'static>),
}

pub fn cell(text: impl Into<String>, style: Style) -> Cell {
    Cell::Text(span(text, style).into())
}

pub fn plain(text: impl Into<String>) -> Cell {
    cell(text, Style::new())
}

/// A title, which begins with `>` over figures, and a rank: of the columns, those of the highest
/// rank go first, and those of rank 0 never.
pub type Column<'a> = (&'a str, u8);

/// The rank of a column that is not worth narrower bars in a pane less than `from` wide.
pub fn minor(area: Rect, rank: u8, from: u16) -> u8 {
    if area.width < from { u8::MAX } else { rank }
}

pub struct GridRow {
    /// Its position in the pane's list, if it has one.
    pub at: Option<usize>,
    pub is_changed: bool,
    pub cells: Vec<Cell>,
}

impl GridRow {
    pub fn of(cells: Vec<Cell>) -> Self {
        Self { at: None, is_changed: false, cells }
    }
}

/// The width of each column, 0 for one that is left out, and the gap between two.
fn widths(columns: &[Column<'_>], rows: &[GridRow], room: usize) -> (Vec<usize>, usize) {
    let is_bar = |at: usize| rows.iter().any(|row| matches!(row.cells.get(at), Some(Cell::Bar(_))));
    let natural = |(at, (title, _)): (usize, &Column<'_>)| match rows
        .iter()
        .filter_map(|row| row.cells.get(at))
        .map(|cell| match cell {
            Cell::Text(line) => line.width(),
            Cell::Bar(_) | Cell::Across(_) => NARROWEST_BAR,
        })
        .max()
    {
        None | Some(0) => 0,
        _ if columns[at].1 == u8::MAX => 0,
        Some(_) if is_bar(at) => NARROWEST_BAR,
        Some(widest) => widest.max(title.trim_start_matches('>').width()).min(room),
    };
    let mut wanted: Vec<_> = columns.iter().enumerate().map(natural).collect();
    // Long names give way to the other columns, and then have what those leave.
    let whole_name = wanted.first().copied().filter(|_| !columns[0].0.is_empty());
    if let Some(whole) = whole_name {
        wanted[0] = whole.min((room * 2 / 5).max(NARROWEST_NAME));
    }
    let mut widths = wanted.clone();
    let need = |widths: &[usize], gap: usize| {
        widths
            .iter()
            .filter(|&&width| width > 0)
            .map(|width| width + gap)
            .sum::<usize>()
            .saturating_sub(gap)
    };
    let gap = if room < 60 && need(&widths, 2) + 4 > room { 1 } else { 2 };
    while let Some(at) = (0..widths.len())
        .filter(|&at| widths[at] > 0 && columns[at].1 > 0)
        .max_by_key(|&at| columns[at].1)
        .filter(|_| need(&widths, gap) > room)
    {
        widths[at] = 0;
    }
    // A wide column that had to go may have left room for narrow ones that went before it.
    let mut dropped: Vec<_> = (0..widths.len()).filter(|&at| widths[at] < wanted[at]).collect();
    dropped.sort_by_key(|&at| columns[at].1);
    for at in dropped {
        let follows_its_own =
            !["", ">"].contains(&columns[at].0) || widths[at.saturating_sub(1)] > 0;
        if follows_its_own && need(&widths, gap) + wanted[at] + gap <= room {
            widths[at] = wanted[at];
        }
    }
    while let Some(widest) = widths
        .iter()
        .copied()
        .max()
        .filter(|&widest| widest > NARROWEST_NAME && need(&widths, gap) > room)
    {
        widths.iter_mut().filter(|width| **width == widest).for_each(|width| *width -= 1);
    }
    let bars: Vec<_> = (0..widths.len()).filter(|&at| widths[at] > 0 && is_bar(at)).collect();
    let spare = room.saturating_sub(need(&widths, gap)).checked_div(bars.len()).unwrap_or(0);
    let widest = |at: usize| {
        let scale = rows.iter().find_map(|row| {
            if let Some(Cell::Bar(bar)) = row.cells.get(at) { bar.counted_to } else { None }
        });
        scale
            .map_or(WIDEST_BAR, |scale| (scale.min(WIDEST_BAR as u64) as usize * 2).max(WIDEST_BAR))
    };
    bars.into_iter().for_each(|at| widths[at] = (widths[at] + spare).min(widest(at)));
    if let Some(whole) = whole_name.filter(|&whole| widths[0] > 0 && whole > widths[0]) {
        widths[0] = whole.min(widths[0] + room.saturating_sub(need(&widths, gap)));
    }
    (widths, gap)
}

/// Leaves the bars out. The figures beside one take its title, if they have none.
fn without_bars<'a>(columns: &[Column<'a>], rows: &[GridRow]) -> Vec<Column<'a>> {
    let mut columns = columns.to_vec();
    for at in 0..columns.len() {
        if rows.iter().any(|row| matches!(row.cells.get(at), Some(Cell::Bar(_)))) {
            let (title, _) = std::mem::replace(&mut columns[at], ("", u8::MAX));
            columns
                .get_mut(at + 1)
                .filter(|next| ["", ">"].contains(&next.0))
                .into_iter()
                .for_each(|next| next.0 = title);
        }
    }
    columns
}

impl Scene<'_> {
    /// With a `pane`, its selection is shown and its rows can be clicked. There is a header if any
    /// column has a title.
    pub fn grid(
        &mut self,
        area: Rect,
        pane: Option<PaneId>,
        columns: &[Column<'_>],
        rows: Vec<GridRow>,
    ) {
        let (columns, pane) =
            if self.is_text { (&without_bars(columns, &rows)[..], None) } else { (columns, pane) };
        let titles: Vec<_> = columns
            .iter()
            .map(|(title, _)| match title.strip_prefix('>') {
                Some(title) => format!(">{}", native(self.now, title)),
                None => native(self.now, title).to_owned(),
            })
            .collect();
        let columns: &[_] = &titles
            .iter()
            .zip(columns)
            .map(|(title, &(_, rank))| (title.as_str(), rank))
            .collect::<Vec<_>>();
        let (widths, gap) = widths(columns, &rows, area.width.into());
        let header = columns.iter().any(|(title, _)| !title.is_empty()).then(|| {
            GridRow::of(
                columns
                    .iter()
                    .map(|(title, _)| cell(title.trim_start_matches('>'), self.theme.muted))
                    .collect(),
            )
        });
        for (y, row) in header.into_iter().chain(rows).enumerate().take(area.height.into()) {
            let (mut x, line_area) =
                (usize::from(area.x), Rect { y: area.y + y as u16, height: 1, ..area });
            let is_selected = pane.is_some_and(|pane| {
                Some(pane) == self.app.pane() && row.at == Some(self.app.panes[pane].state().cursor)
            }) && !self.app.verdict.is_shown();
            let is_marked = pane
                .zip(row.at)
                .is_some_and(|(pane, at)| self.app.panes[pane].is_marked(&self.app.model, at));
            for (at, content) in row.cells.into_iter().enumerate().filter(|&(at, _)| widths[at] > 0)
            {
                let (mut line, width) = match content {
                    Cell::Text(line) => (line, widths[at] as u16),
                    Cell::Across(line) => (line, area.width),
                    Cell::Bar(bar) => (bar.line(widths[at], self.theme), widths[at] as u16),
                };
                if let Some(name) =
                    line.spans.last_mut().filter(|_| at == 0 && (is_selected || row.is_changed))
                {
                    name.style =
                        if is_selected { self.theme.selection } else { self.theme.changed };
                }
                let place = Rect { x: x.min(area.right().into()) as u16, width, ..line_area }
                    .intersection(line_area);
                if columns[at].0.starts_with('>') {
                    self.put_right(place, 0, &line)
                } else {
                    self.put(place, 0, &line)
                }
                x += widths[at] + gap;
            }
            let margin =
                Rect { x: area.x.saturating_sub(1), width: area.width.min(1), ..line_area };
            let signs = [
                (is_marked, "◆", self.theme.accent),
                (is_selected, "▸", self.theme.accent),
                (row.is_changed, "•", self.theme.changed),
            ];
            if let Some((_, sign, style)) = signs.into_iter().find(|&(applies, ..)| applies) {
                self.put(margin, 0, &span(sign, style).into());
            }
            self.targets
                .extend(pane.zip(row.at).map(|(pane, at)| (line_area, Target::Row(pane, at))));
        }
    }

    /// The frame of a list, whose title says how it is filtered and sorted and how far down it is.
    pub fn list_frame<P: Pane>(&mut self, area: Rect, list: &List<P>, title: &str) -> Rect {
        let (state, has_focus) =
            (&list.state, self.app.pane() == Some(list.id) && !self.app.verdict.is_shown());
        let mut spans = vec![span(
            native(self.now, title),
            if has_focus { self.theme.accent } else { Style::new() }.bold(),
        )];
        if list.rows.len() > state.height && !P::FOLLOWS_END {
            let [first, last, all] = [state.top + 1, state.top + state.height, list.rows.len()]
                .map(|row| thousands(row as u64));
            spans.push(span(format!(" {first}–{last} of {all}"), self.theme.muted));
        }
        spans.extend(
            (!state.filter.is_empty())
                .then(|| span(format!(" /{}", state.filter), self.theme.warning)),
        );
        spans.extend(
            (list.mark_count() > 0)
                .then(|| span(format!(" ◆ {} marked", list.mark_count()), self.theme.accent)),
        );
        spans
            .extend(list.sort().map(|sort| span(format!(" by {}", sort.word()), self.theme.muted)));
        self.frame(
            area,
            spans.into(),
            if has_focus { self.theme.accent } else { self.theme.border },
        )
    }

    /// The rows of a list; or, if it has none, why not.
    pub fn list(
        &mut self,
        area: Rect,
        list: &List<impl Pane>,
        columns: &[Column<'_>],
        rows: Vec<GridRow>,
        how_to_fill: String,
    ) {
        match (rows.is_empty(), list.state.filter.is_empty()) {
            (true, _) if !list.rows.is_empty() => {}
            (true, true) => self.remark(area, how_to_fill),
            (true, false) => self.remark(
                area,
                format!("Nothing matches. {} clears the filter.", self.key(Action::Back)),
            ),
            _ => self.grid(area, Some(list.id), columns, rows),
        }
    }
}

/// Figures without the spaces and letters that a narrow column can spare: `22/64G`, `2c 12G 1gpu`.
pub fn terse(text: &str) -> String {
    let swaps = [
        (" KiB", "K"),
        (" MiB", "M"),
        (" GiB", "G"),
        (" TiB", "T"),
        (" cores", "c"),
        (" core", "c"),
        (" GPUs", "gpu"),
        (" GPU", "gpu"),
        (" storage", " disk"),
        (", ", " "),
    ];
    swaps.iter().fold(text.to_owned(), |text, (long, short)| text.replace(long, short))
}
