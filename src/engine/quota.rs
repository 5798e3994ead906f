//! Caps on all the running work that a selector picks out.

use crate::engine::apply::select;
use crate::engine::change::Change;
use crate::engine::command::EditVerb;
use crate::engine::event::EventKind;
use crate::engine::labels::Selector;
use crate::engine::ledger::{Amounts, Entry, Resource};
use crate::engine::place::{Ask, Sizing, WorkId};
use crate::engine::refusal::Kind;
use crate::engine::settings::{Keyword, Spec};
use crate::engine::slurm::{Each, ROOT};
use crate::engine::spec::{keywords, spec};
use crate::engine::table::{JobId, NodeId, QuotaId};
use crate::engine::units::{Bytes, Milli, Name, Seconds, narrow};
use crate::engine::work::Resources;
use crate::engine::{Cluster, Refusal};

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

/// Why the API server would not create a pod, however much room there is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Ban {
    /// The workload's `forbidden`.
    Stated(Name),
    Unstated {
        quota: Name,
        what: Name,
    },
    /// This pod must be ready first.
    Awaits(Name),
}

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
pub struct Excess {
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

    pub fn is_passed(&self) -> bool {
        self.used > self.most.into()
    }
}

impl Quota {
    /// With nothing counted.
    fn new(name: Name, spec: QuotaSpec) -> Self {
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

    pub(super) fn post(&mut self, entry: Entry, work: Ask<'_>, holds: Amounts) {
        for cap in &mut self.caps {
            entry.post(&mut cap.used, cap.measure.of(work, holds).into());
        }
    }

    /// Pods count from when they are created, whether or not they find a node.
    fn post_pending(&mut self, entry: Entry, work: Ask<'_>) {
        let Sizing::Task(spec) = work.size else { return };
        for cap in &mut self.caps {
            entry.post(
                &mut cap.used,
                u128::from(cap.measure.of(work, spec.request())) * u128::from(work.state.pending),
            );
        }
    }

    /// As [`Self::post`], for work that may be larger than what was counted of it.
    pub(super) fn suppose(&mut self, entry: Entry, work: Ask<'_>, holds: Amounts) {
        for cap in &mut self.caps {
            let takes = u128::from(cap.measure.of(work, holds));
            let takes = if entry == Entry::Remove { takes.min(cap.used) } else { takes };
            entry.post(&mut cap.used, takes);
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

    /// Those that were lowered, or written, below what runs.
    pub fn passed_quotas(&self) -> impl Iterator<Item = &Quota> {
        self.quotas.values().filter(|quota| quota.caps.iter().any(Cap::is_passed))
    }

    /// Counts one replica or task in or out of its quotas, and says whether it has any.
    pub(super) fn post_to_quotas(&mut self, entry: Entry, id: WorkId, node: NodeId) -> bool {
        let ids = self.quotas_of(self.ask(id));
        let work = Ask::among(&self.domains, &self.jobs, id);
        for &quota in &ids {
            self.quotas.edit(quota).post(
                entry,
                work,
                work.holds(&self.nodes[node], &self.settings),
            );
        }
        !ids.is_empty()
    }

    pub(super) fn post_pending(&mut self, entry: Entry, id: JobId) {
        if self.jobs[id].state.pending > 0 {
            let work = self.jobs[id].ask(Some(id));
            self.quotas_of(work)
                .into_iter()
                .for_each(|quota| self.quotas.edit(quota).post_pending(entry, work));
        }
    }

    pub fn ban(&self, work: Ask<'_>) -> Option<Ban> {
        let workload = work.workload()?.workload()?;
        let unmet = |quota: &Quota| {
            let what = quota.spec.requires.iter().find(|what| workload.unstated.contains(what))?;
            Some(Ban::Unstated { quota: quota.name.clone(), what: what.clone() })
        };
        let by_quota = || self.quotas_of(work).into_iter().find_map(|id| unmet(&self.quotas[id]));
        workload
            .forbidden
            .clone()
            .map(Ban::Stated)
            .or_else(by_quota)
            .or_else(|| self.awaited_pod(work.job()?).cloned().map(Ban::Awaits))
    }

    fn counted_quota(&self, name: &Name, spec: QuotaSpec) -> Quota {
        let mut quota = Quota::new(name.clone(), spec);
        if quota.spec.is_of_queue() {
            return quota;
        }
        for id in self.selected_work(&quota.spec.of) {
            let work = self.ask(id);
            quota.post_pending(Entry::Add, work);
            for host in self.hosts(id) {
                quota.post(Entry::Add, work, work.holds(&self.nodes[host], &self.settings));
            }
        }
        quota
    }
}

impl Change<'_> {
    fn post_quota(&mut self, id: QuotaId, entry: Entry) {
        let Cluster { census, quotas, queue, .. } = &mut self.cluster;
        match quotas[id].spec.is_of_queue() {
            true => entry.post(&mut queue.quotas, 1),
            false => std::sync::Arc::make_mut(census).quotas.post(entry, &quotas[id].spec.of, id),
        }
        (self.unsettled.neighbours, self.unsettled.queue, self.has_opened) = (true, true, true);
    }

    pub(super) fn insert_quota(
        &mut self,
        name: &Name,
        options: &QuotaOptions,
    ) -> Result<(), Refusal> {
        if self.cluster.quotas.id(name).is_some() {
            return Err(Refusal::Exists { kind: Kind::Quota, name: name.clone() });
        }
        let quota = self.cluster.counted_quota(name, QuotaSpec::default().with(options));
        let id = self.cluster.quotas.push(name.clone(), quota);
        self.post_quota(id, Entry::Add);
        self.tell(EventKind::QuotaAdded, name, None);
        Ok(())
    }

    /// A quota that is lowered below its use stops new work, and evicts nothing.
    pub(super) fn edit_quotas(
        &mut self,
        verb: EditVerb,
        pattern: &Name,
        options: &QuotaOptions,
    ) -> Result<(), Refusal> {
        if let Some(name) = options.consumer.iter().flatten().find(|name| &***name != ROOT) {
            self.cluster
                .consumers
                .values()
                .find(|it| it.name == *name)
                .ok_or_else(|| Refusal::not_found(Kind::Consumer, name))?;
        }
        if verb == EditVerb::Add {
            return self.insert_quota(pattern, options);
        }
        for id in
            select(&self.cluster.quotas, Kind::Quota, pattern, |quota| &quota.name, |_| Ok(()))?
        {
            let Quota { name, spec, .. } = self.cluster.quotas[id].clone();
            self.post_quota(id, Entry::Remove);
            if verb == EditVerb::Set {
                *self.cluster.quotas.edit(id) =
                    self.cluster.counted_quota(&name, spec.with(options));
                self.post_quota(id, Entry::Add);
                self.tell(EventKind::QuotaChanged, &name, None);
            } else {
                self.cluster.quotas.remove(&name);
                self.tell(EventKind::QuotaRemoved, &name, None);
            }
        }
        Ok(())
    }
}
