//! Builds a cluster from the entries of a [`Document`], and traces each error back to its position
//! in the file.

use std::collections::HashSet;

use crate::engine::commands::builder::ClusterBuilder;
use crate::engine::model::catalog::CatalogEntry;
use crate::engine::model::hostlist::HostList;
use crate::engine::model::limits;
use crate::engine::model::limits::Limit;
use crate::engine::model::node::NodeSpec;
use crate::engine::model::refusal::{Invalid, Kind};
use crate::engine::model::settings::{DEFAULT, Settings};
use crate::engine::model::shares::GroupSpec;
use crate::engine::model::shares::plan::PlanFault;
use crate::engine::model::spec::{Keyword, Spec};
use crate::engine::{CancelToken, Cluster, Name, Refusal};
use crate::file::diagnostics::Problems;
use crate::file::document::{Document, Entry, Spans};
use crate::file::migrate;
use crate::file::scenarios::{MAIN, ScenarioSpec, Stored};
use crate::language::terms::ALLOT_TERMS;
use crate::language::text::{printable, shown};
use crate::language::{catalog, faults};

/// Returns the file's `[[scenario]]` entries, and reports names that are repeated or reserved.
pub fn scenarios(document: &Document, problems: &mut Problems) -> Vec<Stored> {
    let mut scenarios = Vec::new();
    for entry in without_repeats(&document.scenarios, Kind::Scenario, problems) {
        if &*entry.name == MAIN {
            let message = format!(
                "the file's own cluster is the scenario `{MAIN}`; give this one another name"
            );
            problems.add(entry.spans.of("name"), message);
        }
        scenarios.push((entry.name.clone(), ScenarioSpec::default().with(&entry.options)));
    }
    scenarios
}

/// Builds the cluster. Returns `None` if there is any problem, including one that was found
/// earlier. `default_name` is used if the file states no name.
pub fn cluster(
    mut document: Document,
    default_name: &str,
    problems: &mut Problems,
    cancel: &CancelToken,
) -> Option<Cluster> {
    if !is_within_limits(&document, problems) {
        return None;
    }
    migrate::move_caveats_out_of_notes(&mut document);
    let settings = default_settings(default_name).with(&document.settings);
    let mut loader = Loader { builder: ClusterBuilder::new(settings, cancel), problems };
    let now = loader.builder.cluster().now();
    loader.add_templates_and_groups(&document);
    loader.add_quotas(&document);
    loader.add_catalog(std::mem::take(&mut document.catalog));
    loader.add_nodes(&document);
    loader.add_consumers(&document);

    // These entries are consumed one by one, since a large file has many.
    let Document { domains, jobs, state, .. } = document;
    for entry in domains {
        let builder = &mut loader.builder;
        let result = builder.cluster().domain_spec(&entry.options).and_then(|spec| {
            if !state.allows_threads(spec.threads) {
                builder.cluster().check_threads(&entry.name, &spec)?;
            }
            let timers = state.timers(&entry.name, &spec, now);
            builder.domain(&entry.name, spec, timers)
        });
        loader.check(result, Kind::Domain, &entry.name, &entry.spans);
    }
    for entry in jobs {
        let job = loader.builder.cluster().job_entry(&entry.options);
        let result = job.and_then(|job| {
            loader.builder.job(&entry.name, job, state.task_starts(&entry.name, now))
        });
        loader.check(result, Kind::Job, &entry.name, &entry.spans);
    }
    state.restore_bills_and_history(&mut loader.builder, now);
    if loader.problems.is_empty() { Some(loader.builder.finish()) } else { None }
}

fn default_settings(name: &str) -> Settings {
    // Making a name printable can make it three times as long.
    let name = printable(&name[..name.floor_char_boundary(limits::NAME_BYTES / 3)]);
    if name.trim().is_empty() {
        Settings::default()
    } else {
        Settings { name: name.as_ref().into(), ..Settings::default() }
    }
}

/// Checks how many nodes and tasks the host lists and counts stand for, before any is expanded.
fn is_within_limits(document: &Document, problems: &mut Problems) -> bool {
    let mut nodes = 0;
    for entry in &document.nodes {
        nodes += HostList::of_name(&entry.name).map_or(0, |list| list.count());
        if nodes > limits::NODES {
            problems.add(entry.spans.of("name"), faults::limit(Limit::Nodes));
            return false;
        }
    }
    let mut tasks = 0;
    for entry in &document.jobs {
        tasks += entry.options.count.unwrap_or(1);
        if tasks > limits::TASKS {
            problems.add(entry.spans.of("count"), faults::limit(Limit::Tasks));
            return false;
        }
    }
    true
}

/// Returns the first entry with each name, and reports the later ones.
fn without_repeats<'a, O>(
    entries: &'a [Entry<O>],
    kind: Kind,
    problems: &mut Problems,
) -> Vec<&'a Entry<O>> {
    let mut names = HashSet::new();
    let mut firsts = Vec::new();
    for entry in entries {
        if names.insert(&entry.name) {
            firsts.push(entry);
        } else {
            problems.add(entry.spans.of("name"), faults::exists(&ALLOT_TERMS, kind, &entry.name));
        }
    }
    firsts
}

/// Adds entries to a cluster, and collects the problems with them.
struct Loader<'a> {
    builder: ClusterBuilder<'a>,
    problems: &'a mut Problems,
}

impl Loader<'_> {
    /// If the engine refused an entry, reports the refusal at the key that caused it.
    fn check(&mut self, result: Result<(), Refusal>, kind: Kind, name: &Name, spans: &Spans) {
        let Err(refusal) = result else { return };
        let cluster = self.builder.cluster();
        self.problems.add_with(spans.of(offending_key(&refusal)), &|| {
            let cause = match &refusal {
                Refusal::Exists { kind, name } => return faults::exists(&ALLOT_TERMS, *kind, name),
                Refusal::NotFound { kind, name } => {
                    faults::not_found(cluster, &ALLOT_TERMS, *kind, name)
                }
                Refusal::TooFewThreads { threads, minimum, .. } => {
                    faults::too_few_threads(&ALLOT_TERMS, *threads, *minimum)
                }
                Refusal::Plan(plan_error) => faults::plan(plan_error),
                Refusal::Invalid(invalid) => faults::invalid(&ALLOT_TERMS, invalid),
                other => other.code().to_owned(),
            };
            format!("{} {}: {cause}", kind.word(), shown(name))
        });
    }

    fn add_templates_and_groups(&mut self, document: &Document) {
        for entry in without_repeats(&document.profiles, Kind::Profile, self.problems) {
            self.builder.profile(&entry.name, &entry.options);
        }
        for entry in without_repeats(&document.shapes, Kind::Shape, self.problems) {
            self.builder.shape(&entry.name, &entry.options);
        }
        for entry in without_repeats(&document.groups, Kind::Group, self.problems) {
            self.builder.group(&entry.name, GroupSpec::default().with(&entry.options));
        }
    }

    fn add_quotas(&mut self, document: &Document) {
        for entry in &document.quotas {
            let result = self.builder.quota(&entry.name, &entry.options);
            self.check(result, Kind::Quota, &entry.name, &entry.spans);
        }
    }

    fn add_catalog(&mut self, entries: Vec<Entry<CatalogEntry>>) {
        for Entry { name, options: catalog_entry, spans } in entries {
            if matches!(&catalog_entry, CatalogEntry::Machine(spec) if spec.cores == 0 || spec.memory == 0)
            {
                self.problems.add(
                    spans.of("name"),
                    format!("machine {} needs `cores` and `memory`", shown(&name)),
                );
            }
            let is_new = self.builder.add_catalog_entry(&name, catalog_entry.clone());
            if !is_new {
                let (kind, _) = catalog::stated(&catalog_entry);
                self.problems
                    .add(spans.of("name"), format!("there is already a {kind} {}", shown(&name)));
            }
        }
    }

    fn add_nodes(&mut self, document: &Document) {
        for Entry { name, options, spans } in &document.nodes {
            for required in ["cores", "memory"] {
                if !spans.has(required) {
                    self.problems
                        .add(spans.of("name"), format!("node {} needs `{required}`", shown(name)));
                }
            }
            let result = self.builder.nodes(name, NodeSpec::default().with(options).into());
            self.check(result, Kind::Node, name, spans);
        }
    }

    /// Adds the consumers, and then checks each group's share plan as a whole.
    fn add_consumers(&mut self, document: &Document) {
        for entry in &document.consumers {
            let result = self.builder.consumer(&entry.name, &entry.options);
            self.check(result, Kind::Consumer, &entry.name, &entry.spans);
        }
        for (group, plan_error) in self.builder.plan_faults() {
            let key = match &plan_error {
                PlanFault::BelowChildren { key, .. } => key,
                PlanFault::ReserveAboveOwn { .. } => "hybrid_reserve",
                PlanFault::NotALeaf { .. } => "demand",
                _ => "own",
            };
            let spans =
                spans_of_consumer(document, &group, plan_error.consumer().map_or("", |name| name));
            self.problems.add(
                spans.map(|spans| spans.of(key)).unwrap_or_default(),
                faults::plan(&plan_error),
            );
        }
    }
}

/// Finds a consumer's entry. A consumer that has no entry of its own is found by its first child.
fn spans_of_consumer<'a>(document: &'a Document, group: &str, name: &str) -> Option<&'a Spans> {
    let in_group = || {
        document
            .consumers
            .iter()
            .filter(|entry| entry.options.group.as_deref().unwrap_or(DEFAULT) == group)
    };
    let child_prefix = format!("{name}/");
    let own = in_group().find(|entry| &*entry.name == name);
    let entry = own.or_else(|| in_group().find(|entry| entry.name.starts_with(&child_prefix)))?;
    Some(&entry.spans)
}

/// The key that the user should look at to correct a refused entry.
fn offending_key(refusal: &Refusal) -> &'static str {
    match refusal {
        Refusal::NotFound { kind: Kind::Node, .. } | Refusal::Invalid(Invalid::Pins(_)) => "nodes",
        Refusal::NotFound { kind, .. } => kind.word(),
        Refusal::TooFewThreads { .. } => "threads",
        Refusal::Invalid(Invalid::NoTasks) => "count",
        Refusal::Invalid(Invalid::NotForPods { key }) => key,
        Refusal::Plan(_) => "consumer",
        _ => "name",
    }
}
