//! `rebalance`: moves work so that the fullest nodes become less full (`leveller.rs`), and then
//! spreads the domains' leaders evenly (`leaders.rs`).

pub(super) mod leaders;
mod leveller;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::engine::model::node::NodeState;
use crate::engine::model::units::Fraction;
use crate::engine::{CancelToken, Cluster, Name, Refusal};
use crate::plan::rebalance::leaders::promotions;
use crate::plan::rebalance::leveller::levelling_moves;
use crate::plan::safety::{Assurance, Level, Loss, Margin, Safety, Target};
use crate::plan::search::{BinPacking, DraftPlan, Move, Plan, largest};
use crate::sort::StableSort;

/// How often the search is run. Each round does without the moves that the engine refused in the
/// one before.
const ROUNDS: usize = 3;
/// A cluster with few nodes is rebalanced again from where the moves lead, so that asking twice
/// finds no more.
const PASSES_IF_FEW_NODES: usize = 5;
const FEW_NODES: usize = 16;

/// The question, as the user asked it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rebalance {
    pub leaders_only: bool,
    pub max_moves: Option<u64>,
    pub margin: Margin,
}

/// The answer of `rebalance`, besides its commands.
#[derive(Clone, Debug)]
pub struct Evenness {
    /// No moves bring the fullest node below this fullness.
    pub bound: f64,
    /// How safe the cluster is afterwards, if the user demanded a safety target.
    pub assurance: Option<Assurance>,
    /// If the user did not: a loss that the cluster survives today, and does not afterwards.
    pub gives_up: Option<Loss>,
}

/// The fullness of the fullest node that a rebalance may touch.
pub fn fullest(cluster: &Cluster) -> Fraction {
    let nodes = cluster
        .nodes
        .values()
        .filter(|node| !node.spec.protected && node.spec.state != NodeState::Down);
    nodes.map(|node| node.fullness()).max().unwrap_or(Fraction::ZERO)
}

/// The fullness of each node of the group, the fullest first. Of two such lists, the lesser is the
/// more even.
fn fullness_profile(cluster: &Cluster, group: &Name) -> Vec<Fraction> {
    let mut profile: Vec<_> = cluster.nodes_of(group).map(|(_, node)| node.fullness()).collect();
    profile.sort_unstable();
    profile.reverse();
    profile
}

/// Adds up to `max_moves` moves that even out one group. Returns how many it planned, and the bound
/// on the group's fullest node.
fn spread_load(draft: &mut DraftPlan<'_>, group: &Name, max_moves: usize) -> (usize, f64) {
    let cluster = draft.cluster().clone();
    let goes_to_emptier_node = |after: &Cluster, made: Move| {
        after.nodes[made.to].fullness() < cluster.nodes[made.from].fullness()
    };
    let mut immovable = BTreeSet::new();
    let mut first_bound = None;
    let mut best = draft.branch();
    let mut best_moves = 0;
    for _ in 0..ROUNDS {
        let (moves, bound) = levelling_moves(
            BinPacking::of(&cluster, Some(group), &immovable, draft.cancel),
            max_moves,
        );
        first_bound.get_or_insert(bound);
        let mut branch = draft.branch();
        let refused = branch.make_moves(&moves, &goes_to_emptier_node);
        if branch.is_harmless()
            && fullness_profile(branch.cluster(), group) < fullness_profile(best.cluster(), group)
        {
            best = branch;
            best_moves = moves.len();
        }
        if refused.is_empty() {
            break;
        }
        immovable.extend(refused);
    }
    draft.append(best);
    (best_moves, first_bound.unwrap_or(0.0))
}

impl Rebalance {
    /// The plan with no regard to safety, and a fullness that no moves bring the fullest node
    /// below.
    pub fn most_even(
        self,
        cluster: &Cluster,
        cancel: &CancelToken,
    ) -> Result<(Plan, f64), Refusal> {
        let mut draft = DraftPlan::new(cluster, cancel);
        let mut bound = 0.0;
        let mut moves_left = self.max_moves.map_or(usize::MAX, |max| max as usize);
        let passes = if cluster.nodes.len() <= FEW_NODES { PASSES_IF_FEW_NODES } else { 1 };
        let mut groups =
            if self.leaders_only { Vec::new() } else { cluster.groups.keys().collect() };
        // If moves are limited, the group with the fullest node gets them first.
        groups.stable_sort_by_key(|group| {
            Reverse(cluster.nodes_of(group).map(|(_, node)| node.fullness()).max())
        });
        for group in groups {
            for _ in 0..passes {
                let (moves, group_bound) = spread_load(&mut draft, group, moves_left);
                moves_left -= moves;
                bound = group_bound.max(bound);
                if moves == 0 {
                    break;
                }
            }
        }
        // A leader that is moved stays the leader, so the leaders come last.
        draft.apply_all(promotions(draft.cluster(), cancel))?;
        Ok((draft.finish()?, bound))
    }

    /// The plan with the most moves, below those of `unsafe_plan`, that keeps the safety target.
    fn with_fewer_moves(
        self,
        cluster: &Cluster,
        unsafe_plan: &Plan,
        safety: &Safety<'_>,
        cancel: &CancelToken,
    ) -> Plan {
        let moves = unsafe_plan.commands.iter().filter(|command| command.is_move()).count() as u64;
        let mut best = Plan::empty(cluster);
        largest(0, moves.saturating_sub(1), &mut |max| {
            let limited = Self { max_moves: Some(max), ..self };
            match limited.most_even(cluster, cancel) {
                Ok((plan, _)) if safety.holds(&plan.outcome.cluster) => {
                    best = plan;
                    true
                }
                _ => false,
            }
        });
        best
    }

    /// An even load leaves the free room in small pieces, so a loss that is harmless today often
    /// hurts afterwards. By default the answer only names such a loss. With `--survive` or
    /// `--zones`, the plan has only as many moves as give up none.
    pub fn run(self, cluster: &Cluster, cancel: &CancelToken) -> Result<(Plan, Evenness), Refusal> {
        let asked = self.margin.target(&cluster.settings);
        let as_today = |level| if level == Level::Off { Level::Off } else { Level::AsToday };
        let safety = Safety::new(
            Target { nodes: as_today(asked.nodes), zones: as_today(asked.zones) },
            cluster,
            cancel,
        )?;
        let (mut plan, bound) = self.most_even(cluster, cancel)?;
        let gives_up = safety.unexcused_loss(&plan.outcome.cluster)?;
        if asked.nodes != Level::Any && asked.zones != Level::Any {
            return Ok((plan, Evenness { bound, assurance: None, gives_up }));
        }
        if gives_up.is_some() {
            plan = self.with_fewer_moves(cluster, &plan, &safety, cancel);
        }
        let assurance = Some(safety.assurance(&plan.outcome.cluster)?);
        Ok((plan, Evenness { bound, assurance, gives_up: None }))
    }
}
