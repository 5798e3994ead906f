//! A Kubernetes manifest as the `apply` command takes it, with its objects in allot's own terms.

use std::sync::Arc;

use crate::engine::Name;
use crate::engine::model::catalog::CatalogEntry;
use crate::engine::model::job::spec::{JobOptions, JobSpec};
use crate::engine::model::kubernetes::autoscalers::AutoscalerSpec;
use crate::engine::model::kubernetes::objects::OtherObjectsSpec;
use crate::engine::model::limits;
use crate::engine::model::node::NodeSpec;
use crate::engine::model::quota::QuotaSpec;
use crate::engine::model::spec::Spec;

/// A workload of a further copy of a manifest has this after its name, and then a number.
pub const COPY: &str = "~copy";

/// One object of a manifest.
#[derive(Clone, Debug, PartialEq)]
#[allow(clippy::large_enum_variant)]
pub enum Object {
    /// If the options state no count, a workload that already exists keeps its own.
    Workload(Box<JobOptions>),
    Node(Box<NodeSpec>),
    Quota(Box<QuotaSpec>),
    /// How many objects the manifest has in the namespace of this name, of the kinds that a quota
    /// counts and the model leaves out.
    Counted(OtherObjectsSpec),
    /// An object that belongs in the catalog, such as a budget or a claim.
    CatalogEntry(CatalogEntry),
    /// An object for which an operator may run pods that allot cannot know.
    CustomResource,
}

impl Object {
    /// Whether each copy of a manifest has its own copy of this object.
    fn is_copied(&self) -> bool {
        matches!(self, Self::Workload(options) if !JobSpec::default().with(options).follows_nodes())
    }
}

/// The objects of a manifest, once they are known.
#[derive(Clone, Debug, PartialEq)]
pub enum Contents {
    /// The objects are still in the file. The engine has no I/O, so its caller must read them.
    Unread,

    /// Each object, with its name.
    Objects(Arc<[(Name, Object)]>),
}

/// A file of Kubernetes objects, and the options that it is applied with.
#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    pub file: Name,
    /// The namespace of the objects that state none.
    pub namespace: Option<Name>,
    /// Counts of pods, by workload, that replace the counts in the file. The last one wins.
    pub replicas: Vec<(Name, u64)>,
    pub contents: Contents,
    /// The kinds of object in the file that allot ignores.
    pub ignored_object_kinds: Vec<Name>,
}

impl Manifest {
    /// The objects with their names. An unread manifest has none.
    pub fn objects(&self) -> &[(Name, Object)] {
        if let Contents::Objects(objects) = &self.contents { objects } else { &[] }
    }

    /// The workloads with their names, after `replicas` has replaced their counts.
    pub fn workloads(&self) -> impl Iterator<Item = (&Name, JobOptions)> {
        self.objects().iter().filter_map(|(name, object)| {
            let Object::Workload(options) = object else { return None };
            let count =
                self.replicas.iter().rfind(|(other, _)| other == name).map(|&(_, count)| count);
            Some((name, JobOptions { count: count.or(options.count), ..(**options).clone() }))
        })
    }

    /// The spec of each workload if it is new, with the count that the manifest's own autoscaler
    /// gives it.
    fn new_workloads(&self) -> impl Iterator<Item = (&Name, JobSpec)> {
        self.workloads().map(|(name, options)| {
            let mut spec = JobSpec::default().with(&options);
            let scales_it =
                |&(own, autoscaler): &(&Name, &AutoscalerSpec)| autoscaler.scales(own, name, &spec);
            if let Some((_, autoscaler)) = self.autoscalers().find(scales_it) {
                spec.count = autoscaler.bound(spec.count);
            }
            (name, spec)
        })
    }

    /// The autoscalers with their names.
    pub fn autoscalers(&self) -> impl Iterator<Item = (&Name, &AutoscalerSpec)> {
        self.objects().iter().filter_map(|(name, object)| match object {
            Object::CatalogEntry(CatalogEntry::Autoscaler(autoscaler)) => Some((name, autoscaler)),
            _ => None,
        })
    }

    /// One more copy of the manifest, whose workloads have new names. `number` counts from 0.
    ///
    /// Daemons and objects that are not workloads exist only once, so only copy 0 has them.
    /// Custom resources are in every copy, so that the answer for each is unsure.
    pub fn copy(&self, number: u64) -> Self {
        let is_kept = |(_, object): &&(Name, Object)| match object {
            Object::CustomResource => true,
            // An autoscaler would scale the original, and the copies have its counts already.
            Object::CatalogEntry(CatalogEntry::Autoscaler(_)) => false,
            _ => number == 0 && !object.is_copied(),
        };
        let mut objects: Vec<_> = self.objects().iter().filter(is_kept).cloned().collect();
        for (name, mut spec) in self.new_workloads() {
            if spec.follows_nodes() {
                continue;
            }
            // Numbered claims belong to the original's pods, so each copy needs other numbers.
            let offset = limits::TASKS + number * spec.count;
            spec.edit_workload(|workload| workload.first_ordinal += offset);
            let name = format!("{name}{COPY}{}", number + 1).into();
            objects.push((name, Object::Workload(spec.options().into())));
        }
        Self { replicas: Vec::new(), contents: Contents::Objects(objects.into()), ..self.clone() }
    }

    /// How many pods each copy keeps running.
    pub fn pods(&self) -> u64 {
        let stays =
            |spec: &JobSpec| !spec.follows_nodes() && !spec.runs_briefly() && !spec.is_paused();
        self.new_workloads().map(|(_, spec)| spec).filter(stays).map(|spec| spec.count).sum()
    }
}
