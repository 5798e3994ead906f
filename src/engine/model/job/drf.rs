//! Sizing by the dominant resource: a task is granted the same fraction of everything on its node.

use crate::engine::model::ledger::{Amounts, Resource};
use crate::engine::model::node::Node;
use crate::engine::model::settings::DrfRounding;
use crate::engine::model::units::{Bytes, CORE, Decimal, Fraction, MIB, Milli};

const SMALLEST_UNIT: Bytes = 128 * MIB;

const SMALLEST_GRANT: Milli = CORE / 8;

/// The order that breaks a tie for the dominant resource.
pub(in crate::engine) const DIVIDED: [Resource; 4] =
    [Resource::Threads, Resource::Memory, Resource::Storage, Resource::Gpus];

#[derive(Clone, Copy, Debug)]
pub struct Grant {
    /// Before cores are raised to a power of two.
    pub factor: Fraction,
    pub dominant: Resource,
    pub unit: Bytes,
    /// `threads` are the granted cores. Slots follow the request.
    pub amounts: Amounts,
    pub cost: Option<Decimal>,
}

/// What there is to divide on a node.
pub fn whole(node: &Node) -> Amounts {
    Amounts { threads: node.spec.cores, memory: node.usable_ram, ..node.capacity }
}

fn dominant(request: Amounts, whole: Amounts) -> (Fraction, Resource) {
    let parts = DIVIDED.iter().rev().map(|&r| (Fraction::new(request[r], whole[r]), r));
    parts.max_by_key(|&(part, _)| part).unwrap_or((Fraction::ZERO, Resource::Threads))
}

/// The part of the node that `factor` comes to once its cores are a power of two.
fn raised(factor: Fraction, cores: Milli) -> Fraction {
    let mut granted = SMALLEST_GRANT;
    while granted < cores && Fraction::new(granted, cores) < factor {
        granted *= 2;
    }
    Fraction::new(granted.min(cores), cores)
}

/// `None` if the request is larger than the node in some resource.
pub fn grant(request: Amounts, node: &Node, rounding: DrfRounding) -> Option<Grant> {
    let whole = whole(node);
    if whole.threads == 0 || DIVIDED.iter().any(|&r| request[r] > whole[r]) {
        return None;
    }
    let eighth_of_a_core =
        (u128::from(whole.memory) * u128::from(SMALLEST_GRANT)).div_ceil(whole.threads.into());
    let unit = (eighth_of_a_core.min(1 << 62) as u64).next_power_of_two().max(SMALLEST_UNIT);
    let ceiling = match rounding {
        DrfRounding::Example => raised(dominant(request, whole).0, whole.threads).of(whole.memory),
        DrfRounding::Strict => whole.memory,
    };
    let memory = request.memory.next_multiple_of(unit).min(ceiling);
    let (factor, dominant) = dominant(Amounts { memory, ..request }, whole);
    let part = raised(factor, whole.threads);
    let amounts = Amounts { slots: request.slots, ..Amounts::from_fn(|r| part.of(whole[r])) };
    Some(Grant {
        factor,
        dominant,
        unit,
        amounts,
        cost: node.spec.price.map(|price| Decimal(part.of(price.0))),
    })
}
