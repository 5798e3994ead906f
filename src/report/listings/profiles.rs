//! `show profiles`: the default values for domains.

use serde_json::json;

use crate::engine::model::domain::{DomainSpec, Spread};
use crate::engine::model::spec::Keyword;
use crate::engine::{Cluster, Name};
use crate::language::quantity::{write_duration, write_milli};
use crate::language::text::thousands;
use crate::report::columns::{Columns, Rows};
use crate::report::figures::{blank_zero, size};
use crate::report::listings::{TableView, Tally};
use crate::report::page::{left, right};
use crate::report::values;

struct ProfileRow<'a> {
    name: &'a Name,
    spec: &'a DomainSpec,
    /// The number of domains that have this profile.
    domains: u64,
}

pub fn view(cluster: &Cluster) -> TableView<'_> {
    TableView::new(cluster, rows, "There are no profiles.")
}

pub fn rows(cluster: &Cluster) -> Rows<'_> {
    let terms = cluster.terms();
    let mut columns = Columns::<ProfileRow<'_>>::new();
    columns.add("name", |row| json!(row.name)).shown_at(1, left("profile"));
    columns
        .add("replicas", |row| json!(row.spec.replicas))
        .shown_at(2, right(if cluster.shows_vms() { "service size" } else { "replicas" }))
        .with_text(|row| thousands(row.spec.replicas));
    columns
        .add("threads", |row| values::milli(row.spec.threads))
        .shown_at(3, right(terms.threads))
        .with_text(|row| write_milli(row.spec.threads))
        .pane_heading(right(cluster.words().threads));
    columns
        .add("cache", |row| json!(row.spec.cache))
        .shown_at(4, right(terms.reword("cache")))
        .with_text(|row| cache(row.spec));
    columns.add("oversubscribe", |row| json!(row.spec.oversubscribe));
    columns.add("read_only", |row| json!(row.spec.read_only));
    columns.add("auto_idle", |row| json!(row.spec.auto_idle));
    columns.add("idle_timeout", |row| json!(row.spec.idle_timeout));
    columns.add("spread", |row| json!(row.spec.spread.word()));
    columns
        .add("domains", |row| json!(row.domains))
        .shown_at(5, right(terms.domains))
        .with_text(|row| blank_zero(row.domains));
    columns.add_text_at(6, left("also"), |row| other_settings(cluster, row.spec));

    let domains = Tally::of_domains(cluster, |domain| &domain.spec.profile);
    columns.rows(cluster.profiles.values().map(move |profile| ProfileRow {
        name: &profile.name,
        spec: &profile.spec,
        domains: domains.count(&profile.name),
    }))
}

fn cache(spec: &DomainSpec) -> String {
    if spec.cache == 0 { "10% of RAM".into() } else { size(spec.cache) }
}

fn other_settings(cluster: &Cluster, spec: &DomainSpec) -> String {
    let terms = cluster.terms();
    let mut settings = Vec::new();
    if spec.spread == Spread::Zone {
        settings.push(format!("one {} a zone", terms.replica));
    }
    if spec.oversubscribe {
        settings.push(terms.translate("shares threads").into());
    }
    if spec.read_only && !cluster.shows_vms() {
        settings.push("read-only".into());
    }
    if spec.auto_idle {
        settings.push(format!("idles after {}", write_duration(spec.idle_timeout)));
    }
    settings.join(", ")
}
