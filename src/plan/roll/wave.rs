//! One wave: its nodes are cordoned, hand over their leaders, are drained one by one, and come
//! back.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::command::{Harm, NodeVerb};
use crate::engine::losses::Losses;
use crate::engine::place::{Placer, WorkId};
use crate::engine::refusal::Kind;
use crate::engine::table::NodeId;
use crate::engine::{CancelToken, Cluster, Command, Refusal};
use crate::plan::safety::Loss;
use crate::plan::search::{Board, Course, Move, Role};

#[derive(Clone, Debug)]
pub enum Blocker {
    Refused(Box<Refusal>),
    /// The nodes can be emptied, but then this loss would hurt.
    Unsafe(Loss),
}

/// The nodes of a wave that could not be taken out, and why not the first.
#[derive(Clone, Debug)]
pub(super) struct Stuck {
    pub nodes: Vec<NodeId>,
    pub blocker: Blocker,
}

/// A wave that is out, and empty.
pub(super) struct Out<'w> {
    course: Course<'w>,
    wave: Vec<NodeId>,
    /// Those of its nodes that were up.
    cordoned: Vec<NodeId>,
}

impl Blocker {
    /// Whether spare nodes could lift it.
    pub fn is_about_room(&self) -> bool {
        match self {
            Self::Refused(refusal) => {
                matches!(&**refusal, Refusal::CannotDrain { losses, .. } if !losses.is_harmless())
            }
            Self::Unsafe(_) => true,
        }
    }
}

fn stuck(nodes: &[NodeId], refusal: Refusal) -> Box<Stuck> {
    Box::new(Stuck { nodes: nodes.to_vec(), blocker: Blocker::Refused(refusal.into()) })
}

/// A follower that is staying takes over before its leader moves: one on a node that is done, if
/// there is one.
fn handovers(cluster: &Cluster, wave: &[NodeId], waiting: &BTreeSet<NodeId>) -> Vec<Command> {
    let mut more = BTreeMap::<NodeId, u32>::new();
    let led = wave.iter().flat_map(|&node| {
        cluster
            .domains_on(node)
            .map(|id| &cluster.domains[id])
            .filter(move |domain| domain.leader == Some(node))
    });
    led.filter_map(|domain| {
        let staying = domain.hosts.iter().copied().filter(|host| wave.binary_search(host).is_err());
        let leaders =
            |host: &NodeId| cluster.nodes[*host].ledger.leaders + more.get(host).unwrap_or(&0);
        let heir = staying.min_by_key(|host| (waiting.contains(host), leaders(host)))?;
        *more.entry(heir).or_default() += 1;
        Some(Command::Promote { name: domain.name.clone(), node: cluster.nodes[heir].name.clone() })
    })
    .collect()
}

/// A drain takes all of a node's tasks at once, so a service that has no others sends one ahead.
fn send_ahead(course: &mut Course<'_>, node: NodeId) {
    let cluster = course.cluster().clone();
    let jobs: BTreeSet<_> = cluster.tasks_on(node).map(|task| cluster.tasks[&task].job).collect();
    for work in jobs.into_iter().filter(|&job| cluster.jobs[job].running > 1).map(WorkId::Job) {
        if cluster.may_move(work) && cluster.hosts(work).iter().all(|&host| host == node) {
            let mut placer = Placer::new(&cluster, cluster.ask(work));
            placer.vacate(node);
            let moves: Vec<_> =
                placer.place(1).nodes.into_iter().map(|to| Move { work, from: node, to }).collect();
            course.make(&moves, &|_, _| true);
        }
    }
}

/// One node at a time, so that no domain loses two replicas together.
fn drain(course: &mut Course<'_>, wave: &[NodeId], allows: Harm) -> Result<(), Box<Stuck>> {
    let mut found: Option<Box<Stuck>> = None;
    for &node in wave {
        send_ahead(course, node);
        let name = course.cluster().nodes[node].name.clone();
        if let Err(refusal) = course.take([Command::Node { verb: NodeVerb::Drain, name, allows }]) {
            found.get_or_insert(stuck(&[], refusal)).nodes.push(node);
        }
        if course.cancel.is_cancelled()
            || found.as_ref().is_some_and(|stuck| 8 * stuck.nodes.len() > wave.len())
        {
            break;
        }
    }
    found.map_or_else(|| wait_for_jobs(course, wave), Err)
}

/// Slurm's jobs stay on a node that is drained, until they end.
fn wait_for_jobs(course: &mut Course<'_>, wave: &[NodeId]) -> Result<(), Box<Stuck>> {
    let cluster = course.cluster();
    let ends: Vec<_> =
        wave.iter().filter_map(|&node| Some((node, cluster.drained_at(node)?))).collect();
    let endless: Vec<_> =
        ends.iter().filter(|(_, end)| end.is_none()).map(|&(node, _)| node).collect();
    if let Some(&node) = endless.first() {
        let refusal = Refusal::WrongState {
            kind: Kind::Node,
            name: cluster.nodes[node].name.clone(),
            state: "running a job that has no end",
        };
        return Err(stuck(&endless, refusal));
    }
    let wait = ends
        .iter()
        .filter_map(|&(_, end)| end)
        .max()
        .map(|end| Command::Advance(end - cluster.now()));
    course.take(wait).map_err(|refusal| stuck(wave, refusal))
}

/// Moves that empty the wave, or leave room for what only a drain may take off it.
fn search(
    cluster: &Cluster,
    wave: &[NodeId],
    waiting: &BTreeSet<NodeId>,
    cancel: &CancelToken,
) -> Option<Vec<Move>> {
    let role = |_, id, node| match Role::usual(cluster, id, node) {
        Role::Fixed if wave.binary_search(&node).is_ok() && !cluster.ask(id).ends_with_node() => {
            Role::Free
        }
        usual => usual,
    };
    let mut start = Board::new(cluster, None, None, &role, cancel);
    start.tolerate(|_| true);
    // What goes to a node that is done need not move again.
    start
        .bins
        .iter_mut()
        .for_each(|bin| bin.toll = if waiting.contains(&bin.node) { 0.5 } else { 0.0 });
    let (mut board, effort) = (start.clone(), start.effort() / 16);
    let bins: Vec<_> = wave.iter().filter_map(|&node| board.bin_of(node)).collect();
    (board.close(&bins) && board.has_room_in_sum() && board.repair(effort)).then_some(())?;
    board.spare_moves(bins.iter().map(|&bin| board.bins[bin].natives).sum(), effort / 2);
    // The others make way while there is still room for them to.
    let mut moves = board.moves();
    moves.sort_by_key(|step| wave.binary_search(&step.from).is_ok());
    start.order(&moves)
}

/// `waiting` are the nodes that are yet to have their turn. Only where the drains alone fail are
/// moves sought.
pub(super) fn empty<'w>(
    cluster: &Cluster,
    wave: &[NodeId],
    waiting: &BTreeSet<NodeId>,
    may_search: bool,
    allows: Harm,
    cancel: &'w CancelToken,
) -> Result<Out<'w>, Box<Stuck>> {
    let mut start = Course::new(cluster, cancel);
    let cordoned = start.cordon(wave).map_err(|refusal| stuck(wave, refusal))?;
    start.take(handovers(cluster, wave, waiting)).map_err(|refusal| stuck(wave, refusal))?;
    let mut course = start.clone();
    if let Err(stuck) = drain(&mut course, wave, allows) {
        let moves = may_search
            .then(|| search(start.cluster(), wave, waiting, cancel))
            .flatten()
            .ok_or(stuck.clone())?;
        course = start;
        course.make(&moves, &|_, _| false);
        drain(&mut course, wave, allows).map_err(|_| stuck)?;
    }
    Ok(Out { course, wave: wave.to_vec(), cordoned })
}

impl<'w> Out<'w> {
    pub fn cluster(&self) -> &Cluster {
        self.course.cluster()
    }

    /// The work that has fewer replicas than before the wave.
    pub fn short(&self) -> Vec<WorkId> {
        Losses::between(&self.course.start, &self.course.outcome).degraded
    }

    /// Whether all that is short has a budget, which the drain has kept to, and is whole again once
    /// the wave is back.
    pub fn is_within_budgets(&self) -> bool {
        let cluster = self.cluster();
        let has_budget = |&id: &WorkId| {
            cluster.ask(id).work.has_budget() || cluster.budgets_of(id).next().is_some()
        };
        let mut back = self.course.clone();
        self.short().iter().all(has_budget)
            && back.act_on(NodeVerb::Uncordon, &self.cordoned).is_ok()
            && Losses::between(&back.start, &back.outcome).degraded.is_empty()
    }

    pub fn bring_back(mut self) -> Result<Course<'w>, Box<Stuck>> {
        self.course
            .act_on(NodeVerb::Uncordon, &self.cordoned)
            .map_err(|refusal| stuck(&self.wave, refusal))?;
        Ok(self.course)
    }
}
