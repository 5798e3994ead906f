//! A refusal in words that read well in a ticket. Like nodes share a line, so thousands take a few.

use indexmap::IndexMap;

use super::figures::{amount, cores, hosts, sentence, size, some_of};
use super::notes::Notes;
use super::page::{Page, Table, Tone};
use crate::engine::diagnosis::{Cause, Need, Scope, Shortage};
use crate::engine::domains::{DomainSpec, Spread};
use crate::engine::ledger::Resource;
use crate::engine::node::Node;
use crate::engine::refusal::Kind;
use crate::engine::settings::{DEFAULT, Keyword};
use crate::engine::table::NodeId;
use crate::engine::{Cluster, Name, Refusal};
use crate::language::faults;
use crate::language::quantity::write_decimal;
use crate::language::text::{counted, shown, thousands};

/// With more distinct verdicts than this, nodes are grouped by cause alone.
const MOST_LINES: usize = 10;

fn shortage_headline(shortage: &Shortage) -> String {
    let Shortage { wanted, fit, .. } = *shortage;
    let of = |fit: u64| {
        if fit == 0 {
            format!("none of the {}", thousands(wanted))
        } else {
            format!("{} of the {}", thousands(fit), thousands(wanted))
        }
    };
    let fits = if fit <= 1 { "fits" } else { "fit" };
    match (&shortage.scope, &shortage.need) {
        (Scope::Named(_), Need::Replica(_)) => "that node cannot take the replica".into(),
        (Scope::Named(_), Need::Task(..)) => "that node cannot take the task".into(),
        (Scope::InPlace(..), _) if wanted == 1 => "the replica cannot grow where it stands".into(),
        (Scope::InPlace(..), _) => format!("{} of the {wanted} replicas cannot grow where they stand", wanted - fit),
        (_, Need::Replica(domain)) => match (wanted, domain.spec.spread.word(), domain.hosts.is_empty()) {
            (1, _, true) => "no node can take the replica".into(),
            (1, ..) => "no node can take another replica".into(),
            (_, place, true) => format!("each replica needs its own {place}; {} {fits}", of(fit)),
            (_, place, false) => format!("each replica needs its own {place}; {} new ones {fits}", of(fit)),
        },
        (_, Need::Task(..)) if wanted == 1 => "no node can take the task".into(),
        (_, Need::Task(_, spec)) if spec.gang => {
            format!("a gang starts whole, each task on its own node; {} {fits}", of(fit))
        }
        (_, Need::Task(..)) => format!("{} tasks {fits}", of(fit)),
    }
}

/// One sentence. `cluster` is the one that refused.
pub fn headline(cluster: &Cluster, refusal: &Refusal) -> String {
    sentence(&match refusal {
        Refusal::NotFound { kind, name } => faults::not_found(cluster, *kind, name),
        Refusal::Exists { kind, name } => faults::exists(*kind, name),
        Refusal::WrongState { kind, name, state } => {
            let advice = match (kind, *state) {
                (Kind::Domain, "disabled") => "; `enable` brings it back",
                (Kind::Domain, "idle") => "; `wake` brings it back",
                (Kind::Node, "down") => "; `node recover` brings it back",
                _ => "",
            };
            format!("{} {} is {state}{advice}", kind.word(), shown(name))
        }
        Refusal::TooFewThreads { threads, minimum, .. } => faults::too_few_threads(*threads, *minimum),
        Refusal::TooFewPlaces { zones, has, shortage } => {
            let place = if *zones { Spread::Zone } else { Spread::Node }.word();
            let group = shortage.need.group();
            let whole = if &**group == DEFAULT && cluster.groups.len() <= 1 {
                "the cluster".into()
            } else {
                format!("group {}", shown(group))
            };
            let replicas =
                if let Need::Replica(domain) = &shortage.need { domain.spec.replicas } else { shortage.wanted };
            format!(
                "each replica needs its own {place}; {whole} has {}, not {}",
                counted(*has, place),
                thousands(replicas)
            )
        }
        Refusal::NoCapacity(shortage) => shortage_headline(shortage),
        Refusal::CannotDrain { losses, after } => {
            let domains = losses.down.iter().chain(&losses.degraded).map(|&id| &after.domains[id].name);
            format!(
                "there would be nowhere to go for {}",
                some_of(domains.chain(losses.waiting.iter().map(|&id| &after.jobs[id].name)), 6)
            )
        }
        Refusal::UserLimit { user, kind, running, wanted, limit } => {
            format!(
                "user {} may run {} of {} work, and with {running} running, {wanted} more would pass that",
                shown(user),
                counted(*limit, "slot"),
                kind.word()
            )
        }
        Refusal::OverShare { consumer, used, wanted, ceiling: Some(ceiling), .. } => {
            format!(
                "consumer {} may use {} at most, and with {used} in use, {wanted} more would pass that",
                shown(consumer),
                counted(*ceiling, "slot")
            )
        }
        Refusal::OverShare { consumer, used, allocated, .. } => {
            format!(
                "consumer {} is allocated {}, and with {} in use has no more",
                shown(consumer),
                counted(*allocated, "slot"),
                thousands(*used)
            )
        }
        Refusal::Plan(fault) => faults::plan(fault),
        Refusal::Invalid(invalid) => faults::invalid(invalid),
        Refusal::NothingToUndo => "there is nothing to undo".into(),
        Refusal::NothingToRedo => "there is nothing to redo".into(),
        Refusal::Cancelled => "it was cancelled".into(),
    })
}

/// As [`headline`], and first which `member` of a glob it was that failed.
pub fn headline_for(cluster: &Cluster, refusal: &Refusal, member: Option<&Name>) -> String {
    let which = member.map(|name| format!("It fails at {}. ", shown(name))).unwrap_or_default();
    which + &headline(cluster, refusal)
}

/// `2 × 6 GiB index + 6.4 GiB cache`, or nothing if the domain states its memory.
pub fn formula(spec: &DomainSpec, node: &Node) -> Option<String> {
    let cache = format!("{} cache", size(spec.cache_on(node.usable_ram)));
    spec.memory.is_none().then(|| {
        if spec.index == 0 {
            cache
        } else {
            format!("{} × {} index + {cache}", write_decimal(node.memory_ratio), size(spec.index))
        }
    })
}

fn holders(cluster: &Cluster, id: NodeId) -> String {
    let mut jobs: Vec<_> = cluster.tasks_on(id).map(|task| cluster.tasks[&task].job).collect();
    jobs.sort();
    jobs.dedup();
    let names = cluster
        .domains_on(id)
        .map(|id| &cluster.domains[id].name)
        .chain(jobs.into_iter().map(|id| &cluster.jobs[id].name));
    Some(some_of(names, 2))
        .filter(|names| !names.is_empty())
        .map(|names| format!(", held by {names}"))
        .unwrap_or_default()
}

/// `alone` allows what is true of this node only. `brief` leaves the working out.
fn explain(shortage: &Shortage, id: NodeId, cause: Cause, alone: bool, brief: bool) -> String {
    let node = &shortage.at.nodes[id];
    let aside = |text: Option<String>| text.filter(|_| !brief).map(|text| format!(" ({text})")).unwrap_or_default();
    match (cause, &shortage.need) {
        (Cause::Short { resource: resource @ (Resource::Memory | Resource::Storage), need, free }, what) => {
            let working = if let Need::Replica(domain) = what { formula(&domain.spec, node) } else { None };
            let gap = if need > free { format!("{} short", size(need - free)) } else { "some must stay free".into() };
            match brief {
                true => format!("needs {}: {gap}", amount(resource, need)),
                false => format!(
                    "needs {}{}, {} free: {gap}",
                    amount(resource, need),
                    aside(working),
                    amount(resource, free)
                ),
            }
        }
        (Cause::Short { resource, need, free }, _) => {
            let held = if alone { holders(&shortage.at, id) } else { String::new() };
            let working = match resource {
                Resource::Threads if alone => {
                    Some(format!("{} × {}{held}", cores(node.spec.cores), write_decimal(node.threads_per_core)))
                }
                _ => alone.then(|| format!("of {}{held}", amount(resource, node.capacity[resource]))),
            };
            format!("needs {}, {} free{}", amount(resource, need), amount(resource, free), aside(working))
        }
        (Cause::NotAllowed, need) if need.on().is_empty() => "restricted to work that names one of its tags".into(),
        (Cause::NotAllowed, need) => format!("lacks the tag {}", need.on().join(" or ")),
        (Cause::Mode, _) if alone => format!("takes only {} work", node.spec.mode.word()),
        (Cause::Mode, _) => "set aside for another type".into(),
        (Cause::ZoneTaken, _) => "another node of the zone has a replica".into(),
        (Cause::Down | Cause::Cordoned | Cause::HasReplica, _) => String::new(),
    }
}

fn group<K: std::hash::Hash + Eq>(verdicts: &[(NodeId, Vec<Cause>)], key: impl Fn(&[Cause]) -> K) -> Vec<Vec<usize>> {
    let mut groups = IndexMap::<K, Vec<usize>>::new();
    for (at, (_, causes)) in verdicts.iter().enumerate() {
        groups.entry(key(causes)).or_default().push(at);
    }
    groups.into_values().collect()
}

fn shortfall(causes: &[Cause]) -> Vec<u64> {
    causes
        .iter()
        .map(|cause| if let Cause::Short { need, free, .. } = cause { need.saturating_sub(*free) } else { 0 })
        .collect()
}

/// Every node in scope: those that pass, and then the others with what they lack.
pub fn nodes(shortage: &Shortage, brief: bool) -> Table {
    let verdicts: Vec<_> =
        shortage.diagnose().filter(|&(id, ..)| shortage.in_scope(id)).map(|(id, _, causes)| (id, causes)).collect();
    let mut groups = group(&verdicts, <[Cause]>::to_vec);
    if groups.len() > MOST_LINES {
        groups = group(&verdicts, |causes| causes.iter().map(|cause| cause.code()).collect::<Vec<_>>());
    }
    groups.sort_by_key(|members| !verdicts[members[0]].1.is_empty());
    let mut table = Table::new(&["", "", ""]);
    for members in groups {
        let name = |at: usize| &*shortage.at.nodes[verdicts[at].0].name;
        let mut label = hosts(&members.iter().map(|&at| name(at)).collect::<Vec<_>>());
        let Some(&closest) = members.iter().min_by_key(|&&at| shortfall(&verdicts[at].1)) else { continue };
        let (id, causes) = &verdicts[closest];
        let prefix = if members.iter().all(|&at| verdicts[at].1 == *causes) {
            String::new()
        } else {
            format!("closest is {}: ", name(closest))
        };
        // In brief, the bars already show which nodes pass.
        if causes.is_empty() && !brief {
            table.row(Tone::Good, [std::mem::take(&mut label), if members.len() == 1 { "fits" } else { "fit" }.into()]);
        }
        for &cause in causes {
            let detail = explain(shortage, *id, cause, members.len() == 1, brief);
            let detail = if matches!(cause, Cause::Short { .. }) { format!("{prefix}{detail}") } else { detail };
            table.row(Tone::Plain, [std::mem::take(&mut label), cause.code().replace('_', " "), detail]);
        }
    }
    table
}

pub fn shortage_notes(shortage: &Shortage, notes: &mut Notes) {
    notes.add(shortage.need.name(), shortage.need.note());
    for (_, node) in shortage.at.nodes_of(shortage.need.group()).filter(|&(id, _)| shortage.in_scope(id)) {
        notes.add_node(node);
    }
}

pub fn notes(cluster: &Cluster, refusal: &Refusal) -> Notes {
    let mut notes = Notes::default();
    match refusal {
        Refusal::NoCapacity(shortage) => shortage_notes(shortage, &mut notes),
        Refusal::CannotDrain { losses, after } => notes.add_losses(after, losses),
        Refusal::WrongState { name, .. } | Refusal::OverShare { consumer: name, .. } => notes.add_named(cluster, name),
        _ => {}
    }
    notes
}

/// What stands under the headline.
pub fn details(refusal: &Refusal, brief: bool) -> Page {
    const MOST_HOMELESS: usize = 3;
    let mut page = Page::default();
    match refusal {
        Refusal::NoCapacity(shortage) => page.table(nodes(shortage, brief)),
        Refusal::CannotDrain { losses, after } => {
            for shortage in losses.shortages(after).take(MOST_HOMELESS) {
                let name = shortage.need.name();
                let limit =
                    matches!(shortage.need, Need::Task(..)).then(|| after.obstacle(after.jobs.named(name)?)).flatten();
                match limit.filter(|limit| !matches!(limit, Refusal::NoCapacity(_))) {
                    Some(limit) => page.say(Tone::Plain, format!("{name}: {}", headline(after, &limit))),
                    None => {
                        let has_moved = !losses.moved.is_empty() || !losses.restarted.is_empty();
                        page.say(
                            Tone::Plain,
                            format!("{name}{}:", if has_moved { ", once the rest has moved" } else { "" }),
                        );
                        page.table(nodes(&shortage, brief).indented());
                    }
                }
            }
        }
        _ => {}
    }
    page
}

/// The headline, the nodes and the notes.
pub fn page(cluster: &Cluster, refusal: &Refusal, member: Option<&Name>) -> Page {
    let mut page = Page::default();
    page.say(Tone::Plain, headline_for(cluster, refusal, member));
    page.append(details(refusal, false));
    page.append(notes(cluster, refusal).page());
    page
}
