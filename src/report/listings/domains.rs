//! `show domains`: each domain's state, health and hosts.

use serde_json::json;

use crate::engine::Cluster;
use crate::engine::model::ask::{Ask, WorkId};
use crate::engine::model::domain::Domain;
use crate::engine::model::spec::Keyword;
use crate::language::quantity::write_milli;
use crate::plan::diff::host_names;
use crate::report::columns::{Columns, Rows};
use crate::report::figures::{hosts, size};
use crate::report::listings::TableView;
use crate::report::page::{left, right};
use crate::report::pane_columns::{PaneColour, pane_position};
use crate::report::sort_key::SortKey;
use crate::report::values;
use crate::report::wording::notes::{Notes, note_with_caveats};
use crate::report::wording::{states, vms};

pub fn view(cluster: &Cluster) -> TableView<'_> {
    TableView::new(cluster, rows, "There are no domains.").with_notes(notes)
}

fn rows(cluster: &Cluster) -> Rows<'_> {
    columns(cluster).rows(cluster.domains.values())
}

pub fn columns(cluster: &Cluster) -> Columns<'_, &Domain> {
    let terms = cluster.terms();
    let shows_vms = cluster.shows_vms();
    let mut columns = Columns::<&Domain>::new();
    columns.set_tone(|domain| states::domain_state(domain).0);
    columns
        .add("name", |domain| json!(domain.name))
        .shown_at(1, left(terms.domain))
        .sort_option_at(1, "name", |domain| SortKey::name(&domain.name))
        .searched_by(|domain| Some(&*domain.name));
    columns
        .add("state", |domain| json!(domain.spec.state.word()))
        .shown_at(2, left("state"))
        .with_text(|domain| states::domain_state_in(terms, domain).into())
        .searched_by(|domain| Some(states::domain_state_in(terms, domain)));
    columns.add("health", |domain| json!(domain.health().map(Keyword::word))).sort_option_at(
        2,
        "health",
        |domain| least_healthy_first(domain),
    );
    columns
        .add("replicas", |domain| json!(domain.spec.replicas))
        .shown_at(4, right(terms.replicas))
        .with_text(|domain| replicas_cell(cluster, domain))
        .sort_option_at(3, terms.replicas, |domain| SortKey::descending(domain.spec.replicas));
    columns
        .add("leader", |domain| json!(domain.leader.map(|id| &cluster.nodes[id].name)))
        .shown_at(6, left("leader"))
        .shown_if(!shows_vms);
    let nodes = columns
        .add("nodes", |domain| json!(host_names(cluster, domain).collect::<Vec<_>>()))
        .shown_at(7, left(terms.nodes))
        .with_text(|domain| host_cell(cluster, domain));
    if shows_vms {
        nodes.sort_option_at(6, terms.node, |domain| first_host(cluster, domain)).searched_by_list(
            |domain| domain.hosts.iter().map(|&id| &*cluster.nodes[id].name).collect(),
        );
    }
    // A VM's host and cluster matter more than its note.
    let note_priority = if shows_vms { 7 } else { 3 };
    columns
        .add("note", |domain| json!(note_with_caveats(Ask::replica(None, &domain.spec))))
        .pane_heading(left("note"))
        .in_pane_as(
            pane_position(2).drop_priority(note_priority).colour(PaneColour::Warning),
            |domain| start_of_note(domain),
        );
    columns.add("labels", |domain| json!(domain.spec.work.labels));
    let group = columns
        .add("group", |domain| json!(domain.spec.group))
        .shown_at(if shows_vms { 8 } else { 3 }, left(terms.group))
        .with_text(|domain| states::group(&domain.spec.group));
    if shows_vms {
        group
            .sort_option_at(7, terms.group, |domain| SortKey::name(&domain.spec.group))
            .searched_by(|domain| Some(&*domain.spec.group));
    }
    columns.add("profile", |domain| json!(domain.spec.profile));
    let threads = columns
        .add("threads", |domain| values::milli(domain.spec.threads))
        .shown_at(5, right(terms.threads))
        .with_text(|domain| write_milli(domain.spec.threads));
    if shows_vms {
        threads.sort_option_at(5, terms.threads, |domain| SortKey::descending(domain.spec.threads));
    }
    columns
        .add("memory", |domain| json!(cluster.replica_holds(domain).map(|holds| holds.memory)))
        .shown_at(6, right("memory"))
        .with_text(|domain| size(vms::memory(cluster, &domain.spec)))
        .shown_if(shows_vms)
        .sort_option_at(4, "memory", |domain| {
            SortKey::descending(cluster.replica_holds(domain).unwrap_or_default().memory)
        });
    columns.add_to_pane(
        pane_position(1).drop_priority(6).needs_width(90).muted(),
        left(""),
        |domain| flags(cluster, domain),
    );
    columns
}

/// Placed and wanted replicas. A single VM has no such count.
pub fn replicas_cell(cluster: &Cluster, domain: &Domain) -> String {
    if cluster.shows_vms() && domain.spec.replicas == 1 {
        String::new()
    } else {
        states::replicas(domain)
    }
}

fn first_host(cluster: &Cluster, domain: &Domain) -> SortKey {
    SortKey::name(
        &domain.hosts.first().map(|&id| cluster.nodes[id].name.clone()).unwrap_or_default(),
    )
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

/// Domains that are not active have no health. They come last, in the order of their states.
fn least_healthy_first(domain: &Domain) -> SortKey {
    let severity = domain.health().map_or(0, |health| 1 + health as i8);
    SortKey::descending_pair(severity, -(domain.spec.state as i8))
}

fn start_of_note(domain: &Domain) -> String {
    let note = note_with_caveats(Ask::replica(None, &domain.spec)).unwrap_or_default();
    note.chars().take(44).collect()
}

fn flags(cluster: &Cluster, domain: &Domain) -> String {
    let spec = &domain.spec;
    let all = [
        (spec.oversubscribe, cluster.terms().reword("shares threads")),
        (spec.read_only && !cluster.shows_vms(), "read-only"),
        (spec.protected, "protected"),
    ];
    let set: Vec<_> = all.into_iter().filter(|&(is_set, _)| is_set).map(|(_, flag)| flag).collect();
    set.join(", ")
}
