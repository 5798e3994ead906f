//! Searches a timeline for nodes on which the next tasks of a job can start, now or later.

use std::cmp::Reverse;

use crate::engine::Cluster;
use crate::engine::model::job::Job;
use crate::engine::model::ledger::Ledger;
use crate::engine::model::node::Node;
use crate::engine::model::queue::Wait;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::Time;
use crate::engine::place::placer::{Placement, Placer};
use crate::engine::place::rules::Concern;
use crate::engine::timeline::figures::task_figures;
use crate::engine::timeline::node::{Opening, copies};
use crate::engine::timeline::start::Start;
use crate::engine::timeline::{Timeline, expected_length};
use crate::sort::StableSort;

/// Groups a list that has one node for each task into nodes with their numbers of tasks. Equal
/// nodes must be next to each other.
fn tasks_per_node(nodes: &[NodeId]) -> impl Iterator<Item = (NodeId, u64)> {
    nodes.chunk_by(|a, b| a == b).map(|run| (run[0], run.len() as u64))
}

impl Timeline {
    /// How many of the job's tasks could start on the node now without running into a reservation
    /// or a planned start. A node with neither sets no limit.
    pub fn room_now(&mut self, cluster: &Cluster, job: &Job, node: NodeId) -> u64 {
        if self.is_unconstrained(job, node) {
            return u64::MAX;
        }
        self.suppose_absent(cluster, &[]);
        let now = cluster.now();
        let need = task_figures(cluster, job, &cluster.nodes[node]);
        let timeline = self.of_node(cluster, node, &job.spec.reservation);
        timeline.room(now, now + expected_length(&job.spec), |free| copies(free, &need))
    }

    /// Whether the room that the node has now is all that matters to the job.
    fn is_unconstrained(&self, job: &Job, node: NodeId) -> bool {
        job.spec.reservation.is_none() && !self.booked_nodes.contains(&node)
    }

    /// Nodes on which the job's next tasks could start now without running into a reservation or a
    /// planned start. The placer's own choice is tried first.
    pub fn start_now(&mut self, cluster: &Cluster, job: &Job) -> Option<Placement> {
        let wanted = job.next_start_size();
        let placement = cluster.place_next_tasks(job);
        if placement.nodes.len() as u64 != wanted {
            return None;
        }
        let is_clear = tasks_per_node(&placement.nodes).all(|(node, tasks)| {
            if placement.victims.is_empty() {
                self.room_now(cluster, job, node) >= tasks
            } else {
                // The timeline does not show the room that preemption makes.
                self.is_unconstrained(job, node)
            }
        });
        if is_clear {
            return Some(placement);
        }
        let nodes = if wanted == 1 {
            Vec::from_iter(self.next_spare_node(cluster, job))
        } else {
            self.pack_now(cluster, job, wanted)
        };
        (nodes.len() as u64 == wanted).then_some(Placement { nodes, victims: Vec::new() })
    }

    /// Nodes for up to `tasks` tasks that start now, on as few nodes as the timeline allows.
    fn pack_now(&mut self, cluster: &Cluster, job: &Job, tasks: u64) -> Vec<NodeId> {
        cluster.pack_tasks(job, tasks, |node| self.room_now(cluster, job, node))
    }

    /// A node for one more task of the job. One search of all nodes serves all the job's waiting
    /// tasks, but each node is tested again before it is used.
    fn next_spare_node(&mut self, cluster: &Cluster, job: &Job) -> Option<NodeId> {
        let placer = cluster.task_placer(&job.name, &job.spec);
        let mut nodes = match self.spare_nodes.take() {
            Some((name, nodes)) if name == job.name => nodes,
            Some(_) | None => Vec::new(),
        };
        while let Some(&id) = nodes.last() {
            if placer.passes(&cluster.nodes[id]) && self.room_now(cluster, job, id) > 0 {
                break;
            }
            nodes.pop();
        }
        if nodes.is_empty() {
            nodes = self.pack_now(cluster, job, job.waiting());
            nodes.reverse();
        }
        let next = nodes.pop();
        self.spare_nodes = Some((job.name.clone(), nodes));
        next
    }

    /// The first time at which the job's next tasks could start, and their nodes. `None` if they
    /// could not start even on empty nodes.
    pub fn earliest_start(&mut self, cluster: &Cluster, job: &Job) -> Option<Start> {
        let wanted = job.next_start_size();
        self.suppose_absent(cluster, &[]);
        let mut openings = self.openings_for(cluster, job);
        let at = first_time_with_room(&openings, wanted)?;
        openings.retain(|(_, opening)| (opening.from..=opening.to).contains(&at));
        // Taking the nodes that come free last leaves the others open to shorter jobs.
        openings.stable_sort_by_key(|(_, opening)| Reverse(opening.from));
        let nodes = openings.iter().flat_map(|&(id, opening)| (0..opening.tasks).map(move |_| id));
        Some(Start { at, nodes: nodes.take(wanted as usize).collect(), ..Start::default() })
    }

    /// The openings for the job's tasks on every node that could take one if it were empty.
    fn openings_for(&mut self, cluster: &Cluster, job: &Job) -> Vec<(NodeId, Opening)> {
        let spec = &job.spec;
        let placer =
            Placer::with_concerns(cluster, job.ask(None), &[Concern::State, Concern::Machine]);
        let most_per_node = if spec.gang { 1 } else { job.next_start_size() };
        let mut openings = Vec::new();
        for (id, node) in cluster.nodes_of(&spec.group) {
            let empty_node = Node { ledger: Ledger::default(), ..node.clone() };
            if !placer.passes(&empty_node) {
                continue;
            }
            let need = task_figures(cluster, job, node);
            let timeline = self.of_node(cluster, id, &spec.reservation);
            let found = timeline
                .openings(expected_length(spec), |free| copies(free, &need).min(most_per_node));
            openings.extend(found.into_iter().map(|opening| (id, opening)));
        }
        openings
    }
}

/// The first time at which the openings together have room for `tasks` tasks.
fn first_time_with_room(openings: &[(NodeId, Opening)], tasks: u64) -> Option<Time> {
    let mut changes = Vec::with_capacity(2 * openings.len());
    for (_, opening) in openings {
        changes.push((opening.from, opening.tasks as i64));
        changes.push((opening.to + 1, -(opening.tasks as i64)));
    }
    changes.sort_unstable();
    let mut room = 0;
    for (time, change) in changes {
        room += change;
        if room >= tasks as i64 {
            return Some(time);
        }
    }
    None
}

impl Cluster {
    /// The reservation that keeps the job's tasks off `nodes`, which have room for them now. The
    /// list has one node for each task.
    pub(in crate::engine) fn blocking_reservation(
        &self,
        job: &Job,
        nodes: &[NodeId],
    ) -> Option<Wait> {
        if self.catalog.reservations.is_empty() {
            return None;
        }
        let mut timeline = Timeline::new(self, &job.spec.group);
        let (node, _) = tasks_per_node(nodes)
            .find(|&(node, tasks)| timeline.room_now(self, job, node) < tasks)?;
        if let Some(own) = &job.spec.reservation {
            return Some(Wait::Outside(own.clone()));
        }
        let (first, _) = self
            .reservations_on(&self.nodes[node])
            .min_by_key(|(_, reservation)| reservation.from.now)?;
        Some(Wait::Reserved(first.clone()))
    }
}
