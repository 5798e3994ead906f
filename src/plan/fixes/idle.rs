//! The fix that makes room by idling other domains.

use crate::engine::model::ask::WorkId;
use crate::engine::model::command::DomainVerb;
use crate::engine::model::domain::DomainSpec;
use crate::engine::model::shortage::{OwnedAsk, Shortage};
use crate::engine::{Cluster, Command};
use crate::plan::fixes::near_misses::near_misses;
use crate::plan::fixes::search::{Candidate, FixSearch};
use crate::plan::fixes::{MAX_STEPS, Remedy};

/// Whether a fix may idle the domain: it is not protected, and no budget keeps a replica running.
pub(super) fn may_idle(spec: &DomainSpec) -> bool {
    !spec.protected && spec.work.must_keep(spec.replicas) == 0
}

impl FixSearch<'_> {
    /// The fewest domains, with the fewest replicas, whose idling clears one node for the work.
    fn domains_to_idle(&self, cluster: &Cluster, shortage: &Shortage) -> Option<Vec<WorkId>> {
        let may_leave = |id| {
            matches!(id, WorkId::Domain(domain) if may_idle(&cluster.domains[domain].spec))
                && self.is_bystander(id, shortage)
        };
        let replicas =
            |ids: &[WorkId]| ids.iter().map(|&id| cluster.hosts(id).len()).sum::<usize>();
        let misses = near_misses(shortage);
        let ways =
            misses.iter().filter_map(|miss| miss.work_to_leave(cluster, shortage, &may_leave));
        match (ways.min_by_key(|ids| (ids.len(), replicas(ids))), self.request, &shortage.need) {
            (Some(fewest), ..) => Some(fewest),
            // In a drain, the domain that has nowhere to go can itself be idled.
            (None, Command::Node { .. }, OwnedAsk::Replica(_)) => {
                Some(vec![shortage.need.id(cluster)?])
            }
            (None, ..) => None,
        }
    }

    pub(super) fn idle_domains(&self) -> Vec<Candidate> {
        let steps = self.step_by_step(MAX_STEPS, &mut |cluster, shortage| {
            let idle = |id| Command::domain(DomainVerb::Idle, cluster.work_name(id));
            Some(self.domains_to_idle(cluster, shortage)?.into_iter().map(idle).collect())
        });
        self.before_request(Remedy::Idle, steps)
    }
}
