//! Which failures hurt.

use std::collections::BTreeSet;

use ratatui::layout::Rect;

use super::nodes::on_node;
use super::{Explainer, Pane, why};
use crate::console::app::Popup;
use crate::console::background::Filler;
use crate::console::effect::{Effect, Reaction};
use crate::console::keymap::Action;
use crate::console::list::List;
use crate::console::model::Model;
use crate::console::sifting::{Sifting, sort_by_name};
use crate::console::view::grid::{GridRow, cell, plain};
use crate::console::view::scene::{Scene, span};
use crate::engine::settings::Keyword;
use crate::engine::{Cluster, Name, keywords};
use crate::plan::survive::{Drill, Failure};
use crate::report::figures::some_of;
use crate::report::page::Tone;
use crate::report::survival::{self, names};

/// The loss of each node, and what they come to.
pub type Figures = Option<(Vec<Failure>, (Tone, String))>;

pub fn survey(cluster: &Cluster, filler: &Filler<'_, Figures>) {
    let Ok(failures) = Drill::default().run(cluster, filler.watch) else { return };
    let headline = survival::headline(cluster, &failures);
    filler.update(|figures| *figures = Some((failures, headline)));
}

fn all(model: &Model) -> &[Failure] {
    model.surveys.failures.value.as_ref().map_or(&[], |(failures, _)| failures)
}

pub struct Failures;

keywords!(Sort { Name = "name" });

impl Pane for Failures {
    /// A position among the figures.
    type Row = usize;
    type Sort = Sort;

    const TITLE: &'static str = "If a node is lost";

    fn version(model: &Model) -> u64 {
        model.surveys.failures.version()
    }

    fn list(model: &Model, sifting: &Sifting<'_, Sort>, rows: &mut Vec<usize>) {
        let all = all(model);
        rows.extend((0..all.len()).filter(|&at| sifting.filter.passes([&*all[at].name].into_iter())));
        let tone = |at: usize| survival::result(&all[at]).0;
        match sifting.sort {
            Some(Sort::Name) => sort_by_name(rows, |at| &all[at].name),
            None => rows.sort_by_cached_key(|&at| (tone(at) != Tone::Bad, tone(at) != Tone::Warning)),
        }
    }

    fn name(model: &Model, &at: &usize) -> Option<Name> {
        Some(all(model).get(at)?.name.clone())
    }

    fn explain(model: &Model, &at: &usize) -> Option<Effect> {
        let failure = all(model).get(at)?;
        let title = format!("If {} is lost", failure.name);
        Some(Effect::Show(Popup::new(title, &survival::failure(model.cluster(), failure))))
    }

    fn details(model: &Model, &at: &usize) -> Option<Explainer> {
        Some(why::worded(survival::failure(model.cluster(), all(model).get(at)?)))
    }

    fn on_key(model: &Model, &at: &usize, action: Action) -> Option<Reaction> {
        let node = model.cluster().nodes.named(&all(model).get(at)?.name).filter(|_| action == Action::Fail)?;
        on_node(model.cluster(), node, action)
    }

    fn draw(scene: &mut Scene<'_>, area: Rect, list: &List<Self>) {
        let (inner, model, theme) = (scene.list_frame(area, list, Self::TITLE), &scene.app.model, scene.theme);
        let Some((_, (tone, headline))) = &model.surveys.failures.value else {
            return scene.remark(inner, scene.pending("Losing each node in turn", model.surveys.failures.progress()));
        };
        let row = |(at, nth): (_, usize)| {
            let (failure, cluster) = (all(model).get(nth)?, model.cluster());
            let ((tone, result), losses, most) =
                (survival::result(failure), &failure.losses, if inner.width > 100 { 3 } else { 2 });

            let glyph = match tone {
                Tone::Good => "✓",
                Tone::Unsure => "≈",
                _ => "✗",
            };
            let cells = vec![
                plain(&*failure.name),
                cell(format!("{glyph} {result}"), theme.tone(tone)),
                cell(some_of(names(cluster, &losses.down), most), theme.bad),
                plain(some_of(names(cluster, &losses.degraded), most)),
                plain(some_of(names(cluster, &losses.waiting), most)),
                cell(some_of(names(cluster, &losses.restarted), most), theme.muted),
                cell(
                    some_of(
                        failure
                            .unsure
                            .iter()
                            .map(|(_, caveat)| caveat.word().replace('_', " "))
                            .collect::<BTreeSet<_>>(),
                        most,
                    ),
                    theme.unsure,
                ),
            ];
            Some(GridRow { at, is_marked: false, cells })
        };
        let rows = scene.visible(list, std::iter::empty()).into_iter().filter_map(row).collect();
        let columns = [
            ("node", 0),
            ("result", 0),
            ("down", 0),
            ("degraded", 0),
            ("waiting", 0),
            ("only restarts", 2),
            ("unsure of", 1),
        ];
        scene.list(inner, list, &columns, rows, headline.clone());
        scene.footnote(area, vec![vec![span(headline.clone(), theme.tone(*tone))]]);
    }
}
