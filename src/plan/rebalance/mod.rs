//! Evening out leaders, and then load.

pub(super) mod leaders;

use std::collections::BTreeSet;

use crate::engine::node::NodeState;
use crate::engine::units::Fraction;
use crate::engine::{CancelToken, Cluster, Command, Name, Refusal};
use crate::plan::rebalance::leaders::handovers;
use crate::plan::safety::{Assurance, Breach, Level, Loss, Margin, Safety, Target};
use crate::plan::search::{Board, Course, Load, Move, Plan, largest};

/// Less than this part of a node is not worth a move.
const LEAST_GAIN: f64 = 0.005;
/// What the other nodes must gain, if the fullest cannot give, for their moves to be worth it.
const LEAST_FURTHER_GAIN: f64 = 0.05;
/// How often the search begins again without the work whose moves the engine refused.
const ROUNDS: usize = 3;
/// A small cluster is gone over again from where the moves lead, so that asking twice finds no
/// more.
const PASSES: usize = 5;
const MOST_NODES_REPEATED: usize = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rebalance {
    pub leaders_only: bool,
    pub max_moves: Option<u64>,
    pub margin: Margin,
}

/// What a rebalance found, besides its commands.
#[derive(Clone, Debug)]
pub struct Evenness {
    /// No moves bring the fullest node below this.
    pub bound: f64,
    /// The target, if it was asked to keep one.
    pub assurance: Option<Assurance>,
    /// Otherwise, a loss that the cluster survives today and does not afterwards.
    pub gives_up: Option<Loss>,
}

/// Of the nodes that a rebalance may touch.
pub fn fullest(cluster: &Cluster) -> Fraction {
    let nodes = cluster
        .nodes
        .values()
        .filter(|node| !node.spec.protected && node.spec.state != NodeState::Down);
    nodes.map(|node| node.fullness()).max().unwrap_or(Fraction::ZERO)
}

/// Brings the fullest bins of a board down.
struct Leveller<'a> {
    board: Board<'a>,
    /// The bins that are still being lowered. The others keep the limit that they have.
    bins: Vec<usize>,
    /// For one try.
    effort: u64,
}

impl Leveller<'_> {
    fn level(&self) -> f64 {
        self.bins.iter().map(|&bin| self.board.bins[bin].fullness()).fold(0.0, f64::max)
    }

    fn limit(&mut self, at: usize, level: f64) {
        let bin = &self.board.bins[at];
        let mut limit = bin.room;
        for axis in [Load::MEMORY, Load::THREADS] {
            // A level that was read off a bin must let that bin be.
            limit.0[axis] =
                limit.0[axis].min(bin.capacity.0[axis] * level * (1.0 + 1e-12) - bin.fixed.0[axis]);
        }
        self.board.set_limit(at, limit);
    }

    fn limit_all(&mut self, level: f64) {
        self.bins.clone().into_iter().for_each(|bin| self.limit(bin, level));
    }

    /// Narrows the gap between a level that was reached and one that was not.
    fn lower(&mut self, mut low: f64) {
        let floor =
            self.bins.iter().map(|&bin| self.board.bins[bin].fullness_with(Load::default()));
        low = floor.fold(low, f64::max);
        // A try that fails is lost, and on a large board that is dear. So it goes down in short
        // steps, with one effort for all.
        let (part, end) = if self.board.is_small() {
            (0.5, u64::MAX)
        } else {
            (0.2, self.board.spent + self.effort)
        };
        while self.level() - low > LEAST_GAIN && !self.board.is_past(end) {
            let target = self.level() - (part * (self.level() - low)).max(LEAST_GAIN);
            let effort = self.effort.min(end - self.board.spent);
            self.limit_all(target);
            if !self.board.attempt(|board| board.has_room_in_sum() && board.repair(effort)) {
                // Rounding must not leave the same level to be tried again.
                low = target + 1e-9;
            }
        }
        self.limit_all(self.level());
    }

    /// Lowers one bin a little, with no other becoming as full as it was.
    fn lower_alone(&mut self, bin: usize) -> bool {
        let (fullness, effort) = (self.board.bins[bin].fullness(), self.effort.min(3_000_000) / 20);
        for other in self.bins.clone() {
            let own = if other == bin { 0.0 } else { self.board.bins[other].fullness() };
            self.limit(other, own.max(fullness - LEAST_GAIN));
        }
        self.board.spent += self.bins.len() as u64;
        let is_lower = self.board.attempt(|board| board.repair(effort));
        self.limit(bin, self.board.bins[bin].fullness().max(fullness - LEAST_GAIN));
        is_lower
    }

    fn fullest_bins(&self) -> Vec<usize> {
        let level = self.level();
        self.bins
            .iter()
            .copied()
            .filter(|&bin| self.board.bins[bin].fullness() > level - LEAST_GAIN)
            .collect()
    }

    /// Leaves out the fullest bins that cannot give, and lowers the rest. False if that gains too
    /// little.
    fn lower_the_rest(&mut self, end: u64) -> bool {
        let (level, mark, before) = (self.level(), self.board.mark(), self.board.bins.clone());
        let loads = self
            .bins
            .iter()
            .map(|&bin| (before[bin].load + before[bin].fixed, before[bin].capacity));
        let (used, has) = loads.fold((Load::default(), Load::default()), |sum, (used, has)| {
            (sum.0 + used, sum.1 + has)
        });
        let mean = (used * has.inverse()).0[..=Load::THREADS].iter().copied().fold(0.0, f64::max);
        if level - mean < LEAST_FURTHER_GAIN {
            return false;
        }
        let (bins, mut is_worth_it) = (self.bins.clone(), false);
        let is_stuck = |this: &mut Self, bin| this.board.is_past(end) || !this.lower_alone(bin);
        while !is_worth_it && !self.board.is_past(end) && 2 * self.bins.len() > bins.len() {
            let stuck: BTreeSet<_> =
                self.fullest_bins().into_iter().filter(|&bin| is_stuck(self, bin)).collect();
            self.bins.retain(|bin| !stuck.contains(bin));
            let before = self.level();
            self.lower(0.0);
            is_worth_it = self.level() < before && self.level() <= level - LEAST_FURTHER_GAIN;
        }
        if !is_worth_it {
            self.board.rewind(mark);
            self.bins = bins;
            self.limit_all(level);
        }
        is_worth_it
    }

    fn run(&mut self, bound: f64) {
        let effort = self.board.effort();
        self.lower(self.board.least_fullness(&self.bins).min(bound));
        let end = if self.board.is_small() { self.board.spent + effort / 3 } else { self.effort };
        while self.lower_the_rest(end) {}
        self.board.spare_moves(0, effort / 3);
    }

    /// Where several are fullest, a few moves may lower some of them though not all.
    fn use_up_moves(&mut self) {
        let end = self.board.spent + self.board.effort() / 3;
        while self.board.displaced < self.board.most_displaced && !self.board.is_past(end) {
            if !self
                .fullest_bins()
                .into_iter()
                .any(|bin| !self.board.is_past(end) && self.lower_alone(bin))
            {
                break;
            }
        }
    }
}

/// The moves for one group, in order, and the bound on its fullest node.
fn level_moves(mut start: Board<'_>, most: usize) -> (Vec<Move>, f64) {
    let is_touched = |&bin: &usize| !start.cluster.nodes[start.bins[bin].node].spec.protected;
    let bins: Vec<_> = (0..start.bins.len()).filter(is_touched).collect();
    let (bound, mut may_displace) = (start.least_fullness(&bins), most);
    let effort = start.effort() / if start.is_small() { 10 } else { 2 };
    for _ in 0..ROUNDS {
        let mut leveller = Leveller { board: start.clone(), bins: bins.clone(), effort };
        leveller.board.most_displaced = may_displace;
        leveller.run(bound);
        if leveller.board.was_held_back {
            leveller.use_up_moves();
        }
        let moves = leveller.board.moves();
        match start.order(&moves) {
            Some(steps) if steps.len() <= most => return (steps, bound),
            Some(steps) => may_displace = moves.len().saturating_sub(steps.len() - most),
            None => may_displace = moves.len() / 2,
        }
    }
    (Vec::new(), bound)
}

fn spread_leaders(course: &mut Course<'_>) -> Result<(), Refusal> {
    let cluster = course.cluster().clone();
    course.take(handovers(&cluster, course.cancel).into_iter().map(|(domain, node)| {
        Command::Promote {
            name: cluster.domains[domain].name.clone(),
            node: cluster.nodes[node].name.clone(),
        }
    }))
}

/// Gives how many moves it made, and the bound.
fn spread_load(course: &mut Course<'_>, group: &Name, most: usize) -> (usize, f64) {
    let (cluster, mut barred, mut bound) = (course.cluster().clone(), BTreeSet::new(), None);
    let profile = |cluster: &Cluster| {
        let mut all: Vec<_> =
            cluster.nodes_of(group).map(|(_, node)| std::cmp::Reverse(node.fullness())).collect();
        all.sort_unstable();
        all.into_iter().map(|it| it.0).collect::<Vec<_>>()
    };
    let mut best: Option<(Course<'_>, usize)> = None;
    for _ in 0..ROUNDS {
        let (steps, least) =
            level_moves(Board::of(&cluster, Some(group), &barred, course.cancel), most);
        bound.get_or_insert(least);
        let mut branch = course.branch();
        let evens = |after: &Cluster, step: Move| {
            after.nodes[step.to].fullness() < cluster.nodes[step.from].fullness()
        };
        let refused = branch.make(&steps, &evens);
        let to_beat = best.as_ref().map_or(&cluster, |(best, _)| best.cluster());
        if branch.is_harmless() && profile(branch.cluster()) < profile(to_beat) {
            best = Some((branch, steps.len()));
        }
        if refused.is_empty() {
            break;
        }
        barred.extend(refused);
    }
    let moves = best.as_ref().map_or(0, |&(_, moves)| moves);
    best.into_iter().for_each(|(branch, _)| course.join(branch));
    (moves, bound.unwrap_or(0.0))
}

impl Rebalance {
    /// The plan, and a fullness that no moves bring the fullest node below.
    pub fn most_even(
        self,
        cluster: &Cluster,
        cancel: &CancelToken,
    ) -> Result<(Plan, f64), Refusal> {
        let (mut course, mut bound) = (Course::new(cluster, cancel), 0.0);
        let mut left = self.max_moves.map_or(usize::MAX, |most| most as usize);
        let mut groups: Vec<_> = cluster.groups.keys().filter(|_| !self.leaders_only).collect();
        // If moves are few, the fullest group has them first.
        groups.sort_by_cached_key(|group| {
            std::cmp::Reverse(cluster.nodes_of(group).map(|(_, it)| it.fullness()).max())
        });
        for group in groups {
            for _ in 0..if cluster.nodes.len() <= MOST_NODES_REPEATED { PASSES } else { 1 } {
                let (moves, least) = spread_load(&mut course, group, left);
                (left, bound) = (left - moves, least.max(bound));
                if moves == 0 {
                    break;
                }
            }
        }
        // A moved leader stays leader, so this comes last.
        spread_leaders(&mut course)?;
        course.finish().map(|plan| (plan, bound))
    }

    /// An even load leaves free room in small pieces, so it often gives up a loss. If the target is
    /// demanded, the plan has only as many moves as give up none.
    pub fn run(self, cluster: &Cluster, cancel: &CancelToken) -> Result<(Plan, Evenness), Refusal> {
        let asked = self.margin.target(&cluster.settings);
        let as_today = |level| if level == Level::Off { Level::Off } else { Level::AsToday };
        let safety = Safety::new(
            Target { nodes: as_today(asked.nodes), zones: as_today(asked.zones) },
            cluster,
            cancel,
        )?;
        let (mut plan, bound) = self.most_even(cluster, cancel)?;
        let gives_up = match safety.breach(&plan.outcome.cluster)? {
            Some(Breach::Loss(loss)) => Some(loss),
            Some(Breach::Pending(_)) | None => None,
        };
        if asked.nodes != Level::Any && asked.zones != Level::Any {
            return Ok((plan, Evenness { bound, assurance: None, gives_up }));
        }
        if gives_up.is_some() {
            let moves = plan.commands.iter().filter(|command| command.is_move()).count() as u64;
            plan = Plan::none(cluster);
            largest(0, moves.saturating_sub(1), |most| {
                let fewer = Self { max_moves: Some(most), ..self }.most_even(cluster, cancel).ok();
                fewer
                    .filter(|(it, _)| safety.holds(&it.outcome.cluster))
                    .map(|(it, _)| plan = it)
                    .is_some()
            });
        }
        let assurance = Some(safety.assurance(&plan.outcome.cluster)?);
        Ok((plan, Evenness { bound, assurance, gives_up: None }))
    }
}
