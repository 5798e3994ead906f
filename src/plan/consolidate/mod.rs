//! `consolidate`: which nodes to remove for the largest saving, and the moves that empty them.
//!
//! Each group is searched by itself:
//!
//! 1. Its work is packed onto the cheapest set of its nodes (`group.rs`).
//! 2. Nodes are given back until the safety target holds (`spare.rs`).
//! 3. The packing is turned into commands that empty and remove one node after another
//!    (`removal.rs`).
//! 4. Each node that stays is given a reason (`kept.rs`).
//!
//! If the result would cap an autoscaler, fewer nodes go (`autoscaling.rs`).

mod autoscaling;
mod group;
mod kept;
mod removal;
mod spare;

use std::collections::BTreeMap;

pub use kept::KeepReason;

use crate::engine::model::domain::DomainState;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::Decimal;
use crate::engine::{CancelToken, Cluster, Name, Refusal};
use crate::plan::consolidate::group::GroupSearch;
use crate::plan::consolidate::kept::nodes_that_must_stay;
use crate::plan::consolidate::removal::Refused;
use crate::plan::past_load::{PastLoad, past_load};
use crate::plan::safety::{Assurance, Breach, Margin, Safety};
use crate::plan::search::pending::{make_room_for_pending, missing, pending_work};
use crate::plan::search::{DraftPlan, Plan};
use crate::plan::trial::check_cancelled;
use crate::sort::StableSort;
use crate::usage::Usage;

/// In a larger cluster, only the end of the plan is checked against the safety target, and not each
/// stage.
const MAX_NODES_TO_CHECK_STAGES: usize = 100;

/// The question, as the user asked it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Consolidate {
    pub margin: Margin,
    pub max_moves: Option<u64>,
}

/// The point in the plan at which one more node has been removed. Its figures are totals up to that
/// point.
#[derive(Clone, Debug)]
pub struct Stage {
    pub node: Name,
    pub moves: u64,
    pub saving: Decimal,
    /// The number of the plan's commands that lead here.
    commands: usize,
    /// False if the cluster misses the safety target here, so that the plan must be followed
    /// further.
    pub may_stop: bool,
}

/// The answer of `consolidate`.
#[derive(Clone, Debug)]
pub struct Saving {
    /// Whether savings are prices. If some node that could go has no price, each node counts as 1.
    pub by_price: bool,
    pub stages: Vec<Stage>,
    /// No plan saves more than this.
    pub bound: Decimal,
    /// The nodes that stay.
    pub kept: Vec<(Name, KeepReason)>,
    /// The idle domains that have room to wake before the plan, but not after it.
    pub cannot_wake: Vec<Name>,
    /// If no node can go: a way in which the cluster misses the safety target already.
    pub fails_already: Option<Breach>,
    /// The work that is pending for lack of room, each with whether it runs after the plan.
    pub pending: Vec<(Name, bool)>,
    pub assurance: Assurance,
    /// How full the nodes that stay would have been, if there is a history of use.
    pub past_load: Option<PastLoad>,
}

impl Saving {
    pub fn total(&self) -> Decimal {
        self.stages.last().map(|stage| stage.saving).unwrap_or_default()
    }

    pub fn moves(&self) -> u64 {
        self.stages.last().map_or(0, |stage| stage.moves)
    }
}

/// Replays the plan, and marks the stages at which the safety target does not hold.
fn mark_unsafe_stages(draft: &DraftPlan<'_>, stages: &mut [Stage], safety: &Safety<'_>) {
    let mut cluster = draft.start.clone();
    let mut applied = 0;
    let mut is_safe = true;
    for stage in stages {
        if stage.commands > applied {
            let Ok(outcome) =
                cluster.apply_all(&draft.commands[applied..stage.commands], draft.cancel)
            else {
                return;
            };
            cluster = outcome.cluster;
            applied = stage.commands;
            is_safe = safety.holds(&cluster);
        }
        stage.may_stop = is_safe;
    }
}

/// The idle domains that have room to wake in `before`, but not in `after`.
fn cannot_wake(before: &Cluster, after: &Cluster) -> Vec<Name> {
    let idle = before.domains.values().filter(|domain| domain.spec.state == DomainState::Idle);
    let stranded = idle.filter(|domain| {
        after.admit_domain(domain).is_err() && before.admit_domain(domain).is_ok()
    });
    stranded.map(|domain| domain.name.clone()).collect()
}

impl Consolidate {
    /// As [`Self::run`], and then tries the result against the measured use. The plan itself goes
    /// by requests, as the schedulers do.
    pub fn run_with_usage(
        self,
        cluster: &Cluster,
        usage: &Usage,
        cancel: &CancelToken,
    ) -> Result<(Plan, Saving), Refusal> {
        let (plan, mut saving) = self.run(cluster, cancel)?;
        saving.past_load = past_load(cluster, &plan.outcome.cluster, usage, cancel);
        check_cancelled(cancel)?;
        Ok((plan, saving))
    }

    pub fn run(self, cluster: &Cluster, cancel: &CancelToken) -> Result<(Plan, Saving), Refusal> {
        let safety = &Safety::new(self.margin.target(&cluster.settings), cluster, cancel)?;
        let search = |also_kept| self.search(cluster, safety, also_kept, cancel);
        let found = search(BTreeMap::new())?;
        if safety.target.is_on() {
            autoscaling::keep_room(cluster, found, &search, cancel)
        } else {
            Ok(found)
        }
    }

    /// The best plan that removes none of the nodes in `also_kept`.
    fn search(
        self,
        cluster: &Cluster,
        safety: &Safety<'_>,
        also_kept: BTreeMap<NodeId, KeepReason>,
        cancel: &CancelToken,
    ) -> Result<(Plan, Saving), Refusal> {
        let max_moves = self.max_moves.map_or(usize::MAX, |max| max as usize);
        let mut draft = DraftPlan::new(cluster, cancel);
        make_room_for_pending(&mut draft, max_moves);
        let mut must_stay = nodes_that_must_stay(draft.cluster(), safety.target, cancel);
        must_stay.extend(also_kept);
        let by_price = cluster.nodes.iter().all(|(id, node)| {
            node.spec.price.is_some() || KeepReason::of_node(cluster, id).is_some()
        });

        let mut stages: Vec<Stage> = Vec::new();
        let mut kept = Vec::new();
        let mut bound = 0u64;
        for group in cluster.groups.keys() {
            // A drain moves pods without a command for each, so only the stages count all the
            // moves.
            let moves_so_far = stages.last().map_or(draft.move_count() as u64, |stage| stage.moves);
            let saved_so_far = stages.last().map_or(0, |stage| stage.saving.0);
            let now = draft.cluster().clone();
            let search = |max_moves| GroupSearch {
                cluster: &now,
                group,
                by_price,
                safety,
                must_stay: &must_stay,
                max_moves,
                refused: Refused::default(),
                cancel,
            };
            let mut found = search(max_moves.saturating_sub(moves_so_far as usize)).run();
            if self.max_moves.is_some() && moves_so_far > 0 {
                // Another plan might have spent all its moves on this group.
                found.bound = search(max_moves).bound();
            }

            stages.extend(found.removal.stages.into_iter().map(|stage| Stage {
                moves: moves_so_far + stage.moves,
                saving: Decimal(saved_so_far.saturating_add(stage.saving.0)),
                commands: draft.commands.len() + stage.commands,
                ..stage
            }));
            bound = bound.saturating_add(found.bound as u64);
            kept.extend(found.kept);
            draft.append(found.removal.draft);
        }
        kept.stable_sort_by_key(|&(id, _)| id);
        if safety.target.is_on() && cluster.nodes.len() <= MAX_NODES_TO_CHECK_STAGES {
            mark_unsafe_stages(&draft, &mut stages, safety);
        }
        // If no node goes, the moves for pending work are not worth a plan by themselves.
        if stages.is_empty() {
            draft = DraftPlan::new(cluster, cancel);
        }

        let plan = draft.finish()?;
        let after = &plan.outcome.cluster;
        let with_whether_it_runs = |id| (cluster.work_name(id).clone(), missing(after, id) == 0);
        let saving = Saving {
            by_price,
            fails_already: if stages.is_empty() { safety.breach(cluster)? } else { None },
            stages,
            bound: Decimal(bound),
            kept: kept
                .into_iter()
                .map(|(id, reason)| (cluster.nodes[id].name.clone(), reason))
                .collect(),
            cannot_wake: cannot_wake(cluster, after),
            pending: pending_work(cluster).into_iter().map(with_whether_it_runs).collect(),
            assurance: safety.assurance(after)?,
            past_load: None,
        };
        Ok((plan, saving))
    }
}
