//! The share tree: what each consumer is allocated, against what was planned for it.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use crate::console::effect::{Effect, Reaction};
use crate::console::form::Form;
use crate::console::keymap::Action;
use crate::console::list::List;
use crate::console::model::Model;
use crate::console::panes::share_tree::{Row, Sort};
use crate::console::panes::{Explainer, Pane, share_tree, why};
use crate::console::sifting::Sifting;
use crate::console::view::bar::{Bar, Ink};
use crate::console::view::grid::{Cell, GridRow, cell, minor, plain};
use crate::console::view::scene::{Scene, span};
use crate::engine::cluster::Group;
use crate::engine::command::EditVerb;
use crate::engine::settings::Keyword;
use crate::engine::shares::{Allotment, Consumer, ConsumerOptions, Policy, consumer_key};
use crate::engine::table::ConsumerId;
use crate::engine::units::Decimal;
use crate::engine::{Cluster, Command, Name, limits};
use crate::language::quantity::write_decimal;
use crate::language::text::{counted, thousands};
use crate::report::figures::{blank_zero, percent};
use crate::report::wording::pool;
use crate::report::wording::states::loans;
use crate::workspace::Subject;

fn consumer(scene: &Scene<'_>, id: ConsumerId, lines: &str) -> Option<(Vec<Cell>, bool)> {
    let (now, then, theme) = (scene.now.share(id), scene.then.share(id), scene.theme);
    let cluster = if then.is_some() { scene.then } else { scene.now };
    let (row, consumer) = (then.or(now)?, &cluster.consumers[id]);
    let (group, [was, a]) = (
        &cluster.groups[&consumer.spec.group],
        [now, then].map(|row| row.map(|row| row.allotment).unwrap_or_default()),
    );
    let parts = |a: Allotment| [a.own, a.share, a.borrow];
    let bar = Bar {
        mark: Some(a.planned_quota),
        ..Bar::changing(
            &[Ink::Firm, Ink::Fluid, Ink::Borrowed],
            &parts(was),
            &parts(a),
            group.pool(),
        )
    };
    let of_parent =
        row.parent.map_or(group.pool(), |parent| group.division.rows[parent].allotment.allocated());
    let name_style = if now.is_none() || then.is_none() {
        theme.ghost
    } else if row.is_leaf {
        Style::new()
    } else {
        Style::new().bold()
    };
    let cells = vec![
        Cell::Text(Line::from(vec![span(lines, theme.muted), span(consumer.label(), name_style)])),
        Cell::Bar(bar),
        cell(
            thousands(a.allocated()),
            if was.allocated() == a.allocated() { Style::new().bold() } else { theme.ghost },
        ),
        plain(thousands(a.planned_quota)),
        cell(
            thousands(a.demand),
            if a.demand > a.allocated() { theme.warning } else { Style::new() },
        ),
        cell(
            blank_zero(consumer.used),
            if consumer.used > a.allocated() { theme.warning } else { Style::new() },
        ),
        cell(blank_zero(a.own), theme.replica),
        cell(blank_zero(a.share), theme.task),
        cell(blank_zero(a.borrow), theme.borrowed),
        cell(blank_zero(a.lend), theme.borrowed),
        cell(
            if group.spec.policy == Policy::Hybrid {
                thousands(row.weight)
            } else {
                write_decimal(row.figures.ratio)
            },
            theme.muted,
        ),
        cell(percent(a.allocated().into(), of_parent.into()), theme.muted),
        cell(percent(a.allocated().into(), group.pool().into()), theme.muted),
        cell(loans(cluster, row), theme.muted),
    ];
    Some((cells, scene.is_changed(&consumer.name)))
}

/// About a fiftieth of `whole`, as a round number, so that a held key crosses it in a second or
/// two.
fn stride(whole: u64) -> u64 {
    let rough = (whole / 50).max(1);
    let unit = 10u64.pow(rough.ilog10());
    rough / unit * unit
}

fn on_consumer(cluster: &Cluster, consumer: &Consumer, action: Action) -> Option<Reaction> {
    let (name, spec, plan) =
        (consumer.name.clone(), &consumer.spec, cluster.groups.get(&consumer.spec.group)?);
    let group = Some(spec.group.clone()).filter(|_| cluster.plans().len() > 1);
    let edit = |verb, options| Command::Consumer {
        verb,
        name: name.clone(),
        options: ConsumerOptions { group: group.clone(), ..options },
    };
    let demand = |slots: u64| {
        Effect::run(Command::Demand {
            name: name.clone(),
            slots: slots.min(limits::COUNT),
            group: group.clone(),
        })
    };
    let (step, is_leaf) =
        (stride(plan.pool()), consumer.children.is_empty() && !cluster.has_slurm());
    let weigh = |weight: u64| {
        if action == Action::Heavier {
            weight + stride(weight * 5)
        } else {
            weight.saturating_sub(stride(weight.saturating_sub(1) * 5))
        }
    };
    Some(match action {
        Action::More if is_leaf => ("demand", demand(spec.demand + step)),
        // Demand beyond the pool changes nothing, so the first press skips it.
        Action::Fewer if is_leaf && spec.demand > 0 => {
            ("", demand(spec.demand.min(plan.pool()).saturating_sub(step)))
        }
        Action::Heavier | Action::Lighter if plan.spec.policy == Policy::Hybrid => {
            let now = cluster.share(cluster.consumer_id(&spec.group, &name)?)?.figures.hybrid_own;
            (
                "weight",
                Effect::run(edit(
                    EditVerb::Set,
                    ConsumerOptions { hybrid_own: Some(Some(weigh(now))), ..Default::default() },
                )),
            )
        }
        Action::Heavier | Action::Lighter => {
            let (whole, fraction) = (spec.ratio.0 / Decimal::SCALE, spec.ratio.0 % Decimal::SCALE);
            (
                "ratio",
                Effect::run(edit(
                    EditVerb::Set,
                    ConsumerOptions {
                        ratio: Some(Decimal(weigh(whole) * Decimal::SCALE + fraction)),
                        ..Default::default()
                    },
                )),
            )
        }
        Action::Edit => (
            "edit",
            Effect::form(
                Form::new(
                    cluster,
                    format!("Edit {name}"),
                    "consumer set",
                    Some(name.clone()),
                    &["ratio", "own", "demand"],
                )
                .with("group", group.as_deref()),
            ),
        ),
        Action::Delete => (
            "remove",
            Effect::confirm(
                format!("Remove consumer {name} and all below it?"),
                edit(EditVerb::Remove, ConsumerOptions::default()),
            ),
        ),
        _ => return None,
    })
}

pub struct Shares;

impl Pane for Shares {
    type Row = Row;
    type Sort = Sort;

    const TITLE: &'static str = "Shares";
    const TAKES_MARKS: bool = true;

    fn list(model: &Model, sifting: &Sifting<'_, Sort>, rows: &mut Vec<Row>) {
        share_tree::list(model.cluster(), sifting, rows);
    }

    fn name(model: &Model, row: &Row) -> Option<Name> {
        match row {
            Row::Group(name) => Some(consumer_key(name, "")),
            Row::DeadSlots(name) => Some(consumer_key(name, "\n")),
            Row::Consumer(id, _) => model
                .cluster()
                .consumers
                .get(*id)
                .map(|consumer| consumer_key(&consumer.spec.group, &consumer.name)),
        }
    }

    fn is_heading(row: &Row) -> bool {
        row.consumer().is_none()
    }

    fn folds(_: &Model, row: &Row) -> bool {
        !matches!(row, Row::DeadSlots(_))
    }

    fn subject(_: &Model, row: &Row) -> Option<Subject> {
        row.consumer().map(Subject::Consumer)
    }

    fn explain_hint(row: &Row) -> &'static str {
        if matches!(row, Row::DeadSlots(_)) { "preview" } else { "why" }
    }

    fn explain(model: &Model, row: &Row) -> Option<Effect> {
        match row {
            Row::Group(_) => None,
            Row::DeadSlots(group) => {
                Some(Effect::confirm("Divide only the usable slots?", Command::usable_pool(group)))
            }
            Row::Consumer(id, _) => why::ask(model.cluster(), &Subject::Consumer(*id)),
        }
    }

    fn details(model: &Model, row: &Row) -> Option<Explainer> {
        match row {
            Row::Group(_) => None,
            Row::DeadSlots(group) => Some(why::worded(pool::dead_slots(model.cluster(), group))),
            Row::Consumer(id, _) => Some(why::explainer(model.cluster(), Subject::Consumer(*id))),
        }
    }

    fn on_key(model: &Model, row: &Row, action: Action) -> Option<Reaction> {
        on_consumer(model.cluster(), model.cluster().consumers.get(row.consumer()?)?, action)
    }

    fn create(model: &Model, row: Option<&Row>) -> Option<Reaction> {
        let cluster = model.cluster();
        let group = row
            .and_then(|row| cluster.consumers.get(row.consumer()?))
            .map(|consumer| &consumer.spec.group);
        let form = Form::new(
            cluster,
            "Add consumer".into(),
            "consumer add",
            None,
            &["ratio", "own", "demand"],
        );
        Some(("add consumer", Effect::form(form.in_group(group))))
    }

    fn draw(scene: &mut Scene<'_>, area: Rect, list: &List<Self>) {
        if scene.now.has_slurm() {
            return crate::console::panes::fair_share::draw(scene, area, list);
        }
        let (theme, plans) = (scene.theme, scene.then.plans());
        let describe = |group: &Group| {
            format!("{}, {}", group.spec.policy.word(), counted(group.pool(), "slot"))
        };
        let inner = scene.list_frame(
            area,
            list,
            &if let [(_, group)] = plans[..] {
                format!("Shares: {}", describe(group))
            } else {
                "Shares".into()
            },
        );
        let added = scene
            .previewed()
            .flat_map(|name| {
                plans.iter().filter_map(|(group, _)| scene.then.consumer_id(group, name))
            })
            .filter(|&id| scene.now.consumers.get(id).is_none());
        let row = |(at, row): (Option<usize>, Row)| match row {
            Row::Consumer(id, lines) => consumer(scene, id, &lines)
                .map(|(cells, is_changed)| GridRow { at, is_changed, cells }),
            Row::Group(name) => Some(GridRow {
                at,
                is_changed: false,
                cells: vec![
                    cell(&*name, theme.accent.bold()),
                    Cell::Across(span(describe(scene.then.groups.get(&name)?), theme.muted).into()),
                ],
            }),
            Row::DeadSlots(name) => {
                let dead = scene
                    .then
                    .groups
                    .get(&name)
                    .map(|group| group.dead_slots())
                    .filter(|&dead| dead > 0)?;
                let warning = span(
                    format!(
                        "! {} no free core: ",
                        counted(dead, "slot") + if dead == 1 { " has" } else { " have" }
                    ),
                    theme.warning,
                );
                let offer = span(
                    format!("{} here leaves them out", scene.key(Action::Explain)),
                    theme.muted,
                );
                Some(GridRow {
                    at,
                    is_changed: false,
                    cells: vec![Cell::Across(vec![warning, offer].into())],
                })
            }
        };
        let rows = scene
            .visible(list, added.map(|id| Row::Consumer(id, "+ ".into())))
            .into_iter()
            .filter_map(row)
            .collect();
        let (is_wide, from) = (inner.width >= 100, |rank, width| minor(inner, rank, width));
        let title = |long, short| if is_wide { long } else { short };
        let columns = [
            ("consumer", 0),
            ("", 0),
            (title(">allocated", ">gets"), 0),
            (title(">planned", ">plan"), 2),
            (title(">demand", ">wants"), 1),
            (">used", from(3, 50)),
            (">own", from(6, 72)),
            (">shared", from(6, 72)),
            (title(">borrowed", ">loan"), from(4, 60)),
            (">lent", from(4, 60)),
            (">ratio", from(5, 72)),
            (">of parent", from(7, 100)),
            (">of all", from(7, 72)),
            ("loans", from(8, 130)),
        ];
        scene.list(
            inner,
            list,
            &columns,
            rows,
            format!(
                "No share plan. Press {} to add a consumer, such as Production/MC.",
                scene.key(Action::Create)
            ),
        );
        let mut legend = vec![vec![span("┃", Style::new()), span(" planned", theme.muted)]];
        legend.extend(
            [(Ink::Firm, "own"), (Ink::Fluid, "shared"), (Ink::Borrowed, "borrowed")]
                .map(|(ink, words)| ink.legend(theme, words)),
        );
        // In an import with no scheduler, Slurm's shares mean something else, and must say so
        // wherever they are shown.
        if scene.now.settings.source.as_deref() == Some("slurm") {
            legend.insert(0, vec![span("Slurm: priority, not slots", theme.warning)]);
        }
        scene.footnote(area, if plans.is_empty() { Vec::new() } else { legend });
    }
}
