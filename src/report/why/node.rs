//! A node's arithmetic: what it has, and who holds it.

use crate::engine::Cluster;
use crate::engine::ledger::{Amounts, Resource};
use crate::engine::node::Node;
use crate::engine::place::WorkId;
use crate::engine::residents::Holder;
use crate::engine::settings::Keyword;
use crate::engine::table::NodeId;
use crate::engine::units::narrow;
use crate::language::quantity::{write_decimal, write_milli};
use crate::language::text::thousands;
use crate::report::figures::{amount, cores, named_part, size};
use crate::report::listings::node_state;
use crate::report::notes::Notes;
use crate::report::page::{Page, Tone};
use crate::report::refusal::formula;
use crate::report::why::MOST_ROWS;
use crate::report::{rules, vocabulary};

pub fn capacity(cluster: &Cluster, node: &Node) -> String {
    let spec = &node.spec;
    if vocabulary::is_kubernetes(cluster) {
        return format!(
            "Allocatable: {} of memory, {} CPU.",
            size(spec.memory),
            write_milli(node.capacity.threads)
        );
    }
    let swap = if spec.swap > 0 { format!(" + {} swap", size(spec.swap)) } else { String::new() };
    let limit = spec
        .cgroup_limit
        .map(|limit| format!(", within a cgroup limit of {}", size(limit)))
        .unwrap_or_default();
    let threads = format!(
        "{} × {} = {} threads",
        cores(spec.cores),
        write_decimal(node.threads_per_core),
        write_milli(node.capacity.threads)
    );
    format!("{} RAM{swap}{limit}; {threads}.", size(spec.memory))
}

pub fn description(cluster: &Cluster, node: &Node) -> (Tone, String) {
    let (spec, (tone, state)) = (&node.spec, node_state(cluster, node));
    let parts = [
        Some(format!("{} is {state}", node.name)),
        Some(format!("group {}", spec.group)),
        spec.zone.as_ref().map(|zone| format!("zone {zone}")),
        (!spec.tags.is_empty()).then(|| {
            format!(
                "{} {}",
                if spec.restricted { "restricted to" } else { "tagged" },
                spec.tags.join(", ")
            )
        }),
        (!spec.taints.is_empty()).then(|| format!("tainted {}", rules::taints(spec))),
        spec.protected.then(|| "protected".into()),
        spec.exempt_from.map(|exemption| format!("exempt from {}", exemption.word())),
        node.overcommitted(cluster.settings.exact_fit).or(node.binding()).map(|resource| {
            format!("tightest on {}", vocabulary::native(cluster, resource.word()))
        }),
    ];
    (
        if tone == Tone::Plain { Tone::Heading } else { tone },
        parts.into_iter().flatten().collect::<Vec<_>>().join("; ") + ".",
    )
}

/// `64 GiB − 2 GiB reserved − 22 GiB replicas = 40 GiB free`.
pub fn arithmetic(node: &Node, r: Resource, [reserved, tasks]: [&str; 2]) -> String {
    let held = [
        (node.spec.reserved()[r], reserved),
        (narrow(node.ledger.by_replicas[r]), "replicas"),
        (narrow(node.ledger.by_tasks[r]), tasks),
    ];
    let terms: String = held
        .iter()
        .filter(|term| term.0 > 0)
        .map(|&(held, by)| format!(" − {} {by}", amount(r, held)))
        .collect();
    let free = node.free().all[r];
    let word = if free < 0 {
        "short"
    } else if node.is_up() {
        "free"
    } else {
        "unused"
    };
    format!("{}{terms} = {} {word}", amount(r, node.capacity[r]), amount(r, free.unsigned_abs()))
}

/// A replica's role and how its memory is worked out, or a count of tasks.
pub fn how_held(cluster: &Cluster, node: NodeId, holder: &Holder) -> String {
    let WorkId::Domain(id) = holder.work else { return vocabulary::tasks(cluster, holder.count) };
    let domain = &cluster.domains[id];
    let role = if domain.leader == Some(node) { "leader" } else { "follower" };
    let shares = domain.spec.oversubscribe.then(|| "shares threads".into());
    [Some(role.into()), shares, formula(&domain.spec, &cluster.nodes[node])]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(", ")
}

pub fn node(cluster: &Cluster, id: NodeId) -> Page {
    let (node, mut page, mut notes) = (&cluster.nodes[id], Page::default(), Notes::default());
    let (tone, text) = description(cluster, node);
    page.say(tone, text);
    page.say(Tone::Plain, capacity(cluster, node));
    let named: Vec<_> = node
        .spec
        .resources
        .keys()
        .chain(node.overdrawn().filter(|name| !node.spec.resources.contains_key(*name)))
        .map(|name| named_part(node, name))
        .collect();
    for (lead, words) in
        [("Labels", rules::labels(&node.spec.labels)), ("Resources in use", named.join(", "))]
    {
        if !words.is_empty() {
            page.say(Tone::Plain, format!("{lead}: {words}."));
        }
    }
    notes.add_node(node);
    cluster
        .residents_on(id)
        .map(|resident| cluster.locate(resident).0)
        .for_each(|work| notes.add_work(cluster, work));
    let mut holders: Vec<(String, Amounts, String)> = Vec::new();
    holders.extend(
        (node.spec.reserved() != Amounts::default())
            .then(|| ("reserved".into(), node.spec.reserved(), String::new())),
    );
    holders.extend(
        cluster.holders(id).iter().map(|it| {
            (cluster.work_name(it.work).to_string(), it.holds, how_held(cluster, id, it))
        }),
    );
    let mut table = vocabulary::table(
        cluster,
        &["held by", ">memory", ">threads", ">slots", ">gpus", ">storage", ""],
    );
    let (used, free) = (node.used(), node.free().all);
    let cells = |cell: &dyn Fn(Resource) -> String| {
        Resource::ALL
            .iter()
            .map(|&r| if node.capacity[r] == 0 && used[r] == 0 { String::new() } else { cell(r) })
            .collect::<Vec<_>>()
    };
    for (name, holds, how) in holders.iter().take(MOST_ROWS) {
        table.row(
            Tone::Plain,
            [
                vec![name.clone()],
                cells(&|r| if holds[r] == 0 { String::new() } else { amount(r, holds[r]) }),
                vec![how.clone()],
            ]
            .concat(),
        );
    }
    if holders.len() > MOST_ROWS {
        table.row(
            Tone::Muted,
            [format!("and {} more", thousands((holders.len() - MOST_ROWS) as u64))],
        );
    }
    let left = |r: Resource| {
        format!("{}{}", if free[r] < 0 { "-" } else { "" }, amount(r, free[r].unsigned_abs()))
    };
    let (label, remark) =
        if node.is_up() { ("free", "") } else { ("unused", "it takes nothing new") };
    table.row(Tone::Heading, [vec![label.into()], cells(&left), vec![remark.into()]].concat());
    table.row(
        Tone::Muted,
        [vec!["capacity".into()], cells(&|r| amount(r, node.capacity[r]))].concat(),
    );
    page.table(table);
    page.append(notes.page_with_caveats());
    page
}
