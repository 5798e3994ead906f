//! What each node says to work that was refused. Like nodes share a line, so thousands take a few.

use indexmap::IndexMap;

use crate::engine::diagnosis::{Cause, Need, Shortage};
use crate::engine::domains::DomainSpec;
use crate::engine::labels::means_node;
use crate::engine::ledger::Resource;
use crate::engine::node::Node;
use crate::engine::settings::Keyword;
use crate::engine::table::NodeId;
use crate::engine::work::Quantity;
use crate::engine::workloads::storage::ClaimFault;
use crate::engine::{Cluster, Name};
use crate::language::codec::Codec;
use crate::language::quantity::write_decimal;
use crate::language::taints::{PortText, TaintText};
use crate::language::text::thousands;
use crate::report::figures::{amount, cores, hosts, quantity, size, some_of};
use crate::report::page::{Table, Tone};
use crate::report::vocabulary::{is_kubernetes, native};
use crate::report::{quotas, rules};

/// With more distinct verdicts than this, nodes are grouped by cause alone.
const MOST_LINES: usize = 10;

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

/// A named resource keeps its name as it is.
pub fn cause_words(cause: &Cause) -> String {
    if matches!(cause, Cause::Lacks { .. }) {
        cause.code().into()
    } else {
        cause.code().replace('_', " ")
    }
}

/// The node, or its place.
fn its(over: &str) -> String {
    if means_node(over) { "it".into() } else { format!("its {}", rules::place(over)) }
}

/// `alone` allows what is true of this node only. `brief` leaves the working out.
fn explain(shortage: &Shortage, id: NodeId, cause: &Cause, alone: bool, brief: bool) -> String {
    let node = &shortage.at.nodes[id];
    let aside = |text: Option<String>| {
        text.filter(|_| !brief).map(|text| format!(" ({text})")).unwrap_or_default()
    };
    match (cause, &shortage.need) {
        (
            &Cause::Short {
                resource: resource @ (Resource::Memory | Resource::Storage),
                need,
                free,
            },
            what,
        ) => {
            let working = if let (Need::Replica(domain), Resource::Memory) = (what, resource) {
                formula(&domain.spec, node)
            } else {
                None
            };
            let gap = if need > free {
                format!("{} short", size(need - free))
            } else {
                "some must stay free".into()
            };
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
        (&Cause::Short { resource, need, free }, _) => {
            let held = if alone { holders(&shortage.at, id) } else { String::new() };
            let working = match resource {
                Resource::Threads if alone && !is_kubernetes(&shortage.at) => Some(format!(
                    "{} × {}{held}",
                    cores(node.spec.cores),
                    write_decimal(node.threads_per_core)
                )),
                _ => {
                    alone.then(|| format!("of {}{held}", amount(resource, node.capacity[resource])))
                }
            };
            format!(
                "needs {}, {} free{}",
                amount(resource, need),
                amount(resource, free),
                aside(working)
            )
        }
        (Cause::NotAllowed, need) if need.ask().on.is_empty() => {
            "restricted to work that names one of its tags".into()
        }
        (Cause::NotAllowed, need) if shortage.at.has_slurm() => {
            format!("is not in {}", need.ask().on.join(" or "))
        }
        (Cause::NotAllowed, need) => format!("lacks the tag {}", need.ask().on.join(" or ")),
        (Cause::Tainted(taint), _) => {
            format!("{} is not tolerated", TaintText::write(taint).typed())
        }
        (Cause::LacksHardware(option), _) => format!("has too little for {option}"),
        (Cause::PortTaken(port), _) => format!("{} is taken", PortText::write(port).typed()),
        (Cause::NotSelected, need) if node.is_selected(&need.ask().work.selector) => {
            format!("its labels do not match {}", rules::any_of(&need.ask().work.where_any))
        }
        (Cause::NotSelected, need) => {
            let selector = &need.ask().work.selector;
            let unmet = selector
                .0
                .iter()
                .find(|part| !part.check.passes(node.label(&part.key)))
                .filter(|_| alone);
            let is_unknown =
                |key: &Name| shortage.at.nodes.values().all(|node| node.label(key).is_none());
            let slip =
                selector.0.iter().find(|part| !part.check.passes(None) && is_unknown(&part.key));
            format!(
                "its labels do not match {}{}",
                unmet.map_or_else(|| selector.to_string(), ToString::to_string),
                aside(slip.map(|part| format!("no node has the label {}", part.key)))
            )
        }
        (Cause::Lacks { resource, need, free }, _) => {
            match shortage.at.in_other_unit(resource, *need) {
                Some(has) => {
                    format!(
                        "needs {}, where a node has {}: one is a count and one a size",
                        quantity(*need),
                        quantity(has)
                    )
                }
                None => format!(
                    "needs {}, {} free",
                    quantity(*need),
                    quantity(Quantity { value: *free, ..*need })
                ),
            }
        }
        (Cause::KeptApart { rule, is_own: true }, _) => {
            format!("{} has {}", its(&rule.over), rules::whom(&rule.work))
        }
        (Cause::KeptApart { rule, is_own: false }, _) => {
            format!(
                "{} has work that keeps apart from {}",
                its(&rule.over),
                rules::whom(&rule.work)
            )
        }
        (Cause::NotNear(rule), _) if alone && node.place(&rule.over).is_none() => {
            format!("it has no label {}", rule.over)
        }
        (Cause::NotNear(rule), _) => {
            format!("{} has none of {}", its(&rule.over), rules::whom(&rule.work))
        }
        (Cause::Uneven { over, here: None, .. }, _) => format!("it has no label {over}"),
        (Cause::Uneven { over, here: Some(here), lacks_places: true, .. }, _) => {
            format!(
                "{} has {}, and the rule asks for more {}s than there are",
                its(over),
                thousands(*here),
                rules::place(over)
            )
        }
        (Cause::Uneven { over, here: Some(here), emptiest, .. }, _) => {
            format!(
                "{} has {}, and the emptiest {} {}",
                its(over),
                thousands(*here),
                rules::place(over),
                thousands(*emptiest)
            )
        }
        (Cause::Forbidden(ban), _) => quotas::ban(ban),
        (Cause::Claim { claim, fault }, _) => match fault {
            ClaimFault::Missing => format!("there is no claim {claim}"),
            ClaimFault::Elsewhere => format!("the volume of {claim} is elsewhere"),
            ClaimFault::NoVolume => {
                format!("no volume is free for {claim} here, and none can be made")
            }
            ClaimFault::InUse => format!("{claim} serves one pod, and has one"),
        },
        (Cause::OverQuota(excess), _) => quotas::excess(excess),
        (Cause::Mode, _) if alone => format!("takes only {} work", node.spec.mode.word()),
        (Cause::Mode, _) => "set aside for another type".into(),
        (Cause::ZoneTaken, _) => "another node of the zone has a replica".into(),
        (Cause::Down | Cause::Cordoned | Cause::HasReplica, _) => String::new(),
    }
}

fn group<K: std::hash::Hash + Eq>(
    verdicts: &[(NodeId, Vec<Cause>)],
    key: impl Fn(&[Cause]) -> K,
) -> Vec<Vec<usize>> {
    let mut groups = IndexMap::<K, Vec<usize>>::new();
    for (at, (_, causes)) in verdicts.iter().enumerate() {
        groups.entry(key(causes)).or_default().push(at);
    }
    groups.into_values().collect()
}

fn shortfall(causes: &[Cause]) -> Vec<u64> {
    causes
        .iter()
        .map(|cause| cause.need_and_free().map_or(0, |(need, free)| need.saturating_sub(free)))
        .collect()
}

/// A pod, or a job of Slurm's, is told only the first thing that no room would mend, if there is
/// one, and each kind of GPU and not their total.
fn telling(shortage: &Shortage, mut causes: Vec<Cause>) -> Vec<Cause> {
    let is_slurms = shortage.at.has_slurm() && !matches!(shortage.need, Need::Replica(_));
    if shortage.need.ask().workload().is_none() && !is_slurms {
        return causes;
    }
    // Slurm has no slots but its CPUs.
    if is_slurms
        && causes
            .iter()
            .any(|cause| matches!(cause, Cause::Short { resource: Resource::Threads, .. }))
    {
        causes.retain(|cause| !matches!(cause, Cause::Short { resource: Resource::Slots, .. }));
    }
    if let Some(lasting) = causes.iter().find(|cause| !cause.yields_to_eviction()) {
        return vec![lasting.clone()];
    }
    if causes.iter().any(|cause| matches!(cause, Cause::Lacks { .. })) {
        causes.retain(|cause| !matches!(cause, Cause::Short { resource: Resource::Gpus, .. }));
    }
    match causes.iter().find(|cause| matches!(cause, Cause::Lacks { free: 0, .. })) {
        Some(device) => vec![device.clone()],
        None => causes,
    }
}

/// Every node in scope: those that pass, and then the others with what they lack.
pub fn nodes(shortage: &Shortage, brief: bool) -> Table {
    let verdicts: Vec<_> = shortage
        .diagnose()
        .filter(|&(id, ..)| shortage.in_scope(id))
        .map(|(id, _, causes)| (id, telling(shortage, causes)))
        .collect();
    let mut groups = group(&verdicts, <[Cause]>::to_vec);
    if groups.len() > MOST_LINES {
        groups = group(&verdicts, |causes| {
            causes.iter().map(|cause| cause.code().to_owned()).collect::<Vec<_>>()
        });
    }
    groups.sort_by_key(|members| !verdicts[members[0]].1.is_empty());
    let mut table = Table::new(&["", "", ""]);
    for members in groups {
        let name = |at: usize| &*shortage.at.nodes[verdicts[at].0].name;
        let mut label = hosts(&members.iter().map(|&at| name(at)).collect::<Vec<_>>());
        let Some(&closest) = members.iter().min_by_key(|&&at| shortfall(&verdicts[at].1)) else {
            continue;
        };
        let (id, causes) = &verdicts[closest];
        let prefix = if members.iter().all(|&at| verdicts[at].1 == *causes) {
            String::new()
        } else {
            format!("closest is {}: ", name(closest))
        };
        // In brief, the bars already show which nodes pass.
        if causes.is_empty() && !brief {
            table.row(
                Tone::Good,
                [
                    std::mem::take(&mut label),
                    if members.len() == 1 { "fits" } else { "fit" }.into(),
                ],
            );
        }
        for cause in causes {
            let detail = explain(shortage, *id, cause, members.len() == 1, brief);
            let detail = if cause.need_and_free().is_some() || matches!(cause, Cause::Uneven { .. })
            {
                format!("{prefix}{detail}")
            } else {
                detail
            };
            table.row(
                Tone::Plain,
                [
                    std::mem::take(&mut label),
                    native(&shortage.at, &cause_words(cause)).to_owned(),
                    detail,
                ],
            );
        }
    }
    table
}
