//! Which rows a pane has: filtered, sorted, folded and rolled up.

use std::cmp::{Ordering, Reverse};
use std::collections::HashMap;
use std::sync::Arc;

use super::lists::{List, Pane};
use super::outlook::Outlook;
use crate::engine::domains::Domain;
use crate::engine::ledger::{Amounts, Resource, Sum};
use crate::engine::node::{Node, NodeState};
use crate::engine::shares::{Division, consumer_key};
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
    Group(Name),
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
            Self::Consumer(id, _) => {
                cluster.consumers.get(*id).map(|consumer| consumer_key(&consumer.spec.group, &consumer.name))?
            }
            Self::RollUp(roll_up) => consumer_key("", &roll_up.name),
            Self::Room(at) => outlook.room.as_ref()?.get(*at)?.name.clone(),
            Self::Failure(_) => outlook.failure(self)?.name.clone(),
            Self::Log(..) => return None,
        })
    }

    pub fn subject(&self) -> Option<Subject> {
        match *self {
            Self::Node(id) => Some(Subject::Node(id)),
            Self::Domain(id) => Some(Subject::Domain(id)),
            Self::Job(id) => Some(Subject::Job(id)),
            Self::Consumer(id, _) => Some(Subject::Consumer(id)),
            _ => None,
        }
    }
}

/// One node in the heat map. The order is that of what most needs to be seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Heat {
    /// In eighths.
    Full(u8),
    Cordoned,
    Overcommitted,
    Down,
}

impl Heat {
    pub fn of(cluster: &Cluster, row: &Row) -> Self {
        let Row::Node(id) = row else { return Self::Full(0) };
        match &cluster.nodes[*id] {
            node if node.spec.state == NodeState::Down => Self::Down,
            node if cluster.overcommitted(node) => Self::Overcommitted,
            node if !node.is_up() => Self::Cordoned,
            node => Self::Full(node.fullness().max(part(node, Resource::Slots)).of(8).min(8) as u8),
        }
    }
}

fn part(node: &Node, resource: Resource) -> Fraction {
    Fraction::new(node.used()[resource], node.capacity[resource])
}

/// By value: `n2` comes before `n10`.
pub fn natural(a: &str, b: &str) -> Ordering {
    fn pieces(text: &str) -> impl Iterator<Item = (usize, &[u8])> {
        text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()).map(|piece| {
            match piece[0].is_ascii_digit() {
                true => Some(&piece[piece.iter().take_while(|&&digit| digit == b'0').count()..])
                    .map_or((0, piece), |digits| (digits.len(), digits)),
                false => (usize::MAX - usize::from(u8::MAX - piece[0].to_ascii_lowercase()), &[][..]),
            }
        })
    }
    pieces(a).cmp(pieces(b)).then_with(|| a.cmp(b))
}

fn sort_by_name<'a, I: Copy>(ids: &mut Vec<I>, name: impl Fn(I) -> &'a Name) {
    let mut named: Vec<_> = ids.iter().map(|&id| (name(id), id)).collect();
    named.sort_by(|a, b| natural(a.0, b.0));
    *ids = named.into_iter().map(|(_, id)| id).collect();
}

/// Every word of the filter is in one of the texts, in any letter case.
struct Filter(Vec<String>);

impl Filter {
    fn passes<'a>(&self, texts: impl Iterator<Item = &'a str> + Clone) -> bool {
        let holds = |text: &str, word: &str| match text.is_ascii() {
            true => text.as_bytes().windows(word.len()).any(|window| window.eq_ignore_ascii_case(word.as_bytes())),
            false => text.to_lowercase().contains(word),
        };
        self.0.iter().all(|word| texts.clone().any(|text| holds(text, word)))
    }
}

fn nodes(cluster: &Cluster, filter: &Filter, order: &str) -> Vec<Row> {
    let passes = |node: &Node| {
        let own = [&*node.name, node_state(cluster, node).1, &node.spec.group];
        filter.passes(own.into_iter().chain(node.spec.zone.as_deref()).chain(node.spec.tags.iter().map(|tag| &**tag)))
    };
    let mut nodes: Vec<_> = cluster.nodes.iter().filter(|(_, node)| filter.0.is_empty() || passes(node)).collect();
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
    list: &List,
    ids: &[I],
    row: impl Fn(I) -> Row,
    key: impl Fn(I) -> Option<&'a str>,
    figures: impl Fn(I) -> (u64, u64, Amounts),
) -> Vec<Row> {
    if ids.len() < ROLL_UP_FROM || ids.iter().take(ROLL_UP_FROM).filter_map(|&id| key(id)).count() < ROLL_UP_FROM / 2 {
        return ids.iter().map(|&id| row(id)).collect();
    }
    let (mut groups, mut positions) = (Vec::<(RollUp, Vec<Row>)>::new(), HashMap::new());
    for &id in ids {
        let name = key(id).unwrap_or("other");
        let at = *positions.entry(name).or_insert(groups.len());
        if at == groups.len() {
            groups.push((
                RollUp {
                    name: name.into(),
                    is_open: list.toggled.contains(&consumer_key("", name)),
                    ..RollUp::default()
                },
                Vec::new(),
            ));
        }
        let ((sum, rows), (placed, wanted, each)) = (&mut groups[at], figures(id));
        (sum.members, sum.placed, sum.wanted) = (sum.members + 1, sum.placed + placed, sum.wanted + wanted);
        sum.holds = Sum::from_fn(|r| sum.holds[r] + u128::from(each[r]) * u128::from(placed));
        rows.extend(sum.is_open.then(|| row(id)));
    }
    groups.into_iter().flat_map(|(sum, rows)| [Row::RollUp(Arc::new(sum))].into_iter().chain(rows)).collect()
}

fn namespace(name: &str) -> Option<&str> {
    name.split_once('/').map(|(namespace, _)| namespace)
}

fn domains(cluster: &Cluster, list: &List, filter: &Filter, order: &str) -> Vec<Row> {
    let passes = |domain: &Domain| filter.passes([&*domain.name, domain_state(domain).1].into_iter());
    let domains = &cluster.domains;
    let mut ids: Vec<_> =
        domains.iter().filter(|(_, domain)| filter.0.is_empty() || passes(domain)).map(|(id, _)| id).collect();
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
    roll_up(list, &ids, Row::Domain, |id| namespace(&domains[id].name), figures)
}

fn jobs(cluster: &Cluster, list: &List, filter: &Filter, order: &str) -> Vec<Row> {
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
    let mut ids: Vec<_> = jobs.iter().filter(|(_, job)| filter.0.is_empty() || passes(job)).map(|(id, _)| id).collect();
    match order {
        "name" => sort_by_name(&mut ids, |id| &jobs[id].name),
        "waiting" => ids.sort_by_cached_key(|&id| Reverse(jobs[id].waiting())),
        "running" => ids.sort_by_cached_key(|&id| Reverse(jobs[id].running)),
        _ => {}
    }
    let account = |path: &'_ str| path.rfind('/').unwrap_or(path.len());
    roll_up(
        list,
        &ids,
        Row::Job,
        |id| jobs[id].spec.consumer.as_deref().map(|path| &path[..account(path)]).or(namespace(&jobs[id].name)),
        |id| (jobs[id].running, jobs[id].spec.count, jobs[id].spec.request()),
    )
}

struct Tree<'a> {
    cluster: &'a Cluster,
    list: &'a List,
    filter: &'a Filter,
    order: &'a str,
    rows: Vec<Row>,
}

impl Tree<'_> {
    /// A branch stays if anything below it passes the filter.
    fn shows(&self, division: &Division, at: usize) -> bool {
        let row = &division.rows[at];
        self.filter.passes([&*self.cluster.consumers[row.id].name].into_iter())
            || row.children.iter().any(|&child| self.shows(division, child))
    }

    fn add(&mut self, division: &Division, siblings: &[usize], trunk: Option<&str>) {
        let (cluster, mut siblings) = (self.cluster, siblings.to_vec());
        let consumer = |at: usize| &cluster.consumers[division.rows[at].id];
        siblings.retain(|&at| self.shows(division, at));
        match self.order {
            "name" => siblings.sort_by(|&a, &b| natural(&consumer(a).name, &consumer(b).name)),
            "allocated" => siblings.sort_by_key(|&at| Reverse(division.rows[at].allotment.allocated())),
            _ => {}
        }
        for (nth, &at) in siblings.iter().enumerate() {
            let (row, is_last) = (&division.rows[at], nth + 1 == siblings.len());
            let is_folded = self.list.toggled.contains(&consumer_key(&consumer(at).spec.group, &consumer(at).name));
            let fold = if row.is_leaf {
                ""
            } else if is_folded {
                "▹ "
            } else {
                "▾ "
            };
            let lines =
                trunk.map_or(format!("{fold:2}"), |trunk| format!("{trunk}{} {fold}", if is_last { '└' } else { '├' }));
            self.rows.push(Row::Consumer(row.id, lines.into()));
            if !is_folded {
                self.add(
                    division,
                    &row.children,
                    Some(&trunk.map_or("  ".into(), |trunk| format!("{trunk}{} ", if is_last { ' ' } else { '│' }))),
                );
            }
        }
    }
}

fn shares(cluster: &Cluster, list: &List, filter: &Filter, order: &str) -> Vec<Row> {
    let (mut tree, plans) = (Tree { cluster, list, filter, order, rows: Vec::new() }, cluster.plans());
    for (name, group) in &plans {
        tree.rows.extend((plans.len() > 1).then(|| Row::Group((*name).clone())));
        if !list.toggled.contains(&consumer_key(name, "")) {
            tree.add(&group.division, &group.division.roots, None);
        }
    }
    tree.rows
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

pub fn list(pane: Pane, list: &List, workspace: &Workspace, outlook: &Outlook) -> Vec<Row> {
    let (cluster, order) = (workspace.cluster(), pane.orders()[list.order]);
    let filter = Filter(list.filter.split_whitespace().map(str::to_lowercase).collect());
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
        Pane::Domains => domains(cluster, list, &filter, order),
        Pane::Jobs => jobs(cluster, list, &filter, order),
        Pane::Shares => shares(cluster, list, &filter, order),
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
                    .position(|&tone| tone == crate::report::plans::harm(failure).0)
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

#[cfg(test)]
mod tests {
    #[test]
    fn names_sort_by_value() {
        let mut names = ["n10", "N3", "n2", "n02b", "a", "n"];
        names.sort_by(|a, b| super::natural(a, b));
        assert_eq!(names, ["a", "n", "n2", "n02b", "N3", "n10"]);
    }
}
