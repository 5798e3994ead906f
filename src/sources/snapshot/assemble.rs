//! Builds the engine's model of a cluster from a snapshot.

use crate::engine::commands::builder::{ClusterBuilder, TaskStart};
use crate::engine::model::limits;
use crate::engine::model::limits::Limit;
use crate::engine::model::node::NodeSpec;
use crate::engine::model::quota::QuotaSpec;
use crate::engine::model::settings::Settings;
use crate::engine::model::shares::ConsumerSpec;
use crate::engine::model::spec::Spec;
use crate::engine::model::timers::Timers;
use crate::engine::{CancelToken, Cluster, Name, Refusal};
use crate::sources::input::OverLimit;
use crate::sources::snapshot::{Object, Snapshot, SnapshotError};

/// Objects are added in passes, so that each finds the objects that it refers to.
#[derive(Clone, Copy, PartialEq)]
enum Pass {
    Definitions,
    Nodes,
    Consumers,
    Domains,
    Jobs,
}

impl Object {
    fn pass(&self) -> Pass {
        match self {
            Self::Profile(_) | Self::Group(_) | Self::Quota(_) | Self::CatalogEntry(_) => {
                Pass::Definitions
            }
            Self::Node(_) | Self::WholeNode(_) => Pass::Nodes,
            Self::Consumer(_) => Pass::Consumers,
            Self::Domain(_) => Pass::Domains,
            Self::Job(_) => Pass::Jobs,
        }
    }

    fn add_to(&self, builder: &mut ClusterBuilder<'_>, name: &Name) -> Result<(), Refusal> {
        match self {
            Self::Node(options) => builder.nodes(name, NodeSpec::default().with(options).into())?,
            Self::WholeNode(spec) => builder.nodes(name, spec.clone())?,
            Self::Profile(options) => builder.profile(name, options),
            Self::Group(spec) => builder.group(name, spec.clone()),
            Self::Consumer(spec) => {
                builder.consumer(name, &spec.differences_from(&ConsumerSpec::default()))?
            }
            Self::Quota(spec) => {
                builder.quota(name, &spec.differences_from(&QuotaSpec::default()))?
            }
            Self::CatalogEntry(catalog_entry) => {
                builder.add_catalog_entry(name, (**catalog_entry).clone());
            }
            Self::Domain(options) => {
                let spec = builder.cluster().domain_spec(options)?;
                builder.domain(name, spec, Timers::starting(builder.cluster().now()))?;
            }
            Self::Job(job) => {
                // A snapshot does not say when tasks started, so they all start now, in its order.
                let start = TaskStart { order: 0, at: builder.cluster().now() };
                builder.job(name, (**job).clone(), |_, _| start)?;
            }
        }
        Ok(())
    }
}

impl Snapshot {
    /// Checks that the jobs together have no more tasks than a cluster may hold.
    pub(in crate::sources) fn check_task_count(&self) -> Result<(), OverLimit> {
        let mut tasks: u64 = 0;
        for (_, object) in self.objects() {
            if let Object::Job(job) = object {
                tasks = tasks.saturating_add(job.spec.count);
            }
        }
        if tasks > limits::TASKS { Err(OverLimit(Limit::Tasks)) } else { Ok(()) }
    }

    pub fn cluster(&self, cancel: &CancelToken) -> Result<Cluster, SnapshotError> {
        self.check_task_count()?;
        let mut builder = ClusterBuilder::new(Settings::default().with(&self.settings), cancel);
        for pass in [Pass::Definitions, Pass::Nodes, Pass::Consumers, Pass::Domains, Pass::Jobs] {
            for (name, object) in self.objects().filter(|(_, object)| object.pass() == pass) {
                object.add_to(&mut builder, name).map_err(|refusal| SnapshotError::Refused {
                    name: name.clone(),
                    refusal: refusal.into(),
                })?;
            }
        }
        Ok(builder.finish())
    }
}
