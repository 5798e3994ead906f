//! The commands for one wave. Its nodes are cordoned, hand over their leaders, are drained one by
//! one, and are uncordoned again.
//!
//! Throughout, `wave` is a sorted list of nodes, and `unrolled` has the nodes that are yet to have
//! their turn.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::model::ask::WorkId;
use crate::engine::model::command::{AllowedHarm, NodeVerb};
use crate::engine::model::losses::Losses;
use crate::engine::model::refusal::Kind;
use crate::engine::model::table::NodeId;
use crate::engine::place::placer::Placer;
use crate::engine::{CancelToken, Cluster, Command, Refusal};
use crate::plan::safety::Loss;
use crate::plan::search::{BinPacking, DraftPlan, Mobility, Move};
use crate::plan::survive::is_on_every_host;
use crate::sort::StableSort;

/// A wave may lose one in this many of its nodes to a later wave. If more get stuck, the wave is
/// given up.
pub(super) const NODES_PER_STUCK_NODE: usize = 8;

/// The reason why nodes cannot be taken out.
#[derive(Clone, Debug)]
pub enum Blocker {
    Refused(Box<Refusal>),
    /// The nodes can be emptied, but this loss would then hurt.
    Unsafe(Loss),
}

/// The nodes of a wave that could not be taken out, and the reason for the first of them.
#[derive(Clone, Debug)]
pub(super) struct Stuck {
    pub nodes: Vec<NodeId>,
    pub blocker: Blocker,
}

/// A wave whose nodes are cordoned and empty.
pub(super) struct EmptiedWave<'a> {
    draft: DraftPlan<'a>,
    wave: Vec<NodeId>,
    /// The nodes that were up before, and so are uncordoned afterwards.
    cordoned: Vec<NodeId>,
}

impl Blocker {
    /// Whether spare nodes could remove the blocker.
    pub fn is_about_room(&self) -> bool {
        match self {
            Self::Refused(refusal) => {
                let Refusal::CannotDrain { losses, after, .. } = &**refusal else { return false };
                losses.hurt().any(|id| !after.has_failed(id))
            }
            Self::Unsafe(_) => true,
        }
    }
}

fn refused(nodes: &[NodeId], refusal: Refusal) -> Box<Stuck> {
    Box::new(Stuck { nodes: nodes.to_vec(), blocker: Blocker::Refused(refusal.into()) })
}

/// The commands that hand each leader in the wave over to a follower outside it. A node that has
/// been rolled is preferred, so that the leader need not change again, and then the one with fewest
/// leaders.
fn hand_over_leaders(
    cluster: &Cluster,
    wave: &[NodeId],
    unrolled: &BTreeSet<NodeId>,
) -> Vec<Command> {
    let mut new_leaders = BTreeMap::<NodeId, u32>::new();
    let mut commands = Vec::new();
    for &node in wave {
        for domain in cluster
            .domains_on(node)
            .map(|id| &cluster.domains[id])
            .filter(|domain| domain.leader == Some(node))
        {
            let outside =
                domain.hosts.iter().copied().filter(|host| wave.binary_search(host).is_err());
            let leaders = |host: &NodeId| {
                cluster.nodes[*host].ledger.leaders + new_leaders.get(host).unwrap_or(&0)
            };
            if let Some(successor) =
                outside.min_by_key(|host| (unrolled.contains(host), leaders(host)))
            {
                *new_leaders.entry(successor).or_default() += 1;
                commands.push(Command::Promote {
                    name: domain.name.clone(),
                    node: cluster.nodes[successor].name.clone(),
                });
            }
        }
    }
    commands
}

/// A drain stops all of a node's tasks at once. So a service that has all its tasks there first
/// moves one of them elsewhere.
fn move_one_task_ahead(draft: &mut DraftPlan<'_>, node: NodeId) {
    let cluster = draft.cluster().clone();
    let jobs: BTreeSet<_> = cluster.tasks_on(node).map(|task| cluster.tasks[&task].job).collect();
    for work in jobs.into_iter().filter(|&job| cluster.jobs[job].running > 1).map(WorkId::Job) {
        if cluster.may_move(work) && cluster.hosts(work).iter().all(|&host| host == node) {
            let mut placer = Placer::new(&cluster, cluster.ask(work));
            placer.vacate(node);
            let moves: Vec<_> =
                placer.place(1).nodes.into_iter().map(|to| Move { work, from: node, to }).collect();
            draft.make_moves(&moves, &|_, _| true);
        }
    }
}

/// Drains one node at a time, so that no domain loses two replicas together.
fn drain(
    draft: &mut DraftPlan<'_>,
    wave: &[NodeId],
    allows: AllowedHarm,
) -> Result<(), Box<Stuck>> {
    let mut stuck: Option<Box<Stuck>> = None;
    for &node in wave {
        move_one_task_ahead(draft, node);
        let name = draft.cluster().nodes[node].name.clone();
        if let Err(refusal) = draft.apply(Command::Node { verb: NodeVerb::Drain, name, allows }) {
            stuck.get_or_insert(refused(&[], refusal)).nodes.push(node);
        }
        let is_hopeless = stuck
            .as_ref()
            .is_some_and(|stuck| NODES_PER_STUCK_NODE * stuck.nodes.len() > wave.len());
        if is_hopeless || draft.cancel.is_cancelled() {
            break;
        }
    }
    match stuck {
        Some(stuck) => Err(stuck),
        None => wait_for_jobs(draft, wave),
    }
}

/// Slurm's jobs stay on a drained node until they end, so the clock is advanced to the last such
/// end.
fn wait_for_jobs(draft: &mut DraftPlan<'_>, wave: &[NodeId]) -> Result<(), Box<Stuck>> {
    let cluster = draft.cluster();
    let mut last_end = None;
    let mut never_empty = Vec::new();
    for &node in wave {
        match cluster.drained_at(node) {
            Some(Some(end)) => last_end = last_end.max(Some(end)),
            Some(None) => never_empty.push(node),
            None => {}
        }
    }
    if let Some(&node) = never_empty.first() {
        let refusal = Refusal::WrongState {
            kind: Kind::Node,
            name: cluster.nodes[node].name.clone(),
            state: "running a job that has no end",
        };
        return Err(refused(&never_empty, refusal));
    }
    let wait = last_end.map(|end| Command::Advance(end - cluster.now()));
    draft.apply_all(wait.into_iter().collect()).map_err(|refusal| refused(wave, refusal))
}

/// Searches for moves that empty the wave, and that leave room for the work which only a drain may
/// take off it.
fn search_moves(
    cluster: &Cluster,
    wave: &[NodeId],
    unrolled: &BTreeSet<NodeId>,
    cancel: &CancelToken,
) -> Option<Vec<Move>> {
    let is_in_wave = |node: NodeId| wave.binary_search(&node).is_ok();
    let mobility = |_, id, node| Mobility::in_drain(cluster, id, node, is_in_wave(node));
    let mut today = BinPacking::new(cluster, None, None, &mobility, cancel);
    today.accept_overloads();
    // Work that goes to a node which has had its turn need not move again.
    for bin in today.bins.iter_mut().filter(|bin| unrolled.contains(&bin.node)) {
        bin.extra_cost = 0.5;
    }

    let effort = today.effort() / 16;
    let bins: Vec<_> = wave.iter().filter_map(|&node| today.bin_of(node)).collect();
    let mut emptied = today.clone();
    let fits = emptied.close(&bins) && emptied.has_room_in_total() && emptied.repair(effort);
    if !fits {
        return None;
    }
    let must_move = bins.iter().map(|&bin| emptied.bins[bin].home_items).sum();
    emptied.reduce_moves(must_move, effort / 2);
    // Moves between the other nodes come first, while there is still room for them.
    let mut moves = emptied.moves();
    moves.stable_sort_by_key(|step| is_in_wave(step.from));
    today.order(&moves)
}

impl<'a> EmptiedWave<'a> {
    /// Empties the wave by drains. If those fail and `may_search`, it searches for moves to make
    /// before them.
    pub fn new(
        cluster: &Cluster,
        wave: &[NodeId],
        unrolled: &BTreeSet<NodeId>,
        may_search: bool,
        allows: AllowedHarm,
        cancel: &'a CancelToken,
    ) -> Result<Self, Box<Stuck>> {
        let mut prepared = DraftPlan::new(cluster, cancel);
        let cordoned = prepared.cordon(wave).map_err(|refusal| refused(wave, refusal))?;
        prepared
            .apply_all(hand_over_leaders(cluster, wave, unrolled))
            .map_err(|refusal| refused(wave, refusal))?;
        let mut draft = prepared.clone();
        if let Err(stuck) = drain(&mut draft, wave, allows) {
            let moves = if may_search {
                search_moves(prepared.cluster(), wave, unrolled, cancel)
            } else {
                None
            };
            let Some(moves) = moves else { return Err(stuck) };
            draft = prepared;
            draft.make_moves(&moves, &|_, _| false);
            drain(&mut draft, wave, allows).map_err(|_| stuck)?;
        }
        Ok(Self { draft, wave: wave.to_vec(), cordoned })
    }

    /// The cluster while the wave is out.
    pub fn cluster(&self) -> &Cluster {
        self.draft.cluster()
    }

    /// The work that has fewer replicas than before the wave.
    pub fn short_work(&self) -> Vec<WorkId> {
        Losses::between(&self.draft.start, &self.draft.outcome).degraded
    }

    /// Whether all the work that is short is complete again once the wave is back, and has a
    /// budget, which the drain has kept to, or is a service that has a VM on every host.
    pub fn is_within_budgets(&self) -> bool {
        let mut back = self.draft.clone();
        let may_be_short =
            |id| self.cluster().has_budget(id) || is_on_every_host(&self.draft.start, id);
        self.short_work().into_iter().all(may_be_short)
            && back.apply_to_nodes(NodeVerb::Uncordon, &self.cordoned).is_ok()
            && Losses::between(&back.start, &back.outcome).degraded.is_empty()
    }

    /// Uncordons the nodes, and returns all the wave's commands.
    pub fn bring_back(mut self) -> Result<DraftPlan<'a>, Box<Stuck>> {
        self.draft
            .apply_to_nodes(NodeVerb::Uncordon, &self.cordoned)
            .map_err(|refusal| refused(&self.wave, refusal))?;
        Ok(self.draft)
    }
}
