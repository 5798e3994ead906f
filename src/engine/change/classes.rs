//! Tracks the jobs that no node could take even if it were empty. Their waiting tasks do not count
//! as demand, or they would hold a share for ever.
//!
//! Jobs that ask the same of a node form a class. A class is tested once, and again only when a
//! node changes in a way that could alter the answer.

use std::mem::take;

use imbl::OrdSet;

use crate::engine::Cluster;
use crate::engine::change::Change;
use crate::engine::model::ask::Ask;
use crate::engine::model::job::Job;
use crate::engine::model::job::class::{ClassMembers, JobClass};
use crate::engine::model::job::spec::JobSpec;
use crate::engine::model::ledger::Ledger;
use crate::engine::model::node::Node;
use crate::engine::model::signature::Signature;
use crate::engine::model::table::{JobId, NodeId};
use crate::engine::place::placer::Placer;
use crate::engine::place::rules::Concern;

impl JobClass {
    pub fn of(spec: &JobSpec) -> Self {
        Self {
            rules: Signature::new(Ask::task(None, spec), &[Concern::Machine]),
            batch: spec.batch(),
        }
    }
}

impl Cluster {
    /// Whether the node could take a task of the job if it were up and empty.
    fn could_take(&self, node: &Node, spec: &JobSpec) -> bool {
        if node.spec.group != spec.group {
            return false;
        }
        let empty_node = Node { ledger: Ledger::default(), ..node.clone() };
        Placer::with_concerns(self, Ask::task(None, spec), &[Concern::Machine]).passes(&empty_node)
    }

    /// Nodes that prove that the job could start: one that is up, and for a gang enough others in
    /// any state. `None` if there are too few.
    fn find_capable_nodes(&self, spec: &JobSpec) -> Option<Vec<NodeId>> {
        let capable = || self.nodes.iter().filter(|(_, node)| self.could_take(node, spec));
        let (up, _) = capable().find(|(_, node)| node.is_up())?;
        let others = capable().map(|(id, _)| id).filter(|&id| id != up);
        let nodes: Vec<_> = [up].into_iter().chain(others).take(spec.batch() as usize).collect();
        (nodes.len() as u64 == spec.batch()).then_some(nodes)
    }
}

impl Change<'_> {
    /// Adds a job to its class. Only jobs that draw on a consumer are tracked.
    pub fn join_class(&mut self, id: JobId) {
        let cluster = &mut self.cluster;
        let Job { spec, consumer: Some(_), .. } = &cluster.jobs[id] else { return };
        let class = JobClass::of(spec);
        let proof = if cluster.classes.contains_key(&class) {
            None
        } else {
            cluster.find_capable_nodes(spec)
        };
        let members = cluster
            .classes
            .entry(class)
            .or_insert_with(|| ClassMembers { jobs: OrdSet::new(), witness_nodes: proof });
        members.jobs.insert(id);
        if members.witness_nodes.is_none() {
            cluster.unplaceable.insert(id);
        }
    }

    /// Takes a job out of its class. The class goes with its last job.
    pub fn leave_class(&mut self, id: JobId) {
        let Cluster { jobs, classes, unplaceable, .. } = &mut self.cluster;
        let class = JobClass::of(&jobs[id].spec);
        unplaceable.remove(&id);
        if let Some(members) = classes.get_mut(&class) {
            members.jobs.remove(&id);
            if members.jobs.is_empty() {
                classes.remove(&class);
            }
        }
    }

    /// Tests each class again whose answer may depend on the nodes that have just changed.
    pub fn review_classes(&mut self) {
        let changed = take(&mut self.unsettled.nodes);
        if changed.is_empty() {
            return;
        }
        for (class, members) in &self.cluster.classes.clone() {
            let cluster = &mut self.cluster;
            let Some(spec) = members.jobs.get_min().map(|&id| &cluster.jobs[id].spec) else {
                continue;
            };
            let is_stale = match &members.witness_nodes {
                Some(proof) => proof.iter().any(|node| changed.contains(node)),
                None => changed
                    .iter()
                    .filter_map(|&id| cluster.nodes.get(id))
                    .any(|node| cluster.could_take(node, spec)),
            };
            if !is_stale {
                continue;
            }
            let proof = cluster.find_capable_nodes(spec);
            let group = spec.group.clone();
            if proof.is_some() != members.witness_nodes.is_some() {
                for &id in &members.jobs {
                    if proof.is_some() {
                        cluster.unplaceable.remove(&id);
                    } else {
                        cluster.unplaceable.insert(id);
                    }
                }
                self.unsettled.groups_to_divide.insert(group);
            }
            cluster.classes.insert(
                class.clone(),
                ClassMembers { jobs: members.jobs.clone(), witness_nodes: proof },
            );
        }
    }
}
