//! The best that any of a set of nodes can offer. A search skips a set whose bounds are too low.

use crate::engine::model::job::cost::PriceClass;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::ledger::PerResource;
use crate::engine::model::node::{Free, Mode, Node};
use crate::engine::model::table::NodeId;
use crate::engine::model::units::{Bytes, Decimal, MIB, Name};

const UNRESTRICTED: u64 = 1 << 63;

/// For each figure, the most favourable value among some nodes.
#[derive(Clone, Copy, Debug)]
pub struct NodeBounds {
    pub free: Free,
    pub fewest_free_slots: i64,
    pub memory_ratio: Decimal,
    pub usable_ram: Bytes,
    pub leaders: u32,
    pub first: NodeId,
    /// If they all have the same.
    pub tariff: Option<PriceClass>,
    /// Of any one named resource.
    pub most_named: u64,
    /// A bit for each of the selectors that the index knows.
    pub selected: u64,
    /// All of them have a taint.
    pub is_tainted: bool,
    pub space: FreeSpace,
    tags: u64,
    modes: u8,
}

/// A bit for each tag. Two tags may share one, which costs a wasted visit and no more.
pub fn tag_bits(tags: &[Name]) -> u64 {
    let bit = |tag: &Name| {
        tag.bytes().fold(0u64, |hash, byte| hash.wrapping_mul(131).wrapping_add(byte.into())) % 63
    };
    tags.iter().fold(0, |bits, tag| bits | 1 << bit(tag))
}

impl NodeBounds {
    pub fn of(id: NodeId, node: &Node, selected: u64) -> Self {
        let free = node.free();
        Self {
            free,
            fewest_free_slots: if free.all.slots > 0 { free.all.slots } else { i64::MAX },
            memory_ratio: node.memory_ratio,
            usable_ram: node.usable_ram,
            leaders: node.ledger.leaders,
            first: id,
            tariff: Some(PriceClass::of(node)),
            most_named: node
                .spec
                .resources
                .keys()
                .map(|name| node.free_of(name))
                .max()
                .unwrap_or(0),
            selected,
            is_tainted: !node.spec.taints.is_empty(),
            space: FreeSpace::of(node, &free),
            tags: tag_bits(&node.spec.tags) | if node.spec.restricted { 0 } else { UNRESTRICTED },
            modes: 1 << node.spec.mode as u8,
        }
    }

    pub(in crate::engine) fn join(&self, other: &Self) -> Self {
        Self {
            free: Free {
                all: PerResource::from_fn(|r| self.free.all[r].max(other.free.all[r])),
                ram: self.free.ram.max(other.free.ram),
                unheld_threads: self.free.unheld_threads.max(other.free.unheld_threads),
            },
            fewest_free_slots: self.fewest_free_slots.min(other.fewest_free_slots),
            memory_ratio: self.memory_ratio.min(other.memory_ratio),
            usable_ram: self.usable_ram.min(other.usable_ram),
            leaders: self.leaders.min(other.leaders),
            first: self.first.min(other.first),
            tariff: self.tariff.filter(|_| self.tariff == other.tariff),
            most_named: self.most_named.max(other.most_named),
            selected: self.selected | other.selected,
            is_tainted: self.is_tainted && other.is_tainted,
            space: self.space.join(other.space),
            tags: self.tags | other.tags,
            modes: self.modes | other.modes,
        }
    }

    /// `on` is the `tag_bits` of the work.
    pub fn may_admit(&self, on: u64) -> bool {
        self.tags & if on == 0 { UNRESTRICTED } else { on } != 0
    }

    pub fn has_mode(&self, mode: Mode) -> bool {
        self.modes & 1 << mode as u8 != 0
    }
}

/// What ranks nodes under [`Packing::LeastAllocated`]. For several nodes, the most that any has of
/// each figure.
#[derive(Clone, Copy, Debug)]
pub struct FreeSpace {
    /// The free parts of its threads and of its memory together, in millionths.
    free: i32,
    threads: u32,
    mebibytes: u32,
}

impl FreeSpace {
    pub const WHOLE: i64 = 1_000_000;

    fn part(some: u64, whole: u32) -> i64 {
        (some.min(whole.into()) * Self::WHOLE as u64).checked_div(whole.into()).unwrap_or(0) as i64
    }

    pub fn of(node: &Node, free: &Free) -> Self {
        let [threads, mebibytes] = [node.capacity.threads, node.usable_ram / MIB]
            .map(|has| has.min(u32::MAX.into()) as u32);
        let parts = Self::part(free.all.threads.max(0) as u64, threads)
            + Self::part(free.ram.max(0) as u64 / MIB, mebibytes);
        // Tasks that ask for nothing would otherwise all go to one node.
        Self {
            free: (parts - i64::from(node.ledger.tasks).min(Self::WHOLE)) as i32,
            threads,
            mebibytes,
        }
    }

    pub fn join(self, other: Self) -> Self {
        Self {
            free: self.free.max(other.free),
            threads: self.threads.max(other.threads),
            mebibytes: self.mebibytes.max(other.mebibytes),
        }
    }

    pub fn left_by(self, task: &JobSpec) -> i64 {
        i64::from(self.free)
            - Self::part(task.cores, self.threads)
            - Self::part(task.memory / MIB, self.mebibytes)
    }
}
