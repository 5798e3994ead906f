//! The tables of `show`, and the cells that the console shares with them.

use crate::engine::domains::{Domain, Health};
use crate::engine::jobs::Job;
use crate::engine::ledger::Resource;
use crate::engine::node::{Mode, Node, NodeState};
use crate::engine::settings::{DEFAULT, Keyword};
use crate::engine::shares::{Allotment, Row};
use crate::engine::table::JobId;
use crate::engine::{Cluster, Name};
use crate::language::quantity::write_decimal;
use crate::language::text::{counted, thousands};
use crate::report::figures::{amount, hosts, named_part, part_of, some_of};
use crate::report::page::{Table, Tone};
use crate::report::vocabulary::native;
use crate::report::{rules, vocabulary};

/// Blank for the default group, so that a cluster with only that has no such column.
pub fn group(name: &str) -> String {
    if name == DEFAULT { String::new() } else { name.to_owned() }
}

pub fn blank_zero(n: u64) -> String {
    if n == 0 { String::new() } else { thousands(n) }
}

pub fn node_state(cluster: &Cluster, node: &Node) -> (Tone, &'static str) {
    match node.spec.state {
        NodeState::Down => (Tone::Bad, "down"),
        _ if cluster.overcommitted(node) => (Tone::Bad, "overcommitted"),
        NodeState::Cordoned => (Tone::Warning, "cordoned"),
        NodeState::Up => (Tone::Plain, "up"),
    }
}

pub fn domain_state(domain: &Domain) -> (Tone, &'static str) {
    match domain.health() {
        Some(Health::Ok) => (Tone::Plain, "active"),
        Some(Health::Degraded) => (Tone::Warning, "degraded"),
        Some(Health::Down) => (Tone::Bad, "down"),
        None => (Tone::Muted, domain.spec.state.word()),
    }
}

pub fn replicas(domain: &Domain) -> String {
    format!(
        "{}/{}",
        if domain.is_active() { domain.hosts.len().to_string() } else { "-".into() },
        domain.spec.replicas
    )
}

pub fn wait_reason(cluster: &Cluster, job: &Job) -> String {
    // For a pod, that it waited in the snapshot says less than why.
    let obstacle =
        job.spec.controller().filter(|_| !job.spec.hold).and_then(|_| cluster.obstacle(job));
    let code = obstacle.map(|obstacle| obstacle.code()).or_else(|| cluster.wait_reason(job));
    let words = code.unwrap_or("").replace('_', " ");
    match job.spec.controller() {
        Some(_) if job.spec.hold || words.is_empty() => words,
        Some(_) if words == "held" => "Pending".into(),
        Some(_) => format!("Pending: {words}"),
        None if job.is_pending() => "pending".into(),
        None => words,
    }
}

pub fn job_nodes(cluster: &Cluster, job: JobId) -> String {
    let nodes = cluster.tasks_by_node(job);
    let with_count = |(&node, tasks): (_, &Vec<_>)| {
        format!(
            "{}{}",
            cluster.nodes[node].name,
            if tasks.len() > 1 { format!(" ×{}", tasks.len()) } else { String::new() }
        )
    };
    some_of(nodes.iter().map(with_count), 4)
}

pub fn nodes(cluster: &Cluster) -> Table {
    let mut table = vocabulary::table(
        cluster,
        &[
            "node",
            "state",
            "group",
            "zone",
            "mode",
            ">memory",
            ">threads",
            ">slots",
            ">gpus",
            ">storage",
            ">replicas",
            ">leaders",
            "resources",
            "taints",
            "labels",
        ],
    );
    for node in cluster.nodes.values() {
        let ((tone, state), used, spec) = (node_state(cluster, node), node.used(), &node.spec);
        let state = if spec.state == NodeState::Cordoned && tone == Tone::Bad {
            format!("cordoned, {state}")
        } else {
            state.into()
        };
        let mode = if spec.mode == Mode::Mixed { "" } else { spec.mode.word() };
        let words = [
            node.name.to_string(),
            state,
            group(&spec.group),
            spec.zone.as_deref().unwrap_or("").into(),
            mode.into(),
        ];
        let figure = |&r: &Resource| {
            Some(part_of(r, used[r], node.capacity[r]))
                .filter(|text| text != "-")
                .unwrap_or_default()
        };
        let counts =
            [node.ledger.replicas, node.ledger.leaders].map(|count| blank_zero(count.into()));
        let more = [
            some_of(spec.resources.keys().map(|name| named_part(node, name)), 3),
            rules::taints(spec),
            rules::labels(&spec.labels),
        ];
        table.row(
            tone,
            words.into_iter().chain(Resource::ALL.iter().map(figure)).chain(counts).chain(more),
        );
    }
    table
}

pub fn domains(cluster: &Cluster) -> Table {
    let mut table =
        Table::new(&["domain", "state", "group", ">replicas", ">threads", "leader", "nodes"]);
    for domain in cluster.domains.values() {
        let ((tone, state), name) = (domain_state(domain), |id| &*cluster.nodes[id].name);
        let (leader, nodes) = (
            domain.leader.map_or("", name).into(),
            hosts(&domain.hosts.iter().copied().map(name).collect::<Vec<_>>()),
        );
        table.row(
            tone,
            [
                domain.name.to_string(),
                state.into(),
                group(&domain.spec.group),
                replicas(domain),
                amount(Resource::Threads, domain.spec.threads),
                leader,
                nodes,
            ],
        );
    }
    table
}

pub fn jobs(cluster: &Cluster) -> Table {
    let mut table = vocabulary::table(
        cluster,
        &["job", "consumer", "user", "each task", ">running", ">waiting", "reason", "nodes"],
    );
    for (id, job) in cluster.jobs.iter() {
        let name = |name: &Option<Name>| name.as_deref().unwrap_or("").to_owned();
        let who = [
            job.name.to_string(),
            name(&job.spec.consumer),
            name(&job.spec.user),
            vocabulary::task_size(cluster, job.spec.request()),
        ];
        let how = [
            thousands(job.running),
            blank_zero(job.waiting()),
            wait_reason(cluster, job),
            job_nodes(cluster, id),
        ];
        table.row(
            if job.waiting() > 0 && !job.spec.hold { Tone::Warning } else { Tone::Plain },
            who.into_iter().chain(how),
        );
    }
    table
}

pub fn loans(cluster: &Cluster, row: &Row) -> String {
    let (word, loans) =
        if row.lend_to.is_empty() { ("from", &row.borrow_from) } else { ("to", &row.lend_to) };
    some_of(
        loans.iter().map(|&(id, slots)| {
            format!("{} {word} {}", thousands(slots), cluster.consumers[id].name)
        }),
        3,
    )
}

pub const ALLOTMENT_TITLES: &[&str] =
    &[">planned", ">demand", ">allocated", ">own", ">shared", ">borrowed", ">lent", ">used"];

/// The cells under [`ALLOTMENT_TITLES`].
pub fn allotment(a: Allotment, used: u64) -> impl Iterator<Item = String> {
    let always = [a.planned_quota, a.demand, a.allocated()].map(thousands);
    always.into_iter().chain([a.own, a.share, a.borrow, a.lend, used].map(blank_zero))
}

pub fn shares(cluster: &Cluster) -> Table {
    let mut table =
        Table::new(&[&["consumer", "group", ">ratio"], ALLOTMENT_TITLES, &["loans"]].concat());
    for row in cluster.shares() {
        let (consumer, a) = (&cluster.consumers[row.id], row.allotment);
        let words = [
            format!("{}{}", "  ".repeat(row.depth), consumer.label()),
            group(&consumer.spec.group),
            write_decimal(row.figures.ratio),
        ];
        table.row(
            Tone::Plain,
            words.into_iter().chain(allotment(a, consumer.used)).chain([loans(cluster, row)]),
        );
    }
    table
}

/// What needs attention, most serious first.
pub fn attention(cluster: &Cluster) -> Vec<(Tone, String)> {
    let totals = &cluster.totals;
    let held = if vocabulary::is_kubernetes(cluster) { 0 } else { totals.held_tasks };
    let waiting = cluster.waiting_tasks() + totals.held_tasks - held;
    let pending = if cluster.has_slurm() {
        cluster.jobs.values().filter(|job| job.waiting() > 0).count() as u64
    } else {
        0
    };
    let [waiting, held] = if cluster.has_slurm() { [0, 0] } else { [waiting, held] };
    let points = [
        (Tone::Bad, totals.down, "node", "down"),
        (Tone::Bad, cluster.incomplete.len() as u64, "domain", "missing replicas"),
        (Tone::Bad, totals.overcommitted, "node", "overcommitted"),
        (Tone::Warning, cluster.passed_quotas().count() as u64, "quota", "exceeded"),
        (Tone::Warning, totals.cordoned, "node", "cordoned"),
        (Tone::Warning, waiting, native(cluster, "task"), native(cluster, "waiting")),
        (Tone::Muted, held, "task", "held"),
        (Tone::Muted, pending, "job", "pending"),
    ];
    points
        .into_iter()
        .filter(|point| point.1 > 0)
        .map(|(tone, count, noun, what)| (tone, format!("{} {what}", counted(count, noun))))
        .collect()
}

/// The work that is on no node though it is wanted, held or not.
pub fn pending(cluster: &Cluster) -> Option<String> {
    let missing = cluster.incomplete.iter().map(|&id| cluster.domains[id].missing()).sum();
    let parts = [
        (missing, "missing replica"),
        (cluster.waiting_tasks(), "waiting task"),
        (cluster.totals.held_tasks, "held task"),
    ];
    let parts: Vec<_> = parts
        .into_iter()
        .filter(|&(count, _)| count > 0)
        .map(|(count, what)| counted(count, what))
        .collect();
    (!parts.is_empty()).then(|| parts.join(", "))
}

/// [`attention`] as one sentence.
pub fn needs_attention(cluster: &Cluster) -> Option<(Tone, String)> {
    let (tones, points): (Vec<_>, Vec<_>) = attention(cluster).into_iter().unzip();
    Some((*tones.first()?, format!("Needs attention: {}.", points.join(", "))))
}

/// What an accepted change has made worse, since "accepted" must not be read as "all is well".
pub fn worsened(before: &Cluster, after: &Cluster) -> Option<String> {
    let figures = |cluster: &Cluster| {
        [
            cluster.totals.overcommitted,
            cluster.incomplete.len() as u64,
            cluster.waiting_tasks(),
            cluster.passed_quotas().count() as u64,
        ]
    };
    let words = [
        ("more node", "overcommitted"),
        ("more domain", "missing replicas"),
        (
            if vocabulary::is_kubernetes(after) { "more pod" } else { "more task" },
            native(after, "waiting"),
        ),
        ("more quota", "exceeded"),
    ];
    let rises = figures(before)
        .into_iter()
        .zip(figures(after))
        .map(|(was, is)| is.saturating_sub(was))
        .zip(words);
    let mut parts: Vec<_> = rises
        .filter(|&(rise, _)| rise > 0)
        .map(|(rise, (noun, what))| format!("{} {what}", counted(rise, noun)))
        .collect();
    let strays = if after.nodes.len() > before.nodes.len() {
        zoneless(after).saturating_sub(zoneless(before))
    } else {
        0
    };
    parts.extend((strays > 0).then(|| format!("{} in no zone", counted(strays, "more node"))));
    (!parts.is_empty()).then(|| format!("leaves {}", parts.join(", ")))
}

/// The nodes that have no zone though others of their group have, so that each fails as a zone of
/// its own.
pub fn zoneless(cluster: &Cluster) -> u64 {
    let count = |group: &Name| {
        let (all, without) = (
            cluster.nodes_of(group).count(),
            cluster.nodes_of(group).filter(|(_, node)| node.spec.zone.is_none()).count(),
        );
        if without < all { without as u64 } else { 0 }
    };
    cluster.groups.keys().map(count).sum()
}
