//! Translates a manifest into the objects that `apply` creates or updates in one cluster.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;

use crate::engine::model::catalog::{Catalog, CatalogEntry};
use crate::engine::model::caveats::Caveat;
use crate::engine::model::job::Job;
use crate::engine::model::job::spec::{JobOptions, JobSpec};
use crate::engine::model::kubernetes::manifest::{Contents, Manifest, Object};
use crate::engine::model::kubernetes::security::Breach;
use crate::engine::model::kubernetes::{Controller, REVISION_HASH, Stage, TEMPLATE_HASH};
use crate::engine::model::spec::Spec;
use crate::engine::{Cluster, Name};
use crate::sources::caveats::applicable;
use crate::sources::kubernetes::api::{Header, Item, Metadata, Template};
use crate::sources::kubernetes::controllers::controller_of_kind;
use crate::sources::kubernetes::error::{FieldError, InvalidObject, KubernetesError};
use crate::sources::kubernetes::hooks::{self, Release};
use crate::sources::kubernetes::kinds::Kind;
use crate::sources::kubernetes::object_counts::CountedObjects;
use crate::sources::kubernetes::pod::PodContext;
use crate::sources::kubernetes::stream::{OtherObject, Parsed};
use crate::sources::kubernetes::{
    batch, catalog, controllers, custom_resources, object_counts, objects, runtime_classes, stream,
};
use crate::sources::names::to_name;

/// The labels by which a namespace asks a service mesh to add a container to each of its pods.
const INJECTION_LABELS: [&str; 3] =
    ["istio-injection", "istio.io/rev", "kuma.io/sidecar-injection"];

/// One file of a manifest.
pub struct ManifestFile {
    /// The file's name in errors.
    pub origin: String,
    pub text: String,
}

/// The objects that the files of a manifest hold.
#[derive(Default)]
struct Items<'a> {
    /// The namespace of the objects that state none.
    default_namespace: Option<&'a str>,
    /// By kind and `namespace/name`. A later object replaces an earlier one.
    items: IndexMap<(Kind, String), Box<Item>>,
    /// The Helm hooks, of which only those that run join `items`.
    hooks: Vec<(Kind, Box<Item>)>,
    /// The kinds of the objects that were skipped because allot does not read them.
    skipped_kinds: BTreeSet<Name>,
    counted: CountedObjects,
    /// The skipped objects for which an operator may run pods, as `Kind/name`.
    custom_resources: BTreeSet<Name>,
}

impl Items<'_> {
    fn insert(&mut self, kind: Kind, mut item: Box<Item>) {
        let metadata = &mut item.metadata;
        if metadata.name.is_empty() {
            metadata.name = metadata.generate_name.trim_end_matches('-').to_owned();
        }
        if metadata.namespace.is_empty() {
            metadata.namespace = self.default_namespace.unwrap_or_default().to_owned();
        }
        batch::unwrap_job_template(&mut item);
        if hooks::is_hook(&item) {
            self.hooks.push((kind, item));
        } else {
            self.items.insert((kind, item.metadata.path()), item);
        }
    }

    /// Adds the hooks that Helm would run. The manifest is an upgrade if the cluster already has
    /// one of its workloads.
    fn add_hooks(&mut self, cluster: &Cluster) -> Release {
        let exists = |((_, path), item): (&(Kind, String), &Item)| {
            let has_pods = item.spec.template.is_some() || !item.spec.containers.is_empty();
            let name = || job_name(cluster, path, controller_of_kind(&item.kind), &[]);
            has_pods && cluster.jobs.id(&name()).is_some()
        };
        let mut items = self.items.iter().map(|(key, item)| (key, &**item));
        let is_upgrade = !self.hooks.is_empty() && items.any(exists);
        let release = if is_upgrade { Release::Upgrade } else { Release::Install };
        for (kind, item) in std::mem::take(&mut self.hooks) {
            if release.runs(&item).is_some() {
                self.items.insert((kind, item.metadata.path()), item);
            } else {
                let skipped = format!(
                    "{} (a Helm hook that an {} does not run)",
                    kind.name(),
                    release.word()
                );
                self.skipped_kinds.insert(skipped.into());
            }
        }
        release
    }

    /// Takes an object of a kind that allot does not know. If it has replicas of a pod, it is read
    /// as a ReplicaSet, because skipping it would say that those pods fit.
    fn insert_other(&mut self, OtherObject { header, fields, item }: OtherObject) {
        if let Some(item) = item
            && item.spec.replicas.is_some()
            && controllers::template(Kind::ReplicaSet, &item).is_some()
        {
            return self.insert(Kind::ReplicaSet, item);
        }
        let Header { api_version, kind, metadata } = header;
        if kind.is_empty() {
            return;
        }
        self.skipped_kinds.insert(to_name(&kind));
        if custom_resources::may_run_pods(&api_version, &kind, &fields) {
            let prefix = fields["metadata"]["generateName"].as_str().unwrap_or("");
            let name = if metadata.name.is_empty() {
                prefix.trim_end_matches('-')
            } else {
                &metadata.name
            };
            self.custom_resources.insert(to_name(&format!("{kind}/{name}")));
        }
    }

    /// Counts an object of any kind, since a quota may.
    fn count(&mut self, parsed: &Parsed) {
        let (api_version, kind, namespace, name, spec) = match parsed {
            Parsed::Object(kind, item) => {
                let Metadata { namespace, name, .. } = &item.metadata;
                (&item.api_version, kind.name(), namespace, name, &Value::Null)
            }
            Parsed::OtherKind(other) => {
                let Header { api_version, kind, metadata } = &other.header;
                (api_version, &**kind, &metadata.namespace, &metadata.name, &other.fields["spec"])
            }
            Parsed::Invalid(..) | Parsed::EndOfList(_) => return,
        };
        let namespace = if namespace.is_empty() {
            self.default_namespace.unwrap_or("default")
        } else {
            namespace
        };
        self.counted.add(api_version, kind, (namespace, name), spec);
    }

    fn read(
        &mut self,
        ManifestFile { origin, text }: &ManifestFile,
    ) -> Result<(), KubernetesError> {
        let mut first_invalid = None;
        let mut has_objects = false;
        let handle = &mut |parsed| {
            has_objects |=
                !matches!(&parsed, Parsed::OtherKind(other) if other.header.kind.is_empty());
            self.count(&parsed);
            match parsed {
                Parsed::Object(kind, item) => self.insert(kind, item),
                // Skipping a misspelt workload would say that the manifest fits.
                Parsed::OtherKind(other) => {
                    let Header { api_version, kind, metadata } = &other.header;
                    match Kind::misspelt_as(api_version, kind) {
                        Some(meant) => {
                            let cause = FieldError::MisspeltKind(kind.clone());
                            first_invalid.get_or_insert(cause.of(meant, &metadata.name));
                        }
                        None => self.insert_other(*other),
                    }
                }
                Parsed::Invalid(kind, header, cause) => {
                    first_invalid.get_or_insert(cause.of(kind, &header.metadata.name));
                }
                Parsed::EndOfList(_) => {}
            }
        };
        stream::parse_text(&mut text.trim_start_matches('\u{feff}').as_bytes(), handle).map_err(
            |cause| KubernetesError::UnreadableManifest { origin: origin.clone(), cause },
        )?;
        if let Some(invalid) = first_invalid {
            return Err(KubernetesError::from(invalid).within(origin));
        }
        if !has_objects {
            return Err(KubernetesError::EmptyManifest { origin: origin.clone() });
        }
        Ok(())
    }
}

/// The name of the job that a workload of the manifest updates or creates. `earlier` are the
/// manifest's objects so far.
fn job_name(
    cluster: &Cluster,
    path: &str,
    controller: Controller,
    earlier: &[(Name, Object)],
) -> Name {
    let plain = to_name(path);
    let is_used_by_manifest = |name: &Name| {
        earlier.iter().any(|(other, object)| other == name && matches!(object, Object::Workload(_)))
    };
    // A workload's name has a suffix after `~` if a workload of another kind has the same path.
    let is_this_workload = |job: &&Job| {
        let suffix = job.name.strip_prefix(&*plain);
        suffix.is_some_and(|suffix| suffix.is_empty() || suffix.starts_with('~'))
            && job.spec.controller() == Some(controller)
            && job.spec.stage() == Stage::Current
            && !is_used_by_manifest(&job.name)
    };
    let existing =
        cluster.jobs.named(&plain).into_iter().chain(cluster.jobs.values()).find(is_this_workload);
    if let Some(job) = existing {
        return job.name.clone();
    }
    let mut name = plain.clone();
    let mut number = 1;
    while cluster.jobs.id(&name).is_some() || is_used_by_manifest(&name) {
        number += 1;
        name = format!("{plain}~{number}").into();
    }
    name
}

/// Adds the labels that a controller gives to each of its pods, since rules may select by them.
fn add_controller_labels(pod: &mut Template, kind: Kind, item: &Item) {
    let revision_label = match kind {
        Kind::Deployment => Some(TEMPLATE_HASH),
        Kind::StatefulSet | Kind::DaemonSet => Some(REVISION_HASH),
        _ => None,
    };
    let labels = &mut pod.metadata.labels;
    if let (Some(key), Some(revision)) = (revision_label, controllers::revision(item)) {
        labels.insert(key.to_owned(), revision[..10].to_owned());
    }
    if matches!(kind, Kind::Job | Kind::CronJob) {
        for key in ["job-name", "batch.kubernetes.io/job-name"] {
            labels.insert(key.to_owned(), item.metadata.name.clone());
        }
    }
}

/// The keys that a workload of the manifest states.
fn workload(
    kind: Kind,
    item: &Item,
    context: PodContext<'_>,
    release: Release,
) -> Result<JobOptions, FieldError> {
    let namespace = item.metadata.namespace();
    let controller = controller_of_kind(&item.kind);
    let mut pod = controllers::template(kind, item).ok_or(FieldError::NoContainers)?;
    if let Some(path) =
        item.spec.template.as_ref().and_then(|template| template.misplaced_size.clone())
    {
        return Err(FieldError::MisplacedSize { path });
    }
    add_controller_labels(&mut pod, kind, item);
    let has_unknown_runtime = runtime_classes::is_unknown(&pod.spec, context.catalog);
    let mut job = context.new_pod(namespace, controller, pod)?;
    controllers::add_update_strategy(&mut job, kind, item)?;
    // Helm waits for a Job or a Pod to end. A hook of any other kind stays.
    if matches!(kind, Kind::Job | Kind::Pod) {
        job.edit_workload(|workload| workload.hook = release.runs(item));
    }

    let namespaces = &context.catalog.namespaces;
    let asks_for_injection = namespaces.get(namespace).is_some_and(|namespace| {
        let mut values = INJECTION_LABELS.iter().filter_map(|key| namespace.labels.get(*key));
        values.any(|value| &**value != "disabled")
    });
    let may_be_forbidden = context.cluster_caveats.contains(&Caveat::Namespaces)
        && !namespaces.contains_key(namespace)
        && job.workload().is_some_and(|it| it.breaches.iter().any(Breach::is_below_baseline));
    Arc::make_mut(&mut job.work).unmodelled.extend(applicable(&[
        (may_be_forbidden, Caveat::PodSecurity),
        (has_unknown_runtime, Caveat::RuntimeClass),
        (asks_for_injection, Caveat::Injected),
        (controller == Controller::Other, Caveat::Other),
        (!namespaces.is_empty() && !namespaces.contains_key(namespace), Caveat::NoNamespace),
    ]));
    let count = controllers::desired_pods(kind, item)?;
    Ok(JobOptions { count, ..job.differences_from(&JobSpec::default()) })
}

/// Copies from the cluster's entry of the same name whatever applying a manifest leaves as it is.
fn keep_unstated(name: &Name, entry: &mut CatalogEntry, catalog: &Catalog) {
    match entry {
        CatalogEntry::StorageClass(class) => {
            let old = catalog.storage_classes.get(name);
            class.created = old.and_then(|old| old.created);
            // A class's topology was learned from its volumes.
            if let Some(old) = old {
                class.over.clone_from(&old.over);
            }
        }
        CatalogEntry::Namespace(namespace) => {
            for (key, value) in catalog.namespaces.get(name).iter().flat_map(|old| &old.labels) {
                namespace.labels.entry(key.clone()).or_insert_with(|| value.clone());
            }
        }
        CatalogEntry::Claim(claim) if claim.takes_default => {
            if let Some(old) = catalog.claims.get(name).filter(|old| old.class.is_some()) {
                claim.class.clone_from(&old.class);
            }
        }
        _ => {}
    }
}

/// Translates an object that is no workload. The entries of the catalog also go into `catalog`,
/// where the manifest's later objects find them.
fn other_object(
    kind: Kind,
    item: &Item,
    catalog: &mut Catalog,
) -> Result<Option<(Name, Object)>, InvalidObject> {
    let Some((name, mut object)) = objects::translate(kind, item, catalog)? else {
        return Ok(None);
    };
    match &mut object {
        Object::CatalogEntry(catalog_entry) => {
            keep_unstated(&name, catalog_entry, catalog);
            if !catalog.has_bound(&name, catalog_entry) {
                catalog.insert(name.clone(), catalog_entry.clone());
            }
        }
        Object::Node(spec) if spec.cores == 0 || spec.memory == 0 || spec.slots == Some(0) => {
            return Err(FieldError::NoAllocatable.of(kind, &name));
        }
        Object::Quota(quota) => quota.finished = object_counts::finished_pods(quota, catalog),
        Object::Node(_) | Object::Counted(_) | Object::Workload(_) | Object::CustomResource => {}
    }
    Ok(Some((name, object)))
}

/// Fills in the contents of a manifest from its files, for applying it to `cluster`.
pub fn read(
    files: &[ManifestFile],
    cluster: &Cluster,
    manifest: &Manifest,
) -> Result<Manifest, KubernetesError> {
    let default_namespace = manifest.namespace.as_deref().or(cluster.settings.namespace.as_deref());
    let mut found = Items { default_namespace, ..Items::default() };
    for file in files {
        found.read(file)?;
    }
    let release = found.add_hooks(cluster);
    let Items { items, skipped_kinds, counted, custom_resources, .. } = found;
    if let Some(((kind, _), _)) = items.iter().find(|(_, item)| item.metadata.name.is_empty()) {
        return Err(KubernetesError::UnnamedObject(*kind));
    }

    let mut catalog = (*cluster.catalog).clone();
    let mut objects = Vec::new();
    for kind in catalog::KINDS.into_iter().chain([Kind::Node]) {
        for (_, item) in items.iter().filter(|((other, _), _)| *other == kind) {
            objects.extend(other_object(kind, item, &mut catalog)?);
        }
    }
    let context = PodContext { catalog: &catalog, cluster_caveats: &cluster.settings.unmodelled };
    for (&(kind, ref path), item) in &items {
        if kind == Kind::Node || catalog::KINDS.contains(&kind) {
            continue;
        }
        let invalid = |cause: FieldError| cause.of(kind, path);
        for (name, claim) in controllers::claim_templates(item, &catalog).map_err(invalid)? {
            objects.push((name, Object::CatalogEntry(CatalogEntry::Claim(claim))));
        }
        let options = workload(kind, item, context, release).map_err(invalid)?;
        let name = job_name(cluster, path, controller_of_kind(&item.kind), &objects);
        objects.push((name, Object::Workload(options.into())));
    }
    objects.extend(custom_resources.into_iter().map(|name| (name, Object::CustomResource)));
    objects.extend(counted.capped(cluster, &objects));
    Ok(Manifest {
        contents: Contents::Objects(objects.into()),
        ignored_object_kinds: skipped_kinds.into_iter().collect(),
        ..manifest.clone()
    })
}
