//! Chooses a group for new work and new nodes whose command names none.
//!
//! That is the group `default`, as a rule. But a spreadsheet or an estate brings groups with names
//! of their own, and then `default` has no nodes.

use std::cmp::Reverse;

use crate::engine::model::node::NodeSpec;
use crate::engine::model::settings::DEFAULT;
use crate::engine::model::system::System;
use crate::engine::{Cluster, Command, Name};

impl Cluster {
    /// The groups that have nodes, those with the most nodes first, and then the most slots.
    pub fn groups_by_size(&self) -> Vec<&Name> {
        let with_nodes = self.groups.iter().filter(|(_, group)| group.nodes > 0);
        let mut groups: Vec<_> =
            with_nodes.map(|(name, group)| (Reverse((group.nodes, group.slots)), name)).collect();
        groups.sort_unstable();
        groups.into_iter().map(|(_, name)| name).collect()
    }

    /// The group that stands in for `default`, which is the largest. `None` if `default` applies.
    pub fn usual_group(&self) -> Option<&Name> {
        let names_its_groups = matches!(self.system(), System::Estate | System::Inventory);
        if !names_its_groups || self.groups.get(DEFAULT).is_some_and(|group| group.nodes > 0) {
            return None;
        }
        self.groups_by_size().first().copied()
    }

    /// The group that the copies of a node or machine join.
    pub fn group_of_copies<'a>(&'a self, spec: &'a NodeSpec) -> &'a Name {
        match self.usual_group() {
            Some(usual) if &*spec.group == DEFAULT => usual,
            Some(_) | None => &spec.group,
        }
    }

    /// The command with the usual group stated. `None` if the command needs no such group.
    pub fn with_usual_group(&self, command: &Command) -> Option<Command> {
        if !matches!(
            command,
            Command::Create { .. } | Command::Submit { .. } | Command::AddNode { like: None, .. }
        ) {
            return None;
        }
        let usual = self.usual_group()?;
        let mut command = command.clone();
        let (group, first_node) = match &mut command {
            Command::Create { options, .. } => {
                (&mut options.group, options.nodes.iter().flatten().next())
            }
            Command::Submit { options, .. } => (&mut options.group, None),
            Command::AddNode { options, .. } => (&mut options.group, None),
            _ => return None,
        };
        if group.is_some() {
            return None;
        }
        // A domain that names its nodes can only be meant for their group.
        let named_node = first_node.and_then(|name| self.nodes.named(name));
        *group = Some(named_node.map_or(usual, |node| &node.spec.group).clone());
        Some(command)
    }
}
