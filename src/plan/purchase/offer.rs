//! A kind of node that can be bought, and the command that adds such nodes.

use indexmap::{IndexMap, IndexSet};
use wildmatch::WildMatch;

use crate::engine::model::hostlist::HostList;
use crate::engine::model::node::{Node, NodeOptions, NodeSpec};
use crate::engine::model::settings::DEFAULT;
use crate::engine::model::spec::Spec;
use crate::engine::model::units::Decimal;
use crate::engine::{Cluster, Command, Name, Refusal};
use crate::plan::trial::empty_node;

/// A copy of a node or machine, perhaps with some keys changed.
#[derive(Clone, Debug)]
pub struct MachineOffer {
    /// The node or machine to copy. `None` if there is none, so that `changes` describes the whole
    /// node.
    pub like: Option<Name>,
    /// The spec that is copied, without the changes.
    pub spec: NodeSpec,
    pub changes: NodeOptions,
    /// The zones that new nodes go into, in turn. If there are none, they keep the zone of the
    /// spec.
    pub zones: Vec<Name>,
}

/// A host list of `count` names that no node has, such as `new1` or `new[3-5]`. The first `skipped`
/// free names are left for other commands.
fn new_node_names(cluster: &Cluster, skipped: u64, count: u64) -> Name {
    let number = |name: &Name| name.strip_prefix("new")?.parse::<u32>().ok();
    let highest = cluster.nodes.values().filter_map(|node| number(&node.name)).max().unwrap_or(0);
    let first = u64::from(highest) + 1 + skipped;
    if count == 1 {
        format!("new{first}").into()
    } else {
        format!("new[{first}-{}]", first + count - 1).into()
    }
}

/// Host lists only select nodes. So a list that names a machine is taken apart into its names.
fn split_if_it_names_a_machine(cluster: &Cluster, pattern: &Name) -> Vec<Name> {
    let is_machine = |name: &str| cluster.catalog.machines.contains_key(name);
    match HostList::parse(pattern).map(|list| list.expand()) {
        Ok(names) if !is_machine(pattern) && names.iter().any(|name| is_machine(name)) => names,
        _ => vec![pattern.clone()],
    }
}

/// The zones of the spec's group. The zone with fewest nodes comes first, and among equals the
/// spec's own.
fn zones_to_fill(cluster: &Cluster, spec: &NodeSpec) -> Vec<Name> {
    let mut nodes_by_zone = IndexMap::<_, u64>::new();
    for zone in cluster.nodes_of(&spec.group).filter_map(|(_, node)| node.spec.zone.as_ref()) {
        *nodes_by_zone.entry(zone).or_default() += 1;
    }
    nodes_by_zone.sort_by_key(|&zone, nodes| (*nodes, spec.zone.as_ref() != Some(zone)));
    nodes_by_zone.into_keys().cloned().collect()
}

/// The groups of the domains that a command creates or changes.
pub fn groups_of_domains(cluster: &Cluster, command: &Command) -> Vec<Name> {
    match &*cluster.resolve(command) {
        Command::Create { options, .. } => {
            vec![options.group.clone().unwrap_or_else(|| DEFAULT.into())]
        }
        Command::Configure { options, .. } | Command::Resize { options, .. }
            if let Some(group) = &options.group =>
        {
            vec![group.clone()]
        }
        Command::Clone { name, .. }
        | Command::Rescale { name, .. }
        | Command::Resize { name, .. }
        | Command::Configure { name, .. }
        | Command::Domain { name, .. } => {
            let ids = cluster.select_domains(name, |_| Ok(())).unwrap_or_default();
            ids.into_iter().map(|id| cluster.domains[id].spec.group.clone()).collect()
        }
        _ => Vec::new(),
    }
}

impl MachineOffer {
    /// Copies of a node, in that node's zone.
    pub fn copy_of(node: &Node) -> Self {
        Self {
            like: Some(node.name.clone()),
            spec: node.spec.template(),
            changes: NodeOptions::default(),
            zones: Vec::new(),
        }
    }

    /// Copies of the node or machine with this name, spread over the zones of its group.
    pub fn named(cluster: &Cluster, name: &Name) -> Result<Self, Refusal> {
        let spec = cluster.spec_of_node_or_machine(name)?;
        let zones = zones_to_fill(cluster, &spec);
        Ok(Self { like: Some(name.clone()), spec, changes: NodeOptions::default(), zones })
    }

    /// An offer for each node and machine that these names, globs or host lists select.
    pub fn matching(cluster: &Cluster, patterns: &[Name]) -> Result<Vec<Self>, Refusal> {
        let mut names = Vec::new();
        for pattern in
            patterns.iter().flat_map(|pattern| split_if_it_names_a_machine(cluster, pattern))
        {
            let glob = WildMatch::new(&pattern);
            let machines: Vec<_> =
                cluster.catalog.machines.keys().filter(|name| glob.matches(name)).collect();
            let nodes = cluster.select_nodes(&pattern, |_| Ok(()));
            let nodes = if machines.is_empty() { nodes? } else { nodes.unwrap_or_default() };
            names.extend(nodes.into_iter().map(|id| &cluster.nodes[id].name).chain(machines));
        }
        names.into_iter().map(|name| Self::named(cluster, name)).collect()
    }

    /// The [matching](Self::matching) offers that are worth buying for a script. An estate's groups
    /// are bought for one by one, so only the hosts of the script's groups are offered, each kind
    /// once. A machine that states no group joins the first of those groups.
    pub fn for_script(
        cluster: &Cluster,
        patterns: &[Name],
        script: &[Command],
    ) -> Result<Vec<Self>, Refusal> {
        let offers = Self::matching(cluster, patterns)?;
        if !cluster.system().runs_vms() {
            return Ok(offers);
        }
        let groups: IndexSet<_> =
            script.iter().flat_map(|command| groups_of_domains(cluster, command)).collect();
        let mut distinct: Vec<Self> = Vec::new();
        for mut offer in offers {
            let machine = cluster.catalog.machines.get(&offer.name());
            if let (Some(machine), Some(group)) = (machine, groups.first())
                && &*machine.group == DEFAULT
                && offer.spec.group != *group
            {
                offer.spec.group = group.clone();
                offer.changes.group = Some(group.clone());
                offer.zones = zones_to_fill(cluster, &offer.spec);
            }
            if machine.is_some() || !distinct.iter().any(|other| other.has_same_machine(&offer)) {
                distinct.push(offer);
            }
        }
        if distinct.iter().any(|offer| groups.contains(&offer.spec.group)) {
            distinct.retain(|offer| groups.contains(&offer.spec.group));
        }
        Ok(distinct)
    }

    /// The name of the node or machine that is copied, or an empty name.
    pub fn name(&self) -> Name {
        self.like.clone().unwrap_or_default()
    }

    /// Whether the two copy specs that differ at most in their zone.
    pub fn has_same_machine(&self, other: &Self) -> bool {
        self.spec.in_zone(&Name::default()) == other.spec.in_zone(&Name::default())
    }

    /// The same offer with all its nodes in this zone.
    pub fn in_zone(mut self, zone: &Name) -> Self {
        let is_own_zone = self.spec.zone.as_ref() == Some(zone);
        self.changes.zone = if is_own_zone { None } else { Some(Some(zone.clone())) };
        self.zones.clear();
        self
    }

    /// One new node of this offer, with nothing on it.
    pub fn new_node(&self, cluster: &Cluster) -> Node {
        empty_node(cluster, self.spec.with(&self.changes))
    }

    /// The price of `count` nodes for an hour.
    pub fn price_of(&self, count: u64) -> Option<Decimal> {
        self.spec.price.map(|price| Decimal(price.0.saturating_mul(count)))
    }

    /// The price of `count` nodes as a sort key, by which an offer with no price comes last.
    pub fn price_rank(&self, count: u64) -> u64 {
        self.price_of(count).map_or(u64::MAX, |price| price.0)
    }

    /// The command that adds `count` nodes to `zones` in turn. `skipped` is the number of nodes
    /// that earlier commands of the same plan add to `cluster`, and whose names are taken.
    pub fn add_command(
        &self,
        cluster: &Cluster,
        skipped: u64,
        count: u64,
        zones: &[Name],
    ) -> Command {
        let mut zones = zones[..zones.len().min(count as usize)].to_vec();
        if zones.iter().all(|zone| self.spec.zone.as_ref() == Some(zone)) {
            zones.clear();
        }
        Command::AddNode {
            name: new_node_names(cluster, skipped, count),
            like: self.like.clone(),
            options: self.changes.clone(),
            zones,
        }
    }
}
