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
use crate::console::model::checkup::{FindingId, Findings};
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
use crate::sort::StableSort;
use crate::usage::Metered;
use crate::workspace::Subject;

/// This many findings of one kind are listed, and the rest are folded into one row.
const MAX_OF_A_KIND: usize = 5;

pub struct FindingsPane;

#[derive(Clone, Copy)]
pub enum FindingRow {
    Finding(FindingId),
    /// The heading over the remaining `count` findings of a kind.
    More {
        kind: FindingKind,
        count: usize,
        is_open: bool,
    },
}

/// The row's finding and the cluster that its ids refer to, unless the list is still that from
/// before the user's last change.
fn finding_of<'a>(model: &'a Model, row: &FindingRow) -> Option<(&'a Cluster, &'a Finding)> {
    match *row {
        FindingRow::Finding(id) => model.findings().get(id),
        FindingRow::More { .. } => None,
    }
}

fn headline_cell(
    cluster: &Cluster,
    finding: &Finding,
    lead: &'static str,
    names: &HostNames<'_>,
    theme: &Theme,
) -> Cell {
    let name = names.shown(finding.name(cluster));
    let tone = finding.kind().tone();
    let style = if tone == Tone::Bad { theme.bad } else { Style::new() };
    Cell::Text(
        vec![
            span(format!("{} ", tone_glyph(tone)), theme.tone(tone)),
            span(lead, theme.what_if),
            span(headline_naming(cluster, finding, &name), style),
        ]
        .into(),
    )
}

/// The progress of the drills while they run, and the number of findings of each severity.
fn footnotes(context: &Context<'_>, findings: Findings<'_>) -> Vec<Line<'static>> {
    let theme = context.theme;
    let mut notes = Vec::new();
    if findings.risks.is_none() {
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
        let count = findings.iter().filter(|(_, _, finding)| finding.kind().tone() == tone).count();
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
        model.analyses.problems.version() + model.analyses.checkup.version()
    }

    fn older_since(&self, model: &Model) -> Option<Instant> {
        let both = [model.analyses.problems.older_since(), model.analyses.checkup.older_since()];
        both.into_iter().flatten().min()
    }

    fn list(&self, model: &Model, options: &ListOptions<'_>, rows: &mut Vec<FindingRow>) {
        let mut shown = Vec::new();
        for (id, cluster, finding) in model.latest_findings().iter() {
            let kind = finding.kind();
            let matches = || {
                options
                    .filter
                    .matches(&[&headline(cluster, finding), &kind.heading(cluster.terms())])
            };
            if options.filter.is_empty() || matches() {
                shown.push((kind, id));
            }
        }
        shown.stable_sort_by_key(|&(kind, _)| kind);
        let row_of = |&(_, id): &(FindingKind, FindingId)| FindingRow::Finding(id);
        for same_kind in shown.chunk_by(|(a, _), (b, _)| a == b) {
            // Folding a single finding would save no row.
            let listed =
                if same_kind.len() > MAX_OF_A_KIND + 1 { MAX_OF_A_KIND } else { same_kind.len() };
            let (first, rest) = same_kind.split_at(listed);
            rows.extend(first.iter().map(row_of));
            let Some(&(kind, _)) = rest.first() else { continue };
            let is_open = options.toggled.contains(kind.word());
            rows.push(FindingRow::More { kind, count: rest.len(), is_open });
            if is_open {
                rows.extend(rest.iter().map(row_of));
            }
        }
    }

    fn contents(&self, context: &Context<'_>, rows: &Rows<'_, FindingRow>, width: u16) -> Contents {
        let theme = context.theme;
        let findings = context.model.latest_findings();
        if findings.problems.is_none() {
            return Contents::message(self.title(), "Checking…");
        }
        let mut grid = GridBuilder::empty();
        for (position, &row) in rows.visible() {
            let data = match row {
                FindingRow::Finding(id) => {
                    findings.get(id).map(|found| RowData::Item((found, findings.lead(id))))
                }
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
        let names = HostNames::new(context.cluster, width);
        grid.column(untitled(), &|((cluster, finding), lead)| {
            headline_cell(cluster, finding, lead, &names, theme)
        })
        .in_headings(&|line| Cell::Text(line.clone()));
        grid.column(untitled().drop_priority(1), &|((cluster, finding), _)| {
            cell(printable(&reason(cluster, finding)), theme.muted)
        });

        let if_empty = match context.model.checkup() {
            None => "Checking…".into(),
            Some(checkup) if checkup.has_unknown_load => {
                context.cluster.terms().translate("Unsure: what already runs on the nodes is unknown, so a problem may not show here.")
                    .into()
            }
            Some(_) if context.cluster.is_lone_host() => "Nothing is wrong, or close to it.".into(),
            Some(checkup) => format!("Nothing is wrong, or close to it. {}", checkup.survival.text),
        };
        let workspace = &context.model.workspace;
        let has_what_ifs = workspace.has_what_ifs();
        let title = if has_what_ifs { "Findings with your changes" } else { self.title() };
        Contents::table(title, grid.build(), &if_empty).with_footnotes(footnotes(context, findings))
    }

    /// The cursor stays with its finding through updates. A change by the user renames every
    /// finding, so that the cursor keeps its position: after a fix, that is the next most serious.
    fn row_name(&self, model: &Model, row: &FindingRow) -> Option<Name> {
        match row {
            // A more serious finding may still come.
            FindingRow::Finding(_) if model.checkup().is_none() => None,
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
            Finding::Use(finding) => match finding.thing() {
                Metered::Work(work) => work,
                Metered::Node(_) => return None,
            },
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
        let findings = model.latest_findings();
        match *row {
            FindingRow::Finding(id) => {
                let (cluster, finding) = findings.get(id)?;
                let (cluster, finding) = (cluster.clone(), finding.clone());
                Some(Box::new(move || explanation(&cluster, &finding)))
            }
            FindingRow::More { kind, .. } => {
                let cluster = model.cluster();
                let of_kind = findings.iter().filter(|(_, _, finding)| finding.kind() == kind);
                let names = of_kind.map(|(_, checked, finding)| finding.name(checked));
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
