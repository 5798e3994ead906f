//! Parses the output of `scontrol show topology`, and works out the islands of a site: the sets of
//! nodes that one job may span.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::Name;
use crate::sources::names::to_name;
use crate::sources::slurm::error::OutputError;
use crate::sources::slurm::records::{self, Record};
use crate::sources::slurm::site::Site;

/// The nodes of each island, by the island's name.
type Islands = BTreeMap<Name, BTreeSet<Name>>;

#[derive(Debug)]
pub enum Topology {
    Flat,
    /// Each island is a switch that has no parent.
    Tree(Islands),
    /// Each island is a base block. A job of up to `size` nodes stays in one.
    Blocks {
        islands: Islands,
        size: u64,
    },
    /// A ring or a torus, or blocks whose size is not stated.
    Unmodelled,
}

/// A switch lists all the nodes below it. In `topology.conf`, which reads the same, only the lowest
/// switches do.
fn nodes_below(
    top: &Name,
    switches: &BTreeMap<Name, &Record<'_>>,
) -> Result<BTreeSet<Name>, OutputError> {
    let mut nodes = BTreeSet::new();
    let mut seen = BTreeSet::new();
    let mut to_visit = vec![top.clone()];
    while let Some(name) = to_visit.pop() {
        let Some(record) = switches.get(&name) else { continue };
        if record.get("Nodes").is_some() {
            nodes.extend(record.hosts("Nodes")?);
        } else if seen.insert(name) {
            to_visit.extend(record.hosts("Switches")?);
        }
    }
    Ok(nodes)
}

fn tree(records: &[Record<'_>]) -> Result<Topology, OutputError> {
    let mut switches = BTreeMap::new();
    let mut children = BTreeSet::new();
    for record in records {
        if record.get("Nodes").is_none()
            && record.get("Switches").is_none()
            && !record.has("LinkSpeed")
        {
            let command = "scontrol show topology";
            return Err(OutputError::CutRecord { noun: "switch", line: record.line, command });
        }
        switches.insert(to_name(record.get("SwitchName").unwrap_or("")), record);
        let below = record
            .hosts("Switches")
            .map_err(|error| OutputError::from(error).at_line(record.line))?;
        children.extend(below);
    }
    let mut islands = Islands::new();
    for (name, record) in switches.iter().filter(|(name, _)| !children.contains(*name)) {
        let nodes = nodes_below(name, &switches).map_err(|error| error.at_line(record.line))?;
        // A fat tree has many switches at the top, all above the same nodes.
        if !islands.values().any(|other| other.is_superset(&nodes)) {
            islands.insert(name.clone(), nodes);
        }
    }
    Ok(Topology::Tree(islands))
}

fn blocks(records: &[Record<'_>]) -> Result<Topology, OutputError> {
    let Some(size) = records.iter().filter_map(|record| record.positive("BlockSize")).min() else {
        return Ok(Topology::Unmodelled);
    };
    let mut islands = Islands::new();
    for record in records {
        let nodes =
            record.hosts("Nodes").map_err(|error| OutputError::from(error).at_line(record.line))?;
        islands.insert(to_name(record.get("BlockName").unwrap_or("")), nodes.into_iter().collect());
    }
    Ok(Topology::Blocks { islands, size })
}

pub fn parse(text: &str) -> Result<Topology, OutputError> {
    let switches = records::parse(text, "SwitchName");
    let base_blocks = records::parse(text, "BlockName");
    if !switches.is_empty() {
        tree(&switches)
    } else if !base_blocks.is_empty() {
        blocks(&base_blocks)
    } else if text.contains("Name=") {
        Ok(Topology::Unmodelled)
    } else {
        Ok(Topology::Flat)
    }
}

/// The rules of a site's topology, in the model's terms.
#[derive(Debug, Default)]
pub struct Network {
    /// The islands of each node that is in any, by the node's index.
    pub islands: BTreeMap<usize, Vec<Name>>,
    /// The indexes of the nodes that the topology leaves out.
    pub unconnected: BTreeSet<usize>,
    pub keeps_to_islands: bool,
    pub block_size: Option<u64>,
    /// Whether a job that does not stay within one of the islands meets rules that are not known.
    pub is_partly_known: bool,
}

impl Network {
    pub fn of(site: &Site) -> Self {
        let plugin = site.config.as_ref().and_then(|config| config.topology.as_deref());
        let ignores_switches = site.config.as_ref().is_some_and(|config| config.ignores_switches);
        match (&site.topology, plugin) {
            (Some(Topology::Flat), _) | (None, None) => Self::default(),
            (Some(Topology::Tree(_)), _) | (None, Some("tree")) if ignores_switches => {
                Self::default()
            }
            (Some(Topology::Tree(islands)), _) => {
                let has_all = |nodes: &BTreeSet<Name>| {
                    site.nodes.iter().all(|node| nodes.contains(&node.name))
                };
                if islands.values().any(has_all) {
                    Self::default()
                } else {
                    Self::with_islands(site, islands)
                }
            }
            (Some(Topology::Blocks { islands, size }), _) => Self {
                block_size: Some(*size),
                is_partly_known: true,
                ..Self::with_islands(site, islands)
            },
            (None, Some("tree")) => Self::shown_by_jobs(site),
            (Some(Topology::Unmodelled), _) | (None, Some(_)) => {
                Self { is_partly_known: true, ..Self::default() }
            }
        }
    }

    fn with_islands(site: &Site, islands: &Islands) -> Self {
        let mut network = Self { keeps_to_islands: true, ..Self::default() };
        for (island, nodes) in islands {
            for &index in nodes.iter().filter_map(|name| site.node_indexes.get(name)) {
                network.islands.entry(index).or_default().push(island.clone());
            }
        }
        // In the model a node with no island may join any, so each of these gets its own.
        for (index, node) in site.nodes.iter().enumerate() {
            network.islands.entry(index).or_insert_with(|| {
                network.unconnected.insert(index);
                vec![node.name.clone()]
            });
        }
        network
    }

    /// The switches were not read. But the nodes on which Slurm runs or plans one job have a switch
    /// in common, so they are in one island, which is named after its first node.
    fn shown_by_jobs(site: &Site) -> Self {
        let mut first_in_island: Vec<_> = (0..site.nodes.len()).collect();
        let find = |first_in_island: &[usize], mut index: usize| {
            while first_in_island[index] != index {
                index = first_in_island[index];
            }
            index
        };
        let may_span = |name: &String| {
            site.partition(name).is_some_and(|partition| {
                partition.prefers_idle_nodes || partition.spec.spans_islands
            })
        };
        let mut linked = BTreeSet::new();
        for job in &site.jobs {
            let names = job.nodes.iter().chain(&job.planned_nodes);
            let indexes: Vec<_> =
                names.filter_map(|name| site.node_indexes.get(name).copied()).collect();
            if indexes.len() < 2 || job.ignores_switches || job.partitions.iter().any(may_span) {
                continue;
            }
            let firsts: Vec<_> =
                indexes.iter().map(|&index| find(&first_in_island, index)).collect();
            let first = firsts.iter().copied().min().unwrap_or_default();
            for &index in firsts.iter().chain(&indexes) {
                first_in_island[index] = first;
            }
            linked.extend(indexes);
        }
        let island = |index| vec![site.nodes[find(&first_in_island, index)].name.clone()];
        Self {
            islands: linked.into_iter().map(|index| (index, island(index))).collect(),
            is_partly_known: true,
            ..Self::default()
        }
    }
}
