//! A Kubernetes manifest as the `apply` command takes it, with its objects in allot's own terms.

use std::sync::Arc;

use crate::engine::Name;
use crate::engine::model::catalog::CatalogEntry;
use crate::engine::model::job::spec::{JobOptions, JobSpec};
use crate::engine::model::limits;
use crate::engine::model::node::NodeSpec;
use crate::engine::model::quota::QuotaSpec;
use crate::engine::model::spec::Spec;

/// One object of a manifest.
#[derive(Clone, Debug, PartialEq)]
#[allow(clippy::large_enum_variant)]
pub enum Object {
    /// If the options state no count, a workload that already exists keeps its own.
    Workload(Box<JobOptions>),
    Node(Box<NodeSpec>),
    Quota(Box<QuotaSpec>),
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

    /// One more copy of the manifest, whose workloads have new names. `number` counts from 0.
    ///
    /// Daemons and objects that are not workloads exist only once, so only copy 0 has them.
    /// Custom resources are in every copy, so that the answer for each is unsure.
    pub fn copy(&self, number: u64) -> Self {
        let is_kept = |(_, object): &&(Name, Object)| {
            matches!(object, Object::CustomResource) || (number == 0 && !object.is_copied())
        };
        let mut objects: Vec<_> = self.objects().iter().filter(is_kept).cloned().collect();
        for (name, options) in self.workloads() {
            let mut spec = JobSpec::default().with(&options);
            if spec.follows_nodes() {
                continue;
            }
            // Numbered claims belong to the original's pods, so each copy needs other numbers.
            let offset = limits::TASKS + number * spec.count;
            spec.edit_workload(|workload| workload.first_ordinal += offset);
            let name = format!("{name}~copy{}", number + 1).into();
            objects.push((name, Object::Workload(spec.options().into())));
        }
        Self { replicas: Vec::new(), contents: Contents::Objects(objects.into()), ..self.clone() }
    }

    /// How many pods the workloads have, apart from the pods of daemons.
    pub fn pods(&self) -> u64 {
        let specs = self.workloads().map(|(_, options)| JobSpec::default().with(&options));
        specs.filter(|spec| !spec.follows_nodes()).map(|spec| spec.count).sum()
    }
}
