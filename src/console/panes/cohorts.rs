//! Nodes under headings, with totals: by zone, by group, or by the value of a label.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;
use ratatui::style::Style;
use ratatui::text::Line;

use crate::console::effect::Effect;
use crate::console::panes::heat::Heat;
use crate::console::panes::nodes::NodeRow;
use crate::console::picker::{Choice, Picker};
use crate::console::sifting::Sifting;
use crate::console::view::bar::{Bar, Ink};
use crate::console::view::grid::{Cell, terse};
use crate::console::view::scene::{Scene, span};
use crate::engine::ledger::{Entry, Resource, Sum};
use crate::engine::node::Node;
use crate::engine::settings::Keyword;
use crate::engine::shares::consumer_key;
use crate::engine::table::NodeId;
use crate::engine::units::{Fraction, narrow};
use crate::engine::{Cluster, Name};
use crate::language::text::{counted, thousands};
use crate::report::figures::{amount, natural, part_of, percent, some_of};
use crate::report::page::{Page, Table, Tone, left, right};
use crate::report::vocabulary::{is_kubernetes, native};

/// With more nodes than this, the headings begin folded.
const FOLDED_FROM: usize = 100;

#[derive(Clone, Debug, PartialEq)]
pub enum Grouping {
    Zone,
    Group,
    Pool,
    Label(Name),
}

/// The labels by which providers and installers name a node's pool, the likeliest first.
const POOL_LABELS: [&str; 9] = [
    "karpenter.sh/nodepool",
    "eks.amazonaws.com/nodegroup",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
    "kops.k8s.io/instancegroup",
    "doks.digitalocean.com/node-pool",
    "pool",
    "nodepool",
    "node.kubernetes.io/instance-type",
];

fn pool(node: &Node) -> Option<&Name> {
    POOL_LABELS.iter().find_map(|&key| node.spec.labels.get(key))
}

impl Grouping {
    /// A cluster from Kubernetes opens with totals by pool, if it has several.
    pub fn usual(cluster: &Cluster) -> Option<Self> {
        let first = pool(cluster.nodes.values().next().filter(|_| is_kubernetes(cluster))?);
        cluster.nodes.values().any(|node| pool(node) != first).then_some(Self::Pool)
    }

    pub fn word(&self) -> &str {
        match self {
            Self::Zone => "zone",
            Self::Group => "group",
            Self::Pool => "pool",
            Self::Label(key) => key,
        }
    }

    fn value<'a>(&self, node: &'a Node) -> Option<&'a Name> {
        match self {
            Self::Zone => node.spec.zone.as_ref(),
            Self::Group => Some(&node.spec.group),
            Self::Pool => pool(node),
            Self::Label(key) => node.spec.labels.get(key),
        }
    }
}

/// The nodes under one heading. Its sums are of those that are up, as the header's are.
#[derive(Debug, Default, PartialEq)]
pub struct Cohort {
    pub label: String,
    /// Differs from the name of any node.
    pub key: Name,
    pub nodes: Vec<NodeId>,
    pub is_open: bool,
    pub up: u64,
    pub leaders: u64,
    /// Reserved, by replicas, and by tasks.
    held: [Sum; 3],
    capacity: Sum,
}

impl Cohort {
    fn add(&mut self, id: NodeId, node: &Node) {
        self.nodes.push(id);
        self.leaders += u64::from(node.ledger.leaders);
        if node.is_up() {
            self.up += 1;
            self.capacity.update(Entry::Add, node.capacity);
            let holds = [
                node.spec.reserved(),
                node.ledger.by_replicas.amounts(),
                node.ledger.by_tasks.amounts(),
            ];
            self.held.iter_mut().zip(holds).for_each(|(sum, holds)| sum.update(Entry::Add, holds));
        }
    }

    /// What is used, and the capacity.
    pub fn part(&self, r: Resource) -> (u64, u64) {
        (narrow(self.held.iter().map(|sum| sum[r]).sum()), narrow(self.capacity[r]))
    }

    pub fn name_cell(&self, scene: &Scene<'_>) -> Cell {
        let count = match self.nodes.len() as u64 {
            all if all == self.up => format!(" {}", thousands(all)),
            all => format!(" {}/{}", thousands(self.up), thousands(all)),
        };
        Cell::Text(Line::from(vec![
            span(if self.is_open { "▾ " } else { "▹ " }, scene.theme.muted),
            span(format!("{}:{count} up", self.label), Style::new().bold()),
        ]))
    }

    pub fn gauge(&self, scene: &Scene<'_>, r: Resource, is_narrow: bool) -> [Cell; 2] {
        let (used, capacity) = self.part(r);
        let inks = [Ink::Reserved, Ink::Firm, Ink::Fluid];
        let parts: Vec<_> =
            inks.into_iter().zip(&self.held).map(|(ink, sum)| (ink, narrow(sum[r]))).collect();
        let (figures, fullness) = (part_of(r, used, capacity), Fraction::new(used, capacity));
        let style = scene.theme.level(fullness).unwrap_or_default().bold();
        let figures = scene.fullness(
            if is_narrow { terse(&figures) } else { figures },
            fullness,
            Some(style),
        );
        [Cell::Bar(Bar::new(&parts, capacity).warning()), figures]
    }

    pub fn page(&self, cluster: &Cluster) -> Page {
        let (mut page, mut table) = (
            Page::default(),
            Table::new(&[
                left("on those that are up"),
                right("used"),
                right("free"),
                right("capacity"),
                right("full"),
            ]),
        );
        let names =
            some_of(self.nodes.iter().filter_map(|&id| Some(&cluster.nodes.get(id)?.name)), 12);
        page.heading(format!(
            "{}: {}, {} up.",
            self.label,
            counted(self.nodes.len() as u64, "node"),
            thousands(self.up)
        ));
        page.say(Tone::Muted, names);
        for (r, (used, capacity)) in
            Resource::ALL.iter().map(|&r| (r, self.part(r))).filter(|(_, part)| part.1 > 0)
        {
            let figures =
                [used, capacity.saturating_sub(used), capacity].map(|figure| amount(r, figure));
            table.row(
                Tone::Plain,
                [native(cluster, r.word()).into()]
                    .into_iter()
                    .chain(figures)
                    .chain([percent(used.into(), capacity.into())])
                    .collect(),
            );
        }
        page.table(table);
        page
    }
}

/// The nodes in their order, under headings if there is a grouping.
pub fn list<S>(
    cluster: &Cluster,
    by: Option<&Grouping>,
    nodes: &[(NodeId, &Node)],
    sifting: &Sifting<'_, S>,
    rows: &mut Vec<NodeRow>,
) {
    let Some(by) = by else {
        return rows
            .extend(nodes.iter().map(|&(id, node)| NodeRow::One(id, Heat::of(cluster, node))));
    };
    let mut cohorts = IndexMap::<_, Cohort>::new();
    nodes.iter().for_each(|&(id, node)| cohorts.entry(by.value(node)).or_default().add(id, node));
    cohorts.sort_by(|a, _, b, _| a.zip(*b).map_or(b.cmp(a), |(a, b)| natural(a, b)));
    for (value, cohort) in cohorts {
        let label = value.map_or(format!("no {}", by.word()), Name::to_string);
        let key = consumer_key(by.word(), &label);
        let is_open = (nodes.len() <= FOLDED_FROM) != sifting.toggled.contains(&key);
        let cohort = Arc::new(Cohort { label, key, is_open, ..cohort });
        rows.push(NodeRow::Heading(cohort.clone()));
        rows.extend(cohort.nodes.iter().filter(|_| is_open).map(|&id| NodeRow::of(cluster, id)));
    }
}

pub fn picker(cluster: &Cluster) -> Picker {
    let mut labels = BTreeMap::<_, HashSet<_>>::new();
    for (key, value) in cluster.nodes.values().flat_map(|node| &node.spec.labels) {
        labels.entry(key).or_default().insert(value);
    }
    let own =
        Grouping::usual(cluster).into_iter().chain([Grouping::Zone, Grouping::Group]).map(|by| {
            let values = cluster.nodes.values().filter_map(|node| by.value(node)).collect();
            (by, "", values)
        });
    let labels =
        labels.into_iter().map(|(key, values)| (Grouping::Label(key.clone()), "label", values));
    let choice = |(by, kind, values): (Grouping, _, HashSet<&Name>)| {
        let mut values = Vec::from_iter(values);
        values.sort_by(|a, b| natural(a, b));
        Choice {
            name: by.word().into(),
            kind,
            summary: some_of(values, 4),
            effect: Effect::Group(Some(by)),
        }
    };
    let none = Choice {
        name: "nothing".into(),
        kind: "",
        summary: "one plain list".into(),
        effect: Effect::Group(None),
    };
    Picker::new("Group the nodes by", own.chain(labels).map(choice).chain([none]).collect())
}
