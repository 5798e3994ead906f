//! Why a domain's replicas are where they are, and what keeps the others out.

use std::collections::BTreeSet;

use crate::engine::diagnosis::{Need, Shortage};
use crate::engine::domains::{Domain, DomainSpec, Spread};
use crate::engine::ledger::Amounts;
use crate::engine::place::WorkId;
use crate::engine::table::{DomainId, NodeId};
use crate::engine::{Cluster, Refusal};
use crate::language::quantity::{write_duration, write_milli};
use crate::language::text::{counted, thousands};
use crate::plan::resume::preview_resume;
use crate::report::figures::{hosts, size, task_size};
use crate::report::listings::domain_state;
use crate::report::notes::Notes;
use crate::report::page::{Page, Table, Tone};
use crate::report::refusal::formula;
use crate::report::why::{MOST_ROWS, stays_despite};
use crate::report::{refusal, rules, unsure};

/// How a host compares with the other nodes, judged as if this replica had left.
fn standing(cluster: &Cluster, id: DomainId, host: NodeId) -> (Tone, String) {
    let leads = cluster.domains[id].leader == Some(host);
    let without = cluster.without_replica(id, host);
    let domain = &without.domains[id];
    let replica = without.replica_placer(domain);
    let merit = |id: NodeId| {
        let (node, room) = (&without.nodes[id], replica.room(&without.nodes[id]).count);
        let room = if room == u64::MAX {
            "room for any number".into()
        } else {
            format!("room for {}", thousands(room))
        };
        if leads {
            format!("{}, {room}", counted(node.ledger.leaders.into(), "leader"))
        } else {
            room
        }
    };
    if let Some(words) = stays_despite(&replica.causes(&without.nodes[host])) {
        return (Tone::Warning, words);
    }
    match without.pick_nodes(domain, 1).first() {
        Some(&best) if best != host => (
            Tone::Plain,
            format!("{}; now {} is best ({})", merit(host), without.nodes[best].name, merit(best)),
        ),
        _ => (Tone::Plain, format!("best: {}", merit(host))),
    }
}

fn placed(cluster: &Cluster, id: DomainId, page: &mut Page) {
    let (domain, mut table) =
        (&cluster.domains[id], Table::new(&["node", "role", ">memory", "why there"]));
    for host in domain.hosts_from_leader().take(MOST_ROWS) {
        let (node, (tone, why)) = (&cluster.nodes[host], standing(cluster, id, host));
        let role = if domain.leader == Some(host) { "leader" } else { "follower" };
        let memory = size(domain.spec.holds(node, &cluster.settings).memory);
        table.row(tone, [node.name.to_string(), role.into(), memory, why]);
    }
    page.table(table);
    let formulas: BTreeSet<_> = domain
        .hosts
        .iter()
        .take(MOST_ROWS)
        .filter_map(|&host| formula(&domain.spec, &cluster.nodes[host]))
        .collect();
    if !formulas.is_empty() {
        page.say(
            Tone::Plain,
            format!("Memory is {}.", formulas.into_iter().collect::<Vec<_>>().join(", or ")),
        );
    }
    if !domain.hosts.is_empty() && domain.missing() == 0 {
        let leader = if domain.spec.read_only {
            "Each replica"
        } else {
            "A leader goes where there are fewest leaders; a follower"
        };
        page.say(Tone::Muted, format!("{leader} goes where there is most room for more like it."));
    }
}

/// Its GPUs and storage, after a comma.
fn more(spec: &DomainSpec) -> String {
    let amounts = Amounts { gpus: spec.gpus, storage: spec.storage, ..Amounts::default() };
    if amounts == Amounts::default() { String::new() } else { format!(", {}", task_size(amounts)) }
}

fn timers(cluster: &Cluster, domain: &Domain) -> Option<String> {
    let left = domain.due.map(|due| write_duration(due.saturating_sub(cluster.now())));
    match (left, domain.spec.traffic) {
        (Some(left), _) if domain.is_active() => {
            Some(format!("It idles in {left} unless it is queried."))
        }
        (Some(left), _) => Some(format!("Traffic tries to wake it in {left}.")),
        (None, Some(every)) if domain.is_active() && domain.spec.auto_idle => {
            Some(format!("Traffic every {} keeps it awake.", write_duration(every)))
        }
        _ => None,
    }
}

/// Also gives the refusal that stands in the way, if one does.
pub fn domain(cluster: &Cluster, id: DomainId) -> (Page, Option<Refusal>) {
    let (domain, mut page, mut notes) = (&cluster.domains[id], Page::default(), Notes::default());
    let (tone, state) = domain_state(domain);
    let shared = if domain.spec.oversubscribe { " shared" } else { "" };
    let zones = if domain.spec.spread == Spread::Zone { ", one a zone" } else { "" };
    let what = format!(
        "{} of {}{shared} threads",
        counted(domain.spec.replicas, "replica"),
        write_milli(domain.spec.threads)
    );
    page.say(
        if tone == Tone::Plain { Tone::Heading } else { tone },
        format!("{} is {state}: {what}{}{zones}.", domain.name, more(&domain.spec)),
    );
    timers(cluster, domain).into_iter().for_each(|line| page.say(Tone::Plain, line));
    page.append(rules::page(cluster, WorkId::Domain(id)));
    notes.add_work(cluster, WorkId::Domain(id));
    domain.hosts.iter().for_each(|&host| notes.add_node(&cluster.nodes[host]));
    placed(cluster, id, &mut page);
    let obstacle = match (domain.is_active(), domain.missing()) {
        (true, 0) => None,
        (true, wanted) => {
            Some(Shortage::after(cluster, Need::Replica(domain.clone()), wanted, Vec::new()).into())
        }
        (false, _) => {
            if let Some(back) = preview_resume(cluster, WorkId::Domain(id)) {
                let nodes: Vec<_> = back.cluster.domains[id]
                    .hosts_from_leader()
                    .map(|id| &cluster.nodes[id])
                    .collect();
                nodes.iter().for_each(|node| notes.add_node(node));
                notes.add_cluster(cluster);
                let on = hosts(&nodes.iter().map(|node| &*node.name).collect::<Vec<_>>());
                let words =
                    format!("It could {}come back now, on {on}.", unsure::probably(&back.unsure));
                page.say(unsure::tone(&back.unsure, Tone::Good), words);
                page.append(rules::victims(&back.victims));
                page.append(unsure::page(&back.unsure));
            }
            cluster.admit(domain).err()
        }
    };
    if let Some(obstacle) = &obstacle {
        let lead = if domain.is_active() {
            format!("{} missing.", counted(domain.missing(), "replica"))
        } else {
            "It could not come back now.".into()
        };
        page.say(Tone::Bad, format!("{lead} {}", refusal::headline(cluster, obstacle)));
        page.nest(&refusal::details(obstacle, false));
        if let Refusal::NoCapacity(shortage) = obstacle {
            refusal::shortage_notes(shortage, &mut notes);
        }
    }
    page.append(notes.page_with_caveats());
    (page, obstacle)
}
