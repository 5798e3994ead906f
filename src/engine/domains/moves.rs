//! `move` and `promote`: moves a replica to a named node, or makes a follower the leader.

use crate::engine::change::Change;
use crate::engine::domains::check_state;
use crate::engine::model::domain::DomainState;
use crate::engine::model::event::EventKind;
use crate::engine::model::refusal::Invalid;
use crate::engine::model::table::{DomainId, NodeId};
use crate::engine::{Name, Refusal};

impl Change<'_> {
    /// The active domains that a name or glob picks out, among those with a replica on the named
    /// node. Returns the node too. With `to_lead`, read-only domains are left out.
    fn domains_hosted_on(
        &self,
        pattern: &Name,
        node: &Name,
        to_lead: bool,
    ) -> Result<(Vec<DomainId>, NodeId), Refusal> {
        let ids = self.cluster.select_domains(pattern, |domain| {
            check_state(domain, &[DomainState::Active])?;
            let host = self.cluster.node_id(node)?;
            if to_lead && domain.spec.read_only {
                return Err(Invalid::ReadOnly { domain: domain.name.clone() }.into());
            }
            if !domain.is_on(host) {
                return Err(
                    Invalid::NotAHost { domain: domain.name.clone(), node: node.clone() }.into()
                );
            }
            Ok(())
        })?;
        Ok((ids, self.cluster.node_id(node)?))
    }

    /// Runs `move` for domains. The replica is tested on `to` once it has left `from`.
    pub fn move_replicas(&mut self, pattern: &Name, from: &Name, to: &Name) -> Result<(), Refusal> {
        let (ids, source) = self.domains_hosted_on(pattern, from, false)?;
        let target = self.cluster.node_id(to)?;
        for id in ids {
            let group = &self.cluster.domains[id].spec.group;
            if self.cluster.nodes[target].spec.group != *group {
                return Err(Invalid::OtherGroup { node: to.clone(), group: group.clone() }.into());
            }
            self.remove_replica(id, source, EventKind::ReplicaRemoved);
            self.place_on_named_node(id, target)?;
        }
        Ok(())
    }

    /// Runs `promote`.
    pub fn promote(&mut self, pattern: &Name, node: &Name) -> Result<(), Refusal> {
        let (ids, host) = self.domains_hosted_on(pattern, node, true)?;
        for id in ids {
            self.set_leader(id, Some(host));
        }
        Ok(())
    }
}
