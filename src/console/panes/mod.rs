//! The panes whose rows can be selected. Each has a file with its rows, keys and table.
//!
//! To add a pane, implement [`Pane`](crate::console::list::pane::Pane), add its line to `panes!`
//! below, and give it a place in `tabs.rs` and in `view/arrangement.rs`.

pub mod bills;
pub mod capabilities;
pub mod domains;
pub mod failures;
pub mod findings;
pub mod host_room;
pub mod jobs;
pub mod log;
pub mod node_cells;
pub mod node_rows;
pub mod nodes;
pub mod processes;
pub mod questions;
mod replica_matrix;
pub mod roll_up;
pub mod room;
pub mod scenarios;
pub mod services;
pub mod setup;
mod share_tables;
pub mod share_tree;
pub mod shares;
pub mod slots;
pub mod tabs;
pub mod tasks;
pub mod timeline;
pub mod usage;
mod vm_columns;

use std::ops::{Index, IndexMut};

use crate::console::list::pane_list::{AnyPaneList, PaneList};

/// Declares [`PaneId`] and [`Panes`] from lines of the form `Id => field: Type = value`.
macro_rules! panes {
    ($($id:ident => $field:ident: $pane:ty = $value:expr,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum PaneId { $($id,)* }

        impl PaneId {
            pub const ALL: &[Self] = &[$(Self::$id),*];
        }

        /// Every pane with its state. Indexing by a [`PaneId`] returns any one of them.
        pub struct Panes { $(pub $field: PaneList<$pane>,)* }

        impl Default for Panes {
            fn default() -> Self {
                Self { $($field: PaneList::new($value),)* }
            }
        }

        impl Index<PaneId> for Panes {
            type Output = dyn AnyPaneList;

            fn index(&self, id: PaneId) -> &Self::Output {
                match id { $(PaneId::$id => &self.$field,)* }
            }
        }

        impl IndexMut<PaneId> for Panes {
            fn index_mut(&mut self, id: PaneId) -> &mut Self::Output {
                match id { $(PaneId::$id => &mut self.$field,)* }
            }
        }
    };
}

panes! {
    Bills => bills: bills::BillsPane = bills::BillsPane,
    Budgets => budgets: setup::SetupPane = setup::BUDGETS,
    Capabilities => capabilities: capabilities::CapabilitiesPane = capabilities::CapabilitiesPane,
    Domains => domains: domains::DomainsPane = domains::DomainsPane,
    Failures => failures: failures::FailuresPane = failures::FailuresPane,
    Findings => findings: findings::FindingsPane = findings::FindingsPane,
    Groups => groups: setup::SetupPane = setup::GROUPS,
    HostRoom => host_room: host_room::HostRoomPane = host_room::HostRoomPane,
    Jobs => jobs: jobs::JobsPane = jobs::JobsPane,
    Log => log: log::LogPane = log::LogPane,
    Machines => machines: setup::SetupPane = setup::MACHINES,
    Nodes => nodes: nodes::NodesPane = nodes::NodesPane,
    Partitions => partitions: setup::SetupPane = setup::PARTITIONS,
    Processes => processes: processes::ProcessesPane = processes::ProcessesPane,
    Profiles => profiles: setup::SetupPane = setup::PROFILES,
    Questions => questions: questions::QuestionsPane = questions::QuestionsPane,
    Quotas => quotas: setup::SetupPane = setup::QUOTAS,
    Reservations => reservations: setup::SetupPane = setup::RESERVATIONS,
    Room => room: room::RoomPane = room::RoomPane,
    Scenarios => scenarios: scenarios::ScenariosPane = scenarios::ScenariosPane,
    Services => services: services::ServicesPane = services::ServicesPane,
    Settings => settings: setup::SetupPane = setup::SETTINGS,
    Shapes => shapes: setup::SetupPane = setup::SHAPES,
    Shares => shares: shares::SharesPane = shares::SharesPane,
    Slots => slots: slots::SlotsPane = slots::SlotsPane,
    Tasks => tasks: tasks::TasksPane = tasks::TasksPane,
    Timeline => timeline: timeline::TimelinePane = timeline::TimelinePane,
    Usage => usage: usage::UsagePane = usage::UsagePane,
}

impl PaneId {
    /// A secondary pane is shown only if it has the focus, or if there is room and it is cheap to
    /// fill.
    pub fn is_secondary(self) -> bool {
        matches!(
            self,
            Self::Tasks
                | Self::Bills
                | Self::Timeline
                | Self::Reservations
                | Self::Capabilities
                | Self::Processes
                | Self::Usage
        )
    }
}
