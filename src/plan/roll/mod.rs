//! Taking every node out and bringing it back, in the fewest waves, with all work running throughout.

mod wave;

use std::collections::BTreeSet;

use wave::Stuck;

use super::search::{Board, Course, Load, Plan, Role};
use super::shop::Ware;
use crate::engine::node::NodeState;
use crate::engine::table::NodeId;
use crate::engine::units::Seconds;
use crate::engine::{Cluster, Command, Name, Refusal, Watch};

/// How many ways to deal the nodes out are tried before there is one more wave.
const DEALS: u64 = 3;
const MOST_SPARES: usize = 12;
/// In a larger cluster, only the first node that blocks is named.
const MOST_NODES_TRIED_ALONE: usize = 200;

#[derive(Clone, Debug, PartialEq)]
pub struct Roll {
    /// By default, all that are neither down nor protected.
    pub nodes: Option<Name>,
    /// How long a wave is out.
    pub takes: Seconds,
}

impl Default for Roll {
    fn default() -> Self {
        Self { nodes: None, takes: 30 * 60 }
    }
}

#[derive(Clone, Debug)]
pub struct Wave {
    pub nodes: Vec<Name>,
    /// Replicas and tasks that were on them.
    pub moved: u64,
    /// For Slurm's jobs to end, before it is out.
    pub waits: Seconds,
}

#[derive(Clone, Debug)]
pub struct Schedule {
    pub waves: Vec<Wave>,
    /// No schedule has fewer waves.
    pub bound: u64,
    /// Work that stops for a moment, since it has one replica or is no service.
    pub restarts: Vec<Name>,
    pub left_out: Vec<Name>,
}

#[derive(Clone, Debug)]
pub struct Blocked {
    /// It cannot be emptied even alone.
    pub node: Name,
    pub refusal: Refusal,
    /// The others that cannot either; and the rest, if they can be rolled.
    pub others: Vec<Name>,
    pub rest: Vec<Name>,
    /// One command for each node that would have to be added. `None` if none helps.
    pub spares: Option<Vec<Command>>,
}

/// Each node with its part of its group's room.
type Sized = Vec<(NodeId, Load)>;

/// The first of `waves` even parts. Nodes that are alike, in zone and in what they suit, go to different parts.
fn deal(cluster: &Cluster, nodes: &Sized, waves: usize, seed: u64) -> Vec<NodeId> {
    let kind = |&(id, _): &(NodeId, Load)| {
        let spec = &*cluster.nodes[id].spec;
        (&spec.group, &spec.tags, &spec.taints, spec.gpus > 0, &spec.zone)
    };
    let (mut nodes, mut rng) = (nodes.clone(), fastrand::Rng::with_seed(seed));
    if seed > 0 {
        rng.shuffle(&mut nodes);
    }
    let bulk = |&(_, room): &(NodeId, Load)| room.dot(Load::all(1.0));
    nodes.sort_by(|a, b| {
        kind(a).cmp(&kind(b)).then(if seed < 2 { bulk(b).total_cmp(&bulk(a)) } else { std::cmp::Ordering::Equal })
    });
    let mut parts = vec![(Load::default(), Vec::new()); waves.min(nodes.len())];
    for alike in nodes.chunk_by(|a, b| kind(a) == kind(b)) {
        for turn in alike.chunks(parts.len()) {
            parts.sort_by(|a, b| a.0.dot(turn[0].1).total_cmp(&b.0.dot(turn[0].1)));
            for ((has, members), &(id, room)) in parts.iter_mut().zip(turn) {
                *has = *has + room;
                members.push(id);
            }
        }
    }
    // The largest goes first, while most ways are open.
    let first = parts.into_iter().max_by(|a, b| a.0.dot(a.0).total_cmp(&b.0.dot(b.0)).then(b.1.cmp(&a.1)));
    let mut members = first.map(|(_, members)| members).unwrap_or_default();
    members.sort_unstable();
    members
}

/// The nodes with their sizes, the bound, and whether the cluster is small.
fn measure(cluster: &Cluster, nodes: &[NodeId], watch: &Watch) -> (Sized, usize, bool) {
    let role = |_, id, _| if cluster.ask(id).ends_with_node() { Role::Fixed } else { Role::Free };
    let (mut sized, mut bound, mut is_small) = (Sized::new(), nodes.len().min(1), true);
    for group in nodes.iter().map(|&id| &cluster.nodes[id].spec.group).collect::<BTreeSet<_>>() {
        let mut board = Board::new(cluster, Some(group), None, &role, watch);
        board.tolerate(|_| true);
        let bins: Vec<_> = nodes.iter().filter_map(|&id| board.bin_of(id)).collect();
        let open: Vec<_> = bins.iter().copied().filter(|&bin| cluster.nodes[board.bins[bin].node].is_up()).collect();
        let per_slack = board.slack().map(|slack| slack.max(1.0)).inverse();
        sized.extend(bins.iter().map(|&bin| (board.bins[bin].node, board.bins[bin].room * per_slack)));
        (bound, is_small) = (bound.max(board.least_turns(&open)), is_small && board.is_small());
    }
    (sized, bound, is_small)
}

fn schedule<'w>(
    cluster: &Cluster,
    nodes: &[NodeId],
    watch: &'w Watch,
) -> Result<(Course<'w>, Vec<Wave>, usize), Box<Stuck>> {
    let (mut left, bound, is_small) = measure(cluster, nodes, watch);
    let (mut course, mut waves, mut to_come, mut tries) = (Course::new(cluster, watch), Vec::new(), bound, 0);
    while !left.is_empty() && !watch.cancelled() {
        watch.report((nodes.len() - left.len()) as u64, nodes.len() as u64);
        let (now, mut members) = (course.cluster().clone(), deal(cluster, &left, to_come.max(1), tries));
        let waiting: BTreeSet<_> = left.iter().map(|&(id, _)| id).collect();
        let mut tried = wave::take_out(&now, &members, &waiting, is_small, watch);
        if let Err(stuck) = &tried
            && members.len() > 1
        {
            wave::take_out(&now, &stuck.nodes[..1], &waiting, true, watch)?;
            // A few that are in each other's way can wait for a later wave.
            if to_come > 1 && 8 * stuck.nodes.len() <= members.len() && tries + 1 >= if is_small { DEALS } else { 1 } {
                members.retain(|node| !stuck.nodes.contains(node));
                tried = wave::take_out(&now, &members, &waiting, is_small, watch);
            }
        }
        match tried {
            Ok(branch) => {
                let lodgers = members
                    .iter()
                    .flat_map(|&id| now.residents_on(id))
                    .filter(|&it| !now.ask_of(it).ends_with_node() && !now.is_waited_for(it));
                waves.push(Wave {
                    moved: lodgers.count() as u64,
                    waits: branch.cluster().now() - now.now(),
                    nodes: members.iter().map(|&id| now.nodes[id].name.clone()).collect(),
                });
                course.join(branch);
                left.retain(|(id, _)| members.binary_search(id).is_err());
                (to_come, tries) = (to_come.saturating_sub(1), 0);
            }
            Err(stuck) if members.len() == 1 => return Err(stuck),
            Err(_) if is_small && to_come > 1 && tries + 1 < DEALS => tries += 1,
            Err(_) => (to_come, tries) = (to_come.max(1) + 1 + to_come / 8, 0),
        }
    }
    // Jobs that are waited for need no room elsewhere, so the bound does not hold.
    let bound = if waves.iter().any(|wave| wave.waits > 0) { 1 } else { bound };
    Ok((course, waves, bound))
}

/// Adds a node like each that blocks, in its zone, until none does; and then leaves out those that are not needed.
fn spares(cluster: &Cluster, nodes: &[NodeId], first: &Stuck, watch: &Watch) -> Option<Vec<Command>> {
    let commands =
        |likes: &[Ware]| (0..).zip(likes).map(|(nth, ware)| ware.add(cluster, nth, 1, &[])).collect::<Vec<_>>();
    let stuck_with = |likes: &[Ware]| {
        let larger = cluster.apply_all(&commands(likes), watch).ok()?.cluster;
        Some(schedule(&larger, nodes, watch).err())
    };
    let (mut likes, mut stuck) = (Vec::new(), Some(Box::new(first.clone())));
    while let Some(blocker) = stuck {
        let is_about_room = matches!(&blocker.refusal, Refusal::CannotDrain { losses, .. } if !losses.is_harmless());
        if !is_about_room || likes.len() >= MOST_SPARES {
            return None;
        }
        likes.push(Ware::like(cluster, &cluster.nodes[blocker.nodes[0]].name).ok()?);
        stuck = stuck_with(&likes)?;
    }
    for at in (0..likes.len() - 1).rev() {
        let fewer = [&likes[..at], &likes[at + 1..]].concat();
        likes = if stuck_with(&fewer)?.is_none() { fewer } else { likes };
    }
    Some(commands(&likes))
}

impl Roll {
    /// How long it is until each of these waves is over.
    pub fn ends<'a>(&'a self, waves: &'a [Wave]) -> impl Iterator<Item = Seconds> + 'a {
        waves.iter().scan(0u64, |time, wave| {
            *time = time.saturating_add(wave.waits).saturating_add(self.takes);
            Some(*time)
        })
    }

    pub fn run(&self, cluster: &Cluster, watch: &Watch) -> Result<Result<(Plan, Schedule), Box<Blocked>>, Refusal> {
        let named = match &self.nodes {
            Some(pattern) => cluster.select_nodes(pattern, |_| Ok(()))?,
            None => cluster.nodes.ids().collect(),
        };
        let (nodes, left_out): (Vec<_>, Vec<_>) = named.into_iter().partition(|&id| {
            let spec = &cluster.nodes[id].spec;
            spec.state != NodeState::Down && (self.nodes.is_some() || !spec.protected)
        });
        let name = |id: NodeId| cluster.nodes[id].name.clone();
        let (course, waves, bound) = match schedule(cluster, &nodes, watch) {
            Ok(found) => found,
            Err(stuck) => {
                let spares = spares(cluster, &nodes, &stuck, watch);
                let others =
                    nodes.iter().filter(|&&id| id != stuck.nodes[0] && cluster.nodes.len() <= MOST_NODES_TRIED_ALONE);
                let (mut rest, others): (Vec<_>, Vec<_>) =
                    others.partition(|&&id| schedule(cluster, &[id], watch).is_ok());
                if schedule(cluster, &rest, watch).is_err() {
                    rest.clear();
                }
                let [others, rest] = [others, rest].map(|ids| ids.into_iter().map(name).collect());
                let blocked = Blocked { node: name(stuck.nodes[0]), refusal: stuck.refusal, others, rest, spares };
                return if watch.cancelled() { Err(Refusal::Cancelled) } else { Ok(Err(Box::new(blocked))) };
            }
        };
        let plan = course.finish()?;
        let stops = |&id: &_| cluster.has_work(id) && (!cluster.ask(id).serves() || cluster.serves_with(id) == 1);
        let restarts = plan.outcome.disturbed().filter(stops).map(|id| cluster.work_name(id).clone()).collect();
        Ok(Ok((
            plan,
            Schedule { waves, bound: bound as u64, restarts, left_out: left_out.into_iter().map(name).collect() },
        )))
    }
}
