//! `move` and `promote`: moves a replica to a named node, or makes a follower the leader.

use crate::engine::change::Change;
use crate::engine::domains::in_state;
use crate::engine::model::domain::DomainState;
use crate::engine::model::event::EventKind;
use crate::engine::model::refusal::{Invalid, Kind, Refusal};
use crate::engine::model::table::{DomainId, NodeId};
use crate::engine::model::units::Name;

impl Change<'_> {
    /// The domains that a pattern picks out among those with a replica on a node.
    fn hosted_on(
        &self,
        pattern: &Name,
        node: &Name,
        to_lead: bool,
    ) -> Result<(Vec<DomainId>, NodeId), Refusal> {
        let host = self.cluster.nodes.id(node);
        let ids = self.cluster.select_domains(pattern, |domain| {
            in_state(domain, &[DomainState::Active])?;
            let name = domain.name.clone();
            match host.ok_or_else(|| Refusal::not_found(Kind::Node, node))? {
                _ if to_lead && domain.spec.read_only => {
                    Err(Invalid::ReadOnly { domain: name }.into())
                }
                host if !domain.is_on(host) => {
                    Err(Invalid::NotAHost { domain: name, node: node.clone() }.into())
                }
                _ => Ok(()),
            }
        })?;
        Ok((ids, self.cluster.node_id(node)?))
    }

    pub(in crate::engine) fn move_replicas(
        &mut self,
        pattern: &Name,
        from: &Name,
        to: &Name,
    ) -> Result<(), Refusal> {
        let ((ids, from), target) =
            (self.hosted_on(pattern, from, false)?, self.cluster.node_id(to)?);
        for id in ids {
            let group = &self.cluster.domains[id].spec.group;
            if self.cluster.nodes[target].spec.group != *group {
                return Err(Invalid::OtherGroup { node: to.clone(), group: group.clone() }.into());
            }
            self.remove_replica(id, from, EventKind::ReplicaRemoved);
            self.place_named(id, target)?;
        }
        Ok(())
    }

    pub(in crate::engine) fn promote(
        &mut self,
        pattern: &Name,
        node: &Name,
    ) -> Result<(), Refusal> {
        let (ids, host) = self.hosted_on(pattern, node, true)?;
        ids.into_iter().for_each(|id| self.set_leader(id, Some(host)));
        Ok(())
    }
}
