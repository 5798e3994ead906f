//! The Shares pane: the tree of consumers, and the keys that change their demand and their weight.

use crate::console::basics::keymap::Action;
use crate::console::forms::Form;
use crate::console::list::contents::Contents;
use crate::console::list::context::Context;
use crate::console::list::effect::{Effect, KeyEffect};
use crate::console::list::explain::{Explainer, ask_why, explain_subject, explain_with};
use crate::console::list::pane::Pane;
use crate::console::list::rows::Rows;
use crate::console::list::state::ListOptions;
use crate::console::model::Model;
use crate::console::panes::share_tables::{allocation_table, fair_share_table};
use crate::console::panes::share_tree::{TreeRow, add_tree_rows};
use crate::engine::model::command::EditVerb;
use crate::engine::model::limits;
use crate::engine::model::shares::{Consumer, ConsumerOptions, Policy};
use crate::engine::model::table::ConsumerId;
use crate::engine::model::units::Decimal;
use crate::engine::{Cluster, Command, Name};
use crate::report::listings;
use crate::report::presentation::ShareColumns;
use crate::report::wording::pool;
use crate::workspace::Subject;

const FIRST_FIELDS: &[&str] = &["ratio", "own", "demand"];

pub struct SharesPane;

impl Pane for SharesPane {
    type Row = TreeRow;

    const CAN_MARK: bool = true;

    fn title(&self) -> &'static str {
        "Shares"
    }

    fn sort_names(&self, cluster: &Cluster) -> Vec<&'static str> {
        listings::shares::columns(cluster).sort_names()
    }

    fn list(&self, model: &Model, options: &ListOptions<'_>, rows: &mut Vec<TreeRow>) {
        add_tree_rows(model.cluster(), options, rows);
    }

    fn contents(&self, context: &Context<'_>, rows: &Rows<'_, TreeRow>, width: u16) -> Contents {
        match context.cluster.presentation().columns.shares {
            ShareColumns::Allocation => allocation_table(context, rows, width),
            ShareColumns::FairShare => fair_share_table(context, rows, width),
        }
    }

    fn row_name(&self, model: &Model, row: &TreeRow) -> Option<Name> {
        row.name(model.cluster())
    }

    fn row_named(&self, model: &Model, name: &str) -> Option<TreeRow> {
        Some(TreeRow::Consumer { id: model.cluster().consumers.id(name)?, prefix: "".into() })
    }

    fn is_skipped_at_first(&self, row: &TreeRow) -> bool {
        row.consumer().is_none()
    }

    fn can_fold(&self, row: &TreeRow) -> bool {
        !matches!(row, TreeRow::DeadSlots(_))
    }

    fn subject(&self, _: &Model, row: &TreeRow) -> Option<Subject> {
        row.consumer().map(Subject::Consumer)
    }

    fn enter_hint(&self, row: &TreeRow) -> &'static str {
        if matches!(row, TreeRow::DeadSlots(_)) { "preview" } else { "why" }
    }

    fn on_enter(&self, model: &Model, row: &TreeRow) -> Option<Effect> {
        match row {
            TreeRow::Group(_) => None,
            TreeRow::DeadSlots(group) => {
                Some(Effect::confirm("Divide only the usable slots?", Command::usable_pool(group)))
            }
            TreeRow::Consumer { id, .. } => ask_why(model.cluster(), &Subject::Consumer(*id)),
        }
    }

    fn details(&self, model: &Model, row: &TreeRow) -> Option<Explainer> {
        match row {
            TreeRow::Group(_) => None,
            TreeRow::DeadSlots(group) => {
                Some(explain_with(pool::dead_slots(model.cluster(), group)))
            }
            TreeRow::Consumer { id, .. } => Some(explain_subject(model, Subject::Consumer(*id))),
        }
    }

    fn on_key(&self, model: &Model, row: &TreeRow, action: Action) -> Option<KeyEffect> {
        key_on_consumer(model.cluster(), row.consumer()?, action)
    }

    /// The new consumer goes in the group of the selected one.
    fn on_create(&self, model: &Model, selected: Option<&TreeRow>) -> Option<KeyEffect> {
        let cluster = model.cluster();
        let group = selected
            .and_then(|row| cluster.consumers.get(row.consumer()?))
            .map(|consumer| &consumer.spec.group);
        let form = Form::create(cluster, "Add consumer", "consumer add", FIRST_FIELDS);
        Some(Effect::OpenForm(form.in_group(group)).with_hint("add consumer"))
    }
}

/// About a fiftieth of `range`, as a round number, so that a held key crosses the range in a second
/// or two.
fn step_size(range: u64) -> u64 {
    let rough = (range / 50).max(1);
    let unit = 10u64.pow(rough.ilog10());
    rough / unit * unit
}

/// A weight after one press of a key, which changes it by about a tenth.
fn stepped_weight(weight: u64, action: Action) -> u64 {
    if action == Action::RaiseRatio {
        weight + step_size(weight * 5)
    } else {
        weight.saturating_sub(step_size(weight.saturating_sub(1) * 5))
    }
}

fn key_on_consumer(cluster: &Cluster, id: ConsumerId, action: Action) -> Option<KeyEffect> {
    let Consumer { name, spec, children, .. } = cluster.consumers.get(id)?;
    let consumer_group = cluster.groups.get(&spec.group)?;
    // Commands name the group only if several groups have consumers.
    let group =
        if cluster.groups_with_share_tree().len() > 1 { Some(spec.group.clone()) } else { None };
    let command = |verb, options| Command::Consumer {
        verb,
        name: name.clone(),
        options: ConsumerOptions { group: group.clone(), ..options },
    };
    let set_demand = |slots: u64| {
        Effect::run(Command::Demand {
            name: name.clone(),
            slots: slots.min(limits::COUNT),
            group: group.clone(),
        })
    };
    let has_demand =
        children.is_empty() && cluster.presentation().columns.shares == ShareColumns::Allocation;
    let demand_step = step_size(consumer_group.pool());

    Some(match action {
        Action::More if has_demand => set_demand(spec.demand + demand_step).with_hint("demand"),
        // Demand beyond the pool changes nothing, so the first press skips it.
        Action::Fewer if has_demand && spec.demand > 0 => {
            set_demand(spec.demand.min(consumer_group.pool()).saturating_sub(demand_step))
                .with_hint("")
        }
        Action::RaiseRatio | Action::LowerRatio if consumer_group.spec.policy == Policy::Hybrid => {
            let weight = stepped_weight(cluster.share(id)?.figures.hybrid_own, action);
            let options = ConsumerOptions { hybrid_own: Some(Some(weight)), ..Default::default() };
            Effect::run(command(EditVerb::Set, options)).with_hint("weight")
        }
        Action::RaiseRatio | Action::LowerRatio => {
            // Only the whole part of the ratio changes.
            let whole = stepped_weight(spec.ratio.0 / Decimal::SCALE, action);
            let ratio = Decimal(whole * Decimal::SCALE + spec.ratio.0 % Decimal::SCALE);
            let options = ConsumerOptions { ratio: Some(ratio), ..Default::default() };
            Effect::run(command(EditVerb::Set, options)).with_hint("ratio")
        }
        Action::Edit => {
            let form = Form::edit(cluster, "consumer set", name, FIRST_FIELDS);
            Effect::OpenForm(form.with("group", group.as_deref())).with_hint("edit")
        }
        Action::Delete => {
            let question = format!("Remove consumer {name} and all below it?");
            Effect::confirm(question, command(EditVerb::Remove, ConsumerOptions::default()))
                .with_hint("remove")
        }
        _ => return None,
    })
}
