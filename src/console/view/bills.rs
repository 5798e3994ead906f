//! What each job has used and cost, with totals.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::bar::{Bar, Ink};
use super::grid::{Cell, GridRow, cell};
use super::scene::{Scene, span};
use crate::console::keymap::Action;
use crate::console::lists::Pane;
use crate::console::rows::Row;
use crate::engine::jobs::bills::Charge;
use crate::engine::units::narrow;
use crate::report::bills::{figures, unpriced};

pub fn draw(scene: &mut Scene<'_>, area: Rect) {
    let (inner, theme) = (scene.list_frame(area, Pane::Bills, "Bills"), scene.theme);
    let all = if let Some(Row::Bill(all)) = scene.app.lists[Pane::Bills].rows.first() {
        all.charge
    } else {
        Charge::default()
    };
    // Where nothing has a price, time is all there is to compare.
    let size = |charge: Charge| match all.cost().filter(|cost| cost.0 > 0) {
        Some(_) => charge.cost().unwrap_or_default().0,
        None => narrow(charge.task_seconds.max(0) as u128),
    };
    let row = |(at, row): (Option<usize>, Row)| {
        let Row::Bill(bill) = row else { return None };
        let style = if bill.is_total { Style::new().bold() } else { Style::new() };
        let bar = Bar::new(&[(if bill.is_total { Ink::Firm } else { Ink::Fluid }, size(bill.charge))], size(all));
        let mut cells = vec![cell(&*bill.name, style), cell(bill.kind, theme.muted), Cell::Bar(bar)];
        cells.extend(figures(bill.charge).map(|figure| cell(figure, style)));
        Some(GridRow { at, is_marked: false, cells })
    };
    let rows = scene.visible(Pane::Bills, std::iter::empty()).into_iter().filter_map(row).collect();
    let columns = [("for", 0), ("", 1), ("", 2), (">task hours", 0), (">cost", 0)];
    scene.list(inner, Pane::Bills, &columns, rows, "There has been no job, so there is no bill.".into());
    let idle =
        (all.task_seconds == 0).then(|| span(format!("{} runs the clock", scene.key(Action::Clock)), theme.muted));
    scene.footnote(
        area,
        unpriced(all).map(|words| span(words, theme.warning)).or(idle).into_iter().map(|part| vec![part]).collect(),
    );
}
