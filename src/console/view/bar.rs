//! Bars split by what holds them. Each holder has its own glyph, so colour is never the only
//! signal.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::console::theme::Theme;
use crate::console::view::scene::span;
use crate::engine::place::WorkId;
use crate::engine::table::Id;
use crate::engine::units::Fraction;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ink {
    Reserved,
    /// Replicas, or a consumer's own slots.
    Firm,
    /// Tasks, or shared slots.
    Fluid,
    Borrowed,
    /// What a preview would add, and what it would free.
    Ghost,
    Freed,
    /// What the selection holds.
    Lit,
    /// One of several holders of the same kind.
    Series(usize),
}

impl Ink {
    /// A job has the same ink wherever its tasks are drawn.
    pub fn of_work(work: WorkId) -> Self {
        match work {
            WorkId::Domain(_) => Self::Firm,
            WorkId::Job(id) => Self::Series(id.position()),
        }
    }

    pub fn look(self, theme: &Theme) -> (&'static str, Style) {
        match self {
            Self::Reserved => ("▁", theme.reserved),
            Self::Firm => ("▆", theme.replica),
            Self::Fluid => ("▃", theme.task),
            Self::Borrowed => ("▚", theme.borrowed),
            Self::Ghost => ("▒", theme.ghost),
            Self::Freed => ("░", theme.ghost),
            Self::Lit => ("█", theme.lit),
            Self::Series(nth) => (["■", "▪"][nth % 2], theme.series(nth)),
        }
    }

    pub fn legend(self, theme: &Theme, words: &str) -> Vec<Span<'static>> {
        let (glyph, style) = self.look(theme);
        vec![span(glyph, style), span(format!(" {words}"), theme.muted)]
    }
}

#[derive(Clone, Debug, Default)]
pub struct Bar {
    pub parts: Vec<(Ink, u64)>,
    pub capacity: u64,
    /// A line across it, such as a planned quota.
    pub mark: Option<u64>,
    /// Its far end changes colour as it fills, since being full is bad.
    pub warns: bool,
    /// Each unit has a cell of its own, if there is room for that on a scale of so many units.
    pub counted_to: Option<u64>,
}

impl Bar {
    pub fn new(parts: &[(Ink, u64)], capacity: u64) -> Self {
        Self { parts: parts.to_vec(), capacity, ..Self::default() }
    }

    /// Each part as far as it stays, then what would come, then what would go.
    pub fn changing(inks: &[Ink], now: &[u64], then: &[u64], capacity: u64) -> Self {
        let sum = |figures: &mut dyn Iterator<Item = u64>| figures.fold(0u64, u64::saturating_add);
        let mut parts: Vec<_> = inks
            .iter()
            .zip(now.iter().zip(then))
            .map(|(&ink, (&now, &then))| (ink, now.min(then)))
            .collect();
        let (kept, now, then) = (
            sum(&mut parts.iter().map(|part| part.1)),
            sum(&mut now.iter().copied()),
            sum(&mut then.iter().copied()),
        );
        parts.extend([
            (Ink::Ghost, then - kept),
            (Ink::Freed, now.min(capacity).saturating_sub(then)),
        ]);
        Self { parts, capacity, ..Self::default() }
    }

    pub fn warning(self) -> Self {
        Self { warns: true, ..self }
    }

    /// Lights so much of what has this ink.
    pub fn pick_out(&mut self, ink: Ink, amount: u64) {
        if let Some(at) = self.parts.iter().position(|part| part.0 == ink) {
            let lit = amount.min(self.parts[at].1);
            self.parts[at].1 -= lit;
            self.parts.insert(at, (Ink::Lit, lit));
        }
    }

    fn unit_cells(&self, theme: &Theme) -> Vec<(&'static str, Style)> {
        let held = self
            .parts
            .iter()
            .flat_map(|&(ink, units)| std::iter::repeat_n(ink.look(theme), units as usize));
        let mut cells: Vec<_> = held.collect();
        cells.resize(cells.len().max(self.capacity as usize), ("·", theme.muted));
        cells
            .iter_mut()
            .skip(self.capacity as usize)
            .for_each(|cell| *cell = ("!", theme.bad.bold()));
        cells
    }

    pub fn line(&self, width: usize, theme: &Theme) -> Line<'static> {
        let total = self.parts.iter().fold(0u64, |sum, part| sum.saturating_add(part.1));
        if self.capacity == 0 && total == 0 {
            return Line::default();
        }
        if let Some(scale) =
            self.counted_to.map(|scale| scale.max(total)).filter(|&scale| scale <= width as u64)
        {
            let gap = if 2 * scale <= width as u64 { " " } else { "" };
            return self
                .unit_cells(theme)
                .into_iter()
                .map(|(glyph, style)| span(format!("{glyph}{gap}"), style))
                .collect();
        }
        let cells_of = |amount: u64| {
            Fraction::new(amount, self.capacity.max(total)).of(2 * width as u64).div_ceil(2)
                as usize
        };
        let parts: Vec<_> = self.parts.iter().filter(|part| part.1 > 0).collect();
        // Whatever is there gets a cell, and so does whatever is left: only a full bar looks full.
        let (room, mut cells, mut sum) =
            (width.saturating_sub((total < self.capacity).into()), Vec::new(), 0u64);
        for (nth, &&(ink, amount)) in parts.iter().enumerate() {
            sum = sum.saturating_add(amount);
            cells.resize(
                cells_of(sum).min(room.saturating_sub(parts.len() - 1 - nth)).max(cells.len() + 1),
                ink.look(theme),
            );
        }
        let keeps_colour = [Ink::Ghost, Ink::Freed, Ink::Lit].map(|ink| ink.look(theme).0);
        for (at, cell) in cells
            .iter_mut()
            .enumerate()
            .filter(|(_, cell)| self.warns && !keeps_colour.contains(&cell.0))
        {
            let reach =
                Fraction::new(at as u64 + 1, width as u64).min(Fraction::new(total, self.capacity));
            cell.1 = theme.level(reach).unwrap_or(cell.1);
        }
        cells.resize(width, ("·", theme.muted));
        if let Some(cell) = self
            .mark
            .filter(|&mark| mark > 0)
            .and_then(|mark| cells.get_mut(cells_of(mark).min(width.saturating_sub(1))))
        {
            *cell = ("┃", Style::new());
        }
        if let Some(last) = cells.last_mut().filter(|_| total > self.capacity) {
            *last = ("!", theme.bad.bold());
        }
        cells
            .chunk_by(|a, b| a == b)
            .map(|run| span(run[0].0.repeat(run.len()), run[0].1))
            .collect()
    }
}
