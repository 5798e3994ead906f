//! Each pane's rows, filter, order and selection. Rows are listed again only when something they depend on changes.

use std::collections::{HashMap, HashSet};
use std::ops::{Index, IndexMut};

use super::outlook::Outlook;
use super::rows::{self, Row};
use crate::engine::Name;
use crate::workspace::Workspace;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pane {
    Nodes,
    Domains,
    Slots,
    Jobs,
    Tasks,
    Bills,
    Shares,
    Capabilities,
    Log,
    Room,
    Failures,
}

impl Pane {
    /// Panes that share their place with another where room is short, and their titles.
    pub const TUCKED: [(Self, &str); 3] =
        [(Self::Tasks, "Tasks"), (Self::Bills, "Bills"), (Self::Capabilities, "Capabilities")];

    pub fn is_tucked(self) -> bool {
        Self::TUCKED.iter().any(|&(pane, _)| pane == self)
    }

    /// The first is the order in which the rows come.
    pub fn orders(self) -> &'static [&'static str] {
        match self {
            Self::Nodes => &["", "name", "memory", "threads", "leaders"],
            Self::Domains => &["", "name", "health", "replicas", "memory"],
            Self::Slots => &["", "name", "free slots"],
            Self::Jobs => &["", "name", "waiting", "running"],
            Self::Tasks => &["", "node", "user", "end"],
            Self::Bills => &["", "name", "cost"],
            Self::Shares => &["", "name", "allocated"],
            Self::Failures => &["", "name"],
            Self::Log | Self::Room | Self::Capabilities => &[""],
        }
    }
}

#[derive(Default)]
pub struct List {
    pub rows: Vec<Row>,
    pub filter: String,
    pub order: usize,
    /// Branches that are folded, and roll-ups that are not.
    pub toggled: HashSet<Name>,
    pub cursor: usize,
    /// The first row on the screen, and how many fit there.
    pub top: usize,
    pub height: usize,
    /// For a heat map: how full each row's node is.
    pub heat: Vec<rows::Heat>,
    /// The selection follows the thing of this name, not the row.
    selected: Option<Name>,
    listed: Option<(u64, usize)>,
}

impl List {
    pub fn selection(&self) -> Option<&Row> {
        self.rows.get(self.cursor)
    }

    /// Call after changing the filter, the order or what is folded.
    pub fn relist(&mut self) {
        self.listed = None;
    }

    pub fn select_name(&mut self, name: Name) {
        (self.selected, self.listed) = (Some(name), None);
    }

    /// The rows to draw in `height` lines, scrolled as little as keeps the selection in sight.
    pub fn window(&mut self, height: usize) -> std::ops::Range<usize> {
        self.height = height;
        self.top = self
            .top
            .clamp((self.cursor + 1).saturating_sub(height.max(1)), self.cursor)
            .min(self.rows.len().saturating_sub(height));
        self.top..(self.top + height).min(self.rows.len())
    }
}

#[derive(Default)]
pub struct Lists {
    lists: HashMap<Pane, List>,
    /// What a pane has until it is first listed.
    empty: List,
}

impl Index<Pane> for Lists {
    type Output = List;

    fn index(&self, pane: Pane) -> &List {
        self.lists.get(&pane).unwrap_or(&self.empty)
    }
}

impl IndexMut<Pane> for Lists {
    fn index_mut(&mut self, pane: Pane) -> &mut List {
        self.lists.entry(pane).or_default()
    }
}

impl Lists {
    pub fn refresh(&mut self, pane: Pane, workspace: &Workspace, outlook: &Outlook) {
        let stamp = match pane {
            Pane::Room | Pane::Failures => (outlook.stamp, 0),
            Pane::Capabilities => (workspace.revision(), outlook.stamp as usize),
            Pane::Log => {
                (workspace.revision(), workspace.log.back().map_or(0, |entry| std::sync::Arc::as_ptr(entry).addr()))
            }
            _ => (workspace.revision(), 0),
        };
        let list = &mut self[pane];
        if list.listed.replace(stamp) == Some(stamp) {
            return;
        }
        let cluster = workspace.cluster();
        let mut buffer = std::mem::take(&mut list.rows);
        buffer.clear();
        list.rows = rows::list(pane, list, workspace, outlook, buffer);
        list.heat = if pane == Pane::Nodes {
            list.rows.iter().map(|row| rows::Heat::of(cluster, row)).collect()
        } else {
            Vec::new()
        };
        let is_selected = |row: &Row| row.name(cluster, outlook) == list.selected;
        let found = list.selected.as_ref().and_then(|_| {
            list.selection()
                .is_some_and(is_selected)
                .then_some(list.cursor)
                .or_else(|| list.rows.iter().position(is_selected))
        });
        let last = list.rows.len().saturating_sub(1);
        let first_thing =
            list.rows.iter().position(|row| !matches!(row, Row::Group(_) | Row::DeadSlots(_))).unwrap_or(0);
        list.cursor =
            if pane == Pane::Log { last } else { found.unwrap_or(list.cursor.clamp(first_thing.min(last), last)) };
        // While a pane waits for its figures, it keeps the name that it had.
        list.selected = list.selection().and_then(|row| row.name(cluster, outlook)).or(list.selected.take());
    }

    pub fn move_to(&mut self, pane: Pane, cursor: usize, workspace: &Workspace, outlook: &Outlook) {
        let list = &mut self[pane];
        list.cursor = cursor.min(list.rows.len().saturating_sub(1));
        list.selected = list.selection().and_then(|row| row.name(workspace.cluster(), outlook));
    }
}
