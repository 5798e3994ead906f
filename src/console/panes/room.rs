//! How many more of each profile and shape fit, now and with a node lost.

use ratatui::layout::Rect;
use ratatui::style::Style;

use crate::console::background::Filler;
use crate::console::effect::{Effect, Reaction};
use crate::console::form::Form;
use crate::console::keymap::Action;
use crate::console::list::List;
use crate::console::model::Model;
use crate::console::panes::Pane;
use crate::console::sifting::{Sifting, Unsorted};
use crate::console::theme::Theme;
use crate::console::view::grid::{Cell, GridRow, cell, plain, terse};
use crate::console::view::scene::{Scene, span};
use crate::engine::{Cluster, Name};
use crate::language::Question;
use crate::plan::fit::typical::standard_units;
use crate::plan::fit::{Fit, FitQuery, Unit};
use crate::plan::survive::Drill;
use crate::report::answers::fit::{fit_count, fit_limit, stranded, unit_size};
use crate::report::listings::shapes::meaning;
use crate::report::vocabulary::native;

pub struct Count {
    pub name: Name,
    pub unit: Unit,
    pub now: Fit,
}

pub type Figures = Option<Vec<Count>>;

fn query(unit: &Unit, survive: bool) -> FitQuery {
    FitQuery { unit: unit.clone(), survive, at_least: None }
}

pub fn survey(cluster: &Cluster, filler: &Filler<'_, Figures>) {
    let count = |(name, unit)| {
        Some(Count { name, now: query(&unit, false).run(cluster, filler.cancel).ok()?, unit })
    };
    let counts = standard_units(cluster).into_iter().map(count).collect();
    filler.update(|figures| *figures = counts);
}

/// The same counts with a node to spare, as far as they have come.
pub mod spare {
    use super::{Cluster, Drill, Filler, Fit, query, standard_units};

    pub type Figures = Vec<Fit>;

    pub fn survey(cluster: &Cluster, filler: &Filler<'_, Figures>) {
        // What does not survive as it is has no room to spare, and needs no second drill to show
        // it.
        let survives = Drill::default().passes(cluster, filler.cancel);
        for (_, unit) in standard_units(cluster) {
            let fit = if survives {
                query(&unit, true).run(cluster, filler.cancel)
            } else {
                Ok(Fit::of(0, "survive"))
            };
            let Ok(fit) = fit else { return };
            filler.update(|figures| figures.push(fit));
        }
    }
}

fn counts(model: &Model) -> &[Count] {
    model.surveys.room.value.as_deref().unwrap_or_default()
}

/// For a pane that counts the room for shapes, which no consumer is named for.
pub fn footnote(scene: &mut Scene<'_>, area: Rect) {
    let counts = counts(&scene.app.model);
    let ignores_shares = counts.iter().any(|room| room.unit.ignores_shares(scene.now));
    let is_unsure = counts.iter().any(|room| !room.now.unsure.is_empty());
    let remarks = [
        is_unsure.then(|| span("≈ probably", scene.theme.unsure)),
        ignores_shares.then(|| span("shares may allow fewer tasks", scene.theme.muted)),
    ];
    scene.footnote(area, remarks.into_iter().flatten().map(|remark| vec![remark]).collect());
}

pub fn count_cell(theme: &Theme, fit: &Fit) -> Cell {
    match fit.count {
        Some(0) => cell(fit_count(fit), theme.warning),
        _ if fit.unsure.is_empty() => cell(fit_count(fit), Style::new().bold()),
        _ => cell(fit_count(fit), theme.unsure.bold()),
    }
}

pub struct Room;

impl Pane for Room {
    /// A position among the figures.
    type Row = usize;
    type Sort = Unsorted;

    const TITLE: &'static str = "Room left";

    fn version(model: &Model) -> u64 {
        model.surveys.room.version()
    }

    fn list(model: &Model, sifting: &Sifting<'_, Unsorted>, rows: &mut Vec<usize>) {
        let counts = counts(model);
        rows.extend(
            (0..counts.len()).filter(|&at| sifting.filter.passes([&*counts[at].name].into_iter())),
        );
    }

    fn name(model: &Model, &at: &usize) -> Option<Name> {
        Some(counts(model).get(at)?.name.clone())
    }

    fn explain(model: &Model, &at: &usize) -> Option<Effect> {
        let Count { name, unit, .. } = counts(model).get(at)?;
        let title = format!("fit {name}: {}", unit_size(model.cluster(), unit));
        Some(Effect::Ask(title, Question::Fit(Box::new(query(unit, false)))))
    }

    fn on_key(model: &Model, &at: &usize, action: Action) -> Option<Reaction> {
        let count = counts(model).get(at).filter(|_| action == Action::Fit)?;
        Some(("fit", Effect::form(Form::fit(model.cluster(), Some(&count.unit)))))
    }

    fn draw(scene: &mut Scene<'_>, area: Rect, list: &List<Self>) {
        let (inner, surveys, theme) =
            (scene.list_frame(area, list, Self::TITLE), &scene.app.model.surveys, scene.theme);
        let Some(room) = &surveys.room.value else {
            return scene.remark(inner, scene.pending("Counting", surveys.room.progress()));
        };
        let count = |fit: &Fit| count_cell(theme, fit);
        let row = |(at, nth): (_, usize)| {
            let room = room.get(nth)?;
            let size = unit_size(scene.now, &room.unit);
            let size = cell(
                if inner.width < 120 { terse(&size).replace(" threads", "t") } else { size },
                theme.muted,
            );
            let spare = surveys.spare.value.get(nth).map_or(cell("…", theme.muted), count);
            Some(GridRow {
                at,
                is_changed: false,
                cells: vec![
                    plain(&*room.name),
                    cell(
                        if matches!(room.unit, Unit::Job(_)) {
                            meaning(&room.name)
                        } else {
                            "a domain"
                        },
                        theme.muted,
                    ),
                    size,
                    count(&room.now),
                    spare,
                    plain(native(scene.now, &fit_limit(&room.now)).to_owned()),
                    cell(stranded(&room.now), theme.muted),
                ],
            })
        };
        let rows = scene.visible(list, std::iter::empty()).into_iter().filter_map(row).collect();
        let columns = [
            (if inner.width < 90 { "more of" } else { "how many more of" }, 0),
            ("", 2),
            ("each", 0),
            (">now", 0),
            (if inner.width < 90 { ">node lost" } else { ">with a node lost" }, 0),
            ("runs out of", 1),
            ("then left unusable", 3),
        ];
        scene.list(inner, list, &columns, rows, "There are no nodes, so there is no room.".into());
        if surveys.spare.progress().is_some() {
            scene.footnote(
                area,
                vec![vec![span(
                    scene.pending("Trying each count", surveys.spare.progress()),
                    theme.muted,
                )]],
            );
        } else {
            footnote(scene, area);
        }
    }
}
