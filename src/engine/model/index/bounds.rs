//! [`NodeBounds`]: a summary of the best that any node in a set can offer. A search skips a whole
//! set if its bounds are too low.

use crate::engine::Name;
use crate::engine::model::job::cost::PriceClass;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::ledger::PerResource;
use crate::engine::model::node::{Free, Mode, Node};
use crate::engine::model::table::NodeId;
use crate::engine::model::units::{Bytes, Decimal, MIB};

/// The bit in [`NodeBounds::tags`] for a node that takes work without tags. Tags use the other 63.
const UNRESTRICTED: u64 = 1 << 63;

/// For each figure, the most favourable value among some nodes. For one node, the values are exact.
#[derive(Clone, Copy, Debug)]
pub struct NodeBounds {
    /// The most that any node has free, of each resource.
    pub free: Free,
    /// The fewest free slots on any node that has a free slot.
    pub fewest_free_slots: i64,
    /// The lowest memory ratio, which gives the smallest replica.
    pub memory_ratio: Decimal,
    /// The least RAM, which gives the smallest default cache.
    pub usable_ram: Bytes,
    /// The fewest leaders on any node.
    pub leaders: u32,
    /// The first of the nodes in file order.
    pub first: NodeId,
    /// The price class of the nodes, if they all have the same one.
    pub shared_price_class: Option<PriceClass>,
    /// The most that any node has free of any one named resource.
    pub most_free_named: u64,
    /// A bit for each selector that the index knows. It is set if the selector matches any node.
    pub selected: u64,
    /// Whether every node has a taint.
    pub is_tainted: bool,
    pub space: FreeSpace,
    /// The [`tag_bits`] of all the nodes together.
    tags: u64,
    /// A bit for each [`Mode`] that any node has.
    modes: u8,
}

/// Hashes each tag to one of 63 bits. Two tags may share a bit, which only makes a search visit
/// more nodes.
pub fn tag_bits(tags: &[Name]) -> u64 {
    let mut bits = 0;
    for tag in tags {
        let hash =
            tag.bytes().fold(0u64, |hash, byte| hash.wrapping_mul(131).wrapping_add(byte.into()));
        bits |= 1 << (hash % 63);
    }
    bits
}

impl NodeBounds {
    /// The bounds of one node. `selected` has a bit for each known selector that matches the node.
    pub fn of(id: NodeId, node: &Node, selected: u64) -> Self {
        let free = node.free();
        Self {
            free,
            fewest_free_slots: if free.all.slots > 0 { free.all.slots } else { i64::MAX },
            memory_ratio: node.memory_ratio,
            usable_ram: node.usable_ram,
            leaders: node.ledger.leaders,
            first: id,
            shared_price_class: Some(PriceClass::of(node)),
            most_free_named: node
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

    /// The bounds of both sets of nodes together.
    pub(in crate::engine) fn join(&self, other: &Self) -> Self {
        Self {
            free: Free {
                all: PerResource::from_fn(|resource| {
                    self.free.all[resource].max(other.free.all[resource])
                }),
                ram: self.free.ram.max(other.free.ram),
                threads_for_oversubscribing: self
                    .free
                    .threads_for_oversubscribing
                    .max(other.free.threads_for_oversubscribing),
            },
            fewest_free_slots: self.fewest_free_slots.min(other.fewest_free_slots),
            memory_ratio: self.memory_ratio.min(other.memory_ratio),
            usable_ram: self.usable_ram.min(other.usable_ram),
            leaders: self.leaders.min(other.leaders),
            first: self.first.min(other.first),
            shared_price_class: if self.shared_price_class == other.shared_price_class {
                self.shared_price_class
            } else {
                None
            },
            most_free_named: self.most_free_named.max(other.most_free_named),
            selected: self.selected | other.selected,
            is_tainted: self.is_tainted && other.is_tainted,
            space: self.space.join(other.space),
            tags: self.tags | other.tags,
            modes: self.modes | other.modes,
        }
    }

    /// Whether any node may accept work whose `on` has these [`tag_bits`].
    pub fn may_admit(&self, on: u64) -> bool {
        let wanted = if on == 0 { UNRESTRICTED } else { on };
        self.tags & wanted != 0
    }

    /// Whether any node has this mode.
    pub fn has_mode(&self, mode: Mode) -> bool {
        self.modes & (1 << mode as u8) != 0
    }
}

/// The figures that rank nodes under `least_allocated` packing. For several nodes, each figure is
/// the highest that any of them has.
#[derive(Clone, Copy, Debug)]
pub struct FreeSpace {
    /// The free fraction of the threads plus the free fraction of the memory, in millionths.
    free: i32,
    /// The node's capacity, in thousandths of a thread.
    threads: u32,
    /// The node's usable RAM.
    mebibytes: u32,
}

impl FreeSpace {
    /// A fraction of 1, in millionths.
    pub const WHOLE: i64 = 1_000_000;

    /// `amount` as a fraction of `capacity`, in millionths. It is never more than the whole.
    fn millionths(amount: u64, capacity: u32) -> i64 {
        let capacity = u64::from(capacity);
        (amount.min(capacity) * Self::WHOLE as u64).checked_div(capacity).unwrap_or(0) as i64
    }

    pub fn of(node: &Node, free: &Free) -> Self {
        let threads = u32::try_from(node.capacity.threads).unwrap_or(u32::MAX);
        let mebibytes = u32::try_from(node.usable_ram / MIB).unwrap_or(u32::MAX);
        let free_threads = Self::millionths(free.all.threads.max(0) as u64, threads);
        let free_memory = Self::millionths(free.ram.max(0) as u64 / MIB, mebibytes);
        // Each task costs a little, or tasks that ask for nothing would all go to one node.
        let task_penalty = i64::from(node.ledger.tasks).min(Self::WHOLE);
        Self { free: (free_threads + free_memory - task_penalty) as i32, threads, mebibytes }
    }

    pub fn join(self, other: Self) -> Self {
        Self {
            free: self.free.max(other.free),
            threads: self.threads.max(other.threads),
            mebibytes: self.mebibytes.max(other.mebibytes),
        }
    }

    /// The free space that would be left after one task of this job, in millionths.
    pub fn left_after_task(self, task: &JobSpec) -> i64 {
        i64::from(self.free)
            - Self::millionths(task.cores, self.threads)
            - Self::millionths(task.memory / MIB, self.mebibytes)
    }
}
