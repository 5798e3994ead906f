//! The objects of a manifest, after it has been read.

use std::sync::Arc;

use crate::engine::model::catalog::CatalogEntry;
use crate::engine::model::job::spec::{JobOptions, JobSpec};
use crate::engine::model::limits;
use crate::engine::model::node::NodeSpec;
use crate::engine::model::quota::QuotaSpec;
use crate::engine::model::spec::Spec;
use crate::engine::model::units::Name;

#[derive(Clone, Debug, PartialEq)]
#[allow(clippy::large_enum_variant)]
pub enum Object {
    /// Without a count, one that exists keeps its own.
    Workload(Box<JobOptions>),
    Node(Box<NodeSpec>),
    Quota(Box<QuotaSpec>),
    Fact(CatalogEntry),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Contents {
    /// They are in the file, which the engine cannot read.
    Unread,

    Objects(Arc<[(Name, Object)]>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    pub file: Name,
    /// For objects that state none.
    pub namespace: Option<Name>,
    /// Counts that replace those of the file.
    pub replicas: Vec<(Name, u64)>,
    pub contents: Contents,
    /// The kinds in the file that are not read.
    pub passed_over: Vec<Name>,
}

impl Manifest {
    pub fn objects(&self) -> &[(Name, Object)] {
        if let Contents::Objects(objects) = &self.contents { objects } else { &[] }
    }

    pub fn workloads(&self) -> impl Iterator<Item = (&Name, JobOptions)> {
        self.objects().iter().filter_map(|(name, object)| {
            let Object::Workload(options) = object else { return None };
            let count =
                self.replicas.iter().rfind(|(other, _)| other == name).map(|&(_, count)| count);
            Some((name, JobOptions { count: count.or(options.count), ..(**options).clone() }))
        })
    }

    /// The `number`th further copy: its workloads under other names. Only the first has all else.
    pub fn copy(&self, number: u64) -> Self {
        let copy = |(name, options): (&Name, JobOptions)| {
            let mut spec = JobSpec::default().with(&options);
            let offset = limits::TASKS + number * spec.count;
            spec.edit_workload(|workload| workload.first_ordinal += offset);
            let name = format!("{name}~copy{}", number + 1).into();
            (!spec.follows_nodes()).then(|| (name, Object::Workload(spec.options().into())))
        };
        let is_daemon = |options: &JobOptions| JobSpec::default().with(options).follows_nodes();
        let once = self.objects().iter().filter(|(_, object)| {
            number == 0 && !matches!(object, Object::Workload(it) if !is_daemon(it))
        });
        let objects = once.cloned().chain(self.workloads().filter_map(copy)).collect();
        Self { replicas: Vec::new(), contents: Contents::Objects(objects), ..self.clone() }
    }

    /// How many pods it has, apart from those of daemons.
    pub fn pods(&self) -> u64 {
        let specs = self.workloads().map(|(_, options)| JobSpec::default().with(&options));
        specs.filter(|spec| !spec.follows_nodes()).map(|spec| spec.count).sum()
    }
}
