//! The sections of a report that compare figures before and after the changes: the totals, each
//! node's use, and the room that is left.

use std::cmp::Reverse;

use crate::engine::model::ledger::Resource;
use crate::engine::model::node::{Node, NodeState};
use crate::engine::model::units::{Decimal, Fraction, narrow};
use crate::engine::{Cluster, Name};
use crate::language::text::counted;
use crate::plan::findings::Drills;
use crate::plan::survive::Failure;
use crate::report::answers::fit::{fit_count, fit_limit, is_shown, unit_size};
use crate::report::document::{Part, Section};
use crate::report::figures::{date_and_time, part_of, percent, price};
use crate::report::page::{Page, Table, Tone, left, right};
use crate::report::wording::{unsure, vms};
use crate::sort::StableSort;
use crate::workspace::ReportContents;

/// On a larger cluster, only this many nodes get bars: those whose use changed most.
const MAX_NODES: usize = 40;

/// The use of one resource on one node.
#[derive(Clone, Copy)]
pub struct Bar {
    resource: Resource,
    used: u64,
    capacity: u64,
    /// False if the node is down or does not exist.
    is_in_service: bool,
}

impl Bar {
    fn of(node: Option<&Node>, resource: Resource) -> Self {
        Self {
            resource,
            used: node.map_or(0, |node| node.used()[resource]),
            capacity: node.map_or(0, |node| node.capacity[resource]),
            is_in_service: node.is_some(),
        }
    }

    /// The length of the filled part, in a bar whose whole length is `whole`.
    pub fn filled(self, whole: u64) -> u64 {
        if self.is_in_service {
            Fraction::new(self.used, self.capacity).of(whole).min(whole)
        } else {
            0
        }
    }

    pub fn is_overcommitted(self) -> bool {
        self.used > self.capacity
    }

    pub fn label(self) -> String {
        if self.is_in_service {
            usage(self.resource, self.used, self.capacity)
        } else {
            "not in service".into()
        }
    }
}

/// Each array has the bar before the changes, and then the bar after them.
pub struct NodeBars {
    pub name: String,
    pub memory: [Bar; 2],
    pub threads: [Bar; 2],
}

/// For example `41%, 26/64 GiB`.
fn usage(resource: Resource, used: u64, capacity: u64) -> String {
    format!("{}, {}", percent(used.into(), capacity.into()), part_of(resource, used, capacity))
}

/// The totals of the cluster, before and after.
pub fn summary(contents: &ReportContents) -> Page {
    let ReportContents { before, after, .. } = contents;
    let terms = after.terms();
    let subject = if contents.script.is_empty() {
        format!("The {} as it stands", terms.cluster)
    } else {
        format!("The {} after {}", terms.cluster, counted(contents.script.len() as u64, "change"))
    };
    let time = date_and_time(after.settings.clock);
    let mut page = Page::of_line(
        Tone::Plain,
        format!("{subject}, at {time} on the model's clock. No real machine was changed."),
    );

    let mut table = Table::new(&[left(""), right("before"), right("after")]);
    let mut row = |label: &'static str, figure: &dyn Fn(&Cluster, &Drills) -> String| {
        let cells = vec![
            terms.translate(label).into(),
            figure(before, &contents.drills_before),
            figure(after, &contents.drills_after),
        ];
        table.row(Tone::Plain, cells);
    };
    row("Nodes in service", &|cluster, _| {
        (cluster.nodes.len() as u64 - cluster.totals.down - cluster.totals.cordoned).to_string()
    });
    for (label, resource) in [
        ("Memory in use", Resource::Memory),
        ("Threads in use", Resource::Threads),
        ("Slots in use", Resource::Slots),
    ] {
        if !after.shows_resource(resource) {
            continue;
        }
        row(label, &|cluster, _| {
            let totals = &cluster.totals;
            usage(resource, narrow(totals.used[resource]), narrow(totals.capacity[resource]))
        });
    }
    row("Domains missing replicas", &|cluster, _| vms::count_incomplete(cluster).to_string());
    if after.presentation().shows_slots {
        row("Tasks waiting", &|cluster, _| cluster.waiting_tasks().to_string());
    }
    let both_drills = [&contents.drills_before, &contents.drills_after];
    if both_drills.iter().any(|drills| !drills.nodes.is_empty()) {
        row("Nodes whose loss would hurt", &|_, drills| count_harmful(&drills.nodes));
    }
    if both_drills.iter().any(|drills| !drills.zones.is_empty()) {
        row("Zones whose loss would hurt", &|_, drills| count_harmful(&drills.zones));
    }
    let total_price = |cluster: &Cluster| cluster.price().unwrap_or_default();
    if total_price(before) != Decimal(0) || total_price(after) != Decimal(0) {
        row("Price an hour, of nodes that have one", &|cluster, _| price(total_price(cluster)));
    }
    page.table(table);
    page
}

fn count_harmful(failures: &[Failure]) -> String {
    failures.iter().filter(|failure| !failure.survives).count().to_string()
}

/// The section with bars for each node.
pub(super) fn nodes(contents: &ReportContents) -> Section {
    let ReportContents { before, after, .. } = contents;
    let removed = before.nodes.values().filter(|node| after.nodes.id(&node.name).is_none());
    let mut names: Vec<_> = after.nodes.values().chain(removed).map(|node| &node.name).collect();
    let versions = |name: &Name| {
        [before, after].map(|cluster| {
            cluster.nodes.named(name).filter(|node| node.spec.state != NodeState::Down)
        })
    };
    if names.len() > MAX_NODES {
        let fullness =
            |node: Option<&Node>| node.map_or(Fraction::ZERO, Node::fullness).of(1 << 20);
        names.stable_sort_by_key(|name| {
            let [old, new] = versions(name).map(fullness);
            Reverse((old.abs_diff(new), new))
        });
        names.truncate(MAX_NODES);
    }
    let bars = names.into_iter().map(|name| NodeBars {
        name: name.to_string(),
        memory: versions(name).map(|node| Bar::of(node, Resource::Memory)),
        threads: versions(name).map(|node| Bar::of(node, Resource::Threads)),
    });
    let title = if after.nodes.len() > MAX_NODES {
        "The nodes that changed most, before and after"
    } else {
        "Each node, before and after"
    };
    Section { title, parts: vec![Part::Bars(bars.collect())] }
}

/// How many more of each profile and shape fit, before and after.
pub fn room(contents: &ReportContents) -> Page {
    let mut table = Table::new(&[
        left("how many more of"),
        left("each"),
        right("before"),
        right("after"),
        left("what runs out"),
    ]);
    let cluster = &contents.after;
    for room in contents.room.iter().filter(|room| is_shown(cluster, &room.unit)) {
        let cells = vec![
            room.name.to_string(),
            unit_size(cluster, &room.unit),
            room.before.as_ref().map_or("-".into(), fit_count),
            fit_count(&room.after),
            cluster.terms().limit(&fit_limit(&room.after)).into(),
        ];
        table.row(Tone::Plain, cells);
    }
    let mut page = Page::of_line(
        Tone::Muted,
        cluster.terms().translate("Each line stands alone: they draw on the same room. A profile is counted at the median \
         size of its domains."),
    );
    page.table(table);
    page.append(unsure::page(&contents.room.iter().map(|room| &room.after.unsure).collect()));
    page
}
