//! Writes a request about a domain again with smaller values, or with oversubscribed threads.

use crate::engine::model::command::DomainVerb;
use crate::engine::model::domain::{DomainOptions, DomainSpec, DomainState};
use crate::engine::model::shortage::OwnedAsk;
use crate::engine::model::spec::Spec;
use crate::engine::model::units::CORE;
use crate::engine::{Command, Name};
use crate::plan::fixes::search::{Candidate, FixSearch, shortage_of};
use crate::plan::fixes::smaller::{Reducible, Rewritten, Units};
use crate::plan::fixes::{Reduced, Remedy};

fn with_reduced(mut options: DomainOptions, values: &[Reduced]) -> DomainOptions {
    for &value in values {
        match value {
            Reduced::Replicas(count) => options.replicas = Some(count),
            Reduced::Index(bytes) => options.index = Some(bytes),
            Reduced::Memory(bytes) => options.memory = Some(Some(bytes)),
            Reduced::Cache(bytes) => options.cache = Some(bytes),
            Reduced::Threads(threads) => options.threads = Some(threads),
            Reduced::Gpus(count) => options.gpus = Some(count),
            Reduced::Storage(bytes) => options.storage = Some(bytes),
            Reduced::Domains(_) | Reduced::Tasks(_) | Reduced::Cores(_) | Reduced::Slots(_) => {}
        }
    }
    options
}

/// The most specific command that sets these keys of a domain: `rescale`, `resize` or `configure`.
fn edit_command(name: &Name, options: DomainOptions) -> Command {
    let name = name.clone();
    let only = |replicas| DomainOptions { replicas: Some(replicas), ..Default::default() };
    match options.replicas {
        Some(replicas) if options == only(replicas) => Command::Rescale { name, replicas },
        None if options.oversubscribe.is_none() => Command::Resize { name, options, scale: None },
        _ => Command::Configure { name, options },
    }
}

impl FixSearch<'_> {
    /// The name and spec that the domain would have if the request were accepted.
    fn wanted_domain(&self) -> Option<(Name, DomainSpec)> {
        if let Command::Create { name, options, .. } = self.resolved {
            return Some((name.clone(), self.cluster.domain_spec(options).ok()?));
        }
        match shortage_of(self.refusal)?.need {
            OwnedAsk::Replica(domain) => Some((domain.name, domain.spec)),
            OwnedAsk::Task(..) => None,
        }
    }

    /// The options of a `create` that does the same as a `clone` of this domain.
    fn options_of_clone(&self, source: &Name) -> Option<DomainOptions> {
        let source = self.cluster.domains.named(source)?;
        let spec =
            DomainSpec { state: DomainState::Active, protected: false, ..source.spec.clone() };
        let mut options = spec.differences_from(self.cluster.profile(&spec.profile).ok()?);
        options.profile = Some(spec.profile);
        Some(options)
    }

    /// The request with some keys of the domain changed. The keys go into the request if it takes
    /// them, and otherwise into a step before it.
    fn with_domain_keys(
        &self,
        domain: &Name,
        change: &dyn Fn(DomainOptions) -> DomainOptions,
    ) -> Option<Rewritten> {
        let changed_keys = change(DomainOptions::default());
        let changes_only_sizes =
            changed_keys.replicas.is_none() && changed_keys.oversubscribe.is_none();
        Some(match self.request.clone() {
            Command::Create { name, count, options } => {
                Rewritten::request(Command::Create { name, count, options: change(options) })
            }
            Command::Configure { name, options } => {
                Rewritten::request(Command::Configure { name, options: change(options) })
            }
            Command::Resize { name, options, scale: None } if changes_only_sizes => {
                Rewritten::request(Command::Resize { name, options: change(options), scale: None })
            }
            Command::Resize { name, scale: Some(_), .. }
                if changes_only_sizes && name == *domain =>
            {
                // The percentage is replaced by the sizes that it came to.
                let (_, wanted) = self.wanted_domain()?;
                let sizes = wanted.differences_from(&self.cluster.domains.named(domain)?.spec);
                Rewritten::request(edit_command(domain, change(sizes)))
            }
            Command::Rescale { name, replicas } => {
                let replicas = changed_keys.replicas.unwrap_or(replicas);
                let other_keys = DomainOptions { replicas: None, ..changed_keys };
                let mut rewritten = Rewritten::request(Command::Rescale { name, replicas });
                if other_keys != DomainOptions::default() {
                    rewritten.steps.push(edit_command(domain, other_keys));
                }
                rewritten
            }
            Command::Clone { name, new } => Rewritten::request(Command::Create {
                name: new,
                count: 1,
                options: change(self.options_of_clone(&name)?),
            }),
            Command::Domain { verb: DomainVerb::Delete, .. } => return None,
            request => Rewritten { steps: vec![edit_command(domain, changed_keys)], request },
        })
    }

    /// The keys that can be reduced in a domain that should get the spec `wanted`.
    fn reducible_domain_keys(&self, wanted: &DomainSpec) -> Vec<Reducible> {
        let cluster = self.cluster;
        let existing = self
            .request
            .subject()
            .and_then(|name| cluster.domains.named(name))
            .map(|domain| &domain.spec);
        let reducible =
            |key: fn(u64) -> Reduced, units, min: u64, value: fn(&DomainSpec) -> u64| {
                let asked = value(wanted);
                // A rescale or resize that ends where it began is no fix.
                let min = match existing.map(value) {
                    Some(now) if now < asked => now + 1,
                    _ => min,
                };
                Reducible { key, min, asked, units }
            };

        let mut keys = Vec::new();
        if let Command::Create { count, .. } = *self.request {
            keys.push(Reducible {
                key: Reduced::Domains,
                min: 1,
                asked: count,
                units: Units::Count,
            });
        }
        keys.push(reducible(Reduced::Replicas, Units::Count, 1, |spec| spec.replicas));
        if wanted.memory.is_some() {
            keys.push(reducible(Reduced::Memory, Units::Bytes, 1, |spec| spec.memory.unwrap_or(0)));
        } else {
            keys.push(reducible(Reduced::Index, Units::Bytes, 1, |spec| spec.index));
            // A cache that is not stated is a fraction of the node's RAM.
            let max_ram =
                cluster.nodes_of(&wanted.group).map(|(_, node)| node.usable_ram).max().unwrap_or(0);
            let cache = reducible(Reduced::Cache, Units::Bytes, 1, |spec| spec.cache);
            keys.push(Reducible { asked: wanted.cache_on(max_ram), ..cache });
        }
        let fewest = if cluster.system().runs_vms() { CORE } else { 10 };
        let min_threads = cluster.settings.min_threads.max(fewest);
        keys.push(reducible(Reduced::Threads, Units::Cores, min_threads, |spec| spec.threads));
        keys.push(reducible(Reduced::Gpus, Units::Count, 1, |spec| spec.gpus));
        keys.push(reducible(Reduced::Storage, Units::Bytes, 1, |spec| spec.storage));
        keys
    }

    pub(super) fn smaller_domain(&self) -> Option<Vec<Candidate>> {
        shortage_of(self.refusal)?;
        let (name, wanted) = self.wanted_domain()?;
        let rewrite = |values: &[Reduced]| {
            let mut smaller =
                self.with_domain_keys(&name, &|options| with_reduced(options, values))?;
            if let (Command::Create { count, .. }, Some(&Reduced::Domains(fewer))) =
                (&mut smaller.request, values.first())
            {
                *count = fewer;
            }
            Some(smaller)
        };
        Some(self.reduce(self.reducible_domain_keys(&wanted), &rewrite))
    }
    /// Lets the domain share its threads with other domains that oversubscribe. A virtual machine
    /// shares its host's cores already, as far as `threads_per_core` allows.
    pub(in crate::plan::fixes) fn oversubscribe(&self) -> Vec<Candidate> {
        if self.cluster.system().runs_vms() {
            return Vec::new();
        }
        let Some((name, _)) = self.wanted_domain().filter(|(_, spec)| !spec.oversubscribe) else {
            return Vec::new();
        };
        let rewritten = self.with_domain_keys(&name, &|options| DomainOptions {
            oversubscribe: Some(true),
            ..options
        });
        rewritten
            .map(|rewritten| rewritten.into_candidate(Remedy::Oversubscribe))
            .into_iter()
            .collect()
    }
}
