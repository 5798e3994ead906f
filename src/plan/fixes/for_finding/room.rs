//! The fixes for a finding that need more room: reopen a node, buy nodes, or do what would fix a
//! refused request for the same work.

use crate::engine::model::ask::WorkId;
use crate::engine::model::command::{DomainVerb, JobEdit};
use crate::engine::model::node::Node;
use crate::engine::model::spec::Spec;
use crate::engine::model::table::NodeId;
use crate::engine::{Cluster, Command, Name};
use crate::plan::findings::Finding;
use crate::plan::fixes::for_finding::FindingSearch;
use crate::plan::fixes::reopen::reopen_command;
use crate::plan::fixes::{Fix, fixes};
use crate::plan::purchase::{MachineOffer, PurchaseSearch, zones};
use crate::plan::search::CountRange;
use crate::plan::use_findings::UseFinding;

/// How many closed nodes are tried, each by itself.
const MAX_NODES_REOPENED: usize = 3;
const MAX_NODES_BOUGHT: u64 = 64;

/// States the replicas or tasks that some work lacks as a request. Returns the command, if one is
/// needed, that first gives up waiting for them, and the command that asks for them again.
fn as_request(cluster: &Cluster, id: WorkId) -> (Option<Command>, Command) {
    let name = cluster.work_name(id);
    let (running, wanted) = cluster.running_and_wanted(id);
    match id {
        WorkId::Job(_) if running > 0 => (
            Some(cluster.rescale_command(id, running)),
            cluster.job_command(name, JobEdit::Rescale(wanted), Some(false)),
        ),
        WorkId::Job(job) => {
            let options = cluster.jobs[job].spec.options();
            (
                Some(Command::Finish { name: name.clone(), count: None }),
                Command::Submit { name: name.clone(), options, queue: Some(false) },
            )
        }
        WorkId::Domain(_) if running > 0 => {
            (Some(cluster.rescale_command(id, running)), cluster.rescale_command(id, wanted))
        }
        WorkId::Domain(domain) => {
            let idle = cluster.domains[domain]
                .is_active()
                .then(|| Command::domain(DomainVerb::Idle, name));
            (idle, Command::domain(DomainVerb::Wake, name))
        }
    }
}

impl FindingSearch<'_> {
    /// The work that the finding says lacks room.
    fn work_without_room(&self) -> Option<WorkId> {
        match *self.finding {
            Finding::NotServing(id) | Finding::ShortOfReplicas(id) => Some(id),
            Finding::Waiting(id) => Some(WorkId::Job(id)),
            Finding::CannotWake(id) => Some(WorkId::Domain(id)),
            Finding::CannotScale(ceiling) => Some(WorkId::Job(ceiling.job)),
            _ => None,
        }
    }

    /// A node of the kind that the cluster has too few of. `None` if more nodes would not help.
    fn node_to_copy(&self) -> Option<NodeId> {
        let cluster = self.cluster;
        match self.finding {
            Finding::Overcommitted(id)
            | Finding::NearlyFull(id)
            | Finding::Use(UseFinding::NearMemory { node: id, .. }) => Some(*id),
            Finding::NodeOutage(failure)
            | Finding::ZoneOutage(failure)
            | Finding::NoSpare(failure) => {
                let hurt = failure.losses.hurt().next()?;
                cluster.hosts(hurt).into_iter().find(|host| failure.nodes.contains(host))
            }
            _ => {
                let work = self.work_without_room()?;
                let any_of_group =
                    || cluster.nodes_of(cluster.ask(work).group).next().map(|(id, _)| id);
                cluster.hosts(work).first().copied().or_else(any_of_group)
            }
        }
    }

    fn by_reopening(&self, group: &Name) -> Vec<Fix> {
        let steps = self.cluster.nodes_of(group).filter_map(|(_, node)| reopen_command(node));
        steps.take(MAX_NODES_REOPENED).filter_map(|step| self.with_room(&[step])).collect()
    }

    /// Buys the fewest copies of a node. Against the outage of a zone, they go into the group's
    /// first other zone, or a new one.
    fn by_buying(&self, node: &Node) -> Option<Fix> {
        let mut offer = MachineOffer::copy_of(node);
        if let Finding::ZoneOutage(failure) = self.finding {
            let other_zone = zones::of_group(self.cluster, &node.spec.group)
                .into_iter()
                .find(|zone| *zone != failure.name);
            offer =
                offer.in_zone(&other_zone.unwrap_or_else(|| format!("{}-2", failure.name).into()));
        }
        let search = PurchaseSearch::new(
            self.cluster,
            CountRange::between(1, MAX_NODES_BOUGHT),
            self.cancel,
        );
        let (_, fix) =
            search.fewest_with(&offer, |order| self.with_room(order.command.as_slice()))?;
        Some(fix)
    }

    /// Has a request for the missing replicas or tasks refused on a copy, and borrows the steps of
    /// the fixes that leave that request unchanged.
    fn borrowed_from_refusal(&self, work: WorkId) -> Option<Vec<Fix>> {
        let (give_up, request) = match self.finding {
            Finding::CannotScale(ceiling) => (None, ceiling.command(self.cluster)),
            _ => as_request(self.cluster, work),
        };
        let copy = self.cluster.apply_all(&give_up, self.cancel).ok()?.cluster;
        let refusal = copy.apply(&request, self.cancel).err()?;
        let mut borrowed = Vec::new();
        for Fix { mut commands, .. } in fixes(&copy, &request, &refusal, self.cancel) {
            if commands.pop().as_ref() == Some(&request) {
                borrowed.extend(self.verify(commands));
            }
        }
        Some(borrowed)
    }

    pub(super) fn fixes_that_add_room(&self) -> Vec<Fix> {
        let mut found = Vec::new();
        if let Some(id) = self.node_to_copy() {
            let node = &self.cluster.nodes[id];
            found.extend(self.by_reopening(&node.spec.group));
            found.extend(self.by_buying(node));
        }
        if let Some(work) = self.work_without_room() {
            found.extend(self.borrowed_from_refusal(work).unwrap_or_default());
        }
        found
    }
}
