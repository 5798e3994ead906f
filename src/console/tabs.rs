//! The tabs, and the panes of each that take the focus.

use crate::console::keymap::Action;
use crate::console::panes::PaneId;
use crate::engine::settings::Keyword;
use crate::engine::{Cluster, keywords};
use crate::report::vocabulary::is_kubernetes;

keywords!(Tab {
    Overview = "Overview",
    Nodes = "Nodes",
    Domains = "Domains",
    Slots = "Slots",
    Shares = "Shares",
    Plan = "Plan",
    Host = "Host",
    Setup = "Setup",
});

/// The cluster is from Kubernetes and has no domains, so their tab lists its workloads, and that of
/// slots its pods.
pub fn has_only_pods(cluster: &Cluster) -> bool {
    is_kubernetes(cluster) && cluster.domains.is_empty()
}

/// Slurm schedules the cluster and it has no domains, so what a user would create there is a job.
pub fn has_only_batch_jobs(cluster: &Cluster) -> bool {
    cluster.has_slurm() && cluster.domains.is_empty()
}

impl Tab {
    pub fn title(self, cluster: &Cluster) -> &'static str {
        match self {
            Self::Domains if has_only_pods(cluster) => "Workloads",
            Self::Slots if has_only_pods(cluster) => "Pods",
            Self::Slots if cluster.has_slurm() => "Queue",
            other => other.word(),
        }
    }

    /// The action that shows it.
    pub fn action(self) -> Action {
        match self {
            Self::Overview => Action::Overview,
            Self::Nodes => Action::Nodes,
            Self::Domains => Action::Domains,
            Self::Slots => Action::Slots,
            Self::Shares => Action::Shares,
            Self::Plan => Action::Plan,
            Self::Host => Action::Host,
            Self::Setup => Action::Setup,
        }
    }

    /// In the order in which they take the focus.
    pub fn panes(self, cluster: &Cluster) -> Vec<PaneId> {
        match self {
            Self::Overview => {
                let has_work = !cluster.jobs.is_empty() || !cluster.consumers.is_empty();
                let panes = [
                    (PaneId::Findings, true),
                    (PaneId::Nodes, true),
                    (PaneId::Domains, !cluster.domains.is_empty() || !has_work),
                    (PaneId::Jobs, !cluster.jobs.is_empty()),
                    (PaneId::Shares, !cluster.consumers.is_empty()),
                    (PaneId::Log, true),
                ];
                panes.into_iter().filter(|&(_, shown)| shown).map(|(pane, _)| pane).collect()
            }
            Self::Nodes => vec![PaneId::Nodes],
            Self::Domains if has_only_pods(cluster) => vec![PaneId::Jobs],
            Self::Slots if has_only_pods(cluster) => vec![PaneId::Tasks],
            Self::Domains => vec![PaneId::Domains],
            Self::Slots if cluster.has_slurm() => {
                vec![PaneId::Jobs, PaneId::Timeline, PaneId::Partitions]
            }
            Self::Slots => {
                vec![PaneId::Jobs, PaneId::Slots, PaneId::Tasks, PaneId::Bills, PaneId::Timeline]
            }
            Self::Shares if cluster.consumers.is_empty() || cluster.has_slurm() => {
                vec![PaneId::Shares]
            }
            Self::Shares => vec![PaneId::Shares, PaneId::Capabilities],
            Self::Plan => {
                vec![PaneId::Questions, PaneId::Scenarios, PaneId::Failures, PaneId::Room]
            }
            Self::Host => vec![PaneId::HostRoom, PaneId::Processes],
            Self::Setup if has_only_pods(cluster) => {
                vec![PaneId::Budgets, PaneId::Quotas, PaneId::Machines, PaneId::Settings]
            }
            Self::Setup if cluster.has_slurm() => {
                vec![
                    PaneId::Partitions,
                    PaneId::Quotas,
                    PaneId::Reservations,
                    PaneId::Machines,
                    PaneId::Settings,
                ]
            }
            Self::Setup => {
                let budgets = (!cluster.catalog.budgets.is_empty()).then_some(PaneId::Budgets);
                let first = [PaneId::Profiles, PaneId::Shapes, PaneId::Groups, PaneId::Quotas];
                first
                    .into_iter()
                    .chain(budgets)
                    .chain([PaneId::Machines, PaneId::Settings, PaneId::Reservations])
                    .collect()
            }
        }
    }
}
