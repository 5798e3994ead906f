//! How much of each of the queue's quotas is in use.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::model::cluster::Cluster;
use crate::engine::model::job::Job;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::quota::{Cap, Each, Measure, Quota, QuotaExcess};
use crate::engine::model::slurm::policy::Partition;
use crate::engine::model::table::{NodeId, QuotaId};
use crate::engine::model::units::Name;
use crate::engine::slurm::limits::{AppliedQuota, Limits, Tres};

#[derive(Clone, Debug, Default)]
pub struct QuotaUsage {
    /// For each of the quota's caps.
    used: Vec<u64>,
    nodes: BTreeSet<NodeId>,
}

#[derive(Clone, Debug, Default)]
pub struct LimitUsage {
    limits: Limits,
    accounts: BTreeMap<(QuotaId, Option<Name>), QuotaUsage>,
    /// How many jobs of each array run.
    arrays: BTreeMap<Name, u64>,
}

impl Job {
    /// Whether Slurm would see one job in each of its tasks.
    fn is_many(&self) -> bool {
        !self.spec.gang && !self.spec.together
    }
}

impl LimitUsage {
    pub fn new(cluster: &Cluster) -> Self {
        let mut books = Self { limits: Limits::new(cluster), ..Self::default() };
        let is_unlimited = books.limits.is_empty();
        for (id, job) in
            cluster.jobs.iter().filter(|(_, job)| !is_unlimited || job.spec.array().is_some())
        {
            let (spec, partition) =
                (&job.spec, cluster.partitions_for(&job.spec.group, job.on())[0]);
            let nodes: Vec<_> =
                cluster.tasks_of_job(id).map(|task| cluster.tasks[&task].node).collect();
            for nodes in nodes.chunks(if job.is_many() { 1 } else { nodes.len().max(1) }) {
                let holdings = nodes.iter().map(|&node| {
                    (node, job.ask(Some(id)).holding(&cluster.nodes[node], &cluster.settings))
                });
                books.start(cluster, spec, partition, &Tres::held(spec, holdings));
            }
            books.update(
                cluster,
                spec,
                partition,
                &Tres::of([(Measure::Submitted, if job.is_many() { spec.count } else { 1 })]),
            );
        }
        books
    }

    pub fn start(
        &mut self,
        cluster: &Cluster,
        spec: &JobSpec,
        partition: Partition<'_>,
        need: &Tres,
    ) {
        if let Some(array) = spec.array() {
            *self.arrays.entry(array.clone()).or_default() += 1;
        }
        self.update(cluster, spec, partition, need);
    }

    fn update(&mut self, cluster: &Cluster, spec: &JobSpec, partition: Partition<'_>, need: &Tres) {
        for AppliedQuota { quota, whose } in self.limits.on(cluster, spec, partition) {
            let Quota { caps, spec, .. } = &cluster.quotas[quota];
            if matches!(spec.each, Some(Each::Job | Each::Node)) {
                continue;
            }
            let account = self.accounts.entry((quota, whose)).or_default();
            account.used.resize(caps.len(), 0);
            for (cap, used) in caps.iter().zip(&mut account.used) {
                *used = match cap.measure {
                    Measure::Nodes => {
                        account.nodes.extend(&need.nodes);
                        account.nodes.len() as u64
                    }
                    _ => used.saturating_add(need.figures.get(&cap.measure).copied().unwrap_or(0)),
                };
            }
        }
    }

    /// How many more of its array may start.
    pub fn throttle_room(&self, spec: &JobSpec) -> Option<u64> {
        let running = spec.array().and_then(|array| self.arrays.get(array)).copied().unwrap_or(0);
        Some(spec.slurm()?.throttle?.saturating_sub(running))
    }

    /// The caps that bind the job, each with its use. A QOS's cap hides those of the same kind that
    /// come after it.
    pub fn caps<'a>(
        &self,
        cluster: &'a Cluster,
        spec: &JobSpec,
        partition: Partition<'_>,
    ) -> Vec<(&'a Quota, Cap, Option<&QuotaUsage>)> {
        let (mut all, mut hidden) = (Vec::new(), Vec::new());
        for AppliedQuota { quota: id, whose } in self.limits.on(cluster, spec, partition) {
            let (quota, account) = (&cluster.quotas[id], self.accounts.get(&(id, whose)));
            let (each, is_of_qos) = (quota.spec.each, quota.spec.qos.is_some());
            for (at, cap) in quota.caps.iter().enumerate() {
                let is_hidden_by = |each| hidden.contains(&(each, &cap.measure));
                let is_of_association = !is_of_qos && each == Some(Each::User);
                let is_hidden =
                    is_hidden_by(each) || (is_of_association && is_hidden_by(Some(Each::Account)));
                if !is_hidden {
                    all.push((
                        quota,
                        Cap { used: account.map_or(0, |it| it.used[at]).into(), ..cap.clone() },
                        account,
                    ));
                    hidden.extend(is_of_qos.then_some((each, &cap.measure)));
                }
            }
        }
        all
    }

    /// The cap under which the fewest more such jobs may start, and how many. With `alone`, as if
    /// nothing else ran.
    pub fn tightest(
        &self,
        cluster: &Cluster,
        spec: &JobSpec,
        partition: Partition<'_>,
        need: &Tres,
        alone: bool,
    ) -> Option<(u64, QuotaExcess)> {
        let room = |(quota, cap, account): (&Quota, Cap, Option<&QuotaUsage>)| {
            let (whole, account) = (*need.figures.get(&cap.measure)?, account.filter(|_| !alone));
            let need = match (&cap.measure, quota.spec.each, account) {
                (_, Some(Each::Node), _) => {
                    whole / need.figures.get(&Measure::Nodes).map_or(1, |&nodes| nodes.max(1))
                }
                // Before it has nodes, they may be among those that are counted already.
                (Measure::Nodes, _, Some(account)) if need.nodes.is_empty() => {
                    whole.saturating_sub(account.nodes.len() as u64)
                }
                (Measure::Nodes, _, Some(account)) => {
                    need.nodes.iter().filter(|node| !account.nodes.contains(node)).count() as u64
                }
                _ => whole,
            };
            let cap = Cap {
                used: if alone || cap.measure == Measure::Time { 0 } else { cap.used },
                ..cap
            };
            let count = cap.room(need)?;
            let is_for_one = quota.spec.is_for_one(&cap.measure);
            (count == 0 || !is_for_one)
                .then(|| (count, QuotaExcess { quota: quota.name.clone(), cap, need }))
        };
        self.caps(cluster, spec, partition)
            .into_iter()
            .filter_map(room)
            .min_by_key(|&(count, _)| count)
    }

    pub fn excess(
        &self,
        cluster: &Cluster,
        spec: &JobSpec,
        partition: Partition<'_>,
        need: &Tres,
        alone: bool,
    ) -> Option<QuotaExcess> {
        self.tightest(cluster, spec, partition, need, alone)
            .filter(|&(count, _)| count == 0)
            .map(|(_, excess)| excess)
    }
}

impl Cluster {
    /// Every quota with its use. Where each user or account has its own, that is the largest.
    pub fn counted_quotas(&self) -> Vec<Quota> {
        let mut all: BTreeMap<_, _> =
            self.quotas.iter().map(|(id, quota)| (id, quota.clone())).collect();
        for ((id, _), account) in LimitUsage::new(self).accounts {
            let caps = all.get_mut(&id).into_iter().flat_map(|quota| &mut quota.caps);
            caps.zip(account.used).for_each(|(cap, used)| cap.used = cap.used.max(used.into()));
        }
        all.into_values().collect()
    }
}
