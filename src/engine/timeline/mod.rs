//! The coming time on a group's nodes: what runs until when, what is reserved, and what is planned.

pub mod node;
pub mod start;

use std::collections::BTreeSet;
use std::ops::Range;

use crate::engine::model::cluster::Cluster;
use crate::engine::model::job::Job;
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::ledger::{Amounts, Ledger, Resource};
use crate::engine::model::node::Node;
use crate::engine::model::queue::Wait;
use crate::engine::model::reservation::ReservationSpec;
use crate::engine::model::slurm::NodeAllocation;
use crate::engine::model::spec::Keyword;
use crate::engine::model::table::NodeId;
use crate::engine::model::units::{Name, Seconds, Time};
use crate::engine::place::placer::{Placement, Placer};
use crate::engine::place::rules::Concern;
use crate::engine::timeline::node::{NEVER, NodeTimeline, copies};

/// A node as the jobs of one reservation see it, or as those of none do.
type View = (NodeId, Option<Name>);

/// It is given the cluster at each call, and is told of each task that starts meanwhile.
pub struct Timeline {
    /// Made when they are first needed.
    lanes: foldhash::HashMap<View, NodeTimeline>,
    /// The nodes that have anything reserved or planned. On the others, only the present counts.
    booked_nodes: BTreeSet<NodeId>,
    /// Room for more tasks of the job that last had to search every node, the best last.
    spare: Option<(Name, Vec<NodeId>)>,
}

/// The five resources, and then the node's named ones.
fn figures(node: &Node, amounts: Amounts, named: impl Fn(&Name) -> u64) -> Vec<u64> {
    Resource::ALL
        .iter()
        .map(|&resource| amounts[resource])
        .chain(node.spec.resources.keys().map(named))
        .collect()
}

fn need(cluster: &Cluster, job: &Job, node: NodeId) -> Vec<u64> {
    let (node, ask) = (&cluster.nodes[node], job.ask(None));
    figures(node, ask.holds(node, &cluster.settings), |name| {
        ask.resources_on(node).get(name).map_or(0, |it| it.value)
    })
}

fn everything(node: &Node) -> Vec<u64> {
    figures(node, node.capacity, |_| 0)
}

/// What a node has free if it holds nothing at all.
pub fn empty_figures(node: &Node) -> Vec<i64> {
    let all = figures(node, Amounts { memory: node.usable_ram, ..node.capacity }, |name| {
        node.usage_of(name).1
    });
    all.into_iter().map(|figure| 0i64.saturating_add_unsigned(figure)).collect()
}

fn length(spec: &JobSpec) -> Seconds {
    spec.expected().unwrap_or(NEVER)
}

/// What a reservation keeps of one of its nodes.
fn kept(reservation: &ReservationSpec, node: &Node) -> Vec<u64> {
    match reservation.cores_on(node) {
        Some(threads) => figures(node, Amounts { threads, ..Amounts::default() }, |_| 0),
        None => everything(node),
    }
}

fn lay_out(cluster: &Cluster, (id, own): &View) -> NodeTimeline {
    let (node, now) = (&cluster.nodes[*id], cluster.now());
    let tasks = || {
        cluster
            .tasks_on(*id)
            .map(|task| (cluster.tasks[&task].started, &cluster.jobs[cluster.tasks[&task].job]))
    };
    let (free, left) = (node.free(), |name: &Name| {
        (node.spec.resources[name].value as i64).saturating_sub_unsigned(node.usage_of(name).0)
    });
    let plain = Resource::ALL
        .iter()
        .map(|&resource| if resource == Resource::Memory { free.ram } else { free.all[resource] });
    let mut empty: Vec<_> = plain.chain(node.spec.resources.keys().map(left)).collect();
    for (_, job) in tasks() {
        empty
            .iter_mut()
            .zip(need(cluster, job, *id))
            .for_each(|(free, held)| *free = free.saturating_add_unsigned(held));
    }
    let reservations = || cluster.reservations_on(node);
    let inside = reservations()
        .find(|(name, _)| Some(*name) == own.as_ref())
        .map(|(_, reservation)| reservation);
    if let Some(cores) = inside.and_then(|reservation| reservation.cores_on(node)) {
        empty[Resource::Threads as usize] = empty[Resource::Threads as usize].min(cores as i64);
    }
    let (mut lane, all) = (NodeTimeline::new(now, empty), everything(node));
    for (started, job) in tasks() {
        let spec = &job.spec;
        let (mut held, theirs) = (
            need(cluster, job, *id),
            reservations().find(|(name, _)| Some(*name) == spec.reservation.as_ref()),
        );
        // Reserved cores are counted apart from the others.
        if spec.reservation != *own
            && theirs.map(|it| it.1).or(inside).is_some_and(|it| it.cores_on(node).is_some())
        {
            held[Resource::Threads as usize] = 0;
        }
        // One that has outrun its estimate may end at any moment.
        lane.hold(
            now,
            spec.expected().map_or(NEVER, |expected| (started + expected).max(now + 1)),
            &held,
        );
    }
    for (_, reservation) in reservations().filter(|(name, it)| {
        Some(*name) != own.as_ref() && (own.is_none() || it.cores_on(node).is_none())
    }) {
        lane.hold(reservation.from.now, reservation.end(), &kept(reservation, node));
    }
    if own.is_some() {
        let (from, to) = inside.map_or((Time::MAX, Time::MAX), |it| (it.from.now, it.end()));
        lane.hold(now, from, &all);
        lane.hold(to, Time::MAX, &all);
    }
    lane
}

impl Timeline {
    pub fn new(cluster: &Cluster, group: &Name) -> Self {
        let reserved = cluster
            .catalog
            .reservations
            .values()
            .flat_map(|it| &it.nodes)
            .filter_map(|name| cluster.nodes.id(name));
        Self {
            lanes: Default::default(),
            spare: None,
            booked_nodes: reserved.filter(|&id| cluster.nodes[id].spec.group == *group).collect(),
        }
    }

    pub fn lane(
        &mut self,
        cluster: &Cluster,
        node: NodeId,
        own: &Option<Name>,
    ) -> &mut NodeTimeline {
        self.lanes.entry((node, own.clone())).or_insert_with_key(|view| lay_out(cluster, view))
    }

    /// How many of the job's tasks could start on the node now, for all that is to come.
    pub fn room_now(&mut self, cluster: &Cluster, job: &Job, node: NodeId) -> u64 {
        let spec = &job.spec;
        if spec.reservation.is_none() && !self.booked_nodes.contains(&node) {
            return u64::MAX;
        }
        let (now, need) = (cluster.now(), need(cluster, job, node));
        self.lane(cluster, node, &spec.reservation)
            .room(now, now + length(spec), |free| copies(free, &need))
    }

    /// Nodes on which the job's next tasks could start now without being in the way. Those that it
    /// would get anyway come first.
    pub fn start_now(&mut self, cluster: &Cluster, job: &Job) -> Option<Placement> {
        let (placement, is_whole) =
            (cluster.free_nodes(job), |nodes: &[NodeId]| nodes.len() as u64 == job.at_once());
        is_whole(&placement.nodes).then_some(())?;
        let mut runs = placement.nodes.chunk_by(|a, b| a == b);
        // What is preempted makes room that the lanes do not have.
        let is_clear = |agenda: &mut Self, run: &[NodeId]| match placement.victims.is_empty() {
            true => agenda.room_now(cluster, job, run[0]) >= run.len() as u64,
            false => !agenda.booked_nodes.contains(&run[0]) && job.spec.reservation.is_none(),
        };
        if runs.all(|run| is_clear(self, run)) {
            return Some(placement);
        }
        let nodes = if job.at_once() == 1 {
            self.next_spare(cluster, job).into_iter().collect()
        } else {
            self.gather(cluster, job, job.at_once())
        };
        is_whole(&nodes).then_some(Placement { nodes, victims: Vec::new() })
    }

    fn gather(&mut self, cluster: &Cluster, job: &Job, tasks: u64) -> Vec<NodeId> {
        cluster.gather(job, tasks, |node| self.room_now(cluster, job, node))
    }

    /// One search serves all of a job's tasks, though each is tested again.
    fn next_spare(&mut self, cluster: &Cluster, job: &Job) -> Option<NodeId> {
        let (placer, known) = (
            cluster.task_placer(&job.name, &job.spec),
            self.spare.take().filter(|(name, _)| *name == job.name),
        );
        let mut nodes = known.map(|(_, nodes)| nodes).unwrap_or_default();
        while nodes
            .pop_if(|&mut id| {
                placer.room(&cluster.nodes[id]).count == 0 || self.room_now(cluster, job, id) == 0
            })
            .is_some()
        {}
        if nodes.is_empty() {
            nodes = self.gather(cluster, job, job.waiting());
            nodes.reverse();
        }
        let next = nodes.pop();
        self.spare = Some((job.name.clone(), nodes));
        next
    }

    /// When the job's next tasks could first start, and where. `None` if they could not even on
    /// empty nodes.
    pub fn earliest(&mut self, cluster: &Cluster, job: &Job) -> Option<(Time, Vec<NodeId>)> {
        let (spec, wanted) = (&job.spec, job.at_once());
        let placer = Placer::heeding(cluster, job.ask(None), &[Concern::State, Concern::Machine]);
        let suits = |(_, node): &(NodeId, &Node)| {
            placer.room(&Node { ledger: Ledger::default(), ..(*node).clone() }).count > 0
        };
        let (most, mut openings) = (if spec.gang { 1 } else { wanted }, Vec::new());
        for (id, _) in cluster.nodes_of(&spec.group).filter(suits) {
            let need = need(cluster, job, id);
            let found = self
                .lane(cluster, id, &spec.reservation)
                .openings(length(spec), |free| copies(free, &need).min(most));
            openings.extend(found.into_iter().map(|opening| (id, opening)));
        }
        let changes = openings
            .iter()
            .flat_map(|(_, it)| [(it.from, it.tasks as i64), (it.to + 1, -(it.tasks as i64))]);
        let (mut changes, mut room) = (changes.collect::<Vec<_>>(), 0);
        changes.sort_unstable();
        let (start, _) = changes.into_iter().find(|&(_, by)| {
            room += by;
            room >= wanted as i64
        })?;
        openings.retain(|(_, it)| (it.from..=it.to).contains(&start));
        // The nodes that come free last leave the others open to shorter work.
        openings.sort_by_key(|(_, it)| std::cmp::Reverse(it.from));
        Some((
            start,
            openings
                .iter()
                .flat_map(|&(id, it)| (0..it.tasks).map(move |_| id))
                .take(wanted as usize)
                .collect(),
        ))
    }

    /// Where cores are reserved, it takes only those of its `own` view; with none, those of every
    /// view.
    fn take(
        &mut self,
        cluster: &Cluster,
        node: NodeId,
        own: Option<&Option<Name>>,
        span: Range<Time>,
        amounts: &[u64],
    ) {
        let views: Vec<_> = cluster.reservations_on(&cluster.nodes[node]).collect();
        let is_split = views.iter().any(|(_, it)| it.cores_on(&cluster.nodes[node]).is_some());
        self.booked_nodes.insert(node);
        for view in views.into_iter().map(|(name, _)| Some(name.clone())).chain([None]) {
            let mut held = amounts.to_vec();
            held[Resource::Threads as usize] *=
                u64::from(!is_split || own.is_none_or(|own| *own == view));
            self.lane(cluster, node, &view).hold(span.start, span.end, &held);
        }
    }

    /// Must come before the tasks start, if they start now; and so must the next.
    pub fn book(&mut self, cluster: &Cluster, job: &Job, start: Time, nodes: &[NodeId]) {
        let spec = &job.spec;
        for &node in nodes {
            self.take(
                cluster,
                node,
                Some(&spec.reservation),
                start..start.saturating_add(length(spec)),
                &need(cluster, job, node),
            );
        }
    }

    pub fn hold(
        &mut self,
        cluster: &Cluster,
        id: NodeId,
        own: &Option<Name>,
        span: Range<Time>,
        holding: &NodeAllocation,
    ) {
        let node = &cluster.nodes[id];
        let amounts = figures(node, node.in_whole_cores(holding.amounts()), |name| {
            holding.resources.get(name).map_or(0, |it| it.value)
        });
        self.take(cluster, id, Some(own), span, &amounts);
    }

    /// Keeps the whole node from everybody.
    pub fn keep(&mut self, cluster: &Cluster, id: NodeId, span: Range<Time>) {
        self.take(cluster, id, None, span, &everything(&cluster.nodes[id]));
    }
}

impl Cluster {
    /// What keeps a task of the job off one of these nodes, which have room for it.
    pub(in crate::engine) fn reserved_against(
        &self,
        job: &Job,
        nodes: impl IntoIterator<Item = NodeId>,
    ) -> Option<Wait> {
        if self.catalog.reservations.is_empty() {
            return None;
        }
        let (mut agenda, nodes) =
            (Timeline::new(self, &job.spec.group), nodes.into_iter().collect::<Vec<_>>());
        let mut runs = nodes.chunk_by(|a, b| a == b);
        let node = runs.find(|run| agenda.room_now(self, job, run[0]) < run.len() as u64)?[0];
        let first = || self.reservations_on(&self.nodes[node]).min_by_key(|(_, it)| it.from.now);
        job.spec
            .reservation
            .clone()
            .map(Wait::Outside)
            .or_else(|| first().map(|(name, _)| Wait::Reserved(name.clone())))
    }
}
