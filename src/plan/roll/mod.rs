//! Taking every node out and bringing it back, in the fewest waves that are safe, with all work
//! running throughout.

mod deal;
mod left_out;
mod wave;
mod waves;

use std::collections::BTreeSet;

pub use left_out::LeftOut;
pub use wave::Blocker;

use crate::engine::table::NodeId;
use crate::engine::units::Seconds;
use crate::engine::{CancelToken, Cluster, Command, Name, Refusal};
use crate::plan::purchase::Ware;
use crate::plan::roll::wave::Stuck;
use crate::plan::roll::waves::{Roller, Waves};
use crate::plan::safety::{Assurance, Breach, Loss, Margin, Safety};
use crate::plan::search::{Board, Course, Plan, moves_between};

pub const MOST_SPARES: usize = 12;
/// In a larger cluster, only the first node that blocks is named.
const MOST_NODES_TRIED_ALONE: usize = 200;

#[derive(Clone, Debug, PartialEq)]
pub struct Roll {
    /// By default, all that do not ask to be left alone.
    pub nodes: Option<Name>,
    /// How long a wave is out.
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

#[derive(Clone, Debug)]
pub struct Wave {
    pub nodes: Vec<Name>,
    /// Replicas and tasks that were on them.
    pub moved: u64,
    /// For Slurm's jobs to end, before it is out.
    pub waits: Seconds,
    /// Work that runs short of replicas while it is out, as its budget allows.
    pub short: Vec<Name>,
    /// A loss that would hurt while it is out, and does not today. Such a wave has one node.
    pub exposed: Option<Loss>,
}

#[derive(Clone, Debug)]
pub struct Schedule {
    pub waves: Vec<Wave>,
    /// No schedule within the same limits on a wave has fewer waves.
    pub bound: u64,
    /// Work that stops for a moment, since it has one replica or is no service.
    pub restarts: Vec<Name>,
    pub left_out: Vec<(Name, LeftOut)>,
    /// Nodes that are protected or exempt, and were named.
    pub overruled: Vec<Name>,
    /// Protected work on nodes that were named.
    pub disturbs: Vec<Name>,
    pub one_zone: bool,
    /// Its waves have one node each, since what runs on the nodes is unknown.
    pub lacks_load: bool,
    pub assurance: Assurance,
    /// A loss that hurts after the last wave, since the work could not be moved back.
    pub gives_up: Option<Loss>,
}

#[derive(Clone, Debug)]
pub struct Blocked {
    /// It cannot be taken out even alone.
    pub node: Name,
    pub blocker: Blocker,
    /// The others that cannot either; and the rest, if they can be rolled.
    pub others: Vec<Name>,
    pub rest: Vec<Name>,
    /// One command for each node that would have to be added. `None` if none helps.
    pub spares: Option<Vec<Command>>,
}

/// A node to add so that a roll can be made.
#[derive(Clone)]
struct Spare {
    ware: Ware,
    zone: Option<Name>,
}

impl Spare {
    /// It is like the node that blocks, and in its zone. If the loss of a zone is what hurts, the
    /// other zones take turns.
    fn for_blocker(cluster: &Cluster, failed: &Stuck, earlier: &[Self]) -> Option<Self> {
        let ware = Ware::like(cluster, &cluster.nodes[failed.nodes[0]].name).ok()?;
        let zone = match &failed.blocker {
            Blocker::Unsafe(loss) if loss.is_zone => {
                let spares_in = |zone: &&Name| {
                    earlier.iter().filter(|spare| spare.zone.as_ref() == Some(zone)).count()
                };
                ware.zones.iter().filter(|&zone| *zone != loss.name).min_by_key(spares_in).cloned()
            }
            Blocker::Unsafe(_) | Blocker::Refused(_) => None,
        };
        Some(Self { ware, zone })
    }
}

/// The waves leave the work in other places. If the cluster then misses its target, the work is
/// moved back. Gives the loss that hurts if that fails.
fn restore(course: &mut Course<'_>, safety: &Safety<'_>) -> Result<Option<Loss>, Refusal> {
    let Some(Breach::Loss(loss)) = safety.breach(course.cluster())? else { return Ok(None) };
    let (moves, mut branch) = (moves_between(course.cluster(), &course.start), course.branch());
    let ordered = Board::of(course.cluster(), None, &BTreeSet::new(), course.cancel).order(&moves);
    branch.make(&ordered.unwrap_or(moves), &|_, _| false);
    if !branch.is_harmless() || !safety.holds(branch.cluster()) {
        return Ok(Some(loss));
    }
    course.join(branch);
    Ok(None)
}

impl Roll {
    /// How long it is until each of these waves is over.
    pub fn ends<'a>(&'a self, waves: &'a [Wave]) -> impl Iterator<Item = Seconds> + 'a {
        waves.iter().scan(0u64, |time, wave| {
            *time = time.saturating_add(wave.waits).saturating_add(self.takes);
            Some(*time)
        })
    }

    /// Adds a node like each that blocks until none does, and then leaves out those that are not
    /// needed.
    fn spares(
        &self,
        cluster: &Cluster,
        nodes: &[NodeId],
        first: &Stuck,
        cancel: &CancelToken,
    ) -> Option<Vec<Command>> {
        let commands = |spares: &[Spare]| {
            let add = |(nth, spare): (u64, &Spare)| {
                spare.ware.add(cluster, nth, 1, spare.zone.as_slice())
            };
            (0..).zip(spares).map(add).collect::<Vec<_>>()
        };
        let stuck_with = |spares: &[Spare]| {
            let larger = cluster.apply_all(&commands(spares), cancel).ok()?.cluster;
            Some(Roller::new(self, &larger, cancel).ok()?.run(nodes).err())
        };
        let (mut spares, mut stuck) = (Vec::new(), Some(Box::new(first.clone())));
        while let Some(failed) = stuck {
            if !failed.blocker.is_about_room() || spares.len() >= MOST_SPARES {
                return None;
            }
            spares.push(Spare::for_blocker(cluster, &failed, &spares)?);
            stuck = stuck_with(&spares)?;
        }
        for at in (0..spares.len() - 1).rev() {
            let fewer = [&spares[..at], &spares[at + 1..]].concat();
            spares = if stuck_with(&fewer)?.is_none() { fewer } else { spares };
        }
        Some(commands(&spares))
    }

    fn blocked(
        &self,
        roller: &Roller<'_>,
        cluster: &Cluster,
        nodes: &[NodeId],
        stuck: Stuck,
        cancel: &CancelToken,
    ) -> Blocked {
        let (spares, name) = (self.spares(cluster, nodes, &stuck, cancel), |id: NodeId| {
            cluster.nodes[id].name.clone()
        });
        let others = nodes
            .iter()
            .filter(|&&id| id != stuck.nodes[0] && cluster.nodes.len() <= MOST_NODES_TRIED_ALONE);
        let (mut rest, others): (Vec<_>, Vec<_>) = others.partition(|&&id| roller.can_go_alone(id));
        if roller.run(&rest).is_err() {
            rest.clear();
        }
        let [others, rest] = [others, rest].map(|ids| ids.into_iter().map(name).collect());
        Blocked { node: name(stuck.nodes[0]), blocker: stuck.blocker, others, rest, spares }
    }

    pub fn run(
        &self,
        cluster: &Cluster,
        cancel: &CancelToken,
    ) -> Result<Result<(Plan, Schedule), Box<Blocked>>, Refusal> {
        let selected = match &self.nodes {
            Some(pattern) => cluster.select_nodes(pattern, |_| Ok(()))?,
            None => cluster.nodes.ids().collect(),
        };
        let (nodes, left_out) = left_out::part(cluster, selected, self.nodes.as_ref());
        let roller = Roller::new(self, cluster, cancel)?;
        let Waves { mut course, waves, bound } = match roller.run(&nodes) {
            Ok(found) => found,
            Err(stuck) => {
                let blocked = self.blocked(&roller, cluster, &nodes, *stuck, cancel);
                return if cancel.is_cancelled() {
                    Err(Refusal::Cancelled)
                } else {
                    Ok(Err(Box::new(blocked)))
                };
            }
        };
        let gives_up = if waves.is_empty() { None } else { restore(&mut course, &roller.safety)? };
        let plan = course.finish()?;
        let stops = |&id: &_| {
            cluster.has_work(id) && (!cluster.ask(id).serves() || cluster.serves_with(id) == 1)
        };
        let disturbs: BTreeSet<_> =
            nodes.iter().flat_map(|&id| left_out::protected_work(cluster, id)).collect();
        let opted_out =
            nodes.iter().map(|&id| &cluster.nodes[id]).filter(|node| node.spec.keeps_its_work());
        let schedule = Schedule {
            waves,
            bound: bound as u64,
            restarts: plan
                .outcome
                .disturbed()
                .filter(stops)
                .map(|id| cluster.work_name(id).clone())
                .collect(),
            left_out,
            overruled: opted_out.map(|node| node.name.clone()).collect(),
            disturbs: disturbs.into_iter().cloned().collect(),
            one_zone: roller.limits.one_zone
                && nodes.iter().any(|&id| cluster.nodes[id].spec.zone.is_some()),
            lacks_load: roller.lacks_load,
            assurance: roller.safety.assurance(&plan.outcome.cluster)?,
            gives_up,
        };
        Ok(Ok((plan, schedule)))
    }
}
