//! What is wrong or close to it, the worst first. It is worked out after every change, on whatever
//! tab.

use std::sync::Arc;

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use crate::console::app::is_small;
use crate::console::background::Filler;
use crate::console::editor::Editor;
use crate::console::effect::Effect;
use crate::console::list::List;
use crate::console::model::Model;
use crate::console::panes::{Explainer, Pane, why};
use crate::console::sifting::{Sifting, Unsorted};
use crate::console::view::grid::{Cell, GridRow, cell};
use crate::console::view::scene::{Scene, span};
use crate::engine::caveats::Unsure;
use crate::engine::place::WorkId;
use crate::engine::settings::Keyword;
use crate::engine::{Cluster, Name};
use crate::language::text::{printable, thousands};
use crate::plan::findings::{Drills, Finding, FindingKind, current_findings, risks};
use crate::report::answers::survive;
use crate::report::figures::some_of;
use crate::report::page::{Page, Tone};
use crate::report::wording::findings::{explanation, headline, reason};
use crate::workspace::Subject;

/// Of each kind of trouble so many are listed, and the rest are folded into one row.
const MOST_ALIKE: usize = 5;

pub struct Checkup {
    /// What the ids are of.
    pub cluster: Cluster,
    pub findings: Vec<Finding>,
    /// `None` while the findings are only those that take no trial.
    pub drills: Option<Drills>,
    /// What the loss of each node comes to.
    pub survival: Option<(Tone, String)>,
    /// What runs on some node is unknown.
    lacks_load: bool,
}

pub type Figures = Option<Arc<Checkup>>;

pub fn survey(cluster: &Cluster, filler: &Filler<'_, Figures>) {
    let lacks_load = !Unsure::about_load(cluster).is_empty();
    let send = |findings, drills: Option<Drills>| {
        let survival = drills.as_ref().map(|drills| survive::headline(cluster, &drills.nodes));
        let checkup =
            Arc::new(Checkup { cluster: cluster.clone(), findings, drills, survival, lacks_load });
        filler.update(|figures| *figures = Some(checkup));
    };
    let mut findings = current_findings(cluster);
    if !is_small(cluster) {
        send(findings.clone(), None);
        // Seconds of trials follow, which must not take a core from the keys. Only on Linux is this
        // the thread's own.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::nice(10);
    }
    let Ok(drills) = Drills::run(cluster, filler.cancel) else { return };
    findings.extend(risks(cluster, &drills, filler.cancel));
    findings.sort_by_key(Finding::kind);
    if !filler.cancel.is_cancelled() {
        send(findings, Some(drills));
    }
}

pub fn mark(tone: Tone) -> &'static str {
    match tone {
        Tone::Bad => "✗",
        Tone::Warning | Tone::ClusterNote => "!",
        Tone::Unsure => "≈",
        Tone::Good => "✓",
        Tone::Plain | Tone::Muted | Tone::Heading => "·",
    }
}

#[derive(Clone, PartialEq)]
pub enum Row {
    /// A position among the findings.
    One(usize),
    /// How many more there are of a kind, and whether they are listed below.
    More(FindingKind, usize, bool),
}

fn fold_name(trouble: FindingKind) -> Name {
    trouble.word().into()
}

/// Only one of the cluster as it is now.
fn finding<'a>(model: &'a Model, row: &Row) -> Option<&'a Finding> {
    if let Row::One(at) = row {
        model.surveys.findings.value.as_ref()?.findings.get(*at)
    } else {
        None
    }
}

pub struct Findings;

impl Pane for Findings {
    type Row = Row;
    type Sort = Unsorted;

    const TITLE: &'static str = "Findings";
    const HAS_HEADER: bool = false;

    fn version(model: &Model) -> u64 {
        model.surveys.findings.version()
    }

    fn list(
        model: &Model,
        Sifting { filter, toggled, .. }: &Sifting<'_, Unsorted>,
        rows: &mut Vec<Row>,
    ) {
        let Some(Checkup { cluster, findings, .. }) = model.checkup() else { return };
        let passes = |&at: &usize| {
            filter.is_empty()
                || filter.passes(
                    [&*headline(cluster, &findings[at]), findings[at].kind().heading()].into_iter(),
                )
        };
        let passing: Vec<_> = (0..findings.len()).filter(passes).collect();
        for alike in passing.chunk_by(|&a, &b| findings[a].kind() == findings[b].kind()) {
            let (first, rest) =
                alike.split_at(if alike.len() > MOST_ALIKE + 1 { MOST_ALIKE } else { alike.len() });
            let trouble = findings[first[0]].kind();
            let is_open = toggled.contains(&fold_name(trouble));
            rows.extend(first.iter().copied().map(Row::One));
            rows.extend((!rest.is_empty()).then_some(Row::More(trouble, rest.len(), is_open)));
            rows.extend(rest.iter().copied().filter(|_| is_open).map(Row::One));
        }
    }

    /// The selection keeps its place, not its finding: after a cure, the worst that is left is
    /// next.
    fn name(_: &Model, row: &Row) -> Option<Name> {
        if let Row::More(trouble, ..) = row { Some(fold_name(*trouble)) } else { None }
    }

    fn folds(_: &Model, row: &Row) -> bool {
        matches!(row, Row::More(..))
    }

    fn subject(model: &Model, row: &Row) -> Option<Subject> {
        match finding(model, row)? {
            Finding::NotServing(id) | Finding::ShortOfReplicas(id) => Some(*id),
            Finding::Waiting(id) => Some(WorkId::Job(*id)),
            Finding::NodeOutage(failure)
            | Finding::ZoneOutage(failure)
            | Finding::NoSpare(failure) => failure.losses.hurt().next(),
            _ => None,
        }
        .map(Subject::from)
    }

    fn explain_hint(row: &Row) -> &'static str {
        if matches!(row, Row::One(_)) { "why, and a fix" } else { "" }
    }

    fn explain(model: &Model, row: &Row) -> Option<Effect> {
        let finding = finding(model, row)?.clone();
        Some(Effect::Open(Editor::Finding { finding, revision: model.workspace.revision() }))
    }

    fn details(model: &Model, row: &Row) -> Option<Explainer> {
        let checkup = model.checkup()?;
        match *row {
            Row::One(at) => {
                let (cluster, finding) =
                    (checkup.cluster.clone(), checkup.findings.get(at)?.clone());
                Some(Box::new(move || explanation(&cluster, &finding)))
            }
            Row::More(trouble, ..) => {
                let alike = checkup.findings.iter().filter(|finding| finding.kind() == trouble);
                let (mut page, names) =
                    (Page::default(), alike.map(|finding| finding.name(&checkup.cluster)));
                page.say(
                    trouble.tone(),
                    format!("{}: {}.", trouble.heading(), some_of(names, 100)),
                );
                Some(why::worded(page))
            }
        }
    }

    fn draw(scene: &mut Scene<'_>, area: Rect, list: &List<Self>) {
        let (inner, model, theme) =
            (scene.list_frame(area, list, Self::TITLE), &scene.app.model, scene.theme);
        let Some(checkup) = model.checkup() else { return scene.remark(inner, "Checking…") };
        let row = |(at, row): (Option<usize>, Row)| {
            let cells = match row {
                Row::One(nth) => {
                    let finding = checkup.findings.get(nth)?;
                    let (tone, words) =
                        (finding.kind().tone(), headline(&checkup.cluster, finding));
                    let style = if tone == Tone::Bad { theme.bad } else { Style::new() };
                    let words = Line::from(vec![
                        span(format!("{} ", mark(tone)), theme.tone(tone)),
                        span(words, style),
                    ]);
                    vec![
                        Cell::Text(words),
                        cell(printable(&reason(&checkup.cluster, finding)), theme.muted),
                    ]
                }
                Row::More(trouble, count, is_open) => {
                    let words = format!("{}: {} more", trouble.heading(), thousands(count as u64));
                    vec![Cell::Text(
                        vec![
                            span(if is_open { "▾ " } else { "▹ " }, theme.muted),
                            span(words, theme.muted),
                        ]
                        .into(),
                    )]
                }
            };
            Some(GridRow { at, is_changed: false, cells })
        };
        let rows = scene.visible(list, std::iter::empty()).into_iter().filter_map(row).collect();
        let all_well = match model.survival() {
            None => "Checking…".into(),
            Some(_) if checkup.lacks_load => {
                "Unsure: what already runs on the nodes is unknown, so a problem may not show here."
                    .into()
            }
            Some((_, words)) => format!("Nothing is wrong, or close to it. {words}"),
        };
        scene.list(inner, list, &[("", 0), ("", 1)], rows, all_well);
        let count = |tone| {
            checkup.findings.iter().filter(|finding| finding.kind().tone() == tone).count() as u64
        };
        let tally = [(Tone::Bad, "serious"), (Tone::Warning, "to watch"), (Tone::Plain, "minor")]
            .map(|(tone, words)| (tone, count(tone), words));
        let tally = tally.into_iter().filter(|&(_, count, _)| count > 0);
        let mut parts: Vec<_> = tally
            .map(|(tone, count, words)| {
                vec![
                    span(mark(tone), theme.tone(tone)),
                    span(format!(" {} {words}", thousands(count)), theme.muted),
                ]
            })
            .collect();
        if checkup.drills.is_none() {
            parts.insert(
                0,
                vec![span(
                    scene.pending("Losing each node in turn", model.surveys.findings.progress()),
                    theme.muted,
                )],
            );
        }
        scene.footnote(area, parts);
    }
}
