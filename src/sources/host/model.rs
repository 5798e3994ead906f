//! Models the machine as a cluster of one node, on which each service is a domain.
//!
//! A service's domain holds only what stopping the service would free. The rest of the machine's
//! use is reserved, so the node's totals are the machine's.

use crate::engine::commands::builder::ClusterBuilder;
use crate::engine::model::domain::{Domain, DomainOptions};
use crate::engine::model::labels::{LabelTest, NODE, Requirement, Selector};
use crate::engine::model::ledger::Amounts;
use crate::engine::model::node::Node;
use crate::engine::model::settings::{DEFAULT, Settings};
use crate::engine::model::units::{CORE, Time, narrow};
use crate::engine::{CancelToken, Cluster, Name, Refusal, System};
use crate::language::quantity::{write_milli, write_size};
use crate::sources::Snapshot;
use crate::sources::host::services::Service;
use crate::sources::host::{Host, View};
use crate::sources::names::to_note;
use crate::sources::snapshot::{Object, base_settings};
use crate::usage::{Measurements, Sample, SubjectKind};

/// The profile of the domains that stand for real services.
pub const SERVICE_PROFILE: &str = "service";

/// Whether a domain stands for a real service of the machine that its cluster was read from. A
/// clone of one is not protected, and so does not.
pub fn is_service(cluster: &Cluster, domain: &Domain) -> bool {
    let spec = &domain.spec;
    spec.protected && &*spec.profile == SERVICE_PROFILE && cluster.system() == System::Host
}

/// Narrows a selector to one node.
pub(super) fn only_on(node: &Name, selector: Selector) -> Selector {
    let is_this_node = Requirement { key: NODE.into(), check: LabelTest::In(vec![node.clone()]) };
    Selector(selector.0.iter().cloned().chain([is_this_node]).collect())
}

/// Rounds each part down to a multiple of `step`. If the parts add up to more than `total`, they
/// first shrink in proportion. That happens because they are not all measured at one moment.
fn within_total(parts: Vec<u64>, total: u64, step: u64) -> Vec<u64> {
    let total = u128::from(total);
    let sum = parts.iter().copied().map(u128::from).sum::<u128>().max(total).max(1);
    parts.into_iter().map(|part| narrow(u128::from(part) * total / sum) / step * step).collect()
}

/// The things about a service that its domain's size does not show.
fn note(service: &Service) -> Option<Name> {
    let mut limits = Vec::new();
    limits.extend(service.memory_limit.map(|limit| write_size(limit, "iB")));
    limits.extend(service.cpu_limit.map(|limit| format!("{} CPU", write_milli(limit))));
    let limited = format!("limited to {}", limits.join(" and "));
    let mut remarks = Vec::new();
    if !limits.is_empty() {
        remarks.push(limited.as_str());
    }
    if service.memory.is_none() {
        remarks.push("its memory is not known, and stays reserved");
    }
    to_note(&remarks)
}

impl Host {
    /// The resources that stopping each of [`Self::services`] would free.
    pub fn freed_by_services(&self) -> Vec<Amounts> {
        let private = |service: &Service| service.memory.map_or(0, |memory| memory.private);
        // A service may be running on the CPUs that this process cannot use.
        let other_cpus = self.cpus.saturating_sub(self.affinity) * CORE;
        let on_allowed_cpus = |service: &Service| service.cpu.saturating_sub(other_cpus);
        let memory = self.services.iter().map(private).collect();
        let threads = self.services.iter().map(on_allowed_cpus).collect();

        let memory = within_total(memory, self.memory_in_use, 1024);
        let threads = within_total(threads, self.cpu_in_use.min(self.cores()), CORE / 100);
        let amounts = |(memory, threads)| Amounts { memory, threads, ..Amounts::default() };
        memory.into_iter().zip(threads).map(amounts).collect()
    }

    /// A default domain has one thread. On a machine of less than two cores it has half of them,
    /// since some CPU is always in use.
    fn default_profile(&self) -> DomainOptions {
        let threads = self.cores().div_ceil(2).min(CORE);
        DomainOptions { threads: Some(threads), ..DomainOptions::default() }
    }

    fn settings(&self, view: View) -> Settings {
        let settings = base_settings(System::Host, &self.name);
        match view {
            View::Actual => Settings { min_threads: 0, exact_fit: true, ..settings },
            View::Endeca => settings,
        }
    }

    pub fn node(&self, view: View) -> Node {
        Node::new(self.name.clone(), self.spec(view).into(), &self.settings(view))
    }

    /// A cluster of only this machine, with all of its use reserved.
    pub fn alone(&self) -> Result<Cluster, Refusal> {
        let cancel = CancelToken::default();
        let mut builder = ClusterBuilder::new(self.settings(View::Actual), &cancel);
        builder.profile(&DEFAULT.into(), &self.default_profile());
        builder.nodes(&self.name, self.spec(View::Actual).into())?;
        Ok(builder.finish())
    }

    /// A service runs only on this machine. It is protected, because allot cannot know which
    /// services the machine can do without, and so no fix or plan may stop or shrink one.
    fn domain(&self, service: &Service, freed: Amounts) -> DomainOptions {
        let mut options = DomainOptions {
            profile: Some(SERVICE_PROFILE.into()),
            threads: Some(freed.threads),
            memory: Some(Some(freed.memory)),
            note: note(service).map(Some),
            protected: Some(true),
            nodes: Some(vec![self.name.clone()]),
            ..DomainOptions::default()
        };
        options.work.get_or_insert_default().selector =
            Some(only_on(&self.name, Selector::default()));
        options
    }

    /// The use of the machine and of each service. A service's use includes the shared memory that
    /// would outlive it, so it can be more than its domain holds.
    fn present_use(&self, time: Time) -> Measurements {
        let mut measured = Measurements::default();
        let whole = Sample::new(time, Some(self.cpu_in_use), Some(self.memory_in_use));
        measured.add_one(SubjectKind::Node, &self.name, whole);
        for service in &self.services {
            let cpu = service.is_cpu_known.then_some(service.cpu);
            let sample = Sample::new(time, cpu, service.memory.map(|memory| memory.in_use));
            measured.add_one(SubjectKind::Work, &service.name, sample);
        }
        measured
    }

    /// A cluster that has this machine as its only node.
    pub fn snapshot(&self, view: View) -> Snapshot {
        let mut snapshot = Snapshot::new(&self.settings(view));
        if view == View::Endeca {
            snapshot.summary =
                "This machine as Endeca sees it: at least 2 cores, and present use ignored.".into();
            snapshot.insert_node(self.name.clone(), self.spec(view).into());
            return snapshot;
        }
        snapshot.summary = "This machine. Each service holds what stopping it would free, and all \
                            other use is reserved."
            .into();
        snapshot.measured = self.present_use(snapshot.time_taken()).into();
        let freed = self.freed_by_services();
        let mut spec = self.spec(view);
        for amounts in &freed {
            spec.reserved_memory = spec.reserved_memory.saturating_sub(amounts.memory);
            spec.reserved_threads = spec.reserved_threads.saturating_sub(amounts.threads);
        }
        snapshot.insert_node(self.name.clone(), spec.into());
        snapshot.insert(DEFAULT.into(), Object::Profile(self.default_profile().into()));
        if !self.services.is_empty() {
            let profile = DomainOptions { read_only: Some(true), ..self.default_profile() };
            snapshot.insert(SERVICE_PROFILE.into(), Object::Profile(profile.into()));
        }
        for (service, freed) in self.services.iter().zip(freed) {
            snapshot
                .insert(service.name.clone(), Object::Domain(self.domain(service, freed).into()));
        }
        snapshot
    }
}
