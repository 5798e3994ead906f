//! Bars split by what holds them. Each holder has its own glyph, so colour is never the only signal.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::scene::span;
use crate::console::theme::Theme;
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
}

impl Ink {
    fn look(self, theme: &Theme) -> (&'static str, Style) {
        match self {
            Self::Reserved => ("▁", theme.reserved),
            Self::Firm => ("▆", theme.replica),
            Self::Fluid => ("▃", theme.task),
            Self::Borrowed => ("▚", theme.borrowed),
            Self::Ghost => ("▒", theme.ghost),
            Self::Freed => ("░", theme.ghost),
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
}

impl Bar {
    pub fn new(parts: &[(Ink, u64)], capacity: u64) -> Self {
        Self { parts: parts.to_vec(), capacity, mark: None }
    }

    /// Each part as far as it stays, then what would come, then what would go.
    pub fn changing(inks: &[Ink], now: &[u64], then: &[u64], capacity: u64) -> Self {
        let sum = |figures: &mut dyn Iterator<Item = u64>| figures.fold(0u64, u64::saturating_add);
        let mut parts: Vec<_> =
            inks.iter().zip(now.iter().zip(then)).map(|(&ink, (&now, &then))| (ink, now.min(then))).collect();
        let (kept, now, then) =
            (sum(&mut parts.iter().map(|part| part.1)), sum(&mut now.iter().copied()), sum(&mut then.iter().copied()));
        parts.extend([(Ink::Ghost, then - kept), (Ink::Freed, now.min(capacity).saturating_sub(then))]);
        Self { parts, capacity, mark: None }
    }

    pub fn line(&self, width: usize, theme: &Theme) -> Line<'static> {
        let total = self.parts.iter().fold(0u64, |sum, part| sum.saturating_add(part.1));
        if self.capacity == 0 && total == 0 {
            return Line::default();
        }
        let cells_of =
            |amount: u64| Fraction::new(amount, self.capacity.max(total)).of(2 * width as u64).div_ceil(2) as usize;
        let parts: Vec<_> = self.parts.iter().filter(|part| part.1 > 0).collect();
        // Whatever is there gets a cell, and so does whatever is left: only a full bar looks full.
        let (room, mut cells, mut sum) = (width.saturating_sub((total < self.capacity).into()), Vec::new(), 0u64);
        for (nth, &&(ink, amount)) in parts.iter().enumerate() {
            sum = sum.saturating_add(amount);
            cells.resize(
                cells_of(sum).min(room.saturating_sub(parts.len() - 1 - nth)).max(cells.len() + 1),
                ink.look(theme),
            );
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
        cells.chunk_by(|a, b| a == b).map(|run| span(run[0].0.repeat(run.len()), run[0].1)).collect()
    }
}
