//! Quotas, and the [`Cap`] that every kind of limit is tested as.
//!
//! A quota caps the work that its selector matches. The placer keeps an ordinary quota, because the
//! size of a replica or task depends on its node. The queue keeps a quota on Slurm's accounts or
//! jobs. A user's limit on slots is a cap too.

use crate::engine::model::ask::{Ask, Sizing, WorkId};
use crate::engine::model::cluster::Cluster;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::labels::Selector;
use crate::engine::model::ledger::{Amounts, Delta, Resource};
use crate::engine::model::spec::{Keyword, keywords, spec};
use crate::engine::model::table::{JobId, NodeId, QuotaId};
use crate::engine::model::units::{Bytes, Milli, Name, Seconds, narrow};
use crate::engine::model::work::Resources;

spec!(QuotaSpec, QuotaOptions {
    of: Selector = Selector::default(),
    count: Option<u64> = None,
    /// Two words for one resource: a task's cores, and a replica's threads.
    cores: Option<Milli> = None,
    threads: Option<Milli> = None,
    memory: Option<Bytes> = None,
    gpus: Option<u64> = None,
    storage: Option<Bytes> = None,
    slots: Option<u64> = None,
    resources: Resources = Resources::new(),
    requires: Vec<Name> = Vec::new(),
    uncounted: Vec<Uncounted> = Vec::new(),
    /// With any from here on, the queue keeps it: see [`QuotaSpec::is_of_queue`].
    consumer: Option<Name> = None,
    qos: Option<Name> = None,
    each: Option<Each> = None,
    jobs: Option<u64> = None,
    submitted: Option<u64> = None,
    nodes: Option<u64> = None,
    time: Option<Seconds> = None,
});

keywords!(
    /// What a Kubernetes quota caps that is not counted here.
    Uncounted { Claims = "claims", Workloads = "workloads", }
);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Measure {
    /// Replicas and tasks.
    Count,
    Common(Resource),
    Named {
        name: Name,
        is_size: bool,
    },
    /// Those that run, and those that run or wait.
    Jobs,
    Submitted,
    Nodes,
    /// Of one job.
    Time,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cap {
    pub measure: Measure,
    pub most: u64,
    pub used: u128,
}

#[derive(Clone, Debug)]
pub struct Quota {
    pub name: Name,
    pub spec: QuotaSpec,
    pub caps: Vec<Cap>,
}

/// One more replica or task, which takes `need`, would pass a cap.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct QuotaExcess {
    pub quota: Name,
    pub cap: Cap,
    pub need: u64,
}

impl Measure {
    /// What one replica or task that `holds` so much comes to.
    pub fn of(&self, work: Ask<'_>, holds: Amounts) -> u64 {
        match self {
            Self::Count => 1,
            Self::Jobs | Self::Submitted | Self::Nodes | Self::Time => 0,
            Self::Common(resource) => holds[*resource],
            Self::Named { name, .. } => work
                .work
                .resources
                .get(name)
                .or(work.work.charges.get(name))
                .map_or(0, |quantity| quantity.value),
        }
    }

    /// Its key in a quota.
    pub fn word(&self) -> &str {
        match self {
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
    pub fn used(&self) -> u64 {
        narrow(self.used)
    }

    /// How many more of something that takes `need` the cap allows. `None` is no limit, for a need
    /// of 0.
    pub fn room(&self, need: u64) -> Option<u64> {
        self.most.saturating_sub(self.used()).checked_div(need)
    }

    pub fn allows(&self, need: u64) -> bool {
        self.room(need) != Some(0)
    }

    pub fn is_passed(&self) -> bool {
        self.used > self.most.into()
    }
}

impl Quota {
    /// With nothing counted.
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
        let named = spec.resources.iter();
        let named = named.map(|(name, most)| {
            (Measure::Named { name: name.clone(), is_size: most.is_size }, Some(most.value))
        });
        let caps = stated
            .into_iter()
            .chain(named)
            .filter_map(|(measure, most)| Some(Cap { measure, most: most?, used: 0 }));
        Self { name, caps: caps.collect(), spec }
    }

    pub(in crate::engine) fn update(&mut self, delta: Delta, work: Ask<'_>, holds: Amounts) {
        for cap in &mut self.caps {
            delta.apply(&mut cap.used, cap.measure.of(work, holds).into());
        }
    }

    /// Pods count from when they are created, whether or not they find a node.
    pub(in crate::engine) fn count_pending(&mut self, delta: Delta, work: Ask<'_>) {
        let Sizing::Task(spec) = work.size else { return };
        for cap in &mut self.caps {
            delta.apply(
                &mut cap.used,
                u128::from(cap.measure.of(work, spec.request())) * u128::from(work.state.pending),
            );
        }
    }

    /// As [`Self::update`], for work that may be larger than what was counted of it.
    pub(in crate::engine) fn suppose(&mut self, delta: Delta, work: Ask<'_>, holds: Amounts) {
        for cap in &mut self.caps {
            let takes = u128::from(cap.measure.of(work, holds));
            let takes = if delta == Delta::Remove { takes.min(cap.used) } else { takes };
            delta.apply(&mut cap.used, takes);
        }
    }
}

impl Cluster {
    /// The quotas that count this work, in file order.
    pub fn quotas_of(&self, work: Ask<'_>) -> Vec<QuotaId> {
        let labels = &work.work.labels;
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

    /// Those that were lowered, or written, below what runs.
    pub fn passed_quotas(&self) -> impl Iterator<Item = &Quota> {
        self.quotas.values().filter(|quota| quota.caps.iter().any(Cap::is_passed))
    }

    /// Counts one replica or task in or out of its quotas, and says whether it has any.
    pub(in crate::engine) fn count_in_quotas(
        &mut self,
        delta: Delta,
        id: WorkId,
        node: NodeId,
    ) -> bool {
        let ids = self.quotas_of(self.ask(id));
        let work = Ask::among(&self.domains, &self.jobs, id);
        for &quota in &ids {
            self.quotas.edit(quota).update(
                delta,
                work,
                work.holds(&self.nodes[node], &self.settings),
            );
        }
        !ids.is_empty()
    }

    pub(in crate::engine) fn count_pending(&mut self, delta: Delta, id: JobId) {
        if self.jobs[id].state.pending > 0 {
            let work = self.jobs[id].ask(Some(id));
            self.quotas_of(work)
                .into_iter()
                .for_each(|quota| self.quotas.edit(quota).count_pending(delta, work));
        }
    }
}

/// The `consumer` of a quota on the whole tree.
pub const ROOT: &str = "/";

keywords!(
    /// What a quota's caps hold for. What the `Cluster` has, such as licences, no QOS can override.
    Each { Job = "job", Node = "node", User = "user", Account = "account", Cluster = "cluster", }
);

impl QuotaSpec {
    /// Whether the queue keeps it, and not the placer.
    pub fn is_of_queue(&self) -> bool {
        self.consumer.is_some()
            || self.qos.is_some()
            || self.each.is_some()
            || [self.jobs, self.submitted, self.nodes, self.time].iter().any(Option::is_some)
    }

    /// Whether this cap is on each job by itself, so that nothing adds up against it.
    pub fn is_for_one(&self, measure: &Measure) -> bool {
        matches!(self.each, Some(Each::Job | Each::Node)) || *measure == Measure::Time
    }
}
