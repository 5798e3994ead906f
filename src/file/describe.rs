//! A cluster as the entries of its file.

use crate::engine::domains::DomainSpec;
use crate::engine::jobs::{JobEntry, JobSpec, built_in_shapes};
use crate::engine::node::{NodeOptions, NodeSpec};
use crate::engine::quota::QuotaSpec;
use crate::engine::settings::{DEFAULT, Settings, SettingsOptions, Spec};
use crate::engine::shares::{ConsumerSpec, GroupSpec};
use crate::engine::workloads::catalog::Catalog;
use crate::engine::{Cluster, Name};
use crate::language::facts::FactKind;
use crate::language::keys::Keys;
use crate::language::{facts, keys};

/// One entry: all its values, and those that it would not get without saying so.
pub struct Item<S: Spec> {
    pub name: Name,
    pub spec: S,
    pub stated: S::Options,
    /// It exists, as it is, whether or not the file has an entry for it.
    pub implied: bool,
}

impl<S: Spec> Item<S> {
    fn new(name: &Name, spec: S, base: &S) -> Self {
        Self { name: name.clone(), stated: spec.beyond(base), spec, implied: false }
    }
}

/// How the order of a section's entries matters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Free,
    Kept,
    /// Kept, and equal neighbours share an entry with a host list.
    Hosts,
    /// Kept, but a parent may stand anywhere after the first child that implies it.
    Paths,
}

/// Takes the sections of a file in turn.
pub trait Sink {
    fn section<S: Spec + PartialEq>(
        &mut self,
        name: &'static str,
        order: Order,
        keys: Keys<S::Options>,
        items: impl Iterator<Item = Item<S>>,
    );
}

/// The name is always stated, or saving under another file name would change it. So is an import's
/// `unmodelled`, or it would be taken for one from before that key.
pub fn stated_settings(settings: &Settings) -> SettingsOptions {
    let mut stated = SettingsOptions {
        name: Some(settings.name.clone()),
        ..settings.beyond(&Settings::default())
    };
    if super::migrate::must_state_unmodelled(settings) {
        stated.unmodelled = Some(settings.unmodelled.clone());
    }
    stated
}

pub fn stated_node(spec: &NodeSpec) -> NodeOptions {
    let mut stated = spec.beyond(&NodeSpec::default());
    (stated.cores, stated.memory) = (Some(spec.cores), Some(spec.memory));
    stated
}

pub fn profiles(cluster: &Cluster, sink: &mut impl Sink) {
    let plain = DomainSpec::default();
    let profiles = cluster.profiles.values().map(|profile| Item {
        implied: profile.spec == plain,
        ..Item::new(&profile.name, profile.spec.clone(), &plain)
    });
    sink.section("profile", Order::Free, keys::PROFILE, profiles);
}

pub fn sections(cluster: &Cluster, sink: &mut impl Sink) {
    let node_name = |id| cluster.nodes[id].name.clone();
    let nodes = cluster.nodes.values().map(|node| Item {
        name: node.name.clone(),
        spec: (*node.spec).clone(),
        stated: stated_node(&node.spec),
        implied: false,
    });
    sink.section("node", Order::Hosts, keys::NODE, nodes);

    let plain = DomainSpec::default();
    profiles(cluster, sink);

    let domains = cluster.domains.values().map(|domain| {
        let spec = DomainSpec {
            nodes: domain.hosts_from_leader().map(node_name).collect(),
            ..domain.spec.clone()
        };
        let mut item =
            Item::new(&domain.name, spec, cluster.profile(&domain.spec.profile).unwrap_or(&plain));
        item.stated.profile =
            Some(domain.spec.profile.clone()).filter(|profile| &**profile != DEFAULT);
        item
    });
    sink.section("domain", Order::Kept, keys::DOMAIN, domains);

    let (plain, built_in) = (JobSpec::default(), built_in_shapes());
    let is_built_in = |spec: &JobSpec| built_in.iter().any(|shape| shape.spec == *spec);
    let shapes = cluster.shapes.values().map(|shape| Item {
        implied: is_built_in(&shape.spec),
        ..Item::new(&shape.name, shape.spec.clone(), &plain)
    });
    sink.section("shape", Order::Free, keys::SHAPE, shapes);

    let jobs = cluster.jobs.iter().map(|(id, job)| {
        let shape = job.spec.shape.as_ref().and_then(|shape| cluster.shape(shape).ok());
        let base = JobEntry::from(shape.unwrap_or(&plain).clone());
        let mut item = Item::new(&job.name, cluster.entry_of(id), &base);
        item.stated.shape = job.spec.shape.clone().map(Some);
        item
    });
    sink.section("job", Order::Kept, keys::JOB_ENTRY, jobs);

    let plain = GroupSpec::default();
    let groups = cluster.groups.iter().map(|(name, group)| Item {
        implied: group.spec == plain,
        ..Item::new(name, group.spec.clone(), &plain)
    });
    sink.section("group", Order::Free, keys::GROUP, groups);

    let plain = ConsumerSpec::default();
    let consumers = cluster
        .consumers
        .values()
        .filter(|consumer| consumer.declared)
        .map(|consumer| Item::new(&consumer.name, consumer.spec.clone(), &plain));
    sink.section("consumer", Order::Paths, keys::CONSUMER, consumers);

    let plain = QuotaSpec::default();
    let quotas =
        cluster.quotas.values().map(|quota| Item::new(&quota.name, quota.spec.clone(), &plain));
    sink.section("quota", Order::Kept, keys::QUOTA, quotas);
    catalog(&cluster.catalog, sink);
}

pub fn catalog(catalog: &Catalog, sink: &mut impl Sink) {
    struct Sections<'a, K>(&'a Catalog, &'a mut K);

    impl<K: Sink> facts::Visitor for Sections<'_, K> {
        fn kind<S: Spec + PartialEq>(&mut self, kind: FactKind<S>) {
            let plain = S::default();
            let items = (kind.table)(self.0)
                .iter()
                .map(|(name, spec)| Item::new(name, spec.clone(), &plain));
            self.1.section(kind.word, Order::Free, kind.keys, items);
        }
    }

    facts::visit(&mut Sections(catalog, sink));
}
