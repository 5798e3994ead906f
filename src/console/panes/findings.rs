//! The Findings pane: the things that are wrong or nearly so, the most serious first.

use std::time::Instant;

use ratatui::style::Style;
use ratatui::text::Line;

use crate::console::basics::theme::Theme;
use crate::console::list::contents::Contents;
use crate::console::list::context::Context;
use crate::console::list::effect::Effect;
use crate::console::list::explain::{Explainer, explain_with};
use crate::console::list::pane::Pane;
use crate::console::list::rows::Rows;
use crate::console::list::state::ListOptions;
use crate::console::model::Model;
use crate::console::model::checkup::Checkup;
use crate::console::model::opened_finding::OpenedFinding;
use crate::console::widgets::columns::{Cell, cell, untitled};
use crate::console::widgets::grid_builder::{GridBuilder, RowData};
use crate::console::widgets::text::{fold_arrow, legend_entry, span, styled, tone_glyph};
use crate::engine::model::ask::WorkId;
use crate::engine::model::spec::Keyword;
use crate::engine::{Cluster, Name};
use crate::language::text::{printable, thousands, truncated_list};
use crate::plan::findings::{Finding, FindingKind};
use crate::report::page::{Page, Tone};
use crate::report::wording::findings::{explanation, headline, headline_naming, reason};
use crate::report::wording::host_names::HostNames;
use crate::workspace::Subject;

/// This many findings of one kind are listed, and the rest are folded into one row.
const MAX_OF_A_KIND: usize = 5;

pub struct FindingsPane;

#[derive(Clone, Copy)]
pub enum FindingRow {
    /// An index into the checkup's findings.
    Finding(usize),
    /// The heading over the remaining `count` findings of a kind.
    More { kind: FindingKind, count: usize, is_open: bool },
}

/// The row's finding and the cluster that its ids refer to, unless the list is still that from
/// before the user's last change.
fn finding_of<'a>(model: &'a Model, row: &FindingRow) -> Option<(&'a Cluster, &'a Finding)> {
    let checkup = model.checkup()?;
    match *row {
        FindingRow::Finding(index) => Some((&checkup.cluster, checkup.findings.get(index)?)),
        FindingRow::More { .. } => None,
    }
}

fn headline_cell(
    cluster: &Cluster,
    finding: &Finding,
    names: &HostNames<'_>,
    theme: &Theme,
) -> Cell {
    let name = names.shown(finding.name(cluster));
    let tone = finding.kind().tone();
    let style = if tone == Tone::Bad { theme.bad } else { Style::new() };
    Cell::Text(
        vec![
            span(format!("{} ", tone_glyph(tone)), theme.tone(tone)),
            span(headline_naming(cluster, finding, &name), style),
        ]
        .into(),
    )
}

/// The progress of the drills while they run, and the number of findings of each severity.
fn footnotes(context: &Context<'_>, checkup: &Checkup) -> Vec<Line<'static>> {
    let theme = context.theme;
    let mut notes = Vec::new();
    if checkup.drills.is_none() {
        let steps = context.model.analyses.checkup.progress();
        notes.push(styled(
            context.progress_message(
                &context.cluster.terms().translate("Losing each node in turn"),
                steps,
            ),
            theme.muted,
        ));
    }
    for (tone, label) in
        [(Tone::Bad, "serious"), (Tone::Warning, "to watch"), (Tone::Plain, "minor")]
    {
        let count = checkup.findings.iter().filter(|finding| finding.kind().tone() == tone).count();
        if count > 0 {
            let glyph = span(tone_glyph(tone), theme.tone(tone));
            notes.push(legend_entry(glyph, &format!("{} {label}", thousands(count as u64)), theme));
        }
    }
    notes
}

impl Pane for FindingsPane {
    type Row = FindingRow;

    const HAS_HEADER: bool = false;

    fn title(&self) -> &'static str {
        "Findings"
    }

    fn data_version(&self, model: &Model) -> u64 {
        model.analyses.checkup.version()
    }

    fn older_since(&self, model: &Model) -> Option<Instant> {
        model.analyses.checkup.older_since()
    }

    fn list(&self, model: &Model, options: &ListOptions<'_>, rows: &mut Vec<FindingRow>) {
        let Some(Checkup { cluster, findings, .. }) = model.latest_checkup() else { return };
        let mut indexes: Vec<_> = (0..findings.len()).collect();
        if !options.filter.is_empty() {
            indexes.retain(|&index| {
                options.filter.matches(&[
                    &headline(cluster, &findings[index]),
                    &findings[index].kind().heading(cluster.terms()),
                ])
            });
        }
        for same_kind in indexes.chunk_by(|&a, &b| findings[a].kind() == findings[b].kind()) {
            // Folding a single finding would save no row.
            let listed =
                if same_kind.len() > MAX_OF_A_KIND + 1 { MAX_OF_A_KIND } else { same_kind.len() };
            let (first, rest) = same_kind.split_at(listed);
            rows.extend(first.iter().copied().map(FindingRow::Finding));
            if rest.is_empty() {
                continue;
            }
            let kind = findings[rest[0]].kind();
            let is_open = options.toggled.contains(kind.word());
            rows.push(FindingRow::More { kind, count: rest.len(), is_open });
            if is_open {
                rows.extend(rest.iter().copied().map(FindingRow::Finding));
            }
        }
    }

    fn contents(&self, context: &Context<'_>, rows: &Rows<'_, FindingRow>, width: u16) -> Contents {
        let theme = context.theme;
        let Some(checkup) = context.model.latest_checkup() else {
            return Contents::message(self.title(), "Checking…");
        };
        let mut grid = GridBuilder::empty();
        for (position, &row) in rows.visible() {
            let data = match row {
                FindingRow::Finding(index) => checkup.findings.get(index).map(RowData::Item),
                FindingRow::More { kind, count, is_open } => {
                    let text = format!(
                        "{}: {} more",
                        kind.heading(context.cluster.terms()),
                        thousands(count as u64)
                    );
                    Some(RowData::Heading(Line::from(vec![
                        span(fold_arrow(is_open), theme.muted),
                        span(text, theme.muted),
                    ])))
                }
            };
            if let Some(data) = data {
                grid.push(Some(position), data);
            }
        }
        let names = HostNames::new(&checkup.cluster, width);
        grid.column(untitled(), &|finding| headline_cell(&checkup.cluster, finding, &names, theme))
            .in_headings(&|line| Cell::Text(line.clone()));
        grid.column(untitled().drop_priority(1), &|finding| {
            cell(printable(&reason(&checkup.cluster, finding)), theme.muted)
        });

        let if_empty = match context.model.survival() {
            None => "Checking…".into(),
            Some(_) if checkup.has_unknown_load => {
                context.cluster.terms().translate("Unsure: what already runs on the nodes is unknown, so a problem may not show here.")
                    .into()
            }
            Some(_) if context.cluster.is_lone_host() => "Nothing is wrong, or close to it.".into(),
            Some(survival) => format!("Nothing is wrong, or close to it. {}", survival.text),
        };
        Contents::table(self.title(), grid.build(), &if_empty)
            .with_footnotes(footnotes(context, checkup))
    }

    /// The cursor stays with its finding through updates. A change by the user renames every
    /// finding, so that the cursor keeps its position: after a fix, that is the next most serious.
    fn row_name(&self, model: &Model, row: &FindingRow) -> Option<Name> {
        match row {
            FindingRow::Finding(_) => {
                let (cluster, finding) = finding_of(model, row)?;
                let (kind, name) = (finding.kind().word(), finding.name(cluster));
                Some(format!("{} {kind} {name}", model.user_changes).into())
            }
            FindingRow::More { kind, .. } => Some(kind.word().into()),
        }
    }

    fn can_fold(&self, row: &FindingRow) -> bool {
        matches!(row, FindingRow::More { .. })
    }

    fn subject(&self, model: &Model, row: &FindingRow) -> Option<Subject> {
        let (checked, finding) = finding_of(model, row)?;
        let work = match finding {
            Finding::NotServing(work) | Finding::ShortOfReplicas(work) => *work,
            Finding::Waiting(job) | Finding::NoReadyPod(job) => WorkId::Job(*job),
            Finding::CannotScale(ceiling) => WorkId::Job(ceiling.job),
            Finding::NodeOutage(failure)
            | Finding::ZoneOutage(failure)
            | Finding::NoSpare(failure) => failure.losses.hurt().next()?,
            _ => return None,
        };
        model.same_work(checked, work)
    }

    fn enter_hint(&self, row: &FindingRow) -> &'static str {
        match row {
            FindingRow::Finding(_) => "why, and a fix",
            FindingRow::More { .. } => "",
        }
    }

    fn on_enter(&self, model: &Model, row: &FindingRow) -> Option<Effect> {
        let (checked, finding) = finding_of(model, row)?;
        let revision = self.older_since(model).is_none().then(|| model.workspace.revision());
        Some(Effect::ShowFinding(OpenedFinding::new(checked, finding, revision)))
    }

    fn details(&self, model: &Model, row: &FindingRow) -> Option<Explainer> {
        let Checkup { cluster, findings, .. } = model.latest_checkup()?;
        match *row {
            FindingRow::Finding(index) => {
                let cluster = cluster.clone();
                let finding = findings.get(index)?.clone();
                Some(Box::new(move || explanation(&cluster, &finding)))
            }
            FindingRow::More { kind, .. } => {
                let names = findings
                    .iter()
                    .filter(|finding| finding.kind() == kind)
                    .map(|finding| finding.name(cluster));
                let mut page = Page::default();
                page.add_line(
                    kind.tone(),
                    format!("{}: {}.", kind.heading(cluster.terms()), truncated_list(names, 100)),
                );
                Some(explain_with(page))
            }
        }
    }
}
