//! The fix that adds the fewest nodes.
//!
//! Nodes of one kind are tried first. If no one kind is enough, nodes are added for one shortage
//! after another, since each may need another kind or zone.

use std::collections::BTreeSet;

use crate::engine::model::hostlist::{HostList, compress};
use crate::engine::model::limits;
use crate::engine::model::node::NodeOptions;
use crate::engine::model::shares::plan::PlanFault;
use crate::engine::model::shares::pool::Pool;
use crate::engine::model::shortage::{Candidates, OwnedAsk, Progress, Shortage};
use crate::engine::place::placer::Placer;
use crate::engine::place::rules::Concern;
use crate::engine::{CancelToken, Cluster, Command, Name, Refusal};
use crate::plan::fixes::search::{Candidate, FixSearch, shortage_of};
use crate::plan::fixes::single_move::move_growing_work;
use crate::plan::fixes::{MAX_STEPS, Remedy};
use crate::plan::purchase::{
    MachineOffer, Order, PurchaseSearch, max_new_nodes, suitable_offers, zones,
};
use crate::plan::search::CountRange;
use crate::plan::trial::trial_name;

/// The remedy that describes the `node add` commands among these steps. If there are none, the
/// steps are only moves.
pub(super) fn describe_purchase(cluster: &Cluster, steps: &[Command]) -> Remedy {
    let mut count = 0;
    let mut copied = BTreeSet::new();
    let mut new_zones = BTreeSet::new();
    for step in steps {
        let Command::AddNode { name, like, options, .. } = step else { continue };
        count += HostList::of_name(name).map_or(0, |list| list.count());
        let changes_only_zone =
            *options == NodeOptions { zone: options.zone.clone(), ..Default::default() };
        copied.insert(if changes_only_zone { like.clone() } else { None });
        if let Some(zone) = &options.zone
            && cluster.nodes.values().all(|node| node.spec.zone != *zone)
        {
            new_zones.insert(zone);
        }
    }
    if count == 0 {
        return Remedy::Move { bound: 1 };
    }
    let like = if copied.len() == 1 { copied.pop_first().flatten() } else { None };
    Remedy::AddNodes { count, like, further_zones: new_zones.len() as u64 }
}

/// The replicas and tasks that are already waiting. They get new room before the request does, so a
/// purchase may have to be for them too.
fn backlog(cluster: &Cluster) -> u64 {
    let replicas: u64 =
        cluster.incomplete_domains.iter().map(|&id| cluster.domains[id].missing()).sum();
    replicas + cluster.waiting_tasks()
}

/// Adds nodes to each of these zones. They copy a node of that zone if one is on offer, and
/// otherwise the cheapest.
fn add_to_each_zone(
    cluster: &Cluster,
    offers: &[MachineOffer],
    zones: &[Name],
) -> Option<Vec<Command>> {
    if zones.len() > MAX_STEPS {
        return None;
    }
    let count = (1 + backlog(cluster)).min(limits::NODES / (zones.len() as u64 + 1));
    let cheapest = offers.iter().min_by_key(|offer| offer.price_rank(1));
    let mut steps = Vec::new();
    for (earlier_zones, zone) in (0..).zip(zones) {
        let offer =
            offers.iter().find(|offer| offer.spec.zone.as_ref() == Some(zone)).or(cheapest)?;
        steps.push(offer.clone().in_zone(zone).add_command(
            cluster,
            earlier_zones * count,
            count,
            &[],
        ));
    }
    Some(steps)
}

/// Steps against one shortage: a move if the work can grow on another node, and otherwise surely
/// enough new nodes.
fn steps_for_shortage(
    cluster: &Cluster,
    shortage: &Shortage,
    cancel: &CancelToken,
) -> Option<Vec<Command>> {
    if matches!(shortage.scope, Candidates::Named(_)) || shortage.excess.is_some() {
        return None;
    }
    if let Some(steps) = move_growing_work(cluster, shortage, cancel) {
        return Some(steps);
    }
    let offers = suitable_offers(cluster, shortage.need.group(), Some(shortage));
    if let Some(zones) = zones::lacking_a_node(cluster, shortage) {
        return add_to_each_zone(cluster, &offers, &zones);
    }

    let offer = offers.first()?;
    let can_share_a_node = matches!(&shortage.need, OwnedAsk::Task(_, spec) if !spec.gang)
        && !shortage.placer().is_coupled();
    let per_node = if can_share_a_node {
        let placer = Placer::with_concerns(cluster, shortage.need.ask(), &[Concern::Machine]);
        placer.room(&offer.new_node(cluster)).count.max(1)
    } else {
        1
    };
    let Progress { wanted, fit } = shortage.progress;
    let count = (wanted - fit).div_ceil(per_node) + backlog(cluster);
    Some(vec![offer.add_command(cluster, 0, count.clamp(1, limits::NODES), &[])])
}

impl FixSearch<'_> {
    /// For a job that is over its share: the best offer, and the most nodes that could be needed to
    /// enlarge the share.
    fn offers_for_share(&self, group: &Name) -> Option<(Vec<MachineOffer>, u64)> {
        let cluster = self.cluster;
        let spec = match self.resolved {
            Command::Submit { options, .. } => cluster.job_spec(options).ok()?,
            Command::Job { name, .. } => cluster.jobs.named(name)?.spec.clone(),
            _ => return None,
        };
        let wanted = self.refusal.progress().map_or(1, |progress| progress.wanted);
        let shortage = Shortage::after_finding(
            cluster,
            OwnedAsk::Task(trial_name(0), spec),
            wanted,
            Vec::new(),
        );
        let offer = suitable_offers(cluster, group, Some(&shortage)).into_iter().next()?;

        // Other consumers may be given the new slots first.
        let group = &cluster.groups[group];
        let claimed: u64 = group
            .pool_allocation
            .rows
            .iter()
            .map(|row| row.declared_demand + row.figures.own)
            .sum();
        let slots_per_node = Pool::of(&offer.new_node(cluster)).size(group.spec.pool).max(1);
        Some((vec![offer], wanted + backlog(cluster) + claimed.div_ceil(slots_per_node)))
    }

    /// The offers that could lift the refusal, and the most nodes that could be needed.
    fn offers_for_refusal(&self) -> Option<(Vec<MachineOffer>, u64)> {
        let cluster = self.cluster;
        if let Some(shortage) = shortage_of(self.refusal)
            && shortage.scope == Candidates::Group
            && shortage.excess.is_none()
        {
            let displaced = match self.refusal {
                Refusal::CannotDrain { after, .. } => backlog(after),
                _ => 0,
            };
            let offers = suitable_offers(cluster, shortage.need.group(), Some(&shortage));
            return Some((offers, shortage.progress.wanted + displaced + backlog(cluster)));
        }
        match self.refusal {
            Refusal::OverShare { group, ceiling: None, .. } => self.offers_for_share(group),
            Refusal::Plan(PlanFault::OverPlanned { group, planned, .. }) => {
                Some((suitable_offers(cluster, group, None), *planned))
            }
            _ => None,
        }
    }

    /// The `node add` for the fewest nodes of one kind with which the request is accepted. Among
    /// equals, the cheapest kind is taken.
    fn add_one_kind(&self) -> Option<Vec<Command>> {
        let (offers, max) = self.offers_for_refusal()?;
        let counts = CountRange::between(1, max.min(max_new_nodes(self.cluster)).max(1));
        let search = PurchaseSearch::new(self.cluster, counts, self.cancel);
        let mut is_enough = |order: &Order| self.accepts(order.command.as_slice(), self.request);
        let orders =
            offers.iter().filter_map(|offer| Some((search.fewest(offer, &mut is_enough)?, offer)));
        let (best, _) = orders.min_by_key(|(order, offer)| (order.count, offer.price_rank(1)))?;
        Some(vec![best.command?])
    }

    /// Adds enough nodes for each shortage in turn, and then lowers the count of each `node add` as
    /// far as the request is still accepted.
    fn add_several_kinds(&self) -> Option<Vec<Command>> {
        let mut steps = self.step_by_step(MAX_STEPS, &mut |cluster, shortage| {
            steps_for_shortage(cluster, shortage, self.cancel)
        })?;
        for index in 0..steps.len() {
            let Command::AddNode { name, .. } = &steps[index] else { continue };
            let hosts = HostList::of_name(name).map(|list| list.expand()).unwrap_or_default();
            // The first names are kept, because later steps may refer to them.
            let with_count = |count: u64| {
                let mut fewer = steps.clone();
                if let Command::AddNode { name, .. } = &mut fewer[index] {
                    *name = compress(hosts[..count as usize].iter().map(|host| &**host))
                        .join(",")
                        .into();
                }
                fewer
            };
            let counts = CountRange::between(1, hosts.len() as u64);
            if let Some(count) = counts
                .smallest(self.cancel, &mut |count| self.accepts(&with_count(count), self.request))
            {
                steps = with_count(count);
            }
        }
        Some(steps)
    }

    pub(super) fn add_nodes(&self) -> Vec<Candidate> {
        let with_spare_host = self.keeping_spare_host().and_then(|search| search.add_one_kind());
        let search = self.afresh();
        let Some(steps) = with_spare_host
            .or_else(|| search.add_one_kind())
            .or_else(|| search.add_several_kinds())
        else {
            return Vec::new();
        };
        self.before_request(describe_purchase(self.cluster, &steps), Some(steps))
    }
}
