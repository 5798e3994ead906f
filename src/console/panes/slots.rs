//! Each node's slots.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use ratatui::layout::Rect;
use ratatui::text::Span;

use crate::console::effect::Reaction;
use crate::console::keymap::Action;
use crate::console::list::List;
use crate::console::model::Model;
use crate::console::panes::nodes::{NodeRow, Nodes, filtered, title};
use crate::console::panes::{Pane, cohorts};
use crate::console::sifting::Sifting;
use crate::console::view::bar::Ink;
use crate::console::view::gauge::Shown;
use crate::console::view::grid::{GridRow, cell, minor, plain};
use crate::console::view::scene::Scene;
use crate::engine::jobs::{JobSpec, JobType};
use crate::engine::ledger::Resource;
use crate::engine::place::{Ask, Placer, WorkId};
use crate::engine::settings::Keyword;
use crate::engine::{Name, keywords};
use crate::language::text::thousands;
use crate::report::figures::{blank_zero, natural};
use crate::workspace::Subject;

pub fn short(kind: JobType) -> &'static str {
    match kind {
        JobType::Authenticated => "auth",
        JobType::Anonymous => "anon",
        JobType::Asynchronous => "async",
    }
}

fn legend(scene: &Scene<'_>, works: &BTreeSet<WorkId>) -> Vec<Vec<Span<'static>>> {
    let (jobs, domains): (Vec<WorkId>, Vec<_>) =
        works.iter().partition(|work| matches!(work, WorkId::Job(_)));
    let jobs = jobs
        .into_iter()
        .filter(|&job| Some(job) != scene.lit)
        .take(20)
        .map(|job| Ink::of_work(job).legend(scene.theme, scene.now.work_name(job)));
    let replicas = (!domains.is_empty()).then(|| Ink::Firm.legend(scene.theme, "replicas"));
    scene.lit_legend().into_iter().chain(replicas).chain(jobs).collect()
}

pub struct Slots;

keywords!(Sort { Name = "name", Free = "free slots" });

impl Pane for Slots {
    type Row = NodeRow;
    type Sort = Sort;

    const TITLE: &'static str = "Slots";
    const TAKES_MARKS: bool = true;

    fn list(model: &Model, sifting: &Sifting<'_, Sort>, rows: &mut Vec<NodeRow>) {
        let cluster = model.cluster();
        let (mut nodes, busy) = (
            filtered(cluster, &sifting.filter),
            cluster.jobs.values().next().map(|job| &job.spec.group),
        );
        match sifting.sort {
            Some(Sort::Name) => nodes.sort_by(|a, b| natural(&a.1.name, &b.1.name)),
            Some(Sort::Free) => {
                nodes.sort_by_cached_key(|(_, node)| Reverse(node.free().all.slots))
            }
            // Where the jobs are comes first.
            None => nodes.sort_by_cached_key(|(_, node)| Some(&node.spec.group) != busy),
        }
        cohorts::list(cluster, model.grouping.as_ref(), &nodes, sifting, rows);
    }

    fn name(model: &Model, row: &NodeRow) -> Option<Name> {
        Nodes::name(model, row)
    }

    fn folds(model: &Model, row: &NodeRow) -> bool {
        Nodes::folds(model, row)
    }

    fn subject(model: &Model, row: &NodeRow) -> Option<Subject> {
        Nodes::subject(model, row)
    }

    fn on_key(model: &Model, row: &NodeRow, action: Action) -> Option<Reaction> {
        Nodes::on_key(model, row, action)
    }

    fn draw(scene: &mut Scene<'_>, area: Rect, list: &List<Self>) {
        let (inner, shown) = (
            scene.list_frame(area, list, &title(&scene.app.model, Self::TITLE)),
            scene.visible_nodes(list),
        );
        let seen = || shown.iter().filter_map(|(_, shown)| shown.node());
        let scale = seen().map(|seen| seen.node.capacity.slots).max().unwrap_or(0);
        let works = seen()
            .flat_map(|seen| &seen.holders)
            .filter(|holder| holder.holds.slots > 0)
            .map(|holder| holder.work)
            .collect();
        let row = |(at, shown)| {
            let seen = match shown {
                Shown::Node(seen) => seen,
                Shown::Heading(cohort) => {
                    let [bar, figures] = cohort.gauge(scene, Resource::Slots, false);
                    return GridRow {
                        at,
                        ..GridRow::of(vec![cohort.name_cell(scene), plain(""), bar, figures])
                    };
                }
            };
            let (id, node) = (seen.id, seen.node);
            let is_next = |&kind: &JobType| {
                let spec = JobSpec {
                    job_type: kind,
                    group: node.spec.group.clone(),
                    ..JobSpec::default()
                };
                Placer::new(scene.then, Ask::task(None, &spec)).place(1).nodes == [id]
            };
            let next = match &JobType::ALL
                .iter()
                .copied()
                .filter(is_next)
                .map(short)
                .collect::<Vec<_>>()[..]
            {
                [] => String::new(),
                [_, _, _] => "◂ next".into(),
                types => format!("◂ next {}", types.join(", ")),
            };
            let mut cells =
                vec![scene.node_name(&seen), cell(node.spec.mode.word(), scene.theme.muted)];
            cells.extend(scene.slot_cells(&seen, scale));
            cells.push(plain(thousands(if node.is_up() {
                node.free().all.slots.max(0) as u64
            } else {
                0
            })));
            cells.extend(
                node.ledger
                    .slots_by_type
                    .map(|slots| plain(blank_zero(slots)))
                    .into_iter()
                    .chain(scene.verdict_cells(&seen)),
            );
            cells.extend([
                cell(next, scene.theme.good),
                cell(
                    if scene.then.groups.len() > 1 { &*node.spec.group } else { "" },
                    scene.theme.muted,
                ),
            ]);
            GridRow { at, is_changed: scene.is_changed(&node.name), cells }
        };
        let legend = if scene.app.verdict.is_shown() {
            scene.holder_legend(false)
        } else {
            legend(scene, &works)
        };
        let rows = shown.into_iter().map(row).collect();
        let wide = |rank| minor(inner, rank, 60);
        let columns = [
            ("node", 0),
            ("mode", wide(4)),
            ("slots", 0),
            (">", 1),
            (">free", 3),
            (">auth", wide(5)),
            (">anon", wide(5)),
            (">async", wide(5)),
            ("", 1),
            ("", wide(6)),
            ("", 2),
            ("group", wide(7)),
        ];
        scene.list(
            inner,
            list,
            &columns,
            rows,
            format!(
                "No nodes. Press {} and then {} to add one.",
                scene.key(Action::Nodes),
                scene.key(Action::Create)
            ),
        );
        scene.footnote(area, legend);
    }
}
