//! [`System`]: the real system, such as Kubernetes or Slurm, that a cluster was read from.

use crate::engine::Cluster;

/// The system that a cluster was read from. Code that depends on the system reads a table or calls
/// a method here, and does not compare the text of the `source` setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    /// A cluster that was described by hand, in allot's own terms.
    Allot,
    Kubernetes,
    Slurm,
    /// A spreadsheet that lists nodes.
    Inventory,
    /// Hosts and their virtual machines, which are domains.
    Estate,
    /// The machine that allot runs on.
    Host,
}

impl System {
    const ALL: [Self; 6] =
        [Self::Allot, Self::Kubernetes, Self::Slurm, Self::Inventory, Self::Estate, Self::Host];

    /// The value of the `source` setting in a cluster that was read from this system.
    pub fn source(self) -> Option<&'static str> {
        match self {
            Self::Allot => None,
            Self::Kubernetes => Some("kubernetes"),
            Self::Slurm => Some("slurm"),
            Self::Inventory => Some("csv"),
            Self::Estate => Some("estate"),
            Self::Host => Some("host"),
        }
    }

    /// Users may write any text as the `source`. Text that names no known system gives `Allot`.
    pub fn from_source(source: Option<&str>) -> Self {
        Self::ALL.into_iter().find(|system| system.source() == source).unwrap_or(Self::Allot)
    }

    /// Whether a scheduler chooses the node for each task. If so, a plan can evict a task, but
    /// cannot say where it goes.
    pub fn chooses_nodes(self) -> bool {
        match self {
            Self::Kubernetes | Self::Slurm => true,
            Self::Allot | Self::Inventory | Self::Estate | Self::Host => false,
        }
    }

    /// Whether the domains are virtual machines. They migrate while they run, and each group
    /// restarts its own after a failure.
    pub fn runs_vms(self) -> bool {
        self == Self::Estate
    }
}

impl Cluster {
    /// The system that the cluster's `source` setting names.
    pub fn system(&self) -> System {
        System::from_source(self.settings.source.as_deref())
    }

    /// Whether the cluster is only the machine that it was read on. The loss of that machine stops
    /// everything, which is no news and has no fix.
    pub fn is_lone_host(&self) -> bool {
        self.nodes.len() == 1 && self.system() == System::Host
    }
}
