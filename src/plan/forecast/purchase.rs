//! What to buy for the step that does not fit.

use crate::engine::node::{Node, NodeSpec};
use crate::engine::units::Decimal;
use crate::engine::{Command, Name, limits};
use crate::plan::forecast::growth::Growth;
use crate::plan::purchase::Ware;
use crate::plan::safety::Assurance;
use crate::plan::search::eligible::{Takers, new_node};
use crate::plan::search::pending::{make_room, pending};
use crate::plan::search::{Board, Course, Load, Plan};

/// How many kinds are tried, how many counts of each, and how many zones to begin with.
const KINDS_TRIED: usize = 4;
const COUNTS_TRIED: u32 = 7;
const ZONES_TRIED: usize = 4;

#[derive(Clone, Debug)]
pub struct Purchase {
    pub like: Name,
    pub count: u64,
    pub price: Option<Decimal>,
    /// How many steps fit with it.
    pub steps: u64,
    /// The nodes, the moves, and those steps.
    pub plan: Plan,
    pub assurance: Assurance,
}

impl Growth<'_> {
    /// The machines and the kinds of node, each with how many would make up what is lacking; the
    /// cheapest first.
    fn wares(&self, board: &Board<'_>, lack: Load) -> Vec<(Ware, u64)> {
        let (cluster, mut sizes) = (self.cluster, std::collections::BTreeSet::new());
        let machines = cluster.catalog.machines.iter();
        let pending: Vec<_> =
            pending(cluster).into_iter().map(|id| Takers::of(cluster, id)).collect();
        let takes_pending = |spec: &NodeSpec| {
            pending.iter().any(|it| it.include(&new_node(cluster, spec.template())))
        };
        let is_of_use = |&(id, node): &(_, &Node)| {
            let is_open = !node.spec.restricted && node.spec.taints.is_empty();
            (is_open || takes_pending(&node.spec)) && !cluster.is_control_plane(id)
        };
        let nodes =
            cluster.nodes.iter().filter(is_of_use).map(|(_, node)| (&node.name, &*node.spec));
        let mut all: Vec<_> = machines.chain(nodes).collect();
        all.retain(|(_, it)| {
            self.groups.contains(&it.group)
                && sizes.insert((&it.group, it.cores, it.memory, it.gpus, it.price))
        });
        let count = |spec: &NodeSpec| {
            let room = board.axes.capacity(&Node::new(
                Name::default(),
                spec.clone().into(),
                &cluster.settings,
            ));
            ((lack * room.inverse()).0.into_iter().fold(1.0, f64::max).ceil() as u64)
                .min(limits::NODES)
        };
        let mut all: Vec<_> =
            all.into_iter().map(|(name, spec)| (name, spec, count(spec))).collect();
        all.sort_by_key(|&(_, spec, count)| {
            (spec.price.map_or(u64::MAX, |price| price.0.saturating_mul(count)), count)
        });
        // One item may have outgrown the cheap ones.
        let largest = all.iter().copied().max_by_key(|(_, spec, _)| (spec.memory, spec.cores));
        let for_pending = all.iter().copied().find(|(_, spec, _)| takes_pending(spec));
        all.truncate(if board.is_small() { KINDS_TRIED - 1 } else { 1 });
        for kind in largest.into_iter().chain(for_pending) {
            if all.iter().all(|other| other.0 != kind.0) {
                all.push(kind);
            }
        }
        all.into_iter()
            .filter_map(|(name, _, count)| Some((Ware::like(cluster, name).ok()?, count)))
            .collect()
    }

    fn with(&self, add: Command, steps: u64) -> Option<Plan> {
        let mut course = Course::new(self.cluster, self.cancel);
        course.take([add]).ok()?;
        make_room(&mut course, usize::MAX);
        let larger = course.cluster().clone();
        course.join(self.reach(&mut self.board(&larger), steps)?);
        course.finish().ok()
    }

    fn with_count(&self, ware: &Ware, count: u64, steps: u64, is_small: bool) -> Option<Plan> {
        // Too few to go round may be wanted in any of the zones.
        let turns = if count < ware.zones.len() as u64 && is_small {
            ware.zones.len().min(ZONES_TRIED)
        } else {
            1
        };
        let zones = |first: usize| [&ware.zones[first..], &ware.zones[..first]].concat();
        (0..turns)
            .find_map(|first| self.with(ware.add(self.cluster, 0, count, &zones(first)), steps))
    }

    /// The fewest of the ware, from `least` up, with which the steps were seen to fit.
    fn fewest(
        &self,
        ware: &Ware,
        least: u64,
        steps: u64,
        is_small: bool,
        is_worth_it: impl Fn(u64) -> bool,
    ) -> Option<(u64, Plan)> {
        let stride = |nth: u32| ((1 << nth) / 2).max(nth.into()) * least.div_ceil(4);
        let mut too_few = least - 1;
        let mut found = None;
        for count in (0..COUNTS_TRIED)
            .map(|nth| least + stride(nth))
            .take_while(|_| !self.cancel.is_cancelled())
        {
            if !is_worth_it(too_few + 1) {
                return None;
            }
            found = self.with_count(ware, count, steps, is_small).map(|plan| (count, plan));
            match found {
                Some(_) => break,
                None => too_few = count,
            }
        }
        let (mut enough, mut plan) = found?;
        while is_small && enough - too_few > 1 {
            let middle = too_few.midpoint(enough);
            match self.with_count(ware, middle, steps, is_small) {
                Some(better) => (enough, plan) = (middle, better),
                None => too_few = middle,
            }
        }
        is_worth_it(enough).then_some((enough, plan))
    }

    /// The room that must be bought for so many steps, in sum.
    fn lack(&self, board: &mut Board<'_>, steps: u64) -> Load {
        self.resize(board, steps);
        // A large cluster is not packed to the brim in the time that there is.
        let headroom = board.demand(true) * Load::all(if board.is_small() { 0.0 } else { 0.06 });
        headroom.beyond(board.slack())
    }

    pub(super) fn purchase(&self, steps: u64) -> Option<Purchase> {
        let mut board = self.board(self.cluster);
        let (lack, is_small) = (self.lack(&mut board, steps), board.is_small());
        let (all_pending, mut best) = (pending(self.cluster), None::<(usize, Purchase)>);
        for (ware, least) in self.wares(&board, lack) {
            let buying = Growth {
                safety: self.safety.with_purchase(std::slice::from_ref(&ware)),
                ..self.clone()
            };
            // A kind that places more of what is pending is better at any price.
            let left = all_pending.len() - buying.safety.placeable().len();
            let rank = |left, count, price: Option<Decimal>| {
                (left, price.map_or(u64::MAX, |price| price.0), count)
            };
            let is_worth_it = |count| {
                let to_beat = best.as_ref().map(|(left, it)| rank(*left, it.count, it.price));
                to_beat.is_none_or(|to_beat| {
                    is_small && rank(left, count, ware.price_of(count)) < to_beat
                })
            };
            if let Some((count, plan)) = buying.fewest(&ware, least, steps, is_small, is_worth_it) {
                let assurance = buying.safety.assurance(&plan.outcome.cluster).ok()?;
                let (like, price) = (ware.like.clone(), ware.price_of(count));
                best = Some((left, Purchase { like, count, price, steps, plan, assurance }));
            }
        }
        best.map(|(_, purchase)| purchase)
    }
}
