//! A file for each pane: its rows, sorts, keys and drawing. A pane with no rows to select is only a
//! `draw` function.

pub mod bills;
pub mod budgets;
pub mod capabilities;
mod catalog;
pub mod cohorts;
pub mod domains;
pub mod failures;
mod fair_share;
pub mod findings;
pub mod groups;
pub mod heat;
pub mod history;
pub mod holdings;
pub mod host;
pub mod host_room;
pub mod host_use;
pub mod if_lost;
pub mod jobs;
pub mod leaders;
pub mod log;
pub mod machines;
pub mod nodes;
pub mod partitions;
pub mod processes;
pub mod profiles;
pub mod questions;
pub mod quotas;
pub mod reservations;
mod roll_up;
pub mod room;
pub mod scenarios;
pub mod settings;
pub mod shape_room;
pub mod shapes;
mod share_tree;
pub mod shares;
pub mod slots;
pub mod tasks;
pub mod timeline;
pub mod users;
pub mod welcome;
pub mod why;

use std::ops::{Index, IndexMut};

use ratatui::layout::Rect;

use crate::console::effect::{Effect, Reaction};
use crate::console::keymap::Action;
use crate::console::list::{AnyList, List};
use crate::console::model::Model;
use crate::console::sifting::Sifting;
use crate::console::view::scene::Scene;
use crate::engine::Name;
use crate::engine::settings::Keyword;
use crate::report::page::Page;
use crate::workspace::Subject;

/// Words a row for the Why pane, on another thread.
pub type Explainer = Box<dyn FnOnce() -> Page + Send>;

/// A pane whose rows can be selected.
pub trait Pane: Sized + 'static {
    type Row: Clone + PartialEq;
    type Sort: Keyword;

    const TITLE: &'static str;
    const HAS_HEADER: bool = true;
    /// The selection stays on the newest row.
    const FOLLOWS_END: bool = false;
    /// Its rows can be marked, and acted on together.
    const TAKES_MARKS: bool = false;

    /// Differs whenever the rows do though the cluster is the same.
    fn version(_: &Model) -> u64 {
        0
    }

    /// `rows` is empty. They are built in it, since memory that a long list frees is seldom given
    /// back.
    fn list(model: &Model, sifting: &Sifting<'_, Self::Sort>, rows: &mut Vec<Self::Row>);

    /// What the selection follows when the rows change.
    fn name(_: &Model, _: &Self::Row) -> Option<Name> {
        None
    }

    /// A heading is not selected when the list is first shown.
    fn is_heading(_: &Self::Row) -> bool {
        false
    }

    fn folds(_: &Model, _: &Self::Row) -> bool {
        false
    }

    fn subject(_: &Model, _: &Self::Row) -> Option<Subject> {
        None
    }

    fn explain_hint(_: &Self::Row) -> &'static str {
        "why"
    }

    fn explain(model: &Model, row: &Self::Row) -> Option<Effect> {
        why::ask(model.cluster(), &Self::subject(model, row)?)
    }

    fn details(model: &Model, row: &Self::Row) -> Option<Explainer> {
        Self::subject(model, row).map(|subject| why::explainer(model.cluster(), subject))
    }

    /// `None` if the key does nothing to this row.
    fn on_key(_: &Model, _: &Self::Row, _: Action) -> Option<Reaction> {
        None
    }

    /// How to make another of what it lists, given the selection.
    fn create(_: &Model, _: Option<&Self::Row>) -> Option<Reaction> {
        None
    }

    fn draw(scene: &mut Scene<'_>, area: Rect, list: &List<Self>);
}

macro_rules! panes {
    ($($module:ident::$pane:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum PaneId { $($pane,)* }

        impl PaneId {
            pub const ALL: &[Self] = &[$(Self::$pane),*];
        }

        pub struct Panes { $(pub $module: List<$module::$pane>,)* }

        impl Default for Panes {
            fn default() -> Self {
                Self { $($module: List::new(PaneId::$pane),)* }
            }
        }

        impl Index<PaneId> for Panes {
            type Output = dyn AnyList;

            fn index(&self, id: PaneId) -> &Self::Output {
                match id { $(PaneId::$pane => &self.$module,)* }
            }
        }

        impl IndexMut<PaneId> for Panes {
            fn index_mut(&mut self, id: PaneId) -> &mut Self::Output {
                match id { $(PaneId::$pane => &mut self.$module,)* }
            }
        }
    };
}

panes! {
    bills::Bills,
    budgets::Budgets,
    capabilities::Capabilities,
    domains::Domains,
    failures::Failures,
    findings::Findings,
    groups::Groups,
    host_room::HostRoom,
    jobs::Jobs,
    log::Log,
    machines::Machines,
    nodes::Nodes,
    processes::Processes,
    profiles::Profiles,
    questions::Questions,
    quotas::Quotas,
    partitions::Partitions,
    reservations::Reservations,
    room::Room,
    scenarios::Scenarios,
    settings::Settings,
    shapes::Shapes,
    shares::Shares,
    slots::Slots,
    tasks::Tasks,
    timeline::Timeline,
}

impl PaneId {
    /// Whether it shares its place with another where room is short.
    pub fn is_tucked(self) -> bool {
        [Self::Tasks, Self::Bills, Self::Timeline, Self::Reservations, Self::Capabilities]
            .contains(&self)
    }
}
