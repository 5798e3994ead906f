//! Which rows a pane has: filtered, sorted, folded and rolled up.

mod heat;
mod sifting;
mod tree;
mod usage;

use std::cmp::Reverse;
use std::sync::Arc;

use indexmap::IndexMap;

pub use heat::Heat;
use sifting::{Filter, natural, sort_by_name};
pub use usage::BillRow;

use super::lists::{List, Pane};
use super::outlook::Outlook;
use crate::engine::domains::Domain;
use crate::engine::jobs::TaskId;
use crate::engine::ledger::{Amounts, Resource, Sum};
use crate::engine::node::Node;
use crate::engine::shares::consumer_key;
use crate::engine::table::{ConsumerId, DomainId, JobId, NodeId};
use crate::engine::units::Fraction;
use crate::engine::{Cluster, Name};
use crate::report::listings::{domain_state, node_state};
use crate::report::page::Tone;
use crate::workspace::{Subject, Workspace};

/// With more rows than this, names that have a namespace or an account are rolled up by it.
const ROLL_UP_FROM: usize = 200;
const EVENTS_IN_LOG: usize = 12;

#[derive(Debug, Default, PartialEq)]
pub struct RollUp {
    pub name: Name,
    pub is_open: bool,
    pub members: u64,
    /// Replicas or tasks.
    pub placed: u64,
    pub wanted: u64,
    pub holds: Sum,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Row {
    Node(NodeId),
    Domain(DomainId),
    Job(JobId),
    Task(JobId, TaskId),
    Bill(Arc<BillRow>),
    /// A leaf, and the position of one of its shapes among all.
    Capability(ConsumerId, usize),
    Group(Name),
    /// The warning that a group divides slots which no task could use.
    DeadSlots(Name),
    /// With the lines of the tree that lead to it.
    Consumer(ConsumerId, Arc<str>),
    RollUp(Arc<RollUp>),
    /// An entry of the log, and one of its events; with the count of events, the line that says how many more.
    Log(usize, Option<usize>),
    Room(usize),
    Failure(usize),
}

impl Row {
    pub fn name(&self, cluster: &Cluster, outlook: &Outlook) -> Option<Name> {
        Some(match self {
            Self::Node(id) => cluster.nodes.get(*id)?.name.clone(),
            Self::Domain(id) => cluster.domains.get(*id)?.name.clone(),
            Self::Job(id) => cluster.jobs.get(*id)?.name.clone(),
            Self::Group(name) => consumer_key(name, ""),
            Self::DeadSlots(name) => consumer_key(name, "\n"),
            Self::Consumer(id, _) | Self::Capability(id, _) => {
                cluster.consumers.get(*id).map(|consumer| consumer_key(&consumer.spec.group, &consumer.name))?
            }
            Self::RollUp(roll_up) => consumer_key("", &roll_up.name),
            Self::Room(at) => outlook.room.as_ref()?.get(*at)?.name.clone(),
            Self::Failure(_) => outlook.failure(self)?.name.clone(),
            Self::Bill(bill) => consumer_key(bill.kind, &bill.name),
            Self::Task(..) | Self::Log(..) => return None,
        })
    }

    pub fn subject(&self) -> Option<Subject> {
        match *self {
            Self::Node(id) => Some(Subject::Node(id)),
            Self::Domain(id) => Some(Subject::Domain(id)),
            Self::Job(id) | Self::Task(id, _) => Some(Subject::Job(id)),
            Self::Bill(ref bill) => bill.job.map(Subject::Job),
            Self::Consumer(id, _) | Self::Capability(id, _) => Some(Subject::Consumer(id)),
            _ => None,
        }
    }
}

fn part(node: &Node, resource: Resource) -> Fraction {
    Fraction::new(node.used()[resource], node.capacity[resource])
}

fn nodes(cluster: &Cluster, filter: &Filter, order: &str) -> Vec<Row> {
    let passes = |node: &Node| {
        let own = [&*node.name, node_state(cluster, node).1, &node.spec.group];
        filter.passes(own.into_iter().chain(node.spec.zone.as_deref()).chain(node.spec.tags.iter().map(|tag| &**tag)))
    };
    let mut nodes: Vec<_> = cluster.nodes.iter().filter(|(_, node)| filter.is_empty() || passes(node)).collect();
    match order {
        "name" => nodes.sort_by(|a, b| natural(&a.1.name, &b.1.name)),
        "memory" => nodes.sort_by_cached_key(|(_, node)| Reverse(part(node, Resource::Memory))),
        "threads" => nodes.sort_by_cached_key(|(_, node)| Reverse(part(node, Resource::Threads))),
        "leaders" => nodes.sort_by_key(|(_, node)| Reverse(node.ledger.leaders)),
        "free slots" => nodes.sort_by_cached_key(|(_, node)| Reverse(node.free().all.slots)),
        _ => {}
    }
    nodes.into_iter().map(|(id, _)| Row::Node(id)).collect()
}

/// Groups rows under their namespaces, if there are many and most have one. `figures` are placed, wanted, and what one holds.
fn roll_up<'a, I: Copy>(
    mut buffer: Vec<Row>,
    list: &List,
    ids: &[I],
    row: impl Fn(I) -> Row,
    key: impl Fn(I) -> Option<&'a str>,
    figures: impl Fn(I) -> (u64, u64, Amounts),
) -> Vec<Row> {
    if ids.len() < ROLL_UP_FROM || ids.iter().take(ROLL_UP_FROM).filter_map(|&id| key(id)).count() < ROLL_UP_FROM / 2 {
        // With room to grow, or the first new row would move them all.
        buffer.reserve(ids.len().next_power_of_two());
        buffer.extend(ids.iter().map(|&id| row(id)));
        return buffer;
    }
    let mut groups = IndexMap::<_, (RollUp, Vec<Row>)>::new();
    for &id in ids {
        let (sum, rows) = groups.entry(key(id).unwrap_or("other")).or_insert_with_key(|&name| {
            let is_open = list.toggled.contains(&consumer_key("", name));
            (RollUp { name: name.into(), is_open, ..RollUp::default() }, Vec::new())
        });
        let (placed, wanted, each) = figures(id);
        (sum.members, sum.placed, sum.wanted) = (sum.members + 1, sum.placed + placed, sum.wanted + wanted);
        sum.holds = Sum::from_fn(|r| sum.holds[r] + u128::from(each[r]) * u128::from(placed));
        rows.extend(sum.is_open.then(|| row(id)));
    }
    groups.into_values().flat_map(|(sum, rows)| [Row::RollUp(Arc::new(sum))].into_iter().chain(rows)).collect()
}

fn namespace(name: &str) -> Option<&str> {
    name.split_once('/').map(|(namespace, _)| namespace)
}

fn domains(cluster: &Cluster, list: &List, filter: &Filter, order: &str, buffer: Vec<Row>) -> Vec<Row> {
    let passes = |domain: &Domain| filter.passes([&*domain.name, domain_state(domain).1].into_iter());
    let domains = &cluster.domains;
    let mut ids: Vec<_> =
        domains.iter().filter(|(_, domain)| filter.is_empty() || passes(domain)).map(|(id, _)| id).collect();
    let holds = |domain: &Domain| cluster.replica_holds(domain).unwrap_or_default();
    match order {
        "name" => sort_by_name(&mut ids, |id| &domains[id].name),
        "health" => ids.sort_by_cached_key(|&id| Reverse((domains[id].health(), Reverse(domains[id].spec.state)))),
        "replicas" => ids.sort_by_cached_key(|&id| Reverse(domains[id].spec.replicas)),
        "memory" => ids.sort_by_cached_key(|&id| Reverse(holds(&domains[id]).memory)),
        _ => {}
    }
    let figures = |id| {
        let domain = &domains[id];
        (domain.hosts.len() as u64, domain.hosts.len() as u64 + domain.missing(), holds(domain))
    };
    roll_up(buffer, list, &ids, Row::Domain, |id| namespace(&domains[id].name), figures)
}

fn jobs(cluster: &Cluster, list: &List, filter: &Filter, order: &str, buffer: Vec<Row>) -> Vec<Row> {
    let passes = |job: &crate::engine::jobs::Job| {
        let state = if job.spec.hold {
            "held"
        } else if job.waiting() > 0 {
            "waiting"
        } else {
            "running"
        };
        filter
            .passes([&*job.name, state].into_iter().chain(job.spec.consumer.as_deref()).chain(job.spec.user.as_deref()))
    };
    let jobs = &cluster.jobs;
    let mut ids: Vec<_> = jobs.iter().filter(|(_, job)| filter.is_empty() || passes(job)).map(|(id, _)| id).collect();
    match order {
        "name" => sort_by_name(&mut ids, |id| &jobs[id].name),
        "waiting" => ids.sort_by_cached_key(|&id| Reverse(jobs[id].waiting())),
        "running" => ids.sort_by_cached_key(|&id| Reverse(jobs[id].running)),
        _ => {}
    }
    let account = |path: &'_ str| path.rfind('/').unwrap_or(path.len());
    roll_up(
        buffer,
        list,
        &ids,
        Row::Job,
        |id| jobs[id].spec.consumer.as_deref().map(|path| &path[..account(path)]).or(namespace(&jobs[id].name)),
        |id| (jobs[id].running, jobs[id].spec.count, jobs[id].spec.request()),
    )
}

fn log(workspace: &Workspace, filter: &Filter) -> Vec<Row> {
    let mut rows = Vec::new();
    for (at, entry) in workspace.log.iter().enumerate() {
        let events = entry.outcome.as_ref().map_or(&[][..], |events| &events.list);
        let passes = |event: &usize| filter.passes([&*entry.text, &events[*event].subject].into_iter());
        let shown: Vec<_> = (0..events.len()).filter(passes).take(EVENTS_IN_LOG + 1).collect();
        rows.extend(
            (!entry.text.is_empty() && (!shown.is_empty() || filter.passes([&*entry.text].into_iter())))
                .then_some(Row::Log(at, None)),
        );
        rows.extend(
            shown
                .into_iter()
                .enumerate()
                .map(|(nth, event)| Row::Log(at, Some(if nth == EVENTS_IN_LOG { events.len() } else { event }))),
        );
    }
    rows
}

/// `buffer` is empty. The longest lists are built in it, since memory that they free is seldom given back.
pub fn list(pane: Pane, list: &List, workspace: &Workspace, outlook: &Outlook, buffer: Vec<Row>) -> Vec<Row> {
    let (cluster, order) = (workspace.cluster(), pane.orders()[list.order]);
    let filter = Filter::new(&list.filter);
    match pane {
        Pane::Nodes => nodes(cluster, &filter, order),
        Pane::Slots => {
            let (mut rows, busy) =
                (nodes(cluster, &filter, order), cluster.jobs.values().next().map(|job| &job.spec.group));
            // Where the jobs are comes first.
            rows.sort_by_cached_key(|row| {
                order.is_empty() && matches!(row, Row::Node(id) if Some(&cluster.nodes[*id].spec.group) != busy)
            });
            rows
        }
        Pane::Domains => domains(cluster, list, &filter, order, buffer),
        Pane::Jobs => jobs(cluster, list, &filter, order, buffer),
        Pane::Shares => tree::shares(cluster, list, &filter, order),
        Pane::Tasks => usage::tasks(cluster, &filter, order),
        Pane::Bills => usage::bills(cluster, &filter, order),
        Pane::Capabilities => usage::capabilities(outlook.capabilities(workspace.revision()), cluster, &filter),
        Pane::Log => log(workspace, &filter),
        Pane::Room => outlook
            .room
            .iter()
            .flatten()
            .enumerate()
            .filter(|(_, room)| filter.passes([&*room.name].into_iter()))
            .map(|(at, _)| Row::Room(at))
            .collect(),
        Pane::Failures => {
            let mut failures: Vec<_> = outlook
                .failures
                .iter()
                .flatten()
                .enumerate()
                .filter(|(_, failure)| filter.passes([&*failure.name].into_iter()))
                .collect();
            let severity = |failure| {
                [Tone::Bad, Tone::Warning]
                    .iter()
                    .position(|&tone| tone == crate::report::survival::result(failure).0)
                    .unwrap_or(2)
            };
            match order {
                "name" => failures.sort_by(|a, b| natural(&a.1.name, &b.1.name)),
                _ => failures.sort_by_cached_key(|&(_, failure)| severity(failure)),
            }
            failures.into_iter().map(|(at, _)| Row::Failure(at)).collect()
        }
    }
}
