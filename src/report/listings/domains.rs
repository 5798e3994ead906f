//! `show domains`: each domain's state, health and hosts.

use serde_json::json;

use crate::engine::Cluster;
use crate::engine::domains::Domain;
use crate::engine::place::{Ask, WorkId};
use crate::engine::settings::Keyword;
use crate::language::quantity::write_milli;
use crate::plan::diff::host_names;
use crate::report::columns::{Columns, Rows};
use crate::report::figures::hosts;
use crate::report::listings::TableView;
use crate::report::page::{left, right};
use crate::report::values;
use crate::report::wording::notes::{Notes, note_with_caveats};
use crate::report::wording::states;

pub fn view(cluster: &Cluster) -> TableView<'_> {
    TableView::new(cluster, rows, "There are no domains.").with_notes(notes)
}

fn rows(cluster: &Cluster) -> Rows<'_> {
    columns(cluster).rows(cluster.domains.values())
}

pub fn columns(cluster: &Cluster) -> Columns<'_, &Domain> {
    let mut columns = Columns::<&Domain>::new();
    columns.set_tone(|domain| states::domain_state(domain).0);
    columns.add("name", |domain| json!(domain.name)).show(1, left("domain"));
    columns.add("state", |domain| json!(domain.spec.state.word())).show_as(
        2,
        left("state"),
        |domain| states::domain_state(domain).1.into(),
    );
    columns.add("health", |domain| json!(domain.health().map(Keyword::word)));
    columns.add("replicas", |domain| json!(domain.spec.replicas)).show_as(
        4,
        right("replicas"),
        |domain| states::replicas(domain),
    );
    columns
        .add("leader", |domain| json!(domain.leader.map(|id| &cluster.nodes[id].name)))
        .show(6, left("leader"));
    columns.add("nodes", |domain| json!(host_names(cluster, domain).collect::<Vec<_>>())).show_as(
        7,
        left("nodes"),
        |domain| host_cell(cluster, domain),
    );
    columns.add("note", |domain| json!(note_with_caveats(Ask::replica(None, &domain.spec))));
    columns.add("labels", |domain| json!(domain.spec.work.labels));
    columns
        .add("group", |domain| json!(domain.spec.group))
        .show_as(3, left("group"), |domain| states::group(&domain.spec.group));
    columns.add("profile", |domain| json!(domain.spec.profile));
    columns.add("threads", |domain| values::milli(domain.spec.threads)).show_as(
        5,
        right("threads"),
        |domain| write_milli(domain.spec.threads),
    );
    columns.add("memory", |domain| json!(cluster.replica_holds(domain).map(|holds| holds.memory)));
    columns
}

fn host_cell(cluster: &Cluster, domain: &Domain) -> String {
    let names: Vec<_> = domain.hosts.iter().map(|&id| &*cluster.nodes[id].name).collect();
    hosts(&names)
}

fn notes(cluster: &Cluster) -> Notes {
    let mut notes = Notes::default();
    for id in cluster.domains.ids() {
        notes.add_work(cluster, WorkId::Domain(id));
    }
    notes
}
