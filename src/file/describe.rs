//! Describes a cluster as the sections of its file, and decides which keys each entry must state.

use crate::engine::Cluster;
use crate::engine::model::catalog::Catalog;
use crate::engine::model::domain::DomainSpec;
use crate::engine::model::job::entry::JobEntry;
use crate::engine::model::job::spec::{JobSpec, built_in_shapes};
use crate::engine::model::node::{NodeOptions, NodeSpec};
use crate::engine::model::quota::QuotaSpec;
use crate::engine::model::settings::{DEFAULT, Settings};
use crate::engine::model::shares::{ConsumerSpec, GroupSpec};
use crate::engine::model::spec::Spec;
use crate::file::migrate;
use crate::file::section::{Item, Order, Section, Values, values};
use crate::language::catalog::CatalogKind;
use crate::language::{catalog, keys};

/// The tables `[cluster]` and `[limits]`, each with its name.
pub fn settings(settings: &Settings) -> [(&'static str, Box<dyn Values>); 2] {
    let mut stated = settings.differences_from(&Settings::default());
    // Without a stated name, saving the cluster to another file would rename it.
    stated.name = Some(settings.name.clone());
    if migrate::must_state_unmodelled(settings) {
        stated.unmodelled = Some(settings.unmodelled.clone());
    }
    [
        ("cluster", values(keys::CLUSTER, settings.clone(), stated.clone())),
        ("limits", values(keys::LIMITS, settings.clone(), stated)),
    ]
}

/// Every section of a cluster, in the order in which they are written.
pub fn sections(cluster: &Cluster) -> Vec<Section<'_>> {
    let mut sections = vec![
        nodes(cluster),
        profiles(cluster),
        domains(cluster),
        shapes(cluster),
        jobs(cluster),
        groups(cluster),
        consumers(cluster),
        quotas(cluster),
    ];
    sections.extend(catalog(&cluster.catalog));
    sections
}

/// The keys that describe a node. Its cores and memory are always among them.
pub fn stated_node(spec: &NodeSpec) -> NodeOptions {
    NodeOptions {
        cores: Some(spec.cores),
        memory: Some(spec.memory),
        ..spec.differences_from(&NodeSpec::default())
    }
}

fn nodes(cluster: &Cluster) -> Section<'_> {
    let mut previous = None;
    let items = cluster.nodes.values().map(move |node| {
        let spec = &*node.spec;
        Item {
            equals_previous: previous.replace(spec) == Some(spec),
            ..Item::new(&node.name, values(keys::NODE, spec.clone(), stated_node(spec)))
        }
    });
    Section::new::<NodeSpec>("node", Order::Hosts, keys::NODE, Box::new(items))
}

pub fn profiles(cluster: &Cluster) -> Section<'_> {
    let default = DomainSpec::default();
    let items = cluster.profiles.values().map(move |profile| Item {
        is_implied: profile.spec == default,
        ..Item::differing_from(&profile.name, keys::PROFILE, &profile.spec, &default)
    });
    Section::new::<DomainSpec>("profile", Order::Free, keys::PROFILE, Box::new(items))
}

/// A domain states only the keys in which it differs from its profile.
fn domains(cluster: &Cluster) -> Section<'_> {
    let default = DomainSpec::default();
    let items = cluster.domains.values().map(move |domain| {
        let nodes = domain.hosts_from_leader().map(|id| cluster.nodes[id].name.clone()).collect();
        let spec = DomainSpec { nodes, ..domain.spec.clone() };
        let mut stated = spec.differences_from(cluster.profile(&spec.profile).unwrap_or(&default));
        stated.profile = if &*spec.profile == DEFAULT { None } else { Some(spec.profile.clone()) };
        Item::new(&domain.name, values(keys::DOMAIN, spec, stated))
    });
    Section::new::<DomainSpec>("domain", Order::Kept, keys::DOMAIN, Box::new(items))
}

fn shapes(cluster: &Cluster) -> Section<'_> {
    let default = JobEntry::default();
    let built_in = built_in_shapes();
    let items = cluster.shapes.values().map(move |shape| Item {
        is_implied: built_in.iter().any(|other| other.spec == shape.spec),
        ..Item::differing_from(
            &shape.name,
            keys::SHAPE,
            &JobEntry::from(shape.spec.clone()),
            &default,
        )
    });
    Section::new::<JobEntry>("shape", Order::Free, keys::SHAPE, Box::new(items))
}

/// A job states only the keys in which it differs from its shape.
fn jobs(cluster: &Cluster) -> Section<'_> {
    let items = cluster.jobs.iter().map(|(id, job)| {
        let shape = job.spec.shape.as_ref().and_then(|shape| cluster.shape(shape).ok());
        let entry = cluster.entry_of(id);
        let mut stated = entry
            .differences_from(&JobEntry::from(shape.map_or_else(JobSpec::default, JobSpec::clone)));
        stated.shape = job.spec.shape.clone().map(Some);
        Item::new(&job.name, values(keys::JOB_ENTRY, entry, stated))
    });
    Section::new::<JobEntry>("job", Order::Kept, keys::JOB_ENTRY, Box::new(items))
}

fn groups(cluster: &Cluster) -> Section<'_> {
    let default = GroupSpec::default();
    let items = cluster.groups.iter().map(move |(name, group)| Item {
        is_implied: group.spec == default,
        ..Item::differing_from(name, keys::GROUP, &group.spec, &default)
    });
    Section::new::<GroupSpec>("group", Order::Free, keys::GROUP, Box::new(items))
}

/// A consumer that exists only as the parent of another one has no entry.
fn consumers(cluster: &Cluster) -> Section<'_> {
    let default = ConsumerSpec::default();
    let declared = cluster.consumers.values().filter(|consumer| consumer.declared);
    let items = declared.map(move |consumer| Item {
        group: Some(consumer.spec.group.clone()),
        ..Item::differing_from(&consumer.name, keys::CONSUMER, &consumer.spec, &default)
    });
    Section::new::<ConsumerSpec>("consumer", Order::Paths, keys::CONSUMER, Box::new(items))
}

fn quotas(cluster: &Cluster) -> Section<'_> {
    let default = QuotaSpec::default();
    let items = cluster
        .quotas
        .values()
        .map(move |quota| Item::differing_from(&quota.name, keys::QUOTA, &quota.spec, &default));
    Section::new::<QuotaSpec>("quota", Order::Kept, keys::QUOTA, Box::new(items))
}

/// One section for each kind of entry in the catalog, such as budgets and partitions.
pub fn catalog(catalog: &Catalog) -> Vec<Section<'_>> {
    let mut visitor = CatalogSections { catalog, sections: Vec::new() };
    catalog::visit(&mut visitor);
    visitor.sections
}

struct CatalogSections<'a> {
    catalog: &'a Catalog,
    sections: Vec<Section<'a>>,
}

impl catalog::Visitor for CatalogSections<'_> {
    fn kind<S: Spec + 'static>(&mut self, kind: CatalogKind<S>) {
        let default = S::default();
        let items = (kind.table)(self.catalog)
            .iter()
            .map(move |(name, spec)| Item::differing_from(name, kind.keys, spec, &default));
        self.sections.push(Section::new::<S>(kind.word, Order::Free, kind.keys, Box::new(items)));
    }
}
