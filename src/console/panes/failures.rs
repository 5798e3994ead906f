//! The pane titled "If it is lost": what the loss of each zone or node would do to the work.

use std::collections::BTreeSet;
use std::time::Instant;

use ratatui::style::Style;

use crate::console::basics::keymap::Action;
use crate::console::basics::theme::Theme;
use crate::console::list::contents::Contents;
use crate::console::list::context::{Context, title_with_age};
use crate::console::list::effect::{Effect, KeyEffect};
use crate::console::list::explain::Explainer;
use crate::console::list::pane::Pane;
use crate::console::list::rows::Rows;
use crate::console::list::state::{ListOptions, names_of_sorts};
use crate::console::model::Model;
use crate::console::panes::node_rows::key_on_nodes;
use crate::console::widgets::columns::{Cell, cell, left, plain};
use crate::console::widgets::text::span;
use crate::engine::model::spec::Keyword;
use crate::engine::{Cluster, Name, keywords};
use crate::language::text::truncated_list;
use crate::plan::findings::Drills;
use crate::plan::survive::Failure;
use crate::report::answers::survive;
use crate::report::page::Tone;
use crate::report::sort_key::{SortKey, sort_by_keys};
use crate::report::wording::findings::loss;
use crate::report::wording::host_names::HostNames;
use crate::report::wording::states::work_names;
use crate::workspace::Subject;

pub struct FailuresPane;

keywords!(Sort { Name = "name" });

/// An index into the drills of zones, or into those of nodes.
#[derive(Clone, Copy)]
pub enum FailureRow {
    Zone(usize),
    Node(usize),
}

impl FailureRow {
    fn failure(self, model: &Model) -> Option<&Failure> {
        let (_, drills) = model.drills()?;
        match self {
            Self::Zone(index) => drills.zones.get(index),
            Self::Node(index) => drills.nodes.get(index),
        }
    }

    fn name(self, model: &Model) -> Option<Name> {
        let name = &self.failure(model)?.name;
        Some(match self {
            Self::Zone(_) => format!("zone {name}").into(),
            Self::Node(_) => name.clone(),
        })
    }
}

/// Outages sort first, then failures that degrade work, and then harmless ones.
fn severity_rank(failure: &Failure) -> u8 {
    let (tone, _) = survive::result(failure);
    match tone {
        Tone::Bad => 0,
        Tone::Warning => 1,
        _ => 2,
    }
}

fn result_cell(failure: &Failure, theme: &Theme) -> Cell {
    let (tone, result) = survive::result(failure);
    let glyph = match tone {
        Tone::Good => "✓",
        Tone::Unsure => "≈",
        _ => "✗",
    };
    cell(format!("{glyph} {result}"), theme.tone(tone))
}

impl Pane for FailuresPane {
    type Row = FailureRow;

    fn title(&self) -> &'static str {
        "If it is lost"
    }

    fn sort_names(&self, _: &Cluster) -> Vec<&'static str> {
        names_of_sorts::<Sort>()
    }

    fn data_version(&self, model: &Model) -> u64 {
        model.analyses.checkup.version()
    }

    fn older_since(&self, model: &Model) -> Option<Instant> {
        model.analyses.checkup.older_since()
    }

    fn list(&self, model: &Model, options: &ListOptions<'_>, rows: &mut Vec<FailureRow>) {
        let Some((_, Drills { nodes, zones })) = model.drills() else { return };
        rows.extend((0..zones.len()).map(FailureRow::Zone));
        rows.extend((0..nodes.len()).map(FailureRow::Node));
        rows.retain(|row| row.name(model).is_some_and(|name| options.filter.matches(&[&name])));
        sort_by_keys(rows, &|row| match options.sort_as() {
            Some(Sort::Name) => SortKey::name(&row.name(model).unwrap_or_default()),
            None => SortKey::ascending(row.failure(model).map_or(0, severity_rank)),
        });
    }

    fn contents(&self, context: &Context<'_>, rows: &Rows<'_, FailureRow>, width: u16) -> Contents {
        let context = &context.for_result_of(&context.model.analyses.checkup);
        let Context { model, cluster, theme, .. } = *context;
        let Some(summary) = model.survival() else {
            let message = context.progress_message(
                &cluster.terms().translate("Losing each node in turn"),
                model.analyses.checkup.progress(),
            );
            return Contents::message(self.title(), &message);
        };
        let names = HostNames::new(cluster, width);
        let max_names = if width > 100 { 3 } else { 2 };
        let work_cell =
            |work, style| cell(truncated_list(work_names(cluster, work), max_names), style);

        let mut grid = rows.grid(|row| Some((row.name(model)?, row.failure(model)?)));
        grid.column(left(&cluster.terms().translate("node or zone")), &|(name, _)| {
            plain(names.shown(name))
        });
        grid.column(left("result"), &|(_, failure)| result_cell(failure, theme));
        grid.column(left("down"), &|(_, failure)| work_cell(&failure.losses.down, theme.bad));
        grid.column(left("degraded"), &|(_, failure)| {
            work_cell(&failure.losses.degraded, Style::new())
        });
        grid.column(left(cluster.words().waiting), &|(_, failure)| {
            work_cell(&failure.losses.waiting, Style::new())
        });
        grid.column(left("only restarts").drop_priority(2), &|(_, failure)| {
            work_cell(&failure.losses.restarted, theme.muted)
        });
        grid.column(left("unsure of").drop_priority(1), &|(_, failure)| {
            let caveats: BTreeSet<_> =
                failure.unsure.iter().map(|(_, caveat)| caveat.word().replace('_', " ")).collect();
            cell(truncated_list(caveats, max_names), theme.unsure)
        });
        let footnote = vec![
            span(cluster.terms().translate("Nodes: "), theme.muted),
            span(&summary.text, theme.tone(summary.tone)),
        ];
        Contents::table(self.title(), grid.build(), &summary.text)
            .with_footnotes(vec![footnote.into()])
    }

    fn row_name(&self, model: &Model, row: &FailureRow) -> Option<Name> {
        row.name(model)
    }

    /// The first domain or job that the failure harms.
    fn subject(&self, model: &Model, row: &FailureRow) -> Option<Subject> {
        let (drilled, _) = model.drills()?;
        model.same_work(drilled, row.failure(model)?.losses.hurt().next()?)
    }

    fn on_enter(&self, model: &Model, row: &FailureRow) -> Option<Effect> {
        let (drilled, _) = model.drills()?;
        let title = format!("If {} is lost", row.name(model)?);
        let title = title_with_age(&title, self.older_since(model));
        Some(Effect::ShowPage { title, page: loss(drilled, row.failure(model)?) })
    }

    fn details(&self, model: &Model, row: &FailureRow) -> Option<Explainer> {
        let (drilled, _) = model.drills()?;
        let cluster = drilled.clone();
        let failure = row.failure(model)?.clone();
        Some(Box::new(move || loss(&cluster, &failure)))
    }

    fn on_key(&self, model: &Model, row: &FailureRow, action: Action) -> Option<KeyEffect> {
        if action != Action::Fail {
            return None;
        }
        let (drilled, _) = model.drills()?;
        let names = row.failure(model)?.nodes.iter().map(|&id| &drilled.nodes[id].name);
        let nodes: Vec<_> = names.filter_map(|name| model.cluster().nodes.id(name)).collect();
        key_on_nodes(model.cluster(), &nodes, action)
    }
}
