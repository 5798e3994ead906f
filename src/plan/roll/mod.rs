//! `roll`: takes every node out of service and brings it back, as for patching, while all work
//! keeps running.
//!
//! Nodes go out together in *waves*, and the plan has as few waves as are safe. `left_out.rs` says
//! which nodes are rolled, `division.rs` divides them into waves, `wave.rs` empties one wave, and
//! `waves.rs` is the search that ties those together. If a node cannot go even alone, `blocked.rs`
//! says why.

mod blocked;
mod division;
mod left_out;
mod wave;
mod waves;

use std::collections::BTreeSet;

pub use blocked::{Blocked, MAX_SPARES};
pub use left_out::LeftOut;
pub use wave::Blocker;

use crate::engine::model::ask::WorkId;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::Seconds;
use crate::engine::{CancelToken, Cluster, Name, Refusal};
use crate::plan::roll::left_out::{Selection, protected_work};
use crate::plan::roll::waves::{WaveSearch, Waves};
use crate::plan::safety::{Assurance, Loss, Margin, Safety};
use crate::plan::search::{BinPacking, DraftPlan, Plan, moves_between};
use crate::plan::trial::check_cancelled;

/// The question, as the user asked it.
#[derive(Clone, Debug, PartialEq)]
pub struct Roll {
    /// A name, glob or host list. By default, all nodes are rolled that do not ask to be left
    /// alone.
    pub nodes: Option<Name>,
    /// How long a wave is out of service.
    pub takes: Seconds,
    /// The most nodes in a wave.
    pub at_once: Option<u64>,
    pub margin: Margin,
}

impl Default for Roll {
    fn default() -> Self {
        Self { nodes: None, takes: 30 * 60, at_once: None, margin: Margin::default() }
    }
}

/// Nodes that are out of service at the same time.
#[derive(Clone, Debug)]
pub struct Wave {
    pub nodes: Vec<Name>,
    /// How many replicas and tasks are moved off them.
    pub moved: u64,
    /// How long the wave must wait for Slurm's jobs on its nodes to end.
    pub waits: Seconds,
    /// The work that runs short of replicas during the wave, as its budget allows.
    pub short: Vec<Name>,
    /// A loss that would hurt during the wave, and does not today. Such a wave has only one node.
    pub exposed: Option<Loss>,
}

/// The answer of `roll`, if the nodes can be rolled.
#[derive(Clone, Debug)]
pub struct Schedule {
    pub waves: Vec<Wave>,
    /// No schedule with the same limits on a wave has fewer waves than this.
    pub bound: u64,
    /// The work on the nodes is virtual machines, so none restarts.
    pub migrates_live: bool,
    /// The work that stops for a moment, because it has only one replica or is not a service.
    pub restarts: Vec<Name>,
    pub left_out: Vec<(Name, LeftOut)>,
    /// The protected or exempt nodes that are rolled because the user named them.
    pub overruled: Vec<Name>,
    /// The protected work that is on nodes which the user named.
    pub disturbs: Vec<Name>,
    /// Each wave stays within one zone.
    pub one_zone: bool,
    /// The work on the nodes is unknown, so each wave has only one node.
    pub lacks_load: bool,
    pub assurance: Assurance,
    /// A loss that hurts after the last wave, because the work could not be moved back.
    pub gives_up: Option<Loss>,
}

/// The waves leave the work on other nodes than before. If the cluster then misses its safety
/// target, this adds the moves that put the work back. Returns the loss that hurts if those moves
/// fail.
fn restore_safety(draft: &mut DraftPlan<'_>, safety: &Safety<'_>) -> Result<Option<Loss>, Refusal> {
    let Some(loss) = safety.unexcused_loss(draft.cluster())? else { return Ok(None) };
    let moves = moves_between(draft.cluster(), &draft.start);
    let ordered =
        BinPacking::of(draft.cluster(), None, &BTreeSet::new(), draft.cancel).order(&moves);
    let mut branch = draft.branch();
    branch.make_moves(&ordered.unwrap_or(moves), &|_, _| false);
    if !branch.is_harmless() || !safety.holds(branch.cluster()) {
        return Ok(Some(loss));
    }
    draft.append(branch);
    Ok(None)
}

/// Divides an estate's hosts into those that can be emptied and those that cannot, so that a
/// standalone host or a full group does not hold up the other groups. `None` if every group has a
/// host that is stuck.
fn split_off_stuck_hosts(
    search: &WaveSearch<'_>,
    nodes: &[NodeId],
) -> Option<(Vec<NodeId>, Vec<NodeId>)> {
    let cluster = search.cluster;
    if !cluster.system().runs_vms() {
        return None;
    }
    let (free, stuck): (Vec<_>, Vec<_>) = nodes.iter().partition(|&&id| search.can_go_alone(id));
    let group = |&id: &NodeId| &cluster.nodes[id].spec.group;
    let held_up: BTreeSet<_> = stuck.iter().map(group).collect();
    let has_free_group = free.iter().any(|id| !held_up.contains(group(id)));
    (has_free_group && !stuck.is_empty()).then_some((free, stuck))
}

impl Roll {
    /// For each of these waves, the time from the start of the roll until the wave is over.
    pub fn ends<'a>(&'a self, waves: &'a [Wave]) -> impl Iterator<Item = Seconds> + 'a {
        waves.iter().scan(0u64, |time, wave| {
            *time = time.saturating_add(wave.waits).saturating_add(self.takes);
            Some(*time)
        })
    }

    /// The inner error describes a node that cannot be taken out.
    pub fn run(
        &self,
        cluster: &Cluster,
        cancel: &CancelToken,
    ) -> Result<Result<(Plan, Schedule), Box<Blocked>>, Refusal> {
        let Selection { mut nodes, mut left_out } = Selection::new(cluster, self.nodes.as_ref())?;
        let search = WaveSearch::new(self, cluster, cancel)?;
        let mut found = search.run(&nodes);
        if found.is_err()
            && self.nodes.is_none()
            && let Some((free, stuck)) = split_off_stuck_hosts(&search, &nodes)
            && let Ok(waves) = search.run(&free)
        {
            found = Ok(waves);
            nodes = free;
            let name = |id| cluster.nodes[id].name.clone();
            left_out.extend(stuck.into_iter().map(|id| (name(id), LeftOut::NoRoom)));
        }
        let Waves { mut draft, waves, bound } = match found {
            Ok(found) => found,
            Err(stuck) => {
                let blocked = Blocked::explain(self, &search, &nodes, *stuck);
                check_cancelled(cancel)?;
                return Ok(Err(Box::new(blocked)));
            }
        };
        let gives_up =
            if waves.is_empty() { None } else { restore_safety(&mut draft, &search.safety)? };
        let plan = draft.finish()?;

        let is_interrupted = |&id: &WorkId| {
            cluster.has_work(id)
                && !cluster.system().runs_vms()
                && (!cluster.ask(id).is_service() || cluster.serving_count(id) == 1)
        };
        let restarts = plan
            .outcome
            .disturbed()
            .filter(is_interrupted)
            .map(|id| cluster.work_name(id).clone())
            .collect();
        let disturbs: BTreeSet<_> =
            nodes.iter().flat_map(|&id| protected_work(cluster, id)).collect();
        let rolled = || nodes.iter().map(|&id| &cluster.nodes[id]);
        let schedule = Schedule {
            waves,
            bound: bound as u64,
            migrates_live: cluster.system().runs_vms(),
            restarts,
            left_out,
            overruled: rolled()
                .filter(|node| node.spec.keeps_its_work())
                .map(|node| node.name.clone())
                .collect(),
            disturbs: disturbs.into_iter().cloned().collect(),
            one_zone: search.limits.one_zone && rolled().any(|node| node.spec.zone.is_some()),
            lacks_load: search.lacks_load,
            assurance: search.safety.assurance(&plan.outcome.cluster)?,
            gives_up,
        };
        Ok(Ok((plan, schedule)))
    }
}
