//! Ways to end a finding: its direct steps, more room, or both. Each was run on a copy, where the
//! finding was gone.

mod direct;

use std::cmp::Reverse;
use std::collections::HashSet;

use crate::engine::command::{DomainVerb, JobEdit, NodeVerb};
use crate::engine::losses::Losses;
use crate::engine::node::{NodeOptions, NodeState};
use crate::engine::place::WorkId;
use crate::engine::settings::Spec;
use crate::engine::table::NodeId;
use crate::engine::{CancelToken, Cluster, Command, Name, Outcome};
use crate::plan::findings::{
    Finding, FindingKind, current_findings, findings, is_nearly_full, only_zone,
};
use crate::plan::fixes::{Cost, Fix, MOST_FIXES, Remedy, fixes};
use crate::plan::rebalance::leaders::handovers;
use crate::plan::search::{least, new_nodes};

const MOST_REOPENED: usize = 3;
const MOST_NODES_TO_DRILL: usize = 300;
const MOST_NEW_NODES: u64 = 64;

struct Search<'a> {
    cluster: &'a Cluster,
    finding: &'a Finding,
    cancel: &'a CancelToken,
}

impl Search<'_> {
    /// Also adds to the outcome what it rests on that a failure is survived.
    fn is_cured(&self, outcome: &mut Outcome) -> bool {
        let after = &outcome.cluster.clone();
        let is_whole = |id| after.has_work(id) && after.strength(id).0 >= after.strength(id).1;
        let mut lose = |nodes: &[NodeId]| {
            let lost = after.fail_nodes(nodes, &Default::default(), self.cancel).ok()?;
            outcome.unsure.extend(&lost.unsure);
            Some(Losses::between(after, &lost))
        };
        match *self.finding {
            Finding::NotServing(id) | Finding::ShortOfReplicas(id) => is_whole(id),
            Finding::Waiting(id) => is_whole(WorkId::Job(id)),
            Finding::Overcommitted(id) => !after.overcommitted(&after.nodes[id]),
            Finding::NearlyFull(id) => !is_nearly_full(after.nodes[id].fullness()),
            Finding::NodeDown(id) | Finding::Cordoned(id) => after.nodes[id].is_up(),
            Finding::NodeOutage(ref failure) => {
                lose(&failure.nodes).is_some_and(|losses| losses.down.is_empty())
            }
            Finding::NoSpare(ref failure) => {
                lose(&failure.nodes).is_some_and(|losses| losses.is_harmless())
            }
            Finding::ZoneOutage(ref failure) => {
                let zone = after
                    .nodes
                    .iter()
                    .filter(|(_, node)| node.spec.zone.as_ref() == Some(&failure.name));
                lose(&zone.map(|(id, _)| id).collect::<Vec<_>>())
                    .is_some_and(|losses| losses.down.is_empty())
            }
            Finding::CannotWake(id) => {
                after.domains[id].is_active() || after.admit(&after.domains[id]).is_ok()
            }
            Finding::OneZone(id) => only_zone(after, &after.domains[id]).is_none(),
            Finding::QuotaExceeded(ref name) => {
                after.passed_quotas().all(|quota| quota.name != *name)
            }
            Finding::DeadSlots(ref group) => after.groups[group].dead_slots() == 0,
            Finding::UnevenLeaders(_) => handovers(after, self.cancel).is_empty(),
        }
    }

    fn check(&self, commands: Vec<Command>) -> Option<Fix> {
        let (before, mut outcome) =
            (self.cluster, self.cluster.apply_all(&commands, self.cancel).ok()?);
        let after = &outcome.cluster;
        let is_no_worse = after.incomplete.len() <= before.incomplete.len()
            && after.totals.overcommitted <= before.totals.overcommitted;
        let spares_protected =
            outcome.disturbed().all(|id| !before.has_work(id) || !before.ask(id).is_protected());
        let cost = Cost::of(before, &commands, &outcome);
        if commands.iter().any(|step| matches!(step, Command::Evict { .. })) {
            outcome.unsure.extend(&before.doubt_order(&commands, self.cancel));
        }
        (is_no_worse && spares_protected && self.is_cured(&mut outcome)).then_some(Fix {
            remedy: Remedy::ResolveFinding,
            commands,
            outcome,
            cost,
        })
    }

    /// `room` alone if that is enough, or else with the direct steps after it.
    fn attempt(&self, room: Vec<Command>) -> Option<Fix> {
        (!room.is_empty()).then(|| self.check(room.clone())).flatten().or_else(|| {
            let roomy = self.cluster.apply_all(&room, self.cancel).ok()?.cluster;
            self.check([room, direct::steps(&roomy, self.finding, self.cancel)?].concat())
        })
    }

    /// The work that lacks room now.
    fn work(&self) -> Option<WorkId> {
        match *self.finding {
            Finding::NotServing(id) | Finding::ShortOfReplicas(id) => Some(id),
            Finding::Waiting(id) => Some(WorkId::Job(id)),
            Finding::CannotWake(id) => Some(WorkId::Domain(id)),
            _ => None,
        }
    }

    /// A node of the kind that there are too few of. `None` if more room would not help.
    fn model(&self) -> Option<NodeId> {
        let cluster = self.cluster;
        match self.finding {
            Finding::Overcommitted(id) | Finding::NearlyFull(id) => Some(*id),
            Finding::NodeOutage(failure)
            | Finding::ZoneOutage(failure)
            | Finding::NoSpare(failure) => cluster
                .hosts(failure.losses.hurt().next()?)
                .into_iter()
                .find(|host| failure.nodes.contains(host)),
            _ => {
                let id = self.work()?;
                let any = || cluster.nodes_of(cluster.ask(id).group).next().map(|(id, _)| id);
                cluster.hosts(id).first().copied().or_else(any)
            }
        }
    }

    /// For the loss of a zone: the first other one, or a new one.
    fn other_zone(&self, group: &Name) -> Option<Name> {
        let Finding::ZoneOutage(failure) = self.finding else { return None };
        let mut zones = self.cluster.nodes_of(group).filter_map(|(_, node)| node.spec.zone.clone());
        Some(
            zones
                .find(|zone| *zone != failure.name)
                .unwrap_or_else(|| format!("{}-2", failure.name).into()),
        )
    }

    fn reopening(&self, group: &Name) -> Vec<Fix> {
        let closed =
            self.cluster.nodes_of(group).filter(|(_, node)| !node.is_up() && !node.spec.protected);
        let verb =
            |state| if state == NodeState::Down { NodeVerb::Recover } else { NodeVerb::Uncordon };
        let steps = closed
            .take(MOST_REOPENED)
            .map(|(_, node)| vec![Command::node(verb(node.spec.state), &node.name)]);
        steps.filter_map(|room| self.attempt(room)).collect()
    }

    fn buying(&self, like: NodeId) -> Option<Fix> {
        let (node, mut found) = (&self.cluster.nodes[like], None);
        let options =
            NodeOptions { zone: self.other_zone(&node.spec.group).map(Some), ..Default::default() };
        least(1, MOST_NEW_NODES, self.cancel, |count| {
            let add = Command::AddNode {
                name: new_nodes(self.cluster, 0, count),
                like: Some(node.name.clone()),
                options: options.clone(),
                zones: Vec::new(),
            };
            self.attempt(vec![add]).map(|fix| found = Some(fix)).is_some()
        });
        found
    }

    /// Asks afresh for what the work lacks, on a copy, and borrows the steps that would let that
    /// request through.
    fn borrowed_from_fixes(&self, id: WorkId) -> Option<Vec<Fix>> {
        let (cluster, name, (has, wants)) =
            (self.cluster, self.cluster.work_name(id), self.cluster.strength(id));
        let (give_up, request) = match id {
            WorkId::Job(_) if has > 0 => (
                Some(cluster.rescale_command(id, has)),
                cluster.job_command(name, JobEdit::Rescale(wants), Some(false)),
            ),
            WorkId::Job(job) => {
                let options = cluster.jobs[job].spec.options();
                (
                    Some(Command::Finish { name: name.clone(), count: None }),
                    Command::Submit { name: name.clone(), options, queue: Some(false) },
                )
            }
            WorkId::Domain(_) if has > 0 => {
                (Some(cluster.rescale_command(id, has)), cluster.rescale_command(id, wants))
            }
            WorkId::Domain(domain) => (
                cluster.domains[domain]
                    .is_active()
                    .then(|| Command::domain(DomainVerb::Idle, name)),
                Command::domain(DomainVerb::Wake, name),
            ),
        };
        let copy = cluster.apply_all(&give_up, self.cancel).ok()?.cluster;
        let refusal = copy.apply(&request, self.cancel).err()?;
        let steps =
            |mut fix: Fix| fix.commands.pop().filter(|last| *last == request).map(|_| fix.commands);
        Some(
            fixes(&copy, &request, &refusal, self.cancel)
                .into_iter()
                .filter_map(steps)
                .filter_map(|steps| self.check(steps))
                .collect(),
        )
    }
}

pub struct FindingFix {
    pub fix: Fix,
    /// The findings that it brings, in the cluster that it leads to. Only in a small cluster are
    /// losses tried again.
    pub new_findings: Vec<Finding>,
}

/// Up to five: the least harmful first, then those that bring nothing new, then those that need no
/// new node.
pub fn fixes_for_finding(
    cluster: &Cluster,
    finding: &Finding,
    cancel: &CancelToken,
) -> Vec<FindingFix> {
    let search = Search { cluster, finding, cancel };
    let mut found: Vec<_> = search.attempt(Vec::new()).into_iter().collect();
    if let Some(model) = search.model() {
        found.extend(search.reopening(&cluster.nodes[model].spec.group));
        found.extend(search.buying(model));
    }
    found.extend(search.work().and_then(|id| search.borrowed_from_fixes(id)).unwrap_or_default());
    found.sort_by_key(|fix| fix.commands.len());
    let all = |cluster: &Cluster| match cluster.nodes.len() {
        ..=MOST_NODES_TO_DRILL => findings(cluster, cancel).unwrap_or_default(),
        _ => current_findings(cluster),
    };
    let known: HashSet<_> =
        all(cluster).iter().map(|old| (old.name(cluster).clone(), old.kind())).collect();
    let mut kept: Vec<FindingFix> = Vec::new();
    for fix in found {
        // What has all the steps of another, and more, is no other way.
        if !kept
            .iter()
            .any(|other| other.fix.commands.iter().all(|step| fix.commands.contains(step)))
        {
            let (after, mut new_findings) = (&fix.outcome.cluster, all(&fix.outcome.cluster));
            let was_worse = |new: &Finding| {
                new.name(after) == finding.name(cluster) && new.kind() > finding.kind()
            };
            new_findings.retain(|new| {
                !known.contains(&(new.name(after).clone(), new.kind())) && !was_worse(new)
            });
            kept.push(FindingFix { fix, new_findings });
        }
    }
    kept.sort_by_key(|FindingFix { fix, new_findings }| {
        let worst = new_findings
            .first()
            .map(Finding::kind)
            .filter(|&trouble| trouble < FindingKind::NearlyFull);
        (fix.cost.harm(), worst.map(Reverse), fix.outcome.cluster.nodes.len())
    });
    kept.truncate(MOST_FIXES);
    kept
}
