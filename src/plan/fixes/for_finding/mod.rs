//! Finds fixes for a finding, such as a node that is nearly full.
//!
//! A fix has direct steps (`direct.rs`), or steps that add room (`room.rs`), or both. Each fix was
//! run on a copy of the cluster, and the finding was gone there.

mod direct;
mod measured;
mod room;

use std::cmp::Reverse;
use std::collections::HashSet;

use crate::engine::model::ask::WorkId;
use crate::engine::model::losses::Losses;
use crate::engine::model::table::NodeId;
use crate::engine::{CancelToken, Cluster, Command, Outcome};
use crate::plan::autoscalers::Ceilings;
use crate::plan::findings::{
    Finding, FindingKind, current_findings, findings, is_nearly_full, only_zone,
};
use crate::plan::fixes::cost::Cost;
use crate::plan::fixes::{Fix, MAX_FIXES, Remedy};
use crate::plan::rebalance::leaders::handovers;
use crate::plan::survive::is_confined_to_zone;
use crate::plan::use_findings::use_findings;
use crate::sort::StableSort;
use crate::usage::Meter;

/// In a larger cluster, failures are not drilled again to find a fix's new findings.
const MAX_NODES_TO_DRILL: usize = 300;

/// A fix for a finding, and its side effects.
pub struct FindingFix {
    pub fix: Fix,
    /// The findings that the cluster has after the fix and not before, the worst first.
    pub new_findings: Vec<Finding>,
}

/// The search for fixes to one finding.
struct FindingSearch<'a> {
    cluster: &'a Cluster,
    meter: &'a Meter,
    finding: &'a Finding,
    cancel: &'a CancelToken,
}

impl FindingSearch<'_> {
    /// Whether the finding is gone in this outcome. If that takes a drill, the drill's caveats are
    /// added to the outcome.
    fn is_resolved(&self, outcome: &mut Outcome) -> bool {
        let after = &outcome.cluster;
        let is_complete = |id| {
            after.has_work(id) && {
                let (running, wanted) = after.running_and_wanted(id);
                running >= wanted
            }
        };
        let mut drill = |nodes: &[NodeId]| {
            let failed = after.fail_nodes(nodes, &Default::default(), self.cancel).ok()?;
            outcome.unsure.extend(&failed.unsure);
            Some(Losses::between(after, &failed))
        };
        match self.finding {
            Finding::NotServing(id) | Finding::ShortOfReplicas(id) => is_complete(*id),
            Finding::Waiting(id) => is_complete(WorkId::Job(*id)),
            Finding::NoReadyPod(id) => {
                after.jobs.get(*id).is_none() || !after.has_no_ready_pod(*id)
            }
            Finding::CannotScale(ceiling) => {
                Ceilings::new(after, self.cancel).of(ceiling.job).is_none()
            }
            Finding::Overcommitted(id) => !after.overcommitted(&after.nodes[*id]),
            Finding::NearlyFull(id) => !is_nearly_full(after.nodes[*id].fullness()),
            Finding::NodeDown(id) | Finding::Cordoned(id) => after.nodes[*id].is_up(),
            Finding::NodeOutage(failure) => {
                drill(&failure.nodes).is_some_and(|losses| losses.down.is_empty())
            }
            Finding::NoSpare(failure) => {
                drill(&failure.nodes).is_some_and(|losses| losses.is_harmless())
            }
            Finding::ZoneOutage(failure) => {
                // The fix may have added nodes to the zone.
                let is_in_zone =
                    |&id: &NodeId| after.nodes[id].spec.zone.as_ref() == Some(&failure.name);
                let zone: Vec<_> = after.nodes.ids().filter(is_in_zone).collect();
                let is_by_design = |&id: &WorkId| is_confined_to_zone(after, id, &failure.name);
                drill(&zone).is_some_and(|losses| losses.down.iter().all(is_by_design))
            }
            Finding::CannotWake(id) => {
                after.domains[*id].is_active() || after.admit_domain(&after.domains[*id]).is_ok()
            }
            Finding::OneZone(id) => only_zone(after, &after.domains[*id]).is_none(),
            Finding::QuotaExceeded(name) => {
                after.quotas_over_cap().all(|quota| quota.name != *name)
            }
            Finding::DeadSlots(group) => after.groups[group].slots_without_cores() == 0,
            Finding::UnevenLeaders(_) => handovers(after, self.cancel).is_empty(),
            Finding::Use(finding) => measured::is_resolved(after, self.meter, finding),
        }
    }

    /// The commands as a fix, if they end the finding, leave protected work alone, and leave no
    /// more domains incomplete or nodes overcommitted.
    fn verify(&self, commands: Vec<Command>) -> Option<Fix> {
        let before = self.cluster;
        let mut outcome = before.apply_all(&commands, self.cancel).ok()?;
        let after = &outcome.cluster;
        let is_worse = after.incomplete_domains.len() > before.incomplete_domains.len()
            || after.totals.overcommitted > before.totals.overcommitted
            || outcome.is_undone_by_autoscaler();
        let disturbs_protected =
            outcome.disturbed().any(|id| before.has_work(id) && before.ask(id).is_protected());
        if commands.iter().any(|step| matches!(step, Command::Evict { .. })) {
            outcome.unsure.extend(&before.order_caveat_of_commands(&commands, self.cancel));
        }
        if is_worse || disturbs_protected || !self.is_resolved(&mut outcome) {
            return None;
        }
        let cost = Cost::of(before, &commands, &outcome);
        Some(Fix { remedy: Remedy::ResolveFinding, commands, outcome, cost })
    }

    /// The fix that has only these steps that add room, if they are enough. Otherwise, the one with
    /// the direct steps after them.
    fn with_room(&self, room: &[Command]) -> Option<Fix> {
        if !room.is_empty()
            && let Some(fix) = self.verify(room.to_vec())
        {
            return Some(fix);
        }
        let roomier = self.cluster.apply_all(room, self.cancel).ok()?.cluster;
        self.verify(
            [room, &direct::steps(&roomier, self.meter, self.finding, self.cancel)?].concat(),
        )
    }
}

/// The findings of a cluster, without the drills if it is large.
fn affordable_findings(cluster: &Cluster, meter: &Meter, cancel: &CancelToken) -> Vec<Finding> {
    if cluster.nodes.len() <= MAX_NODES_TO_DRILL {
        findings(cluster, meter, cancel).unwrap_or_default()
    } else {
        let mut all = [current_findings(cluster), use_findings(cluster, meter)].concat();
        all.stable_sort_by_key(Finding::kind);
        all
    }
}

/// Up to five fixes. The least harmful come first, then those with no serious new finding, and then
/// those that add fewest nodes.
pub fn fixes_for_finding(
    cluster: &Cluster,
    meter: &Meter,
    finding: &Finding,
    cancel: &CancelToken,
) -> Vec<FindingFix> {
    let search = FindingSearch { cluster, meter, finding, cancel };
    let mut found: Vec<_> = search.with_room(&[]).into_iter().collect();
    found.extend(search.fixes_that_add_room());
    found.stable_sort_by_key(|fix| fix.commands.len());

    let old_findings: HashSet<_> = affordable_findings(cluster, meter, cancel)
        .iter()
        .map(|old| (old.name(cluster).clone(), old.kind()))
        .collect();
    let mut kept: Vec<FindingFix> = Vec::new();
    for fix in found {
        // A fix that has all the steps of a shorter one is not another way.
        let is_part_of_fix = |shorter: &FindingFix| {
            shorter.fix.commands.iter().all(|step| fix.commands.contains(step))
        };
        if kept.iter().any(is_part_of_fix) {
            continue;
        }
        let after = &fix.outcome.cluster;
        let mut new_findings = affordable_findings(after, meter, cancel);
        new_findings.retain(|new| {
            // An overcommitted node that becomes only nearly full, for example, is nothing new.
            let is_milder_form =
                new.name(after) == finding.name(cluster) && new.kind() > finding.kind();
            !is_milder_form && !old_findings.contains(&(new.name(after).clone(), new.kind()))
        });
        kept.push(FindingFix { fix, new_findings });
    }
    kept.stable_sort_by_key(|FindingFix { fix, new_findings }| {
        let worst_serious =
            new_findings.first().map(Finding::kind).filter(|&kind| kind < FindingKind::NearlyFull);
        (fix.cost.harm(), worst_serious.map(Reverse), fix.outcome.cluster.nodes.len())
    });
    kept.truncate(MAX_FIXES);
    kept
}
