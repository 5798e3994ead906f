//! Quotas, and the [`Cap`] that every kind of limit is tested as.
//!
//! A quota caps the work that its selector matches. The placer enforces an ordinary quota, because
//! the size of a replica or task depends on its node. The queue enforces a quota on Slurm's
//! accounts or jobs. A user's limit on slots is a cap too.

use std::collections::BTreeMap;

use crate::engine::model::ask::{Ask, Sizing, WorkId};
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::kubernetes::object_quotas::POD_COUNT;
use crate::engine::model::labels::Selector;
use crate::engine::model::ledger::{Amounts, Delta, Resource};
use crate::engine::model::spec::{Keyword, keywords, spec};
use crate::engine::model::table::{JobId, NodeId, QuotaId};
use crate::engine::model::units::{Bytes, Milli, Seconds, narrow};
use crate::engine::model::work::Resources;
use crate::engine::{Cluster, Name};

spec!(
    /// The keys of a quota. A quota that states `consumer` or any later key is enforced by the
    /// queue.
    QuotaSpec,
    QuotaOptions {
        /// Selects the work that the quota caps.
        of: Selector = Selector::default(),
        /// The most replicas and running tasks.
        count: Option<u64> = None,
        /// The most CPU, of tasks and replicas together.
        cores: Option<Milli> = None,
        /// Another word for `cores`. If both are stated, the lower one holds.
        threads: Option<Milli> = None,
        memory: Option<Bytes> = None,
        gpus: Option<u64> = None,
        storage: Option<Bytes> = None,
        slots: Option<u64> = None,
        resources: Resources = Resources::new(),
        /// The pods that have finished, and that still count against a cap on `count/pods`.
        finished: u64 = 0,
        /// The requests and limits that every container of a new pod must state.
        requires: Vec<Name> = Vec::new(),
        /// The kinds of object that the real quota also caps.
        uncounted: Vec<Uncounted> = Vec::new(),
        /// The quota applies only to the jobs at or below this consumer.
        consumer: Option<Name> = None,
        /// The quota applies only to the jobs of this QOS.
        qos: Option<Name> = None,
        each: Option<Each> = None,
        /// The most running jobs.
        jobs: Option<u64> = None,
        /// The most running and waiting jobs.
        submitted: Option<u64> = None,
        /// The most different nodes in use.
        nodes: Option<u64> = None,
        /// The longest time that a job may ask for.
        time: Option<Seconds> = None,
        /// The most minutes of each resource that jobs may use.
        minutes: TresTable = TresTable::new(),
        /// The part of `minutes` that has been used.
        used_minutes: TresTable = TresTable::new(),
        /// The most minutes of each resource that running jobs may have left.
        run_minutes: TresTable = TresTable::new(),
    }
);

/// A figure for each of Slurm's trackable resources: `cpu`, `mem` in MiB, `node`, [`BILLING`],
/// [`WALL`], `gpu`, or a named resource.
pub type TresTable = BTreeMap<Name, u64>;

/// The resource that is the weighted sum of a Slurm job's other resources.
pub const BILLING: &str = "billing";

/// The resource of which each Slurm job has one, so that its minutes are the job's own.
pub const WALL: &str = "wall";

impl QuotaSpec {
    /// Whether the queue enforces the quota. Otherwise the placer does.
    pub fn is_enforced_by_queue(&self) -> bool {
        self.consumer.is_some()
            || self.qos.is_some()
            || self.each.is_some()
            || !self.minutes.is_empty()
            || !self.run_minutes.is_empty()
            || [self.jobs, self.submitted, self.nodes, self.time].iter().any(Option::is_some)
    }

    /// Whether the cap on `measure` applies to each job by itself, so that the use of several jobs
    /// does not add up.
    pub fn applies_per_job(&self, measure: &Measure) -> bool {
        matches!(self.each, Some(Each::Job | Each::Node)) || *measure == Measure::Time
    }
}

/// The `consumer` of a quota on the whole share tree.
pub const ROOT: &str = "/";

keywords!(
    /// The unit that a quota's caps apply to separately.
    Each {
        Job = "job",
        Node = "node",
        User = "user",
        Account = "account",
        /// The quota is a stock that the cluster has, such as licences. No QOS overrides it.
        Cluster = "cluster",
    }
);

keywords!(
    /// A kind of object that a Kubernetes quota caps, and that the model does not count.
    Uncounted {
        Claims = "claims",
        Workloads = "workloads",
    }
);

/// The quantity that a cap limits.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Measure {
    /// The number of replicas and tasks.
    Count,
    /// One of the five resources that every node has.
    Common(Resource),
    /// A named resource.
    Named { name: Name, is_size: bool },
    /// The number of running jobs.
    Jobs,
    /// The number of running and waiting jobs.
    Submitted,
    /// The number of different nodes in use.
    Nodes,
    /// The time limit of one job.
    Time,
    /// An amount of this resource multiplied by the minutes for which jobs hold it.
    Minutes(Name),
    /// The same, for only the minutes that running jobs have left.
    RunMinutes(Name),
}

/// One limit, and how much of it is in use.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cap {
    pub measure: Measure,
    pub most: u64,
    pub used: u128,
}

/// A quota in a cluster.
#[derive(Clone, Debug)]
pub struct Quota {
    pub name: Name,
    pub spec: QuotaSpec,
    /// A cap for each limit that the spec states.
    pub caps: Vec<Cap>,
}

/// The reason for a refusal by a quota: adding `need` would pass the cap.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct QuotaExcess {
    pub quota: Name,
    pub cap: Cap,
    pub need: u64,
}

impl Measure {
    /// How much one replica or task counts under this measure, if it takes `amounts` on its node.
    pub fn of(&self, ask: Ask<'_>, amounts: Amounts) -> u64 {
        match self {
            Self::Count => 1,
            Self::Jobs | Self::Submitted | Self::Nodes | Self::Time => 0,
            Self::Minutes(_) | Self::RunMinutes(_) => 0,
            Self::Common(resource) => amounts[*resource],
            Self::Named { name, .. } if &**name == POD_COUNT => ask.workload().is_some().into(),
            Self::Named { name, .. } => {
                let quantity = ask.work.resources.get(name).or(ask.work.charges.get(name));
                quantity.map_or(0, |quantity| quantity.value)
            }
        }
    }

    /// The resource whose minutes this measure counts.
    pub fn timed_resource(&self) -> Option<&str> {
        match self {
            Self::Minutes(name) | Self::RunMinutes(name) => Some(name),
            _ => None,
        }
    }

    /// Whether a job's use depends on billing weights or on time, and not only on its size.
    pub fn is_metered(&self) -> bool {
        self.timed_resource().is_some() || self.word() == BILLING
    }

    /// The key that states this measure in a quota.
    pub fn word(&self) -> &str {
        match self {
            Self::Minutes(_) => "minutes",
            Self::RunMinutes(_) => "run_minutes",
            Self::Count => "count",
            Self::Jobs => "jobs",
            Self::Submitted => "submitted",
            Self::Nodes => "nodes",
            Self::Time => "time",
            Self::Common(Resource::Threads) => "cores",
            Self::Common(resource) => resource.word(),
            Self::Named { name, .. } => name,
        }
    }
}

impl Cap {
    /// The amount in use, in 64 bits.
    pub fn used(&self) -> u64 {
        narrow(self.used)
    }

    /// How many more things that each take `need` the cap allows. It is `None`, for no limit, if
    /// the need is 0.
    pub fn room(&self, need: u64) -> Option<u64> {
        self.most.saturating_sub(self.used()).checked_div(need)
    }

    /// Whether the cap has room for `need` more.
    pub fn allows(&self, need: u64) -> bool {
        self.room(need) != Some(0)
    }

    /// Whether more is in use than the cap allows.
    pub fn is_exceeded(&self) -> bool {
        self.used > self.most.into()
    }
}

impl Quota {
    /// Creates a quota that no work counts against yet.
    pub(in crate::engine) fn new(name: Name, spec: QuotaSpec) -> Self {
        let stated = [
            (Measure::Count, spec.count),
            (Measure::Common(Resource::Threads), spec.cores.into_iter().chain(spec.threads).min()),
            (Measure::Common(Resource::Memory), spec.memory),
            (Measure::Common(Resource::Gpus), spec.gpus),
            (Measure::Common(Resource::Storage), spec.storage),
            (Measure::Common(Resource::Slots), spec.slots),
            (Measure::Jobs, spec.jobs),
            (Measure::Submitted, spec.submitted),
            (Measure::Nodes, spec.nodes),
            (Measure::Time, spec.time),
        ];
        let named = spec.resources.iter().map(|(name, most)| {
            (Measure::Named { name: name.clone(), is_size: most.is_size }, Some(most.value))
        });
        let caps = stated.into_iter().chain(named).filter_map(|(measure, most)| {
            let used = if measure.word() == POD_COUNT { spec.finished.into() } else { 0 };
            Some(Cap { measure, most: most?, used })
        });
        let budgets = spec.minutes.iter().map(|(name, &most)| {
            let used = spec.used_minutes.get(name).copied().unwrap_or(0).into();
            Cap { measure: Measure::Minutes(name.clone()), most, used }
        });
        let running = spec.run_minutes.iter().map(|(name, &most)| Cap {
            measure: Measure::RunMinutes(name.clone()),
            most,
            used: 0,
        });
        Self { name, caps: caps.chain(budgets).chain(running).collect(), spec }
    }

    /// Adds one replica or task to the use of each cap, or removes it.
    pub(in crate::engine) fn update(&mut self, delta: Delta, ask: Ask<'_>, amounts: Amounts) {
        for cap in &mut self.caps {
            delta.apply(&mut cap.used, cap.measure.of(ask, amounts).into());
        }
    }

    /// Adds a job's Pending pods to the use of each cap, or removes them. Kubernetes counts a pod
    /// from its creation, whether or not it finds a node.
    pub(in crate::engine) fn count_pending(&mut self, delta: Delta, ask: Ask<'_>) {
        let Sizing::Task(spec) = ask.size else { return };
        for cap in &mut self.caps {
            let per_pod = u128::from(cap.measure.of(ask, spec.request()));
            delta.apply(&mut cap.used, per_pod * u128::from(ask.state.pending));
        }
    }

    /// Like [`Self::update`], for a hypothetical change. The work may be larger than when it was
    /// counted, so a removal stops at 0.
    pub(in crate::engine) fn suppose(&mut self, delta: Delta, ask: Ask<'_>, amounts: Amounts) {
        for cap in &mut self.caps {
            let amount = u128::from(cap.measure.of(ask, amounts));
            let amount = if delta == Delta::Remove { amount.min(cap.used) } else { amount };
            delta.apply(&mut cap.used, amount);
        }
    }
}

impl Cluster {
    /// The quotas that the placer enforces on this work, in file order.
    pub fn quotas_of(&self, ask: Ask<'_>) -> Vec<QuotaId> {
        let labels = &ask.work.labels;
        let mut ids = self.census.quotas.candidates(labels);
        ids.retain(|&id| self.quotas[id].spec.of.selects(labels));
        ids
    }

    /// The limit on the slots that the job's user may run as this type of job, if there is one.
    pub fn user_cap(&self, spec: &JobSpec) -> Option<Cap> {
        let most = self.settings.user_limit(spec.job_type)?;
        let used = self.user_slots.get(&(spec.user.clone()?, spec.job_type)).copied().unwrap_or(0);
        Some(Cap { measure: Measure::Common(Resource::Slots), most, used: used.into() })
    }

    /// The quotas whose use is above a cap. That happens when a cap is set below what already runs.
    pub fn quotas_over_cap(&self) -> impl Iterator<Item = &Quota> {
        self.quotas.values().filter(|quota| quota.caps.iter().any(Cap::is_exceeded))
    }

    /// Adds one replica or task to its quotas, or removes it. Returns whether any quota covers it.
    pub(in crate::engine) fn count_in_quotas(
        &mut self,
        delta: Delta,
        id: WorkId,
        node: NodeId,
    ) -> bool {
        let ids = self.quotas_of(self.ask(id));
        let ask = Ask::from_tables(&self.domains, &self.jobs, id);
        for &quota in &ids {
            self.quotas.edit(quota).update(
                delta,
                ask,
                ask.holds(&self.nodes[node], &self.settings),
            );
        }
        !ids.is_empty()
    }

    /// Adds a job's Pending pods to its quotas, or removes them.
    pub(in crate::engine) fn count_pending(&mut self, delta: Delta, id: JobId) {
        if self.jobs[id].state.pending > 0 {
            let ask = self.jobs[id].ask(Some(id));
            for quota in self.quotas_of(ask) {
                self.quotas.edit(quota).count_pending(delta, ask);
            }
        }
    }
}
