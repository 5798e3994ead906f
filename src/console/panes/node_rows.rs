//! The rows that the Nodes and Slots panes share: single nodes, and the headings of sections that
//! total them by zone, group or label.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::console::basics::filter::Filter;
use crate::console::basics::keymap::Action;
use crate::console::forms::Form;
use crate::console::list::effect::{Effect, KeyEffect, merge_node_commands};
use crate::console::list::listing::filter_by_listing;
use crate::console::list::state::ListOptions;
use crate::console::model::Model;
use crate::engine::model::command::NodeVerb;
use crate::engine::model::ledger::{Delta, Resource, Sum};
use crate::engine::model::node::{Node, NodeState};
use crate::engine::model::shares::consumer_key;
use crate::engine::model::spec::Keyword;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::{Fraction, narrow};
use crate::engine::{Cluster, Command, Name};
use crate::language::text::{counted, thousands, truncated_list};
use crate::report::figures::{amount, percent};
use crate::report::page::{Page, Table, Tone};
use crate::report::sort_key::{SortKey, sort_by_keys};
use crate::report::{listings, page};
use crate::usage::{Metric, Used};

/// With more nodes than this, sections start out folded.
const MAX_UNFOLDED_NODES: usize = 100;

/// A node's state as the heat map shows it. A later variant is more urgent to see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Heat {
    /// The node is up, and its fullest resource is this many eighths full.
    Eighths(u8),
    Cordoned,
    Overcommitted,
    Down,
}

impl Heat {
    pub fn of(cluster: &Cluster, node: &Node) -> Self {
        match (node.spec.state, cluster.overcommitted(node)) {
            (NodeState::Down, _) => Self::Down,
            (_, true) => Self::Overcommitted,
            (NodeState::Cordoned, false) => Self::Cordoned,
            (NodeState::Up, false) => {
                let slots = Fraction::new(node.used().slots, node.capacity.slots);
                Self::Eighths(node.fullness().max(slots).of(8).min(8) as u8)
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum NodeRow {
    /// The heat is stored, so that the heat map need not visit every node in each frame.
    Node(NodeId, Heat),
    Section(Arc<Section>),
}

impl NodeRow {
    /// The row for a node, which need not exist in `cluster` if a preview adds it.
    pub fn of(cluster: &Cluster, id: NodeId) -> Self {
        Self::Node(
            id,
            cluster.nodes.get(id).map_or(Heat::Eighths(0), |node| Heat::of(cluster, node)),
        )
    }

    pub fn named(cluster: &Cluster, name: &str) -> Option<Self> {
        Some(Self::of(cluster, cluster.nodes.id(name)?))
    }

    pub fn id(&self) -> Option<NodeId> {
        match self {
            Self::Node(id, _) => Some(*id),
            Self::Section(_) => None,
        }
    }

    /// The nodes that a key on this row acts on.
    pub fn nodes(&self) -> &[NodeId] {
        match self {
            Self::Node(id, _) => std::slice::from_ref(id),
            Self::Section(section) => &section.nodes,
        }
    }

    pub fn name(&self, cluster: &Cluster) -> Option<Name> {
        match self {
            Self::Node(id, _) => Some(cluster.nodes.get(*id)?.name.clone()),
            Self::Section(section) => Some(section.key.clone()),
        }
    }
}

/// The nodes under one heading. As in the header, the totals count only the nodes that are up.
#[derive(Debug, Default, PartialEq)]
pub struct Section {
    pub label: String,
    /// The name of the heading's row, which cannot be the name of any node.
    key: Name,
    pub nodes: Vec<NodeId>,
    pub is_open: bool,
    pub nodes_up: u64,
    pub leaders: u64,
    pub replicas: u64,
    reserved: Sum,
    by_replicas: Sum,
    by_tasks: Sum,
    capacity: Sum,
    /// The measured use, in the order of [`Metric::ALL`].
    measured: [Option<Used>; 2],
}

impl Section {
    fn add(&mut self, id: NodeId, node: &Node) {
        self.nodes.push(id);
        self.leaders += u64::from(node.ledger.leaders);
        self.replicas += u64::from(node.ledger.replicas);
        if node.is_up() {
            self.nodes_up += 1;
            self.capacity.update(Delta::Add, node.capacity);
            self.reserved.update(Delta::Add, node.spec.reserved());
            self.by_replicas.update(Delta::Add, node.ledger.by_replicas.amounts());
            self.by_tasks.update(Delta::Add, node.ledger.by_tasks.amounts());
        }
    }

    /// The amounts that are reserved, held by replicas, and held by tasks.
    pub fn uses(&self, resource: Resource) -> [u64; 3] {
        [self.reserved[resource], self.by_replicas[resource], self.by_tasks[resource]].map(narrow)
    }

    pub fn used(&self, resource: Resource) -> u64 {
        self.uses(resource).into_iter().fold(0, u64::saturating_add)
    }

    pub fn measured_use(&self, resource: Resource) -> Option<u64> {
        self.measured[Metric::of(resource)? as usize].map(Used::amount)
    }

    pub fn capacity(&self, resource: Resource) -> u64 {
        narrow(self.capacity[resource])
    }

    /// Lists the section's nodes, and its totals for each resource.
    pub fn page(&self, cluster: &Cluster) -> Page {
        let mut page = Page::default();
        let count = counted(self.nodes.len() as u64, cluster.terms().node);
        page.heading(format!("{}: {count}, {} up.", self.label, thousands(self.nodes_up)));
        page.add_line(
            Tone::Muted,
            truncated_list(
                self.nodes.iter().filter_map(|&id| Some(&cluster.nodes.get(id)?.name)),
                12,
            ),
        );

        let mut table = Table::new(&[
            page::left("on those that are up"),
            page::right("used"),
            page::right("free"),
            page::right("capacity"),
            page::right("full"),
        ]);
        for &resource in Resource::ALL {
            let used = self.used(resource);
            let capacity = self.capacity(resource);
            if capacity > 0 && cluster.shows_resource(resource) {
                let cells = vec![
                    cluster.words().resource(resource).into(),
                    amount(resource, used),
                    amount(resource, capacity.saturating_sub(used)),
                    amount(resource, capacity),
                    percent(used.into(), capacity.into()),
                ];
                table.row(Tone::Plain, cells);
            }
        }
        page.table(table);
        page
    }
}

/// The nodes that pass the filter, in the cluster's order.
pub fn filtered_nodes(cluster: &Cluster, filter: &Filter) -> Vec<NodeId> {
    let mut ids = cluster.nodes.ids().collect();
    filter_by_listing(&listings::nodes::columns(cluster), filter, &mut ids, &|id| {
        &cluster.nodes[id]
    });
    ids
}

/// Adds a row for each of `ids`. If the nodes are grouped, they go under the headings of sections.
pub fn add_node_rows(
    model: &Model,
    ids: &[NodeId],
    options: &ListOptions<'_>,
    rows: &mut Vec<NodeRow>,
) {
    let cluster = model.cluster();
    let Some(grouping) = &model.grouping else {
        return rows.extend(ids.iter().map(|&id| NodeRow::of(cluster, id)));
    };
    let mut sections = IndexMap::<_, Section>::new();
    for &id in ids {
        let node = &cluster.nodes[id];
        sections.entry(grouping.section_of(node)).or_default().add(id, node);
    }
    // The section of the nodes that have no value comes last.
    let mut values: Vec<_> = sections.keys().flatten().copied().collect();
    sort_by_keys(&mut values, &|value| SortKey::name(value));

    for value in values.into_iter().map(Some).chain([None]) {
        let Some(section) = sections.swap_remove(&value) else { continue };
        let label = value.map_or(format!("no {}", grouping.name(cluster)), Name::to_string);
        let key = consumer_key(grouping.name(cluster), &label);
        let starts_open = ids.len() <= MAX_UNFOLDED_NODES;
        let is_open = starts_open != options.toggled.contains(&key);
        let measured = Metric::ALL.map(|metric| {
            let mut nodes = section.nodes.iter().map(|&id| &cluster.nodes[id]);
            model.use_totals()?.of(metric).sum(&mut nodes, metric)
        });
        let section = Arc::new(Section { label, key, is_open, measured, ..section });
        rows.push(NodeRow::Section(section.clone()));
        if is_open {
            rows.extend(section.nodes.iter().map(|&id| NodeRow::of(cluster, id)));
        }
    }
}

/// A pane's title, with the grouping if there is one.
pub fn title_with_grouping(title: &str, model: &Model) -> String {
    match &model.grouping {
        Some(grouping) => format!("{title} by {}", grouping.name(model.cluster())),
        None => title.into(),
    }
}

/// The verb that a key stands for on a node in this state.
fn node_verb(action: Action, state: NodeState) -> Option<NodeVerb> {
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

/// The effect of a key on several nodes. For a key that toggles, the first node decides the verb,
/// and nodes that would need the opposite verb are left alone.
pub fn key_on_nodes(cluster: &Cluster, ids: &[NodeId], action: Action) -> Option<KeyEffect> {
    let nodes = || ids.iter().filter_map(|&id| cluster.nodes.get(id));
    let some_names = || truncated_list(nodes().map(|node| &node.name), 2);
    if action == Action::Edit {
        let names: Vec<_> = nodes().map(|node| node.name.clone()).collect();
        let (first, others) = names.split_first()?;
        let mut form = Form::edit(cluster, "node set", first, &[]).also_for(others);
        form.title = format!("Edit {}", some_names());
        return Some(Effect::OpenForm(form).with_hint("edit"));
    }
    let verb = nodes().find_map(|node| node_verb(action, node.spec.state))?;
    let affected = nodes().filter(|node| node_verb(action, node.spec.state) == Some(verb));
    let commands =
        merge_node_commands(affected.map(|node| Command::node(verb, &node.name)).collect());
    let effect = match verb {
        NodeVerb::Remove => {
            Effect::Confirm { question: format!("Drain and remove {}?", some_names()), commands }
        }
        _ => Effect::Run(commands),
    };
    Some(effect.with_hint(verb.word()))
}
