//! Slurm's limits: quotas on an account and all below it, or on a QOS.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::model::cluster::Cluster;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::ledger::Resource;
use crate::engine::model::quota::{Each, Measure, ROOT};
use crate::engine::model::slurm::NodeAllocation;
use crate::engine::model::slurm::policy::Partition;
use crate::engine::model::slurm::request::is_gpu;
use crate::engine::model::table::{Id, NodeId, QuotaId};
use crate::engine::model::units::{CORE, Name};
use crate::engine::slurm::sizing::SizedRequest;

/// What one job comes to.
#[derive(Clone, Debug, Default)]
pub struct Tres {
    /// Only what is here is tested.
    pub figures: BTreeMap<Measure, u64>,
    pub nodes: Vec<NodeId>,
}

pub(in crate::engine) fn named(name: &str) -> Measure {
    Measure::Named { name: name.into(), is_size: false }
}

impl Tres {
    pub fn of(figures: impl IntoIterator<Item = (Measure, u64)>) -> Self {
        let mut need = Self::default();
        need.add(figures);
        need
    }

    fn add(&mut self, figures: impl IntoIterator<Item = (Measure, u64)>) {
        for (measure, more) in figures {
            let sum = self.figures.entry(measure).or_default();
            *sum = sum.saturating_add(more);
        }
    }

    fn add_sizes(&mut self, cpus: u64, memory: u64, gpus: u64) {
        let sizes = [
            (Resource::Threads, cpus.saturating_mul(CORE)),
            (Resource::Slots, cpus),
            (Resource::Memory, memory),
            (Resource::Gpus, gpus),
        ];
        self.add(sizes.map(|(resource, figure)| (Measure::Common(resource), figure)));
    }

    pub fn licences(spec: &JobSpec) -> impl Iterator<Item = (Measure, u64)> {
        spec.sbatch()
            .into_iter()
            .flat_map(|it| &it.licences)
            .map(|(name, count)| (named(&format!("license/{name}")), *count))
    }

    /// What a request says before it has nodes.
    pub fn asked(shape: &SizedRequest<'_>) -> Self {
        let gres = || shape.gres(shape.nodes.0);
        let mut need = Self::of(
            gres().map(|(name, count)| (named(name), count)).chain(Self::licences(shape.spec)),
        );
        need.add_sizes(
            shape.cpus(),
            shape.memory(),
            gres().filter(|it| is_gpu(it.0)).map(|it| it.1).sum(),
        );
        need.add([(Measure::Nodes, shape.nodes.0), (Measure::Time, shape.time().unwrap_or(0))]);
        need
    }

    /// What limits test of a request that is given these. A type of GPU counts only if it is asked
    /// for.
    pub fn given(shape: &SizedRequest<'_>, holdings: Vec<(NodeId, NodeAllocation)>) -> Self {
        let mut need = Self::held(shape.spec, holdings);
        let is_asked = |name: &Name| {
            !is_gpu(name) || shape.is_exclusive() || shape.gres(1).any(|(asked, _)| asked == name)
        };
        need.figures.retain(
            |measure, _| !matches!(measure, Measure::Named { name, .. } if !is_asked(name)),
        );
        need
    }

    /// One job with so many equal tasks, on nodes that are not known yet.
    pub fn each_of(spec: &JobSpec, holding: &NodeAllocation, tasks: u64) -> Self {
        let mut need = Self::held(spec, [(NodeId::from_position(0), holding.clone())]);
        need.nodes.clear();
        need.figures
            .iter_mut()
            .filter(|(measure, _)| **measure != Measure::Jobs)
            .for_each(|(_, figure)| *figure = figure.saturating_mul(tasks));
        need
    }

    /// One job that holds these.
    pub fn held(
        spec: &JobSpec,
        holdings: impl IntoIterator<Item = (NodeId, NodeAllocation)>,
    ) -> Self {
        let mut need = Self::of(Self::licences(spec).chain([(Measure::Jobs, 1)]));
        for (node, holding) in holdings {
            need.add_sizes(holding.cpus, holding.memory, holding.gpus);
            need.add(holding.resources.iter().map(|(name, it)| {
                (Measure::Named { name: name.clone(), is_size: it.is_size }, it.value)
            }));
            need.add([(Measure::Count, 1)]);
            need.nodes.push(node);
        }
        need.add([(Measure::Nodes, need.nodes.iter().collect::<BTreeSet<_>>().len() as u64)]);
        need
    }
}

/// A quota as it applies to one job.
#[derive(Clone, Debug)]
pub struct AppliedQuota {
    pub quota: QuotaId,
    /// The user or the account, if each has its own.
    pub whose: Option<Name>,
}

/// The quotas of the queue, by what they are on.
#[derive(Clone, Debug, Default)]
pub struct Limits {
    of_qos: BTreeMap<Name, Vec<QuotaId>>,
    of_consumer: BTreeMap<Name, Vec<QuotaId>>,
}

impl Limits {
    pub fn new(cluster: &Cluster) -> Self {
        let mut limits = Self::default();
        for (id, spec) in cluster
            .quotas
            .iter()
            .map(|(id, quota)| (id, &quota.spec))
            .filter(|(_, spec)| spec.is_of_queue())
        {
            match &spec.qos {
                Some(qos) => limits.of_qos.entry(qos.clone()),
                None => limits.of_consumer.entry(spec.consumer.clone().unwrap_or(ROOT.into())),
            }
            .or_default()
            .push(id);
        }
        limits
    }

    pub fn is_empty(&self) -> bool {
        self.of_qos.is_empty() && self.of_consumer.is_empty()
    }

    /// In order of precedence: the partition's QOS, the job's, and then the tree from the user up.
    pub fn on(
        &self,
        cluster: &Cluster,
        spec: &JobSpec,
        partition: Partition<'_>,
    ) -> Vec<AppliedQuota> {
        let own = cluster.qos_of(spec);
        let mut qos: Vec<_> = partition.1.qos.iter().chain(own.map(|it| it.0)).collect();
        qos.dedup();
        if own.is_some_and(|it| it.1.over_partition) {
            qos.reverse();
        }
        let paths =
            std::iter::successors(spec.consumer.as_deref(), |path| Some(path.rsplit_once('/')?.0));
        let (account, on_tree) = (
            paths.clone().nth(1),
            paths.chain([ROOT]).filter_map(|path| self.of_consumer.get(path)),
        );
        let ids = qos.into_iter().filter_map(|name| self.of_qos.get(name)).chain(on_tree).flatten();
        let applied = |&quota: &QuotaId| {
            let whose = match cluster.quotas[quota].spec.each {
                Some(Each::User) => {
                    spec.user.clone().or_else(|| Some(cluster.association(spec)?.label().into()))
                }
                Some(Each::Account) => account.map(Name::from),
                Some(Each::Job | Each::Node | Each::Cluster) | None => None,
            };
            AppliedQuota { quota, whose }
        };
        ids.filter(|&&id| cluster.quotas[id].spec.of.selects(&spec.work.labels))
            .map(applied)
            .collect()
    }
}
