//! The hardware rule: a Slurm job may require a minimum of local disk (`--tmp`) or of threads on
//! each core (`--threads-per-core`).

use std::hash::Hash;

use crate::engine::Cluster;
use crate::engine::model::ask::{Ask, Sizing};
use crate::engine::model::node::Node;
use crate::engine::model::units::Bytes;
use crate::engine::model::work::Cause;
use crate::engine::place::room::Room;
use crate::engine::place::rules::{Concern, Filter, pass_or_fail};

/// The minimums that the job asks for. Each is 0 if the job does not state it.
#[derive(Default, PartialEq, Hash)]
pub struct Hardware {
    disk: Bytes,
    threads_per_core: u64,
}

impl Hardware {
    fn wanted_by(ask: Ask<'_>) -> Self {
        match ask.size {
            Sizing::Task(spec) if let Some(request) = spec.sbatch() => Self {
                disk: request.disk.unwrap_or(0),
                threads_per_core: request.threads_per_core.unwrap_or(0),
            },
            Sizing::Task(_) | Sizing::Replica(_) => Self::default(),
        }
    }
}

impl<'a> Filter<'a> for Hardware {
    const CONCERN: Concern = Concern::Machine;

    fn inputs(ask: Ask<'a>) -> impl Hash + PartialEq {
        Self::wanted_by(ask)
    }

    fn prepare(_: &'a Cluster, ask: Ask<'a>) -> Option<Self> {
        let wanted = Self::wanted_by(ask);
        (wanted != Self::default()).then_some(wanted)
    }

    fn room(&self, node: &Node, report: &mut impl FnMut(Cause)) -> Room<'a> {
        let unmet_option = if node.capacity.storage < self.disk {
            Some("--tmp")
        } else if node.spec.cpus_per_core < self.threads_per_core {
            Some("--threads-per-core")
        } else {
            None
        };
        pass_or_fail(unmet_option.map(Cause::LacksHardware), report)
    }
}
