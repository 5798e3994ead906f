//! DRF sizing, by the dominant resource. The resource of which a task asks the largest fraction of
//! its node is dominant, and the task is granted that fraction of every resource.

use crate::engine::model::ledger::{Amounts, Resource};
use crate::engine::model::node::Node;
use crate::engine::model::settings::DrfRounding;
use crate::engine::model::units::{Bytes, CORE, Decimal, Fraction, MIB, Milli};

/// The smallest step that memory is rounded up to.
const SMALLEST_UNIT: Bytes = 128 * MIB;

/// The fewest cores that a task is granted.
const SMALLEST_GRANT: Milli = CORE / 8;

/// The resources that a grant divides. In a tie, the earlier one is dominant.
pub(in crate::engine) const DRF_RESOURCES: [Resource; 4] =
    [Resource::Threads, Resource::Memory, Resource::Storage, Resource::Gpus];

/// The share of a node that a DRF task gets, with the figures that explain it.
#[derive(Clone, Copy, Debug)]
pub struct Grant {
    /// The task's fraction of the dominant resource, before cores are raised to a power of two.
    pub factor: Fraction,
    pub dominant: Resource,
    /// The step that the requested memory was rounded up to.
    pub unit: Bytes,
    /// The granted amounts. `threads` holds the granted cores, and `slots` is as requested.
    pub amounts: Amounts,
    /// The hourly cost, if the node has a price.
    pub cost: Option<Decimal>,
}

/// The amounts that grants divide on a node: cores and not threads, and RAM without swap.
pub fn whole(node: &Node) -> Amounts {
    Amounts { threads: node.spec.cores, memory: node.usable_ram, ..node.capacity }
}

/// The largest fraction of the node that the request takes, and the resource that it is of.
fn dominant(request: Amounts, whole: Amounts) -> (Fraction, Resource) {
    let fractions = DRF_RESOURCES
        .iter()
        .rev()
        .map(|&resource| (Fraction::new(request[resource], whole[resource]), resource));
    fractions.max_by_key(|&(fraction, _)| fraction).unwrap_or((Fraction::ZERO, Resource::Threads))
}

/// The fraction of the node after the cores that `factor` gives are raised to a power of two.
fn round_up_cores(factor: Fraction, cores: Milli) -> Fraction {
    let mut granted = SMALLEST_GRANT;
    while granted < cores && Fraction::new(granted, cores) < factor {
        granted *= 2;
    }
    Fraction::new(granted.min(cores), cores)
}

/// Works out the grant for a request. Returns `None` if the request is larger than the node in any
/// resource.
pub fn grant(request: Amounts, node: &Node, rounding: DrfRounding) -> Option<Grant> {
    let whole = whole(node);
    if whole.threads == 0
        || DRF_RESOURCES.iter().any(|&resource| request[resource] > whole[resource])
    {
        return None;
    }
    // Memory is rounded to the memory that goes with the smallest grant, as a power of two.
    let smallest_grant_memory =
        (u128::from(whole.memory) * u128::from(SMALLEST_GRANT)).div_ceil(whole.threads.into());
    let unit = (smallest_grant_memory.min(1 << 62) as u64).next_power_of_two().max(SMALLEST_UNIT);
    let max_memory = match rounding {
        DrfRounding::Example => {
            let (unrounded, _) = dominant(request, whole);
            round_up_cores(unrounded, whole.threads).of(whole.memory)
        }
        DrfRounding::Strict => whole.memory,
    };
    let memory = request.memory.next_multiple_of(unit).min(max_memory);
    let (factor, dominant) = dominant(Amounts { memory, ..request }, whole);
    let fraction = round_up_cores(factor, whole.threads);
    let amounts = Amounts {
        slots: request.slots,
        ..Amounts::from_fn(|resource| fraction.of(whole[resource]))
    };
    Some(Grant {
        factor,
        dominant,
        unit,
        amounts,
        cost: node.spec.price.map(|Decimal(price)| Decimal(fraction.of(price))),
    })
}
