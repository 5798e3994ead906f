//! The free room on each node over time. Queues use it to plan later starts, and to backfill
//! without delaying them.
//!
//! A [`Timeline`] knows when running tasks are expected to end, when reservations begin and end,
//! and which starts have been planned. This file books room on a timeline, and `search` finds room.

pub mod absences;
mod build;
pub mod figures;
pub mod node;
mod search;
pub mod start;
pub mod vacancies;

use std::collections::BTreeSet;
use std::ops::Range;

use crate::engine::model::job::Job;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::slurm::NodeAllocation;
use crate::engine::model::slurm::tenants::Tenant;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::{Seconds, Time};
use crate::engine::timeline::absences::Absence;
use crate::engine::timeline::build::build_node_timeline;
use crate::engine::timeline::figures::{
    THREADS, allocation_figures, task_figures, whole_node_figures,
};
use crate::engine::timeline::node::{NEVER, NodeTimeline};
use crate::engine::timeline::start::Start;
use crate::engine::timeline::vacancies::VacancyIndexes;
use crate::engine::{Cluster, Name};

/// A node, and the reservation whose jobs are looking at it. Jobs inside and outside a reservation
/// see different room on the same node.
type NodeView = (NodeId, Option<Name>);

/// The future of one group's nodes, for one pass over its queue.
///
/// A timeline does not borrow the cluster, because tasks start during the pass. Each start must be
/// booked here before the cluster gets the task, or a node's timeline that is built later would
/// count the task twice.
pub struct Timeline {
    /// Each node's timeline is built when it is first needed.
    views: foldhash::HashMap<NodeView, NodeTimeline>,
    /// The nodes that have a reservation or a booking. On the others, only the present room
    /// counts.
    booked_nodes: BTreeSet<NodeId>,
    /// The job that last had to search every node, with the nodes that were found for its further
    /// tasks. The best node is last.
    spare_nodes: Option<(Name, Vec<NodeId>)>,
    /// The running jobs that are supposed for the moment to have been preempted.
    absences: Vec<Absence>,
    vacancies: VacancyIndexes,
    /// How often a node has been looked at or changed, as a measure of the effort so far.
    pub steps: u64,
}

/// Which jobs lose cores to a booking, on a node where a reservation has only some of the cores.
#[derive(Clone, Copy)]
enum CoresFrom<'a> {
    Everyone,
    /// Only the jobs in this reservation, or only the jobs outside all reservations.
    JobsIn(&'a Option<Name>),
}

/// How long a task of the job is planned to run.
fn expected_length(spec: &JobSpec) -> Seconds {
    spec.expected_run_time().unwrap_or(NEVER)
}

impl Timeline {
    pub fn new(cluster: &Cluster, group: &Name) -> Self {
        let names =
            cluster.catalog.reservations.values().flat_map(|reservation| &reservation.nodes);
        let reserved_nodes = names.filter_map(|name| cluster.nodes.id(name));
        Self {
            views: Default::default(),
            booked_nodes: reserved_nodes
                .filter(|&id| cluster.nodes[id].spec.group == *group)
                .collect(),
            spare_nodes: None,
            absences: Vec::new(),
            vacancies: VacancyIndexes::default(),
            steps: 0,
        }
    }

    /// The timeline of one node, as the jobs in `reservation` see it.
    pub fn of_node(
        &mut self,
        cluster: &Cluster,
        node: NodeId,
        reservation: &Option<Name>,
    ) -> &mut NodeTimeline {
        self.steps += 1;
        self.views
            .entry((node, reservation.clone()))
            .or_insert_with(|| build_node_timeline(cluster, node, reservation.as_ref()))
    }

    /// Books room for the job's tasks on the nodes and at the time of `start`.
    pub fn book_tasks(&mut self, cluster: &Cluster, job: &Job, start: &Start) {
        let end = start.at.saturating_add(expected_length(&job.spec));
        for &node in &start.nodes {
            let need = task_figures(cluster, job, &cluster.nodes[node]);
            self.book(
                cluster,
                node,
                CoresFrom::JobsIn(&job.spec.reservation),
                start.at..end,
                &need,
            );
        }
    }

    /// Books one node's part of the allocation of a Slurm job that runs in `reservation`.
    pub fn book_allocation(
        &mut self,
        cluster: &Cluster,
        node: NodeId,
        reservation: &Option<Name>,
        period: Range<Time>,
        allocation: &NodeAllocation,
    ) {
        let amounts = allocation_figures(allocation, &cluster.nodes[node]);
        self.book(cluster, node, CoresFrom::JobsIn(reservation), period, &amounts);
    }

    /// Records whose job starts on the node now, and when it ends.
    pub fn book_tenant(&mut self, cluster: &Cluster, id: NodeId, tenant: &Tenant, until: Time) {
        let reservations = cluster.reservations_on(&cluster.nodes[id]);
        for viewer in reservations.map(|(name, _)| Some(name.clone())).chain([None]) {
            self.of_node(cluster, id, &viewer).tenants.add(tenant.clone(), until);
        }
    }

    /// Keeps every job off the node for the period.
    pub fn book_whole_node(&mut self, cluster: &Cluster, node: NodeId, period: Range<Time>) {
        let amounts = whole_node_figures(&cluster.nodes[node]);
        self.book(cluster, node, CoresFrom::Everyone, period, &amounts);
    }

    /// Takes `amounts` out of every view of the node.
    fn book(
        &mut self,
        cluster: &Cluster,
        id: NodeId,
        cores_from: CoresFrom<'_>,
        period: Range<Time>,
        amounts: &[u64],
    ) {
        let node = &cluster.nodes[id];
        let reservations: Vec<_> = cluster.reservations_on(node).collect();
        let is_split =
            reservations.iter().any(|(_, reservation)| reservation.cores_on(node).is_some());
        self.booked_nodes.insert(id);
        self.note_changed_node(id);
        for viewer in reservations.into_iter().map(|(name, _)| Some(name.clone())).chain([None]) {
            let mut held = amounts.to_vec();
            if is_split && matches!(cores_from, CoresFrom::JobsIn(owner) if *owner != viewer) {
                held[THREADS] = 0;
            }
            self.of_node(cluster, id, &viewer).hold(period.start, period.end, &held);
        }
    }
}
