//! The script is run on a cluster with plenty of each kind. What it adds is then packed into as few
//! of those as will do, and its commands are pinned to that packing.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::place::WorkId;
use crate::engine::table::NodeId;
use crate::engine::units::{Decimal, narrow};
use crate::engine::{CancelToken, Cluster, Command, Name, limits};
use crate::plan::grow::{Need, enough};
use crate::plan::mix::Lot;
use crate::plan::purchase::{Obstacle, Ware};
use crate::plan::safety::Safety;
use crate::plan::search::pending::missing;
use crate::plan::search::{Board, Course, LEAST_EFFORT, Offer, Role, least};

/// With no more nodes than this in a purchase that the engine had to enlarge, each is tried
/// without.
const MOST_TRIMMED: usize = 24;

/// A node that could be bought: which ware, and its id where there is plenty.
type Stock = BTreeMap<NodeId, usize>;
/// Where each coming replica or task goes, by the name of its domain or job.
type Pins = BTreeMap<(bool, Name), Vec<NodeId>>;

pub(super) struct Buyer<'a> {
    pub cluster: &'a Cluster,
    pub script: &'a [Command],
    pub wares: &'a [Ware],
    pub by_price: bool,
    pub safety: &'a Safety<'a>,
    pub cancel: &'a CancelToken,
}

/// A purchase that was seen to work.
pub(super) struct Basket<'a> {
    /// It adds the nodes, and runs the script.
    pub course: Course<'a>,
    pub lots: Vec<Lot>,
    /// The price, or else the count.
    pub paid: Decimal,
}

/// The cluster after the script, with plenty of nodes.
struct Plenty {
    cluster: Cluster,
    stock: Stock,
}

impl<'a> Buyer<'a> {
    pub fn price(&self, ware: usize) -> u64 {
        self.wares[ware].spec.price.filter(|_| self.by_price).unwrap_or(Decimal::ONE).0
    }

    fn total(&self, stock: &Stock) -> u128 {
        stock.values().map(|&ware| u128::from(self.price(ware))).sum()
    }

    /// Tasks that the script has left waiting.
    fn left_waiting(&self, after: &Cluster) -> u64 {
        let was = |name| self.cluster.jobs.named(name).map_or(0, |job| job.waiting());
        let jobs = after.jobs.values().filter(|job| !job.spec.hold);
        jobs.map(|job| job.waiting().saturating_sub(was(&job.name))).sum()
    }

    fn with(&self, counts: &[u64]) -> Result<Plenty, Obstacle> {
        let (mut course, mut stock) = (Course::new(self.cluster, self.cancel), Stock::new());
        let take = |course: &mut Course<'_>, command: Command| {
            course
                .take([command.clone()])
                .map_err(|refusal| Obstacle::Refused(command.into(), refusal.into()))
        };
        for (at, (ware, &count)) in self.wares.iter().zip(counts).enumerate() {
            take(&mut course, ware.add(self.cluster, stock.len() as u64, count, &ware.zones))?;
            let added = course.cluster().nodes.ids().skip(self.cluster.nodes.len() + stock.len());
            stock.extend(added.map(|id| (id, at)).collect::<Vec<_>>());
        }
        self.script.iter().try_for_each(|command| take(&mut course, command.clone()))?;
        stock.retain(|&id, _| course.cluster().nodes.get(id).is_some());
        Ok(Plenty { cluster: course.outcome.cluster, stock })
    }

    /// As much of each kind as the engine needs to run the script, and then as much as could take
    /// all of it alone.
    fn plenty(&self) -> Result<Plenty, Obstacle> {
        let most = enough(self.cluster, self.script)
            .min((limits::NODES - self.cluster.nodes.len() as u64) / self.wares.len() as u64);
        let (mut count, mut last_waiting) = (4.min(most).max(1), u64::MAX);
        let pending = self.safety.placeable();
        let plenty = loop {
            let plenty = self.with(&vec![count; self.wares.len()]);
            let left_pending = |after| pending.iter().map(|&id| missing(after, id)).sum::<u64>();
            let waiting = plenty
                .as_ref()
                .map(|it| self.left_waiting(&it.cluster) + left_pending(&it.cluster))
                .ok();
            // What still waits after more nodes have changed nothing waits for something else.
            if waiting.is_some_and(|it| it == 0 || it == last_waiting)
                || count >= most
                || self.cancel.is_cancelled()
            {
                break plenty?;
            }
            (count, last_waiting) = ((2 * count).min(most), waiting.unwrap_or(u64::MAX));
        };
        let board = self.board(&plenty.cluster);
        let (demand, spare) = (board.demand(true), board.widest() as u64 + 2);
        let alone = |ware: usize| {
            let bin = plenty
                .stock
                .iter()
                .find(|&(_, &it)| it == ware)
                .and_then(|(&id, _)| board.bin_of(id));
            let nodes = bin.map_or(0.0, |bin| {
                (demand * board.bins[bin].room.inverse()).0.into_iter().fold(0.0, f64::max)
            });
            let margin = if self.safety.target.is_on() { 2 } else { 1 };
            (margin * ((1.5 * nodes) as u64).min(board.items.len() as u64) + spare * margin)
                .clamp(count, most.max(count))
        };
        Ok(self.with(&(0..self.wares.len()).map(alone).collect::<Vec<_>>()).unwrap_or(plenty))
    }

    fn board<'b>(&'b self, after: &'b Cluster) -> Board<'b> {
        let role = |resident, id, _| match self.cluster.has_work(id)
            && self.cluster.has_resident(resident)
        {
            false if !after.ask(id).ends_with_node() => Role::Free,
            _ => Role::Fixed,
        };
        let mut board = Board::new(after, None, None, &role, self.cancel);
        board.bins.iter_mut().for_each(|bin| bin.takes = after.nodes[bin.node].is_up());
        board.tolerate(|_| true);
        board
    }

    /// The nodes to buy, where the work goes, and the bound.
    fn pack(&self, plenty: &Plenty) -> (Stock, Pins, f64) {
        let mut board = self.board(&plenty.cluster);
        let offer = |(&id, &ware)| {
            Some(Offer {
                bin: board.bin_of(id)?,
                price: self.price(ware) as f64,
                is_unlimited: true,
            })
        };
        // The last go first, which leaves the zones even.
        let offers: Vec<_> = plenty.stock.iter().rev().filter_map(offer).collect();
        let (cover, effort) = (board.cover(&offers, false), board.effort().max(LEAST_EFFORT));
        let (mut least, mut order) = (cover.least_price(), board.dearest_first(&offers, &cover));
        let patterns = board.patterns(&offers);
        if let Some(patterns) = &patterns {
            // Those go first that are furthest beyond what the linear programme would buy.
            let excess = |offer: &Offer| {
                patterns
                    .wanted
                    .get(&offer.bin)
                    .map_or(0.0, |&(bought, nth)| nth as f64 / (bought + 0.5))
            };
            order.sort_by(|a, b| excess(b).total_cmp(&excess(a)));
            least = least.max(patterns.least_price);
        }
        board.close_in_turn(&order, effort / 3);
        board.trade(&offers, least, effort);
        let (mut stock, mut pins) = (plenty.stock.clone(), Pins::new());
        stock.retain(|&id, _| board.bin_of(id).is_some_and(|bin| board.bins[bin].is_open));
        for (item, id) in
            board.items.iter().filter_map(|item| Some((item, board.works[item.work].id?)))
        {
            let key = (matches!(id, WorkId::Job(_)), plenty.cluster.work_name(id).clone());
            pins.entry(key).or_default().push(board.bins[item.at].node);
        }
        // What was waiting already takes new room, but a purchase need not be for all of it.
        let has_backlog = board.discount(|id| {
            self.cluster.has_work(id) && self.cluster.strength(id).0 < self.cluster.strength(id).1
        });
        let patterns = if has_backlog { board.patterns(&offers) } else { patterns };
        (
            stock,
            pins,
            board
                .cover(&offers, self.safety.needs_spare_node())
                .least_price()
                .max(patterns.map_or(0.0, |it| it.least_price)),
        )
    }

    /// Adds the nodes, with one command for each kind, and gives their names. `evenly` deals them
    /// out to the zones anew.
    fn buy(
        &self,
        course: &mut Course<'_>,
        plenty: &Plenty,
        stock: &Stock,
        evenly: bool,
    ) -> Option<BTreeMap<NodeId, Name>> {
        let mut names = BTreeMap::new();
        for (at, ware) in self.wares.iter().enumerate() {
            let ids: Vec<_> =
                stock.iter().filter(|&(_, &it)| it == at).map(|(&id, _)| id).collect();
            let mut zones: Vec<_> =
                ids.iter().filter_map(|&id| plenty.cluster.nodes[id].spec.zone.clone()).collect();
            if evenly {
                zones = ware.zones.clone();
                zones.rotate_left(names.len() % ware.zones.len().max(1));
            }
            let period = (1..zones.len())
                .find(|&period| zones.iter().skip(period).zip(&zones).all(|(a, b)| a == b));
            zones.truncate(period.unwrap_or(zones.len()));
            if !ids.is_empty() {
                course
                    .take([ware.add(self.cluster, names.len() as u64, ids.len() as u64, &zones)])
                    .ok()?;
                let added =
                    course.cluster().nodes.values().skip(self.cluster.nodes.len() + names.len());
                names.extend(
                    ids.into_iter().zip(added.map(|node| node.name.clone())).collect::<Vec<_>>(),
                );
            }
        }
        Some(names)
    }

    fn pinned(
        command: &Command,
        cluster: &Cluster,
        pins: &Pins,
        name_of: impl Fn(&NodeId) -> Option<Name>,
    ) -> Option<Command> {
        let hosts = |is_job, name: &Name| {
            pins.get(&(is_job, name.clone()))?.iter().map(&name_of).collect::<Option<Vec<_>>>()
        };
        let mut command = command.clone();
        match &mut command {
            Command::Create { name, options } if options.nodes.is_none() => {
                // The first is the leader's.
                let mut hosts = hosts(false, name)?;
                hosts.sort_by_key(|host| cluster.nodes.named(host).map(|node| node.ledger.leaders));
                options.nodes = Some(hosts);
            }
            Command::Submit { name, options, .. } if options.nodes.is_none() => {
                let mut counts = BTreeMap::<_, u64>::new();
                hosts(true, name)?
                    .into_iter()
                    .for_each(|host| *counts.entry(host).or_default() += 1);
                options.nodes = Some(counts.into_iter().collect());
            }
            _ => return None,
        }
        Some(command)
    }

    fn replay(
        &self,
        plenty: &Plenty,
        stock: &Stock,
        pins: &Pins,
        evenly: bool,
    ) -> Option<Course<'a>> {
        let mut course = Course::new(self.cluster, self.cancel);
        let names = self.buy(&mut course, plenty, stock, evenly)?;
        let name_of = |id: &NodeId| match plenty.stock.contains_key(id) {
            true => names.get(id).cloned(),
            false => Some(plenty.cluster.nodes[*id].name.clone()),
        };
        for command in self.script {
            let pinned = Self::pinned(command, course.cluster(), pins, name_of);
            if pinned.is_none_or(|pinned| course.take([pinned]).is_err()) {
                course.take([command.clone()]).ok()?;
            }
        }
        let runs_all = self.left_waiting(course.cluster()) <= self.left_waiting(&plenty.cluster);
        (runs_all && self.safety.holds(course.cluster())).then_some(course)
    }

    fn check(&self, plenty: &Plenty, stock: &Stock, pins: &Pins) -> Option<Course<'a>> {
        let has_zones = self.wares.iter().any(|ware| ware.zones.len() > 1);
        let evenly = has_zones.then(|| self.replay(plenty, stock, pins, true)).flatten();
        evenly.or_else(|| self.replay(plenty, stock, pins, false))
    }

    /// For a packing that the engine or the margin does not bear out: the cheapest way to add to
    /// it, or to do without.
    fn enlarge(&self, plenty: &Plenty, packed: &Stock, pins: &Pins) -> Option<(Stock, Course<'a>)> {
        let (none, mut found) = (Pins::new(), Vec::new());
        if let Some(course) = self.check(plenty, &Stock::new(), &none) {
            return Some((Stock::new(), course));
        }
        for ware in 0..self.wares.len() {
            for (start, pins) in [(packed, pins), (&Stock::new(), &none)] {
                let more: Vec<_> = plenty
                    .stock
                    .iter()
                    .filter(|&(id, &it)| it == ware && !start.contains_key(id))
                    .collect();
                least(1, more.len() as u64, self.cancel, |count| {
                    let stock = start
                        .iter()
                        .chain(more.iter().take(count as usize).copied())
                        .map(|(&id, &it)| (id, it))
                        .collect();
                    self.check(plenty, &stock, pins)
                        .map(|course| found.push((stock, course)))
                        .is_some()
                });
            }
        }
        let all = || Some((plenty.stock.clone(), self.check(plenty, &plenty.stock, &none)?));
        found
            .into_iter()
            .min_by_key(|(stock, _)| self.total(stock))
            .or_else(all)
            .map(|found| self.trim(plenty, pins, found))
    }

    /// Does without each kind, and then each node, that is not needed.
    fn trim(
        &self,
        plenty: &Plenty,
        pins: &Pins,
        (mut stock, mut course): (Stock, Course<'a>),
    ) -> (Stock, Course<'a>) {
        let mut dearest: Vec<_> =
            stock.clone().into_iter().filter(|_| stock.len() <= MOST_TRIMMED).collect();
        dearest.sort_by_key(|&(id, ware)| std::cmp::Reverse((self.price(ware), id)));
        let kinds = (0..self.wares.len()).map(|ware| (None, ware));
        for (id, ware) in kinds.chain(dearest.into_iter().map(|(id, ware)| (Some(id), ware))) {
            let mut fewer = stock.clone();
            fewer.retain(|&other, &mut its| its != ware || id.is_some_and(|id| id != other));
            if let Some(better) =
                (fewer.len() < stock.len()).then(|| self.check(plenty, &fewer, pins)).flatten()
            {
                (stock, course) = (fewer, better);
            }
        }
        (stock, course)
    }

    fn lot(&self, ware: usize, count: u64) -> Lot {
        Lot { like: self.wares[ware].like.clone(), count, price: self.wares[ware].price_of(count) }
    }

    /// The cheapest purchase that is found, and the bound.
    pub fn run(&self) -> Result<(Basket<'a>, Decimal), Obstacle> {
        let plenty = self.plenty()?;
        let (stock, mut pins, bound) = self.pack(&plenty);
        pins.retain(|_, _| !self.cluster.system().chooses_nodes());
        let mut packed = self.check(&plenty, &stock, &pins).map(|course| (stock.clone(), course));
        if self.cluster.has_backlog() {
            // What was waiting already was packed too, but not all of it need be bought for.
            packed = packed.map(|found| self.trim(&plenty, &pins, found));
        }
        let Some((stock, course)) = packed.or_else(|| self.enlarge(&plenty, &stock, &pins)) else {
            let breach = self.safety.breach(&plenty.cluster).ok().flatten();
            return Err(breach.map_or(Obstacle::Unknown, Obstacle::Unsafe));
        };
        let count = |ware: usize| stock.values().filter(|&&it| it == ware).count() as u64;
        let lots = stock
            .values()
            .copied()
            .collect::<BTreeSet<_>>()
            .into_iter()
            .map(|it| self.lot(it, count(it)));
        Ok((
            Basket { course, lots: lots.collect(), paid: Decimal(narrow(self.total(&stock))) },
            Decimal(bound as u64),
        ))
    }

    /// What plain `grow` would buy of the first ware, if that costs less and runs as much.
    pub fn without_pins(&self, to_beat: &Basket<'_>) -> Option<Basket<'a>> {
        let &Self { cluster, script, safety, cancel, .. } = self;
        let most = to_beat.paid.0.checked_sub(1)?.checked_div(self.price(0)).unwrap_or(u64::MAX);
        let need = Need { cluster, script, safety, cancel };
        let (count, add) = need.fewest(&self.wares[0], most.min(enough(cluster, script))).ok()?;
        let mut course = Course::new(cluster, cancel);
        course.take(add.into_iter().chain(script.iter().cloned())).ok()?;
        let runs_as_much =
            self.left_waiting(course.cluster()) <= self.left_waiting(to_beat.course.cluster());
        let lots = (count > 0).then(|| self.lot(0, count)).into_iter().collect();
        runs_as_much.then(|| Basket { course, lots, paid: Decimal(self.price(0) * count) })
    }
}
