//! The kinds of node that can be bought, and the commands that add them.

use indexmap::IndexMap;
use wildmatch::WildMatch;

use crate::engine::hostlist::HostList;
use crate::engine::node::NodeSpec;
use crate::engine::units::Decimal;
use crate::engine::{Cluster, Command, Name, Refusal};
use crate::plan::search::new_nodes;

#[derive(Clone, Debug)]
pub struct Ware {
    /// A node or a machine.
    pub like: Name,
    pub spec: NodeSpec,
    /// Those of its group, the one with fewest nodes first.
    pub zones: Vec<Name>,
}

impl Ware {
    pub fn like(cluster: &Cluster, like: &Name) -> Result<Self, Refusal> {
        let (spec, mut sizes) = (cluster.template(like)?, IndexMap::<_, u64>::new());
        for zone in cluster.nodes_of(&spec.group).filter_map(|(_, node)| node.spec.zone.as_ref()) {
            *sizes.entry(zone).or_default() += 1;
        }
        sizes.sort_by_key(|&zone, size| (*size, spec.zone.as_ref() != Some(zone)));
        Ok(Self { like: like.clone(), zones: sizes.into_keys().cloned().collect(), spec })
    }

    /// The nodes and machines that names, globs or host lists pick out.
    pub fn all_like(cluster: &Cluster, patterns: &[Name]) -> Result<Vec<Self>, Refusal> {
        let mut names = Vec::new();
        let is_machine = |name: &str| cluster.catalog.machines.contains_key(name);
        // A host list knows no machines, so a list that has one is taken apart.
        let parts = |pattern: &Name| match HostList::parse(pattern).map(|list| list.expand()) {
            Ok(names) if !is_machine(pattern) && names.iter().any(|name| is_machine(name)) => names,
            _ => vec![pattern.clone()],
        };
        for pattern in &patterns.iter().flat_map(parts).collect::<Vec<_>>() {
            let glob = WildMatch::new(pattern);
            let machines: Vec<_> =
                cluster.catalog.machines.keys().filter(|name| glob.matches(name)).collect();
            let nodes = cluster.select_nodes(pattern, |_| Ok(()));
            let nodes = if machines.is_empty() { nodes? } else { nodes.unwrap_or_default() };
            names.extend(nodes.into_iter().map(|id| &cluster.nodes[id].name).chain(machines));
        }
        names.into_iter().map(|name| Self::like(cluster, name)).collect()
    }

    /// Whether the two differ in no more than their zone.
    pub fn is_like(&self, other: &Self) -> bool {
        self.spec.in_zone(&Name::default()) == other.spec.in_zone(&Name::default())
    }

    pub fn price_of(&self, count: u64) -> Option<Decimal> {
        self.spec.price.map(|price| Decimal(price.0.saturating_mul(count)))
    }

    /// Adds `count` of them, which go into `zones` in turn, under the next names after `skipped`
    /// new ones.
    pub fn add(&self, cluster: &Cluster, skipped: u64, count: u64, zones: &[Name]) -> Command {
        let mut zones = zones[..zones.len().min(count as usize)].to_vec();
        if zones.iter().all(|zone| self.spec.zone.as_ref() == Some(zone)) {
            zones.clear();
        }
        let (name, like) = (new_nodes(cluster, skipped, count), Some(self.like.clone()));
        Command::AddNode { name, like, options: Default::default(), zones }
    }
}
