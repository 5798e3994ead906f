//! For each leaf and shape: what runs, what waits, and how many more could start.

use ratatui::layout::Rect;
use ratatui::style::Style;

use crate::console::background::Filler;
use crate::console::effect::Effect;
use crate::console::list::List;
use crate::console::model::Model;
use crate::console::panes::{Pane, why};
use crate::console::sifting::{Sifting, Unsorted};
use crate::console::view::grid::{GridRow, cell, plain};
use crate::console::view::scene::{Scene, span};
use crate::engine::shares::consumer_key;
use crate::engine::{Cluster, Name};
use crate::language::Question;
use crate::plan::capabilities::Capability;
use crate::report::answers::fit::{fit_count, fit_limit};
use crate::report::figures::blank_zero;
use crate::report::listings::capabilities::shape;
use crate::report::listings::shapes::meaning;
use crate::workspace::Subject;

pub type Figures = Vec<Capability>;

pub fn survey(cluster: &Cluster, filler: &Filler<'_, Figures>) {
    let all = Capability::tally(cluster);
    let uncounted = all.clone();
    filler.update(|figures| *figures = uncounted);
    for (at, capability) in all.iter().enumerate() {
        let Ok(more) = capability.count_more(cluster, filler.cancel) else { return };
        filler.update(move |figures| figures[at].more = more);
    }
}

fn capability(model: &Model, at: usize) -> Option<&Capability> {
    model.surveys.capabilities.value.get(at)
}

pub struct Capabilities;

impl Pane for Capabilities {
    /// A position among the figures.
    type Row = usize;
    type Sort = Unsorted;

    const TITLE: &'static str = "Capabilities";

    fn version(model: &Model) -> u64 {
        model.surveys.capabilities.version()
    }

    fn list(model: &Model, sifting: &Sifting<'_, Unsorted>, rows: &mut Vec<usize>) {
        let passing = model.surveys.capabilities.value.iter().enumerate().filter(|(_, row)| {
            let leaf = &model.cluster().consumers[row.leaf];
            sifting.filter.passes([&*leaf.name, &leaf.spec.group, shape(row)].into_iter())
        });
        rows.extend(passing.map(|(at, _)| at));
    }

    fn name(model: &Model, &at: &usize) -> Option<Name> {
        let leaf = &model.cluster().consumers[capability(model, at)?.leaf];
        Some(consumer_key(&leaf.spec.group, &leaf.name))
    }

    fn subject(model: &Model, &at: &usize) -> Option<Subject> {
        capability(model, at).map(|row| Subject::Consumer(row.leaf))
    }

    fn explain(model: &Model, &at: &usize) -> Option<Effect> {
        let (cluster, row) = (model.cluster(), capability(model, at)?);
        let Some(query) = row.query(cluster) else {
            return why::ask(cluster, &Subject::Consumer(row.leaf));
        };
        let title = format!("fit {} for {}", shape(row), cluster.consumers[row.leaf].name);
        Some(Effect::Ask(title, Question::Fit(Box::new(query))))
    }

    fn draw(scene: &mut Scene<'_>, area: Rect, list: &List<Self>) {
        let (inner, model, theme) =
            (scene.list_frame(area, list, Self::TITLE), &scene.app.model, scene.theme);
        let (has_groups, mut above) = (model.cluster().plans().len() > 1, None);
        let row = |(at, nth)| {
            let row = capability(model, nth)?;
            let (leaf, is_repeated) =
                (&model.cluster().consumers[row.leaf], above.replace(row.leaf) == Some(row.leaf));
            let more = match &row.more {
                Some(fit) => cell(
                    fit_count(fit),
                    if fit.count == Some(0) { theme.muted } else { theme.good },
                ),
                None => cell(if row.shape.is_some() { "…" } else { "" }, theme.muted),
            };
            let cells = vec![
                cell(&*leaf.name, if is_repeated { theme.muted } else { Style::new().bold() }),
                cell(if has_groups { &*leaf.spec.group } else { "" }, theme.muted),
                plain(shape(row)),
                cell(meaning(shape(row)), theme.muted),
                cell(blank_zero(row.running), theme.task),
                cell(blank_zero(row.waiting), theme.warning),
                more,
                cell(row.more.as_ref().map(fit_limit).unwrap_or_default(), theme.muted),
            ];
            Some(GridRow { at, is_changed: false, cells })
        };
        let rows = scene.visible(list, std::iter::empty()).into_iter().filter_map(row).collect();
        let columns = [
            ("consumer", 0),
            ("group", 1),
            ("shape", 0),
            ("", 3),
            (">running", 0),
            (">waiting", 0),
            (">more", 0),
            ("stopped by", 2),
        ];
        scene.list(inner, list, &columns, rows, "Counting…".into());
        scene.footnote(area, vec![vec![span("tasks; each line stands alone", theme.muted)]]);
    }
}
