//! Explains a node: how its capacity is calculated, and which work holds how much of it.

use crate::engine::Cluster;
use crate::engine::model::ask::WorkId;
use crate::engine::model::ledger::{Amounts, Resource};
use crate::engine::model::node::Node;
use crate::engine::model::residents::WorkOnNode;
use crate::engine::model::spec::Keyword;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::narrow;
use crate::language::quantity::{write_decimal, write_milli};
use crate::language::text::thousands;
use crate::report::answers::why::MAX_ROWS;
use crate::report::figures::{amount, cores, named_part, size};
use crate::report::page::{Page, Table, Tone, left, right};
use crate::report::wording::notes::Notes;
use crate::report::wording::{rules, states};

pub fn node(cluster: &Cluster, id: NodeId) -> Page {
    let node = &cluster.nodes[id];
    let (tone, text) = description(cluster, node);
    let mut page = Page::of_line(tone, text);
    page.add_line(Tone::Plain, capacity(cluster, node));
    if !node.spec.labels.is_empty() {
        page.add_line(Tone::Plain, format!("Labels: {}.", rules::labels(&node.spec.labels)));
    }
    // Work may hold a named resource that the node no longer has.
    let missing =
        node.overcommitted_named_resource().filter(|name| !node.spec.resources.contains_key(*name));
    let resources: Vec<_> =
        node.spec.resources.keys().chain(missing).map(|name| named_part(node, name)).collect();
    if !resources.is_empty() {
        page.add_line(Tone::Plain, format!("Resources in use: {}.", resources.join(", ")));
    }
    let mut volumes = Vec::new();
    for (driver, limit) in &node.spec.volume_limits {
        let attached = cluster.attached_volumes(node, driver);
        volumes.push(format!("{attached} of {} by {driver}", limit.value));
    }
    if !volumes.is_empty() {
        page.add_line(Tone::Plain, format!("Volumes attached: {}.", volumes.join(", ")));
    }
    page.table(ledger(cluster, id));

    let mut notes = Notes::default();
    notes.add_node(node);
    for resident in cluster.residents_on(id) {
        let (work, _) = cluster.locate(resident);
        notes.add_work(cluster, work);
    }
    page.append(notes.page_with_caveats());
    page
}

/// The node's state, place, tags, taints and tightest resource, as one sentence.
pub fn description(cluster: &Cluster, node: &Node) -> (Tone, String) {
    let spec = &node.spec;
    let (tone, state) = states::node_state(cluster, node);
    let mut parts = vec![
        format!("{} is {state}", node.name),
        format!("{} {}", cluster.terms().group, spec.group),
    ];
    if let Some(zone) = &spec.zone {
        parts.push(format!("zone {zone}"));
    }
    if !spec.tags.is_empty() {
        let prefix = if spec.restricted { "restricted to" } else { "tagged" };
        parts.push(format!("{prefix} {}", spec.tags.join(", ")));
    }
    if !spec.taints.is_empty() {
        parts.push(format!("tainted {}", rules::taints(spec)));
    }
    if !spec.islands.is_empty() {
        parts.push(format!("in island {}", spec.islands.join(", ")));
    }
    if let Some(owner) = &spec.slurm_owner {
        parts.push(format!("kept for {owner}"));
    }
    if spec.protected {
        parts.push("protected".into());
    }
    if let Some(exemption) = spec.exempt_from {
        parts.push(format!("exempt from {}", exemption.word()));
    }
    if let Some(resource) = node
        .overcommitted_common_resource(cluster.settings.exact_fit)
        .or(node.tightest_common_resource())
    {
        parts.push(format!("tightest on {}", cluster.words().resource(resource)));
    }
    let tone = if tone == Tone::Plain { Tone::Heading } else { tone };
    (tone, parts.join("; ") + ".")
}

/// Says where the node's memory and thread capacity come from.
pub fn capacity(cluster: &Cluster, node: &Node) -> String {
    let spec = &node.spec;
    let threads = write_milli(node.capacity.threads);
    if cluster.presentation().explanations.has_allocatable {
        return format!("Allocatable: {} of memory, {threads} CPU.", size(spec.memory));
    }
    let mut memory = format!("{} RAM", size(spec.memory));
    if spec.swap > 0 {
        memory += &format!(" + {} swap", size(spec.swap));
    }
    if let Some(limit) = spec.cgroup_limit {
        memory += &format!(", within a cgroup limit of {}", size(limit));
    }
    let per_core = write_decimal(node.threads_per_core);
    format!("{memory}; {} × {per_core} = {threads} {}.", cores(spec.cores), cluster.terms().threads)
}

/// For example `64 GiB − 2 GiB reserved − 22 GiB replicas = 40 GiB free`. The labels name the
/// reserved amount, and the amounts that replicas and tasks hold.
pub fn free_amount_formula(
    node: &Node,
    resource: Resource,
    reserved_label: &str,
    replicas_label: &str,
    tasks_label: &str,
) -> String {
    let mut text = amount(resource, node.capacity[resource]);
    for (held, holder) in [
        (node.spec.reserved()[resource], reserved_label),
        (narrow(node.ledger.by_replicas[resource]), replicas_label),
        (narrow(node.ledger.by_tasks[resource]), tasks_label),
    ] {
        if held > 0 {
            text += &format!(" − {} {holder}", amount(resource, held));
        }
    }
    let free = node.free().all[resource];
    let state = if free < 0 {
        "short"
    } else if node.is_up() {
        "free"
    } else {
        "unused"
    };
    format!("{text} = {} {state}", amount(resource, free.unsigned_abs()))
}

/// For a domain, the replica's role and how its memory is calculated. For a job, its task count.
pub fn how_held(cluster: &Cluster, node: NodeId, holder: &WorkOnNode) -> String {
    let WorkId::Domain(id) = holder.work else { return cluster.words().count_tasks(holder.count) };
    let domain = &cluster.domains[id];
    let mut parts = Vec::from_iter(states::role(cluster, domain, node).map(str::to_owned));
    if domain.spec.oversubscribe {
        parts.push(cluster.terms().translate("shares threads").into());
    }
    parts.extend(rules::memory_formula(cluster, &domain.spec, &cluster.nodes[node]));
    parts.join(", ")
}

/// One row of a node's ledger: a domain, a job, or the amount that is reserved.
struct Holding {
    name: String,
    amounts: Amounts,
    remark: String,
}

fn holdings(cluster: &Cluster, id: NodeId) -> Vec<Holding> {
    let mut holdings = Vec::new();
    let reserved = cluster.nodes[id].spec.reserved();
    if reserved != Amounts::default() {
        holdings.push(Holding {
            name: "reserved".into(),
            amounts: reserved,
            remark: String::new(),
        });
    }
    for holder in &cluster.holders(id) {
        holdings.push(Holding {
            name: cluster.work_name(holder.work).to_string(),
            amounts: holder.holds,
            remark: how_held(cluster, id, holder),
        });
    }
    holdings
}

/// A column for each resource, a row for each holder, and then rows for the free amount and the
/// capacity.
fn ledger(cluster: &Cluster, id: NodeId) -> Table {
    let node = &cluster.nodes[id];
    let words = cluster.presentation().columns.headings;
    let mut headings = vec![left("held by")];
    headings.extend(Resource::ALL.iter().map(|&resource| right(words.resource(resource))));
    headings.push(left(""));
    let mut table = Table::new(&headings);

    let cells = |name: &str, figure: &dyn Fn(Resource) -> String, remark: &str| {
        let mut cells = vec![name.to_owned()];
        for &resource in Resource::ALL {
            let is_absent = node.capacity[resource] == 0 && node.used()[resource] == 0;
            cells.push(if is_absent || !cluster.shows_resource(resource) {
                String::new()
            } else {
                figure(resource)
            });
        }
        cells.push(remark.to_owned());
        cells
    };
    let holdings = holdings(cluster, id);
    for Holding { name, amounts, remark } in holdings.iter().take(MAX_ROWS) {
        let held = |resource| match amounts[resource] {
            0 => String::new(),
            held => amount(resource, held),
        };
        table.row(Tone::Plain, cells(name, &held, remark));
    }
    if holdings.len() > MAX_ROWS {
        let more = thousands((holdings.len() - MAX_ROWS) as u64);
        table.row(Tone::Muted, vec![format!("and {more} more")]);
    }
    let free = |resource: Resource| {
        let free = node.free().all[resource];
        format!("{}{}", if free < 0 { "-" } else { "" }, amount(resource, free.unsigned_abs()))
    };
    let (label, remark) =
        if node.is_up() { ("free", "") } else { ("unused", "it takes nothing new") };
    table.row(Tone::Heading, cells(label, &free, remark));
    let capacity = |resource| amount(resource, node.capacity[resource]);
    table.row(Tone::Muted, cells("capacity", &capacity, ""));
    table
}
