//! Finds the template from which a paused Deployment makes its pods. A template that it was given
//! during the pause has no ReplicaSet, and is not used until the Deployment is resumed.

use std::sync::Arc;

use crate::engine::model::kubernetes::TEMPLATE_HASH;
use crate::sources::kubernetes::api::Item;
use crate::sources::kubernetes::controllers;
use crate::sources::kubernetes::dump::Dump;
use crate::sources::kubernetes::kinds::Kind;

/// The ReplicaSets that have replicas, of the Deployment with this `namespace/name`.
fn replica_sets<'a>(dump: &'a Dump, deployment: &'a str) -> impl Iterator<Item = &'a Item> {
    let name = deployment.split_once('/').map_or(deployment, |(_namespace, name)| name);
    // A Deployment names its ReplicaSets `NAME-HASH`.
    dump.objects
        .range(
            (Kind::ReplicaSet, format!("{deployment}-"))
                ..(Kind::ReplicaSet, format!("{deployment}.")),
        )
        .map(|(_, item)| &**item)
        .filter(move |item| item.metadata.controller().is_some_and(|owner| owner.name == name))
}

pub fn newest_replica_set<'a>(dump: &'a Dump, deployment: &'a str) -> Option<&'a Item> {
    replica_sets(dump, deployment).max_by_key(|item| &item.metadata.creation_timestamp)
}

/// Gives each paused Deployment whose own template is not in use that of its newest ReplicaSet.
pub fn restore_templates(dump: &mut Dump) {
    let mut restored = Vec::new();
    for (path, item) in dump.objects_of(Kind::Deployment).filter(|(_, item)| item.spec.paused) {
        let revision = controllers::revision(item);
        let is_in_use = replica_sets(dump, path).any(|set| controllers::revision(set) == revision);
        if !is_in_use
            && let Some(newest) = newest_replica_set(dump, path)
            && let Some(mut template) = newest.spec.template.clone()
        {
            template.pod.metadata.labels.remove(TEMPLATE_HASH);
            restored.push((path.clone(), template));
        }
    }
    for (path, template) in restored {
        if let Some(deployment) = dump.objects.get_mut(&(Kind::Deployment, path)) {
            Arc::make_mut(deployment).spec.template = Some(template);
        }
    }
}
