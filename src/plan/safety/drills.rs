//! Fails each node and zone that the safety target is about, and counts the harm.

use std::cmp::Reverse;

use crate::engine::kubernetes::loss_proof::{LossProof, RuledOut};
use crate::engine::model::ask::WorkId;
use crate::engine::model::caveats::Caveat;
use crate::engine::model::losses::Losses;
use crate::engine::model::shares::cache::ReallocationCache;
use crate::engine::model::table::NodeId;
use crate::engine::{CancelToken, Cluster, Outcome, Refusal};
use crate::plan::safety::headroom::Headroom;
use crate::plan::safety::target::Level;
use crate::plan::safety::{Loss, Safety};
use crate::plan::survive::{FailureTarget, failure_targets, is_named_zone, is_short_by_design};
use crate::plan::trial::check_cancelled;
use crate::sort::StableSort;

/// How thorough the drills are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rigour {
    /// The work is placed again in one order, and losses that are sure to be harmless are skipped.
    Quick,
    /// Every loss gets an outcome with all its caveats, for which it may be drilled in several
    /// orders.
    WithCaveats,
}

/// The amount of harm that one loss does.
#[derive(Clone, Copy, Debug)]
pub(super) struct Harm {
    /// The replicas and tasks of the hurt work that find no node.
    pub missing: u64,
    /// The domains and services that are left with nothing running.
    pub down: usize,
}

pub(super) struct DrillResult {
    pub loss: Loss,
    pub harm: Harm,
    /// Has the cluster after the loss.
    pub outcome: Outcome,
}

/// Whether the loss of a node that holds no work is sure to be harmless. Such a loss can only stop
/// work elsewhere in two ways: a smaller share pool makes a plan reclaim tasks, or waiting work
/// preempts.
pub fn empty_node_is_expendable(cluster: &Cluster) -> bool {
    let may_reclaim =
        cluster.groups.values().any(|group| group.has_share_tree() && group.spec.reclaim);
    let may_preempt =
        cluster.has_backlog() && cluster.work_ids().any(|id| cluster.ask(id).work.preempt);
    !may_reclaim && !may_preempt
}

/// Drops the losses of single nodes that are sure to be harmless, and so need no drill.
fn drop_harmless(cluster: &Cluster, losses: &mut Vec<Loss>) {
    if empty_node_is_expendable(cluster) {
        losses.retain(|loss| cluster.residents_on(loss.nodes[0]).next().is_some());
    }
    if let Some(headroom) = Headroom::of(cluster) {
        losses.retain(|loss| !headroom.covers(loss.nodes[0]));
    }
}

impl Safety<'_> {
    /// The losses to drill, with nothing marked as hurt yet. Those most likely to hurt come first:
    /// zones, and then the nodes that hold most.
    fn losses_to_drill(&self, cluster: &Cluster, rigour: Rigour) -> Vec<Loss> {
        let losses = |is_zone| {
            let mut targets = failure_targets(cluster, is_zone);
            if let Some(group) = self.group {
                targets.retain_mut(|target| {
                    target.nodes.retain(|&id| cluster.nodes[id].spec.group == *group);
                    !target.nodes.is_empty()
                });
            }
            targets.into_iter().map(move |FailureTarget { name, nodes }| Loss {
                name,
                is_zone,
                nodes,
                hurt: Vec::new(),
            })
        };
        let mut zones = Vec::new();
        if self.target.zones != Level::Off {
            // A node without a zone counts as a zone of its own only under `--zones`.
            zones.extend(losses(true).filter(|loss| {
                self.target.zones == Level::Any || is_named_zone(cluster, &loss.nodes)
            }));
        }
        let mut nodes = Vec::new();
        if self.target.nodes != Level::Off {
            nodes.extend(losses(false));
            if rigour == Rigour::Quick {
                drop_harmless(cluster, &mut nodes);
            }
            nodes.stable_sort_by_key(|loss| Reverse(cluster.nodes[loss.nodes[0]].used().memory));
        }
        zones.extend(nodes);
        zones
    }

    /// Fills in the work that a loss hurts. A node's loss hurts all work that is left with less. A
    /// zone's loss hurts what the target's level says.
    fn count_harm(&self, cluster: &Cluster, mut loss: Loss, outcome: Outcome) -> DrillResult {
        let losses = Losses::between(cluster, &outcome);
        let counts_as_hurt = |&id: &WorkId| {
            if cluster.ask(id).ends_with_node() {
                false
            } else if !loss.is_zone {
                true
            } else if self.target.zones == Level::Any {
                !is_short_by_design(cluster, &losses, id)
            } else {
                losses.down.contains(&id)
            }
        };
        loss.hurt = losses
            .hurt()
            .filter(counts_as_hurt)
            .map(|id| (id, cluster.work_name(id).clone()))
            .collect();
        if !loss.hurt.is_empty() {
            self.has_seen_harm.set(true);
        }
        let missing = loss
            .hurt
            .iter()
            .map(|&(id, _)| cluster.serving_count(id) - outcome.cluster.serving_count(id))
            .sum();
        DrillResult { loss, harm: Harm { missing, down: losses.down.len() }, outcome }
    }

    /// Drills one loss after another, as the iterator is read.
    pub(super) fn drills<'s>(
        &'s self,
        cluster: &'s Cluster,
        rigour: Rigour,
    ) -> impl Iterator<Item = Result<DrillResult, Refusal>> {
        let losses = self.losses_to_drill(cluster, rigour);
        let total = losses.len() as u64;
        let mut driller = Driller {
            cluster,
            rigour,
            proof: LossProof::new(cluster),
            share_cache: ReallocationCache::default(),
            unproved_pods: 0,
            depends_on_order: false,
            cancel: self.cancel,
        };
        (0..).zip(losses).filter_map(move |(done, loss)| {
            self.cancel.report_progress(done, total);
            let counts_only_outages = loss.is_zone && self.target.zones != Level::Any;
            let harm = if counts_only_outages { RuledOut::Outage } else { RuledOut::AnyHarm };
            let outcome = driller.outcome(&loss.nodes, harm).transpose()?;
            Some(outcome.map(|outcome| {
                let result = self.count_harm(cluster, loss, outcome);
                driller.depends_on_order |=
                    result.loss.hurt.is_empty() && result.outcome.unsure.has(Caveat::Order);
                result
            }))
        })
    }
}

/// Drills the losses of one cluster, each with no more effort than its result needs.
struct Driller<'a> {
    cluster: &'a Cluster,
    rigour: Rigour,
    proof: Option<LossProof<'a>>,
    share_cache: ReallocationCache,
    /// The pods on the lost nodes so far, where no proof was found.
    unproved_pods: u64,
    /// A harmless loss has the caveat `Order` already, so further orders have nothing to add.
    depends_on_order: bool,
    cancel: &'a CancelToken,
}

impl Driller<'_> {
    /// `None` if the loss is sure not to do this harm, and its caveats are not wanted.
    fn outcome(&mut self, nodes: &[NodeId], harm: RuledOut) -> Result<Option<Outcome>, Refusal> {
        let Self { cluster, cancel, .. } = *self;
        check_cancelled(cancel)?;
        let is_proved = self.proof.as_mut().is_some_and(|proof| proof.rules_out(harm, nodes));
        let in_one_order = || cluster.fail_nodes_in_one_order(nodes, &self.share_cache, cancel);
        if self.rigour == Rigour::Quick {
            return (!is_proved).then(in_one_order).transpose();
        }
        if is_proved
            && let Some(unsure) = self.proof.as_ref().and_then(|proof| proof.caveats(nodes))
        {
            return Ok(Some(Outcome { unsure, ..Outcome::unchanged(cluster) }));
        }
        if is_proved || self.depends_on_order {
            return in_one_order().map(Some);
        }
        let pods: u64 = nodes.iter().map(|&id| u64::from(cluster.nodes[id].ledger.tasks)).sum();
        self.unproved_pods += pods;
        if !cluster.is_too_many_for_other_orders(self.unproved_pods) {
            return cluster.fail_nodes(nodes, &self.share_cache, cancel).map(Some);
        }
        let mut outcome = in_one_order()?;
        outcome.unsure.note(&cluster.settings.name, Caveat::OrdersUntried);
        Ok(Some(outcome))
    }
}
