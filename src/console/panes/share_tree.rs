//! The rows of the Shares pane: each group's tree of consumers, with its branches drawn and folded.

use std::sync::Arc;

use crate::console::list::listing::sort_by_listing;
use crate::console::list::state::ListOptions;
use crate::console::widgets::text::fold_arrow;
use crate::engine::model::shares::allocation::PoolAllocation;
use crate::engine::model::shares::consumer_key;
use crate::engine::model::table::ConsumerId;
use crate::engine::{Cluster, Name};
use crate::report::columns::Columns;
use crate::report::listings;
use crate::report::listings::shares::ShareRow;

#[derive(Clone, Debug, PartialEq)]
pub enum TreeRow {
    /// The heading over a group's tree, if there are several trees.
    Group(Name),
    /// A warning that the group's pool has slots which no task could use.
    DeadSlots(Name),
    Consumer {
        id: ConsumerId,
        /// The lines of the tree that come before the name.
        prefix: Arc<str>,
    },
}

impl TreeRow {
    pub fn consumer(&self) -> Option<ConsumerId> {
        match self {
            Self::Consumer { id, .. } => Some(*id),
            Self::Group(_) | Self::DeadSlots(_) => None,
        }
    }

    /// A name that identifies the row among the trees of all groups.
    pub fn name(&self, cluster: &Cluster) -> Option<Name> {
        Some(match self {
            Self::Group(group) => consumer_key(group, ""),
            // No consumer can have a line break for its name.
            Self::DeadSlots(group) => consumer_key(group, "\n"),
            Self::Consumer { id, .. } => {
                let consumer = cluster.consumers.get(*id)?;
                consumer_key(&consumer.spec.group, &consumer.name)
            }
        })
    }
}

/// Walks the tree of one group. Consumers are given by their index in the group's pool allocation.
struct TreeWalk<'a, 'b> {
    cluster: &'a Cluster,
    pool_allocation: &'a PoolAllocation,
    columns: &'b Columns<'a, ShareRow<'a>>,
    options: &'b ListOptions<'b>,
}

impl<'a> TreeWalk<'a, '_> {
    fn listing_row(&self, index: usize) -> ShareRow<'a> {
        let share = &self.pool_allocation.rows[index];
        ShareRow { consumer: &self.cluster.consumers[share.id], share, fair_share: None }
    }

    /// A consumer is shown if it, or any consumer below it, passes the filter.
    fn is_shown(&self, index: usize) -> bool {
        let row = self.listing_row(index);
        self.options.filter.matches(&self.columns.searched_texts(&row))
            || self.pool_allocation.rows[index].children.iter().any(|&child| self.is_shown(child))
    }

    /// Adds the rows of `siblings` and of all below them. `trunk` is the part of the prefix that
    /// they get from their ancestors, and is `None` for the roots.
    fn add(&self, siblings: &[usize], trunk: Option<&str>, rows: &mut Vec<TreeRow>) {
        let mut siblings = siblings.to_vec();
        siblings.retain(|&index| self.is_shown(index));
        sort_by_listing(self.columns, self.options.sort, &mut siblings, &|index| {
            self.listing_row(index)
        });
        for &index in &siblings {
            let ShareRow { consumer, share, .. } = self.listing_row(index);
            let is_open =
                !self.options.toggled.contains(&consumer_key(&consumer.spec.group, &consumer.name));
            let arrow = if share.is_leaf { "" } else { fold_arrow(is_open) };
            let (prefix, trunk_of_children) = match trunk {
                None => (format!("{arrow:2}"), "  ".into()),
                Some(trunk) if siblings.last() == Some(&index) => {
                    (format!("{trunk}└ {arrow}"), format!("{trunk}  "))
                }
                Some(trunk) => (format!("{trunk}├ {arrow}"), format!("{trunk}│ ")),
            };
            rows.push(TreeRow::Consumer { id: share.id, prefix: prefix.into() });
            if is_open {
                self.add(&share.children, Some(&trunk_of_children), rows);
            }
        }
    }
}

/// Adds the rows of every group that has a share plan.
pub fn add_tree_rows(cluster: &Cluster, options: &ListOptions<'_>, rows: &mut Vec<TreeRow>) {
    let columns = &listings::shares::columns(cluster);
    let groups = cluster.groups_with_share_tree();
    for &(name, group) in &groups {
        if groups.len() > 1 {
            rows.push(TreeRow::Group(name.clone()));
        }
        if options.toggled.contains(&consumer_key(name, "")) {
            continue;
        }
        if group.slots_without_cores() > 0 {
            rows.push(TreeRow::DeadSlots(name.clone()));
        }
        TreeWalk { cluster, pool_allocation: &group.pool_allocation, columns, options }.add(
            &group.pool_allocation.roots,
            None,
            rows,
        );
    }
}
