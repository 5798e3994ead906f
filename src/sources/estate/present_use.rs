//! The use of a host or a VM at the moment when its source was saved.

use crate::engine::model::node::{NodeOptions, NodeState};
use crate::engine::model::units::{Bytes, Milli, Time};
use crate::sources::estate::{Power, Vm};
use crate::usage::Sample;

/// A figure is `None` if the source does not state it.
#[derive(Clone, Copy, Debug, Default)]
pub struct PresentUse {
    pub cpu: Option<Milli>,
    pub memory: Option<Bytes>,
}

impl PresentUse {
    /// A hypervisor's figures pass a machine's size through turbo clocks and its own overhead. A
    /// larger size would not help, so they are cut to the size.
    fn within(self, time: Time, cpus: Milli, memory: Bytes) -> Option<Sample> {
        // Whatever runs has some memory, so a zero means that the statistics have not come.
        if self.memory == Some(0) {
            return None;
        }
        let cpu = self.cpu.map(|used| used.min(cpus));
        Some(Sample::new(time, cpu, self.memory.map(|used| used.min(memory))))
    }

    /// The sample of a host with these keys, unless it is down.
    pub fn of_host(self, time: Time, options: &NodeOptions) -> Option<Sample> {
        if options.state == Some(NodeState::Down) {
            return None;
        }
        self.within(time, options.cores?, options.memory?)
    }
}

impl Vm {
    /// The VM's sample, if it runs and its manager can see it.
    pub(super) fn sample(&self, time: Time) -> Option<Sample> {
        if self.power != Power::On || self.is_disconnected {
            return None;
        }
        self.used.within(time, self.size.vcpus, self.size.memory)
    }
}
