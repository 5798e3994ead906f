//! One reading of CPU and memory.

use crate::engine::model::ledger::Resource;
use crate::engine::model::units::{Bytes, Milli, Time};

/// A resource whose use is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Metric {
    /// In thousandths of a core.
    Cpu,
    /// In bytes.
    Memory,
}

impl Metric {
    pub const ALL: [Self; 2] = [Self::Cpu, Self::Memory];

    /// The metric whose requests the ledger holds as this resource, if there is one.
    pub fn of(resource: Resource) -> Option<Self> {
        Self::ALL.into_iter().find(|metric| metric.resource() == resource)
    }

    /// The resource of the ledger that holds the requests for it.
    pub fn resource(self) -> Resource {
        match self {
            Self::Cpu => Resource::Threads,
            Self::Memory => Resource::Memory,
        }
    }
}

/// The use of one node, replica or container at one time. Either figure may be missing.
///
/// A history has millions of these, so each is packed into 16 bytes. The largest value of a field
/// stands for a missing figure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample {
    time: u32,
    cpu: u32,
    memory: u64,
}

impl Sample {
    /// The last time that a sample can have, which is in 2106.
    pub const LAST_TIME: Time = u32::MAX as Time;

    /// A time or a figure that is too large becomes the largest that a sample can hold.
    pub fn new(time: Time, cpu: Option<Milli>, memory: Option<Bytes>) -> Self {
        Self {
            time: time.min(Self::LAST_TIME) as u32,
            cpu: cpu.map_or(u32::MAX, |cpu| cpu.min(u64::from(u32::MAX - 1)) as u32),
            memory: memory.map_or(u64::MAX, |memory| memory.min(u64::MAX - 1)),
        }
    }

    pub fn time(self) -> Time {
        self.time.into()
    }

    /// The same figures at another time.
    pub fn at(self, time: Time) -> Self {
        Self { time: time.min(Self::LAST_TIME) as u32, ..self }
    }

    pub fn get(self, metric: Metric) -> Option<u64> {
        match metric {
            Metric::Cpu => (self.cpu != u32::MAX).then_some(self.cpu.into()),
            Metric::Memory => (self.memory != u64::MAX).then_some(self.memory),
        }
    }

    /// One sample of two, at this one's time. A figure that only one of them has is kept as it is.
    pub fn combined(self, other: Self, combine: fn(u64, u64) -> u64) -> Self {
        let [cpu, memory] = Metric::ALL
            .map(|metric| self.get(metric).into_iter().chain(other.get(metric)).reduce(combine));
        Self::new(self.time(), cpu, memory)
    }
}
