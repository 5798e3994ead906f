//! One wave: its nodes are cordoned, hand over their leaders, are drained one by one, and come back.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::command::NodeVerb;
use crate::engine::place::{Placer, WorkId};
use crate::engine::refusal::Kind;
use crate::engine::table::NodeId;
use crate::engine::{Cluster, Command, Refusal, Watch};
use crate::plan::search::{Board, Course, Move, Role};

/// The nodes of a wave that could not be emptied, and why not the first.
#[derive(Clone, Debug)]
pub(super) struct Stuck {
    pub nodes: Vec<NodeId>,
    pub refusal: Refusal,
}

/// A follower that is staying takes over before its leader moves: one on a node that is done, if there is one.
fn handovers(cluster: &Cluster, wave: &[NodeId], waiting: &BTreeSet<NodeId>) -> Vec<Command> {
    let mut more = BTreeMap::<NodeId, u32>::new();
    let led = wave.iter().flat_map(|&node| {
        cluster.domains_on(node).map(|id| &cluster.domains[id]).filter(move |domain| domain.leader == Some(node))
    });
    led.filter_map(|domain| {
        let staying = domain.hosts.iter().copied().filter(|host| wave.binary_search(host).is_err());
        let leaders = |host: &NodeId| cluster.nodes[*host].ledger.leaders + more.get(host).unwrap_or(&0);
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
            let moves: Vec<_> = placer.place(1).nodes.into_iter().map(|to| Move { work, from: node, to }).collect();
            course.make(&moves, &|_, _| true);
        }
    }
}

/// One node at a time, so that no domain loses two replicas together.
fn drain(course: &mut Course<'_>, wave: &[NodeId]) -> Result<(), Box<Stuck>> {
    let mut stuck: Option<Stuck> = None;
    for &node in wave {
        send_ahead(course, node);
        if let Err(refusal) = course.act_on(NodeVerb::Drain, &[node]) {
            stuck.get_or_insert(Stuck { nodes: Vec::new(), refusal }).nodes.push(node);
        }
        if course.watch.cancelled() || stuck.as_ref().is_some_and(|stuck| 8 * stuck.nodes.len() > wave.len()) {
            break;
        }
    }
    stuck.map_or_else(|| wait_for_jobs(course, wave), |stuck| Err(Box::new(stuck)))
}

/// Slurm's jobs stay on a node that is drained, until they end.
fn wait_for_jobs(course: &mut Course<'_>, wave: &[NodeId]) -> Result<(), Box<Stuck>> {
    let cluster = course.cluster();
    let ends: Vec<_> = wave.iter().filter_map(|&node| Some((node, cluster.drained_at(node)?))).collect();
    let endless: Vec<_> = ends.iter().filter(|(_, end)| end.is_none()).map(|&(node, _)| node).collect();
    if let Some(&node) = endless.first() {
        let refusal = Refusal::WrongState {
            kind: Kind::Node,
            name: cluster.nodes[node].name.clone(),
            state: "running a job that has no end",
        };
        return Err(Box::new(Stuck { nodes: endless, refusal }));
    }
    let wait = ends.iter().filter_map(|&(_, end)| end).max().map(|end| Command::Advance(end - cluster.now()));
    course.take(wait).map_err(|refusal| Box::new(Stuck { nodes: wave.to_vec(), refusal }))
}

/// Moves that empty the wave, or leave room for what only a drain may take off it.
fn search(cluster: &Cluster, wave: &[NodeId], waiting: &BTreeSet<NodeId>, watch: &Watch) -> Option<Vec<Move>> {
    let role = |_, id, node| match Role::usual(cluster, id, node) {
        Role::Fixed if wave.binary_search(&node).is_ok() && !cluster.ask(id).ends_with_node() => Role::Free,
        usual => usual,
    };
    let mut start = Board::new(cluster, None, None, &role, watch);
    start.tolerate(|_| true);
    // What goes to a node that is done need not move again.
    start.bins.iter_mut().for_each(|bin| bin.toll = if waiting.contains(&bin.node) { 0.5 } else { 0.0 });
    let (mut board, effort) = (start.clone(), start.effort() / 16);
    let bins: Vec<_> = wave.iter().filter_map(|&node| board.bin_of(node)).collect();
    (board.close(&bins) && board.has_room_in_sum() && board.repair(effort)).then_some(())?;
    board.spare_moves(bins.iter().map(|&bin| board.bins[bin].natives).sum(), effort / 2);
    // The others make way while there is still room for them to.
    let mut moves = board.moves();
    moves.sort_by_key(|step| wave.binary_search(&step.from).is_ok());
    start.order(&moves)
}

/// `waiting` are the nodes that are yet to have their turn. Only where the drains alone fail are moves sought.
pub(super) fn take_out<'w>(
    cluster: &Cluster,
    wave: &[NodeId],
    waiting: &BTreeSet<NodeId>,
    may_search: bool,
    watch: &'w Watch,
) -> Result<Course<'w>, Box<Stuck>> {
    let (mut start, all_stuck) =
        (Course::new(cluster, watch), |refusal| Box::new(Stuck { nodes: wave.to_vec(), refusal }));
    let cordoned = start.cordon(wave).map_err(all_stuck)?;
    start.take(handovers(cluster, wave, waiting)).map_err(all_stuck)?;
    let mut course = start.clone();
    if let Err(stuck) = drain(&mut course, wave) {
        let moves = may_search.then(|| search(start.cluster(), wave, waiting, watch)).flatten().ok_or(stuck.clone())?;
        course = start;
        course.make(&moves, &|_, _| false);
        drain(&mut course, wave).map_err(|_| stuck)?;
    }
    course.act_on(NodeVerb::Uncordon, &cordoned).map_err(all_stuck)?;
    Ok(course)
}
