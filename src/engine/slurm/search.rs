//! Finds nodes for an `sbatch` request: now, or at the first later time that has enough room.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::sync::Arc;

use crate::engine::Cluster;
use crate::engine::model::ask::Ask;
use crate::engine::model::job::Job;
use crate::engine::model::job::state::JobState;
use crate::engine::model::ledger::Amounts;
use crate::engine::model::node::Node;
use crate::engine::model::signature::Signature;
use crate::engine::model::slurm::policy::Partition;
use crate::engine::model::slurm::tenants::Tenant;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::{CORE, Fraction, Seconds, Time};
use crate::engine::place::placer::Placer;
use crate::engine::place::rules::Concern;
use crate::engine::slurm::NodeChoice;
use crate::engine::slurm::open_nodes::OpenNodes;
use crate::engine::slurm::sizing::{MinMax, SizedRequest};
use crate::engine::timeline::Timeline;
use crate::engine::timeline::node::{NodeTimeline, Opening};
use crate::engine::timeline::start::Start;
use crate::engine::timeline::vacancies::{Demand, Vacancies};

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
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct RoomChange {
    time: Time,
    /// The node's rank in [`Ranking`].
    rank: usize,
    tasks: i64,
}

/// The order in which Slurm takes the nodes for a job: first the ones that the snapshot planned for
/// it, and then the others. Each part is in the order of the vacancies' nodes.
struct Ranking {
    vacancies: Arc<Vacancies>,
    /// The positions of the planned nodes, which are also their ranks.
    planned: BTreeSet<usize>,
}

impl Ranking {
    fn node(&self, rank: usize) -> NodeId {
        let nodes = &self.vacancies.nodes;
        nodes[rank % nodes.len()]
    }

    /// The ranks of the nodes that may have room for `length` seconds, in order of the times from
    /// which they may. A node can come several times.
    fn candidates(&self, earliest: Time, length: Seconds) -> impl Iterator<Item = (Time, usize)> {
        let others = self
            .vacancies
            .starts(earliest, length)
            .filter(|(_, position)| !self.planned.contains(position))
            .map(|(time, position)| (time, self.vacancies.nodes.len() + position));
        self.planned.iter().map(move |&rank| (earliest, rank)).chain(others)
    }
}

/// The search for one job's nodes in one partition.
pub struct NodeSearch<'a> {
    pub cluster: &'a Cluster,
    job: &'a Job,
    pub sized: SizedRequest<'a>,
    /// Says which nodes the job may use.
    placer: Placer<'a>,
    choice: NodeChoice,
    /// The job may not start before this time, which is never in the past.
    pub not_before: Time,
    /// `None` to search as if no job were exclusive to its user.
    pub tenant: Option<Tenant>,
}

impl<'a> NodeSearch<'a> {
    pub fn new(
        cluster: &'a Cluster,
        job: &'a Job,
        sized: SizedRequest<'a>,
        choice: NodeChoice,
    ) -> Self {
        let ask = Ask::task(cluster.jobs.id(&job.name), &job.spec);
        let placer = sized.placer(cluster, ask, Concern::ALL);
        let on = sized.partition_name.map_or(&job.spec.on[..], std::slice::from_ref);
        let tenant = Some(Tenant::of(cluster, &job.spec, on));
        Self { cluster, job, sized, placer, choice, not_before: cluster.now(), tenant }
    }

    /// The nodes that the job may use, in file order.
    pub fn usable_nodes(&self) -> impl Iterator<Item = (NodeId, &'a Node)> {
        self.cluster.nodes_of(&self.job.spec.group).filter(|(_, node)| self.placer.passes(node))
    }

    /// Orders the nodes by weight, and `choice` breaks ties. Rules about other work are left for
    /// later, since their verdict can change during a pass.
    fn ranking(&self, timeline: &mut Timeline) -> Ranking {
        const CONCERNS: &[Concern] = &[Concern::State, Concern::Machine];
        let Self { cluster, job, sized, .. } = self;
        let on = sized.partition_name.map_or(&job.spec.on[..], std::slice::from_ref);
        let ask = Ask { on, ..Ask::task(None, &job.spec) };
        let mut amounts = sized.least_amounts_on_a_node();
        // Where CPUs run out first, jobs that differ only in memory can share an index.
        let capacity = cluster.totals.capacity.amounts();
        let is_bound_by_cpus = |amounts: Amounts| {
            Fraction::new(amounts.memory, capacity.memory)
                <= Fraction::new(amounts.threads, capacity.threads)
        };
        if is_bound_by_cpus(amounts) && is_bound_by_cpus(cluster.totals.used.amounts()) {
            amounts.memory = 0;
        }
        let demand = Demand {
            rules: Signature::ignoring_size(ask, CONCERNS),
            reservation: job.spec.reservation.clone(),
            amounts,
        };
        let vacancies = timeline.vacancies(cluster, &demand, &|| {
            let placer = sized.placer(cluster, ask, CONCERNS);
            let passing = cluster.nodes_of(ask.group).filter(|(_, node)| placer.passes(node));
            let mut nodes: Vec<_> = passing.map(|(id, node)| (node.spec.weight, id)).collect();
            if self.choice == NodeChoice::Last {
                nodes.sort_unstable_by_key(|&(weight, id)| (weight, Reverse(id)));
            } else {
                nodes.sort_unstable();
            }
            nodes.into_iter().map(|(_, id)| id).collect()
        });
        let planned = job.state.planned.iter().filter_map(|name| cluster.nodes.id(name));
        let planned = planned.filter_map(|id| vacancies.nodes.get_index_of(&id)).collect();
        Ranking { vacancies, planned }
    }

    /// Whether the job gets the first nodes that are enough for it, so that the others need not be
    /// looked at.
    fn takes_first_nodes(&self) -> bool {
        !self.placer.is_coupled()
            && self.sized.request.required.is_empty()
            && !self.sized.keeps_to_islands(self.cluster)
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
        timeline.steps += rooms.len() as u64;
        if !self.placer.is_coupled() {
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
        if self.not_before > now {
            return None;
        }
        let ranking = self.ranking(timeline);
        let takes_first_nodes = self.takes_first_nodes();
        let mut rooms = Vec::new();
        let mut total_room = 0;
        for (_, rank) in ranking.candidates(now, length).take_while(|&(time, _)| time == now) {
            let id = ranking.node(rank);
            let node = &self.cluster.nodes[id];
            let node_timeline = timeline.of_node(self.cluster, id, &self.sized.spec.reservation);
            let room = node_timeline.room(now, now + length, self.room_on(id, node));
            if room > 0 && self.open_from(node_timeline) <= now && self.placer.passes(node) {
                rooms.push((id, room));
                total_room += room;
                let MinMax { min, max } = self.sized.nodes;
                let is_enough =
                    total_room >= self.sized.tasks && (min..=max).contains(&(rooms.len() as u64));
                if takes_first_nodes && is_enough {
                    break;
                }
            }
        }
        self.start_within_rules(timeline, now, length, rooms)
    }

    /// Whether any node but these has room for one of the job's tasks at this moment.
    pub fn has_room_outside(&self, timeline: &mut Timeline, nodes: &BTreeSet<NodeId>) -> bool {
        let now = self.cluster.now();
        self.usable_nodes().filter(|(id, _)| !nodes.contains(id)).any(|(id, node)| {
            let node_timeline = timeline.of_node(self.cluster, id, &self.sized.spec.reservation);
            node_timeline.room(now, now + 1, self.room_on(id, node)) > 0
        })
    }

    /// The start that Slurm had planned in the snapshot, if it is still to come and the job may
    /// still use its nodes.
    pub fn recorded_start(&self) -> Option<Start> {
        let state = &self.job.state;
        let at = state.planned_for?.now;
        let planned = state.planned.iter().filter_map(|name| self.cluster.nodes.id(name));
        let is_usable = |&id: &NodeId| {
            let node = &self.cluster.nodes[id];
            node.spec.group == self.job.spec.group && self.placer.passes(node)
        };
        let nodes: Vec<_> = planned.filter(is_usable).collect();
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
        let shortened = length.saturating_sub(slack).max(1);
        let ranking = self.ranking(timeline);
        let takes_first_nodes = self.takes_first_nodes();
        let mut candidates = ranking.candidates(self.not_before, shortened).peekable();
        let mut seen = BTreeSet::new();
        let mut changes = BinaryHeap::new();
        // Takes the next change, if it is no later than `until`. A node's changes are worked out
        // only when one of them may be the next.
        let mut next_change = |timeline: &mut Timeline, until: (Time, usize)| loop {
            let known = changes.peek().map(|&Reverse(RoomChange { time, rank, .. })| (time, rank));
            let bound = known.map_or(until, |known| known.min(until));
            let Some((_, rank)) = candidates.next_if(|&candidate| candidate <= bound) else {
                known.filter(|&known| known <= until)?;
                return changes.pop().map(|Reverse(change)| change);
            };
            if seen.insert(rank) {
                let found =
                    self.room_changes(timeline, ranking.node(rank), rank, length, shortened);
                changes.extend(found.into_iter().map(Reverse));
            }
        };

        let mut open = OpenNodes::default();
        let rooms_of = |(&rank, &room): (&usize, &u64)| (ranking.node(rank), room);
        let mut next = next_change(timeline, (Time::MAX, usize::MAX));
        while let Some(RoomChange { time, rank, tasks }) = next {
            open.change(rank, tasks);
            while let Some(change) = next_change(timeline, (time, rank)) {
                open.change(rank, change.tasks);
            }
            let may_fit = time > self.cluster.now()
                && open.rooms.len() as u64 >= self.sized.nodes.min
                && open.most_tasks_on(self.sized.nodes.max) >= self.sized.tasks;
            if may_fit && takes_first_nodes {
                // Only nodes of a later rank can still change at this time.
                let first = open.rooms.range(..=rank).take(self.sized.nodes.max as usize);
                let rooms: Vec<_> = first.map(rooms_of).collect();
                if self.sized.nodes_needed(&rooms).is_some() {
                    return self.start_within_rules(timeline, time, shortened, rooms);
                }
            }
            next = next_change(timeline, (time, usize::MAX));
            if next.is_none() {
                if may_fit {
                    let rooms = open.rooms.iter().map(rooms_of).collect();
                    if let Some(start) = self.start_within_rules(timeline, time, shortened, rooms) {
                        return Some(start);
                    }
                }
                next = next_change(timeline, (Time::MAX, usize::MAX));
            }
        }
        None
    }

    /// Every change in how many tasks could start on one node. The tasks need room for `shortened`
    /// seconds, which is their `length` less the slack.
    fn room_changes(
        &self,
        timeline: &mut Timeline,
        id: NodeId,
        rank: usize,
        length: Seconds,
        shortened: Seconds,
    ) -> Vec<RoomChange> {
        let node = &self.cluster.nodes[id];
        let node_timeline = timeline.of_node(self.cluster, id, &self.sized.spec.reservation);
        let mut changes = Vec::new();
        if !self.placer.passes(node) {
            return changes;
        }
        let earliest = self.not_before.max(self.open_from(node_timeline));
        for Opening { from, mut to, tasks } in
            node_timeline.openings(shortened, self.room_on(id, node))
        {
            let from = from.max(earliest);
            // Room that is free already gets no slack, just as it gets none for a start now.
            if from == self.cluster.now() {
                to = to.saturating_sub(length + 1 - shortened);
            }
            if to >= from {
                let tasks = tasks as i64;
                changes.push(RoomChange { time: from, rank, tasks });
                changes.push(RoomChange { time: to + 1, rank, tasks: -tasks });
            }
        }
        changes
    }
}
