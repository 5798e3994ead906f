//! Giving work new keys while its replicas or tasks stand on their nodes. Only what changed is
//! tested.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::change::Change;
use crate::engine::model::ask::{Ask, Sizing, WorkId};
use crate::engine::model::cluster::Cluster;
use crate::engine::model::ledger::Resource;
use crate::engine::model::node::Node;
use crate::engine::model::quota::Measure;
use crate::engine::model::refusal::Refusal;
use crate::engine::model::shortage::{Candidates, OwnedAsk, Progress, Shortage};
use crate::engine::model::signature::Signature;
use crate::engine::model::spec::Keyword;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::Name;
use crate::engine::model::work::Cause;
use crate::engine::place::placer::Placer;
use crate::engine::place::rules::Concern;

/// The keys before and after.
#[derive(Clone, Copy)]
struct KeyChange<'a> {
    cluster: &'a Cluster,
    was: Ask<'a>,
    is: Ask<'a>,
}

enum Verdict {
    Stays,
    /// A changed rule does not allow it here, so it is placed again.
    RuledOut,
    TooLarge(Vec<Cause>),
}

impl KeyChange<'_> {
    fn grew(self, resource: Resource, node: &Node) -> bool {
        let shares_threads =
            |ask: Ask<'_>| matches!(ask.size, Sizing::Replica(spec) if spec.oversubscribe);
        let holds = |ask: Ask<'_>| ask.holds(node, &self.cluster.settings)[resource];
        let stops_sharing =
            resource == Resource::Threads && shares_threads(self.was) && !shares_threads(self.is);
        holds(self.is) > holds(self.was) || stops_sharing
    }

    fn grew_in(self, name: &Name) -> bool {
        let holds =
            |ask: Ask<'_>| ask.work.resources.get(name).map_or(0, |quantity| quantity.value);
        holds(self.is) > holds(self.was)
    }

    /// A shortage of a resource counts only if the work now takes more of that resource.
    fn is_new(self, cause: &Cause, node: &Node) -> bool {
        let was = self.was.work;
        match cause {
            Cause::Short { resource, .. } => self.grew(*resource, node),
            Cause::Lacks { resource, .. } => self.grew_in(resource),
            Cause::OverQuota(excess) => {
                let counted = self
                    .cluster
                    .quotas
                    .named(&excess.quota)
                    .is_some_and(|quota| quota.spec.of.selects(&was.labels));
                let takes = |ask: Ask<'_>| {
                    excess.cap.measure.of(ask, ask.holds(node, &self.cluster.settings))
                };
                !counted
                    || (excess.cap.measure != Measure::Count && takes(self.is) > takes(self.was))
            }
            _ => true,
        }
    }

    fn standing(self, node: &Node) -> Verdict {
        let placer =
            Placer::heeding(self.cluster, self.is, &[Concern::Machine, Concern::Neighbours]);
        let mut causes = placer.causes_since(self.was, node);
        causes.retain(|cause| self.is_new(cause, node));
        if node.spec.group != *self.is.group || !causes.iter().all(Cause::is_about_size) {
            Verdict::RuledOut
        } else if causes.is_empty() {
            Verdict::Stays
        } else {
            Verdict::TooLarge(causes)
        }
    }

    fn has_new_rules(self) -> bool {
        Signature::ignoring_size(self.was, Concern::ALL)
            != Signature::ignoring_size(self.is, Concern::ALL)
    }

    fn takes_more(self, node: &Node) -> bool {
        Resource::ALL.iter().any(|&resource| self.grew(resource, node))
            || self.is.work.resources.keys().any(|name| self.grew_in(name))
    }
}

impl Change<'_> {
    /// The work has its new keys, and none of `residents` is counted. Each that may stay is counted
    /// again by `restore`. Gives those that may not, which the caller must take off; or
    /// refuses, if any is too large where it stands.
    pub(in crate::engine) fn refit<R: Copy>(
        &mut self,
        id: WorkId,
        was: Ask<'_>,
        mut residents: Vec<(R, NodeId)>,
        restore: impl Fn(&mut Self, R) -> Result<(), Refusal>,
    ) -> Result<Vec<R>, Refusal> {
        let (hosts, mut failing) =
            (residents.iter().map(|&(_, node)| node).collect::<Vec<_>>(), BTreeMap::new());
        // Under `even` and `near`, one that stays can let in another that was judged before it.
        loop {
            let (before, mut closed, mut left) = (residents.len(), BTreeSet::new(), Vec::new());
            failing.clear();
            for (resident, node) in residents {
                let revision = KeyChange { cluster: &self.cluster, was, is: self.cluster.ask(id) };
                let standing = if closed.contains(&node) {
                    Verdict::RuledOut
                } else {
                    revision.standing(&self.cluster.nodes[node])
                };
                match standing {
                    Verdict::Stays => {
                        let grew = revision.takes_more(&self.cluster.nodes[node]);
                        if grew || revision.has_new_rules() {
                            self.note_placement_caveats(id, node);
                        }
                        if grew {
                            self.unsure.growing(&self.cluster);
                        }
                        restore(self, resident)?;
                        self.note_gained_room(node);
                        continue;
                    }
                    Verdict::RuledOut => {}
                    Verdict::TooLarge(causes) => drop(failing.insert(node, causes)),
                }
                closed.insert(node);
                left.push((resident, node));
            }
            residents = left;
            if residents.len() == before || !self.cluster.ask(id).work.follows_others() {
                break;
            }
        }
        if failing.is_empty() {
            return Ok(residents.into_iter().map(|(resident, _)| resident).collect());
        }
        let too_large = residents.iter().filter(|(_, node)| failing.contains_key(node)).count();
        let progress =
            Progress { wanted: hosts.len() as u64, fit: (hosts.len() - too_large) as u64 };
        Err(Shortage::new(
            &self.cluster,
            OwnedAsk::of(&self.cluster, id),
            Candidates::InPlace { hosts, failing },
            progress,
        )
        .into())
    }
}
