//! The nodes, with memory and thread bars split by what holds them.

use std::cmp::Reverse;
use std::sync::Arc;

use ratatui::layout::Rect;
use unicode_width::UnicodeWidthStr;

use crate::console::app::Popup;
use crate::console::effect::{Effect, Reaction, together};
use crate::console::form::Form;
use crate::console::keymap::Action;
use crate::console::list::List;
use crate::console::model::Model;
use crate::console::panes::cohorts::Cohort;
use crate::console::panes::heat::Heat;
use crate::console::panes::{Explainer, Pane, cohorts, why};
use crate::console::sifting::{Filter, Sifting};
use crate::console::tabs::{has_only_batch_jobs, has_only_pods};
use crate::console::view::gauge::{Seen, Shown};
use crate::console::view::grid::{Cell, GridRow, cell, minor, plain};
use crate::console::view::scene::{Scene, span};
use crate::engine::command::NodeVerb;
use crate::engine::ledger::{Amounts, Resource};
use crate::engine::node::{Node, NodeState};
use crate::engine::settings::{DEFAULT, Keyword};
use crate::engine::table::NodeId;
use crate::engine::units::{Fraction, narrow};
use crate::engine::{Cluster, Command, Name, keywords};
use crate::report::figures::{blank_zero, natural, part_of, some_of};
use crate::report::vocabulary::native;
use crate::report::wording::states::node_state;
use crate::workspace::Subject;

#[derive(Clone, Debug, PartialEq)]
pub enum NodeRow {
    One(NodeId, Heat),
    Heading(Arc<Cohort>),
}

impl NodeRow {
    pub fn of(cluster: &Cluster, id: NodeId) -> Self {
        Self::One(id, cluster.nodes.get(id).map_or(Heat::Full(0), |node| Heat::of(cluster, node)))
    }

    pub fn id(&self) -> Option<NodeId> {
        if let Self::One(id, _) = self { Some(*id) } else { None }
    }

    fn cohort(&self) -> Option<&Cohort> {
        if let Self::Heading(cohort) = self { Some(cohort) } else { None }
    }
}

pub fn part(node: &Node, resource: Resource) -> Fraction {
    Fraction::new(node.used()[resource], node.capacity[resource])
}

/// Those that pass the filter, in file order.
pub fn filtered<'a>(cluster: &'a Cluster, filter: &Filter) -> Vec<(NodeId, &'a Node)> {
    let passes = |node: &Node| {
        let own = [&*node.name, node_state(cluster, node).1, &node.spec.group];
        filter.passes(
            own.into_iter()
                .chain(node.spec.zone.as_deref())
                .chain(node.spec.tags.iter().map(|tag| &**tag)),
        )
    };
    cluster.nodes.iter().filter(|(_, node)| filter.is_empty() || passes(node)).collect()
}

fn verb(action: Action, state: NodeState) -> Option<NodeVerb> {
    Some(match (action, state) {
        (Action::Fail, NodeState::Down) => NodeVerb::Recover,
        (Action::Fail, _) => NodeVerb::Fail,
        (Action::Cordon, NodeState::Up) => NodeVerb::Cordon,
        (Action::Cordon, NodeState::Cordoned) => NodeVerb::Uncordon,
        (Action::Drain, NodeState::Up | NodeState::Cordoned) => NodeVerb::Drain,
        (Action::Delete, _) => NodeVerb::Remove,
        _ => return None,
    })
}

/// A key that toggles does what it would do to the first node, to all that are like that one.
pub fn on_nodes(cluster: &Cluster, ids: &[NodeId], action: Action) -> Option<Reaction> {
    let nodes = || ids.iter().filter_map(|&id| cluster.nodes.get(id));
    let whom = some_of(nodes().map(|node| &node.name), 2);
    if action == Action::Edit {
        let form = Form::new(
            cluster,
            format!("Edit {whom}"),
            "node set",
            Some(nodes().next()?.name.clone()),
            &[],
        );
        return Some((
            "edit",
            Effect::form(form.also_of(nodes().skip(1).map(|node| node.name.clone()))),
        ));
    }
    let chosen = nodes().find_map(|node| verb(action, node.spec.state))?;
    let alike = nodes().filter(|node| verb(action, node.spec.state) == Some(chosen));
    let commands = together(alike.map(|node| Command::node(chosen, &node.name)).collect());
    let effect = match chosen {
        NodeVerb::Remove => Effect::Confirm(format!("Drain and remove {whom}?"), commands),
        _ => Effect::Run(commands),
    };
    Some((chosen.word(), effect))
}

pub fn title(model: &Model, plain: &str) -> String {
    model.grouping.as_ref().map_or(plain.into(), |by| format!("{plain} by {}", by.word()))
}

fn heading(scene: &Scene<'_>, cohort: &Cohort, is_narrow: bool) -> Vec<Cell> {
    let gauges = [Resource::Memory, Resource::Threads]
        .into_iter()
        .flat_map(|r| cohort.gauge(scene, r, is_narrow));
    let (used, gpus) = cohort.part(Resource::Gpus);
    let gpus = plain(if gpus > 0 { part_of(Resource::Gpus, used, gpus) } else { String::new() });
    [cohort.name_cell(scene)]
        .into_iter()
        .chain(gauges)
        .chain([gpus, cell(blank_zero(cohort.leaders), scene.theme.leader)])
        .collect()
}

/// As many names as take about a fifth of a wide screen.
fn holders(cluster: &Cluster, seen: &Seen<'_>) -> String {
    let some =
        |most| some_of(seen.holders.iter().map(|holder| cluster.work_name(holder.work)), most);
    (2..=4).rev().map(some).find(|names| names.width() <= 36).unwrap_or_else(|| some(1))
}

pub struct Nodes;

keywords!(Sort { Name = "name", Memory = "memory", Threads = "threads", Leaders = "leaders" });

impl Pane for Nodes {
    type Row = NodeRow;
    type Sort = Sort;

    const TITLE: &'static str = "Nodes";
    const TAKES_MARKS: bool = true;

    fn list(model: &Model, sifting: &Sifting<'_, Sort>, rows: &mut Vec<NodeRow>) {
        let mut nodes = filtered(model.cluster(), &sifting.filter);
        match sifting.sort {
            Some(Sort::Name) => nodes.sort_by(|a, b| natural(&a.1.name, &b.1.name)),
            Some(Sort::Memory) => {
                nodes.sort_by_cached_key(|(_, node)| Reverse(part(node, Resource::Memory)))
            }
            Some(Sort::Threads) => {
                nodes.sort_by_cached_key(|(_, node)| Reverse(part(node, Resource::Threads)))
            }
            Some(Sort::Leaders) => nodes.sort_by_key(|(_, node)| Reverse(node.ledger.leaders)),
            None => {}
        }
        cohorts::list(model.cluster(), model.grouping.as_ref(), &nodes, sifting, rows);
    }

    fn name(model: &Model, row: &NodeRow) -> Option<Name> {
        match row {
            NodeRow::One(id, _) => Some(model.cluster().nodes.get(*id)?.name.clone()),
            NodeRow::Heading(cohort) => Some(cohort.key.clone()),
        }
    }

    fn folds(_: &Model, row: &NodeRow) -> bool {
        row.cohort().is_some()
    }

    fn subject(_: &Model, row: &NodeRow) -> Option<Subject> {
        row.id().map(Subject::Node)
    }

    fn explain(model: &Model, row: &NodeRow) -> Option<Effect> {
        match row {
            NodeRow::One(id, _) => why::ask(model.cluster(), &Subject::Node(*id)),
            NodeRow::Heading(cohort) => {
                Some(Effect::Show(Popup::new(&cohort.label, &cohort.page(model.cluster()))))
            }
        }
    }

    fn details(model: &Model, row: &NodeRow) -> Option<Explainer> {
        Some(match row {
            NodeRow::One(id, _) => why::explainer(model.cluster(), Subject::Node(*id)),
            NodeRow::Heading(cohort) => why::worded(cohort.page(model.cluster())),
        })
    }

    /// On a heading, a key acts on all its nodes.
    fn on_key(model: &Model, row: &NodeRow, action: Action) -> Option<Reaction> {
        match row {
            NodeRow::One(id, _) => on_nodes(model.cluster(), &[*id], action),
            NodeRow::Heading(cohort) => on_nodes(model.cluster(), &cohort.nodes, action),
        }
    }

    fn create(model: &Model, row: Option<&NodeRow>) -> Option<Reaction> {
        let like = row.filter(|row| row.id().is_some()).and_then(|row| Self::name(model, row));
        let form = Form::new(
            model.cluster(),
            "Add node".into(),
            "node add",
            None,
            &["cores", "memory", "zone", "like"],
        );
        Some(("add node", Effect::form(form.with("like", like.as_deref()))))
    }

    fn draw(scene: &mut Scene<'_>, area: Rect, list: &List<Self>) {
        let (inner, shown) = (
            scene.list_frame(area, list, &title(&scene.app.model, Self::TITLE)),
            scene.visible_nodes(list),
        );
        let mut seen = shown.iter().filter_map(|(_, shown)| shown.node());
        let (muted, has_reserved) =
            (scene.theme.muted, seen.any(|seen| seen.node.spec.reserved() != Amounts::default()));
        let row = |(at, shown)| {
            let seen = match shown {
                Shown::Node(seen) => seen,
                Shown::Heading(cohort) => {
                    return GridRow {
                        at,
                        ..GridRow::of(heading(scene, &cohort, inner.width < 60))
                    };
                }
            };
            let (node, (tone, state)) = (seen.node, node_state(scene.then, seen.node));
            let mut cells = vec![scene.node_name(&seen)];
            cells.extend(
                [Resource::Memory, Resource::Threads]
                    .into_iter()
                    .flat_map(|r| scene.gauge(&seen, r, inner.width < 60)),
            );
            cells.push(plain(if node.capacity.gpus > 0 {
                part_of(Resource::Gpus, node.used().gpus, node.capacity.gpus)
            } else {
                String::new()
            }));
            cells.push(cell(blank_zero(node.ledger.leaders.into()), scene.theme.leader));
            cells.extend(scene.verdict_cells(&seen));
            cells.extend([
                cell(native(scene.now, node.binding().map_or("", Keyword::word)), muted),
                cell(if state == "up" { "" } else { state }, scene.theme.tone(tone)),
                cell(node.spec.zone.as_deref().unwrap_or(""), muted),
                cell(if &*node.spec.group == DEFAULT { "" } else { &node.spec.group }, muted),
                cell(holders(scene.now, &seen), muted),
            ]);
            GridRow { at, is_changed: scene.is_changed(&node.name), cells }
        };
        let rows = shown.into_iter().map(row).collect();
        let minor = |rank, from| minor(inner, rank, from);
        let columns = [
            ("node", 0),
            ("memory", 0),
            (">", 2),
            ("threads", 1),
            (">", 3),
            (">GPUs", minor(5, 60)),
            (">★", 4),
            ("", 1),
            ("", minor(5, 60)),
            ("tightest", minor(6, 72)),
            ("state", minor(7, 100)),
            ("zone", minor(8, 100)),
            ("group", minor(9, 100)),
            ("holds, largest first", minor(10, 140)),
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
        let mut legend = scene.holder_legend(has_reserved);
        let totals = &scene.now.totals;
        let all = format!(
            "up nodes: {}, {} {}",
            part_of(Resource::Memory, narrow(totals.used.memory), narrow(totals.capacity.memory)),
            part_of(
                Resource::Threads,
                narrow(totals.used.threads),
                narrow(totals.capacity.threads)
            ),
            native(scene.now, "threads")
        );
        let has_leaders = !has_only_pods(scene.now) && !has_only_batch_jobs(scene.now);
        legend.extend(
            has_leaders.then(|| vec![span("★", scene.theme.leader), span(" leaders", muted)]),
        );
        legend.push(vec![span(all, muted)]);
        scene.footnote(area, legend);
    }
}
