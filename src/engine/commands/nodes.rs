//! The commands that add, change and remove nodes, or change their state.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::engine::change::Change;
use crate::engine::commands::drain::BatchJobs;
use crate::engine::model::command::{AllowedHarm, NodeVerb};
use crate::engine::model::event::EventKind;
use crate::engine::model::hostlist::HostList;
use crate::engine::model::ledger::Delta;
use crate::engine::model::limits;
use crate::engine::model::limits::Limit;
use crate::engine::model::node::{Node, NodeOptions, NodeSpec, NodeState};
use crate::engine::model::refusal::{Invalid, Kind};
use crate::engine::model::spec::{Keyword, Spec};
use crate::engine::model::table::NodeId;
use crate::engine::{Name, Refusal};

impl NodeVerb {
    /// Checks that the node is in a state to which this verb applies.
    pub fn check(self, node: &Node) -> Result<(), Refusal> {
        let state = node.spec.state;
        let applies = match self {
            Self::Fail | Self::Drain => state != NodeState::Down,
            Self::Recover => state == NodeState::Down,
            Self::Cordon => state == NodeState::Up,
            Self::Uncordon => state == NodeState::Cordoned,
            Self::Remove => true,
        };
        if applies {
            Ok(())
        } else {
            Err(Refusal::WrongState {
                kind: Kind::Node,
                name: node.name.clone(),
                state: state.word(),
            })
        }
    }
}

impl Change<'_> {
    /// Runs `node add`. The options apply over the keys of the node or machine that `like` names.
    pub fn add_nodes(
        &mut self,
        pattern: &Name,
        like: Option<&Name>,
        options: &NodeOptions,
        zones: &[Name],
    ) -> Result<(), Refusal> {
        let base = like
            .map(|like| self.cluster.spec_of_node_or_machine(like))
            .transpose()?
            .unwrap_or_default();
        self.insert_nodes(pattern, base.with(options).into(), zones)
    }

    /// Adds one node, or each node of a host list. The nodes go into `zones` in turn, if there are
    /// any.
    pub fn insert_nodes(
        &mut self,
        pattern: &str,
        spec: Arc<NodeSpec>,
        zones: &[Name],
    ) -> Result<(), Refusal> {
        let hosts = HostList::of_name(pattern).map_err(Invalid::HostList)?;
        if self.cluster.nodes.len() as u64 + hosts.count() > limits::NODES {
            return Err(Limit::Nodes.into());
        }
        let specs: Vec<_> = match zones {
            [] => vec![spec.clone()],
            zones => zones.iter().map(|zone| Arc::new(spec.in_zone(zone))).collect(),
        };
        for (name, spec) in hosts.expand().into_iter().zip(specs.iter().cycle()) {
            if self.cluster.nodes.id(&name).is_some() {
                return Err(Refusal::Exists { kind: Kind::Node, name });
            }
            let node = Node::new(name.clone(), spec.clone(), &self.cluster.settings);
            let id = self.cluster.nodes.push(name.clone(), node.clone());
            self.cluster.group_mut(&spec.group).count_member(Delta::Add, id, &node);
            self.count_node_and_residents(id, Delta::Add);
            self.unsettled.nodes.insert(id);
            self.note_gained_room(id);
            self.record_event(EventKind::NodeAdded, &name, None);
        }
        self.unsettled.groups_to_divide.insert(spec.group.clone());
        Ok(())
    }

    /// Runs `node set`. Work stays on a node that becomes too small for it, but leaves a node that
    /// goes down or gets a `NoExecute` taint.
    pub fn set_nodes(&mut self, pattern: &Name, options: &NodeOptions) -> Result<(), Refusal> {
        let ids = self.cluster.select_nodes(pattern, |_| Ok(()))?;
        let mut groups = BTreeSet::new();
        if options.state == Some(NodeState::Down) {
            self.lose_nodes(&ids);
        }
        for id in ids {
            let node = &self.cluster.nodes[id];
            let name = node.name.clone();
            let spec = node.spec.with(options);
            if spec.group != node.spec.group && node.ledger.replicas + node.ledger.tasks > 0 {
                return Err(Invalid::HoldsWork { node: name }.into());
            }
            groups.insert(node.spec.group.clone());
            self.count_node_and_residents(id, Delta::Remove);
            self.rebuild_node(id, Arc::new(spec), self.cluster.settings.drf_rounding);
            self.count_node_and_residents(id, Delta::Add);
            self.record_event(EventKind::NodeChanged, &name, None);
            if options.taints.is_some() {
                self.enforce_no_execute_taints(id);
            }
        }
        self.check_plans(&groups)
    }

    /// Applies a verb to the nodes that a name, a glob or a host list picks out. `allows` matters
    /// only to draining and removing.
    pub fn act_on_nodes(
        &mut self,
        verb: NodeVerb,
        pattern: &Name,
        allows: AllowedHarm,
    ) -> Result<(), Refusal> {
        let ids = self.cluster.select_nodes(pattern, |node| verb.check(node))?;
        match verb {
            NodeVerb::Fail => self.lose_nodes(&ids),
            NodeVerb::Recover => self.set_node_state(&ids, NodeState::Up, EventKind::NodeRecovered),
            NodeVerb::Cordon => {
                self.set_node_state(&ids, NodeState::Cordoned, EventKind::NodeCordoned)
            }
            NodeVerb::Uncordon => {
                self.set_node_state(&ids, NodeState::Up, EventKind::NodeUncordoned)
            }
            NodeVerb::Drain => {
                let is_forced = allows == AllowedHarm::Any;
                let batch_jobs = if is_forced { BatchJobs::Leave } else { BatchJobs::Stay };
                self.drain_nodes(&ids, allows, batch_jobs)?;
            }
            NodeVerb::Remove => {
                self.drain_nodes(&ids, allows, BatchJobs::Leave)?;
                // A drain leaves the pods of daemons on the nodes.
                self.take_off(self.residents_of(&ids));
                self.remove_nodes(&ids)?;
            }
        }
        Ok(())
    }

    /// Removes nodes that are empty.
    fn remove_nodes(&mut self, ids: &[NodeId]) -> Result<(), Refusal> {
        let mut groups = BTreeSet::new();
        for &id in ids {
            let node = self.cluster.nodes[id].clone();
            self.count_node_and_residents(id, Delta::Remove);
            self.cluster.group_mut(&node.spec.group).count_member(Delta::Remove, id, &node);
            self.cluster.nodes.remove(&node.name);
            self.unsettled.nodes.insert(id);
            self.record_event(EventKind::NodeRemoved, &node.name, None);
            groups.insert(node.spec.group.clone());
        }
        self.check_plans(&groups)
    }

    /// Checks that these groups still have as many slots as their consumers own.
    fn check_plans(&self, groups: &BTreeSet<Name>) -> Result<(), Refusal> {
        for group in groups {
            self.cluster.check_plan(group)?;
        }
        Ok(())
    }
}
