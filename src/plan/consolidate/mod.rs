//! Which nodes to remove, for the most saving.

mod kept;
mod removal;
mod spare;

use std::collections::{BTreeMap, BTreeSet};

pub use kept::KeepReason;

use crate::engine::domains::DomainState;
use crate::engine::place::WorkId;
use crate::engine::table::NodeId;
use crate::engine::units::Decimal;
use crate::engine::{CancelToken, Cluster, Command, Name, Refusal};
use crate::plan::consolidate::removal::Removal;
use crate::plan::safety::{Assurance, Breach, Level, Margin, Safety};
use crate::plan::search::pending::{make_room, missing, pending};
use crate::plan::search::{Board, Course, LEAST_EFFORT, Offer, Plan};

/// How often the search begins again without what the engine refused.
const ROUNDS: usize = 3;
/// In a larger cluster, only the end of the plan is checked against the target.
const MOST_NODES_STAGED: usize = 100;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Consolidate {
    pub margin: Margin,
    pub max_moves: Option<u64>,
}

/// Where the plan stands once a node has gone.
#[derive(Clone, Debug)]
pub struct Stage {
    pub node: Name,
    pub moves: u64,
    pub saving: Decimal,
    /// How many commands lead here.
    commands: usize,
    /// False if the cluster was seen to miss the target here, so that the plan must go on.
    pub may_stop: bool,
}

#[derive(Clone, Debug)]
pub struct Saving {
    /// Unless every node that could go has a price, each counts as 1.
    pub by_price: bool,
    pub stages: Vec<Stage>,
    /// No plan saves more.
    pub bound: Decimal,
    pub kept: Vec<(Name, KeepReason)>,
    /// Idle domains that could wake before, and cannot afterwards.
    pub cannot_wake: Vec<Name>,
    /// How the cluster misses the target already, so that no node can be spared.
    pub fails_already: Option<Breach>,
    /// The work that is pending for lack of room, and whether it runs after the plan.
    pub pending: Vec<(Name, bool)>,
    pub assurance: Assurance,
}

impl Saving {
    pub fn total(&self) -> Decimal {
        self.stages.last().map(|stage| stage.saving).unwrap_or_default()
    }

    pub fn moves(&self) -> u64 {
        self.stages.last().map_or(0, |stage| stage.moves)
    }
}

/// The search in one group.
struct Search<'a> {
    cluster: &'a Cluster,
    group: &'a Name,
    by_price: bool,
    safety: &'a Safety<'a>,
    /// The nodes that stay whatever the packing.
    held: &'a BTreeMap<NodeId, KeepReason>,
    most_moves: usize,
    /// Work whose moves the engine refused, and nodes that it would not remove.
    barred: BTreeSet<WorkId>,
    refused: BTreeMap<NodeId, KeepReason>,
    cancel: &'a CancelToken,
}

impl<'a> Search<'a> {
    fn price(&self, node: NodeId) -> u64 {
        self.cluster.nodes[node].spec.price.filter(|_| self.by_price).unwrap_or(Decimal::ONE).0
    }

    /// Those with least on them first. If a zone must be there to lose, the zones take turns.
    fn offers(&self, board: &Board<'_>, zones: Level) -> Vec<Offer> {
        let is_free = |&at: &usize| {
            let bin = &board.bins[at];
            !self.held.contains_key(&bin.node)
                && bin.anchor.is_none()
                && !self.refused.contains_key(&bin.node)
        };
        let mut bins: Vec<_> = (0..board.bins.len()).filter(is_free).collect();
        bins.sort_by_key(|&bin| board.bins[bin].natives);
        if zones != Level::Off {
            let (mut left, zone) = (BTreeMap::<_, usize>::new(), |bin: usize| {
                &self.cluster.nodes[board.bins[bin].node].spec.zone
            });
            (0..board.bins.len()).for_each(|bin| *left.entry(zone(bin)).or_default() += 1);
            let mut leave = |bin| {
                left.get_mut(zone(bin)).map_or(0, |count| std::mem::replace(count, *count - 1))
            };
            let mut turns: Vec<_> =
                bins.iter().map(|&bin| (std::cmp::Reverse(leave(bin)), bin)).collect();
            turns.retain(|&(left, bin)| left.0 > 1 || zone(bin).is_none() || zones != Level::Any);
            turns.sort_by_key(|&(left, _)| left);
            bins = turns.into_iter().map(|(_, bin)| bin).collect();
        }
        bins.into_iter()
            .map(|bin| Offer {
                bin,
                price: self.price(board.bins[bin].node) as f64,
                is_unlimited: false,
            })
            .collect()
    }

    /// The offers, those that save most for each move first.
    fn quickest_first(board: &Board<'_>, offers: &[Offer]) -> Vec<Offer> {
        let (mut offers, rate) =
            (offers.to_vec(), |offer: &Offer| board.bins[offer.bin].natives as f64 / offer.price);
        offers.sort_by(|a, b| rate(a).total_cmp(&rate(b)));
        offers
    }

    fn bound(&self) -> f64 {
        let board = Board::of(self.cluster, Some(self.group), &BTreeSet::new(), self.cancel);
        self.bound_on(&board)
    }

    fn bound_on(&self, board: &Board<'_>) -> f64 {
        let afresh = Self { barred: BTreeSet::new(), refused: BTreeMap::new(), ..*self };
        let (offers, mut moves, mut by_moves) =
            (afresh.offers(board, Level::Off), self.most_moves as f64, 0.0);
        for offer in Self::quickest_first(board, &offers) {
            let natives = board.bins[offer.bin].natives as f64;
            if natives <= self.most_moves as f64 {
                by_moves += offer.price * if natives <= moves { 1.0 } else { moves / natives };
                moves = (moves - natives).max(0.0);
            }
        }
        let by_room = board.price(&offers)
            - board.cover(&offers, self.safety.needs_spare_node()).least_price();
        let whole = if self.by_price { 1.0 } else { Decimal::SCALE as f64 };
        (by_room.min(by_moves).max(0.0) / whole + 1e-6).floor() * whole
    }

    /// The board with as much closed as the search can.
    fn pack(&self, start: &Board<'a>, offers: &[Offer]) -> Board<'a> {
        let (cover, effort) = (start.cover(offers, false), start.effort().max(LEAST_EFFORT));
        let closed = |order: &[Offer]| {
            let mut board = start.clone();
            board.most_displaced = self.most_moves;
            board.close_in_turn(order, effort / 3);
            board
        };
        let mut board = closed(&start.dearest_first(offers, &cover));
        if self.most_moves < start.items.len() {
            let quick = closed(&Self::quickest_first(start, offers));
            board = if quick.price(offers) <= board.price(offers) { quick } else { board };
        }
        if self.safety.target.zones != Level::Any {
            board.trade(offers, cover.least_price(), effort / 2);
        }
        // The way to a packing makes moves that the packing does not need.
        let mut direct = start.clone();
        let gone: Vec<_> =
            offers.iter().map(|offer| offer.bin).filter(|&bin| !board.bins[bin].is_open).collect();
        if start.is_small()
            && direct.close(&gone)
            && direct.repair(effort / 6)
            && direct.displaced < board.displaced
        {
            board = direct;
        }
        board.spare_moves(gone.iter().map(|&bin| start.bins[bin].natives).sum(), effort / 6);
        board
    }

    /// The best removal, what keeps each other node, and the bound.
    fn run(mut self) -> (Removal<'a>, Vec<(NodeId, KeepReason)>, f64) {
        let (mut best, mut kept, mut bound) =
            (Removal::none(self.cluster, self.cancel), Vec::new(), None);
        for round in 0..ROUNDS {
            let mut start = Board::of(self.cluster, Some(self.group), &self.barred, self.cancel);
            bound.get_or_insert_with(|| self.bound_on(&start));
            let offers = self.offers(&start, self.safety.target.zones);
            let mut board = self.pack(&start, &offers);
            let removal = self.with_margin(&mut start, &mut board, &offers);
            self.barred.extend(&removal.barred);
            self.refused.extend(removal.refused.clone());
            let is_whole = removal.barred.is_empty() && removal.refused.is_empty();
            if round == 0 || removal.saving() >= best.saving() {
                (kept, best) = (self.kept(&mut board, &removal), removal);
            }
            if is_whole || !start.is_small() {
                break;
            }
        }
        (best, kept, bound.unwrap_or(0.0))
    }
}

/// Finds the stages after which the plan may not be stopped.
fn check_stages(
    cluster: &Cluster,
    commands: &[Command],
    stages: &mut [Stage],
    safety: &Safety<'_>,
    cancel: &CancelToken,
) {
    let (mut now, mut done, mut may_stop) = (cluster.clone(), 0, true);
    for stage in stages {
        if stage.commands > done {
            let Ok(outcome) = now.apply_all(&commands[done..stage.commands], cancel) else {
                return;
            };
            (now, done) = (outcome.cluster, stage.commands);
            may_stop = safety.holds(&now);
        }
        stage.may_stop = may_stop;
    }
}

/// The idle domains that can wake before, and not after.
fn cannot_wake(before: &Cluster, after: &Cluster) -> Vec<Name> {
    let idle = before.domains.values().filter(|domain| domain.spec.state == DomainState::Idle);
    let stranded =
        idle.filter(|domain| after.admit(domain).is_err() && before.admit(domain).is_ok());
    stranded.map(|domain| domain.name.clone()).collect()
}

impl Consolidate {
    pub fn run(self, cluster: &Cluster, cancel: &CancelToken) -> Result<(Plan, Saving), Refusal> {
        let safety = &Safety::new(self.margin.target(&cluster.settings), cluster, cancel)?;
        let (mut course, most_moves) =
            (Course::new(cluster, cancel), self.max_moves.map_or(usize::MAX, |it| it as usize));
        make_room(&mut course, most_moves);
        let held = &kept::held(course.cluster(), safety.target, cancel);
        let by_price = cluster.nodes.iter().all(|(id, node)| {
            node.spec.price.is_some() || KeepReason::by_itself(cluster, id).is_some()
        });
        let (mut stages, mut kept, mut bound) = (Vec::<Stage>::new(), Vec::new(), 0u64);
        for group in cluster.groups.keys() {
            let (now, commands) = (course.cluster().clone(), course.commands.len());
            // A drain moves pods with no command for each, so only the stages have the whole count.
            let (moves, total) = stages
                .last()
                .map_or((course.moves() as u64, Decimal(0)), |it| (it.moves, it.saving));
            let search = |most_moves| {
                let (barred, refused) = Default::default();
                Search {
                    cluster: &now,
                    group,
                    by_price,
                    safety,
                    held,
                    most_moves,
                    barred,
                    refused,
                    cancel,
                }
            };
            let (removal, reasons, most) = search(most_moves.saturating_sub(moves as usize)).run();
            // Another plan might have made all its moves here.
            let most = if self.max_moves.is_some() && moves > 0 {
                search(most_moves).bound()
            } else {
                most
            };
            stages.extend(removal.stages.into_iter().map(|stage| Stage {
                moves: moves + stage.moves,
                saving: Decimal(total.0.saturating_add(stage.saving.0)),
                commands: commands + stage.commands,
                ..stage
            }));
            bound = bound.saturating_add(most as u64);
            kept.extend(reasons);
            course.join(removal.course);
        }
        kept.sort_by_key(|&(id, _)| id);
        if safety.target.is_on() && cluster.nodes.len() <= MOST_NODES_STAGED {
            check_stages(cluster, &course.commands, &mut stages, safety, cancel);
        }
        // Moves for pending work are no plan of this kind by themselves.
        let plan =
            if stages.is_empty() { Course::new(cluster, cancel) } else { course }.finish()?;
        let after = &plan.outcome.cluster;
        let runs = |id| (cluster.work_name(id).clone(), missing(after, id) == 0);
        let saving = Saving {
            by_price,
            fails_already: if stages.is_empty() { safety.breach(cluster)? } else { None },
            stages,
            bound: Decimal(bound),
            kept: kept
                .into_iter()
                .map(|(id, keep)| (cluster.nodes[id].name.clone(), keep))
                .collect(),
            cannot_wake: cannot_wake(cluster, after),
            pending: pending(cluster).into_iter().map(runs).collect(),
            assurance: safety.assurance(after)?,
        };
        Ok((plan, saving))
    }
}
