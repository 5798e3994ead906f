//! Adding the fewest nodes.

use std::collections::BTreeSet;

use crate::engine::diagnosis::{Need, Progress, Scope, Shortage};
use crate::engine::hostlist::HostList;
use crate::engine::node::NodeOptions;
use crate::engine::shares::{PlanFault, Pool};
use crate::engine::{Cluster, Command, Name, Refusal, limits};
use crate::plan::fixes::kinds::{Kind, kinds};
use crate::plan::fixes::make_room::move_grower;
use crate::plan::fixes::{Attempt, MOST_STEPS, Remedy, Trial, shortage_of, zones};
use crate::plan::search::{least, new_nodes, trial_name};

/// Describes an [`Remedy::AddNodes`] by the steps that were kept. If those add no node, they are
/// only moves.
pub(super) fn recount(cluster: &Cluster, remedy: Remedy, steps: &[Command]) -> Remedy {
    let Remedy::AddNodes { .. } = remedy else { return remedy };
    let (mut count, mut likes, mut further) = (0, Vec::new(), BTreeSet::new());
    for step in steps {
        if let Command::AddNode { name, like, options, .. } = step {
            count += HostList::of_name(name).map_or(0, |list| list.count());
            likes.push(like.clone().filter(|_| {
                *options == NodeOptions { zone: options.zone.clone(), ..Default::default() }
            }));
            further.extend(
                options
                    .zone
                    .iter()
                    .filter(|&zone| cluster.nodes.values().all(|node| node.spec.zone != *zone)),
            );
        }
    }
    likes.dedup();
    let like = if likes.len() == 1 { likes.remove(0) } else { None };
    if count == 0 {
        Remedy::Move { bound: 1 }
    } else {
        Remedy::AddNodes { count, like, further_zones: further.len() as u64 }
    }
}

/// `count` nodes in each zone, like one that is there already if that would do.
fn one_lot_a_zone(
    cluster: &Cluster,
    kinds: &[Kind],
    zones: &[Name],
    count: u64,
) -> Option<Vec<Command>> {
    let mut steps = Vec::new();
    for (nth, zone) in (0..).zip(zones) {
        let cheapest = kinds.iter().min_by_key(|kind| kind.price());
        let kind = kinds.iter().find(|kind| kind.spec.zone.as_ref() == Some(zone)).or(cheapest)?;
        let Kind { like, options, .. } = kind.clone().in_zone(zone);
        steps.push(Command::AddNode {
            name: new_nodes(cluster, nth * count, count),
            like,
            options,
            zones: Vec::new(),
        });
    }
    Some(steps)
}

impl Trial<'_> {
    /// The fewest of one kind with which the request is accepted.
    fn fewest(&self, kind: &Kind, most: u64) -> Option<Vec<Command>> {
        let most = most.min(limits::NODES - self.cluster.nodes.len() as u64).max(1);
        let count = least(1, most, self.cancel, |count| {
            self.accepts(&[kind.add(self.cluster, count)], self.request)
        })?;
        Some(vec![kind.add(self.cluster, count)])
    }

    /// Nodes for one shortage after another, which may need different kinds or zones.
    fn kind_by_kind(&self) -> Option<Vec<Command>> {
        self.step_by_step(|cluster, shortage: &Shortage| {
            if matches!(shortage.scope, Scope::Named(_)) || shortage.excess.is_some() {
                return None;
            }
            if let Some(steps) = move_grower(cluster, shortage, self.cancel) {
                return Some(steps);
            }
            let kinds = kinds(cluster, shortage.need.group(), Some(shortage));
            if let Some(zones) = zones::lacking(cluster, shortage) {
                let count = (1 + backlog(cluster)).min(limits::NODES / (zones.len() as u64 + 1));
                return one_lot_a_zone(cluster, &kinds, &zones, count)
                    .filter(|steps| steps.len() <= MOST_STEPS);
            }
            let (kind, Progress { wanted, fit }) = (kinds.first()?, shortage.progress);
            let shares_nodes = matches!(&shortage.need, Need::Task(_, spec) if !spec.gang)
                && !shortage.placer().is_coupled();
            let each = if shares_nodes { kind.room(cluster, &shortage.need).max(1) } else { 1 };
            // Work that was waiting already comes first for the new room.
            let count = (wanted - fit).div_ceil(each) + backlog(cluster);
            Some(vec![kind.add(cluster, count.clamp(1, limits::NODES))])
        })
        .map(|steps| self.trim(steps))
    }

    /// Lowers the count of each `node add` as far as the request is still accepted.
    fn trim(&self, mut steps: Vec<Command>) -> Vec<Command> {
        for at in 0..steps.len() {
            let Command::AddNode { name, like, options, .. } = steps[at].clone() else { continue };
            let hosts = HostList::of_name(&name).map(|list| list.expand()).unwrap_or_default();
            let with = |count: u64| {
                let name = crate::engine::hostlist::compress(
                    hosts[..count as usize].iter().map(|host| &**host),
                )
                .join(",")
                .into();
                [
                    &steps[..at],
                    &[Command::AddNode {
                        name,
                        like: like.clone(),
                        options: options.clone(),
                        zones: Vec::new(),
                    }],
                    &steps[at + 1..],
                ]
                .concat()
            };
            if let Some(count) = least(1, hosts.len() as u64, self.cancel, |count| {
                self.accepts(&with(count), self.request)
            }) {
                steps = with(count);
            }
        }
        steps
    }

    pub(super) fn add_nodes(&self) -> Vec<Attempt> {
        let (cluster, shortage) = (self.cluster, shortage_of(self.refusal));
        let job = match self.resolved {
            Command::Submit { options, .. } => cluster.job_spec(options).ok(),
            Command::Job { name, .. } => cluster.jobs.named(name).map(|job| job.spec.clone()),
            _ => None,
        };
        let wanted = self.refusal.progress().map_or(1, |progress| progress.wanted);
        let job = job.map(|spec| {
            Shortage::after(cluster, Need::Task(trial_name(0), spec), wanted, Vec::new())
        });
        let (kinds, most) = match (self.refusal, &shortage, &job) {
            (_, Some(shortage), _)
                if shortage.scope == Scope::Group && shortage.excess.is_none() =>
            {
                let displaced = if let Refusal::CannotDrain { after, .. } = self.refusal {
                    backlog(after)
                } else {
                    0
                };
                (
                    kinds(cluster, shortage.need.group(), Some(shortage)),
                    shortage.progress.wanted + displaced + backlog(cluster),
                )
            }
            (Refusal::OverShare { group, ceiling: None, .. }, _, Some(job)) => {
                let declared: u64 = cluster.groups[group]
                    .division
                    .rows
                    .iter()
                    .map(|row| row.declared_demand + row.figures.own)
                    .sum();
                let mut kinds = kinds(cluster, group, Some(job));
                kinds.truncate(1);
                let slots = kinds.first().map_or(1, |kind| {
                    Pool::of(&kind.empty(cluster)).size(cluster.groups[group].spec.pool).max(1)
                });
                (kinds, wanted + backlog(cluster) + declared.div_ceil(slots))
            }
            (Refusal::Plan(PlanFault::OverPlanned { group, planned, .. }), ..) => {
                (kinds(cluster, group, None), *planned)
            }
            _ => (Vec::new(), 0),
        };
        let mut ways: Vec<_> = kinds
            .iter()
            .filter_map(|kind| Some((self.fewest(kind, most)?, kind.price())))
            .collect();
        let remedy = |steps: &[Command]| {
            recount(cluster, Remedy::AddNodes { count: 0, like: None, further_zones: 0 }, steps)
        };
        ways.sort_by_key(|(steps, price)| {
            (if let Remedy::AddNodes { count, .. } = remedy(steps) { count } else { 0 }, *price)
        });
        ways.into_iter()
            .next()
            .map(|(steps, _)| steps)
            .or_else(|| self.kind_by_kind())
            .map(|steps| (remedy(&steps), steps, self.request.clone()))
            .into_iter()
            .collect()
    }
}

/// Replicas and tasks that are waiting for room.
fn backlog(cluster: &Cluster) -> u64 {
    cluster.incomplete.iter().map(|&id| cluster.domains[id].missing()).sum::<u64>()
        + cluster.waiting_tasks()
}
