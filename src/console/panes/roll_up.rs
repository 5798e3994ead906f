//! Shortens a long list of domains or jobs by rolling it up under namespaces or accounts.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::console::basics::theme::Theme;
use crate::console::list::context::Context;
use crate::console::list::rows::{Rows, VisibleRow};
use crate::console::list::state::ListOptions;
use crate::console::widgets::columns::{Cell, RowFlags, heading_cell};
use crate::console::widgets::grid_builder::{GridBuilder, RowData};
use crate::engine::Name;
use crate::engine::model::ledger::{Amounts, Sum};
use crate::engine::model::refusal::Kind;
use crate::engine::model::shares::consumer_key;

/// A list is rolled up if it has this many rows, and at least half of its first `MIN_ROWS` rows
/// have a namespace.
const MIN_ROWS: usize = 200;

/// The totals of the domains or jobs in one namespace.
#[derive(Debug, Default, PartialEq)]
pub struct RollUp {
    name: Name,
    is_open: bool,
    /// The names of the domains or jobs.
    members: Vec<Name>,
    /// The replicas or tasks that have a node.
    pub placed: u64,
    pub wanted: u64,
    /// The resources that the placed replicas or tasks hold.
    pub holds: Sum,
}

/// The part that one domain or job adds to its [`RollUp`].
pub struct MemberTotals {
    pub name: Name,
    pub placed: u64,
    pub wanted: u64,
    /// The resources that one replica or task holds.
    pub each: Amounts,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RollUpRow<Id> {
    Member(Id),
    Heading(Arc<RollUp>),
}

impl<Id: Copy> RollUpRow<Id> {
    pub fn id(&self) -> Option<Id> {
        match self {
            Self::Member(id) => Some(*id),
            Self::Heading(_) => None,
        }
    }
}

impl RollUp {
    /// The name of the heading's row, which cannot be the name of any domain or job.
    pub fn key(&self) -> Name {
        consumer_key("", &self.name)
    }

    pub fn name_cell(&self, theme: &Theme) -> Cell {
        heading_cell(&self.name, self.is_open, theme)
    }

    pub fn member_count(&self) -> u64 {
        self.members.len() as u64
    }

    pub fn flags(&self, context: &Context<'_>, kind: Kind) -> RowFlags {
        context.heading_flags(kind, self.is_open, &mut self.members.iter())
    }

    fn add(&mut self, member: &MemberTotals) {
        self.members.push(member.name.clone());
        self.placed += member.placed;
        self.wanted += member.wanted;
        self.holds = Sum::from_fn(|resource| {
            self.holds[resource] + u128::from(member.each[resource]) * u128::from(member.placed)
        });
    }
}

/// The part of a name such as `shop/web` that comes before the slash.
pub fn namespace(name: &str) -> Option<&str> {
    name.split_once('/').map(|(namespace, _)| namespace)
}

/// Adds a row for each of `ids`, or if they are many, a heading for each namespace. Headings start
/// out folded.
pub fn add_rolled_up_rows<'a, Id: Copy>(
    rows: &mut Vec<RollUpRow<Id>>,
    ids: &[Id],
    options: &ListOptions<'_>,
    namespace_of: &dyn Fn(Id) -> Option<&'a str>,
    totals_of: &dyn Fn(Id) -> MemberTotals,
) {
    let with_namespace = ids.iter().take(MIN_ROWS).filter_map(|&id| namespace_of(id)).count();
    if ids.len() < MIN_ROWS || with_namespace < MIN_ROWS / 2 {
        // Spare capacity keeps the first new row from moving all the others.
        rows.reserve(ids.len().next_power_of_two());
        rows.extend(ids.iter().map(|&id| RollUpRow::Member(id)));
        return;
    }

    let mut namespaces = IndexMap::<&str, (RollUp, Vec<Id>)>::new();
    for &id in ids {
        let (roll_up, shown_members) =
            namespaces.entry(namespace_of(id).unwrap_or("other")).or_insert_with_key(|&name| {
                let mut roll_up = RollUp { name: name.into(), ..RollUp::default() };
                roll_up.is_open = options.toggled.contains(&roll_up.key());
                (roll_up, Vec::new())
            });
        roll_up.add(&totals_of(id));
        if roll_up.is_open {
            shown_members.push(id);
        }
    }
    for (roll_up, shown_members) in namespaces.into_values() {
        rows.push(RollUpRow::Heading(Arc::new(roll_up)));
        rows.extend(shown_members.into_iter().map(RollUpRow::Member));
    }
}

/// Starts a table of the rows on the screen and of those that a preview has `touched`. `look_up`
/// returns the data for a member.
pub fn rolled_up_grid<Id: Copy + PartialEq, Item>(
    rows: &Rows<'_, RollUpRow<Id>>,
    touched: &[Id],
    look_up: &dyn Fn(Id) -> Option<Item>,
) -> GridBuilder<Item, Arc<RollUp>> {
    let touched: Vec<_> = touched.iter().copied().map(RollUpRow::Member).collect();
    let mut grid = GridBuilder::empty();
    for VisibleRow { position, row } in rows.visible_with(&touched) {
        match row {
            RollUpRow::Heading(roll_up) => grid.push(position, RowData::Heading(roll_up)),
            RollUpRow::Member(id) => {
                if let Some(item) = look_up(id) {
                    grid.push(position, RowData::Item(item));
                }
            }
        }
    }
    grid
}
