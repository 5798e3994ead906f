//! The answer of `diff`: everything that was added, removed or changed between two clusters.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use crate::engine::model::caveats::Unsure;
use crate::engine::model::domain::Domain;
use crate::engine::model::job::Job;
use crate::engine::model::ledger::Resource;
use crate::engine::model::node::Node;
use crate::engine::model::quota::Quota;
use crate::engine::model::shares::{Consumer, GroupSpec};
use crate::engine::model::spec::{Keyword, Spec};
use crate::engine::{Cluster, Name, keywords};
use crate::language::codec::Raw;
use crate::language::keys::Keys;
use crate::language::text::{thousands, truncated_list};
use crate::language::{catalog, keys};
use crate::plan::diff::{Diff, Pair, diff, host_names};
use crate::report::columns::{Columns, Rows};
use crate::report::figures::{amount, date_and_time};
use crate::report::page::{Page, Tone, left};
use crate::report::presentation::Terms;
use crate::report::view::View;
use crate::report::wording::{quotas, states, vms};

const MAX_ROWS: usize = 300;

pub struct DiffView<'a> {
    pub before: &'a Cluster,
    pub after: &'a Cluster,
}

impl<'a> View<'a> for DiffView<'a> {
    fn page(&self) -> Page {
        page(self.before, self.after)
    }

    fn rows(&self) -> Option<Rows<'a>> {
        Some(rows(self.before, self.after))
    }

    fn json(&self) -> Value {
        json!({})
    }

    fn unsure(&self) -> Unsure {
        Unsure::default()
    }
}

/// The cluster's own word for a kind of entry, such as `host` for `node`.
pub fn noun(cluster: &Cluster, kind: &'static str) -> &'static str {
    let terms = cluster.terms();
    match kind {
        "cluster" => terms.cluster,
        "node" => terms.node,
        "domain" => terms.domain,
        "group" => terms.group,
        "job" => cluster.words().job,
        "consumer" => cluster.words().consumer,
        other => other,
    }
}

/// The word for one entry, which depends on the entry if it is a VM or a service of several.
pub fn noun_of([before, after]: [&Cluster; 2], kind: &'static str, name: &str) -> &'static str {
    match after.domains.named(name).or(before.domains.named(name)) {
        Some(domain) if kind == "domain" => vms::noun(after, &domain.spec),
        Some(_) | None => noun(after, kind),
    }
}

fn columns<'a>(before: &Cluster, after: &Cluster) -> Columns<'a, Difference> {
    let (before, after, terms) = (before.clone(), after.clone(), after.terms());
    let mut columns = Columns::<Difference>::new();
    columns.add("name", |row| json!(row.name)).shown_at(2, left("name"));
    columns
        .add("kind", |row| json!(row.kind))
        .shown_at(1, left("what"))
        .with_text(move |row| noun_of([&before, &after], row.kind, &row.name).to_owned());
    columns.add("change", |row| json!(row.change.word()));
    columns
        .add("message", |row| json!(row.describe(None)))
        .shown_at(3, left("change"))
        .with_text(move |row| row.describe(Some(terms)));
    columns
}

pub fn rows<'a>(before: &Cluster, after: &Cluster) -> Rows<'a> {
    columns(before, after).rows(differences(before, after))
}

pub fn page(before: &Cluster, after: &Cluster) -> Page {
    let all = differences(before, after);
    let left_out = all.len().saturating_sub(MAX_ROWS) as u64;
    let mut page = Page::of_table(
        columns(before, after).rows(all).table_of_first(MAX_ROWS),
        "Nothing has changed.",
    );
    if left_out > 0 {
        let more = thousands(left_out);
        page.add_line(
            Tone::Muted,
            format!("and {more} more, which `diff` lists with --json or --csv"),
        );
    }
    page
}

keywords!(ChangeKind { Added = "added", Removed = "removed", Changed = "changed" });

/// One node, job or other thing that was added, removed or changed.
pub struct Difference {
    pub kind: &'static str,
    pub name: Name,
    pub change: ChangeKind,
    pub fields: Vec<FieldChange>,
}

/// One changed field. An empty string means that the field is not set.
pub struct FieldChange {
    pub key: &'static str,
    old: String,
    new: String,
}

impl Difference {
    /// For example `added; state up`, or `replicas 2 → 3`. JSON has no `terms`.
    fn describe(&self, terms: Option<&Terms>) -> String {
        let or_none = |value: &str| if value.is_empty() { "none" } else { value }.to_owned();
        let mut parts = Vec::new();
        if self.change != ChangeKind::Changed {
            parts.push(self.change.word().to_owned());
        }
        for FieldChange { key, old, new } in &self.fields {
            let key = terms.map_or((*key).into(), |terms| terms.translate(key));
            parts.push(if self.change == ChangeKind::Added {
                format!("{key} {new}")
            } else {
                format!("{key} {} → {}", or_none(old), or_none(new))
            });
        }
        parts.join("; ")
    }
}

/// Keys with their values as text.
type Fields = Vec<(&'static str, String)>;

/// One version of a thing, as text that can be compared.
struct Description {
    name: Name,
    /// The thing's present state. Only these fields are listed for a thing that is new.
    state: Fields,
    /// The keys of its specification.
    keys: Fields,
}

/// The keys of a specification, except those that a description's state already covers.
fn spec_fields<S: Spec>(keys: Keys<S::Options>, spec: &S) -> Fields {
    let stated = keys::stated(keys, &spec.options()).into_iter();
    let wanted = stated.filter(|(key, _)| !["state", "nodes", "clock"].contains(key));
    wanted.map(|(key, value)| (key, value.typed())).collect()
}

/// Collects the differences between two clusters.
struct Differences<'a> {
    before: &'a Cluster,
    after: &'a Cluster,
    found: Vec<Difference>,
}

fn differences(before: &Cluster, after: &Cluster) -> Vec<Difference> {
    describe_all(before, after, &diff(before, after))
}

/// The differences in everything but the nodes, domains and jobs, and the load that follows from
/// those.
pub fn beyond_nodes_and_work(before: &Cluster, after: &Cluster) -> Vec<Difference> {
    let mut changed =
        Diff { nodes: Vec::new(), domains: Vec::new(), jobs: Vec::new(), ..diff(before, after) };
    changed.consumers.retain(|(old, new)| old.map(|it| &it.spec) != new.map(|it| &it.spec));
    changed.quotas.retain(|(old, new)| old.map(|it| &it.spec) != new.map(|it| &it.spec));
    describe_all(before, after, &changed)
}

fn describe_all(before: &Cluster, after: &Cluster, changed: &Diff<'_>) -> Vec<Difference> {
    let mut all = Differences { before, after, found: Vec::new() };
    all.add("cluster", Some(describe_settings(before)), Some(describe_settings(after)));
    all.add_pairs("node", &changed.nodes, describe_node);
    all.add_pairs("domain", &changed.domains, describe_domain);
    all.add_pairs("job", &changed.jobs, describe_job);
    all.add_pairs("consumer", &changed.consumers, describe_consumer);
    all.add_pairs("quota", &changed.quotas, describe_quota);
    all.add_catalog();
    all.add_groups();
    all.add_pairs("profile", &changed.profiles, |_, profile| Description {
        name: profile.name.clone(),
        state: Vec::new(),
        keys: spec_fields(keys::PROFILE, &profile.spec),
    });
    all.found
}

impl Differences<'_> {
    /// Records how two versions of a thing differ. `None` means that the thing does not exist.
    fn add(&mut self, kind: &'static str, old: Option<Description>, new: Option<Description>) {
        let mut fields = Vec::new();
        let (name, change) = match (old, new) {
            (None, None) => return,
            (Some(old), None) => (old.name, ChangeKind::Removed),
            (None, Some(added)) => {
                for (key, new) in added.state {
                    if !new.is_empty() && new != "0" {
                        fields.push(FieldChange { key, old: String::new(), new });
                    }
                }
                (added.name, ChangeKind::Added)
            }
            (Some(old_version), Some(new_version)) => {
                let old_fields = old_version.state.into_iter().chain(old_version.keys);
                let new_fields = new_version.state.into_iter().chain(new_version.keys);
                for ((key, old), (_, new)) in old_fields.zip(new_fields) {
                    if old != new {
                        fields.push(FieldChange { key, old, new });
                    }
                }
                if fields.is_empty() {
                    return;
                }
                (new_version.name, ChangeKind::Changed)
            }
        };
        self.found.push(Difference { kind, name, change, fields });
    }

    fn add_pairs<T>(
        &mut self,
        kind: &'static str,
        pairs: &[Pair<'_, T>],
        describe: fn(&Cluster, &T) -> Description,
    ) {
        for (old, new) in pairs {
            let old = old.map(|old| describe(self.before, old));
            let new = new.map(|new| describe(self.after, new));
            self.add(kind, old, new);
        }
    }

    /// The catalog holds budgets, reservations, machines, partitions and the like.
    fn add_catalog(&mut self) {
        let entries = |cluster: &Cluster| -> IndexMap<_, _> {
            let stated = cluster.catalog.all_entries().map(|(name, catalog_entry)| {
                let (kind, fields) = catalog::stated(&catalog_entry);
                ((kind, name.clone()), fields.into_iter().collect::<IndexMap<_, _>>())
            });
            stated.collect()
        };
        if Arc::ptr_eq(&self.before.catalog, &self.after.catalog) {
            return;
        }
        let mut before = entries(self.before);
        for (id, new_fields) in entries(self.after) {
            let earlier = before.swap_remove(&id);
            if earlier.as_ref() == Some(&new_fields) {
                continue;
            }
            let change = if earlier.is_some() { ChangeKind::Changed } else { ChangeKind::Added };
            let old_fields = earlier.unwrap_or_default();
            let keys: IndexSet<_> = new_fields.keys().chain(old_fields.keys()).copied().collect();
            let mut fields = Vec::new();
            for key in keys {
                let [old, new] = [&old_fields, &new_fields]
                    .map(|fields| fields.get(key).map(Raw::typed).unwrap_or_default());
                if old != new {
                    fields.push(FieldChange { key, old, new });
                }
            }
            let (kind, name) = id;
            self.found.push(Difference { kind, name, change, fields });
        }
        let removed: BTreeSet<_> = before.into_keys().collect();
        for (kind, name) in removed {
            let change = ChangeKind::Removed;
            self.found.push(Difference { kind, name, change, fields: Vec::new() });
        }
    }

    /// A group exists as long as it has nodes, so a new group is compared with the default
    /// settings.
    fn add_groups(&mut self) {
        for (name, group) in &self.after.groups {
            let describe = |spec: &GroupSpec| Description {
                name: name.clone(),
                state: Vec::new(),
                keys: spec_fields(keys::GROUP, spec),
            };
            let old =
                self.before.groups.get(name).map(|group| group.spec.clone()).unwrap_or_default();
            self.add("group", Some(describe(&old)), Some(describe(&group.spec)));
        }
    }
}

fn describe_settings(cluster: &Cluster) -> Description {
    let settings = &*cluster.settings;
    Description {
        name: settings.name.clone(),
        state: vec![("clock", date_and_time(settings.clock))],
        keys: [spec_fields(keys::CLUSTER, settings), spec_fields(keys::LIMITS, settings)].concat(),
    }
}

fn describe_node(_: &Cluster, node: &Node) -> Description {
    let used = |resource| amount(resource, node.used()[resource]);
    let state = vec![
        ("state", node.spec.state.word().to_owned()),
        ("memory used", used(Resource::Memory)),
        ("threads used", used(Resource::Threads)),
        ("slots used", used(Resource::Slots)),
        ("gpus used", used(Resource::Gpus)),
        ("storage used", used(Resource::Storage)),
        ("leaders", node.ledger.leaders.to_string()),
    ];
    Description { name: node.name.clone(), state, keys: spec_fields(keys::NODE, &*node.spec) }
}

fn describe_domain(cluster: &Cluster, domain: &Domain) -> Description {
    let health = states::domain_state_in(cluster.terms(), domain);
    let state =
        vec![("state", health.into()), ("nodes", truncated_list(host_names(cluster, domain), 12))];
    Description { name: domain.name.clone(), state, keys: spec_fields(keys::DOMAIN, &domain.spec) }
}

fn describe_job(cluster: &Cluster, job: &Job) -> Description {
    let nodes = cluster.jobs.id(&job.name).map(|id| states::job_nodes(cluster, id));
    let state = vec![
        ("running", thousands(job.running)),
        ("waiting", thousands(job.waiting())),
        ("nodes", nodes.unwrap_or_default()),
    ];
    Description { name: job.name.clone(), state, keys: spec_fields(keys::JOB, &job.spec) }
}

fn describe_consumer(cluster: &Cluster, consumer: &Consumer) -> Description {
    let id = cluster.consumer_id(&consumer.spec.group, &consumer.name);
    let share = id.and_then(|id| cluster.share(id));
    let allotment = share.map(|share| share.allotment).unwrap_or_default();
    let state = vec![
        ("allocated", thousands(allotment.allocated())),
        ("planned", thousands(allotment.planned_quota)),
        ("wants", thousands(allotment.demand)),
        ("lent", thousands(allotment.lend)),
        ("used", thousands(consumer.used)),
    ];
    Description {
        name: consumer.name.clone(),
        state,
        keys: spec_fields(keys::CONSUMER, &consumer.spec),
    }
}

fn describe_quota(cluster: &Cluster, quota: &Quota) -> Description {
    let state = vec![("used", quotas::usage(cluster, quota))];
    Description { name: quota.name.clone(), state, keys: spec_fields(keys::QUOTA, &quota.spec) }
}
