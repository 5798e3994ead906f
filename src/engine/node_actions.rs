//! Adding, changing and losing nodes.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::engine::apply::select;
use crate::engine::change::Change;
use crate::engine::command::{Harm, NodeVerb};
use crate::engine::event::EventKind;
use crate::engine::hostlist::HostList;
use crate::engine::ledger::Entry;
use crate::engine::limits::Limit;
use crate::engine::node::{Node, NodeOptions, NodeSpec, NodeState};
use crate::engine::refusal::{Invalid, Kind};
use crate::engine::settings::{DrfRounding, Keyword, Spec};
use crate::engine::shares::Redivisions;
use crate::engine::table::NodeId;
use crate::engine::{CancelToken, Cluster, Name, Outcome, Refusal, limits};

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

impl Cluster {
    pub fn node_id(&self, name: &Name) -> Result<NodeId, Refusal> {
        self.nodes.id(name).ok_or_else(|| Refusal::not_found(Kind::Node, name))
    }

    /// The nodes that a name, a host list or a glob picks out, in file order.
    pub fn select_nodes(
        &self,
        pattern: &Name,
        check: impl Fn(&Node) -> Result<(), Refusal>,
    ) -> Result<Vec<NodeId>, Refusal> {
        let names = match self.nodes.id(pattern) {
            Some(_) => vec![pattern.clone()],
            None => HostList::parse(pattern).map_err(Invalid::HostList)?.expand(),
        };
        let mut chosen = BTreeSet::new();
        for name in &names {
            chosen.extend(select(&self.nodes, Kind::Node, name, |node| &node.name, &check)?);
        }
        if chosen.is_empty() {
            Err(Refusal::not_found(Kind::Node, pattern))
        } else {
            Ok(chosen.into_iter().collect())
        }
    }

    /// What `node fail` does to these nodes, but for the share history. `known` must be of this
    /// cluster alone.
    pub fn fail_nodes(
        &self,
        ids: &[NodeId],
        known: &Redivisions,
        cancel: &CancelToken,
    ) -> Result<Outcome, Refusal> {
        let (change, _) = self.in_every_order(cancel, true, |change| {
            change.drill(ids, known);
            Ok(())
        });
        if cancel.is_cancelled() { Err(Refusal::Cancelled) } else { Ok(change.into_outcome()) }
    }

    /// As [`Self::fail_nodes`], without asking whether another order of scheduling gives another
    /// answer.
    pub fn fail_nodes_in_one_order(
        &self,
        ids: &[NodeId],
        known: &Redivisions,
        cancel: &CancelToken,
    ) -> Result<Outcome, Refusal> {
        let mut change = Change::new(self.clone(), cancel);
        change.drill(ids, known);
        if cancel.is_cancelled() { Err(Refusal::Cancelled) } else { Ok(change.into_outcome()) }
    }
}

impl<'w> Change<'w> {
    fn drill(&mut self, ids: &[NodeId], known: &'w Redivisions) {
        self.drill = Some(known);
        self.fail(ids);
        self.settle();
    }

    pub(super) fn add_nodes(
        &mut self,
        pattern: &Name,
        like: Option<&Name>,
        options: &NodeOptions,
        zones: &[Name],
    ) -> Result<(), Refusal> {
        let base = like.map(|like| self.cluster.template(like)).transpose()?.unwrap_or_default();
        self.insert_nodes(pattern, base.with(options), zones)
    }

    pub(super) fn insert_nodes(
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
            self.cluster.group_mut(&spec.group).post_member(Entry::Add, id, &node);
            self.post_whole_node(id, Entry::Add);
            self.unsettled.nodes.insert(id);
            self.opened(id);
            self.tell(EventKind::NodeAdded, &name, None);
        }
        self.unsettled.divisions.insert(spec.group.clone());
        Ok(())
    }

    pub(super) fn set_nodes(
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
            self.post_whole_node(id, Entry::Remove);
            self.recount_node(id, Arc::new(spec), self.cluster.settings.drf_rounding);
            self.post_whole_node(id, Entry::Add);
            self.tell(EventKind::NodeChanged, &name, None);
            if options.taints.is_some() {
                self.expel_intolerant(id);
            }
        }
        groups.iter().try_for_each(|group| self.cluster.check_plan(group))?;
        Ok(())
    }

    /// Gives a node new keys and counts its residents again, since what they hold depends on the
    /// node. The caller takes the node out of the sums first, and puts it back afterwards.
    pub(super) fn recount_node(
        &mut self,
        id: NodeId,
        spec: Arc<NodeSpec>,
        old_rounding: DrfRounding,
    ) {
        let cluster = &mut self.cluster;
        let old = cluster.nodes[id].clone();
        let mut node = Node::new(old.name.clone(), spec, &cluster.settings);
        node.ledger.leaders = old.ledger.leaders;
        for resident in cluster.residents_on(id) {
            node.post(Entry::Add, cluster.ask_of(resident), &cluster.settings);
        }
        for (entry, member) in [(Entry::Remove, &old), (Entry::Add, &node)] {
            cluster.group_mut(&member.spec.group).post_member(entry, id, member);
            self.unsettled.divisions.insert(member.spec.group.clone());
        }
        *cluster.nodes.edit(id) = node;
        self.book_repriced(id, &old, old_rounding);
        self.unsettled.nodes.insert(id);
        // Even a node that is not up can free a zone.
        (self.unsettled.room, self.unsettled.queue, self.has_opened) = (true, true, true);
    }

    pub(super) fn act_on_nodes(
        &mut self,
        verb: NodeVerb,
        pattern: &Name,
        allows: Harm,
    ) -> Result<(), Refusal> {
        let ids = self.cluster.select_nodes(pattern, |node| verb.check(node))?;
        match verb {
            NodeVerb::Fail => self.fail(&ids),
            NodeVerb::Recover => self.set_state(&ids, NodeState::Up, EventKind::NodeRecovered),
            NodeVerb::Cordon => self.set_state(&ids, NodeState::Cordoned, EventKind::NodeCordoned),
            NodeVerb::Uncordon => self.set_state(&ids, NodeState::Up, EventKind::NodeUncordoned),
            NodeVerb::Drain => self.drain(&ids, allows, allows != Harm::Any)?,
            NodeVerb::Remove => {
                self.drain(&ids, allows, false)?;
                self.clear(self.residents(&ids), false);
                self.remove_nodes(&ids)?;
            }
        }
        Ok(())
    }

    pub(super) fn set_state(&mut self, ids: &[NodeId], state: NodeState, event: EventKind) {
        for &id in ids {
            let node = &self.cluster.nodes[id];
            if node.spec.state != state {
                let (name, group) = (node.name.clone(), node.spec.group.clone());
                if self.cluster.census.reads_states() {
                    self.post_whole_node(id, Entry::Remove);
                    Arc::make_mut(&mut self.cluster.nodes.edit(id).spec).state = state;
                    self.post_whole_node(id, Entry::Add);
                    self.unsettled.divisions.insert(group.clone());
                } else {
                    self.edit_node(id, |node| Arc::make_mut(&mut node.spec).state = state);
                }
                self.unsettled.nodes.insert(id);
                self.opened(id);
                // Tasks on a node that is up again can be reclaimed, even if the pool is the same.
                self.unsettled.uses.entry(group).or_default();
                self.tell(event, &name, None);
            }
        }
    }

    fn remove_nodes(&mut self, ids: &[NodeId]) -> Result<(), Refusal> {
        let mut groups = BTreeSet::new();
        for &id in ids {
            let node = self.cluster.nodes[id].clone();
            self.post_whole_node(id, Entry::Remove);
            self.cluster.group_mut(&node.spec.group).post_member(Entry::Remove, id, &node);
            self.cluster.nodes.remove(&node.name);
            self.unsettled.nodes.insert(id);
            self.tell(EventKind::NodeRemoved, &node.name, None);
            groups.insert(node.spec.group.clone());
        }
        groups.iter().try_for_each(|group| self.cluster.check_plan(group))?;
        Ok(())
    }
}
