//! Which nodes to remove, for the most saving.

mod kept;
mod removal;
mod spare;

use std::collections::{BTreeMap, BTreeSet};

pub use kept::Keep;
use removal::Removal;

use super::search::{Board, Course, LEAST_EFFORT, Offer, Plan};
use super::survive::Margin;
use crate::engine::domains::DomainState;
use crate::engine::place::WorkId;
use crate::engine::table::NodeId;
use crate::engine::units::Decimal;
use crate::engine::{Cluster, Name, Refusal, Watch};

/// How often the search begins again without what the engine refused.
const ROUNDS: usize = 3;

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
}

#[derive(Clone, Debug, Default)]
pub struct Saving {
    /// Unless every node that could go has a price, each counts as 1.
    pub by_price: bool,
    pub stages: Vec<Stage>,
    /// No plan saves more.
    pub bound: Decimal,
    pub kept: Vec<(Name, Keep)>,
    /// Idle domains that could wake before, and cannot afterwards.
    pub cannot_wake: Vec<Name>,
    /// The failure that hurts already, so that no node can be spared.
    pub fails_already: Option<Name>,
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
    margin: Margin,
    most_moves: usize,
    /// Work whose moves the engine refused, and nodes that it would not remove.
    barred: BTreeSet<WorkId>,
    refused: BTreeMap<NodeId, Keep>,
    watch: &'a Watch,
}

impl<'a> Search<'a> {
    fn price(&self, node: NodeId) -> u64 {
        self.cluster.nodes[node].spec.price.filter(|_| self.by_price).unwrap_or(Decimal::ONE).0
    }

    /// Those with least on them first. If a zone must be there to lose, the zones take turns.
    fn offers(&self, board: &Board<'_>) -> Vec<Offer> {
        let is_free = |&at: &usize| {
            let bin = &board.bins[at];
            Keep::by_itself(self.cluster, bin.node).is_none()
                && bin.anchor.is_none()
                && !self.refused.contains_key(&bin.node)
        };
        let mut bins: Vec<_> = (0..board.bins.len()).filter(is_free).collect();
        bins.sort_by_key(|&bin| board.bins[bin].natives);
        if self.margin.zone {
            let (mut left, zone) =
                (BTreeMap::<_, usize>::new(), |bin: usize| &self.cluster.nodes[board.bins[bin].node].spec.zone);
            (0..board.bins.len()).for_each(|bin| *left.entry(zone(bin)).or_default() += 1);
            let mut leave = |bin| left.get_mut(zone(bin)).map_or(0, |count| std::mem::replace(count, *count - 1));
            let mut turns: Vec<_> = bins.iter().map(|&bin| (std::cmp::Reverse(leave(bin)), bin)).collect();
            turns.retain(|&(left, bin)| left.0 > 1 || zone(bin).is_none());
            turns.sort_by_key(|&(left, _)| left);
            bins = turns.into_iter().map(|(_, bin)| bin).collect();
        }
        bins.into_iter()
            .map(|bin| Offer { bin, price: self.price(board.bins[bin].node) as f64, is_unlimited: false })
            .collect()
    }

    /// The offers, those that save most for each move first.
    fn quickest_first(board: &Board<'_>, offers: &[Offer]) -> Vec<Offer> {
        let (mut offers, rate) = (offers.to_vec(), |offer: &Offer| board.bins[offer.bin].natives as f64 / offer.price);
        offers.sort_by(|a, b| rate(a).total_cmp(&rate(b)));
        offers
    }

    fn bound(&self) -> f64 {
        let board = Board::of(self.cluster, Some(self.group), &BTreeSet::new(), self.watch);
        self.bound_on(&board)
    }

    fn bound_on(&self, board: &Board<'_>) -> f64 {
        let any_zone = Self { margin: Margin::default(), barred: BTreeSet::new(), refused: BTreeMap::new(), ..*self };
        let (offers, mut moves, mut by_moves) = (any_zone.offers(board), self.most_moves as f64, 0.0);
        for offer in Self::quickest_first(board, &offers) {
            let natives = board.bins[offer.bin].natives as f64;
            if natives <= self.most_moves as f64 {
                by_moves += offer.price * if natives <= moves { 1.0 } else { moves / natives };
                moves = (moves - natives).max(0.0);
            }
        }
        let by_room = board.price(&offers) - board.cover(&offers, self.margin.node).least_price();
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
        if !self.margin.zone {
            board.trade(offers, cover.least_price(), effort / 2);
        }
        // The way to a packing makes moves that the packing does not need.
        let mut direct = start.clone();
        let gone: Vec<_> = offers.iter().map(|offer| offer.bin).filter(|&bin| !board.bins[bin].is_open).collect();
        if start.is_small() && direct.close(&gone) && direct.repair(effort / 6) && direct.displaced < board.displaced {
            board = direct;
        }
        board.spare_moves(gone.iter().map(|&bin| start.bins[bin].natives).sum(), effort / 6);
        board
    }

    /// The best removal, what keeps each other node, and the bound.
    fn run(mut self) -> (Removal<'a>, Vec<(NodeId, Keep)>, f64) {
        let (mut best, mut kept, mut bound) = (Removal::none(self.cluster, self.watch), Vec::new(), None);
        for round in 0..ROUNDS {
            let mut start = Board::of(self.cluster, Some(self.group), &self.barred, self.watch);
            bound.get_or_insert_with(|| self.bound_on(&start));
            let offers = self.offers(&start);
            let mut board = self.pack(&start, &offers);
            let removal = self.with_margin(&mut start, &mut board, &offers);
            self.barred.extend(&removal.barred);
            self.refused.extend(removal.refused.clone());
            let is_whole = removal.barred.is_empty() && removal.refused.is_empty();
            if round == 0 || removal.saving() >= best.saving() {
                (kept, best) = (self.kept(&mut board, &removal), removal);
            }
            if is_whole || self.cluster.has_scheduler() || !start.is_small() {
                break;
            }
        }
        (best, kept, bound.unwrap_or(0.0))
    }
}

impl Consolidate {
    pub fn run(self, cluster: &Cluster, watch: &Watch) -> Result<(Plan, Saving), Refusal> {
        let mut may_go = cluster.nodes.iter().filter(|&(id, _)| Keep::by_itself(cluster, id).is_none());
        let by_price = may_go.all(|(_, node)| node.spec.price.is_some());
        let (mut course, mut saving) = (Course::new(cluster, watch), Saving { by_price, ..Saving::default() });
        let (most_moves, mut kept) = (self.max_moves.map_or(usize::MAX, |most| most as usize), Vec::new());
        for group in cluster.groups.keys() {
            let (now, left) = (course.cluster().clone(), most_moves - saving.moves() as usize);
            let search = |most_moves| {
                let (barred, refused) = Default::default();
                Search { cluster: &now, group, by_price, margin: self.margin, most_moves, barred, refused, watch }
            };
            let (removal, reasons, bound) = search(left).run();
            // Another plan might have made all its moves here.
            let bound = if self.max_moves.is_some() && left < most_moves { search(most_moves).bound() } else { bound };
            let (moves, total) = (saving.moves(), saving.total());
            saving.stages.extend(removal.stages.into_iter().map(|stage| Stage {
                moves: moves + stage.moves,
                saving: Decimal(total.0.saturating_add(stage.saving.0)),
                ..stage
            }));
            saving.bound.0 = saving.bound.0.saturating_add(bound as u64);
            kept.extend(reasons);
            course.join(removal.course);
        }
        kept.sort_by_key(|&(id, _)| id);
        saving.kept = kept.into_iter().map(|(id, keep)| (cluster.nodes[id].name.clone(), keep)).collect();
        let mut plan = course.finish()?;
        let after = &plan.outcome.cluster;
        let idle = cluster.domains.values().filter(|domain| domain.spec.state == DomainState::Idle);
        let stranded = idle.filter(|domain| after.admit(domain).is_err() && cluster.admit(domain).is_ok());
        saving.cannot_wake = stranded.map(|domain| domain.name.clone()).collect();
        if plan.commands.is_empty() {
            saving.fails_already = self.margin.first_hurt(cluster, watch)?.map(|failure| failure.name);
        } else {
            plan.outcome.unsure.extend(&self.margin.unsure(after, watch));
        }
        Ok((plan, saving))
    }
}
