//! Horizontal bars that show how a capacity is used. Each kind of use has its own glyph, so colour
//! is never the only signal.

use ratatui::style::Style;
use ratatui::text::Line;

use crate::console::basics::theme::Theme;
use crate::console::widgets::text::{legend_entry, span};
use crate::engine::model::ask::WorkId;
use crate::engine::model::table::Id;
use crate::engine::model::units::Fraction;

pub const USE_MARK: &str = "┃";

/// The glyph and colour of one segment of a bar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fill {
    Reserved,
    /// Replicas, or a consumer's own slots.
    Primary,
    /// Tasks, or shared slots.
    Secondary,
    Borrowed,
    /// The amount that the previewed command would add.
    Added,
    /// The amount that the previewed command would free.
    Freed,
    /// The amount that the user's changes have added to the real one.
    WhatIf,
    /// The amount that the selected domain or job holds.
    Highlighted,
    /// One of several holders of the same kind, by its number.
    Series(usize),
}

/// One character of a bar.
#[derive(Clone, Copy, PartialEq)]
struct Glyph {
    symbol: &'static str,
    style: Style,
}

impl Glyph {
    fn free(theme: &Theme) -> Self {
        Self { symbol: "·", style: theme.muted }
    }

    fn use_mark(is_over_request: bool, theme: &Theme) -> Self {
        let style = if is_over_request { theme.bad } else { Style::new() };
        Self { symbol: USE_MARK, style: style.bold() }
    }

    fn over_capacity(theme: &Theme) -> Self {
        Self { symbol: "!", style: theme.bad.bold() }
    }
}

impl Fill {
    /// A job has the same fill wherever its tasks are drawn.
    pub fn of_work(work: WorkId) -> Self {
        match work {
            WorkId::Domain(_) => Self::Primary,
            WorkId::Job(id) => Self::Series(id.position()),
        }
    }

    fn glyph(self, theme: &Theme) -> Glyph {
        let (symbol, style) = match self {
            Self::Reserved => ("▁", theme.reserved),
            Self::Primary => ("▆", theme.replica),
            Self::Secondary => ("▃", theme.task),
            Self::Borrowed => ("▚", theme.borrowed),
            Self::Added => ("▒", theme.ghost),
            Self::Freed => ("░", theme.ghost),
            Self::WhatIf => ("▓", theme.what_if),
            Self::Highlighted => ("█", theme.lit),
            Self::Series(number) => (["■", "▪"][number % 2], theme.series(number)),
        };
        Glyph { symbol, style }
    }

    pub fn legend(self, theme: &Theme, meaning: &str) -> Line<'static> {
        let Glyph { symbol, style } = self.glyph(theme);
        legend_entry(span(symbol, style), meaning, theme)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub fill: Fill,
    pub amount: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Bar {
    /// From left to right.
    pub segments: Vec<Segment>,
    pub capacity: u64,
    /// An amount at which a vertical line crosses the bar, such as a planned quota.
    pub marker: Option<u64>,
    /// The measured use, which is marked inside the segments, or after them if it is more.
    pub used: Option<u64>,
    /// The right end takes the warning colours as the bar fills up.
    pub warns_when_full: bool,
    /// Draw one character for each unit, if the column has room for this many units.
    pub unit_scale: Option<u64>,
}

fn saturating_sum(amounts: impl Iterator<Item = u64>) -> u64 {
    amounts.fold(0, u64::saturating_add)
}

impl Bar {
    /// A bar with one segment.
    pub fn new(fill: Fill, amount: u64, capacity: u64) -> Self {
        Self::stacked(&[fill], &[amount], capacity)
    }

    /// A bar with one segment for each pair of a fill and an amount.
    pub fn stacked(fills: &[Fill], amounts: &[u64], capacity: u64) -> Self {
        let segments = fills.iter().zip(amounts).map(|(&fill, &amount)| Segment { fill, amount });
        Self { segments: segments.collect(), capacity, ..Self::default() }
    }

    /// A bar that previews a change. It shows the part of each segment that stays, then the amount
    /// that would be added, and then the amount that would be freed.
    pub fn changing(fills: &[Fill], before: &[u64], after: &[u64], capacity: u64) -> Self {
        let kept: Vec<u64> =
            before.iter().zip(after).map(|(&before, &after)| before.min(after)).collect();
        let total = |amounts: &[u64]| saturating_sum(amounts.iter().copied());
        let added = total(after) - total(&kept);
        let freed = total(before).min(capacity).saturating_sub(total(after));

        let mut bar = Self::stacked(fills, &kept, capacity);
        bar.segments.push(Segment { fill: Fill::Added, amount: added });
        bar.segments.push(Segment { fill: Fill::Freed, amount: freed });
        bar
    }

    pub fn warning_when_full(self) -> Self {
        Self { warns_when_full: true, ..self }
    }

    /// Whether the bar previews an amount that would be added or freed.
    pub fn shows_change(&self) -> bool {
        self.segments
            .iter()
            .any(|segment| segment.amount > 0 && matches!(segment.fill, Fill::Added | Fill::Freed))
    }

    /// Sets apart as hypothetical whatever the first segments have beyond their `real` amounts.
    pub fn split_off_what_if(&mut self, real: &[u64]) {
        let mut amount = 0u64;
        for (segment, &real) in self.segments.iter_mut().zip(real) {
            amount = amount.saturating_add(segment.amount.saturating_sub(real));
            segment.amount = segment.amount.min(real);
        }
        let position = real.len().min(self.segments.len());
        self.segments.insert(position, Segment { fill: Fill::WhatIf, amount });
    }

    pub fn has_what_if(&self) -> bool {
        self.segments.iter().any(|segment| segment.amount > 0 && segment.fill == Fill::WhatIf)
    }

    /// Highlights the first `amount` of the segment that has `fill`.
    pub fn highlight(&mut self, fill: Fill, amount: u64) {
        if let Some(index) = self.segments.iter().position(|segment| segment.fill == fill) {
            let amount = amount.min(self.segments[index].amount);
            self.segments[index].amount -= amount;
            self.segments.insert(index, Segment { fill: Fill::Highlighted, amount });
        }
    }

    fn total(&self) -> u64 {
        saturating_sum(self.segments.iter().map(|segment| segment.amount))
    }

    /// One glyph for each unit, such as a slot.
    fn unit_glyphs(&self, theme: &Theme) -> Vec<Glyph> {
        let capacity = self.capacity as usize;
        let mut glyphs = Vec::new();
        for segment in &self.segments {
            glyphs.extend(std::iter::repeat_n(segment.fill.glyph(theme), segment.amount as usize));
        }
        glyphs.resize(glyphs.len().max(capacity), Glyph::free(theme));
        glyphs[capacity..].fill(Glyph::over_capacity(theme));
        glyphs
    }

    /// `width` glyphs, shared among the segments in proportion to their amounts.
    fn scaled_glyphs(&self, width: usize, theme: &Theme) -> Vec<Glyph> {
        let total = self.total();
        let rounded_width = |amount: u64| {
            Fraction::new(amount, self.capacity.max(total)).of(2 * width as u64).div_ceil(2)
                as usize
        };

        // Each segment gets at least one glyph, and so does any free capacity. That way, only a
        // full bar looks full.
        let segments: Vec<_> = self.segments.iter().filter(|segment| segment.amount > 0).collect();
        let usable = width.saturating_sub((total < self.capacity).into());
        let mut glyphs = Vec::new();
        let mut sum = 0u64;
        for (index, segment) in segments.iter().enumerate() {
            sum = sum.saturating_add(segment.amount);
            let later_segments = segments.len() - 1 - index;
            let end = rounded_width(sum).min(usable.saturating_sub(later_segments));
            glyphs.resize(end.max(glyphs.len() + 1), segment.fill.glyph(theme));
        }
        if self.warns_when_full {
            self.colour_by_fullness(&mut glyphs, width, theme);
        }
        let filled = glyphs.len();
        glyphs.resize(width, Glyph::free(theme));

        if let Some(used) = self.used {
            let is_over = used > total;
            let position = rounded_width(used).saturating_sub(1);
            let position =
                if is_over { position.max(filled) } else { position.min(filled.saturating_sub(1)) };
            // The last glyph of an overcommitted bar is taken.
            let last = width.saturating_sub(1 + usize::from(total > self.capacity));
            if let Some(glyph) = glyphs.get_mut(position.min(last)) {
                *glyph = Glyph::use_mark(is_over, theme);
            }
        }
        if let Some(marker @ 1..) = self.marker
            && let Some(glyph) = glyphs.get_mut(rounded_width(marker).min(width.saturating_sub(1)))
        {
            *glyph = Glyph { symbol: "┃", style: Style::new() };
        }
        if total > self.capacity
            && let Some(last) = glyphs.last_mut()
        {
            *last = Glyph::over_capacity(theme);
        }
        glyphs
    }

    /// Gives the warning colours to the glyphs near the right end. Previewed, hypothetical and
    /// highlighted amounts keep their own colour.
    fn colour_by_fullness(&self, glyphs: &mut [Glyph], width: usize, theme: &Theme) {
        let exempt = [Fill::Added, Fill::Freed, Fill::WhatIf, Fill::Highlighted]
            .map(|fill| fill.glyph(theme).symbol);
        let fullness = Fraction::new(self.total(), self.capacity);
        for (index, glyph) in glyphs.iter_mut().enumerate() {
            let fullness_here = Fraction::new(index as u64 + 1, width as u64).min(fullness);
            if !exempt.contains(&glyph.symbol)
                && let Some(style) = theme.fullness_style(fullness_here)
            {
                glyph.style = style;
            }
        }
    }

    /// Renders the bar in `width` columns.
    pub fn line(&self, width: usize, theme: &Theme) -> Line<'static> {
        let total = self.total();
        if self.capacity == 0 && total == 0 {
            return Line::default();
        }
        if let Some(units) = self.unit_scale.map(|scale| scale.max(total))
            && units <= width as u64
        {
            let gap = if 2 * units <= width as u64 { " " } else { "" };
            let glyphs = self.unit_glyphs(theme);
            return glyphs
                .iter()
                .map(|glyph| span(format!("{}{gap}", glyph.symbol), glyph.style))
                .collect();
        }
        let glyphs = self.scaled_glyphs(width, theme);
        glyphs
            .chunk_by(|a, b| a == b)
            .map(|run| span(run[0].symbol.repeat(run.len()), run[0].style))
            .collect()
    }
}
