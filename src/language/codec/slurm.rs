//! Codecs for the values that only Slurm clusters have.

use std::collections::BTreeMap;

use crate::engine::Name;
use crate::engine::model::slurm::NodeAllocation;
use crate::engine::model::slurm::request::Memory;
use crate::language::ValueError;
use crate::language::codec::tables::pairs;
use crate::language::codec::{Codec, Count, Label, Raw, ResourceTable, Size};

/// Memory for each CPU, node or GPU, such as `2G/cpu`, `8G/node` or `16G/gpu`.
pub struct MemoryPer;

impl Codec for MemoryPer {
    type Value = Memory;

    fn read(raw: &Raw) -> Result<Memory, ValueError> {
        let text = raw.scalar()?;
        let (size, per) = text.split_once('/').unwrap_or((text, ""));
        let bytes = || Size::read(&Raw::text(size));
        match &*per.trim().to_lowercase() {
            "cpu" => Ok(Memory::PerCpu(bytes()?)),
            "node" => Ok(Memory::PerNode(bytes()?)),
            "gpu" => Ok(Memory::PerGpu(bytes()?)),
            _ => Err(ValueError::malformed(
                text,
                "a size for each CPU or node, such as 2G/cpu or 8G/node",
            )),
        }
    }

    fn write(memory: &Memory) -> Raw {
        let (bytes, per) = match *memory {
            Memory::PerCpu(bytes) => (bytes, "cpu"),
            Memory::PerNode(bytes) => (bytes, "node"),
            Memory::PerGpu(bytes) => (bytes, "gpu"),
        };
        Raw::Text(format!("{}/{per}", Raw::Size(bytes).typed()))
    }
}

/// The resources that a job holds on each of its nodes.
///
/// Each is written as `CPUS MEMORY GPUS`, followed by any named resources, as in
/// `8 16G 2 gpu:a100=2`. `4+4` CPUs are four that count against limits, and four that lie idle.
pub struct NodeAllocations;

impl Codec for NodeAllocations {
    type Value = BTreeMap<Name, NodeAllocation>;

    fn read(raw: &Raw) -> Result<Self::Value, ValueError> {
        let mut by_node = BTreeMap::new();
        for (node, text) in pairs(raw)? {
            by_node.insert(Label::read(&Raw::Text(node))?, read_allocation(text.scalar()?)?);
        }
        Ok(by_node)
    }

    fn write(by_node: &Self::Value) -> Raw {
        Raw::Table(
            by_node
                .iter()
                .map(|(node, allocation)| (node.to_string(), write_allocation(allocation)))
                .collect(),
        )
    }
}

fn read_allocation(text: &str) -> Result<NodeAllocation, ValueError> {
    let words: Vec<_> = text.split_whitespace().map(Raw::text).collect();
    let [cpus, memory, gpus, named @ ..] = &words[..] else {
        return Err(ValueError::malformed(text, "CPUs, memory and GPUs, as in `8 16G 0`"));
    };
    let resources = ResourceTable::read(&Raw::List(named.to_vec()))?;
    let cpus = cpus.scalar()?;
    let (counted, idle) = cpus.split_once('+').unwrap_or((cpus, "0"));
    Ok(NodeAllocation {
        cpus: <Count>::read(&Raw::text(counted))?,
        idle: <Count>::read(&Raw::text(idle))?,
        memory: Size::read(memory)?,
        gpus: <Count>::read(gpus)?,
        resources,
    })
}

fn write_allocation(allocation: &NodeAllocation) -> Raw {
    let NodeAllocation { cpus, idle, memory, gpus, resources } = allocation;
    let idle = if *idle > 0 { format!("+{idle}") } else { String::new() };
    let memory = Raw::Size(*memory).typed();
    let named = ResourceTable::write(resources).typed().replace(',', " ");
    Raw::text(format!("{cpus}{idle} {memory} {gpus} {named}").trim_end())
}
