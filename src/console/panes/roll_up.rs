//! Long lists of domains or jobs, rolled up by namespace or account.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;
use ratatui::style::Style;
use ratatui::text::Line;

use crate::console::view::grid::Cell;
use crate::console::view::scene::{Scene, span};
use crate::engine::Name;
use crate::engine::ledger::{Amounts, Sum};
use crate::engine::shares::consumer_key;

/// With more rows than this, names that have a namespace or an account are rolled up by it.
const ROLL_UP_FROM: usize = 200;

#[derive(Debug, Default, PartialEq)]
pub struct RollUp {
    pub name: Name,
    pub is_open: bool,
    pub members: u64,
    /// Replicas or tasks.
    pub placed: u64,
    pub wanted: u64,
    pub holds: Sum,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Row<I> {
    One(I),
    Many(Arc<RollUp>),
}

impl<I: Copy> Row<I> {
    pub fn id(&self) -> Option<I> {
        if let Self::One(id) = self { Some(*id) } else { None }
    }

    pub fn name(&self, name_of: impl Fn(I) -> Option<Name>) -> Option<Name> {
        match self {
            Self::One(id) => name_of(*id),
            Self::Many(roll_up) => Some(consumer_key("", &roll_up.name)),
        }
    }
}

/// Groups rows under their namespaces, if there are many and most have one. `figures` are placed,
/// wanted, and what one holds.
pub fn roll_up<'a, I: Copy>(
    buffer: &mut Vec<Row<I>>,
    toggled: &HashSet<Name>,
    ids: &[I],
    key: impl Fn(I) -> Option<&'a str>,
    figures: impl Fn(I) -> (u64, u64, Amounts),
) {
    if ids.len() < ROLL_UP_FROM
        || ids.iter().take(ROLL_UP_FROM).filter_map(|&id| key(id)).count() < ROLL_UP_FROM / 2
    {
        // With room to grow, or the first new row would move them all.
        buffer.reserve(ids.len().next_power_of_two());
        buffer.extend(ids.iter().map(|&id| Row::One(id)));
        return;
    }
    let mut groups = IndexMap::<_, (RollUp, Vec<Row<I>>)>::new();
    for &id in ids {
        let (sum, rows) = groups.entry(key(id).unwrap_or("other")).or_insert_with_key(|&name| {
            let is_open = toggled.contains(&consumer_key("", name));
            (RollUp { name: name.into(), is_open, ..RollUp::default() }, Vec::new())
        });
        let (placed, wanted, each) = figures(id);
        (sum.members, sum.placed, sum.wanted) =
            (sum.members + 1, sum.placed + placed, sum.wanted + wanted);
        sum.holds = Sum::from_fn(|r| sum.holds[r] + u128::from(each[r]) * u128::from(placed));
        rows.extend(sum.is_open.then_some(Row::One(id)));
    }
    buffer.extend(
        groups
            .into_values()
            .flat_map(|(sum, rows)| [Row::Many(Arc::new(sum))].into_iter().chain(rows)),
    );
}

pub fn namespace(name: &str) -> Option<&str> {
    name.split_once('/').map(|(namespace, _)| namespace)
}

pub fn roll_up_name(scene: &Scene<'_>, roll_up: &RollUp) -> Cell {
    Cell::Text(Line::from(vec![
        span(if roll_up.is_open { "▾ " } else { "▹ " }, scene.theme.muted),
        span(&*roll_up.name, Style::new().bold()),
    ]))
}
