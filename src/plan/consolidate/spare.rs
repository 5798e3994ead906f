//! Giving nodes back until the cluster survives what it must.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::engine::diagnosis::Cause;
use crate::engine::place::{Concern, Placer};
use crate::plan::consolidate::Search;
use crate::plan::consolidate::removal::Removal;
use crate::plan::safety::{Breach, Level, Loss};
use crate::plan::search::{Board, LEAST_EFFORT, Load, Offer};

/// So many are given back one at a time, and then twice as many each time.
const ONE_BY_ONE: u32 = 6;
/// A large cluster starts with one more spare node for every so many.
const NODES_FOR_AN_EXTRA: usize = 1000;
/// A trial drills every node, so trials × nodes is what is limited.
const DRILLS: usize = 6000;

impl<'a> Search<'a> {
    /// The closed bin that best stands in for `lost`: one that `suits`, holds most of it, and costs
    /// least.
    fn stand_in(
        board: &Board<'_>,
        offers: &[Offer],
        lost: Load,
        suits: impl Fn(usize) -> u8,
    ) -> Option<usize> {
        let part = |bin: usize| {
            let parts =
                board.bins[bin].room.0.into_iter().zip(lost.0).filter(|&(_, lost)| lost > 0.0);
            parts.map(|(room, lost)| room / lost).fold(1.0, f64::min)
        };
        let closed = offers
            .iter()
            .filter(|offer| !board.bins[offer.bin].is_open && board.bins[offer.bin].takes);
        let merit = |offer: &Offer| {
            (suits(offer.bin), part(offer.bin).to_bits(), Reverse(offer.price.to_bits()))
        };
        closed.max_by_key(|offer| merit(offer)).map(|offer| offer.bin)
    }

    /// Opens bins until, in sum, the others could hold what any one node or zone does.
    fn open_in_sum(&self, board: &mut Board<'a>, offers: &[Offer]) {
        let by_zone = self.safety.target.zones == Level::Any;
        if !by_zone && !self.safety.needs_spare_node() {
            return;
        }
        let place = |bin: usize| {
            let node = &self.cluster.nodes[board.bins[bin].node];
            if by_zone { node.zone() } else { node.alone() }
        };
        let (places, mut rooms): (Vec<_>, _) =
            ((0..board.bins.len()).map(place).collect(), BTreeMap::<_, Load>::new());
        for (bin, place) in board.bins.iter().zip(&places).filter(|(bin, _)| bin.is_open) {
            rooms.insert(place, rooms.get(place).copied().unwrap_or_default() + bin.room);
        }
        // Replicas that have no other zone to go to need no room there.
        let mut slack =
            board.slack() + if by_zone { board.zone_bound_demand() } else { Load::default() };
        while let Some((&lost, &room)) =
            rooms.iter().find(|(_, room)| !room.fits(slack)).filter(|_| !board.items.is_empty())
        {
            let has =
                |bin: usize| rooms.get(&places[bin]).map_or(0.0, |has| has.dot(room.inverse()));
            let suits = |bin: usize| {
                if places[bin] == *lost { 0 } else { 255 - (40.0 * has(bin)).min(250.0) as u8 }
            };
            let Some(bin) = Self::stand_in(board, offers, room.beyond(slack), suits) else {
                return;
            };
            board.open(bin);
            slack = slack + board.bins[bin].room;
            rooms.insert(
                &places[bin],
                rooms.get(&places[bin]).copied().unwrap_or_default() + board.bins[bin].room,
            );
        }
    }

    /// False if there is none left to open.
    fn open_for(&self, board: &mut Board<'a>, offers: &[Offer], failure: &Loss) -> bool {
        let lost: Load = failure
            .nodes
            .iter()
            .filter_map(|&node| board.bin_of(node))
            .map(|bin| board.bins[bin].load)
            .sum();
        let hurt = failure.hurt.first().map(|&(id, _)| id).filter(|&id| self.cluster.has_work(id));
        let placer =
            hurt.map(|id| Placer::heeding(self.cluster, self.cluster.ask(id), &[Concern::Machine]));
        let zone = failure.nodes.first().map(|&node| &self.cluster.nodes[node].spec.zone);
        let suits = |bin: usize| {
            let node = &self.cluster.nodes[board.bins[bin].node];
            let takes_it =
                placer.iter().all(|placer| placer.causes(node).iter().all(Cause::is_about_size));
            // What a node held may have to stay in its zone, and what a zone held cannot.
            let is_well_placed = (zone == Some(&node.spec.zone)) != failure.is_zone;
            2 * u8::from(takes_it) + u8::from(is_well_placed)
        };
        Self::stand_in(board, offers, lost, suits).map(|bin| board.open(bin)).is_some()
    }

    /// Carries the packing out, and gives the loss that would then miss the target, if there is
    /// one.
    fn verify(
        &self,
        start: &mut Board<'a>,
        board: &Board<'a>,
        offers: &[Offer],
    ) -> (Removal<'a>, Option<Loss>) {
        let mut attempt = |moves_all| {
            let removal = self.carry_out(start, board, offers, moves_all);
            match self.safety.breach(removal.course.cluster()) {
                Ok(Some(Breach::Loss(loss))) => (removal, Some(loss)),
                _ => (removal, None),
            }
        };
        // The further moves empty the nodes that are kept spare, and room in one piece is of most
        // use.
        if board.is_small() {
            Some(attempt(false)).filter(|(_, loss)| loss.is_none()).unwrap_or_else(|| attempt(true))
        } else {
            attempt(!self.cluster.system().chooses_nodes())
        }
    }

    /// Carries the packing out, with as many of its closed bins open again as the target needs.
    pub(super) fn with_margin(
        &self,
        start: &mut Board<'a>,
        board: &mut Board<'a>,
        offers: &[Offer],
    ) -> Removal<'a> {
        if !self.safety.target.is_on() {
            return self.carry_out(start, board, offers, false);
        }
        self.open_in_sum(board, offers);
        if !board.is_small() {
            // Each try takes seconds there, and a few more nodes are next to nothing.
            let largest = board
                .bins
                .iter()
                .map(|bin| bin.room)
                .fold(Load::default(), |a, b| a.zip(b, f64::max));
            for _ in 0..board.bins.len().div_ceil(NODES_FOR_AN_EXTRA) {
                Self::stand_in(board, offers, largest, |_| 0)
                    .into_iter()
                    .for_each(|bin| board.open(bin));
            }
        }
        let mut tries = 0u32;
        let mut best = loop {
            let (removal, failure) = self.verify(start, board, offers);
            let Some(failure) = failure else { break removal };
            let doublings =
                if board.is_small() { tries.saturating_sub(ONE_BY_ONE) } else { 3 * tries + 3 };
            let opened = (0..1u64 << doublings.min(20))
                .take_while(|_| self.open_for(board, offers, &failure))
                .count();
            if opened == 0 || removal.stages.is_empty() {
                return Removal::none(self.cluster, self.cancel);
            }
            tries += 1;
        };
        if board.is_small() {
            self.improve(start, board, offers, &mut best);
        }
        best
    }

    /// Ways to pay less than the board does, the largest gain first: a bin to close, and perhaps a
    /// cheaper one to open.
    fn trades(&self, board: &Board<'a>, offers: &[Offer]) -> Vec<(usize, Option<usize>)> {
        let one_of_each_kind = |is_open: bool| {
            let kind = |offer: &Offer| {
                let bin = &board.bins[offer.bin];
                (
                    bin.room.0.map(f64::to_bits),
                    offer.price.to_bits(),
                    &self.cluster.nodes[bin.node].spec.zone,
                )
            };
            let mut all: Vec<_> =
                offers.iter().filter(|offer| board.bins[offer.bin].is_open == is_open).collect();
            all.sort_by_key(|offer| (kind(offer), board.bins[offer.bin].items.len()));
            all.dedup_by_key(|offer| kind(offer));
            all
        };
        let (closed, mut trades) = (one_of_each_kind(false), Vec::new());
        for dear in one_of_each_kind(true) {
            trades.push((dear.price, dear.bin, None));
            let cheaper = closed.iter().filter(|cheap| cheap.price < dear.price);
            trades
                .extend(cheaper.map(|cheap| (dear.price - cheap.price, dear.bin, Some(cheap.bin))));
        }
        trades.sort_by(|a, b| b.0.total_cmp(&a.0));
        trades.into_iter().map(|(_, close, open)| (close, open)).collect()
    }

    /// Packs the open bins, with the largest left empty if it is to be `spare`.
    fn repack(board: &mut Board<'a>, spare: bool, effort: u64) -> bool {
        let may_be_spare =
            (0..board.bins.len()).filter(|&at| board.bins[at].is_open && board.bins[at].takes);
        let size = |&at: &usize| {
            (board.bins[at].room.0.map(f64::to_bits), Reverse(board.bins[at].items.len()))
        };
        let largest: Vec<_> = may_be_spare.max_by_key(size).filter(|_| spare).into_iter().collect();
        let is_packed = board.close(&largest) && board.has_room_in_sum() && board.repair(effort);
        largest.into_iter().for_each(|bin| board.open(bin));
        is_packed
    }

    /// Makes one trade after another for as long as the target holds.
    fn improve(
        &self,
        start: &mut Board<'a>,
        board: &mut Board<'a>,
        offers: &[Offer],
        best: &mut Removal<'a>,
    ) {
        let (effort, end) =
            (board.effort().max(LEAST_EFFORT) / 60, board.spent + board.effort().max(LEAST_EFFORT));
        let mut trials = (DRILLS / board.bins.len().max(1)).max(10);
        let mut is_better = |board: &Board<'a>| {
            let (removal, loss) = self.verify(start, board, offers);
            let is_better = loss.is_none() && removal.saving() >= best.saving();
            if is_better {
                *best = removal;
            }
            is_better
        };
        let mut failed = BTreeSet::new();
        while let Some((close, open)) =
            self.trades(board, offers).into_iter().find(|trade| !failed.contains(trade))
            && trials > 0
            && !board.is_past(end)
        {
            let mut attempt = |spare| {
                board.attempt(|board| {
                    open.into_iter().for_each(|bin| board.open(bin));
                    let is_packed = board.close(&[close]) && Self::repack(board, spare, effort);
                    trials = trials.saturating_sub(is_packed.into());
                    is_packed && is_better(board)
                })
            };
            if !attempt(false) && !attempt(true) {
                failed.insert((close, open));
            }
        }
        // Some of the work can go home to the nodes that stay after all.
        board.attempt(|board| {
            board.spare_moves(0, effort);
            is_better(board)
        });
    }
}
