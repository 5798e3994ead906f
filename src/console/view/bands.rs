//! Divides an area into horizontal bands, and each band into panels that stand side by side.

use ratatui::layout::Rect;

use crate::console::list::context::Context;
use crate::console::panes::PaneId;
use crate::console::widgets::canvas::Canvas;

/// Something that is drawn in a frame of its own.
#[derive(Clone, Copy)]
pub enum Panel {
    /// A pane with rows that can be selected.
    List(PaneId),
    Why,
    UseHistory,
    HeatMap,
    Holdings,
    IfLost,
    Leaders,
    AllocationHistory,
    QuestionAnswer,
    /// A panel that does not depend on any pane's selection.
    Standalone(fn(&mut Canvas<'_>, &Context<'_>, Rect)),
}

impl Panel {
    /// The pane in which a click on this panel selects a row.
    pub fn clicks_select_in(self) -> Option<PaneId> {
        match self {
            Self::List(pane) => Some(pane),
            Self::HeatMap => Some(PaneId::Nodes),
            _ => None,
        }
    }
}

#[derive(Clone)]
pub struct Band {
    /// The panels from left to right, each with its relative width.
    pub panels: Vec<(Panel, u16)>,
    /// A band that cannot have this height is left out.
    pub min_height: u16,
    pub ideal_height: u16,
    /// The band reaches its ideal height before the others grow, as lists do.
    pub grows_first: bool,
    /// The band takes any height that is left once every band has its ideal height.
    pub takes_rest: bool,
}

impl Band {
    pub fn new(panels: &[(Panel, u16)], min_height: u16, ideal_height: usize) -> Self {
        let ideal_height = ideal_height.try_into().unwrap_or(u16::MAX);
        Self {
            panels: panels.to_vec(),
            min_height: min_height.min(ideal_height),
            ideal_height,
            grows_first: false,
            takes_rest: false,
        }
    }

    /// A band with one panel across its whole width.
    pub fn single(panel: Panel, min_height: u16, ideal_height: usize) -> Self {
        Self::new(&[(panel, 1)], min_height, ideal_height)
    }

    pub fn growing_first(self) -> Self {
        Self { grows_first: true, ..self }
    }

    pub fn growing_last(self) -> Self {
        Self { grows_first: false, ..self }
    }

    pub fn taking_rest(self) -> Self {
        Self { takes_rest: true, ..self }
    }

    /// Lowers the ideal height to `limit`, if it is above that.
    pub fn ideally_at_most(self, limit: u16) -> Self {
        Self { ideal_height: self.ideal_height.min(limit), ..self }
    }
}

/// Shares `total` rows among the bands. Each gets its minimum, in order, for as long as there is
/// room. The rows that remain are then handed out one at a time.
fn band_heights(bands: &[Band], total: u16) -> Vec<u16> {
    let mut heights: Vec<u16> = Vec::new();
    let mut remaining = total;
    for band in bands {
        // The first band is always shown, even if it is cut short.
        let is_shown = heights.is_empty() || band.min_height <= remaining;
        let height = if is_shown { band.min_height.min(remaining) } else { 0 };
        heights.push(height);
        remaining -= height;
    }

    let shown: Vec<_> = (0..bands.len()).filter(|&index| heights[index] > 0).collect();
    let takes_rest = shown.iter().find(|&&index| bands[index].takes_rest).or(shown.last());
    for _ in 0..remaining {
        let below_ideal = shown.iter().filter(|&&index| heights[index] < bands[index].ideal_height);
        let least_grown = below_ideal.min_by_key(|&&index| {
            (!bands[index].grows_first, heights[index].saturating_sub(bands[index].min_height))
        });
        if let Some(&index) = least_grown.or(takes_rest) {
            heights[index] += 1;
        }
    }
    heights
}

/// Places the panels of `bands` in `area`, from the top down.
pub fn stack_bands(area: Rect, mut bands: Vec<Band>) -> Vec<(Panel, Rect)> {
    bands.retain(|band| !band.panels.is_empty());
    let mut placed = Vec::new();
    let mut y = area.y;
    for (band, height) in bands.iter().zip(band_heights(&bands, area.height)) {
        if height == 0 {
            continue;
        }
        let total_weight: u32 = band.panels.iter().map(|&(_, weight)| u32::from(weight)).sum();
        let mut weight_so_far = 0;
        let mut x = area.x;
        for &(panel, weight) in &band.panels {
            weight_so_far += u32::from(weight);
            let right = area.x + (u32::from(area.width) * weight_so_far / total_weight) as u16;
            placed.push((panel, Rect::new(x, y, right - x, height)));
            x = right;
        }
        y += height;
    }
    placed
}
