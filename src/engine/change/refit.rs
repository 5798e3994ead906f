//! Tests replicas or tasks where they run, after their domain or job has been given new keys.
//!
//! Only what has changed is held against them. A replica on an overcommitted node can get a new
//! note, for example, but not more memory.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::change::Change;
use crate::engine::model::ask::{Ask, Sizing, WorkId};
use crate::engine::model::ledger::Resource;
use crate::engine::model::node::Node;
use crate::engine::model::shortage::{Candidates, OwnedAsk, Progress, Shortage};
use crate::engine::model::signature::Signature;
use crate::engine::model::spec::Keyword;
use crate::engine::model::table::NodeId;
use crate::engine::model::work::Cause;
use crate::engine::place::placer::Placer;
use crate::engine::place::rules::Concern;
use crate::engine::{Cluster, Name, Refusal};

/// One domain or job, with its keys before and after the change.
#[derive(Clone, Copy)]
struct KeyChange<'a> {
    cluster: &'a Cluster,
    old: Ask<'a>,
    new: Ask<'a>,
}

/// Whether a replica or task can stay on its node with the new keys.
enum Verdict {
    Stays,
    /// A changed rule does not allow it on this node, so it must be placed again.
    RuledOut,
    /// It has outgrown the node or a quota, so the change is refused.
    TooLarge(Vec<Cause>),
}

impl KeyChange<'_> {
    fn grows_in(self, resource: Resource, node: &Node) -> bool {
        let holds = |ask: Ask<'_>| ask.holds(node, &self.cluster.settings)[resource];
        let shares_threads =
            |ask: Ask<'_>| matches!(ask.size, Sizing::Replica(spec) if spec.oversubscribe);
        let stops_sharing =
            resource == Resource::Threads && shares_threads(self.old) && !shares_threads(self.new);
        holds(self.new) > holds(self.old) || stops_sharing
    }

    fn grows_in_named(self, name: &Name) -> bool {
        let holds =
            |ask: Ask<'_>| ask.work.resources.get(name).map_or(0, |quantity| quantity.value);
        holds(self.new) > holds(self.old)
    }

    fn grows(self, node: &Node) -> bool {
        Resource::ALL.iter().any(|&resource| self.grows_in(resource, node))
            || self.new.work.resources.keys().any(|name| self.grows_in_named(name))
    }

    fn has_new_rules(self) -> bool {
        Signature::ignoring_size(self.old, Concern::ALL)
            != Signature::ignoring_size(self.new, Concern::ALL)
    }

    /// Whether the change is to blame for a cause. A shortage counts only if the work now takes
    /// more of that resource, and a quota only if it is new to the work or the work now takes more
    /// of it.
    fn is_to_blame(self, cause: &Cause, node: &Node) -> bool {
        match cause {
            Cause::Short { resource, .. } => self.grows_in(*resource, node),
            Cause::TooFewCpus { .. } => self.grows_in(Resource::Threads, node),
            Cause::Lacks { resource, .. } => self.grows_in_named(resource),
            Cause::OverQuota(excess) => {
                let quota = self.cluster.quotas.named(&excess.quota);
                let was_counted =
                    quota.is_some_and(|quota| quota.spec.of.selects(&self.old.work.labels));
                let takes = |ask: Ask<'_>| {
                    excess.cap.measure.of(ask, ask.holds(node, &self.cluster.settings))
                };
                !was_counted || takes(self.new) > takes(self.old)
            }
            _ => true,
        }
    }

    fn verdict_on(self, node: &Node) -> Verdict {
        let placer =
            Placer::with_concerns(self.cluster, self.new, &[Concern::Machine, Concern::Neighbours]);
        let mut causes = placer.causes_since(self.old, node);
        causes.retain(|cause| self.is_to_blame(cause, node));
        if node.spec.group != *self.new.group || !causes.iter().all(Cause::is_about_size) {
            Verdict::RuledOut
        } else if causes.is_empty() {
            Verdict::Stays
        } else {
            Verdict::TooLarge(causes)
        }
    }
}

impl Change<'_> {
    /// Tests each of `residents` on its node. The work must have its new keys already, with none of
    /// its residents counted, and `old` has the keys that it had.
    ///
    /// Each resident that may stay is passed to `count_in`. The ones that a new rule rules out are
    /// returned, and the caller must take them off their nodes. If any is too large for its node,
    /// the change is refused.
    pub fn refit<R: Copy>(
        &mut self,
        id: WorkId,
        old: Ask<'_>,
        mut residents: Vec<(R, NodeId)>,
        count_in: impl Fn(&mut Self, R) -> Result<(), Refusal>,
    ) -> Result<Vec<R>, Refusal> {
        let hosts: Vec<_> = residents.iter().map(|&(_, node)| node).collect();
        let mut too_small_nodes = BTreeMap::new();
        loop {
            too_small_nodes.clear();
            // Once a node has failed one resident, it would fail the others too.
            let mut failed_nodes = BTreeSet::new();
            let mut failed = Vec::new();
            for &(resident, node) in &residents {
                if !failed_nodes.contains(&node) {
                    match self.retest(id, old, node) {
                        Verdict::Stays => {
                            count_in(self, resident)?;
                            self.note_gained_room(node);
                            continue;
                        }
                        Verdict::RuledOut => {}
                        Verdict::TooLarge(causes) => {
                            too_small_nodes.insert(node, causes);
                        }
                    }
                }
                failed_nodes.insert(node);
                failed.push((resident, node));
            }
            // Under `even` and `near`, a resident that stays can let in another that failed before
            // it.
            let may_let_more_in =
                failed.len() < residents.len() && self.cluster.ask(id).work.has_near_or_even_rule();
            residents = failed;
            if !may_let_more_in {
                break;
            }
        }
        if too_small_nodes.is_empty() {
            return Ok(residents.into_iter().map(|(resident, _)| resident).collect());
        }

        let too_large =
            residents.iter().filter(|(_, node)| too_small_nodes.contains_key(node)).count();
        let progress =
            Progress { wanted: hosts.len() as u64, fit: (hosts.len() - too_large) as u64 };
        let scope = Candidates::InPlace { hosts, failing: too_small_nodes };
        Err(Shortage::new(&self.cluster, OwnedAsk::of(&self.cluster, id), scope, progress).into())
    }

    /// Tests one replica or task on its node, and notes the caveats of letting it stay.
    fn retest(&mut self, id: WorkId, old: Ask<'_>, node: NodeId) -> Verdict {
        let keys = KeyChange { cluster: &self.cluster, old, new: self.cluster.ask(id) };
        let verdict = keys.verdict_on(&self.cluster.nodes[node]);
        if matches!(verdict, Verdict::Stays) {
            let grows = keys.grows(&self.cluster.nodes[node]);
            if grows || keys.has_new_rules() {
                self.note_placement_caveats(id, node);
            }
            if grows {
                self.unsure.add_for_growth(&self.cluster);
            }
        }
        verdict
    }
}
