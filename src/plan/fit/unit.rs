//! The thing that `fit` counts copies of.

use std::ops::Range;

use crate::engine::model::domain::{Domain, DomainOptions};
use crate::engine::model::job::spec::JobOptions;
use crate::engine::model::kubernetes::manifest::Manifest;
use crate::engine::model::refusal::Invalid;
use crate::engine::model::shortage::OwnedAsk;
use crate::engine::model::timers::Timers;
use crate::engine::{CancelToken, Cluster, Command, Name, Refusal};
use crate::plan::trial::trial_name;

/// A domain, job or manifest that is added again and again.
#[derive(Clone, Debug, PartialEq)]
pub enum Unit {
    Domain(DomainOptions),
    Job(JobOptions),
    /// All its workloads together. They are added beside any that the cluster has under the same
    /// names.
    Manifest(Manifest),
}

/// The result of adding copies of a unit one by one.
pub(super) struct Filled {
    pub cluster: Cluster,
    /// The number of the first copy that was not added.
    pub count: u64,
    /// The refusal of that copy, if that is what ended it.
    pub refusal: Option<Refusal>,
}

impl Unit {
    /// The command that adds the copy with this number.
    pub fn command(&self, number: u64) -> Command {
        let name = trial_name(number);
        match self {
            Self::Domain(options) => Command::Create { name, count: 1, options: options.clone() },
            Self::Job(options) => {
                Command::Submit { name, options: options.clone(), queue: Some(false) }
            }
            Self::Manifest(manifest) => Command::Apply(manifest.copy(number)),
        }
    }

    /// The group that the question names.
    pub fn stated_group(&self) -> Option<&Name> {
        match self {
            Self::Domain(options) => options.group.as_ref(),
            Self::Job(options) => options.group.as_ref(),
            Self::Manifest(_) => None,
        }
    }

    /// One replica or task of the unit. For a manifest, that is a pod of its first workload.
    pub fn need(&self, cluster: &Cluster) -> Result<OwnedAsk, Refusal> {
        let name = trial_name(u64::MAX);
        let group = self.stated_group().or_else(|| cluster.usual_group()).cloned();
        Ok(match self {
            Self::Domain(options) => OwnedAsk::Replica(Domain::unplaced(
                name,
                cluster.domain_spec(&DomainOptions { group, ..options.clone() })?,
                Timers::starting(0),
            )),
            Self::Job(options) => {
                let options = JobOptions { group, ..options.clone() };
                OwnedAsk::Task(name, cluster.submitted_job_spec(&options)?)
            }
            Self::Manifest(manifest) => match manifest.workloads().next() {
                Some((_, options)) if manifest.pods() > 0 => {
                    OwnedAsk::Task(name, cluster.job_spec(&options)?)
                }
                _ => return Err(Invalid::NoPods(manifest.file.clone()).into()),
            },
        })
    }

    /// Whether the unit is a job that names no consumer in a group that has a share plan. Such a
    /// job is counted against the nodes alone.
    pub fn ignores_shares(&self, cluster: &Cluster) -> bool {
        let Ok(OwnedAsk::Task(_, spec)) = self.need(cluster) else { return false };
        spec.consumer.is_none() && cluster.has_share_tree(&spec.group)
    }

    /// Adds the copies with these numbers, until one is refused or leaves a cluster that is not
    /// `acceptable`.
    pub(super) fn add_copies(
        &self,
        cluster: &Cluster,
        numbers: Range<u64>,
        acceptable: &dyn Fn(&Cluster) -> bool,
        cancel: &CancelToken,
    ) -> Filled {
        let mut cluster = cluster.clone();
        for count in numbers.clone() {
            cancel.report_progress(count, 0);
            match cluster.apply(&self.command(count), cancel) {
                Ok(outcome) if acceptable(&outcome.cluster) => cluster = outcome.cluster,
                result => return Filled { cluster, count, refusal: result.err() },
            }
        }
        Filled { cluster, count: numbers.end, refusal: None }
    }
}
