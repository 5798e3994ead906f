//! Explains why a domain's replicas are on their nodes, and why any missing replicas have no node.

use std::collections::BTreeSet;

use crate::engine::model::ask::WorkId;
use crate::engine::model::domain::{Domain, Spread};
use crate::engine::model::ledger::Amounts;
use crate::engine::model::shortage::{OwnedAsk, Shortage};
use crate::engine::model::table::{DomainId, NodeId};
use crate::engine::{Cluster, Refusal};
use crate::language::quantity::{write_duration, write_milli};
use crate::language::text::{counted, thousands};
use crate::plan::resume::preview_resume;
use crate::report::answers::why::{Explanation, MAX_ROWS, misplacement_warning};
use crate::report::figures::{hosts, size, task_size};
use crate::report::page::{Page, Table, Tone, left, right};
use crate::report::wording::node_causes::Detail;
use crate::report::wording::notes::Notes;
use crate::report::wording::{events, refusal, rules, states, unsure, vms};

pub fn domain(cluster: &Cluster, id: DomainId) -> Explanation {
    let domain = &cluster.domains[id];
    let terms = cluster.terms();
    let mut page = headline(cluster, domain);
    if let Some(line) = idle_timer(cluster, domain) {
        page.add_line(Tone::Plain, line);
    }
    page.append(rules::page(cluster, WorkId::Domain(id)));
    page.append(placed_replicas(cluster, id));

    let mut notes = Notes::default();
    notes.add_work(cluster, WorkId::Domain(id));
    for &host in domain.hosts.iter() {
        notes.add_node(&cluster.nodes[host]);
    }

    let obstacle = if !domain.is_active() {
        page.append(if_resumed(cluster, id, &mut notes));
        cluster.admit_domain(domain).err()
    } else if domain.missing() > 0 {
        let need = OwnedAsk::Replica(domain.clone());
        Some(Shortage::after_finding(cluster, need, domain.missing(), Vec::new()).into())
    } else {
        None
    };
    if let Some(obstacle) = &obstacle {
        let prefix = if domain.is_active() {
            format!("{} missing.", counted(domain.missing(), terms.replica))
        } else {
            format!("It could not {} now.", come_back(cluster))
        };
        page.add_line(Tone::Bad, format!("{prefix} {}", refusal::headline(cluster, obstacle)));
        page.nest(&refusal::details(obstacle, Detail::Full));
        if let Refusal::NoCapacity(shortage) = obstacle {
            notes.add_shortage(shortage);
        }
    }
    page.append(notes.page_with_caveats());
    Explanation { page, obstacle }
}

/// The domain's state and size.
fn headline(cluster: &Cluster, domain: &Domain) -> Page {
    let spec = &domain.spec;
    let (tone, state) = states::domain_state(domain);
    let state = cluster.terms().state(state);
    let shared = if spec.oversubscribe { " shared" } else { "" };
    let mut size = if cluster.shows_vms() {
        vm_size(cluster, domain)
    } else {
        format!(
            "{} of {}{shared} threads",
            counted(spec.replicas, "replica"),
            write_milli(spec.threads)
        )
    };
    if spec.gpus > 0 || spec.storage > 0 {
        let extras = Amounts { gpus: spec.gpus, storage: spec.storage, ..Amounts::default() };
        size += &format!(", {}", task_size(extras));
    }
    if spec.spread == Spread::Zone {
        size += ", one a zone";
    }
    let tone = if tone == Tone::Plain { Tone::Heading } else { tone };
    Page::of_line(tone, format!("{} is {state}: {size}.", domain.name))
}

/// For example `a VM in cluster prod, with 4 vCPUs, 16 GiB`.
fn vm_size(cluster: &Cluster, domain: &Domain) -> String {
    let spec = &domain.spec;
    let place = match states::group(&spec.group).as_str() {
        "" => String::new(),
        group => format!(" in {} {group}", cluster.terms().group),
    };
    let shared = if spec.oversubscribe { " (shared)" } else { "" };
    let threads = vms::threads(cluster, spec.threads);
    let each = format!("{threads}{shared}, {}", size(vms::memory(cluster, spec)));
    match spec.replicas {
        1 => format!("a VM{place}, with {each}"),
        count => format!("a service of {}{place}, each with {each}", counted(count, "VM")),
    }
}

/// The verb for placing an idle or disabled domain again.
fn come_back(cluster: &Cluster) -> &'static str {
    if cluster.shows_vms() { cluster.terms().to_wake } else { "come back" }
}

/// Says when the domain will idle or wake by itself, or that its traffic keeps it awake.
fn idle_timer(cluster: &Cluster, domain: &Domain) -> Option<String> {
    if let Some(due) = domain.due {
        let left = write_duration(due.saturating_sub(cluster.now()));
        return Some(if domain.is_active() {
            format!("It idles in {left} unless it is queried.")
        } else {
            format!("Traffic tries to wake it in {left}.")
        });
    }
    match domain.spec.traffic {
        Some(every) if domain.is_active() && domain.spec.auto_idle => {
            Some(format!("Traffic every {} keeps it awake.", write_duration(every)))
        }
        _ => None,
    }
}

/// A table of the domain's replicas, and the rules by which their memory and nodes were chosen.
fn placed_replicas(cluster: &Cluster, id: DomainId) -> Page {
    let domain = &cluster.domains[id];
    let mut table =
        Table::new(&[left(cluster.terms().node), left("role"), right("memory"), left("why there")]);
    for host in domain.hosts_from_leader().take(MAX_ROWS) {
        let node = &cluster.nodes[host];
        let role = states::role(cluster, domain, host).unwrap_or_default();
        let memory = size(domain.spec.holds(node, &cluster.settings).memory);
        let (tone, why) = why_on_host(cluster, id, host);
        table.row(tone, vec![node.name.to_string(), role.into(), memory, why]);
    }
    let mut page = Page::default();
    page.table(table);

    let nodes = domain.hosts.iter().take(MAX_ROWS).map(|&host| &cluster.nodes[host]);
    let formulas: BTreeSet<_> =
        nodes.filter_map(|node| rules::memory_formula(cluster, &domain.spec, node)).collect();
    if !formulas.is_empty() {
        page.add_line(
            Tone::Plain,
            format!("Memory is {}.", Vec::from_iter(formulas).join(", or ")),
        );
    }
    if !domain.hosts.is_empty() && domain.missing() == 0 {
        let subject = if cluster.shows_vms() {
            "A new VM"
        } else if domain.spec.read_only {
            "Each replica"
        } else {
            "A leader goes where there are fewest leaders; a follower"
        };
        page.add_line(
            Tone::Muted,
            format!("{subject} goes where there is most room for more like it."),
        );
    }
    page
}

/// Compares a replica's node with the other nodes, as if the replica were being placed again.
fn why_on_host(cluster: &Cluster, id: DomainId, host: NodeId) -> (Tone, String) {
    let is_leader = cluster.domains[id].leader == Some(host);
    let without = cluster.without_replica(id, host);
    let domain = &without.domains[id];
    let placer = without.replica_placer(domain);
    if let Some(warning) =
        misplacement_warning(cluster.terms(), &placer.causes(&without.nodes[host]))
    {
        return (Tone::Warning, warning);
    }
    // These are the scores by which nodes are ranked.
    let score = |id: NodeId| {
        let node = &without.nodes[id];
        let room = match placer.room(node).count {
            u64::MAX => "room for any number".into(),
            count => format!("room for {}", thousands(count)),
        };
        if is_leader && !cluster.shows_vms() {
            format!("{}, {room}", counted(node.ledger.leaders.into(), "leader"))
        } else {
            room
        }
    };
    let text = match without.pick_nodes(domain, 1).first() {
        Some(&best) if best != host => {
            format!("{}; now {} is best ({})", score(host), without.nodes[best].name, score(best))
        }
        _ => format!("best: {}", score(host)),
    };
    (Tone::Plain, text)
}

/// Says where an idle or disabled domain would go if it came back now, and adds the notes of those
/// nodes. The page is empty if the domain could not come back.
fn if_resumed(cluster: &Cluster, id: DomainId, notes: &mut Notes) -> Page {
    let Some(resumed) = preview_resume(cluster, WorkId::Domain(id)) else { return Page::default() };
    let mut names = Vec::new();
    for host in resumed.cluster.domains[id].hosts_from_leader() {
        notes.add_node(&cluster.nodes[host]);
        names.push(&*cluster.nodes[host].name);
    }
    notes.add_cluster(cluster);
    let text = format!(
        "It could {}{} now, on {}.",
        unsure::probably(&resumed.unsure),
        come_back(cluster),
        hosts(&names)
    );
    let mut page = Page::of_line(unsure::tone(&resumed.unsure, Tone::Good), text);
    page.append(events::victims(&resumed.victims));
    page.append(unsure::page(&resumed.unsure));
    page
}
