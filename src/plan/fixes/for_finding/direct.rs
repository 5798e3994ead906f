//! The steps that act on a finding directly, such as moving work off a full node. They use only the
//! room that the cluster has.

use std::cmp::Reverse;

use crate::engine::model::ask::WorkId;
use crate::engine::model::domain::{DomainOptions, Spread};
use crate::engine::model::ledger::Amounts;
use crate::engine::model::node::Node;
use crate::engine::model::table::{DomainId, NodeId};
use crate::engine::model::units::Fraction;
use crate::engine::place::placer::Placer;
use crate::engine::{CancelToken, Cluster, Command};
use crate::plan::findings::{Finding, is_nearly_full};
use crate::plan::fixes::MAX_STEPS;
use crate::plan::fixes::for_finding::measured;
use crate::plan::fixes::limits::raise_cap;
use crate::plan::fixes::reopen::reopen_command;
use crate::plan::fixes::search::count_steps;
use crate::plan::rebalance::leaders::promotions;
use crate::plan::search::{DraftPlan, Mobility, Move, commands_for};
use crate::plan::survive::Failure;
use crate::sort::StableSort;
use crate::usage::Meter;

/// The node that would be least full with one more replica or task of this work, among those that
/// `may_take` allows. `may_take` is given each node and that fullness.
pub(super) fn emptiest_node(
    cluster: &Cluster,
    work: WorkId,
    may_take: &dyn Fn(NodeId, Fraction) -> bool,
) -> Option<NodeId> {
    let placer = Placer::new(cluster, cluster.ask(work));
    let fullness = |node: &Node| node.fullness_after(placer.size_on(node), Amounts::default());
    let can_take = |&(id, node): &(NodeId, &Node)| {
        !node.spec.protected && placer.passes(node) && may_take(id, fullness(node))
    };
    let (best, _) = cluster
        .nodes_of(cluster.ask(work).group)
        .filter(can_take)
        .min_by_key(|(_, node)| fullness(node))?;
    Some(best)
}

/// Adds a step to the draft. `None` if it is refused, or the fix would become too long.
pub(super) fn add_step(draft: &mut DraftPlan<'_>, step: Command) -> Option<()> {
    if count_steps(&draft.commands) >= MAX_STEPS {
        return None;
    }
    draft.apply(step).ok()
}

/// Adds the steps for a move. Where a scheduler chooses the node, any node that `is_acceptable`
/// will do.
pub(super) fn add_move(
    draft: &mut DraftPlan<'_>,
    step: Move,
    is_acceptable: &dyn Fn(&Cluster, NodeId) -> bool,
) -> Option<()> {
    for command in commands_for(
        draft.cluster(),
        &[step],
        &|after, made| is_acceptable(after, made.to),
        draft.cancel,
    )? {
        add_step(draft, command)?;
    }
    Some(())
}

/// Gives all the work that a failure stops a replica or task outside the failed nodes. With
/// `by_zone_rule`, a domain gets the rule that spreads it by zone.
fn replicate(draft: &mut DraftPlan<'_>, failure: &Failure, by_zone_rule: bool) -> Option<()> {
    let is_outside = |node: NodeId| !failure.nodes.contains(&node);
    for &work in &failure.losses.down {
        if draft.cluster().ask(work).is_protected() {
            return None;
        }
        let (_, wanted) = draft.cluster().running_and_wanted(work);
        if by_zone_rule && matches!(work, WorkId::Domain(_)) {
            let options = DomainOptions {
                replicas: (wanted == 1).then_some(2),
                spread: Some(Spread::Zone),
                ..Default::default()
            };
            let name = draft.cluster().work_name(work).clone();
            add_step(draft, Command::Configure { name, options })?;
        } else if wanted == 1 {
            let rescale = draft.cluster().rescale_command(work, 2);
            add_step(draft, rescale)?;
        }

        let hosts = draft.cluster().hosts(work);
        if !hosts.iter().any(|&host| is_outside(host)) {
            if !draft.cluster().may_move(work) {
                return None;
            }
            let to = emptiest_node(draft.cluster(), work, &|node, _| is_outside(node))?;
            add_move(draft, Move { work, from: *hosts.last()?, to }, &|_, to| is_outside(to))?;
        }
    }
    Some(())
}

/// Moves a domain's followers to zones that have no replica of it yet. If each gets a zone of its
/// own, the domain is given the rule that keeps it so.
fn spread_over_zones(draft: &mut DraftPlan<'_>, domain: DomainId) -> Option<()> {
    let work = WorkId::Domain(domain);
    let leader = draft.cluster().domains[domain].leader;
    let mut leader_first = draft.cluster().hosts(work);
    leader_first.stable_sort_by_key(|&host| Some(host) != leader);
    for &from in leader_first.iter().skip(1) {
        let cluster = draft.cluster();
        if Mobility::of(cluster, work, from) != Mobility::Movable {
            return None;
        }
        let taken: Vec<_> =
            cluster.hosts(work).into_iter().map(|host| cluster.nodes[host].zone()).collect();
        let is_in_new_zone =
            |cluster: &Cluster, node: NodeId| !taken.contains(&cluster.nodes[node].zone());
        let Some(to) = emptiest_node(cluster, work, &|node, _| is_in_new_zone(cluster, node))
        else {
            return Some(());
        };
        add_move(draft, Move { work, from, to }, &is_in_new_zone)?;
    }
    let name = draft.cluster().work_name(work).clone();
    let options = DomainOptions { spread: Some(Spread::Zone), ..Default::default() };
    add_step(draft, Command::Configure { name, options })
}

/// Moves off a node the work that relieves it most, until it `is_relieved`. No other node may
/// become nearly full, unless `may_fill_others`.
fn relieve_node(
    draft: &mut DraftPlan<'_>,
    from: NodeId,
    may_fill_others: bool,
    is_relieved: fn(&Cluster, &Node) -> bool,
) -> Option<()> {
    while !is_relieved(draft.cluster(), &draft.cluster().nodes[from]) {
        let cluster = draft.cluster();
        let node = &cluster.nodes[from];
        let mut movable: Vec<_> = cluster
            .work_on(from)
            .filter(|&id| Mobility::of(cluster, id, from) == Mobility::Movable)
            .collect();
        movable.stable_sort_by_key(|&id| {
            let holds = cluster.ask(id).holds(node, &cluster.settings);
            (node.fullness_after(Amounts::default(), holds), Reverse(holds.gpus))
        });
        let may_take = |to, fullness| to != from && (may_fill_others || !is_nearly_full(fullness));
        let step = movable.into_iter().find_map(|work| {
            Some(Move { work, from, to: emptiest_node(cluster, work, &may_take)? })
        })?;
        add_move(draft, step, &|after, to| may_take(to, after.nodes[to].fullness()))?;
    }
    Some(())
}

/// The direct steps for a finding. `None` if there are none, or there is no room for them. The
/// finding's ids must be valid in `cluster`.
pub(super) fn steps(
    cluster: &Cluster,
    meter: &Meter,
    finding: &Finding,
    cancel: &CancelToken,
) -> Option<Vec<Command>> {
    let mut draft = DraftPlan::new(cluster, cancel);
    match finding {
        // A second copy of a virtual machine would not take over from the first.
        Finding::NodeOutage(_) | Finding::ZoneOutage(_) if cluster.system().runs_vms() => {
            return None;
        }
        Finding::NodeOutage(failure) => replicate(&mut draft, failure, false)?,
        Finding::ZoneOutage(failure) => {
            // The rule is better, since it lasts through later changes. But it allows only one
            // replica in each zone, and so may not fit.
            if replicate(&mut draft, failure, true).is_none() {
                draft = DraftPlan::new(cluster, cancel);
                replicate(&mut draft, failure, false)?;
            }
        }
        Finding::OneZone(id) => spread_over_zones(&mut draft, *id)?,
        Finding::Overcommitted(id) => {
            relieve_node(&mut draft, *id, true, |cluster, node| !cluster.overcommitted(node))?
        }
        Finding::NearlyFull(id) => {
            relieve_node(&mut draft, *id, false, |_, node| !is_nearly_full(node.fullness()))?
        }
        Finding::NodeDown(id) | Finding::Cordoned(id) => {
            add_step(&mut draft, reopen_command(&cluster.nodes[*id])?)?
        }
        Finding::DeadSlots(group) => add_step(&mut draft, Command::usable_pool(group))?,
        Finding::QuotaExceeded(name) => {
            for cap in cluster.quotas.named(name)?.caps.iter().filter(|cap| cap.is_exceeded()) {
                let raise =
                    raise_cap(draft.cluster().quotas.named(name)?, &cap.measure, cap.used());
                add_step(&mut draft, raise)?;
            }
        }
        Finding::UnevenLeaders(_) => return Some(promotions(cluster, cancel)),
        Finding::Use(finding) => measured::add_steps(&mut draft, meter, finding)?,
        // No placement makes a pod ready.
        Finding::NoReadyPod(_) => return None,
        // Only more room helps these.
        Finding::NotServing(_)
        | Finding::ShortOfReplicas(_)
        | Finding::Waiting(_)
        | Finding::CannotWake(_)
        | Finding::CannotScale(_)
        | Finding::NoSpare(_) => return None,
    }
    Some(draft.commands)
}
