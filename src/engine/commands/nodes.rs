//! Adding, changing and losing nodes.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::engine::change::Change;
use crate::engine::model::command::{AllowedHarm, NodeVerb};
use crate::engine::model::event::EventKind;
use crate::engine::model::hostlist::HostList;
use crate::engine::model::ledger::Delta;
use crate::engine::model::limits;
use crate::engine::model::limits::Limit;
use crate::engine::model::node::{Node, NodeOptions, NodeSpec, NodeState};
use crate::engine::model::refusal::{Invalid, Kind, Refusal};
use crate::engine::model::spec::{Keyword, Spec};
use crate::engine::model::table::NodeId;
use crate::engine::model::units::Name;

impl NodeVerb {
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

impl<'w> Change<'w> {
    pub(in crate::engine) fn add_nodes(
        &mut self,
        pattern: &Name,
        like: Option<&Name>,
        options: &NodeOptions,
        zones: &[Name],
    ) -> Result<(), Refusal> {
        let base = like.map(|like| self.cluster.template(like)).transpose()?.unwrap_or_default();
        self.insert_nodes(pattern, base.with(options), zones)
    }

    pub(in crate::engine) fn insert_nodes(
        &mut self,
        pattern: &str,
        spec: NodeSpec,
        zones: &[Name],
    ) -> Result<(), Refusal> {
        let hosts = HostList::of_name(pattern).map_err(Invalid::HostList)?;
        if self.cluster.nodes.len() as u64 + hosts.count() > limits::NODES {
            return Err(Limit::Nodes.into());
        }
        let specs: Vec<_> = match zones {
            [] => vec![Arc::new(spec.clone())],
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
        self.unsettled.divisions.insert(spec.group.clone());
        Ok(())
    }

    pub(in crate::engine) fn set_nodes(
        &mut self,
        pattern: &Name,
        options: &NodeOptions,
    ) -> Result<(), Refusal> {
        let (ids, mut groups) = (self.cluster.select_nodes(pattern, |_| Ok(()))?, BTreeSet::new());
        if options.state == Some(NodeState::Down) {
            self.fail(&ids);
        }
        for id in ids {
            let node = &self.cluster.nodes[id];
            let (name, spec) = (node.name.clone(), node.spec.with(options));
            if spec.group != node.spec.group && node.ledger.replicas + node.ledger.tasks > 0 {
                return Err(Invalid::HoldsWork { node: name }.into());
            }
            groups.insert(node.spec.group.clone());
            self.count_node_and_residents(id, Delta::Remove);
            self.recount_node(id, Arc::new(spec), self.cluster.settings.drf_rounding);
            self.count_node_and_residents(id, Delta::Add);
            self.record_event(EventKind::NodeChanged, &name, None);
            if options.taints.is_some() {
                self.expel_intolerant(id);
            }
        }
        groups.iter().try_for_each(|group| self.cluster.check_plan(group))?;
        Ok(())
    }

    pub(in crate::engine) fn act_on_nodes(
        &mut self,
        verb: NodeVerb,
        pattern: &Name,
        allows: AllowedHarm,
    ) -> Result<(), Refusal> {
        let ids = self.cluster.select_nodes(pattern, |node| verb.check(node))?;
        match verb {
            NodeVerb::Fail => self.fail(&ids),
            NodeVerb::Recover => self.set_state(&ids, NodeState::Up, EventKind::NodeRecovered),
            NodeVerb::Cordon => self.set_state(&ids, NodeState::Cordoned, EventKind::NodeCordoned),
            NodeVerb::Uncordon => self.set_state(&ids, NodeState::Up, EventKind::NodeUncordoned),
            NodeVerb::Drain => self.drain(&ids, allows, allows != AllowedHarm::Any)?,
            NodeVerb::Remove => {
                self.drain(&ids, allows, false)?;
                self.clear(self.residents(&ids), false);
                self.remove_nodes(&ids)?;
            }
        }
        Ok(())
    }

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
        groups.iter().try_for_each(|group| self.cluster.check_plan(group))?;
        Ok(())
    }
}
