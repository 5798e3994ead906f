//! The drawer for a finding: why it is one, and what would cure it.

use ratatui::layout::Rect;

use crate::console::panes::findings::mark;
use crate::console::verdict::State;
use crate::console::view::scene::{Scene, below, span};
use crate::console::view::verdict::{body, offers};

pub fn draw(scene: &mut Scene<'_>, area: Rect) {
    let (verdict, theme) = (&scene.app.verdict, scene.theme);
    let &State::Finding(tone, ref headline) = verdict.state() else { return };
    let left = Rect { width: if area.width >= 120 { area.width / 2 } else { area.width }, ..area };
    let title = span(format!("{} {headline}", mark(tone)), theme.tone(tone).bold());
    let inner = scene.frame(left, title.into(), theme.tone(tone));
    let mut cures = offers(
        scene,
        inner.width.into(),
        usize::from(inner.height).saturating_sub(if left == area { 3 } else { 0 }),
    );
    if cures.is_empty() {
        cures.push(
            span(
                "No fix was found among moves, more replicas, higher limits and more nodes.",
                theme.muted,
            )
            .into(),
        );
    }
    if left == area {
        return body(scene, area, inner, verdict.lines(false), cures);
    }
    body(scene, left, inner, verdict.lines(false), Vec::new());
    let inner =
        scene.panel(Rect { x: left.right(), width: area.width - left.width, ..area }, "Fix");
    cures.iter().enumerate().for_each(|(row, line)| scene.put(inner, row, line));
    scene.text(
        below(inner, cures.len() + 1),
        verdict.offer().map_or(&[], |offer| &offer.lines),
        "",
    );
}
