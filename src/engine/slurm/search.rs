//! Finds nodes for an `sbatch` request: now, or at the first later time that has enough room.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use crate::engine::Cluster;
use crate::engine::model::ask::Ask;
use crate::engine::model::job::Job;
use crate::engine::model::job::state::JobState;
use crate::engine::model::node::Node;
use crate::engine::model::slurm::policy::Partition;
use crate::engine::model::slurm::tenants::Tenant;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::{CORE, Seconds, Time};
use crate::engine::place::rules::Concern;
use crate::engine::slurm::NodeChoice;
use crate::engine::slurm::sizing::SizedRequest;
use crate::engine::timeline::Timeline;
use crate::engine::timeline::node::{NodeTimeline, Opening};
use crate::engine::timeline::start::Start;

/// The CPUs that the partition's jobs have on a node. They are counted only if the partition has
/// `MaxCPUsPerNode`.
fn partition_cpus_on(cluster: &Cluster, (name, partition): Partition<'_>, id: NodeId) -> u64 {
    let (Some(name), Some(_)) = (name, partition.max_cpus_per_node) else { return 0 };
    let jobs = cluster.tasks_on(id).map(|task| &cluster.jobs[cluster.tasks[&task].job]);
    jobs.filter(|job| job.on().contains(name) || (job.on().is_empty() && partition.default))
        .map(|job| {
            job.ask(None).holds(&cluster.nodes[id], &cluster.settings).threads.div_ceil(CORE)
        })
        .sum()
}

/// A time at which one node gains or loses room for the job's tasks.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RoomChange {
    time: Time,
    /// The node's position in [`NodeSearch::nodes`].
    position: usize,
    tasks: i64,
}

/// The search for one job's nodes in one partition.
pub struct NodeSearch<'a> {
    pub cluster: &'a Cluster,
    job: &'a Job,
    pub sized: SizedRequest<'a>,
    /// The nodes that the job may use, in the order in which Slurm takes them.
    pub nodes: Vec<(NodeId, &'a Node)>,
    /// Whether taking one node can rule out another, as under `apart`, `even` or a quota.
    is_coupled: bool,
    /// `None` to search as if no job were exclusive to its user.
    pub tenant: Option<Tenant>,
}

impl<'a> NodeSearch<'a> {
    /// Orders the nodes: first the ones that the snapshot planned for the job, and then by weight.
    /// `choice` breaks ties.
    pub fn new(
        cluster: &'a Cluster,
        job: &'a Job,
        sized: SizedRequest<'a>,
        choice: NodeChoice,
    ) -> Self {
        let ask = Ask::task(cluster.jobs.id(&job.name), &job.spec);
        let placer = sized.placer(cluster, ask, Concern::ALL);
        let mut nodes: Vec<_> =
            cluster.nodes_of(&job.spec.group).filter(|(_, node)| placer.passes(node)).collect();
        if choice == NodeChoice::Last {
            nodes.reverse();
        }
        let planned: BTreeSet<_> =
            job.state.planned.iter().filter_map(|name| cluster.nodes.id(name)).collect();
        #[expect(clippy::disallowed_methods, reason = "every queued job sorts all its nodes")]
        nodes.sort_by_key(|(id, node)| (!planned.contains(id), node.spec.weight));
        let on = sized.partition_name.map_or(&job.spec.on[..], std::slice::from_ref);
        let tenant = Some(Tenant::of(cluster, &job.spec, on));
        Self { cluster, job, sized, nodes, is_coupled: placer.is_coupled(), tenant }
    }

    /// The time from which no other user's job keeps this one off the node.
    fn open_from(&self, node_timeline: &NodeTimeline) -> Time {
        self.tenant.as_ref().map_or(0, |tenant| node_timeline.tenants.open_from(tenant))
    }

    /// Whether the job has rules about other work, so that a node which is ruled out now may pass
    /// once that work ends.
    pub fn depends_on_neighbours(&self) -> bool {
        self.cluster.has_neighbour_rules(self.job.ask(None))
    }

    /// The first node of `start` that breaks a placement rule once the job is on the nodes before
    /// it.
    fn first_refused(&self, start: &Start) -> Option<NodeId> {
        let cluster = self.cluster;
        let names = start.nodes.iter().map(|&id| cluster.nodes[id].name.clone());
        let state = JobState {
            holds: names.zip(start.allocations.clone()).collect(),
            ..JobState::default()
        };
        let ask = Ask::task_in_state(cluster.jobs.id(&self.job.name), &self.job.spec, &state);
        let mut placer = self.sized.placer(cluster, ask, &[Concern::Neighbours]);
        for &id in &start.nodes {
            if !placer.passes(&cluster.nodes[id]) {
                return Some(id);
            }
            placer.occupy(id);
        }
        None
    }

    /// A function that says how many tasks the node can take with given free resources.
    fn room_on(&self, id: NodeId, node: &Node) -> impl Fn(&[i64]) -> u64 {
        let partition_cpus = partition_cpus_on(self.cluster, self.sized.partition(), id);
        move |free| self.sized.room(node, free, partition_cpus)
    }

    /// A start at this time that passes every placement rule. `rooms` has how many tasks each node
    /// could take.
    fn start_within_rules(
        &self,
        timeline: &mut Timeline,
        at: Time,
        length: Seconds,
        mut rooms: Vec<(NodeId, u64)>,
    ) -> Option<Start> {
        if !self.is_coupled {
            return self.allocate(timeline, at, length, rooms);
        }
        loop {
            let start = self.allocate(timeline, at, length, rooms.clone())?;
            let Some(refused) = self.first_refused(&start) else { return Some(start) };
            rooms.retain(|&(id, _)| id != refused);
        }
    }

    /// Chooses among the nodes in `rooms` by size alone, and works out the allocation on each.
    fn allocate(
        &self,
        timeline: &mut Timeline,
        at: Time,
        length: Seconds,
        rooms: Vec<(NodeId, u64)>,
    ) -> Option<Start> {
        let Self { cluster, sized, .. } = self;
        let mut start = Start { at, partition: sized.partition_name.cloned(), ..Start::default() };
        for (id, tasks) in sized.choose_nodes(cluster, rooms)? {
            let free = timeline
                .of_node(cluster, id, &sized.spec.reservation)
                .free_throughout(at, at + length);
            start.nodes.push(id);
            start.allocations.push(sized.allocation(&cluster.nodes[id], &free, tasks));
        }
        Some(start)
    }

    /// A start now, on nodes that stay free for `length` seconds.
    pub fn start_now(&self, timeline: &mut Timeline, length: Seconds) -> Option<Start> {
        let now = self.cluster.now();
        let mut rooms = Vec::new();
        for &(id, node) in &self.nodes {
            let node_timeline = timeline.of_node(self.cluster, id, &self.sized.spec.reservation);
            let room = node_timeline.room(now, now + length, self.room_on(id, node));
            if room > 0 && self.open_from(node_timeline) <= now {
                rooms.push((id, room));
            }
        }
        self.start_within_rules(timeline, now, length, rooms)
    }

    /// Whether any node but these has room for one of the job's tasks at this moment.
    pub fn has_room_outside(&self, timeline: &mut Timeline, nodes: &BTreeSet<NodeId>) -> bool {
        let now = self.cluster.now();
        self.nodes.iter().filter(|(id, _)| !nodes.contains(id)).any(|&(id, node)| {
            let node_timeline = timeline.of_node(self.cluster, id, &self.sized.spec.reservation);
            node_timeline.room(now, now + 1, self.room_on(id, node)) > 0
        })
    }

    /// The start that Slurm had planned in the snapshot, if it is still to come and the job may
    /// still use its nodes.
    pub fn recorded_start(&self) -> Option<Start> {
        let state = &self.job.state;
        let at = state.planned_for?.now;
        let planned = self.nodes.iter().take_while(|(_, node)| state.planned.contains(&node.name));
        let nodes: Vec<_> = planned.map(|&(id, _)| id).collect();
        if at <= self.cluster.now() || nodes.len() != state.planned.len() {
            return None;
        }
        Some(Start { at, nodes, partition: self.sized.partition_name.cloned(), ..Start::default() })
    }

    /// The first start after now. The job may overlap a planned start by up to `slack` seconds,
    /// because Slurm rounds the times of both down.
    pub fn start_later(
        &self,
        timeline: &mut Timeline,
        length: Seconds,
        slack: Seconds,
    ) -> Option<Start> {
        let now = self.cluster.now();
        let shortened = length.saturating_sub(slack).max(1);
        // Most starts are early, so a heap sorts the changes only as far as is needed.
        let mut changes = self.room_changes(timeline, length, shortened);
        let mut rooms = vec![0i64; self.nodes.len()];
        let mut total_room = 0;
        let mut nodes_with_room = 0;
        while let Some(Reverse(RoomChange { time, position, tasks })) = changes.pop() {
            let had_room = rooms[position] > 0;
            rooms[position] += tasks;
            total_room += tasks;
            nodes_with_room += i64::from(rooms[position] > 0) - i64::from(had_room);

            let is_last_at_this_time = changes.peek().is_none_or(|Reverse(next)| next.time > time);
            let may_fit = total_room >= self.sized.tasks as i64
                && nodes_with_room >= self.sized.nodes.min as i64;
            if is_last_at_this_time && time > now && may_fit {
                let open = self
                    .nodes
                    .iter()
                    .zip(&rooms)
                    .filter(|(_, room)| **room > 0)
                    .map(|(&(id, _), &room)| (id, room as u64));
                if let Some(start) =
                    self.start_within_rules(timeline, time, shortened, open.collect())
                {
                    return Some(start);
                }
            }
        }
        None
    }

    /// Every change in how many tasks could start on each node, earliest first. The tasks need room
    /// for `shortened` seconds, which is their `length` less the slack.
    fn room_changes(
        &self,
        timeline: &mut Timeline,
        length: Seconds,
        shortened: Seconds,
    ) -> BinaryHeap<Reverse<RoomChange>> {
        let mut changes = Vec::new();
        for (position, &(id, node)) in self.nodes.iter().enumerate() {
            let node_timeline = timeline.of_node(self.cluster, id, &self.sized.spec.reservation);
            for Opening { from, mut to, tasks } in
                node_timeline.openings(shortened, self.room_on(id, node))
            {
                let from = from.max(self.open_from(node_timeline));
                // Room that is free already gets no slack, just as it gets none for a start now.
                if from == self.cluster.now() {
                    to = to.saturating_sub(length + 1 - shortened);
                }
                if to >= from {
                    let tasks = tasks as i64;
                    changes.push(Reverse(RoomChange { time: from, position, tasks }));
                    changes.push(Reverse(RoomChange { time: to + 1, position, tasks: -tasks }));
                }
            }
        }
        changes.into()
    }
}
