//! `show nodes`: each node's capacity and use.

use serde_json::{Value, json};

use crate::engine::Cluster;
use crate::engine::model::ledger::Resource;
use crate::engine::model::node::{Mode, Node, NodeState};
use crate::engine::model::spec::Keyword;
use crate::engine::model::units::Fraction;
use crate::language::caveats::with_note;
use crate::language::codec::Codec;
use crate::language::taints::TaintText;
use crate::language::text::truncated_list;
use crate::report::columns::{Columns, Rows};
use crate::report::figures::{blank_zero, named_part, part_of};
use crate::report::listings::TableView;
use crate::report::page::{Tone, left, right};
use crate::report::pane_columns::{PaneColour, pane_position};
use crate::report::sort_key::SortKey;
use crate::report::values;
use crate::report::wording::notes::Notes;
use crate::report::wording::{rules, states};

pub fn view(cluster: &Cluster) -> TableView<'_> {
    TableView::new(cluster, rows, "There are no nodes.").with_notes(notes)
}

fn rows(cluster: &Cluster) -> Rows<'_> {
    columns(cluster).rows(cluster.nodes.values())
}

pub fn columns(cluster: &Cluster) -> Columns<'_, &Node> {
    use Resource::{Gpus, Memory, Slots, Storage, Threads};
    let words = cluster.presentation().columns.headings;
    let terms = words.terms;
    let mut columns = Columns::<&Node>::new();
    columns.set_tone(|node| states::node_state(cluster, node).0);
    columns
        .add("name", |node| json!(node.name))
        .shown_at(1, left(terms.node))
        .sort_option_at(1, "name", |node| SortKey::name(&node.name))
        .searched_by(|node| Some(&*node.name));
    columns
        .add("state", |node| json!(node.spec.state.word()))
        .shown_at(2, left("state"))
        .with_text(|node| state(cluster, node))
        .in_pane_as(
            pane_position(2).drop_priority(7).needs_width(100).colour(PaneColour::OfRow),
            |node| unusual_state(cluster, node).into(),
        )
        .searched_by(|node| {
            let (_, state) = states::node_state(cluster, node);
            Some(state)
        });
    columns
        .add("group", |node| json!(node.spec.group))
        .shown_at(3, left(terms.group))
        .with_text(|node| states::group(&node.spec.group))
        .in_pane(pane_position(4).drop_priority(9).needs_width(100).muted())
        .searched_by(|node| Some(&*node.spec.group));
    columns
        .add("zone", |node| json!(node.spec.zone))
        .shown_at(4, left("zone"))
        .in_pane(pane_position(3).drop_priority(8).needs_width(100).muted())
        .searched_by(|node| node.spec.zone.as_deref());
    columns
        .add("mode", |node| json!(node.spec.mode.word()))
        .shown_at(5, left("mode"))
        .with_text(|node| mode(node));
    columns
        .add("memory_capacity", |node| json!(node.capacity.memory))
        .shown_at(6, right("memory"))
        .with_text(|node| usage(node, Memory))
        .sort_option_at(2, "memory", |node| fullest_first(node, Memory));
    columns.add("memory_used", |node| json!(node.used().memory));
    columns
        .add("threads_capacity", |node| values::milli(node.capacity.threads))
        .shown_at(7, right(words.threads))
        .with_text(|node| usage(node, Threads))
        .sort_option_at(3, terms.threads, |node| fullest_first(node, Threads));
    columns.add("threads_used", |node| values::milli(node.used().threads));
    columns
        .add("gpus", |node| json!(node.capacity.gpus))
        .shown_at(9, right("gpus"))
        .with_text(|node| usage(node, Gpus));
    columns.add("gpus_used", |node| json!(node.used().gpus));
    columns
        .add("storage", |node| json!(node.capacity.storage))
        .shown_at(10, right("storage"))
        .with_text(|node| usage(node, Storage));
    columns.add("storage_used", |node| json!(node.used().storage));
    columns
        .add("slots", |node| json!(node.capacity.slots))
        .shown_at(8, right(words.slots))
        .with_text(|node| usage(node, Slots))
        .shown_if(cluster.shows_resource(Slots));
    columns.add("slots_used", |node| json!(node.used().slots));
    columns
        .add("replicas", |node| json!(node.ledger.replicas))
        .shown_at(11, right(terms.replicas))
        .with_text(|node| blank_zero(node.ledger.replicas.into()));
    let leaders = columns.add("leaders", |node| json!(node.ledger.leaders));
    if !cluster.shows_vms() {
        leaders
            .shown_at(12, right("leaders"))
            .with_text(|node| blank_zero(node.ledger.leaders.into()))
            .sort_option_at(4, "leaders", |node| SortKey::descending(node.ledger.leaders));
    }
    columns.add("overcommitted", |node| json!(cluster.overcommitted(node)));
    columns
        .add("tags", |node| json!(node.spec.tags))
        .searched_by_list(|node| node.spec.tags.iter().map(|tag| &**tag).collect());
    columns.add("note", |node| json!(with_note(node.spec.note.as_ref(), &node.spec.unmodelled)));
    columns
        .add("labels", |node| json!(node.spec.labels))
        .shown_at(15, left("labels"))
        .with_text(|node| rules::labels(&node.spec.labels));
    columns
        .add("resources", |node| named_capacities(node))
        .shown_at(13, left("resources"))
        .with_text(|node| named_usage(node));
    columns.add("resources_used", |node| named_use(node));
    columns
        .add("taints", |node| taints(node))
        .shown_at(14, left("taints"))
        .with_text(|node| rules::taints(&node.spec));
    columns.add_to_pane(
        pane_position(1).drop_priority(6).needs_width(72).muted(),
        left("tightest"),
        |node| {
            node.tightest_common_resource()
                .map_or("", |resource| cluster.words().resource(resource))
                .into()
        },
    );
    columns
}

/// A node can be both cordoned and overcommitted, and then the cell says both.
fn state(cluster: &Cluster, node: &Node) -> String {
    let (_, state) = states::node_state(cluster, node);
    if node.spec.state == NodeState::Cordoned && cluster.overcommitted(node) {
        format!("cordoned, {state}")
    } else {
        state.into()
    }
}

/// Empty for the usual mode, so that most clusters have no such column.
fn mode(node: &Node) -> String {
    if node.spec.mode == Mode::Mixed { String::new() } else { node.spec.mode.word().into() }
}

/// For example `26/64 GiB`. Empty if the node neither has nor uses the resource.
fn usage(node: &Node, resource: Resource) -> String {
    match (node.used()[resource], node.capacity[resource]) {
        (0, 0) => String::new(),
        (used, capacity) => part_of(resource, used, capacity),
    }
}

fn named_capacities(node: &Node) -> Value {
    values::by_name(node.spec.resources.iter().map(|(name, has)| (name.clone(), has.value)))
}

fn named_use(node: &Node) -> Value {
    values::by_name(node.spec.resources.keys().map(|name| {
        let (used, _) = node.usage_of(name);
        (name.clone(), used)
    }))
}

fn named_usage(node: &Node) -> String {
    truncated_list(node.spec.resources.keys().map(|name| named_part(node, name)), 3)
}

fn taints(node: &Node) -> Value {
    node.spec.taints.iter().map(|taint| TaintText::write(taint).typed()).collect()
}

fn notes(cluster: &Cluster) -> Notes {
    let mut notes = Notes::default();
    for node in cluster.nodes.values() {
        notes.add_node(node);
    }
    notes
}

/// Empty for a node that is simply up.
fn unusual_state(cluster: &Cluster, node: &Node) -> &'static str {
    match states::node_state(cluster, node) {
        (Tone::Plain, _) => "",
        (_, state) => state,
    }
}

fn fullest_first(node: &Node, resource: Resource) -> SortKey {
    SortKey::fullest_first(Fraction::new(node.used()[resource], node.capacity[resource]))
}
