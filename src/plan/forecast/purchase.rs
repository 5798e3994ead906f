//! What to buy for the step that does not fit.

use super::growth::Growth;
use crate::engine::node::{Node, NodeSpec};
use crate::engine::units::Decimal;
use crate::engine::{Command, Name, limits};
use crate::plan::search::{Board, Course, Load, Plan};
use crate::plan::shop::Ware;

/// How many kinds are tried, how many counts of each, and how many zones to begin with.
const KINDS_TRIED: usize = 4;
const COUNTS_TRIED: u32 = 6;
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
}

impl Growth<'_> {
    /// The machines and the kinds of node, each with how many would make up what is lacking; the cheapest first.
    fn wares(&self, board: &Board<'_>, lack: Load) -> Vec<(Ware, u64)> {
        let (cluster, mut sizes) = (self.cluster, std::collections::BTreeSet::new());
        let machines = cluster.catalog.machines.iter();
        let nodes = cluster.nodes.values().filter(|node| !node.spec.restricted && node.spec.taints.is_empty());
        let mut all: Vec<_> = machines.chain(nodes.map(|node| (&node.name, &*node.spec))).collect();
        all.retain(|(_, it)| {
            self.groups.contains(&it.group) && sizes.insert((&it.group, it.cores, it.memory, it.gpus, it.price))
        });
        let count = |spec: &NodeSpec| {
            let room = board.axes.capacity(&Node::new(Name::default(), spec.clone().into(), &cluster.settings));
            ((lack * room.inverse()).0.into_iter().fold(1.0, f64::max).ceil() as u64).min(limits::NODES)
        };
        let mut all: Vec<_> = all.into_iter().map(|(name, spec)| (name, spec, count(spec))).collect();
        all.sort_by_key(|&(_, spec, count)| {
            (spec.price.map_or(u64::MAX, |price| price.0.saturating_mul(count)), count)
        });
        // One item may have outgrown the cheap ones.
        let largest = all.iter().copied().max_by_key(|(_, spec, _)| (spec.memory, spec.cores));
        all.truncate(if board.is_small() { KINDS_TRIED - 1 } else { 1 });
        all.extend(largest.filter(|largest| all.iter().all(|other| other.0 != largest.0)));
        all.into_iter().filter_map(|(name, _, count)| Some((Ware::like(cluster, name).ok()?, count))).collect()
    }

    fn with(&self, add: Command, steps: u64) -> Option<Plan> {
        let mut course = Course::new(self.cluster, self.watch);
        course.take([add]).ok()?;
        let larger = course.cluster().clone();
        course.join(self.reach(&mut self.board(&larger), steps)?);
        course.finish().ok()
    }

    pub(super) fn purchase(&self, steps: u64) -> Option<Purchase> {
        let mut board = self.board(self.cluster);
        self.resize(&mut board, steps);
        // A large cluster is not packed to the brim in the time that there is.
        let headroom = board.demand(true) * Load::all(if board.is_small() { 0.0 } else { 0.06 });
        let (wares, mut best) = (self.wares(&board, headroom.beyond(board.slack())), None::<Purchase>);
        let rank = |price: Option<Decimal>, count| (price.map_or(u64::MAX, |price| price.0), count);
        for (ware, least) in wares.iter().take_while(|_| !self.watch.cancelled()) {
            let tried = if board.is_small() { COUNTS_TRIED } else { 1 };
            let counts = (0..tried).map(|nth| least + ((1 << nth) / 2).max(nth.into()) * least.div_ceil(4));
            let mut counts = counts.take_while(|&count| {
                best.as_ref().is_none_or(|best| {
                    board.is_small() && rank(ware.price_of(count), count) < rank(best.price, best.count)
                })
            });
            let found = counts.find_map(|count| {
                // Too few to go round may be wanted in any of the zones.
                let turns = if count < ware.zones.len() as u64 && board.is_small() {
                    ware.zones.len().min(ZONES_TRIED)
                } else {
                    1
                };
                let zones = |first: usize| [&ware.zones[first..], &ware.zones[..first]].concat();
                (0..turns)
                    .find_map(|first| Some((count, self.with(ware.add(self.cluster, 0, count, &zones(first)), steps)?)))
            });
            if let Some((count, plan)) = found {
                best = Some(Purchase { like: ware.like.clone(), count, price: ware.price_of(count), steps, plan });
            }
        }
        best
    }
}
