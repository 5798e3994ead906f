//! What a rebalance would do.

use ratatui::layout::Rect;

use crate::console::background::Filler;
use crate::console::keymap::Action;
use crate::console::view::scene::{Scene, span};
use crate::engine::{Cluster, Command};
use crate::language::text::counted;
use crate::plan::rebalance::Rebalance;
use crate::report::page::{Line as TextLine, Page, Tone};
use crate::report::{changes, unsure};

/// The pane shows a taste of a rebalance; its key previews all of it.
const MOST_MOVES: u64 = 200;

pub type Figures = Option<Vec<TextLine>>;

pub fn survey(cluster: &Cluster, filler: &Filler<'_, Figures>) {
    let rebalance = Rebalance { leaders_only: false, max_moves: Some(MOST_MOVES) };
    let Ok(crate::plan::Plan { commands: steps, outcome }) = rebalance.run(cluster, filler.watch).map(|it| it.0) else {
        return;
    };
    let mut page = Page::default();
    let moves = steps.iter().filter(|step| !matches!(step, Command::Promote { .. })).count() as u64;
    if steps.is_empty() {
        page.say(Tone::Good, "No handover or move would even anything out.");
    } else {
        let more = if moves == MOST_MOVES { " or more" } else { "" };
        let counts =
            [(steps.len() as u64 - moves, "handover"), (moves, "move")].into_iter().filter(|&(count, _)| count > 0);
        let counts: Vec<_> = counts.map(|(count, noun)| counted(count, noun)).collect();
        let words = format!("{}{more} would {}even it out.", counts.join(" and "), unsure::probably(&outcome.unsure));
        page.say(unsure::tone(&outcome.unsure, Tone::Heading), words);
        steps.iter().take(8).for_each(|step| page.say(Tone::Plain, format!("  {step}")));
        page.say(Tone::Plain, "");
        page.append(changes::page(cluster, &outcome.cluster));
    }
    filler.update(move |figures| *figures = Some(page.lines()));
}

pub fn draw(scene: &mut Scene<'_>, area: Rect) {
    let (inner, survey) = (scene.panel(area, "Rebalance"), &scene.app.model.surveys.rebalance);
    let Some(lines) = &survey.value else {
        return scene.remark(inner, scene.pending("Looking for moves", survey.progress()));
    };
    scene.text(inner, lines, "");
    if lines.len() > 1 {
        scene.footnote(
            area,
            vec![vec![
                span(scene.key(Action::Balance), scene.theme.accent.bold()),
                span(" previews it on the bars", scene.theme.muted),
            ]],
        );
    }
}
