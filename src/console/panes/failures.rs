//! Which failures hurt.

use std::collections::BTreeSet;

use ratatui::layout::Rect;

use crate::console::app::Popup;
use crate::console::effect::{Effect, Reaction};
use crate::console::keymap::Action;
use crate::console::list::List;
use crate::console::model::Model;
use crate::console::panes::nodes::on_nodes;
use crate::console::panes::{Explainer, Pane};
use crate::console::sifting::Sifting;
use crate::console::view::grid::{GridRow, cell, plain};
use crate::console::view::scene::{Scene, span};
use crate::engine::settings::Keyword;
use crate::engine::{Name, keywords};
use crate::plan::findings::Drills;
use crate::plan::survive::Failure;
use crate::report::answers::survive;
use crate::report::figures::{natural, some_of};
use crate::report::page::Tone;
use crate::report::wording::findings::loss;
use crate::report::wording::states::work_names;
use crate::workspace::Subject;

/// A failure's position among those of its kind.
#[derive(Clone, Copy, PartialEq)]
pub enum Row {
    Zone(usize),
    Node(usize),
}

fn drills(model: &Model) -> Option<&Drills> {
    model.surveys.findings.value.as_ref()?.drills.as_ref()
}

fn failure(model: &Model, row: Row) -> Option<&Failure> {
    match row {
        Row::Zone(at) => drills(model)?.zones.get(at),
        Row::Node(at) => drills(model)?.nodes.get(at),
    }
}

pub struct Failures;

keywords!(Sort { Name = "name" });

impl Pane for Failures {
    type Row = Row;
    type Sort = Sort;

    const TITLE: &'static str = "If it is lost";

    fn version(model: &Model) -> u64 {
        model.surveys.findings.version()
    }

    fn list(model: &Model, sifting: &Sifting<'_, Sort>, rows: &mut Vec<Row>) {
        let Some(Drills { nodes, zones }) = drills(model) else { return };
        let all = (0..zones.len()).map(Row::Zone).chain((0..nodes.len()).map(Row::Node));
        let mut named: Vec<_> = all
            .filter_map(|row| {
                Some((row, Self::name(model, &row)?, survive::result(failure(model, row)?).0))
            })
            .collect();
        named.retain(|(_, name, _)| sifting.filter.passes([&**name].into_iter()));
        match sifting.sort {
            Some(Sort::Name) => named.sort_by(|a, b| natural(&a.1, &b.1)),
            None => named.sort_by_key(|&(.., tone)| (tone != Tone::Bad, tone != Tone::Warning)),
        }
        rows.extend(named.into_iter().map(|(row, ..)| row));
    }

    fn name(model: &Model, &row: &Row) -> Option<Name> {
        let name = &failure(model, row)?.name;
        Some(if let Row::Zone(_) = row { format!("zone {name}").into() } else { name.clone() })
    }

    fn subject(model: &Model, &row: &Row) -> Option<Subject> {
        failure(model, row)?.losses.hurt().next().map(Subject::from)
    }

    fn explain(model: &Model, row: &Row) -> Option<Effect> {
        let title = format!("If {} is lost", Self::name(model, row)?);
        Some(Effect::Show(Popup::new(title, &loss(model.cluster(), failure(model, *row)?))))
    }

    fn details(model: &Model, &row: &Row) -> Option<Explainer> {
        let (cluster, failure) = (model.cluster().clone(), failure(model, row)?.clone());
        Some(Box::new(move || loss(&cluster, &failure)))
    }

    fn on_key(model: &Model, &row: &Row, action: Action) -> Option<Reaction> {
        on_nodes(
            model.cluster(),
            &failure(model, row).filter(|_| action == Action::Fail)?.nodes,
            action,
        )
    }

    fn draw(scene: &mut Scene<'_>, area: Rect, list: &List<Self>) {
        let (inner, model, theme) =
            (scene.list_frame(area, list, Self::TITLE), &scene.app.model, scene.theme);
        let Some((tone, headline)) = model.survival() else {
            return scene.remark(
                inner,
                scene.pending("Losing each node in turn", model.surveys.findings.progress()),
            );
        };
        let row = |(at, row): (_, Row)| {
            let (failure, cluster) = (failure(model, row)?, model.cluster());
            let ((tone, result), losses, most) =
                (survive::result(failure), &failure.losses, if inner.width > 100 { 3 } else { 2 });

            let glyph = match tone {
                Tone::Good => "✓",
                Tone::Unsure => "≈",
                _ => "✗",
            };
            let cells = vec![
                plain(&*Self::name(model, &row)?),
                cell(format!("{glyph} {result}"), theme.tone(tone)),
                cell(some_of(work_names(cluster, &losses.down), most), theme.bad),
                plain(some_of(work_names(cluster, &losses.degraded), most)),
                plain(some_of(work_names(cluster, &losses.waiting), most)),
                cell(some_of(work_names(cluster, &losses.restarted), most), theme.muted),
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
            Some(GridRow { at, is_changed: false, cells })
        };
        let rows = scene.visible(list, std::iter::empty()).into_iter().filter_map(row).collect();
        let columns = [
            ("node or zone", 0),
            ("result", 0),
            ("down", 0),
            ("degraded", 0),
            ("waiting", 0),
            ("only restarts", 2),
            ("unsure of", 1),
        ];
        scene.list(inner, list, &columns, rows, headline.clone());
        scene.footnote(
            area,
            vec![vec![span("Nodes: ", theme.muted), span(headline.clone(), theme.tone(*tone))]],
        );
    }
}
