//! `show groups`: each set of nodes, the work that it has, and how its slots are shared.

use serde_json::json;

use crate::engine::cluster::Group;
use crate::engine::settings::Keyword;
use crate::engine::{Cluster, Name};
use crate::language::text::thousands;
use crate::report::data::{Rows, rows};
use crate::report::listings::blank_zero;
use crate::report::page::{Table, Tone};
use crate::report::templates::tally;

/// Those that have a node or a plan, each with its counts of domains and jobs.
fn in_use(cluster: &Cluster) -> impl Iterator<Item = (&Name, &Group, [u64; 2])> {
    let domains = tally(cluster.domains.values().map(|domain| &domain.spec.group));
    let jobs = tally(cluster.jobs.values().map(|job| &job.spec.group));
    let groups = cluster.groups.iter().filter(|(_, group)| group.nodes > 0 || group.has_plan());
    groups.map(move |(name, group)| (name, &**group, [domains(name), jobs(name)]))
}

pub fn table(cluster: &Cluster) -> Table {
    let mut table = Table::new(&[
        "group",
        ">nodes",
        ">domains",
        ">jobs",
        ">consumers",
        "policy",
        ">pool",
        "reclaims",
        "queueing",
    ]);
    for (name, group, [domains, jobs]) in in_use(cluster) {
        let counts = [group.nodes, domains, jobs, group.division.rows.len() as u64].map(blank_zero);
        let reclaims = if group.spec.reclaim { "yes" } else { "no" };
        let sharing = [
            group.spec.policy.word().into(),
            thousands(group.pool()),
            reclaims.into(),
            group.spec.queueing.word().into(),
        ];
        table.row(Tone::Plain, [name.to_string()].into_iter().chain(counts).chain(sharing));
    }
    table
}

pub fn rows(cluster: &Cluster) -> Rows<'_> {
    rows!(in_use(cluster), |(name, group, [domains, jobs])| {}
        "name": name, "nodes": group.nodes, "domains": domains, "jobs": jobs, "consumers": group.division.rows.len(),
        "policy": group.spec.policy.word(), "pool": group.spec.pool.word(), "slots": group.pool(), "reclaim": group.spec.reclaim,
        "queueing": group.spec.queueing.word(),
    )
}
