//! Giving nodes back until the cluster survives what it must.

use std::collections::BTreeMap;

use super::Search;
use super::removal::Removal;
use crate::engine::diagnosis::Cause;
use crate::engine::place::{Concern, Placer};
use crate::plan::search::{Board, Load, Offer};
use crate::plan::survive::Failure;

/// So many are given back one at a time, and then twice as many each time.
const ONE_BY_ONE: u32 = 6;
/// How many nodes are then tried without after all.
const MOST_RETRIED: usize = 10;

impl<'a> Search<'a> {
    /// The closed bin that best stands in for `lost`: one that `suits`, holds most of it, and costs least.
    fn stand_in(board: &Board<'_>, offers: &[Offer], lost: Load, suits: impl Fn(usize) -> u8) -> Option<usize> {
        let part = |bin: usize| {
            let parts = board.bins[bin].room.0.into_iter().zip(lost.0).filter(|&(_, lost)| lost > 0.0);
            parts.map(|(room, lost)| room / lost).fold(1.0, f64::min)
        };
        let closed = offers.iter().filter(|offer| !board.bins[offer.bin].is_open && board.bins[offer.bin].takes);
        let merit =
            |offer: &Offer| (suits(offer.bin), part(offer.bin).to_bits(), std::cmp::Reverse(offer.price.to_bits()));
        closed.max_by_key(|offer| merit(offer)).map(|offer| offer.bin)
    }

    /// Opens bins until, in sum, the others could hold what any one node or zone does.
    fn open_in_sum(&self, board: &mut Board<'a>, offers: &[Offer]) {
        let place = |bin: usize| {
            let node = &self.cluster.nodes[board.bins[bin].node];
            if self.margin.zone { node.zone() } else { node.alone() }
        };
        let (places, mut rooms): (Vec<_>, _) = ((0..board.bins.len()).map(place).collect(), BTreeMap::<_, Load>::new());
        for (bin, place) in board.bins.iter().zip(&places).filter(|(bin, _)| bin.is_open) {
            rooms.insert(place, rooms.get(place).copied().unwrap_or_default() + bin.room);
        }
        // Replicas that have no other zone to go to need no room there.
        let mut slack = board.slack() + if self.margin.zone { board.zone_bound_demand() } else { Load::default() };
        while let Some((&lost, &room)) =
            rooms.iter().find(|(_, room)| !room.fits(slack)).filter(|_| !board.items.is_empty())
        {
            let has = |bin: usize| rooms.get(&places[bin]).map_or(0.0, |has| has.dot(room.inverse()));
            let suits = |bin: usize| if places[bin] == *lost { 0 } else { 255 - (40.0 * has(bin)).min(250.0) as u8 };
            let Some(bin) = Self::stand_in(board, offers, room.beyond(slack), suits) else { return };
            board.open(bin);
            slack = slack + board.bins[bin].room;
            rooms.insert(&places[bin], rooms.get(&places[bin]).copied().unwrap_or_default() + board.bins[bin].room);
        }
    }

    /// False if there is none left to open.
    fn open_for(&self, board: &mut Board<'a>, offers: &[Offer], failure: &Failure) -> bool {
        let lost: Load =
            failure.nodes.iter().filter_map(|&node| board.bin_of(node)).map(|bin| board.bins[bin].load).sum();
        let hurt = failure.losses.hurt().next().filter(|&id| self.cluster.has_work(id));
        let placer = hurt.map(|id| Placer::heeding(self.cluster, self.cluster.ask(id), &[Concern::Machine]));
        let zone = failure.nodes.first().map(|&node| &self.cluster.nodes[node].spec.zone);
        let suits = |bin: usize| {
            let node = &self.cluster.nodes[board.bins[bin].node];
            let takes_it = placer.iter().all(|placer| placer.causes(node).iter().all(Cause::is_about_size));
            // What a node held may have to stay in its zone, and what a zone held cannot.
            let is_well_placed = (zone == Some(&node.spec.zone)) != (zone == Some(&Some(failure.name.clone())));
            2 * u8::from(takes_it) + u8::from(is_well_placed)
        };
        Self::stand_in(board, offers, lost, suits).map(|bin| board.open(bin)).is_some()
    }

    fn verify(&self, start: &mut Board<'a>, board: &Board<'a>, offers: &[Offer]) -> Option<Removal<'a>> {
        Some(self.carry_out(start, board, offers)).filter(|it| self.margin.holds(it.course.cluster(), self.watch))
    }

    /// Carries the packing out, with as many of its closed bins open again as the margin needs.
    pub(super) fn with_margin(&self, start: &mut Board<'a>, board: &mut Board<'a>, offers: &[Offer]) -> Removal<'a> {
        if !self.margin.is_wanted() {
            return self.carry_out(start, board, offers);
        }
        self.open_in_sum(board, offers);
        let mut tries = 0u32;
        let mut best = loop {
            let removal = self.carry_out(start, board, offers);
            let hurt = self.margin.first_hurt(removal.course.cluster(), self.watch);
            let Ok(Some(failure)) = hurt else { break removal };
            let doublings = if board.is_small() { tries.saturating_sub(ONE_BY_ONE) } else { 3 * tries + 3 };
            let opened = (0..1u64 << doublings.min(20)).take_while(|_| self.open_for(board, offers, &failure)).count();
            if opened == 0 || removal.stages.is_empty() {
                return Removal::none(self.cluster, self.watch);
            }
            tries += 1;
        };
        let effort = board.effort() / 40;
        let mut open: Vec<_> =
            offers.iter().filter(|offer| board.bins[offer.bin].is_open && board.is_small()).collect();
        open.sort_by(|a, b| b.price.total_cmp(&a.price));
        open.dedup_by_key(|offer| (board.bins[offer.bin].room, self.cluster.nodes[board.bins[offer.bin].node].zone()));
        let closing = open.into_iter().take(MOST_RETRIED).map(|offer| vec![offer.bin]);
        // Closing nothing only sends work home to the nodes that stay after all.
        for bins in closing.chain(board.is_small().then(Vec::new)) {
            board.attempt(|board| {
                let is_packed = board.close(&bins) && board.has_room_in_sum() && board.repair(effort);
                if is_packed && bins.is_empty() {
                    board.spare_moves(0, effort);
                }
                let better = is_packed.then(|| self.verify(start, board, offers)).flatten();
                better.filter(|it| it.saving() >= best.saving()).map(|it| best = it).is_some()
            });
        }
        best
    }
}
