//! Short phrases for the state of a node, domain, job or consumer, as a table's cell has them.

use crate::engine::Cluster;
use crate::engine::model::ask::WorkId;
use crate::engine::model::domain::{Domain, Health};
use crate::engine::model::job::Job;
use crate::engine::model::node::{Node, NodeState};
use crate::engine::model::settings::DEFAULT;
use crate::engine::model::shares::allocation::ShareRow as Share;
use crate::engine::model::spec::Keyword;
use crate::engine::model::table::{JobId, NodeId};
use crate::language::text::{thousands, truncated_list};
use crate::report::page::Tone;
use crate::report::presentation::Terms;
use crate::report::wording::workloads;

/// Empty for the default group, so that a cluster with no other group has no such column.
pub fn group(name: &str) -> String {
    if name == DEFAULT { String::new() } else { name.to_owned() }
}

/// The most serious thing that is true of the node.
pub fn node_state(cluster: &Cluster, node: &Node) -> (Tone, &'static str) {
    match (node.spec.state, cluster.overcommitted(node)) {
        (NodeState::Down, _) => (Tone::Bad, "down"),
        (_, true) => (Tone::Bad, "overcommitted"),
        (NodeState::Cordoned, false) => (Tone::Warning, "cordoned"),
        (NodeState::Up, false) => (Tone::Plain, "up"),
    }
}

/// The health of an active domain, or else whether the domain is idle or disabled.
pub fn domain_state(domain: &Domain) -> (Tone, &'static str) {
    match domain.health() {
        Some(Health::Ok) => (Tone::Plain, "active"),
        Some(Health::Degraded) => (Tone::Warning, "degraded"),
        Some(Health::Down) => (Tone::Bad, "down"),
        None => (Tone::Muted, domain.spec.state.word()),
    }
}

/// The word of [`domain_state`], in a system's terms.
pub fn domain_state_in(terms: &Terms, domain: &Domain) -> &'static str {
    let (_, state) = domain_state(domain);
    terms.state(state)
}

/// The role of a domain's replica on `host`. A VM has none.
pub fn role(cluster: &Cluster, domain: &Domain, host: NodeId) -> Option<&'static str> {
    let role = if domain.leader == Some(host) { "leader" } else { "follower" };
    (!cluster.shows_vms()).then_some(role)
}

/// Placed and wanted replicas, such as `2/3`; or `-/3` for a domain that is not active.
pub fn replicas(domain: &Domain) -> String {
    let placed = if domain.is_active() { domain.hosts.len().to_string() } else { "-".into() };
    format!("{placed}/{}", domain.spec.replicas)
}

/// Why a job's tasks wait. Empty if none do.
pub fn wait_reason(cluster: &Cluster, job: &Job) -> String {
    if job.spec.has_failed() {
        return "failed".into();
    }
    if job.spec.hold && job.spec.is_paused() {
        return "paused".into();
    }
    if job.spec.is_workload() && !job.spec.hold {
        return match cluster.obstacle(job) {
            Some(obstacle) => format!("Pending: {}", obstacle.code().replace('_', " ")),
            // The pod was Pending in the snapshot, although it would fit in the model.
            None if job.is_held() => "Pending".into(),
            None => String::new(),
        };
    }
    if job.is_pending() {
        return "pending".into();
    }
    cluster.wait_reason(job).unwrap_or("").replace('_', " ")
}

/// Why a job's tasks wait, and how many of its pods are not ready. Empty if all is well.
pub fn shortfall(cluster: &Cluster, id: JobId) -> String {
    let parts = [wait_reason(cluster, &cluster.jobs[id]), workloads::unready(cluster, id)];
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("; ")
}

/// The first few nodes that run a job, such as `n1 ×2, n3`.
pub fn job_nodes(cluster: &Cluster, job: JobId) -> String {
    let nodes = cluster.tasks_by_node(job).into_iter().map(|(node, tasks)| {
        let name = &cluster.nodes[node].name;
        if tasks.len() > 1 { format!("{name} ×{}", tasks.len()) } else { name.to_string() }
    });
    truncated_list(nodes, 4)
}

/// The slots that a consumer lends or borrows, such as `8 to Analysis`.
pub fn loans(cluster: &Cluster, share: &Share) -> String {
    let (direction, loans) = if share.lend_to.is_empty() {
        ("from", &share.borrow_from)
    } else {
        ("to", &share.lend_to)
    };
    let loans = loans.iter().map(|&(id, slots)| {
        format!("{} {direction} {}", thousands(slots), cluster.consumers[id].name)
    });
    truncated_list(loans, 3)
}

pub fn work_names<'a>(cluster: &'a Cluster, ids: &[WorkId]) -> Vec<&'a str> {
    ids.iter().map(|&id| &**cluster.work_name(id)).collect()
}
