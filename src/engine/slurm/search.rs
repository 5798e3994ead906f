//! Finding nodes for a request, now or at the first time that there are any.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use crate::engine::model::ask::Ask;
use crate::engine::model::cluster::Cluster;
use crate::engine::model::job::Job;
use crate::engine::model::job::state::JobState;
use crate::engine::model::node::Node;
use crate::engine::model::slurm::policy::Partition;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::{CORE, Seconds, Time};
use crate::engine::place::rules::Concern;
use crate::engine::slurm::sizing::SizedRequest;
use crate::engine::timeline::Timeline;
use crate::engine::timeline::start::Start;

/// The CPUs that the jobs of a partition with a cap on them have on a node.
fn in_partition(cluster: &Cluster, (name, partition): Partition<'_>, id: NodeId) -> u64 {
    let Some(name) = name.filter(|_| partition.max_cpus_per_node.is_some()) else { return 0 };
    let jobs = cluster.tasks_on(id).map(|task| &cluster.jobs[cluster.tasks[&task].job]);
    jobs.filter(|job| job.on().contains(name) || (job.on().is_empty() && partition.default))
        .map(|job| {
            job.ask(None).holds(&cluster.nodes[id], &cluster.settings).threads.div_ceil(CORE)
        })
        .sum()
}

/// A request, with the nodes that it could use in the order in which Slurm takes them.
pub struct NodeSearch<'a> {
    pub cluster: &'a Cluster,
    job: &'a Job,
    pub shape: SizedRequest<'a>,
    pub nodes: Vec<(NodeId, &'a Node)>,
    /// Whether taking one node can rule out another, as under `apart`, `even` or a quota.
    is_coupled: bool,
}

impl<'a> NodeSearch<'a> {
    /// If it `is_contrary`, it takes the last of the nodes that Slurm could choose.
    pub fn new(
        cluster: &'a Cluster,
        job: &'a Job,
        shape: SizedRequest<'a>,
        is_contrary: bool,
    ) -> Self {
        let ask = Ask::task(cluster.jobs.id(&job.name), &job.spec);
        let placer = shape.placer(cluster, ask, Concern::ALL);
        let mut nodes: Vec<_> =
            cluster.nodes_of(&job.spec.group).filter(|(_, node)| placer.passes(node)).collect();
        if is_contrary {
            nodes.reverse();
        }
        let planned: BTreeSet<_> =
            job.state.planned.iter().filter_map(|name| cluster.nodes.id(name)).collect();
        nodes.sort_by_key(|(id, node)| (!planned.contains(id), node.spec.weight));
        Self { cluster, job, shape, nodes, is_coupled: placer.is_coupled() }
    }

    /// Whether the job has rules about other work, so that a node which is ruled out now may pass
    /// once that work ends.
    pub fn depends_on_neighbours(&self) -> bool {
        self.shape.placer(self.cluster, self.job.ask(None), &[Concern::Neighbours]).has_rules()
    }

    /// The first node of a start that breaks a rule, once the job is on the nodes before it.
    fn first_refused(&self, start: &Start) -> Option<NodeId> {
        let cluster = self.cluster;
        let names = start.nodes.iter().map(|&id| cluster.nodes[id].name.clone());
        let state =
            JobState { holds: names.zip(start.holdings.clone()).collect(), ..JobState::default() };
        let ask = Ask::task_in_state(cluster.jobs.id(&self.job.name), &self.job.spec, &state);
        let mut placer = self.shape.placer(cluster, ask, &[Concern::Neighbours]);
        for &id in &start.nodes {
            if !placer.passes(&cluster.nodes[id]) {
                return Some(id);
            }
            placer.occupy(id);
        }
        None
    }

    fn room(&self, id: NodeId, node: &Node) -> impl Fn(&[i64]) -> u64 {
        let used = in_partition(self.cluster, self.shape.partition, id);
        move |free| self.shape.room(node, free, used)
    }

    /// A start at this time that passes every rule. `rooms` has how many tasks each node could
    /// take.
    fn settle(
        &self,
        agenda: &mut Timeline,
        at: Time,
        length: Seconds,
        mut rooms: Vec<(NodeId, u64)>,
    ) -> Option<Start> {
        if !self.is_coupled {
            return self.allocate(agenda, at, length, rooms);
        }
        loop {
            let start = self.allocate(agenda, at, length, rooms.clone())?;
            let Some(refused) = self.first_refused(&start) else { return Some(start) };
            rooms.retain(|&(id, _)| id != refused);
        }
    }

    fn allocate(
        &self,
        agenda: &mut Timeline,
        at: Time,
        length: Seconds,
        rooms: Vec<(NodeId, u64)>,
    ) -> Option<Start> {
        let (cluster, shape) = (self.cluster, &self.shape);
        let chosen = shape.choose(cluster, rooms)?;
        let mut holding = |&(id, tasks): &(NodeId, u64)| {
            shape.holding(
                &cluster.nodes[id],
                &agenda.lane(cluster, id, &shape.spec.reservation).least(at, at + length),
                tasks,
            )
        };
        let (holdings, nodes) =
            (chosen.iter().map(&mut holding).collect(), chosen.iter().map(|it| it.0).collect());
        Some(Start {
            at,
            nodes,
            holdings,
            partition: shape.partition.0.cloned(),
            victims: Vec::new(),
        })
    }

    pub fn now(&self, agenda: &mut Timeline, length: Seconds) -> Option<Start> {
        let (now, own) = (self.cluster.now(), &self.shape.spec.reservation);
        let rooms = self.nodes.iter().map(|&(id, node)| {
            (id, agenda.lane(self.cluster, id, own).room(now, now + length, self.room(id, node)))
        });
        let rooms = rooms.filter(|&(_, room)| room > 0).collect();
        self.settle(agenda, now, length, rooms)
    }

    /// The snapshot's plan, if it is still to come and its nodes are still open.
    pub fn recorded(&self) -> Option<Start> {
        let state = &self.job.state;
        let at = state.planned_for.map(|it| it.now).filter(|&at| at > self.cluster.now())?;
        let planned = self.nodes.iter().take_while(|(_, node)| state.planned.contains(&node.name));
        let nodes: Vec<_> = planned.map(|&(id, _)| id).collect();
        (nodes.len() == state.planned.len()).then(|| Start {
            at,
            nodes,
            partition: self.shape.partition.0.cloned(),
            ..Start::default()
        })
    }

    /// The first start after now. It may run into a plan by less than `slack`, since both are
    /// rounded down.
    pub fn later(&self, agenda: &mut Timeline, length: Seconds, slack: Seconds) -> Option<Start> {
        let (now, own, least) =
            (self.cluster.now(), &self.shape.spec.reservation, length.saturating_sub(slack).max(1));
        let mut changes = Vec::new();
        for (at, &(id, node)) in self.nodes.iter().enumerate() {
            for it in agenda.lane(self.cluster, id, own).openings(least, self.room(id, node)) {
                // Room that is there now is counted as it is for a start now.
                let to =
                    if it.from == now { it.to.saturating_sub(length + 1 - least) } else { it.to };
                changes.extend(
                    [(it.from, at, it.tasks as i64), (to + 1, at, -(it.tasks as i64))]
                        .into_iter()
                        .filter(|_| to >= it.from),
                );
            }
        }
        // Most starts are early, so the changes are sorted only as far as is needed.
        let mut changes: BinaryHeap<_> = changes.into_iter().map(Reverse).collect();
        let (mut rooms, mut sum, mut count) = (vec![0i64; self.nodes.len()], 0, 0);
        while let Some(Reverse((time, at, by))) = changes.pop() {
            count += i64::from(rooms[at] + by > 0) - i64::from(rooms[at] > 0);
            (rooms[at], sum) = (rooms[at] + by, sum + by);
            let is_last = changes.peek().is_none_or(|next| next.0.0 > time);
            if is_last
                && time > now
                && sum >= self.shape.tasks as i64
                && count >= self.shape.nodes.0 as i64
            {
                let open = self
                    .nodes
                    .iter()
                    .zip(&rooms)
                    .filter(|(_, room)| **room > 0)
                    .map(|(&(id, _), &room)| (id, room as u64));
                if let Some(start) = self.settle(agenda, time, least, open.collect()) {
                    return Some(start);
                }
            }
        }
        None
    }
}
