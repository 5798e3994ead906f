//! Names the jobs of Kubernetes workloads, so that each has the same name in every snapshot.
//!
//! | Job | Name |
//! |---|---|
//! | a workload | `shop/web` |
//! | workloads of two kinds that share a name | `shop/web~deployment`, `shop/web~stateful_set` |
//! | a part, after a checksum of its pods' spec | `shop/web~3fa9c1` |
//! | a part whose pods are on their way out or in | `shop/web~terminating-3fa9c1`, `shop/web~nominated-3fa9c1` |

use crate::engine::Name;
use crate::engine::model::kubernetes::Stage;
use crate::engine::model::spec::Keyword;
use crate::sources::kubernetes::dump::{PodVariant, WorkloadId};
use crate::sources::names::{Names, short_digest};

pub struct JobNames(Names);

impl JobNames {
    /// `workloads` are all those of the cluster.
    pub fn new<'a>(workloads: impl Iterator<Item = &'a WorkloadId>) -> Self {
        let mut names = Names::default();
        for id in workloads {
            names.claim(&id.path);
        }
        Self(names)
    }

    pub fn workload(&mut self, id: &WorkloadId) -> Name {
        self.0.name(&id.path, id.controller.word())
    }

    /// Names the part of a workload whose pods have this stage and variant.
    pub fn part(&mut self, workload: &str, stage: Stage, variant: &PodVariant) -> Name {
        let PodVariant { template, replica_set, has_adjusted_requests } = variant;
        // The `Debug` form of a volume leaves out whether it is an emptyDir.
        let empty_dirs =
            template.spec.volumes.iter().filter(|volume| volume.empty_dir.is_some()).count();
        let digest = short_digest(&format!(
            "{template:?} {empty_dirs} {replica_set:?} {has_adjusted_requests}"
        ));
        let qualifier = match stage {
            Stage::Terminating | Stage::Nominated => format!("{}-{digest}", stage.word()),
            // A part goes from one of these stages to another when the controller's template
            // changes. Its pods are still the same ones, so the stage is not in its name.
            Stage::Current | Stage::Older | Stage::Altered => digest,
        };
        self.0.qualified(workload, &qualifier)
    }
}
