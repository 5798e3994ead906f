//! Fails each node and zone that the safety target is about, and counts the harm.

use std::cmp::Reverse;

use crate::engine::kubernetes::loss_proof::{LossProof, RuledOut};
use crate::engine::model::ask::WorkId;
use crate::engine::model::caveats::Caveat;
use crate::engine::model::losses::Losses;
use crate::engine::model::shares::cache::ReallocationCache;
use crate::engine::{Cluster, Outcome, Refusal};
use crate::plan::safety::headroom::Headroom;
use crate::plan::safety::target::Level;
use crate::plan::safety::{Loss, Safety};
use crate::plan::survive::{FailureTarget, failure_targets, is_named_zone, is_short_by_design};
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
            let targets = failure_targets(cluster, is_zone).into_iter();
            targets.map(move |FailureTarget { name, nodes }| Loss {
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
    pub(super) fn drills(
        &self,
        cluster: &Cluster,
        rigour: Rigour,
    ) -> impl Iterator<Item = Result<DrillResult, Refusal>> {
        let losses = self.losses_to_drill(cluster, rigour);
        let total = losses.len() as u64;
        let share_cache = ReallocationCache::default();
        let mut proof = LossProof::new(cluster);
        // Once one harmless loss has this caveat, further orders have nothing to add.
        let mut depends_on_order = false;
        (0..).zip(losses).filter_map(move |(done, loss)| {
            self.cancel.report_progress(done, total);
            let counts_only_outages = loss.is_zone && self.target.zones != Level::Any;
            let harm = if counts_only_outages { RuledOut::Outage } else { RuledOut::AnyHarm };
            let is_proved = proof.as_mut().is_some_and(|proof| proof.rules_out(harm, &loss.nodes));
            let outcome = if self.cancel.is_cancelled() {
                Err(Refusal::Cancelled)
            } else if is_proved && rigour == Rigour::Quick {
                return None;
            } else if is_proved && let Some(unsure) = proof.as_ref()?.caveats(&loss.nodes) {
                Ok(Outcome { unsure, ..Outcome::unchanged(cluster) })
            } else if is_proved || rigour == Rigour::Quick || depends_on_order {
                cluster.fail_nodes_in_one_order(&loss.nodes, &share_cache, self.cancel)
            } else {
                cluster.fail_nodes(&loss.nodes, &share_cache, self.cancel)
            };
            let result = outcome.map(|outcome| self.count_harm(cluster, loss, outcome));
            depends_on_order |= result.as_ref().is_ok_and(|result| {
                result.loss.hurt.is_empty() && result.outcome.unsure.has(Caveat::Order)
            });
            Some(result)
        })
    }
}
