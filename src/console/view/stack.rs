//! Bands of panels, stacked to fill an area.

use ratatui::layout::Rect;

use crate::console::panes::PaneId;
use crate::console::view::scene::Scene;

#[derive(Clone, Copy)]
pub enum Panel {
    List(PaneId),
    /// One with no rows to select.
    Figure(fn(&mut Scene<'_>, Rect)),
}

/// Panels side by side, each with its weight; and the least and the best height for them.
#[derive(Clone)]
pub struct Band {
    pub panels: Vec<(Panel, u16)>,
    pub least: u16,
    pub best: u16,
    /// It is a list's length that makes the best height.
    pub is_list: bool,
    /// It takes the height that no band needs.
    pub fills: bool,
}

impl Band {
    pub fn new(panels: &[(Panel, u16)], least: u16, best: usize) -> Self {
        let best = best.try_into().unwrap_or(u16::MAX);
        Self { panels: panels.to_vec(), least: least.min(best), best, is_list: false, fills: false }
    }

    pub fn filling(self) -> Self {
        Self { fills: true, ..self }
    }
}

/// Bands get their least in order, for as long as there is room. Then the lists grow by turns to
/// their best, and only after them the others.
fn heights(bands: &[Band], mut left: u16) -> Vec<u16> {
    let mut heights: Vec<u16> = Vec::new();
    for band in bands {
        heights.push(if band.least <= left || heights.is_empty() {
            band.least.min(left)
        } else {
            0
        });
        left -= heights[heights.len() - 1];
    }
    let shown: Vec<_> = (0..bands.len()).filter(|&at| heights[at] > 0).collect();
    for _ in 0..left {
        let growing = shown.iter().filter(|&&at| heights[at] < bands[at].best);
        let next = growing
            .min_by_key(|&&at| (!bands[at].is_list, heights[at].saturating_sub(bands[at].least)));
        if let Some(&at) =
            next.or_else(|| shown.iter().find(|&&at| bands[at].fills)).or(shown.last())
        {
            heights[at] += 1;
        }
    }
    heights
}

pub fn stack(area: Rect, mut bands: Vec<Band>) -> Vec<(Panel, Rect)> {
    bands.retain(|band| !band.panels.is_empty());
    let (mut placed, mut y) = (Vec::new(), area.y);
    for (band, height) in
        bands.iter().zip(heights(&bands, area.height)).filter(|&(_, height)| height > 0)
    {
        let (total, mut before) =
            (band.panels.iter().map(|&(_, weight)| u32::from(weight)).sum::<u32>(), 0);
        for &(panel, weight) in &band.panels {
            let [left, right] = [before, before + u32::from(weight)]
                .map(|edge| area.x + (u32::from(area.width) * edge / total) as u16);
            placed.push((panel, Rect::new(left, y, right - left, height)));
            before += u32::from(weight);
        }
        y += height;
    }
    placed
}
