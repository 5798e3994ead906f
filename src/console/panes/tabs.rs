//! Says which panes each tab has. Where that depends on the cluster's system, it follows the table
//! in `report/presentation`.

use crate::console::basics::tab::Tab;
use crate::console::panes::PaneId;
use crate::console::panes::PaneId::{
    Bills, Budgets, Capabilities, Domains, Failures, Findings, Groups, HostRoom, Jobs, Log,
    Machines, Nodes, Partitions, Processes, Profiles, Questions, Quotas, Reservations, Room,
    Scenarios, Services, Settings, Shapes, Shares, Slots, Tasks, Timeline, Usage,
};
use crate::engine::Cluster;
use crate::engine::model::spec::Keyword;
use crate::report::presentation::{MainWork, SetupTab, ShareColumns, TasksTab, WorkTab};

pub fn tab_title(tab: Tab, cluster: &Cluster) -> &'static str {
    let tabs = &cluster.presentation().tabs;
    match tab {
        Tab::Domains => match tabs.work {
            WorkTab::Domains => cluster.terms().reword("Domains"),
            WorkTab::Workloads => "Workloads",
        },
        Tab::Slots => match tabs.tasks {
            TasksTab::Slots => "Slots",
            TasksTab::Pods => "Pods",
            TasksTab::Queue => "Queue",
        },
        other => cluster.terms().reword(other.word()),
    }
}

/// Whether the tab bar lists `tab`. The key of a tab that is not listed still opens it.
pub fn is_listed(tab: Tab, cluster: &Cluster) -> bool {
    cluster.presentation().shows_slots || !matches!(tab, Tab::Slots | Tab::Shares)
}

/// The panes of `tab`, in the order in which they take the focus. There is always at least one.
pub fn panes_of_tab(tab: Tab, cluster: &Cluster) -> Vec<PaneId> {
    let presentation = cluster.presentation();
    match tab {
        Tab::Overview => overview_panes(cluster),
        Tab::Nodes => vec![Nodes],
        Tab::Domains => vec![work_pane(cluster), Usage],
        Tab::Slots => match presentation.tabs.tasks {
            TasksTab::Slots => vec![Jobs, Slots, Tasks, Bills, Timeline],
            TasksTab::Pods => vec![Tasks],
            TasksTab::Queue => vec![Jobs, Timeline, Partitions],
        },
        Tab::Shares => match presentation.columns.shares {
            ShareColumns::Allocation if !cluster.consumers.is_empty() => vec![Shares, Capabilities],
            ShareColumns::Allocation | ShareColumns::FairShare => vec![Shares],
        },
        Tab::Plan => vec![Questions, Scenarios, Failures, Room],
        Tab::Host => vec![Services, HostRoom, Processes],
        Tab::Setup => match presentation.tabs.setup {
            SetupTab::Templates => {
                let mut panes = vec![
                    Profiles,
                    Shapes,
                    Groups,
                    Quotas,
                    Budgets,
                    Machines,
                    Settings,
                    Reservations,
                ];
                panes.retain(|pane| match pane {
                    Shapes => presentation.shows_slots,
                    Budgets => !cluster.catalog.budgets.is_empty(),
                    _ => true,
                });
                panes
            }
            SetupTab::Budgets => vec![Budgets, Quotas, Machines, Settings],
            SetupTab::Partitions => vec![Partitions, Quotas, Reservations, Machines, Settings],
        },
    }
}

/// The pane of the third tab.
fn work_pane(cluster: &Cluster) -> PaneId {
    match cluster.presentation().tabs.work {
        WorkTab::Domains => Domains,
        WorkTab::Workloads => Jobs,
    }
}

/// The overview leaves out empty lists of work. If all are empty, it keeps the list of domains,
/// which then says how to create one.
fn overview_panes(cluster: &Cluster) -> Vec<PaneId> {
    let mut work = Vec::new();
    if !cluster.domains.is_empty() {
        work.push(Domains);
    }
    if !cluster.jobs.is_empty() {
        work.push(Jobs);
    }
    if !cluster.consumers.is_empty() {
        work.push(Shares);
    }
    if work.is_empty() {
        work.push(Domains);
    }
    [vec![Findings, Nodes], work, vec![Log]].concat()
}

/// The pane that handles the create key on `tab`, where `focused` has the focus.
pub fn creating_pane(tab: Tab, focused: PaneId, cluster: &Cluster) -> PaneId {
    match tab {
        Tab::Host => HostRoom,
        Tab::Setup => focused,
        Tab::Nodes => Nodes,
        // No work can be placed until there is a node.
        Tab::Overview | Tab::Domains | Tab::Slots | Tab::Shares | Tab::Plan
            if cluster.nodes.is_empty() =>
        {
            Nodes
        }
        Tab::Domains => work_pane(cluster),
        Tab::Slots => Jobs,
        Tab::Shares => Shares,
        Tab::Plan if matches!(focused, Questions | Scenarios) => Scenarios,
        Tab::Overview | Tab::Plan => match cluster.presentation().tabs.main_work {
            MainWork::Domains => Domains,
            MainWork::Jobs => Jobs,
        },
    }
}
