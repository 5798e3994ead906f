//! `show groups`: each set of nodes, the work that it has, and how its slots are shared.

use serde_json::json;

use crate::engine::model::group::Group;
use crate::engine::model::spec::Keyword;
use crate::engine::{Cluster, Name};
use crate::language::text::thousands;
use crate::report::columns::{Columns, Rows};
use crate::report::figures::blank_zero;
use crate::report::listings::{TableView, Tally};
use crate::report::page::{left, right};

struct GroupRow<'a> {
    name: &'a Name,
    group: &'a Group,
    domains: u64,
    jobs: u64,
    consumers: u64,
}

pub fn view(cluster: &Cluster) -> TableView<'_> {
    TableView::new(cluster, rows, "There are no nodes, so there are no groups.")
}

pub fn rows(cluster: &Cluster) -> Rows<'_> {
    let terms = cluster.terms();
    let shows_slots = cluster.presentation().shows_slots;
    let mut columns = Columns::<GroupRow<'_>>::new();
    columns.add("name", |row| json!(row.name)).shown_at(1, left(terms.group));
    columns
        .add("nodes", |row| json!(row.group.nodes))
        .shown_at(2, right(terms.nodes))
        .with_text(|row| blank_zero(row.group.nodes));
    columns
        .add("domains", |row| json!(row.domains))
        .shown_at(3, right(terms.domains))
        .with_text(|row| blank_zero(row.domains));
    columns
        .add("jobs", |row| json!(row.jobs))
        .shown_at(4, right("jobs"))
        .with_text(|row| blank_zero(row.jobs));
    columns
        .add("consumers", |row| json!(row.consumers))
        .shown_at(5, right("consumers"))
        .with_text(|row| blank_zero(row.consumers));
    columns
        .add("policy", |row| json!(row.group.spec.policy.word()))
        .shown_at(6, left("policy"))
        .shown_if(shows_slots);
    columns.add("pool", |row| json!(row.group.spec.pool.word()));
    columns
        .add("slots", |row| json!(row.group.pool()))
        .shown_at(7, right("pool"))
        .with_text(|row| thousands(row.group.pool()))
        .shown_if(shows_slots);
    columns
        .add("reclaim", |row| json!(row.group.spec.reclaim))
        .shown_at(8, left("reclaims"))
        .with_text(|row| if row.group.spec.reclaim { "yes" } else { "no" }.into())
        .shown_if(shows_slots);
    columns
        .add("queueing", |row| json!(row.group.spec.queueing.word()))
        .shown_at(9, left("queueing"))
        .shown_if(shows_slots);
    columns.rows(groups_in_use(cluster))
}

/// The groups that have a node or a share plan.
fn groups_in_use(cluster: &Cluster) -> impl Iterator<Item = GroupRow<'_>> {
    let domains = Tally::of_domains(cluster, |domain| &domain.spec.group);
    let jobs = Tally::of(&mut cluster.jobs.values().map(|job| &job.spec.group));
    let in_use =
        cluster.groups.iter().filter(|(_, group)| group.nodes > 0 || group.has_share_tree());
    in_use.map(move |(name, group)| GroupRow {
        name,
        group,
        domains: domains.count(name),
        jobs: jobs.count(name),
        consumers: group.pool_allocation.rows.len() as u64,
    })
}
