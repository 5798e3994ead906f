//! A manifest as the objects that `apply` creates or updates in one cluster.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexMap;

use crate::engine::caveats::Caveat;
use crate::engine::jobs::{JobOptions, JobSpec};
use crate::engine::settings::Spec;
use crate::engine::workloads::catalog::{Catalog, Fact};
use crate::engine::workloads::manifest::{Contents, Manifest, Object};
use crate::engine::workloads::{Controller, Stage};
use crate::engine::{CancelToken, Cluster, Name};
use crate::language::text::shown;
use crate::sources::kubernetes::api::Item;
use crate::sources::kubernetes::controllers::{REVISION_HASH, TEMPLATE_HASH};
use crate::sources::kubernetes::kinds::Kind;
use crate::sources::kubernetes::pod::Context;
use crate::sources::kubernetes::stream::Found;
use crate::sources::kubernetes::{catalog, controllers, objects, stream};
use crate::sources::label;

/// By kind and `namespace/name`. A later one replaces an earlier.
type Items = IndexMap<(Kind, String), Box<Item>>;

/// Labels of a namespace that ask a service mesh to add a container to each pod.
const INJECTING: [&str; 3] = ["istio-injection", "istio.io/rev", "kuma.io/sidecar-injection"];

fn read(
    origin: &str,
    text: &str,
    namespace: Option<&str>,
    items: &mut Items,
    passed_over: &mut BTreeSet<Name>,
) -> Result<(), String> {
    let (mut fault, mut has_objects) = (None, false);
    let mut add = |kind, mut item: Box<Item>| {
        let metadata = &mut item.metadata;
        if metadata.name.is_empty() {
            metadata.name = metadata.generate_name.trim_end_matches('-').to_owned();
        }
        if let Some(namespace) = namespace.filter(|_| metadata.namespace.is_empty()) {
            metadata.namespace = namespace.to_owned();
        }
        items.insert((kind, metadata.path()), item);
    };
    let read = stream::objects(text.as_bytes(), 0, &CancelToken::default(), |found| {
        has_objects |= !matches!(&found, Found::Other(Some(item)) if item.kind.is_empty());
        match found {
            Found::Object(kind, item) => add(kind, item),
            // To pass over another controller's replicas would be to say that they fit.
            Found::Other(Some(item))
                if item.spec.replicas.is_some()
                    && controllers::template(Kind::ReplicaSet, &item).is_some() =>
            {
                add(Kind::ReplicaSet, item)
            }
            Found::Unreadable(kind, header, cause) => {
                _ = fault.get_or_insert(objects::fault(kind, &header.metadata.name, &cause))
            }
            Found::Other(Some(item)) if !item.kind.is_empty() => {
                _ = passed_over.insert(label(&item.kind))
            }
            Found::Other(_) | Found::List(_) => {}
        }
    });
    let empty = (!has_objects).then(|| "it has no Kubernetes object".to_owned());
    read.err().or(fault).or(empty).map_or(Ok(()), |error| Err(format!("{origin}: {error}")))
}

/// The name that the workload has, or would have beside one of another kind.
fn name_in(
    cluster: &Cluster,
    path: &str,
    controller: Controller,
    taken: &[(Name, Object)],
) -> Name {
    let names = [path.to_owned()]
        .into_iter()
        .chain((2..).map(|number| format!("{path}~{number}")))
        .map(|name| label(&name));
    let is_its = |job: &crate::engine::jobs::Job| {
        (job.spec.controller(), job.spec.stage()) == (Some(controller), Stage::Current)
    };
    let is_taken = |name: &Name| {
        taken.iter().any(|(other, object)| other == name && matches!(object, Object::Workload(_)))
    };
    names
        .take(1000)
        .find(|name| cluster.jobs.named(name).is_none_or(is_its) && !is_taken(name))
        .unwrap_or_else(|| label(path))
}

fn workload(kind: Kind, item: &Item, context: Context<'_>) -> Result<JobSpec, String> {
    let (namespace, controller) = (item.metadata.namespace(), controllers::controller(&item.kind));
    let mut template = controllers::template(kind, item).ok_or("its pod has no containers")?;
    if let Some(path) =
        item.spec.template.as_ref().and_then(|template| template.misplaced_size.as_ref())
    {
        return Err(format!(
            "a container has {}, which belongs under `resources.requests` or `resources.limits`",
            shown(path)
        ));
    }
    let hash = match kind {
        Kind::Deployment => Some(TEMPLATE_HASH),
        Kind::StatefulSet | Kind::DaemonSet => Some(REVISION_HASH),
        _ => None,
    };
    template.metadata.labels.extend(
        hash.map(str::to_owned)
            .zip(controllers::revision(item).map(|revision| revision[..10].to_owned())),
    );
    if kind == Kind::Job {
        template.metadata.labels.extend(
            ["job-name", "batch.kubernetes.io/job-name"]
                .map(|key| (key.to_owned(), item.metadata.name.clone())),
        );
    }
    let has_runtime_class = !template.spec.runtime_class_name.is_empty();
    let mut job = context.created(namespace, controller, template)?;
    controllers::keep_by(&mut job, controller);
    controllers::describe(&mut job, kind, item)?;
    let known = context.catalog.namespaces.get(namespace);
    let is_injecting = known.is_some_and(|it| {
        INJECTING.iter().any(|key| it.labels.get(*key).is_some_and(|value| &**value != "disabled"))
    });
    let points = [
        (has_runtime_class, Caveat::RuntimeClass),
        (is_injecting, Caveat::Injected),
        (controller == Controller::Other, Caveat::Other),
        (known.is_none() && !context.catalog.namespaces.is_empty(), Caveat::NoNamespace),
    ];
    Arc::make_mut(&mut job.work)
        .unmodelled
        .extend(points.into_iter().filter(|&(applies, _)| applies).map(|(_, caveat)| caveat));
    Ok(job)
}

/// What the cluster has learned of a class stays, since a manifest does not say it.
fn with_learned(mut object: Object, name: &Name, catalog: &Catalog) -> Object {
    if let (Object::Fact(Fact::StorageClass(class)), Some(old)) =
        (&mut object, catalog.storage_classes.get(name))
    {
        class.over.clone_from(&old.over);
    }
    object
}

/// The manifest with its contents. `texts` are its files, each with its name.
pub fn objects(
    texts: &[(String, String)],
    cluster: &Cluster,
    manifest: &Manifest,
) -> Result<Manifest, String> {
    let (namespace, mut passed_over) = (manifest.namespace.as_deref(), BTreeSet::new());
    let (mut items, mut catalog, mut all) = (Items::new(), (*cluster.catalog).clone(), Vec::new());
    texts.iter().try_for_each(|(origin, text)| {
        read(origin, text, namespace, &mut items, &mut passed_over)
    })?;
    if let Some(((kind, _), _)) = items.iter().find(|(_, item)| item.metadata.name.is_empty()) {
        return Err(format!("a {} has no name", kind.name()));
    }
    for kind in catalog::KINDS.into_iter().chain([Kind::Node]) {
        for item in items.iter().filter(|((own, _), _)| *own == kind).map(|(_, item)| item) {
            let Some((name, object)) = objects::object(kind, item, &catalog)? else { continue };
            let object = with_learned(object, &name, &catalog);
            match &object {
                Object::Fact(fact) if !catalog.has_bound(&name, fact) => {
                    _ = catalog.insert(name.clone(), fact.clone())
                }
                Object::Node(spec)
                    if spec.cores == 0 || spec.memory == 0 || spec.slots == Some(0) =>
                {
                    return Err(objects::fault(
                        kind,
                        &name,
                        "it needs cpu, memory and pods under status.allocatable",
                    ));
                }
                Object::Fact(_) | Object::Node(_) | Object::Quota(_) | Object::Workload(_) => {}
            }
            all.push((name, object));
        }
    }
    let context = Context { catalog: &catalog, unread: &cluster.settings.unmodelled };
    for (&(kind, ref path), item) in
        items.iter().filter(|((kind, _), _)| *kind != Kind::Node && !catalog::KINDS.contains(kind))
    {
        let fault = |cause: String| objects::fault(kind, path, &cause);
        let claims = controllers::claim_templates(item, context).map_err(fault)?;
        all.extend(
            claims.into_iter().map(|(name, claim)| (name, Object::Fact(Fact::Claim(claim)))),
        );
        let (job, count) = (
            workload(kind, item, context).map_err(fault)?,
            controllers::wanted(kind, item).map_err(fault)?,
        );
        let name = name_in(cluster, path, controllers::controller(&item.kind), &all);
        all.push((
            name,
            Object::Workload(JobOptions { count, ..job.beyond(&JobSpec::default()) }.into()),
        ));
    }
    Ok(Manifest {
        contents: Contents::Objects(all.into()),
        passed_over: passed_over.into_iter().collect(),
        ..manifest.clone()
    })
}
